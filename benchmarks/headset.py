"""Benchmark the headset path on Monado. First run `.ci/monado build` and `uv pip install --no-deps panda3d-openxr`.

    python -m benchmarks.headset                 compare with panda3d-openxr and a baseline loop; takes 2 minutes
    python -m benchmarks.headset SCENE MINUTES   time one session of that length, its parts, and the baseline loop

The baseline loop makes only a frame's OpenXR calls. SCENE is `city`, or `empty` for the same session with no city or
panel to render. Without a GPU, software rendering evicts the CPU caches in every frame, which slows all other code.

In the comparison, each client renders an empty scene without multisampling, at the runtime's recommended size, and has
a window of 640 × 360. Cosmopolis also runs a full session, with controller input, recording and the console.
"""

import json
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from itertools import count
from math import sin
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import cosmopolis
from benchmarks.long_sessions import format_frame_times, lengthen_study
from tests import monado
from tests.recording_monitor import RecordingMonitor

ROUND_COUNT = 3
RIG = "[headset]\nmultisamples = 0\n[console]\nsize = [640, 360]\n"


def time_first_frame(screen: Any, study: Path, participant: str, display: str) -> float:
    """Return the seconds from starting the command to its second frame, when the first has been rendered."""
    start = time.time()
    options = ("--participant", participant, "--display", display)
    process = screen.start_python(
        "-m", "cosmopolis", "run", study, *options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    monitor = RecordingMonitor(process, study, participant)
    monitor.wait_for_new_frames()
    process.terminate()
    process.wait()
    with closing(sqlite3.connect(monitor.path)) as database:
        utc = json.loads(database.execute("SELECT value FROM header WHERE key = 'utc'").fetchone()[0])
        second_frame_time = database.execute("SELECT time FROM frames WHERE frame = 2").fetchone()[0]
    return float(datetime.fromisoformat(utc).timestamp() + second_frame_time - start)


def simulate_wearer(wearer: monado.Wearer) -> None:
    """Turn the head, push the thumbstick, and pull the trigger periodically to confirm each panel."""
    with suppress(OSError):
        for step in count():
            wearer.set_head_pose(heading=20 * sin(step / 10))
            wearer.set_thumbstick(0, step % 100 > 10)
            wearer.set_trigger(step % 14 < 2)
            time.sleep(0.05)


@contextmanager
def open_monado_study() -> Iterator[tuple[Any, Path]]:
    with TemporaryDirectory() as temporary_directory, monado.start_monado(validate=False) as (screen, wearer, _):
        study = cosmopolis.new_study(Path(temporary_directory) / "study")
        (study / "rig.toml").write_text(RIG, encoding="utf-8")
        threading.Thread(target=simulate_wearer, args=(wearer,), daemon=True).start()
        yield screen, study


def run_client(screen: Any, *arguments: object) -> dict[str, Any]:
    client = screen.start_python("-m", "benchmarks.headset_clients", *arguments, stdout=subprocess.PIPE)
    return json.loads(client.communicate()[0].splitlines()[-1])


def run_comparison() -> dict[str, Any]:
    results: dict[str, Any] = {"reference": [], "cosmopolis": [], "baseline": []}
    with open_monado_study() as (screen, study):
        for number in range(ROUND_COUNT):
            results["reference"].append(run_client(screen, "run_reference"))
            results["cosmopolis"].append(run_client(screen, "run_cosmopolis", study, f"A{number}"))
            results["baseline"].append(run_client(screen, "run_baseline", study, "empty"))
        (study / "rig.toml").write_text("[screen]\nsize = [1280, 720]", encoding="utf-8")
        for display in ("headset", "desktop"):
            results[display] = [time_first_frame(screen, study, f"{display}{n}", display) for n in range(5)]
    return results


def run_long_session(scene: str, minutes: str) -> dict[str, Any]:
    with open_monado_study() as (screen, study):
        if int(minutes) > 30:
            lengthen_study(study)
        session = run_client(screen, "run_long", study, scene, minutes)
        return session | {name: run_client(screen, f"run_{name}", study, scene) for name in ("parts", "baseline")}


def print_comparison() -> None:
    results = monado.run_script(__spec__.name, "run_comparison")

    def concatenate_times(client: str, measure: str) -> np.ndarray:
        return np.concatenate([run[measure] for run in results[client]])

    print(format_frame_times("Frame overhead", concatenate_times("cosmopolis", "overhead")))
    print(format_frame_times("Baseline loop of OpenXR calls", concatenate_times("baseline", "overhead")))
    for name, measure in (("median", np.median), ("mean", np.mean)):
        cosmopolis_ms, baseline_ms, reference_ms = (
            1000 * measure(concatenate_times(client, "total")) for client in ("cosmopolis", "baseline", "reference")
        )
        print(
            f"Main thread per frame, {name}: {cosmopolis_ms:.2f} ms, "
            f"{cosmopolis_ms / reference_ms:.2f} of panda3d-openxr's {reference_ms:.2f} ms; "
            f"the baseline loop {baseline_ms:.2f} ms, {baseline_ms / reference_ms:.2f} of it"
        )
    for display in ("headset", "desktop"):
        print(f"First frame on the {display}, median of 5: {np.median(results[display]):.2f} s after the command")


def print_session(scene: str, minutes: str) -> None:
    results = monado.run_script(__spec__.name, "run_long_session", scene, minutes)
    print(format_frame_times("Frame overhead", results["overhead"]))
    for number, third in enumerate(np.array_split(results["overhead"], 3), 1):
        print(format_frame_times(f"Third {number}", third))
    print("Memory in MiB, each minute:", " ".join(f"{size:.0f}" for size in results["memory"]))
    print("Parts, in µs:", ", ".join(f"{name} {1e6 * cost:.0f}" for name, cost in results["parts"].items()))
    print(format_frame_times("Baseline loop of OpenXR calls", results["baseline"]["overhead"]))


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            print_comparison()
        case ["city" | "empty" as scene, minutes]:
            print_session(scene, minutes)
        case [name, *arguments]:  # The child process in Monado's network namespace.
            print(json.dumps(globals()[name](*arguments)))
