"""The one implementation of an angular response's scoring, of which `point` and `jrd` are presets."""

from math import dist
from typing import Any

from cosmopolis.session.task import Task
from cosmopolis.study.locations import Location
from cosmopolis.study.task_declaration import Column, Figure, Score
from cosmopolis.tasks.responding import RESPONSE_TIME_COLUMN, RESPONSE_TIME_SCORE
from cosmopolis.world.city import City, Point
from cosmopolis.world.polyline import wrap_angle
from cosmopolis.world.pose import compute_bearing

_MIN_DISTANCE = 0.01


class AngularResponse(Task):
    columns = {  # noqa: RUF012
        "standing": Column("text", "", "The location pointed from. It is missing where an earlier task left them."),
        "target": Column("text", "", "The location pointed to."),
        "x": Column("number", "m", "The real or imagined position, east."),
        "y": Column("number", "m", "The real or imagined position, north."),
        "heading": Column("number", "degrees", "The heading at the onset, or the imagined one, clockwise from north."),
        "distance": Column("number", "m", "The straight-line distance to the target."),
        "correct_angle": Column(
            "number",
            "degrees",
            "The target's direction relative to `heading`, in (−180, 180], positive clockwise. It is missing if the "
            "participant stood at the target.",
        ),
        "response_angle": Column("number", "degrees", "The indicated direction, as in `correct_angle`."),
        "error": Column("number", "degrees", "The response minus the correct angle, in (−180, 180]."),
        "response_time": RESPONSE_TIME_COLUMN,
    }
    scores = (
        Score("absolute_error", "mean_absolute", ("error",), "degrees", "The mean absolute error. Chance is 90°."),
        Score("constant_error", "circular_mean", ("error",), "degrees", "The circular mean of the signed error."),
        Score("resultant_length", "resultant_length", ("error",), "", "The errors' consistency R, from 0 to 1."),
        Score("circular_sd", "circular_sd", ("error",), "degrees", "The circular standard deviation of the error."),
        RESPONSE_TIME_SCORE,
    )
    figure = Figure("angles", ("correct_angle", "response_angle"))


def find_bearing(city: City, position: Point, target: Point) -> float | None:
    """Return the bearing from `position` to `target`, or None if they coincide or share an intersection."""
    node = city.find_junction_node(*position)
    if dist(position, target) < _MIN_DISTANCE or (node is not None and node == city.find_junction_node(*target)):
        return None
    return compute_bearing(target[0] - position[0], target[1] - position[1])


def score_direction(
    city: City, position: Point, heading: float, target: Location, response: float | None
) -> dict[str, Any]:
    """Return the angular columns. `heading` and `response` are directions in the city, in degrees."""
    bearing = find_bearing(city, position, target.point)
    return {
        "target": target.name,
        "x": position[0],
        "y": position[1],
        "heading": heading,
        "distance": dist(position, target.point),
        "correct_angle": None if bearing is None else wrap_angle(bearing - heading),
        "response_angle": None if response is None else wrap_angle(response - heading),
        "error": None if bearing is None or response is None else float(wrap_angle(response - bearing)),
    }
