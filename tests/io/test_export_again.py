"""Exporting into a directory that holds an earlier export and the user's files."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import cosmopolis
from cosmopolis.atomic_write import create_draft_directory
from cosmopolis.participants.derived_files import find_derived_files
from cosmopolis.study.loading import load_study
from cosmopolis.study.schedule import plan_route_trial
from tests.exports import find_text, read_files, read_rows, validate_bids
from tests.recordings import RecordingBuilder, make_track
from tests.sessions import run_participant
from tests.studies import CITY, run_command, write_study


def record_participants(study_directory, *codes):
    study = load_study(study_directory)
    for code in codes:
        builder = RecordingBuilder(study, [plan_route_trial(study, "east", "probe")], code)
        builder.add_event("note", text="seemed dizzy")
        builder.add_attempt(1, make_track(study.city, "A1 A2 C2 C3 D3", speed=20, rate=2)).write_recording()


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "study")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def export_bids(study, out):
    """Export with --overwrite, and return the label of each code."""
    assert run_command("export", study, "--out", out, "--format", "bids", "--overwrite") == 0
    return {row["code"]: row["participant_id"] for row in read_rows(out / "participants.tsv", delimiter="\t")}


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def update_json(path, **values):
    write_file(path, json.dumps(json.loads(path.read_bytes()) | values))


def test_a_killed_identifying_export_leaves_nothing_after_the_next(study, out):
    record_participants(study, "P01")
    script = (
        "import cosmopolis, os, sys\n"
        "with cosmopolis.observe_progress(lambda update: 'Writing frames' in repr(update) and os._exit(9)):\n"
        "    cosmopolis.export(*sys.argv[1:], identifying=True)"
    )
    assert subprocess.run([sys.executable, "-c", script, study, out]).returncode == 9
    assert find_text(out, "dizzy")
    assert run_command("export", study, "--out", out, "--table", "trials") == 0
    assert sorted(path.name for path in out.iterdir()) == ["dictionary.csv", "trials.csv"]


def test_the_drafts_of_a_running_writer_are_kept(study, out):
    record_participants(study, "P01")
    with create_draft_directory(out) as draft_directory:
        assert run_command("export", study, "--out", out, "--table", "trials") == 0
        assert draft_directory.is_dir()


@pytest.mark.parametrize("first_format", ["csv", "parquet", "bids"])
@pytest.mark.parametrize("options", [("--table", "trials"), ("--format", "parquet"), ("--format", "bids")])
def test_no_earlier_export_keeps_an_erased_participant(study, out, first_format, options):
    record_participants(study, "Kept", "Erased")
    assert run_command("export", study, "--out", out, "--format", first_format, "--identifying") == 0
    write_file(out / "analysis.csv", '"participant","source"\n')
    assert find_text(out, "Erased")
    assert run_command("withdraw", study, "--participant", "Erased", "--erase", "--yes") == 0
    before = read_files(out)
    assert run_command("export", study, "--out", out, *options) == 1
    assert read_files(out) == before
    assert run_command("export", study, "--out", out, "--overwrite", *options) == 0
    assert find_text(out, "Erased") == find_text(out, "dizzy") == []
    assert not any("Erased" in pd.read_parquet(path).to_csv() for path in out.glob("*.parquet"))
    assert (out / "analysis.csv").exists()


def test_a_users_file_with_the_name_of_a_table_is_kept_and_named(study, out, capsys):
    record_participants(study, "P01")
    user_files = {"events.csv": "participant;source\n", "frames.parquet": "not Parquet"}
    for name, text in user_files.items():
        write_file(out / name, text)
    assert run_command("export", study, "--out", out, "--table", "trials", "--overwrite") == 0
    assert "events.csv was not written by an export" in capsys.readouterr().err
    assert {name: (out / name).read_text(encoding="utf-8") for name in user_files} == user_files


def test_the_files_that_hold_a_participant_are_found_in_the_study_directory(study):
    record_participants(study, "P01")
    cosmopolis.export(study, study / "earlier")
    record_participants(study, "P011")
    cosmopolis.export(study, study / "tables", format="parquet", tables=["trials", "marker_codes"])
    cosmopolis.export(study, study / "bids", format="bids")
    cosmopolis.fit(study, "paper", out=study / "fit")
    cosmopolis.write_report(study, models=[])
    write_file(study / "replay.mp4", "")
    paths = {path.relative_to(study).as_posix() for path in find_derived_files(study, ["P011"])}
    fit_tables = {f"fit/{name}.csv" for name in ("parameters", "comparison", "checks")}
    assert paths == {"bids", "replay.mp4", "report.html", "tables/trials.parquet", *fit_tables}


def test_codes_that_are_not_valid_labels_get_distinct_labels(study, out):
    record_participants(study, "P-01", "p_01", "P01", "Zoé", "李")
    expected = {"P01": "sub-P01", "P-01": "sub-P01+2", "p_01": "sub-p01+3", "Zoé": "sub-Zoe", "李": "sub-x"}
    assert export_bids(study, out) == expected


@pytest.mark.parametrize("erase_options", [(), ("--erase", "--yes")])
@pytest.mark.parametrize("has_state_file", [True, False])
def test_a_label_never_moves_to_another_participant(study, out, capsys, erase_options, has_state_file):
    record_participants(study, "1-11", "11-1")
    assert export_bids(study, out) == {"1-11": "sub-111", "11-1": "sub-111+2"}
    for label in ("sub-111", "sub-111+2"):
        write_file(out / label / "ses-1/eeg/data.edf", label)
    if not has_state_file:  # as in a data set of release 0.1.0
        (out / ".cosmopolis.json").unlink()
    assert run_command("withdraw", study, "--participant", "1-11", *erase_options) == 0
    assert export_bids(study, out) == {"n/a": "sub-111", "11-1": "sub-111+2"}
    assert "sub-111 is no longer exported, but holds other files" in capsys.readouterr().err
    assert [path.name for path in read_files(out / "sub-111")] == ["data.edf"]
    shutil.rmtree(out / "sub-111")
    record_participants(study, "111")
    assert export_bids(study, out) == {"111": "sub-111+3", "11-1": "sub-111+2"}


def test_a_withdrawal_changes_no_label_in_a_new_directory(study, out):
    record_participants(study, "1-11", "11-1")
    assert run_command("withdraw", study, "--participant", "1-11") == 0
    assert export_bids(study, out) == {"11-1": "sub-111+2"}


def test_the_users_edits_of_a_data_set_are_kept(study, out):
    record_participants(study, "P01")
    export_bids(study, out)
    stem = out / "sub-P01/ses-1/motion/sub-P01_ses-1_task-navigation_tracksys-cosmopolis"
    motion_sidecar, scans = stem.with_name(f"{stem.name}_motion.json"), out / "sub-P01/ses-1/sub-P01_ses-1_scans.tsv"
    update_json(out / "dataset_description.json", Name="Routes", Authors=["A", "B"], License="CC0")
    update_json(motion_sidecar, InstitutionName="Lab", TaskDescription="Ours", MotionChannelCount=1)
    update_json(out / "participants.json", cap={"Description": "EEG cap size"})
    write_file(out / "README", "Our text")
    write_file(stem.with_name(f"{stem.name}_notes.txt"), "notes")
    write_file(scans, scans.read_text(encoding="utf-8") + "eeg/data.edf\t1920-01-01T11:59:00\n")
    header, row = (out / "participants.tsv").read_text(encoding="utf-8").splitlines()
    write_file(out / "participants.tsv", f"{header}\tcap\n{row}\t-\nsub-EEGonly\n")
    record_participants(study, "P02")
    export_bids(study, out)

    description = json.loads((out / "dataset_description.json").read_bytes())
    assert [description[key] for key in ("Name", "Authors", "License")] == ["Routes", ["A", "B"], "CC0"]
    sidecar = json.loads(motion_sidecar.read_bytes())
    assert [sidecar[key] for key in ("InstitutionName", "TaskDescription", "MotionChannelCount")] == ["Lab", "Ours", 19]
    assert json.loads((out / "participants.json").read_bytes())["cap"] == {"Description": "EEG cap size"}
    assert (out / "README").read_text(encoding="utf-8") == "Our text"
    assert stem.with_name(f"{stem.name}_notes.txt").exists()
    assert [row["filename"].partition("/")[0] for row in read_rows(scans, delimiter="\t")] == ["motion", "eeg"]
    caps = {row["participant_id"]: row["cap"] for row in read_rows(out / "participants.tsv", delimiter="\t")}
    assert caps == {"sub-P01": "-", "sub-EEGonly": "n/a", "sub-P02": "n/a"}
    before = read_files(out)
    assert run_command("export", study, "--out", out, "--overwrite") == 1, "CSV tables must not replace this data set"
    assert read_files(out) == before


def test_a_users_readme_replaces_the_generated_one(study, out):
    record_participants(study, "P01")
    export_bids(study, out)
    write_file(out / "README.md", "# Routes")
    export_bids(study, out)
    assert [path.name for path in out.glob("README*")] == ["README.md"]


def test_an_invalid_edit_is_reported_and_nothing_changes(study, out, capsys):
    record_participants(study, "P01")
    export_bids(study, out)
    write_file(out / "dataset_description.json", '{"Authors": ["A",]}')
    before = read_files(out)
    assert run_command("export", study, "--out", out, "--format", "bids", "--overwrite") == 1
    assert "dataset_description.json is not valid JSON" in capsys.readouterr().err
    assert read_files(out) == before


def test_each_subject_has_the_cities_that_they_saw(study, out):
    record_participants(study, "P01")
    export_bids(study, out)
    assert (out / "sourcedata/city.json").exists()
    write_study(study, "viewings = 0\nspeed = 20\n[practice]", city=CITY.replace("48, 80", "48, 90"))
    with pytest.warns(cosmopolis.DataWarning, match="has been edited"):
        run_participant(study, "P02", rate=10)
    export_bids(study, out)
    widths = {}
    for subject in ("sub-P01", "sub-P02"):
        events = read_rows(next((out / subject).rglob("*_events.tsv")), delimiter="\t")
        paths = [out / "sourcedata" / subject / "ses-1" / row["city"] for row in events if row["city"] != "n/a"]
        widths[subject] = [json.loads(path.read_bytes())["columns"][-1] for path in paths]
    assert widths == {"sub-P01": [80], "sub-P02": [32, 90, 90]}
    assert not (out / "sourcedata/city.json").exists()
    assert validate_bids(out) == ["P01", "P02"]


def test_labels_beside_other_data_stay_with_their_participants_when_codes_are_amended(study, out):
    record_participants(study, "P01", "P02")
    export_bids(study, out)
    write_file(out / "sub-P01/ses-1/eeg/data.edf", "EEG")
    for code, new_code in (("P01", "P10"), ("P02", "P20")):
        assert run_command("amend", study, "--participant", code, "--code", new_code) == 0
    assert export_bids(study, out) == {"P10": "sub-P01", "P20": "sub-P20"}
    assert sorted(path.name for path in out.glob("sub-*")) == ["sub-P01", "sub-P20"]


def test_a_labs_existing_data_set_keeps_its_groups_and_labels(study, out):
    record_participants(study, "P01")
    write_file(out / "participants.tsv", "participant_id\tgroup\tage\nsub-P01\tpatient\t40\n")
    write_file(out / "sub-P01/ses-1/eeg/data.edf", "EEG")
    for _ in range(2):
        assert export_bids(study, out) == {"P01": "sub-P01"}
        [row] = read_rows(out / "participants.tsv", delimiter="\t")
        assert (row["group"], row["age"]) == ("patient", "40")
