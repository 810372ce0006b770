"""The templates from which houses are assembled: bays, quoins, mouldings, roofs, dormers and chimneys."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from cosmopolis.render import facade_textures
from cosmopolis.render.facade_textures import BAY, DOOR, GROUND_FLOOR, GROUND_WINDOW, SHOPS, STOREY, TRIM, Bay
from cosmopolis.render.mesh import (
    UNIT_SQUARE,
    WHITE,
    WHITE_TEXEL,
    Colour,
    Mesh,
    TextureRegion,
    compute_grid_indices,
    join_meshes,
    make_quads,
    make_rectangle,
)

RECESS, ROOF_DEPTH, CORNICE_PROJECTION = 0.16, 1.7, 0.46
CHIMNEY_HEIGHT = 3.7
"""The height of a chimney's top above the eaves, in metres."""
_MAX_RELIEF_FLOORS = 3
_GROUND_FLOOR_TINTS = ((244, 236, 220), (228, 230, 230), (240, 230, 222))
"""The ground floor tint of each house type."""
_GROUND_FLOOR_BAYS = ((SHOPS[0], DOOR, SHOPS[0]), (DOOR, SHOPS[1], SHOPS[1]), (GROUND_WINDOW, DOOR, GROUND_WINDOW))


def extrude_profile(
    profile: Sequence[tuple[float, float]], colour: Colour, brightness: ArrayLike, strip: TextureRegion = WHITE_TEXEL
) -> Mesh:
    """Extrude a profile of (distance to the front, z), with per-point `brightness`. Its frame supplies u."""
    projection, z = np.transpose(profile)
    rings, x = compute_grid_indices(len(z) - 1, 1)
    arc_lengths = np.cumsum([0, *np.hypot(np.diff(projection), np.diff(z))])
    uv = strip.compute_uv(np.dstack([0 * x, arc_lengths[rings] / arc_lengths[-1]]))
    mesh = make_quads(np.dstack([x, -projection[rings], z[rings]]), colour, uv)
    return mesh.scale_brightness(np.asarray(brightness)[rings])


def build_string_course(below: float, above: float, projection: float) -> Mesh:
    """Build a horizontal moulding around z = 0."""
    return extrude_profile([(0, -below), (projection, 0.04 - below), (projection, above)], TRIM, (0.6, 0.88, 1))


def build_cornice() -> Mesh:
    profile = [(0, -0.22), (0.06, -0.2), (0.06, 0), (0.16, 0.1), (0.38, 0.13), (0.38, 0.25), (CORNICE_PROJECTION, 0.38)]
    return extrude_profile(profile, TRIM, (0.6, 0.9, 0.84, 0.6, 0.72, 1, 0.8))


def build_roof() -> Mesh:
    return extrude_profile([(0.3, 0.25), (-ROOF_DEPTH, 3.1)], WHITE, (0.8, 1.0), facade_textures.ROOF)


def _extrude_plan(plan: Sequence[tuple[float, float]], bottom: float, top: float) -> list[list[tuple[float, ...]]]:
    return [[(*a, bottom), (*b, bottom), (*b, top), (*a, top)] for a, b in pairwise(plan)]


def _build_ledge(centre: float, half_width: float, bottom: float, top: float, projection: float) -> Mesh:
    """Build a window sill or hood. It is above eye height, so it needs no top face."""
    plan = [
        (centre - half_width, 0),
        (centre - half_width, -projection),
        (centre + half_width, -projection),
        (centre + half_width, 0),
    ]
    underside: list[tuple[float, ...]] = [(*corner, bottom) for corner in plan[::-1]]
    return make_quads([*_extrude_plan(plan, bottom, top), underside], TRIM).scale_brightness(
        [[0.86], [0.98], [0.86], [0.64]]
    )


def _build_vertical_prism(
    centre: float, half_width: float, near: float, far: float, bottom: float, top: float, colour: Colour
) -> Mesh:
    """Build the three street-facing sides of a drainpipe or chimney."""
    plan = [
        (centre - half_width, far),
        (centre - half_width, near),
        (centre + half_width, near),
        (centre + half_width, far),
    ]
    return make_quads(_extrude_plan(plan, bottom, top), colour).scale_brightness([[0.82], [1.0], [0.82]])


