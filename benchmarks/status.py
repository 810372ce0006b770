"""Time the `status` command beside another installation, on the same recordings.

    python benchmarks/status.py OTHER_PYTHON

OTHER_PYTHON is the interpreter of the installation to compare with, such as release 0.1.0. It records the sittings, so
that both can read them: the typical study of commands.py at 10 Hz. Six are recorded by the frame loop, and the others
are copies with their own codes and counterbalancing rows. Each figure is the best of five new processes, run in turns.
The floor is this installation's command on a study without participants, plus one bare SQL scan of every frame.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from commands import write_design

from cosmopolis.participants.codes import format_file_name

RECORDED_COUNT = 6
REPETITION_COUNT = 5


def run_command(python: str, study_directory: Path, command: str, *options: str) -> tuple[float, str]:
    """Return the seconds that a command takes, and its output."""
    start = time.perf_counter()
    arguments = [python, "-m", "cosmopolis", command, ".", *options]
    output = subprocess.run(arguments, cwd=study_directory, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, output


def add_participants(python: str, study_directory: Path, participant_count: int) -> None:
    """Record or copy sittings until the study has `participant_count` participants."""
    paths = [study_directory / "participants" / format_file_name(f"P{n + 1:03}", 1) for n in range(participant_count)]
    for index, path in enumerate(paths):
        code = f"P{index + 1:03}"
        if path.exists():
            continue
        if index < RECORDED_COUNT:
            options = f"--participant {code} --autopilot sequence2 --set w={0.02 * 1.7**index} --fast --frame-rate 10"
            run_command(python, study_directory, "run", *options.split())
            continue
        shutil.copy(paths[index % RECORDED_COUNT], path)
        values = {"participant": code, "row": index + 1, "identity": str(uuid4())}
        with closing(sqlite3.connect(path)) as database, database:
            rows = [(json.dumps(value), key) for key, value in values.items()]
            database.executemany("UPDATE header SET value = ? WHERE key = ?", rows)


def time_frame_scan(study_directory: Path) -> float:
    """Return the seconds in which SQLite alone counts the late frames, in one thread for each core."""

    def count_late_frames(path: Path) -> None:
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA cache_size = 32")
            database.execute("SELECT count(*) FROM frames WHERE missed > 0").fetchall()

    start = time.perf_counter()
    with ThreadPoolExecutor(os.process_cpu_count()) as executor:
        list(executor.map(count_late_frames, study_directory.rglob("*.sqlite")))
    return time.perf_counter() - start


def main(other_python: str, directory: Path) -> None:
    study_directory = write_design(directory / "study", 7, 8, 10)
    startup_seconds, _ = min(run_command(sys.executable, study_directory, "status") for _ in range(REPETITION_COUNT))
    print("| Participants | Other (s) | This (s) | Floor (s) | Other / this |\n|---|---|---|---|---|")
    for participant_count in (30, 300):
        add_participants(other_python, study_directory, participant_count)
        runs = [
            [run_command(python, study_directory, "status") for python in (other_python, sys.executable)]
            for _ in range(REPETITION_COUNT)
        ]
        (other_seconds, other_output), (seconds, output) = map(min, zip(*runs, strict=True))
        assert output.split() == other_output.split(), "The two installations list different values."
        floor_seconds = startup_seconds + min(time_frame_scan(study_directory) for _ in range(REPETITION_COUNT))
        values = other_seconds, seconds, floor_seconds, other_seconds / seconds
        print(f"| {participant_count} | {' | '.join(f'{value:.2f}' for value in values)} |")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        main(str(Path(sys.argv[1]).absolute()), Path(temporary_directory))
