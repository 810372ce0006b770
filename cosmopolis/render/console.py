"""The operator console: the participant's view, the map and the session status."""

from collections import deque
from collections.abc import Sequence
from math import inf

from panda3d import core

from cosmopolis.recording.attempts import LEARNING_PHASE, WALK_PHASE
from cosmopolis.render.console_text import LABEL, WHITE, Rgba, add_text_node, load_console_font
from cosmopolis.render.gaze_display import GazeMarker
from cosmopolis.render.live_map import LANDMARK, ROUTE, TRACK, LiveMap
from cosmopolis.render.scene import Scene, make_lens
from cosmopolis.render.window import Window
from cosmopolis.session.protocols import SessionStatus, View
from cosmopolis.study.compilation import ROUTE_BLOCK

REFRESH_RATE = 15.0
"""The console's update rate in Hz. It does no work in the other frames."""
WIDTH, HEIGHT = 1280, 720
"""The size of the layout in layout units. It is scaled to fit the window."""
_VIEW = (20, 800, 205, 644)
"""Left, right, bottom and top of the participant's view."""
_STATISTICS_WINDOW = 5.0
"""The window in seconds over which the frame rate is averaged, and late frames are shown as a warning."""
_ALERT_SIZE = 17
_BACKGROUND: Rgba = (0.08, 0.09, 0.11, 1)
_GOOD: Rgba = (0.35, 0.82, 0.62, 1)
_WARNING: Rgba = (1.0, 0.78, 0.25, 1)
_BAD: Rgba = (1.0, 0.45, 0.36, 1)
_TRACKING = {"ok": "good", "lost": "lost", "unfocused": "no input focus", "absent": "headset off"}


def _format_phase(status: SessionStatus) -> str:
    """Return the task's name in a phase that several tasks share, and otherwise the phase's."""
    is_shared = status.phase in (LEARNING_PHASE, WALK_PHASE, "baseline")
    return status.task if is_shared and status.task not in ("", "watch", "reproduce") else status.phase


def _format_time(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))


def describe_trial(status: SessionStatus) -> str:
    if not (trial := status.trial):
        return status.participant
    block = trial.block if trial.block != ROUTE_BLOCK else ""
    parts = [status.participant, f"Trial {trial.number} of {status.last_trial_number}"]
    parts += ["practice"] if trial.practice else dict.fromkeys(filter(None, [block, trial.route_name, trial.condition]))
    parts += [f"attempt {status.attempt}"] * (status.attempt > 1)
    return "  ·  ".join(filter(None, parts))


