"""Small studies that can be solved by hand, and a runner for the command line."""

import shutil

import pytest

from cosmopolis.cli import main
from cosmopolis.study.loading import load_study

CITY = '''
street_width = 6.0
columns = [0, 24, 48, 80]
rows = [0, 24, 48]
map = """
+-+-+-+
| | | |
+-+-+ +
|   | |
+---+-+
"""
'''
ROUTES = """
[routes]
east = "A1 A2 C2 C3 D3"
west = "D1 D3 B3 B2 A2"
"""
CONDITIONS = """
[conditions.landmark]
landmarks = ["memorization", "reproduction"]

[conditions.probe]
landmarks = ["memorization"]
"""


def write_study(study_directory, settings="", routes=ROUTES, conditions=CONDITIONS, city=CITY):
    """`settings` is TOML that goes first: top-level keys, then any tables."""
    study_directory.mkdir(parents=True, exist_ok=True)
    (study_directory / "city.toml").write_text(city, encoding="utf-8")
    (study_directory / "study.toml").write_text(f"{settings}\n{routes}\n{conditions}", encoding="utf-8")
    return study_directory


def make_study(study_directory, settings="", **toml_parts):
    return load_study(write_study(study_directory, settings, **toml_parts))


def run_command(*arguments):
    """Run the command line in this process and return its exit code. Read what it printed with `capsys`."""
    with pytest.raises(SystemExit) as exit_info:
        main([str(argument) for argument in arguments])
    return exit_info.value.code


def require_program(program):
    """Return the path of a system program, or skip the test if it is missing."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")
