"""Draw the gaze on a replay's first-person view."""

import numpy as np

from cosmopolis.render.gaze_display import MARKER_COLOUR
from cosmopolis.render.overlays import DARK
from cosmopolis.replay.video import Pixels
from cosmopolis.world.gaze import Vector, project_direction
from cosmopolis.world.pose import Pose

_RADIUS = 11
"""In pixels."""


def draw_gaze_marker(image: Pixels, head: Pose, direction: Vector, field_of_view: float) -> Pixels:
    """Return a copy of `image`, the view from `head`, with a ring at `direction`. Outside the view nothing is drawn."""
    height, width = image.shape[:2]
    if not (pixel := project_direction(head, direction, field_of_view, (width, height))):
        return image
    offsets = np.abs(np.hypot(np.arange(width) + 0.5 - pixel[0], np.arange(height)[:, None] + 0.5 - pixel[1]) - _RADIUS)
    marked, is_near = image.copy(), offsets < 4
    for half_width, colour in ((3.2, DARK), (1.9, MARKER_COLOUR)):
        opacity = (half_width + 0.5 - offsets[is_near]).clip(0, 1)[:, None]
        marked[is_near] = opacity * colour + (1 - opacity) * marked[is_near]
    return marked
