"""An incomplete copy of a recording is refused, and a copy that a crash tore is repaired. Both formats are tested."""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing

import pytest

import cosmopolis
from cosmopolis import UserError
from cosmopolis.recording.reader import open_recording
from cosmopolis.recording.repair import get_journal_path
from cosmopolis.recording.schema import Event, Frame
from cosmopolis.recording.stream_tables import insert_rows
from cosmopolis.recording.writer import commit_rows, connect_for_writing
from tests.format_1.studies import extract_study
from tests.sessions import run_participant
from tests.studies import run_command

pytestmark = pytest.mark.filterwarnings("ignore::cosmopolis.DataWarning")

PAGE_SIZE = 4096
MISSING_BYTE_COUNTS = (100, 1000, PAGE_SIZE + 1, 50_000, 80_000, *range(PAGE_SIZE, 82_000, PAGE_SIZE))
INCOMPLETE_MESSAGE = "is incomplete or damaged.*Copy it again"


def get_recording_path(study_directory, code="P01"):
    return study_directory / "participants" / f"{code}_sitting-1.sqlite"


def make_finished(tmp_path):
    study_directory = extract_study("withdrawal", tmp_path)
    return run_participant(study_directory, "P04", rate=10).paths[0]


def make_withdrawn(tmp_path):
    path = make_finished(tmp_path)
    cosmopolis.withdraw(path.parent.parent, "P04")
    return path


def make_imported(tmp_path):
    study_directory = extract_study("import", tmp_path)
    for path in (study_directory / "participants").iterdir():
        path.unlink()
    cosmopolis.import_tracks(study_directory, study_directory / "tracks.csv")
    return get_recording_path(study_directory, "R1")


def make_resumed_from_format_1(tmp_path):
    return run_participant(extract_study("killed", tmp_path), resume=True, rate=10).paths[0]


def make_withdrawn_from_format_1(tmp_path):
    study_directory = extract_study("killed", tmp_path)
    cosmopolis.withdraw(study_directory, "P01")
    return get_recording_path(study_directory)


CLOSED_RECORDINGS = {
    "finished": make_finished,
    "withdrawn": make_withdrawn,
    "imported": make_imported,
    "resumed from format 1": make_resumed_from_format_1,
    "withdrawn from format 1": make_withdrawn_from_format_1,
    "format 1 finished": lambda directory: get_recording_path(extract_study("questions", directory)),
    "format 1 maze": lambda directory: get_recording_path(extract_study("maze", directory)),
    "format 1 withdrawn": lambda directory: get_recording_path(extract_study("withdrawal", directory), "P02"),
    "format 1 imported": lambda directory: get_recording_path(extract_study("import", directory), "R1"),
}


@pytest.mark.parametrize("kind", CLOSED_RECORDINGS)
def test_commands_refuse_a_truncated_copy_and_name_it(kind, tmp_path, capsys):
    path = CLOSED_RECORDINGS[kind](tmp_path)
    study_directory, content = path.parent.parent, path.read_bytes()
    assert not open_recording(path).repaired
    for missing_byte_count in MISSING_BYTE_COUNTS:
        if missing_byte_count >= len(content):
            continue
        path.write_bytes(content[:-missing_byte_count])
        commands = [["status"], ["export", "--out", tmp_path / "tables"], ["report"]]
        for arguments in commands if missing_byte_count in (100, PAGE_SIZE) else commands[:1]:
            assert run_command(arguments[0], study_directory, *arguments[1:]) != 0, missing_byte_count
            message = " ".join(capsys.readouterr().err.split())
            assert path.name in message
            assert "Copy it again" in message
        assert path.read_bytes() == content[:-missing_byte_count]
    assert not (tmp_path / "tables").exists()


@pytest.mark.parametrize("kind", ["withdrawn", "format 1 withdrawn"])
def test_a_preallocated_copy_that_ends_in_zeros_is_refused(kind, tmp_path):
    path = CLOSED_RECORDINGS[kind](tmp_path)
    content = path.read_bytes()
    for zero_count in range(PAGE_SIZE, 82_000, PAGE_SIZE):
        copy_path = tmp_path / f"{zero_count}.sqlite"
        copy_path.write_bytes(content[:-zero_count] + bytes(zero_count))
        with pytest.raises(UserError, match=INCOMPLETE_MESSAGE):
            open_recording(copy_path)


def append_commit(path, format_version, frame_count=18, note_length=500):
    """Append frames and a note in one commit, as a running session does, without sealing the recording."""
    recording = open_recording(path)
    frames = [
        Frame(len(recording.frames) + n, recording.duration + n / 90, None, None, "fade", 0.0, *[n / 7] * 18, 0, "ok")
        for n in range(1, frame_count + 1)
    ]
    rows = {"frames": frames, "events": [Event(*frames[-1][:2], "note", None, None, {"text": "x" * note_length})]}
    if format_version == 1:
        with closing(sqlite3.connect(path)) as database, database:
            insert_rows(database, rows)
    else:
        with closing(connect_for_writing(path)) as database:
            commit_rows(database, rows)


