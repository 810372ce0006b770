"""The task `watch`."""

from collections.abc import Iterator

from pydantic import Field

from cosmopolis.recording.attempts import LEARNING_PHASE
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.protocols import Panel
from cosmopolis.session.task import Task
from cosmopolis.study.loading import Study
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import RouteName, resolve_route
from cosmopolis.tasks.walking import Instructions, estimate_route_duration
from cosmopolis.world.movie import Movie
from cosmopolis.world.pose import compute_turn_angle

_MARK_DURATION = 2.0


class Watch(Task):
    """Sees the movie of a route."""

    task_name = "watch"
    marker_codes = {"route_end": (21, 41)}  # noqa: RUF012

    route: RouteName
    mark_ends: bool = Field(False, description="Whether the movie stops for 2 s at its start and goal, and marks them.")
    text: Instructions = None

    def list_marker_codes(self) -> dict[str, tuple[int, int]]:
        return self.marker_codes if self.mark_ends else {}

    def list_text_keys(self, trial: Trial) -> list[str]:
        return ["watch"] * (self.text is None) + ["start_label", "goal_label"] * self.mark_ends

    def run(self, context: TaskContext) -> Phase[None]:
        settings, trial, city = context.settings, context.trial, context.study.city
        route = resolve_route(context.study, city, self.route)[1]
        names = [spec.name for spec in trial.tasks]
        viewing = names[: context.task_index].count(self.task_name)
        text = settings.text.watch if self.text is None else self.text
        yield from context.show_instructions(
            context.format_text(text, viewing=viewing, viewings=names.count(self.task_name))
        )
        movie = Movie(city, route, settings.speed, settings.comfort.acceleration, settings.comfort.turn_rate)
        heading = city.get_heading(*route.path[:2])
        yield from context.enter_scene(city.points[route.path[0]], heading, trial.memorization, city)
        if self.mark_ends:
            context.goal = city.points[route.path[0]]
            yield from _show_mark(context, settings.text.start_label)
            context.goal = city.points[route.path[-1]]
        context.begin_phase(LEARNING_PHASE, motion="passive", viewing=viewing, route=self.route)
        yield from ride_movie(context, movie)
        context.end_phase("time", viewing=viewing, route=self.route)
        context.complete_task()
        if self.mark_ends:
            yield
            yield from _show_mark(context, settings.text.goal_label)

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        return autopilot.stay_idle()

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        route = resolve_route(study, study.city, self.route)[1]
        return estimate_route_duration(study.settings, study.city, route) + 2 * _MARK_DURATION * self.mark_ends


def ride_movie(context: TaskContext, movie: Movie) -> Phase[None]:
    """Carry the participant from the first pose of `movie` to its last, in the current phase."""
    start_time, previous_heading = context.phase_time, movie.get_pose(0.0)[2]
    while context.phase_time - start_time < movie.duration:
        yield
        x, y, heading = movie.get_pose(context.phase_time - start_time)
        context.walker.apply_movie_motion(x, y, compute_turn_angle(previous_heading, heading), context.dt)
        previous_heading = heading


def _show_mark(context: TaskContext, label: str) -> Phase[None]:
    context.begin_phase("route_end")
    context.panel = Panel(context.format_text(label), context.panel_anchor, placement="low")
    yield from context.wait_seconds(_MARK_DURATION)
    context.end_phase("time")
    yield
