"""Starting, stopping, resuming and withdrawing participants."""

import os
import signal
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest

import cosmopolis
from cosmopolis import UserError
from cosmopolis.participants.registry import find_participant, list_participants
from cosmopolis.session.protocols import Command
from cosmopolis.session.runner import Sitting
from cosmopolis.tasks.walking import run_scored_walk
from tests.sessions import find_events, inject_once, match_phase, read_frames, run_participant
from tests.studies import run_command, write_study

FAST_MOTION_SETTINGS = "speed = 6\n[comfort]\nacceleration = 10\n"
STOP = [Command("stop", "window closed")]


def read_recording_files(study):
    return {path.name: path.read_bytes() for path in (study / "participants").glob("*.sqlite*")}


def get_counterbalancing_rows(study):
    return {participant.header.participant: participant.header.row for participant in list_participants(study)}


def inject_ctrl_c(sample, status):
    if match_phase(2, "reproduction", 3)(status):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("injector", "reason"),
    [
        (lambda: inject_once(match_phase(2, "reproduction", 3), commands=STOP), "window closed"),
        (lambda: inject_ctrl_c, "ctrl-c"),
    ],
)
def test_a_stop_in_mid_trial_loses_nothing_and_records_why(tmp_path, injector, reason):
    previous_handler = signal.getsignal(signal.SIGINT)
    first, second = run_participant(write_study(tmp_path, FAST_MOTION_SETTINGS), inject_fault=injector()).attempts
    assert (first.status, second.status, second.end_reason) == ("completed", "interrupted", reason)
    assert second.read_track().time[-1] == pytest.approx(3, abs=0.06)
    assert signal.getsignal(signal.SIGINT) is previous_handler


def test_a_failing_device_loses_nothing_and_records_why(tmp_path):
    def raise_driver_error(sample, status):
        if match_phase(1, "reproduction", 3)(status):
            raise RuntimeError("the driver broke")

    study = write_study(tmp_path, FAST_MOTION_SETTINGS)
    with pytest.raises(RuntimeError):
        run_participant(study, inject_fault=raise_driver_error)
    (attempt,) = find_participant(study, "P01").attempts
    assert attempt.end_reason == "error: RuntimeError: the driver broke"
    assert attempt.read_track().time[-1] == pytest.approx(3, abs=0.06)


def test_a_resume_uses_the_study_snapshot_and_counts_the_extra_viewings(tmp_path):
    study = write_study(tmp_path, FAST_MOTION_SETTINGS)
    planned = (
        run_participant(study, inject_fault=inject_once(match_phase(2, "reproduction", 1), commands=STOP))
        .sittings[0]
        .trials
    )
    (study / "study.toml").write_text("viewings = 5\nthis is broken", encoding="utf-8")
    (study / "city.toml").unlink()
    participant = run_participant(study, "p01", resume=True)
    assert [(a.trial.number, a.number, a.status, a.viewings, a.second_try) for a in participant.attempts] == [
        (1, 1, "completed", 2, False),
        (2, 1, "interrupted", 2, False),
        (2, 2, "completed", 4, True),
    ]
    (recording,) = participant.sittings
    assert recording.trials == planned
    frames = read_frames(recording)
    assert frames.frame.tolist() == list(recording.frames)
    assert (np.diff(frames.time) > 0).all()
    with pytest.raises(UserError, match="has finished the study"):
        run_participant(study, resume=True)


def test_a_wall_clock_that_steps_back_changes_no_duration(tmp_path, monkeypatch):
    class DecreasingDatetime(datetime):
        hours = 0

        @classmethod
        def now(cls, zone):
            cls.hours += 1
            return datetime.now(zone) - timedelta(hours=cls.hours)

    def run_twice(code):
        run_participant(study, code, inject_fault=inject_once(match_phase(2, "memorization", 1), commands=STOP))
        return read_frames(run_participant(study, code, resume=True).sittings[0])

    study = write_study(tmp_path, FAST_MOTION_SETTINGS + '[schedule]\norder = "listed"')
    steady = run_twice("steady")
    monkeypatch.setattr("cosmopolis.session.runner.datetime", DecreasingDatetime)
    monkeypatch.setattr("time.time", lambda: DecreasingDatetime.now(None).timestamp())
    stepped = run_twice("stepped")
    assert stepped[["time", "phase_time"]].to_numpy() == pytest.approx(steady[["time", "phase_time"]].to_numpy())


