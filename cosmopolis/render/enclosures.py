"""Everything besides houses that bounds the walkable area: plain walls, hedges, and the barriers of closed streets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from cosmopolis.render.facade import compute_strip_scales, measure_block_depths
from cosmopolis.render.facade_parts import extrude_profile
from cosmopolis.render.facade_textures import PAVEMENT, STONE
from cosmopolis.render.ground import TEXTURE_SIZE
from cosmopolis.render.mesh import WHITE, Mesh, TextureRegion, join_meshes, make_quads, make_rectangle
from cosmopolis.render.outline import MIN_CORNER_ANGLE, Edges, Floats, trace_boundary
from cosmopolis.render.pavement import KERB_HEIGHT
from cosmopolis.render.placement import Placement, make_frames, place_templates
from cosmopolis.world.city import City
from cosmopolis.world.distal import compute_wall_height

_HEDGE_HEIGHT, _HEDGE_DEPTH, _PLINTH_HEIGHT = 1.1, 0.6, 0.42
_HEDGE_PROFILE = (
    (-0.06, _PLINTH_HEIGHT),
    (0, _HEDGE_HEIGHT - 0.35),
    (-0.02, _HEDGE_HEIGHT - 0.08),
    (-0.12, _HEDGE_HEIGHT),
    (0.1 - _HEDGE_DEPTH, _HEDGE_HEIGHT),
    (-_HEDGE_DEPTH, 0),
)
_LEAF_REPEATS = 0.6 / TEXTURE_SIZE
"""The repeats per metre of the grass texture on a hedge."""
_BARRIER_HEIGHT, _BARRIER_PANEL_WIDTH = 2.6, 1.4
_MAX_WALL_GAP = 0.3
"""A building within this distance of the walkable area bounds it, and needs no hedge."""


def _build_plain_wall(height: float, left_corner: int, right_corner: int) -> Mesh:
    """Build a wall whose joints provide optic flow. A corner is 1 if convex, -1 if concave, and otherwise 0."""
    side = extrude_profile([(0, 0), (0, 0.2 * height), (0, height)], WHITE, (0.74, 0.94, 1), PAVEMENT)
    # Shade concave corners and the two sides of a convex corner differently, so that openings are visible.
    left, right = {-1: 0.8, 0: 0.92, 1: 0.78}[left_corner], {-1: 0.8, 0: 0.92, 1: 1.04}[right_corner]
    return side.scale_brightness([left, right, right, left])


def _build_wall_top() -> Mesh:
    return extrude_profile([(0, 0), (-1, 0)], STONE, (1, 1))


def place_plain_walls(city: City, edges: Edges) -> Iterator[Placement]:
    """Place the walls of a maze or an arena. Edges of equal length and equal corners look the same."""
    height = compute_wall_height(city)
    corners = np.sign(edges.turns).astype(int) * (np.abs(edges.turns) >= MIN_CORNER_ANGLE)
    frames = make_frames(edges, u_per_metre=compute_strip_scales(edges))
    yield from place_templates(_build_plain_wall, frames, height, *corners.T)
    depths = measure_block_depths(city, edges, np.inf if city.grid and not city.areas else height / 6)
    frames = make_frames(edges, edges.compute_mitres(1e-3) * depths[..., None], base=height)
    yield from place_templates(_build_wall_top, frames)


def find_hedge_edges(city: City, edges: Edges) -> Edges:
    """Return the parts of `edges` that no building bounds."""
    outlines = np.array([outline for outline, _ in city.geometry.buildings], dtype=object)
    indices = np.unique(shapely.STRtree(outlines).query(edges.lines, "dwithin", _MAX_WALL_GAP)[1])
    built_region = shapely.union_all(shapely.buffer(outlines[indices], _MAX_WALL_GAP, join_style="bevel"))
    return edges.intersect_region(shapely.box(*city.geometry.bounds).buffer(1).difference(built_region))


def _build_hedge() -> Mesh:
    region = TextureRegion(top=1.8 * _LEAF_REPEATS)
    return extrude_profile(_HEDGE_PROFILE, (205, 215, 205), (0.5, 0.82, 0.95, 1.1, 1.1, 0.6), region)


def _build_hedge_end(x: int) -> Mesh:
    """Build the faces that close a hedge and its plinth at the start (`x` = 0) or the end of an edge."""
    outline = np.array([(0, 0), (0, _PLINTH_HEIGHT), *_HEDGE_PROFILE]) * (-1, 1)
    points = outline[[(7, 0, 1, 2), (7, 2, 3, 4), (7, 4, 5, 6)], :][:, :: 1 - 2 * x]
    return make_quads(np.insert(points, 0, x, axis=2), (160, 170, 160), points * _LEAF_REPEATS)


def _compute_rear_mitres(edges: Edges) -> Floats:
    """Return mitres that do not cross within a hedge's depth behind the edges."""
    return 2 * edges.normals[:, None] - replace(edges, turns=-edges.turns).compute_mitres(_HEDGE_DEPTH)


