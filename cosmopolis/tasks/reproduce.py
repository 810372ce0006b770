"""The tasks `reproduce` and `retrace`, which differ in the direction of `trial.route`."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from cosmopolis.errors import Problem, UserError
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import Task
from cosmopolis.study.loading import Study
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import RouteWalk
from cosmopolis.tasks.walking import (
    Instructions,
    estimate_route_duration,
    report_time_limit,
    run_scored_walk,
    simulate_scored_walk,
)


class Reproduce(RouteWalk, Task):
    """Walks a route from its start to its goal."""

    task_name = "reproduce"
    text_prefix: ClassVar[str] = "reproduction"

    arrows: bool = Field(False, description="Whether arrows show the way, as in practice.")
    text: Instructions = None
    retry_text: str | None = Field(None, description="The instruction in place of `text` from the second attempt on.")

    def list_text_keys(self, trial: Trial) -> list[str]:
        return [f"{self.text_prefix}_{trial.end}"] * (self.text is None)

    def check_parameters(self, study: Study, trial: Trial) -> None:
        if trial.end == "arrival" and trial.route and trial.goal in trial.route.path[:-1]:
            message = 'the route reaches its goal before its end, so "arrival" would cut it short. Set end = "button".'
            raise UserError(Problem("", "end", message))

    def run(self, context: TaskContext) -> Phase[None]:
        text = self.retry_text if context.status.attempt > 1 and self.retry_text is not None else self.text
        default_text = getattr(context.settings.text, f"{self.text_prefix}_{context.trial.end}")
        yield from context.show_instructions(default_text if text is None else text)
        end_reason = yield from run_scored_walk(context, self.arrows)
        yield from report_time_limit(context, end_reason)

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        trial = context.trial
        assert trial.route
        path = None if self.arrows else autopilot.generate_path(trial, context.status.viewings)
        return simulate_scored_walk(autopilot, trial, path or trial.route.path)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        assert trial.route
        return estimate_route_duration(study.settings, trial.city, trial.route)


class Retrace(Reproduce):
    """Walks a route from its goal back to its start."""

    task_name = "retrace"
    text_prefix = "retrace"
