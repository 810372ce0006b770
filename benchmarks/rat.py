"""Measure the rat navigator's learning and run time on the bundled maze.

`python benchmarks/rat.py` prints every figure of docs/maze.md, over 50 seeds.
"""

from dataclasses import replace
from importlib.resources import files
from time import perf_counter

import numpy as np

import cosmopolis
from cosmopolis.models.rat.animal import Rat
from cosmopolis.models.rat.perception import compute_exact_sightings
from cosmopolis.render.rat_camera import open_rat_camera
from cosmopolis.study.schedule import plan_trials
from cosmopolis.study.walks import close_corridors

SEEDS = range(50)


def run_rats(trials, parameters, camera=None, seeds=SEEDS):
    """Return normalized length and arrival by seed and trial, and the seconds that each seed took."""
    lengths, arrived, seconds = [], [], []
    for seed in seeds:
        start_time = perf_counter()
        rat = Rat(parameters, seed, camera)
        walks = [(trial, rat.generate_path(trial, 0)) for trial in trials]
        seconds.append(perf_counter() - start_time)
        lengths.append(
            [t.city.compute_path_length(path) / t.city.get_distances_to(t.goal)[t.start] for t, path in walks]
        )
        arrived.append([path[-1] == trial.goal for trial, path in walks])
    return np.array(lengths), np.array(arrived), np.array(seconds)


def print_summary(label, trials, parameters, camera=None, seeds=SEEDS):
    lengths, arrived, seconds = run_rats(trials, parameters, camera, seeds)
    print(
        f"{label:36} first {lengths[:, 1].mean():.2f}, last five {lengths[:, -17:-12].mean():.2f}, "
        f"tests {lengths[:, -12:].mean():.2f} ({arrived[:, -12:].sum()} of {arrived[:, -12:].size} arrive); "
        f"a seed: mean {seconds.mean():.3f} s, slowest {seconds.max():.3f} s"
    )


def print_camera_accuracy(camera, city):
    pairs = [
        (measured, exact)
        for node in range(city.node_count)
        for direction in range(4)
        for measured, exact in zip(
            camera(city, node, direction), compute_exact_sightings(city, node, direction), strict=True
        )
        if exact
    ]
    measured, exact = np.array([pair for pair in pairs if pair[0]]).transpose(1, 2, 0)
    bearing, distance = np.abs(measured[0] - exact[0]), np.abs(measured[1] / exact[1] - 1)
    print(
        f"  it finds {measured.shape[1]} of {len(pairs)} landmarks in view; error in bearing: median "
        f"{np.median(bearing):.2f}, largest {bearing.max():.1f} degrees; "
        f"in distance: median {np.median(distance):.1%}, largest {distance.max():.0%}"
    )


def main():
    study = cosmopolis.load_study(str(files("cosmopolis.assets") / "templates" / "maze"))
    trials = plan_trials(study, 1)
    print(f"First call, which loads or compiles the place cells: {run_rats(trials, {}, seeds=[50])[2][0]:.2f} s")
    print_summary("Exact geometry (target 0.5 s a seed)", trials, {})
    print_summary("actor_rate = 0", trials, {"actor_rate": 0})
    with open_rat_camera("rat", {"camera": 1}) as camera:
        print_summary("camera = 1", trials, {"camera": 1}, camera)
        print_camera_accuracy(camera, study.city)
    for corridor in ("F6 F7", "F8 F9"):
        closed = replace(trials[1], city=close_corridors(study.city, (corridor,)))
        lengths, arrived, _ = run_rats(trials[:21] + [closed] * 20, {})
        print(
            f"{corridor} closed after training: first {lengths[:, 21].mean():.2f}, last five "
            f"{lengths[:, -5:].mean():.2f} ({arrived[:, 21:].sum()} of {arrived[:, 21:].size} arrive)"
        )
    print_summary("400 training trials", trials[:1] + trials[1:2] * 400 + trials[21:], {}, seeds=range(10))


if __name__ == "__main__":
    main()
