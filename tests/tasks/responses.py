"""Small studies of response tasks, run by an autopilot whose errors a test sets."""

from functools import partial
from unittest.mock import patch

import cosmopolis
from cosmopolis.session.autopilot import Autopilot, ResponseNoise
from tests.sessions import ViewRecorder, run_participant
from tests.studies import write_study
from tests.tasks.examples import FAST_MOTION, format_block

GRID = "street_width = 6\ncolumns = [0, 20, 40, 60]\nrows = [0, 20, 40, 60]"
TOUR = """
[routes]
tour = "D2 D3 C3 C1"

[landmarks.place]
D2 = "bell"
D3 = "clock"
C3 = ["tree", "lion"]
"C3 C2" = "well"
C2 = "apple"
C1 = "statue"
"""
"""It turns left at D3 and at C3, and goes straight at C2."""


def write_response_study(study_directory, tasks, city=GRID, tables=TOUR, block_keys=""):
    return write_study(study_directory, FAST_MOTION, tables, format_block(tasks, extra_keys=block_keys), city)


def run_responses(study_directory, tasks, **study_parts):
    """Run one participant who makes no error, and return the study's tables and every view."""
    write_response_study(study_directory, tasks, **study_parts)
    recorder = ViewRecorder()
    with patch("tests.sessions.Autopilot", partial(Autopilot, noise=ResponseNoise(0.0, 0.0, 0.0))):
        run_participant(study_directory, rate=10, screen=recorder)
    return cosmopolis.read_tables(study_directory), recorder.views


def get_scores(tables, task):
    scores = tables["scores"]
    return scores[scores["task"] == task].set_index("score")["value"].to_dict()
