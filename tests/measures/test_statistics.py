import numpy as np
import pytest
from scipy import stats

from cosmopolis.measures.statistics import STATISTICS

SQUARE = [0, 10, 10, 0], [0, 0, 10, 10]
PLACED = [1, 9, 8, -2], [1, 3, 12, 8]


def compute_statistic(name, *columns):
    assert STATISTICS[name].column_count == len(columns)
    return STATISTICS[name].compute(*(np.array(column, dtype=float) for column in columns))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("mean_absolute", 78), ("circular_mean", 10.68), ("resultant_length", 0.1763), ("circular_sd", 106.76)],
)
def test_errors_on_both_sides_of_0_and_180_degrees(name, expected):
    assert compute_statistic(name, [-20, 10, 30, 170, -160]) == pytest.approx(expected, rel=5e-4)


def test_the_circular_mean_is_180_and_not_0_for_errors_around_180():
    assert compute_statistic("circular_mean", [170, -170]) == 180
    assert np.isnan(compute_statistic("circular_mean", [90, -90]))


def test_bidimensional_regression_gives_a_clockwise_rotation():
    names = ("map_r_squared", "map_scale", "map_rotation", "map_distortion")
    values = [compute_statistic(name, *SQUARE, *PLACED) for name in names]
    assert values == pytest.approx([0.98125, 0.8860, -16.39, 100 * (1 - 0.98125) ** 0.5], rel=3e-4)
    # North is placed to the east.
    assert compute_statistic("map_rotation", *SQUARE, SQUARE[1], np.negative(SQUARE[0])) == 90


def test_a_mirrored_map_fits_badly():
    assert compute_statistic("map_r_squared", *SQUARE, np.negative(PLACED[0]), PLACED[1]) == pytest.approx(0.00625)


def test_two_points_or_one_pile_have_no_map_fit():
    assert np.isnan(compute_statistic("map_r_squared", [0, 1], [0, 1], [5, 2], [1, 1]))
    assert np.isnan(compute_statistic("map_r_squared", *SQUARE, [3] * 4, [3] * 4))


def test_d_prime_and_criterion_use_the_log_linear_correction():
    old = [1] * 12 + [0] * 12
    assert compute_statistic("d_prime", old, [1] * 10 + [0] * 12 + [1] * 2) == pytest.approx(1.7388, abs=5e-5)
    assert compute_statistic("d_prime", old, old) == pytest.approx(2 * stats.norm.ppf(12.5 / 13))
    assert compute_statistic("criterion", old, [0] * 24) == pytest.approx(stats.norm.ppf(12.5 / 13))
    assert np.isnan(compute_statistic("d_prime", [1, 1], [1, 0]))


@pytest.mark.parametrize("seed", range(3))
def test_rank_and_regression_statistics_equal_scipy(seed):
    truth, response = np.random.default_rng(seed).integers(6, size=(2, 9))
    assert compute_statistic("kendall_tau", truth, response) == pytest.approx(stats.kendalltau(truth, response)[0])
    regression = stats.linregress(truth, response)
    assert compute_statistic("slope", truth, response) == pytest.approx(regression.slope)
    assert compute_statistic("correlation", truth, response) == pytest.approx(regression.rvalue)
