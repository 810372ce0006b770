"""Render the README's picture of the report: the first row of the finding and one map, for a simulated group.

Usage: python analysis/report_picture.py docs/images
"""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import cosmopolis

PARTICIPANT_COUNT = 16
DPI = 160


def draw_picture(output_directory: Path) -> None:
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as temporary_directory:
        study = cosmopolis.new_study(Path(temporary_directory) / "study")
        for number in range(1, PARTICIPANT_COUNT + 1):
            parameters = {"w": rng.lognormal(-4, 0.8), "u": 0.05, "s": rng.lognormal(1.2, 0.4)}
            cosmopolis.run(
                study, f"S{number:02}", autopilot="sequence2", parameters=parameters, fast=True, frame_rate=10
            )
        figures = cosmopolis.draw_figures(study, "sequence2")

    images = []
    for figure in (figures["finding"], figures["map r2"]):
        figure.savefig(buffer := io.BytesIO(), dpi=DPI)
        images.append(np.asarray(Image.open(buffer).convert("RGB")))
    # The second row of the finding is latencies and ratings, which an autopilot does not vary.
    finding, maps = images
    first_row_end = round((1 - figures["finding"].axes[0].get_position().y0) * len(finding) + 0.3 * DPI)
    images = [finding[:first_row_end], finding[-round(0.32 * DPI) :], maps]
    output_directory.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.vstack(images)).save(output_directory / "report.png", optimize=True)


if __name__ == "__main__":
    draw_picture(Path(sys.argv[1]))
