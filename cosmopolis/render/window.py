"""Monitors and windows."""

import os
import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple

from panda3d import core

from cosmopolis.errors import UserError
from cosmopolis.render.graphics import Graphics

_CLOSE_EVENT = "cosmopolis-close"
_DEFAULT_REFRESH_RATE = 60


class Monitor(NamedTuple):
    """A monitor's rectangle in pixels from the desktop's top left, and its refresh rate in Hz."""

    x: int
    y: int
    width: int
    height: int
    refresh_rate: int

    def overlaps_with(self, other: Monitor) -> bool:
        overlaps_in_x = self.x < other.x + other.width and other.x < self.x + self.width
        return overlaps_in_x and self.y < other.y + other.height and other.y < self.y + self.height


def list_monitors() -> list[Monitor]:
    """List the monitors, primary first. This uses GLFW, because Panda3D reports no positions or current rates."""
    os.environ.setdefault("PYGLFW_LIBRARY_VARIANT", "x11")  # Panda3D uses X11, also on a Wayland desktop
    import glfw

    with warnings.catch_warnings(action="ignore", category=glfw.GLFWError):
        if not glfw.init():
            raise UserError("There is no desktop to open a window on. Run this at the PC itself, not over SSH.")
        try:
            modes = [(glfw.get_monitor_pos(monitor), glfw.get_video_mode(monitor)) for monitor in glfw.get_monitors()]
            return [Monitor(x, y, *mode.size, mode.refresh_rate or _DEFAULT_REFRESH_RATE) for (x, y), mode in modes]  # type: ignore[call-arg]
        finally:
            glfw.terminate()


def choose_monitor(monitors: list[Monitor], number: int, key: str) -> Monitor:
    if number > len(monitors):
        raise UserError(
            f"rig.toml: {key} is {number}, and this PC has {len(monitors)}. Plug the monitor in and set the desktop "
            "to extend onto it, or change the number."
        )
    return monitors[number - 1]


def make_window_properties(
    monitor: Monitor, size: tuple[int, int], position: tuple[int, int] | None
) -> core.WindowProperties:
    """Return the properties of a window that is resized and moved as necessary to fit on `monitor`."""
    width, height = min(size[0], monitor.width), min(size[1], monitor.height)
    slack = (monitor.width - width, monitor.height - height)
    left, top = map(min, position, slack, strict=True) if position else (slack[0] // 2, slack[1] // 2)
    return core.WindowProperties(size=(width, height), origin=(monitor.x + left, monitor.y + top), fixed_size=True)


def make_fullscreen_properties(monitor: Monitor) -> core.WindowProperties:
    properties = core.WindowProperties(size=(monitor.width, monitor.height), origin=(monitor.x, monitor.y))
    # On Windows, Panda3D's full-screen mode uses only the primary monitor, and minimises when it loses focus.
    properties.undecorated = True
    properties.fullscreen = sys.platform != "win32"
    return properties


class Window:
    """A window that sends key events to `listeners`. Its close button only sets a request, and keeps the context."""

    def __init__(self, graphics: Graphics, title: str, properties: core.WindowProperties, samples: int) -> None:
        properties.title, properties.foreground = title, True
        self._graphics = graphics
        self.output = graphics.open_window(properties, samples)
        self.output.set_close_request_event(_CLOSE_EVENT)
        self.output.set_window_event("")
        self.output.set_unexposed_draw(True)
        self.process_events()
        self.listeners: list[Callable[[core.ButtonEvent], None]] = []
        self._keys = self.output.get_input_device(0)

    def process_events(self) -> None:
        """Process the window system's events. Drawing a frame also does this."""
        self._graphics.engine.open_windows()

    def dispatch_key_events(self) -> None:
        if self._keys.has_button_event():
            for event in self._keys.get_button_events().events:
                for listener in self.listeners:
                    listener(event)

    @property
    def focused(self) -> bool:
        return bool(self.output.get_properties().foreground)

    @property
    def area(self) -> Monitor:
        """The window's actual rectangle on the desktop."""
        properties = self.output.get_properties()
        return Monitor(*properties.origin, *properties.size, 0)  # type: ignore[call-arg]

    def draw(self, finish: bool = False) -> None:
        """Draw and present only this window, because some drivers can swap only the window that was drawn last.

        With `finish`, wait for the GPU, so that the driver cannot queue frames and present them late.
        """
        self.output.active = True
        self._graphics.render_frame()
        if finish:
            self._graphics.engine.ready_flip()
        self._graphics.engine.flip_frame()
        self.output.active = False

    def disable_vsync(self) -> None:
        """Disable vsync for this window. Panda3D's setting applies to a whole context, and fails on Linux."""
        region = self.output.make_display_region()
        region.set_draw_callback(lambda _: _disable_vsync())
        self.draw()
        self.output.remove_display_region(region)


def _disable_vsync() -> None:
    """Set the current window's swap interval to 0. A driver without the extension has no vsync to disable."""
    if sys.platform == "win32":
        from OpenGL.WGL.EXT.swap_control import wglSwapIntervalEXT

        if bool(wglSwapIntervalEXT):
            wglSwapIntervalEXT(0)
    elif sys.platform == "linux":
        os.environ.setdefault("PYOPENGL_PLATFORM", "glx")
        from OpenGL import GLX
        from OpenGL.GLX.EXT.swap_control import glXSwapIntervalEXT

        if bool(glXSwapIntervalEXT):
            glXSwapIntervalEXT(GLX.glXGetCurrentDisplay(), GLX.glXGetCurrentDrawable(), 0)


def is_close_requested() -> bool:
    """Return whether any window's close button was pressed since the last call."""
    queue, requested = core.EventQueue.get_global_event_queue(), False
    while not queue.is_queue_empty():
        requested |= queue.dequeue_event().name == _CLOSE_EVENT
    return requested
