"""Reading the data for tables and figures from each participant, in worker processes if the recordings are large."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmopolis.io.dictionary import Declarations, get_study_column_name
from cosmopolis.measures.answers import list_answers, score_questionnaires
from cosmopolis.measures.attempts import (
    NavigationSegment,
    describe_attempt,
    measure_track,
    measure_visits,
    read_navigation_segment,
)
from cosmopolis.measures.free_walks import measure_free_walk
from cosmopolis.measures.pooling import Setup, list_setups
from cosmopolis.measures.sightings import list_landmarks
from cosmopolis.measures.task_tables import TaskRow, list_task_rows
from cosmopolis.measures.walk import Walk
from cosmopolis.participants.registry import Participant
from cosmopolis.recording.reader import share_connections
from cosmopolis.recording.schema import Header
from cosmopolis.study.task_declaration import TaskDeclaration
from cosmopolis.workers import WorkerPool

BYTES_PER_SECOND = 150_000_000
"""The approximate rate at which one core reads recordings."""
MAX_WORKERS = 6
"""Each takes about 100 MB."""

Row = dict[str, Any]


class Trace(NamedTuple):
    """A walk with its track, downsampled for drawing. NaN breaks the line at a teleport or a missing position."""

    walk: Walk
    points: NDArray[np.float64]
    time: NDArray[np.float64]


@dataclass
class Record:
    """One participant. `traces`, `trials` and `visits` have one entry for each attempt that has a scored walk."""

    participant_row: Row
    setups: list[Setup]
    traces: list[Trace] = field(default_factory=list)
    trials: list[Row] = field(default_factory=list)
    visits: list[dict[str, NDArray[np.float64]]] = field(default_factory=list)
    landmarks: list[tuple[Walk, list[tuple[Any, ...]]]] = field(default_factory=list)
    tasks: list[TaskRow] = field(default_factory=list)
    declarations: list[Declarations] = field(default_factory=list)
    attempts: list[tuple[str, bool, str | None]] = field(default_factory=list)
    """The participant, whether it is practice, and the exclusion of every attempt, with or without a scored walk."""
    answers: list[Row] = field(default_factory=list)
    questionnaires: list[Row] = field(default_factory=list)
    notes: list[tuple[str, int | None, str]] = field(default_factory=list)


def read_records(participants: Sequence[Participant]) -> list[Record]:
    byte_count = sum(path.stat().st_size for participant in participants for path in participant.paths)
    calls = [(participant,) for participant in participants]
    pool = WorkerPool(max_jobs=MAX_WORKERS)
    return pool.run(_read_uncached_record, calls, "Reading recordings", byte_count / BYTES_PER_SECOND)


def merge_declarations(records: Sequence[Record]) -> dict[str, TaskDeclaration]:
    """Return the declaration of each task. Where recordings differ, it is that of the last."""
    return {name: task for record in records for tasks in record.declarations for name, task in tasks.items()}


def _read_uncached_record(participant: Participant) -> Record:
    """Read from a copy of `participant`, so that its cached events are freed afterwards."""
    with share_connections(participant.paths):
        return read_record(replace(participant))


def read_record(participant: Participant) -> Record:
    record = Record(_describe_participant(participant), list_setups(participant))
    for attempt in participant.attempts:
        segment = read_navigation_segment(participant, attempt)
        record.landmarks.append((segment.walk, list(list_landmarks(attempt))))
        record.attempts.append((segment.walk.participant, attempt.trial.practice, segment.exclusion or None))
        if not attempt.trial.task:
            continue
        visits = measure_visits(segment)
        row = describe_attempt(segment) | measure_track(segment)
        row |= measure_free_walk(segment, bool(row.get("success")) and row["latency"] is not None)
        if segment.runs:
            row |= {"peeks": visits["peeks"].sum(), "head_scanning": visits["head_scanning"].mean()}
        record.trials.append(row | {"sitting_delay": _compute_sitting_delay(participant, attempt.recording.header)})
        record.visits.append(visits)
        record.traces.append(_make_trace(segment))
    for sitting in participant.sittings:
        keys = {name: getattr(sitting.header, name) for name in ("participant", "source", "sitting")}
        answers = list(list_answers(sitting.events))
        record.answers += [keys | answer for answer in answers]
        record.questionnaires += [keys | scores for scores in score_questionnaires(answers)]
        record.notes += [(keys["participant"], e.trial, e.details["text"]) for e in sitting.events if e.event == "note"]
        record.declarations.append(sitting.header.tasks)
    record.tasks += list_task_rows(participant)
    _add_answers(record)
    return record


def _compute_sitting_delay(participant: Participant, header: Header) -> float:
    """Return the seconds from the start of the participant's first sitting to the start of that of `header`.

    It is NaN unless the source is `human`: imports have no dates, and a simulation's would differ between equal runs.
    """
    if header.source != "human":
        return np.nan
    first_start = datetime.fromisoformat(participant.sittings[0].header.utc)
    return (datetime.fromisoformat(header.utc) - first_start).total_seconds()


def _add_answers(record: Record) -> None:
    """Add each answer to a per-trial question as a column of its attempt's row."""
    rows = {
        (walk.trial.number, walk.attempt): row for (walk, _, _), row in zip(record.traces, record.trials, strict=True)
    }
    for answer in record.answers:
        trial, attempt = answer.get("trial", 0), answer.get("attempt", 0)
        while row := rows.get((trial, attempt)):
            column = answer.get("column") or get_study_column_name("trials", answer["question"])
            row[column] = answer.get("choice", answer.get("value"))
            # An answer before an interrupted walk is not asked again, so it also belongs to the next attempt.
            attempt = attempt + 1 if row["status"] == "interrupted" else 0


def _describe_participant(participant: Participant) -> Row:
    header, attempts = participant.header, participant.attempts
    return {
        "participant": header.participant,
        "source": header.source,
        "group": header.group,
        "row": header.row,
        "excluded": participant.excluded,
        "sittings": len(participant.paths),
        "trials_completed": len({a.trial.number for a in attempts if a.status == "completed" and not a.trial.practice}),
        "duration": sum(sitting.duration for sitting in participant.sittings),
        **{get_study_column_name("participants", name): value for name, value in header.intake.items()},
    }


def _make_trace(segment: NavigationSegment) -> Trace:
    pieces = []
    for time, x, y, _ in segment.subtracks:
        distance = np.nan_to_num(np.abs(np.diff(x, prepend=x[:1])) + np.abs(np.diff(y, prepend=y[:1]))).cumsum()
        is_kept = np.diff(distance // (segment.walk.trial.city.street_width / 8), prepend=-1) > 0
        is_kept |= np.isnan(x + y) | np.isnan(np.roll(x + y, 1)) | np.isnan(np.roll(x + y, -1))
        is_kept[-1:] = True
        pieces += [np.column_stack([time[is_kept], x[is_kept], y[is_kept]]), np.full((1, 3), np.nan)]
    samples = np.concatenate(pieces[:-1])
    return Trace(segment.walk, samples[:, 1:], samples[:, 0])
