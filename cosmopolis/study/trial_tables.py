"""Read the rows of a block from a table file, as a spreadsheet program or an editor saves it."""

import codecs
import csv
import io
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from cosmopolis.errors import Problem, UserError, collect_errors
from cosmopolis.labels import normalize_unicode
from cosmopolis.study.assets import resolve_study_file
from cosmopolis.study.blocks import COUNTERBALANCED, Block, list_variables
from cosmopolis.study.config_errors import validate_table
from cosmopolis.study.config_model import normalize_key
from cosmopolis.study.settings import Settings

MAX_TABLE_BYTES = 5_000_000
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
_DELIMITERS = ",;\t|"
_NUMBER_PATTERN = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]\d{1,2})?")
_DECIMAL_COMMA_PATTERN, _THOUSANDS_POINT_PATTERN = re.compile(r"-?[\d.]+,\d+"), re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
"""A number with leading zeros is a label, and stays text."""


def read_trial_tables(settings: Settings, study_directory: Path | None, problems: list[Problem]) -> Settings:
    """Return `settings` with each table file replaced by its rows, so that a recording stores the rows."""
    blocks = list(settings.blocks)
    for index, block in enumerate(blocks):
        if isinstance(block.trials, str) and block.trials != COUNTERBALANCED:
            with collect_errors(problems, f"blocks[{index + 1}]"):
                rows = _read_block_rows(block, block.trials, study_directory)
                blocks[index] = validate_table(Block, block.model_dump() | {"trials": rows})
    return settings.model_copy(update={"blocks": tuple(blocks)}) if blocks else settings


def _read_block_rows(block: Block, file_name: str, study_directory: Path | None) -> list[dict[str, Any]]:
    try:
        path = resolve_study_file(study_directory, file_name)
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(f"a trial table can have at most {MAX_TABLE_BYTES // 10**6} MB, got {file_name}.")
        text = _convert_workbook(path) if path.suffix.lower() in _WORKBOOK_SUFFIXES else _decode_text(path)
        return _parse_table(text, list_variables(block.tasks), file_name)
    except (UserError, csv.Error) as error:
        raise UserError(Problem("", "trials", str(error))) from None


def _convert_workbook(path: Path) -> str:
    """Return the workbook's only sheet with values as comma-separated text."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            all_sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            sheets = [rows for sheet in all_sheets if (rows := sheet.to_python())]
    except CalamineError as error:
        raise UserError(f"{path.name} cannot be read as a workbook: {error}.") from None
    if len(sheets) != 1:
        raise UserError(f"{path.name} must have one sheet with values, got {len(sheets)}.")
    text = io.StringIO()
    csv.writer(text).writerows([f"{cell:.15g}" if type(cell) is float else cell for cell in row] for row in sheets[0])
    return text.getvalue()


def _decode_text(path: Path) -> str:
    content = path.read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    if b"\0" in content:
        raise UserError(
            f"{path.name} is not a text file. Save it as CSV UTF-8, or as a workbook with the suffix .xlsx."
        )
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        # Participants read these texts, so a code page is not guessed.
        raise UserError(f"{path.name} is not UTF-8 text. Save it again as CSV UTF-8.") from None


def _parse_table(text: str, variables: set[str], file_name: str) -> list[dict[str, Any]]:
    """Return the rows under the header: the first of the lines that name the most `variables`."""
    candidates = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(normalize_unicode(text), newline=""), delimiter=delimiter, strict=True)
        with suppress(csv.Error):
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
            lines = [(number, cells) for number, cells in lines if any(cells) and not cells[0].startswith("# ")]
            for index, (_, cells) in enumerate(lines[:20]):
                match_count = len(variables.intersection(map(normalize_key, cells)))
                candidates.append(((match_count, -index, sum(map(bool, cells))), delimiter, lines[index:]))
    if not candidates:
        raise UserError(f"{file_name} is empty, or has a quotation mark that is not closed.")
    _, delimiter, ((_, names), *lines) = max(candidates, key=lambda candidate: candidate[0])
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{file_name} has two columns '{repeated[0]}'.")
    has_decimal_commas = any(_DECIMAL_COMMA_PATTERN.fullmatch(cell) for _, cells in lines for cell in cells)
    rows = []
    for number, cells in lines:
        if has_decimal_commas and (cell := next(filter(_THOUSANDS_POINT_PATTERN.fullmatch, cells), None)):
            raise UserError(
                f"{file_name}, line {number}: '{cell}' is ambiguous, because other numbers have a decimal comma. Write "
                f"{cell.replace('.', '')} or {cell.replace('.', ',')}."
            )
        if any(cell and not name for name, cell in zip([*names, *[""] * len(cells)], cells, strict=False)):
            raise UserError(
                f"{file_name}, line {number}: a value has no column name. Quote text that has a '{delimiter}'."
            )
        cells += [""] * (len(names) - len(cells))
        rows.append({name: _parse_cell(cell, delimiter) for name, cell in zip(names, cells, strict=False) if name})
    return rows


def _parse_cell(cell: str, delimiter: str) -> Any:
    """Return a number, a boolean or a list such as `[3, 4]` as TOML would give it, and otherwise the text."""
    if _NUMBER_PATTERN.fullmatch(number := cell.replace(",", ".") if delimiter == ";" else cell):
        return json.loads(number)
    if cell.lower() in ("true", "false"):
        return cell.lower() == "true"
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell
