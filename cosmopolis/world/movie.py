"""The smooth camera path that shows a route, as a function of time."""

from itertools import pairwise
from math import pi, radians, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmopolis.world.city import City
from cosmopolis.world.polyline import (
    Polyline,
    compute_bearings,
    compute_vertex_angles,
    remove_collinear_points,
    shorten_polyline,
)
from cosmopolis.world.pose import wrap_heading
from cosmopolis.world.route import MAX_STRAIGHT_ANGLE, Route

_SAMPLE_INTERVAL = 0.02
_TURN_RAMP_TIME = 0.6
"""The time in seconds over which the turn rate ramps up and down."""
_MAX_CUT_WIDTHS = 0.4
"""The largest distance from a corner at which its arc begins, in street widths."""

_Floats = NDArray[np.float64]


class _Segment(NamedTuple):
    """A straight line, an arc, or a rotation in place. Angles are in radians, and the heading is not wrapped."""

    start: _Floats
    heading: float
    length: float
    angle: float


class Movie:
    """A camera path: along centre lines, on an arc at each corner and bend, and in place for a U-turn.

    The speed is at most `speed` (m/s), and changes by at most `acceleration` (m/s²). Every turn at a corner peaks at
    `turn_rate` (degrees/s); in a narrow street the camera slows down to keep that rate. Gentle bends turn more slowly.
    The camera stops `stop_distance` metres before the route's end, which must be less than its last street's length.
    """

    def __init__(
        self, city: City, route: Route, speed: float, acceleration: float, turn_rate: float, stop_distance: float = 0.0
    ) -> None:
        polyline = remove_collinear_points(shorten_polyline(city.trace_path(route.path), stop_distance))
        rate = radians(turn_rate)
        width = min(city.get_width(*move) for move in pairwise(route.path))
        # The second bound leaves room to reach the corner's speed from rest on the shortest leg.
        shortest_leg = max(np.hypot(*np.diff(polyline, axis=0).T).min(), width)
        corner_radius = min(speed, sqrt(acceleration * shortest_leg)) / rate
        segments = _round_corners(polyline, corner_radius, _MAX_CUT_WIDTHS * width)
        max_speeds = [min(speed, rate * s.length / abs(s.angle)) if s.angle else speed for s in segments]
        speeds = _compute_boundary_speeds([segment.length for segment in segments], max_speeds, acceleration)

        parts, self.duration = [], 0.0
        for segment, max_speed, (entry_speed, exit_speed) in zip(segments, max_speeds, pairwise(speeds), strict=True):
            if segment.length:
                time, fractions = _sample_trapezoid(segment.length, (entry_speed, max_speed, exit_speed), acceleration)
            else:
                time, fractions = np.array([0, abs(segment.angle) / rate]), np.array([0.0, 1.0])
            parts.append(np.column_stack([self.duration + time, _interpolate_segment(segment, fractions)]))
            self.duration += float(time[-1])

        samples = np.concatenate(parts)
        times = np.arange(0, self.duration + 2 * _SAMPLE_INTERVAL, _SAMPLE_INTERVAL)
        x, y, headings = (np.interp(times, samples[:, 0], samples[:, column]) for column in (1, 2, 3))
        half_window = round(min(_TURN_RAMP_TIME, 45 / turn_rate) / _SAMPLE_INTERVAL / 2)
        headings = np.convolve(
            np.pad(headings, half_window, "edge"), np.full(2 * half_window + 1, 1 / (2 * half_window + 1)), "valid"
        )
        self._table = np.column_stack([x, y, headings])

    def get_pose(self, time: float) -> tuple[float, float, float]:
        """Return x and y in metres and the heading in degrees at `time` in seconds, clamped to the duration."""
        index, fraction = divmod(min(max(time, 0.0), self.duration) / _SAMPLE_INTERVAL, 1)
        (x0, y0, h0), (x1, y1, h1) = self._table[int(index) : int(index) + 2].tolist()
        return x0 + fraction * (x1 - x0), y0 + fraction * (y1 - y0), wrap_heading(h0 + fraction * (h1 - h0))


