"""The one sitting, rehearsal or device check that this PC runs, in a process that outlives the server.

The process and any number of servers share only files in the user's state directory. The process holds a file lock for
as long as it lives, appends to a status log, and reads a command log. Both logs are deleted when it ends.
"""

import json
import pickle
import platform
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from threading import Thread
from typing import Any, Self

from filelock import BaseFileLock, FileLock, Timeout

import cosmopolis
from cosmopolis.app.workspace import Workspace
from cosmopolis.atomic_write import write_atomically

ACTIVITY_NAMES = {"sitting": "A sitting", "rehearsal": "A rehearsal", "devices": "A device check"}
_START_POLL_INTERVAL = 0.02


@dataclass(frozen=True)
class ActivityStore:
    """An activity's record has its `id`, `kind`, `study` directory, `display` and, once it has ended, `result`."""

    directory: Path

    @classmethod
    def from_workspace(cls, workspace: Workspace) -> Self:
        # Several PCs may share a home directory.
        directory = workspace.state_directory / f"activity-{platform.node()}"
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(directory)

    @property
    def status_path(self) -> Path:
        return self.directory / "status.jsonl"

    @property
    def commands_path(self) -> Path:
        return self.directory / "commands.jsonl"

    @property
    def rehearsal_directory(self) -> Path:
        return self.directory / "rehearsal"

    @property
    def error_log_path(self) -> Path:
        return self.directory / "errors.log"

    def create_process_lock(self) -> BaseFileLock:
        return FileLock(self.directory / "process.lock")

    def start_process(self, workspace: Workspace, kind: str, study_directory: Path, options: dict[str, Any]) -> str:
        """Start an activity and return its id, or raise UserError if one is running."""
        with self._create_mutex():
            if (record := self._read_record()) and "result" not in record:
                raise cosmopolis.UserError(f"{ACTIVITY_NAMES[record['kind']]} is already running on this PC.")
            record = {"id": token_hex(8), "kind": kind, "study": str(study_directory), "display": options["display"]}
            self._write_record(record)
            self.commands_path.write_bytes(b"")
            with self.error_log_path.open("wb") as error_log:
                process = _start_detached_process(error_log.fileno())
            # The options go through a pipe, because other users can read a command line.
            request = pickle.dumps((workspace, kind, study_directory, options))
            (waiter := Thread(target=process.communicate, args=[request], daemon=True)).start()
            while waiter.is_alive() and not self.status_path.exists():
                time.sleep(_START_POLL_INTERVAL)
            return str(record["id"])

    def read_updates(self, activity_id: str | None, offset: int) -> tuple[dict[str, Any] | None, list[Any], int]:
        """Return the current record, its status updates from byte `offset` of `activity_id`, and the next offset."""
        with self._create_mutex():
            record = self._read_record()
            if not record or "result" in record:
                return record, [], 0
            offset = offset if record["id"] == activity_id else 0
            with self.status_path.open("rb") as file:
                file.seek(offset)
                content = file.read()
        content = content[: content.rfind(b"\n") + 1]
        return record, json.loads(b"[" + b",".join(content.splitlines()) + b"]"), offset + len(content)

    def read_record(self) -> dict[str, Any] | None:
        with self._create_mutex():
            return self._read_record()

    def send_command(self, activity_id: str, command: dict[str, Any]) -> None:
        with self._create_mutex():
            record = self._read_record()
            if not record or record["id"] != activity_id or "result" in record:
                raise cosmopolis.UserError("The sitting has already ended.")
            with self.commands_path.open("ab") as file:
                file.write(json.dumps(command).encode() + b"\n")

    def save_result(self, result: dict[str, Any]) -> None:
        """End the activity. Its process calls this while it still holds its lock."""
        with self._create_mutex():
            self._finish_record(self._read_record() or {}, result)

    def dismiss_result(self, activity_id: str) -> None:
        with self._create_mutex():
            if (record := self._read_record()) and record["id"] == activity_id and "result" in record:
                (self.directory / "activity.json").unlink()

    def _create_mutex(self) -> BaseFileLock:
        """Return the lock around every access. Windows can neither replace nor delete a file that is being read."""
        return FileLock(self.directory / "access.lock")

    def _read_record(self) -> dict[str, Any] | None:
        """Return the record. If its process has died without a result, the result is a crash."""
        try:
            record: dict[str, Any] = json.loads((self.directory / "activity.json").read_bytes())
        except FileNotFoundError, ValueError:  # A power cut can leave the file empty.
            self._delete_logs()
            return None
        if "result" in record or self._is_process_alive():
            return record
        return self._finish_record(record, {"reason": "crash", "log": str(self.error_log_path)})

    def _is_process_alive(self) -> bool:
        try:
            with self.create_process_lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def _finish_record(self, record: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
        self._delete_logs()
        self._write_record(record := record | {"result": result, "end_time": time.time()})
        return record

    def _delete_logs(self) -> None:
        self.status_path.unlink(missing_ok=True)
        self.commands_path.unlink(missing_ok=True)
        shutil.rmtree(self.rehearsal_directory, ignore_errors=True)

    def _write_record(self, record: dict[str, Any]) -> None:
        with write_atomically(self.directory / "activity.json") as path:
            path.write_text(json.dumps(record), encoding="utf-8")


def _start_detached_process(error_descriptor: int) -> subprocess.Popen[bytes]:
    """Start a process that neither Ctrl-C nor the closing of the server's terminal reaches."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        flags = 0
    # With -P, no file in the working directory can be imported in place of a library.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "cosmopolis.app.activity_process"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=error_descriptor,
        start_new_session=True,
        creationflags=flags,
    )
