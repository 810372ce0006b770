import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cosmopolis
from cosmopolis import UserError
from cosmopolis.io.dictionary import get_columns
from cosmopolis.recording.schema import Frame
from cosmopolis.session.protocols import Command, Reading
from cosmopolis.world.pose import Pose
from tests.exports import read_files, read_rows, validate_bids
from tests.screens import wait_for
from tests.sessions import combine_injectors, inject_once, match_phase, read_frames, run_participant
from tests.studies import run_command, write_study

SETTINGS = """viewings = 1
speed = 20
[comfort]
acceleration = 50
[[intake]]
name = "age"
kind = "number"
[[intake]]
name = "remark"
[[questions]]
name = "felt"
text = "How was it?"
options = ["=1+1", "@SUM(1)"]
"""
CODES = ["007", "7", "NA"]
NOTES = ["=1+1", 'said "Zoé", then\n<script>', "-2+3"]


class NullOutlet:
    def send(self, *marker):
        pass

    def update(self, time, head):
        return ()

    def flush(self):
        return ()


def add_sensor_readings(sample, progress):
    times = {"head": sample.time - 0.05, "torso": sample.time}
    return sample._replace(readings=[Reading(time, sensor, Pose(0.25, -0.5, 1)) for sensor, time in times.items()])


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    study_directory = write_study(tmp_path_factory.mktemp("export") / "étude pilote", SETTINGS)
    for code, note in zip(CODES, NOTES, strict=True):
        modify_sample = combine_injectors(
            inject_once(match_phase(1, "reproduction", 1), commands=[Command("note", note)]), add_sensor_readings
        )
        run_participant(
            study_directory,
            code,
            inject_fault=modify_sample,
            rate=10,
            markers=[NullOutlet()],
            intake={"age": 93, "remark": "born 1931"},
        )
    return study_directory


@pytest.fixture
def study(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "study")


def test_codes_stay_distinct_text_in_every_table_and_every_column_is_in_the_dictionary(recorded, tmp_path):
    for kind in ("csv", "parquet"):
        files = cosmopolis.export(recorded, tmp_path / kind, format=kind)
        dictionary = pd.read_csv(tmp_path / kind / "dictionary.csv").groupby("table").column.agg(list)
        with_codes = set()
        for path in set(files) - {tmp_path / kind / "dictionary.csv"}:
            table = pd.read_csv(path, dtype=str, keep_default_na=False) if kind == "csv" else pd.read_parquet(path)
            assert list(table.columns) == dictionary[path.stem]
            if len(table) and "participant" in table:
                assert sorted(set(table.participant)) == CODES
                with_codes.add(path.stem)
        assert with_codes >= {
            "participants",
            "trials",
            "decisions",
            "answers",
            "events",
            "markers",
            "samples",
            "frames",
        }


