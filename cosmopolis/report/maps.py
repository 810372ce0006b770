"""Maps of the city, routes and tracks, on their own Axes or in a grid of small maps."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, IdentityTransform, Transform
from numpy.typing import ArrayLike, NDArray

from cosmopolis.measures.enclosed_blocks import trace_block
from cosmopolis.report.shape_batch import ShapeBatch
from cosmopolis.report.style import (
    BLOCK_COLOUR,
    FIGURE_WIDTH,
    MUTED_COLOUR,
    ROUTE_COLOUR,
    TEXT_COLOUR,
    WRONG_SIDE_COLOUR,
    create_figure,
    shorten_label,
)
from cosmopolis.world.city import City, format_cell_name
from cosmopolis.world.polyline import remove_collinear_points
from cosmopolis.world.route import Route

TIME_COLOURS = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0, 0.9, 12)))
START_STYLE: dict[str, Any] = {"marker": "o", "mfc": "white", "mec": TEXT_COLOUR, "mew": 1.1, "ms": 5.5, "ls": ""}
GOAL_STYLE: dict[str, Any] = {"marker": "*", "mfc": TEXT_COLOUR, "mec": "white", "mew": 0.5, "ms": 11, "ls": ""}
_MAX_UNCROPPED_GRID_SIZE = 12
"""A grid with at most this many streets each way is drawn whole, with every intersection labelled."""
_MAX_UNCROPPED_NODES = 60
"""The corresponding limit on the number of intersections of any other city."""
_MAX_UNCROPPED_WIDTHS = 100
"""The corresponding limit on its extent, in street widths."""
_BUILDING_COLOUR = "#C9C9C9"

Box = NDArray[np.float64]
"""The south-west and north-east corners."""


class MapView(NamedTuple):
    """A drawing target in metres. Small maps share one Axes, which is ten times faster than one each."""

    axes: Axes
    transform: Transform
    box: Box | None = None
    batch: ShapeBatch | None = None
    """If set, it receives the shapes, which `placement` maps to the data coordinates of `axes`."""
    placement: Transform = IdentityTransform()

    def crop_points(self, points: NDArray) -> NDArray:
        """Return `points`, with NaN for those outside `box`."""
        if self.box is None:
            return points
        return np.where(((points >= self.box[0]) & (points <= self.box[1])).all(axis=1)[:, None], points, np.nan)


def _is_large(city: City) -> bool:
    if city.grid:
        return max(city.grid.nodes.shape) > _MAX_UNCROPPED_GRID_SIZE
    extent = float(np.ptp(city.xy, axis=0).max()) if city.streets else 0
    return city.node_count > _MAX_UNCROPPED_NODES or extent > _MAX_UNCROPPED_WIDTHS * city.street_width


def compute_city_bounds(city: City, around: ArrayLike | None = None) -> Box:
    """Return the city's bounds, extended to contain `around`. A large city is cropped to one block beyond it."""
    box = np.reshape(city.open_graph.geometry.bounds, (2, 2)) + np.array([[-0.5], [0.5]]) * city.street_width
    points = np.empty((0, 2)) if around is None else np.reshape(around, (-1, 2))
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return box
    low, high = points.min(axis=0), points.max(axis=0)
    if _is_large(city) and city.streets:
        margin = float(np.median(city.street_lengths)) + city.street_width
        box = np.array([low - margin, high + margin]).clip(*box)
    return np.array([np.minimum(box[0], low), np.maximum(box[1], high)])


def draw_city(axes: Axes, city: City, names: bool = False, around: ArrayLike | None = None) -> None:
    """Draw streets and blocks to fill `axes`, with north at the top."""
    box = compute_city_bounds(city, around)
    draw_streets(axes, city, box)
    axes.set(xlim=box[:, 0], ylim=box[:, 1], aspect="equal")
    axes.set_axis_off()
    _add_attribution(MapView(axes, axes.transData), city, box)
    if names:
        _label_intersections(axes, city, box)


def _add_attribution(target: MapView, city: City, box: Box) -> None:
    if city.attribution:
        style: dict[str, Any] = {"size": 6, "color": MUTED_COLOUR, "ha": "left", "va": "bottom", "zorder": 7}
        bbox = {"facecolor": "white", "alpha": 0.8, "lw": 0, "pad": 1}
        x, y = box[0]
        target.axes.text(x, y, textwrap.fill(city.attribution, 45), transform=target.transform, bbox=bbox, **style)


