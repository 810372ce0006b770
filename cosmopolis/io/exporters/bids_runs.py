"""A sitting's scanner runs in BIDS: the events and the movement of each, timed from its first stored volume."""

import gzip
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.io.exporters.bids_events import list_event_rows
from cosmopolis.io.exporters.bids_files import MISSING_VALUE, DatasetUpdate, Row
from cosmopolis.io.exporters.bids_sidecars import EVENT_COLUMNS, MOVEMENT_COLUMNS
from cosmopolis.recording.reader import Recording
from cosmopolis.recording.scanner_runs import ScannerRun, list_scanner_runs

MOVEMENT_RATE = 20
"""In Hz. BIDS requires a constant rate for a continuous recording that accompanies images."""
_SIDECAR_SUFFIX = "_events.json"
_SUFFIXES = ("_events.tsv", _SIDECAR_SUFFIX, "_recording-movement_stim.tsv.gz", "_recording-movement_stim.json")
_RUN_KEY = "CosmopolisRun"
"""The key of the events sidecar that describes a run. It also tells generated files from the user's."""
_RUN_COLUMNS = [name for name in EVENT_COLUMNS if name not in ("city", "value")]
_OMITTED_EVENTS = frozenset(
    {"trial_start", "trial_end", "task_start", "task_done", "task_end", "phase_end", "step_end", "scanner_run_start"}
    | {"marker", "marker_written", "sync", "fade", "button"}
)


def list_run_files(root: Path) -> Iterator[Path]:
    """Yield the files of scanner runs that an export has written."""
    for path in root.glob(f"sub-*/ses-*/func/*{_SIDECAR_SUFFIX}"):
        if json.dumps(_RUN_KEY).encode() in path.read_bytes():
            paths = (path.with_name(path.name.removesuffix(_SIDECAR_SUFFIX) + suffix) for suffix in _SUFFIXES)
            yield from filter(Path.exists, paths)


def write_scanner_runs(dataset: DatasetUpdate, recording: Recording, prefix: str) -> None:
    """Write the files of each run. `prefix` is their path up to the entity `run`."""
    for number, run in enumerate(list_scanner_runs(recording), 1):
        events_path, sidecar_path, movement_path, movement_sidecar_path = (
            f"{prefix}_run-{number}{suffix}" for suffix in _SUFFIXES
        )
        if (dataset.root / events_path).exists() and _RUN_KEY not in dataset.read_json(sidecar_path):
            raise UserError(f"{dataset.root / events_path} was not written by an export. Move it, or delete it.")
        dataset.write_tsv(events_path, _list_run_rows(recording, run), _RUN_COLUMNS)
        intervals = run.pulse_intervals
        description = {
            "Status": run.status,
            "FirstVolumeTime": round(run.first_volume_time, 6),
            "Duration": round(run.duration, 6),
            "PulseCount": len(run.pulse_times),
            "MedianPulseInterval": round(float(np.median(intervals)), 6) if len(intervals) else None,
        }
        dataset.update_json(
            sidecar_path,
            {"StimulusPresentation": {"SoftwareName": "Cosmopolis"}, _RUN_KEY: description},
            {name: EVENT_COLUMNS[name] for name in _RUN_COLUMNS if EVENT_COLUMNS[name]},
        )
        times = np.arange(0, run.duration, 1 / MOVEMENT_RATE) + run.first_volume_time
        _write_movement(dataset.create_draft_path(movement_path), _resample_movement(recording, run, times))
        timing = {"SamplingFrequency": MOVEMENT_RATE, "StartTime": 0, "Columns": list(MOVEMENT_COLUMNS)}
        dataset.update_json(movement_sidecar_path, timing, MOVEMENT_COLUMNS)


def _list_run_rows(recording: Recording, run: ScannerRun) -> list[Row]:
    """Return the events of `run`. A phase that was cut short lasts until its redo or skip, or the run's end."""
    rows = list_event_rows(recording, run.events, run.first_volume_time, {})
    cut_time = run.duration
    for row in reversed(rows):
        if row["trial_type"] in ("redo", "skip"):
            cut_time = row["onset"]
        elif row["duration"] is None:
            row["duration"] = round(max(cut_time - row["onset"], 0.0), 6)
    return [row for row in rows if row["trial_type"] not in _OMITTED_EVENTS]


def _resample_movement(recording: Recording, run: ScannerRun, times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return MOVEMENT_COLUMNS of the frame that is on display at each of `times`."""
    chunks = recording.read_rows("frames", ["time", "x", "y", "heading", "fade"], run.frames)
    time, x, y, heading, fade = np.array(list(chain.from_iterable(chunks)), dtype=float).T
    is_visible = fade < 1
    # The participant is moved to a new start only while the town is hidden, so no such jump counts as movement.
    is_continuous = is_visible & np.roll(is_visible, 1)
    east, north = (np.diff(values, prepend=values[0]) * is_continuous for values in (x, y))
    speed = np.hypot(east, north) / np.diff(time, prepend=time[0] - 1)
    direction = np.where(speed > 1e-6, np.round(np.degrees(np.arctan2(east, north)), 4) % 360, np.nan)
    pose = np.where(is_visible, [x, y, np.round(heading, 4) % 360], np.nan)
    indices = np.maximum(np.searchsorted(time, times, side="right") - 1, 0)
    return np.vstack([*pose, direction, speed, 1 - fade]).T[indices]


def _write_movement(path: Path, values: NDArray[np.float64]) -> None:
    text = "".join("\t".join(f"{value:.4f}" for value in row) + "\n" for row in values.tolist())
    path.write_bytes(gzip.compress(text.replace("nan", MISSING_VALUE).encode(), mtime=0))
