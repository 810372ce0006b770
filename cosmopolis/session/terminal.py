"""Log changes of the session's status, for the operator's terminal."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cosmopolis.session.protocols import SessionStatus

_POLL_INTERVAL = 0.2
_logger = logging.getLogger(__name__)


@contextmanager
def log_status_changes(status: SessionStatus) -> Iterator[None]:
    """Log each change of trial, pause and alert in `status`.

    A separate thread does this, because a terminal can block a write: on Windows, while text is selected in it.
    """
    stop_event = threading.Event()

    def poll_status() -> None:
        previous_lines = ("", "", "")
        while True:
            stopping = stop_event.wait(_POLL_INTERVAL)
            trial, paused = status.trial, status.paused
            lines = (
                f"Trial {trial.number} of {status.last_trial_number}, attempt {status.attempt}"
                if trial
                else previous_lines[0],
                f"Paused: {paused}." if paused else "Continuing." if previous_lines[1] else "",
                status.alert,
            )
            for line, previous_line in zip(lines, previous_lines, strict=True):
                if line and line != previous_line:
                    _logger.info("%3d:%02d  %s", *divmod(int(status.time), 60), line)
            previous_lines = lines
            if stopping:
                return

    thread = threading.Thread(target=poll_status, name="status log", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
