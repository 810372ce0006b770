"""Scores, task sections, contrasts and task replays of a study with blocks."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cosmopolis
from cosmopolis.replay.canvas import VIEW_LEFTS, VIEW_SIZE, VIEW_TOP
from cosmopolis.replay.task_compositor import RESPONSE_COLOUR, TRUTH_COLOUR
from tests.replay.test_replay import decode_video
from tests.report.designs import record_design
from tests.report.pages import read_report
from tests.sessions import run_participant
from tests.studies import run_command
from tests.tasks.examples import format_block, write_block_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = record_design(tmp_path_factory.mktemp("design"), group_size=3)
    (directory / "tap.py").unlink()
    return directory


@pytest.fixture(scope="module")
def tables(study):
    return cosmopolis.read_tables(study)


@pytest.fixture(scope="module")
def report(study):
    return read_report(study, models=[])


def select_scores(tables, task, score):
    return tables["scores"].query("task == @task and score == @score").set_index(["participant", "sitting", "block"])


def format_t(test):
    return f"{test.statistic:.2f} ({test.df:.1f})".replace("-", "−").replace(".0)", ")")


def test_scores_summarise_each_participant_sitting_and_block(tables):
    keys = ["participant", "sitting", "block"]
    errors = tables["point"].groupby(keys)["error"]
    scores = select_scores(tables, "point", "absolute_error")
    assert scores["value"].to_dict() == pytest.approx(errors.agg(lambda values: values.abs().mean()).to_dict())
    assert set(scores["response_count"]) == {4}
    successes = tables["trials"].query("block == 'shortcuts' and success").groupby(keys)["strategy"]
    expected_indices = successes.agg(lambda strategies: (strategies == "shortcut").mean()).to_dict()
    assert select_scores(tables, "go_to", "solution_index")["value"].to_dict() == pytest.approx(expected_indices)
    assert len(select_scores(tables, "tap", "delay")) == 6


def test_a_rank_correlation_is_averaged_over_orderings_and_not_pooled(tables):
    runs = tables["order_landmarks"].groupby(["participant", "trial"])[["correct_rank", "response_rank"]]
    expected = runs.apply(lambda rows: stats.kendalltau(*rows.to_numpy().T).statistic).groupby("participant").mean()
    assert select_scores(tables, "order_landmarks", "kendall_tau")["value"].tolist() == pytest.approx(expected.tolist())


def test_scores_leave_out_excluded_trials_and_participants(study, tmp_path):
    copy = shutil.copytree(study, tmp_path / "study")
    assert run_command("exclude", copy, "--participant", "old1", "--reason", "knew the town") == 0
    assert run_command("exclude", copy, "--participant", "old2", "--trial", 2, "--reason", "noise") == 0
    assert run_command("export", copy, "--out", tmp_path / "out", "--table", "scores") == 0
    scores = pd.read_csv(tmp_path / "out/scores.csv")
    assert "old1" not in set(scores["participant"])
    assert scores.query("participant == 'old2' and score == 'circular_sd' and task == 'point'")[
        "response_count"
    ].tolist() == [3, 4]


def test_scripted_walks_get_their_strategies(tmp_path):
    task = '{ task = "go_to", start = "A2", goal = "C3", route = "A1 A3 D3 D1 A1", end = "button" }'
    study = write_block_study(tmp_path, format_block(task, extra_keys="repetitions = 4"))
    run_participant(study, walks={1: "A2 A3 C3", 2: "A2 A1 D1 D3 C3", 3: "A2 B2", 4: "A2 A3 C3"}, rate=10)
    tables = cosmopolis.read_tables(study)
    assert tables["trials"]["strategy"].tolist() == ["learned", "reversed", "failed", "learned"]
    assert select_scores(tables, "go_to", "solution_index")[["value", "response_count"]].to_numpy().tolist() == [[0, 3]]


def test_every_task_has_a_figure_and_its_scores(report):
    headings = ("Strategies (go_to)", "Detours (go_to)", "Exploration (explore)", "tap Confirms as soon as possible.")
    assert all(heading in report["tasks"] for heading in headings)
    assert report["tasks"].count("Save as SVG") == 11
    assert all(label in report["tasks"] for label in ("d′", "Kendall's τ", "Map fit r²", "Solution index (%)"))


def test_contrasts_are_t_tests_of_participants_scores(tables, report):
    rows = tables["point"].assign(error=tables["point"]["error"].abs())
    means = rows.groupby(["group", "participant"])["error"].mean()
    sections = re.split("Group × (?:sitting|side)", report["contrasts"])
    welch = format_t(stats.ttest_ind(means["old"], means["young"], equal_var=False))
    assert welch in sections[0].split("point: Absolute error")[1].split("point:")[0]
    cells = rows.pivot_table("error", ["group", "participant"], "side")
    main_effect, interaction = (text.split("point:")[0] for text in sections[2].split("point: Absolute error")[1:])
    assert format_t(stats.ttest_rel(cells["corner"], cells["across"])) in main_effect
    effects = cells["corner"] - cells["across"]
    assert format_t(stats.ttest_ind(effects["old"], effects["young"], equal_var=False)) in interaction
    assert "goal" not in re.findall(r"The effect of (\w+):", report["contrasts"]), "a list of items is no factor"


def test_sittings_are_compared_only_in_the_blocks_that_both_have(tables, report):
    walks = tables["trials"].query("block == 'shortcuts' and success")
    cells = walks.pivot_table("latency", "participant", "sitting")
    row = report["contrasts"].split("The effect of sitting")[1].split("go_to: Latency (s)†")[1].split("go_to:")[0]
    assert format_t(stats.ttest_rel(cells[2], cells[1])) in row


def test_learning_runs_on_across_sittings(tables, report):
    errors = tables["point"].assign(error=tables["point"]["error"].abs()).query("group == 'young'")
    cells = errors.pivot_table("error", "participant", "sitting")
    row = report["learning"].split("point: Absolute error (°) young")[1].split(" old ")[0]
    assert format_t(stats.ttest_rel(cells[2], cells[1])) in row


def test_methods_describe_the_blocks_landmarks_and_breaks(report):
    for text in (
        "Block ‘learning’ (sitting 1) had 1 trial, in which participants walked a route guided by arrows (route: east)",
        "4 trials in an order shuffled for each participant",
        "time limit: 40 s",
        "did the task ‘tap’ (“Confirms as soon as possible”)",
        "The town had 16 landmarks",
        "A break of at least 1 s followed every 6 trials.",
        "‘other’ if that distance exceeded 20 m",
    ):
        assert text in report["methods"]


def test_by_chooses_the_factors_and_names_the_usable_ones(study, capsys):
    assert run_command("report", study, "--model", "none", "--overwrite", "--by", "sid") == 1
    assert "Did you mean 'side'?" in capsys.readouterr().err
    assert run_command("report", study, "--model", "none", "--overwrite", "--by", "condition") == 1
    assert "condition has 0. Use group, sitting, block" in capsys.readouterr().err
    figures = cosmopolis.draw_figures(study, [], by=["side", "Sitting"])
    assert [name for name in figures if name.startswith("contrast")] == ["contrast side", "contrast side by sitting"]


def test_a_study_without_any_walk_gets_a_report(tmp_path):
    study = write_block_study(tmp_path, format_block('{ task = "jrd", standing = "A1", facing = "A2", target = "B2" }'))
    run_participant(study, rate=10)
    report = read_report(study)
    assert list(report) == ["finding", "tasks", "participants", "quality", "methods"]
    assert "1 participant completed 1 included trial." in report["finding"]
    assert "Attempts recorded 1 Trials analysed 1" in report["quality"]
    assert "Participants analysed 1" in report["quality"]


@pytest.mark.parametrize(("trial", "task"), [(2, "point"), (7, "place_on_map")])
def test_a_replay_shows_the_response_beside_the_truth_once_it_is_given(study, tmp_path, trial, task):
    video = cosmopolis.replay(study, "old1", trial, task=task, video=tmp_path / "task.mp4", speed=16, frame_rate=1)
    maps = decode_video(video)[[0, -1], VIEW_TOP : VIEW_TOP + VIEW_SIZE[1], VIEW_LEFTS[1] :].astype(int)
    for colour in (TRUTH_COLOUR, RESPONSE_COLOUR):
        before, after = (np.abs(maps - list(bytes.fromhex(colour[1:]))).max(axis=-1) < 40).sum(axis=(1, 2))
        assert before == 0
        assert after > 20


def test_a_replay_names_the_tasks_of_its_trial(study, tmp_path):
    with pytest.raises(cosmopolis.UserError, match=r"Trial 2 ran no task 'pont'.*'point'"):
        cosmopolis.replay(study, "old1", 2, task="pont", video=tmp_path / "task.mp4")
