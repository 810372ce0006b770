"""The rows of a BIDS events file."""

from collections.abc import Iterable, Mapping

from cosmopolis.io.exporters.bids_files import Row
from cosmopolis.io.exporters.streams import DETAILS_ENCODER
from cosmopolis.recording.reader import Recording
from cosmopolis.recording.scanner_runs import get_onset
from cosmopolis.recording.schema import Event
from cosmopolis.world.city import City

_START_EVENT_BY_END_EVENT = {
    "phase_end": "phase_start",
    "unpause": "pause",
    "trial_end": "trial_start",
    "task_end": "task_start",
}


def list_event_rows(
    recording: Recording, events: Iterable[Event], time_origin: float, city_files: Mapping[City, str]
) -> list[Row]:
    """Return a row for each of `events`, by onset. A phase, pause or trial without an end has a missing duration."""
    rows: list[Row] = []
    open_rows: dict[str, Row] = {}
    task = None
    for event in sorted(events, key=lambda event: event.time):
        name, details = event.event, event.details
        trial = None if event.trial is None else recording.trials[event.trial]
        if name in ("resume", "interrupt"):
            open_rows.clear()
            task = None
        task = details["task"] if name == "task_start" else task
        row: Row = {
            "onset": round(get_onset(event) - time_origin, 6),
            "duration": None if name in _START_EVENT_BY_END_EVENT.values() else 0,
            "trial_type": details["phase"] if name == "phase_start" else name,
            "trial": event.trial,
            "attempt": event.attempt,
            "route": trial and trial.route_name,
            "condition": trial and trial.condition,
            "block": trial and trial.block,
            "city": city_files.get(trial.city) if trial and name == "trial_start" else None,
            "value": details["code"] if name == "marker" else None,
            "details": DETAILS_ENCODER.encode(details) if details else None,
            "task_name": task,
        }
        if start_row := open_rows.pop(_START_EVENT_BY_END_EVENT.get(name, ""), None):
            start_row["duration"] = round(row["onset"] - start_row["onset"], 6)
        task = None if name in ("task_end", "redo", "skip") else task
        open_rows[name] = row
        rows.append(row)
    return sorted(rows, key=lambda row: row["onset"])
