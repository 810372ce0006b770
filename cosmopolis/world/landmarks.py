"""Assign landmarks to intersections. A landmark is a name: a catalogue entry, `pattern N`, or a user's file."""

import tomllib
import zlib
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from math import cos, dist, radians, sin

import numpy as np

from cosmopolis.errors import UserError
from cosmopolis.world.city import CLOSED, City, LandmarkSite, Point
from cosmopolis.world.pose import rotate_vector
from cosmopolis.world.route import Route

Layout = tuple[str | None, ...]
"""The first landmark of each intersection of a city, then that of each of its `landmark_sites`. None is no landmark."""

PATTERN_PREFIX = "pattern "
RECOGNITION_RANGE = 0.6
"""The distance within which a landmark or a barrier counts as visible, as a fraction of the haze distance."""
_CORNERS = ((1, 1), (1, -1), (-1, -1), (-1, 1))
_MIN_CORNER_ANGLE = 70
"""The angle in degrees between two streets below which a landmark between them would obstruct their centre lines."""
_MAX_LATERAL_FRACTION = 0.95
"""The largest distance of a landmark from the extended centre line of any of its streets, in half widths."""
_MAX_CORNER_ANGLE = 135
"""The angle in degrees between two streets above which their walls do not meet near the intersection."""


@cache
def read_catalogue() -> dict[str, list[str]]:
    """Return the names of the bundled landmarks, under the keys `objects` and `posters`."""
    return tomllib.loads((files("cosmopolis.assets") / "landmarks" / "catalogue.toml").read_text(encoding="utf-8"))


def list_catalogue_landmarks() -> list[str]:
    """Return the names of all bundled objects and posters."""
    catalogue = read_catalogue()
    return catalogue["objects"] + catalogue["posters"]


def make_empty_layout(city: City) -> Layout:
    return (None,) * len(city.site_names)


def compute_landmark_radius(city: City) -> float:
    """Return the radius in metres of a landmark's footprint and collider."""
    return min(0.65, city.min_width / 10)


def compute_landmark_position(city: City, site_index: int, landmark: str) -> Point:
    """Return the position of `landmark` as the entry `site_index` of a layout. At an intersection it is a corner.

    The corner depends only on the landmark's name, so a moved landmark looks the same and no corner indicates north.
    The first of an intersection's several landmarks takes the first corner.
    """
    if site_index >= city.node_count:
        return city.landmark_sites[site_index - city.node_count].position
    positions = list_landmark_positions(city, site_index)
    has_several = any(site.nodes == (site_index,) for site in city.landmark_sites)
    return positions[0 if has_several else zlib.crc32(landmark.encode()) % len(positions)]


def make_corner_sites(city: City, node: int, landmark_count: int) -> list[LandmarkSite]:
    """Return the sites of all but the first of `landmark_count` landmarks at `node`, or raise UserError."""
    name, positions = city.names[node], list_landmark_positions(city, node)
    if landmark_count > len(positions):
        raise UserError(f"{name} has room for {len(positions)} landmarks, one in each corner, got {landmark_count}.")
    return [
        LandmarkSite(f"{name}.{index + 1}", (node,), _round_point(positions[index]), city.points[node])
        for index in range(1, landmark_count)
    ]


def make_street_sites(city: City, source_node: int, target_node: int, landmark_count: int) -> list[LandmarkSite]:
    """Return evenly spaced sites on the right side of a street. Raise UserError if they do not fit."""
    nodes, radius = (source_node, target_node), compute_landmark_radius(city)
    name, width = " ".join(city.names[node] for node in nodes), city.get_width(*nodes)
    free_length = city.compute_path_length(nodes) - width
    if landmark_count > (capacity := max(0, int(free_length / (3 * radius)) - 1)):
        raise UserError(f"the street '{name}' has room for {capacity} landmarks on each side, got {landmark_count}.")
    sites = []
    for number in range(1, landmark_count + 1):
        x, y, heading = city.interpolate_street(*nodes, width / 2 + free_length * number / (landmark_count + 1))
        east, north = rotate_vector(width / 2 - 1.5 * radius, 0.0, heading)
        site_name = name if landmark_count == 1 else f"{name}.{number}"
        sites.append(LandmarkSite(site_name, nodes, _round_point((x + east, y + north)), _round_point((x, y))))
    return sites


def _round_point(point: Point) -> Point:
    """Round so that every platform's sine and cosine give the same stored city, and so the same study version."""
    return round(float(point[0]), 6) + 0.0, round(float(point[1]), 6) + 0.0


