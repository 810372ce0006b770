"""Exporting a study's tables, with their dictionary, as CSV or Parquet files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from cosmopolis.io.dictionary import TableSchemas, get_columns, get_study_column_name, list_tables
from cosmopolis.io.exporters.streams import STREAMED_TABLES, stream_table
from cosmopolis.io.privacy import PrivacyPolicy, list_intake_fields, redact_reason
from cosmopolis.io.table_files import write_csv, write_parquet
from cosmopolis.progress import track_progress
from cosmopolis.recording.reader import Recording

TABLE_FORMATS = ("csv", "parquet")
MEASURED_TABLES = (
    "participants",
    "trials",
    "decisions",
    "answers",
    "questionnaires",
    "landmarks",
    "scores",
    "tasks",
    "intersections",
    "streets",
)
GAZE_MEASURE_TABLES = ("fixations", "dwell")
EXPORTED_TABLES = (*MEASURED_TABLES, *GAZE_MEASURE_TABLES, "audit", *STREAMED_TABLES)
GAZE_TABLES = ("gaze", *GAZE_MEASURE_TABLES)
"""They are exported by default only if the study has `[gaze]`."""
DICTIONARY_FILE = "dictionary.csv"
_MAX_HEADER_BYTES = 100_000


def export_tables(
    table_names: Sequence[str],
    measured_tables: Mapping[str, pd.DataFrame],
    recordings: Sequence[Recording],
    policy: PrivacyPolicy,
    table_format: str,
    output_directory: Path,
) -> None:
    """Write each table and the dictionary. Tables that are not in `measured_tables` are streamed from `recordings`."""
    write_table = write_csv if table_format == "csv" else write_parquet
    settings_versions = [recording.settings for recording in recordings]
    private_columns = [
        get_study_column_name("participants", field.name)
        for field in list_intake_fields(settings_versions)
        if not policy.is_exported(field)
    ]
    columns_by_table = {}
    for name in table_names:
        chunks: Iterable[pa.Table]
        if name in STREAMED_TABLES:
            columns_by_table[name] = list(get_columns(name))
            sources = track_progress(recordings, f"Writing {name}")
            chunks = stream_table(name, map(policy.redact_recording, sources) if name == "events" else sources)
        else:
            table = measured_tables[name]
            if name == "participants":
                table = table.drop(columns=private_columns)
            elif name == "trials":
                reasons = table["end_reason"]
                table = table.assign(end_reason=reasons.map(redact_reason, na_action="ignore").astype(reasons.dtype))
            columns_by_table[name] = list(table.columns)
            chunks = [pa.Table.from_pandas(table, preserve_index=False)]
        write_table(chunks, output_directory / f"{name}.{table_format}")
    imports = (recording for recording in recordings if recording.header.source == "imported")
    imported_factors = [trial.factors for recording in imports for trial in recording.trials.values()]
    schemas = TableSchemas(settings_versions, (recording.header.tasks for recording in recordings), imported_factors)
    write_csv(schemas.tabulate_dictionary(columns_by_table), output_directory / DICTIONARY_FILE)


def list_table_paths(directory: Path) -> list[Path]:
    """List the files in `directory` that are named like the output of `export_tables`."""
    table_names = dict.fromkeys([*EXPORTED_TABLES, *_read_table_names(directory / DICTIONARY_FILE)])
    names = [f"{name}.{table_format}" for name in table_names for table_format in TABLE_FORMATS]
    return [path for name in (*names, DICTIONARY_FILE) if (path := directory / name).is_file()]


def _read_table_names(dictionary_path: Path) -> list[str]:
    """Return the tables that an earlier export's dictionary describes. They include those of the study's tasks."""
    content = dictionary_path.read_bytes() if dictionary_path.is_file() else b""
    return [name.decode() for name in re.findall(rb'^"?([a-z][a-z0-9_]*)"?[,;]', content, re.MULTILINE)[1:]]


def is_exported_table(path: Path) -> bool:
    """Whether a file from `list_table_paths` was written by an export, of any release, and not by the user.

    The test is that its first two columns are those of the table; in a CSV file, with the export's quoting.
    """
    table = path.stem if path.stem in list_tables() else "tasks"
    expected_columns = ["table", "column"] if path.name == DICTIONARY_FILE else list(get_columns(table))[:2]
    with path.open("rb") as file:
        if path.suffix == ".csv":
            header = file.readline(_MAX_HEADER_BYTES).removesuffix(b"\n").split(b",")
            return header[:2] == [f'"{name}"'.encode() for name in expected_columns]
        try:
            return bool(pyarrow.parquet.read_schema(file).names[:2] == expected_columns)
        except pa.ArrowInvalid:
            return False
