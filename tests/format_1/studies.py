"""Access to the study directories that release 0.1.0 recorded. `fixtures/record.py.txt` generated them."""

import lzma
import shutil
from pathlib import Path

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
FIXTURE_NAMES = ("maze", "questions", "two_sittings", "import", "withdrawal", "killed")


def extract_study(name, parent_directory):
    """Decompress the fixture `name` into `parent_directory`, without its expected tables, and return its path."""
    ignore = shutil.ignore_patterns("tables", "*.png", "*.json")
    study_directory = shutil.copytree(FIXTURE_DIRECTORY / name, parent_directory / name, ignore=ignore)
    for path in list(study_directory.rglob("*.xz")):
        path.with_suffix("").write_bytes(lzma.decompress(path.read_bytes()))
        path.unlink()
    return study_directory
