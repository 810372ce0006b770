"""Scanner runs: their start, their interruption, and their files in BIDS."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import cosmopolis
from cosmopolis.recording.scanner_runs import list_scanner_runs
from cosmopolis.recording.task_runs import list_task_runs
from cosmopolis.session.protocols import Command, KeyPress
from tests.exports import validate_bids
from tests.sessions import combine_injectors, find_events, inject_once, match_phase, run_participant
from tests.tasks.examples import format_block, write_block_study
from tests.tasks.test_contract import truncate_recording

TRIGGER = '{ task = "wait_for_trigger", repetition_time = 0.5, dummy_volumes = 2 }'
TRIAL = '{ task = "rest", duration = 2 }, { task = "reproduce", route = "short", text = "" }'
BLOCKS = format_block(TRIGGER, "trigger") + format_block(TRIAL, "walks", "repetitions = 2")
PREFIX = "sub-P01/ses-1/func/sub-P01_ses-1_task-navigation_run-"


def inject_pulses(times):
    """Return an injector that replaces the autopilot's pulses by pulses at `times`."""
    pending = list(times)

    def inject_fault(sample, status):
        due = [pending.pop(0) for time in tuple(pending) if time <= sample.time]
        return sample._replace(key_presses=[KeyPress(time, "5", True) for time in due])

    return inject_fault


def list_statuses(recording):
    return [(run.name, run.status) for run in list_task_runs(recording)]


@pytest.fixture(scope="module")
def scanned_study(tmp_path_factory):
    """A scan is under way when the wait begins. The next one has pulses from 5.013 s, between two frames."""
    study_directory = write_block_study(tmp_path_factory.mktemp("study"), BLOCKS)
    times = [*np.arange(0.2, 3, 0.5), *np.arange(5.013, 100, 0.5)]
    return study_directory, run_participant(study_directory, inject_fault=inject_pulses(times)).sittings[0]


def test_a_run_starts_at_the_first_stored_volume_of_a_new_scan(scanned_study):
    recording = scanned_study[1]
    (run,) = list_scanner_runs(recording)
    assert (run.first_volume_time, run.status) == (pytest.approx(5.013 + 2 * 0.5), "completed")
    assert run.pulse_times == pytest.approx(np.arange(0, run.end_time - 6.013, 0.5))
    assert len(find_events(recording, "scanner_pulse")) == 6 + (recording.duration - 5.013) // 0.5 + 1


def test_bids_events_and_movement_count_from_the_first_volume(scanned_study, tmp_path):
    cosmopolis.export(scanned_study[0], tmp_path, format="bids")
    assert validate_bids(tmp_path) == ["P01"]
    events = pd.read_csv(tmp_path / f"{PREFIX}1_events.tsv", sep="\t")
    pulses = events.onset[events.trial_type == "scanner_pulse"]
    assert pulses[pulses > -2].head(4).tolist() == pytest.approx([-1, -0.5, 0, 0.5])
    rest = events[events.trial_type == "baseline"].iloc[0]
    assert (0 < rest.onset < 0.2, rest.duration, rest.task_name) == (True, pytest.approx(2, abs=0.06), "rest")

    sidecar = json.loads((tmp_path / f"{PREFIX}1_recording-movement_stim.json").read_text(encoding="utf-8"))
    movement = pd.read_csv(tmp_path / f"{PREFIX}1_recording-movement_stim.tsv.gz", sep="\t", names=sidecar["Columns"])
    movement.index = movement.index / sidecar["SamplingFrequency"]
    assert movement.loc[:2].speed.max() == 0 and movement.loc[:2].heading.isna().all()
    # Each walk goes 24 m north and then 24 m east, at up to 12 m/s. The jump back to the start is no movement.
    assert movement.speed.max() == pytest.approx(12, abs=0.01)
    assert movement.speed.sum() / sidecar["SamplingFrequency"] == pytest.approx(96, rel=0.05)
    walk = events[events.trial_type == "reproduction"].iloc[0]
    directions = movement.loc[walk.onset : walk.onset + walk.duration].direction.dropna()
    assert (directions.iloc[0], directions.iloc[-1]) == pytest.approx((0, 90), abs=5)


def test_an_export_removes_its_own_run_files_and_keeps_the_users(scanned_study, tmp_path):
    study_directory, output_directory = shutil.copytree(scanned_study[0], tmp_path / "study"), tmp_path / "bids"
    user_file = output_directory / f"{PREFIX}1_events.tsv"
    cosmopolis.export(study_directory, output_directory, format="bids")
    (output_directory / f"{PREFIX}1_events.json").unlink()
    with pytest.raises(cosmopolis.UserError, match="not written by an export"):
        cosmopolis.export(study_directory, output_directory, format="bids", overwrite=True)
    user_file = user_file.rename(output_directory / f"{PREFIX}9_events.tsv")
    cosmopolis.export(study_directory, output_directory, format="bids", overwrite=True)
    run_participant(study_directory, "P02")
    with pytest.warns(cosmopolis.DataWarning, match="holds other files"):
        cosmopolis.withdraw(study_directory, "P01")
        cosmopolis.export(study_directory, output_directory, format="bids", overwrite=True)
    assert list(user_file.parent.iterdir()) == [user_file]


