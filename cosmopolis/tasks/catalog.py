"""A study with its task classes: validation of every task, and what a sitting and `check` need from them."""

import inspect
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from cosmopolis.errors import DataWarning, Problem, UserError, collect_errors, suggest
from cosmopolis.session.markers import list_marker_codes
from cosmopolis.session.task import PANEL_DURATION, PicturePath, Task
from cosmopolis.study.assets import read_landmark_files
from cosmopolis.study.block_validation import check_rows
from cosmopolis.study.compilation import CompiledBlock, compile_study
from cosmopolis.study.config_errors import validate_table
from cosmopolis.study.loading import STUDY_FILE_NAME, Study
from cosmopolis.study.task_declaration import TaskDeclaration
from cosmopolis.study.trial import TaskSpec, Trial
from cosmopolis.tasks.plugins import report_plugin_errors
from cosmopolis.tasks.registry import register_tasks

_FIXED_PANEL_COUNT = 3
"""Calibration, welcome and goodbye."""


@dataclass(eq=False)
class TaskCatalog:
    study: Study
    """Its `files` include its plugins, and the pictures that its tasks name."""
    task_types: dict[str, type[Task]]
    plugin_names: dict[str, str]
    """The plugins' names in study.toml, by their full paths."""
    used_names: dict[str, None] = field(default_factory=dict)
    """The names of the tasks in the study's blocks, in order."""
    text_keys: set[str] = field(default_factory=set)
    """The keys of `[text]` that those tasks can show."""
    marker_codes: dict[str, tuple[int, int]] = field(default_factory=dict)
    event_codes: dict[str, int] = field(default_factory=dict)
    table_names: set[str] = field(default_factory=set)
    """The names of the tasks that fill a table of their own."""
    pictures: dict[str, str] = field(default_factory=dict)
    """The key of the first task that names each picture."""
    texts: dict[str, str] = field(default_factory=dict)
    """The key of the first task that has each text, for the blocks that the study writes out."""

    def create_task(self, spec: TaskSpec) -> Task:
        """Return the task with its validated parameters, or raise UserError."""
        if spec.name not in self.task_types:
            raise UserError(
                Problem("", "task", f"there is no task '{spec.name}'. {suggest(spec.name, self.task_types)}")
            )
        return validate_table(self.task_types[spec.name], spec.parameters)

    def report_errors(self, remedy: str = "") -> AbstractContextManager[None]:
        return report_plugin_errors(self.plugin_names, remedy)

    def list_declarations(self) -> dict[str, TaskDeclaration]:
        return {name: _declare_task(self.task_types[name], name in self.table_names) for name in self.used_names}

    def list_marker_codes(self) -> dict[str, int]:
        return list_marker_codes(self.marker_codes) | self.event_codes

    def estimate_minutes(self, trials: Sequence[Trial]) -> list[float]:
        """Return the minutes of each sitting, assuming that every planned trial is run at full speed."""
        interludes, minutes = compile_study(self.study.settings).interludes, []
        for _, group in groupby(trials, lambda trial: trial.sitting):
            sitting, trial_count = list(group), 0
            steps = [(interlude.task, sitting[0]) for interlude in (*interludes["start"], *interludes["end"])]
            for trial in sitting:
                trial_count += not trial.practice
                due = (step for step in interludes["trial"] if step.is_due(trial_count, trial is sitting[-1]))
                steps += [(spec, trial) for spec in (*trial.tasks, *(step.task for step in due if not trial.practice))]
            with self.report_errors():
                seconds = sum(self.create_task(spec).estimate_duration(self.study, trial) for spec, trial in steps)
            minutes.append((seconds + _FIXED_PANEL_COUNT * PANEL_DURATION) / 60)
        return minutes


def load_tasks(study: Study, study_directory: Path | None = None) -> TaskCatalog:
    """Import the study's plugins, and validate every task of every row. Raise UserError with every problem.

    Plugins are read from `study_directory`, by default the study's, and never from the copy in a recording.
    """
    study_directory = study_directory or study.directory
    catalog = TaskCatalog(
        replace(study, files=dict(study.files)), *register_tasks(study.settings.plugins, study_directory)
    )
    for path, name in catalog.plugin_names.items():
        source = Path(path).read_bytes()
        if catalog.study.files.setdefault(name, source) != source:
            message = f"{name} has been edited since this participant began. The edited version is run."
            warnings.warn(message, DataWarning, stacklevel=2)
    compiled, problems = compile_study(study.settings), []
    for block in compiled.blocks:
        problems += check_rows(study, block, partial(_check_trial, catalog, block, study_directory))
    # Creating each interlude also builds its validator, which would delay a frame.
    for interlude in (step for steps in compiled.interludes.values() for step in steps):
        task = catalog.create_task(interlude.task)
        catalog.used_names[task.task_name] = None
    if problems:
        raise UserError(*dict.fromkeys(replace(problem, file=problem.file or STUDY_FILE_NAME) for problem in problems))
    return catalog


def _check_trial(catalog: TaskCatalog, block: CompiledBlock, study_directory: Path, trial: Trial) -> list[Problem]:
    problems: list[Problem] = []
    tasks = []
    for index, spec in enumerate(trial.tasks, 1):
        with collect_errors(problems), catalog.report_errors(), collect_errors(problems, f"tasks[{index}]"):
            tasks.append(task := catalog.create_task(spec))
            catalog.used_names[spec.name] = None
            catalog.marker_codes |= task.list_marker_codes()
            catalog.event_codes |= task.list_event_codes()
            catalog.table_names.update([spec.name] * task.fills_table)
            catalog.text_keys.update(task.list_text_keys(trial))
            for name in _list_pictures([value for _, value in task]):
                read_landmark_files(name, study_directory, catalog.study.files)
                catalog.pictures.setdefault(name, f"{block.key}.tasks[{index}]")
            for text in _list_texts(task) if block.key.startswith("blocks") else ():
                catalog.texts.setdefault(text, f"{block.key}.tasks[{index}]")
            task.check_parameters(catalog.study, trial)
    if block.criterion and not problems and trial.goal is None and not any(task.has_correct_answer for task in tasks):
        message = "the trial has neither a walk to a goal nor a task with a correct answer, so it cannot be a success."
        problems.append(Problem("", "criterion", message))
    return problems


def _list_pictures(value: Any) -> Iterator[str]:
    if isinstance(value, PicturePath) and value:
        yield str(value)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _list_pictures(item)


def _list_texts(task: Task) -> Iterator[str]:
    for name, value in task:
        if name in ("options", "items") or name.endswith(("text", "label")):
            yield from (
                text for text in (value if isinstance(value, tuple | list) else [value]) if isinstance(text, str)
            )


def _declare_task(task: type[Task], fills_table: bool) -> TaskDeclaration:
    description = inspect.cleandoc(task.__doc__ or "").partition("\n")[0]
    if not fills_table:
        return TaskDeclaration(description)
    return TaskDeclaration(description, task.columns, tuple(task.scores), task.figure)
