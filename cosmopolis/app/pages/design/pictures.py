"""First-person pictures, rendered in a child process so that a graphics failure cannot end the server."""

import multiprocessing
import os
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import cosmopolis

RENDER_TIMEOUT = 120.0
"""Seconds. A large town takes long to build without a graphics card."""

_lock = Lock()


def render_picture(directory: Path, texts: dict[str, str], **view: Any) -> bytes:
    """Return the PNG of `ViewRenderer.render_png(**view)` for a draft. After a failure, a new process is started."""
    with _lock:
        try:
            return _get_executor().submit(_render_in_child, directory, texts, view).result(RENDER_TIMEOUT)
        except BrokenExecutor, TimeoutError:
            _get_executor().kill_workers()
            _get_executor.cache_clear()
            raise cosmopolis.UserError(
                "The renderer failed or timed out. Your edits are not affected. Choose the spot again to retry."
            ) from None


@cache
def _get_executor() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_parent_monitor)


def _start_parent_monitor() -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    Thread(target=exit_with_parent, daemon=True).start()


@cache
def _get_renderer() -> cosmopolis.ViewRenderer:
    return cosmopolis.ViewRenderer()


def _render_in_child(directory: Path, texts: dict[str, str], view: dict[str, Any]) -> bytes:
    return _get_renderer().render_png(cosmopolis.StudyDraft(directory, base_texts=texts).build_study(), **view)
