"""Simulated trackers and trigger boxes on pseudo-terminals. They share no code with the drivers.

Each tracker powers up with wrong saved settings, and sends valid records only after all of them have been set.
"""

import os
import re
import select
import struct
import threading
import time

import pytest
from scipy.spatial.transform import Rotation

tty = pytest.importorskip("tty", reason="pseudo-terminals need a POSIX system")
SHORT_STUDY = {
    "settings": "viewings = 0\nspeed = 10\n[comfort]\nfade = 0.1\nacceleration = 100",
    "routes": '[routes]\nshort = "A1 A2 B2"',
    "conditions": "",
    "city": "street_width = 5\ncolumns = [0, 8]\nrows = [0, 8]",
}
"""Arguments of `write_study` for one trial that takes a few seconds in real time."""


class Instrument:
    """A device that records its input, and a context manager. `port` is stable across `unplug` and `plug_in`."""

    rate = 50

    def __init__(self, directory):
        self.port = directory / f"port-{id(self)}"
        self.received, self._thread = [], None

    def __enter__(self):
        self.power_up()
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port.symlink_to(os.ttyname(self._slave))
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run_device, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        if self._thread:
            self._stop_event.set()
            self._thread.join()
            self._thread = None
            self.port.unlink()
            os.close(self._master)
            os.close(self._slave)

    plug_in, unplug = __enter__, __exit__

    def send(self, data):
        try:
            return os.write(self._master, data) == len(data)
        except BlockingIOError:  # The buffer is full, because the driver is not reading.
            return False

    def _run_device(self):
        buffer, deadline = b"", time.perf_counter()
        while True:
            if select.select([self._master], [], [], max(0, deadline - time.perf_counter()))[0]:
                data = os.read(self._master, 4096)
                self.received += [(time.perf_counter(), byte) for byte in data]
                buffer = self.process_input(buffer + data)
            elif self._stop_event.is_set():
                return
            if time.perf_counter() >= deadline:
                deadline = max(deadline + 1 / self.rate, time.perf_counter() - 0.5)
                self.emit_records()

    @property
    def received_bytes(self):
        return bytes(byte for _, byte in self.received)

    def power_up(self):
        pass

    def process_input(self, data):
        """Execute the complete commands in `data`, and return the remaining bytes."""
        return b""

    def emit_records(self):
        pass


class Cedrus(Instrument):
    def power_up(self):
        self.xid, self.pulse, self.codes = False, None, []

    def process_input(self, data):
        while match := re.match(rb"c10|_c1|mp....|mh..", data, re.DOTALL):
            command, data = match[0], data[match.end() :]
            self.xid |= command == b"c10"
            if command == b"_c1":
                self.send(b"_xid0" if self.xid else b"_xid3")
            elif command.startswith(b"mp") and self.xid:
                self.pulse = int.from_bytes(command[2:], "little")
            elif command.startswith(b"mh") and self.pulse and any(command[2:]):
                self.codes.append(int.from_bytes(command[2:], "little"))
        return data


class SimulatedTracker(Instrument):
    """Sensors are rotated on their bodies by `MOUNTING`. Tracker axes: x forward, y right, z down, in inches."""

    MOUNTING = Rotation.from_euler("ZYX", [70, -35, 20], degrees=True)
    COMMAND_PATTERN = rb""

    def __init__(self, directory, sensors=(1,)):
        super().__init__(directory)
        self.sensors = sensors
        self.angles = dict.fromkeys(sensors, (0.0, 0.0, 0.0))
        """Azimuth, elevation and roll of the body that carries each sensor."""
        self.position, self.status = [10.0, -4.0, 20.0], b" "
        self.stalled, self.cycle_count = False, 0
        self._orientation_cache = {}

    def process_input(self, data):
        while match := re.match(self.COMMAND_PATTERN, data, re.DOTALL):
            self.execute_command(match[0])
            data = data[match.end() :]
        return data

    def emit_records(self):
        if self.streaming and not self.is_configured():
            self.send(b"\x01" * 30 + b"\r\n")
        elif self.streaming and not self.stalled:
            self.cycle_count += self.send(self.encode_cycle())

    def encode_cycle(self):
        return b"".join(self.encode_record(sensor, self.get_orientation(sensor)) for sensor in self.sensors)

    def get_orientation(self, sensor):
        """Return the sensor's azimuth, elevation and roll, and its quaternion w, x, y, z."""
        angles = self.angles[sensor]
        if angles not in self._orientation_cache:
            rotation = Rotation.from_euler("ZYX", angles, degrees=True) * self.MOUNTING
            self._orientation_cache[angles] = (
                *rotation.as_euler("ZYX", degrees=True),
                *rotation.as_quat()[[3, 0, 1, 2]],
            )
        return self._orientation_cache[angles]