def place_hedges(edges: Edges) -> Iterator[Placement]:
    """Place hedges, which use the grass texture. They are below eye height, since only buildings block sight."""
    frames = make_frames(edges, _compute_rear_mitres(edges), _LEAF_REPEATS)
    yield from place_templates(_build_hedge, frames)
    for side in (0, 1):
        yield from place_templates(_build_hedge_end, frames[edges.turns[:, side] == 0], side)


def _build_stone_strip(is_plinth: bool) -> Mesh:
    """Build the plinth of a hedge, or the paving between the walkable area and a building's wall and doors."""
    plinth = [(0, 0), (0, _PLINTH_HEIGHT), (-0.1, _PLINTH_HEIGHT)], (0.7, 0.9, 1.05)
    profile, brightness = plinth if is_plinth else ([(0, KERB_HEIGHT), (-_HEDGE_DEPTH, KERB_HEIGHT)], (0.64, 0.6))
    return extrude_profile(profile, WHITE, brightness, PAVEMENT._replace(top=PAVEMENT.compute_uv((0, 0.5))[1]))


def place_stone_strips(edges: Edges, is_plinth: bool) -> Iterator[Placement]:
    frames = make_frames(edges, _compute_rear_mitres(edges), compute_strip_scales(edges))
    yield from place_templates(_build_stone_strip, frames, is_plinth)


def _build_barrier_panel(height: float) -> Mesh:
    """Build a hoarding of boards between posts, with a red and white band. Both sides are alike."""
    low, high, band_y = min(1.2, height - 0.36), min(1.5, height - 0.06), -0.02
    boards = [
        make_rectangle(index / 7, (index + 1) / 7, -0.1, height, (150, 156, 160)).scale_brightness([0.7, 0.8, 1, 0.88])
        for index in range(7)
    ]
    lefts = np.arange(-1, 4)[:, None] / 4 + np.array([0, 1, 2, 1]) / 4
    points = np.dstack(np.broadcast_arrays(lefts.clip(0, 1), band_y, [low, low, high, high]))
    band = make_quads(points, np.array([(240, 238, 232), (200, 40, 36)])[np.arange(5) % 2, None])
    posts = [make_rectangle(x, x + 0.03, -0.1, height + 0.05, (70, 74, 80)).translate_by(y=-0.04) for x in (0, 0.97)]
    front = join_meshes([*boards, band, *posts])
    return front + front.rotate_z(180).translate_by(x=1)


def place_barriers(city: City) -> Iterator[Placement]:
    """Place a barrier wherever closing streets has moved the boundary into the open city's walkable area."""
    open_area = city.open_graph.geometry.walkable.buffer(-0.01, join_style="mitre")
    edges = trace_boundary(city).intersect_region(open_area).limit_lengths(_BARRIER_PANEL_WIDTH)
    # The barrier blocks sight exactly where the measures assume that the boundary does.
    height = _HEDGE_HEIGHT if city.buildings == "footprints" else _BARRIER_HEIGHT
    yield from place_templates(_build_barrier_panel, make_frames(edges), height)
