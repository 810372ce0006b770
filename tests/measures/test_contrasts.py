import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from cosmopolis.measures.contrasts import compute_slopes, estimate_contrast, list_contrasts

GROUPS, CONDITIONS = {"group": ["young", "old"]}, {"condition": ["landmark", "probe"]}


def make_values(rng, young_count, old_count, old_sd=1.0):
    """A mixed design without any true difference."""
    groups = np.repeat(["young", "old"], [young_count, old_count])
    values = rng.normal(size=(len(groups), 1)) + rng.normal(size=(len(groups), 2))
    values[groups == "old"] *= old_sd
    keys = [(f"P{index}", group, name) for index, group in enumerate(groups) for name in CONDITIONS["condition"]]
    return pd.Series(values.ravel(), pd.MultiIndex.from_tuples(keys, names=["participant", "group", "condition"]))


def assert_equals_t_test(contrast, expected):
    assert contrast[1:6] == pytest.approx(
        (*expected.confidence_interval(), expected.statistic, expected.df, expected.pvalue)
    )


def test_main_effects_are_paired_and_welch_t_tests():
    values = make_values(np.random.default_rng(0), 5, 8, old_sd=3)
    [(levels, paired)] = list_contrasts(values.droplevel("group"), CONDITIONS)
    assert (levels, paired.paired, paired.participants) == (("probe",), True, 13)
    assert_equals_t_test(paired, stats.ttest_rel(values[:, :, "probe"], values[:, :, "landmark"]))
    means = values.groupby(["participant", "group"]).mean()
    [(_, unpaired)] = list_contrasts(means, GROUPS)
    assert not unpaired.paired
    assert_equals_t_test(unpaired, stats.ttest_ind(means[:, "old"], means[:, "young"], equal_var=False))


def test_the_interaction_of_equal_groups_has_the_estimate_and_t_of_a_repeated_measures_regression():
    values = make_values(np.random.default_rng(1), 6, 6)
    [(levels, contrast)] = list_contrasts(values, GROUPS | CONDITIONS)
    table = values.rename("value").reset_index().eval("effect = (group == 'old') * (condition == 'probe') * 1.0")
    regression = smf.ols("value ~ participant + condition + effect", table).fit()
    assert levels == ("old", "probe")
    assert (contrast.estimate, contrast.t) == pytest.approx((regression.params["effect"], regression.tvalues["effect"]))


def test_a_participant_with_one_cell_of_a_paired_contrast_is_left_out():
    contrast = estimate_contrast([[1, 2], [2, 5], [100, np.nan]], (-1, 1))
    assert (contrast.estimate, contrast.participants) == (2, 2)


@pytest.mark.parametrize("values", [[[1, 3]], [[1, 3], [2, 4]], [[1, np.nan], [np.nan, 2], [np.nan, 4]]])
def test_one_participant_or_no_variance_gives_no_interval(values):
    contrast = estimate_contrast(values, (-1, 1))
    assert contrast.estimate == 2
    assert np.isnan(contrast[1:6]).all()


def test_an_empty_cell_gives_no_estimate():
    assert np.isnan(estimate_contrast([[1, np.nan], [2, np.nan]], (-1, 1)).estimate)


@pytest.mark.parametrize("transform", [np.exp, np.sign, np.positive])
def test_at_most_9_percent_of_null_interactions_exclude_0(transform):
    rng = np.random.default_rng(2)
    contrasts = [
        next(list_contrasts(transform(make_values(rng, 14, 6, old_sd=2)), GROUPS | CONDITIONS))[1] for _ in range(200)
    ]
    assert all(contrast.low < contrast.high for contrast in contrasts)
    assert np.mean([contrast.low > 0 or contrast.high < 0 for contrast in contrasts]) <= 0.09


def test_slopes_skip_missing_values():
    cells = np.array([[1, 3, 5], [4, np.nan, 1], [np.nan, 2, np.nan], [np.nan] * 3])
    assert compute_slopes(cells, [1, 2, 3]) == pytest.approx([2, -1.5, np.nan, np.nan], nan_ok=True)
