"""The exports of EthoVision XT (raw data) and ANY-maze (test data report)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cosmopolis.errors import UserError
from cosmopolis.io.importers.delimited_text import make_encoding_error
from cosmopolis.io.importers.import_log import ImportLog
from cosmopolis.io.importers.options import TRIAL_COLUMNS, ImportOptions
from cosmopolis.io.importers.raw_table import MAX_HEADER_LINE, RawTable, normalize_title
from cosmopolis.io.importers.readers.protocol import choose_body_part
from cosmopolis.io.importers.sheets import Sheet, read_sheet
from cosmopolis.io.importers.table_layout import (
    DEFAULT_TITLES,
    apply_column_options,
    find_layout,
    find_row,
    list_header_fields,
    split_unit,
)

_ANIMAL_TITLES = ("mouse", "mouse id", "rat", "rat id", "fish id", "id")
_ANYMAZE_X_TITLE = re.compile(r"(cent(?:re|er)|head|tail)[ _-]?(position|posn\.?)[ _-]?x", re.IGNORECASE)


class EthoVisionReader:
    """A block of names and values, a row of titles, a row of units, and the samples of one subject in one arena."""

    description = "EthoVision XT"
    reads_every_sheet = True

    def matches_header(self, table: RawTable) -> bool:
        return find_row(table, "Trial time", "Recording time") is not None and bool(self._list_body_parts(table))

    def _list_body_parts(self, table: RawTable) -> list[str]:
        index = find_row(table, "Trial time")
        titles = [] if index is None else table.head[index]
        return [match[1] for title in titles if (match := re.fullmatch(r"x[ _-]?(cent..|nose|tail)", title, re.I))]

    def read_sheets(self, table: RawTable, options: ImportOptions, log: ImportLog) -> Iterator[Sheet]:
        part = choose_body_part(table, self._list_body_parts(table) or ["center"], options)
        titles = {name: DEFAULT_TITLES[name] for name in (*TRIAL_COLUMNS, "heading", "phase")}
        titles |= {"time": ("Recording time", "Trial time"), "x": (f"X {part}",), "y": (f"Y {part}",)}
        layout = find_layout(table, titles, options)
        fields = list_header_fields(table.head[: find_row(table, layout.titles[layout.indices["x"]])])

        def get_field(candidates: Sequence[str]) -> str:
            return next((fields[key] for key in map(normalize_title, candidates) if fields.get(key)), "")

        field_titles = {name: DEFAULT_TITLES[name] for name in TRIAL_COLUMNS} | {
            "participant": (*DEFAULT_TITLES["participant"], *_ANIMAL_TITLES),
            "trial": (*DEFAULT_TITLES["trial"], "Trial name"),
        }
        # 'Subject ID' is the index of the subject in its arena, which is 0 for every animal that was tested alone.
        field_titles["participant"] = [title for title in field_titles["participant"] if title != "subject id"]
        constants = {
            name: value
            for name, candidates in apply_column_options(field_titles, options).items()
            if name not in layout.indices and (value := get_field(candidates))
        }
        if "\ufffd" in "".join(constants.values()):
            raise make_encoding_error(table.name)
        if constants.get("trial") == get_field(["Trial name"]):
            # This number counts the trials of all animals of the experiment, so it only names and orders one animal's.
            constants["trial"] = ": ".join(filter(None, (get_field(["Experiment"]), constants["trial"])))
        elif "trial" in constants:
            constants["trial"] = re.sub(r"(?i)^trial (?=\d+$)", "", constants["trial"])
        individual = " ".join(filter(None, (get_field(["Arena name"]), get_field(["Subject name"]))))
        constants["individual"] = individual or table.sheet_name
        yield read_sheet(table, replace(layout, constants=layout.constants | constants), options)


class AnyMazeReader:
    """One test, with positions in pixels or millimetres from the top left of the video. The file says neither."""

    description = "ANY-maze"
    reads_every_sheet = False

    def matches_header(self, table: RawTable) -> bool:
        return bool(self._find_x_titles(table))

    def _find_x_titles(self, table: RawTable) -> dict[str, str]:
        """Return the title of each body part's x column."""
        titles = (title for row in table.head[:MAX_HEADER_LINE] for title in row if title[:1].isalpha())
        matches = (_ANYMAZE_X_TITLE.fullmatch(split_unit(title)[0]) for title in titles)
        return {match[1]: match[0] for match in matches if match}

    def read_sheets(self, table: RawTable, options: ImportOptions, log: ImportLog) -> Iterator[Sheet]:
        if not (x_titles := self._find_x_titles(table)):
            raise UserError(f"{table.name} has no column 'Centre position X'. Export the test data with the positions.")
        x_title = x_titles[choose_body_part(table, x_titles, options)]
        titles = {name: titles for name, titles in DEFAULT_TITLES.items() if name != "z"}
        layout = find_layout(table, titles | {"x": (x_title,), "y": (f"{x_title[:-1]}Y",)}, options)
        yield read_sheet(table, replace(layout, units=layout.units | {"x": layout.units.get("x") or "px"}), options)