def test_a_pause_interrupts_the_run_and_its_trial_waits_for_a_new_trigger(tmp_path):
    pause = combine_injectors(
        inject_once(match_phase(2, "reproduction", 1.0), commands=(Command("pause"),)),
        inject_once(lambda status: status.paused, commands=(Command("pause"),)),
    )
    participant = run_participant(write_block_study(tmp_path, BLOCKS), inject_fault=pause)
    (recording,) = participant.sittings
    assert [run.status for run in list_scanner_runs(recording)] == ["interrupted", "completed"]
    trial = [("rest", "completed"), ("reproduce", "completed")]
    trigger = ("wait_for_trigger", "completed")
    assert list_statuses(recording) == [trigger, trial[0], ("reproduce", "interrupted"), trigger, *trial, *trial]
    assert [attempt.status for attempt in participant.attempts] == ["completed", "interrupted", *["completed"] * 2]

    cosmopolis.export(tmp_path, tmp_path / "bids", format="bids")
    events = pd.read_csv(tmp_path / "bids" / f"{PREFIX}1_events.tsv", sep="\t")
    assert events.duration[events.trial_type == "reproduction"].tolist() == pytest.approx([1], abs=0.11)
    sidecar = json.loads((tmp_path / "bids" / f"{PREFIX}1_events.json").read_text(encoding="utf-8"))
    assert sidecar["CosmopolisRun"]["Status"] == "interrupted"
    assert "2 runs, 1 interrupted" in cosmopolis.write_report(tmp_path, models=[]).read_text(encoding="utf-8")


def test_a_pause_during_the_dummy_volumes_discards_that_scan(tmp_path):
    pulses = inject_pulses([*np.arange(3, 8, 0.5), *np.arange(10, 100, 0.5)])
    focus_loss = inject_once(lambda status: status.time > 3.2, tracking="unfocused")
    participant = run_participant(
        write_block_study(tmp_path, BLOCKS), inject_fault=combine_injectors(pulses, focus_loss)
    )
    assert [run.first_volume_time for run in list_scanner_runs(participant.sittings[0])] == pytest.approx([11])


def test_a_crash_interrupts_the_run_and_resuming_waits_for_a_new_trigger(scanned_study, tmp_path):
    study_directory, original = shutil.copytree(scanned_study[0], tmp_path / "study"), scanned_study[1]
    last_rest = [run for run in list_task_runs(original) if run.name == "rest"][-1]
    truncate_recording(study_directory / "participants" / original.path.name, last_rest.frames.start + 20)
    (recording,) = run_participant(study_directory, resume=True).sittings
    first, second = list_scanner_runs(recording)
    assert (first.status, second.status) == ("interrupted", "completed")
    assert first.end_time == pytest.approx(last_rest.start_time + 1)
    assert [name for name, _ in list_statuses(recording)[-4:]] == ["rest", "wait_for_trigger", "rest", "reproduce"]


def test_a_break_ends_a_run_and_a_skipped_trigger_is_waited_for_again(tmp_path):
    blocks = BLOCKS + format_block('{ task = "break", duration = 0 }, { task = "rest", duration = 1 }', "after")
    study_directory = write_block_study(tmp_path, blocks + "[breaks]\nevery = 2\nseconds = 1\n")
    skip = inject_once(match_phase(1, "scanner_wait", 0.2), commands=(Command("skip"),))
    (recording,) = run_participant(study_directory, inject_fault=skip).sittings
    runs = list(list_scanner_runs(recording))
    tasks_by_run = [[e.details["task"] for e in run.events if e.event == "task_start"] for run in runs]
    assert tasks_by_run == [["wait_for_trigger", "rest", "reproduce"]] * 2
    assert {run.status for run in runs} == {"completed"}


def test_a_trigger_key_is_an_ordinary_key_in_a_study_without_a_scanner(tmp_path):
    study_directory = write_block_study(tmp_path, format_block('{ task = "rest", duration = 1 }'))
    (recording,) = run_participant(study_directory, inject_fault=inject_pulses([1.02])).sittings
    assert not find_events(recording, "scanner_pulse")
    assert [event.time + event.details["offset"] for event in find_events(recording, "key")] == pytest.approx([1.02])
