"""Test the sickness stop: the closing SSQ after it, and the new rating when the sitting is resumed."""

import pandas as pd
import pytest

import cosmopolis
from cosmopolis.session.protocols import CONFIRM, Command
from tests.sessions import find_events, run_participant
from tests.studies import run_command, write_study

ROUTES = '[routes]\na = "A1 A2"\nb = "A2 B2"'
SETTINGS = (
    'viewings = 0\nspeed = 6\n[schedule]\norder = "listed"\n[comfort]\nacceleration = 10\n[sickness]\nstop_at = 10\n'
)
SSQ = f"""
[[questionnaires]]
scale = "ssq"
low_label = "None"
high_label = "Severe"
items = {[f"Item {number}" for number in range(16)]}
"""
OTHER_CLOSING_QUESTION = '[[questions]]\nname = "fun"\ntext = "Fun?"\nwhen = ["end"]\n'
SSQ_ITEMS = [f"ssq_{number}" for number in range(1, 17)]
MAX_SSQ_TOTAL = 235.62  # Kennedy et al. (1993): 3.74 × 21 item weights × 3


def make_extreme_answers(direction, interrupt_at=None, **changes):
    """Return an injector that answers every question at the high (1) or low (-1) end of its scale.

    `changes` replace fields of the samples in the first half second of question number `interrupt_at`.
    """
    question_count, previous_phase_time, start_time = 0, 0.0, 0.0

    def inject_answer(sample, status):
        nonlocal question_count, previous_phase_time, start_time
        if status.phase == "question" and status.phase_time < previous_phase_time:
            question_count, start_time = question_count + 1, sample.time
        previous_phase_time = status.phase_time if status.phase == "question" else float("inf")
        if status.phase != "question":
            return sample
        stick_x = direction if status.phase_time > 0.2 else 0.0
        sample = sample._replace(stick_x=stick_x, stick_y=0.0, buttons=CONFIRM * (status.phase_time > 4.5))
        return (
            sample._replace(**changes) if question_count == interrupt_at and sample.time < start_time + 0.5 else sample
        )

    return inject_answer


def export_tables(study, *names):
    assert run_command("export", study, "--out", study / "out", "--overwrite") == 0
    return [pd.read_csv(study / "out" / f"{name}.csv") for name in names]


def get_state(study):
    return cosmopolis.status(study).state.item()


def test_a_high_rating_stops_the_sitting_after_the_closing_ssq_and_no_other_question(tmp_path, capsys):
    study = write_study(tmp_path, SETTINGS + OTHER_CLOSING_QUESTION + SSQ, ROUTES)
    run_participant(study, inject_fault=make_extreme_answers(1))
    answers, scores, trials = export_tables(study, "answers", "questionnaires", "trials")
    assert list(answers.question) == ["sickness", *SSQ_ITEMS]
    assert scores.query("score == 'total'")[["when", "value"]].to_numpy().tolist() == [["end", MAX_SSQ_TOTAL]]
    assert list(trials.sickness) == [20]
    assert run_command("status", study) == 0
    assert "stopped: sickness" in capsys.readouterr().out


def test_resuming_asks_for_a_new_rating_before_any_trial_until_it_is_below_the_limit(tmp_path):
    study = write_study(tmp_path, SETTINGS, ROUTES)
    run_participant(study, inject_fault=make_extreme_answers(1))
    assert len(run_participant(study, resume=True, inject_fault=make_extreme_answers(1)).attempts) == 1
    assert get_state(study) == "stopped: sickness"
    run_participant(
        study, resume=True, inject_fault=make_extreme_answers(-1, interrupt_at=1, commands=[Command("stop")])
    )
    run_participant(study, resume=True, inject_fault=make_extreme_answers(-1))
    answers, trials = export_tables(study, "answers", "trials")
    assert answers[["when", "value"]].to_numpy().tolist() == [
        ["trial", 20],
        ["resume", 20],
        ["resume", 0],
        ["trial", 0],
    ]
    assert list(trials.sickness) == [20, 0]
    assert get_state(study) == "finished"


def test_a_sitting_that_continued_after_the_new_rating_resumes_without_another(tmp_path):
    study = write_study(tmp_path, SETTINGS, ROUTES)
    run_participant(study, inject_fault=make_extreme_answers(1))
    run_participant(
        study, resume=True, inject_fault=make_extreme_answers(-1, interrupt_at=2, commands=[Command("stop")])
    )
    run_participant(study, resume=True, inject_fault=make_extreme_answers(-1))
    assert list(export_tables(study, "answers")[0].when) == ["trial", "resume", "trial"]


def test_stopping_during_the_closing_ssq_keeps_the_reason_and_the_new_rating(tmp_path):
    study = write_study(tmp_path, SETTINGS + SSQ, ROUTES)
    run_participant(study, inject_fault=make_extreme_answers(1, interrupt_at=3, commands=[Command("stop")]))
    assert get_state(study) == "stopped: sickness"
    run_participant(study, resume=True, inject_fault=make_extreme_answers(-1))
    (answers,) = export_tables(study, "answers")
    assert list(answers.question) == ["sickness", "ssq_1", "sickness", "sickness", *SSQ_ITEMS]


def test_removing_the_headset_pauses_the_closing_ssq(tmp_path):
    study = write_study(tmp_path, SETTINGS + SSQ, ROUTES)
    (recording,) = run_participant(
        study, inject_fault=make_extreme_answers(1, interrupt_at=3, tracking="absent")
    ).sittings
    assert [event.details["reason"] for event in find_events(recording, "pause")] == ["absent"]
    assert len(find_events(recording, "answer")) == 17


@pytest.mark.parametrize(("interrupt_at", "expected_total"), [(None, 0), (6, MAX_SSQ_TOTAL)])
def test_the_last_complete_ssq_is_scored_and_two_are_never_mixed(tmp_path, interrupt_at, expected_total):
    study = write_study(tmp_path, SETTINGS + SSQ, ROUTES)
    run_participant(study, inject_fault=make_extreme_answers(1))
    run_participant(study, resume=True, inject_fault=make_extreme_answers(-1, interrupt_at, commands=[Command("stop")]))
    (scores,) = export_tables(study, "questionnaires")
    assert list(scores.query("score == 'total'").value) == [expected_total]
