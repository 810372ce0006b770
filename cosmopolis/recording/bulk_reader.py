"""Reading bulk streams into Arrow tables, without creating a Python object for each value.

Arrow's driver links its own SQLite, and two SQLite libraries in one process release each other's file locks. The driver
therefore never opens a recording, only temporary copies of blocks of its rows.
"""

import os
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from cosmopolis.errors import UserError
from cosmopolis.recording.arrow_sqlite import connect_arrow
from cosmopolis.recording.headings import snap_headings_to_north
from cosmopolis.recording.reader import CHUNK_SIZE, Recording
from cosmopolis.recording.repair import open_database
from cosmopolis.recording.stream_tables import build_stream_source

BLOCK_SIZE = 30_000
THREAD_COUNT = min(os.cpu_count() or 1, 4)


def read_blocks(
    recordings: Iterable[Recording], table: str, schema: pa.Schema, where: str = "1"
) -> Iterator[tuple[Recording, pa.Table]]:
    """Yield the columns `schema` of the stream `table` in order, reading at most THREAD_COUNT blocks ahead."""
    pending_blocks: deque[tuple[Recording, Future[pa.Table]]] = deque()

    def drain_blocks(remaining_count: int) -> Iterator[tuple[Recording, pa.Table]]:
        while len(pending_blocks) > remaining_count:
            recording, future = pending_blocks.popleft()
            if len(block := future.result()):
                yield recording, block

    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        for recording in recordings:
            rowids = recording.rowids[table]
            for start in range(0, len(rowids), BLOCK_SIZE):
                future = executor.submit(
                    _read_block, recording.path, table, schema, rowids[start : start + BLOCK_SIZE], where
                )
                pending_blocks.append((recording, future))
                yield from drain_blocks(THREAD_COUNT)
        yield from drain_blocks(0)


def _read_block(path: Path, table: str, schema: pa.Schema, rowids: range, where: str) -> pa.Table:
    with TemporaryDirectory() as temporary_directory:
        copy_path = str(Path(temporary_directory) / "block")
        try:
            _copy_rows(path, table, schema.names, where, rowids, copy_path)
        except sqlite3.DatabaseError as error:
            raise UserError(f"Cannot copy the {table} of {path} to {temporary_directory}: {error}.") from None
        with connect_arrow(copy_path) as database, database.cursor() as cursor:
            # The first batch fixes the column types, and a column may start with NULL, so there is only one batch.
            cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(BLOCK_SIZE)})
            return snap_headings_to_north(cursor.execute("SELECT * FROM block").fetch_arrow_table().cast(schema))


def _copy_rows(path: Path, table: str, columns: list[str], where: str, rowids: range, copy_path: str) -> None:
    with closing(open_database(path)) as database:
        query = f"SELECT {', '.join(columns)} FROM {build_stream_source(database, table)} WHERE {where}"
        database.isolation_level = None  # Each statement releases its lock, so that a running session can commit.
        database.execute("ATTACH ? AS copy", (copy_path,))
        database.executescript(
            f"PRAGMA copy.journal_mode = OFF; PRAGMA copy.synchronous = OFF; CREATE TABLE copy.block AS {query} AND 0"
        )
        for start in rowids[::CHUNK_SIZE]:
            bounds = (start, min(start + CHUNK_SIZE, rowids.stop))
            database.execute(f"INSERT INTO copy.block {query} AND rowid >= ? AND rowid < ?", bounds)
