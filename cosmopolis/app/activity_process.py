"""The process of a sitting, rehearsal or device check. It reads its request from standard input."""

import json
import logging
import pickle
import signal
import sys
import warnings
from _thread import interrupt_main
from contextlib import suppress
from io import FileIO
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

import cosmopolis
from cosmopolis.app.activity import ActivityStore
from cosmopolis.app.routing import describe_error, format_message
from cosmopolis.app.workspace import UnapprovedPluginError

_CANCEL_POLL_INTERVAL = 0.2


class StatusChannel:
    """The process's ends of the status log and the command log."""

    def __init__(self, status_file: FileIO, commands_file: FileIO) -> None:
        self.has_started = Event()
        """Set once a sitting has its recording, or an activity has ended."""
        self._status_file, self._commands_file = status_file, commands_file
        self._unwritten, self._unparsed = b"", b""
        self._write_lock = Lock()

    def send_update(self, update: dict[str, Any]) -> None:
        """Append `update` to the status log. If the disk is full, it is written with a later update."""
        with self._write_lock, suppress(OSError):
            self._unwritten += json.dumps(update).encode() + b"\n"
            self._unwritten = self._unwritten[self._status_file.write(self._unwritten) :]

    def exchange_update(self, update: dict[str, Any]) -> list[dict[str, Any]]:
        """Be the `monitor` of `cosmopolis.run`."""
        if not self.has_started.is_set():
            self.has_started.set()
        self.send_update(update)
        *lines, self._unparsed = (self._unparsed + self._commands_file.read(65536)).split(b"\n")
        return [json.loads(line) for line in lines]

    def watch_for_cancellation(self, commands_path: Path) -> None:
        """Interrupt the main thread if a command arrives before the frame loop, when only a stop is offered."""
        while not self.has_started.wait(_CANCEL_POLL_INTERVAL):
            if commands_path.stat().st_size and not self.has_started.is_set():
                interrupt_main()
                return


class _ErrorForwarder(logging.Handler):
    def __init__(self, channel: StatusChannel) -> None:
        super().__init__(logging.WARNING)
        self._channel = channel

    def emit(self, record: logging.LogRecord) -> None:
        self._channel.send_update({"warning": format_message(record.getMessage())})


def _run_activity(kind: str, study_directory: Path, options: dict[str, Any], channel: StatusChannel) -> dict[str, Any]:
    if kind == "devices":
        findings = cosmopolis.check_devices(
            study_directory, watch=lambda reading: channel.send_update({"reading": reading}), **options
        )
        rows = findings.map(format_message).to_dict("records")
        return {"findings": rows, "headset_settings": findings.attrs.get("headset_settings")}
    return {"reason": cosmopolis.run(study_directory, monitor=channel.exchange_update, **options).reason}


def main() -> None:
    workspace, kind, study_directory, options = pickle.load(sys.stdin.buffer)
    store = ActivityStore.from_workspace(workspace)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with store.create_process_lock():
        with FileIO(store.commands_path) as commands_file, FileIO(store.status_path, "w") as status_file:
            channel = StatusChannel(status_file, commands_file)
            logging.getLogger("cosmopolis").addHandler(_ErrorForwarder(channel))
            warnings.showwarning = lambda message, *_, **__: channel.send_update({"warning": format_message(message)})
            try:
                Thread(target=channel.watch_for_cancellation, args=[store.commands_path], daemon=True).start()
                with cosmopolis.guard_plugins(workspace.require_plugin_approval):
                    result = _run_activity(kind, study_directory, options, channel)
            except KeyboardInterrupt:
                result = {"reason": "cancelled"}
            except (cosmopolis.UserError, OSError, UnapprovedPluginError) as error:
                result = {"reason": "error", "has_recording": channel.has_started.is_set(), **describe_error(error)}
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                channel.has_started.set()
        store.save_result(result)


if __name__ == "__main__":
    main()
