"""The next code, who is due, and the monitor of a sitting."""

from dataclasses import replace

import cosmopolis
from cosmopolis.participants.registry import find_participant
from cosmopolis.study.schedule import plan_trials
from tests.recordings import RecordingBuilder, make_track
from tests.sessions import find_events
from tests.studies import make_study, write_study


def record_participant(study, code, date, **header):
    builder = RecordingBuilder(study, plan_trials(study, 1, header.get("group", "")), code, **header)
    builder.header = replace(builder.header, utc=f"{date}T10:00:00+00:00")
    return builder.add_attempt(1, make_track(study.city, "A1 A2"))


def test_the_next_code_follows_the_latest_person_and_skips_used_and_erased_codes(tmp_path):
    study = make_study(tmp_path, 'groups = ["young", "old"]')
    assert cosmopolis.describe_enrolment(study)["next_code"] == "P01"
    for code, date in (("sub-010", "2026-01-01"), ("sub-009", "2026-01-02"), ("sub-008", "2026-01-03")):
        record_participant(study, code, date, group="old").write_recording()
    record_participant(study, "robot-50", "2026-01-04", group="young", source="simulated").write_recording()
    cosmopolis.withdraw(study, "sub-009", erase=True)
    enrolment = cosmopolis.describe_enrolment(study)
    assert (enrolment["next_code"], enrolment["groups"]) == ("sub-011", {"young": 0, "old": 2})
    problems = cosmopolis.validate_enrolment(study, "SUB-008", "middle")
    assert [problem.key for problem in problems] == ["participant", "group"]
    (tmp_path / "rig.toml").write_text("station = 2\nstation_count = 2", encoding="utf-8")
    assert cosmopolis.describe_enrolment(study)["next_code"] == "P2-01"


def test_the_sitting_that_is_due_is_listed_also_when_the_study_is_invalid(tmp_path):
    study = make_study(tmp_path, "[schedule]\nsittings = 2")
    record_participant(study, "P01", "2026-01-01").write_recording()
    (builder := record_participant(study, "P02", "2026-01-02")).add_event("sitting_end")
    builder.add_frame("instructions")
    builder.write_recording()
    write_study(tmp_path, "viewings = 'many'")
    enrolment = cosmopolis.describe_enrolment(tmp_path)
    assert [problem.key for problem in enrolment["problems"]] == ["viewings"]
    assert [
        (participant["participant"], participant["state"], participant["sitting"]) for participant in enrolment["due"]
    ] == [
        ("P02", "next sitting due", 2),
        ("P01", "stopped: crash", 1),
    ]


def test_a_repeated_pause_stays_a_pause_and_a_skip_for_an_earlier_step_is_ignored(tmp_path):
    status = {}

    def handle_update(update):
        status.update(update)
        if "maps" in update:
            return [{"name": "pause"}, {"name": "pause"}, {"name": "skip", "step": "earlier"}]
        return [{"name": "note", "text": " hello "}, {"name": "stop"}] if status["frame_count"] else []

    study = make_study(tmp_path / "study")
    sitting = cosmopolis.run(study, "A", autopilot="paper", monitor=handle_update, data_directory=tmp_path / "data")
    assert (sitting.reason, status["operator_paused"]) == ("operator", True)
    assert status["alert"] == "The skip was not applied, because the sitting had already moved on."
    assert status["trials"][-1]["start"] in ([0, 0], [80, 0])
    recording = find_participant(tmp_path / "data", "A").sittings[0]
    assert find_events(recording, "note")[0].details == {"text": "hello"}
    assert not (study.directory / "participants").exists()


def test_a_monitor_that_fails_does_not_end_the_sitting(tmp_path, caplog):
    study = make_study(tmp_path, routes='[routes]\nshort = "A1 A2"')
    assert cosmopolis.run(study, "A", autopilot="paper", fast=True, frame_rate=10, monitor=lambda _: 1 / 0).finished
    assert "The monitor failed" in caplog.text