def make_crashed(tmp_path, format_version):
    path = get_recording_path(extract_study("killed", tmp_path))
    append_commit(path, format_version)
    return path


def list_torn_images(before, after):
    """Return each content that a kill can leave during a commit. SQLite writes pages in ascending order."""
    ends = range(PAGE_SIZE, len(after) + 1, PAGE_SIZE)
    changed_ends = [end for end in ends if before[end - PAGE_SIZE : end] != after[end - PAGE_SIZE : end]]
    return [after[:end] + before[end:] for end in changed_ends[:-1]]


def tear_recording(path, format_version):
    """Leave the file as a kill does that comes before the last page of a commit."""
    before = path.read_bytes()
    append_commit(path, format_version, frame_count=60, note_length=1)
    path.write_bytes(list_torn_images(before, path.read_bytes())[-1])


def are_events_readable(image):
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(image)
        database.execute("PRAGMA writable_schema = ON")
        try:
            return bool(database.execute("SELECT * FROM events").fetchall())
        except sqlite3.DatabaseError:
            return False


@pytest.mark.parametrize("format_version", [1, 2])
def test_a_copy_torn_at_any_page_of_a_commit_keeps_every_committed_row(format_version, tmp_path):
    path, copy_count, refusal_count = make_crashed(tmp_path, format_version), 0, 0
    for _ in range(12):
        committed, before = open_recording(path), path.read_bytes()
        append_commit(path, format_version)
        for image in list_torn_images(before, path.read_bytes()):
            copy_count += 1
            copy_path = tmp_path / f"copy-{copy_count}.sqlite"
            copy_path.write_bytes(image)
            if format_version == 1 and not are_events_readable(image):
                # In format 1 this is indistinguishable from a short copy that lacks a withdrawal.
                refusal_count += 1
                with pytest.raises(UserError, match=INCOMPLETE_MESSAGE):
                    open_recording(copy_path)
                continue
            torn = open_recording(copy_path)
            assert torn.events[: len(committed.events)] == committed.events
            assert len(torn.frames) >= len(committed.frames)
            assert torn.events[-1].time <= torn.duration
            assert sum(map(len, torn.read_rows("frames", ["x"], torn.frames))) == len(torn.frames)
            assert copy_path.read_bytes() == image
    assert copy_count - refusal_count > 24


def test_a_crashed_recording_that_lacks_more_than_its_last_commit_is_refused(tmp_path):
    path = make_crashed(tmp_path, format_version=2)
    append_commit(path, 2, frame_count=60)
    before = path.read_bytes()
    append_commit(path, 2)
    path.write_bytes(path.read_bytes()[: len(before) - PAGE_SIZE])
    with pytest.raises(UserError, match=INCOMPLETE_MESSAGE):
        open_recording(path)


def leave_hot_journal(path):
    """Kill a process whose transaction has already written pages to the file."""
    script = (
        "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]); database.execute('PRAGMA cache_size = 1');"
        "database.executemany('INSERT INTO frames (time, phase, phase_time) VALUES (0, ?, 0)', [('x' * 999,)] * 999);"
        "os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=False)


@pytest.mark.parametrize("format_version", [1, 2])
@pytest.mark.parametrize("has_journal", [False, True])
def test_a_copy_from_a_crash_is_reported_as_repaired_and_resumes(
    format_version, has_journal, tmp_path, monkeypatch, capsys
):
    path = make_crashed(tmp_path, format_version)
    study_directory, committed = path.parent.parent, open_recording(path)
    assert run_command("status", study_directory) == 0
    assert "repaired" not in capsys.readouterr().out
    if has_journal:
        leave_hot_journal(path)
    else:
        tear_recording(path, format_version)

    (temporary_directory := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    contents = {file: file.read_bytes() for file in path.parent.glob("P01*")}
    assert len(contents) == 1 + has_journal
    assert open_recording(path).events == committed.events
    assert run_command("status", study_directory) == 0
    assert "repaired" in capsys.readouterr().out
    assert cosmopolis.read_tables(study_directory)["trials"].status.tolist() == ["completed"] * 2 + ["interrupted"]
    assert {file: file.read_bytes() for file in path.parent.glob("P01*")} == contents

    participant = run_participant(study_directory, resume=True, rate=10)
    assert [attempt.trial.number for attempt in participant.attempts if attempt.status == "completed"] == [1, 2, 3, 4]
    assert participant.sittings[0].repaired
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert [file for file in study_directory.rglob("P01*") if file.stat().st_size] == [path]
    assert not list(temporary_directory.iterdir())


def test_a_journal_from_an_earlier_copy_does_not_roll_back_a_newer_copy(tmp_path):
    path = make_crashed(tmp_path, format_version=2)
    study_directory = path.parent.parent
    leave_hot_journal(path)
    stale_journal = get_journal_path(path).read_bytes()
    (expected,) = run_participant(study_directory, resume=True, rate=10).sittings

    get_journal_path(path).write_bytes(stale_journal)
    assert open_recording(path).events == expected.events
    cosmopolis.withdraw(study_directory, "P01")
    assert open_recording(path).events[: len(expected.events)] == expected.events
    assert not get_journal_path(path).exists()
