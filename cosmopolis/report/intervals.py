"""Means and differences, with 95% intervals that treat both participants and routes as samples.

An estimate is a weighted sum of trials in which every participant counts alike. Its variance is cluster-robust in two
ways (Cameron, Gelbach and Miller, 2011): that between participants, plus that between routes, less that between their
crossings, which both contain. The degrees of freedom are Satterthwaite's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit


class TrialSample(NamedTuple):
    """The value, participant index and route index of each trial."""

    values: NDArray[np.floating]
    participants: NDArray[np.intp]
    routes: NDArray[np.intp]

    def select_trials(self, mask: NDArray[np.bool_]) -> TrialSample:
        return TrialSample(*(column[mask] for column in self))  # type: ignore[arg-type]


class Estimate(NamedTuple):
    """`low` and `high` are NaN if the variance cannot be estimated."""

    mean: float = np.nan
    low: float = np.nan
    high: float = np.nan
    participants: int = 0


def estimate_mean(sample: TrialSample) -> Estimate:
    if not len(sample.values):
        return Estimate()
    mean, influence = _compute_mean_and_influence(sample)
    variance, t = _estimate_variance(influence, sample.participants, sample.routes)
    return _build_estimate(mean, variance, t, sample)


def estimate_rate(sample: TrialSample) -> Estimate:
    """For values of 0 and 1: Wilson's interval at the effective number of trials, which stays open at 0% and 100%."""
    if not len(sample.values):
        return Estimate()
    rate, influence = _compute_mean_and_influence(sample)
    variance, t = _estimate_variance(influence, sample.participants, sample.routes)
    trials = min(len(sample.values), rate * (1 - rate) / variance) if variance > 0 else len(sample.values)
    shrinkage = t**2 / trials
    centre, half_width = rate + shrinkage / 2, np.sqrt(shrinkage * rate * (1 - rate) + shrinkage**2 / 4)
    low, high = np.clip(
        [(centre - half_width) / (1 + shrinkage), (centre + half_width) / (1 + shrinkage)], [0, rate], [rate, 1]
    )
    return Estimate(rate, low, high, len(np.unique(sample.participants)))


def estimate_difference(first: TrialSample, second: TrialSample) -> Estimate:
    """Estimate the second mean minus the first, paired for the participants who are in both samples."""
    if not (len(first.values) and len(second.values)):
        return Estimate()
    first_mean, second_mean, variance, t = _compare_means(first, second)
    return _build_estimate(second_mean - first_mean, variance, t, first, second)


def estimate_rate_difference(first: TrialSample, second: TrialSample) -> Estimate:
    """For values of 0 and 1. As in Agresti and Caffo's interval, each side gets one success and one failure more."""
    if not (len(first.values) and len(second.values)):
        return Estimate()
    first_mean, second_mean, variance, t = _compare_means(first, second)
    rates, trials = np.array([first_mean, second_mean]), np.array([len(first.values), len(second.values)])
    centre = np.diff((rates * trials + 1) / (trials + 2))[0]
    _, low, high, participant_count = _build_estimate(
        centre, variance + (1 / (trials + 2) ** 2).sum(), t, first, second
    )
    return Estimate(
        second_mean - first_mean,
        np.minimum(low, second_mean - first_mean),
        np.maximum(high, second_mean - first_mean),
        participant_count,
    )


def select_paired_samples(first: TrialSample, second: TrialSample) -> tuple[TrialSample, TrialSample]:
    """Return both samples, restricted to the participants who are in both."""
    return (
        first.select_trials(np.isin(first.participants, second.participants)),
        second.select_trials(np.isin(second.participants, first.participants)),
    )


def _compare_means(first: TrialSample, second: TrialSample) -> tuple[float, float, float, float]:
    """Return both means, and the variance and critical t value of their difference."""
    (first_mean, first_influence), (second_mean, second_influence) = (
        _compute_mean_and_influence(first),
        _compute_mean_and_influence(second),
    )
    # One trial gives no estimate of its sample's variance.
    if min(len(first_influence), len(second_influence)) == 1:
        return first_mean, second_mean, 0.0, np.nan
    participants, routes = np.append(first.participants, second.participants), np.append(first.routes, second.routes)
    return (
        first_mean,
        second_mean,
        *_estimate_variance(np.append(-first_influence, second_influence), participants, routes, len(first_influence)),
    )


def _build_estimate(mean: float, variance: float, t: float, *samples: TrialSample) -> Estimate:
    half_width = t * np.sqrt(variance) if variance > 0 else np.nan
    participant_count = len(np.unique(np.concatenate([sample.participants for sample in samples])))
    return Estimate(mean, mean - half_width, mean + half_width, participant_count)


def _compute_mean_and_influence(sample: TrialSample) -> tuple[float, NDArray[np.float64]]:
    """Return the mean of the participants' means, and each trial's contribution to its error."""
    counts = np.bincount(sample.participants)
    weights = 1 / counts[sample.participants] / np.count_nonzero(counts)
    if np.ptp(sample.values) < 1e-9:
        return float(sample.values[0]), np.zeros(len(weights))
    mean = float(weights @ sample.values)
    return mean, weights * (sample.values - mean)


def _estimate_variance(
    influence: NDArray, participants: NDArray, routes: NDArray, split: int = 0
) -> tuple[float, float]:
    """Return the two-way cluster-robust variance of an estimate, and the critical t value of its 95% interval.

    For a difference, `split` is the index of the second sample's first trial.
    """

    def compute_cluster_variance(clusters: NDArray) -> tuple[float, int]:
        count = int(np.count_nonzero(np.bincount(clusters)))
        # Two samples with no common cluster cost one degree of freedom each.
        dof = count - (2 if split and not np.isin(clusters[split:], clusters[:split]).any() else 1)
        return float((np.bincount(clusters, influence) ** 2).sum() * count / max(dof, 1)), dof

    components = [(variance, dof) for variance, dof in map(compute_cluster_variance, (participants, routes)) if dof]
    if len(components) == 2:
        intersection_variance, dof = compute_cluster_variance(
            np.unique(participants * (routes.max() + 1) + routes, return_inverse=True)[1]
        )
        # Neither source of variation may come out negative.
        components.append((-min(intersection_variance, components[0][0], components[1][0]), dof))
    variances, component_dofs = np.array(components or [compute_cluster_variance(np.arange(len(influence)))]).T
    if not component_dofs.all():
        return 0.0, np.nan
    variance = variances.sum()
    satterthwaite_dof = (
        max(variance**2 / (variances**2 / component_dofs).sum(), component_dofs.min())
        if variance > 0
        else component_dofs.min()
    )
    return float(variance), float(stdtrit(satterthwaite_dof, 0.975))
