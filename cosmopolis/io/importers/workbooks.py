"""Reading the sheets of Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cosmopolis.errors import UserError, suggest
from cosmopolis.io.importers.options import ImportOptions
from cosmopolis.io.importers.raw_table import HEAD_LENGTH, Cells, TableLayout, normalize_title

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Worksheet:
    """A `RawTable` for one sheet of a workbook."""

    def __init__(self, path: Path, sheet_name: str, rows: list[list[Any]], decimal_mark: str) -> None:
        self.path, self.name, self.sheet_name = path, path.name, sheet_name
        self._rows, self._decimal_mark = rows, decimal_mark
        self.head = [[self._format_cell(cell).strip() for cell in row] for row in rows[:HEAD_LENGTH]]

    def read_cells(self, layout: TableLayout, indices: Mapping[str, int]) -> Cells:
        body = self._rows[layout.body_start :]
        columns = {
            name: pa.chunked_array([[self._format_cell(row[index]) for row in body]], pa.string())
            for name, index in indices.items()
        }
        return Cells(columns, np.arange(len(body)) + layout.body_start + 1)

    def _format_cell(self, cell: Any) -> str:
        """Return `cell` as text. Excel stores the code 7 as 7.0."""
        if isinstance(cell, timedelta):
            cell = cell.total_seconds()
        return repr(cell).removesuffix(".0").replace(".", self._decimal_mark) if isinstance(cell, float) else str(cell)


def read_worksheets(path: Path, options: ImportOptions) -> Iterator[Worksheet]:
    """Yield the sheet that `options.sheet` names, or else every sheet."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if options.sheet is not None:
                names = [name for name in names if normalize_title(name) == normalize_title(options.sheet)]
            if not names:
                hint = suggest(options.sheet or "", book.sheet_names)
                raise UserError(f"{path.name} has no sheet '{options.sheet}'. {hint}")
            for name in names:
                rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                yield Worksheet(path, name, rows, "," if options.decimal == "comma" else ".")
    except CalamineError as error:
        raise UserError(f"{path.name} cannot be read as a workbook: {error}.") from None
