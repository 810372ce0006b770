"""The assistant's work on the page Run, with real sitting processes."""

import os
import subprocess

import psutil
import pytest
from playwright.sync_api import expect

import cosmopolis
from cosmopolis.app.activity import ActivityStore
from cosmopolis.app.workspace import UnapprovedPluginError
from cosmopolis.devices.displays import TITLE
from cosmopolis.devices.focus import GRACE_PERIOD
from cosmopolis.participants.registry import find_participant
from tests.app.browser import assert_accessible
from tests.recording_monitor import CITY, FAST_MOTION_SETTINGS, RecordingMonitor
from tests.screens import open_screen, wait_for
from tests.sessions import find_events, read_frames
from tests.studies import write_study

ENROLMENT_SETTINGS = """
groups = ["young", "<old>"]
intake = [{ name = "age", kind = "number" }, { name = "hand", options = ["left", "right"] }]
"""
TWO_WALKS = """
[[blocks]]
name = "walks"
trials = [{ goal = "A2" }, { goal = "B2" }]
tasks = [{ task = "go_to", start = "A1", goal = "$goal" }]
"""
PLUGIN = """
from pathlib import Path
import cosmopolis

Path(__file__).with_name("executed").touch()

class Blink(cosmopolis.Task):
    task_name = "blink"

    def run(self, context):
        yield
"""
NOTE = '<img src=x> said "ouch"'


@pytest.fixture(autouse=True)
def stop_activity_processes(tmp_path):
    """Kill any activity that a failed test has left running, since it would outlive the server."""
    yield
    for process in find_activity_processes(tmp_path):
        process.kill()


def find_activity_processes(tmp_path):
    """Return the activities whose standard error is a file of this test."""
    processes = psutil.process_iter(["cmdline"])
    activities = [
        process for process in processes if "cosmopolis.app.activity_process" in (process.info["cmdline"] or ())
    ]
    return [p for p in activities if any(file.path.startswith(f"{tmp_path}{os.sep}") for file in p.open_files())]


def click_and_confirm(page, name, confirmation):
    page.get_by_role("button", name=name, exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name=confirmation).click()


def start_server(screen, root, tmp_path):
    environment = screen.environment | {"XDG_STATE_HOME": str(tmp_path / "state")}
    process = screen.start_python(
        "-m", "cosmopolis", "app", root, "--no-browser", env=environment, stdout=subprocess.PIPE
    )
    return process, process.stdout.readline().split()[-1]


def test_an_assistant_runs_a_desktop_sitting_that_survives_the_server(context, console_errors, root, tmp_path):
    study = write_study(root / "study", ENROLMENT_SETTINGS + FAST_MOTION_SETTINGS, "", TWO_WALKS, CITY)
    (study / "rig.toml").write_text('display = "desktop"\n[screen]\nsize = [64, 64]\n', encoding="utf-8")
    with open_screen((200, 150)) as screen:
        server_process, url = start_server(screen, root, tmp_path)
        page = context.new_page()
        page.goto(url)
        page.get_by_role("link", name="Run: study").click()
        expect(page.get_by_label("Code")).to_have_value("P01")
        page.get_by_label("Group").select_option("<old>")
        page.get_by_label("Hand").select_option("left")
        page.get_by_label("Age", exact=True).fill("710")
        page.keyboard.press("Enter")
        expect(page.get_by_text("age must be at most 120")).to_be_visible()
        page.get_by_label("Age", exact=True).fill("71")
        page.get_by_role("button", name="Start").dblclick()
        expect(page.get_by_role("heading", name="P01, sitting 1")).to_be_visible()
        [process] = find_activity_processes(tmp_path)
        assert process.cmdline()[1:] == ["-P", "-m", "cosmopolis.app.activity_process"]

        # The sitting's process is not this one's child, so the monitor polls a process that stays alive.
        monitor = RecordingMonitor(server_process, study)
        window = screen.focus_window(TITLE)
        while monitor.wait_for_new_frames(10).phase != "reproduction":
            if monitor.wait_for_frame(bool, "a frame").phase == "instructions":
                screen.run_xdotool("key", "space")
        expect(page.get_by_role("heading", name="Trial 1 of 2")).to_be_visible()

        pause_count = len(monitor.read_events("pause"))
        root_window = screen.run_xdotool("search", "--maxdepth", 0, "").strip()
        monitor.trigger_event("focus_request", lambda: screen.run_xdotool("windowfocus", root_window))
        end_time = monitor.wait_for_new_frames().time + GRACE_PERIOD
        monitor.wait_for_frame(lambda frame: frame.time > end_time, "the end of the grace period")
        assert screen.run_xdotool("getwindowfocus").strip() == window
        assert len(monitor.read_events("pause")) == pause_count

        screen.run_xdotool("keydown", "w")
        monitor.wait_for_frame(lambda frame: frame.y > 0.5, "a step")
        server_process.kill()
        server_process.wait()
        screen.run_xdotool("keyup", "w")
        expect(page.get_by_text("The connection to Cosmopolis is lost")).to_be_visible()
        page.close()
        assert all("net::ERR_" in error for error in console_errors)
        console_errors.clear()

        server_process, url = start_server(screen, root, tmp_path)
        monitor = RecordingMonitor(server_process, study)
        page = context.new_page()
        page.goto(url)
        expect(page.locator(".study-card")).to_contain_text("Running")
        page.get_by_role("link", name="Run: study").click()
        expect(page.get_by_role("heading", name="Trial 1 of 2")).to_be_visible()
        assert page.locator(".map-track").evaluate("(track) => track.getTotalLength()") > 0.3

        screen.run_xdotool("key", "F1")
        page.get_by_label("Note").fill(NOTE)
        page.keyboard.press("Enter")
        screen.run_xdotool("windowfocus", root_window)
        expect(page.get_by_text("No focus")).to_be_visible()
        monitor.trigger_event("unpause", page.get_by_role("button", name="Continue").dblclick)
        click_and_confirm(page, "Redo", "Redo the trial")
        expect(page.get_by_text("attempt 2")).to_be_visible()
        click_and_confirm(page, "Skip", "Skip it")
        expect(page.get_by_role("heading", name="Trial 2 of 2")).to_be_visible()
        click_and_confirm(page, "Stop", "Stop the sitting")
        expect(page.get_by_text("The sitting stopped early (operator).")).to_be_visible()
        expect(page.get_by_label("Code")).to_have_value("P02")
        expect(page.get_by_label("Age", exact=True)).to_have_value("")

        page.get_by_role("button", name="Resume sitting 1 of P01").click()
        expect(page.get_by_role("heading", name="P01, sitting 1")).to_be_visible()
        wait_for(lambda: monitor.read_events("resume"), "the resumption")
        find_activity_processes(tmp_path)[0].kill()
        expect(page.get_by_text("The sitting ended unexpectedly.")).to_be_visible()
        expect(page.get_by_role("row", name="P01")).to_contain_text("stopped: crash")
        assert_accessible(page)
        page.close()

    participant = find_participant(study, "P01")
    [recording] = participant.sittings
    assert (participant.header.group, participant.header.intake) == ("<old>", {"age": 71, "hand": "left"})
    assert [attempt.status for attempt in participant.attempts[:2]] == ["superseded", "skipped"]
    assert [event.details["text"] for event in find_events(recording, "note")] == [NOTE]
    frames = read_frames(recording)
    assert frames.frame.tolist() == list(range(1, len(frames) + 1))
    state_files = [path for path in (tmp_path / "state").rglob("*") if path.is_file()]
    assert [path for path in state_files if b"P01" in path.read_bytes()] == []


