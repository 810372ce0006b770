"""The replay window, which shows rendered images and reports keyboard and mouse input."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from panda3d import core

from cosmopolis.render.graphics import Graphics
from cosmopolis.render.window import Window, is_close_requested, list_monitors, make_window_properties

_PRESS_EVENT_TYPES = (core.ButtonEvent.T_down, core.ButtonEvent.T_repeat)


class Controls(NamedTuple):
    keys: list[str]
    """Panda3D's names of the keys that were pressed or repeated. The close button is `escape`."""
    drag: tuple[float, float] | None
    """The mouse position in image pixels from the top left, while the left button is down."""


class PictureWindow:
    """A resizable window that shows an image at its original aspect ratio."""

    def __init__(self, graphics: Graphics, title: str, size: tuple[int, int]) -> None:
        self._graphics, self._size = graphics, size
        properties = make_window_properties(list_monitors()[0], size, None)
        properties.fixed_size = False
        self._window = Window(graphics, title, properties, samples=0)
        self._window.listeners.append(self._handle_button_event)
        self._keys: list[str] = []
        self._is_mouse_down = False

        self._texture = core.Texture()
        self._texture.setup_2d_texture(*size, core.Texture.T_unsigned_byte, core.Texture.F_rgba8)
        self._texture.minfilter = self._texture.magfilter = core.SamplerState.FT_linear
        card_maker = core.CardMaker("picture")
        card_maker.set_frame(0, size[0], -size[1], 0)
        card_maker.set_uv_range((0, 1), (1, 0))
        self._root = core.NodePath("screen")
        self._root.attach_new_node(card_maker.generate()).set_texture(self._texture)
        self._lens = core.OrthographicLens()
        self._lens.set_near_far(-1, 1)
        self._lens.set_film_offset(size[0] / 2, -size[1] / 2)
        self._lens.set_film_size(*size)
        output = self._window.output
        output.set_clear_color_active(True)
        output.set_clear_color((1, 1, 1, 1))
        output.make_display_region().camera = self._root.attach_new_node(core.Camera("camera", self._lens))

    def _handle_button_event(self, event: core.ButtonEvent) -> None:
        if event.type in _PRESS_EVENT_TYPES:
            self._keys.append(event.button.name)
        if event.button.name == "mouse1":
            self._is_mouse_down = event.type in _PRESS_EVENT_TYPES

    def show(self, picture: NDArray[np.uint8] | None) -> Controls:
        """Draw an RGBA `picture`, or redraw the previous one if it is None. Return the input since the last call."""
        if picture is not None:
            self._texture.set_ram_image_as(picture.data, "RGBA")
        output = self._window.output
        window = np.maximum(tuple(output.size), 1)
        zoom = (window / self._size).min()
        self._lens.set_film_size(*(window / zoom))
        self._graphics.render_frame()

        self._keys = ["escape"] if is_close_requested() else []
        self._window.dispatch_key_events()
        if not self._is_mouse_down and "mouse1" not in self._keys:
            return Controls(self._keys, None)
        pointer = output.get_pointer(0)
        x, y = ((pointer.x, pointer.y) - window / 2) / zoom + np.divide(self._size, 2)
        return Controls(self._keys, (float(x), float(y)))
