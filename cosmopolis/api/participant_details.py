"""One participant's attempts, tracks and audit entries as plain data."""

from collections.abc import Iterator
from hashlib import sha256
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmopolis.measures.quality import count_events, measure_frame_quality
from cosmopolis.measures.records import read_record
from cosmopolis.participants.registry import Participant, find_participant
from cosmopolis.recording.reader import open_recording, share_connections
from cosmopolis.study.loading import StudyLike, find_study_directory
from cosmopolis.world.city import City
from cosmopolis.world.map_geometry import describe_city, list_points


def describe_participant(study: StudyLike, participant: str, *, attempts: bool = True) -> dict[str, Any]:
    """Return what is recorded and decided about one participant, as values that JSON can hold.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    participant : str
        The participant's code.
    attempts : bool
        Whether to read the attempts, maps and notes. Those of a withdrawn participant are never read.

    Returns
    -------
    dict
        `participant`, `source`, `group`, `row`, `withdrawn` and `excluded`; the frozen study's `groups`; `intake`, with
        each field's `name`, `options` and `value`; `decisions`, the audit entries that are in force; `revision`, which
        changes with the person and with every decision; and the operator's `notes`. Each of `attempts` has its keys,
        outcome and data quality, named as in the table `trials`, except that `late_share` is a share of the frames.
        It also has its scored walk's `track` (polylines in metres), `route_points`, `goal_point`, and `map`, an index
        into `maps`. These are results of `describe_map`, for the frozen cities.

    Raises
    ------
    UserError
        If there is no such participant, or their recordings are unreadable or in conflict.
    """
    selected = find_participant(find_study_directory(study), participant)
    header, settings = selected.header, open_recording(selected.paths[0]).settings
    entry_ids = [entry.id for entry in selected.entries]
    description = {
        **{name: getattr(header, name) for name in ("participant", "source", "group", "row")},
        "withdrawn": selected.withdrawn,
        "excluded": selected.excluded,
        "groups": list(settings.groups),
        "intake": [
            {"name": field.name, "options": list(field.options or ()), "value": header.intake.get(field.name)}
            for field in settings.intake
        ],
        "decisions": [
            entry.model_dump(mode="json", include={"action", "utc", "trial", "reason", "changes"})
            for entry in selected.entries
            if entry.action != "undo" and entry.id not in selected.cancelled_ids
        ],
        "revision": sha256(repr([selected.identity, *entry_ids]).encode()).hexdigest()[:16],
    }
    if selected.withdrawn or not attempts:
        return description | {"attempts": [], "maps": [], "notes": []}
    with share_connections(selected.paths):
        return description | _describe_attempts(selected)


def _describe_attempts(participant: Participant) -> dict[str, Any]:
    record, rows = read_record(participant), []
    walks = zip(record.trials, record.traces, strict=True)
    map_indices: dict[City, int] = {}
    for attempt, (_, _, exclusion) in zip(participant.attempts, record.attempts, strict=True):
        trial, quality = attempt.trial, measure_frame_quality(attempt)
        measures, trace = next(walks) if trial.task else ({}, None)
        route, success = trial.route or trial.reference_route, _convert_number(measures.get("success"))
        rows.append(
            {
                "trial": trial.number,
                "attempt": attempt.number,
                "sitting": attempt.recording.header.sitting,
                "block": trial.block,
                "route": trial.route_name,
                "condition": trial.condition,
                "task": trial.task,
                "status": attempt.status,
                "exclusion": exclusion,
                "success": None if success is None or attempt.status != "completed" else bool(success),
                "latency": _convert_number(measures.get("latency")),
                "path_length": _convert_number(measures.get("path_length")),
                "late_share": _convert_number(quality.late_share),
                "tracking_loss": _convert_number(quality.tracking_loss),
                "pauses": count_events(attempt, "pause"),
                "map": map_indices.setdefault(trial.city, len(map_indices)),
                "track": list(_split_track(trace.points)) if trace else [],
                "route_points": list_points(trial.city.trace_path(route.path)) if route else [],
                "goal_point": None if trial.goal is None else list_points(trial.target),
            }
        )
    notes = [{"trial": trial_number, "text": text} for _, trial_number, text in record.notes]
    return {"attempts": rows, "maps": list(map(describe_city, map_indices)), "notes": notes}


def _convert_number(value: float | None) -> float | None:
    return float(value) if value is not None and isfinite(value) else None


def _split_track(points: NDArray[np.float64]) -> Iterator[list[Any]]:
    """Yield each run of known positions."""
    is_known = np.isfinite(points).all(axis=1)
    for start, stop in np.flatnonzero(np.diff(is_known, prepend=False, append=False)).reshape(-1, 2):
        yield list_points(points[start:stop])
