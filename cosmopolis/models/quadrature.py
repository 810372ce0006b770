"""Fit a one-parameter hierarchy by quadrature over the group mean, the group spread and each participant's value."""

from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cosmopolis.models.grids import (
    DRAW_COUNT,
    Hierarchy,
    Span,
    adjust_span,
    compute_cell_centres,
    compute_quantile_draws,
)
from cosmopolis.models.group_likelihood import SharedLikelihood
from cosmopolis.models.parameters import Array, Parameter

_INITIAL_SIZES = (24, 40, 64)
_MAX_POINTS = 5_000_000
_MAX_MASS = 0.3
"""The largest mass on one point. The grid step is then 0.75 sd, and the error of a sum is about 10^-14."""


class HierarchyGrid:
    """The joint posterior of the group mean and spread on a grid, with each participant's parameter integrated out."""

    def __init__(self, likelihood: SharedLikelihood, prior: Parameter, spans: list[Span], sizes: Array) -> None:
        self.means, self.spreads, self.values = map(compute_cell_centres, spans, sizes, strict=True)
        scores = likelihood.compute_log_likelihood(self.values)
        self.likelihoods = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(-300, 0))
        # A normal that is much narrower than the grid step would not be resolved.
        self.min_spread = 0.55 * (self.values[1] - self.values[0])
        widths = np.maximum(self.spreads, self.min_spread)
        exponents = np.outer(-0.5 / widths**2, (self.values - self.means[:, None]) ** 2).reshape(-1, len(self.values))
        self.normals = np.exp(exponents.clip(-300, 0, out=exponents), out=exponents)
        self.marginals = self.likelihoods @ self.normals.T
        log_prior = -(self.spreads[:, None] ** 2 + ((self.means - prior.mean) / prior.sd) ** 2) / 2
        log_sums = np.log(self.marginals).sum(axis=0).reshape(log_prior.shape)
        self.log_density = log_prior + log_sums - len(scores) * np.log(widths)[:, None]
        """`[spread, mean]`."""
        self.masses = np.exp((self.log_density - self.log_density.max()).clip(-50, 0))
        self.masses /= self.masses.sum()
        self.participant_masses = self.likelihoods * ((self.masses.ravel() / self.marginals) @ self.normals)
        """`[participant, value]`: each participant's posterior masses."""

    def adjust_spans(self) -> list[Span | None]:
        """Return a better span for the mean, spread and value axes, each None if it is adequate."""
        envelope = (self.participant_masses / self.participant_masses.max(axis=1, keepdims=True)).max(axis=0)
        return [
            adjust_span(self.means, np.log(self.masses.sum(axis=0))),
            adjust_span(self.spreads, np.log(self.masses.sum(axis=1)), floor=0),
            adjust_span(self.values, np.log(envelope + 1e-300)),
        ]

    def find_coarse_axes(self) -> list[bool]:
        """Return which axes need more points. The mean's axis must resolve its posterior at each spread."""
        by_spread = self.masses.sum(axis=1)
        given_spread = (self.masses.max(axis=1) / by_spread)[by_spread > 0.005]
        widened = (
            by_spread[self.spreads < self.min_spread].sum() > 0.01 and self.min_spread > by_spread @ self.spreads / 5
        )
        return [
            given_spread.max() > 1.5 * _MAX_MASS,
            by_spread.max() > 0.2,
            widened or self.participant_masses.max() > _MAX_MASS,
        ]

    def list_marginals(self) -> list[tuple[Array, Array]]:
        """Return the points and the masses `[density, point]` of the participants, the mean and the spread."""
        masses = self.masses
        return [
            (self.values, self.participant_masses),
            (self.means, masses.sum(axis=0)[None]),
            (self.spreads, masses.sum(axis=1)[None]),
        ]

    def sample_hierarchy(self, rng: np.random.Generator) -> Hierarchy:
        """Return each marginal's exact quantiles, in the rank order of a joint sample."""
        # Stratified draws of the cells of (spread, mean), in random order.
        cell_counts = np.diff((self.masses.cumsum() * DRAW_COUNT).round().astype(int), prepend=0)
        used_cells = np.flatnonzero(cell_counts)
        cell_indices = rng.permutation(np.arange(len(used_cells)).repeat(cell_counts[used_cells]))
        normals, marginals = self.normals[used_cells].T, self.marginals[:, used_cells]
        centres, second_moments = ((self.likelihoods * self.values**power) @ normals / marginals for power in (1, 2))
        sds = np.sqrt((second_moments - centres**2).clip(min=0))
        sample = np.empty((len(sds) + 2, DRAW_COUNT), dtype=np.float32)
        np.multiply(sds.astype(np.float32).take(cell_indices, axis=1), _draw_noise(len(sds), rng), out=sample[:-2])
        sample[:-2] += centres.astype(np.float32).take(cell_indices, axis=1)
        sample[-1], sample[-2] = np.divmod(used_cells[cell_indices], len(self.means)) + rng.random((2, DRAW_COUNT))
        quantiles = chain.from_iterable(compute_quantile_draws(*marginal) for marginal in self.list_marginals())
        for row, order, row_quantiles in zip(sample, _argsort_rows(sample), quantiles, strict=True):
            row[order.astype(np.intp)] = row_quantiles
        return Hierarchy(sample.T[:, :-2, None], sample.T[:, -2:-1, None], sample.T[:, -1:])


