"""The registry of tasks: the built-in ones, and those of a study's plugins."""

import inspect
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import get_args, get_type_hints

from cosmopolis.errors import Problem, UserError, collect_errors, suggest
from cosmopolis.io.dictionary import get_columns, list_tables
from cosmopolis.measures.statistics import STATISTICS
from cosmopolis.session.markers import PLUGIN_CODES, list_marker_codes
from cosmopolis.session.task import Task
from cosmopolis.study.assets import resolve_study_file
from cosmopolis.study.loading import STUDY_FILE_NAME
from cosmopolis.study.task_declaration import FIGURE_COLUMNS, Column, Figure, Score
from cosmopolis.tasks.check_gaze import CheckGaze
from cosmopolis.tasks.choose_turns import ChooseTurns
from cosmopolis.tasks.complete_triangle import CompleteTriangle
from cosmopolis.tasks.estimate_distance import EstimateDistance
from cosmopolis.tasks.explore import Explore
from cosmopolis.tasks.follow import Follow
from cosmopolis.tasks.go_to import GoTo
from cosmopolis.tasks.instructions import ShowInstructions
from cosmopolis.tasks.jrd import JudgeRelativeDirection
from cosmopolis.tasks.object_location import CollectObject, ReplaceObject
from cosmopolis.tasks.order_landmarks import OrderLandmarks
from cosmopolis.tasks.place_on_map import PlaceOnMap
from cosmopolis.tasks.plugins import import_plugin, report_plugin_errors
from cosmopolis.tasks.point import PointToTarget
from cosmopolis.tasks.question import AskQuestion, AskQuestionnaire
from cosmopolis.tasks.recall_direction import RecallDirection
from cosmopolis.tasks.recognize import Recognize
from cosmopolis.tasks.reproduce import Reproduce, Retrace
from cosmopolis.tasks.rest import Break, Rest
from cosmopolis.tasks.wait_for_trigger import WaitForTrigger
from cosmopolis.tasks.watch import Watch

BUILT_IN_TASKS: tuple[type[Task], ...] = (
    Watch,
    Follow,
    Explore,
    Reproduce,
    Retrace,
    GoTo,
    CompleteTriangle,
    CollectObject,
    ReplaceObject,
    ChooseTurns,
    PointToTarget,
    JudgeRelativeDirection,
    EstimateDistance,
    Recognize,
    RecallDirection,
    OrderLandmarks,
    PlaceOnMap,
    ShowInstructions,
    AskQuestion,
    AskQuestionnaire,
    Rest,
    Break,
    WaitForTrigger,
    CheckGaze,
)

_NAME_PATTERN = re.compile("[a-z][a-z0-9_]{0,39}")
_RESERVED_FILE_NAME_PATTERN = re.compile(r"dictionary|con|prn|aux|nul|(com|lpt)\d")
"""A task's name is also that of its exported file."""


def register_tasks(
    plugin_names: tuple[str, ...], study_directory: Path
) -> tuple[dict[str, type[Task]], dict[str, str]]:
    """Return the task classes by name, and the names of the plugins by their full paths. Raise UserError on a fault."""
    task_types = {task.task_name: task for task in BUILT_IN_TASKS}
    names_by_path: dict[str, str] = {}
    problems: list[Problem] = []
    for name in dict.fromkeys(plugin_names):
        with collect_errors(problems, "plugins", STUDY_FILE_NAME):
            names_by_path[str(resolve_study_file(study_directory, name).absolute())] = name
    for path, name in names_by_path.items():
        with collect_errors(problems):
            for task in import_plugin(Path(path), name):
                with report_plugin_errors(names_by_path):
                    messages = list(_check_task_class(task, task_types))
                line = f"line {vars(task)['__firstlineno__']}"
                problems += [Problem(name, line, f"{task.__name__}: {message}") for message in messages]
                if not messages:
                    task_types[task.task_name] = task
    if problems:
        raise UserError(*problems)
    return task_types, names_by_path


def _check_task_class(task: type[Task], registered: dict[str, type[Task]]) -> Iterator[str]:
    name = task.task_name
    if not isinstance(name, str) or not _NAME_PATTERN.fullmatch(name):
        yield f"task_name must be a lower-case letter, then up to 39 of a-z, 0-9 and _, got {name!r}."
    elif name in registered or name in list_tables() or _RESERVED_FILE_NAME_PATTERN.fullmatch(name):
        yield f"task_name '{name}' is that of another task or table, or is reserved. Choose another."
    if not inspect.isgeneratorfunction(task.run):
        yield "run(self, context) must be a generator that yields once per frame."
    try:
        task.model_rebuild(force=True)
    except Exception as error:
        yield f"its parameters cannot be validated: {str(error).splitlines()[0]}"
    yield from _check_method_names(task)
    yield from _check_columns(task)
    yield from _check_marker_codes(task, registered)


