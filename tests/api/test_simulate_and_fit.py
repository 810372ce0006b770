from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import cosmopolis
from cosmopolis import DataWarning, UserError
from cosmopolis.io.dictionary import get_columns
from cosmopolis.models import sampler
from cosmopolis.recording.attempts import Attempt
from cosmopolis.session.protocols import Command
from tests.cohorts import load_template, simulate_walks, write_tracks
from tests.mazes import format_block, write_maze
from tests.sessions import inject_once, match_phase, run_participant
from tests.studies import make_study, run_command, write_study

TABLES = ("parameters", "group", "comparison", "checks")


def read_table(path):
    return pd.read_csv(path, dtype={"participant": str}, keep_default_na=False, na_values=[""])


@pytest.fixture
def imported_study(tmp_path):
    study = make_study(tmp_path / "étude 1", "[schedule]\nrepetitions = 4")
    walks = simulate_walks("forward", 4, study=study, w=0.3)
    tracks = read_table(write_tracks(tmp_path / "tracks.csv", walks))
    tracks.replace({"participant": {"S001": "007", "S002": "7", "S003": "NA"}}).to_csv(
        tmp_path / "tracks.csv", index=False
    )
    cosmopolis.import_tracks(study, tmp_path / "tracks.csv")
    return study.directory


def test_a_misspelt_factor_is_refused_before_any_track_is_read(imported_study, monkeypatch):
    monkeypatch.setattr(Attempt, "read_track", lambda *_: pytest.fail("A track was read"))
    with pytest.raises(UserError, match=r"cannot differ by 'conditon'.*condition"):
        cosmopolis.fit(imported_study, by="conditon")


def test_an_intake_field_is_a_factor_in_any_letter_case(tmp_path):
    study = write_study(tmp_path / "study", '[[intake]]\nname = "hand"\noptions = ["left", "right"]')
    for number, hand in enumerate(["left", "right"] * 2):
        run_participant(study, f"P{number}", intake={"hand": hand}, rate=10)
    group = cosmopolis.fit(study, "paper", by="Hand").group
    assert group.query("quantity == 'difference'")["level"].tolist() == ["hand right - left"]


def test_simulate_writes_the_same_bytes_for_the_same_seed_and_overwrites_nothing(tmp_path, capsys):
    study = write_study(tmp_path / "study")
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        options = ("--model", "homing", "--set", "w=0.5", "--participants", 6, "--seed", seed)
        assert run_command("simulate", study, *options, "--out", tmp_path / name) == 0
    a, b, c = ((tmp_path / name / "decisions.csv").read_bytes() for name in "abc")
    assert a == b != c
    trials = read_table(tmp_path / "a/trials.csv")
    assert len(trials) == 12 and set(trials["source"]) == {"simulated"}
    assert (pd.crosstab(trials["route"], trials["condition"]) == 3).all(axis=None)
    assert run_command("simulate", study, "--out", tmp_path / "a") == 1
    assert "already exists" in capsys.readouterr().err
    assert (tmp_path / "a/decisions.csv").read_bytes() == a


def test_as_published_is_exact_with_landmarks_and_draws_without():
    trials = cosmopolis.simulate(load_template("equapolis"), participants=20, choice="published")["trials"]
    assert trials.groupby("condition")["exact"].mean().to_dict() == {"landmark": 1, "probe": 0}


def test_viewings_add_up_when_a_route_repeats_and_participants_differ_by_the_spread(tmp_path):
    study = write_study(tmp_path, "[schedule]\nrepetitions = 2\n[priors]\nw = {mean = 0, sd = 1}")
    tables = cosmopolis.simulate(study, participants=400, spread=0.5)
    assert list(tables["trials"]["viewings"][:4]) == [2, 2, 4, 4]
    log_w = np.log(tables["navigators"]["w"])
    assert (log_w.mean(), log_w.std()) == pytest.approx((0, 0.5), abs=0.07)


