"""The schema of `[[blocks]]`, and the substitution of a row's values for `"$name"`."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from cosmopolis.errors import UserError, match_name
from cosmopolis.labels import normalize_label
from cosmopolis.study.config_model import ConfigModel, normalize_key
from cosmopolis.study.criterion import Criterion
from cosmopolis.study.phase_settings import validate_column_name
from cosmopolis.study.trial import TaskSpec

COUNTERBALANCED = "counterbalanced"
MAX_TRIALS = 2000
MAX_SITTINGS = 100
_VARIABLE_PATTERN = re.compile(r"\$([^\W\d][\w -]*)")


class Block(ConfigModel):
    name: str = Field(description="The block's name, which the tables give in the column `block`.")
    tasks: tuple[dict[str, Any], ...] = Field(
        min_length=1,
        max_length=100,
        description='The tasks of each trial, in order, such as `{ task = "follow", route = "tour" }`. The value '
        '`"$name"` is replaced by the column `name` of the trial\'s row.',
    )
    trials: tuple[dict[str, Any], ...] | str = Field(
        ({},),
        description='One row for each trial, such as `{ start = "A2", goal = "D3" }`; or the path of a table file; or '
        '`"counterbalanced"` for the order of `[schedule]`, with the columns `route` and `condition`. The column '
        "`condition` names the trial's condition, and the other columns are exported as factors.",
    )
    order: Literal["listed", "shuffled", "counterbalanced"] = Field(
        "listed",
        description='The order of the rows. `"shuffled"` draws a new order for each participant and repetition. '
        '`"counterbalanced"` uses a balanced Latin square across participants.',
    )
    repetitions: int = Field(1, ge=1, le=MAX_TRIALS, description="The number of passes through the rows in a sitting.")
    criterion: Criterion | None = Field(
        None, description="A rule that ends the block early. The run of successes may span sittings."
    )
    groups: tuple[str, ...] = Field((), description="The groups that run the block. By default all do.")
    sittings: tuple[Annotated[int, Field(ge=1, le=MAX_SITTINGS)], ...] = Field(
        (), description="The sittings in which the block is run. By default it is run in every sitting."
    )
    practice: bool = Field(
        False, description="Whether the block's trials are practice, which is excluded from summaries and fits."
    )

    @field_validator("tasks", mode="after")
    @classmethod
    def _normalize_tasks(cls, tasks: tuple[dict[str, Any], ...]) -> tuple[dict[str, Any], ...]:
        normalized = tuple(_rename_keys(task, [normalize_key(key) for key in task]) for task in tasks)
        for number, task in enumerate(normalized, 1):
            if not isinstance(task.get("task"), str):
                raise ValueError(f'entry {number} needs the name of a task, such as task = "follow"')
        return normalized

    @field_validator("trials", mode="before")
    @classmethod
    def _normalize_trials(cls, trials: Any) -> Any:
        if isinstance(trials, str):
            return COUNTERBALANCED if normalize_label(trials) == COUNTERBALANCED else trials
        if not isinstance(trials, list | tuple) or not all(isinstance(row, dict) for row in trials):
            raise ValueError(
                f'it must be a list of rows such as [{{ goal = "D3" }}], a file name or "{COUNTERBALANCED}", got '
                f"{str(trials)[:60]!r}"
            )
        if not 1 <= len(trials) <= MAX_TRIALS:
            raise ValueError(f"it must have 1 to {MAX_TRIALS} rows, got {len(trials)}")
        spellings = {"condition": "condition"}
        return [_rename_keys(row, [_normalize_column_name(key, spellings) for key in row]) for row in trials]


def _normalize_column_name(key: str, spellings: dict[str, str]) -> str:
    """Return the first spelling of `key` in the block, with underscores for spaces and hyphens."""
    return spellings.setdefault(normalize_key(key), validate_column_name(re.sub("[- ]", "_", key.strip())))


def _rename_keys(table: Mapping[str, Any], keys: list[str]) -> dict[str, Any]:
    """Return the values of `table` under `keys`. Raise ValueError for a repeated key or a value that JSON lacks."""
    for key, value in zip(keys, table.values(), strict=True):
        if keys.count(key) > 1:
            raise ValueError(f"'{key}' is given twice")
        try:
            json.dumps(value, allow_nan=False)
        except TypeError, ValueError:
            raise ValueError(f"'{key}' must be text, a finite number, true, false or a list, got {value}") from None
    return dict(zip(keys, table.values(), strict=True))


def resolve_task(template: Mapping[str, Any], row: Mapping[str, Any]) -> TaskSpec:
    """Return the task `template` with each `"$name"` replaced by its value in `row`. An empty cell omits the key."""
    values = {key: _substitute_variables(value, row) for key, value in template.items()}
    parameters = {key: value for key, value in values.items() if value != "" or template[key] == "" or key == "task"}
    return TaskSpec(normalize_key(str(parameters.pop("task"))), parameters)


def _substitute_variables(value: Any, row: Mapping[str, Any]) -> Any:
    if isinstance(value, list | tuple):
        return [_substitute_variables(item, row) for item in value]
    if not isinstance(value, str) or not (match := _VARIABLE_PATTERN.fullmatch(value.strip())):
        return value
    if not row:
        raise UserError(f"'{value}' needs a column of that name in the block's 'trials'.")
    return row[match_name(normalize_key(match[1]), row, f"'{value}' is not a column of the row.")]


def list_variables(value: Any) -> set[str]:
    """Return the normalised name of each `"$name"` in a task, or in a list of tasks."""
    if isinstance(value, Mapping | list | tuple):
        return set().union(*map(list_variables, value.values() if isinstance(value, Mapping) else value))
    match = _VARIABLE_PATTERN.fullmatch(value.strip()) if isinstance(value, str) else None
    return {normalize_key(match[1])} if match else set()
