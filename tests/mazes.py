"""The bundled maze with custom blocks, and simulated rats and animal tracks for it."""

from importlib.resources import files

import numpy as np
import pandas as pd

from cosmopolis.models.rat.animal import Rat
from cosmopolis.study.loading import load_study
from cosmopolis.world.route import parse_route
from tests.studies import write_study

TEMPLATE = files("cosmopolis.assets") / "templates" / "maze"
MAZE_TABLES = """
[maze]
goal = "M11"
[maze.starts]
TD = { at = "F1" }
D3 = { at = "C6", facing = "east" }
near = { at = "K11", facing = "east" }
"""


def format_block(condition="training", starts='["TD"]', trials=1, extra_keys=""):
    return f'[[maze.blocks]]\ncondition = "{condition}"\nstarts = {starts}\ntrials = {trials}\n{extra_keys}\n'


def write_maze(study_directory, blocks, settings="", maze_tables=MAZE_TABLES):
    city = (TEMPLATE / "city.toml").read_text(encoding="utf-8")
    return write_study(study_directory, settings, routes=maze_tables, conditions=blocks, city=city)


def load_template():
    return load_study(str(TEMPLATE))


def run_rats(trials, seeds, camera=None, **parameters):
    """Return the normalized path length by rat and trial, negated where the goal was not reached."""
    lengths = np.empty((len(seeds), len(trials)))
    for row, seed in enumerate(seeds):
        rat = Rat(parameters, seed, camera)
        for column, trial in enumerate(trials):
            path = rat.generate_path(trial, 0)
            length = trial.city.compute_path_length(path) / trial.city.get_distances_to(trial.goal)[trial.start]
            lengths[row, column] = length if path[-1] == trial.goal else -length
    return lengths


CELL = 8.75
"""Centimetres between intersections in a maze 105 cm wide."""
SHORTEST_PATH, WEST_PATH, EAST_PATH = "F1 F11 M11", "F1 F6 A6 A11 M11", "F1 L1 L6 F6 F11 M11"
"""17, 27 and 29 moves."""


def write_animal_tracks(path, animals, group="rats", speed=17.5):
    """Write tracks in centimetres at 10 Hz. `animals` maps a name to the (condition, corners) of each trial."""
    city, rng, tables = load_template().city, np.random.default_rng(0), []
    for name, trials in animals.items():
        for number, (condition, corners) in enumerate(trials, 1):
            points = city.xy[list(parse_route(city, corners).path)] / 3 * CELL
            corner_times = np.arange(len(points)) * CELL / speed
            time = np.linspace(0, corner_times[-1], round(10 * corner_times[-1]) + 1)
            x, y = (np.interp(time, corner_times, values) + rng.uniform(-0.6, 0.6, len(time)) for values in points.T)
            label_columns = {"participant": name, "group": group, "trial": number, "condition": condition}
            tables.append(pd.DataFrame(label_columns | {"time": time, "x": x, "y": y}))
    pd.concat(tables).to_csv(path, index=False, float_format="%.3f")
    return path
