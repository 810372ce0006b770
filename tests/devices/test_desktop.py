"""Real windows on a virtual screen, driven by real key and mouse events."""

import ctypes
import signal
import subprocess

import numpy as np
import pandas as pd
import pytest

from cosmopolis.devices.displays import CONSOLE_TITLE, TITLE
from cosmopolis.participants.registry import find_participant
from tests.recording_monitor import CITY, CORNERS, FAST_MOTION_SETTINGS, ROUTE, RecordingMonitor
from tests.screens import open_screen, wait_for
from tests.sessions import find_events, read_frames
from tests.studies import require_program, run_command, write_study

CAPTURE_OUTPUT = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
SMALL_WINDOW_RIG = "[screen]\nsize = [192, 128]\nmouse_sensitivity = 2\n"
QUESTION = '[[questions]]\nname = "sure"\ntext = "Sure?"\nlow = 1\nhigh = 7\nwhen = ["trial"]\n'
# Xvfb has one monitor, so the monitor list is patched to split the screen in two.
TWO_MONITORS = """
from cosmopolis.devices import displays
from cosmopolis.cli import main
displays.list_monitors = lambda: [displays.Monitor(0, 0, 192, 128, 20), displays.Monitor(192, 0, 640, 360, 20)]
main()
"""
DEACTIVATE_ON_SIGNAL = """
import signal
from panda3d.core import GraphicsStateGuardianBase
from cosmopolis.cli import main
signal.signal(signal.SIGUSR1, lambda *_: GraphicsStateGuardianBase.get_default_gsg().set_active(False))
main()
"""
FAST_MOVIES = """
from cosmopolis.cli import main
from cosmopolis.world.movie import Movie
plan = Movie.__init__
Movie.__init__ = lambda self, city, route, *limits: plan(self, city, route, 300, 3000, 3000)
main()
"""


def start_sitting(
    screen, study_directory, settings="viewings = 0", rig=SMALL_WINDOW_RIG, program=("-m", "cosmopolis"), extra_toml=""
):
    """Start a desktop sitting, and wait for its first frame. `extra_toml` follows the route in study.toml."""
    write_study(study_directory, f"{settings}\n{FAST_MOTION_SETTINGS}", ROUTE, extra_toml, CITY)
    (study_directory / "rig.toml").write_text(rig, encoding="utf-8")
    process = screen.start_python(
        *program, "run", study_directory, "--participant", "P01", "--display", "desktop", **CAPTURE_OUTPUT
    )
    monitor = RecordingMonitor(process, study_directory)
    monitor.wait_for_frame(bool, "the first frame")
    return process, monitor


def make_key_tap(screen, *keys):
    """Return a function that presses and releases `keys` within one frame.

    It then waits 5 ms, because X11 treats a press within 1 ms of the same key's release as auto-repeat.
    """
    return lambda: screen.run_xdotool("key", "--delay", 0, *keys, "sleep", 0.005)


def reach_reproduction(screen, monitor, panel_count=2):
    for _ in range(panel_count):
        monitor.confirm_panel(make_key_tap(screen, "space"))
    monitor.wait_for_phase("reproduction")


def press_close_button(screen, window):
    """Send WM_DELETE_WINDOW, as a window manager does."""
    xlib = ctypes.CDLL("libX11.so.6")
    xlib.XOpenDisplay.restype = ctypes.c_void_p
    display = ctypes.c_void_p(xlib.XOpenDisplay(screen.name.encode()))
    protocols, delete = (xlib.XInternAtom(display, name, False) for name in (b"WM_PROTOCOLS", b"WM_DELETE_WINDOW"))
    client_message = (ctypes.c_long * 24)(33, 0, 0, 0, int(window), protocols, 32, delete)
    xlib.XSendEvent(display, ctypes.c_ulong(int(window)), False, ctypes.c_long(0), client_message)
    xlib.XCloseDisplay(display)