def draw_streets(target: Axes | MapView, city: City, box: Box) -> None:
    """Draw the walkable area inside `box`, and the footprints if the participants see them."""
    frame, geometry = shapely.box(*box.ravel()), city.geometry
    if city.is_arena and frame.covers(geometry.walkable):
        draw_lines(target, geometry.walls, color=MUTED_COLOUR, linewidth=1.2, zorder=0.3)
        return
    _fill_polygons(target, [frame], facecolor=BLOCK_COLOUR, zorder=0)
    if city.buildings == "footprints":
        outlines = [outline for outline, _ in geometry.buildings]
        _fill_polygons(target, shapely.clip_by_rect(outlines, *box.ravel()), facecolor=_BUILDING_COLOUR, zorder=0.05)
    # A grid has fewer straight runs than blocks, so its overlapping surfaces make the smaller figure.
    surfaces = geometry.surfaces if city.grid else geometry.walkable
    # The outline keeps a street visible where it is narrower than a pixel.
    outline = {"edgecolor": "white", "lw": 0.6} if not city.grid and _is_large(city) else {}
    _fill_polygons(target, shapely.clip_by_rect(surfaces, *box.ravel()), facecolor="white", zorder=0.2, **outline)


def shade_blocks(target: MapView, city: City, shares: NDArray) -> None:
    """Shade each block of `find_wrong_side`, with an opacity that grows with its entry in `shares`."""
    shades = np.ceil(np.sqrt(shares) * 8 - 1e-9) / 8
    for shade in np.unique(shades[shades > 0]):
        outlines = [shapely.Polygon(trace_block(city, block)) for block in np.flatnonzero(shades == shade).tolist()]
        blocks = shapely.make_valid(outlines, method="structure")
        if target.box is not None:
            blocks = shapely.clip_by_rect(blocks, *target.box.ravel())
        _fill_polygons(target, blocks, facecolor=WRONG_SIDE_COLOUR, alpha=shade, zorder=0.1)


def draw_route(target: Axes | MapView, city: City, route: Route, **style: Any) -> None:
    corners = remove_collinear_points(city.trace_path(route.path))
    draw_lines(target, [corners], **{"color": ROUTE_COLOUR, "linewidth": 1.3, "zorder": 2} | style)
    draw_endpoints(target, corners[0], corners[-1])


def draw_endpoints(target: Axes | MapView, start: ArrayLike | None, goal: ArrayLike | None) -> None:
    for points, style in ((start, START_STYLE), (goal, GOAL_STYLE)):
        if points is not None:
            draw_markers(target, points, **style)


def draw_markers(target: Axes | MapView, points: ArrayLike, zorder: float = 5, **style: Any) -> None:
    with _open_batch(target) as (batch, place_points):
        batch.add_markers(place_points(np.reshape(points, (-1, 2))), zorder=zorder, **style)


def draw_lines(target: Axes | MapView, lines: Sequence[NDArray], **style: Any) -> None:
    """Draw polylines from n × 2 arrays. `color` and `linewidth` may have one entry for each line."""
    with _open_batch(target) as (batch, place_points):
        defaults: dict[str, Any] = {"zorder": 3, "capstyle": "round", "joinstyle": "round"}
        batch.add_lines([place_points(np.asarray(line)) for line in lines], **defaults | style)


def draw_tracks(target: Axes | MapView, tracks: Sequence[tuple[NDArray, NDArray]], **style: Any) -> None:
    """Draw tracks, given as points and times, coloured by the elapsed fraction of each track."""
    segments, shades = [], []
    for points, time in tracks:
        is_finite = np.isfinite(time)
        if is_finite.sum() < 2 or not time[is_finite][-1] > time[is_finite][0]:
            continue
        share = np.interp(np.arange(len(time)), np.flatnonzero(is_finite), time[is_finite] - time[is_finite][0])
        edges = np.searchsorted(share / share[-1], np.linspace(0, 1, TIME_COLOURS.N + 1)).clip(max=len(time) - 1)
        for shade in np.flatnonzero(np.diff(edges)):
            segments.append(_simplify_line(points[edges[shade] : edges[shade + 1] + 1]))
            shades.append(shade)
    if segments:
        draw_lines(target, segments, color=TIME_COLOURS(shades), **{"capstyle": "butt"} | style)


