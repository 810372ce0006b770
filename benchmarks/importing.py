"""Time `import` against pyarrow's CSV reader plus an insert into SQLite, and an import of 500 one-trial files.

Usage: python benchmarks/importing.py
"""

import sqlite3
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

import cosmopolis

PARTICIPANT_COUNT, TRIAL_COUNT, SAMPLE_COUNT, SAMPLE_RATE = 20, 25, 2600, 90
REPETITION_COUNT = 3


def make_tracks(study_directory: Path) -> pd.DataFrame:
    """Return 1.3 million rows along the study's routes, with head sway and a dropout in every tenth trial."""
    study, rng = cosmopolis.load_study(study_directory), np.random.default_rng(0)
    routes, tables = list(study.routes.items()), []
    for index in range(PARTICIPANT_COUNT * TRIAL_COUNT):
        name, route = routes[index % len(routes)]
        corners = study.city.trace_path(route.path)
        distances = np.append(0, np.hypot(*np.diff(corners, axis=0).T).cumsum())
        x, y = (np.interp(np.linspace(0, distances[-1], SAMPLE_COUNT), distances, values) for values in corners.T)
        heading = np.degrees(np.arctan2(np.gradient(x), np.gradient(y))) % 360
        x, y = np.array([x, y]) + rng.normal(0, 0.002, (2, SAMPLE_COUNT))
        if index % 10 == 0:
            x[1000:1090] = y[1000:1090] = 0
        labels = {"participant": f"P{index // TRIAL_COUNT:02}", "trial": index % TRIAL_COUNT + 1, "route": name}
        samples = {"time": np.arange(SAMPLE_COUNT) / SAMPLE_RATE, "x": x, "y": y, "heading": heading}
        tables.append(pd.DataFrame(labels | samples).round(4))
    return pd.concat(tables)


def copy_to_sqlite(csv_path: Path, database_path: Path) -> None:
    table = pyarrow.csv.read_csv(csv_path)
    with closing(sqlite3.connect(database_path)) as database, database:
        database.execute(f"CREATE TABLE tracks ({', '.join(table.column_names)})")
        rows = zip(*(column.to_numpy().tolist() for column in table.columns), strict=True)
        database.executemany(f"INSERT INTO tracks VALUES ({', '.join('?' * table.num_columns)})", rows)


def measure_seconds(function: Callable[..., object], *arguments: object, **options: object) -> np.ndarray:
    """Return the wall-clock time and the CPU time of one call."""
    start = np.array([time.perf_counter(), time.process_time()])
    function(*arguments, **options)
    return np.array([time.perf_counter(), time.process_time()]) - start


def compare_with_plain_insert(tracks: pd.DataFrame, work_directory: Path) -> None:
    tracks.to_csv(csv_path := work_directory / "tracks.csv", index=False)
    baselines, imports = [], []
    for index in range(REPETITION_COUNT):
        study_directory = cosmopolis.new_study(work_directory / f"study-{index}")
        baselines.append(measure_seconds(copy_to_sqlite, csv_path, work_directory / f"plain-{index}.sqlite"))
        imports.append(measure_seconds(cosmopolis.import_tracks, study_directory, csv_path))
    for clock, seconds, baseline in zip(("wall", "CPU"), np.min(imports, 0), np.min(baselines, 0), strict=True):
        print(
            f"{len(tracks):,} rows, {clock} time, best of {REPETITION_COUNT}: import {seconds:.2f} s, "
            f"pyarrow and SQLite {baseline:.2f} s, ratio {seconds / baseline:.2f} (target 2)"
        )


def time_one_trial_files(tracks: pd.DataFrame, work_directory: Path) -> None:
    (track_directory := work_directory / "files").mkdir()
    for (participant, trial), rows in tracks.groupby(["participant", "trial"]):
        rows.drop(columns=["participant", "trial"]).to_csv(track_directory / f"{participant}_T{trial}.csv", index=False)
    study_directory, updates = cosmopolis.new_study(work_directory / "study-files"), []
    with cosmopolis.observe_progress(updates.append):
        wall_seconds, cpu_seconds = measure_seconds(
            cosmopolis.import_tracks, study_directory, track_directory, name_pattern="{participant}_T{trial}.csv"
        )
    steps = {update.description: f"{update.completed} of {update.total}" for update in updates}
    trial_count = cosmopolis.status(study_directory)["completed"].sum()
    print(f"{trial_count} one-trial files: {wall_seconds:.2f} s, {cpu_seconds:.2f} s of CPU; progress: {steps}")


def main() -> None:
    warnings.simplefilter("ignore", cosmopolis.DataWarning)
    with tempfile.TemporaryDirectory() as name:
        tracks = make_tracks(cosmopolis.new_study(Path(name) / "template"))
        compare_with_plain_insert(tracks, Path(name))
        time_one_trial_files(tracks, Path(name))


if __name__ == "__main__":
    main()
