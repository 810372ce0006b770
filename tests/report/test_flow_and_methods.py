"""The flow of participants, the balance of the design, and the summaries of intake fields."""

import numpy as np
import pandas as pd
import pytest

import cosmopolis
from cosmopolis.report.learning_curves import compute_learning_curve
from tests.exports import read_rows
from tests.report.pages import read_sections, record_walks
from tests.studies import make_study, run_command

EAST, WEST = "A1 A2 C2 C3 D3", "D1 D3 B3 B2 A2"
WALKS_BY_ROW = {
    1: [("east", "landmark", EAST), ("west", "probe", WEST)],
    2: [("east", "probe", EAST), ("west", "landmark", WEST)],
}


def write_report(study, *options):
    assert run_command("report", study.directory, "--model", "none", "--overwrite", *options) == 0
    return read_sections(study.directory / "report.html")


def test_the_flow_accounts_for_every_participant_and_attempt(tmp_path):
    study = make_study(tmp_path / "study", 'intake = [{ name = "age", kind = "number" }]')
    for number in range(1, 7):
        record_walks(study, f"P{number}", WALKS_BY_ROW[1], row=number, intake={"age": 20 + number})
    record_walks(study, "P7", WALKS_BY_ROW[1][:1], reason=None, row=7)
    record_walks(study, "P8", [], row=8)
    for name, code, *options in (
        ("withdraw", "P1"),
        ("withdraw", "P2", "--erase", "--yes"),
        ("exclude", "P3", "--reason", "knew the town"),
        ("exclude", "P4", "--trial", 2, "--reason", "fire alarm"),
        ("amend", "P5", "--intake", "age=30"),
    ):
        assert run_command(name, study.directory, "--participant", code, *options) == 0
    report = write_report(study)
    for text in (
        "Participants enrolled (1 amended) 8 Participants analysed 3 Withdrawn 1 Erased 1 Excluded by decision 1 "
        "Excluded by rule (no attempt left) 1 Began no trial 1",
        "Attempts recorded 9 Trials analysed 5 Practice 0 Interrupted, skipped or redone 1 Excluded by decision 3 "
        "Excluded by rule 0",
    ):
        assert text in report["quality"]
    assert "P3 excluded by decision · 0 of 2 attempts included" in report["participants"]
    assert "P5 amended · 2 of 2" in report["participants"]
    assert "Of 8 participants enrolled, 5 did not enter the analysis" in report["methods"]
    assert "The mean age was 26.7 years" in report["methods"], "of P4, the amended P5 and P6"

    for options, expected_reasons in {(): [""] * 3, ("--identifying",): ["knew the town", "fire alarm", ""]}.items():
        assert run_command("export", study.directory, "--out", tmp_path / "out", "--overwrite", *options) == 0
        assert [row["reason"] for row in read_rows(tmp_path / "out/audit.csv")] == expected_reasons
    assert run_command("export", study.directory, "--out", tmp_path / "bids", "--format", "bids") == 0
    rows = read_rows(tmp_path / "bids/participants.tsv", delimiter="\t")
    assert [row["code"] for row in rows if row["excluded"] == "true"] == ["P3"]
    assert len(read_rows(tmp_path / "bids/derivatives/cosmopolis/audit.csv")) == 3


def test_methods_give_the_real_balance_and_repeated_rows_are_reported(tmp_path, capsys):
    study = make_study(tmp_path / "study")
    for row, walks in WALKS_BY_ROW.items():
        record_walks(study, f"A{row}", walks, row=row)
    methods = write_report(study)["methods"]
    assert "schedule of 4 rows. The analysed participants held 2 of those rows." in methods
    assert "were balanced for route × condition (1 trial in each cell)" in methods
    assert "repeated" not in methods + capsys.readouterr().err

    record_walks(study, "B1", WALKS_BY_ROW[1], row=1)
    report = write_report(study)
    assert "Some rows were repeated: row 1 by 2 participants." in report["methods"]
    assert "not balanced for route × condition (1 to 2 trials in each cell)" in report["methods"]
    assert "not balanced for serial position × condition (1 to 2 trials in each cell)" in report["methods"]
    assert "row 1 (A1, B1)" in report["quality"]
    capsys.readouterr()
    assert run_command("export", study.directory, "--out", tmp_path / "out") == 0
    assert "row 1 (A1, B1)" in capsys.readouterr().err