def test_a_whole_trial_is_walked_with_keys_and_mouse(tmp_path):
    with open_screen((400, 300)) as screen:
        process, monitor = start_sitting(screen, tmp_path, "viewings = 1", extra_toml=QUESTION)
        reach_reproduction(screen, monitor, panel_count=3)
        assert np.asarray(screen.take_screenshot(TITLE)).std() > 30

        def turn_mouse(angle):
            screen.run_xdotool("mousemove_relative", "--", round(angle / 2), 0)

        monitor.walk_route(
            CORNERS, turn_mouse, lambda walking: screen.run_xdotool("keydown" if walking else "keyup", "w")
        )
        monitor.trigger_event("phase_end", make_key_tap(screen, "space"))
        monitor.wait_for_phase("question", 0.45)
        for key in ("Right", "Right", "Right", "Left", "d"):
            make_key_tap(screen, key)()
        monitor.wait_for_new_frames(40)
        monitor.trigger_event("answer", make_key_tap(screen, "space"))
        monitor.wait_for_phase("instructions", 0.45)
        make_key_tap(screen, "space")()
        assert "is finished" in process.communicate(timeout=120)[0]

    assert run_command("export", tmp_path, "--out", tmp_path / "out") == 0
    decisions = pd.read_csv(tmp_path / "out" / "decisions.csv")
    assert decisions.next_intersection.tolist() == ["A2", "B2", "B3"]
    recording = find_participant(tmp_path, "P01").sittings[0]
    assert find_events(recording, "answer")[0].details["value"] == 6  # the middle, then +1 +1 -1 +1
    frames = read_frames(recording)
    assert frames[frames.phase == "question"].heading.nunique() == 1
    # Xvfb has no vsync, and a panel is quick to draw.
    assert len(frames) / np.ptp(frames.time) < 65


def test_a_french_keyboard_walks_losing_the_focus_pauses_and_closing_the_window_is_a_recorded_stop(tmp_path):
    with open_screen((400, 300)) as screen:
        subprocess.run([require_program("setxkbmap"), "fr"], env=screen.environment, check=True)
        process, monitor = start_sitting(screen, tmp_path)
        reach_reproduction(screen, monitor)
        screen.run_xdotool("keydown", "z")
        monitor.wait_for_frame(lambda frame: frame.y > 0.5, "a step")
        monitor.trigger_event(
            "pause",
            lambda: screen.run_xdotool("windowfocus", screen.run_xdotool("search", "--maxdepth", 0, "").strip()),
        )
        screen.run_xdotool("keyup", "z")
        monitor.trigger_event("unpause", lambda: screen.focus_window(TITLE))
        last = monitor.wait_for_new_frames()
        press_close_button(screen, screen.focus_window(TITLE))
        assert "stopped early (window closed)" in process.communicate(timeout=120)[0]

    assert last.stick_y == 0, "a key that was released in another window must not stay down"
    participant = find_participant(tmp_path, "P01")
    recording = participant.sittings[0]
    assert find_events(recording, "pause")[-1].details == {"reason": "unfocused"}
    assert [event.details for event in find_events(recording, "stop")] == [{"reason": "window closed"}]
    assert [attempt.status for attempt in participant.attempts] == ["interrupted"]
    assert len(recording.frames) > last.frame


