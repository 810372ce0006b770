"""Rendering without a window, for images, videos, the rat's camera and headless sessions."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from panda3d import core

from cosmopolis.render.graphics import ANY_BACKEND, SAMPLES, Backend, Graphics, read_pixels
from cosmopolis.render.scene import Scene, make_lens
from cosmopolis.session.protocols import View


class Offscreen:
    """An offscreen display of `size` (width, height) pixels, viewed from the head. `field_of_view` is horizontal."""

    def __init__(
        self,
        size: tuple[int, int],
        field_of_view: float,
        font: bytes | None = None,
        samples: int = SAMPLES,
        backends: Sequence[Backend] = ANY_BACKEND,
        sharp: bool = False,
    ) -> None:
        self.field_of_view = field_of_view
        self.scene = Scene(font)
        self.graphics = Graphics(backends, sharp)
        self._buffer = self.graphics.open_buffer(size, samples)
        self._pixels = core.Texture()
        self._buffer.add_render_texture(self._pixels, core.GraphicsOutput.RTM_triggered_copy_ram)
        self.camera = self.scene.add_camera(self._buffer.make_display_region(), make_lens(field_of_view, size))
        self.camera.reparent_to(self.scene.head)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.graphics.close()

    def show_view(self, view: View) -> None:
        self.scene.update(view)
        self.graphics.render_frame()

    def render_image(self, view: View) -> NDArray[np.uint8]:
        """Render `view`, and return sRGB pixels `[row from the top, column, channel]`."""
        self._buffer.trigger_copy()
        self.show_view(view)
        return read_pixels(self._pixels)
