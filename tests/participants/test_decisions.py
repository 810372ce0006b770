"""Exclusions, amendments, intake validation and edits of the study after participants were run."""

import pytest

import cosmopolis
from cosmopolis.participants.cohort import ParticipantFlow, select_cohort
from tests.participants.lab_pc import TWO_SITTINGS, LabPC, list_run_arguments, read_recorded_rows
from tests.sessions import run_participant

INTAKE = 'groups = ["young", "old"]\n[[intake]]\nname = "age"\nkind = "number"\n[[intake]]\nname = "town"\n'


def edit_file(path, old, new):
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def test_an_excluded_trial_stays_in_the_tables_and_the_exclusion_can_be_undone(tmp_path):
    pc = LabPC(tmp_path / "pc")
    pc.run("P01")
    (path,) = pc.list_recordings()
    recorded_rows = read_recorded_rows(path)
    assert "--reason" in pc.expect_error("exclude", "--participant", "P01", "--trial", 2)
    assert "1, 2, 3, 4" in pc.expect_error("exclude", "--participant", "P01", "--trial", 9, "--reason", "alarm")
    pc.expect_success("exclude", "--participant", "p01", "--trial", 2, "--reason", "=fire alarm")
    trials = pc.export_table("trials")
    assert trials.included.tolist() == [True, False, True, True] and trials.exclusion[1] == "excluded_trial"
    assert set(pc.export_table("decisions").query("included").trial) == {1, 3, 4}
    assert "trial 2 excluded" in pc.expect_success("status")
    assert pc.export_table("audit")[["action", "trial", "undone"]].values.tolist() == [["exclude", 2, False]]
    assert pc.export_table("audit").reason.isna().all()
    assert pc.export_table("audit", "--identifying").reason.tolist() == ["'=fire alarm"]

    assert "no exclusion to undo" in pc.expect_error("exclude", "--participant", "P01", "--undo")
    pc.expect_success("exclude", "--participant", "P01", "--trial", 2, "--undo")
    assert pc.export_table("trials").included.all() and pc.export_table("audit").undone.tolist() == [True]
    assert read_recorded_rows(path)[1:] == recorded_rows[1:]


def test_an_excluded_participant_is_in_no_fit_and_frees_their_row(tmp_path):
    pc = LabPC(tmp_path / "pc")
    pc.run("P01")
    pc.expect_success("exclude", "--participant", "P01", "--reason", "misunderstood the task")
    pc.run("P02")
    participants = pc.export_table("participants")
    assert participants[["participant", "row", "excluded"]].values.tolist() == [["P01", 1, True], ["P02", 1, False]]
    assert set(pc.export_table("trials").query("participant == 'P01'").exclusion) == {"excluded_participant"}
    assert "Participants: 1 " in pc.expect_success("fit", "--model", "chance", "--out", tmp_path / "fit")


def test_the_flow_counts_each_participant_once(tmp_path):
    first, second = LabPC(tmp_path / "pc1"), LabPC(tmp_path / "pc2")
    first.expect_success("import", first.write_tracks({f"P{number}": 10 + number for number in range(1, 6)}))
    first.run("robot")
    second.copy_from(first)
    for pc, code in ((first, "P1"), (second, "P1"), (first, "robot")):
        pc.expect_success("withdraw", "--participant", code, "--erase", "--yes")
    for code in ("P2", "P3"):
        first.expect_success("exclude", "--participant", code, "--reason", "asleep")
    first.expect_success("withdraw", "--participant", "P2")
    first.expect_success("exclude", "--participant", "P4", "--trial", 1, "--reason", "alarm")
    first.expect_success("amend", "--participant", "P5", "--group", "old")
    first.copy_from(second, "PC2")
    with pytest.warns(cosmopolis.DataWarning):
        flow = select_cohort(first.directory).flow
    assert flow == ParticipantFlow(
        enrolled=5, erased=1, withdrawn=1, excluded=1, analysed=2, excluded_trials=1, amended=1, rules_changed=0
    )


def test_an_amendment_applies_to_every_table_and_to_later_sittings_until_it_is_undone(tmp_path):
    pc = LabPC(tmp_path / "pc", INTAKE + TWO_SITTINGS)
    pc.run("Smith", "--group", "young", "--intake", "age=17")
    corrections = ("--code", "P01", "--group", "OLD", "--intake", "Age=71", "--reason", "typing errors")
    assert "was 17 and is now 71" in pc.expect_success("amend", "--participant", "smith", *corrections)
    pc.run("P01", "--resume", "--group", "old", "--intake", "age=71")
    assert pc.export_table("participants")[["participant", "group", "age"]].values.tolist() == [["P01", "old", 71]]
    for export_format in ("csv", "bids"):
        pc.expect_success("export", "--out", tmp_path / export_format, "--format", export_format)
        for path in (tmp_path / export_format).rglob("*"):
            assert "Smith" not in path.name and (path.is_dir() or b"Smith" not in path.read_bytes())
    audit = pc.export_table("audit", "--identifying")[["field", "old_value", "new_value"]]
    assert audit.values.tolist() == [["code", "Smith", "P01"], ["group", "young", "old"], ["intake.age", "17", "71"]]

    pc.expect_success("amend", "--participant", "P01", "--undo")
    participants = pc.export_table("participants")
    assert participants[["participant", "group", "age", "sittings"]].values.tolist() == [["Smith", "young", 17, 2]]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("--code", "p02"), "is taken"),
        (("--code", "../x"), "cannot be a participant's code"),
        (("--group", "olde"), "Did you mean 'old'"),
        (("--intake", "age=710"), "at most 120"),
        (("--intake", "height=2"), "no intake field"),
        (("--undo",), "no amendment"),
        ((), "Give either"),
    ],
)
def test_an_invalid_amendment_changes_nothing(tmp_path, arguments, expected):
    pc = LabPC(tmp_path / "pc", INTAKE)
    pc.expect_success("import", pc.write_tracks({"P01": 10, "P02": 11}))
    files = pc.read_all_files()
    assert expected in pc.expect_error("amend", "--participant", "P01", *arguments)
    assert pc.read_all_files() == files


