"""An analyst's work on the Results page, in the browser."""

import re
import shutil
import tempfile
import time
from zipfile import ZipFile

import pandas as pd
import pytest
from playwright.sync_api import expect

import cosmopolis
from cosmopolis.participants.locks import lock_enrolment
from cosmopolis.session.protocols import Command
from tests.app.browser import assert_accessible
from tests.sessions import combine_injectors, inject_once, match_phase, run_participant
from tests.studies import write_study

SETTINGS = """
groups = ["young", "old"]
viewings = 1
speed = 4
exclusions = { second_tries = false }
intake = [{ name = "age", kind = "number" }]
"""
MARKUP = '</script><img src=x onerror="alert(1)"> & é'
# 24 m north and 48 m east at 4 m/s, in centimetres.
TRACKS = "rat,time,PosX,PosY\n" + "".join(
    f"R1,{step / 4},{100 * max(step - 24, 0)},{100 * min(step, 24)}\n" for step in range(73)
)


@pytest.fixture(scope="module")
def recorded_study(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("recorded"), SETTINGS)
    faults = combine_injectors(
        inject_once(match_phase(1, "reproduction", 1), commands=[Command("note", MARKUP)]),
        inject_once(match_phase(2, "reproduction", 1), commands=[Command("redo")]),
    )
    run_participant(study, "P01", inject_fault=faults, rate=10, group="young", intake={"age": 23})
    run_participant(study, "P02", walks={"east": "A1 A2 B2"}, rate=10, group="old", intake={"age": 17})
    return study


@pytest.fixture
def study(root, recorded_study):
    return shutil.copytree(recorded_study, root / "study")