def test_a_resumed_autopilot_makes_the_walks_that_it_would_have_made(tmp_path, monkeypatch):
    uninterrupted, interrupted = (
        write_study(tmp_path / name, "viewings = 0\n" + FAST_MOTION_SETTINGS) for name in ("whole", "cut")
    )
    cosmopolis.run(uninterrupted, "S", autopilot="chance", fast=True, frame_rate=10)
    with monkeypatch.context() as patch:
        patch.setattr(
            "cosmopolis.tasks.reproduce.run_scored_walk",
            lambda context, arrows: run_scored_walk(context) if context.trial.number == 1 else 1 / 0,
        )
        with pytest.raises(ZeroDivisionError):
            cosmopolis.run(interrupted, "S", autopilot="chance", fast=True, frame_rate=10)
    cosmopolis.run(interrupted, "S", autopilot="chance", fast=True, frame_rate=10, resume=True)
    walks = [
        cosmopolis.read_tables(study)["decisions"].next_intersection.tolist() for study in (uninterrupted, interrupted)
    ]
    assert len(walks[0]) == 11
    assert walks[0] == walks[1]


@pytest.mark.parametrize("code", ["P01", "p01", "P01 "])
def test_an_existing_code_is_refused_and_no_byte_changes(tmp_path, code):
    study = write_study(tmp_path, FAST_MOTION_SETTINGS)
    run_participant(study, inject_fault=inject_once(match_phase(1, "memorization"), commands=STOP))
    before = read_recording_files(study)
    with pytest.raises(UserError, match=r"P01 already exists.*participant='P01', resume=True"):
        run_participant(study, code)
    assert read_recording_files(study) == before


@pytest.mark.parametrize("resume", [[], ["--resume"]])
def test_a_participant_cannot_be_started_twice_at_once(tmp_path, resume):
    study, results = write_study(tmp_path, FAST_MOTION_SETTINGS), []

    def start_again(sample, status):
        if not results:
            arguments = ["run", study, "--participant", "p02", "--autopilot", "paper", "--fast", *resume]
            results.append(
                subprocess.run([sys.executable, "-m", "cosmopolis", *arguments], capture_output=True, text=True)
            )
            results.append(cosmopolis.status(study).state.tolist())

    assert run_participant(study, "P02", inject_fault=start_again).sittings[0].finished
    assert results[0].returncode == 1
    assert "being run right now" in results[0].stderr
    assert "--resume" in results[0].stderr
    assert results[1] == ["running"]
    assert list(read_recording_files(study)) == ["P02_sitting-1.sqlite"]


def test_codes_that_look_alike_stay_distinct_text(tmp_path):
    study = (
        write_study(tmp_path / "Étude 100% #1 ?", "viewings = 0\n" + FAST_MOTION_SETTINGS)
        if os.name != "nt"
        else write_study(tmp_path)
    )
    for code in ("007", "7", "NA", "Zoë"):
        run_participant(study, code, rate=10)
    assert cosmopolis.status(study).participant.tolist() == ["007", "7", "NA", "Zoë"]
    assert set(cosmopolis.read_tables(study)["decisions"].participant) == {"007", "7", "NA", "Zoë"}


@pytest.mark.parametrize("code", ["../x", "CON", "lpt1.a", "", "a/b", "a:b", "x.", "=1+1", "-1", "x" * 65])
def test_an_unsafe_code_is_refused(tmp_path, code):
    with pytest.raises(UserError, match="cannot be a participant's code"):
        run_participant(write_study(tmp_path), code)
    assert not (tmp_path / "participants").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--display", "none"], "A person cannot see"),
        (["--display", "hedset"], "Did you mean 'headset'?"),
        (["--fast"], "add --autopilot"),
        (["--autopilot", "papr"], "Did you mean 'paper'?"),
        (["--autopilot", "paper", "--set", "w=0,1"], "decimal point"),
        (["--resume"], "There is no participant 'P01'"),
    ],
)
def test_a_mistaken_command_creates_no_recording(tmp_path, capsys, options, message):
    assert run_command("run", write_study(tmp_path), "--participant", "P01", *options) == 1
    assert message in capsys.readouterr().err
    assert read_recording_files(tmp_path) == {}


