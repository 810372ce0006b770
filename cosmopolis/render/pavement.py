"""Pavements, kerbs, carriageways and crossings. Each edge carries the half of the street in front of it.

The surface falls slightly with the distance from its edge. Where the strips of several edges overlap, as at oblique
junctions, the nearest edge's strip is therefore on top, and the depth test yields a clean mitre.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import shapely

from cosmopolis.render.facade import compute_strip_scales
from cosmopolis.render.facade_parts import extrude_profile
from cosmopolis.render.facade_textures import PAVEMENT, ROAD, SLAB, STRIP
from cosmopolis.render.mesh import WHITE, Colour, Mesh, TextureRegion, join_meshes
from cosmopolis.render.outline import Edges, Floats
from cosmopolis.render.placement import Placement, make_frames, place_templates
from cosmopolis.world.city import City
from cosmopolis.world.landmarks import compute_landmark_radius

CROSSFALL = 0.003
KERB_HEIGHT = 0.1
ROAD_COLOUR = (150, 148, 148)
_LANE_WIDTH = 1.7
_CROSSING_LENGTH, _MIN_STREET_LENGTH = 2.0, 5.0


def compute_pavement_width(city: City) -> float:
    """Return the width of every pavement in metres, which suffices for a landmark and its shadow."""
    return min(max(2.8 * compute_landmark_radius(city), 0.2 * city.street_width), 0.35 * city.min_width)


def _measure_half_widths(city: City, edges: Edges) -> Floats:
    """Return half the width of the street along each edge. Around an open area it is that of a default street."""
    half_widths = np.full(len(edges), city.street_width / 2)
    if not city.grid:
        geometry = city.geometry
        surfaces = shapely.STRtree(np.concatenate([geometry.street_surfaces, geometry.area_surfaces]))
        rows, nearest = surfaces.query_nearest(shapely.points(edges.midpoints), all_matches=False)
        half_widths[rows] = np.r_[city.widths, [city.street_width] * len(city.areas)][nearest] / 2
    return half_widths


def _extrude_surface(
    profile: Sequence[tuple[float, float]], colour: Colour, brightness: Sequence[float], strip: TextureRegion
) -> Mesh:
    return extrude_profile([(offset, z - CROSSFALL * offset) for offset, z in profile], colour, brightness, strip)


def _crop_strip(strip: TextureRegion) -> TextureRegion:
    """Return the lowest quarter of `strip`."""
    return strip._replace(top=strip.bottom + (strip.top - strip.bottom) / 4)


def _list_lanes(far: float, near: float) -> list[tuple[float, float]]:
    return list(pairwise(np.linspace(far, near, max(round((far - near) / _LANE_WIDTH), 1) + 1).tolist()))


def _build_half_street(pavement: float, half_width: float) -> Mesh:
    inner, kerb, kerbstones = pavement - min(0.18, pavement / 4), KERB_HEIGHT, _crop_strip(PAVEMENT)
    meshes = [
        _extrude_surface([(pavement, 0), (pavement, kerb)], (196, 200, 208), (0.72, 1), kerbstones),
        _extrude_surface([(pavement, kerb), (inner, kerb)], (236, 243, 255), (1, 1), kerbstones),
    ]
    for far, near in _list_lanes(inner, 0):
        profile = [(far, kerb), (0.45 * far + 0.55 * near, kerb), (0.15 * far + 0.85 * near, kerb), (near, kerb)]
        meshes.append(_extrude_surface(profile, WHITE, (1, 1, 1, 1) if near else (1, 0.97, 0.86, 0.64), PAVEMENT))
    for far, near in _list_lanes(half_width, pavement):
        profile = [(far, 0), (0.25 * far + 0.75 * near, 0), (near, 0)]
        meshes.append(_extrude_surface(profile, ROAD_COLOUR, (1, 1, 0.74 if near == pavement else 1), ROAD))
    return join_meshes(meshes)


def _build_corridor_floor(half_width: float) -> Mesh:
    return _extrude_surface([(half_width, 0), (half_width / 3, 0), (0, 0)], (160, 158, 158), (1, 0.97, 0.7), ROAD)


def place_street_surfaces(city: City, edges: Edges) -> Iterator[Placement]:
    """Place a maze's floor, or a town's pavements and carriageways, in front of `edges`."""
    half_widths = _measure_half_widths(city, edges)
    frames = make_frames(edges, edges.compute_mitres(half_widths), compute_strip_scales(edges))
    build_town_surface = partial(_build_half_street, compute_pavement_width(city))
    yield from place_templates(
        _build_corridor_floor if city.style == "maze" else build_town_surface, frames, half_widths
    )


def _build_zebra(pavement: float, half_width: float) -> Mesh:
    """Build the stripes of half a crossing, whose edge is the street's wall."""
    stripe_count = max(round((half_width - pavement) / 0.85), 1)
    pitch = (half_width - pavement) / stripe_count
    return join_meshes(
        _extrude_surface([(near + pitch / 2, 0.012), (near, 0.012)], WHITE, (1, 1), _crop_strip(ROAD))
        for near in pavement + (np.arange(stripe_count) + 0.25) * pitch
    )


def _measure_setbacks(city: City) -> Floats:
    """Return the length of each end of each street that lies in its junction area: m × 2."""
    if city.grid and not city.areas:
        return np.full((len(city.streets), 2), city.street_width / 2)
    geometry = city.geometry
    return shapely.length(shapely.intersection(geometry.centre_lines[:, None], geometry.junctions[city.street_nodes]))


def place_crossings(city: City) -> Iterator[Placement]:
    """Place a zebra crossing on each street where it leaves a junction of three or more."""
    setbacks, degrees = _measure_setbacks(city), np.bincount(city.street_nodes.ravel())
    has_room = (city.street_lengths - setbacks.sum(axis=1)).round(6) > _MIN_STREET_LENGTH
    streets, ends = np.nonzero((degrees[city.street_nodes] > 2) & has_room[:, None])
    distances = setbacks[streets, ends, None] + (-0.5, _CROSSING_LENGTH - 0.5)
    distances = np.where(ends[:, None], city.street_lengths[streets, None] - distances, distances)
    points = shapely.line_interpolate_point(city.geometry.centre_lines[streets, None], distances)
    first, last = shapely.get_coordinates(points).reshape(-1, 2, 2).transpose(1, 0, 2)
    centres = Edges.from_segments(np.r_[first, last], np.r_[last, first])
    half_widths = np.tile(np.array(city.widths)[streets] / 2, 2)
    shifts = centres.normals * half_widths[:, None]
    u_per_metre = round(_CROSSING_LENGTH / SLAB) * SLAB / _CROSSING_LENGTH / STRIP
    frames = make_frames(Edges.from_segments(centres.starts - shifts, centres.ends - shifts), u_per_metre=u_per_metre)
    yield from place_templates(_build_zebra, frames, compute_pavement_width(city), half_widths)
