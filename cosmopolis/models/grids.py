"""Densities on uniform grids, and the posterior draws that every inference method returns."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cosmopolis.models.parameters import Array

DRAW_COUNT = 2000
_LOG_DENSITY_CUTOFF = -11.0
"""The log density, relative to the peak, below which a grid need not extend."""
_UPSAMPLING_FACTOR = 5
Span = tuple[float, float]


@dataclass(frozen=True)
class Hierarchy:
    """Draws from a hierarchical posterior, on the parameters' scales."""

    participant_effects: Array
    """`[draw, participant, effect]`."""
    coefficients: Array
    """`[draw, between-participant design column, effect]`. The first column is the group mean."""
    spreads: Array
    """`[draw, effect]`."""
    chain_count: int = 0
    """The draw axis is `[iteration, chain]`, flattened. 0 if the draws come from quadrature."""
    converged: bool = True


def log_sum_exp(terms: Array) -> Array:
    """Compute log Σ exp over the first axis. SciPy's input checks take longer than these small sums."""
    peak = terms.max(axis=0)
    return peak + np.log(np.exp(terms - peak).sum(axis=0))


def compute_cell_centres(span: Span, count: int) -> Array:
    """Return the centres of `count` equal cells that cover `span`."""
    return span[0] + (np.arange(count) + 0.5) * ((span[1] - span[0]) / count)


def adjust_span(grid: Array, log_density: Array, floor: float = -np.inf) -> Span | None:
    """Return a better span for `grid`, or None if the density lies within the grid and covers at least 40% of it."""
    support = np.flatnonzero(log_density > log_density.max() + _LOG_DENSITY_CUTOFF)
    step, width = grid[1] - grid[0], grid[-1] - grid[0]
    truncated_low, truncated_high = support[0] == 0 and grid[0] - step > floor, support[-1] == len(grid) - 1
    if not (truncated_low or truncated_high) and support[-1] - support[0] + 3 >= 0.4 * len(grid):
        return None
    margin = 1.5 * step + 0.05 * (grid[support[-1]] - grid[support[0]])
    low = grid[support[0]] - (width / 2 if truncated_low else margin)
    return max(low, floor), grid[support[-1]] + (width / 2 if truncated_high else margin)


@lru_cache
def _compute_interpolation_weights(count: int) -> tuple[NDArray[np.int64], Array]:
    """Return the four nearest coarse points of each cell of the finer grid, and their cubic interpolation weights."""
    positions = compute_cell_centres((-0.5, count - 0.5), count * _UPSAMPLING_FACTOR)
    first = (np.floor(positions) - 1).clip(0, count - 4).astype(int)
    x = positions - first
    weights = [
        -(x - 1) * (x - 2) * (x - 3) / 6,
        x * (x - 2) * (x - 3) / 2,
        -x * (x - 1) * (x - 3) / 2,
        x * (x - 1) * (x - 2) / 6,
    ]
    return first + np.arange(4)[:, None], np.array(weights)


def _compute_distribution_functions(grid: Array, masses: Array) -> tuple[Array, Array]:
    """Return the edges of a finer grid, and the cumulative probabilities `[density, edge]` of `[density, point]`.

    The log density is interpolated by cubics, which is exact for a normal distribution.
    """
    neighbours, weights = _compute_interpolation_weights(len(grid))
    log_densities = np.log(masses / masses.max(axis=1, keepdims=True) + 1e-20)
    cumulative_masses = np.zeros((len(masses), len(grid) * _UPSAMPLING_FACTOR + 1))
    np.exp((log_densities[:, neighbours] * weights).sum(axis=1)).cumsum(axis=1, out=cumulative_masses[:, 1:])
    edges = grid[0] + (np.arange(cumulative_masses.shape[1]) / _UPSAMPLING_FACTOR - 0.5) * (grid[1] - grid[0])
    return edges, cumulative_masses / cumulative_masses[:, -1:]


def compute_quantile_draws(grid: Array, masses: Array) -> Array:
    """Return sorted, evenly spaced quantiles `[density, draw]`, which serve as draws without Monte Carlo error."""
    edges, cumulative = _compute_distribution_functions(grid, masses)
    # Draw j is the quantile (j + 1/2) / DRAW_COUNT. Within a cell, the draws are evenly spaced.
    positions = cumulative * DRAW_COUNT - 0.5
    firsts = np.ceil(positions)
    counts = np.diff(firsts).astype(int).ravel()
    steps = (edges[1] - edges[0]) / np.maximum(np.diff(positions), 1e-9)
    starts = edges[:-1] + (firsts - positions)[:, :-1] * steps
    steps = np.minimum(steps, edges[1] - edges[0])  # A larger step belongs to a cell with at most one draw.
    draws = steps.astype(np.float32).ravel().repeat(counts).reshape(-1, DRAW_COUNT)
    draws *= np.arange(DRAW_COUNT, dtype=np.float32)
    draws += (starts - firsts[:, :-1] * steps).astype(np.float32).ravel().repeat(counts).reshape(draws.shape)
    return draws
