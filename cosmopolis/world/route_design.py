"""The metrics by which routes are matched."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmopolis.world.city import CLOSED, City
from cosmopolis.world.route import Route


class RouteMetrics(NamedTuple):
    route: str
    corners: str
    moves: int
    length: float
    turns: int
    detour: float
    """The length divided by the shortest length. At 1, route memory and heading for the goal predict the same path."""
    forced: int
    """The number of moves whose only alternative is to turn back."""
    overlap: float
    """The largest fraction of the route's streets that one other route also uses."""


def _get_street_set(route: Route) -> set[frozenset[int]]:
    return set(map(frozenset, pairwise(route.path)))


def count_forced_moves(city: City, paths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the number of moves without a choice in each row of nodes of `paths`."""
    degrees = (city.neighbours != CLOSED).sum(axis=1)[paths[:, :-1]]
    return (degrees[:, 0] == 1) + (degrees[:, 1:] <= 2).sum(axis=1)


def compute_route_lengths(city: City, path: Sequence[int]) -> tuple[float, float]:
    """Return the length of `path`, and that of the shortest path between its ends, in metres."""
    return city.compute_path_length(path), float(city.get_distances_to(path[-1])[path[0]])


def compute_route_metrics(city: City, routes: Mapping[str, Route]) -> list[RouteMetrics]:
    """Compute the metrics of each route."""
    streets = {name: _get_street_set(route) for name, route in routes.items()}
    metrics = []
    for name, route in routes.items():
        length, shortest = compute_route_lengths(city, route.path)
        shared = max((len(streets[name] & streets[other]) for other in routes if other != name), default=0)
        metrics.append(
            RouteMetrics(
                route=name,
                corners=route.format_corners(city),
                moves=len(route.exits),
                length=length,
                turns=route.turn_count,
                detour=length / shortest if shortest else float("nan"),
                forced=count_forced_moves(city, np.array([route.path])).item(),
                overlap=shared / len(streets[name]),
            )
        )
    return metrics
