"""Pre-flight checks of the rig's devices. Each check yields live readings as text, and then its findings."""

import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from cosmopolis.devices.gamepad import SCAN_INTERVAL, Gamepad
from cosmopolis.devices.lsl import LslOutlets
from cosmopolis.devices.scanner import SerialScanner
from cosmopolis.devices.serial_line import drain_queue, list_ports
from cosmopolis.devices.tracker import Tracker
from cosmopolis.devices.trigger_box import TriggerBox
from cosmopolis.session.clock import RealTimeClock
from cosmopolis.session.protocols import CONFIRM, KeyPress, Reading, Sample
from cosmopolis.study.key_bindings import ScannerSettings
from cosmopolis.study.rig import GamepadSettings, LslSettings, TrackerSettings, TriggerBoxSettings
from cosmopolis.world.pose import Pose

TEST_CODES = (1, 2, 4, 8, 16, 32, 64, 128)
"""One marker code for each of the eight output lines."""
_HEMISPHERE_MARGIN = 0.05
"""Distance in metres from the hemisphere's boundary within which a small movement can invert the position."""


class Finding(NamedTuple):
    device: str
    status: Literal["ok", "warning", "failed", "absent"]
    """`absent` marks an optional device that is not connected."""
    message: str
    remedy: str = ""
    headset_settings: dict[str, float] | None = None
    """The keys of `[headset]` that it recommends."""


Check = Iterator[str | Finding]


def _iterate_polls(seconds: float) -> Iterator[None]:
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        time.sleep(0.05)
        yield


def format_pose(pose: Pose) -> str:
    return f"x {pose.x:+.2f} y {pose.y:+.2f} z {pose.z:+.2f} m, heading {pose.heading:.0f}°, pitch {pose.pitch:+.0f}°"


def format_controls(sample: Sample) -> str:
    confirm = "down" if sample.buttons & CONFIRM else "up"
    return (
        f"stick right {sample.stick_x:+.2f} forward {sample.stick_y:+.2f}, turn {sample.turn:+.2f}, confirm {confirm}"
    )


def check_gamepad(settings: GamepadSettings, seconds: float) -> Check:
    gamepad = Gamepad(RealTimeClock(60), settings)
    # Windows enumerates devices on another thread, and measuring a stick's rest position takes time.
    start_time, sample = time.perf_counter(), gamepad.read()
    while time.perf_counter() - start_time < SCAN_INTERVAL + (max(seconds, 0.5) if gamepad.device else 0.1):
        sample = gamepad.read()
        yield format_controls(sample)
    if gamepad.device is None and settings.name:
        yield Finding(
            "gamepad",
            "failed",
            f"No gamepad matches gamepad.name = '{settings.name}'.",
            "Plug it in, or correct that key in rig.toml.",
        )
    elif gamepad.device is None:
        yield Finding("gamepad", "absent", "None is plugged in.")
    elif gamepad.walk_stick.dead_zone is None:
        remedy = "Let go of the stick. If it stays far off centre, calibrate it in the system's settings."
        yield Finding("gamepad", "warning", f"The stick of {gamepad.device.name} never came to rest.", remedy)
    else:
        yield Finding("gamepad", "ok", f"{gamepad.device.name}, dead zone {gamepad.walk_stick.dead_zone:.2f}.")


def check_ports() -> Check:
    ports = list_ports()
    yield Finding("serial ports", "ok" if ports else "absent", "; ".join(ports) or "None.")


def check_tracker(settings: TrackerSettings, seconds: float) -> Check:
    yield f"starting on {settings.port}"
    with Tracker(settings) as tracker:
        drain_queue(tracker.readings)
        start_time = time.perf_counter()
        for _ in _iterate_polls(seconds):
            yield "; ".join(
                f"{body_part}: {format_pose(reading.pose)}" for body_part, reading in tracker.latest_readings.items()
            )
        readings, duration = drain_queue(tracker.readings), time.perf_counter() - start_time
    if bad_byte_count := tracker.parser.bad_bytes:
        remedy = "Check the cable and the adapter, and keep them away from the transmitter."
        yield Finding(
            "tracker", "warning", f"{bad_byte_count} bytes from the {tracker.model.title} were unreadable.", remedy
        )
    else:
        yield Finding("tracker", "ok", f"{tracker.model.title} on {settings.port}: {tracker.identity}")
    for body_part in settings.sensors.values():
        sensor_readings = [reading for reading in readings if reading.sensor == body_part]
        yield _assess_sensor(
            f"{body_part} sensor", sensor_readings, duration, tracker.model.rate / len(settings.sensors), settings
        )


