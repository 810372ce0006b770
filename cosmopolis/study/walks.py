"""The parameters of a trial's scored walk, and the route, start and goal that follow from them.

They are here and not in the tasks, because measures and models need a study's walks without running any task's code.
"""

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from math import isinf
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from cosmopolis.errors import Problem, UserError, attribute_errors, match_name
from cosmopolis.labels import normalize_label
from cosmopolis.study.config_errors import validate_table
from cosmopolis.study.config_model import ConfigModel
from cosmopolis.study.locations import Location, LocationValue, resolve_location
from cosmopolis.study.trial import CHOICE_TASK, TaskSpec, Trial
from cosmopolis.world.city import CLOSED, City, Point
from cosmopolis.world.landmarks import Layout
from cosmopolis.world.pose import compute_bearing, rotate_vector
from cosmopolis.world.route import Route, parse_route

if TYPE_CHECKING:
    from cosmopolis.study.loading import Study

COMPASS_HEADINGS = {"north": 0.0, "east": 90.0, "south": 180.0, "west": 270.0}


def _parse_compass_direction(value: Any) -> Any:
    return COMPASS_HEADINGS.get(normalize_label(value), value) if isinstance(value, str) else value


def _wrap_text(value: Any) -> Any:
    """Accept one text for a list of them, as a cell of a trial table has it. An empty text is an empty list."""
    return [value] * bool(value.strip()) if isinstance(value, str) else value


RouteName = Annotated[
    str, Field(description='A name from `[routes]`, or intersections written like a route, such as `"A1 A2 C2"`.')
]
TimeLimit = Annotated[
    float | None, Field(gt=0, description="The limit on active walking time, in seconds. By default it is the study's.")
]


class RouteWalk(ConfigModel):
    route: RouteName
    end: Literal["button", "arrival"] | None = Field(
        None, description="What ends the walk: confirmation, or arrival at its end. By default it is the study's `end`."
    )
    time_limit: TimeLimit = None


Heading = Annotated[float | None, BeforeValidator(_parse_compass_direction)]


class TurnChoices(ConfigModel):
    route: RouteName
    direction: Literal["forward", "reverse", "other_arm"] = Field(
        "forward", description="How each junction is approached: along the route, from its goal, or by another street."
    )
    ask: Literal["origin", "continuation"] = Field(
        "origin", description='With "other_arm", whether the route came from the correct street or continued in it.'
    )

    @property
    def is_reversed(self) -> bool:
        """Whether the correct streets lead to the route's start."""
        return self.direction == "reverse" or (self.direction, self.ask) == ("other_arm", "origin")


class FreeWalk(ConfigModel):
    start: LocationValue = Field(description="The location at which the walk starts.")
    facing: Heading = Field(
        None,
        description="The initial heading: north, east, south, west, or degrees clockwise from north. By default the "
        "participant faces along the walk's `route`, or else along an open street, or the centre of an arena.",
    )
    closed: Annotated[tuple[str, ...], BeforeValidator(_wrap_text)] = Field(
        (), description="Streets that are closed in this trial, each written like a route."
    )
    time_limit: TimeLimit = None


class TargetWalk(FreeWalk):
    """A walk to a goal that ends by the participant's confirmation."""

    goal: LocationValue = Field(description="The location to be reached.")
    radius: float | None = Field(
        None,
        gt=0,
        description="The distance from the goal that counts as arrival, in metres. By default it is the goal's "
        "intersection, or one street width around any other point and in an arena.",
    )


class GoalWalk(TargetWalk):
    route: str | None = Field(None, description="The learned route against which the walk is classified.")
    end: Literal["button", "arrival", "time"] = Field(
        "arrival",
        description="What ends the walk: arrival at the goal, the participant's confirmation or, in a probe from which "
        "the goal is absent, only the time limit.",
    )