def test_a_table_with_an_amended_code_is_not_imported_twice(tmp_path):
    pc = LabPC(tmp_path / "pc")
    pc.expect_success("import", pc.write_tracks({"P7": 10}))
    pc.expect_success("amend", "--participant", "P7", "--code", "P07")
    assert "Nothing was added" in pc.expect_success("import", pc.write_tracks({"P7": 10}))
    pc.expect_success("withdraw", "--participant", "P07", "--erase", "--yes")
    assert "not imported" in pc.expect_success("import", pc.write_tracks({"P7": 10}))


def test_edited_exclusion_rules_apply_only_on_request_and_the_difference_is_reported(tmp_path):
    pc = LabPC(tmp_path / "pc", "[exclusions]\nsecond_tries = true")
    pc.run_until_killed("P01", trial=2)
    run_participant(pc.directory, resume=True, rate=10)
    edit_file(pc.directory / "study.toml", "second_tries = true", "second_tries = false")
    assert pc.export_table("trials").included.sum() == 3 and pc.export_table("audit").empty
    assert pc.export_table("trials", "--exclusions", "current").included.sum() == 4
    audit = pc.export_table("audit", "--exclusions", "current")
    assert audit[["action", "field", "new_value"]].values.tolist() == [["current_exclusions", "second_tries", False]]
    fit = ("fit", "--model", "chance", "--out", tmp_path / "fit", "--overwrite")
    output = pc.expect_success(*fit)
    assert "differs in second_tries" in output and "--exclusions current" in output and "Decisions: 3." in output
    assert "Decisions: 4." in pc.expect_success(*fit, "--exclusions", "current")
    assert "Did you mean 'current'" in pc.expect_error(*fit, "--exclusions", "curent")


@pytest.mark.parametrize(
    ("file_name", "old", "new", "expected"),
    [
        ("study.toml", 'east = "A2 B2"', 'east = "A2 C2"', "routes (east)"),
        ("city.toml", "48, 80", "48, 90", "city"),
        ("study.toml", "max_pauses = 1", "max_pauses = 2", "exclusions"),
    ],
)
def test_edits_since_participants_were_run_are_shown_by_check_status_and_run(tmp_path, file_name, old, new, expected):
    pc = LabPC(tmp_path / "pc", "[exclusions]\nmax_pauses = 1")
    pc.run("P01")
    edit_file(pc.directory / "study.toml", "speed = 10", "speed = 10.0  # Neither this nor a comment is an edit.")
    assert "edited" not in pc.expect_success("status")
    edit_file(pc.directory / file_name, old, new)
    for output in (pc.expect_success("check"), pc.expect_success("status"), pc.run("P02")):
        assert f"edited since the recordings of P01. Changed: {expected}." in output


@pytest.mark.parametrize(
    ("settings", "arguments", "expected"),
    [
        ('[[intake]]\nname = "age"\nkind = "number"', ("--intake", "age=710"), "age must be at most 120"),
        ('[[intake]]\nname = "age"', ("--intake", "age=710"), "age must be at most 120"),
        ('[[intake]]\nname = "height"\nkind = "number"\nmin = 100', ("--intake", "height=1.8"), "at least 100"),
        ("", ("--group", "a"), "the study has no groups"),
    ],
)
def test_implausible_enrolment_values_are_refused(tmp_path, settings, arguments, expected):
    pc = LabPC(tmp_path / "pc", settings)
    assert expected in pc.expect_error("run", *list_run_arguments("P01"), *arguments)
    assert not pc.list_recordings()


def test_an_import_takes_no_intake_value(tmp_path):
    pc = LabPC(tmp_path / "pc", INTAKE)
    assert "'age'" in pc.expect_error("import", pc.write_tracks({"P01": 10}), "--set", "age=710")


def test_intake_values_that_differ_in_case_or_normalization_are_one_value(tmp_path):
    pc = LabPC(tmp_path / "pc", '[[intake]]\nname = "town"')
    for code, town in (("P01", "Z\u00dcRICH"), ("P02", "Z\u00fcrich"), ("P03", "Zu\u0308rich")):
        pc.run(code, "--intake", f"town={town}")
    assert pc.export_table("participants", "--identifying").town.tolist() == ["Z\u00fcrich"] * 3
