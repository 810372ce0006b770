"""Configure Panda3D, and open its windows and buffers."""

import os
import sys
from collections.abc import Sequence
from functools import cache
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from panda3d import core

from cosmopolis.errors import UserError

Backend = Literal["opengl", "headless", "software"]
"""OpenGL through the window system, OpenGL through EGL (Linux only), or Panda3D's software rasteriser."""
ANY_BACKEND: tuple[Backend, ...] = ("headless", "opengl", "software")
SAMPLES = 4

_PRC_SETTINGS = """
notify-level-display fatal
notify-level-x11display fatal
notify-level-glxdisplay fatal
notify-level-egldisplay fatal
model-cache-dir
textures-power-2 none
garbage-collect-states false
print-pipe-types false
notify-level-pnmimage fatal
notify-level-gobj fatal
gl-max-errors 2147483647
"""
# Without garbage-collect-states, Panda3D frees each frame's transforms at once and needs no collection task.
# At gl-max-errors, 20 by default, Panda3D deactivates the context. It also counts the errors that an OpenXR runtime
# leaves behind, and it reads -1 as a limit that the first error exceeds.

CONTEXT_DEACTIVATED = "the graphics context was deactivated"
"""The `reason` of the `stop` event when Panda3D no longer renders."""

_open_instances: list[Graphics] = []


@cache
def configure_panda3d() -> None:
    core.load_prc_file_data("cosmopolis", _PRC_SETTINGS)


@cache
def _make_headless_pipe() -> core.GraphicsPipe | None:
    """Return the process's single EGL pipe. Destroying any EGL pipe would terminate every EGL context."""
    return core.GraphicsPipeSelection.get_global_ptr().make_module_pipe("p3headlessgl")


def _make_pipe(backend: str) -> core.GraphicsPipe | None:
    selection = core.GraphicsPipeSelection.get_global_ptr()
    if backend == "software":
        return selection.make_pipe("TinyOffscreenGraphicsPipe", "p3tinydisplay")
    if backend == "headless":
        return _make_headless_pipe() if sys.platform == "linux" else None
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        return None  # Panda3D would default to display :0, which may belong to another user.
    return selection.make_module_pipe("pandagl")


class Graphics:
    """Windows and buffers that share one context and are rendered together. The first output selects the back end.

    Anisotropic texture filtering is always enabled on a GPU. On llvmpipe it makes rendering seven times slower, so
    there it is enabled only if `sharp` is true.
    """

    def __init__(self, backends: Sequence[Backend] = ANY_BACKEND, sharp: bool = False) -> None:
        configure_panda3d()
        self._sharp = sharp
        self.engine = core.GraphicsEngine()
        self.backend: str | None = None
        # One thread cannot hold a GLX and an EGL context at once, so a back end that is in use comes first.
        self._backends = sorted(
            backends, key=lambda backend: all(other.backend != backend for other in _open_instances)
        )
        self._host: core.GraphicsOutput = None
        _open_instances.append(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self in _open_instances:
            _open_instances.remove(self)
            self.engine.remove_all_windows()
            self._host = None

    def open_window(
        self, properties: core.WindowProperties, samples: int = SAMPLES, sort: int = 0
    ) -> core.GraphicsWindow:
        window = self._make_output(properties, samples, sort, core.GraphicsPipe.BF_require_window)
        if not window:
            raise UserError("No window could be opened. Cosmopolis needs a desktop and a graphics driver with OpenGL.")
        return window

    def open_buffer(self, size: tuple[int, int], samples: int = SAMPLES, sort: int = 0) -> core.GraphicsOutput:
        """Open an offscreen RGBA buffer of `size` pixels. Outputs are rendered in ascending order of `sort`."""
        if not self._host:
            # Only a frame buffer object guarantees multisampling, and it needs another output's context.
            self._make_output(core.WindowProperties(size=(1, 1)), 0, -100, core.GraphicsPipe.BF_refuse_window)
            if self._host:
                self._host.set_clear_color_active(False)
        buffer = self._make_output(core.WindowProperties(size=size), samples, sort, core.GraphicsPipe.BF_refuse_window)
        if not buffer:
            raise UserError(
                f"The graphics driver cannot create a buffer of {size[0]} × {size[1]} pixels. Use a lower resolution."
            )
        # Panda3D resolves multisampling only inside the last rendered region, so that region must cover the buffer.
        buffer.make_display_region().sort = 1000
        return buffer

    def close_buffer(self, buffer: core.GraphicsOutput) -> None:
        self.engine.remove_window(buffer)

    def _make_output(
        self, properties: core.WindowProperties, samples: int, sort: int, flags: int
    ) -> core.GraphicsOutput | None:
        buffer_format = core.FrameBufferProperties()
        buffer_format.rgb_color = True
        buffer_format.depth_bits = 24
        buffer_format.multisamples = samples
        is_window = flags == core.GraphicsPipe.BF_require_window
        buffer_format.back_buffers = int(is_window)
        # The host buffer is never read, and Wine on Mesa crashes on closing one that has an alpha channel.
        buffer_format.set_rgba_bits(8, 8, 8, 8 if self._host and not is_window else 0)
        if is_window:  # A remote desktop may offer no multisampled window.
            flags |= core.GraphicsPipe.BF_fb_props_optional
        if host := self._host:
            return self.engine.make_output(
                host.pipe, "cosmopolis", sort, buffer_format, properties, flags, host.gsg, host
            )
        for backend in ("opengl",) if is_window else self._backends:
            if pipe := _make_pipe(backend):
                self._host = self.engine.make_output(pipe, "cosmopolis", sort, buffer_format, properties, flags)
            if self._host:
                self.backend = backend
                self.engine.open_windows()
                skip_filtering = "llvmpipe" in self.gsg.driver_renderer and not self._sharp
                core.ConfigVariableInt("texture-anisotropic-degree").value = 1 if skip_filtering else 16
                break
        return self._host

    @property
    def gsg(self) -> core.GraphicsStateGuardian:
        """The graphics state guardian, which is Panda3D's object for the context."""
        return self._host.gsg

    def render_frame(self) -> None:
        """Render every active window and buffer."""
        self.engine.render_frame()


def read_pixels(texture: core.Texture) -> NDArray[np.uint8]:
    """Return the RGB pixels of a texture that an output copies to RAM, top row first."""
    pixels = np.frombuffer(texture.get_ram_image(), np.uint8).reshape(texture.get_y_size(), texture.get_x_size(), -1)
    return np.ascontiguousarray(pixels[::-1, :, 2::-1])
