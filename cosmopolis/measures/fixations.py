"""Detect fixations by dispersion (I-DT; Salvucci and Goldberg, 2000), for a viewer who moves."""

from math import atan2, hypot, radians

import numba
import numpy as np
from numpy.typing import NDArray


@numba.njit(cache=True, nogil=True)
def _measure_dispersion(points: NDArray[np.float64], eye: NDArray[np.float64], start: int, stop: int) -> float:
    """Return the horizontal plus the vertical extent, in radians, of `points[start:stop]` as seen from `eye`."""
    x, y, z = points[start, 0] - eye[0], points[start, 1] - eye[1], points[start, 2] - eye[2]
    bearing, elevation = atan2(x, y), atan2(z, hypot(x, y))
    sin_bearing, cos_bearing = np.sin(bearing), np.cos(bearing)
    sin_elevation, cos_elevation = np.sin(elevation), np.cos(elevation)
    left = right = bottom = top = 0.0
    for index in range(start + 1, stop):
        x, y, z = points[index, 0] - eye[0], points[index, 1] - eye[1], points[index, 2] - eye[2]
        level = x * sin_bearing + y * cos_bearing
        depth = level * cos_elevation + z * sin_elevation
        if depth <= 0:
            return np.inf
        # The slopes in the image plane of the first point. Only their extremes are converted to angles.
        across, up = (x * cos_bearing - y * sin_bearing) / depth, (z * cos_elevation - level * sin_elevation) / depth
        left, right, bottom, top = min(left, across), max(right, across), min(bottom, up), max(top, up)
    return atan2(right, 1.0) - atan2(left, 1.0) + atan2(top, 1.0) - atan2(bottom, 1.0)


@numba.njit(cache=True, nogil=True)
def _find_windows(
    points: NDArray[np.float64], eyes: NDArray[np.float64], min_count: int, threshold: float
) -> list[tuple[int, int]]:
    windows = []
    start, count = 0, len(points)
    while start + min_count <= count:
        stop = start + min_count
        if _measure_dispersion(points, eyes[stop - 1], start, stop) > threshold:
            start += 1
            continue
        while stop < count and _measure_dispersion(points, eyes[stop - 1], start, stop) < threshold:
            stop += 1
        windows.append((start, stop - 1))
        start = stop
    return windows


def detect_fixations(
    points: NDArray[np.float64], eyes: NDArray[np.float64], interval: float, dispersion: float, min_duration: float
) -> list[tuple[int, int]]:
    """Return the first sample of each fixation, and the sample at which it ends, which belongs to no fixation.

    `points` are consecutive hit points and `eyes` the viewer's positions, `interval` seconds apart. A fixation's points
    stay within `dispersion` degrees, as seen from the latest position, for at least `min_duration` seconds.
    """
    min_count = max(2, round(min_duration / interval))
    return _find_windows(np.ascontiguousarray(points), np.ascontiguousarray(eyes), min_count, radians(dispersion))
