"""The target of the gaze accuracy check, and the console's marker of the gaze."""

from collections import deque

import numpy as np
from panda3d import core

from cosmopolis.render.mesh import Colour, Mesh, make_node, make_overlay
from cosmopolis.render.overlays import DARK
from cosmopolis.render.solids import make_revolution
from cosmopolis.session.protocols import GAZE_TARGET_DISTANCE, GazeSample
from cosmopolis.world.gaze import compute_forward_vector, project_direction
from cosmopolis.world.pose import Pose

MARKER_COLOUR = (255, 60, 200)
_WINDOW_SIZE = 30
"""The number of console updates over which the share of valid samples is taken."""


def _build_ring(inner_radius: float, outer_radius: float, colour: Colour) -> Mesh:
    return make_revolution([(outer_radius, 0), (inner_radius, 0)], colour, 32).rotate_x(90)


def build_gaze_target() -> core.NodePath:
    """Build a disc 1.2° wide with a dark centre, straight ahead. Its node is rotated about the eyes."""
    radius = GAZE_TARGET_DISTANCE * np.tan(np.radians(0.6))
    mesh = _build_ring(0, radius / 4, DARK) + _build_ring(radius / 4, radius, (250, 250, 250))
    target = make_overlay(mesh.translate_by(y=GAZE_TARGET_DISTANCE), "gaze target", 30)
    target.set_two_sided(True)
    return target


class GazeMarker:
    """A ring on the console's `page`, over the mirror at `box`: its left, right, bottom and top."""

    def __init__(self, page: core.NodePath, box: tuple[int, int, int, int], field_of_view: float) -> None:
        self._box, self._field_of_view = box, field_of_view
        self._validity: deque[bool] = deque(maxlen=_WINDOW_SIZE)
        self._node = make_node(_build_ring(8, 15, DARK) + _build_ring(9.5, 13.5, MARKER_COLOUR), "gaze")
        self._node.set_two_sided(True)
        self._node.reparent_to(page)
        self._node.hide()

    def show_gaze(self, head: Pose, gaze: GazeSample) -> float:
        """Move the ring, or hide it. Return the share of the recent samples that were valid."""
        left, right, bottom, top = self._box
        size = right - left, top - bottom
        pixel = gaze.pose and project_direction(head, compute_forward_vector(gaze.pose), self._field_of_view, size)
        if pixel:
            self._node.set_pos(left + pixel[0], 0, top - pixel[1])
        (self._node.show if pixel else self._node.hide)()
        self._validity.append(gaze.pose is not None)
        return sum(self._validity) / len(self._validity)
