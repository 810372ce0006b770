"""Power for interactions and for the scores of tasks."""

import numpy as np
import pandas as pd
import pytest

import cosmopolis
from cosmopolis.measures.contrasts import estimate_contrast
from tests.cohorts import load_template
from tests.studies import run_command, write_study
from tests.tasks.examples import FAST_MOTION

BLOCKS = """
[[blocks]]
name = "pointing"
trials = [{ target = "C3", side = "far" }, { target = "B2", side = "near" }]
tasks = [{ task = "point", at = "A1", target = "$target", text = "" }]
"""


@pytest.fixture(scope="module")
def pointing_study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("pointing"), FAST_MOTION, "", BLOCKS)


def test_an_interaction_has_the_power_of_the_reports_contrast_in_simulated_studies():
    table = cosmopolis.power(load_template(), 0.25, measure="exact", by=["group", "condition"], spread=0, jobs=1)
    trials = cosmopolis.simulate(load_template(), participants=2000, seed=5)["trials"]
    cells = pd.pivot_table(trials, "exact", "participant", "condition").to_numpy(float)
    rng, found = np.random.default_rng(1), []
    for _ in range(2000):
        values = np.full((30, 4), np.nan)
        values[:15, :2], values[15:, 2:] = rng.choice(cells, 15), rng.choice(cells, 15) + np.array([0, 0.25])
        found.append(estimate_contrast(values, (1, -1, -1, 1)).p < 0.05)
    assert 0.3 < np.mean(found) < 0.9
    assert table.set_index("participants").loc[30, "power"] == pytest.approx(np.mean(found), abs=0.06)


# An absolute normal error has the variance σ²(1 − 2/π). A mean of two has half, and a difference twice that.
@pytest.mark.parametrize(("by", "variance_factor"), [("group", 0.5), (["group", "side"], 2)])
def test_a_pointing_score_is_standardised_by_the_sd_of_the_autopilots_error(pointing_study, by, variance_factor):
    options = {"task": "point", "by": by, "parameters": {"angle_error": 10}, "spread": 0, "jobs": 1}
    table = cosmopolis.power(pointing_study, 4, **options)
    assert table["effect_size"][0] == pytest.approx(4 / np.sqrt(100 * (1 - 2 / np.pi) * variance_factor), rel=0.15)


def test_the_command_takes_an_interaction_in_a_parameter(capsys):
    options = ("--by", "group", "--by", "condition", "--difference", 2, "--simulations", 100)
    assert run_command("power", load_template().directory, *options) == 0
    output = capsys.readouterr().out
    assert "log w as a group × condition interaction" in output and "in each group" in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "pont"}, "no task 'pont'.*'point'"),
        ({"task": "point", "measure": "success"}, "has no score 'success'"),
        ({"task": "point", "by": ["side", "side"]}, "two different ones"),
        ({"task": "point", "by": "side", "levels": ["far", "left"]}, "two levels of side from: far, near"),
    ],
)
def test_an_invalid_task_query_names_its_cause(pointing_study, options, message):
    with pytest.raises(cosmopolis.UserError, match=message):
        cosmopolis.power(pointing_study, 1, **options)