class MapGrid:
    """A figure with a grid of small maps, each with a title."""

    def __init__(
        self,
        count: int,
        columns: int,
        shape: Box,
        width: float = FIGURE_WIDTH,
        header_height: float = 0.2,
        footer_height: float = 0.0,
        title_height: float = 0.24,
    ) -> None:
        """`shape` sets the maps' aspect ratio. `width` and the three heights are in inches."""
        x_extent, y_extent = shape[1] - shape[0]
        self._columns, self._gap, self._title_height = columns, 0.12, title_height
        map_width = (width - self._gap * (columns + 1)) / columns
        self.size = np.array([map_width, map_width * np.clip(y_extent / x_extent, 0.3, 1.3)])
        self._top = ceil(count / columns) * (self.size[1] + title_height + self._gap) + footer_height
        self._figure = create_figure(width, self._top + header_height, layout=None)
        self.axes = self._figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, self._top + header_height))
        self.axes.set_axis_off()
        self._batch = ShapeBatch(self.axes)

    @property
    def figure(self) -> Figure:
        """The figure, with all shapes that have been drawn so far. Read it after the last one."""
        self._batch.add_artists()
        return self._figure

    def compute_street_width(self, city: City, box: Box) -> float:
        """Return the drawn width of a street, in points."""
        return float(72 * city.street_width * (self.size / (box[1] - box[0])).min())

    def add_map(self, index: int, city: City, box: Box, title: str = "", note: str = "") -> MapView:
        """Draw the streets of map number `index`, with `note` under `title`, and return its view."""
        row, column = divmod(index, self._columns)
        left = self._gap + column * (self.size[0] + self._gap)
        top = self._top - row * (self.size[1] + self._title_height + self._gap) - self._title_height
        scale = (self.size / (box[1] - box[0])).min()
        map_transform = Affine2D().translate(-box[0, 0], -box[1, 1]).scale(scale).translate(left, top)
        target = MapView(self.axes, map_transform + self.axes.transData, box, self._batch, map_transform)
        draw_streets(target, city, box)
        if index == 0:
            _add_attribution(target, city, box)
        max_characters = int(self.size[0] * 16)
        if title:
            self.axes.text(
                left, top + self._title_height - 0.18, shorten_label(title, max_characters), size=8.5, weight="bold"
            )
        if note:
            self.axes.text(left, top + 0.06, shorten_label(note, max_characters + 4), size=8, color=MUTED_COLOUR)
        return target


@contextmanager
def _open_batch(target: Axes | MapView) -> Iterator[tuple[ShapeBatch, Callable[[NDArray], NDArray]]]:
    """Yield the target's batch, or one that is drawn on exit, and the function that maps points into it."""
    view = target if isinstance(target, MapView) else MapView(target, target.transData)
    batch = view.batch or ShapeBatch(view.axes)
    yield batch, view.placement.transform_affine
    if not view.batch:
        batch.add_artists()


def _fill_polygons(target: Axes | MapView, shapes: Any, **style: Any) -> None:
    """Fill the union of shapely polygons as one path."""
    rings = shapely.get_rings(shapely.orient_polygons(shapely.get_parts(shapes)))
    vertices, ring_indices = shapely.get_coordinates(rings, return_index=True)
    codes = np.where(np.diff(ring_indices, prepend=-1), Path.MOVETO, Path.LINETO)
    codes[np.diff(ring_indices, append=-1) != 0] = Path.CLOSEPOLY
    with _open_batch(target) as (batch, place_points):
        batch.add_polygons(place_points(vertices), codes, **{"lw": 0} | style)


def _simplify_line(line: NDArray) -> NDArray:
    """Drop the points at which the direction barely changes, to reduce the size of the SVG."""
    steps = np.diff(line, axis=0)
    bends = np.diff(np.round(np.arctan2(steps[:, 1], steps[:, 0]) / 0.1)) != 0
    return line[np.concatenate([[True], bends, [True]])]


def _label_intersections(axes: Axes, city: City, box: Box) -> None:
    """Label the columns and rows of a large grid, and otherwise the intersections."""
    if city.grid and _is_large(city):
        columns, rows, label_step = city.grid.columns, city.grid.rows, ceil(max(city.grid.nodes.shape) / 45)
        for column in range(0, len(columns), label_step):
            axes.text(columns[column], box[0, 1], format_cell_name(column, 0)[:-1], size=6, ha="center", va="top")
        for row in range(0, len(rows), label_step):
            axes.text(box[0, 0], rows[row], f"{row + 1} ", size=6, ha="right", va="center")
        return
    size = 4.5 if _is_large(city) else 8
    # The width of a character and the height of a line, in metres.
    letter_size = (
        np.array([0.62, 1.0]) * size / (72 * (np.divide(axes.bbox.size, axes.figure.dpi) / (box[1] - box[0])).min())
    )
    half_sizes = np.array([(len(name), 1) for name in city.names]) * letter_size / 2
    is_labelled = np.zeros(city.node_count, dtype=bool)
    for node, (name, (x, y)) in enumerate(zip(city.names, city.points, strict=True)):
        overlaps = (np.abs(city.xy - (x, y)) < half_sizes + half_sizes[node]).all(axis=1)
        if city.grid or not (overlaps & is_labelled).any():
            is_labelled[node] = True
            offset, alignment = (3, "bottom") if city.is_arena else (0, "center")
            style: dict[str, Any] = {"size": size, "ha": "center", "va": alignment, "zorder": 6}
            axes.annotate(name, (x, y), (0, offset), textcoords="offset points", **style)
