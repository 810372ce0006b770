"""The sequence of a sitting: its trials, the tasks of each, and the interludes around them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from cosmopolis.recording.attempts import list_viewed_routes
from cosmopolis.session.context import Phase, TaskContext, TaskInterrupted
from cosmopolis.session.history import History
from cosmopolis.session.scanner_plan import RUN_ENDING_TASKS, TRIGGER_TASK, map_scanned_tasks
from cosmopolis.session.task import Task
from cosmopolis.study.compilation import Interlude, compile_study
from cosmopolis.study.phase_settings import SICKNESS
from cosmopolis.study.trial import TaskSpec, Trial

_FINAL_PANEL_TIMEOUT = 15.0


class SittingScript:
    """Runs the trials and interludes that `history` does not hold as done. `create_task` instantiates each task."""

    def __init__(
        self, context: TaskContext, trials: Sequence[Trial], history: History, create_task: Callable[[TaskSpec], Task]
    ) -> None:
        self._context, self._trials, self._history, self._create_task = context, trials, history, create_task
        self._compiled = compile_study(context.settings)
        self._scanner_triggers = map_scanned_tasks(trials)
        context.uses_scanner = any(spec.name == TRIGGER_TASK for trial in trials for spec in trial.tasks)

    def run(self, resumed: bool, tracked: bool) -> Phase[None]:
        """Run the sitting until its end or a sickness stop. With `tracked`, it first asks for an upright posture."""
        context, text = self._context, self._context.settings.text
        if tracked:
            yield from context.show_instructions(text.calibration, "calibration")
        yield from self._calibrate_posture()
        if self._history.stopped_for_sickness:
            for interlude in self._compiled.interludes["resume"]:
                yield from self._run_step(interlude)
        if not context.end_reason:
            yield from context.show_instructions(text.resumed if resumed else self._compiled.welcome)
            yield from self._run_remaining_steps()
        context.pausable = False
        final_text = text.goodbye if context.end_reason == "finished" else text.stopped
        yield from context.show_instructions(final_text, timeout=_FINAL_PANEL_TIMEOUT)

    def _calibrate_posture(self) -> Phase[None]:
        """Measure the eye height and the sensors' mounting."""
        context = self._context
        context.input.calibrate_posture()
        yield
        head = context.sample.head
        eye_height = context.walker.calibrate_eye_height(head)
        context.log_event("calibration", measured_eye_height=head.z, eye_height=eye_height)

    def _run_remaining_steps(self) -> Phase[None]:
        context = self._context
        for step in self._generate_steps():
            if isinstance(step, Trial):
                yield from self._restart_scanner_run(step)
                yield from self._run_attempt(step)
            elif step.step not in self._history.completed_steps:
                yield from self._run_step(step)
                if context.end_reason:
                    return
        context.log_event("sitting_end")
        context.end_reason = "finished"

    def _generate_steps(self) -> Iterator[Trial | Interlude]:
        """Yield a trial for each attempt, and the interludes. It is lazy, because the history changes meanwhile."""
        interludes, trial_count = self._compiled.interludes, 0
        yield from interludes["start"]
        for trial in self._trials:
            while self._history.is_due(trial):
                yield trial
            if trial.practice or not self._history.count_attempts(trial):
                continue
            trial_count += 1
            for interlude in interludes["trial"]:
                if interlude.is_due(trial_count, is_last_trial=trial is self._trials[-1]):
                    yield replace(interlude, step=interlude.step.format(trial=trial.number))
        self._context.end_scanner_run("completed")
        yield from interludes["end"]

    def _restart_scanner_run(self, trial: Trial) -> Phase[None]:
        """Wait for a new trigger if `trial` belongs to a scanner run that is not under way."""
        pending_indices = self._history.get_progress(trial).list_pending_indices(trial)
        trigger = self._scanner_triggers.get((trial.number, min(pending_indices, default=0)))
        while trigger and not self._context.status.in_scanner_run:
            yield from self._run_task(trigger, 0, [])
            yield

    def _run_step(self, interlude: Interlude) -> Phase[None]:
        """Run `interlude`, and stop the sitting if its answer reaches `stop_at`."""
        context = self._context
        yield from self._run_interlude(interlude)
        context.log_event("step_end", step=interlude.step)
        if interlude.stop_at and context.responses and context.responses[-1]["value"] >= interlude.stop_at:
            yield from self._stop_for_sickness(context.responses[-1]["value"])
        else:
            yield

    def _stop_for_sickness(self, rating: int) -> Phase[None]:
        """Record the stop, then ask the closing SSQ. The stop comes first, so that it survives an abandoned SSQ."""
        context, closing_items = self._context, self._compiled.interludes["sickness"]
        context.status.alert = f"Stopped: the participant rated their sickness {rating} of 20."
        if closing_items:
            context.status.alert += " The closing SSQ follows; stop the session to omit it."
        context.log_event("stop", reason=SICKNESS)
        context.end_reason = SICKNESS
        for interlude in closing_items:
            yield
            yield from self._run_interlude(interlude)

    def _run_interlude(self, interlude: Interlude) -> Phase[None]:
        self._context.occasion = interlude.when
        yield from self._run_interruptible(self._run_task(interlude.task, 0, [], interlude.step), ("skip",))

    def _run_attempt(self, trial: Trial) -> Phase[None]:
        context, status, history = self._context, self._context.status, self._history
        status.trial, status.attempt = trial, history.get_next_attempt_number(trial)
        context.attempt_events, context.occasion = [], "trial"
        indices = history.get_progress(trial).list_pending_indices(trial)
        context.log_event("trial_start", route=trial.route_name, condition=trial.condition)
        interruption = yield from self._run_interruptible(self._run_trial_tasks(trial, indices), ("redo", "skip"))
        history.add_attempt(trial, context.attempt_events)
        # A trial that a pause has cut out of its scanner run is continued, as after a crash.
        if interruption != "pause":
            context.log_event("trial_end")
        yield
        status.trial, status.attempt = None, 0

    def _run_trial_tasks(self, trial: Trial, indices: Sequence[int]) -> Phase[None]:
        context, progress = self._context, self._history.get_progress(trial)
        if progress.pose:
            context.walker.set_pose(*progress.pose, context.sample)
        for index in indices:
            new_viewings = list_viewed_routes(trial, context.attempt_events).count(trial.route_name)
            context.status.viewings = self._history.viewing_counter.get_count(trial) + new_viewings
            yield from self._run_task(trial.tasks[index - 1], index, list(progress.responses[index]))
            yield from context.finish_frame()

    def _run_task(
        self, spec: TaskSpec, index: int, earlier_responses: list[dict[str, Any]], step: str = ""
    ) -> Phase[None]:
        context, task = self._context, self._create_task(spec)
        if spec.name in RUN_ENDING_TASKS:
            context.end_scanner_run("completed")
        context.begin_task(task, index, earlier_responses, step)
        yield from task.run(context)
        if context.in_phase:
            context.end_phase("time")
        context.complete_task()
        yield from context.fade_to(1.0)
        context.log_event("task_end")
        context.leave_task()

    def _run_interruptible(self, phase: Phase[None], commands: tuple[str, ...]) -> Phase[str]:
        """Run `phase` until it ends, or until the operator gives one of `commands`. Return what interrupted it."""
        context, interruption = self._context, ""
        context.allowed_interruptions = commands
        try:
            yield from phase
        except TaskInterrupted as error:
            interruption = error.args[0]
            context.leave_task()
        context.allowed_interruptions = ()
        yield from context.fade_to(1.0)
        return interruption
