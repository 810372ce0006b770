"""Contrasts between the cells of a design, with the participant as the unit of analysis.

Cells that share participants form a stratum. Each participant with all cells of their stratum gives one weighted sum,
and the strata's means are added with Welch and Satterthwaite's degrees of freedom. The one-sample, paired and Welch t
intervals are special cases, and so is the interaction of any two factors.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

Cell = tuple[Any, ...]
"""One level of each factor."""


class Contrast(NamedTuple):
    """A weighted sum of cell means. All but `estimate` and `participants` are NaN if it has no standard error."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    """The 95% interval."""
    t: float = np.nan
    df: float = np.nan
    p: float = np.nan
    """Two-sided."""
    participants: int = 0
    paired: bool = False
    """Whether any participant has several of its cells."""


def estimate_contrast(values: ArrayLike, weights: Sequence[float] = (1,)) -> Contrast:
    """Estimate the sum of the cell means times `weights`.

    `values` has a row for each participant and a column for each weight, with NaN where a participant lacks the cell.
    """
    cells = np.asarray(values, dtype=float).reshape(-1, len(weights))
    strata = _find_strata(np.isfinite(cells))
    sums = [cells[:, stratum] @ np.asarray(weights)[stratum] for stratum in strata]
    samples = [sample[np.isfinite(sample)] for sample in sums]
    counts = np.array([len(sample) for sample in samples])
    if not counts.all():
        return Contrast()
    estimate = float(sum(sample.mean() for sample in samples))
    contrast = Contrast(estimate, participants=int(counts.sum()), paired=len(strata) < len(weights))
    if counts.min() < 2 or max(map(np.ptp, samples)) < 1e-9:
        return contrast
    variances = np.array([sample.var(ddof=1) for sample in samples]) / counts
    df, standard_error = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum(), np.sqrt(variances.sum())
    half_width, t = stdtrit(df, 0.975) * standard_error, estimate / standard_error
    return contrast._replace(
        low=estimate - half_width, high=estimate + half_width, t=t, df=df, p=2 * stdtr(df, -abs(t))
    )


def _find_strata(is_observed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a mask of cells for each set of cells that participants connect."""
    cell_count = is_observed.shape[1]
    is_linked = (is_observed.T @ is_observed) | np.eye(cell_count, dtype=bool)
    return np.unique(np.linalg.matrix_power(is_linked, cell_count), axis=0)


def list_contrasts(values: pd.Series, levels: Mapping[str, Sequence[Any]]) -> Iterator[tuple[Cell, Contrast]]:
    """Yield the differences of one factor's levels from its first, or for several factors their interactions.

    `values` is indexed by `participant` and by each factor of `levels`. Each contrast comes with the level of each
    factor that it compares with the first. For two factors it is (B2 − B1 in A2) − (B2 − B1 in A1).
    """
    cells = tabulate_cells(values, levels)
    weights = np.prod(list(product((-1, 1), repeat=len(levels))), axis=1).tolist()
    for indices in product(*(range(1, len(names)) for names in levels.values())):
        selected = cells
        for axis, index in enumerate(indices, 1):
            selected = selected.take([0, index], axis)
        compared_levels = tuple(names[index] for names, index in zip(levels.values(), indices, strict=True))
        yield compared_levels, estimate_contrast(selected.reshape(len(cells), len(weights)), weights)


def select_comparable_rows(rows: pd.DataFrame, factor: str) -> pd.DataFrame:
    """Return the blocks that have every level of the column `factor`, if any does, so that no block acts as a level."""
    stratum = "sitting" if factor == "block" else "block"
    if rows[stratum].nunique() < 2:
        return rows
    is_complete = rows.groupby(stratum, dropna=False)[factor].transform("nunique") == rows[factor].nunique()
    return rows[is_complete] if is_complete.any() else rows


def tabulate_cells(values: pd.Series, levels: Mapping[str, Sequence[Any]]) -> NDArray[np.float64]:
    """Return `values` as an array by participant and by the level of each factor, with NaN for an empty cell."""
    participant_indices, participants = pd.factorize(values.index.get_level_values("participant"))
    indices = np.array(
        [participant_indices]
        + [pd.Index(names).get_indexer(values.index.get_level_values(factor)) for factor, names in levels.items()]
    )
    cells, is_listed = np.full((len(participants), *map(len, levels.values())), np.nan), (indices >= 0).all(axis=0)
    cells[*indices[:, is_listed]] = values.to_numpy(float)[is_listed]
    return cells


def compute_slopes(cells: NDArray[np.float64], positions: ArrayLike) -> NDArray[np.float64]:
    """Return the least-squares slope on `positions` of each row of `cells`, or NaN if it has fewer than two values."""
    x = np.ma.masked_where(np.isnan(cells), np.broadcast_to(np.asarray(positions, dtype=float), cells.shape))
    deviations = x - x.mean(axis=1, keepdims=True)
    return np.ma.filled((deviations * np.nan_to_num(cells)).sum(axis=1) / (deviations**2).sum(axis=1), np.nan)