def _check_method_names(task: type[Task]) -> Iterator[str]:
    """Refuse a method that resembles one of `Task`'s and overrides none, because the session would never call it."""
    hooks = [name for name, value in vars(Task).items() if inspect.isfunction(value) and name[0] != "_"]
    plugin_classes = [base for base in task.__mro__ if not base.__module__.startswith(("cosmopolis.", "pydantic."))]
    inherited_names = {name for base in task.__mro__ if base not in plugin_classes for name in vars(base)}
    plugin_names = [name for base in plugin_classes for name, value in vars(base).items() if inspect.isfunction(value)]
    unused_hooks = [hook for hook in hooks if hook not in plugin_names]
    for name in (name for name in plugin_names if name[0] != "_" and name not in inherited_names):
        matches = [hook for hook in unused_hooks if f"_{name}_" in f"_{hook}_"]
        if matches := matches or get_close_matches(name, unused_hooks, 1, cutoff=0.75):
            yield f"the session never calls '{name}'. Rename it to '{matches[0]}', or to '_{name}' if it is private."


def _check_columns(task: type[Task]) -> Iterator[str]:
    column_types = get_args(get_type_hints(Column)["type"])
    if not isinstance(task.columns, dict):
        yield f"columns must be a dict of cosmopolis.Column by name, got {task.columns!r}."
        return
    for name, column in task.columns.items():
        if not isinstance(name, str) or not _NAME_PATTERN.fullmatch(name) or name in get_columns("tasks"):
            yield f"the column name {name!r} must be lower-case letters, digits and _, and not a column of 'tasks'."
        if not (isinstance(column, Column) and column.type in column_types and all(type(v) is str for v in column)):
            yield f"the column {name!r} must be Column(type, unit, meaning), with a type from {column_types}."
    if not isinstance(task.scores, tuple | list) or not all(isinstance(score, Score) for score in task.scores):
        yield f"scores must be a tuple of cosmopolis.Score, got {task.scores!r}."
    elif not isinstance(task.figure, Figure | None):
        yield f"figure must be a cosmopolis.Figure, got {task.figure!r}."
    else:
        summaries: list[Score | Figure] = [*task.scores, *filter(None, [task.figure])]
        for summary in summaries:
            if isinstance(summary.columns, str) or not set(summary.columns) <= set(task.columns):
                yield f"{summary} must name a tuple of the task's columns: {', '.join(task.columns)}."
            else:
                yield from _check_summary(summary, task.columns)


def _check_summary(summary: Score | Figure, columns: dict[str, Column]) -> Iterator[str]:
    shapes = {name: (entry.column_count, (entry.column_count,)) for name, entry in STATISTICS.items()}
    name, shapes = (summary.statistic, shapes) if isinstance(summary, Score) else (summary.kind, FIGURE_COLUMNS)  # type: ignore[assignment]
    if name not in shapes:
        kind = "statistic" if isinstance(summary, Score) else "figure"
        yield f"'{name}' is not a {kind}. {suggest(str(name), shapes)}"
        return
    numeric_count, column_counts = shapes[name]
    if len(summary.columns) not in column_counts:
        yield f"the column count of '{name}' must be {' or '.join(map(str, column_counts))}, got {summary.columns}."
    for column in summary.columns[:numeric_count]:
        if getattr(columns[column], "type", "") == "text":
            yield f"'{name}' needs numbers or booleans, and the column '{column}' is text."


def _check_marker_codes(task: type[Task], registered: dict[str, type[Task]]) -> Iterator[str]:
    inherited = {phase: codes for other in registered.values() for phase, codes in other.marker_codes.items()}
    codes = list_marker_codes(inherited)
    if not isinstance(task.marker_codes, dict):
        yield f"marker_codes must be a dict of (start, end) codes by phase, got {task.marker_codes!r}."
        return
    for phase, pair in task.marker_codes.items():
        if inherited.get(phase) == pair:
            continue
        is_pair = isinstance(pair, tuple) and len(pair) == 2 and pair[0] != pair[1]
        if f"phase_start/{phase}" in codes:
            yield f"the phase '{phase}' already has marker codes. Give yours another name."
        elif not is_pair or any(code not in PLUGIN_CODES or code in codes.values() for code in pair):
            yield (
                f"marker_codes['{phase}'] must be two unused codes from {PLUGIN_CODES[0]} to {PLUGIN_CODES[-1]}, got "
                f"{pair!r}."
            )
        else:
            codes |= {f"phase_start/{phase}": pair[0], f"phase_end/{phase}": pair[1]}