def _build_bay(bay: Bay, floor: float, tint: Colour) -> Mesh:
    """Build the wall around an opening, its reveals, and the recessed window or door."""
    side, low, high = 0.5 - bay.half_width / BAY, bay.sill / bay.height, bay.head / bay.height
    outer, inner = np.array(UNIT_SQUARE), np.array([(side, low), (1 - side, low), (1 - side, high), (side, high)])

    def to_wall_coordinates(fractions: np.ndarray, y: float) -> np.ndarray:
        return np.insert(fractions * (BAY, bay.height) + (0, floor), 1, y, axis=-1)

    def connect_rings(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.stack([a, np.roll(a, -1, axis=0), np.roll(b, -1, axis=0), b], axis=1)

    ring = connect_rings(outer, inner)
    reveals = make_quads(connect_rings(to_wall_coordinates(inner, 0), to_wall_coordinates(inner, RECESS)), TRIM)
    reveals = reveals.scale_brightness(np.outer((0.8, 0.84, 0.62, 0.84), (1, 1, 0.8, 0.8)))
    pane = make_quads(to_wall_coordinates(inner, RECESS), WHITE, bay.region.compute_uv(inner))
    return (
        make_quads(to_wall_coordinates(ring, 0), tint, bay.region.compute_uv(ring))
        + Mesh(reveals.corners[bool(floor) :])
        + pane
    )


def build_dormer() -> Mesh:
    centre, half_width, low, high, front, back = 0.5, 0.55, 0.65, 1.95, 0.1, 1.5
    left, right = centre - half_width, centre + half_width
    peak = (centre, front, high + 0.35)
    shell = [
        [(left, back, low), (left, front, low), (left, front, high), (left, back, high)],
        [(right, front, low), (right, back, low), (right, back, high), (right, front, high)],
        [(left, front, high), (right, front, high), peak, peak],
    ]
    ridge = (centre, back, high + 0.35)
    roof = [
        [(left, back, high), (left, front, high), peak, ridge],
        [(right, front, high), (right, back, high), ridge, peak],
    ]
    window = make_rectangle(left, right, low, high, WHITE, facade_textures.DORMER.region).translate_by(y=front)
    return window + make_quads(shell, TRIM).scale_brightness([[0.8], [0.8], [1.0]]) + make_quads(roof, (96, 100, 108))


def build_drainpipe() -> Mesh:
    """Build a pipe of height 1."""
    return _build_vertical_prism(0.5, 0.045, -0.09, 0, 0, 1, (112, 118, 122))


def build_chimney() -> Mesh:
    return _build_vertical_prism(0.5, 0.3, 0.4 * ROOF_DEPTH, ROOF_DEPTH, 1, CHIMNEY_HEIGHT, (168, 112, 90))


def _list_floors(house_type: int, ground_bay: Bay, upper_floor_count: int) -> list[tuple[Bay, float, Colour]]:
    """Return the bay, the z and the tint of each floor, from the ground up."""
    floors: list[tuple[Bay, float, Colour]] = [(ground_bay, 0.0, _GROUND_FLOOR_TINTS[house_type])]
    for index in range(upper_floor_count):
        bays = facade_textures.FIRST_FLOORS if index < upper_floor_count - 1 else facade_textures.SECOND_FLOORS
        floors.append((bays[house_type], GROUND_FLOOR + index * STOREY, WHITE))
    return floors


def build_bay_stack(house_type: int, bay_index: int, upper_floor_count: int, has_relief: bool) -> Mesh:
    """Build every floor of the bay `bay_index` (0 to 2) of a house. Only the lowest floors can have relief."""
    floors = _list_floors(house_type, _GROUND_FLOOR_BAYS[house_type][bay_index], upper_floor_count)
    relief_count = _MAX_RELIEF_FLOORS * has_relief
    parts = [_build_bay(*floor) for floor in floors[:relief_count]]
    parts += [make_rectangle(0, BAY, z, z + bay.height, tint, bay.region) for bay, z, tint in floors[relief_count:]]
    for bay, z, _ in floors[1:relief_count]:
        parts.append(_build_ledge(BAY / 2, 0.68, z + bay.sill - 0.1, z + bay.sill, 0.11))
        if house_type != 1 and bay in facade_textures.FIRST_FLOORS:
            parts.append(_build_ledge(BAY / 2, 0.76, z + 2.74, z + 2.86, 0.17))
    return join_meshes(parts).scale_by(1 / BAY, 1, 1)


def build_blank_stack(house_type: int, upper_floor_count: int) -> Mesh:
    """Build a wall without openings, from the plain margin of each floor's texture."""
    return join_meshes(
        make_rectangle(0, 1, z, z + bay.height, tint, bay.region._replace(right=bay.region.compute_uv((0.04, 0))[0]))
        for bay, z, tint in _list_floors(house_type, GROUND_WINDOW, upper_floor_count)
    )


def build_quoin_stack(upper_floor_count: int) -> Mesh:
    ground, *upper = (
        make_rectangle(0, 1, z, z + bay.height, tint, facade_textures.QUOINS)
        for bay, z, tint in _list_floors(0, GROUND_WINDOW, upper_floor_count)
    )
    return join_meshes([ground.scale_brightness([0.78, 0.78, 1, 1]), *upper])
