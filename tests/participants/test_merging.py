"""Recordings from several PCs: stations, shared codes, duplicates and placeholders."""

import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from tests.format_1.studies import extract_study
from tests.participants.lab_pc import TWO_SITTINGS, LabPC, list_run_arguments
from tests.sessions import run_participant


def create_stations(tmp_path, settings=""):
    return [LabPC(tmp_path / f"pc{n}", settings, f"station = {n}\nstation_count = 2\n") for n in (1, 2)]


def rename_as_advised(pc, message, new_code):
    advice = re.search(r"cosmopolis amend (.*?NEW_CODE)", message)[1]
    arguments = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', advice.replace("NEW_CODE", new_code))]
    pc.expect_success("amend", *arguments[1:])


def test_each_station_takes_its_own_rows_in_runs_that_balance_the_conditions(tmp_path):
    first, second = create_stations(tmp_path)
    for code in ("A1", "A2", "A3"):
        first.run(code)
    for code in ("B1", "B2"):
        second.run(code)
    cells = Counter(map(tuple, second.export_table("trials")[["route", "condition"]].values))
    assert len(cells) == 8 and set(cells.values()) == {1}
    first.copy_from(second)
    assert first.get_rows() == {"A1": 1, "A2": 2, "A3": 5, "B1": 3, "B2": 4}
    assert "repeated" not in first.expect_success("status")


def test_a_station_refills_only_its_own_rows_within_the_group(tmp_path):
    first, second = create_stations(tmp_path, 'groups = ["young", "old"]')
    first.run("A1", "--group", "old")
    first.expect_success("withdraw", "--participant", "A1")
    second.copy_from(first)
    for code, group in (("B1", "old"), ("B2", "young"), ("B3", "OLD")):
        second.run(code, "--group", group)
    second.expect_success("withdraw", "--participant", "B1")
    second.run("B4", "--group", "old")
    assert second.get_rows() == {"B2": 3, "B3": 4, "B4": 3}


def test_repeated_rows_are_reported_by_status_and_export(tmp_path):
    first, second = LabPC(tmp_path / "pc1"), LabPC(tmp_path / "pc2")
    first.run("A1")
    second.run("B1")
    first.copy_from(second)
    for output in (
        first.expect_success("status"),
        first.expect_success("export", "--out", tmp_path / "out", "--table", "trials"),
    ):
        assert "row 1 (A1, B1)" in output and "station_count" in output


def test_sittings_of_two_people_with_one_code_are_refused_until_one_is_renamed(tmp_path):
    settings = f'{TWO_SITTINGS}[[intake]]\nname = "age"\nkind = "number"'
    first, second = LabPC(tmp_path / "pc1", settings), LabPC(tmp_path / "pc2", settings)
    first.run("P01", "--intake", "age=23")
    second.run("p01", "--intake", "age=71")
    second.run("p01", "--resume")
    shutil.copy(second.participants / "p01_sitting-2.sqlite", first.participants)
    message = first.expect_export_error()
    assert "Two different people" in message and "age (23 and 71)" in message
    assert "Two different people" in first.expect_error("status")
    assert "Two different people" in first.expect_error("run", *list_run_arguments("P01"), "--resume")
    assert "--recording" in first.expect_error("withdraw", "--participant", "P01", "--erase", "--yes")
    assert "Two different people" in first.run("P02")

    rename_as_advised(first, message, "P01b")
    assert "Sitting 1 of P01b is missing" in first.expect_export_error()
    first.copy_from(second, "PC2")
    first.run("P01", "--resume")
    participants = first.export_table("participants").set_index("participant")
    assert participants.age.dropna().to_dict() == {"P01": 23, "P01b": 71}
    assert participants.trials_completed.to_dict() == {"P01": 4, "P01b": 4, "P02": 2}


def test_a_participant_renamed_on_their_own_pc_merges_without_overwriting(tmp_path):
    first, second = create_stations(tmp_path)
    first.run("P01")
    second.run("P01")
    second.expect_success("amend", "--participant", "P01", "--code", "P02")
    for path in second.list_recordings():
        shutil.copy(path, first.participants)
    assert first.get_rows() == {"P01": 1, "P02": 3}


