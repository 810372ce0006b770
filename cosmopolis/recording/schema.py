"""The tables of a recording. docs/recording.md describes them for readers in other languages.

To record a new stream, declare its row type and add it to `STREAMS`. To add a column, append an optional field to the
row type. Describe exported columns in assets/dictionary. Neither change needs a new format version: readers treat an
absent stream as empty and an absent column as NULL, and ignore those that they do not know.
"""

import json
from dataclasses import dataclass, field
from functools import cached_property
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, get_args, get_type_hints
from uuid import UUID, uuid4

from cosmopolis.study.task_declaration import TaskDeclaration

FORMAT_VERSION = 2
APPLICATION_ID = 0x436F736D  # "Cosm"
IDENTITY_NAMESPACE = UUID("5d0c7f0e-3b0a-4c56-9a41-6f1f0c2be7a9")

Source = Literal["human", "imported", "simulated"]
Row = tuple[Any, ...]

COMMITTED_TABLE = "CREATE TABLE committed (stream TEXT NOT NULL, row_count INTEGER NOT NULL)"
"""The number of rows that each stream had before the latest commit. A file with fewer rows is incomplete."""
SNAPSHOT_TABLES = """
CREATE TABLE header (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE files (name TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE cities (city INTEGER PRIMARY KEY, description TEXT NOT NULL);
CREATE TABLE landmarks (layout INTEGER NOT NULL, intersection TEXT NOT NULL, landmark TEXT NOT NULL);
CREATE TABLE schedule (
    trial INTEGER PRIMARY KEY, sitting INTEGER NOT NULL, route TEXT NOT NULL, condition TEXT NOT NULL,
    city INTEGER NOT NULL, path TEXT, start TEXT, heading REAL NOT NULL, goal TEXT, goal_x REAL, goal_y REAL,
    memorization_layout INTEGER NOT NULL, reproduction_layout INTEGER NOT NULL, viewings INTEGER NOT NULL,
    ending TEXT NOT NULL, time_limit REAL, practice INTEGER NOT NULL, plan TEXT NOT NULL
);
"""


class Frame(NamedTuple):
    """A row of `frames`. An imported track fills in the columns up to `heading`."""

    frame: int
    time: float
    trial: int | None
    attempt: int | None
    phase: str
    phase_time: float
    """Active seconds since the phase began. It is constant during a pause, whose frames have the phase `pause`."""
    x: float | None
    y: float | None
    """The walker's position in metres, without the offset of the head."""
    heading: float | None
    """The head's heading in degrees. It is in city coordinates, like the head's position and quaternion."""
    head_x: float | None = None
    head_y: float | None = None
    head_z: float | None = None
    head_qw: float | None = None
    head_qx: float | None = None
    head_qy: float | None = None
    head_qz: float | None = None
    room_x: float | None = None
    room_y: float | None = None
    room_z: float | None = None
    room_heading: float | None = None
    torso_heading: float | None = None
    stick_x: float | None = None
    stick_y: float | None = None
    stick_turn: float | None = None
    buttons: int | None = None
    tracking: str | None = None
    missed: int | None = None
    fade: float | None = None
    vignette: float | None = None


class Event(NamedTuple):
    """A row of `events`, with the number and time of the frame in which it happened."""

    frame: int
    time: float
    event: str
    trial: int | None
    attempt: int | None
    details: dict[str, Any]
    """Stored as JSON."""

    def encode_row(self) -> Row:
        return (*self[:-1], json.dumps(self.details, default=str))


class TrackerSample(NamedTuple):
    """A row of `samples`: the uncalibrated pose of one sensor of a magnetic tracker, or of a Vive tracker."""

    time: float
    sensor: str
    x: float | None
    y: float | None
    z: float | None
    qw: float | None
    qx: float | None
    qy: float | None
    qz: float | None
    status: str


class GazeRow(NamedTuple):
    """A row of `gaze`: the eye tracker's sample in one frame, as a ray in city coordinates."""

    frame: int
    time: float
    trial: int | None
    attempt: int | None
    valid: int
    tracker_time: float | None
    origin_x: float | None
    origin_y: float | None
    origin_z: float | None
    direction_x: float | None
    direction_y: float | None
    direction_z: float | None


class AuditRow(NamedTuple):
    """A row of `audit`: a decision that was made after the sitting, such as a withdrawal."""

    id: str
    entry: str
    """A JSON object."""


@dataclass(frozen=True)
class Stream:
    """An append-only table whose columns are the fields of `row_type`. Its rowids are consecutive from 1."""

    name: str
    row_type: type[Row]
    rowid_column: str | None = None
    """The column that holds the rowid, if there is one."""
    is_bulk: bool = False
    """Whether the stream is too large to read at once. Such a stream is exported in chunks, as a table of its name."""

    @cached_property
    def column_types(self) -> dict[str, str]:
        """The SQLite type of each column, in order."""
        sql_types = {int: "INTEGER", float: "REAL", str: "TEXT", dict[str, Any]: "TEXT"}
        return {
            name: sql_types[get_args(annotation)[0] if isinstance(annotation, UnionType) else annotation]
            for name, annotation in get_type_hints(self.row_type).items()
        }

    @cached_property
    def column_definitions(self) -> dict[str, str]:
        """The SQL definition of each column, in order."""
        definitions = {}
        for name, annotation in get_type_hints(self.row_type).items():
            constraint = "" if NoneType in get_args(annotation) else " NOT NULL"
            constraint = " PRIMARY KEY" if name == self.rowid_column else constraint
            definitions[name] = f"{name} {self.column_types[name]}{constraint}"
        return definitions


STREAMS = {
    stream.name: stream
    for stream in (
        Stream("events", Event),
        Stream("samples", TrackerSample, is_bulk=True),
        Stream("frames", Frame, rowid_column="frame", is_bulk=True),
        Stream("gaze", GazeRow, is_bulk=True),
        Stream("audit", AuditRow),
    )
}


@dataclass(frozen=True)
class Header:
    """The metadata of a sitting. The table `header` has one row for each field, with a JSON value."""

    participant: str
    source: Source
    sitting: int
    utc: str
    """The wall-clock time of time 0, in ISO 8601."""
    follows: int | None = None
    """The number of the participant's previous sitting."""
    group: str = ""
    row: int | None = None
    """The counterbalancing row within the group and source."""
    intake: dict[str, Any] = field(default_factory=dict)
    display: str = ""
    rig: dict[str, Any] = field(default_factory=dict)
    software: dict[str, str] = field(default_factory=dict)
    devices: dict[str, Any] = field(default_factory=dict)
    markers: dict[str, int] = field(default_factory=dict)
    """The code table, if markers were sent."""
    origin: dict[str, Any] = field(default_factory=dict)
    """The model and parameters of a simulated participant, or the files of an imported one."""
    tasks: dict[str, TaskDeclaration] = field(default_factory=dict)
    """The columns, scores and figure of each task of the study, by name."""
    identity: str = field(default_factory=lambda: str(uuid4()))
    """A UUID that is generated at enrolment and stored in all sittings of the participant. It is never exported."""
