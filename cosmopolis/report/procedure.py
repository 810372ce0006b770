"""The Methods sentences about the procedure: blocks and tasks, landmarks, breaks and stop rules."""

from collections.abc import Iterator, Mapping
from typing import Any

from cosmopolis.report.balance import describe_balance
from cosmopolis.report.formatting import format_count, format_span, join_words, quote_name
from cosmopolis.report.report_data import ReportData
from cosmopolis.study.blocks import COUNTERBALANCED, Block
from cosmopolis.study.compilation import compile_study
from cosmopolis.study.criterion import Criterion
from cosmopolis.study.phase_settings import SICKNESS
from cosmopolis.study.settings import Condition, Schedule
from cosmopolis.study.trial import LEARNING_TASKS

_TASK_PHRASES = {
    "watch": "watched a first-person movie of a route",
    "follow": "walked a route guided by arrows",
    "explore": "explored freely",
    "reproduce": "walked a route from its start",
    "retrace": "walked a route from its goal back to its start",
    "go_to": "walked from a start to a goal by any way",
    "choose_turns": "were carried to each junction of a route and chose a street",
    "point": "pointed to a target",
    "jrd": "judged a relative direction with the town hidden",
    "estimate_distance": "estimated a distance",
    "recognize": "judged landmarks as old or new",
    "recall_direction": "recalled which way the route went at its landmarks",
    "order_landmarks": "put landmarks in the route's order",
    "place_on_map": "placed landmarks on a map",
    "instructions": "read instructions",
    "question": "answered a question",
    "questionnaire": "answered a questionnaire",
    "rest": "fixated a cross",
    "break": "took a break",
    "wait_for_trigger": "waited for the scanner's trigger",
}
"""The built-in tasks in the past tense. Any other task is described by its declaration."""
_UNITS = {"time_limit": " s", "duration": " s", "jitter": " s", "radius": " m", "maximum": " m", "shift": "°"}
_UNREPORTED_PARAMETERS = ("task", "text", "retry_text", "picture", "items", "low_label", "high_label", "name")
_ORDER_PHRASES = {
    "listed": "in a fixed order",
    "shuffled": "in an order shuffled for each participant",
    "counterbalanced": "in an order counterbalanced by a balanced Latin square",
}
_TIMING_PHRASES = {
    "start": "at the start of each sitting",
    "trial": "after each trial",
    "break": "at each break",
    "end": "at the end of each sitting",
}


def describe_procedure(data: ReportData) -> Iterator[str]:
    settings = data.study.settings
    if settings.practice:
        successes = settings.practice.successes
        walks = "a walk" if successes == 1 else f"{successes} consecutive walks"
        limit = format_count(settings.practice.max_attempts, "attempt")
        yield f"Participants first practised in a separate town, until {walks} had no wrong turn or for {limit}."
    if settings.blocks:
        sittings = format_count(compile_study(settings).sitting_count, "sitting")
        yield f"The study had {format_count(len(settings.blocks), 'block')} in {sittings}."
        for block in settings.blocks:
            yield from _describe_block(data, block)
        if any(block.trials == COUNTERBALANCED for block in settings.blocks):
            yield from describe_balance(data)
    elif settings.maze:
        yield f"They looked for a hidden goal at {settings.maze.goal}, in {join_words(data.conditions)} trials."
        for number, maze_block in enumerate(settings.maze.blocks, 1):
            if criterion := maze_block.criterion:
                yield f"Block {number} ({maze_block.condition}) ended early {_describe_criterion(criterion, True)}."
    else:
        ending = "pressed a button at what they took for the goal" if settings.end == "button" else "reached the goal"
        yield (
            f"In each trial, participants had {format_count(settings.viewings, 'viewing')} of a first-person movie of "
            f"a route, were put at its start, and walked it until they {ending}."
        )
        yield from describe_balance(data)
        yield from _describe_schedule(settings.schedule)
    if settings.time_limit:
        exception = ", unless stated" * bool(settings.blocks)
        yield f"The time limit was {settings.time_limit:g} s of active walking{exception}."
    if settings.pointing:
        yield f"In each trial they pointed to the {join_words(settings.pointing.targets)}."
    for question in settings.questions:
        yield f"{_describe_timing(question.when).capitalize()} they were asked: “{question.text}”"
    for questionnaire in settings.questionnaires:
        yield f"They answered the {questionnaire.scale.upper()} {_describe_timing(questionnaire.when)}."


def _describe_timing(occasions: tuple[str, ...]) -> str:
    return join_words(_TIMING_PHRASES[occasion] for occasion in occasions)


def _describe_block(data: ReportData, block: Block) -> Iterator[str]:
    qualifiers = ["practice"] * block.practice
    qualifiers += [f"{join_words(block.groups)} only"] * bool(block.groups)
    qualifiers += [f"sitting{'s' * (len(block.sittings) > 1)} {join_words(map(str, block.sittings))}"] * bool(
        block.sittings
    )
    name = f"Block {quote_name(block.name)}" + f" ({'; '.join(qualifiers)})" * bool(qualifiers)
    if isinstance(block.trials, str):
        size, is_single = "one trial for each entry of the route × condition schedule", False
    else:
        size, is_single = format_count(len(block.trials), "trial"), len(block.trials) == 1
        size += f" {_ORDER_PHRASES[block.order]}" * (not is_single)
    repetitions = f", run {block.repetitions} times" * (block.repetitions > 1)
    phrases = [_describe_task(data, task) for task in block.tasks]
    scope = "in which" if is_single and not repetitions else "in each of which" if not repetitions else "and in each"
    yield f"{name} had {size}{repetitions}, {scope} participants {join_words(phrases, 'and then')}."
    if block.criterion:
        has_goal = any(task["task"] == "go_to" for task in block.tasks)
        yield f"It ended early {_describe_criterion(block.criterion, has_goal)}."