@pytest.fixture
def scratch_parent(context, tmp_path, monkeypatch):
    """The server's temporary directory."""
    (directory := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


def click_button(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def open_participant(page, code):
    page.goto(f"/results/participant?study=study&code={code}")


def read_notes(study):
    return {row["participant"]: row["notes"] for row in cosmopolis.read_status(study, quick=True).rows}


def test_an_analyst_inspects_trials_and_excludes_one_by_keyboard(page, study):
    page.goto("/results?study=study")
    cells = ["P01", "human", "young", "1", "finished", "1", "2 of 2", "1", "0", "0.0%", "0.0 s", ""]
    expect(page.locator("tr[data-code=P01] > *")).to_have_text(cells)
    assert_accessible(page)
    page.get_by_label("Find").press_sequentially("young")
    expect(page.locator("tr[data-code=P02]")).to_be_hidden()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    expect(page.locator("#attempts .badge")).to_have_text(["reached", "superseded", "reached"])
    expect(page.get_by_text(MARKUP)).to_be_visible()
    page.get_by_role("button", name="Trial 1", exact=True).press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#track-title")).to_have_text("Trial 2, attempt 2")
    route = cosmopolis.describe_participant(study, "P01")["attempts"][2]["route"]
    points = re.findall(r"[ML](\S+) ([^ML]+)", page.locator("#map .map-track").get_attribute("d"))
    ends = [float(value) for value in (*points[0], *points[-1])]
    assert ends == pytest.approx({"east": [0, 0, 80, -48], "west": [80, 0, 0, -24]}[route], abs=3)

    page.get_by_role("button", name="Exclude this trial").press("Enter")
    page.keyboard.type(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".decision")).to_contain_text(MARKUP)
    assert_accessible(page)
    tables = cosmopolis.read_tables(study)
    assert tables["trials"].query("participant == 'P01'").included.tolist() == [True, False, False]
    assert tables["audit"].reason.tolist() == [MARKUP]
    page.get_by_role("button", name="Undo the exclusion of trial 2").dblclick()
    expect(page.locator(".decision")).to_have_count(0)
    assert read_notes(study) == {"P01": "", "P02": ""}


def test_an_analyst_amends_withdraws_and_erases_and_a_stale_tab_changes_nothing(page, context, study):
    open_participant(stale_page := context.new_page(), "P02")
    open_participant(page, "P02")
    click_button(page, "Amend…")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Code").fill("P01")
    dialog.get_by_label("age").fill("71")
    click_button(dialog, "Amend")
    expect(dialog.get_by_role("alert")).to_contain_text("The code P01 is taken")
    assert_accessible(page)
    dialog.get_by_label("Code").fill("P02")
    dialog.get_by_role("button", name="Amend").dblclick()
    expect(page.locator(".decision")).to_contain_text("age: 17 → 71")
    assert cosmopolis.read_tables(study)["participants"].age.tolist() == [23, 71]

    click_button(stale_page, "Withdraw…")
    click_button(stale_page, "Withdraw")
    expect(stale_page.get_by_role("alert")).to_contain_text("P02 has been changed elsewhere")
    assert cosmopolis.status(study).state.tolist() == ["finished", "finished"]

    click_button(page, "Withdraw…")
    click_button(page, "Withdraw")
    expect(page.get_by_role("heading", name="P02 has withdrawn", exact=True)).to_be_visible()
    assert cosmopolis.status(study).state.tolist() == ["finished", "withdrawn"]
    assert_accessible(page)
    click_button(page, "Undo the withdrawal")
    expect(page.locator("#attempts")).to_be_visible()

    click_button(page, "Erase…")
    dialog.get_by_role("textbox").fill("P01")
    click_button(dialog, "Erase permanently")
    expect(dialog.get_by_role("alert")).to_have_text("Type P02 to confirm the erasure.")
    assert len(list(study.rglob("*.sqlite"))) == 2
    assert_accessible(page)
    dialog.get_by_role("textbox").fill("P02")
    click_button(dialog, "Erase permanently")
    expect(page.get_by_role("heading", level=1)).to_have_text("1 participant")
    assert [path.name for path in study.rglob("*.sqlite")] == ["P01_sitting-1.sqlite"]


def test_an_analyst_exports_fits_and_reports(page, context, study, scratch_parent):
    page.goto("/results/outputs?study=study")
    report, export, fit = (page.locator(f"[data-name={name}]") for name in ("report", "export", "fit"))
    report.get_by_label("Models").select_option("none")
    fit.get_by_label("Models").select_option("paper")
    export.get_by_role("button", name="Export").dblclick()
    click_button(report, "Write the report")
    click_button(fit, "Fit")
    for card in (export, report, fit):
        expect(card.locator(".job-messages")).to_contain_text("is ready", timeout=240_000)
    assert list(scratch_parent.iterdir()) == []
    assert set(pd.read_csv(study / "fit" / "parameters.csv").participant) == {"P01", "P02"}
    assert pd.read_csv(study / "export" / "trials.csv").participant.tolist() == ["P01"] * 3 + ["P02"] * 2
    assert "onerror" not in (study / "export" / "events.csv").read_text(encoding="utf-8")

    with page.expect_download() as download:
        export.get_by_role("link", name="Download export.zip").click()
    with ZipFile(download.value.path()) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    assert contents == {f"export/{path.name}": path.read_bytes() for path in (study / "export").iterdir()}
    with context.expect_page() as report_page:
        report.get_by_role("link", name="Open the report").click()
    expect(report_page.value.get_by_role("heading", name="Data quality")).to_be_visible()
    assert report_page.value.evaluate("origin") == "null"
    expect(page.get_by_text("have changed since")).to_have_count(0)
    assert_accessible(page)
    response = context.request.get("/results/download?study=study&name=export&file=../study.toml")
    assert "There is no such file" in response.text()

    cosmopolis.withdraw(study, "P02")
    page.reload()
    expect(page.get_by_text("have changed since")).to_have_count(3)
    click_button(export, "Export")
    expect(page.get_by_role("dialog")).to_contain_text("Replace the export?")


def test_an_import_is_previewed_cancelled_without_leftovers_and_completed(page, context, root, scratch_parent):
    study = write_study(root / "study")
    page.goto("/results/import?study=study")
    assert_accessible(page)
    upload = {"name": "tracks é.csv", "mimeType": "text/csv", "buffer": TRACKS.encode()}
    page.get_by_label("Files", exact=True).set_input_files(upload)
    for title in ("Columns and labels", "Position and time"):
        page.get_by_text(title).click()
    page.get_by_label("Columns", exact=True).fill("participant=rat\nx=PosX\ny = PosY")
    page.get_by_label("Scale").fill("0,01")
    click_button(page, "Preview")
    expect(page.get_by_text("must be a number with a decimal point, got '0,01'")).to_be_visible()
    click_button(page, "Dismiss")
    page.get_by_label("Scale").fill("0.01")
    click_button(page, "Preview")
    expect(page.get_by_role("table", name="New trials").get_by_role("cell", name="72.0 m")).to_be_visible(
        timeout=240_000
    )
    assert page.locator("#preview img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
    assert list(study.rglob("*.sqlite")) == list(scratch_parent.iterdir()) == []
    assert_accessible(page)

    # The import writes its drafts, and then waits for this lock.
    with lock_enrolment(study):
        page.get_by_role("button", name="Import", exact=True).dblclick()
        deadline = time.monotonic() + 60
        while not list(study.rglob(".unfinished-*/*.sqlite")):
            assert time.monotonic() < deadline
            page.wait_for_timeout(100)
        assert [path.name for path in scratch_parent.rglob("*.csv")] == ["tracks é.csv"]
        (second_page := context.new_page()).goto("/results/import?study=study")
        expect(second_page.get_by_role("progressbar")).to_be_visible()
        assert_accessible(second_page)
        click_button(second_page, "Cancel")
        expect(page.get_by_text("Cancelled.")).to_be_visible()
    assert [*study.rglob("*.sqlite"), *study.rglob(".unfinished-*"), *scratch_parent.iterdir()] == []

    click_button(page, "Preview")
    page.get_by_role("button", name="Import", exact=True).click(timeout=60_000)
    expect(page.get_by_text("Imported 1 trial of 1 participant.")).to_be_visible()
    trials = cosmopolis.read_tables(study)["trials"]
    assert trials[["participant", "latency"]].values.tolist() == [["R1", 18]]
    assert trials.path_length[0] == pytest.approx(72, abs=0.1)


@pytest.mark.parametrize("name", ["../escaped.csv", "/escaped.csv"])
def test_an_upload_cannot_leave_its_directory(context, server, root, scratch_parent, name):
    write_study(root / "study")
    upload = {"files": {"name": name, "mimeType": "text/csv", "buffer": TRACKS.encode()}}
    response = context.request.post("/results/upload?study=study", multipart=upload, headers={"Origin": server.origin})
    assert "is not allowed" in response.text()
    assert list(scratch_parent.iterdir()) == []


def test_a_study_without_participants_says_so(page, root):
    write_study(root / "study")
    page.goto("/results?study=study")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nobody has been run yet")
    assert_accessible(page)
    page.get_by_role("link", name="Report, export and fit").click()
    expect(page.get_by_role("button", name="Export")).to_be_disabled()
    assert_accessible(page)


def test_recordings_are_shown_although_the_study_is_invalid_and_a_damaged_one_is_named(page, study):
    (study / "study.toml").write_text("speed = ", encoding="utf-8")
    page.goto("/results?study=study")
    expect(page.locator(".late-frames")).to_have_text(["0.0%", "0.0%"])
    page.get_by_role("link", name="P02").click()
    expect(page.get_by_text("not reached")).to_be_visible()
    path = study / "participants" / "P02_sitting-1.sqlite"
    path.write_bytes(path.read_bytes()[:10_000])
    page.goto("/results?study=study")
    expect(page.get_by_text("P02_sitting-1.sqlite is incomplete")).to_be_visible()
