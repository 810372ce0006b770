"""Lay out houses along edges: uniform ones around the walkable area, or one on each footprint.

A uniform wall's appearance depends only on its length and its corners, not on its position or orientation, so that
only the street geometry distinguishes locations.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from cosmopolis.render import facade_parts as parts
from cosmopolis.render.facade_parts import CORNICE_PROJECTION, RECESS, ROOF_DEPTH
from cosmopolis.render.facade_textures import BAY, GROUND_FLOOR, SLAB, STOREY, STRIP
from cosmopolis.render.outline import (
    MIN_CORNER_ANGLE,
    Edges,
    Floats,
    Indices,
    enumerate_repeats,
    find_junction_sides,
    trace_rings,
)
from cosmopolis.render.placement import Placement, make_frames, place_templates
from cosmopolis.world.city import City

EAVES = GROUND_FLOOR + 2 * STOREY
SKYLINE = 14.0
"""The maximum height of uniform houses, in metres."""
MAX_RELIEF_LENGTH = 120_000
"""The total length of facade in metres above which windows are flat. With relief it takes about 300 MB."""
_QUOIN = 0.3
_MIN_BAY, _MAX_BAY = 0.85 * BAY, 1.15 * BAY
_RELIEF_DISTANCE = 15.0
"""The distance from the walkable area beyond which a footprint's wall is flat."""


class Facades(NamedTuple):
    """The edges of houses, and one value for each edge."""

    edges: Edges
    depths: Floats
    """The space for the roof behind both ends, in metres."""
    heights: Floats
    """The height of the eaves."""
    has_relief: NDArray[np.bool_]
    has_windows: NDArray[np.bool_]

    @property
    def upper_floor_counts(self) -> Indices:
        return np.rint((self.heights - GROUND_FLOOR) / STOREY).clip(min=0).astype(np.int64)

    @property
    def z_scales(self) -> Floats:
        return self.heights / (GROUND_FLOOR + STOREY * self.upper_floor_counts)