def test_an_autopilot_cannot_resume_a_human_recording(tmp_path):
    study = write_study(tmp_path, FAST_MOTION_SETTINGS)
    run_participant(study, inject_fault=inject_once(match_phase(1, "memorization"), commands=STOP))
    with pytest.raises(UserError, match="is a person"):
        cosmopolis.run(study, "P01", autopilot="paper", fast=True, resume=True)
    with pytest.raises(UserError, match="began with `display='desktop'`"):
        run_participant(study, resume=True, display="headset")


def test_trials_and_viewings_continue_across_sittings(tmp_path):
    study = write_study(tmp_path, FAST_MOTION_SETTINGS + '[schedule]\nsittings = 3\nroutes = "all"')
    run_participant(study, rate=10)
    assert cosmopolis.status(study).state.tolist() == ["next sitting due"]
    run_participant(
        study, rate=10, resume=True, inject_fault=inject_once(match_phase(4, "memorization"), commands=STOP)
    )
    participant = run_participant(study, rate=10, resume=True, sitting=3)
    assert [(a.recording.header.sitting, a.trial.number) for a in participant.attempts] == [
        (1, 1),
        (1, 2),
        (2, 3),
        (2, 4),
        (3, 5),
        (3, 6),
    ]
    assert sorted(a.viewings for a in participant.attempts[-2:]) == [4, 6]
    assert cosmopolis.status(study)[["state", "sitting", "completed", "planned"]].values.tolist() == [
        ["finished", 3, 5, 6]
    ]
    participant.paths[1].unlink()
    with pytest.raises(UserError, match="Sitting 2 of P01 is missing"):
        cosmopolis.read_tables(study)


def test_rows_are_assigned_within_each_group_and_not_to_autopilots(tmp_path):
    study = write_study(tmp_path, 'groups = ["young", "old"]\nviewings = 0\n' + FAST_MOTION_SETTINGS)
    cosmopolis.run(study, "S1", autopilot="paper", fast=True, frame_rate=10, group="young")
    for code, group in [("Y1", "young"), ("O1", "Old"), ("Y2", "young")]:
        run_participant(study, code, rate=10, group=group)
    assert get_counterbalancing_rows(study) == {"S1": 1, "Y1": 1, "O1": 1, "Y2": 2}
    assert find_participant(study, "O1").header.group == "old"
    with pytest.raises(UserError, match="give one with `group`"):
        run_participant(study, "X")


def test_a_withdrawn_participant_is_left_out_and_the_next_takes_their_row(tmp_path, capsys):
    study = write_study(tmp_path, "viewings = 0\n" + FAST_MOTION_SETTINGS)
    for code in ("P01", "P02", "P03"):
        run_participant(study, code, rate=10)
    assert run_command("withdraw", study, "--participant", "p01") == 0
    assert run_command("withdraw", study, "--participant", "P02", "--erase", "--yes") == 0
    assert set(cosmopolis.read_tables(study)["trials"].participant) == {"P03"}
    assert sorted(read_recording_files(study)) == ["P01_sitting-1.sqlite", "P03_sitting-1.sqlite"]
    for code in ("P04", "P05"):
        run_participant(study, code, rate=10)
    assert get_counterbalancing_rows(study) == {"P01": 1, "P03": 3, "P04": 1, "P05": 2}
    assert run_command("status", study) == 0
    assert "withdrawn" in capsys.readouterr().out.splitlines()[-4]
    cosmopolis.withdraw(study, "P01", undo=True)
    with pytest.warns(cosmopolis.DataWarning, match=r"row 1 \(P01, P04\)"):
        assert "P01" in set(cosmopolis.read_tables(study)["trials"].participant)


