"""Fit one participant under the unpooled priors: posterior, marginal likelihood and held-out trials.

All three are sums over weighted points: a grid for one parameter, and quasi-random importance sampling for several.
Points are standardised by the prior mean and sd, so that the prior is the standard normal distribution.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cosmopolis.models.diagnostics import MIN_ESS, TARGET_ESS
from cosmopolis.models.effects import FactorDesign
from cosmopolis.models.family import Model
from cosmopolis.models.grids import DRAW_COUNT, adjust_span, compute_quantile_draws, log_sum_exp
from cosmopolis.models.group_likelihood import Likelihood
from cosmopolis.models.parameters import Array

MAX_POINTS = 2**17
MIN_HELD_OUT_ESS = 100
_MAX_SCORES = 2**24
_SOBOL_BITS = 30

ScoreFunction = Callable[[Array], Array]
"""Maps points `[point, effect]` to the log-likelihood `[point, trial]`."""


@dataclass(frozen=True)
class IndividualFit:
    """The unpooled fit of one model to one participant."""

    draws: Array
    """`[draw, effect]`, on the parameters' scales."""
    log_evidence: float
    held_out: Array
    """The log probability of each trial, given the participant's other trials."""
    informative_counts: NDArray[np.int64]
    """`[cell, parameter]`: the number of decisions whose probability depends on the parameter."""
    method: str
    ess: float = np.nan
    held_out_ess: float = np.nan
    evidence_error: float = 0.0
    """An upper estimate of the standard error of `log_evidence`: it assumes pseudo-random, not quasi-random, points."""

    @property
    def converged(self) -> bool:
        return not self.ess < MIN_ESS

    @property
    def comparable(self) -> bool:
        """Whether both the posterior and the held-out probabilities have a sufficient ESS for model comparison."""
        return self.converged and not self.held_out_ess < MIN_HELD_OUT_ESS


def fit_individual(
    model: Model, likelihood: Likelihood, participant_index: int, design: FactorDesign, seed: Sequence[int]
) -> IndividualFit:
    """Fit one participant: exactly with no free effect, by quadrature with one, by importance sampling with more."""
    means, sds = design.list_priors(model)
    informative_counts = likelihood.count_informative(participant_index)
    rng = np.random.default_rng(seed)

    def compute_scores(points: Array) -> Array:
        return likelihood.score_trials(participant_index, means + sds * points)

    if not len(means):
        scores = compute_scores(np.zeros((1, 0)))[0]
        return IndividualFit(np.zeros((DRAW_COUNT, 0)), float(scores.sum()), scores, informative_counts, "exact")
    if len(means) == 1:
        grid, log_terms = _integrate_on_grid(compute_scores)
        log_totals = log_sum_exp(log_terms)
        draws = rng.permutation(compute_quantile_draws(grid, np.exp(log_terms[None, :, 0] - log_totals[0]))[0])[:, None]
        return IndividualFit(
            means + sds * draws, log_totals[0], log_totals[0] - log_totals[1:], informative_counts, "quadrature"
        )

    points, log_terms = _sample_by_importance(compute_scores, len(means), rng)
    log_totals = log_sum_exp(log_terms)
    weights = np.exp(log_terms - log_totals)
    ess = 1 / (weights**2).sum(axis=0)
    resampled = (
        weights[:, 0]
        .cumsum()
        .searchsorted((np.arange(DRAW_COUNT) + rng.random()) / DRAW_COUNT)
        .clip(max=len(points) - 1)
    )
    draws = (means + sds * points[rng.permutation(resampled)]).astype(np.float32)
    evidence_error = np.sqrt(max(1 / ess[0] - 1 / len(points), 0))
    method = "importance sampling"
    return IndividualFit(
        draws,
        log_totals[0],
        log_totals[0] - log_totals[1:],
        informative_counts,
        method,
        ess[0],
        ess.min(),
        evidence_error,
    )


def _compute_leave_one_out_terms(scores: Array, log_weights: Array) -> Array:
    """Return log(weight × likelihood), `[point, 1 + trial]`: with all trials, and then without each trial."""
    all_trials = (scores.sum(axis=1) + log_weights)[:, None]
    return np.hstack([all_trials, all_trials - scores])


def _integrate_on_grid(compute_scores: ScoreFunction) -> tuple[Array, Array]:
    """Return a grid that resolves the full and the held-out posteriors, and its leave-one-out log terms."""
    span = (-8.0, 8.0)
    while True:
        grid, step = np.linspace(*span, 121, retstep=True)
        log_terms = _compute_leave_one_out_terms(
            compute_scores(grid[:, None]), np.log(step / np.sqrt(2 * np.pi)) - grid**2 / 2
        )
        if not (new_span := adjust_span(grid, (log_terms - log_terms.max(axis=0)).max(axis=1))):
            return grid, log_terms
        span = new_span


