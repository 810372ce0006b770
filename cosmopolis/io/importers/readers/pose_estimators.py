"""The CSV files of DeepLabCut and SLEAP: a row for each video frame, and x, y and a score for each body part."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cosmopolis.errors import UserError
from cosmopolis.io.importers.import_log import ImportLog
from cosmopolis.io.importers.options import ImportOptions
from cosmopolis.io.importers.raw_table import RawTable, TableLayout, normalize_title
from cosmopolis.io.importers.readers.protocol import choose_body_part
from cosmopolis.io.importers.sheets import Sheet, read_sheet
from cosmopolis.io.importers.table_layout import (
    DEFAULT_TITLES,
    apply_column_options,
    find_layout,
    find_row,
    locate_columns,
)


class DeepLabCutReader:
    """The header has the rows scorer, individuals (only with several animals), bodyparts and coords."""

    description = "DeepLabCut"
    reads_every_sheet = False

    def matches_header(self, table: RawTable) -> bool:
        return find_row(table, "bodyparts") is not None or find_row(table, "coords", "x", "y") is not None

    def read_sheets(self, table: RawTable, options: ImportOptions, log: ImportLog) -> Iterator[Sheet]:
        individual_row, part_row, axis_row = (
            find_row(table, title) for title in ("individuals", "bodyparts", "coords")
        )
        if part_row is None or axis_row is None:
            raise UserError(f"{table.name} lacks the header rows 'bodyparts' and 'coords' of DeepLabCut.")
        axes = [normalize_title(cell) for cell in table.head[axis_row]]
        parts = _fill_merged_cells(table.head[part_row], len(axes))
        individuals = _fill_merged_cells([] if individual_row is None else table.head[individual_row], len(axes))
        x_indices = [index for index, axis in enumerate(axes) if axis == "x"]
        part = choose_body_part(table, (parts[index] for index in x_indices), options)
        defaults = {"time": ("frame",), "x": (f"{part}.x",), "y": (f"{part}.y",), "likelihood": (f"{part}.likelihood",)}
        for individual in dict.fromkeys(individuals[index] for index in x_indices if parts[index] == part):
            titles = [
                "frame" if axis == "coords" else axis and f"{'' if owner == individual else f'{owner}.'}{name}.{axis}"
                for owner, name, axis in zip(individuals, parts, axes, strict=True)
            ]
            indices = locate_columns(table, titles, apply_column_options(defaults, options), options, ("x", "y"))
            layout = TableLayout(titles, axis_row + 1, indices, {"individual": individual}, {"x": "px"})
            yield read_sheet(table, layout, options)


def _fill_merged_cells(row: list[str], length: int) -> list[str]:
    """Return `row` with each empty cell replaced by the one to its left, as a spreadsheet merges equal headings."""
    filled = [""]
    for index in range(length):
        filled.append(row[index] if index < len(row) and row[index] else filled[-1])
    return filled[1:]


class SleapReader:
    """The analysis CSV has a row for each instance: track, frame_idx, and NODE.x, NODE.y and NODE.score."""

    description = "SLEAP"
    reads_every_sheet = False

    def matches_header(self, table: RawTable) -> bool:
        return bool(self._list_nodes(table))

    def _list_nodes(self, table: RawTable) -> list[str]:
        index = find_row(table, "frame_idx")
        titles = [] if index is None else table.head[index]
        return [match[1] for title in titles if (match := re.fullmatch(r"(.+)\.x", title, re.IGNORECASE))]

    def read_sheets(self, table: RawTable, options: ImportOptions, log: ImportLog) -> Iterator[Sheet]:
        if not (nodes := self._list_nodes(table)):
            raise UserError(f"{table.name} lacks the columns 'frame_idx' and 'NODE.x' of SLEAP's analysis CSV.")
        node = choose_body_part(table, nodes, options)
        if "x" in options.columns:  # The score has to be that of the same node.
            node = options.columns["x"].rpartition(".")[0]
        titles = {name: titles for name, titles in DEFAULT_TITLES.items() if name != "z"}
        titles |= {"x": (f"{node}.x",), "y": (f"{node}.y",), "likelihood": (f"{node}.score",), "individual": ("track",)}
        layout = find_layout(table, titles, options)
        yield read_sheet(table, replace(layout, units=layout.units | {"x": "px"}), options)
