"""File locks on a study's participants. The operating system releases a lock when its process exits."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from cosmopolis.errors import UserError
from cosmopolis.labels import normalize_label

LOCK_DIRECTORY = ".locks"


def get_lock_name(code: str) -> str:
    """Return the file name of a participant's lock. It is a digest, so that no lock file contains a code."""
    return f"{sha256(normalize_label(code).encode()).hexdigest()[:16]}.lock"


def _get_lock_path(study_directory: Path, name: str) -> Path:
    return study_directory / "participants" / LOCK_DIRECTORY / name


def _create_lock(study_directory: Path, name: str) -> BaseFileLock:
    path = _get_lock_path(study_directory, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path)


def lock_enrolment(study_directory: Path) -> BaseFileLock:
    """Return the lock that serializes the assignment of counterbalancing rows and file names."""
    return _create_lock(study_directory, "_enrolment.lock")


@contextmanager
def lock_participant(study_directory: Path, code: str) -> Iterator[None]:
    """Acquire exclusive write access to the recordings of `code`, or raise UserError without waiting."""
    lock = _create_lock(study_directory, get_lock_name(code))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"{code} is being run right now. Wait until that session has stopped; `resume=True` then continues it."
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_running(study_directory: Path, code: str) -> bool:
    if not _get_lock_path(study_directory, get_lock_name(code)).exists():
        return False
    try:
        with lock_participant(study_directory, code):
            return False
    except UserError:
        return True
    except OSError:  # No session can be recording into a read-only directory.
        return False
