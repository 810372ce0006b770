from types import SimpleNamespace

import numpy as np
from panda3d import core

from cosmopolis.render.console import HEIGHT, WIDTH, ConsolePage
from cosmopolis.render.graphics import ANY_BACKEND, Graphics, read_pixels
from cosmopolis.render.scene import Scene
from cosmopolis.session.protocols import SceneDescription, SessionStatus
from cosmopolis.world.landmarks import make_empty_layout
from tests.pictures import make_grid_city, make_view


def test_a_long_alert_ends_inside_the_console():
    city, pixels = make_grid_city(2), core.Texture()
    with Graphics(ANY_BACKEND) as graphics:
        output = graphics.open_buffer((WIDTH, HEIGHT), 0)
        output.add_render_texture(pixels, core.GraphicsOutput.RTM_copy_ram)
        page = ConsolePage(SimpleNamespace(output=output, draw=graphics.render_frame), Scene(None), 90, [])
        alert = "A gamepad with a very long name was unplugged. " * 4 + "Plug it in again."
        page.update(
            make_view(SceneDescription(city, make_empty_layout(city)), 0, 0, 0),
            SessionStatus("P01", 1, alert=alert),
            None,
        )
        page.draw()
        red = read_pixels(pixels)[HEIGHT - 100 : HEIGHT - 78, :, 0]
    assert WIDTH - 30 < np.flatnonzero(red.max(axis=0) > 100).max() < WIDTH - 15
