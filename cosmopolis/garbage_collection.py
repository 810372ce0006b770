"""A setting of the garbage collector for batch work that keeps most of the objects that it creates."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATION_THRESHOLD = 200_000


@contextmanager
def defer_garbage_collection() -> Iterator[None]:
    """Collect a hundred times less often, as a context manager or decorator. Each collection then takes longer."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_ALLOCATION_THRESHOLD)
    try:
        yield
    finally:
        if thresholds[0] != _ALLOCATION_THRESHOLD:  # An overlapping call in another thread restores its own.
            gc.set_threshold(*thresholds)
