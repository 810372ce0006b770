"""A scanner's pulses on a pseudo-terminal, and its keys and a button box's in a real window."""

import time

import pytest

import cosmopolis
from cosmopolis.devices.preflight import check_scanner
from cosmopolis.devices.scanner import SerialScanner
from cosmopolis.participants.registry import find_participant
from cosmopolis.recording.scanner_runs import list_scanner_runs
from cosmopolis.session.clock import SimulatedClock
from cosmopolis.study.key_bindings import ScannerSettings
from cosmopolis.study.rig import Rig
from tests.devices.test_desktop import CAPTURE_OUTPUT, SMALL_WINDOW_RIG, make_key_tap
from tests.instruments import Instrument, write_rig
from tests.recording_monitor import RecordingMonitor
from tests.screens import open_screen, wait_for
from tests.sessions import find_events, read_frames
from tests.tasks.examples import format_block, write_block_study

TRIGGER = '{ task = "wait_for_trigger", repetition_time = 0.2, dummy_volumes = 1 }'
BUTTON_BOX = '[keys]\nleft = 1\nforward = "2"\nright = ["3"]\nconfirm = "A"\n'


class Scanner(Instrument):
    rate = 10

    def emit_records(self):
        self.send(b"5")


def start_run(screen, study_directory, tasks, rig):
    write_block_study(study_directory, format_block(f"{TRIGGER}, {tasks}"))
    (study_directory / "rig.toml").write_text(SMALL_WINDOW_RIG + rig, encoding="utf-8")
    arguments = ("run", study_directory, "--participant", "P01", "--display", "desktop")
    process = screen.start_python("-m", "cosmopolis", *arguments, **CAPTURE_OUTPUT)
    monitor = RecordingMonitor(process, study_directory)
    monitor.confirm_panel(make_key_tap(screen, "space"))
    monitor.wait_for_phase("scanner_wait", 0.5)
    return process, monitor


def test_a_key_starts_a_run_and_a_button_box_answers(tmp_path):
    question = '{ task = "question", name = "q", text = "Which?", options = ["a", "b", "c"] }'
    with open_screen((400, 300)) as screen:
        process, monitor = start_run(screen, tmp_path, question, BUTTON_BOX)
        # A held key repeats after 0.66 s, and is still one pulse.
        screen.run_xdotool("keydown", "5", "sleep", 0.9, "keyup", "5")
        assert monitor.wait_for_new_frames(20).phase == "scanner_wait"
        make_key_tap(screen, "t")()
        monitor.wait_for_phase("question", 0.45)
        for key in "33315x":
            make_key_tap(screen, key)()
        monitor.wait_for_new_frames(30)
        monitor.trigger_event("answer", make_key_tap(screen, "a"))
        monitor.wait_for_phase("instructions", 0.45)
        screen.run_xdotool("keydown", "1", "keydown", "3")
        monitor.wait_for_frame(lambda frame: (frame.stick_x, frame.stick_y) == (0, -1), "left and right as back")
        make_key_tap(screen, "a")()
        output = process.communicate(timeout=120)[0]

    assert "Ready: start the scanner." in output and "is finished" in output
    (recording,) = find_participant(tmp_path, "P01").sittings
    assert [event.details["key"] for event in find_events(recording, "scanner_pulse")] == ["5", "t", "5"]
    assert [event.details["key"] for event in find_events(recording, "key")] == ["space", *"3331xa13a"]
    assert find_events(recording, "answer")[0].details["value"] == "b"
    assert [(len(run.pulse_times), run.status) for run in list_scanner_runs(recording)] == [(2, "completed")]


def test_a_serial_byte_starts_a_run_and_a_key_then_does_not(tmp_path):
    with Instrument(tmp_path) as scanner, open_screen((400, 300)) as screen:
        rig = f'[scanner]\nport = "{scanner.port}"\nbyte = 84\n'
        process, monitor = start_run(screen, tmp_path / "study", '{ task = "rest", duration = 1 }', rig)
        monitor.trigger_event("key", make_key_tap(screen, "5"))
        scanner.send(b"1T")
        assert monitor.wait_for_new_frames(20).phase == "scanner_wait"
        scanner.send(b"T")
        monitor.wait_for_phase("instructions", 0.45)
        make_key_tap(screen, "space")()
        process.communicate(timeout=120)

    (recording,) = find_participant(tmp_path / "study", "P01").sittings
    assert [event.details["key"] for event in find_events(recording, "key")] == ["space", "5", "byte 49", "space"]
    (run,) = list_scanner_runs(recording)
    assert len(find_events(recording, "scanner_pulse")) == 2
    assert run.first_volume_time < read_frames(recording).query("phase == 'baseline'").time.min()


def test_the_port_reconnects_after_it_was_unplugged(tmp_path):
    with (
        Scanner(tmp_path) as device,
        SerialScanner(SimulatedClock(60), ScannerSettings(port=str(device.port))) as scanner,
    ):
        for action, event in ((device.unplug, "scanner_disconnected"), (device.plug_in, "scanner_connected")):
            action()
            assert [notice.event for notice in wait_for(lambda: scanner.read().notices, event)] == [event]
        start_time = time.perf_counter()
        press = wait_for(lambda: scanner.read().key_presses, "a pulse")[-1]
        assert press.is_trigger and start_time - 1 < press.time <= time.perf_counter()


@pytest.mark.parametrize(("byte", "status", "text"), [(53, "ok", "s apart"), (116, "failed", "sent byte 53")])
def test_the_device_check_counts_pulses_and_names_an_unexpected_byte(tmp_path, byte, status, text):
    with Scanner(tmp_path) as device:
        *_, finding = check_scanner(ScannerSettings(port=str(device.port), byte=byte), 0.7)
    assert finding.status == status and text in finding.message


def test_a_default_trigger_key_can_be_a_button():
    assert Rig.model_validate({"keys": {"confirm": 5}}).trigger_keys == ("t",)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"keys": {"left": "1", "right": "1"}}, "keys.left: the key '1' is also given for 'right'"),
        ({"keys": {"left": "button 1"}}, "keys.left: a key is one character"),
        ({"keys": {"left": "5"}, "scanner": {"key": 5}}, "scanner.key: the key '5' is also given for keys.left"),
        ({"scanner": {"key": "5", "port": "COM5"}}, "either `key` or `port`"),
        ({"scanner": {"byte": 84}}, "scanner.port: this key is required"),
    ],
)
def test_ambiguous_keys_are_refused(tmp_path, tables, message):
    write_rig(write_block_study(tmp_path, format_block(TRIGGER)), **tables)
    with pytest.raises(cosmopolis.UserError, match=message):
        cosmopolis.check_study(tmp_path)
