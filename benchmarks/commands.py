"""Time every command and its API call on a small input, a typical one, and one ten times as large.

    python benchmarks/commands.py [NAME...]      (all of them take about 25 minutes)
    python benchmarks/commands.py --released PYTHON [NAME...]

With `--released`, PYTHON is the interpreter of an installation of an earlier release. That release records the inputs,
and each command is timed in both, with the same models.

The inputs are generated: cities of 4 × 4, 7 × 7 and 22 × 22 with 2, 8 and 80 generated routes; 3, 30 and 300
simulated participants, recorded at 10 Hz; routes of 2, 6 and 60 moves for the videos. A command is timed in a new
process. Its API call is timed in this one, after a first call on the small input has loaded the imports.
"""

import argparse
import os
import pickle
import shutil
import subprocess
import sys
import time
import warnings
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib import Parallel, delayed

import cosmopolis

SCRIPT_PATH = Path(__file__).resolve()
SIZES = {"small": (4, 2, 3, 2), "typical": (7, 8, 30, 6), "ten times": (22, 80, 300, 60)}
CONDITIONS = '[conditions.landmark]\n[conditions.probe]\nlandmarks = ["memorization"]\n'
FAST = {"autopilot": "paper", "fast": True}
output_names = (f"out{number}" for number in count())

# The command line and the equivalent API call of each job. `d` is the design, `g` the recorded group, `v` the
# study for videos, `t` a table of tracks, `n` the number of participants, `r` that of routes, `o` a new output name.
JOBS = {
    "--help": ("--help", None),
    "new": ("new {o}", lambda o, **_: cosmopolis.new_study(o)),
    "check": ("check {d}", lambda d, o, **_: cosmopolis.check_study(d).draw_map().savefig(f"{o}.png")),
    "routes": ("routes {d} --moves 6 --turns 3 --count {r}", lambda d, r, **_: cosmopolis.generate_routes(d, r, 6, 3)),
    "preview": ("preview {d} --png {o}.png", lambda d, o, **_: cosmopolis.preview(d, png=f"{o}.png")),
    "devices": (
        "devices {d} --display none --seconds 0.2",
        lambda d, **_: cosmopolis.check_devices(d, display="none", seconds=0.2),
    ),
    "run": ("run {d} --participant {o} --autopilot paper --fast", lambda d, o, **_: cosmopolis.run(d, o, **FAST)),
    "status": ("status {g}", lambda g, **_: cosmopolis.status(g)),
    "export": ("export {g} --out {o}", lambda g, o, **_: cosmopolis.export(g, o)),
    "export parquet": (
        "export {g} --out {o} --format parquet",
        lambda g, o, **_: cosmopolis.export(g, o, format="parquet"),
    ),
    "export bids": ("export {g} --out {o} --format bids", lambda g, o, **_: cosmopolis.export(g, o, format="bids")),
    "import": ("import {o} {t}", lambda o, t, **_: cosmopolis.import_tracks(o, [t])),
    "simulate": (
        "simulate {g} --participants {n} --out {o}",
        lambda g, n, o, **_: cosmopolis.simulate(g, participants=n, out=o),
    ),
    "fit": ("fit {g} --out {o}", lambda g, o, **_: cosmopolis.fit(g, out=o)),
    "fit full": ("fit {g} --model full --out {o}", lambda g, o, **_: cosmopolis.fit(g, "full", out=o)),
    "recover": ("recover {d}", lambda d, **_: cosmopolis.recover(d)),
    "power": ("power {d} --parameter w --difference 1", lambda d, **_: cosmopolis.power(d, 1, parameter="w")),
    "report": ("report {g} --out {o}.html", lambda g, o, **_: cosmopolis.write_report(g, f"{o}.html")),
    "replay": (
        "replay {v} --participant P --trial 1 --video {o}.mp4 --frame-rate 2",
        lambda v, o, **_: cosmopolis.replay(v, "P", 1, video=f"{o}.mp4", frame_rate=2),
    ),
    "movie": (
        "movie {v} --route r1 --out {o}.mp4 --frame-rate 2",
        lambda v, o, **_: cosmopolis.write_movie(v, "r1", f"{o}.mp4", frame_rate=2),
    ),
    "withdraw": ("withdraw {g} --participant P1", lambda g, **_: cosmopolis.withdraw(g, "P1")),
    "demo": ("demo {o}", lambda o, **_: cosmopolis.demo(o)),
}
FIXED_SIZE_JOBS = ("--help", "new", "demo")


