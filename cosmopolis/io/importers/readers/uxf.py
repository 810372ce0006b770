"""Sessions and single tracker files of the Unity Experiment Framework."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath

import numpy as np

from cosmopolis.errors import UserError
from cosmopolis.io.importers.delimited_text import TextTable
from cosmopolis.io.importers.import_log import ImportLog, format_list
from cosmopolis.io.importers.options import TRIAL_COLUMNS, ImportOptions
from cosmopolis.io.importers.raw_table import RawTable, normalize_title
from cosmopolis.io.importers.sheets import NUMERIC_COLUMNS, Sheet, read_sheet
from cosmopolis.io.importers.table_layout import DEFAULT_TITLES, TitleChoices, find_layout, find_row
from cosmopolis.labels import normalize_label

UXF_RESULTS = "trial_results.csv"
_TRIAL_TITLES: TitleChoices = {name: (name,) for name in TRIAL_COLUMNS} | {
    "participant": ("ppid",),
    "trial": ("trial_num",),
    "sitting": ("session_num",),
}
_SAMPLE_TITLES: TitleChoices = {"time": ("time",), "x": ("pos_x",), "y": ("pos_z",), "heading": ("rot_y",)}
"""Unity's y is up, and its rot_y runs clockwise from z."""


class UxfReader:
    description = "UXF"
    reads_every_sheet = False

    def matches_header(self, table: RawTable) -> bool:
        return table.name.lower() == UXF_RESULTS or self._is_tracker_file(table)

    def _is_tracker_file(self, table: RawTable) -> bool:
        return find_row(table, "time", "pos_x", "pos_y", "pos_z", "rot_x", "rot_y", "rot_z") is not None

    def read_sheets(self, table: RawTable, options: ImportOptions, log: ImportLog) -> Iterator[Sheet]:
        if find_row(table, "pos_x") is None:
            yield from self._read_session(table, options, log)
        else:
            titles = {name: titles for name, titles in DEFAULT_TITLES.items() if name != "z"} | dict(_SAMPLE_TITLES)
            yield read_sheet(table, find_layout(table, titles, options), options)

    def _read_session(self, table: RawTable, options: ImportOptions, log: ImportLog) -> Iterator[Sheet]:
        titles = {**_TRIAL_TITLES, "file": (_choose_tracker(table, options),)}
        results = read_sheet(table, find_layout(table, titles, options, ("participant", "trial", "file")), options)
        values = {name: column.to_pylist() for name, column in results.columns.items()}
        for name in values.keys() & NUMERIC_COLUMNS:
            values[name] = ["" if np.isnan(number) else str(number) for number in results.read_numbers(name)]
        # The results name each file by its path on the PC that recorded it.
        directory = table.path.parent
        paths = {normalize_label(path.name): path for path in directory.rglob("*.csv")}
        seen_keys = set()
        for row in range(len(results.lines)):
            constants = {name: column[row] for name, column in values.items()}
            file_name = PureWindowsPath(constants.pop("file")).name
            key = tuple(constants.get(name, "") for name in ("participant", "sitting", "block", "trial"))
            if key in seen_keys:
                raise results.make_row_error(row, f"trial {key[-1]} occurs twice.")
            seen_keys.add(key)
            description = f"trial {key[-1]} of {key[0]}"
            if not file_name:
                log.add_warning("UXF lists no movement file for {}, so it is passed over.", description)
                continue
            if not (path := paths.get(normalize_label(file_name))):
                raise results.make_row_error(row, f"{file_name} is not in {directory}. Copy the whole directory.")
            tracker = TextTable(path, options.encoding)
            if not any(map(any, tracker.head)):
                log.add_warning("There are no samples for {}, so it is passed over.", description)
                continue
            yield read_sheet(tracker, find_layout(tracker, _SAMPLE_TITLES, options), options).add_constants(constants)


def _choose_tracker(table: RawTable, options: ImportOptions) -> str:
    """Return the title of the column with the movement files. Older versions of UXF end it in `_filename`."""
    titles = [cell for row in table.head for cell in row if re.search(r"(?i)[_ ](location[_ ]0|filename)$", cell)]
    matches = [title for title in titles if normalize_title(options.tracker or "movement") in normalize_title(title)]
    if len(matches) != 1:
        choices = f"Choose from: {format_list(titles)}." if titles else "It names no tracker's files."
        raise UserError(f"{table.path}: say with `tracker=NAME` which files hold the walk. {choices}")
    return matches[0]
