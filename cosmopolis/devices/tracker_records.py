"""The record type, coordinate conversion and stream parser that all magnetic trackers share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

from panda3d.core import LQuaterniond

from cosmopolis.devices.serial_line import SerialLine
from cosmopolis.study.rig import TrackerSettings
from cosmopolis.world.pose import Pose

METRES_PER_INCH = 0.0254
MAX_INCHES = 1000
"""Far beyond any transmitter's range. Records have no checksum, so only an impossible value reveals corruption."""


class TrackerRecord(NamedTuple):
    sensor: int
    pose: Pose
    status: str = ""
    timestamp: float | None = None
    """Seconds on the tracker's clock, if the record has them."""


def convert_pose(values: Sequence[float]) -> Pose:
    """Convert from tracker axes (x forward, y right, z down) to room axes. Raises ValueError for an invalid pose.

    `values` holds x, y and z in inches, then azimuth, elevation and roll in degrees, or a quaternion w, x, y, z.
    """
    x, y, z, *orientation = values
    if not all(abs(value) < MAX_INCHES for value in (x, y, z)):
        raise ValueError(f"position {x, y, z} exceeds {MAX_INCHES} inches")
    if len(orientation) == 3:
        azimuth, elevation, roll = orientation
        if not (abs(azimuth) <= 180.01 and abs(elevation) <= 90.01 and abs(roll) <= 180.01):
            raise ValueError(f"angles {orientation} are out of range")
        rotation = LQuaterniond()
        rotation.set_hpr((-azimuth, elevation, roll))
    else:
        if not abs(hypot(*orientation) - 1) < 0.01:
            raise ValueError(f"{orientation} is not a unit quaternion")
        rotation = LQuaterniond(orientation[0], orientation[2], orientation[1], -orientation[3])
        rotation.normalize()
    return Pose(y * METRES_PER_INCH, x * METRES_PER_INCH, -z * METRES_PER_INCH, *rotation)


class TrackerModel(ABC):
    """The protocol of one tracker model: its start-up sequence and its record format."""

    title: str
    max_sensor: int
    stop_command: bytes
    initial_rts = True
    """The state of the RTS line when the port opens."""
    record_pattern: re.Pattern[bytes]
    """Matches one complete record of `record_size` bytes."""
    record_size: int
    rate: float
    """Records per second, summed over the sensors."""

    def __init__(self, settings: TrackerSettings) -> None:
        self.settings = settings

    @abstractmethod
    def start_stream(self, line: SerialLine) -> str:
        """Configure every setting that affects a record, start streaming, and return the device's identification."""

    @abstractmethod
    def decode_record(self, record: bytes) -> TrackerRecord:
        """Decode one match of `record_pattern`. Raises ValueError if its values are impossible."""


class RecordParser:
    """Extracts records from a byte stream in any chunking. Bytes between records are counted and discarded."""

    def __init__(self, model: TrackerModel) -> None:
        self._model = model
        self._buffer = b""
        self.bad_bytes = 0

    def parse_chunk(self, chunk: bytes) -> list[TrackerRecord]:
        model, data = self._model, self._buffer + chunk
        records, offset = [], 0
        while match := model.record_pattern.search(data, offset):
            try:
                records.append(model.decode_record(match[0]))
                offset = match.end()
            except ValueError:
                offset = match.start() + 1
        self._buffer = data[max(offset, len(data) - model.record_size + 1) :]
        self.bad_bytes += len(data) - len(self._buffer) - len(records) * model.record_size
        return records
