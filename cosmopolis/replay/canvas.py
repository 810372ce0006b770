"""The parts that every replay's frame has: a title, first-person views, a map and a time bar."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle
from matplotlib.text import Text
from numpy.typing import ArrayLike, NDArray

from cosmopolis.replay.trajectories import Frames
from cosmopolis.replay.video import Pixels
from cosmopolis.report.maps import compute_city_bounds, draw_city
from cosmopolis.report.style import MUTED_COLOUR, TEXT_COLOUR, create_figure, shorten_label
from cosmopolis.world.city import City
from cosmopolis.world.pose import Pose, rotate_vector

FRAME_SIZE = (1280, 720)
VIEW_SIZE = (620, 330)
"""In pixels. All positions in a frame are pixels from the top left."""
VIEW_TOP, VIEW_LEFTS = 70, (14, 646)
_TIME_LEFT, _TIME_RIGHT, _TIME_Y = 30, 1060, 680


class ReplayCanvas:
    """A figure that is drawn by blitting. Subclasses construct it within `apply_figure_style`."""

    def __init__(self, title: str, duration: float, legend: str) -> None:
        self._duration = duration
        # At 72 dots an inch, a point is a pixel.
        figure = create_figure(FRAME_SIZE[0] / 72, FRAME_SIZE[1] / 72, layout=None)
        figure.set_dpi(72)
        self._canvas = FigureCanvasAgg(figure)
        self._axes = figure.add_axes((0, 0, 1, 1), xlim=(0, FRAME_SIZE[0]), ylim=(FRAME_SIZE[1], 0))
        self._axes.set_axis_off()
        self._add_text(14, 22, shorten_label(title, 120), size=18, weight="bold")
        self._add_text(_TIME_LEFT, 706, legend, size=12, color=MUTED_COLOUR)
        self._clock = self._add_text(_TIME_RIGHT + 20, _TIME_Y, "", size=14)
        self._slider = self._axes.add_line(Line2D([], [], marker="o", markersize=13, color=TEXT_COLOUR))

    def _add_text(self, x: float, y: float, text: str, **style: Any) -> Text:
        return self._axes.text(x, y, text, va="center", **style)

    def _add_view(self, left: int, title: str, colour: str, placeholder: str) -> None:
        """Draw a view's title, and the `placeholder` that shows while it has no image."""
        self._add_text(left, VIEW_TOP - 15, shorten_label(title, 80), size=15, weight="bold", color=colour)
        self._axes.add_patch(Rectangle((left, VIEW_TOP), *VIEW_SIZE, facecolor="#1C1C1E"))
        self._add_text(
            left + VIEW_SIZE[0] / 2, VIEW_TOP + VIEW_SIZE[1] / 2, placeholder, size=16, color="white", ha="center"
        )

    def _add_map(self, box: tuple[int, int, int, int], city: City, around: ArrayLike) -> None:
        """Draw `city` into `_map`. `box` is its left, top, width and height."""
        left, top, width, height = np.divide(box, FRAME_SIZE * 2)
        self._map = self._canvas.figure.add_axes((left, 1 - top - height, width, height))
        draw_city(self._map, city, around=around)
        self._metres_per_pixel = float((np.ptp(compute_city_bounds(city, around), axis=0) / box[2:]).max())

    def _add_marker(self, colour: str) -> Polygon:
        marker = Polygon([(0, 0)], fc=colour, ec="white", clip_on=False)
        self._map.add_patch(marker)
        return marker

    def _move_marker(self, marker: Polygon, frame: Frames, scale: float) -> None:
        heading = Pose(*frame[3:10]).heading
        outline = np.array([rotate_vector(x, y, heading) for x, y in ((0, 12), (8, -8), (0, -3), (-8, -8))])
        marker.set_xy(frame[1:3] + self._metres_per_pixel * scale * outline)

    def _add_time_bar(self, duration: float, tick_times: NDArray, colour: str, offset: int = 0) -> None:
        ends = self._convert_time_to_x(np.array([0, min(duration, self._duration)]))
        ticks, y = self._convert_time_to_x(tick_times[tick_times < self._duration]), _TIME_Y + offset
        self._axes.add_line(Line2D(ends, [y, y], color=colour, lw=5, alpha=0.3, solid_capstyle="butt"))
        self._axes.add_line(Line2D(ticks, np.full_like(ticks, y), color=colour, ls="", marker="|", ms=5, mew=1.5))

    def _convert_time_to_x(self, time: Any) -> Any:
        return _TIME_LEFT + (_TIME_RIGHT - _TIME_LEFT) * time / max(self._duration, 1e-9)

    def find_time_at_pixel(self, x: float, y: float) -> float | None:
        """Return the time in seconds at pixel (`x`, `y`) of the time bar, or None outside the bar."""
        return (x - _TIME_LEFT) / (_TIME_RIGHT - _TIME_LEFT) * self._duration if abs(y - _TIME_Y) < 30 else None

    def _finish_frame(self, time: float, views: Sequence[Pixels | None], status: str) -> Pixels:
        """Draw the clock and `views`, and return RGBA pixels that are valid until the next call."""
        self._slider.set_data([self._convert_time_to_x(min(time, self._duration))], [_TIME_Y])
        self._clock.set_text(f"{time:.1f} s   {status}")
        for artist in (self._slider, self._clock):
            self._axes.draw_artist(artist)
        pixels = np.asarray(self._canvas.buffer_rgba())
        for view, left in zip(views, VIEW_LEFTS, strict=False):
            if view is not None:
                pixels[VIEW_TOP : VIEW_TOP + VIEW_SIZE[1], left : left + VIEW_SIZE[0], :3] = view
        return pixels
