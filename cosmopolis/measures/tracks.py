"""Measures of a track's samples: length, stops, head scanning and distance from the learned route."""

from collections.abc import Sequence
from itertools import pairwise
from math import dist

import numpy as np
import shapely
from numpy.typing import NDArray

from cosmopolis.recording.attempts import Track
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City
from cosmopolis.world.pose import compute_turn_angle
from cosmopolis.world.route import Route
from cosmopolis.world.visits import Visit, find_visits, split_runs

DOWNSAMPLING_INTERVAL = 0.1
"""Seconds between the samples from which stops and head scanning are found, so that frame rate does not matter."""
MIN_STOP_SECONDS = 1.0
STOP_SPEED_WIDTHS = 1 / 60
"""The speed in street widths per second below which a participant is stationary: 0.1 m/s in a street of 6 m."""
SPACING_WIDTHS = 1 / 24
"""Street widths between the points that the Fréchet distance compares: 0.25 m in a street of 6 m."""
TELEPORT_FACTOR = 5
MAX_SPEED_WIDTHS = 30
"""A speed in street widths per second that no subject reaches. A rat in a 10 cm corridor reaches about 20."""
_MAX_POINTS = 100_000
_CHUNK_SIZE = 128

Points = NDArray[np.float64]


def slice_track(track: Track, part: slice | NDArray) -> Track:
    return Track(*(column[part] for column in track))


def join(parts: Sequence[Track]) -> Track:
    return Track(*map(np.concatenate, zip(*parts, strict=True)))


def drop_missing(track: Track) -> Track:
    is_known = np.isfinite(track.x + track.y)
    return track if is_known.all() else slice_track(track, is_known)


def list_points(subtracks: Sequence[Track]) -> Points:
    """Return the non-missing positions, in order."""
    return np.concatenate([np.column_stack([part.x, part.y]) for part in map(drop_missing, subtracks)])


def downsample_track(track: Track) -> Track:
    """Return the first sample of each DOWNSAMPLING_INTERVAL, and the track's last sample."""
    is_kept = np.diff(np.floor(track.time / DOWNSAMPLING_INTERVAL + 1e-6), prepend=-np.inf) > 0
    is_kept[-1:] = True
    return slice_track(track, is_kept)


def measure_duration(track: Track) -> float:
    return float(track.time[-1] - track.time[0]) if len(track.time) else 0.0


def measure_rate(track: Track) -> float:
    """Return the sample rate in Hz."""
    return (len(track.time) - 1) / (measure_duration(track) or np.nan)


def measure_length(track: Track) -> float:
    """Return the unsmoothed sum of the distances between consecutive non-missing positions."""
    _, x, y, _ = drop_missing(track)
    return float(np.sqrt(np.diff(x) ** 2 + np.diff(y) ** 2).sum())


def split_at_teleports(trial: Trial, track: Track, walks_by_teleport: bool = False) -> list[Track]:
    """Split an imported track at its jumps.

    Other software often logs a few samples of the adjacent trial, so a first or last subtrack shorter than half a
    street width is dropped. If both are, the one with the longer duration is kept. With `walks_by_teleport`, the only
    jump is a reset between trials.
    """
    jumps = _find_resets(trial, track) if walks_by_teleport else _find_jumps(trial, track)
    subtracks = [slice_track(track, slice(*ends)) for ends in pairwise([0, *jumps, None])]
    for end in sorted((0, -1), key=lambda end: measure_duration(subtracks[end])):
        if len(subtracks) > 1 and measure_length(subtracks[end]) < trial.city.street_width / 2:
            del subtracks[end]
    return subtracks


def _find_resets(trial: Trial, track: Track) -> list[int]:
    """Return the sample after the first or last teleport, if it lands on the start and is twice any other."""
    known_indices = np.flatnonzero(np.isfinite(track.x + track.y))
    _, x, y, _ = slice_track(track, known_indices)
    steps, width = np.hypot(np.diff(x), np.diff(y)), trial.city.street_width
    if len(teleports := np.flatnonzero(steps > width / 10)) < 3:
        return []
    longest, start = steps.argmax(), (x[0], y[0]) if trial.start is None else trial.origin
    is_reset = longest in teleports[[0, -1]] and dist(start, (x[longest + 1], y[longest + 1])) <= width / 2
    return [known_indices[longest + 1]] if is_reset and steps[longest] > 2 * np.delete(steps, longest).max() else []


