"""Estimate each landmark's bearing and distance from images to the left, ahead and to the right, as the robot did."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cosmopolis.models.rat.perception import LandmarkSensor, Sighting, Sightings
from cosmopolis.world.city import City
from cosmopolis.world.distal import DistalLandmark, compute_distal_landmarks

FIELD_OF_VIEW = 90.0
"""The horizontal field of view of one image, in degrees. Three images tile the panorama without overlap."""
_COLOUR_TOLERANCE = 24

Picture = NDArray[np.uint8]
Camera = Callable[[City, int, int], Picture]
"""Renders a level view from an intersection, facing a compass direction."""


def make_camera_sensor(camera: Camera) -> LandmarkSensor:
    """Return a sensor that analyses the images from `camera`. A city is static, so results are cached."""
    render_image = lru_cache(maxsize=16)(camera)

    @lru_cache(maxsize=8192)
    def compute_sightings(city: City, node: int, direction: int) -> Sightings:
        panorama = np.hstack([render_image(city, node, (direction + side) % 4) for side in (-1, 0, 1)]).astype(np.int16)
        return tuple(locate_landmark(panorama, landmark) for landmark in compute_distal_landmarks(city))

    return compute_sightings


def locate_landmark(panorama: NDArray[np.int16], landmark: DistalLandmark) -> Sighting | None:
    """Estimate a landmark's bearing and distance from its colour and known radius.

    A column of radius r at distance d subtends the angle 2 asin(r / d). The angle is measured in the lowest quarter of
    the visible rows, below the wider shape on top. Return None if the landmark is absent or cropped by the panorama's
    edge.
    """
    mask = np.logical_and.reduce(
        [np.abs(panorama[..., channel] - value) <= _COLOUR_TOLERANCE for channel, value in enumerate(landmark.colour)]
    )
    rows = np.flatnonzero(mask.any(axis=1))
    if not rows.size:
        return None
    lowest_rows = mask[rows[3 * rows.size // 4 :]]
    width = mask.shape[1]
    left_edge, right_edge = (
        np.median(lowest_rows.argmax(axis=1)),
        width - np.median(lowest_rows[:, ::-1].argmax(axis=1)),
    )
    if left_edge == 0 or right_edge == width:
        return None
    image_index, fraction = np.divmod(3 * np.array([left_edge, right_edge]) / width, 1)
    left, right = FIELD_OF_VIEW * (image_index - 1) + np.degrees(np.arctan(2 * fraction - 1))
    return Sighting(float(left + right) / 2, float(landmark.radius / np.sin(np.radians(right - left) / 2)))
