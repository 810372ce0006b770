"""One sitting as a BIDS session: a motion file for the walk and one for each sensor, their events, and the cities."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cosmopolis.io.exporters.bids_events import list_event_rows
from cosmopolis.io.exporters.bids_files import MISSING_VALUE, DatasetUpdate, Row, format_json, list_columns
from cosmopolis.io.exporters.bids_runs import write_scanner_runs
from cosmopolis.io.exporters.bids_sidecars import (
    EVENT_COLUMNS,
    GAZE_CHANNELS,
    REFERENCE_FRAMES,
    SENSOR_CHANNELS,
    TRACK_CHANNELS,
    WALK_CHANNELS,
    Channel,
)
from cosmopolis.io.exporters.streams import make_schema
from cosmopolis.recording.bulk_reader import read_blocks
from cosmopolis.recording.city_json import serialize_city
from cosmopolis.recording.reader import Recording
from cosmopolis.world.city import City

TASK_LABEL = "navigation"
MOTION_FILE_PATTERN = re.compile(
    rf"motion/sub-[^_]+_ses-\d+_task-{TASK_LABEL}_tracksys-cosmopolis(Gaze|Tracker_acq-[^_]+)?"
    r"_(motion|channels|events)\.(tsv|json)"
)
CITY_FILE_PATTERN = re.compile(r"sub-[^_]+_ses-\d+_city(-\d+)?\.json")
_CHANNEL_TYPES = ("ACCEL", "ANGACCEL", "GYRO", "JNTANG", "LATENCY", "MAGN", "Misc", "ORNT", "POS", "VEL")


def write_session(dataset: DatasetUpdate, recording: Recording, subject: str, start_time: datetime | None) -> None:
    """Write a sitting that has frames.

    `start_time` is the acquisition time, in UTC, of the recording's time 0.
    """
    session = f"ses-{recording.header.sitting}"
    directory, prefix = f"{subject}/{session}", f"{subject}_{session}"
    city_files = _write_cities(dataset, recording, f"sourcedata/{directory}", prefix)
    systems = [
        ("cosmopolis", TRACK_CHANNELS if recording.header.source == "imported" else WALK_CHANNELS, "frames", "1")
    ]
    systems += [
        (f"cosmopolisTracker_acq-{sensor}", SENSOR_CHANNELS, "samples", f"sensor = '{sensor}'")
        for sensor in _list_sensors(recording)
    ]
    if recording.rowids["gaze"]:
        systems.append(("cosmopolisGaze", GAZE_CHANNELS, "gaze", "1"))
    scans: list[Row] = []
    for system, channels, table, row_filter in systems:
        scan_stem = f"motion/{prefix}_task-{TASK_LABEL}_tracksys-{system}"
        stem = f"{directory}/{scan_stem}"
        schema = make_schema(table, [channel.column for channel in channels])
        chunks = (block for _, block in read_blocks([recording], table, schema, row_filter))
        first_time, rates = _write_motion(chunks, channels, dataset.create_draft_path(f"{stem}_motion.tsv"))
        _write_motion_sidecars(dataset, stem, recording, channels, rates)
        event_rows = list_event_rows(recording, recording.events, first_time, city_files)
        dataset.write_tsv(f"{stem}_events.tsv", event_rows, list(EVENT_COLUMNS))
        descriptions = {name: description for name, description in EVENT_COLUMNS.items() if description}
        dataset.update_json(
            f"{stem}_events.json", {"StimulusPresentation": {"SoftwareName": "Cosmopolis"}}, descriptions
        )
        acquisition_time = start_time and f"{start_time + timedelta(seconds=first_time):%Y-%m-%dT%H:%M:%S.%f}Z"
        scans.append({"filename": f"{scan_stem}_motion.tsv", "acq_time": acquisition_time})
    update_scans(dataset, f"{directory}/{prefix}_scans.tsv", scans)
    write_scanner_runs(dataset, recording, f"{directory}/func/{prefix}_task-{TASK_LABEL}")


def update_scans(dataset: DatasetUpdate, path: str, motion_rows: Sequence[Row]) -> None:
    """Write a scans file with `motion_rows` and the user's rows and columns, unless it would be empty."""
    old_rows = dataset.read_tsv(path, "filename")
    rows = [old_rows.get(row["filename"], {}) | row for row in motion_rows]
    rows += [row for file_name, row in old_rows.items() if not MOTION_FILE_PATTERN.fullmatch(file_name)]
    if rows:
        dataset.write_tsv(path, rows, list_columns(rows))


