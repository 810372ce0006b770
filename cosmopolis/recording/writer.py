"""Creating a recording and appending rows to it.

The journal is SQLite's rollback journal, not WAL: a committed row is in the main file, so a copy of that one file is
complete, even immediately after a crash. Each commit stores the row counts from before it in the table `committed`.
A recording is sealed by a commit without rows, after which those counts cover every row.
"""

import sqlite3
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from cosmopolis.atomic_write import write_atomically
from cosmopolis.errors import UserError
from cosmopolis.recording import format_1
from cosmopolis.recording.repair import repair_recording
from cosmopolis.recording.schema import APPLICATION_ID, COMMITTED_TABLE, FORMAT_VERSION, SNAPSHOT_TABLES, Header, Row
from cosmopolis.recording.snapshot import write_snapshot
from cosmopolis.recording.stream_tables import create_streams, insert_rows, update_committed_counts
from cosmopolis.study.loading import Study
from cosmopolis.study.trial import Trial

COMMIT_INTERVAL = 0.2
STALL_TIMEOUT = 3.0
"""Seconds without a finished commit after which the disk counts as failed."""
MAX_BACKLOG = 20_000
"""Frames by which a simulated clock may run ahead of the disk."""


def create_recording(
    path: Path, header: Header, study: Study, trials: Sequence[Trial], **rows_by_stream: Iterable[Row]
) -> None:
    """Write a new, sealed recording atomically. The caller holds the participant's lock."""
    if path.exists():
        raise FileExistsError(path)
    with _convert_write_errors(path), write_atomically(path) as draft, closing(sqlite3.connect(draft)) as database:
        # As the first table, `committed` is on page 2, which even a short copy includes.
        database.executescript(
            f"PRAGMA journal_mode = MEMORY; BEGIN; PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {FORMAT_VERSION}; {COMMITTED_TABLE}; {SNAPSHOT_TABLES}"
        )
        create_streams(database)
        write_snapshot(database, header, study, trials)
        insert_rows(database, rows_by_stream)
        update_committed_counts(database)
        database.commit()


def append_rows(path: Path, **rows_by_stream: Iterable[Row]) -> None:
    """Append rows to a recording that is not running, and seal it. The caller holds the participant's lock."""
    with _convert_write_errors(path), closing(connect_for_writing(path)) as database:
        commit_rows(database, rows_by_stream)
        commit_rows(database, {})


def connect_for_writing(path: Path) -> sqlite3.Connection:
    """Open a recording for `commit_rows`, after repairing it and adding the tables and columns that it lacks."""
    with _convert_write_errors(path), ExitStack() as stack:
        repair_recording(path)
        # Each batch size is another statement, so a large statement cache would grow throughout a sitting.
        database = sqlite3.connect(path, timeout=1.0, check_same_thread=False, cached_statements=4)
        stack.callback(database.close)
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA fullfsync = ON")
        with database:
            database.execute("BEGIN")
            if format_1.is_format_1(database):
                format_1.upgrade_recording(database)
            create_streams(database)
            update_committed_counts(database)
        stack.pop_all()
    return database


def commit_rows(database: sqlite3.Connection, rows_by_stream: Mapping[str, Iterable[Row]]) -> None:
    """Append rows in one transaction."""
    with database:
        update_committed_counts(database)
        insert_rows(database, rows_by_stream)


@contextmanager
def _convert_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        raise UserError(
            f"Cannot write {path}: {error}. Check that the disk has free space, that the file is not read-only, and "
            "that no other program has it open."
        ) from None


class RecordingWriter:
    """Commits rows from a background thread, so that the frame loop never waits for the disk.

    Rows that cannot be written stay in memory, and are retried with the next commit.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._queue: deque[Mapping[str, Sequence[Row]]] = deque()
        self._pending_rows: dict[str, list[Row]] = defaultdict(list)
        self._error = ""
        self._last_commit_time = time.perf_counter()
        self._is_closing, self._commit_request = False, threading.Event()
        self._thread = threading.Thread(target=self._run_commit_loop, name="recording", daemon=True)
        self._thread.start()

    def queue_rows(self, **rows_by_stream: Sequence[Row]) -> None:
        """Queue the rows of one frame, by stream name. They are committed in the same transaction."""
        self._queue.append(rows_by_stream)

    @property
    def problem(self) -> str:
        """The reason why rows are not reaching the disk, or an empty string."""
        if self._error or time.perf_counter() - self._last_commit_time < STALL_TIMEOUT:
            return self._error
        return "the disk does not respond"

    def wait_for_backlog(self) -> None:
        """Block while the queue exceeds MAX_BACKLOG. Without this, a simulated clock would fill the memory."""
        while len(self._queue) > MAX_BACKLOG and not self._error:
            self._commit_request.set()
            time.sleep(0.005)

    def close(self) -> bool:
        """Commit the remaining rows and seal the recording. On failure, keep the rows for a retry and return False."""
        self._is_closing = True
        self._commit_request.set()
        self._thread.join()
        is_sealed = self._commit_queue() and self._commit_queue()  # The second commit has no rows.
        if is_sealed:
            self._database.close()
        return is_sealed

    def _run_commit_loop(self) -> None:
        while not self._is_closing:
            self._commit_request.wait(COMMIT_INTERVAL)
            self._commit_request.clear()
            self._commit_queue()

    def _commit_queue(self) -> bool:
        for _ in range(len(self._queue)):
            for name, rows in self._queue.popleft().items():
                self._pending_rows[name].extend(rows)
        try:
            commit_rows(self._database, self._pending_rows)
        except sqlite3.Error as error:
            self._error = str(error)
            return False
        self._pending_rows.clear()
        self._error, self._last_commit_time = "", time.perf_counter()
        return True
