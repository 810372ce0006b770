"""Reading text tables that may have title lines, empty lines and any of five delimiters."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cosmopolis.errors import UserError
from cosmopolis.io.importers.raw_table import HEAD_LENGTH, Cells, TableLayout, is_numeric_cell
from cosmopolis.io.importers.vector_cells import expand_vector_cells

DELIMITERS = "\t;|, "
"""In order of preference: a comma or a space may also occur inside a number."""
_MAX_LINE_LENGTH = 100_000


def make_encoding_error(file_name: str) -> UserError:
    return UserError(
        f"{file_name} is not in the expected encoding. Save it as 'CSV UTF-8', or name its encoding: "
        "`encoding='cp1252'` for Excel's plain CSV in western Europe, `encoding='utf-16'` for its 'Unicode Text'."
    )


class TextTable:
    """A `RawTable` for a delimited text file."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.name, self.sheet_name = path, path.name, ""
        self._content = _read_as_utf8(path, encoding)
        lines = self._read_head_lines()
        if any("\0" in line for line in lines):
            raise UserError(
                f"{self.name} holds binary data. Export the tracks as CSV or as a workbook. If the file is UTF-16 "
                "text without a byte-order mark, give `encoding='utf-16-le'`."
            )
        if expanded_content := expand_vector_cells(self._content, lines):
            self._content = expanded_content
            lines = self._read_head_lines()
        self._delimiter = _choose_delimiter([line for line in lines if line.strip(f'{DELIMITERS}"\n')][-20:])
        if self._delimiter == " ":  # Aligned columns have runs of spaces.
            self._content = re.sub(rb"(?m)^ +| +(?=[ \r\n]|\Z)", b"", self._content)
            lines = self._read_head_lines()
        self.head = [_split_line(line, self._delimiter) for line in lines]

    def _open_text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._content), encoding="utf-8", errors="replace")

    def _read_head_lines(self) -> list[str]:
        return [line[:_MAX_LINE_LENGTH] for line in islice(self._open_text(), HEAD_LENGTH)]

    def read_cells(self, layout: TableLayout, indices: Mapping[str, int]) -> Cells:
        start, field_count = layout.body_start, self._count_fields(layout)
        line_count = self._content.count(b"\n" if b"\n" in self._content else b"\r")
        lines = np.arange(start, line_count + (self._content[-1:] not in b"\r\n")) + 1
        if len(self.head) < HEAD_LENGTH and not any(map(any, self.head[start:])):
            return Cells({name: pa.chunked_array([], pa.string()) for name in indices}, lines[:0])
        blank_indices: list[int] = []
        ragged_rows: list[Any] = []

        def handle_invalid_row(row: Any) -> str:
            if row.text.strip(f' \t"\x1a{self._delimiter}'):
                ragged_rows.append(row)
                return "error"
            blank_indices.append(row.number - start - 1)
            return "skip"

        selected = sorted(set(map(str, indices.values())))
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(self._content),
                pyarrow.csv.ReadOptions(
                    skip_rows=start, column_names=list(map(str, range(field_count))), use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter,
                    newlines_in_values=b'"' in self._content,
                    ignore_empty_lines=False,
                    invalid_row_handler=handle_invalid_row,
                ),
                pyarrow.csv.ConvertOptions(include_columns=selected, column_types=dict.fromkeys(selected, pa.string())),
            )
        except pa.ArrowInvalid as error:
            if "UTF8" in str(error):
                raise make_encoding_error(self.name) from None
            if not ragged_rows:
                list(self._scan_record_lines(layout))  # An unclosed quote is the likeliest cause.
                raise UserError(f"{self.name} has no readable rows under its column names: {error}.") from None
            row = ragged_rows[0]
            line = next(islice(self._scan_record_lines(layout), row.number - start - 1, None))
            has_decimal_commas = self._delimiter == "," and row.actual_columns > field_count and "." not in row.text
            raise UserError(
                f"{self.name}, line {line}: '{row.text[:60]}' has {row.actual_columns} fields where {field_count} are "
                f"expected. Correct or delete that line.{' Decimal commas need ; between fields.' * has_decimal_commas}"
            ) from None
        if len(lines) != len(table) + len(blank_indices):
            lines = np.fromiter(self._scan_record_lines(layout), np.int64)
        return Cells({name: table[str(index)] for name, index in indices.items()}, np.delete(lines, blank_indices))

    def _count_fields(self, layout: TableLayout) -> int:
        """Return the fields in each row. Many logging scripts end each row, but not the header, with a delimiter."""
        title_count = _count_titles(layout)
        first_row = next((row for row in self.head[layout.body_start :] if any(row)), layout.titles)
        fits_header = len(first_row) >= title_count and not any(first_row[title_count:])
        return len(first_row if fits_header else layout.titles)

    def _scan_record_lines(self, layout: TableLayout) -> Iterator[int]:
        """Yield the first line number of each record of the body. Raise UserError at a quote that absorbs rows.

        A quoted field may validly span lines. It is taken for an unclosed quote if it is never closed, or if two
        lines of its record, or one line inside the field, have the delimiters of a whole row.
        """
        record_lines: list[str] = []
        line_number, title_count = layout.body_start + 1, _count_titles(layout)

        def read_lines() -> Iterator[str]:
            for line in islice(self._open_text(), layout.body_start, None):
                record_lines.append(line)
                yield line
            if any(map(str.strip, record_lines[1:])):
                raise csv.Error

        try:
            for _ in csv.reader(read_lines(), delimiter=self._delimiter):
                is_whole_row = [line.count(self._delimiter) >= title_count - 1 for line in record_lines]
                if sum(is_whole_row) > 1 or any(is_whole_row[1:-1]):
                    raise csv.Error
                yield line_number
                line_number += len(record_lines)
                record_lines.clear()
        except csv.Error:  # Also raised by the reader when a field exceeds csv.field_size_limit().
            raise UserError(
                f"{self.name}, line {line_number}: '{record_lines[0].strip()[:100]}' opens a quotation mark (\") that "
                "is not closed on that line, so the rows after it would be read as part of one field. Close or delete "
                "it."
            ) from None


