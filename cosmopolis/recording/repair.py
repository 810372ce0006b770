"""Opening a recording: the completeness check, and the repair of a commit that a crash interrupted.

SQLite rolls such a commit back from the `-journal` file. A copy without the journal can be torn: it refers to pages
that were never written. Streams are append-only, so the rows before those pages are valid. The table `committed`
distinguishes a torn file, which lacks only rows of its last commit, from an incomplete copy.

Readers use a repaired image in memory. Only `repair_recording` changes the file.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from cosmopolis.atomic_write import write_atomically
from cosmopolis.errors import UserError
from cosmopolis.recording import format_1
from cosmopolis.recording.schema import APPLICATION_ID, FORMAT_VERSION, Row
from cosmopolis.recording.stream_tables import count_rows, list_stored_columns, read_committed_counts

REPAIRED_KEY = "repaired"
"""The header key that is present in a recording that has been repaired."""
_LOCK_TIMEOUT = 30
_CHANGE_COUNTER = slice(24, 28)
_PAGE_COUNT = slice(28, 32)
"""Big-endian integers in the SQLite file header."""
_UNRECORDED_EVENT = (
    "frame > (SELECT ifnull(max(frame), 0) FROM frames) "
    "AND time > ifnull((SELECT time FROM frames ORDER BY frame DESC LIMIT 1), -1)"
)
"""The SQL condition for an event that happened after the last stored frame."""


def get_journal_path(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def list_sidecar_files(path: Path) -> list[Path]:
    """Return the paths, existing or not, of other files that can hold a recording's data.

    These are its journal, and the `.torn` copy that release 0.1.0 kept of a file that it repaired.
    """
    return [get_journal_path(path), path.with_suffix(".torn")]


def open_database(path: Path) -> sqlite3.Connection:
    """Return a connection for reading all committed rows. Raise UserError if the file is an incomplete copy."""
    if database := _open_if_intact(path):
        return database
    status = path.stat()
    return _open_image(_build_repaired_image(path, status.st_mtime_ns, status.st_size, get_journal_path(path).exists()))


def repair_recording(path: Path) -> None:
    """Repair the file in place if necessary, so that rows can be appended. The caller holds the participant's lock."""
    if database := _open_if_intact(path):
        database.close()
        return
    with closing(open_database(path)) as database:
        if _roll_back_journal(path) is not None:
            with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT)) as rolled_back:
                _mark_as_repaired(rolled_back)
            return
        with write_atomically(path) as draft, draft.open("wb") as file:
            file.write(database.serialize())
            file.flush()
            os.fsync(file.fileno())
            get_journal_path(path).unlink(missing_ok=True)


def _open_if_intact(path: Path) -> sqlite3.Connection | None:
    # `Path.as_uri` would put the server of a network share in the host part, which SQLite requires to be empty.
    uri_path = quote(os.fsencode(path.absolute().as_posix()), safe="/:").removeprefix("/")
    database = sqlite3.connect(f"file:///{uri_path}?mode=ro", uri=True, timeout=_LOCK_TIMEOUT)
    is_intact = False
    try:
        # The shared lock of this transaction keeps a running session from growing the file during the check.
        database.execute("BEGIN")
        is_intact = _is_intact(database, path) and path.stat().st_size == _get_declared_size(database)
        database.rollback()
        if is_intact:
            # A scan reads each page once, and allocating the default cache of 2 MB would add 40% to its time.
            database.execute("PRAGMA cache_size = 32")
    finally:
        if not is_intact:
            database.close()
    return database if is_intact else None


def _open_image(image: bytes) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    database.deserialize(image)
    return database


def _read_pragma(database: sqlite3.Connection, name: str) -> int:
    return database.execute(f"PRAGMA {name}").fetchone()[0]


def _get_declared_size(database: sqlite3.Connection) -> int:
    return _read_pragma(database, "page_count") * _read_pragma(database, "page_size")


def _check_format(database: sqlite3.Connection, path: Path) -> None:
    if _read_pragma(database, "page_count") == 0:
        raise _make_incomplete_error(path)
    if _read_pragma(database, "application_id") != APPLICATION_ID:
        raise UserError(f"{path} is not a Cosmopolis recording. Move it out of the participants directory.")
    if (version := _read_pragma(database, "user_version")) > FORMAT_VERSION:
        raise UserError(f"{path} has format version {version}. Upgrade Cosmopolis to read it.")


def _make_incomplete_error(path: Path) -> UserError:
    return UserError(
        f"{path} is incomplete or damaged: recorded rows are missing. Copy it again from the computer that recorded "
        "it, together with its -journal file if it has one."
    )


