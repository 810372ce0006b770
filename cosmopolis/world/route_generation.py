"""Generating routes that are matched in moves, turns, length and detour."""

from collections import Counter, defaultdict
from random import Random

import numpy as np
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.world.city import City
from cosmopolis.world.graph import CLOSED
from cosmopolis.world.route import MAX_MOVES, TURNS, Route, classify_turn
from cosmopolis.world.route_design import compute_route_lengths, count_forced_moves

_STEPS_PER_CANDIDATE = 200
_REFERENCE_COUNT = 40
_DEVIATION_COST = 20
"""A 5% deviation in length or in shortest length costs as much as one forced move."""
_HIDDEN_GOAL_COST = 10

type NodePath = tuple[int, ...]


def generate_routes(
    city: City,
    count: int,
    moves: int,
    turns: int,
    seed: int,
    min_detour: float = 1.0,
    length: float | None = None,
    candidate_count: int = 3000,
) -> list[Route]:
    """Generate `count` routes with exactly `moves` moves and `turns` turns that visit no intersection twice.

    Among `candidate_count` random routes, prefer those with similar lengths and detours, the fewest shared streets and
    the fewest forced moves. `length` is the preferred length in metres.
    """
    if not (1 <= moves <= MAX_MOVES and 0 <= turns < moves and count >= 1):
        raise UserError(
            f"`moves` must be between 1 and {MAX_MOVES}, `turns` between 0 and one less than that, and "
            f"`count` at least 1, got {moves}, {turns} and {count}."
        )
    if length is not None and not 0 < length < np.inf:
        raise UserError(f"`length` must be a positive number of metres, got {length:g}.")
    if city.is_arena:
        raise UserError("Routes follow streets, and this city has none.")
    candidates = {
        path: lengths
        for path in _sample_paths(city, moves, turns, Random(seed), candidate_count)
        if (lengths := compute_route_lengths(city, path))[0] >= min_detour * lengths[1] - 1e-9
    }
    if len(candidates) < count:
        raise UserError(
            f"Found only {len(candidates)} routes of {moves} moves and {turns} turns with a detour of at least "
            f"{min_detour:g} in this city. Change `moves` or `turns`, or enlarge the city."
        )
    paths, length_pairs = np.array(list(candidates)), np.array(list(candidates.values()))
    costs = count_forced_moves(city, paths)
    if not city.grid:  # There a node with two streets is only a point on a street, which nobody can tell as a goal.
        costs += _HIDDEN_GOAL_COST * ((city.neighbours[paths[:, -1]] != CLOSED).sum(axis=1) == 2)
    selections = (
        _select_paths(paths, _DEVIATION_COST * np.abs(length_pairs / reference - 1).sum(axis=1) + costs, count)
        for reference in _list_references(city, list(candidates.values()), length)
    )
    _, indices = min(selections)
    return [Route.from_path(city, tuple(paths[index].tolist())) for index in indices]


def _list_references(
    city: City, length_pairs: list[tuple[float, float]], length: float | None
) -> list[tuple[float, float]]:
    """Return pairs of length and shortest length around which to match the routes."""
    if length is not None:
        nearest_pairs = sorted(length_pairs, key=lambda pair: abs(pair[0] - length))[:_REFERENCE_COUNT]
        return [(length, length * shortest / total) for total, shortest in nearest_pairs]
    # Lengths repeat exactly only on a grid.
    return [Counter(length_pairs).most_common(1)[0][0]] if city.grid else length_pairs[:_REFERENCE_COUNT]


def _select_paths(paths: NDArray[np.int64], costs: NDArray[np.float64], count: int) -> tuple[float, list[int]]:
    """Select `count` rows of `paths` greedily. Return their total cost, with that of overlaps, and their indices."""
    street_keys = np.minimum(paths[:, :-1], paths[:, 1:]) << 32 | np.maximum(paths[:, :-1], paths[:, 1:])
    ends = paths[:, [0, -1]]
    total_cost, indices = 0.0, []
    for _ in range(count):
        indices.append(best := int(costs.argmin()))
        total_cost += costs[best]
        shared_street_counts = np.isin(street_keys, street_keys[best]).sum(axis=1)
        costs = costs + (shared_street_counts**2 / 2 + 2 * np.isin(ends, ends[best]).sum(axis=1))
        costs[best] = np.inf
    return total_cost, indices


def _sample_paths(city: City, moves: int, turns: int, rng: Random, candidate_count: int) -> list[NodePath]:
    """Sample up to `candidate_count` distinct self-avoiding paths, within a budget of steps."""
    neighbours = city.neighbours.tolist()
    continuations = _tabulate_continuations(city)
    paths: dict[NodePath, None] = {}
    budget = _STEPS_PER_CANDIDATE * candidate_count
    while budget > 0 and len(paths) < candidate_count:
        path, first_exit = [rng.randrange(city.node_count)], rng.randrange(city.exit_count)
        turn_indices = set(rng.sample(range(1, moves), turns))
        for move in range(moves):
            if move:
                next_nodes = continuations[path[-2], path[-1], move in turn_indices]
            else:
                next_nodes = [neighbours[path[0]][first_exit]]
            if not (open_nodes := [node for node in next_nodes if node != CLOSED and node not in path]):
                break
            path.append(rng.choice(open_nodes))
        else:
            paths[tuple(path)] = None
        budget -= len(path) + turns // 2
    return list(paths)


def _tabulate_continuations(city: City) -> dict[tuple[int, int, bool], list[int]]:
    """Return the next nodes, clockwise from straight ahead, by previous node, node and whether the move is a turn."""
    is_open = city.neighbours != CLOSED
    nodes, entries, exits = np.nonzero(is_open[:, :, None] & is_open[:, None] & ~np.eye(city.exit_count, dtype=bool))
    previous_nodes, next_nodes = city.neighbours[nodes, entries], city.neighbours[nodes, exits]
    angles = city.compute_turn_angles(previous_nodes, nodes, next_nodes)
    rows = np.column_stack([previous_nodes, nodes, classify_turn(angles) != TURNS.index("straight"), next_nodes])
    continuations = defaultdict(list)
    for previous_node, node, is_turn, next_node in rows[np.argsort(angles % 360, kind="stable")].tolist():
        continuations[previous_node, node, bool(is_turn)].append(next_node)
    return continuations
