"""Simulated studies whose true model and effects are known, and the conclusions that a default fit draws from them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from cosmopolis import Model
from cosmopolis.models.effects import FactorDesign
from cosmopolis.models.family import MODELS
from cosmopolis.models.fitting import fit_walks
from cosmopolis.models.group_likelihood import build_likelihood
from cosmopolis.models.random_effects import summarize_model_frequencies
from tests.cohorts import simulate_walks


def select_differences(table):
    return table[table["quantity"] == "difference"]


@pytest.mark.parametrize("name", ["survey", "direction"])
def test_a_goal_seeking_model_stops_at_the_goal_and_passes_its_own_checks(name):
    walks = [walk for walk in simulate_walks(name, 4, **{MODELS[name].free[1]: 2}) if walk.trial.is_probe]
    assert all(walk.runs[0].index(walk.trial.goal) == len(walk.runs[0]) - 1 for walk in walks)
    assert len({len(walk.runs[0]) for walk in walks}) > 1
    fit = fit_walks(walks, [name, "paper"], "none")
    assert fit.list_failed_checks(name) == []
    stopping = fit.checks.groupby("model")["stopping"].first()
    assert "stops on arrival" in stopping[name] and "at the goal after exactly that many" in stopping["paper"]


def test_a_group_that_shares_a_weak_parameter_is_given_its_true_model():
    fit = fit_walks(simulate_walks("homing", 60, k=0.25), ["forward", "homing"], "none")
    group = fit.comparison.query("scope == 'group'").set_index("model")
    summed = fit.comparison.query("scope == 'participant'").groupby("model")["log_evidence"].sum()
    assert group["log_evidence"].to_dict() == pytest.approx(summed.to_dict())
    assert summed["forward"] > summed["homing"] + 10
    assert fit.best == group["best"].idxmax() == "homing" and group.loc["homing", "probability"] > 0.99


@pytest.mark.parametrize(("k_values", "tolerance"), [((0.5, 1, 2), 0.4), ((0.2,), 1), ((0.01, 3), 1)])
def test_hierarchical_evidence_matches_a_grid_over_means_spreads_and_participants(k_values, tolerance):
    model, count, spreads = Model("two", ("w", "k")), 12, (np.arange(20) + 0.5) / 6
    walks = simulate_walks(model, count, k=lambda index, _: k_values[index % len(k_values)])
    likelihood = build_likelihood(
        model, [walks[i * 8 : i * 8 + 8] for i in range(count)], FactorDesign.without_factors(count)
    )
    axes = [prior.mean + np.linspace(-8, 6, 71) for prior in model.priors.values()]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    marginals, log_prior = (
        np.exp(likelihood.compute_log_likelihood(np.tile(points, (count, 1, 1)))).reshape(-1, 71, 71),
        0,
    )
    for axis, prior in zip(axes, model.priors.values(), strict=True):
        means = axis[18:54]
        normals = norm.pdf(axis, means[:, None, None], spreads[:, None]).reshape(-1, len(axis))
        marginals = np.tensordot(marginals, normals / normals.sum(axis=1, keepdims=True), (1, 1))
        masses = np.outer(norm.pdf(means, prior.mean, prior.sd) * 0.2, 2 * norm.pdf(spreads) / 6)
        log_prior = np.add.outer(log_prior, np.log(masses).ravel())
    expected = logsumexp(np.log(marginals + 1e-300).sum(axis=0) + log_prior)
    assert fit_walks(walks, model, "none").comparison["hierarchical_evidence"][0] == pytest.approx(
        expected, abs=tolerance
    )


def test_decisive_evidence_gives_the_frequencies_of_a_beta_posterior():
    # Three participants follow the first model and one the second, so its frequency is Beta(4, 2).
    summary = summarize_model_frequencies(np.array([[0, -50, np.nan]] * 3 + [[-50, 0, 0]]))
    # The labels have the probability B(4, 2) = 1/20 under a uniform frequency, and 1/16 under equal ones.
    exceedance, risk = 26 / 32, (1 / 16) / (1 / 16 + 1 / 20)
    expected = [[4 / 6, 2 / 6], [exceedance, 1 - exceedance], (1 - risk) * np.array([26, 6]) / 32 + risk / 2]
    assert np.array(list(summary.values()))[:, :2] == pytest.approx(np.array(expected), abs=1e-4)
    assert np.isnan([column[2] for column in summary.values()]).all()


def test_differences_come_from_the_best_model_and_those_of_a_wrong_one_are_flagged():
    walks = simulate_walks("homing", 12, k=3)
    default = fit_walks(walks, by="condition")
    differences = select_differences(default.group)
    assert default.fitted == [default.best] == ["homing"] and list(default.models) == list(MODELS)
    assert ((differences["low"] < 0) & (differences["high"] > 0)).all() and (differences["note"] == "").all()

    wrong = fit_walks(walks, ["paper", "chance"], by="condition")
    (row,) = select_differences(wrong.group).itertuples()
    assert row.high < 0 and row.note.startswith("'paper' fails its predictive checks (")
    assert select_differences(wrong.parameters)["note"].str.contains("artefact of the model").all()
    assert not wrong.group.query("quantity == 'centre'")["note"].any()
    notes = select_differences(fit_walks(walks[:16], ["paper", "homing"], by="condition").parameters).groupby("model")[
        "note"
    ]
    assert notes.agg(lambda texts: texts.str.contains("loses to 'homing'").mean()).to_dict() == {
        "homing": 0,
        "paper": 1,
    }


def test_stops_inform_the_estimates_of_filter_but_not_its_comparison_with_other_models():
    walks = simulate_walks("filter", 2, w=0.002, r=0.98, p=0.95, sigma=0.025)
    complete = [replace(walk, runs=(walk.trial.route.path[:-4],), timed_out=True) for walk in walks]
    stopped_early = [replace(walk, timed_out=False) for walk in complete]
    fits = [fit_walks(subset, ["filter", "paper"]) for subset in (complete, stopped_early)]
    assert list(fits[0].comparison["log_evidence"]) == list(fits[1].comparison["log_evidence"])
    sigmas = [fit.parameters.query("parameter == 'sigma'")["median"].to_numpy() for fit in fits]
    assert (sigmas[1] > 3 * sigmas[0]).all()
