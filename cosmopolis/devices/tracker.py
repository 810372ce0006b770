"""A tracker's reader thread, which timestamps each record and reconnects after a failure."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from cosmopolis.devices.flock import Flock
from cosmopolis.devices.polhemus import Fastrak, Liberty, Patriot
from cosmopolis.devices.serial_line import RECONNECT_INTERVAL, REPLY_TIMEOUT, DeviceError, SerialLine
from cosmopolis.devices.tracker_records import RecordParser, TrackerModel, TrackerRecord
from cosmopolis.session.protocols import Notice, Reading
from cosmopolis.study.rig import TrackerSettings
from cosmopolis.world.pose import Pose

MODELS: dict[str, type[TrackerModel]] = {"fastrak": Fastrak, "patriot": Patriot, "liberty": Liberty, "flock": Flock}
RESTART_TIMEOUT = 3.0
"""Seconds without a record after which the start-up sequence is repeated, as after a power cycle."""


class Tracker:
    """A context manager. Entering it starts the device and waits for a record from each sensor."""

    def __init__(self, settings: TrackerSettings) -> None:
        self.settings = settings
        self.model = MODELS[settings.model](settings)
        self.identity = ""
        self.latest_readings: dict[str, Reading] = {}
        """By body part: "head" or "torso"."""
        self.readings: deque[Reading] = deque()
        self.notices: deque[Notice] = deque()
        self.parser = RecordParser(self.model)
        self._body_parts = settings.sensors
        self._last_timestamp = 0.0
        self._stop_event = threading.Event()
        self._ready_event = threading.Event()

    def __enter__(self) -> Self:
        self._validate_settings()
        self._thread = threading.Thread(target=self._run_reader, args=[self._open_line()], name="tracker", daemon=True)
        self._thread.start()
        if not self._ready_event.wait(REPLY_TIMEOUT):
            self.__exit__()
            missing = [str(number) for number, part in self._body_parts.items() if part not in self.latest_readings]
            raise DeviceError(
                f"The {self.model.title} answers, but sends no valid record for sensor {' or '.join(missing)}.",
                "Switch it off, plug the sensor in, and switch it on. Check 'model', 'head' and 'torso' in rig.toml.",
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_event.set()
        self._thread.join()

    def _validate_settings(self) -> None:
        model, baud = self.model, self.settings.baud
        if max(self._body_parts) > model.max_sensor:
            raise DeviceError(
                f"A {model.title} has no sensor {max(self._body_parts)}.",
                f"In rig.toml, set tracker.head and tracker.torso to numbers from 1 to {model.max_sensor}.",
            )
        if (required_baud := 10 * model.record_size * model.rate) > baud:
            raise DeviceError(
                f"The {model.title}'s records need {required_baud:.0f} baud, but tracker.baud = {baud}.",
                "Raise the baud rate on the device and in rig.toml, use one sensor, or set tracker.binary = true.",
            )

    def _open_line(self) -> SerialLine:
        model, settings = self.model, self.settings
        line = SerialLine(model.title, settings.port, settings.baud, self._stop_event, model.initial_rts)
        try:
            self.identity = " ".join(model.start_stream(line).split())
        except BaseException:
            line.close()
            raise
        self._last_timestamp = time.perf_counter()
        return line

    def _run_reader(self, line: SerialLine | None) -> None:
        while line:
            try:
                self._read_stream(line)
            except OSError as error:
                alert = f"The {self.model.title} is not sending. Check its cable and power; it restarts automatically."
                self.notices.append(Notice("tracker_disconnected", {"reason": str(error)}, alert))
            finally:
                with suppress(OSError):
                    line.write(self.model.stop_command)
                line.close()
            line = self._reopen_line()

    def _reopen_line(self) -> SerialLine | None:
        """Retry until the device starts. Return None if the tracker is closed first."""
        while not self._stop_event.wait(RECONNECT_INTERVAL):
            with suppress(OSError, DeviceError):
                line = self._open_line()
                self.notices.append(Notice("tracker_connected", {}, f"The {self.model.title} has reconnected."))
                return line
        return None

    def _read_stream(self, line: SerialLine) -> None:
        while not self._stop_event.is_set():
            chunk, now = line.read(), time.perf_counter()
            records = self.parser.parse_chunk(chunk)
            for record, timestamp in zip(records, self._estimate_timestamps(records, now), strict=True):
                self._store_record(record, timestamp)
            if now - self._last_timestamp > RESTART_TIMEOUT:
                raise TimeoutError(f"no record for {RESTART_TIMEOUT:g} s")

    def _estimate_timestamps(self, records: list[TrackerRecord], now: float) -> Iterator[float]:
        """Yield strictly increasing arrival times for `records`, which were read in one chunk at `now`."""
        for index, record in enumerate(records):
            if record.timestamp is None or records[-1].timestamp is None:
                age = (len(records) - 1 - index) / self.model.rate
            else:
                age = max(0.0, records[-1].timestamp - record.timestamp)
            self._last_timestamp = max(now - age, self._last_timestamp + 1e-6)
            yield self._last_timestamp

    def _store_record(self, record: TrackerRecord, timestamp: float) -> None:
        pose, body_part = record.pose, self._body_parts.get(record.sensor)
        if self.settings.upside_down:  # Rotate by 180° about the forward axis.
            pose = Pose(-pose.x, pose.y, -pose.z, -pose.qy, pose.qz, pose.qw, -pose.qx)
        reading = Reading(timestamp, body_part or f"sensor{record.sensor}", pose, record.status)
        self.readings.append(reading)
        if body_part:
            if record.status and record.status != getattr(self.latest_readings.get(body_part), "status", ""):
                alert = f"The {self.model.title} reports error '{record.status}' for the {body_part} sensor."
                self.notices.append(Notice("tracker_error", {"sensor": body_part, "status": record.status}, alert))
            self.latest_readings[body_part] = reading
            if len(self.latest_readings) == len(self._body_parts):
                self._ready_event.set()
