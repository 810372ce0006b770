"""Shortest paths along street centre lines, including paths between points that are not intersections."""

from typing import NamedTuple

import numpy as np
import shapely

from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City, Point
from cosmopolis.world.polyline import measure_polyline


class _Projection(NamedTuple):
    """A point on a centre line: the street's nodes, or one node, and the distance along the street to each."""

    nodes: tuple[int, ...]
    distances: tuple[float, ...]


def measure_shortest(trial: Trial, first: Point | None = None) -> float:
    """Return the shortest length along street centre lines from the start to the goal, or NaN if there is none.

    `first` is where a track begins, which need not be the trial's start. A start or goal that is not an intersection
    is projected onto the nearest point of the nearest street. In an arena, the path is the shortest inside the walls.
    """
    city = trial.city
    start = first or (None if trial.start is None else city.points[trial.start])
    if trial.goal is None or start is None:
        return np.nan
    if city.is_arena:
        length = measure_polyline(city.geometry.find_walkable_path(start, trial.target))[-1]
    else:
        origins, targets = _project_onto_streets(city, start), _project_onto_streets(city, trial.target)
        length = min(_measure_between(city, origin, target) for origin in origins for target in targets)
    return float(length) if 0 < length < np.inf else np.nan


def _measure_between(city: City, origin: _Projection, target: _Projection) -> float:
    lengths = [
        origin_distance + city.get_distances_to(target_node)[origin_node] + target_distance
        for origin_node, origin_distance in zip(*origin, strict=True)
        for target_node, target_distance in zip(*target, strict=True)
    ]
    if origin.nodes == target.nodes:
        lengths.append(abs(origin.distances[0] - target.distances[0]))
    return min(lengths)


def list_goal_nodes(trial: Trial) -> list[int]:
    """Return the intersections that count as arrival: the goal, and the ends of a point goal's nearest streets."""
    projections = _project_onto_streets(trial.city, trial.goal_point) if trial.goal_point else []
    return [
        node for nodes in ([trial.goal], *(nodes for nodes, _ in projections)) for node in nodes if node is not None
    ]


def _project_onto_streets(city: City, point: Point) -> list[_Projection]:
    """Return the nearest centre-line points. Inside a junction area, return its node."""
    if (node := city.find_junction_node(*point)) is not None:
        return [_Projection((node,), (0.0,))]
    lines, position = city.geometry.centre_lines, shapely.points(point)
    distances = shapely.distance(lines, position)
    streets = np.flatnonzero(np.isclose(distances, distances.min(initial=np.inf)))
    return [
        _Projection(city.streets[street], (offset, city.street_lengths[street] - offset))
        for street, offset in zip(streets, shapely.line_locate_point(lines[streets], position), strict=True)
    ]
