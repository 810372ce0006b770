"""The rat's place cells: competitive layers with Hebbian synapses."""

import numpy as np
from numba import njit

from cosmopolis.models.rat.perception import SHEET_SIZE, STRIP_SIZE, Activity

CELL_COUNT = 400
GROUP_SIZE = 80
WINNER_COUNT = 20
"""The number of cells that fire in each group."""
_LANDMARK_COUNT = 4
_MAX_WEIGHT_SUM = 1e4


class HebbianLayer:
    """A competitive layer with 50% connectivity, in which each cell's weights sum to 1.

    Normalising every weight after every update would dominate the run time, so each cell's sum is stored as a divisor.
    """

    def __init__(self, inputs: int, rng: np.random.Generator) -> None:
        self._weights = np.maximum(2 * rng.random((inputs, CELL_COUNT), dtype=np.float32) - 1, 0)
        self._sums = self._weights.sum(axis=0, dtype=np.float64)

    @property
    def weights(self) -> Activity:
        return (self._weights / self._sums).astype(np.float32)

    def compute_firing(self, inputs: Activity, rate: float) -> Activity:
        """Return the firing rates g, and then increase each w_ij by rate · x_i · g_j · w_ij.

        The most strongly driven cells of each group fire at g = 1, 0.95, ..., 0.05, by rank.
        """
        return _fire_and_update(self._weights, self._sums, inputs, rate)


@njit(cache=True)
def _fire_and_update(weights: Activity, sums: np.ndarray, inputs: Activity, rate: float) -> Activity:
    active = np.flatnonzero(inputs)
    drive = np.zeros(CELL_COUNT, dtype=np.float32)
    if active.size == 0:
        return drive
    for i in active:
        row, x = weights[i], inputs[i]
        for j in range(CELL_COUNT):
            drive[j] += x * row[j]
    firing = _compute_rank_firing((drive / sums).astype(np.float32))
    if rate > 0:
        growth = (rate * firing).astype(np.float32)
        for i in active:
            row, x = weights[i], inputs[i]
            for j in range(CELL_COUNT):
                row[j] += x * growth[j] * row[j]
        for j in range(CELL_COUNT):
            sums[j] += growth[j] * drive[j]
            if sums[j] > _MAX_WEIGHT_SUM:
                weights[:, j] /= sums[j]
                sums[j] = 1.0
    return firing


@njit(cache=True)
def _compute_rank_firing(drive: Activity) -> Activity:
    """Convert `drive` to firing rates by rank within each group. Ties go to the lower index.

    Ranking by counting the stronger cells is branch-free, and several times faster than sorting.
    """
    firing = np.zeros(CELL_COUNT, dtype=np.float32)
    for start in range(0, CELL_COUNT, GROUP_SIZE):
        group = drive[start : start + GROUP_SIZE]
        ranks = np.zeros(GROUP_SIZE, dtype=np.int32)
        for other in range(GROUP_SIZE):
            other_drive = group[other]
            for j in range(GROUP_SIZE):
                ranks[j] += (other_drive > group[j]) | ((other_drive == group[j]) & (other < j))
        for j in range(GROUP_SIZE):
            firing[start + j] = max(WINNER_COUNT - ranks[j], 0) / WINNER_COUNT
    return firing


class PlaceCells:
    """The layers from the perceptual schemas to the place code. dr, lps, pi and lp are the paper's pattern names."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._path_layer = HebbianLayer(SHEET_SIZE * SHEET_SIZE, rng)
        self._landmark_layer = HebbianLayer(2 * STRIP_SIZE, rng)
        self._landmark_set_layer = HebbianLayer(_LANDMARK_COUNT * CELL_COUNT, rng)
        self._place_layer = HebbianLayer(2 * CELL_COUNT, rng)

    def compute_place_code(self, dr: Activity, lps: Activity, rate: float) -> Activity:
        pi = self._path_layer.compute_firing(dr, rate)
        lp = self._landmark_set_layer.compute_firing(
            np.concatenate([self._landmark_layer.compute_firing(schema, rate) for schema in lps]), rate
        )
        return self._place_layer.compute_firing(np.concatenate([pi, lp]), rate)
