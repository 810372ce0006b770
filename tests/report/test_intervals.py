import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from cosmopolis.report.intervals import (
    TrialSample,
    estimate_difference,
    estimate_mean,
    estimate_rate,
    estimate_rate_difference,
    select_paired_samples,
)


def on_one_route(values, participants=None):
    participant_count = np.arange(len(values)) if participants is None else np.array(participants)
    return TrialSample(np.array(values, float), participant_count, np.zeros(len(values), int))


def test_with_one_route_they_are_the_t_intervals_of_participants_means():
    before, after = [3, 5, 4, 9, 6], [4, 8, 4, 12, 10]
    twice = on_one_route([2, 4, 5, 4, 9, 6], [0, 0, 1, 2, 3, 4])
    assert estimate_mean(twice)[1:3] == pytest.approx(stats.ttest_1samp(before, 0).confidence_interval())
    paired = stats.ttest_rel(after, before).confidence_interval()
    assert estimate_difference(twice, on_one_route(after))[1:3] == pytest.approx(paired)


def test_different_people_on_each_side_give_the_two_sample_interval():
    before, after = [3, 5, 4, 9], [4, 8, 14, 12]
    found = estimate_difference(on_one_route(before), on_one_route(after, [4, 5, 6, 7]))
    assert found[1:3] == pytest.approx(stats.ttest_ind(after, before).confidence_interval())


def test_four_trials_a_side_do_not_prove_a_difference_in_rates():
    found = estimate_rate_difference(on_one_route([1, 1, 1, 1]), on_one_route([0, 1, 0, 0], [4, 5, 6, 7]))
    assert stats.fisher_exact([[4, 0], [1, 3]]).pvalue > 0.05
    assert found.low < found.mean == -0.75 < 0 < found.high


def test_only_participants_in_both_conditions_are_paired():
    sides = select_paired_samples(on_one_route([1, 2, 100]), on_one_route([2, 5]))
    assert estimate_difference(*sides)[::3] == (2, 2)


def test_a_perfect_rate_keeps_an_interval():
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, 19))
    assert estimate_rate(on_one_route([1] * 20))[1:3] == pytest.approx(proportion_confint(20, 20, alpha, "wilson"))


def test_one_trial_or_none_gives_no_interval():
    for estimate in (estimate_mean, estimate_rate):
        assert np.isnan(estimate(on_one_route([]))[:3]).all()
        assert estimate(on_one_route([1])).mean == 1
        assert np.isnan(estimate(on_one_route([1]))[1:3]).all()


@pytest.mark.parametrize("participant_count", [8, 30, 200])
@pytest.mark.parametrize("spreads", [(0.7, 0.7, 0.4), (1.0, 0.1, 0.3), (0.1, 1.0, 0.6)])
def test_intervals_cover_the_truth_when_participants_and_routes_both_vary(participant_count, spreads):
    """A counterbalanced design of 8 routes, with crossed random intercepts and slopes, thresholded for the rates."""
    rng, (by_participant, by_route, slope) = np.random.default_rng(participant_count), spreads
    participant, route = np.divmod(np.arange(participant_count * 8), 8)
    probe = (participant + route) % 2 == 1
    rate = stats.norm.cdf(1 / np.sqrt(by_participant**2 + by_route**2 + slope**2 / 2 + 1))
    covered = []
    for _ in range(500):
        effect = 1 + rng.normal(0, slope, participant_count)[participant] + rng.normal(0, slope, 8)[route]
        level = rng.normal(0.5, by_participant, participant_count)[participant] + rng.normal(0, by_route, 8)[route]
        values = level + (probe - 0.5) * effect + rng.normal(size=len(participant))
        scores, hits = TrialSample(values, participant, route), TrialSample((values > 0) * 1.0, participant, route)
        estimates = (
            (estimate_mean(scores.select_trials(probe)), 1),
            (estimate_rate(hits.select_trials(probe)), rate),
            (estimate_difference(scores.select_trials(~probe), scores.select_trials(probe)), 1),
            (estimate_rate_difference(hits.select_trials(~probe), hits.select_trials(probe)), rate - 0.5),
        )
        covered.append([found.low <= truth <= found.high for found, truth in estimates])
    coverage = np.mean(covered, axis=0)
    assert coverage.min() >= 0.91
    assert coverage.mean() <= 0.985
