"""The recording format: validation of what is stored, and tolerance of streams and columns of other releases."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import cosmopolis
from cosmopolis import UserError
from cosmopolis.io.dictionary import get_columns
from cosmopolis.participants.registry import find_participant
from cosmopolis.recording.attempts import compute_attempt_status
from cosmopolis.recording.reader import open_recording
from cosmopolis.recording.schema import STREAMS
from cosmopolis.recording.study_version import compute_study_version
from cosmopolis.session.protocols import Command
from cosmopolis.study.settings import Settings
from tests.format_1.studies import extract_study
from tests.sessions import inject_once, match_phase, run_participant
from tests.studies import make_study, write_study

FAST_SETTINGS = "speed = 12\nviewings = 0\n[comfort]\nacceleration = 30\n"


@pytest.fixture
def recording_path(tmp_path):
    """A sitting that the operator stopped in its second trial."""
    stop = inject_once(match_phase(2, "reproduction", 1), commands=[Command("stop")])
    return run_participant(write_study(tmp_path / "study", FAST_SETTINGS), inject_fault=stop, rate=10).paths[0]


def execute_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def export_tables(path, output_directory):
    cosmopolis.export(path.parent.parent, output_directory)
    return {file.stem: pd.read_csv(file) for file in output_directory.glob("*.csv")}


def test_unknown_streams_columns_and_header_keys_are_ignored_and_kept(recording_path, tmp_path):
    expected = export_tables(recording_path, tmp_path / "before")
    tables = ("header", "files", "cities", "landmarks", "schedule", "committed", *STREAMS)
    execute_sql(
        recording_path,
        "INSERT INTO header VALUES ('eye_tracker', '1'); INSERT INTO committed VALUES ('pupil', 1);"
        "CREATE TABLE pupil (time REAL); INSERT INTO pupil VALUES (0.5);"
        + "".join(f"ALTER TABLE {table} ADD COLUMN extra TEXT;" for table in tables),
    )
    for name, table in export_tables(recording_path, tmp_path / "after").items():
        pd.testing.assert_frame_equal(table, expected[name])
    assert run_participant(recording_path.parent.parent, resume=True, rate=10).sittings[0].finished
    with closing(sqlite3.connect(recording_path)) as database:
        assert database.execute("SELECT time, row_count FROM pupil, committed WHERE stream = 'pupil'").fetchall() == [
            (0.5, 1)
        ]


def test_an_absent_stream_is_empty_and_an_absent_column_is_missing_until_a_resume_adds_them(recording_path, tmp_path):
    expected = export_tables(recording_path, tmp_path / "before")
    execute_sql(
        recording_path,
        "DROP TABLE samples; DELETE FROM committed WHERE stream = 'samples'; ALTER TABLE frames DROP COLUMN vignette;",
    )
    tables = export_tables(recording_path, tmp_path / "after")
    pd.testing.assert_frame_equal(tables["frames"], expected["frames"].assign(vignette=float("nan")))
    pd.testing.assert_frame_equal(tables["samples"], expected["samples"])
    run_participant(recording_path.parent.parent, resume=True, rate=10)
    vignette = export_tables(recording_path, tmp_path / "resumed")["frames"].vignette
    assert vignette.isna().sum() == len(expected["frames"]) < len(vignette)


@pytest.mark.parametrize("name", [name for name, stream in STREAMS.items() if stream.is_bulk])
def test_the_data_dictionary_agrees_with_the_declared_stream(name):
    sql_types = {"integer": "INTEGER", "number": "REAL", "text": "TEXT"}
    documented_types = {column: sql_types[entry.type] for column, entry in list(get_columns(name).items())[3:]}
    assert documented_types == STREAMS[name].column_types


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA user_version = 99", "has format version 99. Upgrade"),
        ("PRAGMA application_id = 7", "is not a Cosmopolis recording"),
        ("DELETE FROM header WHERE key = 'identity'", "stores a value for 'identity'"),
        ("UPDATE header SET value = '\"robot\"' WHERE key = 'source'", "stores a value for 'source'"),
        ("UPDATE header SET value = json_set(value, '$.speed', -1) WHERE key = 'study'", "stores a value for 'speed'"),
        ("UPDATE cities SET description = json_remove(description, '$.rows')", "stores a value for 'cells'"),
        ("UPDATE header SET value = '{' WHERE key = 'rig'", "cannot be read as a recording"),
    ],
)
def test_an_unreadable_recording_is_named_with_the_cause(recording_path, script, message):
    execute_sql(recording_path, script)
    with pytest.raises(UserError, match=f"P01_sitting-1.sqlite {message}"):
        cosmopolis.status(recording_path.parent.parent)


def test_a_file_that_is_no_database_is_named(recording_path):
    recording_path.write_text("participant,trial\n" * 20, encoding="utf-8")
    with pytest.raises(UserError, match=r"P01_sitting-1.sqlite cannot be read as a recording"):
        cosmopolis.status(recording_path.parent.parent)


def test_a_new_key_changes_the_study_version_only_if_it_is_set(tmp_path):
    class ExtendedSettings(Settings):
        plugins: tuple[str, ...] = ()

    study = make_study(tmp_path)
    values = study.settings.model_dump()
    versions = [
        compute_study_version(ExtendedSettings.model_validate(values | changes), study.city)
        for changes in ({}, {"plugins": ["tasks.py"]}, {"speed": 3})
    ]
    assert versions[0] == compute_study_version(study.settings, study.city)
    assert len(set(versions)) == 3


def test_keys_that_format_1_lacks_do_not_split_an_unchanged_study(tmp_path):
    study_directory = extract_study("questions", tmp_path)
    participant = run_participant(study_directory, "P02", rate=10, group="old", intake={"age": 70, "sex": "male"})
    with closing(sqlite3.connect(participant.paths[0])) as database:
        assert "share" in json.loads(dict(database.execute("SELECT * FROM header"))["study"])["intake"][0]
    assert participant.sittings[0].study_version == find_participant(study_directory, "P01").sittings[0].study_version


@pytest.mark.filterwarnings("ignore::cosmopolis.DataWarning")
@pytest.mark.parametrize("format_version", [1, 2])
def test_an_imported_recording_is_intact_and_ends_in_its_last_frame(format_version, tmp_path):
    study_directory = extract_study("import", tmp_path)
    path = study_directory / "participants" / "R2_sitting-1.sqlite"
    if format_version == 2:
        path.unlink()
        cosmopolis.import_tracks(study_directory, study_directory / "tracks.csv")
    recording = open_recording(path)
    assert not recording.repaired
    assert (recording.events[-1].event, recording.events[-1].frame) == ("sitting_end", 81)
    assert find_participant(study_directory, "R2").attempts[0].frames == recording.frames == range(1, 82)


@pytest.mark.parametrize(
    ("interruption", "status_before_walk_end", "status_after_walk_end"),
    [(None, "interrupted", "completed"), ("skip", "skipped", "completed"), ("redo", "superseded", "superseded")],
)
def test_attempt_status(interruption, status_before_walk_end, status_after_walk_end):
    assert compute_attempt_status(False, interruption) == status_before_walk_end
    assert compute_attempt_status(True, interruption) == status_after_walk_end
