"""The runs of tasks, derived from the events of a recording.

A run lasts from `task_start` to `task_end`. It is completed once `task_done` is recorded, which happens in the frame of
its last response, even if the feedback or the fade after that is interrupted.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from cosmopolis.recording.attempts import AttemptStatus, compute_attempt_status
from cosmopolis.recording.reader import Recording
from cosmopolis.recording.schema import Event
from cosmopolis.study.trial import Trial


@dataclass(frozen=True, eq=False)
class TaskRun:
    trial: Trial | None
    """None for a question, break or baseline outside the trials."""
    attempt: int | None
    index: int
    """The 1-based position in the trial's tasks. Outside the trials, such runs are counted through the sitting."""
    name: str
    parameters: dict[str, Any]
    """With the defaults filled in."""
    status: AttemptStatus
    start_time: float
    duration: float
    """Seconds from its start to its end or interruption, with instructions, fades and pauses."""
    frames: range
    responses: list[dict[str, Any]]
    """A run that continues an interrupted one takes over its partial responses."""
    events: Sequence[Event] = field(repr=False)


def split_task_events(events: Iterable[Event]) -> Iterator[list[Event]]:
    """Yield the events of each run, from its `task_start`."""
    run: list[Event] = []
    for event in events:
        if run and event.event in ("task_start", "resume"):
            yield run
            run = []
        if run or event.event == "task_start":
            run.append(event)
        if run and event.event in ("task_end", "redo", "skip", "stop", "interrupt"):
            yield run
            run = []
    if run:
        yield run


def list_responses(events: Iterable[Event]) -> list[dict[str, Any]]:
    return [event.details["values"] for event in events if event.event == "response"]


def list_task_runs(recording: Recording) -> list[TaskRun]:
    """Return the runs of one sitting in chronological order."""
    runs: list[TaskRun] = []
    interlude_count, redone_ranges = 0, _list_redone_ranges(recording.events)
    latest_runs: dict[tuple[int | None, int], TaskRun] = {}
    for events in split_task_events(recording.events):
        first, last = events[0], events[-1]
        interlude_count += first.trial is None
        interruption = "redo" if any(first.frame in frames for frames in redone_ranges[first.trial]) else last.event
        runs.append(
            TaskRun(
                trial=None if first.trial is None else recording.trials[first.trial],
                attempt=first.attempt,
                index=interlude_count if first.trial is None else first.details["index"],
                name=first.details["task"],
                parameters=first.details["parameters"],
                status=compute_attempt_status(any(event.event == "task_done" for event in events), interruption),
                start_time=first.time,
                duration=last.time - first.time,
                frames=range(first.frame, last.frame + 1),
                responses=list_responses(events),
                events=events,
            )
        )
        run = runs[-1]
        previous = latest_runs.get((first.trial, run.index))
        if previous and previous.status == "interrupted" and run.trial and run.index != run.trial.walk_index:
            run.responses[:0] = previous.responses
            previous.responses.clear()
        latest_runs[first.trial, run.index] = run
    return runs


def _list_redone_ranges(events: Iterable[Event]) -> dict[int | None, list[range]]:
    """Return the frames that each trial's redos supersede. They include the interrupted attempts before a redo."""
    ranges: dict[int | None, list[range]] = defaultdict(list)
    first_frame = 0
    for event in events:
        if event.event == "trial_end":
            first_frame = event.frame
        elif event.event == "redo":
            ranges[event.trial].append(range(first_frame, event.frame + 1))
    return ranges