class TriangleWalk(ConfigModel):
    start: LocationValue = Field(description="The start of the first leg, to which the participant returns.")
    facing: Heading = Field(
        None, description="The direction of the first leg: north (the default), east, south, west, or degrees."
    )
    first_leg: float = Field(gt=0, description="The length of the first leg, in metres.")
    turn: float = Field(gt=-180, lt=180, description="The turn between the legs in degrees, positive to the right.")
    second_leg: float = Field(gt=0, description="The length of the second leg, in metres.")
    radius: float | None = Field(
        None, gt=0, description="The distance from the start that is a success, in metres. By default one street width."
    )
    time_limit: TimeLimit = None

    def list_corners(self, start: Point) -> tuple[Point, Point]:
        """Return the ends of the two legs from `start`."""
        east, north = rotate_vector(0.0, self.first_leg, self.facing or 0.0)
        x, y = start[0] + east, start[1] + north
        east, north = rotate_vector(0.0, self.second_leg, (self.facing or 0.0) + self.turn)
        # Rounding gives the same plan with every platform's sine and cosine.
        return (round(x, 6), round(y, 6)), (round(x + east, 6), round(y + north, 6))


SCORED_WALKS: dict[str, type[RouteWalk | TurnChoices | FreeWalk | TriangleWalk]] = {
    "reproduce": RouteWalk,
    "retrace": RouteWalk,
    CHOICE_TASK: TurnChoices,
    "go_to": GoalWalk,
    "explore": FreeWalk,
    "replace_object": TargetWalk,
    "complete_triangle": TriangleWalk,
}


def resolve_route(study: Study, city: City, text: object) -> tuple[str, Route]:
    """Return the name and the path of a route that is named in `[routes]`, or written out."""
    if not isinstance(text, str):
        raise UserError("this key is required." if text is None else f"it must be the name of a route, got {text!r}.")
    is_named = any(normalize_label(text) == normalize_label(name) for name in study.routes)
    if city is not study.city or (not is_named and len(text.replace(",", " ").split()) > 1):
        return text, parse_route(city, text)
    name = match_name(text, study.routes, f"there is no route '{text}' in [routes].")
    return name, study.routes[name]


@lru_cache(maxsize=64)
def close_corridors(city: City, corridors: tuple[str, ...]) -> City:
    """Return `city` without the streets of `corridors`. Trials with equal closures share one City and its distances."""
    streets = [street for corridor in corridors for street in pairwise(parse_route(city, corridor).path)]
    return city.close_streets(streets) if streets else city


def find_open_heading(city: City, node: int, route: Route | None = None) -> float:
    """Return the heading from `node` along `route`, or else along its first open street."""
    neighbours = [neighbour for neighbour in city.neighbours[node].tolist() if neighbour != CLOSED]
    following = [target for source, target in pairwise(route.path if route else ()) if source == node]
    candidates = [target for target in following if target in neighbours] + neighbours
    return city.get_heading(node, candidates[0]) if candidates else 0.0


def find_centre_heading(city: City, point: Point) -> float:
    """Return the heading from `point` to the centroid of an arena, or north from the centroid itself."""
    centre = city.geometry.walkable.centroid
    return round(compute_bearing(round(centre.x - point[0], 6) + 0.0, round(centre.y - point[1], 6) + 0.0), 6) % 360


def parse_walk(spec: TaskSpec) -> RouteWalk | TurnChoices | FreeWalk | TriangleWalk:
    """Return those parameters of the scored walk `spec` that determine its geometry, or raise UserError."""
    schema = SCORED_WALKS[spec.name]
    return validate_table(schema, {key: value for key, value in spec.parameters.items() if key in schema.model_fields})


def add_scored_walk(study: Study, trial: Trial, spec: TaskSpec) -> Trial:
    """Return `trial` with the fields of its scored walk `spec`. Raise UserError if that cannot be walked."""
    walk = parse_walk(spec)
    if isinstance(walk, TurnChoices):
        return _add_route_walk(study, trial, RouteWalk(route=walk.route, end="button"), walk.is_reversed)
    trial = replace(trial, time_limit=walk.time_limit or study.settings.time_limit)
    if isinstance(walk, RouteWalk):
        return _add_route_walk(study, trial, walk, is_reversed=spec.name == "retrace")
    if isinstance(walk, TriangleWalk):
        return _add_triangle_walk(study, trial, walk)
    return _add_free_walk(study, trial, walk)


