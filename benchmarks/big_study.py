"""Time `read_tables` and `report` for 100 sittings of the bundled study at 90 Hz.

    python benchmarks/big_study.py [DIRECTORY]

The study takes about 4 GB. It is built in DIRECTORY if that does not exist, and by default in a temporary directory.
Four sittings are recorded by the frame loop. The others are copies with other codes, each read and fitted separately.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import cosmopolis
from cosmopolis.participants.codes import format_file_name
from cosmopolis.participants.registry import list_participants

SITTING_COUNT = 100
W_VALUES = (0.01, 0.03, 0.1, 0.3)


def build_study(study_directory: Path) -> None:
    cosmopolis.new_study(study_directory)
    for number in range(SITTING_COUNT):
        code, source_code = f"P{number + 1:03}", f"P{number % len(W_VALUES) + 1:03}"
        if code == source_code:
            parameters = {"w": W_VALUES[number], "u": 0.1}
            cosmopolis.run(
                study_directory, code, autopilot="sequence2", parameters=parameters, fast=True, frame_rate=90
            )
            continue
        path = shutil.copy(
            *(study_directory / "participants" / format_file_name(name, 1) for name in (source_code, code))
        )
        with closing(sqlite3.connect(path)) as database, database:
            values = [
                (json.dumps(code), "participant"),
                (json.dumps(str(uuid4())), "identity"),
                (json.dumps(number + 1), "row"),
            ]
            database.executemany("UPDATE header SET value = ? WHERE key = ?", values)


def time_process(*arguments: str) -> float:
    """Return the wall time in seconds of a new Python process, including imports."""
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        study_directory = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(temporary_directory) / "study"
        if not study_directory.exists():
            build_study(study_directory)
        sittings = [participant.sittings[0] for participant in list_participants(study_directory)]
        minutes = sum(sitting.duration for sitting in sittings) / len(sittings) / 60
        print(f"{len(sittings)} sittings of {minutes:.0f} minutes, {sum(len(s.frames) for s in sittings):,} frames")
        seconds = time_process(
            "-c", "import sys, cosmopolis; cosmopolis.read_tables(sys.argv[1])", str(study_directory)
        )
        print(f"read_tables: {seconds:.1f} s (target 15)")
        report = Path(temporary_directory) / "report.html"
        seconds = time_process("-m", "cosmopolis", "report", str(study_directory), "--out", str(report))
        print(f"report: {seconds:.1f} s (target 60), {report.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
