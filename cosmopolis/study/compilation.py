"""Compile a study's settings to blocks and interludes. Later stages do not know which keys a study was written with."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any, Literal

from cosmopolis.study.blocks import COUNTERBALANCED, Block
from cosmopolis.study.criterion import Criterion
from cosmopolis.study.maze import Maze
from cosmopolis.study.phase_settings import SICKNESS, Practice, Question, list_questions
from cosmopolis.study.settings import Settings
from cosmopolis.study.text import Text
from cosmopolis.study.trial import TaskSpec

PRACTICE_BLOCK = "practice"
ROUTE_BLOCK = "routes"
PRACTICE_ROUTE = "A1 A2 B2 B3 C3"

type Table = Mapping[str, Any]


@dataclass(frozen=True)
class CompiledBlock:
    """A block, with the meanings of `Block`. Consecutive blocks with one name share their criterion."""

    name: str
    tasks: tuple[Table, ...]
    rows: tuple[Table, ...] | None = ({},)
    """None for the route × condition order of `[schedule]`."""
    order: str = "listed"
    repetitions: int = 1
    criterion: Criterion | None = None
    groups: tuple[str, ...] = ()
    sittings: tuple[int, ...] = ()
    practice: bool = False
    max_attempts: int = 1
    has_factors: bool = False
    """Whether the columns of `rows` are exported as factors. Otherwise the column `route` names the trial's route."""
    in_practice_town: bool = False
    key: str = ""
    """The key of study.toml that error messages name."""


@dataclass(frozen=True)
class Interlude:
    """A task outside the trials."""

    step: str
    """The name that is recorded and matched on a resume, so it must not change. `{trial}` is the preceding trial."""
    when: str
    """The label of its answers: start, trial, break, end or resume."""
    task: TaskSpec
    every: int = 1
    """After a trial, it is run if the sitting's count of trials is a multiple of this."""
    stop_at: int | None = None
    """The smallest answer that stops the sitting for sickness."""

    def is_due(self, trial_count: int, is_last_trial: bool) -> bool:
        return trial_count % self.every == 0 and not (is_last_trial and self.when == "break")


@dataclass(frozen=True)
class CompiledStudy:
    blocks: tuple[CompiledBlock, ...]
    sitting_count: int
    welcome: str
    interludes: Mapping[Literal["start", "trial", "end", "resume", "sickness"], tuple[Interlude, ...]]
    """By position: at the start, after a trial, at the end, on resuming after a sickness stop, and after that stop."""


def compile_study(settings: Settings) -> CompiledStudy:
    """Return the blocks and interludes of a study, whether it has `[[blocks]]`, `[maze]` or only `[routes]`."""
    text, sitting_count = settings.text, settings.schedule.sittings
    if settings.blocks:
        blocks = [_compile_block(settings, block, number) for number, block in enumerate(settings.blocks, 1)]
        # The default continues with a description of the route study.
        welcome = text.welcome.partition("\n")[0] if text.welcome == Text().welcome else text.welcome
    elif settings.maze:
        blocks, welcome, sitting_count = list(_compile_maze(settings, settings.maze)), text.welcome_maze, 1
    else:
        blocks, welcome = [compile_route_block(settings)] if settings.routes else [], text.welcome
    if settings.practice and blocks:
        blocks.insert(0, _compile_practice(settings, settings.practice))
    sitting_count = max([sitting_count, *(sitting for block in blocks for sitting in block.sittings)])
    return CompiledStudy(tuple(blocks), sitting_count, welcome, _compile_interludes(settings))


def _compile_block(settings: Settings, block: Block, number: int) -> CompiledBlock:
    is_scheduled = block.trials == COUNTERBALANCED
    assert is_scheduled or not isinstance(block.trials, str), "A table file must be replaced by its rows on loading."
    return CompiledBlock(
        name=block.name,
        tasks=block.tasks + (() if block.practice else _compile_trial_responses(settings)),
        rows=None if isinstance(block.trials, str) else block.trials,
        order=block.order,
        repetitions=block.repetitions,
        criterion=block.criterion,
        groups=block.groups,
        sittings=block.sittings,
        practice=block.practice,
        has_factors=not is_scheduled,
        key=f"blocks[{number}]",
    )


def compile_route_block(settings: Settings) -> CompiledBlock:
    """Return the block in which each route is watched `viewings` times, and then reproduced."""
    tasks: list[Table] = [{"task": "watch", "route": "$route", "text": settings.text.memorization}] * settings.viewings
    if settings.pointing and "goal" in settings.pointing.targets:
        tasks.append({"task": "point", "route_end": "goal"})
    tasks += [{"task": "reproduce", "route": "$route"}, *_compile_trial_responses(settings)]
    return CompiledBlock(ROUTE_BLOCK, tuple(tasks), rows=None, key="routes")


