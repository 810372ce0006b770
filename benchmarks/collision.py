"""Time one frame's geometry queries at 120 Hz: `python benchmarks/collision.py [STUDY...]`.

A walker slides along the walls of each route. A frame resolves its movement, and tests the line of sight to the three
nearest landmarks. The first pass fills the caches, as a participant's first walk does, and the second reuses them.
"""

import gc
import sys
import time
from importlib.resources import files
from itertools import pairwise

import numpy as np

import cosmopolis
from cosmopolis.world.landmarks import compute_landmark_position
from cosmopolis.world.walls import Walls

STEP_LENGTH = 2.0 / 120


def list_frames(city, route, layout):
    """Return each frame's position, step and nearest landmarks. The steps point 30° to the right of the route."""
    walls, frames = Walls(city, layout), []
    landmarks = np.array([compute_landmark_position(city, site, name) for site, name in enumerate(layout) if name])
    for start, end in pairwise(city.xy[list(route.path)]):
        (x, y), angle = start.tolist(), np.arctan2(*(end - start)) + np.radians(30)
        step = (STEP_LENGTH * float(np.sin(angle)), STEP_LENGTH * float(np.cos(angle)))
        nearest = landmarks[np.hypot(*(landmarks - end).T).argsort()[:3]].tolist()
        for _ in range(int(np.hypot(*(end - start)) / STEP_LENGTH)):
            frames.append((x, y, step, nearest))
            x, y = walls.resolve_movement(x, y, *step)
    return frames


def time_frames(walls, frames):
    """Return the CPU microseconds of each frame's collision and of its lines of sight."""
    times = []
    for x, y, step, landmarks in frames:
        start = time.thread_time()
        walls.resolve_movement(x, y, *step)
        middle = time.thread_time()
        for landmark in landmarks:
            walls.has_line_of_sight(x, y, *landmark)
        times.append((middle - start, time.thread_time() - middle))
    return np.array(times) * 1e6


def main() -> None:
    gc.disable()  # The collector would otherwise traverse this script's own lists during a frame.
    for path in sys.argv[1:] or [str(files("cosmopolis.assets") / "templates" / "cosmopolis")]:
        study, passes = cosmopolis.load_study(path), ([], [])
        for name, route in list(study.routes.items())[:4]:
            frames, walls = list_frames(study.city, route, study.layouts[name]), Walls(study.city, study.layouts[name])
            for times in passes:
                times.append(time_frames(walls, frames))
        for label, times in zip(("first", "second"), map(np.concatenate, passes), strict=True):
            print(
                f"{study.settings.name}, {label} pass: collision {times[:, 0].mean():.1f} µs, sight "
                f"{times[:, 1].mean():.1f} µs; the slowest frame {times.sum(axis=1).max():.0f} µs"
            )


if __name__ == "__main__":
    main()
