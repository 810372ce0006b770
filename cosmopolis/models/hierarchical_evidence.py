"""Approximate a model's marginal likelihood under the hierarchy, for ranking models for a group.

Summed individual evidence charges every participant for every parameter, also for one that they share. Here each
parameter is normal across participants, as in the pooled fit. Each participant's log-likelihood is replaced by a
quadratic, fitted where their pooled posterior lies. The effects and the group mean then integrate in closed form, and
each spread on a grid. Importance sampling with the exact likelihood corrects each participant's term.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cosmopolis.models.grids import compute_cell_centres, log_sum_exp
from cosmopolis.models.group_likelihood import Likelihood
from cosmopolis.models.individual import IndividualFit
from cosmopolis.models.parameters import Array
from cosmopolis.models.residuals import QuadraticApproximation

_POINT_COUNTS = (96, 96, 128, 256)
"""The points for each participant in each round. Every round but the last refits the quadratics."""
_FINAL_INFLATION = 1.15
_SPREAD_ROOTS = compute_cell_centres((0, 2.2), 110)
"""The grid of each spread's square root."""
_SPREAD_LOG_WEIGHTS = np.log(4 * _SPREAD_ROOTS * 2.2 / 110 / np.sqrt(2 * np.pi)) - _SPREAD_ROOTS**4 / 2
"""The log mass of each cell of that grid under the half-normal prior."""
_Quadratics = tuple[Array, Array]
"""The slopes `[participant, effect]` and the curvatures `[participant, effect, effect]`."""


@dataclass(frozen=True)
class GroupEvidence:
    log_evidence: float
    held_out: Array
    """Each participant's log probability given the other participants. Its variation gives a standard error."""


def _solve_systems(matrices: Array, vectors: Array) -> Array:
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def _fit_quadratics(points: Array, scores: Array, ceilings: Array) -> _Quadratics:
    """Fit each participant's log-likelihood by a quadratic whose maximum is at most their entry of `ceilings`.

    On the edge of a plateau the fit has a slope and no curvature, which would reward a spread without limit.
    """
    fitted, centres = QuadraticApproximation(points.transpose(2, 0, 1), scores), points.mean(axis=1)
    curvatures = fitted.curvature.transpose(2, 0, 1) + 1e-6 * np.eye(points.shape[2])
    gradients = fitted.slope.T - np.matvec(curvatures, centres)
    gains = np.vecdot(gradients, _solve_systems(curvatures, gradients)) / 2 + 1e-12
    excess = (1 / np.maximum(ceilings - scores.mean(axis=1), 1) - 1 / gains).clip(min=0) / 2
    curvatures += excess[:, None, None] * gradients[:, None] * gradients[:, :, None]
    return gradients + np.matvec(curvatures, centres), curvatures


class _NormalHierarchy:
    """The hierarchy with the log-likelihoods slope · x − x · curvature · x / 2, at given variances of the effects.

    With their effects integrated out, participant i contributes constant + linear · μ − μ · precision · μ / 2.
    """

    def __init__(self, quadratics: _Quadratics, priors: tuple[Array, Array], variances: Array) -> None:
        self.slope, self.curvature = quadratics
        self._prior_linear, self._prior_precision = priors[0] / priors[1] ** 2, np.diag(priors[1] ** -2.0)
        self._prior_constant = -np.log(priors[1]).sum() - priors[0] @ self._prior_linear / 2
        self.variances = variances.copy()
        matrices = np.eye(len(variances)) + self.curvature * variances
        self._linear, self._precision = _solve_systems(matrices, self.slope), np.linalg.solve(matrices, self.curvature)
        self._constant = ((self.slope * variances * self._linear).sum() - np.linalg.slogdet(matrices)[1].sum()) / 2

    def _integrate_mean(self, constant: Array | float, linear: Array, precision: Array) -> Array:
        """Integrate the group mean out of sums over the participants."""
        linear, precision = linear + self._prior_linear, precision + self._prior_precision
        quadratic = (linear * _solve_systems(precision, linear)).sum(axis=-1)
        return constant + self._prior_constant + (quadratic - np.linalg.slogdet(precision)[1]) / 2

    def compute_log_evidence(self) -> float:
        """Return the log marginal likelihood at `variances`."""
        return float(self._integrate_mean(self._constant, self._linear.sum(axis=0), self._precision.sum(axis=0)))

    def integrate_spread(self, effect: int) -> tuple[float, float]:
        """Return the log marginal likelihood with one spread integrated out, and the posterior mean of its square."""
        # A change of one variance is a rank-one update of each participant's term.
        column, linear = self._precision[:, :, effect], self._linear[:, effect]
        changes = (_SPREAD_ROOTS**4 - self.variances[effect])[:, None]
        denominators = 1 + changes * column[:, effect]
        factors = changes / denominators
        log_terms = _SPREAD_LOG_WEIGHTS + self._integrate_mean(
            self._constant + (factors @ linear**2 - np.log(denominators).sum(axis=1)) / 2,
            self._linear.sum(axis=0) - factors @ (column * linear[:, None]),
            self._precision.sum(axis=0) - np.tensordot(factors, column[:, :, None] * column[:, None], 1),
        )
        total = log_sum_exp(log_terms)
        return float(total), float(np.exp(log_terms - total) @ _SPREAD_ROOTS**4)

    def compute_participant_priors(self) -> tuple[Array, Array]:
        """Return the mean and the precision of each participant's effects, given the other participants."""
        covariances = np.linalg.inv(self._prior_precision + self._precision.sum(axis=0) - self._precision)
        means = np.einsum("pij,pj->pi", covariances, self._prior_linear + self._linear.sum(axis=0) - self._linear)
        return means, np.linalg.inv(covariances + np.diag(self.variances))


