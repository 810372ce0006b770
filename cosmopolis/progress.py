"""Progress of long operations, reported to a callback that the caller registers."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ProgressUpdate:
    """The state of one step of a long operation.

    Attributes
    ----------
    description : str
        The step, such as "Reading recordings".
    completed : int
        The number of items that are done.
    total : int or None
        The number of items in the step, if it is known.
    finished : bool
        True in the last update of a step, also if the step failed or ended early.
    """

    description: str
    completed: int
    total: int | None
    finished: bool = False


type ProgressCallback = Callable[[ProgressUpdate], object]

_callback: ContextVar[ProgressCallback | None] = ContextVar("progress_callback", default=None)


@contextmanager
def observe_progress(callback: ProgressCallback) -> Iterator[None]:
    """Report the progress of every Cosmopolis function that this thread calls inside the `with` block.

    Parameters
    ----------
    callback : callable
        Called with a `ProgressUpdate` at the start of each step, after each item and at the end of the step.
        An exception that it raises cancels the operation.

    Returns
    -------
    context manager
        It registers `callback` on entry, and restores the previous one on exit.

    Raises
    ------
    Exception
        Whatever `callback` raises propagates from the observed function.
    """
    with _callback.set(callback):
        yield


def track_progress[Item](items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Return `items`, reporting each one to the registered callback. `total` defaults to the length of `items`."""
    callback = _callback.get()
    if callback is None:
        return items
    if total is None and isinstance(items, Sized):
        total = len(items)
    return _iterate_with_updates(items, description, total, callback)


def _iterate_with_updates[Item](
    items: Iterable[Item], description: str, total: int | None, callback: ProgressCallback
) -> Iterator[Item]:
    completed = 0
    try:
        callback(ProgressUpdate(description, completed, total))
        for item in items:
            yield item
            completed += 1
            callback(ProgressUpdate(description, completed, total))
    finally:
        callback(ProgressUpdate(description, completed, total, finished=True))
