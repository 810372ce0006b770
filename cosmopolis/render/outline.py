"""The straight edges along which facades, pavements and walls are placed, as one table for a whole city."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from cosmopolis.world.city import City
from cosmopolis.world.geometry import Geometries

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int64]

MAX_EDGE_LENGTH = 27.0
MIN_CORNER_ANGLE = np.radians(22)
"""A smaller turn is a bend within one wall."""
_MAX_MITRE_ANGLE = np.radians(125)
_CHAMFER_LENGTH = 0.005
_EPSILON = 1e-6


def enumerate_repeats(counts: ArrayLike) -> tuple[Indices, Indices]:
    """Return the row and the ordinal of each item, where row i has `counts[i]` items."""
    totals = np.asarray(counts).astype(np.int64)
    rows = np.repeat(np.arange(len(totals)), totals)
    return rows, np.arange(len(rows)) - (totals.cumsum() - totals)[rows]


def _compute_cross_products(a: Floats, b: Floats) -> Floats:
    return a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]


@dataclass(frozen=True, eq=False)
class Edges:
    """Directed edges, consecutive along each ring. An edge is viewed from its right side, which is its front."""

    starts: Floats
    ends: Floats
    turns: Floats
    """The angle in radians at the start and at the end: positive at a convex corner, and 0 at a cut."""
    owners: Indices
    """The index of the polygon that each edge bounds."""

    @classmethod
    def from_segments(cls, starts: Floats, ends: Floats) -> Self:
        return cls(starts, ends, np.zeros((len(starts), 2)), np.zeros(len(starts), np.int64))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def lengths(self) -> Floats:
        return np.hypot(*(self.ends - self.starts).T)

    @cached_property
    def tangents(self) -> Floats:
        return (self.ends - self.starts) / self.lengths[:, None]

    @cached_property
    def normals(self) -> Floats:
        return self.tangents[:, ::-1] * (1, -1)

    @cached_property
    def midpoints(self) -> Floats:
        return (self.starts + self.ends) / 2

    @cached_property
    def lines(self) -> Geometries:
        return shapely.linestrings(np.stack([self.starts, self.ends], axis=1))

    def compute_mitres(self, projection: float | Floats) -> Floats:
        """Return the displacement of both ends per metre of offset to the front: n × 2 × 2.

        Concave mitres that would cross within `projection` metres are opened until they meet there.
        """
        extensions = np.tan(self.turns / 2)
        shortening = -extensions.clip(max=0).sum(axis=1)
        available = self.lengths / projection + extensions.clip(min=0).sum(axis=1)
        factors = np.minimum(available / np.maximum(shortening, _EPSILON), 1)
        extensions = np.where(extensions < 0, extensions * factors[:, None], extensions) * (-1, 1)
        return self.normals[:, None] + extensions[..., None] * self.tangents[:, None]

    def select_spans(self, rows: Indices, low: ArrayLike, high: ArrayLike) -> Self:
        """Return the part of each edge in `rows` from `low` to `high`, in metres from its start."""
        starts, tangents = self.starts[rows], self.tangents[rows]
        limits = np.column_stack(np.broadcast_arrays(low, high, rows)[:2])
        is_end = np.abs(limits - self.lengths[rows, None] * (0, 1)) < _EPSILON
        first, last = starts + limits[:, :1] * tangents, starts + limits[:, 1:] * tangents
        return type(self)(first, last, self.turns[rows] * is_end, self.owners[rows])

    def cut_at(self, rows: Indices, distances: Floats) -> Self:
        """Cut the edges `rows` at `distances` from their starts. Distances outside an edge are ignored."""
        is_inside = (distances > _EPSILON) & (distances < self.lengths[rows] - _EPSILON)
        rows, low = np.r_[: len(self), rows[is_inside]], np.r_[np.zeros(len(self)), distances[is_inside]]
        order = np.lexsort((low, rows))
        rows, low = rows[order], low[order]
        return self.select_spans(rows, low, np.where(np.diff(rows, append=-1), self.lengths[rows], np.roll(low, -1)))

    def limit_lengths(self, max_length: float | Floats = MAX_EDGE_LENGTH) -> Self:
        """Divide each edge into equal parts of at most `max_length` metres."""
        counts = np.ceil(self.lengths / max_length - 1e-9).clip(min=1)
        rows, ordinals = enumerate_repeats(counts)
        steps = (self.lengths / counts)[rows]
        return self.select_spans(rows, ordinals * steps, (ordinals + 1) * steps)

    def intersect_region(self, region: Any) -> Self:
        """Return the parts of the edges that lie inside the polygon `region`."""
        parts = shapely.get_parts(region)
        borders = trace_rings(shapely.get_rings(parts))
        rows, fractions, _ = borders.intersect_rays(self.starts, self.ends - self.starts)
        pieces = self.cut_at(rows, fractions * self.lengths[rows])
        pieces = pieces[pieces.lengths > _EPSILON]
        shapely.prepare(region)
        return pieces[shapely.contains_xy(region, pieces.midpoints)]

    def intersect_rays(self, origins: Floats, vectors: Floats) -> tuple[Indices, Floats, Indices]:
        """Return the index of the ray, the fraction of its vector and the index of the edge for each crossing."""
        rays = shapely.linestrings(np.stack([origins, origins + vectors], axis=1))
        rows, hits = shapely.STRtree(self.lines).query(rays)
        offsets, tangents = self.starts[hits] - origins[rows], self.tangents[hits]
        with np.errstate(divide="ignore", invalid="ignore"):
            sines = _compute_cross_products(vectors[rows], tangents)
            fractions = _compute_cross_products(offsets, tangents) / sines
            distances = _compute_cross_products(offsets, vectors[rows]) / sines
        is_hit = (
            (np.abs(fractions - 0.5) <= 0.5) & (distances > -_EPSILON) & (distances < self.lengths[hits] + _EPSILON)
        )
        return rows[is_hit], fractions[is_hit], hits[is_hit]

    def measure_depths(self, max_depth: float) -> Floats:
        """Return half the thickness of the polygon behind both ends of each edge, at most `max_depth`: n × 2."""
        vectors = -2 * max_depth * self.compute_mitres(_EPSILON).reshape(-1, 2)
        origins = np.stack([self.starts, self.ends], axis=1).reshape(-1, 2)
        rows, fractions, hits = self.intersect_rays(origins + _EPSILON * vectors, vectors)
        is_exit = (self.normals[hits] * vectors[rows]).sum(axis=1) > 0
        is_exit &= self.owners[hits] == self.owners[rows // 2]
        depths = np.full(len(origins), max_depth)
        np.minimum.at(depths, rows[is_exit], max_depth * fractions[is_exit])
        return depths.reshape(-1, 2)


def trace_rings(rings: Geometries, owners: ArrayLike = 0) -> Edges:
    """Return the edges of `rings`. A very sharp corner gets a tiny chamfer, which keeps its mitres short."""
    points, ring_indices = shapely.get_coordinates(rings, return_index=True)
    is_start = (np.diff(ring_indices, append=-1) == 0) & (points != np.roll(points, -1, axis=0)).any(axis=1)
    edges = _connect_points(points[is_start], ring_indices[is_start])
    rows, ordinals = enumerate_repeats(1 + (edges.turns[:, 0] > _MAX_MITRE_ANGLE))
    preceding = _find_following(edges.owners).argsort()
    steps = np.minimum(_CHAMFER_LENGTH, np.minimum(edges.lengths, edges.lengths[preceding]) / 3)
    steps *= edges.turns[:, 0] > _MAX_MITRE_ANGLE
    directions = np.where(ordinals[:, None], edges.tangents[rows], -edges.tangents[preceding[rows]])
    edges = _connect_points(edges.starts[rows] + steps[rows, None] * directions, edges.owners[rows])
    return replace(edges, owners=np.broadcast_to(owners, len(rings))[edges.owners])


def _find_following(ring_indices: Indices) -> Indices:
    """Return the index of the next vertex on each vertex's ring."""
    is_last = np.diff(ring_indices, append=-1) != 0
    return np.where(is_last, ring_indices.searchsorted(ring_indices), np.arange(len(ring_indices)) + 1)