def test_a_rehearsal_shows_in_two_tabs_blocks_other_activities_and_leaves_no_data(context, page, root):
    study = write_study(root / "study", FAST_MOTION_SETTINGS, "", TWO_WALKS, CITY)
    write_study(root / "other")
    files_before = sorted(study.rglob("*"))
    page.goto("/run?study=study")
    page.get_by_role("button", name="Rehearse").press("Enter")
    expect(page.get_by_role("heading", name="Rehearsal", level=1)).to_be_focused()
    expect(page.locator("#live-trial")).to_have_text("Trial 1 of 2")
    page.get_by_role("button", name="Pause").press("Enter")

    second_page = context.new_page()
    second_page.goto("/run?study=study")
    expect(second_page.get_by_text("Paused: at the operator's request")).to_be_visible()
    assert_accessible(second_page)
    second_page.goto("/run?study=other")
    expect(second_page.get_by_text("Another study is using this PC")).to_be_visible()
    second_page.get_by_role("button", name="Check devices").click()
    expect(second_page.get_by_text("A rehearsal is already running on this PC.")).to_be_visible()

    page.get_by_role("button", name="Stop").press("Enter")
    expect(page.get_by_text("The rehearsal stopped early")).to_be_visible()
    assert sorted(study.rglob("*")) == files_before


def test_a_plugin_runs_only_after_each_version_is_allowed(page, root, server):
    blocks = '[[blocks]]\nname = "b"\ntasks = [{ task = "blink" }]'
    study = write_study(root / "study", 'plugins = ["blink.py"]', "", blocks, CITY)
    (study / "blink.py").write_text(PLUGIN, encoding="utf-8")
    page.goto("/run?study=study")
    page.get_by_label("Show it").select_option("fast")
    page.get_by_role("button", name="Rehearse").click()
    expect(page.get_by_role("dialog")).to_contain_text("class Blink")
    assert not (study / "executed").exists()
    page.get_by_role("button", name="Allow this plugin").click()
    expect(page.get_by_text("The rehearsal is finished.")).to_be_visible()
    assert not ActivityStore.from_workspace(server.workspace).rehearsal_directory.exists()

    (study / "executed").unlink()
    (study / "blink.py").write_text(PLUGIN + "# Edited.", encoding="utf-8")
    with cosmopolis.guard_plugins(server.workspace.require_plugin_approval), pytest.raises(UnapprovedPluginError):
        cosmopolis.check_study(study)
    assert not (study / "executed").exists()


def test_the_device_check_gives_remedies_and_an_invalid_study_gives_its_problems(page, root, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    study = write_study(root / "study")
    page.goto("/run?study=study")
    page.get_by_label("Check with").select_option("desktop")
    page.get_by_role("button", name="Check devices").click()
    expect(page.locator(".findings li", has_text="failed")).to_contain_text("Run this at the PC itself")
    assert_accessible(page)
    write_study(study, "viewings = 'many'")
    page.reload()
    expect(page.get_by_text("study.toml: viewings:")).to_be_visible()
    expect(page.get_by_role("button", name="Start")).to_have_count(0)