@pytest.mark.parametrize(("model", "values"), [("survey", {"d": 50}), ("rat", {})])
def test_maze_trials_stop_at_the_criterion(tmp_path, model, values):
    study = write_maze(
        tmp_path, format_block(trials=60, extra_keys="criterion = {in_a_row = 2}") + format_block("test")
    )
    trials = cosmopolis.simulate(study, model, values, participants=5)["trials"]
    for _, participant_trials in trials.groupby("participant"):
        shortest = list(participant_trials["success"] & (participant_trials["graph_normalized_length"] <= 1.1))[:-1]
        assert [a and b for a, b in pairwise(shortest)].index(True) == len(shortest) - 2
        assert participant_trials["condition"].iloc[-1] == "test"
    with pytest.raises(UserError, match="'paper' needs a route"):
        cosmopolis.simulate(study, "paper")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--set", "w=0,1"), "decimal point"),
        (("--participants", 0), "at least 1"),
        (("--participants", 10**9), "at most 2,000,000 trials"),
        (("--choice", "greedy"), "Choose from: draw, likeliest, published"),
        (("--spread", -1), "between 0 and 5, got -1"),
    ],
)
def test_a_mistake_in_simulate_is_explained_and_writes_nothing(tmp_path, capsys, options, message):
    assert run_command("simulate", write_study(tmp_path), *options, "--out", tmp_path / "out") == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_fit_writes_its_tables_the_same_each_time(imported_study, tmp_path, capsys):
    for name in "ab":
        assert (
            run_command("fit", imported_study, "--model", "paper", "--model", "forward", "--out", tmp_path / name) == 0
        )
    assert "Participants: 4 (imported)" in capsys.readouterr().out
    for table in TABLES:
        assert (tmp_path / f"a/{table}.csv").read_bytes() == (tmp_path / f"b/{table}.csv").read_bytes()
        assert list(read_table(tmp_path / f"a/{table}.csv")) == list(get_columns(table))
    parameters = read_table(tmp_path / "a/parameters.csv")
    assert set(parameters["participant"]) == {"007", "7", "NA", "S004"}
    assert len(parameters) == 12 and (parameters["low"] < parameters["median"]).all()
    assert run_command("fit", imported_study, "--out", tmp_path / "a") == 1


def test_a_fit_that_has_not_converged_fails_the_command(imported_study, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sampler, "MAX_ITERATIONS", 12)
    assert run_command("fit", imported_study, "--model", "forward", "--out", tmp_path / "out") == 1
    assert "has not converged" in capsys.readouterr().err
    assert read_table(tmp_path / "out/parameters.csv")["mean"].isna().all()


def test_priors_are_those_of_the_recordings_unless_replaced(imported_study):
    before = cosmopolis.fit(imported_study, "paper").parameters
    with (imported_study / "study.toml").open("a", encoding="utf-8") as file:
        file.write("\n[priors]\nw = {mean = 1, sd = 0.01}\n")
    with pytest.warns(DataWarning, match="different prior for w"):
        assert_frame_equal(cosmopolis.fit(imported_study, "paper").parameters, before)
    parameters = cosmopolis.fit(imported_study, pooling="none", priors={"w": (1, 0.01)}).parameters
    assert set(parameters["model"]) == {"paper", "filter"}
    medians = parameters.query("parameter == 'w'")["median"]
    assert medians.to_numpy() == pytest.approx(np.e, rel=0.01)
    with pytest.raises(UserError, match="no such parameter"):
        cosmopolis.fit(imported_study, priors={"x": (0, 1)})


def test_a_pilot_without_an_included_trial_does_not_set_the_priors(tmp_path):
    study = write_study(tmp_path, "[priors]\nw = {mean = 1, sd = 0.01}")
    run_participant(study, "A", inject_fault=inject_once(match_phase(1, "reproduction", 1), commands=[Command("stop")]))
    with pytest.warns(DataWarning, match="has been edited"):
        run_participant(write_study(tmp_path, "[priors]\nw = {mean = -1, sd = 0.01}"), "B")
    with pytest.warns(DataWarning, match="different versions"):
        medians = cosmopolis.fit(study, "paper").parameters["median"]
    assert medians.to_numpy() == pytest.approx(np.exp(-1), rel=0.01)


def test_a_recording_without_moves_gives_the_prior(tmp_path):
    study = write_study(tmp_path / "study")
    rows = "".join(f"P1,1,east,landmark,{time / 10},0,0\n" for time in range(5))
    (tmp_path / "still.csv").write_text(f"participant,trial,route,condition,time,x,y\n{rows}", encoding="utf-8")
    with pytest.warns(DataWarning, match="no move"):
        cosmopolis.import_tracks(study, tmp_path / "still.csv")
    assert run_command("fit", study, "--out", tmp_path / "out") == 0
    (row,) = read_table(tmp_path / "out/parameters.csv").query("model == 'paper'").itertuples()
    assert (row.decisions, row.informed, row.median) == (0, False, pytest.approx(0.1, rel=1e-3))