def test_groups_that_complement_each_other_are_not_called_balanced(tmp_path):
    study = make_study(tmp_path, 'groups = ["young", "old"]')
    record_walks(study, "Y", WALKS_BY_ROW[1], row=1, group="young")
    record_walks(study, "O", WALKS_BY_ROW[2], row=2, group="old")
    assert (
        "not balanced for route × condition (0 to 1 trials in each cell of a group)" in write_report(study)["methods"]
    )


def test_the_report_says_which_exclusion_rules_it_applies(tmp_path):
    study = make_study(tmp_path / "study")
    record_walks(study, "P1", [("east", "probe", EAST), ("east", "landmark", ["A1", "B2", "C3"])])
    report = write_report(study)
    assert "differ from those frozen" not in report["quality"]
    assert "These rules were fixed before recording." in report["methods"]

    make_study(study.directory, "[exclusions]\nmax_gaps = 0")
    for mode, excluded_count in (("frozen", 0), ("current", 1)):
        report = write_report(study, "--exclusions", mode)
        assert f"recordings of 1 participant. This report applies the {mode} rules." in report["quality"]
        assert f"Excluded by rule {excluded_count}" in report["quality"]
        assert run_command("export", study.directory, "--out", tmp_path / mode, "--exclusions", mode) == 0
        assert (~pd.read_csv(tmp_path / mode / "trials.csv")["included"]).sum() == excluded_count
    assert "gaps in the track exceeded 0. These rules were changed after 1 participant" in report["methods"]


def test_private_intake_fields_are_summarised_only_over_large_groups(tmp_path):
    settings = """intake = [
        { name = "gaming_hours", kind = "number" }, { name = "dose", kind = "number" },
        { name = "height", kind = "number", share = true }, { name = "sex" },
        { name = "diagnosis", options = ["none", "epilepsy"] },
    ]"""
    study = make_study(tmp_path, settings)
    for index, hours in enumerate((11, 12, 13, 14, 47)):
        intake = {"gaming_hours": hours, "dose": 375, "height": 160 + index, "sex": "m" if index else "f"}
        intake["diagnosis"] = "none" if index else "epilepsy"
        record_walks(study, f"P{index}", WALKS_BY_ROW[1][:1], intake=intake)
    methods = write_report(study)["methods"]
    assert "The mean gaming hours was 19.4 (SD 15.5)." in methods
    assert "The mean height was 162.0 (SD 1.6, range 160 to 164). By sex: 4 m and 1 f." in methods
    assert "No summary is given of ‘dose’ and ‘diagnosis’" in methods
    assert not any(value in methods for value in ("47", "375", "epilepsy"))


def test_demographics_are_given_by_group_unless_one_group_would_be_disclosed(tmp_path):
    settings = (
        'groups = ["young", "old"]\nintake = [{ name = "age", kind = "number" }, { name = "iq", kind = "number" }]'
    )
    study = make_study(tmp_path, settings)
    for index, age in enumerate((20, 21, 22, 23, 24, 70, 74)):
        group = "young" if age < 30 else "old"
        record_walks(study, f"P{index}", WALKS_BY_ROW[1][:1], group=group, intake={"age": age, "iq": 100 + index})
    record_walks(study, "absent", [], group="old", intake={"age": 80})
    table = write_report(study)["methods"].split("The groups.")[1]
    assert "young old Participants recorded 5 3 Participants analysed 5 2" in table
    assert table.endswith("Age 22.0 years (SD 1.6, range 20 to 24) 72.0 years (SD 2.8, range 70 to 74)")


def test_a_learning_curve_has_the_mean_and_the_middle_80_percent():
    curve = compute_learning_curve(pd.Series([1] * 11 + [2] * 2), pd.Series([*range(10), 21, 4, np.nan]))
    assert curve.to_numpy() == pytest.approx(np.array([[6, 1, 9], [4, 4, 4]]))


def test_tracks_without_a_route_get_learning_curves_of_means(tmp_path):
    study = make_study(tmp_path)
    changes = {"route": None, "route_name": "", "condition": "", "start": None, "goal": None}
    for code, last_corner in (("A", "A2"), ("B", "A2"), ("C", "A3")):
        record_walks(study, code, [("east", "probe", f"A1 {last_corner}")] * 3, changes, source="imported")
    [lengths] = (axes for axes in cosmopolis.draw_figures(study, [])["course"].axes if "Path" in axes.get_title("left"))
    assert lengths.lines[0].get_ydata() == pytest.approx([32] * 3)
