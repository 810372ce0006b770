"""The statistics that a task's scores can name. Each is NaN where it is undefined. Angles are in degrees."""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

MIN_MAP_POINTS = 3
"""A similarity transformation fits any two points exactly."""


def compute_circular_mean(angles: Values) -> float:
    """Return the direction of the mean unit vector, in (-180, 180]."""
    mean_vector = np.exp(1j * np.radians(angles)).mean()
    return _get_direction(mean_vector) if abs(mean_vector) > 1e-9 else np.nan


def compute_resultant_length(angles: Values) -> float:
    """Return the length R of the mean unit vector: 1 for equal angles, and near 0 for uniform ones."""
    return min(float(abs(np.exp(1j * np.radians(angles)).mean())), 1.0)


def compute_circular_sd(angles: Values) -> float:
    """Return √(-2 ln R), which needs at least two angles."""
    length = compute_resultant_length(angles)
    return float(np.degrees(np.sqrt(abs(2 * np.log(length))))) if len(angles) > 1 and length > 1e-9 else np.nan


def compute_slope(truth: Values, response: Values) -> float:
    """Return the least-squares slope of `response` on `truth`."""
    deviations = truth - truth.mean()
    return float(deviations @ response / (deviations @ deviations)) if np.ptp(truth) > 1e-9 else np.nan


def compute_correlation(truth: Values, response: Values) -> float:
    """Return Pearson's r, which needs at least three pairs."""
    is_defined = len(truth) > 2 and min(np.ptp(truth), np.ptp(response)) > 1e-9
    return float(np.corrcoef(truth, response)[0, 1]) if is_defined else np.nan


def compute_yes_rate(responses: Values, correction: float = 0.0) -> float:
    """Return (count + `correction`) / (n + 2 `correction`) of responses that are 1."""
    return float((responses.sum() + correction) / (len(responses) + 2 * correction)) if len(responses) else np.nan


def _compute_z_scores(old: Values, response_old: Values) -> tuple[float, float]:
    """Return z(H) and z(F). The log-linear correction keeps them finite at rates of 0 and 1."""
    hit_z, false_alarm_z = (
        NormalDist().inv_cdf(compute_yes_rate(response_old[old == is_old], 0.5)) for is_old in (1, 0)
    )
    return hit_z, false_alarm_z


def compute_d_prime(old: Values, response_old: Values) -> float:
    """Return d′ = z(H) - z(F)."""
    hit_z, false_alarm_z = _compute_z_scores(old, response_old)
    return hit_z - false_alarm_z


def compute_criterion(old: Values, response_old: Values) -> float:
    """Return c = -(z(H) + z(F)) / 2, which is positive for a bias towards answering 'new'."""
    return -sum(_compute_z_scores(old, response_old)) / 2


def compute_kendall_tau(correct_ranks: Values, response_ranks: Values) -> float:
    """Return τ-b: concordant minus discordant pairs, over the geometric mean of the numbers of untied pairs."""
    first, second = (np.sign(np.subtract.outer(ranks, ranks)) for ranks in (correct_ranks, response_ranks))
    pair_count = np.sqrt(np.count_nonzero(first) * np.count_nonzero(second))
    return float((first * second).sum() / pair_count) if pair_count else np.nan


class MapFit(NamedTuple):
    """The similarity transformation from true to placed points that has the least squared error."""

    r_squared: float = np.nan
    scale: float = np.nan
    rotation: float = np.nan
    """Clockwise, in (-180, 180]."""

    @property
    def distortion(self) -> float:
        return float(100 * np.sqrt(1 - self.r_squared))


def fit_bidimensional_regression(x: Values, y: Values, placed_x: Values, placed_y: Values) -> MapFit:
    """Fit the Euclidean model w = a + bz in complex numbers. It cannot mirror, so a mirrored map fits badly."""
    true, placed = (points - points.mean() for points in (x + 1j * y, placed_x + 1j * placed_y))
    true_spread, placed_spread = np.vdot(true, true).real, np.vdot(placed, placed).real
    if len(x) < MIN_MAP_POINTS or min(true_spread, placed_spread) < 1e-12:
        return MapFit()
    slope = complex(np.vdot(true, placed) / true_spread)
    r_squared = min(float(abs(slope) ** 2 * true_spread / placed_spread), 1.0)
    return MapFit(r_squared, float(abs(slope)), _get_direction(slope.conjugate()) if r_squared > 1e-12 else np.nan)


def _get_direction(vector: complex) -> float:
    return float(180 - np.round(180 - np.angle(vector, deg=True), 9) % 360)


class Statistic(NamedTuple):
    compute: Callable[..., float]
    """Takes one non-empty array without missing values for each of the score's columns."""
    column_count: int = 1
    per_run: bool = False
    """Whether it is computed for each run of the task and then averaged, instead of over all responses."""
    circular: bool = False
    """Whether the result is a direction, which needs a circular mean."""
    limits: tuple[float, float] = (-np.inf, np.inf)


def _make_map_statistic(name: str, low: float, high: float) -> Statistic:
    return Statistic(
        lambda *columns: getattr(fit_bidimensional_regression(*columns), name), 4, True, name == "rotation", (low, high)
    )


STATISTICS = {
    "mean": Statistic(lambda values: values.sum() / len(values)),
    "median": Statistic(np.median),
    "sum": Statistic(np.sum),
    "mean_absolute": Statistic(lambda values: np.abs(values).mean(), limits=(0, np.inf)),
    "circular_mean": Statistic(compute_circular_mean, circular=True, limits=(-180, 180)),
    "resultant_length": Statistic(compute_resultant_length, limits=(0, 1)),
    "circular_sd": Statistic(compute_circular_sd, limits=(0, np.inf)),
    "slope": Statistic(compute_slope, 2),
    "correlation": Statistic(compute_correlation, 2, limits=(-1, 1)),
    "hit_rate": Statistic(lambda old, response_old: compute_yes_rate(response_old[old == 1]), 2, limits=(0, 1)),
    "false_alarm_rate": Statistic(lambda old, response_old: compute_yes_rate(response_old[old == 0]), 2, limits=(0, 1)),
    "d_prime": Statistic(compute_d_prime, 2),
    "criterion": Statistic(compute_criterion, 2),
    "kendall_tau": Statistic(compute_kendall_tau, 2, per_run=True, limits=(-1, 1)),
    "map_r_squared": _make_map_statistic("r_squared", 0, 1),
    "map_scale": _make_map_statistic("scale", 0, np.inf),
    "map_rotation": _make_map_statistic("rotation", -180, 180),
    "map_distortion": _make_map_statistic("distortion", 0, 100),
}