@cache
def _generate_sobol_points(dimensions: int, count: int) -> NDArray[np.int64]:
    from scipy.stats.qmc import Sobol

    return (Sobol(dimensions, bits=_SOBOL_BITS, seed=0).random(count) * 2**_SOBOL_BITS).astype(np.int64)


Normal = tuple[Array, Array]
"""A mean and the Cholesky factor of a covariance."""


def _sample_proposal(
    mixture: Sequence[tuple[Normal, float]], count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw quasi-random points from a normal mixture. Return them with log(prior / proposal density / `count`)."""
    from scipy.special import ndtri

    dimensions = len(mixture[0][0][0])
    # A separate digital shift for each participant prevents their errors from accumulating in the group's sum.
    shifted = _generate_sobol_points(dimensions, count) ^ rng.integers(2**_SOBOL_BITS, size=dimensions)
    ends = (np.cumsum([weight for _, weight in mixture]) * count).astype(int)
    parts = np.split(ndtri((shifted + 0.5) / 2**_SOBOL_BITS), ends[:-1])
    points = np.vstack([mean + part @ cholesky.T for ((mean, cholesky), _), part in zip(mixture, parts, strict=True)])
    log_densities = [
        np.log(weight / cholesky.diagonal().prod())
        - ((np.linalg.inv(cholesky) @ (points - mean).T) ** 2).sum(axis=0) / 2
        for (mean, cholesky), weight in mixture
    ]
    return points, -np.einsum("pe,pe->p", points, points) / 2 - log_sum_exp(np.array(log_densities)) - np.log(count)


def _match_normal(points: Array, weights: Array) -> Normal:
    """Return the normal distribution with the weighted mean and covariance of `points`."""
    mean = weights @ points
    covariance = (points - mean).T @ ((points - mean) * weights[:, None])
    return mean, np.linalg.cholesky(covariance + 1e-10 * np.eye(len(mean)))


def _adapt_mixture(points: Array, log_terms: Array) -> tuple[list[tuple[Normal, float]], bool]:
    """Fit a new proposal mixture. Also return whether the weights were usable without tempering."""
    dimensions = points.shape[1]
    for exponent in 0.5 ** np.arange(30):
        weights = np.exp(exponent * (log_terms - log_terms.max(axis=0)))
        weights /= weights.sum(axis=0)
        if 1 / (weights[:, 0] ** 2).sum() >= min(8 * dimensions + 16, len(points) / 4):
            break
    mean, cholesky = _match_normal(points, weights[:, 0])
    # Omitting a highly informative trial widens the posterior, so the held-out posterior with the lowest ESS gets a
    # component.
    held_out_mean, held_out_cholesky = _match_normal(
        points, (weights[:, 0] + weights[:, (weights**2).sum(axis=0).argmax()]) / 2
    )
    inflation = 1 + 0.8 / np.sqrt(dimensions)
    # A likelihood is at most 1, so a component that is wider than the prior bounds every importance weight.
    defensive = (held_out_mean, 1.1 * np.eye(dimensions))
    return [
        ((mean, 1.05 * cholesky), 0.625),
        ((held_out_mean, inflation * held_out_cholesky), 0.25),
        (defensive, 0.125),
    ], exponent == 1


def _sample_by_importance(
    compute_scores: ScoreFunction, dimensions: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Adapt the proposal on pilot samples, then double the sample until it meets the ESS targets or a size limit."""
    mixture: list[tuple[Normal, float]] = [((np.zeros(dimensions), 1.2 * np.eye(dimensions)), 1.0)]
    pilot_count = 256 if dimensions <= 3 else 512 if dimensions <= 8 else 4096
    for attempt in range(40):
        points, log_weights = _sample_proposal(mixture, pilot_count, rng)
        mixture, untempered = _adapt_mixture(points, _compute_leave_one_out_terms(compute_scores(points), log_weights))
        if untempered and attempt:
            break
    count = max(2048, pilot_count * 2)
    while True:
        points, log_weights = _sample_proposal(mixture, count, rng)
        log_terms = _compute_leave_one_out_terms(compute_scores(points), log_weights)
        ess = 1 / np.exp(2 * (log_terms - log_sum_exp(log_terms))).sum(axis=0)
        ess_shortfall = max(TARGET_ESS / ess[0], 2 * MIN_HELD_OUT_ESS / ess.min())
        if ess_shortfall <= 1 or count >= MAX_POINTS or log_terms.size >= _MAX_SCORES:
            return points, log_terms
        mixture = _adapt_mixture(points, log_terms)[0]
        count *= 2
