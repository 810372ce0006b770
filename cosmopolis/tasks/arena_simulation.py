"""A simulated participant's walks in an open area. They exercise a study, and are not a model of spatial memory."""

from collections.abc import Iterator
from itertools import count, takewhile
from math import dist

import numpy as np
import shapely

from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import TaskContext
from cosmopolis.world.city import City, Point
from cosmopolis.world.polyline import Polyline, measure_polyline
from cosmopolis.world.pose import compute_bearing, rotate_vector

_MAX_GUESS_COUNT = 20
_TOLERANCE_WIDTHS = 0.05
_TIMEOUT_MARGIN = 8.0
"""The seconds that a walk may take beyond twice its duration at full speed."""


def draw_point(city: City, rng: np.random.Generator) -> Point:
    """Return a uniform random point within the bounds of `city`."""
    x, y = rng.uniform(*np.reshape(city.geometry.bounds, (2, 2))).tolist()
    return x, y


def _find_path(city: City, start: Point, goal: Point, clearance: float) -> Polyline:
    """Return the shortest path in an arena. In a town, a path that is not straight follows the centre lines."""
    if city.is_arena or city.geometry.is_path_clear([start, goal], 0):
        return city.geometry.find_walkable_path(start, goal, clearance)
    graph = city.open_graph
    nodes = graph.find_shortest_path(graph.find_nearest_node(*start), graph.find_nearest_node(*goal))
    return np.vstack([start, graph.trace_path(nodes), goal])


def simulate_open_walk(context: TaskContext, autopilot: Autopilot, point: Point) -> Iterator[Action]:
    """Walk around any corners to `point`, or as near as the walls allow. A timeout ends an obstructed walk."""
    city, walker = context.scene.city, context.walker
    clearance = 1.5 * walker.walls.body_radius
    reachable = city.geometry.walkable.buffer(-clearance)
    x, y = shapely.shortest_line(reachable, shapely.Point(point)).coords[0]
    path = _find_path(city, (walker.x, walker.y), (x, y), clearance)
    end_time = context.phase_time + 2 * measure_polyline(path)[-1] / context.settings.speed + _TIMEOUT_MARGIN
    actions = autopilot.walk_through(path[1:].tolist(), _TOLERANCE_WIDTHS * city.street_width)
    yield from takewhile(lambda _: context.phase_time < end_time, actions)
    yield Action()


def simulate_approach(context: TaskContext, autopilot: Autopilot, point: Point) -> Iterator[Action]:
    """Walk to a visible `point`, and give up if that does not end the phase."""
    yield from simulate_open_walk(context, autopilot, point)
    yield from autopilot.give_up()


def simulate_search(context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
    """Walk to estimates of the goal until the trial's `end`. After a lapse, the first has a random direction."""
    trial, walker = context.trial, context.walker
    for guess in count() if trial.end == "time" else range(1 if trial.end == "button" else _MAX_GUESS_COUNT):
        # Without an arrival, nothing corrects the estimate, so each has the error of the first.
        (x, y), (goal_x, goal_y) = trial.origin if trial.end == "time" else (walker.x, walker.y), trial.target
        bearing = autopilot.perturb_angle(compute_bearing(goal_x - x, goal_y - y))
        bearing = autopilot.rng.uniform(0, 360) if guess == 0 and autopilot.draw_lapse() else bearing
        east, north = rotate_vector(0.0, autopilot.perturb_distance(dist((x, y), trial.target)), bearing)
        yield from simulate_open_walk(context, autopilot, (x + east, y + north))
    yield from autopilot.press_confirm() if trial.end == "button" else autopilot.give_up()