class _Spacing(NamedTuple):
    """The division of each edge: a quoin, blank wall, the bays, blank wall and a quoin."""

    quoins: Floats
    bay_counts: Indices
    bay_widths: Floats
    blank_widths: Floats

    @property
    def house_counts(self) -> Indices:
        return -(-self.bay_counts // 3)


def compute_strip_scales(edges: Edges) -> Floats:
    """Return the texture repeats per metre that fit a whole number of slabs, so that joints continue across edges."""
    slab_counts = np.round(edges.lengths.round(6) / SLAB)
    return np.where(slab_counts > 0, slab_counts * SLAB / edges.lengths, 1) / STRIP


def measure_block_depths(city: City, edges: Edges, max_depth: float) -> Floats:
    """Return the space behind both ends of each edge. In a grid it is the same everywhere: half the thinnest block."""
    if not city.grid or city.areas:
        return edges.measure_depths(max_depth)
    spacing = np.r_[np.diff(city.grid.columns), np.diff(city.grid.rows)].min()
    return np.full((len(edges), 2), min((spacing - city.street_width) / 2, max_depth))


def place_uniform_houses(city: City, edges: Edges) -> Iterator[Placement]:
    """Line `edges` with houses of three types, in a sequence that restarts at each corner."""
    is_all = np.ones(len(edges), bool)
    has_relief = is_all & (bool(city.grid) or edges.lengths.sum() <= MAX_RELIEF_LENGTH)
    facades = Facades(edges, measure_block_depths(city, edges, ROOF_DEPTH), is_all * EAVES, has_relief, is_all)
    spacing = _divide_edges(facades, stretches_bays=bool(city.grid))
    preceding_counts = spacing.house_counts.cumsum() - spacing.house_counts
    restarts = (spacing.quoins[:, 0] > 0) | (np.abs(edges.starts - np.roll(edges.ends, 1, axis=0)).max(axis=1) > 1e-6)
    first_types = preceding_counts - np.maximum.accumulate(preceding_counts * restarts)
    yield from _place_facades(facades, spacing, first_types + 2 * find_junction_sides(city, edges), type_step=1)


def place_footprint_houses(city: City) -> Iterator[Placement]:
    """Give each building of the city's geometry its own outline, height and house type."""
    geometry = city.geometry
    if not geometry.buildings:
        return
    outlines, heights = (np.array(column) for column in zip(*geometry.buildings, strict=True))
    edges = trace_rings(*shapely.get_rings(outlines, return_index=True)).limit_lengths()
    heights, fronts = heights[edges.owners], shapely.points(edges.midpoints + 0.5 * edges.normals)
    rows = np.arange(len(edges))
    is_party_wall = np.isin(rows, shapely.STRtree(outlines).query(fronts, "intersects")[0])
    is_near = np.isin(rows, shapely.STRtree(fronts).query(geometry.surfaces, "dwithin", _RELIEF_DISTANCE)[1])
    has_relief = is_near & ~is_party_wall
    has_relief &= edges.lengths[has_relief].sum() <= MAX_RELIEF_LENGTH
    facades = Facades(edges, edges.measure_depths(ROOF_DEPTH), heights, has_relief, ~is_party_wall)
    # The type follows from the area, so that it does not change when another building is edited.
    house_types = np.rint(shapely.area(outlines)).astype(np.int64)[edges.owners]
    yield from _place_facades(facades, _divide_edges(facades, stretches_bays=False), house_types, type_step=0)


def _divide_edges(facades: Facades, stretches_bays: bool) -> _Spacing:
    """Fit bays between the quoins. Unless `stretches_bays`, they keep nearly their width and blank wall fills up."""
    lengths, turns = facades.edges.lengths, np.abs(facades.edges.turns)
    quoins = np.minimum(_QUOIN, lengths[:, None] / 2) * ((turns == 0) | (turns >= MIN_CORNER_ANGLE))
    free_lengths = (lengths - quoins.sum(axis=1)).round(6)
    counts = np.rint(free_lengths / BAY).astype(np.int64) * facades.has_windows
    if stretches_bays:
        quoins[counts == 0] = lengths[counts == 0, None] / 2
    else:
        counts -= free_lengths < counts * _MIN_BAY
    free_lengths = lengths - quoins.sum(axis=1)
    widths = np.minimum(free_lengths / counts.clip(min=1), np.inf if stretches_bays else _MAX_BAY)
    return _Spacing(quoins, counts, widths, (free_lengths - counts * widths) / 2)


def _place_facades(facades: Facades, spacing: _Spacing, first_types: Indices, type_step: int) -> Iterator[Placement]:
    """Place every part. The house type starts at `first_types`, and advances by `type_step` with each house."""
    edges, floor_counts, z_scales = facades.edges, facades.upper_floor_counts, facades.z_scales
    rows, ordinals = enumerate_repeats(spacing.bay_counts)
    bay_counts, house_counts, widths = spacing.bay_counts[rows], spacing.house_counts[rows], spacing.bay_widths[rows]
    houses = ordinals * house_counts // bay_counts
    bay_indices = ordinals + -bay_counts * houses // house_counts
    lefts = (spacing.quoins[:, 0] + spacing.blank_widths)[rows] + ordinals * widths
    has_relief = facades.has_relief[rows] & (_interpolate_depths(facades, rows, lefts + widths / 2) >= RECESS)
    frames = make_frames(edges.select_spans(rows, lefts, lefts + widths), z_scale=z_scales[rows])
    house_types = (first_types[rows] + type_step * houses) % 3
    yield from place_templates(parts.build_bay_stack, frames, house_types, bay_indices, floor_counts[rows], has_relief)

    last_types = first_types + type_step * (spacing.house_counts - 1)
    for side, side_types in enumerate((np.minimum(first_types, last_types), last_types)):
        quoins = spacing.quoins[:, side]
        selected, frames = _make_margin_frames(facades, side, 0 * quoins, quoins)
        yield from place_templates(parts.build_quoin_stack, frames, floor_counts[selected])
        selected, frames = _make_margin_frames(facades, side, quoins, spacing.blank_widths)
        yield from place_templates(parts.build_blank_stack, frames, side_types[selected] % 3, floor_counts[selected])

    is_party_line = (bay_indices == 0) & (houses > 0) & facades.has_relief[rows]
    yield from _place_party_lines(facades, rows[is_party_line], lefts[is_party_line])
    yield from _place_dormers(facades, rows, lefts, widths)
    yield from _place_mouldings(facades)


def _make_margin_frames(facades: Facades, side: int, insets: Floats, widths: Floats) -> tuple[Indices, Floats]:
    """Return the edges that have a strip of `widths` at `insets` from their start (`side` 0) or end, and its frames."""
    rows = np.flatnonzero(widths > 1e-6)
    lefts = (facades.edges.lengths - insets - widths if side else insets)[rows]
    spans = facades.edges.select_spans(rows, lefts, lefts + widths[rows])
    return rows, make_frames(spans, z_scale=facades.z_scales[rows])


def _interpolate_depths(facades: Facades, rows: Indices, distances: Floats) -> Floats:
    start_depths, end_depths = facades.depths[rows].T
    return start_depths + (end_depths - start_depths) * distances / facades.edges.lengths[rows]


def _compute_roof_scales(heights: Floats) -> Floats:
    return np.minimum(heights / EAVES, 1)


def _place_party_lines(facades: Facades, rows: Indices, distances: Floats) -> Iterator[Placement]:
    """Place a drainpipe and a chimney between two houses."""
    spans, heights = facades.edges.select_spans(rows, distances - 0.5, distances + 0.5), facades.heights[rows]
    yield from place_templates(parts.build_drainpipe, make_frames(spans, z_scale=heights))
    offsets = (spans.normals * _interpolate_depths(facades, rows, distances)[:, None] / ROOF_DEPTH)[:, None]
    frames = make_frames(spans, offsets, base=heights, z_scale=_compute_roof_scales(heights))
    yield from place_templates(parts.build_chimney, frames)


def _place_dormers(facades: Facades, rows: Indices, lefts: Floats, widths: Floats) -> Iterator[Placement]:
    """Place a dormer above each bay that is clear of the hips of a full roof."""
    hips = 0.9 * np.tan(facades.edges.turns[rows] / 2)
    fits = (lefts > hips[:, 0]) & (lefts + widths < facades.edges.lengths[rows] - hips[:, 1])
    fits &= (facades.has_relief & (facades.depths.min(axis=1) == ROOF_DEPTH) & (facades.heights >= EAVES))[rows]
    rows, centres = rows[fits], (lefts + widths / 2)[fits]
    spans = facades.edges.select_spans(rows, centres - 0.5, centres + 0.5)
    yield from place_templates(parts.build_dormer, make_frames(spans, base=facades.heights[rows]))


def _place_mouldings(facades: Facades) -> Iterator[Placement]:
    """Place the string courses, the cornice and the roof, which run the length of each edge."""
    edges, heights, floor_counts = facades.edges, facades.heights, facades.upper_floor_counts
    mitres = edges.compute_mitres(CORNICE_PROJECTION)
    for has_course, levels, shape in (
        (floor_counts > 0, GROUND_FLOOR * facades.z_scales, (0.16, 0.1, 0.1)),
        (floor_counts > 1, heights - STOREY * facades.z_scales, (0.06, 0.08, 0.05)),
    ):
        frames = make_frames(edges, mitres, base=levels)[has_course & facades.has_windows]
        yield from place_templates(parts.build_string_course, frames, *shape)
    yield from place_templates(parts.build_cornice, make_frames(edges, mitres, base=heights))
    offsets = edges.compute_mitres(0.01) * facades.depths[..., None] / ROOF_DEPTH
    frames = make_frames(edges, offsets, compute_strip_scales(edges), heights, _compute_roof_scales(heights))
    yield from place_templates(parts.build_roof, frames)
