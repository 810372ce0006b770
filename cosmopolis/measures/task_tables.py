"""The rows of the table `tasks`, and of each task's own table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from cosmopolis.measures.quality import find_exclusion
from cosmopolis.participants.registry import Participant
from cosmopolis.recording.task_runs import list_task_runs


class TaskRow(NamedTuple):
    """One run of a task."""

    keys: dict[str, Any]
    """The values of the columns of `tasks`."""
    factors: dict[str, Any]
    responses: list[dict[str, Any]]


def list_task_rows(participant: Participant) -> Iterator[TaskRow]:
    """Yield the runs of all of a participant's sittings, in chronological order."""
    # A task that was completed counts even if a later task of its attempt was interrupted or skipped.
    excluded_attempts = {
        (attempt.trial.number, attempt.number)
        for attempt in participant.attempts
        if participant.get_manual_exclusion(attempt.trial.number)
        or find_exclusion(replace(attempt, status="completed"), 0)
    }
    for recording in participant.sittings:
        for run in list_task_runs(recording):
            trial = run.trial
            is_excluded = (trial.number, run.attempt) in excluded_attempts if trial else participant.excluded
            keys = {
                "participant": participant.header.participant,
                "source": participant.header.source,
                "group": participant.header.group,
                "sitting": recording.header.sitting,
                "attempt": run.attempt,
                "task_index": run.index,
                "task": run.name,
                "status": run.status,
                "included": run.status == "completed" and not is_excluded,
                "start_time": run.start_time,
                "duration": run.duration,
            }
            if trial:
                keys |= {"block": trial.block, "repetition": trial.repetition}
                keys |= {"trial": trial.number, "condition": trial.condition}
            yield TaskRow(keys, trial.factors if trial else {}, run.responses)
