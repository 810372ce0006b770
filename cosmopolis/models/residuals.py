"""A partially non-centred parametrisation of the participants' effects, which lets Markov chains take long steps.

Each participant's likelihood is approximately normal. Under that approximation their effects, given the group's means
and spreads, are a known linear function of standard normal residuals. The posterior of the residuals has no funnel,
whether the data are weak or strong. The change of variables is exact: the approximation affects only efficiency.

The last two axes of each array are [participant, chain].
"""

from dataclasses import dataclass

import numpy as np

from cosmopolis.models.parameters import Array


@dataclass(frozen=True)
class ResidualTransform:
    """effects = centres + spreads · L⁻ᵀ(shift + residuals), where L Lᵀ approximates the last factor's precision."""

    centres: Array
    spreads: Array
    cholesky: Array
    """L, the lower Cholesky factor."""
    shift: Array

    @property
    def sd_ratios(self) -> Array:
        """For each residual, the ratio of the group's sd to the participant's conditional posterior sd."""
        return np.einsum("iipc->ipc", self.cholesky)

    def compute_effects(self, residuals: Array) -> Array:
        standardized = self.shift + residuals
        for row in reversed(range(len(standardized))):
            standardized[row] /= self.cholesky[row, row]
            standardized[:row] -= self.cholesky[row, :row] * standardized[row]
        return self.centres + self.spreads * standardized

    def compute_residuals(self, effects: Array) -> Array:
        return np.einsum("ijpc,ipc->jpc", self.cholesky, (effects - self.centres) / self.spreads) - self.shift

    def compute_log_density(self, effects: Array) -> Array:
        """Compute the log density of the residuals of `effects` under the group distribution, with the Jacobian."""
        return -(((effects - self.centres) / self.spreads) ** 2).sum(axis=0) / 2 - np.log(self.sd_ratios.prod(axis=0))


class QuadraticApproximation:
    """Each participant's log-likelihood, approximated as slope · x − x · curvature · x / 2.

    It is fitted to the log-likelihoods `scores` at the points `effects`, `[effect, participant, point]`.
    """

    def __init__(self, effects: Array, scores: Array) -> None:
        fitted = [
            _fit_quadratic(points.astype(float), participant_scores)
            for points, participant_scores in zip(effects.swapaxes(0, 1), scores, strict=True)
        ]
        self.slope, self.curvature = (np.stack(part, axis=-1) for part in zip(*fitted, strict=True))

    def build_transform(self, centres: Array, spreads: Array) -> ResidualTransform:
        spreads = spreads[:, None]
        shift = spreads * (self.slope[..., None] - np.einsum("ijp,jpc->ipc", self.curvature, centres))
        cholesky = self.curvature[..., None] * (spreads * spreads[:, None])
        # Cholesky decomposition and forward substitution, vectorised over participants and chains. LAPACK would take
        # one matrix at a time.
        for row in range(len(cholesky)):
            cholesky[row, row] += 1
            cholesky[row:, row] /= np.sqrt(cholesky[row, row])
            column = cholesky[row + 1 :, row]
            cholesky[row + 1 :, row + 1 :] -= column * column[:, None]
            cholesky[row, row + 1 :] = 0
            shift[row] /= cholesky[row, row]
            shift[row + 1 :] -= column * shift[row]
        return ResidualTransform(centres, spreads, cholesky, shift)


def _fit_quadratic(points: Array, scores: Array) -> tuple[Array, Array]:
    """Fit the slope and a positive semi-definite curvature by ridge regression."""
    count, upper = len(points), np.triu_indices(len(points))
    mean, sd = points.mean(axis=1), points.std(axis=1) + 1e-6
    standardized = (points - mean[:, None]) / sd[:, None]
    features = np.vstack([standardized, standardized[upper[0]] * standardized[upper[1]]])
    features -= features.mean(axis=1, keepdims=True)
    fitted = np.linalg.solve(features @ features.T + np.eye(len(features)), features @ (scores - scores.mean()))
    upper_half = np.zeros((count, count))
    upper_half[upper] = -fitted[count:]
    eigenvalues, eigenvectors = np.linalg.eigh(upper_half + upper_half.T)
    curvature = (eigenvectors * eigenvalues.clip(min=0)) @ eigenvectors.T / np.outer(sd, sd)
    return fitted[:count] / sd + curvature @ mean, curvature
