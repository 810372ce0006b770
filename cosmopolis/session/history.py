"""A participant's attempts and completed steps, which determine the next step of a running or resumed sitting."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from cosmopolis.recording.attempts import WALK_PHASE, Attempt, list_viewed_routes
from cosmopolis.recording.schema import Event
from cosmopolis.recording.task_runs import list_responses, split_task_events
from cosmopolis.study.phase_settings import SICKNESS
from cosmopolis.study.trial import Trial
from cosmopolis.study.viewings import ViewingCounter


@dataclass
class TrialProgress:
    """The tasks of a trial that are done, over an attempt and the interrupted attempts before it."""

    done_indices: set[int] = field(default_factory=set)
    responses: dict[int, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))
    """By task index, including the partial responses of a task that is not done."""
    visits: list[int] | None = None
    """The intersections of the scored walk, once it is completed."""
    search_result: tuple[bool, float] | None = None
    """Whether a scored walk in an arena ended at its goal, and its length in metres."""
    is_started: bool = False
    pose: tuple[float, float, float] | None = None
    """The walker's x, y and heading when the latest task was done."""

    def add_events(self, trial: Trial, events: Sequence[Event]) -> None:
        self.is_started = True
        for run in split_task_events(events):
            index = run[0].details["index"]
            done = next((event.details for event in run if event.event == "task_done"), None)
            # A scored walk cannot be continued, so the responses of an interrupted one are not passed on.
            if done or index != trial.walk_index:
                self.responses[index] += list_responses(run)
            if done:
                self.done_indices.add(index)
                self.pose = (done["x"], done["y"], done["heading"])
        for details in (event.details for event in events if event.event == "search_end"):
            self.search_result = details["at_goal"], details["path_length"]
        walk_events = [event for event in events if event.details.get("phase") == WALK_PHASE]
        if any(event.event == "phase_end" for event in walk_events):
            names = [event.details["intersection"] for event in walk_events if event.event == "intersection"]
            self.visits = [trial.city.get_node_index(name) for name in names]
            if not any(event.event == "task_start" for event in events):
                # An attempt that was recorded without task events ends with its walk.
                self.done_indices.update(range(1, len(trial.tasks) + 1))

    def list_pending_indices(self, trial: Trial) -> list[int]:
        """Return the tasks to be run. Until the scored walk is done, the tasks without a response are repeated."""
        is_walk_pending = trial.walk_index not in (None, *self.done_indices)
        omitted = {index for index in self.done_indices if self.responses[index] or not is_walk_pending}
        return [index for index in range(1, len(trial.tasks) + 1) if index not in omitted]

    def is_success(self, trial: Trial) -> bool:
        answers = (row.get("correct") for rows in self.responses.values() for row in rows)
        if False in answers:
            return False
        if self.search_result:
            return trial.is_criterion_search(*self.search_result)
        return trial.is_criterion_walk(self.visits or ())


@dataclass
class History:
    completed_steps: set[str] = field(default_factory=set)
    """The step names of this sitting's interludes that are done."""
    stopped_for_sickness: bool = False
    """Whether a sickness rating stopped this sitting, and it has not continued since."""
    walks: list[tuple[Trial, int]] = field(default_factory=list)
    """Each completed scored walk's trial, and the viewings of its route by then."""
    viewing_counter: ViewingCounter = field(default_factory=ViewingCounter)
    _attempt_counts: dict[int, int] = field(default_factory=dict)
    _progress: dict[int, TrialProgress] = field(default_factory=dict)
    _results: list[tuple[Trial, bool]] = field(default_factory=list)
    _ended_trials: set[int] = field(default_factory=set)

    @classmethod
    def from_attempts(cls, attempts: Sequence[Attempt], events: Sequence[Event]) -> Self:
        """Build the history from all of a participant's `attempts` and the `events` of the sitting to be resumed."""
        steps = {event.details["step"] for event in events if event.event == "step_end"}
        for run in split_task_events(event for event in events if event.trial is None):
            steps.update(run[0].details["step"] for event in run if event.event == "task_done")
        history = cls(steps, _is_stopped_for_sickness(events))
        for attempt in attempts:
            history.add_attempt(attempt.trial, attempt.events)
        return history

    def add_attempt(self, trial: Trial, events: Sequence[Event]) -> None:
        """Account for an attempt at `trial` that has ended or was interrupted."""
        self._attempt_counts[trial.number] = self.get_next_attempt_number(trial)
        viewing_count = self.viewing_counter.add_viewings(trial, list_viewed_routes(trial, events))
        progress, names = self.get_progress(trial), {event.event for event in events}
        if "redo" in names:
            del self._progress[trial.number]
            return
        was_walk_pending = progress.visits is None
        progress.add_events(trial, events)
        if was_walk_pending and progress.visits is not None:
            self.walks.append((trial, viewing_count))
        has_pending_tasks = bool(progress.list_pending_indices(trial))
        is_completed = progress.visits is not None if trial.task else not has_pending_tasks
        if (has_pending_tasks or not is_completed) and "skip" not in names:
            return
        del self._progress[trial.number]
        if is_completed:
            self._results.append((trial, progress.is_success(trial)))
        if not (is_completed and self._needs_repetition(trial)):
            self._ended_trials.add(trial.number)

    def _needs_repetition(self, trial: Trial) -> bool:
        if trial.max_attempts == 1 or not trial.criterion:
            return False
        successes = [success for other, success in self._results if other.number == trial.number]
        return len(successes) < trial.max_attempts and not trial.criterion.is_met(successes)

    def count_attempts(self, trial: Trial) -> int:
        return self._attempt_counts.get(trial.number, 0)

    def get_next_attempt_number(self, trial: Trial) -> int:
        """An interrupted attempt is continued, unless its scored walk has to be repeated."""
        progress = self.get_progress(trial)
        is_continued = progress.is_started and (not trial.task or progress.visits is not None)
        return self.count_attempts(trial) + (not is_continued)

    def get_progress(self, trial: Trial) -> TrialProgress:
        return self._progress.setdefault(trial.number, TrialProgress())

    def is_due(self, trial: Trial) -> bool:
        """Return whether `trial` needs a first or a further attempt."""
        return trial.number not in self._ended_trials and trial.is_needed(self._results)

    def count_unneeded_trials(self, trials: Iterable[Trial]) -> int:
        """Count the `trials` that will not be run because their block's criterion has been met."""
        return sum(not self.count_attempts(trial) and not trial.is_needed(self._results) for trial in trials)


def _is_stopped_for_sickness(events: Sequence[Event]) -> bool:
    for event in reversed(events):
        if event.event == "stop" and event.details["reason"] == SICKNESS:
            return True
        if event.event in ("step_end", "trial_start"):
            return False
    return False
