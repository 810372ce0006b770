"""Recording format 1, which release 0.1.0 wrote. This is the only module that depends on how it differs.

Format 1 lacks the header key `identity`, the column `schedule.plan`, task events, and the tables `committed` and
`audit`. If a later release renames a header, settings or city key,
`convert_header` and `upgrade_recording` are where the old name is translated.
"""

import json
import sqlite3
from dataclasses import replace
from hashlib import sha256
from typing import Any
from uuid import uuid5

from cosmopolis.recording.schema import COMMITTED_TABLE, IDENTITY_NAMESPACE, Header
from cosmopolis.study.blocks import resolve_task
from cosmopolis.study.compilation import compile_route_block
from cosmopolis.study.ordering import PlannedRow, order_rows
from cosmopolis.study.settings import Settings
from cosmopolis.study.trial import Trial
from cosmopolis.study.trial_building import list_plan_fields

COMMITTED_COUNTS = {"events": 0, "frames": 0, "samples": 0}
"""The substitute for the table `committed`: the streams, without a lower bound for their rows."""
MARKER_DELAY_EVENT = "marker_late"
"""The predecessor of `marker_written`. It has the details `number` and `delay`, and no write time."""
PLAN_OUTLINE: dict[str, Any] = {"task": "walk", "tasks": (), "criterion": None}
"""What is known of a trial's plan without compiling the settings: every trial has a scored walk."""
_ENROLMENT_KEYS = ("participant", "source", "group", "row", "intake", "origin")
_OPENING_EVENTS = ("sitting_start", "resume")
_CLOSING_EVENTS = ("sitting_end", "stop", "withdrawn", "reinstated")
_MAX_COMMIT_BYTES = 16 * 4096
_MAX_COMMIT_SECONDS = 3.0
"""Upper bounds for one commit: release 0.1.0 paused the session if a commit was delayed for this long."""


def is_format_1(database: sqlite3.Connection) -> bool:
    return database.execute("PRAGMA user_version").fetchone()[0] == 1


def convert_header(database: sqlite3.Connection, values: dict[str, Any]) -> dict[str, Any]:
    """Return the header `values` with the keys of the current format."""
    return values | {"identity": _derive_identity(database, values)}


def add_plans(trials: dict[int, Trial], settings: Settings, header: Header) -> dict[int, Trial]:
    """Return `trials` with the blocks and tasks that `settings` compile to. An upgraded recording needs this too."""
    rows = {} if header.source == "imported" else dict(enumerate(order_rows(settings, header.row or 1), 1))
    route_block, planned_trials = compile_route_block(settings), {}
    for number, trial in trials.items():
        row = rows.get(number)
        if trial.route and not trial.practice:
            row = PlannedRow(route_block, {"route": trial.route_name, "condition": trial.condition})
        if row:
            tasks = tuple(resolve_task(template, row.values) for template in row.block.tasks)
            planned_trials[number] = replace(trial, **list_plan_fields(row, tasks))
        else:
            planned_trials[number] = replace(trial, task="explore" if trial.goal is None else "go_to")
    return planned_trials


def may_have_criterion(settings: Settings) -> bool:
    """Return whether a block of a recording without plans may end early."""
    return settings.maze is not None and any(block.criterion for block in settings.maze.blocks)


def upgrade_recording(database: sqlite3.Connection) -> None:
    """Convert a recording to format 2 in the open transaction, before rows are appended. No stored row changes."""
    identity = _derive_identity(database, _read_enrolment(database))
    database.execute("INSERT INTO header (key, value) VALUES ('identity', ?)", (json.dumps(identity),))
    database.execute(COMMITTED_TABLE)
    database.execute("PRAGMA user_version = 2")


def is_crash_damage(damaged: sqlite3.Connection, repaired: sqlite3.Connection, lost_bytes: int) -> bool:
    """Return whether an interrupted commit, and not an incomplete copy, explains the rows that `damaged` lacks.

    Format 1 has no row counts. The events tell whether the file was still being written, and a withdrawal is an event,
    so the answer is False if any event is unreadable.
    """
    try:
        events = damaged.execute("SELECT event, frame, time FROM events ORDER BY rowid").fetchall()
    except sqlite3.DatabaseError:
        return False
    transitions = [name for name, _, _ in events if name in _OPENING_EVENTS + _CLOSING_EVENTS]
    if lost_bytes > _MAX_COMMIT_BYTES or (transitions and transitions[-1] in _CLOSING_EVENTS):
        return False
    (frame_count,) = repaired.execute("SELECT count(*) FROM frames").fetchone()
    lost_times = [time for _, frame, time in events if frame > frame_count]
    return not lost_times or lost_times[-1] - lost_times[0] <= _MAX_COMMIT_SECONDS


def _read_enrolment(database: sqlite3.Connection) -> dict[str, Any]:
    rows = database.execute("SELECT key, value FROM header")
    return {key: json.loads(value) for key, value in rows if key in _ENROLMENT_KEYS}


def _derive_identity(database: sqlite3.Connection, values: dict[str, Any]) -> str:
    """Return a UUID computed from the enrolment values and study files, which all sittings of a participant share."""
    if values["source"] == "imported":
        return str(uuid5(IDENTITY_NAMESPACE, f"imported:{values['participant']}:{values['group']}".casefold()))
    digest = sha256(json.dumps([values[key] for key in _ENROLMENT_KEYS], sort_keys=True).encode())
    query = "SELECT content FROM files WHERE name IN ('city.toml', 'study.toml') ORDER BY name"
    for (content,) in database.execute(query):
        digest.update(content)
    return str(uuid5(IDENTITY_NAMESPACE, digest.hexdigest()))
