"""The interface between the formats and the rest of the import."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from cosmopolis.errors import UserError
from cosmopolis.io.importers.import_log import ImportLog, format_list
from cosmopolis.io.importers.options import ImportOptions
from cosmopolis.io.importers.raw_table import RawTable, normalize_title
from cosmopolis.io.importers.sheets import Sheet


class TrackReader(Protocol):
    """Maps a format's header to columns, constants and units. It neither converts nor validates samples."""

    description: str
    reads_every_sheet: bool
    """Whether each sheet of a workbook is a separate track, and not perhaps another version of the same data."""

    def matches_header(self, table: RawTable) -> bool:
        """Return whether the header of `table` is that of this format."""

    def read_sheets(self, table: RawTable, options: ImportOptions, log: ImportLog) -> Iterator[Sheet]:
        """Yield sheets that have at least the columns x and y."""


def choose_body_part(table: RawTable, parts: Iterable[str], options: ImportOptions) -> str:
    """Return the one of `parts` that `options` names, or else the centre, or else the only part."""

    def make_key(part: str) -> str:
        return normalize_title(part).replace("centre", "center")

    parts_by_key = {make_key(part): part for part in parts}
    if options.body_part is None and (len(parts_by_key) == 1 or {"x", "y"} <= options.columns.keys()):
        return next(iter(parts_by_key.values()), "")
    if part := parts_by_key.get(make_key(options.body_part or "center")):
        return part
    problem = f"has no body part '{options.body_part}'" if options.body_part else "has several body parts"
    raise UserError(
        f"{table.name} {problem}. Choose the position with `body_part=NAME`, from {format_list(parts_by_key.values())}."
    )