def test_the_operators_keys_are_recorded_and_the_console_stays_off_the_participants_monitor(tmp_path):
    second_route = 'back = "C3 C2"'
    with open_screen((832, 360)) as screen:
        rig = f"{SMALL_WINDOW_RIG}[console]\nmonitor = 2\n"
        process, monitor = start_sitting(
            screen, tmp_path, rig=rig, program=("-c", TWO_MONITORS), extra_toml=second_route
        )
        reach_reproduction(screen, monitor)
        geometry = screen.run_xdotool("getwindowgeometry", screen.find_windows(CONSOLE_TITLE)[0])
        assert "Position: 192,0" in geometry and "640x360" in geometry

        def count_track_pixels():
            pixels = np.asarray(screen.take_screenshot(CONSOLE_TITLE))[38:257, 410:630].astype(int)
            return (np.abs(pixels - (242, 158, 0)).sum(axis=2) < 60).sum()

        assert count_track_pixels() == 0
        screen.run_xdotool("keydown", "Up")
        wait_for(lambda: count_track_pixels() > 10, "the track on the map")
        screen.run_xdotool("keyup", "Up")

        make_key_tap(screen, "F5", "F8", "F12", "F3")()
        monitor.trigger_event("pause", make_key_tap(screen, "F1"))
        monitor.trigger_event("unpause", make_key_tap(screen, "F1"))
        monitor.trigger_event("realign", make_key_tap(screen, "F2"))
        previous_frame = monitor.wait_for_phase("reproduction")
        screen.run_xdotool("key", "shift+F3")
        screen.run_xdotool("type", "was dizzy, 2 minx")
        monitor.trigger_event("note", make_key_tap(screen, "BackSpace", "Return"))
        assert monitor.wait_for_new_frames()[4:9:2] == previous_frame[4:9:2], "typing must not walk, turn or confirm"

        monitor.trigger_event("redo", make_key_tap(screen, "shift+F5"))
        wait_for(lambda: count_track_pixels() == 0, "a clean map for the new attempt")
        monitor.wait_for_phase("instructions")
        monitor.trigger_event("skip", make_key_tap(screen, "shift+F8"))
        monitor.wait_for_frame(lambda frame: frame.trial == 2, "the next trial")
        screen.focus_window(CONSOLE_TITLE)
        screen.run_xdotool("key", "shift+F3", "x", "Escape", "shift+F3", "o", "k", "shift+F12")
        assert "stopped early (operator)" in process.communicate(timeout=120)[0]

    participant = find_participant(tmp_path, "P01")
    assert [attempt.status for attempt in participant.attempts] == ["superseded", "skipped", "interrupted"]
    notes = find_events(participant.sittings[0], "note")
    assert [note.details["text"] for note in notes] == ["was dizzy, 2 min", "ok"]


@pytest.mark.parametrize(
    ("program", "rig", "message"),
    [
        (("-m", "cosmopolis"), "[console]\nmonitor = 1", "the participant would see the route"),
        (("-m", "cosmopolis"), "[screen]\nmonitor = 2", "screen.monitor is 2, and this PC has 1"),
        # The full-screen window covers both monitors.
        (("-c", TWO_MONITORS), "[console]\nmonitor = 2", "the participant would see the route"),
    ],
)
def test_a_wrong_monitor_is_refused_before_anything_is_recorded(tmp_path, program, rig, message):
    write_study(tmp_path)
    (tmp_path / "rig.toml").write_text(f'display = "desktop"\n{rig}', encoding="utf-8")
    with open_screen((320, 200)) as screen:
        process = screen.start_python(*program, "run", tmp_path, "--participant", "P01", **CAPTURE_OUTPUT)
        assert message in process.communicate(timeout=120)[0]
    assert not list(tmp_path.rglob("*.sqlite*"))


def test_an_inactive_graphics_context_stops_the_sitting(tmp_path):
    with open_screen((192, 128)) as screen:
        process, monitor = start_sitting(screen, tmp_path, program=("-c", DEACTIVATE_ON_SIGNAL))
        process.send_signal(signal.SIGUSR1)
        output = process.communicate(timeout=120)[0]

    assert monitor.read_events("stop") == [{"reason": "the graphics context was deactivated"}], output


def test_the_demo_can_be_played_to_its_report(tmp_path):
    study_directory = tmp_path / "demo"
    with open_screen((192, 128)) as screen:
        process = screen.start_python(
            "-c",
            FAST_MOVIES,
            "demo",
            study_directory,
            "--play",
            **CAPTURE_OUTPUT,
            env=screen.environment | {"BROWSER": "true"},
        )
        monitor = RecordingMonitor(process, study_directory, "you")
        for panel_count in (4, 3):
            reach_reproduction(screen, monitor, panel_count)
            start_frame = monitor.wait_for_new_frames()
            screen.run_xdotool("keydown", "w")
            monitor.wait_for_frame(
                lambda frame, start_frame=start_frame: abs(frame.x - start_frame.x) + abs(frame.y - start_frame.y) > 1,
                "a step",
            )
            screen.run_xdotool("keyup", "w")
            monitor.trigger_event("phase_end", make_key_tap(screen, "space"))
        monitor.wait_for_phase("instructions", 0.45)
        make_key_tap(screen, "space")()
        output = process.communicate(timeout=300)[0]

    assert process.returncode == 0, output
    assert [attempt.status for attempt in find_participant(study_directory, "you").attempts] == [
        "completed",
        "completed",
    ]
    assert "you" in (study_directory / "report.html").read_text(encoding="utf-8")
