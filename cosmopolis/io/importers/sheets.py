"""The columns of a table as labels and numbers, with either decimal mark."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.io.importers.options import SAMPLE_COLUMNS, ImportOptions
from cosmopolis.io.importers.raw_table import RawTable, TableLayout, is_numeric_cell
from cosmopolis.labels import normalize_label, normalize_unicode

MAX_ROWS = 10_000_000
NUMERIC_COLUMNS = (*SAMPLE_COLUMNS, "z", "goal_x", "goal_y")
_MISSING_VALUES = ("", "na", "nan", "-nan", "n/a", "#n/a", "null", "none", "-", ".")
_NUMBER_PATTERN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True, eq=False)
class Sheet:
    """Text columns by name, without surrounding whitespace, empty rows or repetitions of the header."""

    table: RawTable
    layout: TableLayout
    options: ImportOptions
    columns: dict[str, pa.ChunkedArray]
    lines: NDArray[np.int64]
    """The 1-based line number of each row in the file."""
    header_lines: NDArray[np.int64]
    """The lines on which the header is repeated."""

    @property
    def name(self) -> str:
        return self.table.name

    def __contains__(self, name: str) -> bool:
        return name in self.columns or name in self.layout.constants

    def get_title(self, name: str) -> str:
        return self.layout.titles[self.layout.indices[name]]

    def make_row_error(self, row: int, problem: str) -> UserError:
        return UserError(f"{self.name}, line {self.lines[row]}: {problem}")

    def filter_rows(self, rows: NDArray[np.bool_]) -> Sheet:
        if rows.all():
            return self
        columns = {name: column.filter(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def add_constants(self, constants: dict[str, str]) -> Sheet:
        """Return the sheet with `constants` in place of any columns of the same names."""
        constants = {name: normalize_unicode(value) for name, value in constants.items()}
        columns = {name: column for name, column in self.columns.items() if name not in constants}
        return replace(self, columns=columns, layout=replace(self.layout, constants=self.layout.constants | constants))

    def encode_labels(self, name: str) -> tuple[NDArray[np.int64], list[str]]:
        """Return each row's index into a list of labels, and that list. An absent column has the empty label.

        Labels that differ only in letter case or Unicode normalization get the index of the first spelling.
        """
        if name not in self.columns:
            return np.zeros(len(self.lines), np.int64), [normalize_unicode(self.layout.constants.get(name, ""))]
        encoded = self.columns[name].combine_chunks().dictionary_encode()
        labels, first_indices = list(map(normalize_unicode, encoded.dictionary.to_pylist())), dict[str, int]()
        indices = [first_indices.setdefault(normalize_label(label), index) for index, label in enumerate(labels)]
        return np.array(indices, np.int64)[encoded.indices.to_numpy()], labels

    def read_numbers(self, name: str) -> NDArray[np.float64]:
        """Return a column as finite numbers, with NaN for missing values."""
        if name not in self.columns:
            return np.full(len(self.lines), self._parse_constant(name))
        texts = self.columns[name]
        numbers = self.parse_numbers(texts)
        (unparsed_rows,) = np.nonzero(~np.isfinite(numbers))
        if not unparsed_rows.size:
            return numbers
        missing_values = pa.array([*_MISSING_VALUES, *map(str.lower, self.options.missing)])
        is_missing = pc.is_in(pc.utf8_lower(pc.utf8_trim(texts.take(unparsed_rows), "()")), missing_values).to_numpy()
        if (invalid_rows := unparsed_rows[~is_missing]).size:
            text = texts[invalid_rows[0]].as_py()
            raise self.make_row_error(
                invalid_rows[0],
                f"{name} is '{text}', but the other numbers have the decimal mark '{self._decimal_mark}'."
                if is_numeric_cell(text) and {".", ","} - {self._decimal_mark} <= set(text)
                else f"{name} is '{text}', which is not a number. Write plain numbers without units. If it stands for "
                f"a missing value, give `missing={text[:40]!r}`.",
            )
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def parse_numbers(self, texts: pa.ChunkedArray) -> NDArray[np.float64]:
        """Return `texts` as numbers with the sheet's decimal mark, and NaN for other text."""
        return _parse_numbers(texts, self._decimal_mark).to_numpy()

    def parse_texts(self, texts: list[str]) -> NDArray[np.float64]:
        return self.parse_numbers(pa.chunked_array([texts], pa.string()))

    def _parse_constant(self, name: str) -> float:
        text = self.layout.constants.get(name) or "nan"
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise UserError(f"{self.name}: {name} must be a number, got '{text}'.") from None

    @cached_property
    def _decimal_mark(self) -> str:
        """The mark is inferred from any number that cannot be read as grouped thousands, unlike 1,234."""
        if self.options.decimal:
            return _DECIMAL_MARKS[self.options.decimal]
        columns = {name: column for name, column in self.columns.items() if name in NUMERIC_COLUMNS}
        has_commas = any(pc.any(pc.match_substring(column, ",")).as_py() for column in columns.values())
        ambiguous_mark = "," if has_commas else "."
        # The first rows nearly always determine the mark, which avoids a search of millions.
        for rows, mark in product((1000, None), ",." if has_commas else "."):
            pattern = (
                rf"(^[+−-]?(0|\d{{4,}})?[{mark}]\d+|[{mark}](\d\d?|\d{{4,}})|\d[^\d{mark}]\d{{3}}[{mark}]\d+)([eE].*)?$"
            )
            if any(pc.any(pc.match_substring_regex(column[:rows], pattern)).as_py() for column in columns.values()):
                return mark
        for name, column in columns.items():
            # Three decimals on every number are usual. Among integers, 1.200 may mean 1200.
            has_integers = pc.any(pc.match_substring_regex(column, r"^-?\d+$")).as_py()
            if (row := pc.index(pc.match_substring(column, ambiguous_mark), True).as_py()) >= 0 and (
                has_commas or has_integers
            ):
                raise self.make_row_error(
                    row,
                    f"in {name} = {column[row]}, the '{ambiguous_mark}' may mark decimals or thousands. Say which mark "
                    "decimals have, with `decimal='comma'` or `decimal='point'`.",
                )
        return "."


