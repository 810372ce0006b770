"""A table with one row for each sample."""

from collections.abc import Iterator

from cosmopolis.io.importers.import_log import ImportLog
from cosmopolis.io.importers.options import ImportOptions
from cosmopolis.io.importers.raw_table import RawTable
from cosmopolis.io.importers.sheets import Sheet, read_sheet
from cosmopolis.io.importers.table_layout import DEFAULT_TITLES, find_layout


class PlainTableReader:
    description = "table"
    reads_every_sheet = False

    def matches_header(self, table: RawTable) -> bool:
        return True

    def read_sheets(self, table: RawTable, options: ImportOptions, log: ImportLog) -> Iterator[Sheet]:
        # The column z is read only to find out whether y is the height.
        titles = {name: titles for name, titles in DEFAULT_TITLES.items() if name != "z" or "y" not in options.columns}
        yield read_sheet(table, find_layout(table, titles, options), options)
