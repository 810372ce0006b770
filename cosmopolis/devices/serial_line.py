"""A serial port, with the operations that the devices' start-up sequences share."""

import re
import sys
import threading
import time
from collections import deque
from contextlib import suppress

import serial
from serial.tools.list_ports import comports

from cosmopolis.errors import UserError

READ_TIMEOUT = 0.05
"""Seconds for which one read waits for its first byte."""
REPLY_TIMEOUT = 2.0
"""Seconds within which a device must reply to a query, or stop streaming."""
RECONNECT_INTERVAL = 0.5
"""Seconds between attempts to reconnect a device."""
_COMMAND_INTERVAL = 0.06


def drain_queue[Item](queue: deque[Item]) -> list[Item]:
    """Remove and return the items that are in `queue` now. Another thread may append meanwhile."""
    return [queue.popleft() for _ in range(len(queue))]


class DeviceError(UserError):
    """A device cannot be used. `message` gives the cause, and `remedy` the action to take."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(f"{message} {remedy}")
        self.message, self.remedy = message, remedy


def list_ports() -> list[str]:
    return [str(port) for port in sorted(comports())]


class SerialLine:
    """8N1 with no flow control. An unplugged port raises OSError. Setting `stop_event` interrupts every wait."""

    def __init__(self, device_name: str, port: str, baud: int, stop_event: threading.Event, rts: bool = True) -> None:
        self._device_name, self._stop_event = device_name, stop_event
        self._port = serial.Serial(baudrate=baud, timeout=READ_TIMEOUT, write_timeout=0.25, exclusive=True)
        self._port.port, self._port.rts = port.strip(), rts
        try:
            self._port.open()
        except Exception as error:  # pyserial can raise termios.error, which is not an OSError and is POSIX-only.
            ports = list_ports()
            port_hint = f"This PC has: {'; '.join(ports)}." if ports else "This PC shows no serial port."
            access_hint = " Your account must be in the group dialout." if sys.platform == "linux" else ""
            raise DeviceError(
                f"Cannot open {port} for the {device_name}: {error}.",
                f"Plug it in, close other programs that use it, and check 'port' in rig.toml. {port_hint}{access_hint}",
            ) from None
        if sys.platform == "linux":
            # A USB adapter otherwise buffers input for up to 16 ms. Other ports reject this setting.
            with suppress(ValueError):
                self._port.set_low_latency_mode(True)

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def read(self) -> bytes:
        """Return all buffered input, after waiting up to `READ_TIMEOUT` for the first byte."""
        first_byte = self._port.read(1)
        return first_byte + self._port.read(self._port.in_waiting)

    def wait_seconds(self, duration: float) -> None:
        """Sleep for `duration` seconds. Raises InterruptedError if the stop event is set."""
        if self._stop_event.wait(duration):
            raise InterruptedError

    def send_commands(self, *commands: bytes) -> None:
        """Write each of `commands`, and wait after each for the device to process it."""
        for command in commands:
            self.write(command)
            self.wait_seconds(_COMMAND_INTERVAL)

    def set_rts(self, asserted: bool) -> None:
        with suppress(OSError):  # A virtual port has no RTS line.
            self._port.rts = asserted

    def drain_input(self) -> None:
        """Discard input until a read times out. Raises DeviceError if that takes longer than `REPLY_TIMEOUT`."""
        deadline = time.perf_counter() + REPLY_TIMEOUT
        while self.read():
            if time.perf_counter() > deadline:
                raise self._make_protocol_error("keeps sending after the stop command")

    def query_device(self, command: bytes, reply_pattern: bytes) -> re.Match[bytes]:
        """Send `command`, and return the first match of `reply_pattern` in the reply. Raises DeviceError on timeout."""
        self.drain_input()
        self.write(command)
        reply, deadline = b"", time.perf_counter() + REPLY_TIMEOUT
        while time.perf_counter() < deadline:
            self.wait_seconds(0)
            reply += self.read()
            if match := re.search(reply_pattern, reply, re.DOTALL):
                return match
        raise self._make_protocol_error(
            f"gives the invalid reply {reply[:40]!r} to command {command!r}"
            if reply
            else f"does not answer command {command!r}"
        )

    def _make_protocol_error(self, symptom: str) -> DeviceError:
        return DeviceError(
            f"The {self._device_name} on {self._port.port} {symptom} at {self._port.baudrate} baud.",
            "Switch it on and let it finish starting. Check its cable, and that 'model', 'port' and 'baud' in rig.toml "
            "are those of the device.",
        )
