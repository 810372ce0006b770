"""The progress of one sitting, read without decoding its routes, its landmarks or most of its events."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cosmopolis.recording import format_1
from cosmopolis.recording.attempts import WALK_PHASE, derive_attempt_status, split_attempt_events
from cosmopolis.recording.reader import connect_for_reading, decode_events, is_repaired, read_last_frame
from cosmopolis.recording.schema import Event
from cosmopolis.recording.snapshot import read_stored_cities, read_stored_settings
from cosmopolis.recording.stream_tables import list_stored_columns

_EVENT_QUERY = f"""
SELECT frame, time, event, trial, attempt, details FROM events
WHERE trial IS NULL
    OR event IN ('trial_start', 'trial_end', 'task_done', 'redo', 'skip', 'pause', 'stop', 'resume', 'sitting_end')
    OR (event = 'phase_end' AND instr(details, '{WALK_PHASE}'))
ORDER BY rowid
"""


class AttemptSummary(NamedTuple):
    trial: int
    number: int
    is_practice: bool
    is_completed: bool
    pause_count: int
    frames: range


@dataclass(frozen=True)
class SittingSummary:
    path: Path
    attempts: list[AttemptSummary]
    events: tuple[Event, ...]
    """Those outside trials, and those that start, end or interrupt an attempt."""
    trial_sittings: list[int]
    """The sitting of each trial of the participant's whole schedule."""
    has_criterion: bool
    """Whether the participant's performance may end a block early."""
    frame_interval: float
    """The mean, in seconds."""
    is_repaired: bool


def read_sitting_summary(path: Path) -> SittingSummary:
    with connect_for_reading(path) as database:
        # Both are validated, so that an unreadable recording is named. Equal texts are decoded once.
        settings = read_stored_settings(database)
        read_stored_cities(database)
        has_plans = "plan" in list_stored_columns(database, "schedule")
        rows = database.execute(f"SELECT trial, sitting, practice, {'plan' if has_plans else 'NULL'} FROM schedule")
        schedule = {
            trial: (sitting, practice, json.loads(plan) if has_plans else format_1.PLAN_OUTLINE)
            for trial, sitting, practice, plan in rows
        }
        has_criterion = not has_plans and format_1.may_have_criterion(settings)
        was_repaired = is_repaired(database)
        database.execute("BEGIN")
        event_rows, (frame_count, duration) = database.execute(_EVENT_QUERY).fetchall(), read_last_frame(database)
        database.rollback()
        events = decode_events(event_rows, frame_count)
    attempts = []
    for (trial, number), attempt_events, frames, _ in split_attempt_events(events, frame_count):
        _, practice, plan = schedule[trial]
        status = derive_attempt_status(attempt_events, bool(plan["task"]), len(plan["tasks"]))
        pause_count = sum(event.event == "pause" for event in attempt_events)
        attempts.append(AttemptSummary(trial, number, bool(practice), status == "completed", pause_count, frames))
    has_criterion |= any(plan["criterion"] and plan["max_attempts"] == 1 for *_, plan in schedule.values())
    return SittingSummary(
        path=path,
        attempts=attempts,
        events=events,
        trial_sittings=[sitting for sitting, _, _ in schedule.values()],
        has_criterion=has_criterion,
        frame_interval=duration / max(frame_count, 1),
        is_repaired=was_repaired,
    )
