"""Ascension Flock of Birds: one standalone unit, or a chain of units in group mode."""

import re
import time
from math import acos, degrees

from cosmopolis.devices.serial_line import DeviceError, SerialLine
from cosmopolis.devices.tracker_records import TrackerModel, TrackerRecord, convert_pose
from cosmopolis.study.rig import TrackerSettings
from cosmopolis.world.pose import Pose

# Commands
POINT, STREAM, RUN, SLEEP, ANGLES, QUATERNION = (bytes([code]) for code in (0x42, 0x40, 0x46, 0x47, 0x59, 0x5D))
HEMISPHERE, EXAMINE, CHANGE, ADDRESS_PREFIX = 0x4C, 0x4F, 0x50, 0xF0
# Parameters of EXAMINE and CHANGE
BIRD_STATUS, GROUP_MODE, SYSTEM_STATUS, AUTO_CONFIGURE = 0x00, 0x23, 0x24, 0x32
# Bits of the SYSTEM_STATUS reply, which has one byte for each address
ACCESSIBLE, RUNNING, HAS_SENSOR, EXTENDED_RANGE = 0x80, 0x40, 0x20, 0x10
HEMISPHERE_AXES = {"x": 0x00, "y": 0x06, "z": 0x0C}

CONFIGURATION_TIMEOUT = 10.0
"""Seconds within which every unit must run after auto-configuration. VRPN always waits this long."""
_CONFIGURATION_DELAY = 1.0
"""Seconds without commands before and after auto-configuration."""
_MAX_ORIENTATION_MISMATCH = 20.0
"""Degrees by which the sensor may rotate between an angle record and a quaternion record at start-up."""


def unpack_words(data: bytes) -> list[int]:
    """Decode signed 16-bit words, of which the top 14 bits are sent: seven per byte, low byte first."""
    words = ((high << 9) | ((low & 0x7F) << 2) for low, high in zip(data[::2], data[1::2], strict=True))
    return [word - 0x10000 if word & 0x8000 else word for word in words]


def _make_record_pattern(size: int) -> bytes:
    """Return a pattern for `size` bytes of a record. The top bit is set in the first byte and in no other."""
    return rb"[\x80-\xff][\0-\x7f]{%d}" % (size - 1)


def _compute_angle_between(first: Pose, second: Pose) -> float:
    return 2 * degrees(acos(min(1.0, abs(sum(a * b for a, b in zip(first[3:], second[3:], strict=True))))))


