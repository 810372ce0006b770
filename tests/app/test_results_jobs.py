"""A job that fails, dies or ignores its cancellation leaves no file behind."""

import os
import signal
import tempfile
import time
from functools import partial

import pytest

from cosmopolis.app.pages.results import jobs
from cosmopolis.app.workspace import Workspace
from cosmopolis.atomic_write import write_atomically
from cosmopolis.errors import UserError
from cosmopolis.progress import track_progress


def write_draft(study_directory, fault):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with write_atomically(study_directory / "report.html") as draft_path:
        draft_path.write_text("P01")
        os.close(tempfile.mkstemp()[0])
        if fault == "error":
            raise UserError("`models` is unknown.")
        if fault == "crash":
            os._exit(1)
        for seconds in track_progress([0, 60], "Writing"):
            time.sleep(seconds)


@pytest.mark.parametrize(
    ("fault", "state", "message"),
    [("error", "failed", "“models” is unknown."), ("crash", "failed", "ended unexpectedly"), ("hang", "cancelled", "")],
)
def test_an_unfinished_job_leaves_no_draft_or_scratch_file(root, tmp_path, monkeypatch, fault, state, message):
    monkeypatch.setattr(jobs, "CANCEL_TIMEOUT", 0.2)
    (scratch_directory := tmp_path / "scratch").mkdir()
    operation = partial(write_draft, root, fault)
    job = jobs.Job(operation, Workspace(root, tmp_path / "state"), root, scratch_directory, lambda: False)
    deadline = time.monotonic() + 60
    while job.is_running:
        assert time.monotonic() < deadline
        if job.status["progress"] == {"description": "Writing", "completed": 1, "total": 2}:
            assert len(list(scratch_directory.iterdir())) == len(list(root.rglob("report.html"))) == 1
            job.cancel_operation()
        time.sleep(0.02)
    assert job.status["state"] == state
    assert message in str(job.status.get("problems"))
    assert list(root.iterdir()) == []
    assert not scratch_directory.exists()
