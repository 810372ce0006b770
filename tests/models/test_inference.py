import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.signal import lfilter
from scipy.special import logsumexp
from scipy.stats import norm

from benchmarks.nuts import simulate_participants
from cosmopolis import DataWarning, UserError
from cosmopolis.models import individual, posterior, sampler
from cosmopolis.models.diagnostics import diagnose_chains
from cosmopolis.models.family import MODELS
from cosmopolis.models.fitting import fit_walks
from cosmopolis.models.likelihood import gather_choices, score_trials
from cosmopolis.study.settings import Prior
from tests import reference_model
from tests.cohorts import load_template, make_walk, simulate_walks
from tests.studies import make_study

ESTIMATES = ["mean", "median", "low", "high"]


def select_group_rows(table):
    return table[table["scope"] == "group"].set_index("model")


def test_single_paper_fit_matches_adaptive_quadrature_of_the_reference_model(tmp_path):
    study = make_study(tmp_path)
    walks = [make_walk(study, "east", "landmark"), make_walk(study, "west", "probe", "D1 C1 C3 A3 A2", number=2)]

    def integrate_posterior(subset, upper=12, power=0):
        def compute_density(x):
            return np.exp(
                reference_model.compute_log_likelihood("paper", {"w": np.exp(x)}, subset) + power * x
            ) * norm.pdf(x, np.log(0.1), 1.5)

        return quad(compute_density, -14, upper, epsabs=0, epsrel=1e-5)[0]

    fit, evidence = fit_walks(walks, "paper"), integrate_posterior(walks)
    row, scores = fit.parameters.iloc[0], fit.comparison.iloc[0]
    assert row["mean"] == pytest.approx(integrate_posterior(walks, power=1) / evidence, rel=0.01)
    assert [integrate_posterior(walks, np.log(row[end])) / evidence for end in ESTIMATES[1:]] == pytest.approx(
        [0.5, 0.025, 0.975], abs=5e-4
    )
    assert scores["log_evidence"] == pytest.approx(np.log(evidence), abs=1e-3)
    assert scores["held_out"] == pytest.approx(
        sum(np.log(evidence / integrate_posterior([walk])) for walk in walks), abs=1e-3
    )


def test_a_narrow_prior_that_the_data_contradict_is_still_integrated(tmp_path):
    walks = [make_walk(make_study(tmp_path), "east", "landmark", "A1 D1 D3")] * 400
    fit = fit_walks(walks, "paper", priors={"w": Prior(mean=-8, sd=0.05)})

    def compute_gradient(x):
        steps = [
            reference_model.compute_log_likelihood("paper", {"w": np.exp(x + step)}, walks[:1])
            for step in (-1e-4, 1e-4)
        ]
        return 400 * np.diff(steps)[0] / 2e-4 - (x + 8) / 0.05**2

    assert np.log(fit.parameters["median"][0]) == pytest.approx(brentq(compute_gradient, -9, 0), abs=0.002)


@pytest.mark.parametrize("name", ["forward", "homing", "full"])
def test_evidence_and_held_out_trials_match_brute_force_from_the_prior(name):
    model, walks, count = MODELS[name], simulate_walks(name, 1)[:5], 400_000
    priors = model.priors.values()
    points = np.random.default_rng(0).normal([p.mean for p in priors], [p.sd for p in priors], (count, len(priors)))
    scores = score_trials(model, gather_choices(model, [walks])[0], np.ones((1, 1)), points)
    total_scores = scores.sum(axis=1)
    fit = fit_walks(walks, name)
    row = fit.comparison.iloc[0]
    assert row["log_evidence"] == pytest.approx(logsumexp(total_scores) - np.log(count), abs=0.04)
    assert row["held_out"] == pytest.approx(
        (logsumexp(total_scores) - logsumexp(total_scores[:, None] - scores, axis=0)).sum(), abs=0.08
    )
    means = np.exp(total_scores - logsumexp(total_scores)) @ points
    estimates = [prior.to_scale(fit.get_draws(name, "S001")[key]).mean() for key, prior in model.priors.items()]
    assert estimates == pytest.approx(means, abs=0.08)


def test_hierarchies_agree_with_nuts():
    # In a subprocess, because once JAX has started its threads it warns of every later fork.
    command = [sys.executable, "-m", "benchmarks.agreement", "--small", "paper", "full"]
    process = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, encoding="utf-8", check=False)
    assert process.returncode == 0, process.stdout + process.stderr
    assert "paper: 21 of 21" in process.stdout and "full: 126 of 126" in process.stdout