def _compile_trial_responses(settings: Settings) -> tuple[Table, ...]:
    """Return the tasks of `[pointing]` and `[[questions]]` that end each trial."""
    has_pointing = settings.pointing and "start" in settings.pointing.targets
    questions = (_compile_question(question) for question in settings.questions if "trial" in question.when)
    return (
        *([{"task": "point", "route_end": "start"}] if has_pointing else []),
        *({"task": spec.name, **spec.parameters} for spec in questions),
    )


def _compile_question(question: Question) -> TaskSpec:
    return TaskSpec("question", question.model_dump(mode="json", exclude={"when"}, exclude_defaults=True))


def _compile_practice(settings: Settings, practice: Practice) -> CompiledBlock:
    text, end = settings.text, "arrival" if settings.maze else settings.end
    suffix = f" {text.practice_button}" if end == "button" else ""
    task = {"task": "reproduce", "route": PRACTICE_ROUTE, "arrows": True, "end": end, "time_limit": practice.time_limit}
    return CompiledBlock(
        name=PRACTICE_BLOCK,
        tasks=(task | {"text": text.practice + suffix, "retry_text": text.practice_again + suffix},),
        rows=({"route": "practice", "condition": "practice"},),
        criterion=Criterion(in_a_row=practice.successes),
        sittings=(1,),
        practice=True,
        max_attempts=practice.max_attempts,
        in_practice_town=True,
        key="practice",
    )


def _compile_maze(settings: Settings, maze: Maze) -> Iterator[CompiledBlock]:
    """Yield one block for each sitting of each maze block, named after its condition and numbered if repeated."""
    sitting, conditions = 1, []
    for number, block in enumerate(maze.blocks, 1):
        conditions.append(block.condition)
        occurrence, is_rewarded = conditions.count(block.condition), block.condition != "habituation"
        task: dict[str, Any] = {
            "task": "go_to",
            "start": "$start",
            "facing": "$facing",
            "goal": maze.goal,
            "closed": block.closed,
        }
        task |= {"feedback": is_rewarded, "text": settings.text.search if is_rewarded else settings.text.habituation}
        template = CompiledBlock(
            name=block.condition + (f" {occurrence}" if occurrence > 1 else ""),
            tasks=(task, *_compile_trial_responses(settings)),
            criterion=block.criterion,
            key=f"maze.blocks[{number}]",
        )
        starts = [(name, maze.starts[name]) for name in map(maze.resolve_start_name, block.starts)]
        rows = [{"route": name, "condition": block.condition, "start": s.at, "facing": s.facing} for name, s in starts]
        for index, batch in enumerate(batched(rows * block.trials, block.per_sitting or block.size, strict=False)):
            sitting += index > 0 or (block.new_sitting and number > 1)
            yield replace(template, rows=batch, sittings=(sitting,))


def _compile_interludes(settings: Settings) -> dict[Any, tuple[Interlude, ...]]:
    text, sickness, breaks = settings.text, settings.sickness, settings.breaks
    after_trial, on_resume = _compile_baseline(settings, "trial", "after {trial}"), []
    if sickness:
        parameters = {"name": SICKNESS, "text": text.sickness, "low": 0, "high": 20, "start_low": True}
        rating = TaskSpec("question", parameters | {"low_label": text.sickness_low, "high_label": text.sickness_high})
        after_trial.append(Interlude(f"after {{trial}}:{SICKNESS}", "trial", rating, sickness.every, sickness.stop_at))
        on_resume.append(Interlude(f"resume:{SICKNESS}", "resume", rating, stop_at=sickness.stop_at))
    if breaks:
        pause = Interlude("after {trial}:break", "break", TaskSpec("break", {"duration": breaks.seconds}))
        following = _compile_scheduled(settings, "break", "break after {trial}")
        after_trial += [replace(interlude, every=breaks.every) for interlude in (pause, *following)]
    closing_ssq = [form for form in settings.questionnaires if form.scale == "ssq" and "end" in form.when]
    return {
        "start": _compile_scheduled(settings, "start", "start"),
        "trial": tuple(after_trial),
        "end": _compile_scheduled(settings, "end", "end"),
        "resume": tuple(on_resume),
        # Without a step name, a sitting that is resumed and finished asks the SSQ again at its end.
        "sickness": tuple(Interlude("", "end", _compile_question(item)) for item in list_questions((), closing_ssq)),
    }


def _compile_scheduled(settings: Settings, when: str, prefix: str) -> tuple[Interlude, ...]:
    """Return the questions and the baseline that are scheduled at `when`, with `prefix` in their step names."""
    questions = [
        Interlude(f"{prefix}:question {question.name}", when, _compile_question(question))
        for question in list_questions(settings.questions, settings.questionnaires)
        if when in question.when
    ]
    return (*questions, *_compile_baseline(settings, when, prefix))


def _compile_baseline(settings: Settings, when: str, prefix: str) -> list[Interlude]:
    if not (settings.baseline and when in settings.baseline.when):
        return []
    task = TaskSpec("rest", {"duration": settings.baseline.seconds, "text": settings.text.baseline})
    return [Interlude(f"{prefix}:baseline", when, task)]
