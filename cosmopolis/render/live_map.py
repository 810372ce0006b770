"""The operator's map: streets, landmarks, the route and the participant's track."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, compress, islice
from math import dist, inf
from time import perf_counter

import numpy as np
import shapely
from panda3d import core

from cosmopolis.render.console_text import LABEL, WHITE, Rgba, add_text_node
from cosmopolis.session.protocols import SceneDescription, SessionStatus
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City, Grid, Point, format_cell_name
from cosmopolis.world.geometry import Geometries
from cosmopolis.world.landmarks import compute_landmark_position
from cosmopolis.world.polyline import Polyline

STREET: Rgba = (0.24, 0.27, 0.31, 1)
ROUTE: Rgba = (0.34, 0.71, 0.91, 1)
TRACK: Rgba = (0.95, 0.62, 0.0, 1)
LANDMARK: Rgba = (0.8, 0.47, 0.65, 1)
_MARGIN = 26
_BATCH_SIZE, _TIME_BUDGET = 200, 0.002
"""A large map is drawn over several updates: this many lines in each step, and steps for this many seconds."""
_MAX_LABELS = 16
_MAX_NAMED_NODES = 30
_MAX_UNCROPPED_NODES = 60
"""A larger town that is not a grid is cropped to the surroundings of the trial's walk."""


def _list_walk_ends(trial: Trial) -> dict[str, Point]:
    ends = {} if trial.start is None else {"start": trial.city.points[trial.start]}
    return ends if trial.goal is None else ends | {"goal": trial.target}


def _compute_bounds(city: City, walk_points: Polyline) -> Polyline:
    """Return the south-west and north-east corners of the part of `city` to be shown."""
    if city.grid or city.is_arena or city.node_count <= _MAX_UNCROPPED_NODES or len(walk_points) < 2:
        return np.reshape(city.geometry.bounds, (2, 2))
    margin = np.median(city.street_lengths)
    return np.array([walk_points.min(axis=0) - margin, walk_points.max(axis=0) + margin])


