"""Measures of a detour, from the sample at which the barrier of a closed street is first seen."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from math import dist
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from cosmopolis.measures.shortest import list_goal_nodes, measure_shortest
from cosmopolis.measures.tracks import downsample_track, drop_missing, measure_length, slice_track
from cosmopolis.recording.attempts import Track
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City
from cosmopolis.world.landmarks import RECOGNITION_RANGE
from cosmopolis.world.pose import compute_turn_angle
from cosmopolis.world.visits import Visit
from cosmopolis.world.walls import Walls

MIN_VISUAL_ANGLE = 5.0
"""Degrees that a barrier's width must subtend. A barrier in a side street is foreshortened until the walker is near."""
MAX_ECCENTRICITY = 45.0
"""Degrees between the head's heading and the barrier's centre."""
_WALL_OFFSET = 0.01
"""Street widths by which a barrier's centre is moved into the walkable area, so that a sight line can reach it."""


class Barrier(NamedTuple):
    """The wall across one end of a closed street."""

    centre: NDArray[np.float64]
    edges: NDArray[np.float64]
    """Its two ends, as a 2 × 2 array."""


@lru_cache(maxsize=32)
def list_barriers(city: City) -> list[Barrier]:
    """Return a barrier wherever the centre line of a closed street leaves the walkable area."""
    barriers = []
    for street in sorted(set(city.open_graph.streets) - set(city.streets)):
        for source_node, target_node in (street, street[::-1]):
            line = shapely.LineString(city.get_polyline(source_node, target_node))
            blocked_points = shapely.points(shapely.get_coordinates(line.difference(city.geometry.walkable)))
            distance = shapely.line_locate_point(line, blocked_points).min(initial=np.inf)
            if 0 < distance < np.inf:
                offset = distance - _WALL_OFFSET * city.street_width
                x, y, heading = city.interpolate_street(source_node, target_node, offset)
                right = np.array([np.cos(np.radians(heading)), -np.sin(np.radians(heading))])
                half_widths = np.array([[-0.5], [0.5]]) * city.get_width(source_node, target_node)
                barriers.append(Barrier(np.array([x, y]), (x, y) + half_widths * right))
    return barriers


def find_barrier_sighting(city: City, track: Track) -> float | None:
    """Return the time of the first sample from which a barrier is ahead, unoccluded, large enough and within range."""
    time, x, y, heading = downsample_track(drop_missing(track))
    walls, sighting_times = Walls(city), []
    for centre, edges in list_barriers(city):
        bearing, left, right = (np.degrees(np.arctan2(east - x, north - y)) for east, north in (centre, *edges))
        is_in_view = (
            (np.abs(compute_turn_angle(heading, bearing)) <= MAX_ECCENTRICITY)  # type: ignore[arg-type]
            & (np.abs(compute_turn_angle(left, right)) >= MIN_VISUAL_ANGLE)
            & (np.hypot(centre[0] - x, centre[1] - y) <= RECOGNITION_RANGE * city.haze)
        )
        visible = (time[i] for i in np.flatnonzero(is_in_view) if walls.has_line_of_sight(x[i], y[i], *centre))
        sighting_times.append(next(visible, np.inf))
    first_time = min(sighting_times, default=np.inf)
    return float(first_time) if first_time < np.inf else None


def measure_detour(trial: Trial, track: Track, runs: Sequence[Sequence[Visit]]) -> dict[str, float]:
    """Return the detour columns of `trials`, or none if no barrier was seen."""
    sighting_time = find_barrier_sighting(trial.city, track)
    if sighting_time is None:
        return {}
    remainder = drop_missing(slice_track(track, track.time >= sighting_time))
    shortest_length = measure_shortest(trial, (float(remainder.x[0]), float(remainder.y[0])))
    # A walk ends on entering the goal's area, and the shortest way at its centre.
    final_distance = dist((remainder.x[-1], remainder.y[-1]), trial.target)
    moves = (move for run in runs for move in pairwise(run) if move[0].left >= sighting_time)
    return {
        "barrier_seen": sighting_time,
        "detour_excess_length": measure_length(remainder) + final_distance - shortest_length,
        "detour_first_choice": next((_is_on_shortest_path(trial, *move) for move in moves), np.nan),
    }


def _is_on_shortest_path(trial: Trial, source: Visit, target: Visit) -> bool:
    city, nodes = trial.city, (source.intersection, target.intersection)
    distances = np.min([city.get_distances_to(goal_node) for goal_node in list_goal_nodes(trial)], axis=0)
    return bool(city.compute_path_length(nodes) + distances[nodes[1]] <= distances[nodes[0]] + 1e-6)
