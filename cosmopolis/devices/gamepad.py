"""Gamepads and joysticks, through Panda3D. A device may be connected or disconnected at any time."""

from math import dist, hypot, inf
from typing import Any

from panda3d.core import ButtonEvent, InputDevice, InputDeviceManager, load_prc_file_data

from cosmopolis.session.protocols import CONFIRM, Input, Notice, Sample
from cosmopolis.study.rig import GamepadSettings

_Axis, _DeviceClass = InputDevice.Axis, InputDevice.DeviceClass
AXIS_LAYOUTS = {
    _DeviceClass.gamepad: ((_Axis.left_x, 1), (_Axis.left_y, 1), (_Axis.right_x, 1)),
    _DeviceClass.flight_stick: ((_Axis.roll, 1), (_Axis.pitch, -1), (_Axis.yaw, 1)),
}
"""The axes for right, forward and clockwise turning, with their signs. A joystick's forward is negative pitch."""
CONFIRM_BUTTONS = ("face_a", "rtrigger", "trigger")
FIRST_BUTTON_BIT, BUTTON_BIT_COUNT = 8, 23
"""The first bit of `Sample.buttons` for the other buttons, in the device's order, and the number of those bits."""
MAX_REST_DEFLECTION = 0.45
"""The largest deflection that can count as a stick's rest position."""
SETTLE_DURATION = 0.3
"""Seconds for which a stick must be stationary before its rest position is measured."""
SCAN_INTERVAL = 0.5
"""Seconds between device scans while no gamepad is connected."""


def get_device_manager() -> Any:
    # A PC with no input devices at all is not an error.
    load_prc_file_data("", "notify-level-device fatal")
    return InputDeviceManager.get_global_ptr()


class StickFilter:
    """A radial dead zone that covers the stick's rest position. The output is zero until that has been measured."""

    def __init__(self, dead_zone: float) -> None:
        self._min_dead_zone = dead_zone
        self.dead_zone: float | None = None
        self._rest_position, self._rest_start_time = (inf, inf), 0.0

    def apply_dead_zone(self, x: float, y: float, time: float) -> tuple[float, float]:
        deflection = hypot(x, y)
        if self.dead_zone is None:
            if deflection > MAX_REST_DEFLECTION or dist((x, y), self._rest_position) > 0.05:
                self._rest_position, self._rest_start_time = (x, y), time
            elif time - self._rest_start_time >= SETTLE_DURATION:
                self.dead_zone = max(self._min_dead_zone, deflection + 0.1)
        if self.dead_zone is None or deflection <= self.dead_zone:
            return 0.0, 0.0
        scale = (min(deflection, 1.0) - self.dead_zone) / (1 - self.dead_zone) / deflection
        return x * scale, y * scale


class Gamepad:
    """An Input that adds a gamepad's sticks and buttons to the samples of `source`."""

    def __init__(self, source: Input, settings: GamepadSettings) -> None:
        self._source, self._settings, self._device_manager = source, settings, get_device_manager()
        self.device: Any = None
        self._next_scan_time = -inf
        self._reset_sticks()

    def _reset_sticks(self) -> None:
        self.walk_stick, self._turn_stick = StickFilter(self._settings.dead_zone), StickFilter(self._settings.dead_zone)

    def calibrate_posture(self) -> None:
        self._source.calibrate_posture()
        self._reset_sticks()

    def read(self) -> Sample:
        sample = self._source.read()
        if self.device is None and sample.time < self._next_scan_time:
            return sample
        self._next_scan_time = sample.time + SCAN_INTERVAL
        if notices := self._update_connection():
            sample = sample._replace(notices=[*sample.notices, *notices])
        if self.device is None:
            return sample
        self.device.poll()
        x, y, turn = (self.device.find_axis(axis).value * sign for axis, sign in AXIS_LAYOUTS[self.device.device_class])
        x, y = self.walk_stick.apply_dead_zone(x, -y if self._settings.invert_y else y, sample.time)
        turn, _ = self._turn_stick.apply_dead_zone(turn, 0.0, sample.time)
        if x or y:
            sample = sample._replace(stick_x=x, stick_y=y)
        return sample._replace(turn=turn or sample.turn, buttons=sample.buttons | self._read_buttons())

    def _update_connection(self) -> list[Notice]:
        self._device_manager.update()
        name_filter = self._settings.name.casefold()
        connected_devices = [
            device
            for device_class in AXIS_LAYOUTS
            for device in self._device_manager.get_devices(device_class)
            if device.connected and name_filter in device.name.casefold()
        ]
        notices = []
        if self.device is not None and self.device not in connected_devices:
            alert = f"{self.device.name} was unplugged. Plug it in again, with its sticks at rest."
            notices.append(Notice("gamepad_disconnected", {"name": self.device.name}, alert))
            self.device = None
        if self.device is None and connected_devices:
            self.device = connected_devices[0]
            self._reset_sticks()
            notices.append(Notice("gamepad_connected", {"name": self.device.name}))
        return notices

    def _read_buttons(self) -> int:
        """Return the button mask. A press that was released within the frame appears only in the device's events."""
        events = self.device.get_button_events().events if self.device.has_button_event() else ()
        pressed_names = {event.button.name for event in events if event.type == ButtonEvent.T_down} - {"none"}
        bits = 0
        for index, button in enumerate(self.device.buttons):
            if button.pressed or button.handle.name in pressed_names:
                bits |= (
                    CONFIRM
                    if button.handle.name in CONFIRM_BUTTONS
                    else 1 << FIRST_BUTTON_BIT + min(index, BUTTON_BIT_COUNT - 1)
                )
        return bits