def _find_jumps(trial: Trial, track: Track) -> list[int]:
    """Return the index of the sample after each jump.

    A jump is a step longer than a street width, and TELEPORT_FACTOR times faster than both the adjacent steps and the
    90th percentile. In a sparse track, such as a log of corners, jumps raise those references. A step then counts if it
    exceeds MAX_SPEED_WIDTHS and TELEPORT_FACTOR times the median speed, or if it ends at the start and is
    TELEPORT_FACTOR times faster than every other step.
    """
    width, known_indices = trial.city.street_width, np.flatnonzero(np.isfinite(track.x + track.y))
    time, x, y, _ = slice_track(track, known_indices)
    steps = np.hypot(np.diff(x), np.diff(y))
    long_steps = np.flatnonzero(steps > width)
    if not len(long_steps) or len(steps) == 1:
        return []
    speeds = steps / np.maximum(np.diff(time), 1e-9)
    fast_steps = long_steps[speeds[long_steps] > TELEPORT_FACTOR * np.quantile(speeds[steps > 0], 0.9, method="higher")]
    jumps = {i for i in fast_steps if speeds[i] > TELEPORT_FACTOR * np.median(speeds[max(i - 2, 0) : i + 3])}
    median_speed = np.quantile(speeds[steps > 0], 0.5, method="lower")
    jumps.update(long_steps[speeds[long_steps] > max(MAX_SPEED_WIDTHS * width, TELEPORT_FACTOR * median_speed)])
    fastest = long_steps[speeds[long_steps].argmax()]
    start = (x[0], y[0]) if trial.start is None else trial.city.points[trial.start]
    lands_on_start = dist(start, (x[fastest + 1], y[fastest + 1])) <= width / 2
    if lands_on_start and speeds[fastest] > TELEPORT_FACTOR * np.delete(speeds, fastest).max():
        jumps.add(fastest)
    return [known_indices[i + 1] for i in sorted(jumps)]


def find_runs(city: City, subtracks: Sequence[Track]) -> list[list[Visit]]:
    """Return the runs of visits to adjacent intersections. No run spans a teleport, and an arena has none."""
    if city.is_arena:
        return []
    visits = (find_visits(city, np.column_stack([x, y]), time) for time, x, y, _ in subtracks)
    return [run for subtrack_visits in visits for run in split_runs(city, subtrack_visits)]


def find_stops(city: City, track: Track) -> NDArray[np.float64]:
    """Return the duration of each stop, in seconds."""
    time, x, y, _ = downsample_track(track)
    is_still = np.hypot(np.diff(x), np.diff(y)) < STOP_SPEED_WIDTHS * city.street_width * np.diff(time)
    begins, ends = np.flatnonzero(np.diff(is_still, prepend=False, append=False)).reshape(-1, 2).T
    durations = time[ends] - time[begins]
    return durations[durations >= MIN_STOP_SECONDS - 1e-6]


def measure_scanning(track: Track, visits: Sequence[Visit]) -> NDArray[np.float64]:
    """Return, for each visit, the total head rotation minus the net rotation from entry to exit, in degrees."""
    time, _, _, heading = downsample_track(slice_track(track, np.isfinite(track.heading)))
    if not len(time) or not visits:
        return np.full(len(visits), np.nan)
    turns = np.append(0, compute_turn_angle(heading[:-1], heading[1:]))  # type: ignore[arg-type]
    spans = np.array([(visit.entered, visit.left) for visit in visits])
    total, net = (np.diff(np.interp(spans, time, turned.cumsum()))[:, 0] for turned in (np.abs(turns), turns))
    return (total - np.abs(net)).round(6).clip(0)


def measure_off_street(city: City, points: Points) -> float:
    """Return the fraction of `points` that lie outside the walkable area.

    Single points are tested only in those chunks of the track whose bounding box is not entirely walkable.
    """
    starts, geometry = np.arange(0, len(points), _CHUNK_SIZE), city.geometry
    low, high = np.minimum.reduceat(points.T, starts, axis=1), np.maximum.reduceat(points.T, starts, axis=1)
    is_clear = shapely.contains_properly(geometry.walkable, shapely.box(*(low - 1e-9), *(high + 1e-9)))
    if is_clear.all():
        return 0.0
    x, y = points[np.repeat(~is_clear, _CHUNK_SIZE)[: len(points)]].T
    return 1 - (len(points) - int(np.count_nonzero(~geometry.is_walkable(x, y)))) / len(points)


def resample_polyline(points: Points, spacing: float) -> Points:
    """Return points at intervals of `spacing` along a polyline, and the polyline's end."""
    distances = np.append(0, np.sqrt(np.diff(points[:, 0]) ** 2 + np.diff(points[:, 1]) ** 2).cumsum())
    sample_distances = np.append(np.arange(0, distances[-1], max(spacing, distances[-1] / _MAX_POINTS)), distances[-1])
    return np.column_stack([np.interp(sample_distances, distances, values) for values in points.T])


def measure_frechet(city: City, route: Route, points: Points) -> float:
    """Return the Fréchet distance from `points` to the route's centre line, after resampling both."""
    from cosmopolis.measures.frechet import frechet

    spacing = SPACING_WIDTHS * city.street_width
    return frechet(resample_polyline(city.trace_path(route.path), spacing), resample_polyline(points, spacing))


def measure_path_frechet(city: City, route: Route, path: Sequence[int]) -> float:
    """Return the Fréchet distance of a centre-line path. It is straight between vertices, so it needs fewer points."""
    from cosmopolis.measures.frechet import frechet

    return round(frechet(_subdivide_path(city, route.path), _subdivide_path(city, path)), 9)


def _subdivide_path(city: City, path: Sequence[int]) -> Points:
    """Return the vertices, and an odd number of points between each two, at most half a street width apart."""
    corners = city.trace_path(path)
    steps = np.diff(corners, axis=0)
    pieces = 2 * np.ceil(np.hypot(*steps.T) / city.street_width - 1e-9).clip(1).astype(int)
    return np.vstack([corners[:1], corners[0] + np.repeat(steps / pieces[:, None], pieces, axis=0).cumsum(axis=0)])