def _round_corners(polyline: Polyline, corner_radius: float, max_cut: float) -> list[_Segment]:
    """Replace each vertex by a tangent arc that begins at most `max_cut` before it, and within half of each leg.

    The radius at a turn is at most `corner_radius`. At a gentle bend it is as large as possible.
    """
    legs, angles = np.diff(polyline, axis=0), np.radians(compute_vertex_angles(polyline))
    lengths, tangents = np.hypot(*legs.T), np.tan(np.abs(angles) / 2)
    cuts = np.minimum(np.minimum(lengths[:-1], lengths[1:]) / 2, max_cut)
    cuts = np.where(np.abs(angles) > radians(MAX_STRAIGHT_ANGLE), np.minimum(cuts, corner_radius * tangents), cuts)
    cuts = np.pad(np.where(angles == pi, 0, cuts), 1)
    segments, heading = [], radians(compute_bearings(legs[0]))
    for leg, (direction, length) in enumerate(zip(legs / lengths[:, None], lengths, strict=True)):
        if (straight_length := length - cuts[leg] - cuts[leg + 1]) > 1e-9:
            segments.append(_Segment(polyline[leg] + cuts[leg] * direction, heading, straight_length, 0.0))
        if leg < len(angles):
            arc_length = cuts[leg + 1] / tangents[leg] * abs(angles[leg])
            segments.append(_Segment(polyline[leg + 1] - cuts[leg + 1] * direction, heading, arc_length, angles[leg]))
            heading += angles[leg]
    return segments


def _compute_boundary_speeds(lengths: list[float], max_speeds: list[float], acceleration: float) -> list[float]:
    """Return the highest speed at each end of each segment that `acceleration` allows, from rest to rest."""
    speeds = [0.0, *map(min, pairwise(max_speeds)), 0.0]
    for index, length in enumerate(lengths):
        speeds[index + 1] = min(speeds[index + 1], sqrt(speeds[index] ** 2 + 2 * acceleration * length))
    for index, length in reversed(list(enumerate(lengths))):
        speeds[index] = min(speeds[index], sqrt(speeds[index + 1] ** 2 + 2 * acceleration * length))
    return speeds


def _sample_trapezoid(
    length: float, speeds: tuple[float, float, float], acceleration: float
) -> tuple[_Floats, _Floats]:
    """Return times, and the fraction of `length` covered at each. `speeds` are the entry, maximum and exit speeds."""
    entry_speed, max_speed, exit_speed = speeds
    peak_speed = min(max_speed, sqrt(acceleration * length + (entry_speed**2 + exit_speed**2) / 2))
    acceleration_time = (peak_speed - entry_speed) / acceleration
    deceleration_time = (peak_speed - exit_speed) / acceleration
    duration = (length + acceleration * (acceleration_time**2 + deceleration_time**2) / 2) / peak_speed
    time = np.linspace(0, duration, int(duration / _SAMPLE_INTERVAL * 8) + 2)
    ramp_terms = (
        acceleration_time**2
        - np.maximum(acceleration_time - time, 0) ** 2
        + np.maximum(time - duration + deceleration_time, 0) ** 2
    )
    return time, (peak_speed * time - acceleration * ramp_terms / 2) / length


def _interpolate_segment(segment: _Segment, fractions: _Floats) -> _Floats:
    """Return rows of x, y and the heading in degrees at `fractions` of the segment."""
    half_angles = segment.angle * fractions / 2
    chords, directions = segment.length * fractions * np.sinc(half_angles / pi), segment.heading + half_angles
    x, y = segment.start[0] + chords * np.sin(directions), segment.start[1] + chords * np.cos(directions)
    return np.column_stack([x, y, np.degrees(directions + half_angles)])