INTAKE = '[[intake]]\nname = "age"\nkind = "number"\n[[intake]]\nname = "hand"\noptions = ["left", "right"]'


def test_intake_fields_are_checked_and_recorded(tmp_path):
    study = write_study(tmp_path, FAST_MOTION_SETTINGS + INTAKE)
    with pytest.raises(UserError, match="'age': VALUE, 'hand': VALUE"):
        run_participant(study)
    with pytest.raises(UserError, match="age must be a number"):
        run_participant(study, intake={"age": "old", "hand": "left"})
    assert run_participant(study, intake={"Age": "71", "hand": "LEFT"}, rate=10).header.intake == {
        "age": 71,
        "hand": "left",
    }


def test_the_first_command_resumes_unchanged_but_cannot_change_the_intake(tmp_path):
    study = write_study(tmp_path, f'groups = ["old"]\n{FAST_MOTION_SETTINGS}{INTAKE}')
    first = {"group": "old", "intake": {"age": "71", "hand": "Left"}, "rate": 10}
    run_participant(study, inject_fault=inject_once(match_phase(1, "memorization"), commands=STOP), **first)
    with pytest.raises(UserError, match="cannot change"):
        run_participant(study, resume=True, intake={"age": "17"})
    assert run_participant(study, resume=True, **first).sittings[0].finished


def test_on_a_terminal_the_operator_is_asked_until_the_intake_is_valid(tmp_path):
    pty = pytest.importorskip("pty")
    operator, terminal = pty.openpty()
    os.write(operator, b"olde\nOld\nold\n71\nlft\nleft\n")
    study = write_study(tmp_path, f'groups = ["young", "old"]\n{INTAKE}')
    arguments = ["run", study, "--participant", "P01", "--display", "none"]
    result = subprocess.run(
        [sys.executable, "-m", "cosmopolis", *arguments], stdin=terminal, capture_output=True, text=True
    )
    os.close(operator), os.close(terminal)
    assert result.stdout.count("age: ") == result.stdout.count("hand (left, right): ") == 2
    assert result.stdout.count("group (young, old): ") == 2
    assert "Did you mean 'left'?" in result.stdout
    assert "A person cannot see" in result.stderr  # it got past the intake


def test_a_demo_that_is_stopped_says_how_to_finish_it(tmp_path, monkeypatch):
    def stop_early(study_directory, participant, **options):
        return Sitting(study_directory, participant, 1, "operator")

    monkeypatch.setattr("cosmopolis.api.demo.run", stop_early)
    with pytest.raises(UserError, match="participant='you', resume=True"):
        cosmopolis.demo(tmp_path, play=True)
    assert "Shift+F12 stops" in cosmopolis.load_study(tmp_path).settings.text.paused


def test_a_recording_stores_its_settings_and_software_versions(tmp_path):
    study = write_study(tmp_path, FAST_MOTION_SETTINGS)
    (recording,) = run_participant(study, rate=10).sittings
    assert recording.study.files["study.toml"] == (study / "study.toml").read_bytes()
    assert recording.settings == cosmopolis.load_study(study).settings
    assert {"cosmopolis", "python", "panda3d"} <= set(recording.header.software)
    assert datetime.fromisoformat(recording.header.utc).utcoffset() == timedelta(0)
    assert find_events(recording, "calibration")[0].details["eye_height"] == 1.65


def test_erasing_also_removes_the_copies_that_crashes_left(tmp_path):
    study = write_study(tmp_path, "viewings = 0\n" + FAST_MOTION_SETTINGS)
    (path,) = run_participant(study, rate=10).paths
    (nested := path.parent / ".unfinished-1" / ".unfinished-2").mkdir(parents=True)  # as a killed import leaves it
    for copy in (path.with_suffix(".torn"), nested.parent / path.name, nested / path.name):
        copy.write_bytes(path.read_bytes())
    cosmopolis.withdraw(study, "P01", erase=True)
    assert [file.parent.name for file in path.parent.rglob("*") if file.is_file() and file.stat().st_size] == ["audit"]