class ConsolePage:
    def __init__(self, window: Window, scene: Scene, field_of_view: float, legend: Sequence[tuple[str, str]]) -> None:
        self._window, output = window, window.output
        self._next_update_time = -inf
        self._is_dirty = False
        self._history: deque[tuple[float, int, int]] = deque(maxlen=int(_STATISTICS_WINDOW * REFRESH_RATE))
        self._line_contents: dict[str, tuple[str, Rgba]] = {}
        self._alert = ("", 0.0)
        output.set_clear_color_active(True)
        output.set_clear_color(_BACKGROUND)

        pixel_scale = min(output.get_x_size() / WIDTH, output.get_y_size() / HEIGHT)
        x_scale, y_scale = pixel_scale / output.get_x_size(), pixel_scale / output.get_y_size()
        left, right, bottom, top = _VIEW
        mirror = output.make_display_region(left * x_scale, right * x_scale, bottom * y_scale, top * y_scale)
        lens = make_lens(field_of_view, (right - left, top - bottom))
        scene.add_camera(mirror, lens, patch=False).reparent_to(scene.head)

        page = _make_page(output.make_display_region(0, WIDTH * x_scale, 0, HEIGHT * y_scale))
        font = load_console_font()
        map_root = page.attach_new_node("map")
        map_root.set_pos(820, 0, bottom)
        self._map = LiveMap(map_root, top - bottom, pixel_scale, font)
        self._lines = _add_text_nodes(page, font, legend)
        self._gaze_marker = GazeMarker(page, _VIEW, field_of_view)

    def show_waiting_message(self, content: str) -> None:
        """Show what the session is waiting for before it starts."""
        self._set_line("paused", content, _WARNING)
        self._is_dirty = True

    def draw(self) -> None:
        """Redraw if the content has changed. A display calls this after submitting the participant's frame."""
        if self._is_dirty:
            self._is_dirty = False
            self._window.draw()

    def update(self, view: View, status: SessionStatus, note: str | None) -> None:
        if status.time < self._next_update_time:
            return
        self._next_update_time, self._is_dirty = status.time + 1 / REFRESH_RATE, True
        self._map.update(view.scene_description, status)
        self._set_line("trial", describe_trial(status))
        self._set_line("clock", _format_time(status.time))
        self._set_line("phase", f"{_format_phase(status)}  {_format_time(status.phase_time)}")
        self._update_tracking(view, status)
        self._update_frame_rate(status)
        self._set_line("paused", status.paused and f"PAUSED: {status.paused}", _WARNING)
        if status.alert != self._alert[0]:
            self._alert = (status.alert, status.time)
        self._set_line("alert", status.alert and f"{_format_time(self._alert[1])}  {status.alert}", _BAD)
        self._set_line("note", "" if note is None else f"Note (Enter saves, Esc cancels):  {note[-90:]}_")

    def _update_tracking(self, view: View, status: SessionStatus) -> None:
        content, colour = _TRACKING[status.tracking], _GOOD if status.tracking == "ok" else _BAD
        if status.gaze:
            valid_share = self._gaze_marker.show_gaze(view.head, status.gaze)
            if status.tracking == "ok":
                content, colour = f"{content}, eyes {round(valid_share, 1):.0%}", _GOOD if valid_share >= 0.5 else _BAD
        self._set_line("tracking", content, colour)

    def _update_frame_rate(self, status: SessionStatus) -> None:
        self._history.append((status.time, status.frame_count, status.late_frame_count))
        start_time, frames, late = self._history[0]
        if status.time > start_time:
            rate = (status.frame_count - frames) / (status.time - start_time)
            colour = _WARNING if status.late_frame_count > late else _GOOD
            self._set_line("frames", f"{rate:.0f} a second, {status.late_frame_count} late", colour)

    def _set_line(self, name: str, content: str, colour: Rgba = WHITE) -> None:
        """Update a line only if it has changed, because text layout is the expensive step."""
        if self._line_contents.get(name) != (content, colour):
            self._line_contents[name] = (content, colour)
            line = self._lines[name]
            line.text, line.text_color = content, colour
            if name == "alert":  # shrink instead of truncating, because the remedy is at the end
                core.NodePath.any_path(line).set_scale(min(_ALERT_SIZE, (WIDTH - 40) / max(line.get_width(), 1)))


def _make_page(region: core.DisplayRegion) -> core.NodePath:
    """Create a 2-D scene in layout units, drawn in the order in which nodes are attached."""
    page, lens = core.NodePath("console"), core.OrthographicLens()
    page.set_depth_test(False)
    page.set_depth_write(False)
    page.set_bin("unsorted", 0)
    lens.set_film_size(WIDTH, HEIGHT)
    lens.set_film_offset(WIDTH / 2, HEIGHT / 2)
    lens.set_near_far(-1, 1)
    region.camera = page.attach_new_node(core.Camera("console", lens))
    return page


def _add_text_nodes(
    page: core.NodePath, font: core.TextFont, legend: Sequence[tuple[str, str]]
) -> dict[str, core.TextNode]:
    """Add the static text, and return the dynamic text nodes by name."""
    lines = {
        "trial": add_text_node(page, font, 20, 672, 26, WHITE),
        "clock": add_text_node(page, font, 1260, 672, 26, WHITE),
        "paused": add_text_node(page, font, 20, 112, 22, WHITE),
        "alert": add_text_node(page, font, 20, 84, _ALERT_SIZE, WHITE),
        "note": add_text_node(page, font, 20, 56, 17, WHITE),
    }
    lines["clock"].align = core.TextNode.A_right
    for index, name in enumerate(("phase", "tracking", "frames")):
        add_text_node(page, font, 20 + 265 * index, 178, 13, LABEL).text = name.upper()
        lines[name] = add_text_node(page, font, 20 + 265 * index, 151, 21, WHITE)
    for index, (name, colour) in enumerate((("route", ROUTE), ("track", TRACK), ("landmarks", LANDMARK))):
        add_text_node(page, font, 920 + 80 * index, 178, 15, colour).text = name
    x = 20.0
    for key, action in legend:
        for content, colour, gap in ((key, WHITE, 8), (action, LABEL, 36)):
            text = add_text_node(page, font, x, 18, 16, colour)
            text.text = content
            x += 16 * text.get_width() + gap
    return lines
