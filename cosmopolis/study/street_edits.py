"""Draw, move and erase streets in the parsed values of city.toml. `city` is always the city that `values` describe."""

from collections.abc import Sequence
from itertools import count, pairwise
from math import dist
from typing import Any

import numpy as np
import shapely
from shapely.ops import substring

from cosmopolis.errors import UserError
from cosmopolis.study.city_file import StreetTable
from cosmopolis.study.value_edits import get_value, insert_item, set_value
from cosmopolis.world.city import Cell, City, Grid, Point

type Values = dict[str, Any]
type StreetEnd = str | Sequence[float]
"""The name of an intersection, or a point [x, y]."""


def _round_point(point: Sequence[float]) -> list[float]:
    return [int(value) if value == int(value) else value for value in np.round(point, 2).tolist()]


def _get_point(city: City, end: StreetEnd) -> Point:
    return city.points[city.get_node_index(end)] if isinstance(end, str) else (end[0], end[1])


def move_intersection(values: Values, city: City, name: str, point: Sequence[float]) -> Any:
    """Move the intersection `name` to `point`. On a grid, its whole column and row move."""
    node, (x, y) = city.get_node_index(name), _round_point(point)
    if city.grid:
        column, row = city.grid.cells[node]
        return set_value(set_value(values, ("columns", column), x), ("rows", row), y)
    if get_value(values, ("intersections", name)) is None:
        raise UserError(f"{name} is not in [intersections]: its position follows from a curved street or an area.")
    return set_value(values, ("intersections", name), [x, y])


def add_street(values: Values, city: City, start: StreetEnd, end: StreetEnd) -> Any:
    """Add a straight street, with an intersection at each end and wherever it crosses another street."""
    if city.is_arena:
        raise UserError("An arena has no streets. Change its areas instead.")
    if city.grid:
        return _add_grid_street(values, city, city.grid, _get_point(city, start), _get_point(city, end))
    line = shapely.LineString([_get_point(city, start), _get_point(city, end)])
    if line.length < city.street_width:
        raise UserError(f"A street must be at least as long as it is wide, {city.street_width:g} m.")
    # Each stop is a point with the index of its street, or with None in the open.
    stops: list[tuple[shapely.Point, int | None]] = []
    lines = city.geometry.centre_lines
    for point in line.boundary.geoms:
        street = int(shapely.distance(lines, point).argmin())
        is_on_street = lines[street].distance(point) <= city.widths[street] / 2
        stops.append(
            (lines[street].interpolate(lines[street].project(point)), street) if is_on_street else (point, None)
        )
    line = shapely.LineString([point for point, _ in stops])
    for street, crossing in enumerate(shapely.intersection(lines, line)):
        stops += [(shapely.Point(xy), street) for xy in shapely.get_coordinates(crossing)]
    points = dict(zip(city.names, city.points, strict=True))
    cuts: dict[int, list[tuple[str, shapely.Point]]] = {}
    names = []
    for point, stop_street in sorted(stops, key=lambda stop: line.project(stop[0])):
        name = min(points, key=lambda name: dist(points[name], point.coords[0]))
        if dist(points[name], point.coords[0]) > city.street_width / 2:
            name = next(f"N{n}" for n in count(1) if f"N{n}" not in points and f"n{n}" not in points)
            points[name] = (point.x, point.y)
            values = set_value(values, ("intersections", name), _round_point(points[name]))
            if stop_street is not None:
                cuts.setdefault(stop_street, []).append((name, point))
        names.append(name)
    for street, street_cuts in cuts.items():
        values = _split_street(values, city, street, street_cuts)
    return insert_item(values, ("streets",), " ".join(dict.fromkeys(names)))


def remove_street(values: Values, city: City, source: str, target: str) -> Any:
    """Remove the street between two adjacent intersections, and either of them that is left without a street."""
    ends = sorted(map(city.get_node_index, (source, target)))
    streets = [street for street in city.streets if sorted(street) != ends]
    if city.grid:
        segments = [(city.grid.cells[first], city.grid.cells[second]) for first, second in streets]
        return _write_grid_map(values, len(city.grid.columns), len(city.grid.rows), segments)
    index, position, table = _find_street_entry(values, source, target)
    chains = (table.node_names[: position + 1], table.node_names[position + 1 :])
    values = _replace_street_entry(values, index, table, [(chain, []) for chain in chains if len(chain) > 1])
    for node in set(ends).difference(*streets):
        values = set_value(values, ("intersections", city.names[node]))
    return values


def convert_grid(values: Values, city: City) -> Any:
    """Write a grid as named intersections and streets, which can then lie at any angle."""
    if not city.grid:
        return values
    for key in ("columns", "rows", "map"):
        values = set_value(values, (key,))
    values = set_value(values, ("streets",), [f"{city.names[a]} {city.names[b]}" for a, b in city.streets])
    return set_value(values, ("intersections",), dict(zip(city.names, map(_round_point, city.points), strict=True)))


