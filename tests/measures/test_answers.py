import numpy as np
import pytest

from cosmopolis import read_tables
from cosmopolis.measures.answers import score_questionnaires, score_sbsod, score_ssq
from cosmopolis.session.protocols import Command
from tests.sessions import combine_injectors, inject_once, match_phase, run_participant
from tests.studies import make_study

EXTRAS = f"""
viewings = 1
speed = 6.0
[schedule]
order = "listed"
[pointing]
targets = ["start", "goal"]
[sickness]
[[questions]]
name = "confidence"
text = "Sure?"
[[questions]]
name = "success"
text = "Did you get there?"
options = ["yes", "no"]
[[questionnaires]]
scale = "sbsod"
items = {["item"] * 15}
low_label = "agree"
high_label = "disagree"
[[intake]]
name = "age"
kind = "number"
"""


def test_the_ssq_total_comes_from_the_raw_sums():
    most = score_ssq(dict.fromkeys(range(1, 17), 3))
    assert most == {"nausea": 200.34, "oculomotor": 159.18, "disorientation": 292.32, "total": 235.62}
    nausea_alone = score_ssq(dict.fromkeys(range(1, 17), 0) | {8: 1})
    assert nausea_alone == {"nausea": 9.54, "oculomotor": 0, "disorientation": 13.92, "total": 7.48}


def test_the_sbsod_reverses_its_positive_items():
    assert score_sbsod(dict.fromkeys(range(1, 16), 1))["total"] == pytest.approx(3.8)
    best = dict(enumerate([1, 7, 1, 1, 1, 7, 1, 7, 1, 7, 7, 7, 7, 1, 7], 1))
    assert score_sbsod(best)["total"] == 7


def test_a_score_with_a_missing_item_is_missing():
    answers = [{"question": f"ssq_{number}", "when": "end", "value": 1} for number in range(1, 16)]
    scores = {row["score"]: row["value"] for row in score_questionnaires(answers)}
    assert np.isnan([scores["nausea"], scores["total"]]).all()
    assert scores["oculomotor"] == 53.06


def test_a_real_sitting_gives_answers_scores_and_intake(tmp_path):
    study = make_study(tmp_path, EXTRAS)
    run_participant(study, intake={"age": "31"})
    tables = read_tables(study)
    trials, answers = tables["trials"], tables["answers"]
    asked = answers[answers["trial"] == 2].set_index("question")
    assert trials["confidence"][1] == asked["value"]["confidence"]
    assert trials["pointing_start_error"][1] == asked["value"]["pointing_start"]
    assert trials["answer_success"][1] == asked["choice"]["success"]
    assert trials["success"].tolist() == [True, True]
    assert trials[["sickness", "pointing_goal_error"]].notna().all(axis=None)
    assert tables["questionnaires"][["when", "scale", "answered"]].to_numpy().tolist() == [["end", "sbsod", 15]]
    assert tables["participants"]["age"].tolist() == [31]


def test_landmarks_say_what_stood_where_and_for_how_long_it_was_in_view(tmp_path):
    conditions = '[conditions.moved]\nswap = [["A2", "C2"]]\nremove = ["B2"]'
    study = make_study(tmp_path, "viewings = 1", routes='[routes]\neast = "A1 A2 C2"', conditions=conditions)
    attempt = run_participant(study).attempts[0]
    landmarks = read_tables(study)["landmarks"].set_index(["phase", "intersection"])
    movie, walk = landmarks.loc["memorization"], landmarks.loc["reproduction"]
    assert walk["landmark"]["A2"] == movie["landmark"]["C2"]
    assert walk["learned_at"][["A1", "A2", "C2"]].tolist() == ["A1", "C2", "A2"]
    assert "B2" in movie.index.difference(walk.index)
    # A2 lies 24 m ahead, at 2 m/s. D1 is behind buildings throughout.
    assert 8 < movie["time_in_view"]["A2"] < 15
    assert movie["time_in_view"]["D1"] == 0
    signs = {"landmark_shown": -1, "landmark_hidden": 1}
    by_phase_time = sum(signs[e.event] * e.details["phase_time"] for e in attempt.events if e.event in signs)
    assert landmarks["time_in_view"].sum() == pytest.approx(by_phase_time, abs=0.2)


def test_a_pause_and_a_recentring_are_counted_and_change_no_measure(tmp_path):
    study = make_study(tmp_path, 'viewings = 0\n[schedule]\norder = "listed"')
    run_participant(study, "calm")
    frames = iter(range(40))

    def lose_tracking(sample, progress):
        began = progress.paused or match_phase(1, "reproduction", 5)(progress)
        return sample._replace(tracking="lost") if began and next(frames, None) is not None else sample

    recentre = inject_once(
        match_phase(1, "reproduction", 20), recentred=True, missed=2, commands=[Command("note", "hm")]
    )
    run_participant(study, "troubled", inject_fault=combine_injectors(lose_tracking, recentre))
    calm, troubled = read_tables(study)["trials"].query("trial == 1").to_dict("records")
    faults = ("pauses", "recentrings", "late_frames", "tracking_loss")
    assert [calm[name] for name in faults] == [0, 0, 0, 0]
    assert [troubled[name] for name in faults] == pytest.approx([1, 1, 1, 2], abs=0.01)
    assert troubled["pause_time"] >= 2
    assert troubled["outcome"] == "exact"
    assert troubled["path_length"] == pytest.approx(calm["path_length"], abs=0.5)
    assert troubled["latency"] == pytest.approx(calm["latency"], abs=1.2)
