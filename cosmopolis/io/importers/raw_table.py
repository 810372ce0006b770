"""A text file or a worksheet as rows of text, before any format is recognised."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cosmopolis.labels import normalize_label

MAX_HEADER_LINE = 100
"""The last line or row on which the header may be."""
HEAD_LENGTH = MAX_HEADER_LINE + 20
_NUMERIC_CELL = re.compile(r"\(?[+−-]?(\d[\d:]*[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\)?")


@lru_cache(maxsize=4096)
def normalize_title(title: str) -> str:
    """Return a comparison key under which `Goal X`, `goal_x`, `goal.x` and `GoalX` are equal."""
    return normalize_label(re.sub(r"[\s_.:#-]", "", title))


def is_numeric_cell(cell: str) -> bool:
    return bool(_NUMERIC_CELL.fullmatch(cell))


@dataclass(frozen=True)
class TableLayout:
    """Where a table has its rows and columns, and what its header says about them."""

    titles: list[str]
    """The title of every column. It is the column's number if the table has no header."""
    body_start: int
    """The index of the first row below the header."""
    indices: dict[str, int]
    """The index of each column to read, by name."""
    constants: dict[str, str] = field(default_factory=dict)
    """The columns that have one value for the whole table."""
    units: dict[str, str] = field(default_factory=dict)


class Cells(NamedTuple):
    columns: dict[str, pa.ChunkedArray]
    lines: NDArray[np.int64]
    """The 1-based line number of each row."""


class RawTable(Protocol):
    path: Path
    name: str
    """The file's name, for messages."""
    sheet_name: str
    head: list[list[str]]
    """The stripped cells of the first HEAD_LENGTH rows."""

    def read_cells(self, layout: TableLayout, indices: Mapping[str, int]) -> Cells:
        """Read the columns at `indices` as text. Each row of the body is read, is blank, or causes a UserError."""