class LiveMap:
    """A square map of `side` layout units, up and right from its parent's origin. One unit is `pixel_scale` pixels."""

    def __init__(self, parent: core.NodePath, side: float, pixel_scale: float, font: core.TextFont) -> None:
        self._side, self._pixel_scale, self._font = side, pixel_scale, font
        self._street_layer = parent.attach_new_node("streets")
        self._street_key: tuple[object, ...] = ()
        self._steps: Iterator[None] = iter(())
        self._static_layer = parent.attach_new_node("plan")
        self._current_key: tuple[SceneDescription | None, Trial | None, int] = (None, None, 0)
        self._scale, self._offset = 1.0, (0.0, 0.0)
        self._last_track_point = (inf, inf)

        self._vertices = core.GeomVertexData("track", core.GeomVertexFormat.get_v3(), core.Geom.UH_dynamic)
        self._track = parent.attach_new_node(core.GeomNode("track"))
        self._track.set_color(TRACK)
        self._track.set_render_mode_thickness(max(1.0, 2.5 * pixel_scale))
        self._marker = parent.attach_new_node("participant")
        self._draw_lines(self._marker, [[(0, 11), (7, -8), (0, -4), (-7, -8), (0, 11)]], WHITE, 2.5)

    def update(self, scene_description: SceneDescription, status: SessionStatus) -> None:
        previous, self._current_key = self._current_key, (scene_description, status.trial, status.attempt)
        if scene_description is not previous[0] or status.trial is not previous[1]:
            self._steps = self._draw_static_layer(scene_description, status.trial)
        deadline = perf_counter() + _TIME_BUDGET
        for _ in self._steps:
            if perf_counter() > deadline:
                break
        if status.trial is not previous[1] or status.attempt != previous[2]:
            self._vertices.clear_rows()
            self._track.node().remove_all_geoms()
            self._last_track_point = (inf, inf)
        x, y = position = self._project_point((status.x, status.y))
        self._marker.set_pos_hpr((x, 0, y), (0, 0, status.heading))
        if status.phase == "reproduction" and dist(position, self._last_track_point) > 1.5:
            self._last_track_point = position
            self._extend_track(x, y)

    def _extend_track(self, x: float, y: float) -> None:
        self._track.node().remove_all_geoms()
        count = self._vertices.get_num_rows() + 1
        writer = core.GeomVertexWriter(self._vertices, "vertex")
        writer.set_row(count - 1)
        writer.add_data3(x, 0, y)
        del writer  # it locks the vertices
        if count > 1:
            strip, geom = core.GeomLinestrips(core.Geom.UH_dynamic), core.Geom(self._vertices)
            strip.add_consecutive_vertices(0, count)
            strip.close_primitive()
            geom.add_primitive(strip)
            self._track.node().add_geom(geom)

    def _project_point(self, point: Point) -> Point:
        """Convert metres to layout units. A point beyond a cropped map is moved to its edge."""
        x, y = point[0] * self._scale + self._offset[0], point[1] * self._scale + self._offset[1]
        return min(max(x, 0.0), self._side), min(max(y, 0.0), self._side)

    def _draw_static_layer(self, scene_description: SceneDescription, trial: Trial | None) -> Iterator[None]:
        city = scene_description.city
        trial = trial if trial and trial.city.points == city.points else None
        route_line = city.trace_path(trial.route.path if trial and trial.route else ())
        ends = _list_walk_ends(trial) if trial else {}
        low, high = _compute_bounds(city, np.vstack([route_line, *ends.values()]))
        self._scale = float((self._side - 2 * _MARGIN) / (high - low).max())
        self._offset = tuple(((self._side - (low + high) * self._scale) / 2).tolist())
        window = shapely.box(*(np.add.outer([0, self._side], np.negative(self._offset)) / self._scale).ravel())
        width = min(city.street_width * self._scale, 10)

        self._static_layer.node().remove_all_children()
        if (street_key := (city.geometry, self._scale, self._offset)) != self._street_key:
            self._street_key = ()
            yield from self._draw_streets(city, window, width)
            self._street_key = street_key
        route_points = list(map(self._project_point, route_line.tolist()))
        self._draw_lines(self._static_layer, [route_points, *([point] for point in route_points)], ROUTE, min(width, 7))
        for label, (x, y) in zip(ends, map(self._project_point, ends.values()), strict=True):
            self._draw_lines(self._static_layer, [[(x, y)]], ROUTE, 13)
            self._add_label(label, x + 24, y - 19, ROUTE)
        sites = ((site, name) for site, name in enumerate(scene_description.landmarks) if name)
        for batch in batched(sites, _BATCH_SIZE, strict=False):
            yield
            positions = [compute_landmark_position(city, *site) for site in batch]
            dots = ([self._project_point(each)] for each in compress(positions, shapely.contains_xy(window, positions)))
            self._draw_lines(self._static_layer, dots, LANDMARK, width * (1.0 if city.is_arena else 0.5))
        yield
        if city.grid:
            self._label_grid(city.grid)
        elif city.node_count <= _MAX_NAMED_NODES:
            for name, (x, y) in zip(city.names, map(self._project_point, city.points), strict=True):
                self._add_label(name, x - 12, y + 11, LABEL)
        if city.attribution:
            self._add_label(textwrap.fill(city.attribution, 60, max_lines=2), self._side / 2, 10, LABEL)

    def _draw_streets(self, city: City, window: shapely.Polygon, width: float) -> Iterator[None]:
        """Draw the centre lines and the open areas that are inside `window`."""
        self._street_layer.node().remove_all_children()
        self._fill_polygons(shapely.intersection(city.geometry.area_surfaces, window), STREET)
        centre_lines = city.geometry.centre_lines
        for first in range(0, len(centre_lines), _BATCH_SIZE):
            yield
            parts = shapely.get_parts(shapely.clip_by_rect(centre_lines[first : first + _BATCH_SIZE], *window.bounds))
            points = map(self._project_point, shapely.get_coordinates(parts).tolist())
            lines = [list(islice(points, count)) for count in shapely.get_num_coordinates(parts).tolist()]
            self._draw_lines(self._street_layer, lines, STREET, width)
            joints = ([point] for point in dict.fromkeys(chain.from_iterable(lines)))
            self._draw_lines(self._street_layer, joints, STREET, width * (1.0 if city.grid else 0.7))

    def _fill_polygons(self, polygons: Geometries, colour: Rgba) -> None:
        card = core.CardMaker("area")
        card.set_color(colour)
        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(polygons))
        root = self._street_layer.attach_new_node("areas")
        root.set_two_sided(True)
        for ring in shapely.get_coordinates(triangles).reshape(-1, 4, 2).tolist():
            card.set_frame(*(core.LVertex(x, 0, y) for x, y in map(self._project_point, ring)))
            root.attach_new_node(card.generate())
        root.flatten_strong()

    def _label_grid(self, grid: Grid) -> None:
        left, bottom = self._project_point((grid.columns[0], grid.rows[0]))
        step = max(len(grid.columns), len(grid.rows)) // _MAX_LABELS + 1
        for column in range(0, len(grid.columns), step):
            self._add_label(
                format_cell_name(column, 0)[:-1], self._project_point((grid.columns[column], 0))[0], bottom - 25, LABEL
            )
        for row in range(0, len(grid.rows), step):
            self._add_label(str(row + 1), left - 20, self._project_point((0, grid.rows[row]))[1] - 5, LABEL)

    def _add_label(self, label: str, x: float, y: float, colour: Rgba) -> None:
        text = add_text_node(self._static_layer, self._font, x, y, 13, colour)
        text.align, text.text = core.TextNode.A_center, label

    def _draw_lines(self, parent: core.NodePath, lines: Iterable[Sequence[Point]], colour: Rgba, width: float) -> None:
        """Draw polylines. A polyline with one point is drawn as a square dot."""
        segments = core.LineSegs()
        segments.set_color(colour)
        segments.set_thickness(max(1.0, width * self._pixel_scale))
        for (x, y), *rest in filter(None, lines):
            segments.move_to(x, 0, y)
            for x, y in rest:
                segments.draw_to(x, 0, y)
        parent.attach_new_node(segments.create())