def write_design(study_directory: Path, grid_size: int, route_count: int, move_count: int) -> Path:
    study_directory.mkdir()
    grid = list(range(0, 19 * grid_size, 19))
    (study_directory / "city.toml").write_text(f"columns = {grid}\nrows = {grid}", encoding="utf-8")
    (study_directory / "study.toml").write_text("", encoding="utf-8")
    generated_routes = cosmopolis.generate_routes(
        study_directory, route_count, move_count, move_count // 3, seed=11
    ).itertuples()
    text = (
        "seed = 11\n[routes]\n"
        + "".join(f'{route.route} = "{route.corners}"\n' for route in generated_routes)
        + CONDITIONS
    )
    (study_directory / "study.toml").write_text(text, encoding="utf-8")
    return study_directory


def make_inputs(name: str) -> dict[str, object]:
    grid_size, route_count, participant_count, move_count = SIZES[name]
    name = name.replace(" ", "-")
    group = write_design(Path(f"group-{name}"), 7, 8, 10)
    w_values = np.exp(np.random.default_rng(participant_count).normal(-2.5, 1, participant_count)).tolist()
    Parallel(-1)(
        delayed(cosmopolis.run)(
            group.resolve(), f"P{n}", autopilot="sequence2", parameters={"w": w}, fast=True, frame_rate=10
        )
        for n, w in enumerate(w_values)
    )
    video = write_design(Path(f"video-{name}"), 22, 1, move_count)
    cosmopolis.run(video, "P", parameters={"w": 1e-6}, frame_rate=10, **FAST)
    tracks = Path(f"tracks-{name}.csv")
    with tracks.open("w", encoding="utf-8") as file:
        file.write("participant,trial,time,x,y\n")
        for participant_index, trial in np.ndindex(participant_count, 8):
            file.writelines(
                f"P{participant_index},{trial + 1},{t / 10},{t / 9:.3f},{19 * (trial % 7)}\n" for t in range(900)
            )
    design = write_design(Path(f"design-{name}"), grid_size, route_count, 6 if grid_size < 7 else 10)
    return {"d": design, "g": group, "v": video, "t": tracks, "n": participant_count, "r": route_count}


def prepare_arguments(job: str, inputs: dict[str, object]) -> dict[str, object]:
    for output_path in Path().glob("out*"):
        shutil.rmtree(output_path) if output_path.is_dir() else output_path.unlink()
    output_name = next(output_names)
    if job == "import":
        shutil.copytree(str(inputs["g"]), output_name, ignore=shutil.ignore_patterns("participants"))
    return inputs | {"o": output_name}


def time_command(command_line: str, python: str = sys.executable) -> str:
    start = time.perf_counter()
    with subprocess.Popen([python, "-m", "cosmopolis", *command_line.split()], stdout=subprocess.DEVNULL) as child:
        assert child.wait() == 0, command_line
    return f"{time.perf_counter() - start:.2f}"


def main(jobs: list[str]) -> None:
    warnings.simplefilter("ignore", cosmopolis.DataWarning)
    inputs = {name: make_inputs(name) for name in SIZES}
    print(f"| Command / API, in seconds | {' | '.join(SIZES)} |\n|---|---|---|---|")
    for job in jobs:
        command_line, call = JOBS[job]
        cells = []
        for name in ["typical"] if job in FIXED_SIZE_JOBS else SIZES:
            cell = time_command(command_line.format(**prepare_arguments(job, inputs[name])))
            if call:
                if name == "small":
                    call(**prepare_arguments(job, inputs[name]))
                arguments, start = prepare_arguments(job, inputs[name]), time.perf_counter()
                call(**arguments)
                cell += f" / {time.perf_counter() - start:.2f}"
            cells.append(cell)
        print(f"| `{job}` | {' | '.join(['', *cells, ''] if job in FIXED_SIZE_JOBS else cells)} |", flush=True)


def compare_with_release(released_python: Path, jobs: list[str]) -> None:
    """Print the release's seconds, this checkout's, and their ratio."""
    script = (
        f"import pickle, runpy, sys; make_inputs = runpy.run_path({str(SCRIPT_PATH)!r})['make_inputs']; "
        "pickle.dump(make_inputs(sys.argv[1]), sys.stdout.buffer)"
    )
    print("| Command | Input | Release (s) | Checkout (s) | Ratio |\n|---|---|---|---|---|")
    for name in ("typical", "ten times"):
        inputs = pickle.loads(subprocess.check_output([released_python, "-c", script, name]))
        for job in jobs:
            command_line = JOBS[job][0] + " --model paper --model sequence2" * (job == "report")
            before, after = (
                float(time_command(command_line.format(**prepare_arguments(job, inputs)), python))
                for python in (str(released_python), sys.executable)
            )
            print(f"| `{job}` | {name} | {before:.2f} | {after:.2f} | {before / after:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("jobs", nargs="*", metavar="NAME")
    parser.add_argument("--released", type=lambda path: Path(path).absolute(), metavar="PYTHON")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        if options.released:
            compare_with_release(options.released, options.jobs or ["report", "status", "export", "replay", "check"])
        else:
            main(options.jobs or list(JOBS))
