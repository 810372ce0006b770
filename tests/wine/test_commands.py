"""The installed commands, run as Windows processes."""

import ctypes
import subprocess
import sys
from ctypes.wintypes import POINT
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.recording_monitor import CITY, CORNERS, FAST_MOTION_SETTINGS, ROUTE, RecordingMonitor
from tests.screens import start_process
from tests.studies import write_study
from tests.wine.stand_in_runtime import register_runtime

COMMAND = (sys.executable, "-m", "cosmopolis")
CAPTURE_OUTPUT = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "locale"}
RIG = """
[screen]
size = [192, 128]
mouse_sensitivity = 2
[headset]
multisamples = 0
[console]
size = [640, 360]
"""
SCAN_CODES = {"space": 0x39, "w": 0x11}

# The registry, the keyboard focus and the mouse pointer are shared, so these tests run one at a time.
uses_devices = pytest.mark.xdist_group("devices")


def run_command(*arguments, expected_exit_code=0, **options):
    result = subprocess.run([*COMMAND, *map(str, arguments)], **CAPTURE_OUTPUT, **options)
    assert result.returncode == expected_exit_code, result.stdout
    return result.stdout


def start_sitting(study_directory, *arguments):
    return start_process([*COMMAND, "run", study_directory, "--participant", "P01", *arguments], **CAPTURE_OUTPUT)


def set_key(name, is_down):
    use_scan_code, key_up = 0x8, 0x2
    virtual_key = ctypes.windll.user32.MapVirtualKeyW(SCAN_CODES[name], 1)
    ctypes.windll.user32.keybd_event(virtual_key, SCAN_CODES[name], use_scan_code | (0 if is_down else key_up), 0)


def press_space():
    set_key("space", True)
    set_key("space", False)


def turn_with_mouse(degrees):
    """Move the pointer to an absolute position, since Windows accelerates relative motion."""
    pointer = POINT()
    ctypes.windll.user32.GetCursorPos(ctypes.byref(pointer))
    ctypes.windll.user32.SetCursorPos(pointer.x + round(degrees / 2), pointer.y)


def export_tables(study_directory, *names):
    output_directory = study_directory / "tables"
    run_command("export", study_directory, "--out", output_directory)
    return [pd.read_csv(output_directory / f"{name}.csv") for name in names]


@pytest.fixture
def study_directory(tmp_path):
    write_study(tmp_path, f"viewings = 0\n{FAST_MOTION_SETTINGS}", ROUTE, "", CITY)
    (tmp_path / "rig.toml").write_text(RIG, encoding="utf-8")
    return tmp_path


def test_the_demo_ends_with_a_report(tmp_path):
    report_path = Path(run_command("demo", cwd=tmp_path).splitlines()[-1].removeprefix("The report is at "))
    assert "imulated" in report_path.read_text(encoding="utf-8")
    parameters = pd.read_csv(report_path.parent / "fit" / "parameters.csv").query("model == 'paper'")
    assert parameters.participant.nunique() == 6


@uses_devices
def test_devices_without_a_runtime_names_the_cause_and_the_remedy(study_directory):
    output = " ".join(run_command("devices", study_directory, expected_exit_code=1).split())
    assert "No OpenXR runtime" in output
    assert "SteamVR" in output and "active" in output
    assert "cable" not in output


@uses_devices
def test_a_killed_desktop_sitting_is_resumed_and_exported(study_directory):
    with start_sitting(study_directory, "--display", "desktop") as process:
        monitor = RecordingMonitor(process, study_directory)
        for _ in range(2):
            monitor.confirm_panel(press_space)
        monitor.wait_for_phase("reproduction")
        set_key("w", True)
        last_frame = monitor.wait_for_frame(lambda frame: frame.y > 1, "a step")
        process.kill()
        set_key("w", False)

    with start_sitting(study_directory, "--resume") as process:
        monitor = RecordingMonitor(process, study_directory)
        monitor.wait_for_frame(
            lambda frame: frame.frame > last_frame.frame and frame.phase == "instructions", "the resume"
        )
        while monitor.wait_for_new_frames().phase == "instructions":
            monitor.confirm_panel(press_space)
        monitor.wait_for_phase("reproduction")
        monitor.walk_route(CORNERS, turn_with_mouse, lambda is_walking: set_key("w", is_walking))
        monitor.trigger_event("phase_end", press_space)
        monitor.wait_for_phase("instructions", 0.45)
        press_space()
        assert process.wait(120) == 0, process.stdout.read()

    trials, decisions = export_tables(study_directory, "trials", "decisions")
    assert trials[["status", "display"]].to_numpy().tolist() == [["interrupted", "desktop"], ["completed", "desktop"]]
    assert decisions.next_intersection.tolist()[-3:] == ["A2", "B2", "B3"]


@uses_devices
def test_a_headset_trial_is_recorded_and_exported(study_directory):
    with register_runtime() as state:
        assert "Stand-in headset" in run_command("devices", study_directory)
        state.heading_degrees = 37
        with start_sitting(study_directory, "--display", "headset") as process:
            monitor = RecordingMonitor(process, study_directory)

            def pull_trigger():
                state.trigger = True
                monitor.wait_for_frame(lambda frame: frame.buttons, "the press")
                state.trigger = False
                monitor.wait_for_frame(lambda frame: not frame.buttons, "the release")

            def turn_head(degrees):
                state.heading_degrees += degrees

            for phase in ("calibration", "instructions", "instructions"):
                monitor.confirm_panel(pull_trigger, phase)
            street_frame = monitor.wait_for_phase("reproduction", 0.5)
            image = np.array(state.pixels, dtype=float)[::-1]
            monitor.walk_route(CORNERS, turn_head, lambda is_walking: setattr(state, "stick_y", is_walking))
            monitor.trigger_event("phase_end", pull_trigger)
            monitor.wait_for_phase("instructions", 0.45)
            state.trigger = True
            assert process.wait(120) == 0, process.stdout.read()

    trials, decisions, frames = export_tables(study_directory, "trials", "decisions", "frames")
    assert trials[["status", "display", "success"]].to_numpy().tolist() == [["completed", "headset", True]]
    assert decisions.next_intersection.tolist() == ["A2", "B2", "B3"]
    assert street_frame.head_z == pytest.approx(1.6)
    # Frames are timed by the runtime's display times, which are multiples of its 20 ms period.
    periods = np.diff(frames.time) / 0.02
    assert np.median(np.abs(periods - periods.round())) < 0.001
    for eye_image in np.split(image, 2, axis=1):
        sky, street = eye_image[:8, 60:68].mean(axis=(0, 1)), eye_image[-8:, 60:68].mean(axis=(0, 1))
        assert sky[2] - sky[0] > 30 > street[2] - street[0], "the blue sky must be at the top of each eye's image"
