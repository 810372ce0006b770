import subprocess
import sys

import numpy as np

from tests.analysis.test_city_pictures import CHECKOUT, read_thumbnail


def test_the_pictures_of_irregular_towns_are_what_the_script_draws(tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "analysis" / "town_pictures.py", tmp_path, "0.2"], check=True)
    for name in ("old_town.jpg", "barrier_and_arena.jpg"):
        difference = np.abs(read_thumbnail(tmp_path / name) - read_thumbnail(CHECKOUT / "docs" / "images" / name))
        assert difference.mean() < 6, f"{name} is outdated. Run: python analysis/town_pictures.py docs/images"
