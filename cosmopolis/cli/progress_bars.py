"""Show the API's progress updates as bars on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cosmopolis.progress import ProgressUpdate, observe_progress

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class _ProgressBars:
    """One bar for each running step. The display exists only while a step runs, so prompts are not overdrawn."""

    def __init__(self) -> None:
        self._display: Progress | None = None
        self._task_ids: dict[str, TaskID] = {}

    def update(self, update: ProgressUpdate) -> None:
        if update.finished:
            if self._display and update.description in self._task_ids:
                self._display.remove_task(self._task_ids.pop(update.description))
            if not self._task_ids:
                self.close()
            return
        if self._display is None:
            from rich.console import Console
            from rich.progress import Progress

            self._display = Progress(console=Console(stderr=True), transient=True)
            self._display.start()
        if update.description not in self._task_ids:
            from rich.markup import escape

            self._task_ids[update.description] = self._display.add_task(escape(update.description), total=update.total)
        self._display.update(self._task_ids[update.description], completed=update.completed)

    def close(self) -> None:
        if self._display:
            self._display.stop()
        self._display, self._task_ids = None, {}


@contextmanager
def show_progress_bars() -> Iterator[None]:
    """Show a bar for each long step inside the `with` block, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    bars = _ProgressBars()
    try:
        with observe_progress(bars.update):
            yield
    finally:
        bars.close()