@pytest.mark.parametrize(("count", "spread"), [(3, 0.7), (40, 0.0), (12, 2.5)])
def test_quadrature_and_sampling_agree(monkeypatch, count, spread):
    walks = [walk for group in simulate_participants("paper", count, 8, spread) for walk in group]
    by_grid = fit_walks(walks, "paper")
    monkeypatch.setattr(posterior, "fit_hierarchy_on_grid", lambda *_: None)
    monkeypatch.setattr(sampler, "TARGET_ESS", 4000)
    by_chains = fit_walks(walks, "paper")
    assert (by_grid.group["method"][0], by_chains.group["method"][0]) == ("quadrature", "MCMC")
    estimates = []
    for fit in (by_grid, by_chains):
        draws = fit.posteriors["paper"].hierarchy
        estimates.append(
            np.hstack(
                [
                    draws.participant_effects[..., 0],
                    draws.coefficients[..., 0],
                    draws.spreads,
                    draws.participant_effects.mean(axis=1),
                ]
            )
        )
    quantiles = [np.quantile(draws, [0.025, 0.5, 0.975], axis=0) for draws in estimates]
    assert (abs(quantiles[0] - quantiles[1]) / estimates[0].std(axis=0)).max() < 0.3


def test_effective_sample_size_is_that_of_an_autoregressive_chain():
    chains = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(3000, 16, 2)), axis=0)[200:]
    r_hat, ess = diagnose_chains(chains)
    assert ess == pytest.approx(2800 * 16 * (1 - 0.8) / (1 + 0.8), rel=0.12)
    assert (r_hat < 1.01).all()


@pytest.mark.parametrize("fault", ["shifted", "wider", "drifting", "constant"])
def test_r_hat_finds_chains_that_have_not_mixed(fault):
    chains = np.random.default_rng(0).normal(size=(400, 16, 1))
    if fault == "shifted":
        chains[:, :4] += 0.6
    elif fault == "wider":
        chains[:, :4] *= 2
    elif fault == "drifting":
        chains += np.linspace(0, 1, 400)[:, None, None]
    else:
        chains[:] = 1
    assert diagnose_chains(chains)[0][0] > 1.01


def test_warm_up_continues_until_a_large_group_stops_drifting(monkeypatch):
    monkeypatch.setattr(sampler, "MAX_ITERATIONS", 40)
    with pytest.warns(DataWarning, match="has not converged"):
        fit = fit_walks(simulate_walks("sequence2", 400, seed=2), "full")
    centres = fit.posteriors["full"].hierarchy.coefficients[:, 0]
    early, late = np.split(centres, 2)
    assert abs((early.mean(axis=0) - late.mean(axis=0)) / late.std(axis=0)).max() < 0.7


def test_chains_that_have_not_converged_give_no_estimates(monkeypatch):
    monkeypatch.setattr(sampler, "MAX_ITERATIONS", 12)
    walks = simulate_walks("homing", 4)
    with pytest.warns(DataWarning, match="'homing' has not converged"):
        fit = fit_walks(walks, ["homing", "paper"])
    assert not fit.converged
    for table in (fit.parameters, fit.group):
        failed = table["model"] == "homing"
        assert table.loc[failed, ESTIMATES].isna().all(axis=None) and table.loc[~failed, ESTIMATES].notna().all(
            axis=None
        )
        assert list(table["converged"]) == list(~failed)
    assert set(fit.checks["model"]) == {"paper"}
    with pytest.raises(UserError, match="has not converged"):
        fit.predict_paths("homing", walks[0])


def test_evidence_that_has_not_converged_is_not_ranked(monkeypatch):
    monkeypatch.setattr(individual, "MIN_ESS", 10**6)
    with pytest.warns(DataWarning, match="has not converged"):
        fit = fit_walks(simulate_walks("homing", 2, k=4), ["homing", "paper"])
    assert fit.best == "paper"
    assert fit.comparison.loc[fit.comparison["model"] == "homing", "log_evidence"].isna().all()
    assert select_group_rows(fit.comparison)["best"].to_dict() == {"homing": False, "paper": True}


def test_the_comparison_finds_the_order_of_sequence_memory():
    orders = ["forward", "sequence1", "sequence2", "sequence3"]
    for true_model in ("sequence1", "sequence3"):
        fit = fit_walks(simulate_walks(true_model, 8, s=3, w=0.05), orders, "none")
        group, participant_rows = (
            select_group_rows(fit.comparison),
            fit.comparison[fit.comparison["scope"] == "participant"],
        )
        assert fit.best == group["held_out"].idxmax() == true_model
    evidence = participant_rows.pivot(index="participant", columns="model", values="log_evidence")
    differences = evidence["forward"] - evidence[true_model]
    assert group["log_evidence"].to_dict() == pytest.approx(evidence.sum().to_dict())
    assert list(group.loc["forward", ["evidence_difference", "evidence_difference_se"]]) == pytest.approx(
        [differences.sum(), differences.std() * 8**0.5]
    )
    assert group["wins"].sum() == 8


def test_w_is_invariant_to_the_order_of_moves_in_a_probe_trial():
    study = load_template("equapolis")
    walks = [make_walk(study, "paper", "probe"), make_walk(study, "paper", "probe", "V22 U22 U21 AB21 AB33", "P2")]
    exact, shuffled = fit_walks(walks, "paper").parameters["median"]
    assert exact == pytest.approx(shuffled, rel=1e-4)


