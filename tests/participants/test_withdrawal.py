"""Withdrawal and erasure, when files are copied in or imported again."""

import shutil
import subprocess
import sys

import pytest

from tests.format_1.studies import extract_study
from tests.participants.lab_pc import TWO_SITTINGS, LabPC, list_run_arguments, read_recorded_rows

ERASE = ("--erase", "--yes")


@pytest.fixture
def pcs(tmp_path):
    """A lab PC with three participants, and an office PC with a copy of them."""
    lab, office = LabPC(tmp_path / "lab"), LabPC(tmp_path / "office")
    for code in ("P01", "P02", "P03"):
        lab.run(code)
    office.copy_from(lab)
    return lab, office


def test_withdrawn_and_erased_people_stay_out_when_their_files_are_copied_in_again(pcs, tmp_path):
    lab, office = pcs
    office.expect_success("withdraw", "--participant", "P02")
    office.expect_success("withdraw", "--participant", "P03", *ERASE)
    office.copy_from(lab)
    office.copy_from(lab, "backup")
    output = office.expect_success("export", "--out", tmp_path / "out")
    assert "P02 has withdrawn" in output and "P03 was erased" in output
    assert not any(code in path.read_bytes() for path in (tmp_path / "out").iterdir() for code in (b"P02", b"P03"))
    assert "erased" in office.expect_error("replay", "--participant", "P03", "--trial", 1)

    office.expect_success("withdraw", "--participant", "P02")
    office.expect_success("withdraw", "--participant", "P03", *ERASE)
    assert "Warning" not in office.expect_success("status") and not list(office.participants.rglob("P03*"))


def test_a_withdrawal_and_its_undoing_travel_with_the_recording_alone(pcs):
    lab, office = pcs
    path = lab.participants / "P02_sitting-1.sqlite"
    original, recorded_rows = path.read_bytes(), read_recorded_rows(path)
    lab.expect_success("withdraw", "--participant", "P02")
    shutil.copy(path, office.participants)
    assert "withdrawn" in office.expect_success("status")
    (office.participants / path.name).write_bytes(original)
    assert list(office.get_rows()) == ["P01", "P03"]
    lab.expect_success("withdraw", "--participant", "P02", "--undo")
    shutil.copy(path, office.participants)
    assert list(office.get_rows()) == ["P01", "P02", "P03"]
    assert read_recorded_rows(path)[1:] == recorded_rows[1:]


def test_a_later_sitting_of_an_erased_participant_is_recognised(tmp_path):
    lab, office = LabPC(tmp_path / "lab", TWO_SITTINGS), LabPC(tmp_path / "office", TWO_SITTINGS)
    lab.run("P01")
    lab.run("P02")
    office.copy_from(lab)
    office.expect_success("withdraw", "--participant", "P02", *ERASE)
    lab.run("P02", "--resume")
    shutil.copy(lab.participants / "P02_sitting-2.sqlite", office.participants)
    assert list(office.get_rows()) == ["P01"]


def test_an_erased_code_can_be_reused_without_risk_to_the_new_participant(pcs):
    lab, office = pcs
    office.expect_success("withdraw", "--participant", "P01", *ERASE)
    office.expect_success("withdraw", "--participant", "P03", *ERASE)
    office.run("P03")
    office.copy_from(lab)
    assert office.get_rows() == {"P02": 2, "P03": 1}
    assert "--recording" in office.expect_error("withdraw", "--participant", "P03", *ERASE)
    office.expect_success("withdraw", "--participant", "P03", "--recording", "P03_sitting-1.sqlite", *ERASE)
    assert office.get_rows() == {"P02": 2, "P03": 1}


def test_a_repeated_import_skips_withdrawn_and_erased_people_until_the_block_is_lifted(tmp_path):
    pc = LabPC(tmp_path / "pc")
    pc.expect_success("import", pc.write_tracks({"P01": 10, "P02": 11, "P03": 12}))
    pc.expect_success("withdraw", "--participant", "P02")
    pc.expect_success("withdraw", "--participant", "P03", *ERASE)
    for sitting in (1, 2):
        output = pc.expect_success("import", pc.write_tracks({"P01": 10, "P02": 11, "p03": 13}, sitting))
        assert "P02, p03 were not imported" in output and "--undo" in output
        assert set(pc.export_table("trials").participant) == {"P01"}
    pc.expect_success("withdraw", "--participant", "P03", "--undo")
    pc.expect_success("import", pc.write_tracks({"P03": 14}))
    assert pc.export_table("trials").query("participant == 'P03'").latency.tolist() == [14]