def _parse_numbers(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Return NaN for text that is not a number with the decimal `mark`."""
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.float64())
    # Unity writes a Vector3 as (0.0, 1.7, 0.4), which spans three cells. One number in brackets is left as text.
    is_enclosed = pc.and_(pc.starts_with(text, "("), pc.ends_with(text, ")"))
    text = pc.replace_substring(pc.if_else(is_enclosed, text, pc.utf8_trim(text, "() ")), "−", "-")
    separator = "[ '’\u00a0\u202f" + ("," if mark == "." else ".") + "]"
    grouped = pc.match_substring_regex(text, rf"^[+-]?[1-9]\d?\d?({separator}\d{{3}})+([{mark}]\d*)?$")
    if pc.any(grouped).as_py():
        text = pc.if_else(grouped, pc.replace_substring_regex(text, separator, ""), text)
    if mark == ",":  # A remaining point must not be parsed as a decimal mark.
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    return pc.if_else(pc.match_substring_regex(text, _NUMBER_PATTERN), text, "nan").cast(pa.float64())


def read_sheet(table: RawTable, layout: TableLayout, options: ImportOptions) -> Sheet:
    """Read the columns of `layout`. The sheet may have no rows."""
    columns, lines = table.read_cells(layout, layout.indices)
    if len(lines) > MAX_ROWS:
        raise UserError(f"{table.name} has more than {MAX_ROWS:,} rows, the limit. Split it by participant.")
    columns = {name: pc.utf8_trim_whitespace(column) for name, column in columns.items()}
    is_filled = np.any([pc.binary_length(column).to_numpy() > 0 for column in columns.values()], axis=0)
    is_header = np.zeros(len(lines), bool)
    if (index := layout.indices.get("x")) is not None:
        cells = [row[index] for row in table.head[: layout.body_start] if len(row) >= len(layout.titles)]
        titles = [cell for cell in cells if cell.lower() not in _MISSING_VALUES and not is_numeric_cell(cell)]
        is_header = pc.is_in(columns["x"], pa.array(titles, pa.string())).to_numpy()
    return Sheet(table, layout, options, columns, lines, lines[is_header]).filter_rows(is_filled & ~is_header)