def _read_as_utf8(path: Path, encoding: str) -> bytes:
    content = path.read_bytes()
    # EthoVision XT writes its text files as UTF-16 with a byte-order mark.
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else encoding
    try:
        if codecs.lookup(encoding).name != "utf-8":
            content = content.decode(encoding).encode()
    except UnicodeError:
        raise make_encoding_error(path.name) from None
    except LookupError:
        raise UserError(f"There is no encoding '{encoding}'. Try utf-8, cp1252 or utf-16.") from None
    return content.removeprefix(codecs.BOM_UTF8)


def _count_titles(layout: TableLayout) -> int:
    return max(count for count, title in enumerate(layout.titles, 1) if title)


def _split_line(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _choose_delimiter(lines: list[str]) -> str:
    """Return the delimiter that splits `lines` into the most numbers or, if they have none, into the most fields."""
    rows_by_delimiter = {
        delimiter: [row for line in lines if delimiter in line and len(row := _split_line(line, delimiter)) > 1]
        for delimiter in DELIMITERS
    }
    counts = {
        delimiter: sum(is_numeric_cell(cell) for row in rows for cell in row)
        for delimiter, rows in rows_by_delimiter.items()
    }
    # Cells that are padded with spaces would otherwise be split at the spaces.
    counts[" "] *= max(counts[delimiter] for delimiter in DELIMITERS[:-1]) < len(lines) / 2
    if not any(counts.values()):
        counts = {delimiter: sum(map(len, rows_by_delimiter[delimiter])) for delimiter in DELIMITERS[:-1]}
    return max(counts, key=counts.__getitem__)
