"""Keep the keyboard focus on the participant's window while an operator uses another program."""

import sys
from math import inf

from panda3d import core

from cosmopolis.render.window import Window
from cosmopolis.session.protocols import Notice

GRACE_PERIOD = 0.5
"""Seconds in which a window that has lost the focus must regain it for the sitting not to pause."""


class FocusKeeper:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._last_focused_time = -inf
        self._has_requested = False

    def update(self, time: float, keeps_focus: bool) -> tuple[bool, tuple[Notice, ...]]:
        """Request the focus once after each loss, if `keeps_focus`.

        Return whether the window counts as focused, and the event that records a request.
        """
        if focused := self._window.focused:
            self._last_focused_time = time
        is_needed = keeps_focus and not focused
        if is_requested := is_needed and not self._has_requested:
            self._request_focus()
        self._has_requested = is_needed
        is_in_grace_period = keeps_focus and time - self._last_focused_time < GRACE_PERIOD
        return focused or is_in_grace_period, (Notice("focus_request", {}),) if is_requested else ()

    def _request_focus(self) -> None:
        if sys.platform == "win32":
            from ctypes import c_void_p, windll

            # Windows may refuse. Called directly, so that only its own messages change what the window reports.
            windll.user32.SetForegroundWindow(c_void_p(self._window.output.get_window_handle().get_int_handle()))
        else:
            self._window.output.request_properties(core.WindowProperties(foreground=True))
