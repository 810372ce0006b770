"""Panda3D cannot make a device from Python, so these stubs are built from its button and event types."""

from types import SimpleNamespace

import pytest
from panda3d.core import ButtonEvent, ButtonHandle, GamepadButton, InputDevice

from cosmopolis.devices.gamepad import Gamepad
from cosmopolis.session.clock import SimulatedClock
from cosmopolis.session.protocols import CONFIRM
from cosmopolis.study.rig import GamepadSettings


class StubGamepad:
    def __init__(self, name="Pad", kind="gamepad", **axes):
        self.name, self.device_class, self.connected = name, InputDevice.DeviceClass[kind], True
        self.axes, self.events = axes, []
        handles = [GamepadButton.face_a(), GamepadButton.face_b(), *[ButtonHandle.none()] * 100]
        self.buttons = [SimpleNamespace(handle=handle, pressed=False) for handle in handles]

    def poll(self):
        pass

    def find_axis(self, axis):
        return SimpleNamespace(value=self.axes.get(axis.name, 0.0))

    def has_button_event(self):
        return bool(self.events)

    def get_button_events(self):
        events, self.events = self.events, []
        return SimpleNamespace(events=events)


@pytest.fixture
def connected_pads(monkeypatch):
    pads = []
    devices = SimpleNamespace(update=lambda: None, get_devices=lambda kind: [p for p in pads if p.device_class == kind])
    monkeypatch.setattr("cosmopolis.devices.gamepad.get_device_manager", lambda: devices)
    return pads


def make_gamepad(**keys):
    return Gamepad(SimulatedClock(60), GamepadSettings(**keys))


def read_samples(gamepad, frame_count=30):
    return [gamepad.read() for _ in range(frame_count)]


def test_the_stub_has_no_attribute_that_a_real_device_lacks():
    assert {name for name in dir(StubGamepad()) if not name.startswith("_")} - {"events"} <= set(dir(InputDevice))


def test_the_real_device_list_can_be_scanned_when_nothing_is_plugged_in():
    sample = make_gamepad(name="no such pad").read()
    assert (sample.stick_y, sample.notices) == (0, ())


def test_a_pad_that_rests_off_centre_does_not_drift_and_stops_when_unplugged_at_full_deflection(connected_pads):
    pad, gamepad = StubGamepad(left_x=0.1, left_y=0.3, right_x=-0.2), make_gamepad()
    connected_pads.append(pad)
    assert {(sample.stick_x, sample.stick_y, sample.turn) for sample in read_samples(gamepad)} == {(0, 0, 0)}

    pad.axes |= {"left_x": 0.0, "left_y": 1.0}
    pad.buttons[-1].pressed = True
    pad.events.append(SimpleNamespace(button=ButtonHandle.none(), type=ButtonEvent.T_down))
    sample = gamepad.read()
    assert (sample.stick_y, sample.buttons) == (1, 1 << 30)

    connected_pads.clear()
    sample = gamepad.read()
    assert (sample.stick_y, sample.buttons) == (0, 0)
    assert "unplugged" in sample.notices[0].alert


def test_a_pad_plugged_in_while_pushed_waits_for_the_stick_to_be_released(connected_pads):
    pad, gamepad = StubGamepad(left_y=1.0), make_gamepad(dead_zone=0.2)
    read_samples(gamepad)
    connected_pads.append(pad)
    samples = read_samples(gamepad, 60)
    assert [notice.event for sample in samples for notice in sample.notices] == ["gamepad_connected"]
    assert not any(sample.stick_y for sample in samples)
    pad.axes["left_y"] = 0.0
    read_samples(gamepad)
    pad.axes["left_y"] = 0.6
    assert gamepad.read().stick_y == pytest.approx((0.6 - 0.2) / (1 - 0.2))


def test_a_tap_within_one_frame_confirms(connected_pads):
    connected_pads.append(pad := StubGamepad())
    pad.events += [SimpleNamespace(button=GamepadButton.face_a(), type=ButtonEvent.T_down)]
    assert [sample.buttons for sample in read_samples(make_gamepad(), 2)] == [CONFIRM, 0]


@pytest.mark.parametrize(("invert", "forward"), [(False, 1), (True, -1)])
def test_the_named_joystick_walks_when_it_is_pushed(connected_pads, invert, forward):
    connected_pads += [StubGamepad(), stick := StubGamepad("Flight Stick", "flight_stick")]
    gamepad = make_gamepad(name="flight", invert_y=invert)
    read_samples(gamepad)
    stick.axes["pitch"] = -1.0
    assert gamepad.read().stick_y == forward
