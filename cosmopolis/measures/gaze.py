"""The fixations and the dwell times of one phase, from its gaze rays."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmopolis.measures.ray_casting import GROUND, LOST, SKY, WALL, Floats, cast_rays
from cosmopolis.study.gaze import GazeSettings
from cosmopolis.world.city import City
from cosmopolis.world.landmarks import Layout

Row = dict[str, Any]
_TARGET_NAMES = {WALL: "wall", GROUND: "ground", SKY: "sky"}


class GazeTrack(NamedTuple):
    """The frames of a phase in which the city was shown, with one sample each."""

    frames: NDArray[np.int64]
    """Frame numbers. Where they are not consecutive, a pause or a fade lies between."""
    times: Floats
    durations: Floats
    """The seconds for which each frame was shown."""
    origins: Floats
    """The position of the eyes. That of a lost sample is the head's."""
    directions: Floats
    """Unit vectors, or NaN for a lost sample."""
    headings: Floats
    """Of the head, in degrees."""


class _Fixation(NamedTuple):
    start: int
    stop: int
    target: int


def _list_runs(is_member: NDArray[np.bool_], frames: NDArray[np.int64]) -> list[tuple[int, int]]:
    """Return the start and the stop of each run of members in consecutive frames."""
    is_joined = is_member[:-1] & is_member[1:] & (np.diff(frames) == 1)
    starts = np.flatnonzero(is_member & ~np.r_[False, is_joined])
    stops = np.flatnonzero(is_member & ~np.r_[is_joined, False]) + 1
    return list(zip(starts.tolist(), stops.tolist(), strict=True))


def _fill_gaps(track: GazeTrack, is_lost: NDArray[np.bool_], max_gap: float) -> NDArray[np.int64]:
    """Return for each sample the index of the one that stands for it: in a short gap, the nearest valid sample."""
    sources, frames = np.arange(len(is_lost)), track.frames
    for start, stop in _list_runs(is_lost, frames):
        is_enclosed = start > 0 and stop < len(frames) and frames[stop] - frames[start - 1] == stop - start + 1
        if is_enclosed and track.durations[start:stop].sum() <= max_gap + 1e-6:
            middle = (start + stop + 1) // 2
            sources[start:middle], sources[middle:stop] = start - 1, stop
    return sources


def _list_fixations(
    track: GazeTrack, targets: NDArray[np.int64], points: Floats, settings: GazeSettings
) -> Iterator[_Fixation]:
    """A fixation's target is that of most of its samples."""
    from cosmopolis.measures.fixations import detect_fixations  # numba is slow to import.

    interval = float(np.median(track.durations))
    for offset, stop in _list_runs(targets != LOST, track.frames):
        run = slice(offset, stop)
        for first, last in detect_fixations(
            points[run], track.origins[run], interval, settings.dispersion, settings.min_duration
        ):
            most_common = np.bincount(targets[offset + first : offset + last] - LOST).argmax() + LOST
            yield _Fixation(offset + first, offset + last, int(most_common))


def measure_gaze(
    track: GazeTrack, city: City, layout: Layout, field_of_view: float, settings: GazeSettings
) -> tuple[list[Row], list[Row]]:
    """Return the rows of `fixations` and of `dwell`, without their keys. `field_of_view` is in degrees."""
    hits = cast_rays(city, layout, track.origins, track.directions, track.headings, field_of_view, settings.margin)
    is_lost = hits.targets == LOST
    sources = _fill_gaps(track, is_lost, settings.max_gap)
    targets, points, durations = hits.targets[sources], hits.points[sources], track.durations
    active_times = np.r_[0, durations.cumsum()]
    fixations = list(_list_fixations(track, targets, points, settings))

    def name_landmark(site_index: int) -> Row:
        return {"intersection": city.site_names[site_index], "landmark": layout[site_index]}

    def describe_fixation(start: int, stop: int, target: int) -> Row:
        row = {
            "time": track.times[start],
            "active_time": active_times[start],
            "duration": active_times[stop] - active_times[start],
            "target": _TARGET_NAMES.get(target, "landmark"),
            "lost_share": is_lost[start:stop].mean(),
        }
        if target != SKY:
            indices = start + np.flatnonzero(targets[start:stop] == target)
            point = points[indices].mean(axis=0)
            row |= dict(zip("xyz", point, strict=True))
            row["distance"] = np.linalg.norm(point - track.origins[indices].mean(axis=0))
        return row | (name_landmark(target) if target >= 0 else {})

    def describe_dwell(site_index: int, visible_indices: NDArray[np.int64]) -> Row:
        is_on_landmark = targets == site_index
        visible_indices = np.union1d(visible_indices, np.flatnonzero(is_on_landmark))
        dwell, time_visible = durations[is_on_landmark].sum(), durations[visible_indices].sum()
        spans = active_times[
            [[start, stop] for start, stop, target in fixations if target == site_index] or np.empty((0, 2), int)
        ]
        first_visible = active_times[visible_indices[0]]
        return name_landmark(site_index) | {
            "dwell": dwell,
            "time_visible": time_visible,
            "dwell_share": dwell / time_visible,
            "visits": len(_list_runs(is_on_landmark, track.frames)),
            "fixations": len(spans),
            "fixation_time": np.diff(spans).sum(),
            "first_visible": first_visible,
            "time_to_first_fixation": max(spans[0, 0] - first_visible, 0.0) if len(spans) else None,
            "lost_share": is_lost[visible_indices].mean(),
            "lost_time": durations[visible_indices][targets[visible_indices] == LOST].sum(),
        }

    return (
        [describe_fixation(*fixation) for fixation in fixations],
        [describe_dwell(*entry) for entry in hits.visible_samples.items()],
    )
