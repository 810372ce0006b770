"""The task runs of one attempt, joined on one time axis for a replay."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from cosmopolis.errors import UserError, match_name
from cosmopolis.recording.attempts import Attempt
from cosmopolis.recording.gaze import read_eye_rays
from cosmopolis.recording.task_runs import TaskRun, list_task_runs
from cosmopolis.replay.trajectories import COLUMNS, Frames, Trajectory, build_track_frames, get_default_eye_height
from cosmopolis.study.task_declaration import TaskDeclaration
from cosmopolis.study.trial import LEARNING_TASKS
from cosmopolis.world.landmarks import Layout


class TimedRun(NamedTuple):
    run: TaskRun
    declaration: TaskDeclaration
    start_time: float
    response_times: list[float]
    """Seconds on the replay's time axis, like `start_time`."""

    def list_responses(self, time: float) -> list[dict[str, Any]]:
        return self.run.responses[: bisect_right(self.response_times, time)]

    @property
    def landmarks(self) -> Layout:
        """The layout that the trial's condition gives this task."""
        run = self.run
        assert run.trial
        is_learning = run.name in (*LEARNING_TASKS, "explore") or run.parameters.get("route_end") == "goal"
        return run.trial.memorization if is_learning else run.trial.reproduction


@dataclass(frozen=True)
class TaskTimeline:
    trajectory: Trajectory
    runs: Sequence[TimedRun]

    def get_run(self, time: float) -> TimedRun:
        return self.runs[max(bisect_right(self.runs, time, key=lambda run: run.start_time) - 1, 0)]


RESPONSE_HOLD = 1.5
"""Seconds for which the frame of a task's last response is held, so that it can be read."""


def build_task_timeline(attempt: Attempt, task: str | None, title: str) -> TaskTimeline:
    """Join the runs of `attempt`: those of `task`, or all if it is None or "all". Pauses are left out."""
    recording, key = attempt.recording, (attempt.trial.number, attempt.number)
    runs = [run for run in list_task_runs(recording) if run.trial and (run.trial.number, run.attempt) == key]
    if task is not None and task.strip().lower() != "all" and runs:
        name = match_name(task, dict.fromkeys(run.name for run in runs), f"Trial {key[0]} ran no task '{task}'.")
        runs = [run for run in runs if run.name == name]
    if runs and recording.header.source == "imported":
        frames = build_track_frames([attempt.read_track()], get_default_eye_height(attempt.trial.city))
        return TaskTimeline(Trajectory(title, frames, ()), [TimedRun(runs[0], TaskDeclaration(), 0.0, [])])
    parts: list[Frames] = []
    timed_runs, start_time, rays = [], 0.0, read_eye_rays(recording)
    for run in runs:
        chunks = recording.read_rows("frames", ("time", *COLUMNS[1:], "frame", "phase = 'pause'"), run.frames)
        rows = np.array(list(chain.from_iterable(chunks)), dtype=float).reshape(-1, len(COLUMNS) + 2)
        if not len(rows):
            continue
        times = start_time + (np.diff(rows[:, 0], prepend=rows[0, 0]) * (1 - rows[:, -1])).cumsum()
        response_times = np.interp([event.time for event in run.events if event.event == "response"], rows[:, 0], times)
        declaration = recording.header.tasks.get(run.name, TaskDeclaration())
        timed_runs.append(TimedRun(run, declaration, start_time, response_times.tolist()))
        frames = np.column_stack([times, rows[:, 1:-1]])
        if len(response_times):
            index = min(int(times.searchsorted(response_times[-1])), len(frames) - 1)
            frames = np.insert(frames, index, frames[index], axis=0)
            frames[index + 1 :, 0] += RESPONSE_HOLD
        parts.append(frames)
        start_time = frames[-1, 0]
    if not parts:
        raise UserError(f"No frame of a task is recorded in trial {key[0]} of {recording.header.participant}.")
    frames = np.concatenate(parts)
    gaze = None if rays is None else rays[frames[:, -1].astype(int), 3:]
    return TaskTimeline(Trajectory(title, frames[:, :-1], (), gaze=gaze), timed_runs)