def _find_street_entry(values: Values, source: str, target: str) -> tuple[int, int, StreetTable]:
    """Return the index in `streets` of the entry with this street, the street's index in its chain, and the entry."""
    matches = []
    for index, entry in enumerate(get_value(values, ("streets",), list)):
        table = StreetTable.model_validate(entry if isinstance(entry, dict) else {"path": entry})
        for position, pair in enumerate(pairwise(map(str.casefold, table.node_names))):
            if set(pair) == {source.casefold(), target.casefold()}:
                matches.append((index, position, table))
    if len(matches) != 1:
        raise UserError(
            f"The street from {source} to {target} belongs to a loop, or to two streets with the same ends. Change it "
            "in the text of the city file."
        )
    return matches[0]


def _replace_street_entry(
    values: Values, index: int, table: StreetTable, chains: list[tuple[list[str], list[list[float]]]]
) -> Any:
    """Replace an entry of `streets` by `chains`, each with its names and its `via`. They keep its width."""
    entries: list[Any] = []
    for names, via in chains:
        options = {key: value for key, value in (("width", table.width), ("via", via)) if value}
        entries.append({"path": " ".join(names)} | options if options else " ".join(names))
    streets = get_value(values, ("streets",))
    return set_value(values, ("streets",), [*streets[:index], *entries, *streets[index + 1 :]])


def _split_street(values: Values, city: City, street: int, cuts: list[tuple[str, shapely.Point]]) -> Any:
    index, position, table = _find_street_entry(values, *(city.names[node] for node in city.streets[street]))
    names = table.node_names
    line = shapely.LineString(city.get_polyline(*map(city.get_node_index, names[position : position + 2])))
    stops = sorted((line.project(point), name) for name, point in cuts)
    if not table.via:
        chain = [*names[: position + 1], *(name for _, name in stops), *names[position + 1 :]]
        return _replace_street_entry(values, index, table, [(chain, [])])
    chains = [
        ([source, target], [_round_point(point) for point in substring(line, start, end).coords[1:-1]])
        for (start, source), (end, target) in pairwise([(0.0, names[0]), *stops, (line.length, names[1])])
    ]
    return _replace_street_entry(values, index, table, chains)


def _snap_to_grid(coordinates: list[float], value: float, street_width: float) -> int:
    """Return the index of the grid line nearest to `value`. A line is appended if `value` is far beyond the last."""
    if value < coordinates[0] - street_width:
        raise UserError(
            "A grid grows only to the east and the north, because its names count from the south-west. Convert it to "
            "a free-form town to draw anywhere."
        )
    if value > coordinates[-1] + street_width + 0.5:
        coordinates.append(round(value))
    return int(np.abs(np.array(coordinates) - value).argmin())


def _add_grid_street(values: Values, city: City, grid: Grid, start: Point, end: Point) -> Any:
    is_horizontal = abs(end[0] - start[0]) > abs(end[1] - start[1])
    end = (end[0], start[1]) if is_horizontal else (start[0], end[1])
    columns, rows = (list(get_value(values, (key,))) for key in ("columns", "rows"))
    first, second = sorted(
        (_snap_to_grid(columns, x, city.street_width), _snap_to_grid(rows, y, city.street_width))
        for x, y in (start, end)
    )
    if first == second:
        raise UserError("On a grid, a street runs from one column or row to another.")
    segments = [(grid.cells[source], grid.cells[target]) for source, target in city.streets]
    values = set_value(set_value(values, ("columns",), columns), ("rows",), rows)
    return _write_grid_map(values, len(columns), len(rows), [*segments, (first, second)])


def _write_grid_map(values: Values, column_count: int, row_count: int, segments: list[tuple[Cell, Cell]]) -> Any:
    symbols = np.full((2 * row_count - 1, 2 * column_count - 1), " ")
    for (west, south), (east, north) in segments:
        span, symbol = symbols[2 * south : 2 * north + 1, 2 * west : 2 * east + 1], "-" if south == north else "|"
        span[:] = np.where((span == " ") | (span == symbol), symbol, "+")
    for column, row in (cell for segment in segments for cell in segment):
        symbols[2 * row, 2 * column] = "+"
    lines = ["".join(line).rstrip() for line in symbols]
    # A map cannot have empty lines or an empty first column, so unused rows in the north are dropped.
    while len(lines) > 1 and not lines[-1]:
        lines.pop()
    if not all(lines) or all(line[0] == " " for line in lines):
        raise UserError("This would empty a row or column of the grid, and rename the others' intersections.")
    values = set_value(values, ("rows",), get_value(values, ("rows",))[: len(lines) // 2 + 1])
    return set_value(values, ("map",), "".join(f"{line}\n" for line in reversed(lines)))