def _draw_noise(row_count: int, rng: np.random.Generator) -> Array:
    """Return standard normal values `[row, draw]`, which are independent within a draw.

    The rows are distinct windows of one shorter sample, since generating every value would dominate the fit.
    """
    pool = rng.standard_normal(row_count + 3 * DRAW_COUNT, dtype=np.float32)
    windows = sliding_window_view(pool - pool.mean(), DRAW_COUNT)
    return windows[rng.choice(len(windows), row_count, replace=False)]


def _argsort_rows(values: Array) -> NDArray[np.int32]:
    """Order each row to 20 bits, overwriting `values`. Sorting keys that end in their index outruns argsort."""
    index_bits = (DRAW_COUNT - 1).bit_length()
    values -= values.min(axis=1, keepdims=True)
    values *= (2 ** (31 - index_bits) - 2) / values.max(axis=1, keepdims=True)
    keys = values.astype(np.int32)
    keys <<= index_bits
    keys |= np.arange(DRAW_COUNT, dtype=np.int32)
    keys.sort(axis=1)
    keys &= 2**index_bits - 1
    return keys


def fit_hierarchy_on_grid(likelihood: SharedLikelihood, prior: Parameter) -> HierarchyGrid | None:
    """Return a grid that covers and resolves the posterior, or None if that needs more than `_MAX_POINTS`."""
    spans, sizes = _estimate_initial_spans(likelihood, prior), np.array(_INITIAL_SIZES)
    for _ in range(30):
        grid = HierarchyGrid(likelihood, prior, spans, sizes)
        if any(new_spans := grid.adjust_spans()):
            spans = [new or old for new, old in zip(new_spans, spans, strict=True)]
        elif any(coarse := grid.find_coarse_axes()):
            sizes = np.where(coarse, sizes * 3 // 2, sizes)
            if sizes[:2].prod() * max(sizes[2], len(grid.participant_masses)) > _MAX_POINTS:
                break
        else:
            return grid
    return None


def _estimate_initial_spans(likelihood: SharedLikelihood, prior: Parameter) -> list[Span]:
    """Estimate initial spans from each participant's posterior mean and variance under the marginal prior."""
    width = np.hypot(prior.sd, 1)
    z_scores = compute_cell_centres((-5, 5), 40)
    log_terms = likelihood.compute_log_likelihood(prior.mean + width * z_scores) - z_scores**2 / 2
    weights = np.exp((log_terms - log_terms.max(axis=1, keepdims=True)).clip(-50, 0))
    weights /= weights.sum(axis=1, keepdims=True)
    means = weights @ z_scores
    variances = width**2 * (weights @ z_scores**2 - means**2 + (z_scores[1] - z_scores[0]) ** 2 / 12)
    means = prior.mean + width * means
    spread, count = np.sqrt(means.var() + variances.mean()), len(means)
    half_width = 5.5 * spread / np.sqrt(count) * (1 + 8 / count)
    return [
        (means.mean() - half_width, means.mean() + half_width),
        (0, min(spread * (1 + 5 / np.sqrt(count) + 10 / count), 5.5)),
        ((means - 5 * np.sqrt(variances)).min(), (means + 5 * np.sqrt(variances)).max()),
    ]
