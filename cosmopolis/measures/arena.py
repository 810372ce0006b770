"""Measures of search, homing and object placement in an open arena. Lengths are in metres, and angles in degrees."""

from math import copysign, dist, nan
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from cosmopolis.world.city import City, Point
from cosmopolis.world.polyline import Polyline, compute_bearings, wrap_angle

_MIN_DISTANCE = 1e-6
"""The distance below which two points have no bearing."""


class Search(NamedTuple):
    goal_quadrant_share: float
    goal_crossings: int
    mean_goal_distance: float


def measure_search(city: City, goal: Point, radius: float, time: NDArray[np.float64], points: Polyline) -> Search:
    """Return the water maze's measures of a track without missing samples. They do not depend on its sample rate.

    The goal's quadrant has its apex at the arena's centroid, and extends 45° to each side of the goal.
    """
    # The trapezoidal rule: each sample stands for half of the interval on either side.
    weights = np.convolve(np.diff(time), (0.5, 0.5)) if time[-1] > time[0] else np.ones(len(time))
    centre = shapely.get_coordinates(city.geometry.walkable.centroid)[0]
    angles = wrap_angle(compute_bearings(points - centre) - compute_bearings(goal - centre))
    share = np.average(np.abs(angles) <= 45, weights=weights) if dist(goal, centre) > radius else nan
    mean_distance = np.average(np.hypot(*(points - goal).T), weights=weights)
    return Search(float(share), count_crossings(points, goal, radius), float(mean_distance))


def count_crossings(points: Polyline, goal: Point, radius: float) -> int:
    """Return the number of times that a polyline enters the disc around `goal`, also between two of its points."""
    offsets, steps = points[:-1] - goal, np.diff(points, axis=0)
    fractions = -(offsets * steps).sum(axis=1) / np.maximum((steps**2).sum(axis=1), _MIN_DISTANCE**2)
    nearest_distances = np.hypot(*(offsets + fractions.clip(0, 1)[:, None] * steps).T)
    return int(np.count_nonzero((np.hypot(*offsets.T) > radius) & (nearest_distances <= radius)))


def compute_memory_score(city: City, target: Point, response: Point) -> float:
    """Return the share of the walkable area that is farther from `target` than `response` is. Chance is 0.5."""
    arena = city.geometry.walkable
    return float(1 - arena.intersection(shapely.Point(target).buffer(dist(target, response), 32)).area / arena.area)


def compute_boundary_influence(response: Point, by_boundary: Point, by_landmark: Point) -> float:
    """Return dL / (dL + dB), from the distances to the positions that the landmark and the boundary predict.

    It is 1 at the boundary's prediction, 0 at the landmark's, and NaN if they are the same.
    """
    if dist(by_boundary, by_landmark) < _MIN_DISTANCE:
        return nan
    landmark_distance = dist(response, by_landmark)
    return landmark_distance / (landmark_distance + dist(response, by_boundary))


class Homing(NamedTuple):
    """Turns are from the heading at the end of the outbound path, in (-180, 180] and positive clockwise."""

    correct_angle: float
    response_angle: float
    angle_error: float
    correct_distance: float
    response_distance: float
    distance_ratio: float
    position_error: float

    @property
    def response_turn(self) -> float:
        """The turn towards the correct side, which exceeds 180° if it overshoots that far."""
        return abs(self.correct_angle) + copysign(1, self.correct_angle) * self.angle_error


def measure_homing(origin: Point, heading: float, home: Point, response: Point) -> Homing:
    """Compare the straight line from `origin` to `response` with that to `home`. Without a move there is no angle."""
    bearings = compute_bearings(np.subtract([home, response], origin))
    correct_angle, response_angle = wrap_angle(bearings - heading).tolist()
    correct_distance, response_distance = dist(origin, home), dist(origin, response)
    response_angle = response_angle if response_distance > _MIN_DISTANCE else nan
    return Homing(
        *(correct_angle, response_angle, float(wrap_angle(response_angle - correct_angle))),
        *(correct_distance, response_distance, response_distance / correct_distance),
        dist(response, home),
    )
