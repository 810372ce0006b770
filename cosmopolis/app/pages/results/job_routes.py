"""The jobs of each study: at most one of each name, shared by all tabs."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import mkdtemp
from threading import Lock
from typing import Any

from starlette.requests import Request

import cosmopolis
from cosmopolis.app.pages.results.jobs import Job
from cosmopolis.app.routing import create_json_route, get_study_directory, get_workspace

_jobs: dict[tuple[Path, str], Job] = {}
_lock = Lock()


def start_job(request: Request, name: str, prepare_operation: Callable[[Path], Callable[[], Any]]) -> None:
    """Start the operation that `prepare_operation` returns when it is given the job's scratch directory."""
    study_directory, server = get_study_directory(request), request.app.state.server
    with _lock:
        if (job := _jobs.get((study_directory, name))) and job.is_running:
            raise cosmopolis.UserError(f"The {name} is already running. Wait for it, or cancel it.")
        scratch_directory = Path(mkdtemp(prefix="cosmopolis-job-"))
        try:
            operation = prepare_operation(scratch_directory)
            _jobs[study_directory, name] = Job(
                operation, get_workspace(request), study_directory, scratch_directory, lambda: server.is_stopping
            )
        except BaseException:
            shutil.rmtree(scratch_directory, ignore_errors=True)
            raise


def discard_jobs(study_directory: Path, names: Iterable[str]) -> None:
    """Cancel the jobs with `names`, and forget their results."""
    with _lock:
        for name in names:
            if job := _jobs.get((study_directory, name)):
                job.cancel_operation()
                if job.status["state"] != "cancelled":
                    del _jobs[study_directory, name]


def _list_jobs(request: Request, _: dict[str, Any]) -> dict[str, Any]:
    study_directory = get_study_directory(request)
    return {name: job.status for (directory, name), job in _jobs.copy().items() if directory == study_directory}


def _cancel_job(request: Request, body: dict[str, Any]) -> None:
    if job := _jobs.get((get_study_directory(request), str(body.get("name")))):
        job.cancel_operation()


ROUTES = [create_json_route("/results/jobs", _list_jobs), create_json_route("/results/cancel", _cancel_job)]