def _add_route_walk(study: Study, trial: Trial, walk: RouteWalk, is_reversed: bool) -> Trial:
    route = resolve_route(study, trial.city, walk.route)[1]
    route = Route.from_path(trial.city, route.path[::-1]) if is_reversed else route
    heading, end = trial.city.get_heading(*route.path[:2]), walk.end or study.settings.end
    return replace(trial, route=route, start=route.path[0], heading=heading, goal=route.path[-1], end=end)


def _add_free_walk(study: Study, trial: Trial, walk: FreeWalk) -> Trial:
    with attribute_errors("closed"):
        city = close_corridors(trial.city, walk.closed)
    with attribute_errors("start"):
        start = locate_walkable(study, trial, walk.start)
    route = resolve_route(study, trial.city, walk.route)[1] if isinstance(walk, GoalWalk) and walk.route else None
    heading = find_centre_heading(city, start.point) if city.is_arena else find_open_heading(city, start.node, route)
    trial = replace(
        trial,
        city=city,
        start=start.node,
        start_point=None if start.point == city.points[start.node] else start.point,
        heading=heading if walk.facing is None else walk.facing % 360,
        reference_route=route,
        end="arrival",
    )
    if not isinstance(walk, TargetWalk):
        return trial
    end = walk.end if isinstance(walk, GoalWalk) else "button"
    if end == "time" and not trial.time_limit:
        raise UserError(Problem("", "time_limit", 'end = "time" needs a time limit.'))
    with attribute_errors("goal"):
        goal = locate_walkable(study, trial, walk.goal)
        if not city.is_arena and isinf(city.get_distances_to(goal.node)[start.node]):
            raise UserError(f"no open path leads from {start.name} to {goal.name}.")
    return _set_goal(replace(trial, end=end), goal, walk.radius)


def _add_triangle_walk(study: Study, trial: Trial, walk: TriangleWalk) -> Trial:
    """The scored walk is the way home, from the end of the second leg."""
    with attribute_errors("start"):
        home = locate_walkable(study, trial, walk.start)
    corners, city = walk.list_corners(home.point), trial.city
    if not city.geometry.is_path_clear([home.point, *corners, home.point], city.street_width / 4):
        points = " and ".join(f"[{x:.4g}, {y:.4g}]" for x, y in corners)
        raise UserError(f"the triangle from {home.name} through {points} meets a wall. Shorten its legs.")
    heading, node = ((walk.facing or 0.0) + walk.turn) % 360, city.find_nearest_node(*corners[1])
    return _set_goal(
        replace(trial, start=node, start_point=corners[1], heading=heading, end="button"), home, walk.radius
    )


def _set_goal(trial: Trial, goal: Location, radius: float | None) -> Trial:
    goal_point = None if goal.point == trial.city.points[goal.node] else goal.point
    return replace(trial, goal=goal.node, goal_point=goal_point, goal_radius=radius)


def locate_walkable(study: Study, trial: Trial, value: LocationValue) -> Location:
    """Resolve a location at which a participant stands. Raise UserError for coordinates behind a wall."""
    location = find_location(study, trial, value)
    if not isinstance(value, str) and not trial.city.geometry.is_walkable(*location.point):
        raise UserError(f"{location.name} is outside the streets and areas.")
    return location


def find_location(study: Study, trial: Trial | None, value: LocationValue) -> Location:
    """Resolve a location by the landmarks that were dealt for `trial`, whatever its condition shows."""
    return resolve_location(study.city, get_assigned_layout(study, trial), value)


def get_assigned_layout(study: Study, trial: Trial | None) -> Layout:
    return study.layouts.get(trial.route_name if trial else "", study.layouts[""])