class Flock(TrackerModel):
    title = "Flock of Birds"
    max_sensor = 14
    stop_command = POINT + SLEEP
    initial_rts = False

    def __init__(self, settings: TrackerSettings) -> None:
        super().__init__(settings)
        # An extended-range controller is a unit with an address and no sensor.
        self._unit_count = max(settings.units or 1, 2 if settings.extended_range else 1, *settings.sensors)
        self._group_mode = self._unit_count > 1
        self._pose_size = 14 if settings.quaternion else 12
        self.record_size = self._pose_size + self._group_mode
        self.record_pattern = re.compile(_make_record_pattern(self.record_size))
        self.rate = 103.3 * len(settings.sensors)

    def start_stream(self, line: SerialLine) -> str:
        for asserted, duration in ((True, 1.0), (False, 2.0)):  # An RTS pulse resets the unit.
            line.set_rts(asserted)
            line.wait_seconds(duration)
        line.send_commands(POINT)
        status = line.query_device(bytes([EXAMINE, BIRD_STATUS]), rb"..")
        prefixes = [b""]
        if self._group_mode:
            prefixes = [bytes([ADDRESS_PREFIX + address]) for address in self._configure_chain(line)]
        sign, axis = self.settings.hemisphere
        for prefix in prefixes:
            line.send_commands(prefix + bytes([HEMISPHERE, HEMISPHERE_AXES[axis], sign == "-"]), prefix + ANGLES)
        line.send_commands(bytes([CHANGE, GROUP_MODE, 1]) if self._group_mode else RUN)
        if self.settings.quaternion:
            self._select_quaternion_records(line, prefixes)
        line.drain_input()
        line.write(STREAM)
        return f"status word {int.from_bytes(status[0], 'little'):04x}"

    def _configure_chain(self, line: SerialLine) -> list[int]:
        """Auto-configure the units, check them against the settings, and return the addresses that have a sensor."""
        line.wait_seconds(_CONFIGURATION_DELAY)
        line.send_commands(bytes([CHANGE, AUTO_CONFIGURE, self._unit_count]))
        statuses = self._wait_until_running(line)
        addresses = [address for address, status in statuses.items() if status & HAS_SENSOR]
        for address, body_part in self.settings.sensors.items():
            if address not in addresses:
                cause = "is the extended-range controller" if statuses[address] & EXTENDED_RANGE else "has no sensor"
                raise DeviceError(
                    f"tracker.{body_part} = {address}, but the Flock of Birds unit at address {address} {cause}.",
                    f"In rig.toml, use an address with a sensor: {', '.join(map(str, addresses)) or 'none'}.",
                )
        # Records do not state their position scale, so a wrong setting would change every distance fourfold.
        has_extended_range = any(status & EXTENDED_RANGE for status in statuses.values())
        if has_extended_range != self.settings.extended_range:
            raise DeviceError(
                f"tracker.extended_range = {str(self.settings.extended_range).lower()}, but the Flock of Birds has "
                f"{'an' if has_extended_range else 'no'} extended-range controller at addresses 1 to {len(statuses)}.",
                "In rig.toml, correct tracker.extended_range, and set tracker.units to the number of chained units.",
            )
        return addresses

    def _wait_until_running(self, line: SerialLine) -> dict[int, int]:
        """Poll the system status until every unit is accessible and running, and return the status by address."""
        deadline = time.perf_counter() + CONFIGURATION_TIMEOUT
        while True:
            line.wait_seconds(_CONFIGURATION_DELAY)
            try:
                reply = line.query_device(bytes([EXAMINE, SYSTEM_STATUS]), rb".{14}")[0]
                statuses = dict(enumerate(reply[: self._unit_count], 1))
                if stopped := [address for address, status in statuses.items() if ~status & (ACCESSIBLE | RUNNING)]:
                    raise DeviceError(
                        f"The Flock of Birds unit at address {stopped[0]} of {self._unit_count} is not running.",
                        "Set every unit's switch to FLY, and check its power, its bus cable and its address switches. "
                        "Check tracker.head, tracker.torso and tracker.units in rig.toml.",
                    )
                return statuses
            except DeviceError:
                if time.perf_counter() > deadline:
                    raise

    def _select_quaternion_records(self, line: SerialLine, prefixes: list[bytes]) -> None:
        """Switch from angle to quaternion records, and check that both give the same orientation.

        Published drivers disagree on whether the quaternion must be inverted. They agree on the angles.
        """
        angle_record = line.query_device(POINT, _make_record_pattern(12))[0]
        line.send_commands(*(prefix + QUATERNION for prefix in prefixes))
        quaternion_record = line.query_device(POINT, _make_record_pattern(14))[0]
        try:
            mismatch = _compute_angle_between(self._decode_pose(angle_record), self._decode_pose(quaternion_record))
        except ValueError:
            mismatch = 180.0
        if mismatch > _MAX_ORIENTATION_MISMATCH:
            raise DeviceError(
                f"The quaternion of the Flock of Birds differs from its angles by {mismatch:.0f}°.",
                "Keep the sensors still while the tracker starts, or set tracker.quaternion = false in rig.toml.",
            )

    def decode_record(self, record: bytes) -> TrackerRecord:
        return TrackerRecord(record[-1] if self._group_mode else 1, self._decode_pose(record[: self._pose_size]))

    def _decode_pose(self, data: bytes) -> Pose:
        values = [word / 32768 for word in unpack_words(data)]
        full_scale_inches = 144 if self.settings.extended_range else 36
        position, orientation = [value * full_scale_inches for value in values[:3]], values[3:]
        if len(orientation) == 3:
            return convert_pose([*position, *(180 * value for value in orientation)])
        # The quaternion describes the transmitter-to-sensor rotation, so it is conjugated.
        return convert_pose([*position, orientation[0], *(-value for value in orientation[1:])])