def test_erasure_leaves_neither_code_nor_typed_text_in_any_file_or_name(tmp_path):
    pc = LabPC(tmp_path / "pc", '[[intake]]\nname = "town"')
    pc.run("Kept")
    pc.run("Secret1", "--intake", "town=Secretville")
    path = pc.participants / "Secret1_sitting-1.sqlite"
    for name in ("Secret1_sitting-1.torn", "copy.sqlite", ".stversions/old.sqlite", ".unfinished-1/draft.sqlite"):
        (pc.participants / name).parent.mkdir(exist_ok=True)
        shutil.copy(path, pc.participants / name)
    (pc.participants / ".locks" / "secret1.lock").touch()
    pc.expect_success("exclude", "--participant", "Secret1", "--reason", "secret illness")
    pc.expect_success("amend", "--participant", "Secret1", "--code", "Secret2", "--intake", "town=Secretburg")
    (pc.participants / "Secret2_sitting-1 (1).sqlite").write_bytes(b"Secret1, cut short")
    pc.expect_success("withdraw", "--participant", "Secret2", *ERASE)
    for path in pc.participants.rglob("*"):
        assert "secret" not in path.name.lower() and (path.is_dir() or b"secret" not in path.read_bytes().lower())
    assert len(list((pc.participants / "audit").iterdir())) == 1 and list(pc.get_rows()) == ["Kept"]


def test_erasure_leaves_no_entry_that_arrived_inside_a_recording(pcs):
    lab, office = pcs
    lab.expect_success("exclude", "--participant", "P02", "--reason", "secret illness")
    shutil.copy(lab.participants / "P02_sitting-1.sqlite", office.participants)
    office.expect_success("withdraw", "--participant", "P02", *ERASE)
    assert not any(b"secret" in content for content in office.read_all_files().values())


def test_a_damaged_audit_entry_is_an_error_unless_an_intact_copy_exists(pcs):
    lab, office = pcs
    office.expect_success("withdraw", "--participant", "P02")
    (path,) = (office.participants / "audit").iterdir()
    path.write_bytes(path.read_bytes()[:20])
    assert list(office.get_rows()) == ["P01", "P03"]
    office.copy_from(lab)
    assert path.name in office.expect_export_error()


def test_a_format_1_withdrawal_holds_and_can_be_undone(tmp_path):
    pc = LabPC(tmp_path / "pc")
    shutil.copytree(extract_study("withdrawal", tmp_path) / "participants", pc.participants, dirs_exist_ok=True)
    (code,) = [line.split()[0] for line in pc.expect_success("status").splitlines() if " withdrawn " in line]
    assert code not in pc.get_rows()
    assert "withdrawn" in pc.expect_error("run", *list_run_arguments(code), "--resume")
    pc.expect_success("withdraw", "--participant", code, "--undo")
    assert code in pc.get_rows()


@pytest.mark.parametrize(("size_limit", "options"), [(0, ()), (0, ERASE), (2000, ())])
def test_a_full_disk_gives_a_clear_error_and_loses_nothing(tmp_path, size_limit, options):
    resource = pytest.importorskip("resource")
    pc = LabPC(tmp_path / "pc")
    pc.run("P01")
    trials = pc.export_table("trials")
    result = subprocess.run(
        [sys.executable, "-B", "-m", "cosmopolis", "withdraw", pc.directory, "--participant", "P01", *options],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr and "repeat the command" in result.stderr
    assert ("withdrawn" in pc.expect_success("status")) == ("is in force" in result.stderr) == (size_limit > 0)
    pc.expect_success("withdraw", "--participant", "P01", "--undo")
    assert pc.export_table("trials").equals(trials)
