"""Test the Flock of Birds start-up against a simulated chain of units."""

import sys

import pytest

import cosmopolis
from cosmopolis.devices.serial_line import SerialLine
from cosmopolis.devices.tracker import Tracker
from cosmopolis.errors import UserError
from cosmopolis.study.rig import TrackerSettings
from tests.instruments import Flock, write_rig
from tests.studies import write_study


@pytest.fixture(autouse=True)
def shorten_waits(monkeypatch):
    wait_seconds = SerialLine.wait_seconds
    monkeypatch.setattr(SerialLine, "wait_seconds", lambda line, duration: wait_seconds(line, min(duration, 0.06)))


def make_tracker(device, **keys):
    return Tracker(TrackerSettings(model="flock", port=str(device.port), hemisphere="+z", **keys))


def test_the_port_opens_with_rts_released_and_an_rts_pulse_resets_the_unit(tmp_path, monkeypatch):
    fcntl, termios = pytest.importorskip("fcntl"), pytest.importorskip("termios")
    states, ioctl = [], fcntl.ioctl

    def emulate_modem_lines(descriptor, request, *arguments):  # A pseudo-terminal has no RTS or DTR line.
        if request not in (termios.TIOCMBIS, termios.TIOCMBIC):
            return ioctl(descriptor, request, *arguments)
        if int.from_bytes(arguments[0], sys.byteorder) == termios.TIOCM_RTS:
            states.append(request == termios.TIOCMBIS)
        return 0

    monkeypatch.setattr(fcntl, "ioctl", emulate_modem_lines)
    with Flock(tmp_path) as device, make_tracker(device, head=1):
        assert states == [False, True, False]


def test_a_slow_chain_with_an_extended_range_controller_is_configured_once_it_runs(tmp_path):
    with Flock(tmp_path, (2, 3), controller=1, configuration_time=1.5) as device:
        device.position = [100.0, -50.0, 20.0]
        with make_tracker(device, head=2, units=3, extended_range=True, quaternion=True) as tracker:
            assert tracker.latest_readings["head"].pose[:3] == pytest.approx((-1.27, 2.54, -0.508), abs=5e-4)
            assert tracker.parser.bad_bytes == 0


@pytest.mark.parametrize(
    ("chain", "keys", "cause"),
    [
        (
            {"sensors": (2,), "controller": 1},
            {"head": 1, "extended_range": True},
            "tracker.head = 1, but .* address 1 is the extended-range controller.* with a sensor: 2",
        ),
        ({"sensors": (2,), "controller": 1}, {"head": 2}, "tracker.extended_range = false, but .* has an"),
        ({"sensors": (1, 2)}, {"head": 2, "extended_range": True}, "tracker.extended_range = true, but .* has no"),
        ({"sensors": (1, 3)}, {"head": 3, "torso": 2}, "tracker.torso = 2, but .* address 2 has no sensor"),
        ({"sensors": (1, 2), "stopped": (2,)}, {"head": 1, "torso": 2}, "address 2 of 2 is not running"),
        ({"inverted": False}, {"head": 1, "quaternion": True}, "differs from its angles.*tracker.quaternion = false"),
    ],
)
def test_a_chain_that_contradicts_the_rig_is_refused_before_any_recording(tmp_path, monkeypatch, chain, keys, cause):
    monkeypatch.setattr("cosmopolis.devices.flock.CONFIGURATION_TIMEOUT", 0.3)
    study = write_study(tmp_path / "study")
    with Flock(tmp_path, **chain) as device:
        write_rig(study, tracker={"model": "flock", "port": device.port, "hemisphere": "+z"} | keys)
        with pytest.raises(UserError, match=cause):
            cosmopolis.run(study, "P01", autopilot="paper")
    assert not list(study.rglob("*.sqlite"))
