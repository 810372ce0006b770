"""The data dictionary: the type, unit and meaning of every column of every table. Its text is in assets/dictionary."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from cosmopolis.study.phase_settings import Question
from cosmopolis.study.settings import Settings
from cosmopolis.study.task_declaration import Column as Column
from cosmopolis.study.task_declaration import TaskDeclaration

if TYPE_CHECKING:
    import pandas as pd

type Declarations = Mapping[str, TaskDeclaration]

_FACTOR_TYPES: dict[type, Any] = {bool: "boolean", int: "integer", float: "number"}


@cache
def _read_entries() -> dict[str, Any]:
    paths = (
        entry for entry in files("cosmopolis.assets").joinpath("dictionary").iterdir() if entry.name.endswith(".toml")
    )
    # The file with the shared columns holds the main tables, so it goes first.
    documents = sorted(
        ((entry.name, tomllib.loads(entry.read_text(encoding="utf-8"))) for entry in paths), key=_get_sort_key
    )
    return {table: entries for _, tables in documents for table, entries in tables.items()}


def _get_sort_key(entry: tuple[str, dict[str, Any]]) -> tuple[bool, str]:
    return "shared" not in entry[1], entry[0]


def list_tables() -> dict[str, str]:
    """Return the name of each table, with what one of its rows represents."""
    return {table: entries["row"] for table, entries in _read_entries().items() if table != "shared"}


@cache
def get_columns(table: str) -> dict[str, Column]:
    """Return the columns that `table` has in every study, in order."""
    shared, entries = _read_entries()["shared"], _read_entries()[table]
    columns = {name: shared[name] for name in entries.get("shared", ())} | entries["columns"]
    return {name: Column(*entry) for name, entry in columns.items()}


def get_study_column_name(table: str, name: str) -> str:
    """Return the column name of a question or intake field. A name that a measure has gets a prefix."""
    is_reserved = name.lower() in get_columns(table) or name.lower().startswith("pointing_")
    return f"{'answer' if table == 'trials' else 'intake'}_{name}" if is_reserved else name


def get_factor_column_name(name: str, other_names: Iterable[str]) -> str:
    """Return the column name of a factor in a table that has `other_names`. A name that is taken gets a prefix."""
    return f"factor_{name}" if name.lower() in map(str.lower, other_names) else name


def list_task_tables(declarations: Iterable[Declarations]) -> list[str]:
    """Return the names of the tasks that have a table of their own."""
    return list(dict.fromkeys(name for tasks in declarations for name, task in tasks.items() if task.columns))


class TableSchemas:
    """The columns of each table for some versions of a study: their `settings`, and their tasks' `declarations`.

    `imported_factors` has the factors of each imported trial, which the settings need not list.
    """

    def __init__(
        self,
        settings: Iterable[Settings] = (),
        declarations: Iterable[Declarations] = (),
        imported_factors: Iterable[Mapping[str, Any]] = (),
    ) -> None:
        # The recordings of one version share their settings object.
        self._versions = list({id(version): version for version in settings}.values())
        self._declarations = list(declarations)
        self.task_tables = list_task_tables(self._declarations)
        blocks = (block for version in self._versions for block in version.blocks)
        rows = (row for block in blocks if not isinstance(block.trials, str) for row in block.trials)
        self._factors = _describe_factors([*rows, *imported_factors])

    def get_columns(self, table: str) -> dict[str, Column]:
        """Return the dictionary's columns, then those of the study or the task, then the factors."""
        factor_names = self.get_factor_names(table)
        return self._get_other_columns(table) | {factor_names[name]: self._factors[name] for name in factor_names}

    def get_factor_names(self, table: str) -> dict[str, str]:
        """Return the column name of each factor that `table` has."""
        if table not in ("trials", "decisions", "tasks", *self.task_tables):
            return {}
        other_names = self._get_other_columns(table)
        return {name: get_factor_column_name(name, other_names) for name in self._factors}

    def _get_other_columns(self, table: str) -> dict[str, Column]:
        if table in self.task_tables:
            versions = (tasks[table].columns for tasks in self._declarations if table in tasks)
            return get_columns("tasks") | _merge_columns(versions)
        return get_columns(table) | _merge_columns(_list_study_columns(table, version) for version in self._versions)

    def tabulate_dictionary(self, tables: Mapping[str, Iterable[str]]) -> pd.DataFrame:
        """Return the dictionary entries of `tables`, which maps table names to column names."""
        import pandas as pd

        columns_by_table = {table: self.get_columns(table) for table in tables}
        rows = [(table, name, *columns_by_table[table][name]) for table, names in tables.items() for name in names]
        return pd.DataFrame(rows, columns=["table", "column", *Column._fields])


def _merge_columns(versions: Iterable[Mapping[str, Column]]) -> dict[str, Column]:
    """Return the union of the columns. Integers and numbers become numbers, and other conflicting types text."""
    columns: dict[str, Column] = {}
    for version in versions:
        for name, column in version.items():
            if len(types := {columns.setdefault(name, column).type, column.type}) > 1:
                columns[name] = columns[name]._replace(type="number" if types == {"integer", "number"} else "text")
    return columns


def _describe_factors(rows: Iterable[Mapping[str, Any]]) -> dict[str, Column]:
    cells = dict.fromkeys((name, type(value)) for row in rows for name, value in row.items() if value != "")
    return _merge_columns(
        {name: Column(_FACTOR_TYPES.get(value_type, "text"), "", f"The column '{name}' of the trial's row.")}
        for name, value_type in cells
        if name != "condition"
    )


def _list_study_columns(table: str, settings: Settings) -> dict[str, Column]:
    if table == "participants":
        return {
            get_study_column_name(table, field.name): Column(field.kind, "", f"The intake field '{field.name}'.")
            for field in settings.intake
        }
    if table != "trials":
        return {}
    columns = {
        get_study_column_name(table, question.name): _describe_question(question)
        for question in settings.questions
        if "trial" in question.when
    }
    for task in (task for block in settings.blocks for task in block.tasks if task["task"] == "question"):
        if isinstance(name := task.get("name"), str) and not name.startswith("$"):
            column = Column("text" if "options" in task else "integer", "", f"The answer to the question '{name}'.")
            columns = _merge_columns([columns, {get_study_column_name(table, name): column}])
    if settings.sickness:
        columns["sickness"] = Column("integer", "", "The sickness rating after this attempt, from 0 to 20, if asked.")
    for target in settings.pointing.targets if settings.pointing else ():
        meaning = f"The error in pointing to the {target}; clockwise is positive."
        columns[f"pointing_{target}_error"] = Column("number", "degrees", meaning)
    return columns


def _describe_question(question: Question) -> Column:
    if question.options:
        return Column("text", "", f"The choice in answer to: {question.text}")
    return Column("integer", "", f"The rating, from {question.low} to {question.high}, in answer to: {question.text}")
