"""The invariants of a city. Each problem has the key of city.toml that causes it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import shapely

from cosmopolis.errors import Problem, UserError
from cosmopolis.world.city import City

MIN_POINT_DISTANCE = 1e-3
"""The distance in metres below which two points count as one."""
MAX_NODE_COUNT = 101 * 101
MAX_EXIT_COUNT = 12
MAX_STREET_KILOMETRES = 1000
_MAX_PROBLEM_COUNT = 10


def validate_city(city: City) -> None:
    """Raise UserError unless `city` is within the size limits, planar and connected.

    Each check relies on those before it, so only the problems of the first failing check are reported.
    """
    for check in (_check_size, _check_points, _check_crossings, _check_connectivity, _check_areas):
        if problems := [Problem("", key, message) for key, message in islice(check(city), _MAX_PROBLEM_COUNT)]:
            raise UserError(*problems)


def format_street(city: City, street: int) -> str:
    source, target = city.streets[street]
    return f"{city.names[source]} to {city.names[target]}"


def format_location(shape: Any) -> str:
    """Return the coordinates of a point in a shapely geometry."""
    point = shape.representative_point()
    return f"[{round(point.x, 2) + 0:g}, {round(point.y, 2) + 0:g}]"


def _find_unreachable_nodes(city: City) -> set[int]:
    """Return the nodes that node 0 cannot reach. Dijkstra's search would import SciPy, and slow every command."""
    neighbours, unreached, frontier = city.neighbours.tolist(), set(range(city.node_count)), {0}
    while frontier:
        unreached -= frontier
        frontier = {neighbour for node in frontier for neighbour in neighbours[node]} & unreached
    return unreached


def _check_size(city: City) -> Iterator[tuple[str, str]]:
    if not city.streets and not city.areas:
        yield "streets", "a city needs at least one street, or an open area under [areas]."
    elif city.node_count > MAX_NODE_COUNT:
        yield "intersections", f"a city can have at most {MAX_NODE_COUNT:,} intersections, got {city.node_count:,}."
    elif city.exit_count > MAX_EXIT_COUNT:
        name = city.names[np.bincount(city.street_nodes.ravel()).argmax()]
        yield "streets", f"at most {MAX_EXIT_COUNT} streets can meet, but {name} has {city.exit_count}."
    elif not city.grid and (kilometres := city.street_lengths.sum() / 1000) > MAX_STREET_KILOMETRES:
        yield "streets", f"a city can have at most {MAX_STREET_KILOMETRES:,} km of street, got {kilometres:,.0f} km."


def _check_points(city: City) -> Iterator[tuple[str, str]]:
    if city.grid:
        return
    centres = shapely.points(city.xy)
    tree = shapely.STRtree(centres)
    for node, centre in enumerate(centres):
        if (other_node := tree.query(centre, "dwithin", MIN_POINT_DISTANCE).min()) < node:
            names = f"{city.names[other_node]} and {city.names[node]}"
            yield "intersections", f"{names} are both at {format_location(centre)}. Move or remove one."


def _check_crossings(city: City) -> Iterator[tuple[str, str]]:
    if city.grid:
        return
    lines = city.geometry.centre_lines
    for street in np.flatnonzero(~shapely.is_simple(lines)).tolist():
        yield "streets", f"the street from {format_street(city, street)} crosses itself. Correct its 'via' points."
    tree = shapely.STRtree(lines)
    for street, line in enumerate(lines):
        others = tree.query(line, "intersects")
        others = others[others > street]
        # Two streets may have only their end points in common.
        for other in others[~shapely.relate_pattern(line, lines[others], "FF*F*****")]:
            yield (
                "streets",
                f"the streets from {format_street(city, street)} and from {format_street(city, other)} meet at "
                f"{format_location(line.intersection(lines[other]).difference(line.boundary & lines[other].boundary))} "
                "without an intersection. Add one there and name it in both streets, or move a street.",
            )


def _check_connectivity(city: City) -> Iterator[tuple[str, str]]:
    if city.streets and (unreachable := _find_unreachable_nodes(city)):
        yield (
            "map" if city.grid else "streets",
            f"no street leads from {city.names[0]} to {city.names[min(unreachable)]}: join them, or remove one.",
        )


def _check_areas(city: City) -> Iterator[tuple[str, str]]:
    if not city.areas:
        return
    geometry = city.geometry
    parts = shapely.get_parts(geometry.walkable)
    main_part = parts[shapely.distance(parts, shapely.points(city.xy[0])).argmin()]
    for area, surface in zip(city.areas, geometry.area_surfaces, strict=True):
        if not main_part.contains(surface.representative_point()):
            yield (
                f"areas.{area.name}",
                f"it cannot be reached from {city.names[0]}. Let it overlap a street or an area.",
            )
    for node in np.flatnonzero(~shapely.contains_xy(geometry.walkable, city.xy)):
        location = format_location(shapely.points(city.xy[node]))
        yield f"intersections.{city.names[node]}", f"{location} is not inside any area. Give a point inside the wall."
