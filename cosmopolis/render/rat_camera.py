"""Rendered views for the rat navigator's camera."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from cosmopolis.models.family import is_rat
from cosmopolis.models.rat.parameters import read_parameters

if TYPE_CHECKING:
    from cosmopolis.models.rat.perception import LandmarkSensor

IMAGE_SIZE = 512
"""The width and height of a rendered view, in pixels."""


@contextmanager
def open_rat_camera(model: str, parameters: Mapping[str, float]) -> Iterator[LandmarkSensor | None]:
    """Yield a landmark sensor that uses rendered images if the rat has camera = 1, or else None."""
    if not is_rat(model) or not read_parameters(parameters).camera:
        yield None
        return

    from cosmopolis.models.rat.camera import FIELD_OF_VIEW, Picture, make_camera_sensor
    from cosmopolis.render.offscreen import Offscreen
    from cosmopolis.session.protocols import SceneDescription, View
    from cosmopolis.world.city import City
    from cosmopolis.world.distal import compute_eye_height
    from cosmopolis.world.landmarks import make_empty_layout
    from cosmopolis.world.pose import PlanarTransform, Pose

    @cache
    def describe_scene(city: City) -> SceneDescription:
        """Describe `city` in the maze style, since houses would hide the distal landmarks."""
        maze = replace(city, style="maze", buildings="uniform", scene=None)
        return SceneDescription(maze, make_empty_layout(city), distal=True)

    with Offscreen((IMAGE_SIZE, IMAGE_SIZE), FIELD_OF_VIEW, samples=0) as display:

        def render_view(city: City, node: int, direction: int) -> Picture:
            head = Pose.from_heading(*city.points[node], compute_eye_height(city), 90.0 * direction)
            return display.render_image(View(describe_scene(city), PlanarTransform(), head))

        yield make_camera_sensor(render_view)
