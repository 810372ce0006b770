"""Report, replay, BIDS export and resume on the format 1 fixtures."""

import sqlite3
from collections import Counter
from contextlib import closing

import imageio_ffmpeg
import pandas as pd
import pytest

import cosmopolis
from cosmopolis.participants.registry import find_participant
from cosmopolis.session.markers import MARKER_CODES
from tests.format_1.studies import FIXTURE_DIRECTORY, FIXTURE_NAMES, extract_study
from tests.sessions import run_participant

pytestmark = pytest.mark.filterwarnings("ignore::cosmopolis.DataWarning")


def list_released_participants(name):
    return pd.read_csv(FIXTURE_DIRECTORY / name / "tables" / "participants.csv.xz").participant.tolist()


def read_all_rows(path):
    with closing(sqlite3.connect(path)) as database:
        tables = ("files", "cities", "landmarks", "schedule", "events", "frames", "samples")
        return {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in tables}


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_report_shows_every_participant(name, tmp_path):
    page = cosmopolis.write_report(extract_study(name, tmp_path), models=[]).read_text(encoding="utf-8")
    assert all(f">{code}<" in page for code in list_released_participants(name))


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_replay_writes_a_video(name, tmp_path):
    code, trial_number = list_released_participants(name)[-1], {"maze": 5, "import": 1}.get(name, 2)
    video_path = cosmopolis.replay(
        extract_study(name, tmp_path), code, trial_number, video=tmp_path / "replay.mp4", speed=8, frame_rate=1
    )
    assert imageio_ffmpeg.count_frames_and_secs(video_path)[0] >= 2


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_bids_export_has_motion_data_for_every_sitting(name, tmp_path):
    cosmopolis.export(extract_study(name, tmp_path), tmp_path / "bids", format="bids")
    frames = pd.read_csv(FIXTURE_DIRECTORY / name / "tables" / "frames.csv.xz")
    for (code, sitting), frame_count in frames.groupby(["participant", "sitting"]).size().items():
        paths = (tmp_path / "bids" / f"sub-{code}" / f"ses-{sitting}").rglob("*_motion.tsv")
        assert frame_count in [len(path.read_bytes().splitlines()) for path in paths]


def test_a_killed_sitting_resumes_without_losing_a_row_or_repeating_a_step(tmp_path):
    study_directory = extract_study("killed", tmp_path)
    original = find_participant(study_directory, "P01")
    identity, original_rows = original.header.identity, read_all_rows(original.paths[0])
    participant = run_participant(study_directory, resume=True, rate=10)

    (recording,) = participant.sittings
    assert recording.finished
    assert participant.header.identity == identity
    for table, rows in read_all_rows(recording.path).items():
        assert [row[: len(old)] for row, old in zip(rows, original_rows[table], strict=False)] == original_rows[table]
    assert [(attempt.trial.number, attempt.status) for attempt in participant.attempts] == [
        (1, "completed"), (2, "completed"), (3, "interrupted"), (3, "completed"), (4, "completed"),
    ]  # fmt: skip
    answers = Counter(event.details["question"] for event in recording.events if event.event == "answer")
    assert answers == {"mood": 2, "confidence": 4, "sickness": 4}
    assert sum(event.event == "phase_end" and event.details["phase"] == "break" for event in recording.events) == 3


def test_the_next_sitting_continues_a_format_1_participant(tmp_path):
    study_directory = extract_study("two_sittings", tmp_path)
    first, second = run_participant(study_directory, "P02", resume=True, rate=10).sittings
    assert second.finished
    assert (second.header.identity, second.study_version) == (first.header.identity, first.study_version)
    assert (second.trials, second.settings) == (first.trials, first.settings)


def test_a_new_participant_has_the_study_version_of_format_1_participants(tmp_path):
    study_directory = extract_study("withdrawal", tmp_path)
    (recording,) = run_participant(study_directory, "P04", rate=10).sittings
    assert recording.study_version == find_participant(study_directory, "P01").sittings[0].study_version
    assert recording.header.row == 2  # The row of P02, who has withdrawn.


def test_identity_is_shared_by_sittings_and_differs_between_participants(tmp_path):
    identities = [
        {recording.header.identity for recording in find_participant(study_directory, code).sittings}
        for name in FIXTURE_NAMES
        for study_directory in [extract_study(name, tmp_path)]
        for code in list_released_participants(name)
    ]
    assert all(len(values) == 1 for values in identities)
    assert len(set.union(*identities)) == len(identities) == 9


def test_released_marker_codes_keep_their_meaning(tmp_path):
    released_codes = find_participant(extract_study("questions", tmp_path), "P01").header.markers
    assert len(released_codes) == 133
    assert released_codes.items() <= MARKER_CODES.items()