def test_parameter_without_informative_decisions_is_marked():
    probes = [walk for walk in simulate_walks("recognition", 3) if walk.trial.is_probe]
    for pooling in ("none", "partial"):
        fit = fit_walks(probes, "recognition", pooling)
        for table in (fit.parameters, fit.group):
            assert list(table["informed"]) == list(table["parameter"] != "r")
            assert table.loc[table["parameter"] == "r", "note"].str.contains("prior").all()


def test_participant_with_at_most_one_move_gets_the_prior_and_a_note(tmp_path):
    study = make_study(tmp_path)
    single_move = make_walk(study, "east", "landmark", "A1 A2", "once")
    walks = [replace(single_move, participant=code, runs=runs) for code, runs in (("still", ((0,),)), ("lost", ((),)))]
    walks += [single_move, replace(single_move, participant="excluded", included=False)]
    for subset in (walks, walks[:1]):
        fit = fit_walks(subset, "all")
        assert not fit.parameters["informed"].any() and fit.parameters["note"].str.contains("prior").all()
        row = fit.parameters.set_index(["participant", "model", "parameter"]).loc["still", "paper", "w"]
        assert list(row[ESTIMATES[1:]]) == pytest.approx(0.1 * np.exp([0, -1.96 * 1.5, 1.96 * 1.5]), rel=0.005)
        assert not fit.comparison.loc[fit.comparison["participant"] == "still", "best"].any()
        assert fit.group.empty and (fit.checks["observed"][fit.checks["measure"] == "success"] == 0).all()


def test_participant_without_moves_does_not_shift_the_group():
    walks = simulate_walks("paper", 5)
    stationary = replace(walks[0], participant="still", runs=((walks[0].trial.start,),))
    baseline, extended = fit_walks(walks, "paper"), fit_walks([*walks, stationary], "paper")
    assert extended.group["median"].to_numpy() == pytest.approx(baseline.group["median"].to_numpy(), rel=0.01)
    assert list(extended.parameters["informed"]) == [True] * 5 + [False]


def test_a_trial_that_one_model_cannot_score_is_dropped_for_all_and_counted():
    walks = simulate_walks("paper", 1)
    mixed = [*walks[1:], replace(walks[0], trial=replace(walks[0].trial, route=None))]
    with pytest.warns(DataWarning, match="1 of 8 trials are left out for all models: 'paper' needs a route"):
        table = fit_walks(mixed, ["direction", "paper"]).comparison
    assert (table[["trials", "dropped_trials", "decisions"]] == [7, 1, 70]).all(axis=None)
    assert list(table["log_evidence"]) == list(fit_walks(walks[1:], ["direction", "paper"]).comparison["log_evidence"])
    with pytest.raises(UserError, match="No trial can be fitted: 'paper' needs a route"):
        fit_walks(mixed[-1:], "paper")


def test_predictive_checks_pass_the_true_model_and_fail_the_paper_model():
    fit = fit_walks(simulate_walks("sequence3", 10, s=5, w=0.02), ["paper", "sequence3"], "none")
    assert fit.list_failed_checks("sequence3") == []
    assert {"success in probe", "exact in probe", "end_error in probe"} <= set(fit.list_failed_checks("paper"))
    row = select_group_rows(fit.checks).query("condition == 'probe' and measure == 'exact'").loc["paper"]
    probes = [walk for walk in fit.walks if walk.trial.is_probe]
    assert row["observed"] == pytest.approx(np.mean([walk.runs[0] == walk.trial.route.path for walk in probes]))
    assert "as many moves as the route has" in row["stopping"]


def test_a_report_compares_all_models_but_estimates_only_the_best_and_the_papers():
    fit = fit_walks(simulate_walks("survey", 3, d=2), "all", best_only=True)
    assert list(select_group_rows(fit.comparison).index) == list(MODELS)
    assert fit.fitted == ["paper", "survey"] and fit.converged
    assert fit.group["ess"].min() >= 1000


@pytest.mark.parametrize(("participant_count", "is_stopped_early"), [(12, False), (13, True)])
def test_a_report_stops_its_chains_at_the_minimum_ess_above_6000_decisions(participant_count, is_stopped_early):
    participant_walks = simulate_participants("recognition", participant_count, trials=50, spread=0.3)  # 10 moves each
    fit = fit_walks([walk for walks in participant_walks for walk in walks], "recognition", best_only=True)
    assert fit.converged
    assert (fit.group["ess"].min() < 1000) == is_stopped_early


def test_walks_with_a_gap_or_no_move_are_excluded_from_the_checks_and_counted():
    walks = simulate_walks("paper", 1)
    path = walks[0].runs[0]
    uncheckable = [replace(walks[0], runs=runs) for runs in ((path[:3], path[5:]), (path[:1],))]
    checks = fit_walks(walks + uncheckable, "paper").checks
    assert set(checks["trials"]) == {4}
    assert "2 of 10 walks are left out" in checks["stopping"][0]
