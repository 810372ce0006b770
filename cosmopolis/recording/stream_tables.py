"""SQL operations on the stream tables of an open recording."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched, chain

from cosmopolis.recording import format_1
from cosmopolis.recording.schema import STREAMS, Event, Row

_MAX_ROWS_PER_STATEMENT = 500


def list_stored_columns(database: sqlite3.Connection, table: str) -> list[str]:
    """Return the column names of `table`, or an empty list if the recording has no such table."""
    return [name for _, name, *_ in database.execute(f'PRAGMA main.table_info("{table}")')]


def count_rows(database: sqlite3.Connection, stream_name: str) -> int:
    """Return the number of rows of a stream without scanning it. An absent stream has none."""
    if not list_stored_columns(database, stream_name):
        return 0
    return database.execute(f'SELECT ifnull(max(rowid), 0) FROM "{stream_name}"').fetchone()[0]


def build_stream_source(database: sqlite3.Connection, stream_name: str) -> str:
    """Return a subquery with `rowid` and the declared columns of a stream. Columns that are not stored are NULL."""
    stored_columns = list_stored_columns(database, stream_name)
    columns = ", ".join(
        name if name in stored_columns else f"NULL AS {name}" for name in STREAMS[stream_name].column_types
    )
    if not stored_columns:
        return f"(SELECT NULL AS rowid, {columns} WHERE 0)"
    return f"(SELECT rowid AS rowid, {columns} FROM main.{stream_name})"


def create_streams(database: sqlite3.Connection) -> None:
    """Create the declared streams and columns that the recording lacks."""
    for stream in STREAMS.values():
        database.execute(f"CREATE TABLE IF NOT EXISTS {stream.name} ({', '.join(stream.column_definitions.values())})")
        stored_columns = list_stored_columns(database, stream.name)
        for name, definition in stream.column_definitions.items():
            if name not in stored_columns:
                database.execute(f"ALTER TABLE {stream.name} ADD COLUMN {definition}")
        database.execute(
            "INSERT INTO committed (stream, row_count) SELECT :name, 0 WHERE :name NOT IN "
            "(SELECT stream FROM committed)",
            {"name": stream.name},
        )


def read_committed_counts(database: sqlite3.Connection) -> dict[str, int]:
    """Return the minimum number of rows that each stream has in a complete copy of the recording."""
    if format_1.is_format_1(database):
        return format_1.COMMITTED_COUNTS
    return dict(database.execute("SELECT stream, row_count FROM committed"))


def update_committed_counts(database: sqlite3.Connection) -> None:
    """Store the current row count of each declared stream. Call it before inserting the rows of a transaction."""
    cases = " ".join(f"WHEN '{name}' THEN (SELECT ifnull(max(rowid), 0) FROM {name})" for name in STREAMS)
    database.execute(f"UPDATE committed SET row_count = CASE stream {cases} ELSE row_count END")


def insert_rows(database: sqlite3.Connection, rows_by_stream: Mapping[str, Iterable[Row]]) -> None:
    """Insert rows into streams. The rows of a stream have equal length, and may omit its trailing columns."""
    for name, rows in rows_by_stream.items():
        columns = list(STREAMS[name].column_types)
        # Each statement reacquires the GIL from the frame loop, so one statement inserts many rows.
        batch_size = min(
            _MAX_ROWS_PER_STATEMENT, database.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // len(columns)
        )
        encoded_rows = (row.encode_row() if isinstance(row, Event) else row for row in rows)
        for batch in batched(encoded_rows, batch_size, strict=False):
            _insert_batch(database, name, columns[: len(batch[0])], batch)


def _insert_batch(database: sqlite3.Connection, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
    placeholders = ", ".join([f"({', '.join('?' * len(columns))})"] * len(rows))
    database.execute(f"INSERT INTO {table} ({', '.join(columns)}) VALUES {placeholders}", list(chain(*rows)))
