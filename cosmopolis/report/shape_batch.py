"""Collect the lines, markers and polygons of many small maps, and draw those of one style as one artist."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike, NDArray

_LINE_BREAK = np.full((1, 2), np.nan)


class ShapeBatch:
    """Shapes in the data coordinates of `axes`. Matplotlib's cost is per artist, and barely depends on its size."""

    def __init__(self, axes: Axes) -> None:
        self._axes = axes
        self._styles: dict[str, dict[str, Any]] = {}
        self._lines: dict[str, dict[tuple[Any, ...], list[NDArray]]] = defaultdict(lambda: defaultdict(list))
        self._markers: dict[str, list[NDArray]] = defaultdict(list)
        self._polygons: dict[str, list[tuple[NDArray, NDArray]]] = defaultdict(list)

    def _register_style(self, style: dict[str, Any]) -> str:
        """Return a hashable key for `style`, whose values can be lists or arrays."""
        self._styles[key := repr(style)] = style
        return key

    def add_lines(self, lines: Sequence[NDArray], color: Any, linewidth: ArrayLike, **style: Any) -> None:
        """`color` and `linewidth` may have one entry for each line."""
        colours = np.broadcast_to(to_rgba_array(color), (len(lines), 4)).tolist()
        paths = self._lines[self._register_style(style)]
        for line, colour, width in zip(lines, colours, np.broadcast_to(linewidth, len(lines)).tolist(), strict=True):
            # Translucent lines stay separate paths, so that their overlaps are darker.
            paths[tuple(colour), width, len(paths) if "alpha" in style else 0] += [line, _LINE_BREAK]

    def add_markers(self, points: NDArray, **style: Any) -> None:
        self._markers[self._register_style(style)].append(points)

    def add_polygons(self, vertices: NDArray, codes: NDArray, **style: Any) -> None:
        self._polygons[self._register_style(style)].append((vertices, codes))

    def add_artists(self) -> None:
        """Add the collected shapes to the axes, and empty the batch."""
        axes = self._axes
        common: dict[str, Any] = {"transform": axes.transData, "clip_on": False}
        for style, parts in self._polygons.items():
            vertices, codes = map(np.concatenate, zip(*parts, strict=True))
            path = Path(vertices, codes)
            axes.add_artist(PathPatch(path, snap=False, **common, **self._styles[style]))
        for style, lines in self._lines.items():
            paths = [Path(np.concatenate(segments[:-1])) for segments in lines.values()]
            common_line = common | {"facecolor": "none", "edgecolor": [key[0] for key in lines]}
            collection = PathCollection(
                paths, linewidth=[key[1] for key in lines], **common_line, **self._styles[style]
            )
            axes.add_collection(collection, autolim=False)
        for style, points in self._markers.items():
            x, y = np.concatenate(points).T
            marker_style: dict[str, Any] = {**self._styles[style], "ls": ""}
            axes.add_artist(Line2D(x, y, **common, **marker_style))
        for shapes in (self._polygons, self._lines, self._markers):
            shapes.clear()
