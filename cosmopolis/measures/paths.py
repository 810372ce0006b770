"""Measures of centre-line paths, for participants and navigators alike. Each is vectorized over paths.

`paths` is an array of intersections with one walk to a row, padded on the right with -1. A boolean measure is 1 or
0. A measure is NaN if it needs a route or a goal that the trial lacks, and in an arena, which has no streets.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosmopolis.measures.enclosed_blocks import count_wrong_side
from cosmopolis.measures.shortest import list_goal_nodes
from cosmopolis.measures.walk import Walk
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City
from cosmopolis.world.route import Route, compute_quadrant

PATH_MEASURES = (
    "success", "goal_visited", "exact", "end_error", "moves", "graph_length", "graph_normalized_length",
    "first_deviation", "wrong_turns", "edit_distance", "wrong_side_blocks", "revisits",
)  # fmt: skip
_UNDEFINED_WITH_GAPS = (
    "graph_length",
    "graph_normalized_length",
    "first_deviation",
    "edit_distance",
    "wrong_side_blocks",
)

Paths = NDArray[np.int64]
Measures = dict[str, NDArray[np.float64]]


def measure_walks(walks: Sequence[Walk]) -> Measures:
    """Return the measures of walks on any trials, in the order of `walks`."""
    measures = {name: np.full(len(walks), np.nan) for name in PATH_MEASURES}
    for indices, paths, gaps in group_walks_by_task(walks):
        for name, values in measure_paths(walks[indices[0]].trial, paths, gaps).items():
            measures[name][indices] = values
    measures["graph_normalized_length"][[walk.cut_to_goal for walk in walks]] = np.nan
    return measures


def group_walks_by_task(walks: Sequence[Walk]) -> Iterator[tuple[list[int], Paths, NDArray[np.bool_]]]:
    """Yield the indices, padded paths and gap mask of each group of walks that share a route and goal."""
    indices_by_task = defaultdict(list)
    for index, walk in enumerate(walks):
        trial, size = walk.trial, sum(map(len, walk.runs))
        # Walks of very different lengths are grouped separately, so that one long walk does not pad all the others.
        indices_by_task[
            trial.city, trial.route, trial.goal, trial.goal_point, trial.end, size.bit_length() // 2
        ].append(index)
    for indices in indices_by_task.values():
        yield indices, *_pad_walks([walks[index].runs for index in indices])


def _pad_walks(walks: Sequence[Sequence[Sequence[int]]]) -> tuple[Paths, NDArray[np.bool_]]:
    sizes = np.array([sum(map(len, runs)) for runs in walks])
    paths = np.full((len(walks), max(2, sizes.max())), -1)
    paths[np.arange(paths.shape[1]) < sizes[:, None]] = list(chain.from_iterable(chain.from_iterable(walks)))
    gaps = np.zeros_like(paths[:, 1:], dtype=bool)
    for row, runs in enumerate(walks):
        if len(runs) > 1:
            gaps[row, np.cumsum([len(run) for run in runs[:-1]]) - 1] = True
    return paths, gaps


def measure_paths(trial: Trial, paths: ArrayLike, gaps: NDArray[np.bool_] | None = None) -> Measures:
    """Return the measures of walks on one trial. Those that need every move are NaN for a walk with a gap."""
    paths = np.asarray(paths, dtype=np.int64)
    if paths.shape[1] < 2:
        paths = np.pad(paths, ((0, 0), (0, 2 - paths.shape[1])), constant_values=-1)
    city, route = trial.city, trial.route
    if city.is_arena:
        return {name: np.full(len(paths), np.nan) for name in PATH_MEASURES}
    gaps = np.zeros_like(paths[:, 1:], dtype=bool) if gaps is None else gaps
    sources, targets = paths[:, :-1], paths[:, 1:]
    moved = (targets >= 0) & ~gaps
    exits = city.find_exits(sources, targets)
    lengths = np.where(moved, city.lengths[sources, exits], 0)
    sorted_paths = np.sort(paths, axis=1)

    computed = {
        "moves": moved.sum(axis=1),
        "graph_length": lengths.sum(axis=1),
        "revisits": ((sorted_paths[:, 1:] == sorted_paths[:, :-1]) & (sorted_paths[:, 1:] >= 0)).sum(axis=1),
    }
    if trial.goal is not None:
        computed |= _measure_against_goal(trial, trial.goal, paths, lengths)
    if route:
        computed |= _measure_against_route(city, route, paths, np.where(moved, exits, -1))
    measures = {name: np.full(len(paths), computed.get(name, np.nan), dtype=float) for name in PATH_MEASURES}
    for name in _UNDEFINED_WITH_GAPS:
        measures[name][gaps.any(axis=1)] = np.nan
    return measures


def is_on_route(city: City, route: Route, sources: Paths, exits: Paths) -> NDArray[np.bool_]:
    """Return whether each directed move belongs to the route."""
    belongs = np.zeros(city.neighbours.shape, dtype=bool)
    belongs[route.path[:-1], route.exits] = True
    return belongs[sources, exits]


def compute_actions(city: City, route: Route | None, sources: ArrayLike, exits: ArrayLike) -> Paths:
    """Return each move's index in ACTIONS: the quadrant of its bearing from the route's first, or else from north."""
    return _tabulate_actions(city.open_graph, route.bearings[0] if route else 0.0)[
        np.asarray(sources), np.asarray(exits)
    ]


@lru_cache(maxsize=64)
def _tabulate_actions(city: City, up_bearing: float) -> Paths:
    return compute_quadrant(np.nan_to_num(city.bearings) - up_bearing)


def _measure_against_goal(trial: Trial, goal: int, paths: Paths, lengths: NDArray) -> dict[str, NDArray]:
    city = trial.city
    visit_counts = (paths >= 0).sum(axis=1)
    last = paths[np.arange(len(paths)), visit_counts - 1]
    goal_nodes = list_goal_nodes(trial)
    is_arrival = np.isin(paths, goal_nodes)
    if trial.is_loop:  # The initial visit to the start is not an arrival at the goal.
        is_arrival[:, 0] = False
    visited = is_arrival.any(axis=1)
    distance = np.min([city.get_distances_to(goal_node) for goal_node in goal_nodes], axis=0)
    shortest = distance[paths[:, 0]]
    shortest[(visit_counts == 0) | (shortest == 0) | np.isinf(shortest)] = np.nan
    with np.errstate(invalid="ignore"):
        detours = lengths + distance[paths[:, 1:]] - distance[paths[:, :-1]]
    return {
        "success": visited & np.isin(last, goal_nodes) if trial.end == "button" else visited,
        "goal_visited": visited,
        "end_error": np.where(visit_counts, np.hypot(*(city.xy[last] - trial.target).T), np.nan),
        "graph_normalized_length": lengths.sum(axis=1) / shortest,
        "wrong_turns": ((lengths > 0) & (detours > 1e-6)).sum(axis=1),
    }


def _measure_against_route(city: City, route: Route, paths: Paths, exits: Paths) -> dict[str, NDArray]:
    moved, sources = exits >= 0, paths[:, :-1]
    learned = np.full(max(paths.shape[1], len(route.path)), -1)
    learned[: len(route.path)] = route.path
    differs = paths != learned[: paths.shape[1]]
    deviates = moved & (differs[:, 1:] | differs[:, :-1])
    leaves = moved & np.isin(sources, route.path) & ~is_on_route(city, route, sources, exits)
    learned_actions = compute_actions(city, route, route.path[:-1], route.exits).tolist()
    actions = np.where(moved, compute_actions(city, route, sources, exits), -1)
    return {
        "exact": ~differs.any(axis=1) & (moved.sum(axis=1) == len(route.exits)),
        "first_deviation": np.where(deviates.any(axis=1), deviates.argmax(axis=1) + 1, np.nan),
        "wrong_turns": leaves.sum(axis=1),
        "edit_distance": _compute_edit_distance(learned_actions, actions),
        "wrong_side_blocks": count_wrong_side(city, route, paths),
    }


def _compute_edit_distance(learned: Sequence[int], walked: Paths) -> NDArray[np.int32]:
    """Return the Levenshtein distance from `learned` to each row of `walked`, ignoring its padding."""
    actions = np.ascontiguousarray(walked.T)
    positions = np.arange(len(actions) + 1, dtype=np.int32)[:, None]
    costs = np.repeat(positions, len(walked), axis=1)
    for action in learned:
        costs[1:] = np.minimum(costs[1:] + 1, costs[:-1] + (actions != action))
        costs[0] += 1
        costs = np.minimum.accumulate(costs - positions) + positions
    return costs[(walked >= 0).sum(axis=1), np.arange(len(walked))]
