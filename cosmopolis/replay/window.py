"""Play a replay in a window, controlled by keyboard and mouse."""

from collections.abc import Callable
from time import perf_counter, sleep

from cosmopolis.render.picture_window import PictureWindow
from cosmopolis.replay.playback import Playback
from cosmopolis.replay.video import Pixels

TITLE = "Cosmopolis replay"
_IDLE_INTERVAL = 0.02


def play_in_window(
    window: PictureWindow,
    draw_frame: Callable[[float, str], Pixels],
    find_time_at_pixel: Callable[[float, float], float | None],
    playback: Playback,
) -> None:
    """Show `draw_frame(time, status)` until the window is closed. An unchanged frame is not drawn again."""
    drawn_state, previous_time = None, None
    while True:
        state = (playback.time, f"{playback.speed:g}×" + "   paused" * playback.paused)
        controls = window.show(None if state == drawn_state else draw_frame(*state))
        if "escape" in controls.keys:
            return
        if state == drawn_state:
            sleep(_IDLE_INTERVAL)
        now = perf_counter()
        playback.advance_time(now - (previous_time or now))
        drawn_state, previous_time = state, now
        for key in controls.keys:
            playback.handle_key(key)
        if controls.drag and (time := find_time_at_pixel(*controls.drag)) is not None:
            playback.seek_to(time)
