import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from tests.pictures import find_differing_pixels

CHECKOUT = Path(__file__).parents[2]


def read_pixels(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def test_the_readmes_picture_is_what_the_script_draws(tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "analysis" / "report_picture.py", tmp_path], check=True)
    generated, committed = (read_pixels(directory / "report.png") for directory in (tmp_path, CHECKOUT / "docs/images"))
    remedy = "Run: python analysis/report_picture.py docs/images"
    assert generated.shape == committed.shape, remedy
    # The tolerance allows for an interval's end moving by a few pixels with another processor's rounding.
    assert find_differing_pixels(generated, committed, tolerance=32).mean() < 0.001, remedy
