"""Assemble the windows, the scene and the input devices for the desktop or a headset."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from cosmopolis.devices.desktop import Desktop
from cosmopolis.devices.key_log import KeyLog
from cosmopolis.devices.keyboard import KeyboardAndMouse
from cosmopolis.devices.operator import KEY_LEGEND, OperatorConsole
from cosmopolis.errors import UserError
from cosmopolis.render.console import ConsolePage
from cosmopolis.render.graphics import SAMPLES, Graphics
from cosmopolis.render.scene import Scene
from cosmopolis.render.scene_loader import SceneLoader
from cosmopolis.render.window import (
    Monitor,
    Window,
    choose_monitor,
    list_monitors,
    make_fullscreen_properties,
    make_window_properties,
)
from cosmopolis.session.protocols import Console, Display, Input, Loader
from cosmopolis.study.rig import Rig
from cosmopolis.study.settings import Settings

TITLE, CONSOLE_TITLE = "Cosmopolis", "Cosmopolis console"
TRACKING_TIMEOUT = 120.0
"""Seconds to wait for a headset in standby to be tracked."""
_MIRROR_FIELD_OF_VIEW = 100.0
_CONSOLE_VISIBLE_MESSAGE = (
    "rig.toml: the console would be on the participant's monitor, and the participant would see the route. Give "
    "console.monitor another monitor and set the desktop to extend onto it, or remove that key."
)


@dataclass(frozen=True)
class DisplaySystem:
    input: Input
    display: Display
    console: Console
    loader: Loader
    description: dict[str, Any]
    """The settings in effect, for the recording's header."""


@contextmanager
def open_desktop(rig: Rig, font: bytes | None = None) -> Iterator[DisplaySystem]:
    """Open the participant's window and, if `console.monitor` is set, the operator's console."""
    screen, monitors = rig.screen, list_monitors()
    monitor = choose_monitor(monitors, screen.monitor, "screen.monitor")
    console_monitor = choose_monitor(monitors, rig.console.monitor, "console.monitor") if rig.console.monitor else None
    if console_monitor and console_monitor.overlaps_with(monitor):
        raise UserError(_CONSOLE_VISIBLE_MESSAGE)
    scene = Scene(font)
    with Graphics(["opengl"]) as graphics:
        windows, page = [], None
        if console_monitor:
            console, page = _open_console(graphics, scene, rig, console_monitor, screen.field_of_view, SAMPLES)
            windows.append(console)
        # The participant's window opens last, so that it has the keyboard focus.
        properties = (
            make_fullscreen_properties(monitor)
            if screen.fills_monitor
            else make_window_properties(monitor, screen.size, screen.position)
        )
        window = Window(graphics, TITLE, properties, SAMPLES)
        if any(console.area.overlaps_with(monitor) or console.area.overlaps_with(window.area) for console in windows):
            raise UserError(_CONSOLE_VISIBLE_MESSAGE)  # A window manager may ignore the requested position.
        operator = OperatorConsole([window, *windows], page)
        controls = KeyboardAndMouse(window, rig, operator)
        desktop = Desktop(scene, window, controls, screen.field_of_view, monitor.refresh_rate, page)
        description = {
            "size": list(window.output.size),
            "multisamples": window.output.get_fb_properties().multisamples,
            "field_of_view": screen.field_of_view,
            "refresh_rate": monitor.refresh_rate,
        }
        source = KeyLog(desktop, [window, *windows], operator, rig.trigger_keys)
        yield DisplaySystem(
            source, desktop, operator, SceneLoader(scene), {"display": description | _describe_driver(graphics)}
        )


@contextmanager
def open_headset(
    rig: Rig, font: bytes | None = None, timeout: float = TRACKING_TIMEOUT, settings: Settings | None = None
) -> Iterator[DisplaySystem]:
    """Open the headset and the operator's console. Raises `UserError` unless it is tracked within `timeout` seconds.

    The study's `settings` decide whether the eyes are tracked, and whether a Vive tracker steers.
    """
    if sys.platform == "darwin":
        raise UserError('Headsets need Windows or Linux. To use a monitor instead, pass `display="desktop"`.')
    # PyOpenGL would call glGetError after each call, and raise the errors that the runtime has left.
    os.environ.setdefault("PYOPENGL_ERROR_CHECKING", "0")
    from cosmopolis.devices.headset import Headset
    from cosmopolis.devices.openxr import open_runtime
    from cosmopolis.devices.xr_sensors import check_sensor_support, list_sensor_extensions

    sensors = bool(settings and settings.tracks_eyes), rig.vive_tracker
    # The runtime is opened before any window, and closed while the OpenGL context of its session still exists.
    with Graphics(["opengl"]) as graphics, open_runtime(list_sensor_extensions(*sensors)) as runtime:
        check_sensor_support(runtime, *sensors)
        scene = Scene(font)
        monitor = choose_monitor(list_monitors(), rig.console.monitor or 1, "console.monitor")
        window, page = _open_console(graphics, scene, rig, monitor, _MIRROR_FIELD_OF_VIEW, rig.headset.multisamples)
        with closing(Headset(runtime, graphics, scene, page, rig.headset, *sensors)) as headset:
            if headset.sensors.torso and settings:
                headset.sensors.torso.steers = settings.steering == "torso"
            headset.wait_until_tracked(timeout)
            page.show_waiting_message("Building the city.")
            page.draw()
            description = headset.get_description() | _describe_driver(graphics)
            operator = OperatorConsole([window], page)
            source = KeyLog(headset, [window], operator, rig.trigger_keys)
            yield DisplaySystem(source, headset, operator, SceneLoader(scene), {"display": description})


def _open_console(
    graphics: Graphics, scene: Scene, rig: Rig, monitor: Monitor, field_of_view: float, samples: int
) -> tuple[Window, ConsolePage]:
    properties = make_window_properties(monitor, rig.console.size, rig.console.position)
    # Windows blocks the event loop while a title bar is dragged, which would freeze the participant's view.
    properties.undecorated = sys.platform == "win32"
    window = Window(graphics, CONSOLE_TITLE, properties, samples)
    window.disable_vsync()
    return window, ConsolePage(window, scene, field_of_view, KEY_LEGEND)


def _describe_driver(graphics: Graphics) -> dict[str, str]:
    return {"graphics_card": graphics.gsg.driver_renderer, "graphics_driver": graphics.gsg.driver_version}