def test_both_formats_hold_every_recorded_frame_and_sample_exactly(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr("cosmopolis.recording.bulk_reader.CHUNK_SIZE", 30)
    monkeypatch.setattr("cosmopolis.recording.bulk_reader.BLOCK_SIZE", 70)
    monkeypatch.setattr("cosmopolis.io.table_files.PARQUET_ROW_GROUP_SIZE", 200)
    assert set(get_columns("frames")) == {"participant", "source", "sitting", *Frame._fields}
    for kind in ("csv", "parquet"):
        cosmopolis.export(recorded, tmp_path / kind, format=kind, tables=["frames", "Samples"])
    with closing(sqlite3.connect(recorded / "participants/7_sitting-1.sqlite")) as database:
        for name in ("frames", "samples"):
            expected = pd.read_sql(f"SELECT * FROM {name}", database).select_dtypes("number")
            text = pd.read_csv(tmp_path / f"csv/{name}.csv", dtype={"participant": str})
            for table in (text, pd.read_parquet(tmp_path / f"parquet/{name}.parquet")):
                np.testing.assert_allclose(table.query("participant == '7'")[expected.columns], expected, 1e-12, 1e-15)


def test_notes_and_answers_stay_text_in_a_spreadsheet_and_whole_in_parquet(recorded, tmp_path):
    files = cosmopolis.export(recorded, tmp_path, identifying=True)
    notes = [row for row in read_rows(tmp_path / "events.csv") if row["event"] == "note"]
    assert [row["text"] for row in notes] == ["'=1+1", NOTES[1], "'-2+3"]
    assert [json.loads(row["details"])["text"] for row in notes] == NOTES
    assert {row["felt"] for row in read_rows(tmp_path / "trials.csv")} <= {"'=1+1", "'@SUM(1)"}
    assert not [cell for path in files for row in read_rows(path) for cell in row.values() if cell[:1] in ("=", "@")]
    cosmopolis.export(recorded, tmp_path / "parquet", format="parquet", tables=["events"], identifying=True)
    assert list(pd.read_parquet(tmp_path / "parquet/events.parquet").text.dropna()) == NOTES


def test_the_bytes_are_the_same_under_a_german_locale_and_a_legacy_encoding(recorded, tmp_path):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TZ": "Asia/Tokyo"}
    if shutil.which("localedef") and Path("/usr/share/i18n/locales/de_DE").exists():
        subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"], check=True)
        environment |= {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    script = (
        "import cosmopolis, locale, sys; locale.setlocale(locale.LC_ALL, '')\n"
        "for kind in ('csv', 'bids'): cosmopolis.export(sys.argv[1], f'{sys.argv[2]}/{kind}', format=kind, "
        "identifying=kind == 'bids')"
    )
    subprocess.run([sys.executable, "-c", script, recorded, tmp_path / "german"], env=environment, check=True)
    cosmopolis.export(recorded, tmp_path / "default/csv")
    cosmopolis.export(recorded, tmp_path / "default/bids", format="bids", identifying=True)
    assert read_files(tmp_path / "german") == read_files(tmp_path / "default")


@pytest.mark.parametrize(
    ("kind", "name"),
    [("csv", "frames.csv"), ("parquet", "dictionary.csv"), ("bids", "derivatives/cosmopolis/trials.csv")],
)
def test_nothing_is_overwritten_without_the_option(recorded, tmp_path, capsys, kind, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(b"mine")
    (tmp_path / "other.txt").write_bytes(b"mine")
    assert run_command("export", recorded, "--out", tmp_path, "--format", kind) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert set(read_files(tmp_path).values()) == {b"mine"}
    assert run_command("export", recorded, "--out", tmp_path, "--format", kind, "--overwrite") == 0
    assert [path.name for path, content in read_files(tmp_path).items() if content == b"mine"] == ["other.txt"]


def test_an_export_that_is_interrupted_leaves_nothing(recorded, tmp_path, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("cosmopolis.io.exporters.streams.read_blocks", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        cosmopolis.export(recorded, tmp_path / "new" / "out")
    assert not list(tmp_path.iterdir())


def test_a_file_that_a_spreadsheet_holds_open_leaves_the_last_export_whole(study, tmp_path, monkeypatch):
    out, rename = tmp_path / "out", Path.replace
    cosmopolis.export(study, out)
    before = read_files(out)
    cosmopolis.withdraw(study, "7")

    def replace_unless_open(path, target):
        if path == out / "trials.csv":
            raise PermissionError
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    with pytest.raises(UserError, match=r"trials\.csv cannot be written"):
        cosmopolis.export(study, out, overwrite=True)
    assert read_files(out) == before


def test_an_export_during_a_session_shows_one_moment_and_disturbs_nothing(tmp_path):
    study, exported = write_study(tmp_path / "study", "viewings = 0\nspeed = 20"), []

    def export_once(sample, progress):
        if match_phase(2, "reproduction", 1)(progress) and not exported:
            wait_for(lambda: len(cosmopolis.read_tables(study)["trials"]) == 2, "the rows to be saved")
            exported.extend(cosmopolis.export(study, tmp_path / "out"))

    participant = run_participant(study, inject_fault=export_once, rate=10)
    trials, frames, events = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("trials", "frames", "events"))
    assert list(trials.status) == ["completed", "interrupted"]
    assert events.frame.max() <= frames.frame.max() == len(frames) < len(read_frames(participant.sittings[0]))
    assert [attempt.status for attempt in participant.attempts] == ["completed"] * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "parket"}, "Did you mean 'parquet'"),
        ({"tables": ["trial"]}, "Did you mean 'trials'"),
        ({"source": "imported"}, "no imported participants"),
        ({"format": "bids", "tables": ["trials"]}, "always written whole"),
    ],
)
def test_a_wrong_request_is_explained(recorded, tmp_path, options, cause):
    with pytest.raises(UserError, match=cause):
        cosmopolis.export(recorded, tmp_path / "out", **options)


