"""The task `follow`."""

from collections.abc import Iterator

from cosmopolis.recording.attempts import LEARNING_PHASE
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import Task
from cosmopolis.study.loading import Study
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import RouteName, TimeLimit, resolve_route
from cosmopolis.tasks.walking import (
    Instructions,
    count_followed_moves,
    estimate_route_duration,
    report_time_limit,
    run_walk,
    simulate_path,
)


class Follow(Task):
    """Walks a route behind arrows, until every street of it has been walked in order."""

    task_name = "follow"

    route: RouteName
    time_limit: TimeLimit = None
    text: Instructions = None

    def list_text_keys(self, trial: Trial) -> list[str]:
        return ["follow"] * (self.text is None)

    def run(self, context: TaskContext) -> Phase[None]:
        city, settings = context.study.city, context.settings
        route = resolve_route(context.study, city, self.route)[1]

        def find_end_reason() -> str:
            return "arrival" if count_followed_moves(route, context.visits) == len(route.path) - 1 else ""

        yield from context.show_instructions(settings.text.follow if self.text is None else self.text)
        heading = city.get_heading(*route.path[:2])
        yield from context.enter_scene(city.points[route.path[0]], heading, context.trial.memorization, city)
        time_limit = self.time_limit or settings.time_limit
        end_reason = yield from run_walk(context, find_end_reason, time_limit, route, LEARNING_PHASE, route=self.route)
        context.complete_task()
        yield from report_time_limit(context, end_reason)

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        city = context.study.city
        yield from simulate_path(autopilot, city, resolve_route(context.study, city, self.route)[1].path)
        yield from autopilot.wait_seconds(1.0)
        yield from autopilot.give_up()

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return estimate_route_duration(study.settings, study.city, resolve_route(study, study.city, self.route)[1])
