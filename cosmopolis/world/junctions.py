"""The polygons at which streets meet: the joints that close the walkable area, and the junction areas."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from cosmopolis.world.polyline import compute_bearings

if TYPE_CHECKING:
    from cosmopolis.world.city import City
    from cosmopolis.world.geometry import Geometries, StreetGeometry

MAX_SETBACK_WIDTHS = 2.5
"""The limit of a junction area along a street, in widths of that street. It applies to forks narrower than 23°."""
_JOINT_OVERLAP_WIDTHS = 1e-6
"""The overlap of a joint and its streets, without which rounding would leave a crack between them."""

_Floats = NDArray[np.float64]
_Indices = NDArray[np.int64]


class Arms(NamedTuple):
    """One row for each end of each street, sorted by node and then clockwise."""

    nodes: _Indices
    streets: _Indices
    origins: _Floats
    tangents: _Floats
    half_widths: _Floats
    following: _Indices
    """The row of the next arm clockwise at the same node."""

    @property
    def preceding(self) -> _Indices:
        return self.following.argsort()


def list_arms(city: City) -> Arms:
    nodes, tangents = city.street_nodes.ravel(), city.street_tangents.reshape(-1, 2)
    order = np.lexsort((compute_bearings(tangents), nodes))
    nodes, following = nodes[order], np.arange(1, len(order) + 1)
    is_last = np.diff(nodes, append=-1) != 0
    following[is_last] = nodes.searchsorted(nodes[is_last])
    half_widths = np.array(city.widths, dtype=float)[order // 2] / 2
    return Arms(nodes, order // 2, city.xy[nodes], tangents[order], half_widths, following)


def _compute_wall_crossings(arms: Arms, side: int) -> tuple[_Floats, NDArray[np.bool_]]:
    """Return the distance along each arm at which its right (`side` 1) or left (-1) wall meets the adjacent arm's.

    The second array tells where the angle between the arms exceeds 180°. There the walls meet behind the node.
    """
    adjacent = arms.following if side > 0 else arms.preceding
    (x, y), (adjacent_x, adjacent_y) = arms.tangents.T, arms.tangents[adjacent].T
    cosine, sine = x * adjacent_x + y * adjacent_y, side * (y * adjacent_x - x * adjacent_y)
    is_reflex = sine < 1e-9
    sine = np.where(is_reflex, np.minimum(sine, -1e-9), sine)
    return (arms.half_widths[adjacent] + arms.half_widths * cosine) / sine, is_reflex


def _offset_points(points: _Floats, tangents: _Floats, distances: _Floats) -> _Floats:
    """Move each point to the right of its tangent."""
    return points + distances[:, None] * tangents[:, ::-1] * (1, -1)


def _build_hulls(arms: Arms, section_points: _Floats, section_tangents: _Floats) -> Geometries:
    """Return, for each node that has an arm, the convex hull of its mitred outer corners and a section of each arm."""
    corners = []
    for side in (1, -1):
        crossings, is_reflex = _compute_wall_crossings(arms, side)
        limits = np.maximum(arms.half_widths, arms.half_widths[arms.following if side > 0 else arms.preceding])
        # A corner that is too sharp for a mitre is cut off half a width behind the node, as a dead end is.
        extensions = np.where(crossings < -2 * limits, -limits, crossings.clip(max=0)) * is_reflex
        mitres = arms.origins + extensions[:, None] * arms.tangents
        corners.append(_offset_points(mitres, arms.tangents, side * arms.half_widths))
        corners.append(_offset_points(section_points, section_tangents, side * arms.half_widths))
    hull_indices = np.repeat(np.unique(arms.nodes, return_inverse=True)[1], len(corners))
    # A LineString is one geometry, and so is built much faster than a MultiPoint.
    return shapely.convex_hull(shapely.linestrings(np.stack(corners, axis=1).reshape(-1, 2), indices=hull_indices))


def build_street_joints(city: City) -> Geometries:
    """Return the Polygons that fill the outer corners between streets, and cap dead ends."""
    if not city.streets:
        return np.empty(0, dtype=object)
    arms = list_arms(city)
    return _build_hulls(arms, arms.origins + _JOINT_OVERLAP_WIDTHS * city.min_width * arms.tangents, arms.tangents)


def build_junction_areas(city: City, geometry: StreetGeometry) -> Geometries:
    """Return the junction area of each node, which extends along each street to where it parts from the others.

    At right angles and equal widths it is a square. A named point of an arena has a disc, one street width across.
    """
    centres = shapely.points(city.xy)
    if city.is_arena:
        return _separate_overlaps(city, shapely.buffer(centres, city.street_width / 2))
    half_width = city.street_width / 2
    junctions = shapely.box(*(city.xy - half_width).T, *(city.xy + half_width).T)
    if city.grid and not city.areas:
        return junctions
    if city.streets:
        arms = list_arms(city)
        junctions[np.unique(arms.nodes)] = _build_hulls(arms, *_find_sections(city, geometry, arms))
    for surface in geometry.area_surfaces:
        if len(nodes := np.flatnonzero(shapely.intersects(surface, centres))) == 1:
            junctions[nodes[0]] = surface.union(junctions[nodes[0]])
    return _exclude_other_streets(city, geometry, _separate_overlaps(city, junctions))


def _find_sections(city: City, geometry: StreetGeometry, arms: Arms) -> tuple[_Floats, _Floats]:
    """Return the centre-line point and the tangent at which each arm leaves its junction area."""
    is_curved = np.array([bool(curve) for curve in city.curves])[arms.streets]
    setbacks = arms.half_widths.copy()
    for side, adjacent in ((1, arms.following), (-1, arms.preceding)):
        crossings, is_reflex = _compute_wall_crossings(arms, side)
        # The walls of nearly opposite streets of unequal width cross far away, but the streets do not overlap there.
        is_obtuse = (arms.tangents * arms.tangents[adjacent]).sum(axis=1) < 0
        crossings = np.where(is_obtuse, np.minimum(crossings, arms.half_widths[adjacent]), crossings)
        for row in np.flatnonzero((is_curved | is_curved[adjacent]) & ~is_reflex).tolist():
            crossings[row] = _measure_overlap(city, geometry, arms, row, adjacent[row])
        setbacks = np.maximum(setbacks, np.where(is_reflex, 0, crossings))
    limits = np.minimum(2 * MAX_SETBACK_WIDTHS * arms.half_widths, city.street_lengths[arms.streets] / 2)
    setbacks = np.minimum(setbacks, limits)
    points, tangents = arms.origins + setbacks[:, None] * arms.tangents, arms.tangents.copy()
    for row in np.flatnonzero(is_curved).tolist():
        node = int(arms.nodes[row])
        x, y, heading = city.interpolate_street(node, sum(city.streets[arms.streets[row]]) - node, setbacks[row])
        points[row], tangents[row] = (x, y), (np.sin(np.radians(heading)), np.cos(np.radians(heading)))
    return points, tangents


def _measure_overlap(city: City, geometry: StreetGeometry, arms: Arms, row: int, adjacent_row: int) -> float:
    """Return the distance along the arm `row` to the end of its overlap with the arm `adjacent_row`."""
    street, surfaces = arms.streets[row], geometry.street_surfaces
    overlap = surfaces[street].intersection(surfaces[arms.streets[adjacent_row]])
    vertices = shapely.points(shapely.get_coordinates(_select_nearest_part(overlap, arms.origins[row])))
    distances = shapely.line_locate_point(geometry.centre_lines[street], vertices)
    is_first_node = city.streets[street][0] == arms.nodes[row]
    return float(np.max(distances if is_first_node else city.street_lengths[street] - distances, initial=0))


def _select_nearest_part(shape: Any, point: _Floats) -> Any:
    parts = shapely.get_parts(shape)
    parts = parts[shapely.area(parts) > 0]
    return parts[shapely.distance(parts, shapely.points(point)).argmin()] if len(parts) else shape


def _separate_overlaps(city: City, junctions: Geometries) -> Geometries:
    """Assign each overlap of two junction areas to the nearer node."""
    separated = junctions.copy()
    for node, other_node in shapely.STRtree(junctions).query(junctions, "intersects").T.tolist():
        if node != other_node:
            middle, offset = (city.xy[node] + city.xy[other_node]) / 2, city.xy[other_node] - city.xy[node]
            size = junctions[other_node].length
            ray = shapely.linestrings([middle, middle + offset * (1 + size / np.hypot(*offset))])
            lost_region = junctions[other_node].intersection(ray.buffer(size, cap_style="flat"))
            separated[node] = _select_nearest_part(separated[node].difference(lost_region), city.xy[node])
    return separated


def _exclude_other_streets(city: City, geometry: StreetGeometry, junctions: Geometries) -> Geometries:
    """Remove from each junction area the middle of every street that does not lead to its node.

    A walk along such a street would otherwise count as a visit.
    """
    lines, margin = geometry.centre_lines, city.street_width / 4
    for node, street in shapely.STRtree(lines).query(junctions, "dwithin", margin).T.tolist():
        if node not in city.streets[street]:
            distance = min(margin, lines[street].distance(shapely.points(city.xy[node])) / 2)
            remainder = junctions[node].difference(lines[street].buffer(distance, quad_segs=2))
            junctions[node] = _select_nearest_part(remainder, city.xy[node])
    return junctions