def test_two_imported_people_with_one_code_are_refused_and_one_table_imported_twice_counts_once(tmp_path):
    first, second = LabPC(tmp_path / "pc1"), LabPC(tmp_path / "pc2")
    first.expect_success("import", first.write_tracks({"P01": 10, "P02": 11}))
    second.expect_success("import", second.write_tracks({"P01": 12, "P02": 11}))
    second.expect_success("import", second.write_tracks({"P01": 13}, sitting=2))
    shutil.copy(second.participants / "P01_sitting-2.sqlite", first.participants)
    rename_as_advised(first, first.expect_export_error(), "Q01")
    first.copy_from(second, "PC2")
    trials = first.export_table("trials")
    assert trials[["participant", "latency"]].values.tolist() == [["P01", 10], ["P02", 11], ["Q01", 12], ["Q01", 13]]


def test_format_1_people_who_differ_only_in_start_time_stay_apart(tmp_path):
    study_directory = extract_study("two_sittings", tmp_path)
    pc = LabPC(tmp_path / "pc")
    first_path = min((study_directory / "participants").glob("*_sitting-2.sqlite"))
    code = first_path.name.split("_")[0]
    (pc.participants / "PC2").mkdir()
    for path in first_path.parent.glob(f"{code}_*.sqlite"):
        shutil.copy(path, pc.participants)
        with closing(sqlite3.connect(shutil.copy(path, pc.participants / "PC2"))) as database, database:
            database.execute("UPDATE header SET value = '\"2030' || substr(value, 6) WHERE key = 'utc'")
    rename_as_advised(pc, pc.expect_export_error(), "Z9")
    assert pc.export_table("participants").set_index("participant").sittings.to_dict() == {code: 2, "Z9": 2}
    pc.expect_success("withdraw", "--participant", "Z9", "--erase", "--yes")
    assert list(pc.get_rows()) == [code] and len(pc.list_recordings()) == 2


def test_duplicates_count_once_placeholders_are_named_and_subdirectories_are_read(tmp_path):
    first, second = create_stations(tmp_path)
    first.run("P01")
    second.run("P02")
    shutil.copy(first.participants / "P01_sitting-1.sqlite", first.participants / "P01_sitting-1 (1).sqlite")
    first.copy_from(second, "PC2")
    for name in ("P09_sitting-1.sqlite", ".P08_sitting-1.sqlite.icloud"):
        (first.participants / name).touch()
    first.run("P03")
    output = first.expect_success("status")
    assert "P09_sitting-1.sqlite is an empty placeholder" in output and "P08_sitting-1.sqlite.icloud" in output
    assert first.export_table("trials").groupby("participant").size().to_dict() == {"P01": 4, "P02": 4, "P03": 4}
    assert "placeholder" in first.expect_error("run", *list_run_arguments("p09"))
    assert "already exists" in first.expect_error("run", *list_run_arguments("P02"))


@pytest.mark.parametrize("older_name", ["P01_sitting-1.sqlite", "P01_sitting-1 (conflict).sqlite"])
def test_an_older_copy_gives_way_and_diverged_copies_are_refused(tmp_path, older_name):
    first, second = LabPC(tmp_path / "pc1"), LabPC(tmp_path / "pc2")
    first.run_until_killed("P01", trial=2)
    shutil.copy(first.participants / "P01_sitting-1.sqlite", second.participants / older_name)
    run_participant(first.directory, resume=True, rate=10)
    merged = LabPC(tmp_path / "merged")
    merged.copy_from(second)
    merged.copy_from(first, "PC1")
    assert merged.export_table("participants").trials_completed.tolist() == [4]

    run_participant(second.directory, resume=True, rate=10)
    merged.copy_from(second)
    message = merged.expect_export_error()
    assert older_name in message and "resumed twice" in message


def test_codes_that_differ_in_case_or_normalization_are_one_code(tmp_path):
    pc = LabPC(tmp_path / "pc")
    pc.run("Zo\u00eb")
    assert "already exists" in pc.expect_error("run", *list_run_arguments("ZOE\u0308"))
    pc.expect_success("withdraw", "--participant", "zoe\u0308")
    assert "withdrawn" in pc.expect_success("status")
