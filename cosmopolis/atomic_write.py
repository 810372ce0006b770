"""Atomic file output: files are written to a hidden draft directory and renamed once they are complete."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from filelock import FileLock, Timeout

from cosmopolis.errors import UserError

DRAFT_PREFIX = ".unfinished-"


def validate_output_paths(paths: Iterable[Path], overwrite: bool) -> None:
    """Raise UserError if one of `paths` is a directory, or exists while `overwrite` is false."""
    existing_paths = [path for path in paths if path.exists()]
    if directories := [path for path in existing_paths if path.is_dir()]:
        raise UserError(f"{directories[0]} is a directory. Choose another name for the file.")
    if existing_paths and not overwrite:
        raise UserError(
            f"{existing_paths[0]} already exists. Choose another path, or replace it with `overwrite=True`."
        )


@contextmanager
def create_draft_directory(directory: Path) -> Iterator[Path]:
    """Yield a hidden draft directory inside `directory`. On exit, delete it and any new parent that is empty."""
    created_directories = [path for path in (directory, *directory.parents) if not path.exists()]
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except FileExistsError, NotADirectoryError:
        raise UserError(f"Cannot create {directory}: a file is in the way. Choose another path.") from None
    # Not a TemporaryDirectory: on Windows its files would keep owner-only permissions after they are moved.
    draft_directory = directory / f"{DRAFT_PREFIX}{token_hex(4)}"
    try:
        with _lock_draft_directory(draft_directory):
            draft_directory.mkdir()
            yield draft_directory
    finally:
        remove_empty_directories(created_directories)


@contextmanager
def _lock_draft_directory(draft_directory: Path, blocking: bool = True) -> Iterator[None]:
    """Mark `draft_directory` as in use, and delete it on exit. The system releases the lock if the process dies."""
    lock_path = draft_directory.with_suffix(".lock")
    lock = FileLock(lock_path)
    lock.acquire(blocking=blocking)
    try:
        yield
    finally:
        shutil.rmtree(draft_directory, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            lock_path.unlink()


def remove_abandoned_drafts(directory: Path, recursive: bool = False) -> None:
    """Delete the draft directories that killed processes left in `directory`. Those still in use are skipped."""
    pattern = ("**/" if recursive else "") + DRAFT_PREFIX + "[0-9a-f]" * 8
    for path in [*directory.glob(pattern), *directory.glob(f"{pattern}.lock")]:
        # A nested draft directory is deleted with its parent.
        if path.exists():
            with suppress(Timeout), _lock_draft_directory(path.with_suffix(""), blocking=False):
                pass


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a draft path, which atomically replaces `path` if the block raises no exception."""
    with create_draft_directory(path.parent) as draft_directory:
        yield draft_directory / path.name
        _move_file(draft_directory / path.name, path, path)


def remove_empty_directories(directories: Iterable[Path]) -> None:
    for directory in directories:
        with suppress(OSError):
            directory.rmdir()


def publish_drafts(moves: Mapping[Path, Path], draft_directory: Path, stale_paths: Iterable[Path] = ()) -> None:
    """Delete `stale_paths` and move each draft to its target. If one step fails, all are rolled back."""
    steps: list[tuple[Path | None, Path]] = [*((None, path) for path in stale_paths), *moves.items()]
    with ExitStack() as rollback:
        for index, (draft_path, target_path) in enumerate(steps):
            if target_path.exists():
                backup_path = draft_directory / f".old-{index}"
                _move_file(target_path, backup_path, target_path)
                rollback.callback(backup_path.rename, target_path)
            if draft_path is not None:
                _move_file(draft_path, target_path, target_path)
                rollback.callback(target_path.rename, draft_path)
        rollback.pop_all()


def _move_file(source_path: Path, target_path: Path, reported_path: Path) -> None:
    try:
        target_path.parent.mkdir(parents=True, exist_ok=True)
        source_path.replace(target_path)
    except PermissionError:
        raise UserError(
            f"{reported_path} cannot be written, so nothing was. If another program has it open, close it there."
        ) from None