def _is_intact(database: sqlite3.Connection, path: Path) -> bool:
    """Return whether no page or committed row is missing and no event is ahead of the frames. No table is scanned."""
    try:
        _check_format(database, path)
        query = f"SELECT 1 FROM events WHERE rowid = (SELECT max(rowid) FROM events) AND {_UNRECORDED_EVENT}"
        is_consistent = not database.execute(query).fetchall()
        return is_consistent and _has_committed_rows(database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_READONLY_ROLLBACK):
            return False
        raise


def _has_committed_rows(database: sqlite3.Connection) -> bool:
    return all(count_rows(database, name) >= minimum for name, minimum in read_committed_counts(database).items())


def _mark_as_repaired(database: sqlite3.Connection) -> None:
    with database:
        database.execute("INSERT OR IGNORE INTO header (key, value) VALUES (?, 'true')", (REPAIRED_KEY,))


@lru_cache(maxsize=2)
def _build_repaired_image(path: Path, *file_state: int) -> bytes:
    """Return the repaired content of `path`. `file_state` is the part of the cache key that detects a changed file."""
    rolled_back_image = _roll_back_journal(path)
    image = rolled_back_image or path.read_bytes()
    try:
        with closing(_open_image(image)) as database:
            if _is_intact(database, path) and len(image) == _get_declared_size(database):
                if rolled_back_image:
                    _mark_as_repaired(database)
                return database.serialize()
        return _rebuild_image(image, path)
    except sqlite3.DatabaseError:
        raise _make_incomplete_error(path) from None


def _roll_back_journal(path: Path) -> bytes | None:
    """Return the file's content after a rollback, or None if there is no journal of its last commit.

    A journal that was copied after a crash can outlast its file, when a later state of the recording is copied over
    it. Applying that journal would discard everything that was recorded since.
    """
    if not get_journal_path(path).exists():
        return None
    image = path.read_bytes()
    with TemporaryDirectory() as temporary_directory:
        copy_path = Path(temporary_directory) / "recording"
        copy_path.write_bytes(image)
        get_journal_path(path).copy(get_journal_path(copy_path))
        with closing(sqlite3.connect(copy_path)) as database:
            database.execute("PRAGMA writable_schema = ON")
            _read_pragma(database, "user_version")  # The first read performs the rollback.
        rolled_back_image = copy_path.read_bytes()
    undone_commits = int.from_bytes(image[_CHANGE_COUNTER]) - int.from_bytes(rolled_back_image[_CHANGE_COUNTER])
    return rolled_back_image if undone_commits in (0, 1) else None


def _rebuild_image(image: bytes, path: Path) -> bytes:
    """Copy the readable rows of a torn `image` into a new database, and verify that no committed row is missing."""
    with closing(_open_image(image)) as damaged, closing(sqlite3.connect(":memory:")) as repaired:
        # With this setting SQLite opens a file that is shorter than its header declares.
        damaged.execute("PRAGMA writable_schema = ON")
        _check_format(damaged, path)
        page_size = _read_pragma(damaged, "page_size")
        (last_root_page,) = damaged.execute("SELECT max(rootpage) FROM sqlite_master").fetchone()
        # A commit writes whole pages, and leaves the root pages of existing tables in place.
        if len(image) % page_size or len(image) < (last_root_page or 0) * page_size:
            raise _make_incomplete_error(path)
        _copy_valid_rows(damaged, repaired)
        lost_bytes = int.from_bytes(image[_PAGE_COUNT]) * page_size - _get_declared_size(repaired)
        if not _has_committed_rows(repaired) or (
            format_1.is_format_1(damaged) and not format_1.is_crash_damage(damaged, repaired, lost_bytes)
        ):
            raise _make_incomplete_error(path)
        repaired.execute(f"DELETE FROM events WHERE {_UNRECORDED_EVENT}")
        _mark_as_repaired(repaired)
        return repaired.serialize()


def _copy_valid_rows(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """Copy every table, including unknown ones. Only a stream may have unreadable rows."""
    for name in ("application_id", "user_version"):
        target.execute(f"PRAGMA {name} = {_read_pragma(source, name)}")
    stream_names = read_committed_counts(source).keys()
    for table, definition in source.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall():
        target.execute(definition)
        placeholders = ", ".join("?" * len(list_stored_columns(target, table)))
        rows = _read_valid_rows(source, table) if table in stream_names else source.execute(f'SELECT * FROM "{table}"')
        target.executemany(f'INSERT INTO "{table}" VALUES ({placeholders})', rows)
    target.commit()


def _read_valid_rows(database: sqlite3.Connection, stream_name: str) -> Iterator[Row]:
    """Yield the rows of a stream up to the first missing page."""
    # One query for each row: a table scan reads ahead, and would fail before it returns the last valid row.
    with suppress(sqlite3.DatabaseError):
        for rowid in count(1):
            if (row := database.execute(f'SELECT * FROM "{stream_name}" WHERE rowid = ?', (rowid,)).fetchone()) is None:
                return
            yield row
