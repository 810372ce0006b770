"""The import options: what the files cannot say. They come from arguments, from a TOML file, or from both."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationError, field_validator

from cosmopolis.atomic_write import write_atomically
from cosmopolis.errors import UserError, suggest
from cosmopolis.study.config_model import ConfigModel, normalize_key
from cosmopolis.study.toml_file import TomlDocument

SAMPLE_COLUMNS = ("time", "x", "y", "heading", "likelihood")
KEY_COLUMNS = ("participant", "sitting", "block", "trial")
LABEL_COLUMNS = ("route", "condition", "group", "goal")
TRIAL_COLUMNS = (*KEY_COLUMNS, "attempt", *LABEL_COLUMNS, "goal_x", "goal_y")
COLUMNS = (*TRIAL_COLUMNS, *SAMPLE_COLUMNS, "phase", "individual")
WALK_COLUMNS = ("task", "start", "radius")
FIELD_PATTERN = re.compile(r"\{([^{}]*)\}")
"""A field of `name_pattern`."""
DEFAULT_MAX_GAP = 10.0


def _convert_to_list(value: Any) -> Any:
    return [str(item).strip() for item in (value if isinstance(value, list | tuple) else [value])]


def _split_pair(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


class ImportOptions(ConfigModel):
    """The options that describe how imported files differ from the default table."""

    format: Literal["table", "ethovision", "anymaze", "deeplabcut", "sleap", "uxf"] | None = Field(
        None, description="The format of the files. By default it is recognised from each file's header."
    )
    columns: dict[str, str] = Field({}, description="A column's title in the files, or its number from 1.")
    values: dict[str, str] = Field({}, description="A value for every row, for a column that the files lack.")
    name_pattern: str | None = Field(None, max_length=200, description="The columns that the file names hold.")
    factors: Annotated[tuple[str, ...], BeforeValidator(_convert_to_list)] = Field(
        (), description="Further labels of a trial, such as a day or a dose, to keep as columns of `trials`."
    )
    scale: float | None = Field(None, gt=0, description="Metres in one unit of the files.")
    flip: Literal["x", "y", "xy"] | None = Field(None, description="The axes that run west or south in the files.")
    offset: Annotated[tuple[float, float], BeforeValidator(_split_pair)] = Field(
        (0.0, 0.0), description="Metres east and north that are added after scaling and flipping."
    )
    heading: Literal["clockwise", "anticlockwise"] = Field("clockwise", description="How headings run from north.")
    time_unit: Literal["s", "ms"] | None = Field(None, description="The unit of the files' times.")
    sample_rate: float | None = Field(None, gt=0, le=10_000, description="Frames per second, for files without times.")
    max_gap: float | None = Field(None, gt=0, description="The longest time without a row in one trial, in seconds.")
    body_part: str | None = Field(None, description="The tracked point that stands for the position.")
    min_likelihood: float = Field(0.6, ge=0, le=1, description="Positions with a lower likelihood are missing.")
    missing: Annotated[tuple[str, ...], BeforeValidator(_convert_to_list)] = Field(
        (), description="Values, or positions 'X,Y', that stand for a missing position."
    )
    locomotion: Literal["continuous", "teleport"] | None = Field(None, description="How the participants moved.")
    tracker: str | None = Field(None, description="The object or individual to read, in files that have several.")
    sheet: str | None = Field(None, description="The sheet to read, in a workbook that has tracks on several.")
    decimal: Literal["point", "comma"] | None = Field(None, description="The decimal mark.")
    encoding: str = Field("utf-8", description="The encoding of text files.")
    _row_columns: tuple[str, ...] = PrivateAttr(())

    @field_validator("factors")
    @classmethod
    def _normalize_factors(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(normalize_key, names))

    @field_validator("columns", "values", mode="before")
    @classmethod
    def _convert_to_text(cls, pairs: Any) -> Any:
        if not isinstance(pairs, Mapping):
            return pairs
        return {normalize_key(str(name)): str(value).strip() for name, value in pairs.items()}

    @field_validator("format", "flip", "heading", mode="before")
    @classmethod
    def _normalize_spelling(cls, text: Any) -> Any:
        return re.sub("[-, ]", "", text).replace("counter", "anti") if isinstance(text, str) else text

    @property
    def extra_columns(self) -> list[str]:
        """The labels of a trial beyond TRIAL_COLUMNS. WALK_COLUMNS have common titles, so they are read on request."""
        requested = [name for name in WALK_COLUMNS if name in self.columns or self.is_given(name)]
        return [name for name in dict.fromkeys([*requested, *self.factors, *self._row_columns]) if name not in COLUMNS]

    @property
    def pattern_fields(self) -> list[str]:
        return [normalize_key(name) for name in FIELD_PATTERN.findall(self.name_pattern or "")]

    def is_given(self, name: str) -> bool:
        """Return whether the column `name` comes from `values` or from the file names."""
        return name in self.values or name in self.pattern_fields


def load_options(path: Path | None, arguments: Mapping[str, Any], row_columns: Sequence[str] = ()) -> ImportOptions:
    """Return the options of the file at `path`, overridden by the `arguments` that are not None.

    `row_columns` are the columns of the study's blocks, which the files may have too.
    """
    options = given = _validate_arguments({name: value for name, value in arguments.items() if value is not None})
    if path is not None:
        stored = TomlDocument.from_path(path).validate_as(ImportOptions)
        merged = stored.model_dump(exclude_unset=True) | given.model_dump(exclude_unset=True)
        for key in ("columns", "values"):
            pairs = getattr(stored, key).items()
            kept = {name: value for name, value in pairs if name not in given.columns and not given.is_given(name)}
            merged[key] = kept | getattr(given, key)
        options = _validate_arguments(merged)
    options._row_columns = tuple(map(normalize_key, row_columns))
    _validate_column_names(options)
    return options


def _validate_column_names(options: ImportOptions) -> None:
    fields, extra_names = options.pattern_fields, (*WALK_COLUMNS, *options.extra_columns)
    problems = [
        f"`{key}` names '{name}', which is not a column. {suggest(name, [*known_names, *extra_names])} For a label of "
        f"your own, add `factors={name!r}`."
        for key, names, known_names in (
            ("columns", options.columns, COLUMNS),
            ("values", options.values, TRIAL_COLUMNS),
            ("name_pattern", fields, TRIAL_COLUMNS),
        )
        for name in names
        if name not in (*known_names, *extra_names)
    ]
    given_names = [*options.columns, *options.values, *dict.fromkeys(fields)]
    problems += [
        f"Give {name} with only one of `columns`, `values` and `name_pattern`."
        for name in dict.fromkeys(given_names)
        if given_names.count(name) > 1
    ]
    problems += [
        f"`factors` names '{name}'. A factor has letters, digits and _, and is not one of the import's own columns."
        for name in options.factors
        if name in (*COLUMNS, *WALK_COLUMNS, "z", "file") or not name.isidentifier()
    ]
    if problems:
        raise UserError(*problems)


def _validate_arguments(arguments: dict[str, Any]) -> ImportOptions:
    try:
        return ImportOptions.model_validate(arguments)
    except ValidationError as error:
        problems = []
        for details in error.errors():
            if (name := str(details["loc"][0])) not in ImportOptions.model_fields:
                problems.append(f"There is no option '{name}'. {suggest(name, ImportOptions.model_fields)}")
            else:
                rule = details["msg"].replace("Input should", "must")
                rule = "must be two numbers, east and north" if name == "offset" else rule
                problems.append(f"`{name}` {rule}, got {arguments[name]!r}.")
        raise UserError(*dict.fromkeys(problems)) from None


def write_options(path: Path, options: ImportOptions) -> None:
    """Write the options that differ from their defaults as TOML.

    The values of KEY_COLUMNS are omitted: in a later import they would assign one person's tracks to another.
    """
    values = options.model_dump(exclude_defaults=True)
    tables = {"columns": values.pop("columns", {}), "values": values.pop("values", {})}
    tables["values"] = {name: value for name, value in tables["values"].items() if name not in KEY_COLUMNS}
    lines = []
    for heading, table in {"": values, **tables}.items():
        lines += [f"\n[{heading}]"] if heading and table else []
        lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()]
    with write_atomically(path) as draft_path:
        draft_path.write_text("\n".join([*lines, ""]).lstrip(), encoding="utf-8")
