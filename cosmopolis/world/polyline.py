"""Lengths, directions and interpolation of polylines."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Polyline = NDArray[np.float64]
"""A k × 2 array of points in metres."""


def compute_bearings(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the direction of each (east, north) vector on the last axis, in degrees in [0, 360)."""
    return np.degrees(np.arctan2(vectors[..., 0], vectors[..., 1])) % 360 % 360


def wrap_angle(angle: ArrayLike) -> Any:
    """Wrap degrees to (-180, 180], for a scalar or an array.

    Rounding gives angles such as 0, 45 and 180 their exact values, whatever the orientation of the city.
    """
    return 180 - np.round(180 - np.asarray(angle, dtype=float), 8) % 360


def measure_polyline(polyline: Polyline) -> NDArray[np.float64]:
    """Return the distance along `polyline` to each of its points."""
    return np.append(0.0, np.hypot(*np.diff(polyline, axis=0).T).cumsum())


def interpolate_polyline(polyline: Polyline, distance: float) -> tuple[float, float, float]:
    """Return x, y and the heading in degrees at `distance` along `polyline`, clamped to its ends."""
    distances = measure_polyline(polyline)
    segment = int(distances[1:-1].searchsorted(distance, side="right"))
    x, y = (float(np.interp(distance, distances, values)) for values in polyline.T)
    return x, y, float(compute_bearings(polyline[segment + 1] - polyline[segment]))


def compute_vertex_angles(polyline: Polyline) -> NDArray[np.float64]:
    """Return the turn at each inner point in degrees, in (-180, 180]. Clockwise is positive."""
    return wrap_angle(np.diff(compute_bearings(np.diff(polyline, axis=0))))


def remove_collinear_points(polyline: Polyline) -> Polyline:
    """Return the ends of `polyline` and the points at which it turns."""
    if len(polyline) < 3:
        return polyline
    return polyline[np.concatenate([[True], np.abs(compute_vertex_angles(polyline)) > 1e-6, [True]])]


def shorten_polyline(polyline: Polyline, distance: float) -> Polyline:
    """Return `polyline` without its last `distance` metres."""
    if not distance:
        return polyline
    distances = measure_polyline(polyline)
    length = distances[-1] - distance
    return np.vstack([polyline[distances < length - 1e-6], interpolate_polyline(polyline, length)[:2]])
