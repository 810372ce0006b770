"""Read a scanner's pulses from a serial port. A separate thread reads, so that their times do not depend on frames."""

import threading
from collections import deque
from contextlib import suppress
from time import perf_counter
from typing import Self

from cosmopolis.devices.serial_line import RECONNECT_INTERVAL, DeviceError, SerialLine, drain_queue
from cosmopolis.session.protocols import Input, KeyPress, Notice, Sample
from cosmopolis.study.key_bindings import ScannerSettings


class SerialScanner:
    """A context manager, and an Input that adds each received byte to the `key_presses` of `source`."""

    def __init__(self, source: Input, settings: ScannerSettings) -> None:
        self._source, self._settings = source, settings
        self._presses: deque[KeyPress] = deque()
        self._notices: deque[Notice] = deque()
        self._stop_event = threading.Event()

    def __enter__(self) -> Self:
        self._thread = threading.Thread(target=self._run_loop, args=[self._open_line()], name="scanner", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_event.set()
        self._thread.join()

    def calibrate_posture(self) -> None:
        self._source.calibrate_posture()

    def read(self) -> Sample:
        sample = self._source.read()
        if not (self._presses or self._notices):
            return sample
        return sample._replace(
            key_presses=[*sample.key_presses, *drain_queue(self._presses)],
            notices=[*sample.notices, *drain_queue(self._notices)],
        )

    def _open_line(self) -> SerialLine:
        return SerialLine("scanner", self._settings.port or "", self._settings.baud, self._stop_event)

    def _run_loop(self, line: SerialLine | None) -> None:
        while not self._stop_event.wait(0 if line else RECONNECT_INTERVAL):
            if line is None:
                with suppress(OSError, DeviceError):
                    line = self._open_line()
                    self._notices.append(Notice("scanner_connected", {}, "The scanner's port has reconnected."))
                continue
            try:
                data, time = line.read(), perf_counter()
                self._presses.extend(KeyPress(time, f"byte {byte}", byte == self._settings.byte) for byte in data)
            except OSError:
                line.close()
                line = None
                alert = "The scanner's pulses are being lost: plug its interface in again."
                self._notices.append(Notice("scanner_disconnected", {}, alert))
        if line:
            line.close()
