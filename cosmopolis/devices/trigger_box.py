"""Send event markers through a serial trigger box. A separate thread writes the pulses, so that no frame blocks."""

import struct
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Queue
from time import perf_counter, sleep
from typing import NamedTuple, Self

from cosmopolis.devices.serial_line import RECONNECT_INTERVAL, DeviceError, SerialLine, drain_queue
from cosmopolis.session.protocols import Notice
from cosmopolis.study.rig import TriggerBoxSettings
from cosmopolis.world.pose import Pose

SWITCH_INTERVAL = 0.0001
"""Python's thread switch interval in seconds while a box is open.

The pulse thread waits this long for the GIL after each system call if another thread is busy. The default of 5 ms
would make a 2 ms pulse several times too long.
"""


def _configure_brain_products(line: SerialLine, pulse: float) -> None:
    line.send_commands(b"\0")


def _configure_biosemi(line: SerialLine, pulse: float) -> None:
    line.wait_seconds(3.0)


def _configure_cedrus(line: SerialLine, pulse: float) -> None:
    line.send_commands(b"c10")
    line.query_device(b"_c1", b"_xid0")
    line.send_commands(b"mp" + struct.pack("<I", round(pulse * 1000)), b"mh\0\0")


class TriggerBoxModel(NamedTuple):
    title: str
    baud: int
    configure: Callable[[SerialLine, float], None]
    encode: Callable[[int], bytes] = struct.Struct("B").pack
    reset_command: bytes = b""
    """Ends a pulse. It is empty for a box that times the pulse itself."""
    fixed_pulse: float = 0.0
    """The pulse duration in seconds, if the box cannot change it."""


MODELS = {
    "brain_products": TriggerBoxModel(
        "Brain Products TriggerBox", 2_000_000, _configure_brain_products, reset_command=b"\0"
    ),
    "biosemi": TriggerBoxModel("BioSemi trigger interface", 115200, _configure_biosemi, fixed_pulse=0.008),
    "cedrus": TriggerBoxModel("Cedrus box", 115200, _configure_cedrus, lambda code: b"mh" + struct.pack("<H", code)),
}


class Marker(NamedTuple):
    code: int
    number: int
    frame_time: float
    queue_time: float


class TriggerBox:
    """A MarkerOutlet and a context manager.

    Each marker gives one notice: `marker_written` or `marker_lost`. A lost marker is not sent after a reconnection.
    """

    def __init__(self, settings: TriggerBoxSettings) -> None:
        self._settings = settings
        self.model = MODELS[settings.model]
        self._queue: Queue[Marker | None] = Queue()
        self._notices: deque[Notice] = deque()
        self._stop_event = threading.Event()
        self._line: SerialLine | None = None

    def __enter__(self) -> Self:
        self._open_line()
        self._previous_switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_INTERVAL)
        self._threads = [
            threading.Thread(target=target, name="trigger box", daemon=True)
            for target in (self._run_pulse_loop, self._run_reconnect_loop)
        ]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Write the queued markers, then close the port."""
        self._queue.put(None)
        self._stop_event.set()
        for thread in self._threads:
            thread.join()
        sys.setswitchinterval(self._previous_switch_interval)
        if self._line:
            self._line.close()

    def send(self, code: int, label: str, time: float, number: int) -> None:
        self._queue.put(Marker(code, number, time, perf_counter()))

    def update(self, time: float, head: Pose) -> list[Notice]:
        return drain_queue(self._notices)

    def flush(self) -> list[Notice]:
        self._queue.join()
        return drain_queue(self._notices)

    def _open_line(self) -> None:
        settings = self._settings
        line = SerialLine(self.model.title, settings.port, settings.baud or self.model.baud, self._stop_event)
        try:
            self.model.configure(line, settings.pulse)
        except BaseException:
            line.close()
            raise
        self._line = line

    def _run_reconnect_loop(self) -> None:
        while not self._stop_event.wait(RECONNECT_INTERVAL):
            if self._line is None:
                with suppress(OSError, DeviceError):
                    self._open_line()
                    self._notices.append(Notice("marker_box_connected", {}, f"The {self.model.title} has reconnected."))

    def _run_pulse_loop(self) -> None:
        while marker := self._queue.get():
            if not (self._line and self._write_pulse(self._line, marker)):
                alert = f"Markers are being lost: plug the {self.model.title} in again. The trial continues."
                details = {"number": marker.number, "code": marker.code, "outlet": "trigger_box"}
                self._notices.append(Notice("marker_lost", details, alert))
            self._queue.task_done()

    def _write_pulse(self, line: SerialLine, marker: Marker) -> bool:
        """Write one pulse, and wait for it and the gap after it. Return whether the code was written."""
        pulse, data, written = self._settings.pulse, self.model.encode(marker.code), False
        try:
            # The clock is read first, because after the write this thread may have to wait for the GIL.
            write_time = perf_counter()
            line.write(data)
            written = True
            details = {
                "number": marker.number,
                "outlet": "trigger_box",
                "offset": round(write_time - marker.frame_time, 6),
                "delay": round(write_time - marker.queue_time, 6),
            }
            self._notices.append(Notice("marker_written", details))
            # Both waits start after their write, so that neither the pulse nor the gap can be too short.
            sleep(self.model.fixed_pulse or pulse)
            line.write(self.model.reset_command)
            sleep(pulse)
        except OSError:
            line.close()
            self._line = None
        return written