def _assess_sensor(
    name: str, readings: list[Reading], duration: float, expected_rate: float, settings: TrackerSettings
) -> Finding:
    if not readings:
        return Finding(name, "failed", "It has stopped sending.", "Check the tracker's cables and power.")
    rate, pose = len(readings) / duration, readings[-1].pose
    message = f"{rate:.0f} samples a second, at {format_pose(pose)}."
    if errors := sorted({reading.status for reading in readings} - {""}):
        remedy = "Bring it nearer the transmitter and away from metal, then switch the tracker off and on."
        return Finding(name, "warning", f"{message} The tracker reports error {', '.join(errors)}.", remedy)
    if abs({"x": pose.y, "y": pose.x, "z": pose.z}[settings.hemisphere[1]]) < _HEMISPHERE_MARGIN:
        remedy = "Set tracker.hemisphere to the side of the transmitter that the sensor never leaves."
        return Finding(name, "warning", f"{message} That is at the edge of hemisphere {settings.hemisphere}.", remedy)
    if rate < 0.4 * expected_rate:
        remedy = "Unplug the sensors that are not used, and raise the baud rate."
        return Finding(name, "warning", f"{message} About {expected_rate:.0f} were expected.", remedy)
    return Finding(name, "ok", message)


def check_trigger_box(settings: TriggerBoxSettings) -> Check:
    yield f"starting on {settings.port}"
    with TriggerBox(settings) as box:
        for number, code in enumerate(TEST_CODES):
            box.send(code, "test", 0.0, number)
            yield f"sent {code}"
            time.sleep(0.1)
    if any(notice.event == "marker_lost" for notice in box.update(0.0, Pose())):
        yield Finding(
            "trigger box", "failed", f"The {box.model.title} stopped accepting codes.", "Check its USB cable."
        )
    else:
        codes = ", ".join(map(str, TEST_CODES))
        yield Finding(
            "trigger box", "ok", f"Sent {codes} to the {box.model.title}. Check that the EEG software shows all eight."
        )


def check_scanner(settings: ScannerSettings, seconds: float) -> Check:
    presses: list[KeyPress] = []
    with SerialScanner(RealTimeClock(60), settings) as scanner:
        for _ in _iterate_polls(seconds):
            presses += scanner.read().key_presses
            yield f"{sum(press.is_trigger for press in presses)} pulses"
    if times := [press.time for press in presses if press.is_trigger]:
        interval = f", {(times[-1] - times[0]) / (len(times) - 1):.3f} s apart" if len(times) > 1 else ""
        yield Finding("scanner", "ok", f"{len(times)} pulse(s) on {settings.port}{interval}.")
    elif presses:
        message = f"{settings.port} sent {', '.join(sorted({press.key for press in presses})[:5])}, and no pulse."
        yield Finding("scanner", "failed", message, "Correct 'byte' or 'baud' under [scanner] in rig.toml.")
    else:
        remedy = "Run the scanner while this check runs (`seconds=30`)."
        yield Finding("scanner", "warning", f"{settings.port} is open, but no pulse arrived.", remedy)


def check_lsl(settings: LslSettings, seconds: float) -> Check:
    with LslOutlets(settings) as outlets:
        for _ in _iterate_polls(seconds):
            yield "a program is listening" if outlets.has_listener else "no program is listening yet"
        if outlets.has_listener:
            outlets.send(0, "test", time.perf_counter(), 0)
            yield Finding("LSL", "ok", f"A program is listening to '{settings.name} markers'.")
        else:
            remedy = (
                "Select it in your recorder while this check runs (`seconds=60`), and allow LSL through the firewall."
            )
            yield Finding("LSL", "warning", f"No program is listening to '{settings.name} markers'.", remedy)