@lru_cache(maxsize=16)
def format_city(city: City) -> str:
    return format_json(serialize_city(city) | {"names": city.names})


def _write_cities(dataset: DatasetUpdate, recording: Recording, directory: str, prefix: str) -> dict[City, str]:
    """Write the study's city and those of the sitting's trials (practice town, closed corridors); return file names."""
    trial_numbers = {event.trial for event in recording.events}
    cities = [recording.city, *(trial.city for number, trial in recording.trials.items() if number in trial_numbers)]
    file_names = {
        city: f"{prefix}_city{f'-{number}' if number > 1 else ''}.json"
        for number, city in enumerate(dict.fromkeys(cities), 1)
    }
    for city, file_name in file_names.items():
        dataset.write_text(f"{directory}/{file_name}", format_city(city))
    return file_names


def _list_sensors(recording: Recording) -> list[str]:
    chunks = recording.read_rows("samples", ["DISTINCT sensor"], recording.samples)
    return sorted({sensor for chunk in chunks for (sensor,) in chunk})


def _write_motion(chunks: Iterable[pa.Table], channels: Sequence[Channel], path: Path) -> tuple[float, dict[str, Any]]:
    """Write a motion file. Return the time of its first sample, and the median and mean rates as sidecar keys."""
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    time_chunks = []
    with path.open("wb") as file:
        for chunk in chunks:
            time_chunks.append(chunk["time"].to_numpy())
            columns = [
                column.cast(pa.string()).fill_null(MISSING_VALUE) if column.null_count else column
                for column in (chunk[channel.column] for channel in channels[1:])
            ]
            latencies = time_chunks[-1] - time_chunks[0][0]
            table = pa.table([latencies, *columns], names=[channel.name for channel in channels])
            pyarrow.csv.write_csv(table, file, options)
    times = np.concatenate(time_chunks)
    intervals = np.diff(np.unique(times))
    if not len(intervals):  # A single sample has no rate, but BIDS requires the key.
        return float(times[0]), {"SamplingFrequency": 1}
    median_rate, mean_rate = 1 / np.median(intervals), (len(times) - 1) / (times[-1] - times[0])
    return float(times[0]), {
        "SamplingFrequency": float(f"{median_rate:.4g}"),
        "SamplingFrequencyEffective": float(f"{mean_rate:.6g}"),
    }


def _write_motion_sidecars(
    dataset: DatasetUpdate, stem: str, recording: Recording, channels: Sequence[Channel], rates: dict[str, Any]
) -> None:
    dataset.write_tsv(f"{stem}_channels.tsv", [channel._asdict() for channel in channels], Channel._fields[:-1])
    used_frames = {channel.reference_frame for channel in channels}
    levels = {name: frame for name, frame in REFERENCE_FRAMES.items() if name in used_frames}
    dataset.update_json(f"{stem}_channels.json", {"reference_frame": {"Levels": levels}})
    header, channel_types = recording.header, [channel.type for channel in channels]
    editable_keys = {
        "TaskName": TASK_LABEL,
        "TaskDescription": "Finding a goal in a virtual maze."
        if recording.settings.maze
        else "Finding the way through a virtual city.",
        "TrackingSystemName": header.devices.get("tracker", {}).get("model", "magnetic tracker")
        if channels is SENSOR_CHANNELS
        else f"Cosmopolis ({header.source}, display: {header.display or 'unknown'})",
    }
    computed_keys = {
        **rates,
        "MissingValues": MISSING_VALUE,
        "MotionChannelCount": len(channels),
        "TrackedPointsCount": len({channel.tracked_point for channel in channels} - {MISSING_VALUE}),
        **{f"{name}ChannelCount": channel_types.count(name.upper()) for name in _CHANNEL_TYPES},
        "SoftwareVersions": f"Cosmopolis {header.software.get('cosmopolis') or version('cosmopolis')}",
    }
    dataset.update_json(f"{stem}_motion.json", computed_keys, editable_keys)
