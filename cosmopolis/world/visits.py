"""Detect the intersections that a track visits.

A visit occurs when the track, taken as line segments, enters an intersection's junction area. Starting inside
one is a visit, and consecutive visits to one intersection are merged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from cosmopolis.world.city import City

_Floats = NDArray[np.float64]


class Visit(NamedTuple):
    intersection: int
    entered: float
    left: float
    """`entered` is the time of the first entry, and `left` that of the last exit or of the track's end."""
    peeks: int
    """The number of times that the track went more than half a street width beyond the junction area and returned."""


def find_visits(city: City, points: ArrayLike, time: ArrayLike | None = None) -> list[Visit]:
    """Return the visits of an n × 2 track. Segments with a missing (NaN) end are skipped.

    If `time` is None, times are fractional sample indices.
    """
    track = np.asarray(points, dtype=float).reshape(-1, 2)
    nodes, entries, exits = city.geometry.junction_index.find_stays(track)
    if not len(nodes):
        return []
    entered, left = (
        (entries, exits) if time is None else _interpolate_times(np.asarray(time, dtype=float), entries, exits)
    )
    visits: list[Visit] = []
    for index, (node, entry_time, exit_time) in enumerate(
        zip(nodes.tolist(), entered.tolist(), left.tolist(), strict=True)
    ):
        if visits and visits[-1].intersection == node:
            peeked = _is_peek(city, node, track[int(exits[index - 1]) + 1 : int(entries[index]) + 1])
            visits[-1] = Visit(node, visits[-1].entered, exit_time, visits[-1].peeks + peeked)
        else:
            visits.append(Visit(node, entry_time, exit_time, 0))
    return visits


def split_runs(city: City, visits: Sequence[Visit]) -> list[list[Visit]]:
    """Split `visits` at gaps, into runs of adjacent intersections. Each move within a run is a decision."""
    runs: list[list[Visit]] = []
    neighbours: list[int] = []
    for visit in visits:
        if visit.intersection not in neighbours:
            runs.append([])
        runs[-1].append(visit)
        neighbours = city.neighbours[visit.intersection].tolist()
    return runs


def _is_peek(city: City, node: int, points: _Floats) -> bool:
    """Return whether any of `points` is more than half a street width outside the junction area of `node`."""
    x, y = points[np.isfinite(points).all(axis=1)].T
    if not len(x):
        return False
    surroundings = city.geometry.junctions[node].buffer(city.street_width / 2, join_style="mitre")
    return not shapely.intersects_xy(surroundings, x, y).all()


def _interpolate_times(time: _Floats, entries: _Floats, exits: _Floats) -> _Floats:
    """Convert the fractional sample indices `entries` and `exits` to times."""
    integer_parts, fractions = np.divmod(np.stack([entries, exits]), 1)
    indices = integer_parts.astype(np.intp)
    return time[indices] + fractions * (time[np.minimum(indices + 1, len(time) - 1)] - time[indices])
