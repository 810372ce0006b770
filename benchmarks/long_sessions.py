"""Study set-up and result formatting for the frame-time benchmarks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np


def lengthen_study(study: Path) -> None:
    """Make the bundled study last over an hour."""
    settings = study / "study.toml"
    text = settings.read_text(encoding="utf-8")
    settings.write_text(text.replace("viewings = 2", "viewings = 5"), encoding="utf-8")


def format_frame_times(name: str, seconds: Sequence[float] | np.ndarray) -> str:
    median, percentile_99, maximum = 1000 * np.percentile(seconds, (50, 99, 100))
    percentiles = f"median {median:.3f} ms, 99th percentile {percentile_99:.3f} ms, max {maximum:.1f} ms"
    return f"{name}: {percentiles} ({len(seconds)} frames)"
