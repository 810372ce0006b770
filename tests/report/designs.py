"""A study with two groups, two sittings, a trial factor, every kind of figure and a plugin."""

import cosmopolis
from tests.studies import write_study
from tests.tasks.examples import FAST_MOTION

CITY = "street_width = 6\ncolumns = [0, 20, 40, 60]\nrows = [0, 20, 40, 60]"
PLUGIN = '''
from cosmopolis import Column, Figure, Score, Task


class Tap(Task):
    """Confirms as soon as possible."""

    task_name = "tap"
    columns = {"delay": Column("number", "s", "The time to the press.")}
    scores = (Score("delay", "median", ("delay",), "s", "The median delay."),)
    figure = Figure("distribution", ("delay",))

    def run(self, context):
        yield from context.show_instructions("Press now.")
        context.record_response(delay=context.rng.gamma(4, 0.1))
'''
BLOCKS = """
[routes]
tour = "A1 A4 D4 D1 A1"
east = "A1 A2 C2 C3"

[[blocks]]
name = "learning"
sittings = [1]
tasks = [{ task = "follow", route = "east" }, { task = "explore", start = "A1", time_limit = 12 }]

[[blocks]]
name = "shortcuts"
order = "shuffled"
trials = [
  { start = "A2", goal = "D3", side = "across" }, { start = "C4", goal = "B1", side = "across" },
  { start = "A3", goal = "C4", side = "corner" }, { start = "D2", goal = "B1", side = "corner" },
]
tasks = [
  { task = "go_to", start = "$start", goal = "$goal", route = "tour", time_limit = 40 },
  { task = "point", target = "$start" },
]

[[blocks]]
name = "detour"
sittings = [1]
tasks = [{ task = "go_to", start = "A2", goal = "D2", facing = "east", closed = ["B2 C2"] }]

[[blocks]]
name = "knowledge"
sittings = [1]
repetitions = 2
tasks = [
  { task = "recognize", route = "east" },
  { task = "recall_direction", route = "east" },
  { task = "order_landmarks", route = "east" },
  { task = "place_on_map", route = "east" },
  { task = "estimate_distance", at = "A1", target = "C3" },
  { task = "jrd", standing = "A1", facing = "A2", target = "C3" },
  { task = "tap" },
]
"""
SETTINGS = """
groups = ["young", "old"]
plugins = ["tap.py"]
breaks = { every = 6, seconds = 1 }
schedule = { sittings = 2 }
"""
ERRORS = {
    "young": {"angle_error": 15, "distance_error": 0.15, "lapse_rate": 0.1},
    "old": {"angle_error": 45, "distance_error": 0.4, "lapse_rate": 0.4},
}


def record_design(study_directory, group_size):
    write_study(study_directory, SETTINGS + FAST_MOTION, "", BLOCKS, CITY)
    (study_directory / "tap.py").write_text(PLUGIN, encoding="utf-8")
    for group, errors in ERRORS.items():
        for code in (f"{group}{number}" for number in range(1, group_size + 1)):
            for options in ({"group": group}, {"resume": True}):
                cosmopolis.run(
                    study_directory, code, autopilot="survey", parameters=errors, fast=True, frame_rate=10, **options
                )
    return study_directory