class Fastrak(SimulatedTracker):
    COMMAND_PATTERN = rb"[lRbOH][^\r]*\r|[^lRbOH]"

    def power_up(self):
        self.streaming, self.binary, self.inches = True, True, False
        self.active_stations, self.executed_commands = {1, 2, 3, 4}, set()
        self.rate = 120 / len(self.sensors)

    def execute_command(self, command):
        assert command not in (b"\x0b", b"W"), "These commands overwrite the unit's permanent settings."
        if command == b"S":
            self.send(b"21S3F0  0" + b"   4.0.1".ljust(12) + b"Simulated FASTRAK".ljust(32) + b"\r\n")
        elif command in (b"c", b"C"):
            self.streaming = command == b"C"
        elif command in (b"f", b"F"):
            self.binary = command == b"f"
        elif command in (b"u", b"U"):
            self.inches = command == b"U"
        elif match := re.fullmatch(rb"l(\d),([01])\r", command):
            (self.active_stations.add if match[2] == b"1" else self.active_stations.discard)(int(match[1]))
        self.executed_commands.add(command)

    def is_configured(self):
        required_commands = {
            template % n for n in self.sensors for template in (b"R%d\r", b"b%d\r", b"O%d,2,4,1\r", b"H%d,0,0,1\r")
        }
        return self.inches and self.active_stations == set(self.sensors) and required_commands <= self.executed_commands

    def encode_record(self, sensor, orientation):
        values = (*self.position, *orientation[:3])
        body = struct.pack("<6f", *values) if self.binary else b"%7.2f" * 6 % values
        return b"0%d%b%b\r\n" % (sensor, self.status, body)


class Patriot(SimulatedTracker):
    COMMAND_PATTERN = rb"[Pp]|[^\r]*\r"
    NAME, OUTPUT_LIST_COMMAND, rate = b"PATRIOT", b"O*,2,4,1\r", 60

    def power_up(self):
        self.streaming, self.binary, self.executed_commands = True, True, set()

    def execute_command(self, command):
        command = command.upper()
        if command == b"\x16\r" and not self.binary:
            self.send(b"00v  \r\nPolhemus %b\r\nSimulated\r\n" % self.NAME)
        elif command in (b"P", b"C\r"):
            self.streaming = command != b"P"
        elif command in (b"F0\r", b"F1\r"):
            self.binary = command == b"F1\r"
        self.executed_commands.add(command)

    def is_configured(self):
        return {b"U0\r", self.OUTPUT_LIST_COMMAND, b"H*,0,0,1\r"} <= self.executed_commands

    def encode_record(self, sensor, orientation):
        values = (*self.position, *orientation[:3])
        if self.binary:
            return b"PA%cC%b\0\x1a\0%b\r\n" % (sensor, self.status, struct.pack("<6f", *values))
        return b"%02d%b %b\r\n" % (sensor, self.status, b"%8.3f " * 6 % values)


class Liberty(Patriot):
    NAME, OUTPUT_LIST_COMMAND, rate = b"LIBERTY", b"O*,2,7,8,1\r", 240

    def is_configured(self):
        return self.binary and super().is_configured()

    def encode_record(self, sensor, orientation):
        body = struct.pack("<7fI", *self.position, *orientation[3:], round(self.cycle_count * 1000 / self.rate))
        return b"LY%cC%b\0\x22\0%b\r\n" % (sensor, self.status, body)