def _describe_criterion(criterion: Criterion, has_goal: bool) -> str:
    length = f", with a path of at most {criterion.length:g} times the shortest" * has_goal
    return f"after {format_count(criterion.in_a_row, 'consecutive successful trial')}{length}"


def _describe_task(data: ReportData, task: Mapping[str, Any]) -> str:
    """Describe a task with those of its parameters that are the same in all trials."""
    name = str(task["task"])
    details = [
        f"{key.replace('_', ' ')}: {_format_parameter(value)}{_UNITS.get(key, '')}"
        for key, value in task.items()
        if key not in _UNREPORTED_PARAMETERS and "$" not in str(value)
    ]
    if name not in _TASK_PHRASES and name in data.declarations and data.declarations[name].description:
        details.insert(0, f"“{data.declarations[name].description.rstrip('.')}”")
    return _TASK_PHRASES.get(name, f"did the task {quote_name(name)}") + f" ({'; '.join(details)})" * bool(details)


def _format_parameter(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_format_parameter, value))
    return ("no", "yes")[value] if isinstance(value, bool) else f"{value:g}" if isinstance(value, float) else str(value)


def _describe_schedule(schedule: Schedule) -> Iterator[str]:
    if schedule.sittings > 1:
        yield f"The trials were spread over {schedule.sittings} sittings."
    if (trials_per_route := schedule.repetitions * (schedule.sittings if schedule.routes == "all" else 1)) > 1:
        yield f"Each route was met in {trials_per_route} trials, and its viewings add up."


def describe_routes_and_landmarks(data: ReportData) -> Iterator[str]:
    study, landmarks = data.study, data.study.settings.landmarks
    if study.settings.maze:
        return
    if study.routes:
        moves = format_span([len(route.exits) for route in study.routes.values()])
        metres = format_span([round(study.city.compute_path_length(route.path), 1) for route in study.routes.values()])
        yield f"The study had {format_count(len(study.routes), 'route')} of {moves} moves ({metres} m)."
    counts = [sum(map(bool, layout)) for layout in study.layouts.values()]
    if any(counts):
        assignment = "the same throughout" if len(set(study.layouts.values())) == 1 else "assigned anew for each route"
        names = sorted({name.replace("_", " ") for layout in study.layouts.values() for name in layout if name})
        examples = join_words(names) if len(names) <= 12 else f"such as {join_words(names[:: len(names) // 3][:3])}"
        yield f"The town had {format_span(counts)} landmark{'s' * (max(counts) > 1)} ({examples}), {assignment}."
    if landmarks.bare:
        yield f"None stood at {join_words(landmarks.bare)}."
    for name, rules in study.settings.conditions.items() if study.settings.blocks else study.conditions.items():
        yield f"In {quote_name(name)} trials, {_describe_landmarks(rules)}."
    if study.settings.blocks and study.settings.conditions:
        yield f"Memorization is the tasks {join_words([*LEARNING_TASKS, 'explore'])}, and reproduction all others."
    yield "Distal cues were visible." if landmarks.distal else "There were no distal cues."


def _describe_landmarks(rules: Condition) -> str:
    phases = sorted(set(rules.landmarks))
    text = (
        f"landmarks stood during {join_words(phases)}{' only' * (len(phases) == 1)}"
        if phases
        else "there were no landmarks"
    )
    changes = [
        *(f"the one at {intersection} was removed" for intersection in rules.remove),
        *(f"those at {a} and {b} were swapped" for a, b in rules.swap),
        *(f"the one at {a} was duplicated at {b}" for a, b in rules.duplicate),
    ]
    return text + (f"; for reproduction, {join_words(changes)}" if changes else "")


def describe_breaks_and_stop_rules(data: ReportData) -> Iterator[str]:
    settings, answers = data.study.settings, data.tables["answers"]
    if breaks := settings.breaks:
        yield f"A break of at least {breaks.seconds:g} s followed {_describe_interval(breaks.every)}."
    if baseline := settings.baseline:
        yield f"Participants fixated a cross for {baseline.seconds:g} s {_describe_timing(baseline.when)}."
    if sickness := settings.sickness:
        is_stop = (answers["question"] == SICKNESS) & (answers["value"] >= sickness.stop_at)
        yield (
            f"Sickness was rated from 0 to 20 after {_describe_interval(sickness.every)}, and a rating of "
            f"{sickness.stop_at} or more stopped the sitting."
        )
        stop_count = answers.loc[is_stop, "participant"].nunique()
        yield f"That happened to {format_count(stop_count, 'participant') if stop_count else 'no participant'}."


def _describe_interval(trial_count: int) -> str:
    return "every trial" if trial_count == 1 else f"every {trial_count} trials"
