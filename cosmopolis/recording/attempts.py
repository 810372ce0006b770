"""A participant's attempts, derived from the events of their recordings.

An attempt runs from `trial_start` to `trial_end`. It is completed once a `phase_end` of its `reproduction` is
recorded, even if the tasks after it are interrupted, or without a scored walk once all its tasks are done. A resumed
sitting continues an attempt, unless its scored walk has to be repeated.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmopolis.recording.reader import Recording
from cosmopolis.recording.schema import Event
from cosmopolis.study.trial import Trial
from cosmopolis.study.viewings import ViewingCounter

AttemptStatus = Literal["completed", "interrupted", "skipped", "superseded"]
WALK_PHASE = "reproduction"
"""The stored name of the phase in which the participant walks, also in mazes and imports."""
LEARNING_PHASE = "memorization"
"""The stored name of the phase in which a route is watched or followed."""


class Track(NamedTuple):
    """The active frames of a reproduction. `time` is active time from 0; values that an import lacked are NaN."""

    time: NDArray[np.float64]
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    heading: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Attempt:
    recording: Recording = field(repr=False)
    trial: Trial
    number: int
    status: AttemptStatus
    end_reason: str
    """`button`, `arrival`, `time_limit`, `move_limit` or `imported` if completed; else what interrupted it."""
    viewings: int
    """The number of completed viewings of the route before this reproduction, across redos and sittings."""
    probes_seen: int
    """The number of probe trials whose reproduction started before this attempt."""
    second_try: bool
    """Whether an earlier attempt at this trial reached the reproduction phase."""
    events: tuple[Event, ...] = field(repr=False)
    frames: range
    reproduction: range
    """The frames of the whole attempt and of its reproduction, pauses included."""

    def read_track(self) -> Track:
        columns = ("phase_time", "x", "y", "heading")
        chunks = self.recording.read_rows("frames", columns, self.reproduction, f"phase = '{WALK_PHASE}'")
        values = np.array(list(chain.from_iterable(chain.from_iterable(chunks))), dtype=float)
        return Track(*np.ascontiguousarray(values.reshape(-1, 4).T))


def compute_attempt_status(is_completed: bool, interruption: str | None) -> AttemptStatus:
    """Return the status of an attempt or a task. `interruption` is the operator's command: `redo`, `skip` or None."""
    if interruption == "redo":
        return "superseded"
    if is_completed:
        return "completed"
    return "skipped" if interruption == "skip" else "interrupted"


def derive_attempt_status(events: Sequence[Event], has_walk: bool, task_count: int) -> AttemptStatus:
    """Return the status of the attempt with `events`, at a trial of `task_count` tasks."""
    if has_walk:
        is_completed = bool(_find_phase_events(events, "phase_end", WALK_PHASE))
    else:
        is_completed = sum(event.event == "task_done" for event in events) == task_count
    return compute_attempt_status(is_completed, _find_interruption(events))


def _find_interruption(events: Sequence[Event]) -> str | None:
    return next((event.event for event in events if event.event in ("redo", "skip")), None)


def list_viewed_routes(trial: Trial, events: Sequence[Event]) -> list[str]:
    """Return the name of each route that `events` show to its end."""
    ends = (event.details for event in _find_phase_events(events, "phase_end", LEARNING_PHASE))
    return [end.get("route", trial.route_name) for end in ends if end.get("reason") not in ("time_limit", "move_limit")]


def list_attempts(sittings: Sequence[Recording]) -> list[Attempt]:
    """Return the attempts of one participant in chronological order."""
    viewing_counter = ViewingCounter()
    started_trials: set[int] = set()
    probe_count = 0
    attempts = []
    for recording in sittings:
        is_imported = recording.header.source == "imported"
        parts = split_attempt_events(recording.events, len(recording.frames))
        for (trial_number, attempt_number), events, frames, stop_reason in parts:
            trial = recording.trials[trial_number]
            viewing_count = viewing_counter.add_viewings(trial, list_viewed_routes(trial, events))
            walk_starts = _find_phase_events(events, "phase_start", WALK_PHASE)
            walk_ends = _find_phase_events(events, "phase_end", WALK_PHASE)
            walk_stop_frame = walk_ends[0].frame + 1 if walk_ends else frames.stop
            interruption = _find_interruption(events)
            attempts.append(
                Attempt(
                    recording=recording,
                    trial=trial,
                    number=attempt_number,
                    status=derive_attempt_status(events, bool(trial.task), len(trial.tasks)),
                    end_reason=walk_ends[0].details["reason"] if walk_ends else interruption or stop_reason,
                    viewings=trial.viewings if is_imported else viewing_count,
                    probes_seen=probe_count,
                    second_try=trial_number in started_trials,
                    events=tuple(events),
                    frames=frames,
                    reproduction=range(walk_starts[0].frame, walk_stop_frame) if walk_starts else range(0),
                )
            )
            if walk_starts:
                started_trials.add(trial_number)
                probe_count += trial.is_probe
    return attempts


def _find_phase_events(events: Sequence[Event], name: str, phase: str) -> list[Event]:
    return [event for event in events if event.event == name and event.details["phase"] == phase]


def split_attempt_events(
    all_events: Sequence[Event], frame_count: int
) -> Iterator[tuple[tuple[int, int], list[Event], range, str]]:
    """Yield each attempt's (trial, attempt) key, its events, its frames, and the reason of a `stop` event in it."""
    events_by_attempt: dict[tuple[int, int], list[Event]] = defaultdict(list)
    stop_frames: dict[tuple[int, int], int] = {}
    current_key = None
    for (trial, attempt), group in groupby(all_events, attrgetter("trial", "attempt")):
        events = list(group)
        key = (trial, attempt) if trial is not None and attempt is not None else None
        if current_key is not None:
            # The `sitting_end` of an import shares the frame of the last `trial_end`, which is the attempt's.
            last_event = events_by_attempt[current_key][-1]
            next_frame = last_event.frame + (last_event.event == "trial_end")
            stop_frames.setdefault(current_key, max(events[0].frame, next_frame))
        if key is not None:
            events_by_attempt[key] += events
        current_key = key
    for key, events in events_by_attempt.items():
        stop_frame = min(stop_frames.get(key, frame_count + 1), frame_count + 1)
        reason = next((event.details["reason"] for event in events if event.event == "stop"), "unfinished")
        yield key, events, range(events[0].frame, stop_frame), reason
