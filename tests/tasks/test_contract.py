"""What every task has to do, including the plugin of docs/tasks.md."""

import re
import shutil
import sqlite3
import zlib
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import cosmopolis
from cosmopolis.participants.registry import find_participant
from cosmopolis.recording.stream_tables import update_committed_counts
from cosmopolis.recording.task_runs import list_task_runs
from cosmopolis.session.markers import list_marker_codes
from cosmopolis.session.protocols import Command
from cosmopolis.tasks.registry import BUILT_IN_TASKS
from tests.sessions import inject_once, read_frames, run_participant
from tests.tasks.examples import EXAMPLES, format_block, write_block_study
from tests.tasks.manual_plugin import PLUGIN_EXAMPLE, PLUGIN_SOURCE

ALL_EXAMPLES = EXAMPLES | {"familiarity": PLUGIN_EXAMPLE}


def write_example(study_directory, name):
    settings = 'plugins = ["my_tasks.py"]' + "\ngaze = {}" * (name == "check_gaze")
    write_block_study(study_directory, format_block(ALL_EXAMPLES[name]), settings)
    (study_directory / "my_tasks.py").write_text(PLUGIN_SOURCE, encoding="utf-8")
    return study_directory


def run_autopilot(study_directory, resume=False):
    assert cosmopolis.run(study_directory, "S", autopilot="paper", fast=True, frame_rate=10, resume=resume).finished
    return find_participant(study_directory, "S").sittings[0]


def truncate_recording(path, frame):
    """Leave what a kill after the commit of `frame` leaves. A frame's rows are committed together."""
    with closing(sqlite3.connect(path)) as database, database:
        for table in ("frames", "events"):
            database.execute(f"DELETE FROM {table} WHERE frame > ?", (frame,))
        update_committed_counts(database)


def list_counted_responses(recording):
    return [(run.index, row) for run in list_task_runs(recording) if run.status == "completed" for row in run.responses]


def count_answers(recording):
    return Counter(event.event for event in recording.events if event.event in ("answer", "pointing"))


@pytest.fixture(scope="module", params=ALL_EXAMPLES)
def example(request, tmp_path_factory):
    """An example's name, its study directory, and its uninterrupted recording."""
    study_directory = write_example(tmp_path_factory.mktemp("study"), request.param)
    return request.param, study_directory, run_autopilot(study_directory)


def test_every_registered_task_has_an_example():
    used_names = {name for tasks in EXAMPLES.values() for name in re.findall(r'task = "(\w+)"', tasks)}
    assert {task.task_name for task in BUILT_IN_TASKS} - used_names == set()


def test_no_two_phases_share_a_marker_code():
    codes = list_marker_codes({phase: pair for task in BUILT_IN_TASKS for phase, pair in task.marker_codes.items()})
    assert [code for code, count in Counter(codes.values()).items() if count > 1 or not 0 < code < 200] == []


def test_the_manuals_plugin_has_fewer_than_40_lines():
    assert 10 < len(PLUGIN_SOURCE.splitlines()) < 40


def test_every_task_is_completed_and_tabulated(example):
    _, study_directory, recording = example
    tables, runs = cosmopolis.read_tables(study_directory), list_task_runs(recording)
    assert tables["tasks"].task.tolist() == [spec.name for spec in recording.trials[1].tasks]
    assert set(tables["tasks"].status) == {"completed"}
    assert len(tables["trials"]) == bool(recording.trials[1].task)
    for name, declaration in recording.header.tasks.items():
        if declaration.columns:
            assert set(declaration.columns) <= set(tables[name])
            assert len(tables[name]) == sum(bool(row) for run in runs if run.name == name for row in run.responses)


def test_the_same_seed_gives_the_same_run(example, tmp_path):
    name, _, expected = example
    actual = run_autopilot(write_example(tmp_path, name))
    assert actual.events == expected.events
    assert read_frames(actual).equals(read_frames(expected))


def test_a_killed_sitting_resumes_with_no_response_lost_or_doubled(example, tmp_path):
    name, original_directory, original = example
    runs, rng = list_task_runs(original), np.random.default_rng(zlib.crc32(name.encode()))
    response_frames = [event.frame for event in original.events if event.event in ("response", "task_done")]
    critical_frame = int(rng.choice(response_frames))
    for frame in {int(rng.integers(runs[0].frames.start, runs[-1].frames.stop)), critical_frame - 1, critical_frame}:
        study_directory = Path(shutil.copytree(original_directory, tmp_path / str(frame)))
        truncate_recording(study_directory / "participants" / original.path.name, frame)
        saved_runs = list_task_runs(find_participant(study_directory, "S").sittings[0])
        resumed = run_autopilot(study_directory, resume=True)

        responses, trial = list_counted_responses(resumed), original.trials[1]
        assert [index for index, _ in responses] == [index for index, _ in list_counted_responses(original)], frame
        # An interrupted scored walk cannot be continued. Its responses stay with the interrupted attempt.
        kept_runs = [run for run in saved_runs if run.status == "completed" or run.index != trial.walk_index]
        saved_responses = [(run.index, row) for run in kept_runs for row in run.responses]
        assert responses[: len(saved_responses)] == saved_responses, frame
        assert count_answers(resumed) == count_answers(original), frame
        attempts = find_participant(study_directory, "S").attempts
        assert [attempt.status for attempt in attempts] in (["completed"], ["interrupted", "completed"]), frame


def test_a_redo_supersedes_the_task_and_a_pause_does_not_disturb_it(example, tmp_path):
    name, _, original = example
    last_run, pause_times = list_task_runs(original)[-1], []

    def is_in_last_task(status):
        return status.task == last_run.name and status.phase_time > 0.15

    redo = inject_once(is_in_last_task, commands=(Command("redo"),))

    def inject_fault(sample, status):
        if status.attempt == 2 and is_in_last_task(status) and len(pause_times) < 15:
            pause_times.append(status.phase_time)
            return sample._replace(tracking="absent")
        return redo(sample, status)

    walks = {1: "A1 A2 B2"} if original.trials[1].route is None else None
    participant = run_participant(write_example(tmp_path, name), walks=walks, inject_fault=inject_fault, rate=10)
    (recording,) = participant.sittings
    assert (len(pause_times), len(set(pause_times))) == (15, 1)
    assert {(run.attempt, run.status) for run in list_task_runs(recording)} == {(1, "superseded"), (2, "completed")}
    assert len(list_counted_responses(recording)) == len(list_counted_responses(original))
