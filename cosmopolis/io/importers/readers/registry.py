"""Opening a file and choosing its reader."""

from pathlib import Path

from cosmopolis.errors import UserError
from cosmopolis.io.importers.delimited_text import TextTable
from cosmopolis.io.importers.import_log import ImportLog, format_list
from cosmopolis.io.importers.options import ImportOptions
from cosmopolis.io.importers.raw_table import RawTable
from cosmopolis.io.importers.readers.plain_table import PlainTableReader
from cosmopolis.io.importers.readers.pose_estimators import DeepLabCutReader, SleapReader
from cosmopolis.io.importers.readers.protocol import TrackReader
from cosmopolis.io.importers.readers.uxf import UxfReader
from cosmopolis.io.importers.readers.video_trackers import AnyMazeReader, EthoVisionReader
from cosmopolis.io.importers.sheets import Sheet
from cosmopolis.io.importers.workbooks import WORKBOOK_SUFFIXES, read_worksheets

MAX_TEXT_BYTES, MAX_WORKBOOK_BYTES = 500_000_000, 100_000_000
READERS: dict[str, TrackReader] = {
    "ethovision": EthoVisionReader(),
    "anymaze": AnyMazeReader(),
    "deeplabcut": DeepLabCutReader(),
    "sleap": SleapReader(),
    "uxf": UxfReader(),
    "table": PlainTableReader(),
}
"""By the value of `format`, in the order in which they are tried."""
_UNREADABLE_FORMATS = {
    ".mat": "a MATLAB file. Save the tracks as CSV, for example with writetable.",
    ".h5": "an HDF5 file. Use the CSV export of the tracker: DeepLabCut and SLEAP both have one.",
    ".slp": "a SLEAP project. Export its analysis CSV.",
    ".szd": "an ANY-maze experiment. Export its test data as CSV.",
    ".evxt": "an EthoVision XT experiment. Export its raw data as text or as a workbook.",
    ".json": "a JSON file. Save the tracks as CSV, with one row for each sample.",
    ".xml": "an XML file. Save the tracks as CSV, with one row for each sample.",
}


def read_file(path: Path, options: ImportOptions, log: ImportLog) -> tuple[TrackReader, list[Sheet]]:
    """Return the reader of the file at `path`, and its sheets."""
    tables = _open_tables(path, options)
    readers = [READERS[options.format]] if options.format else READERS.values()
    reader, recognized_tables = next(
        (reader, matches)
        for reader in readers
        if (matches := list(filter(reader.matches_header, tables)) or (tables if options.format else []))
    )
    sheets_by_name, errors = {}, []
    for table in recognized_tables:
        try:
            sheets_by_name[table.sheet_name] = list(reader.read_sheets(table, options, log))
        except UserError as error:
            if reader.reads_every_sheet:
                raise
            errors.append((sum(map(len, table.head)), error))  # The sheet may hold notes or a summary.
    if not sheets_by_name:
        raise max(errors, key=lambda entry: entry[0])[1]
    if len(sheets_by_name) > 1 and not reader.reads_every_sheet:
        names = format_list(sheets_by_name)
        raise UserError(f"{path.name} has tracks on several sheets: {names}. Choose one with `sheet=NAME`.")
    return reader, [sheet for sheets in sheets_by_name.values() for sheet in sheets]


def _open_tables(path: Path, options: ImportOptions) -> list[RawTable]:
    suffix = path.suffix.lower()
    if suffix in _UNREADABLE_FORMATS:
        raise UserError(f"{path.name} is {_UNREADABLE_FORMATS[suffix]}")
    limit = MAX_WORKBOOK_BYTES if suffix in WORKBOOK_SUFFIXES else MAX_TEXT_BYTES
    if path.stat().st_size > limit:
        raise UserError(f"{path.name} is larger than {limit // 10**6} MB, the limit. Split it by participant.")
    return list(read_worksheets(path, options)) if suffix in WORKBOOK_SUFFIXES else [TextTable(path, options.encoding)]
