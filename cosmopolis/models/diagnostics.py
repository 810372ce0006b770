"""Convergence diagnostics: rank-normalised R-hat and effective sample size (Vehtari et al., 2021)."""

import numpy as np

from cosmopolis.models.parameters import Array

MAX_R_HAT = 1.01
MIN_ESS = 400
TARGET_ESS = 1000
"""Samplers continue to this ESS, or to their size limit. A fit counts as converged from `MIN_ESS`."""
SUPERCHAIN_COUNT = 4
"""A superchain is a set of chains with one starting point. Nested R-hat compares superchains (Margossian et al., 2024).
"""


def diagnose_chains(draws: Array) -> tuple[Array, Array]:
    """Compute R-hat and the smaller of bulk and tail ESS for each variable of `[iteration, chain, variable]`."""
    parts = [_diagnose_block(draws[:, :, start : start + 32]) for start in range(0, draws.shape[2], 32)]
    return np.concatenate([r_hat for r_hat, _ in parts]), np.concatenate([ess for _, ess in parts])


def _diagnose_block(draws: Array) -> tuple[Array, Array]:
    from scipy.special import ndtri

    half = len(draws) // 2
    # [variable, half of a chain, iteration]
    split = np.ascontiguousarray(draws[-2 * half :].reshape(2, half, *draws.shape[1:]).transpose(3, 2, 0, 1))
    flat = split.reshape(len(split), -1)
    size = flat.shape[1]
    ranks = np.empty(flat.shape, dtype=int)
    np.put_along_axis(ranks, flat.argsort(axis=1), np.arange(size), axis=1)
    scores = ndtri((np.arange(size) + 0.625) / (size + 0.25)).astype(np.float32)
    bulk, folded = scores[ranks], scores[abs(2 * ranks - size + 1)]
    r_hat = np.maximum(*(_compute_nested_r_hat(part.reshape(split.shape)) for part in (bulk, folded)))
    series = (bulk, ranks < 0.05 * size, ranks < 0.95 * size)
    ess = np.min([_compute_ess(part.reshape(len(split), -1, half).astype(np.float32)) for part in series], axis=0)
    is_valid = np.isfinite(flat).all(axis=1) & (flat.min(axis=1) < flat.max(axis=1))
    return np.where(is_valid, r_hat, np.inf), np.where(is_valid, ess, 0)


def _compute_nested_r_hat(split: Array) -> Array:
    """Compute sqrt(1 + between / within variance) over the first and second halves of each superchain."""
    superchains = split.reshape(len(split), SUPERCHAIN_COUNT, -1, *split.shape[2:])
    between = superchains.mean(axis=(2, 4)).var(axis=(1, 2), ddof=1)
    return np.sqrt(1 + between / np.maximum(superchains.var(axis=(2, 4)).mean(axis=(1, 2)), 1e-12))


def _compute_ess(chains: Array) -> Array:
    """Compute the ESS of `[variable, chain, iteration]` by Geyer's initial monotone sequence."""
    from scipy.fft import irfft, next_fast_len, rfft

    _, chain_count, length = chains.shape
    means = chains.mean(axis=2, keepdims=True)
    padded = next_fast_len(2 * length, real=True)
    power_spectrum = (abs(rfft(chains - means, padded)) ** 2).mean(axis=1)
    covariances = irfft(power_spectrum, padded)[:, : length // 2 * 2] / length
    variance = covariances[:, :1] + means.var(axis=1, ddof=1)
    correlations = 1 - (covariances[:, :1] * length / (length - 1) - covariances) / np.maximum(variance, 1e-12)
    correlations[:, 0] = 1
    pairs = np.minimum.accumulate(correlations[:, ::2] + correlations[:, 1::2], axis=1).clip(min=0)
    return chain_count * length / np.maximum(2 * pairs.sum(axis=1) - 1, 0.5)
