import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from pandas.testing import assert_frame_equal
from scipy.stats import ttest_ind
from statsmodels.stats.power import TTestIndPower, TTestPower

import cosmopolis
from cosmopolis import Model, Parameter
from cosmopolis.models.fitting import fit_walks
from cosmopolis.models.power import tabulate_power
from cosmopolis.workers import WorkerPool
from tests.cohorts import load_template, simulate_walks
from tests.studies import run_command, write_study

# Even without a dashboard, Dask serves some pages over HTTP: keep those on loopback too, on any free port.
NO_DASHBOARD = {
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


def test_paper_is_calibrated_and_recovered_on_the_bundled_design():
    (row,) = cosmopolis.recover(load_template(), "paper", 1000, jobs=1)["recovery"].itertuples()
    assert 0.92 <= row.coverage <= 0.98
    assert row.correlation >= 0.85 and row.contraction > 0.7
    assert min(row.rank_p, row.likelihood_rank_p) > 0.001


@pytest.mark.parametrize("model", ["full", "filter"])
def test_a_model_with_six_parameters_is_calibrated(model):
    recovery = cosmopolis.recover(load_template(), model, 500, jobs=1)["recovery"]
    assert recovery["coverage"].between(0.92, 0.98).all()
    assert (recovery[["rank_p", "likelihood_rank_p"]] > 0.001).all(axis=None)


def test_the_confusion_matrix_separates_dissimilar_models(capsys, tmp_path):
    models = [word for name in ("chance", "paper", "survey") for word in ("--model", name)]
    assert run_command("recover", load_template().directory, *models, "--participants", 20, "--out", tmp_path) == 0
    assert "each model is best" in capsys.readouterr().out
    confusion = pd.read_csv(tmp_path / "confusion.csv")
    assert (confusion.groupby("simulated")["participants"].sum() == 20).all()
    assert (confusion.query("simulated == fitted")[["share", "held_out_share"]] >= 0.75).all(axis=None)


def test_a_design_without_landmarks_cannot_recover_r(tmp_path):
    study = write_study(tmp_path, conditions='[conditions.probe]\nlandmarks = ["memorization"]')
    r = cosmopolis.recover(study, "recognition", 20)["recovery"].set_index("parameter").loc["r"]
    assert np.isnan(r["correlation"]) and r["informed"] == 0 and abs(r["contraction"]) < 0.03


def test_one_process_several_and_a_dask_cluster_give_the_same_results():
    def apply_lapse(weights, cues, values):
        return (1 - values["e"]) * weights + values["e"] * cues["open"] / cues["open"].sum(axis=0)

    models = ["paper", Model("lapse", ("w", "e"), parameters={"e": Parameter("logit", -2, 1)}, rule=apply_lapse)]
    serial_tables = cosmopolis.recover(load_template(), models, 30, jobs=1)
    parallel_tables = [cosmopolis.recover(load_template(), models, 30, jobs=2)]
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **NO_DASHBOARD) as cluster:
        assert cluster.scheduler_address.startswith("tcp://127.0.0.1:")
        parallel_tables.append(cosmopolis.recover(load_template(), models, 30, scheduler=cluster.scheduler_address))
        walks, workers = simulate_walks("forward", 3), WorkerPool(scheduler=cluster.scheduler_address)
        assert_frame_equal(
            fit_walks(walks, models, workers=workers).group, fit_walks(walks, models).group, check_exact=True
        )
    for tables in parallel_tables:
        for name, table in serial_tables.items():
            assert_frame_equal(tables[name], table, check_exact=True)


@pytest.mark.parametrize(("within", "reference", "groups"), [(True, TTestPower(), 1), (False, TTestIndPower(), 2)])
def test_sample_sizes_are_those_of_statsmodels(within, reference, groups):
    table = tabulate_power(0.5, 0.02, within, 0.05, 0.8)
    sample_size = table.loc[table["needed"], "participants"].item()
    assert sample_size == groups * np.ceil(reference.solve_power(0.5, alpha=0.05, power=0.8))
    assert table["power"].to_numpy() == pytest.approx(
        reference.power(0.5, table["participants"] / groups, 0.05), abs=1e-4
    )


def test_the_stated_power_is_the_share_of_simulated_studies_that_find_the_difference():
    table = cosmopolis.power(load_template(), 1.0, parameter="w", spread=0.5, jobs=1).set_index("participants")
    log_w = np.log(0.1) + np.random.default_rng(1).normal([[-0.5], [0.5]], 0.5, (2, 800)).ravel()
    walks = simulate_walks("paper", 1600, w=lambda participant_index, _: np.exp(log_w[participant_index]))
    estimates = np.log(fit_walks(walks, "paper", "none").parameters["median"]).to_numpy().reshape(2, 800)
    studies = np.random.default_rng(2).integers(800, size=(2, 4000, 8))
    is_significant = ttest_ind(estimates[0, studies[0]], estimates[1, studies[1]], axis=1).pvalue < 0.05
    assert table.loc[16, "power"] == pytest.approx(is_significant.mean(), abs=0.07)


def test_a_difference_in_a_measure_is_standardised_by_its_sd_between_participants():
    table = cosmopolis.power(load_template(), 0.2, measure="exact", condition="landmark", spread=0)
    exact = (
        cosmopolis.simulate(load_template(), participants=2000)["trials"]
        .query("condition == 'landmark'")["exact"]
        .mean()
    )
    assert table["effect_size"][0] == pytest.approx(0.2 / np.sqrt(exact * (1 - exact) / 4), rel=0.07)


def test_power_within_participants_grows_with_the_difference(capsys):
    sample_sizes = []
    for difference in (0.5, 2):
        assert (
            run_command(
                "power",
                load_template().directory,
                "--difference",
                difference,
                "--by",
                "condition",
                "--simulations",
                100,
            )
            == 0
        )
        sample_sizes.append(int(capsys.readouterr().out.split("needs ")[1].split()[0]))
    assert sample_sizes[0] > 3 * sample_sizes[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--parameter", "k"), "no parameter of 'paper' called 'k'"),
        (("--parameter", "w", "--measure", "success"), "either a parameter"),
        (("--measure", "sucess"), "Did you mean 'success'"),
        (("--measure", "success", "--difference", 15), "between -1 and 1"),
        (("--by", "sitting"), "only one sitting"),
        (("--by", "condition", "--level", "probe"), "Name two levels"),
        (("--target", 80), "probabilities"),
        (
            ("--model", "recognition", "--parameter", "r", "--condition", "probe", "--simulations", 100),
            "cannot be estimated",
        ),
    ],
)
def test_an_invalid_power_query_is_refused_with_its_cause(capsys, options, message):
    assert run_command("power", load_template().directory, *options) == 1
    assert message in capsys.readouterr().err
