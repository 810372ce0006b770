"""The one implementation of walking, of which `follow`, `explore`, `reproduce`, `retrace` and `go_to` are presets."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from math import dist
from typing import Annotated, Any

import shapely
from pydantic import Field

from cosmopolis.errors import Problem, UserError
from cosmopolis.recording.attempts import WALK_PHASE
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import PANEL_DURATION
from cosmopolis.study.settings import Settings
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City, Point
from cosmopolis.world.landmarks import compute_landmark_radius
from cosmopolis.world.polyline import remove_collinear_points
from cosmopolis.world.pose import PlanarTransform, rotate_vector
from cosmopolis.world.route import Route
from cosmopolis.world.walls import compute_body_radius

_CONFIRM_DISTANCE, _CONFIRM_DELAY = 0.5, 3.0
"""Confirm ends a walk only after this many metres or seconds, so that a repeated press on its instruction does not."""
_CORNER_DURATION = 1.0

Instructions = Annotated[
    str | None,
    Field(
        description="The instruction before the task, in place of its default from `[text]`. An empty text shows none."
    ),
]


def run_walk(
    context: TaskContext,
    find_end_reason: Callable[[], str],
    time_limit: float | None,
    arrow_route: Route | None = None,
    phase: str = WALK_PHASE,
    **details: Any,
) -> Phase[str]:
    """Apply the participant's input until the walk ends, and return the end reason in that same frame.

    `find_end_reason` is called in every frame, and returns an empty string to continue. With `arrow_route`, arrows lead
    along that route. `details` are logged with the start and the end of `phase`.
    """
    context.begin_phase(phase, motion="active", **details)
    walker, end_reason = context.walker, ""
    while not end_reason:
        if arrow_route:
            context.arrow = _compute_arrow_pose(context.scene.city, arrow_route, context.visits, (walker.x, walker.y))
            context.goal = context.scene.city.points[arrow_route.path[-1]]
        yield
        context.apply_turn_input()
        walker.apply_walk_input(context.sample, context.dt)
        is_time_up = time_limit is not None and context.status.phase_time >= time_limit
        end_reason = find_end_reason() or "time_limit" * is_time_up or "move_limit" * context.give_up_requested
    context.end_phase(end_reason, **details)
    return end_reason


def run_scored_walk(context: TaskContext, show_arrows: bool = False) -> Phase[str]:
    """Walk from the trial's start until its `end`, and return the end reason."""
    yield from context.enter_scene(context.trial.origin, context.trial.heading)
    return (yield from continue_scored_walk(context, show_arrows))


def continue_scored_walk(context: TaskContext, show_arrows: bool = False) -> Phase[str]:
    """Walk from the walker's position until the trial's `end`, and return the end reason."""
    trial, walker = context.trial, context.walker
    position, path_length = (walker.x, walker.y), 0.0

    def find_end_reason() -> str:
        nonlocal position, path_length
        path_length, position = path_length + dist(position, (walker.x, walker.y)), (walker.x, walker.y)
        if trial.end != "button":
            return "arrival" if trial.end == "arrival" and trial.is_at_goal(*position) else ""
        is_deliberate = path_length > _CONFIRM_DISTANCE or context.phase_time >= _CONFIRM_DELAY
        return "button" if context.confirm_pressed and is_deliberate else ""

    end_reason = yield from run_walk(context, find_end_reason, trial.time_limit, trial.route if show_arrows else None)
    if trial.city.is_arena:
        at_goal = end_reason in ("arrival", "button") and trial.is_at_goal(*position)
        context.log_event("search_end", at_goal=at_goal, path_length=path_length)
    return end_reason


def check_arena_walk(trial: Trial) -> None:
    """Raise UserError if a landmark of an arena stands on the walk's start, or keeps the walker from its goal."""
    city = trial.city
    min_distance = compute_landmark_radius(city) + compute_body_radius(city)
    for point, landmark in zip(city.points, trial.reproduction, strict=False):
        if not (landmark and city.is_arena):
            continue
        if dist(point, trial.origin) < min_distance:
            raise UserError(Problem("", "start", f"the landmark '{landmark}' stands there. Choose another start."))
        if dist(point, trial.target) + (trial.arrival_radius or 0) <= min_distance:
            message = f"it must exceed {min_distance:g} m, because the landmark '{landmark}' stands on the goal."
            raise UserError(Problem("", "radius", message))


def report_time_limit(context: TaskContext, end_reason: str) -> Phase[None]:
    """Fade out, and tell the participant if the walk ran out of time."""
    yield from context.fade_to(1.0)
    if end_reason == "time_limit":
        yield from context.show_instructions(context.settings.text.time_up)


def count_followed_moves(route: Route, visits: Sequence[int]) -> int:
    """Return how many moves of `route` were made in order. Other moves between them are ignored."""
    count = 0
    for move in pairwise(visits):
        count += move == route.path[count : count + 2]
    return count


def _compute_arrow_pose(city: City, route: Route, visits: list[int], position: Point) -> PlanarTransform | None:
    """Return the arrow at the entrance of the next street of `route`.

    It advances as soon as `position` is inside that street, so that each turn is visible well in advance.
    """
    first_index, width = count_followed_moves(route, visits), city.street_width
    for index, (source, target) in enumerate(pairwise(route.path[first_index:]), first_index):
        (x, y), heading = city.points[source], city.get_heading(source, target)
        east, north = rotate_vector(0.0, 1.0, heading)
        if not (index == first_index and visits[-1:] == [source] and _is_in_street(city, source, target, position)):
            offset = width * (0.2 if index else 0.7)
            return PlanarTransform(x + east * offset, y + north * offset, 0.0, heading)
    return None


def _is_in_street(city: City, source_node: int, target_node: int, position: Point) -> bool:
    """Return whether `position` is on the street between two nodes, beyond the junction area of `source_node`."""
    surface = city.open_graph.geometry.street_surfaces[city.get_street(source_node, target_node)]
    return city.find_junction_node(*position) != source_node and bool(shapely.intersects_xy(surface, *position))


def simulate_path(autopilot: Autopilot, city: City, path: Sequence[int]) -> Iterator[Action]:
    """Walk through the intersections `path`."""
    points = remove_collinear_points(city.trace_path(path)) if len(path) > 1 else city.xy[list(path)]
    width = min((city.get_width(*move) for move in pairwise(path)), default=city.street_width)
    # A position within a quarter of the street width of the centre is inside the intersection.
    return autopilot.walk_through(points.tolist(), width / 4)


def simulate_scored_walk(autopilot: Autopilot, trial: Trial, path: Sequence[int]) -> Iterator[Action]:
    """Walk through `path` and on to a point goal, then end the walk."""
    yield from simulate_path(autopilot, trial.city, path)
    if trial.goal_point and path[-1] == trial.goal:
        yield from autopilot.walk_through([trial.goal_point], (trial.arrival_radius or 0) / 4)
    if trial.end != "time":
        yield from autopilot.press_confirm() if trial.end == "button" else autopilot.give_up()


def estimate_walk_duration(settings: Settings, length: float) -> float:
    """Return the seconds for an instruction, two fades, and `length` metres at full speed."""
    return length / settings.speed + PANEL_DURATION + 2 * settings.comfort.fade


def estimate_route_duration(settings: Settings, city: City, route: Route) -> float:
    length = city.compute_path_length(route.path)
    return estimate_walk_duration(settings, length) + _CORNER_DURATION * (len(route.corners) - 2)