class Flock(SimulatedTracker):
    COMMAND_PATTERN = rb"[\xf1-\xfe]?(\x4c..|\x4f.|\x50..|[^\x4c\x4f\x50\xf1-\xfe])"
    rate = 103.3

    def __init__(self, directory, sensors=(1,), controller=None, stopped=(), configuration_time=0.0, inverted=True):
        """`controller` is the address of an extended-range controller, and `stopped` those of units that never run."""
        super().__init__(directory, sensors)
        self.controller, self.stopped = controller, stopped
        self.configuration_time, self.inverted = configuration_time, inverted
        self.unit_count = max(*sensors, controller or 1)

    def power_up(self):
        self.streaming, self.executed_commands, self.ready_time = True, [], float("inf")
        self.quaternion = False

    def execute_command(self, command):
        self.streaming = command == b"\x40"  # Any other command ends the stream.
        is_configuring = time.perf_counter() < self.ready_time < float("inf")
        if command == b"\x4f\x24":
            self.send(bytes(self.get_unit_status(address, is_configuring) for address in range(1, 15)))
        elif is_configuring:
            return
        elif command == b"\x4f\x00":
            self.send(b"\x00\xd0")
        elif command == b"\x42":
            self.send(self.encode_cycle())
        elif command[:2] == b"\x50\x32":
            self.ready_time = time.perf_counter() + self.configuration_time
        elif command[-1:] in (b"\x59", b"\x5d"):
            self.quaternion = command[-1:] == b"\x5d"
        self.executed_commands.append(command)

    def get_unit_status(self, address, is_configuring):
        """Bit 7 is accessible, 6 running, 5 sensor, 4 extended-range controller and 0 transmitter."""
        if address > self.unit_count:
            return 0
        running = 0 if is_configuring or address in self.stopped else 0x40
        return 0x80 | running | (0x20 if address in self.sensors else 0x11 if address == self.controller else 0)

    def is_configured(self):
        if self.sensors == (1,):
            return b"\x4c\x0c\x00" in self.executed_commands and {b"\x59", b"\x5d"} & set(self.executed_commands)
        unit_commands = [bytes([0xF0 + n]) + command for n in self.sensors for command in (b"\x4c\x0c\x00", b"\x59")]
        configure = b"\x50\x32%c" % self.unit_count
        later_commands = (
            self.executed_commands[self.executed_commands.index(configure) :]
            if configure in self.executed_commands
            else []
        )
        return {*unit_commands, b"\x50\x23\x01"} <= set(later_commands)

    def encode_record(self, sensor, orientation):
        w, x, y, z = orientation[3:]
        quaternion = (w, -x, -y, -z) if self.inverted else (w, x, y, z)
        rotation = quaternion if self.quaternion else [angle / 180 for angle in orientation[:3]]
        position = [value / (144 if self.controller else 36) for value in self.position]
        words = [min(round(fraction * 32768), 32767) & 0xFFFF for fraction in (*position, *rotation)]
        record = bytearray(part for word in words for part in (word >> 2 & 0x7F, word >> 9))
        record[0] |= 0x80
        return bytes(record) + (b"" if self.sensors == (1,) else bytes([sensor]))


TRACKERS = {"fastrak": Fastrak, "patriot": Patriot, "liberty": Liberty, "flock": Flock}


def write_rig(directory, display="desktop", **tables):
    """Write rig.toml, with one TOML table for each keyword argument."""
    lines = [f'display = "{display}"']
    for name, keys in tables.items():
        lines += [f"[{name}]", *(f"{key} = {format_toml_value(value)}" for key, value in keys.items())]
    (directory / "rig.toml").write_text("\n".join(lines), encoding="utf-8")


def format_toml_value(value):
    return str(value).lower() if isinstance(value, int | float | list) else f'"{value}"'
