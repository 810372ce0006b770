"""Roaming entropy: how evenly a track's time is spread over the walkable area."""

from functools import lru_cache

import numpy as np
import shapely
from numpy.typing import NDArray

from cosmopolis.world.city import City

MIN_CELLS_ACROSS = 10
"""The fewest cells along the longer side of an arena, which may be only a few street widths across."""


def compute_normalized_entropy(durations: NDArray[np.float64], cell_count: int) -> float:
    """Return -Σ p ln p / ln k, for the time in each visited cell and k = `cell_count` reachable cells."""
    shares = durations[durations > 0] / durations.sum()
    return float(abs(shares @ np.log(shares)) / np.log(cell_count)) if len(shares) and cell_count > 1 else np.nan


def get_cell_size(city: City) -> float:
    """Return the side of a cell in metres: one street width, or in a small arena a tenth of its longer side."""
    extent = np.ptp(np.reshape(city.geometry.bounds, (2, 2)), axis=0).max()
    return min(city.street_width, float(extent) / MIN_CELLS_ACROSS) if city.is_arena else city.street_width


def compute_occupancy(
    city: City, time: NDArray[np.float64], points: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the column and row of each visited cell, and the seconds spent in it.

    Cells are counted from the south-west corner of the walkable area. A sample lasts until the next one.
    """
    is_known = np.isfinite(points[:-1].sum(axis=1) + np.diff(time))
    cells = ((points[:-1][is_known] - city.geometry.bounds[:2]) // get_cell_size(city)).astype(np.int64).clip(0)
    row_count = cells[:, 1].max(initial=0) + 1
    visited, cell_indices = np.unique(cells[:, 0] * row_count + cells[:, 1], return_inverse=True)
    return np.column_stack(np.divmod(visited, row_count)), np.bincount(cell_indices, np.diff(time)[is_known])


@lru_cache(maxsize=8)
def count_reachable_cells(city: City) -> int:
    """Return the number of cells that overlap the walkable area."""
    size, (west, south, east, north) = get_cell_size(city), city.geometry.bounds
    x, margin = np.arange(west, east, size), 1e-6 * size
    return sum(
        int(shapely.intersects(city.geometry.walkable, row).sum())
        for y in np.arange(south, north, size)
        for row in [shapely.box(x + margin, y + margin, x + size - margin, y + size - margin)]
    )


def measure_roaming_entropy(city: City, time: NDArray[np.float64], points: NDArray[np.float64]) -> float:
    """Return 0 for a track that stays in one cell, and 1 for equal times in every reachable cell."""
    return compute_normalized_entropy(compute_occupancy(city, time, points)[1], count_reachable_cells(city))
