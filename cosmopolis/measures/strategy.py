"""Strategy coding for the Dual Solution Paradigm: the candidate path that is nearest to a walk by Fréchet distance."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import shapely

from cosmopolis.measures.tracks import SPACING_WIDTHS, resample_polyline
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City
from cosmopolis.world.graph import CLOSED
from cosmopolis.world.polyline import Polyline, measure_polyline
from cosmopolis.world.route import Route

STRATEGIES = ("shortcut", "learned", "reversed", "other", "failed")
SHORTCUT_TOLERANCE = 0.1
"""The fraction by which a walk may exceed the shortest length and be a candidate shortcut itself."""

Path = tuple[int, ...]


class StrategyCode(NamedTuple):
    strategy: str
    distance: float
    """The Fréchet distance to the nearest candidate, in metres."""


def compute_strategy_threshold(city: City) -> float:
    """Return the Fréchet distance in metres above which a walk is `other`: the median length of a street."""
    return float(np.median(city.open_graph.street_lengths))


@lru_cache(maxsize=4096)
def classify_strategy(city: City, route: Route, start: int, goal: int, runs: tuple[Path, ...]) -> StrategyCode:
    """Classify a successful walk, given as runs of adjacent nodes. A straight line bridges each gap between runs.

    Of equally near candidates, the one whose length is nearest to the walk's is taken, and then the route's.
    """
    from cosmopolis.measures.frechet import frechet

    walked = np.concatenate([city.trace_path(run) for run in runs if run])
    walked_length, spacing = measure_polyline(walked)[-1], 4 * SPACING_WIDTHS * city.street_width
    walked_points = resample_polyline(walked, spacing)
    candidates = _list_candidates(city, route, start, goal, runs, walked)
    distances = np.array(
        [frechet(resample_polyline(city.trace_path(path), spacing), walked_points) for _, path in candidates]
    )
    # Resampling adds up to `spacing` to a distance, so smaller differences are ties.
    strategy, _ = min(
        (candidates[index] for index in np.flatnonzero(distances <= distances.min() + spacing)),
        key=lambda candidate: round(abs(city.compute_path_length(candidate[1]) - walked_length), 6),
    )
    is_near = distances.min() <= compute_strategy_threshold(city) + spacing
    return StrategyCode(strategy if is_near else "other", float(distances.min()))


def _list_candidates(
    city: City, route: Route, start: int, goal: int, runs: Sequence[Path], walked: Polyline
) -> list[tuple[str, Path]]:
    """Return the ways along the route, and the shortcuts that are shorter than the first of them."""
    ways = [
        (strategy, path)
        for strategy, nodes in (("learned", route.path), ("reversed", route.path[::-1]))
        if (path := _follow_route(city.open_graph, nodes, start, goal))
    ]
    shortcuts = [_find_nearest_shortest_path(city, start, goal, walked)]
    max_length = (1 + SHORTCUT_TOLERANCE) * city.get_distances_to(goal)[start]
    if len(runs) == 1 and (runs[0][0], runs[0][-1]) == (start, goal):
        shortcuts += [runs[0]] * bool(city.compute_path_length(runs[0]) <= max_length)
    route_length = city.compute_path_length(ways[0][1])
    return ways + [("shortcut", path) for path in shortcuts if city.compute_path_length(path) < route_length - 1e-6]


def has_shortcut(city: City, route: Route, start: int, goal: int) -> bool:
    """Return whether a path from `start` to `goal` is shorter than the way along `route`, in both of its directions."""
    ways = (_follow_route(city.open_graph, nodes, start, goal) for nodes in (route.path, route.path[::-1]))
    return bool(city.get_distances_to(goal)[start] < min(map(city.compute_path_length, filter(None, ways))) - 1e-6)


def find_learned_stretch(trial: Trial) -> Route | None:
    """Return the part of a walk's reference route from its start to its goal, if both are on it.

    It runs against the route's direction only if the route does not lead from the start to the goal.
    """
    route, start, goal = trial.reference_route, trial.start, trial.goal
    if not route or start is None or goal is None or start == goal or not {start, goal} <= set(route.path):
        return None
    paths = (_follow_route(trial.city.open_graph, nodes, start, goal) for nodes in (route.path, route.path[::-1]))
    return Route.from_path(trial.city, next(filter(None, paths)))


def _follow_route(city: City, nodes: Path, start: int, goal: int) -> Path | None:
    """Return the shortest way from `start` to `goal` along `nodes` in their order, which wraps round on a loop.

    A start or goal that is off the route is joined to its nearest node of the route by a shortest path.
    """
    entry_node, exit_node = (min(nodes, key=city.get_distances_to(end).__getitem__) for end in (start, goal))
    sequence = nodes + nodes[1:] if nodes[0] == nodes[-1] else nodes
    sections = [
        sequence[index : sequence.index(exit_node, index) + 1]
        for index, node in enumerate(nodes)
        if node == entry_node and exit_node in sequence[index:]
    ]
    if not sections:
        return None
    approach, departure = city.find_shortest_path(start, entry_node), city.find_shortest_path(exit_node, goal)
    return tuple(chain(approach[:-1], min(sections, key=city.compute_path_length), departure[1:]))


def _find_nearest_shortest_path(city: City, start: int, goal: int, walked: Polyline) -> Path:
    """Return the shortest path whose nodes have the least total squared distance from `walked`.

    A grid has exponentially many shortest paths, so this is dynamic programming over their acyclic graph.
    """
    to_goal = city.get_distances_to(goal)
    nodes = np.flatnonzero(city.get_distances_to(start) + to_goal <= to_goal[start] + 1e-6)
    nodes = nodes[np.argsort(to_goal[nodes], kind="stable")]
    costs = shapely.distance(shapely.points(city.xy[nodes]), shapely.multipoints(walked)) ** 2
    best_paths: dict[int, tuple[float, Path]] = {goal: (0.0, (goal,))}
    for node, cost in zip(nodes[1:].tolist(), costs[1:].tolist(), strict=True):
        remaining_cost, remaining_path = min(
            best_paths[neighbour]
            for neighbour, length in zip(city.neighbours[node].tolist(), city.lengths[node], strict=True)
            if neighbour != CLOSED and neighbour in best_paths and length + to_goal[neighbour] <= to_goal[node] + 1e-6
        )
        best_paths[node] = (cost + remaining_cost, (node, *remaining_path))
    return best_paths[start][1]
