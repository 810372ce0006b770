import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

CHECKOUT = Path(__file__).parents[2]


def read_thumbnail(path):
    with Image.open(path) as image:
        return np.asarray(image.resize((40, 25), Image.Resampling.BOX), float)


def test_the_manuals_pictures_are_what_the_script_draws(tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "analysis" / "city_pictures.py", tmp_path, "0.25"], check=True)
    thumbnails = {path.name: read_thumbnail(path) for path in tmp_path.iterdir()}
    assert len(thumbnails) == 5
    for name, thumbnail in thumbnails.items():
        difference = np.abs(thumbnail - read_thumbnail(CHECKOUT / "docs" / "images" / name))
        assert difference.mean() < 6, name
        assert difference.max() < 100, name  # The mean alone misses a small feature, such as a landmark.
    assert np.abs(thumbnails["street_landmarks.jpg"] - thumbnails["street_probe.jpg"]).max() > 60
