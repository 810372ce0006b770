"""Long operations in processes of their own, with progress and cancellation.

A job is cancelled by a KeyboardInterrupt, so that the API deletes its drafts as it does after Ctrl-C. The job's process
raises it when its control pipe closes, which also happens if the server is killed.
"""

import _thread
import multiprocessing
import os
import shutil
import signal
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from threading import Event, Thread
from typing import Any

import cosmopolis
from cosmopolis.app.routing import describe_problems, format_message
from cosmopolis.app.workspace import Workspace
from cosmopolis.atomic_write import remove_abandoned_drafts

CANCEL_TIMEOUT = 5.0
"""The seconds after which a cancelled job is killed."""
_POLL_INTERVAL = 0.1


class Job:
    """One call of `operation`, which must pickle and return a JSON value. It starts on construction.

    The job owns `scratch_directory`: its temporary files go there, and the directory is deleted at its end.
    """

    def __init__(
        self,
        operation: Callable[[], Any],
        workspace: Workspace,
        study_directory: Path,
        scratch_directory: Path,
        is_server_stopping: Callable[[], bool],
    ) -> None:
        self.status: dict[str, Any] = {"state": "running", "progress": None, "warnings": []}
        """`state` ends as "finished" with a `result`, "failed" with `problems`, or "cancelled"."""
        self._study_directory, self._scratch_directory = study_directory, scratch_directory
        self._is_server_stopping, self._cancellation = is_server_stopping, Event()
        # Otherwise a new interpreter imports modules from the working directory, which may be a study from elsewhere.
        os.environ["PYTHONSAFEPATH"] = "1"
        context = multiprocessing.get_context("spawn")
        self._updates, update_sender = context.Pipe(duplex=False)
        control_receiver, self._control = context.Pipe(duplex=False)
        arguments = operation, workspace, scratch_directory, update_sender, control_receiver
        self._process = context.Process(target=_run_operation, args=arguments)
        with update_sender, control_receiver:
            self._process.start()
        self._monitor = Thread(target=self._monitor_process, daemon=False)
        self._monitor.start()

    @property
    def is_running(self) -> bool:
        return bool(self.status["state"] == "running")

    def cancel_operation(self) -> None:
        """Return once the process has ended and its files are deleted."""
        self._cancellation.set()
        self._monitor.join()

    def _monitor_process(self) -> None:
        deadline, outcome = None, None
        with self._updates, self._control, suppress(EOFError, OSError):
            while outcome is None and (deadline is None or time.monotonic() < deadline):
                if deadline is None and (self._cancellation.is_set() or self._is_server_stopping()):
                    deadline = time.monotonic() + CANCEL_TIMEOUT
                    self._control.close()
                if self._updates.poll(_POLL_INTERVAL):
                    if "state" in (update := self._updates.recv()):
                        outcome = update
                    else:
                        self.status = self.status | update
                elif not self._process.is_alive() and not self._updates.poll():
                    break
        self._process.join(CANCEL_TIMEOUT if outcome else 0)
        self._process.kill()
        self._process.join()
        shutil.rmtree(self._scratch_directory, ignore_errors=True)
        if outcome is None:
            message = "The job's process ended unexpectedly. The computer may be out of memory."
            outcome = {"state": "cancelled"} if deadline else _describe_failure(RuntimeError(message))
        if outcome["state"] != "finished":
            with suppress(OSError):
                remove_abandoned_drafts(self._study_directory, recursive=True)
        self.status = self.status | outcome


def _describe_failure(error: Exception) -> dict[str, Any]:
    return {"state": "failed", "problems": describe_problems(error)}


def _run_operation(
    operation: Callable[[], Any],
    workspace: Workspace,
    scratch_directory: Path,
    updates: Connection,
    control: Connection,
) -> None:
    """Run in the job's process, and send changes of `Job.status` through `updates`."""
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch_directory)

    def send_update(**update: Any) -> None:
        with suppress(OSError):  # The server has gone, so the interrupt is imminent.
            updates.send(update)

    def send_progress(update: cosmopolis.ProgressUpdate) -> None:
        progress = {"description": update.description, "completed": update.completed, "total": update.total}
        send_update(progress=None if update.finished else progress)

    def interrupt_on_close() -> None:
        wait([control])
        _thread.interrupt_main()

    outcome: dict[str, Any] = {"state": "cancelled"}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with warnings.catch_warnings(record=True, action="default", category=cosmopolis.DataWarning) as caught:
        with suppress(KeyboardInterrupt):
            Thread(target=interrupt_on_close, daemon=True).start()
            try:
                with (
                    cosmopolis.guard_plugins(workspace.require_plugin_approval),
                    cosmopolis.observe_progress(send_progress),
                ):
                    outcome = {"state": "finished", "result": operation()}
            except (cosmopolis.UserError, OSError) as error:
                outcome = _describe_failure(error)
            except Exception as error:
                traceback.print_exc()
                outcome = _describe_failure(RuntimeError(f"Internal error: {error!r}"))
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    shutil.rmtree(scratch_directory, ignore_errors=True)
    messages = [format_message(entry.message) for entry in caught if entry.category is cosmopolis.DataWarning]
    send_update(warnings=messages, **outcome)
