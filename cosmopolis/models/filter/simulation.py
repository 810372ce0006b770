"""Simulate `filter`."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from cosmopolis.models.family import Model
from cosmopolis.models.filter.equations import KERNEL_PARAMETERS, count_state_rows, simulate_walk_batch
from cosmopolis.models.filter.strategies import list_strategies
from cosmopolis.models.parameters import Array
from cosmopolis.models.streets import Indices, tabulate_back_exits
from cosmopolis.study.trial import Trial


def simulate_filter_batch(
    model: Model,
    trial: Trial,
    is_terminal: NDArray[np.bool_],
    move_limit: int,
    viewings: Indices,
    values: Mapping[str, Array],
    rng: np.random.Generator,
    greedy: bool,
) -> Indices:
    """Simulate one navigator for each entry of `viewings`. Return `[navigator, step]` nodes, right-padded with -1."""
    assert trial.start is not None
    city, strategies = trial.city, list_strategies(trial)
    strategy_indices = np.zeros(len(viewings), dtype=int)
    if len(strategies) > 1:
        strategy_indices[values["c"] < (0.5 if greedy else rng.random(len(viewings)))] = 1
    kernel_values = np.column_stack([values[name] for name in KERNEL_PARAMETERS])
    graph, parts = (city.neighbours, tabulate_back_exits(city), is_terminal), []
    for index, strategy in enumerate(strategies):
        rows, sites = np.flatnonzero(strategy_indices == index), strategy.tabulate_sites(np.arange(city.node_count))
        memories = np.tile(np.array(strategy.get_memory(1, model.decides_to_stop(trial)), dtype=float), (len(rows), 1))
        memories[:, 1] = viewings[rows] if strategy.learned_route else 1
        start, state = (trial.start, strategy.get_initial_index(trial.start)), np.zeros(count_state_rows(sites))
        paths = np.full((len(rows), move_limit + 1), -1, dtype=np.int32)
        longest = simulate_walk_batch(sites, graph, start, memories, kernel_values[rows], state, greedy, rng, paths)
        parts.append((rows, paths[:, :longest]))
    visited = np.full((len(viewings), max(paths.shape[1] for _, paths in parts)), -1)
    for rows, paths in parts:
        visited[rows, : paths.shape[1]] = paths
    return visited
