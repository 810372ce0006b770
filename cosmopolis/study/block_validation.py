"""Checks of `[[blocks]]` that need no task class. The caller sets each problem's file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from cosmopolis.errors import Problem, collect_errors, suggest
from cosmopolis.labels import normalize_label
from cosmopolis.study.blocks import COUNTERBALANCED, MAX_TRIALS
from cosmopolis.study.compilation import PRACTICE_BLOCK, CompiledBlock, compile_study
from cosmopolis.study.ordering import PlannedRow, list_distinct_rows, order_rows
from cosmopolis.study.settings import Settings
from cosmopolis.study.trial import Trial
from cosmopolis.study.trial_building import build_trial

if TYPE_CHECKING:
    from cosmopolis.study.loading import Study

_MAX_ROWS_LISTED = 5


def find_block_problems(study: Study) -> list[Problem]:
    """Return the problems of the blocks' keys, or else those of their trials and of the participants' plans."""
    settings = study.settings
    if not settings.blocks:
        return []
    if problems := [Problem("", *finding) for finding in _check_keys(settings)]:
        return problems
    problems = [Problem("", *finding) for finding in _check_plans(settings)]
    return problems or [problem for block in compile_study(settings).blocks for problem in check_rows(study, block)]


def check_rows(
    study: Study, block: CompiledBlock, find_problems: Callable[[Trial], Iterable[Problem]] = lambda trial: ()
) -> list[Problem]:
    """Build the trial of every row of `block`, and pass it to `find_problems`. Equal problems are reported once."""
    rows = list_distinct_rows(study.settings, block)
    row_numbers: dict[Problem, list[int]] = defaultdict(list)
    for number, values in enumerate(rows, 1):
        problems: list[Problem] = []
        with collect_errors(problems):
            problems += find_problems(build_trial(study, PlannedRow(block, values), number))
        for problem in problems:
            row_numbers[problem].append(number)
    results = []
    for problem, numbers in row_numbers.items():
        if block.has_factors and len(numbers) < len(rows):
            listed = ", ".join(map(str, numbers[:_MAX_ROWS_LISTED])) + ", ..." * (len(numbers) > _MAX_ROWS_LISTED)
            problem = replace(problem, message=f"in row{'s' * (len(numbers) > 1)} {listed}: {problem.message}")
        results.append(problem if problem.file else replace(problem, key=f"{block.key}.{problem.key}".rstrip(".")))
    return results


def _check_keys(settings: Settings) -> Iterator[tuple[str, str]]:
    if settings.maze:
        yield "maze", "a study has either [maze] or [[blocks]]. In a block, a maze trial is the task 'go_to'."
    if settings.pointing:
        yield "pointing", "a study with [[blocks]] has no [pointing]. Add the task 'point' to a block."
    for number, block in enumerate(settings.blocks, 1):
        key = f"blocks[{number}]"
        if settings.practice and normalize_label(block.name) == PRACTICE_BLOCK:
            yield f"{key}.name", f"'{block.name}' is the name of the block that [practice] adds. Choose another."
        for group in block.groups:
            if normalize_label(group) not in map(normalize_label, settings.groups):
                yield f"{key}.groups", f"'{group}' is not in the study's 'groups'. {suggest(group, settings.groups)}"
        if block.trials == COUNTERBALANCED:
            if not settings.routes:
                yield f"{key}.trials", f'"{COUNTERBALANCED}" orders the routes, but there is no [routes].'
        elif isinstance(block.trials, str):
            yield f"{key}.trials", f'it must be a list of rows or "{COUNTERBALANCED}", got {block.trials!r}.'


def _check_plans(settings: Settings) -> Iterator[tuple[str, str]]:
    trial_counts: dict[str, int] = defaultdict(int)
    for group in settings.groups or ("",):
        rows = list(islice(order_rows(settings, 1, group), MAX_TRIALS + 1))
        if len(rows) > MAX_TRIALS:
            yield "blocks", f"a participant can have at most {MAX_TRIALS} trials. Remove rows or repetitions."
            return
        if not rows or rows[0].sitting != 1:
            yield "blocks", f"no block runs in sitting 1{f' for the group {group!r}' if group else ''}."
        for name in {row.block.name for row in rows}:
            trial_counts[name] = sum(row.block.name == name for row in rows)
    for number, block in enumerate(settings.blocks, 1):
        if block.criterion and block.criterion.in_a_row > (count := trial_counts[block.name]):
            message = f"{block.criterion.in_a_row} in a row cannot happen in {count} trials. Raise 'repetitions'."
            yield f"blocks[{number}].criterion", message