def _connect_points(points: Floats, ring_indices: Indices) -> Edges:
    following = _find_following(ring_indices)
    vectors = points[following] - points
    turns = np.arctan2(_compute_cross_products(vectors, vectors[following]), (vectors * vectors[following]).sum(axis=1))
    return Edges(points, points[following], np.column_stack([turns[following.argsort()], turns]), ring_indices)


def trace_boundary(city: City, tolerance: float = 0.0) -> Edges:
    """Return the boundary of the walkable area, facing it, with details below `tolerance` metres removed."""
    walkable = city.geometry.walkable
    outline = shapely.simplify(walkable, tolerance) if tolerance else walkable
    edges = trace_rings(shapely.get_rings(shapely.get_parts(shapely.orient_polygons(outline, exterior_cw=True))))
    if not city.grid:
        return edges.limit_lengths()
    # Every side of a grid's junction is a wall of its own, so that all blocks of one size look the same.
    half_width = city.street_width / 2
    nodes, rows = shapely.STRtree(edges.lines).query(shapely.points(city.xy), "dwithin", half_width + _EPSILON)
    feet = ((city.xy[nodes] - edges.starts[rows]) * edges.tangents[rows]).sum(axis=1)
    edges = edges.cut_at(np.r_[rows, rows], np.r_[feet - half_width, feet + half_width])
    return edges.limit_lengths(np.where(find_junction_sides(city, edges), np.inf, MAX_EDGE_LENGTH))


def find_junction_sides(city: City, edges: Edges) -> NDArray[np.bool_]:
    """Return whether each edge is a side of a junction's square. Only a grid has such edges."""
    if not city.grid:
        return np.zeros(len(edges), bool)
    radius = city.street_width / 2 + _EPSILON
    squares = shapely.box(*(city.xy - radius).T, *(city.xy + radius).T)
    return np.isin(np.arange(len(edges)), shapely.STRtree(squares).query(shapely.points(edges.midpoints))[0])
