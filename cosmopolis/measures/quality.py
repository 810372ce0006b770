"""The recording quality of an attempt, and its exclusion."""

from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cosmopolis.recording.attempts import Attempt
from cosmopolis.recording.reader import read_rows

_IN_MOVEMENT = "phase IN ('memorization', 'reproduction')"
_TRACKING_LOST = "tracking != 'ok'"


class FrameQuality(NamedTuple):
    late_frames: float
    late_share: float
    tracking_loss: float
    movement_frames: int
    """The frames of the movies and the reproduction, which are the denominator of `late_share`."""


def count_events(attempt: Attempt, name: str) -> int:
    return sum(event.event == name for event in attempt.events)


def measure_pause_time(attempt: Attempt) -> float:
    """Return the seconds spent paused. A pause without an end lasts until the attempt's last event."""
    total_seconds, pause_start = 0.0, None
    for event in attempt.events:
        if event.event == "pause" and pause_start is None:
            pause_start = event.time
        elif event.event == "unpause":
            total_seconds, pause_start = total_seconds + event.details["duration"], None
    return total_seconds + (0.0 if pause_start is None else attempt.events[-1].time - pause_start)


def measure_frame_quality(attempt: Attempt) -> FrameQuality:
    """Measure late frames and tracking loss. An imported track has NaN for both.

    Only the frames of a movie or a reproduction count as late or on time: behind a fade, a late frame is invisible.
    """
    if attempt.recording.header.source == "imported" or not attempt.frames:
        return FrameQuality(np.nan, np.nan, np.nan, 0)
    recording = attempt.recording
    return measure_frame_range(recording.path, attempt.frames, recording.duration / len(recording.frames))


def measure_frame_range(path: Path, frames: range, frame_interval: float) -> FrameQuality:
    """Measure `frames`, which is not empty, in a recording whose mean frame interval is `frame_interval` seconds."""
    conditions = (_IN_MOVEMENT, f"missed > 0 AND {_IN_MOVEMENT}", _TRACKING_LOST)
    counts = [f"count(*) FILTER (WHERE {condition})" for condition in conditions]
    chunks = read_rows(path, "frames", counts, frames)
    movement_count, late_count, lost_count = map(sum, zip(*(row for (row,) in chunks), strict=True))
    late_share = late_count / movement_count if movement_count else np.nan
    tracking_loss = _measure_tracking_loss(path, frames, frame_interval) if lost_count else 0.0
    return FrameQuality(late_count, late_share, tracking_loss, movement_count)


def _measure_tracking_loss(path: Path, frames: range, frame_interval: float) -> float:
    """Return the seconds from the first to the last frame of each loss, plus one mean frame interval for each."""
    chunks = read_rows(path, "frames", ("frame", "time"), frames, _TRACKING_LOST)
    frame, time = np.array(list(chain.from_iterable(chunks)), dtype=float).T
    is_consecutive = np.diff(frame) == 1
    return float(np.diff(time)[is_consecutive].sum() + (len(frame) - is_consecutive.sum()) * frame_interval)


def find_exclusion(attempt: Attempt, gaps: int) -> str:
    """Return the first reason to exclude `attempt` from fits and summaries, or an empty string."""
    rules = attempt.recording.settings.exclusions
    reasons = {
        "practice": rules.practice and attempt.trial.practice,
        attempt.status: attempt.status != "completed",
        "second_try": rules.second_tries and attempt.second_try,
        "recentred": rules.recentred and count_events(attempt, "recentre") > 0,
        "pauses": rules.max_pauses is not None and count_events(attempt, "pause") > rules.max_pauses,
        "gaps": rules.max_gaps is not None and gaps > rules.max_gaps,
    }
    if rules.max_tracking_loss is not None or rules.max_late_frames is not None:
        frames = measure_frame_quality(attempt)
        reasons |= {
            "tracking_loss": rules.max_tracking_loss is not None and frames.tracking_loss > rules.max_tracking_loss,
            "late_frames": rules.max_late_frames is not None and frames.late_share > rules.max_late_frames,
        }
    return next((reason for reason, applies in reasons.items() if applies), "")
