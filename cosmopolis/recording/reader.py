"""Read-only access to one recording."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path

from pydantic import ValidationError

from cosmopolis.errors import UserError
from cosmopolis.recording.repair import REPAIRED_KEY, open_database
from cosmopolis.recording.schema import STREAMS, Event, Header, Row
from cosmopolis.recording.snapshot import (
    read_stored_cities,
    read_stored_header,
    read_stored_settings,
    read_stored_trials,
)
from cosmopolis.recording.stream_tables import build_stream_source, count_rows
from cosmopolis.recording.study_version import compute_study_version
from cosmopolis.study.loading import Study
from cosmopolis.study.settings import Settings
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City
from cosmopolis.world.route import parse_route

CHUNK_SIZE = 10_000
"""Rows per query. A query holds a lock that blocks the commits of a running session, so it has to be short."""

_shared_connections: ContextVar[Mapping[Path, sqlite3.Connection]] = ContextVar("shared_connections")


@dataclass(frozen=True, eq=False)
class Recording:
    """One sitting at the time when it was opened. Rows that a running session appends later are not visible."""

    path: Path
    header: Header
    settings: Settings = field(repr=False)
    city: City = field(repr=False)
    trials: dict[int, Trial] = field(repr=False)
    """The participant's whole schedule, including other sittings."""
    events: tuple[Event, ...] = field(repr=False)
    rowids: Mapping[str, range]
    """The rowids of each stream."""
    duration: float
    """The time of the last frame in seconds."""
    study_version: str
    """The fingerprint of the stored settings and city."""
    repaired: bool
    """Whether a crash interrupted a commit, whose rows were then discarded."""

    @property
    def frames(self) -> range:
        """The frame numbers."""
        return self.rowids["frames"]

    @property
    def samples(self) -> range:
        """The rowids of the tracker samples."""
        return self.rowids["samples"]

    @property
    def finished(self) -> bool:
        return any(event.event == "sitting_end" for event in reversed(self.events))

    def read_rows(self, stream: str, columns: Sequence[str], rowids: range, where: str = "1") -> Iterator[list[Row]]:
        return read_rows(self.path, stream, columns, rowids, where)

    @cached_property
    def study(self) -> Study:
        """The stored study, with its images and models."""
        with connect_for_reading(self.path) as database:
            files = dict(database.execute("SELECT name, content FROM files"))
        routes = {name: parse_route(self.city, text) for name, text in self.settings.routes.items()}
        return Study(self.path.parent.parent, self.settings, self.city, routes, files)


@contextmanager
def connect_for_reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the committed rows of a recording. Errors of SQLite and of validation are raised as UserError."""
    try:
        shared_database = _shared_connections.get({}).get(path)
        with nullcontext(shared_database) if shared_database else closing(open_database(path)) as database:
            yield database
    except ValidationError as error:
        detail = error.errors()[0]
        raise UserError(
            f"{path} stores a value for '{'.'.join(map(str, detail['loc']))}' that this release cannot read "
            f"({detail['msg']}). Upgrade Cosmopolis if a later release recorded it; otherwise copy it again."
        ) from None
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise UserError(f"{path} cannot be read as a recording: {error}. Copy it again, or move it away.") from None


@contextmanager
def share_connections(paths: Iterable[Path]) -> Iterator[None]:
    """Serve all reads of `paths` from one connection each, so that a file is opened and checked once."""
    with ExitStack() as stack:
        connections = {path: stack.enter_context(connect_for_reading(path)) for path in paths}
        stack.callback(_shared_connections.reset, _shared_connections.set(connections))
        yield


def read_rows(path: Path, stream: str, columns: Sequence[str], rowids: range, where: str = "1") -> Iterator[list[Row]]:
    """Yield `columns` of the rows in `rowids` that satisfy the SQL condition `where`, in lists of CHUNK_SIZE."""
    with connect_for_reading(path) as database:
        source = build_stream_source(database, stream)
        query = f"SELECT {', '.join(columns)} FROM {source} WHERE rowid >= ? AND rowid < ? AND {where}"
        for start in rowids[::CHUNK_SIZE]:
            yield database.execute(query, (start, min(start + CHUNK_SIZE, rowids.stop))).fetchall()


def is_repaired(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT 1 FROM header WHERE key = ?", (REPAIRED_KEY,)).fetchall())


def read_last_frame(database: sqlite3.Connection) -> tuple[int, float]:
    """Return the number and the time of the last frame, or zeros if there is none."""
    return database.execute("SELECT frame, time FROM frames ORDER BY frame DESC LIMIT 1").fetchone() or (0, 0.0)


def read_header(path: Path) -> Header:
    with connect_for_reading(path) as database:
        return read_stored_header(database)


def read_study_digest(path: Path) -> str:
    """Return a digest of the stored settings, city and file sizes, without parsing them."""
    with connect_for_reading(path) as database:
        design = database.execute("SELECT value, description FROM header, cities WHERE key = 'study' AND city = 0")
        file_sizes = database.execute("SELECT name, length(content) FROM files")
        return sha256(repr([*design, *file_sizes]).encode()).hexdigest()


def read_stream(path: Path, stream: str) -> list[Row]:
    """Return all rows of a small stream, with its declared columns."""
    with connect_for_reading(path) as database:
        return _select_all_rows(database, stream)


def has_withdrawn(path: Path) -> bool:
    """Return whether the last event is `withdrawn`. Only `reinstated` can follow that event."""
    with connect_for_reading(path) as database:
        return database.execute("SELECT event FROM events ORDER BY rowid DESC LIMIT 1").fetchone() == ("withdrawn",)


def open_recording(path: Path) -> Recording:
    with connect_for_reading(path) as database:
        header, settings = read_stored_header(database), read_stored_settings(database)
        cities = read_stored_cities(database)
        trials = read_stored_trials(database, cities)
        was_repaired = is_repaired(database)
        # In one transaction, all streams end at the same commit.
        database.execute("BEGIN")
        event_rows = _select_all_rows(database, "events")
        row_counts = {name: count_rows(database, name) for name in STREAMS}
        _, duration = read_last_frame(database)
        database.rollback()
        events = decode_events(event_rows, row_counts["frames"])
    return Recording(
        path=path,
        header=header,
        settings=settings,
        city=cities[0],
        trials=trials,
        events=events,
        rowids={name: range(1, row_count + 1) for name, row_count in row_counts.items()},
        duration=duration,
        study_version=compute_study_version(settings, cities[0]),
        repaired=was_repaired,
    )


def _select_all_rows(database: sqlite3.Connection, stream: str) -> list[Row]:
    columns = ", ".join(STREAMS[stream].column_types)
    return database.execute(f"SELECT {columns} FROM {build_stream_source(database, stream)} ORDER BY rowid").fetchall()


def decode_events(rows: Sequence[Row], frame_count: int) -> tuple[Event, ...]:
    """Parse all details in one call. An event at the time of the last frame is assigned to that frame."""
    if not rows:
        return ()
    frames, *columns, details = zip(*rows, strict=True)
    clamped_frames = [frame if frame < frame_count else frame_count for frame in frames]
    values = zip(clamped_frames, *columns, json.loads(f"[{','.join(details)}]"), strict=True)
    # The same as Event._make, without a Python call for each event.
    return tuple(map(partial(tuple.__new__, Event), values))
