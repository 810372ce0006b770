"""The rat's perceptual schemas: path integration, distal landmarks and affordances.

Each schema is a two- or one-dimensional array of units with Gaussian activity bumps. Sensors report metres and degrees.
"""

from collections.abc import Callable
from functools import lru_cache
from math import hypot
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmopolis.world.city import CLOSED, City
from cosmopolis.world.distal import compute_distal_landmarks, compute_max_node_distance
from cosmopolis.world.pose import compute_bearing, compute_turn_angle, rotate_vector

SHEET_SIZE = 50
"""The number of units along each side of the path integration sheet."""
STRIP_SIZE = 80
"""The number of units that encode a landmark's bearing. The same number encode its distance."""
HALF_FIELD_OF_VIEW = 135.0
_MIN_ACTIVITY = 0.01

Activity = NDArray[np.float32]


class Sighting(NamedTuple):
    bearing: float
    """Degrees clockwise from straight ahead."""
    distance: float


Sightings = tuple[Sighting | None, ...]
"""One entry for each distal landmark, which is None if it is out of view."""
LandmarkSensor = Callable[[City, int, int], Sightings]
"""Returns the sightings from an intersection, facing a compass direction."""


@lru_cache(maxsize=8192)
def compute_exact_sightings(city: City, node: int, direction: int) -> Sightings:
    """Compute sightings from the geometry, without occlusion. Only the 90° behind the head are out of view."""
    x, y = city.points[node]
    sightings = (
        Sighting(
            compute_turn_angle(90.0 * direction, compute_bearing(landmark.x - x, landmark.y - y)),
            hypot(landmark.x - x, landmark.y - y),
        )
        for landmark in compute_distal_landmarks(city)
    )
    return tuple(sighting if abs(sighting.bearing) <= HALF_FIELD_OF_VIEW else None for sighting in sightings)


def list_affordances(city: City, node: int, last_direction: int | None) -> list[int]:
    """List the available directions. Reversing is available only at a dead end or if `last_direction` is None."""
    open_directions = [
        direction for direction, neighbour in enumerate(city.neighbours[node].tolist()) if neighbour != CLOSED
    ]
    return [
        direction for direction in open_directions if last_direction is None or direction != (last_direction + 2) % 4
    ] or open_directions


def compute_max_distance(city: City) -> float:
    """Return the distance in metres that the end of a distance strip encodes: 5% more than the largest possible."""
    return 1.05 * compute_max_node_distance(
        city, [(landmark.x, landmark.y) for landmark in compute_distal_landmarks(city)]
    )


@lru_cache(maxsize=1024)
def encode_landmarks(sightings: Sightings, max_distance: float) -> Activity:
    """Return one row for each landmark, with one bump at its bearing and one at its distance, or zeros if unseen."""
    schemas = np.zeros((len(sightings), 2, STRIP_SIZE), dtype=np.float32)
    for schema, sighting in zip(schemas, sightings, strict=True):
        if sighting:
            fractions = np.array(
                [
                    [(sighting.bearing + HALF_FIELD_OF_VIEW) / (2 * HALF_FIELD_OF_VIEW)],
                    [min(sighting.distance / max_distance, 1)],
                ]
            )
            schema[:] = _compute_gaussian(np.arange(STRIP_SIZE) - (2 + (STRIP_SIZE - 4) * fractions), 3)
    schemas[schemas < _MIN_ACTIVITY] = 0
    return schemas.reshape(len(sightings), -1)


@lru_cache(maxsize=1024)
def encode_offset(east: float, north: float) -> Activity:
    """Return the dynamic remapping sheet: a bump at the anchor, shifted two units against each step of motion.

    The sheet is periodic, so that a city of any size fits. The code repeats every 25 steps.
    """
    distances = (np.arange(SHEET_SIZE) + 2 * np.array([[north], [east]])) % SHEET_SIZE - SHEET_SIZE / 2
    sheet = np.outer(*_compute_gaussian(distances, 2)).astype(np.float32).ravel()
    sheet[sheet < _MIN_ACTIVITY] = 0
    return sheet


def _compute_gaussian(distances: NDArray[np.float64], width: float) -> NDArray[np.float64]:
    return np.exp(-(distances**2) / (2 * width**2))


class PathIntegrator:
    """The offset from the anchor, which is the first start position, in units of the grid's smallest spacing."""

    def __init__(self, city: City) -> None:
        assert city.grid
        spacings = np.concatenate([np.diff(city.grid.columns), np.diff(city.grid.rows)])
        self.step = float(spacings.min())
        self._has_integer_steps = np.allclose(spacings / self.step, np.round(spacings / self.step))
        self._landmark_positions: dict[int, NDArray[np.float64]] = {}
        self.offset = (0.0, 0.0)

    def add_displacement(self, east: float, north: float) -> None:
        """Add a displacement in metres."""
        self.offset = (self.offset[0] + east / self.step, self.offset[1] + north / self.step)

    def estimate_start_offset(self, get_sightings: Callable[[int], Sightings], direction: int) -> None:
        """Estimate the offset at a new start by comparing the landmarks ahead and behind with their stored positions.

        Near landmarks get more weight, because a camera's distance error grows with the square of the distance.
        """
        vectors = {
            landmark: np.array(rotate_vector(0, sighting.distance / self.step, 90.0 * facing + sighting.bearing))
            for facing in ((direction + 2) % 4, direction)
            for landmark, sighting in enumerate(get_sightings(facing))
            if sighting
        }
        offset = np.zeros(2)
        if stored_landmarks := [landmark for landmark in vectors if landmark in self._landmark_positions]:
            shifts = [self._landmark_positions[landmark] - vectors[landmark] for landmark in stored_landmarks]
            lengths = np.array(
                [[*self._landmark_positions[landmark], *vectors[landmark]] for landmark in stored_landmarks]
            )
            offset = np.average(shifts, axis=0, weights=(lengths**2).sum(axis=1) ** -2)
        offset = offset.round(0 if self._has_integer_steps else 6)
        self._landmark_positions = {
            landmark: vector + offset for landmark, vector in vectors.items()
        } | self._landmark_positions
        self.offset = (float(offset[0]), float(offset[1]))
