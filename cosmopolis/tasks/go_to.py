"""The task `go_to`."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from pydantic import Field

from cosmopolis.errors import Problem, UserError
from cosmopolis.measures.shortest import measure_shortest
from cosmopolis.recording.attempts import WALK_PHASE
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import Task
from cosmopolis.study.loading import Study
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import GoalWalk
from cosmopolis.tasks.arena_simulation import simulate_approach, simulate_search
from cosmopolis.tasks.walking import (
    Instructions,
    check_arena_walk,
    estimate_walk_duration,
    report_time_limit,
    run_scored_walk,
    run_walk,
    simulate_scored_walk,
)
from cosmopolis.world.city import CLOSED, City

REWARD_DURATION = 2.0
_FEEDBACK_TIME_LIMIT = 120.0
_SEARCH_LENGTH_RATIO = 2.0
"""The length of a search for a goal over the shortest path's, averaged over the learning trials."""


class GoTo(GoalWalk, Task):
    """Walks from a start to a goal by any way."""

    task_name = "go_to"
    marker_codes = {"feedback": (20, 40)}  # noqa: RUF012

    feedback: bool = Field(
        False,
        description="Whether the goal is marked after the walk: for 2 s on arrival or, after a confirmation elsewhere "
        "or at this task's own `time_limit`, until the participant has walked to it.",
    )
    hidden: bool = Field(False, description="Whether the instruction withholds the goal's landmark.")
    text: Instructions = None

    def list_marker_codes(self) -> dict[str, tuple[int, int]]:
        return self.marker_codes if self.feedback and (self.end == "button" or self.time_limit) else {}

    def list_text_keys(self, trial: Trial) -> list[str]:
        keys = ["go_to", "go_to_hidden", *["go_to_button"] * (self.end == "button")] * (self.text is None)
        return keys + ["go_to_feedback"] * bool(self.list_marker_codes())

    def check_parameters(self, study: Study, trial: Trial) -> None:
        if trial.is_at_goal(*trial.origin):
            raise UserError(Problem("", "goal", "the walk starts at its goal. Choose another start or goal."))
        check_arena_walk(trial)

    def run(self, context: TaskContext) -> Phase[None]:
        trial, texts, walker = context.trial, context.settings.text, context.walker
        pictures = () if self.hidden else context.list_pictures(self.goal)
        suffix = f"\n\n{texts.go_to_button}" if self.end == "button" else ""
        text = (texts.go_to if pictures else texts.go_to_hidden) + suffix if self.text is None else self.text
        label = pictures[0].label if pictures else ""
        shown_pictures = pictures if self.text is None or "{goal}" in text else ()
        yield from context.show_instructions(context.format_text(text, goal=label), pictures=shown_pictures)
        end_reason = yield from run_scored_walk(context)
        yield
        is_missed = end_reason == "button" or (end_reason == "time_limit" and self.time_limit is not None)
        if self.feedback and is_missed and not trial.is_at_goal(walker.x, walker.y):
            yield from context.show_instructions(texts.go_to_feedback)
            context.goal = trial.target
            yield from run_walk(
                context,
                lambda: "arrival" * trial.is_at_goal(walker.x, walker.y),
                _FEEDBACK_TIME_LIMIT,
                phase="feedback",
            )
            return
        if self.feedback and end_reason in ("arrival", "button"):
            context.begin_phase("reward", simulate=Autopilot.stay_idle)
            context.goal = trial.target
            yield from context.wait_seconds(REWARD_DURATION)
            context.end_phase("time")
        if self.end != "time":
            yield from report_time_limit(context, end_reason)

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        trial = context.trial
        if trial.city.is_arena and context.status.phase == WALK_PHASE:
            return simulate_search(context, autopilot)
        if trial.city.is_arena:
            return simulate_approach(context, autopilot, trial.target)
        if context.status.phase != WALK_PHASE:
            node = trial.city.find_nearest_node(context.walker.x, context.walker.y)
            return simulate_scored_walk(autopilot, trial, trial.city.find_shortest_path(node, trial.goal or 0))
        path = autopilot.generate_path(trial, context.status.viewings)
        return simulate_scored_walk(autopilot, trial, path or _avoid_barriers(trial.city, _draw_path(autopilot, trial)))

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        length = float("inf") if self.end == "time" else _SEARCH_LENGTH_RATIO * measure_shortest(trial)
        time_limit = trial.time_limit or float("inf")
        return estimate_walk_duration(study.settings, min(length, time_limit * study.settings.speed))


def _draw_path(autopilot: Autopilot, trial: Trial) -> Sequence[int]:
    """Return the shortest path or, after a lapse, the way along the learned route or via a random intersection.

    It may use closed streets, of which a participant knows nothing at the start.
    """
    city, start, goal = trial.city.open_graph, trial.start or 0, trial.goal or 0
    if not autopilot.draw_lapse():
        return city.find_shortest_path(start, goal)
    route = trial.reference_route.path if trial.reference_route else ()
    route += route[1:] if route[:1] == route[-1:] else ()
    if start in route and goal in (onward := route[route.index(start) :]):
        waypoints = onward[1 : onward.index(goal) + 1]
    else:
        waypoints = (int(autopilot.rng.integers(len(city.points))), goal)
    path, distances = [start], city.get_distances_to(goal)
    for node in waypoints:
        if distances[node] < float("inf"):
            path += city.find_shortest_path(path[-1], node)[1:]
    return path


def _avoid_barriers(city: City, planned_path: Sequence[int]) -> Sequence[int]:
    """Follow `planned_path` as far as a closed street, and then replan with only the closures that were met."""
    known_city, path = city.open_graph, list(planned_path)
    while closed_indices := [index for index, move in enumerate(pairwise(path)) if city.get_exit(*move) == CLOSED]:
        index = closed_indices[0]
        known_city = known_city.close_streets([(path[index], path[index + 1])])
        path[index:] = known_city.find_shortest_path(path[index], path[-1])
    return path
