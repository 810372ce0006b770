"""Recording under crashes, slow disks and full disks."""

import threading
import time
from random import Random

import cosmopolis
from cosmopolis.participants.registry import find_participant
from cosmopolis.recording import writer
from tests.crashes import SETTINGS, kill_when
from tests.sessions import find_events, read_frames, run_participant
from tests.studies import write_study

FAST_SETTINGS = "speed = 6\n[comfort]\nacceleration = 10\n"


def list_completed_trials(participant):
    return [attempt.trial.number for attempt in participant.attempts if attempt.status == "completed"]


def test_a_kill_in_the_third_trial_loses_at_most_half_a_second_also_in_a_copy(tmp_path):
    routes = "[routes]\n" + "\n".join(f'r{n} = "{"A1 C1 C3 A3 A2" if n == 3 else "A1 A2"}"' for n in range(1, 7))
    study_directory = write_study(tmp_path / "study", SETTINGS + '[schedule]\norder = "listed"', routes, "")

    def is_in_third_walk(elapsed_time, trial, phase, phase_time):
        return (trial, phase) == (3, "reproduction") and phase_time > 5

    *participants, (_, last_time) = kill_when(study_directory, "P", is_in_third_walk, resume=False)
    for participant in participants:
        assert [attempt.status for attempt in participant.attempts] == ["completed", "completed", "interrupted"]
        assert participant.attempts[2].read_track().time[-1] > 4.5
        assert last_time - participant.sittings[0].duration <= 0.5
    assert cosmopolis.status(study_directory).state.tolist() == ["stopped: crash"]
    cosmopolis.run(study_directory, "P", autopilot="paper", resume=True, fast=True)
    assert list_completed_trials(find_participant(study_directory, "P")) == [1, 2, 3, 4, 5, 6]


def test_kills_at_random_times_lose_and_repeat_no_completed_trial(tmp_path):
    study_directory = write_study(tmp_path / "study", SETTINGS + "[schedule]\nrepetitions = 9", '[routes]\na = "A1 A2"')
    rng, completed_count = Random(1), 0
    for kill_index in range(3):
        kill_time = rng.uniform(1, 7)
        *participants, (_, last_time) = kill_when(
            study_directory,
            "P",
            lambda elapsed_time, *_, kill_time=kill_time: elapsed_time > kill_time and rng.random() / 90,
            resume=kill_index > 0,
        )
        for participant in participants:
            completed_trials = list_completed_trials(participant)
            assert last_time - participant.sittings[0].duration <= 0.5
            assert completed_trials == list(range(1, len(completed_trials) + 1))
            assert len(completed_trials) >= completed_count
        completed_count = len(list_completed_trials(participants[0]))
    assert completed_count


def test_frames_continue_while_the_disk_stalls_and_no_row_is_lost(tmp_path, monkeypatch):
    commit_rows, is_stalled, is_released, frame_times = writer.commit_rows, threading.Event(), threading.Event(), []

    def commit_after_stall(*arguments):
        if threading.current_thread().name == "recording":
            is_stalled.set()
            assert is_released.wait(60)
        commit_rows(*arguments)

    def observe_frame(sample, status):
        frame_times.append(sample.time)
        if len(frame_times) == 10:
            assert is_stalled.wait(60)
        if len(frame_times) == 500:  # This is reached only if the loop continued while the commit was blocked.
            is_released.set()

    monkeypatch.setattr(writer, "commit_rows", commit_after_stall)
    monkeypatch.setattr(writer, "STALL_TIMEOUT", 60)
    (recording,) = run_participant(write_study(tmp_path, FAST_SETTINGS), inject_fault=observe_frame).sittings
    assert read_frames(recording).time.tolist() == frame_times
    assert not find_events(recording, "pause")


def test_a_full_disk_pauses_the_session_with_a_message_and_loses_nothing(tmp_path, monkeypatch):
    databases, pause_messages, frame_times = [], [], []

    def connect_to_full_disk(path):
        databases.append(writer.connect_for_writing(path))
        databases[0].execute("PRAGMA max_page_count = 1")  # SQLite raises this limit to the current size.
        return databases[0]

    def observe_frame(sample, status):
        frame_times.append(sample.time)
        if status.paused:
            pause_messages.append(status.paused)
        if len(pause_messages) == 20:
            databases[0].execute("PRAGMA max_page_count = 1000000")
        if len(frame_times) > 200 and (status.paused or not pause_messages):
            time.sleep(0.01)

    monkeypatch.setattr("cosmopolis.session.runner.connect_for_writing", connect_to_full_disk)
    participant = run_participant(write_study(tmp_path, FAST_SETTINGS), inject_fault=observe_frame)
    assert "disk is full" in pause_messages[0]
    assert [event.details["reason"] for event in find_events(participant.sittings[0], "pause")] == ["disk"]
    assert read_frames(participant.sittings[0]).time.tolist() == frame_times
    assert list_completed_trials(participant) == [1, 2]
