"""Polhemus trackers. The FASTRAK has one protocol; the PATRIOT and LIBERTY share another."""

import re
import struct

from cosmopolis.devices.serial_line import SerialLine
from cosmopolis.devices.tracker_records import TrackerModel, TrackerRecord, convert_pose
from cosmopolis.study.rig import TrackerSettings


def _format_hemisphere(hemisphere: str) -> bytes:
    """Format `hemisphere` as a vector: "-z" gives b"0,0,-1"."""
    sign, axis = hemisphere[0], hemisphere[1]
    return b",".join(b"%d" % (int(f"{sign}1") * (name == axis)) for name in "xyz")


def _parse_fixed_width(text: bytes, width: int) -> list[float]:
    """Parse fields of `width` bytes. Values of -100 and below have no space before them."""
    return [float(text[start : start + width]) for start in range(0, len(text), width)]


def _format_status(byte: int) -> str:
    return "" if byte in b"\0 " else chr(byte) if byte > 32 else str(byte)


class Fastrak(TrackerModel):
    title = "FASTRAK"
    max_sensor = 4
    stop_command = b"c"
    rate = 120.0

    def __init__(self, settings: TrackerSettings) -> None:
        super().__init__(settings)
        self.record_size, body_pattern = (29, rb".{24}") if settings.binary else (47, rb"(?:[ \d-]{4}\.\d\d){6}")
        self.record_pattern = re.compile(rb"0[1-4][ A-Za-z]%b\r\n" % body_pattern, re.DOTALL)

    def start_stream(self, line: SerialLine) -> str:
        sensors, hemisphere = self.settings.sensors, _format_hemisphere(self.settings.hemisphere)
        line.send_commands(b"\r", self.stop_command)
        status = line.query_device(b"S", rb"2[1-4]S(.{50})\r\n")
        # The active stations share 120 Hz, so unused ones are disabled. At least one must be enabled at all times.
        line.send_commands(b"U", *(b"l%d,1\r" % station for station in sensors))
        line.send_commands(*(b"l%d,0\r" % station for station in range(1, 5) if station not in sensors))
        for station in sensors:
            line.send_commands(
                b"R%d\r" % station, b"b%d\r" % station, b"O%d,2,4,1\r" % station, b"H%d,%b\r" % (station, hemisphere)
            )
        line.send_commands(b"f" if self.settings.binary else b"F")
        line.drain_input()
        line.write(b"C")
        return status[1].decode("latin-1")

    def decode_record(self, record: bytes) -> TrackerRecord:
        body = record[3:-2]
        values = struct.unpack("<6f", body) if self.settings.binary else _parse_fixed_width(body, 7)
        return TrackerRecord(int(record[1:2]), convert_pose(values), _format_status(record[2]))


class Patriot(TrackerModel):
    title = "PATRIOT"
    max_sensor = 2
    stop_command = b"P"

    def __init__(self, settings: TrackerSettings) -> None:
        super().__init__(settings)
        self.rate = 60.0 * len(settings.sensors)
        self._binary, self._output_list = settings.binary, b"2,4,1"
        self.record_size = 34 if settings.binary else 60
        pattern = rb"PA[\x01\x02]...\x1a\0.{24}\r\n" if settings.binary else rb"0[12]. (?:[ \d-]{4}\.\d{3} ){6}\r\n"
        self.record_pattern = re.compile(pattern, re.DOTALL)

    def start_stream(self, line: SerialLine) -> str:
        line.send_commands(b"\r", self.stop_command, b"F0\r")
        identity = line.query_device(b"\x16\r", rb"(?i)0.*(polhemus|%b)[^\n]*\n" % self.title.encode())
        hemisphere = _format_hemisphere(self.settings.hemisphere)
        line.send_commands(b"U0\r", b"O*,%b\r" % self._output_list, b"H*,%b\r" % hemisphere)
        if self._binary:
            line.send_commands(b"F1\r")
        line.drain_input()
        line.write(b"C\r")
        return identity[0].decode("latin-1")

    def decode_record(self, record: bytes) -> TrackerRecord:
        if self._binary:
            return TrackerRecord(
                record[2], convert_pose(struct.unpack_from("<6f", record, 8)), _format_status(record[4])
            )
        return TrackerRecord(
            int(record[:2]), convert_pose(_parse_fixed_width(record[4:-2], 9)), _format_status(record[2])
        )


class Liberty(Patriot):
    """Its records have timestamps and are always binary, because text at 240 Hz exceeds the line's bandwidth."""

    title = "LIBERTY"
    max_sensor = 16

    def __init__(self, settings: TrackerSettings) -> None:
        super().__init__(settings)
        self.rate = 240.0 * len(settings.sensors)
        self._binary, self._output_list = True, b"2,7,8,1"
        self.record_size, self.record_pattern = 42, re.compile(rb"LY[\x01-\x10]...\x22\0.{32}\r\n", re.DOTALL)

    def decode_record(self, record: bytes) -> TrackerRecord:
        *values, milliseconds = struct.unpack_from("<7fI", record, 8)
        return TrackerRecord(record[2], convert_pose(values), _format_status(record[4]), milliseconds / 1000)
