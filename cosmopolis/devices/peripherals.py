"""Connect the tracker, gamepad, scanner and marker outlets of rig.toml."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from cosmopolis.errors import UserError
from cosmopolis.session.protocols import Input, MarkerOutlet
from cosmopolis.study.rig import Rig
from cosmopolis.study.settings import Settings

MISSING_TORSO_FINDING = (
    'The study has steering = "torso", but this PC has no torso sensor.',
    'Give rig.toml a [tracker] with torso = 1 or, with a headset, a [vive_tracker]. Or set steering = "head" in '
    "study.toml.",
)
MISSING_EYE_TRACKER_FINDING = (
    "The study records eye gaze, which needs a headset with an eye tracker.",
    'Use one, or set source = "head" under [gaze] in study.toml.',
)


@dataclass(frozen=True)
class AttachedDevices:
    input: Input
    markers: tuple[MarkerOutlet, ...]
    description: dict[str, Any]
    """For the recording's header."""


@contextmanager
def attach_devices(rig: Rig, settings: Settings, source: Input, display: str) -> Iterator[AttachedDevices]:
    """Connect the rig's devices, which run in real time, or raise `UserError`."""
    if lacks_torso_sensor(rig, settings, display):
        raise UserError(" ".join(MISSING_TORSO_FINDING))
    if lacks_eye_tracker(settings, display):
        raise UserError(" ".join(MISSING_EYE_TRACKER_FINDING))
    markers: list[MarkerOutlet] = []
    description: dict[str, Any] = {}
    with ExitStack() as stack:
        if rig.trigger_box:
            from cosmopolis.devices.trigger_box import TriggerBox

            box = stack.enter_context(TriggerBox(rig.trigger_box))
            markers.append(box)
            description["trigger_box"] = box.model.title
        if rig.lsl:
            from cosmopolis.devices.lsl import LslOutlets

            markers.append(stack.enter_context(LslOutlets(rig.lsl)))
            description["lsl"] = rig.lsl.name
        if rig.gamepad.enabled and display in ("headset", "desktop"):
            from cosmopolis.devices.gamepad import Gamepad

            source = Gamepad(source, rig.gamepad)
        if rig.vive_tracker and display == "headset":
            description["tracker"] = {"model": "Vive tracker", "identity": rig.vive_tracker.role}
        if rig.tracker:
            from cosmopolis.devices.tracked_body import TrackedBody
            from cosmopolis.devices.tracker import Tracker

            tracker = stack.enter_context(Tracker(rig.tracker))
            moves_head = bool(rig.tracker.head) and display != "headset"
            source = TrackedBody(
                source, tracker, moves_head, steers=settings.steering == "torso" and bool(rig.tracker.torso)
            )
            description["tracker"] = {"model": tracker.model.title, "identity": tracker.identity}
        if rig.scanner.port:
            from cosmopolis.devices.scanner import SerialScanner

            source = stack.enter_context(SerialScanner(source, rig.scanner))
        yield AttachedDevices(source, tuple(markers), description)


def lacks_torso_sensor(rig: Rig, settings: Settings, display: str) -> bool:
    has_sensor = (rig.tracker and rig.tracker.torso) or (rig.vive_tracker and display == "headset")
    return settings.steering == "torso" and not has_sensor


def lacks_eye_tracker(settings: Settings, display: str) -> bool:
    """A headset is checked when it is opened, and only an autopilot runs without a visible display."""
    return settings.tracks_eyes and display == "desktop"