def _fit_spreads(quadratics: _Quadratics, priors: tuple[Array, Array], variances: Array) -> _NormalHierarchy:
    """Return the hierarchy at the posterior mean of each variance, given the others."""
    hierarchy = _NormalHierarchy(quadratics, priors, variances)
    for _ in range(2):
        variances = np.array([hierarchy.integrate_spread(effect)[1] for effect in range(len(variances))])
        hierarchy = _NormalHierarchy(quadratics, priors, variances)
    return hierarchy


def estimate_group_evidence(
    likelihood: Likelihood, individuals: Sequence[IndividualFit], priors: tuple[Array, Array], seed: int
) -> GroupEvidence:
    """Estimate the log marginal likelihood of all participants. `individuals` are their unpooled fits."""
    rng, effect_count = np.random.default_rng([seed, 2]), len(priors[0])
    points = np.array([individual.draws[: _POINT_COUNTS[0]] for individual in individuals], dtype=float)
    scores, variances = likelihood.compute_log_likelihood(points), np.full(effect_count, 0.25)
    ceilings = scores.max(axis=1) + 1
    for point_count in _POINT_COUNTS[1:]:
        hierarchy = _fit_spreads(_fit_quadratics(points, scores, ceilings), priors, variances)
        (means, precisions), variances = hierarchy.compute_participant_priors(), hierarchy.variances
        prior_linear, cholesky = (
            np.einsum("pij,pj->pi", precisions, means),
            np.linalg.cholesky(precisions + hierarchy.curvature),
        )
        centres = _solve_systems(precisions + hierarchy.curvature, prior_linear + hierarchy.slope)
        inflation = _FINAL_INFLATION if point_count == _POINT_COUNTS[-1] else 1
        noise = rng.standard_normal((len(points), point_count // 2, effect_count))
        noise = np.concatenate([noise, -noise], axis=1)
        points = centres[:, None] + inflation * noise @ np.linalg.inv(cholesky)
        scores = likelihood.compute_log_likelihood(points)

    # The mean of exact over quadratic likelihood under the approximate posterior, and that quadratic's own integral.
    quadratic = ((hierarchy.slope[:, None] - points @ hierarchy.curvature / 2) * points).sum(axis=2)
    log_weights = (1 - inflation**2) * (noise**2).sum(axis=2) / 2
    corrections = log_sum_exp((scores - quadratic + log_weights).T) - log_sum_exp(log_weights.T)
    integrals = (centres * (prior_linear + hierarchy.slope) - means * prior_linear).sum(axis=1) / 2
    integrals += (np.linalg.slogdet(precisions)[1] - np.linalg.slogdet(precisions + hierarchy.curvature)[1]) / 2
    # The spreads are taken as independent in the posterior.
    conditional = hierarchy.compute_log_evidence()
    spread_terms = sum(hierarchy.integrate_spread(effect)[0] - conditional for effect in range(effect_count))
    return GroupEvidence(conditional + spread_terms + corrections.sum(), integrals + corrections)
