"""Locating the header row, the columns and their units in a table."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from cosmopolis.errors import UserError
from cosmopolis.io.importers.delimited_text import make_encoding_error
from cosmopolis.io.importers.import_log import format_list
from cosmopolis.io.importers.options import COLUMNS, SAMPLE_COLUMNS, ImportOptions
from cosmopolis.io.importers.raw_table import MAX_HEADER_LINE, RawTable, TableLayout, is_numeric_cell, normalize_title

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "inch": 0.0254, "inches": 0.0254, "ft": 0.3048}
METRES_PER_UNIT |= dict.fromkeys(("metre", "metres", "meter", "meters"), 1.0)
UNITS_PER_SECOND = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1000.0, "msec": 1000.0, "min": 1 / 60}
PIXEL_UNITS = ("px", "pixel", "pixels")
_UNITS = "|".join([*METRES_PER_UNIT, *UNITS_PER_SECOND, *PIXEL_UNITS, "deg", "°", "rad"])
_UNIT_SUFFIX = re.compile(rf"(?:\s*[(\[]\s*|[_ ]|^)({_UNITS})\s*[)\]]?$", re.IGNORECASE)

type TitleChoices = Mapping[str, Sequence[str]]
"""The titles that each column may have, in order of preference."""

DEFAULT_TITLES: dict[str, Sequence[str]] = {name: (name,) for name in COLUMNS} | {
    "participant": ("participant", "participant id", "ppid", "subject", "subject id", "animal", "animal id"),
    "trial": ("trial", "trial num", "trial number"),
    "time": ("time", "timestamp", "t", "frame", "frame idx", "frame index", "frame number"),
    **{axis: (axis, f"pos {axis}", f"position {axis}", f"{axis} pos", f"{axis} position") for axis in "xyz"},
}


def split_unit(title: str) -> tuple[str, str]:
    """Return `title` without a trailing unit such as `(cm)` or `_ms`, and that unit."""
    match = _UNIT_SUFFIX.search(title[-20:])
    return (title.removesuffix(match[0]), match[1].lower()) if match else (title, "")


def find_row(table: RawTable, *titles: str) -> int | None:
    """Return the index of the first row that has all of `titles`."""
    keys = set(map(normalize_title, titles))
    rows = (_list_keys(row) for row in table.head[:MAX_HEADER_LINE])
    return next((index for index, row_keys in enumerate(rows) if keys <= row_keys), None)


def _list_keys(row: Sequence[str]) -> set[str]:
    titles = (cell for cell in row if cell and not is_numeric_cell(cell))
    return {normalize_title(text) for title in titles for text in (title, split_unit(title)[0])}


def find_layout(
    table: RawTable, defaults: TitleChoices, options: ImportOptions, required: Collection[str] = ("x", "y")
) -> TableLayout:
    """Return the layout of a table with one header row, which may have a row of units under it, or with none.

    Rows above the header that have a name and a value, as in EthoVision XT, count as constant columns.
    """
    if not any(map(any, table.head)):
        raise UserError(f"{table.name} is empty.")
    choices = apply_column_options(defaults, options)
    if all(options.columns.get(name, "").isdecimal() for name in required):
        header_index, has_titles = _find_header_by_numbers(table, [int(options.columns[name]) - 1 for name in required])
    else:
        header_index, has_titles = _find_header_by_titles(table, choices), True
    if not has_titles:
        titles = [str(number) for number in range(1, len(table.head[header_index + 1]) + 1)]
        return TableLayout(titles, header_index + 1, locate_columns(table, titles, choices, options, required))

    titles = table.head[header_index]
    fields = list_header_fields(table.head[:header_index])
    constants = {
        name: fields[key]
        for name in (choices.keys() - SAMPLE_COLUMNS) & {*options.columns, *options.factors}
        if (key := normalize_title(choices[name][0])) in fields and key not in _list_keys(titles)
    }
    choices = {name: titles for name, titles in choices.items() if name not in constants}
    indices = locate_columns(table, titles, choices, options, required)
    units = {name: split_unit(titles[index])[1] for name, index in indices.items()}
    first_index = next((index for index in range(header_index + 1, len(table.head)) if any(table.head[index])), None)
    if first_index and (row_units := _parse_units_row(table.head[first_index], indices)) is not None:
        return TableLayout(titles, first_index + 1, indices, constants, units | row_units)
    return TableLayout(titles, header_index + 1, indices, constants, units)


def list_header_fields(rows: Sequence[Sequence[str]]) -> dict[str, str]:
    """Return the value of each row that has a name, by normalised name. A variable left blank has ""."""
    filled_rows = ([cell for cell in row if cell] for row in rows)
    return {normalize_title(row[0]): " ".join("".join(row[1:2]).split()) for row in filled_rows if row}


def _parse_units_row(row: Sequence[str], indices: Mapping[str, int]) -> dict[str, str] | None:
    """Return the units of the time, the axes and the heading, or None if `row` holds a sample."""
    cells = {name: row[index] for name, index in indices.items() if name in SAMPLE_COLUMNS and index < len(row)}
    if "x" not in cells or any(map(is_numeric_cell, row)) or re.search(r"\d", cells.get("time", "")):
        return None
    units = {name: unit for name, cell in cells.items() if (unit := cell.strip("()[] -").lower())}
    return units if "time" in cells or units.get("x") in (*METRES_PER_UNIT, *PIXEL_UNITS) else None


def apply_column_options(defaults: TitleChoices, options: ImportOptions) -> TitleChoices:
    """Return `defaults` with the titles of `options.columns`, and without the columns that the options supply."""
    if "condition" in defaults:  # The table has the labels of trials.
        defaults = {name: (name,) for name in options.extra_columns} | dict(defaults)
    choices = {name: (options.columns[name],) if name in options.columns else defaults[name] for name in defaults}
    return {name: titles for name, titles in choices.items() if any(titles) and not options.is_given(name)}


def _find_header_by_titles(table: RawTable, choices: TitleChoices) -> int:
    """Return the first row that has the most columns. Among rows that have none, it is the one with the most words."""
    keys = [set(map(normalize_title, titles)) for titles in choices.values()]

    def score_row(index: int) -> tuple[int, int]:
        row_keys = _list_keys(table.head[index])
        match_count = sum(not row_keys.isdisjoint(column_keys) for column_keys in keys)
        return match_count if match_count > 1 else 0, match_count + sum(map(str.isidentifier, row_keys))

    scores = [score_row(index) for index in range(min(len(table.head), MAX_HEADER_LINE))]
    if not max(scores)[1]:
        raise UserError(
            f"{table.name} has no column names. Give the columns by their numbers from 1, as in "
            "`columns={'time': 1, 'x': 2, 'y': 3}`."
        )
    return scores.index(max(scores))


def _find_header_by_numbers(table: RawTable, indices: Sequence[int]) -> tuple[int, bool]:
    """Return the index of the header, and whether there is one. Otherwise return that of the row above the body."""
    header = None
    for index, row in enumerate(table.head):
        if len(row) > max(indices) and any(row):
            # A row may start the body although its position is missing.
            is_title = [row[column] and not is_numeric_cell(row[column]) for column in indices]
            if not all(is_title) or row[indices[0]] == row[indices[-1]]:
                return (index - 1, False) if header is None else (header, True)
            if header is None or split_unit(row[indices[0]])[0]:
                header = index
    if header is None:
        raise UserError(f"{table.name} has no column {max(indices) + 1}: its rows are shorter. Check `columns`.")
    return header, True


def locate_columns(
    table: RawTable, titles: Sequence[str], choices: TitleChoices, options: ImportOptions, required: Collection[str]
) -> dict[str, int]:
    """Return the index in `titles` of each column of `choices`. Those of `options.columns` are required too."""
    keys = [normalize_title(title) for title in titles]
    bare_keys = [normalize_title(split_unit(title)[0]) for title in titles]
    indices, problems = {}, []
    for name, candidates in choices.items():
        pairs = ((key, row) for key in map(normalize_title, candidates) for row in (keys, bare_keys))
        key, row = next(((key, row) for key, row in pairs if key in row), ("", []))
        if row.count(key) > 1:
            problems.append(f"{table.name} has more than one column called '{candidates[0]}'. Rename all but one.")
        elif row:
            indices[name] = row.index(key)
        elif candidates[0].isdecimal() and 1 <= int(candidates[0]) <= len(titles):
            indices[name] = int(candidates[0]) - 1
        elif name in (*required, *options.columns, *options.factors):
            problems.append(describe_absent_column(table.name, titles, name, candidates[0]))
    if problems:
        raise make_encoding_error(table.name) if "\ufffd" in "".join(titles) else UserError(*problems)
    return indices


def describe_absent_column(file_name: str, titles: Sequence[str], name: str, title: str) -> str:
    titles_by_key = {normalize_title(other): other for other in titles if other}
    matches = get_close_matches(normalize_title(title), titles_by_key, n=1)
    hint = f"Did you mean '{titles_by_key[matches[0]]}'?" if matches else f"It has {format_list(filter(None, titles))}."
    return f"{file_name} has no column '{title}'. {hint} Name the right one with `columns={{{name!r}: NAME}}`."