@pytest.fixture(scope="module")
def data_set(recorded, tmp_path_factory):
    """BIDS of participants with sensors, one who stopped in a trial, and an imported track with a missing sample."""
    directory = tmp_path_factory.mktemp("bids")
    study = shutil.copytree(recorded, directory / "study")
    stop = inject_once(match_phase(1, "reproduction", 1), commands=[Command("stop", "operator")])
    run_participant(study, "Zoé_1", inject_fault=stop, rate=10, intake={"age": "", "remark": ""})
    (directory / "t.csv").write_text(
        "participant,trial,time,x,y\nI-1,1,5,0,0\nI-1,1,5.5,,\nI-1,1,6,0,3", encoding="utf-8"
    )
    with pytest.warns(cosmopolis.DataWarning):
        cosmopolis.import_tracks(study, directory / "t.csv")
        cosmopolis.export(study, directory / "out", format="bids")
    return directory / "out"


def test_the_bids_validator_finds_no_error_with_the_network_denied(data_set):
    assert validate_bids(data_set) == ["007", "7", "I1", "NA", "Zoe1"]


def test_each_motion_file_is_numbers_only_and_matches_its_channels_and_counts(data_set):
    motions = list(data_set.rglob("*_motion.tsv"))
    assert len(motions) == 3 * 3 + 2
    for path in motions:
        values = np.array(
            [line.split("\t") for line in path.read_text("utf-8").replace("n/a", "nan").splitlines()], float
        )
        channels = pd.read_csv(str(path).replace("_motion.tsv", "_channels.tsv"), sep="\t", keep_default_na=False)
        frames = json.loads(Path(str(path).replace("_motion.tsv", "_channels.json")).read_bytes())["reference_frame"]
        sidecar = json.loads(path.with_suffix(".json").read_bytes())
        assert values.shape[1] == len(channels) == sidecar["MotionChannelCount"]
        counts = {
            key.upper().removesuffix("CHANNELCOUNT"): count for key, count in sidecar.items() if "ChannelC" in key
        }
        assert {kind: n for kind, n in counts.items() if n and kind != "MOTION"} == dict(channels.type.value_counts())
        assert set(channels.reference_frame) - {"n/a"} == set(frames["Levels"])
        assert (channels.type[0], values[0, 0]) == ("LATENCY", 0)
        assert sidecar["SamplingFrequency"] == (2 if "sub-I1" in path.name else 10)
    imported = next(data_set.rglob("sub-I1*_motion.tsv")).read_text("utf-8")
    assert imported == "0\t0\t0\tn/a\t1\t1\n0.5\tn/a\tn/a\tn/a\t1\t1\n1\t0\t3\tn/a\t1\t1\n"


def test_a_bids_event_points_at_the_samples_of_its_phase(data_set):
    stem = str(data_set / "sub-7/ses-1/motion/sub-7_ses-1_task-navigation_tracksys-cosmopolis")
    events, channels = (pd.read_csv(f"{stem}_{name}.tsv", sep="\t") for name in ("events", "channels"))
    motion = pd.read_csv(f"{stem}_motion.tsv", sep="\t", names=channels.name)
    walk = events.query("trial_type == 'reproduction' and route == 'east'").iloc[0]
    ends = motion[motion.latency.between(walk.onset - 0.01, walk.onset + walk.duration + 0.01)].iloc[[0, -1]]
    assert ends[["body_x", "body_y"]].to_numpy() == pytest.approx(np.array([[0, 0], [80, 48]]), abs=3)
    assert ends[["head_heading", "head_qw"]].abs().to_numpy() == pytest.approx(
        np.array([[0, 1], [90, 0.707]]), rel=0.05
    )
    sensor = pd.read_csv(f"{stem}Tracker_acq-head_events.tsv", sep="\t")
    assert list(sensor.onset) == pytest.approx(list(events.onset + 0.05))
    stopped = pd.read_csv(next(data_set.rglob("sub-Zoe1*_events.tsv")), sep="\t")
    assert stopped.query("trial_type == 'reproduction'").duration.isna().all()


def test_bids_holds_notes_typed_text_and_dates_only_when_asked(study, tmp_path):
    stop = inject_once(match_phase(1, "reproduction", 1), commands=[Command("stop", "operator")])
    run_participant(study, "R", inject_fault=stop, rate=10, intake={"age": 30, "remark": ""})
    run_participant(study, "R", rate=10, resume=True)
    secrets = {f"{datetime.now(UTC):%Y-%m}".encode(), b"Zo\xc3\xa9", b"born 1931"}
    for identifying in (True, False):
        cosmopolis.export(study, tmp_path / "out", format="bids", identifying=identifying, overwrite=True)
        content = b"".join(read_files(tmp_path / "out").values())
        assert {secret for secret in secrets if secret in content} == (secrets if identifying else set())
    ages = {row["code"]: row["age"] for row in read_rows(tmp_path / "out/participants.tsv", delimiter="\t")}
    assert {code: float(age) for code, age in ages.items()} == dict.fromkeys(CODES, 89) | {"R": 30}
