"""Conversion of tracks that were recorded by other software into recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, repeat
from pathlib import Path
from typing import NamedTuple

from cosmopolis.io.importers.external_track import ExternalTrack
from cosmopolis.io.importers.sample_units import SECONDS_PER_DAY
from cosmopolis.recording.attempts import WALK_PHASE
from cosmopolis.recording.schema import Event, Header, Row
from cosmopolis.recording.writer import create_recording
from cosmopolis.study.loading import Study
from cosmopolis.study.trial import Trial


class ImportedTrial(NamedTuple):
    track: ExternalTrack
    trial: Trial


def write_sitting(path: Path, header: Header, study: Study, trials: Sequence[ImportedTrial]) -> None:
    """Create the recording of an imported sitting.

    The tracks' times are kept while they increase through the sitting. A track that starts before the previous one
    ends is shifted to start 1 s after it.
    """
    first_time = trials[0].track.samples.time[0]
    time_offset = 0.0 if 0 <= first_time < SECONDS_PER_DAY else -first_time
    end_frame, end_time = 0, -1.0
    frames: list[Iterator[Row]] = []
    events = [Event(1, float(first_time + time_offset), "sitting_start", None, None, {})]
    for track, trial in trials:
        time, x, y, heading = track.samples
        if time[0] + time_offset < end_time:
            time_offset = end_time + 1 - time[0]
        start_time, end_time = float(time[0] + time_offset), float(time[-1] + time_offset)
        start_frame, end_frame = end_frame + 1, end_frame + len(time)
        labels = (repeat(trial.number), repeat(1), repeat(WALK_PHASE))
        columns = (values.tolist() for values in (time - time[0], x, y, heading))  # SQLite stores NaN as NULL.
        frames.append(zip(count(start_frame), (time + time_offset).tolist(), *labels, *columns, strict=False))
        end_reason = "time_limit" if trial.end == "time" else "imported"
        end_details = {"phase": WALK_PHASE, "reason": end_reason, "duration": float(time[-1] - time[0])}
        parameters = trial.tasks[trial.walk_index - 1].parameters if trial.walk_index else {}
        task_details = {"task": trial.task, "index": trial.walk_index or 1, "step": "", "parameters": parameters}
        events += [
            Event(start_frame, start_time, "trial_start", trial.number, 1, {}),
            Event(start_frame, start_time, "task_start", trial.number, 1, task_details),
            Event(start_frame, start_time, "phase_start", trial.number, 1, {"phase": WALK_PHASE}),
            Event(end_frame, end_time, "phase_end", trial.number, 1, end_details),
            *(Event(end_frame, end_time, name, trial.number, 1, {}) for name in ("task_done", "task_end", "trial_end")),
        ]
    events.append(Event(end_frame, end_time, "sitting_end", None, None, {}))
    tracks = [{"trial": trial.number, **track.describe_source()} for track, trial in trials]
    header = replace(header, origin=header.origin | {"tracks": tracks})
    create_recording(path, header, study, [trial for _, trial in trials], frames=chain(*frames), events=events)
