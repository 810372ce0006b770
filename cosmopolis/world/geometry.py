"""The shapes of a city, from which collision, sight, visits, meshes and maps are derived."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely import Polygon

from cosmopolis.world.graph import Point
from cosmopolis.world.junction_index import JunctionIndex
from cosmopolis.world.junctions import build_junction_areas, build_street_joints
from cosmopolis.world.polyline import Polyline

if TYPE_CHECKING:
    from cosmopolis.world.city import City

Geometries = NDArray[Any]
"""An array of shapely geometries."""

_TOLERANCE_WIDTHS = 1e-5
"""The size in street widths below which a detail of an outline is a rounding artefact."""


class SegmentIndex:
    """The edges of closed rings, as an n × 2 × 2 array with a spatial index."""

    def __init__(self, rings: Geometries) -> None:
        points, ring_indices = shapely.get_coordinates(rings, return_index=True)
        is_edge = (ring_indices[:-1] == ring_indices[1:]) & (points[:-1] != points[1:]).any(axis=1)
        self.segments = np.stack([points[:-1], points[1:]], axis=1)[is_edge]
        self._tree = shapely.STRtree(shapely.linestrings(self.segments))

    def find_near(self, start: Point, end: Point, distance: float) -> NDArray[np.float64]:
        """Return the edges within `distance` of the line segment from `start` to `end`."""
        shape = shapely.points(start) if start == end else shapely.linestrings([start, end])
        return self.segments[self._tree.query(shape, "dwithin", distance)]


class StreetGeometry:
    """The polygons of a city. Each attribute is computed on first use."""

    def __init__(self, city: City) -> None:
        self._city = city

    @cached_property
    def centre_lines(self) -> Geometries:
        """The LineString of each street."""
        polylines = self._city.polylines
        if not polylines:
            return np.empty(0, dtype=object)
        street_indices = np.repeat(np.arange(len(polylines)), [len(polyline) for polyline in polylines])
        return shapely.linestrings(np.concatenate(polylines), indices=street_indices)

    @cached_property
    def street_surfaces(self) -> Geometries:
        """The Polygon of each street, which ends at the centres of its nodes."""
        half_widths = np.array(self._city.widths) / 2
        return shapely.buffer(self.centre_lines, half_widths, cap_style="flat", join_style="mitre", mitre_limit=1.5)

    @cached_property
    def area_surfaces(self) -> Geometries:
        """The Polygon of each open area."""
        return np.array([Polygon(area.outline) for area in self._city.areas], dtype=object)

    @cached_property
    def surfaces(self) -> Geometries:
        """Overlapping Polygons whose union is `walkable`."""
        city = self._city
        streets = [_build_grid_runs(city)] if city.grid else [self.street_surfaces, build_street_joints(city)]
        return np.concatenate([*streets, self.area_surfaces])

    @cached_property
    def walkable(self) -> Polygon | shapely.MultiPolygon:
        """The walkable area, which is on the left of each of its rings. Only closed streets can divide it."""
        tolerance = _TOLERANCE_WIDTHS * self._city.min_width
        union = shapely.simplify(shapely.union_all(self.surfaces), tolerance, preserve_topology=False)
        rings, part_indices = shapely.get_rings(shapely.get_parts(union), return_index=True)
        is_kept = shapely.area(shapely.polygons(rings)) > tolerance * shapely.length(rings)
        parts = list(shapely.polygons(rings[is_kept], indices=part_indices[is_kept]))
        walkable = shapely.orient_polygons(parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts))
        shapely.prepare(walkable)
        return walkable

    @cached_property
    def _rings(self) -> Geometries:
        return shapely.get_rings(shapely.get_parts(self.walkable))

    @cached_property
    def walls(self) -> list[Polyline]:
        """The closed rings of `walkable`, starting with an outer one."""
        return [shapely.get_coordinates(ring) for ring in self._rings]

    @cached_property
    def blocks(self) -> list[Polygon]:
        """The holes of `walkable`."""
        return list(shapely.polygons(self._rings[~shapely.is_ccw(self._rings)]))

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """The west, south, east and north limits of `walkable`."""
        west, south, east, north = shapely.total_bounds(self.surfaces).tolist()
        return west, south, east, north

    @cached_property
    def junctions(self) -> Geometries:
        """The Polygon of each node. A track that enters it visits the node."""
        return build_junction_areas(self._city, self)

    @cached_property
    def junction_index(self) -> JunctionIndex:
        return JunctionIndex(self.junctions, self._city.street_width)

    @cached_property
    def buildings(self) -> list[tuple[Polygon, float]]:
        """The parts of the footprints outside the walkable area, each with its height in metres."""
        footprints = self._city.footprints
        outlines = np.array([Polygon(footprint.outline, footprint.holes) for footprint in footprints], dtype=object)
        outlines = shapely.make_valid(outlines, method="structure", keep_collapsed=False)
        overlaps = shapely.STRtree(outlines).query(self.surfaces, "intersects")
        for surface, footprint in overlaps.T.tolist():
            outlines[footprint] = outlines[footprint].difference(self.surfaces[surface])
        parts, indices = shapely.get_parts(shapely.orient_polygons(outlines), return_index=True)
        is_kept = shapely.area(parts) > _TOLERANCE_WIDTHS * self._city.min_width * shapely.length(parts)
        return [(part, footprints[index].height) for part, index in zip(parts[is_kept], indices[is_kept], strict=True)]

    @cached_property
    def wall_index(self) -> SegmentIndex:
        return SegmentIndex(self._rings)

    @cached_property
    def occluder_index(self) -> SegmentIndex:
        """The edges that block sight: those of `buildings` if the footprints are shown, and otherwise the walls."""
        if self._city.buildings != "footprints":
            return self.wall_index
        return SegmentIndex(shapely.get_rings(np.array([outline for outline, _ in self.buildings], dtype=object)))

    def is_walkable(self, x: Any, y: Any) -> Any:
        """Return whether each point is in the walkable area or on its boundary. `x` and `y` may be arrays."""
        return shapely.intersects_xy(self.walkable, x, y)

    def is_path_clear(self, points: ArrayLike, clearance: float) -> bool:
        """Return whether the polyline through `points` is walkable and farther than `clearance` from every wall."""
        line = shapely.linestrings(points)
        return bool(self.walkable.covers(line) and not shapely.dwithin(self._rings, line, clearance).any())

    def find_walkable_path(self, start: Point, goal: Point, clearance: float = 0.0) -> Polyline:
        """Return the shortest polyline in the walkable area that passes corners at a distance of `clearance`.

        It is the straight line if no such path exists. Time grows with the square of the number of corners.
        """
        from scipy.sparse.csgraph import dijkstra

        ends = np.array([start, goal], dtype=float)
        if start == goal or self.walkable.covers(shapely.linestrings(ends)):
            return ends
        region = shapely.orient_polygons(self.walkable.buffer(-clearance, join_style="mitre"))
        points = np.vstack([ends, *map(_list_reflex_corners, shapely.get_rings(shapely.get_parts(region)))])
        pairs = np.column_stack(np.triu_indices(len(points), 1))
        lines = shapely.linestrings(points[pairs])
        lengths = np.zeros((len(points),) * 2)
        lengths[*pairs.T] = shapely.length(lines) * shapely.covers(self.walkable, lines)
        _, successors = dijkstra(lengths, directed=False, indices=1, return_predecessors=True)
        if successors[0] < 0:
            return ends
        path = [0]
        while path[-1] != 1:
            path.append(successors[path[-1]])
        return points[path]


def _list_reflex_corners(ring: shapely.LinearRing) -> Polyline:
    """Return the vertices of `ring` that a shortest path on its left can bend around: its right turns."""
    points = shapely.get_coordinates(ring)[:-1]
    incoming, outgoing = points - np.roll(points, 1, axis=0), np.roll(points, -1, axis=0) - points
    return points[incoming[:, 0] * outgoing[:, 1] < incoming[:, 1] * outgoing[:, 0]]


def _build_grid_runs(city: City) -> Geometries:
    """Return one rectangle for each straight run of a grid's streets. Their union is faster than that of streets."""
    starts: dict[tuple[int, int], int] = {}
    for (source, target), (exit_index, _) in zip(city.streets, city.street_exits, strict=True):
        starts[target, exit_index] = starts.pop((source, exit_index), source)
    low, high = city.xy[list(starts.values())], city.xy[[end for end, _ in starts]]
    return shapely.box(*(low - city.street_width / 2).T, *(high + city.street_width / 2).T)
