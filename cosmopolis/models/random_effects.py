"""Random-effects model selection: how common each model is, if each participant follows one of them.

The variational scheme is that of Stephan et al. (2009), with the protection against chance of Rigoux et al. (2014).
"""

import numpy as np

from cosmopolis.models.grids import compute_cell_centres, log_sum_exp
from cosmopolis.models.parameters import Array

_NAMES = ("frequency", "exceedance_probability", "protected_exceedance_probability")


def summarize_model_frequencies(log_evidence: Array) -> dict[str, Array]:
    """Compute the three random-effects columns from `[participant, model]`. They are NaN for a model with a NaN."""
    from scipy.special import digamma, expit, gammaln

    columns, is_ranked = np.full((len(_NAMES), log_evidence.shape[1]), np.nan), ~np.isnan(log_evidence).any(axis=0)
    if len(log_evidence) and is_ranked.any():
        evidence = log_evidence.T[is_ranked]
        model_count, counts = len(evidence), np.ones(len(evidence))
        for _ in range(1000):
            log_frequencies = digamma(counts) - digamma(counts.sum())
            log_terms = evidence + log_frequencies[:, None]
            log_totals = log_sum_exp(log_terms)
            counts, previous = 1 + np.exp(log_terms - log_totals).sum(axis=1), counts
            if abs(counts - previous).max() < 1e-6:
                break
        divergence = (
            gammaln(counts.sum()) - gammaln(counts).sum() - gammaln(model_count) + (counts - 1) @ log_frequencies
        )
        # The omnibus risk is the probability that all models are equally frequent.
        risk = expit((log_sum_exp(evidence) - np.log(model_count) - log_totals).sum() + divergence)
        exceedance = _compute_exceedance_probabilities(counts)
        columns[:, is_ranked] = counts / counts.sum(), exceedance, (1 - risk) * exceedance + risk / model_count
    return dict(zip(_NAMES, columns, strict=True))


def _compute_exceedance_probabilities(counts: Array) -> Array:
    """Compute the probability that each component of Dirichlet(`counts`) is the largest, from its gamma variables."""
    from scipy.special import gammainc, gammaln

    largest = counts.max()
    points = compute_cell_centres((max(largest - 8 * np.sqrt(largest), 0), largest + 8 * np.sqrt(largest) + 8), 400)
    cumulative = gammainc(counts[:, None], points) + 1e-300
    densities = np.exp((counts[:, None] - 1) * np.log(points) - points - gammaln(counts)[:, None])
    masses = (densities / cumulative * cumulative.prod(axis=0)).sum(axis=1)
    return masses / masses.sum()