def list_landmark_positions(city: City, node: int) -> list[Point]:
    """Return the corners of `node`, clockwise: positions that are visible from each of its streets and block none.

    A grid has the four corners of its square. A named point of an arena has only its own position.
    """
    (x, y), wall_distance = city.points[node], 1.5 * compute_landmark_radius(city)
    if city.grid:
        offset = city.street_width / 2 - wall_distance
        return [(x + east * offset, y + north * offset) for east, north in _CORNERS]
    graph = city.open_graph
    streets = graph.street_indices[node].tolist()
    arms = [(street, graph.headings.item(node, index)) for index, street in enumerate(streets) if street != CLOSED]
    if not arms:
        return [(x, y)]
    # The order starts at the lowest street index, and not at north, so that it rotates with the city.
    first_arm, half_width = arms.index(min(arms)), min(graph.widths[street] for street, _ in arms) / 2
    arms = arms[first_arm:] + arms[:first_arm]
    headings = [heading for _, heading in arms]
    extra_widths = pairwise(graph.widths[street] / 2 - half_width for street, _ in [*arms, arms[0]])
    sectors = [round((end - start) % 360, 6) or 360 for start, end in pairwise([*headings, headings[0]])]
    positions = []
    for heading, sector, extra_width in zip(headings, sectors, extra_widths, strict=True):
        corner_count = max(1, int(sector / 90 + 0.25)) if sector >= min(_MIN_CORNER_ANGLE, max(sectors)) else 0
        for corner in range(corner_count):
            angle = sector * (corner + 0.5) / corner_count
            distance = (half_width - wall_distance) / sin(radians(min(angle, sector - angle, 90)))
            east, north = rotate_vector(0.0, distance, heading + angle)
            shift_east, shift_north = rotate_vector(*_compute_wall_shift(sector, angle, *extra_width), heading)
            east, north = east + shift_east, north + shift_north
            # Between the extended walls of every street, a position is visible along each.
            excess = max(abs(rotate_vector(east, north, -bearing)[0]) * 2 / graph.widths[s] for s, bearing in arms)
            scale = 1 / max(1.0, excess / _MAX_LATERAL_FRACTION)
            positions.append((x + east * scale, y + north * scale))
    return positions


def _compute_wall_shift(sector: float, angle: float, first_extra: float, second_extra: float) -> Point:
    """Return the shift that keeps a corner beside the walls of streets that are wider than the node's narrowest.

    The streets are `sector` degrees apart, and the corner is `angle` degrees clockwise of the first. The extras are the
    metres by which their half widths exceed the narrowest. The result is to the right of, and along, the first street.
    """
    if sector <= _MAX_CORNER_ANGLE:
        return first_extra, (second_extra + first_extra * cos(radians(sector))) / sin(radians(sector))
    direction = min(max(angle, 90), sector - 90) if sector >= 180 else angle
    return rotate_vector(0.0, min(first_extra, second_extra), direction)


def list_route_sites(city: City, route: Route) -> list[int]:
    """Return the layout indices that `route` passes, in order. One that it passes twice is listed twice."""
    indices, sites = [], list(enumerate(city.landmark_sites, city.node_count))
    for previous_node, node in pairwise((CLOSED, *route.path)):
        street_sites = [index for index, site in sites if site.nodes in ((previous_node, node), (node, previous_node))]
        street_sites.sort(key=lambda index: dist(city.site_centers[index], city.points[previous_node]))
        indices += [*street_sites, node, *(index for index, site in sites if site.nodes == (node,))]
    return indices


def assign_landmarks(
    city: City, routes: Sequence[Route | None], seed: int, placed: Mapping[int, str], bare: Collection[int]
) -> list[Layout]:
    """Return one layout for each route, such that no landmark is randomly assigned to two routes.

    `placed` fixes the entries of some indices, and the nodes in `bare` get none. Nodes off the route are filled in
    order of distance from it: first with unused catalogue landmarks, then with those of other routes, then with
    generated patterns. The streets around a route therefore look like the route itself.
    """
    rng = np.random.default_rng([seed, 1])
    reserved = set(placed.values())
    nameable = [name for name in rng.permutation(list_catalogue_landmarks()).tolist() if name not in reserved]
    free_nodes = [index for index in range(city.node_count) if index not in placed and index not in bare]
    route_nodes = [sorted(set(route.path).intersection(free_nodes)) if route else [] for route in routes]
    used_count = sum(map(len, route_nodes))
    generated = (f"{PATTERN_PREFIX}{number}" for number in range(1, used_count + len(free_nodes) + len(reserved) + 1))
    candidates = nameable + [name for name in generated if name not in reserved]
    route_landmarks = rng.permutation(candidates[:used_count]).tolist()
    catalogue_end = max(used_count, len(nameable))

    layouts, assigned_count = [], 0
    for route, nodes in zip(routes, route_nodes, strict=True):
        layout = {**placed, **dict(zip(nodes, route_landmarks[assigned_count:], strict=False))}
        other_route_landmarks = route_landmarks[:assigned_count] + route_landmarks[assigned_count + len(nodes) :]
        assigned_count += len(nodes)
        remaining_nodes = [index for index in rng.permutation(free_nodes).tolist() if index not in layout]
        if route:
            offsets = city.xy[:, None] - city.xy[list(route.path)]
            distances = (np.abs(offsets).sum(axis=2) if city.grid else np.hypot(*offsets.T).T.round(6)).min(axis=1)
            remaining_nodes.sort(key=distances.__getitem__)
        pool = (
            rng.permutation(candidates[used_count:catalogue_end]).tolist()
            + rng.permutation(other_route_landmarks).tolist()
            + candidates[catalogue_end:]
        )
        layout.update(zip(remaining_nodes, pool, strict=False))
        layouts.append(tuple(layout.get(index) for index in range(len(city.site_names))))
    return layouts
