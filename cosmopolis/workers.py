"""Run independent calls in this process, in worker processes or on a Dask cluster.

A call that draws random numbers receives its seed as an argument, so its result does not depend on where it runs.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from cosmopolis.errors import UserError
from cosmopolis.progress import track_progress

MIN_PARALLEL_SECONDS = 4.0
"""The single-core duration below which starting worker processes takes more time than it saves."""


@dataclass(frozen=True)
class WorkerPool:
    """Where to run a batch of calls."""

    jobs: int | None = None
    """The number of processes. None means one for each core, or no worker process if the batch is short."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers have Cosmopolis installed."""
    max_jobs: int | None = None
    """An upper limit on the number of processes, for calls that need much memory."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UserError(f"`jobs` is the number of processes and must be at least 1, got {self.jobs}.")

    def run[Result](
        self, function: Callable[..., Result], calls: Sequence[tuple], description: str, estimated_seconds: float
    ) -> list[Result]:
        """Return `function(*arguments)` for each tuple in `calls`, in order.

        `description` labels the progress updates. `estimated_seconds` is the duration of all calls on one core.
        """
        if self.scheduler:
            with _connect_to_scheduler(self.scheduler) as client:
                futures = [client.submit(_BoundCall(function, arguments), pure=False) for arguments in calls]
                return [future.result() for future in track_progress(futures, description)]
        if self.jobs == 1 or len(calls) < 2 or (self.jobs is None and estimated_seconds < MIN_PARALLEL_SECONDS):
            return [function(*arguments) for arguments in track_progress(calls, description)]
        from joblib import Parallel, cpu_count, delayed

        process_count = min(self.jobs or cpu_count(), self.max_jobs or len(calls), len(calls))
        parallel = Parallel(n_jobs=process_count, return_as="generator", max_nbytes=None)
        results = parallel(delayed(function)(*arguments) for arguments in calls)
        return list(track_progress(results, description, len(calls)))


@dataclass(frozen=True)
class _BoundCall:
    """A call that is opaque to Dask, which would otherwise search every tuple and list in `arguments` for tasks."""

    function: Callable[..., Any]
    arguments: tuple

    def __call__(self) -> Any:
        return self.function(*self.arguments)


@contextmanager
def _connect_to_scheduler(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise UserError(
            "`scheduler` needs Dask. Install Cosmopolis with the extra `dask`: see docs/installation.md."
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, and that the scheduler is running."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise UserError(f"The scheduler at {address} has no workers. Start one: dask worker {address}") from None
        yield client
