"""Build a city from named intersections and the streets between them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from cosmopolis.errors import Problem, UserError, suggest
from cosmopolis.world.city import City, Point
from cosmopolis.world.city_validation import MIN_POINT_DISTANCE, validate_city
from cosmopolis.world.polyline import compute_bearings, interpolate_polyline, measure_polyline


class StreetSpec(NamedTuple):
    """A street between two named intersections. `via` has its intermediate points, in order from `source`."""

    source: str
    target: str
    width: float | None = None
    via: Sequence[Point] = ()


class _ResolvedStreet(NamedTuple):
    source: int
    target: int
    width: float
    via: tuple[Point, ...]


def build_explicit_city(
    street_width: float, intersections: Mapping[str, Point], streets: Sequence[StreetSpec], **attributes: Any
) -> City:
    """Build and validate a city. `attributes` are further fields of `City`.

    Of several streets between two nodes, all but the shortest get a node at their midpoint, and a loop gets two nodes.
    A sequence of nodes therefore identifies a path. Without `intersections`, each area gets a node at its centre.
    """
    named_points = intersections or {area.name: area.center for area in attributes.get("areas", ())}
    names, points = list(named_points), [(float(x), float(y)) for x, y in named_points.values()]
    resolved = _resolve_streets(street_width, names, points, streets)
    lengths = [measure_polyline(_make_polyline(points, street))[-1] for street in resolved]
    pairs: set[tuple[int, int]] = set()
    parts: dict[int, list[_ResolvedStreet]] = {}
    for index in sorted(range(len(resolved)), key=lambda index: round(lengths[index], 6)):
        street = resolved[index]
        if street[:2] in pairs and not street.via:
            message = f"the street from {names[street.source]} to {names[street.target]} is given twice. Remove one."
            raise UserError(Problem("", "streets", message))
        part_count = 3 if street.source == street.target else 2 if street[:2] in pairs else 1
        pairs.add(street[:2])
        parts[index] = [street] if part_count == 1 else list(_split_street(street, part_count, names, points))
    rows = [_orient_street(part) for index in sorted(parts) for part in parts[index]]
    city = assemble_city(
        street_width,
        tuple(names),
        tuple(points),
        tuple(row[:2] for row in rows),
        tuple(row.width for row in rows),
        tuple(row.via for row in rows),
        **attributes,
    )
    validate_city(city)
    return city


def assemble_city(
    street_width: float,
    names: tuple[str, ...],
    points: tuple[Point, ...],
    streets: tuple[tuple[int, int], ...],
    widths: tuple[float, ...],
    curves: tuple[tuple[Point, ...], ...],
    **attributes: Any,
) -> City:
    """Create a city without validation, and number each node's exits clockwise from north."""
    city = City(
        street_width=float(street_width),
        names=names,
        points=points,
        streets=streets,
        widths=widths,
        curves=curves,
        street_exits=(),
        exit_count=1,
        **attributes,
    )
    nodes = city.street_nodes.ravel()
    with np.errstate(invalid="ignore"):  # A street of zero length is reported by validate_city.
        order = np.lexsort((compute_bearings(city.street_tangents).ravel(), nodes))
    exits = np.empty_like(nodes)
    exits[order] = np.arange(len(nodes)) - nodes[order].searchsorted(nodes[order])
    street_exits = tuple((first, second) for first, second in exits.reshape(-1, 2).tolist())
    return replace(city, street_exits=street_exits, exit_count=int(exits.max(initial=0)) + 1)


def _resolve_streets(
    street_width: float, names: list[str], points: list[Point], streets: Sequence[StreetSpec]
) -> list[_ResolvedStreet]:
    """Replace names by node indices, and drop intermediate points that repeat their predecessor or an end."""
    if repeated := [name for name, total in Counter(map(str.casefold, names)).items() if total > 1]:
        message = f"'{repeated[0]}' is given twice. Names that differ only in letter case are the same name."
        raise UserError(Problem("", "intersections", message))
    indices = {name.casefold(): index for index, name in enumerate(names)}
    unknown = dict.fromkeys(name for street in streets for name in street[:2] if name.casefold() not in indices)
    if unknown:
        messages = (f"'{name}' is not in [intersections]. {suggest(name, names)}" for name in list(unknown)[:10])
        raise UserError(*(Problem("", "streets", message) for message in messages))
    resolved = []
    for street in streets:
        source, target = indices[street.source.casefold()], indices[street.target.casefold()]
        polyline = [points[source], *((float(x), float(y)) for x, y in street.via), points[target]]
        via = tuple(point for point, _ in groupby(polyline))[1:-1]
        if source == target and len(via) < 2:
            message = f"{names[source]} is named twice in a row. Remove one, or give the loop two 'via' points or more."
            raise UserError(Problem("", "streets", message))
        resolved.append(_orient_street(_ResolvedStreet(source, target, float(street.width or street_width), via)))
    return resolved


def _orient_street(street: _ResolvedStreet) -> _ResolvedStreet:
    source, target, width, via = street
    return street if source <= target else _ResolvedStreet(target, source, width, via[::-1])


def _make_polyline(points: Sequence[Point], street: _ResolvedStreet) -> Any:
    return np.array([points[street.source], *street.via, points[street.target]])


def _split_street(
    street: _ResolvedStreet, part_count: int, names: list[str], points: list[Point]
) -> Iterator[_ResolvedStreet]:
    """Yield `part_count` parts of equal length. The new nodes are appended to `names` and `points`."""
    polyline = _make_polyline(points, street)
    distances = measure_polyline(polyline)
    cuts = np.linspace(0, distances[-1], part_count + 1)
    nodes, stem = [street.source], f"{names[street.source]}_{names[street.target]}"
    for cut in cuts[1:-1]:
        used_names = set(map(str.casefold, names))
        candidates = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        nodes.append(len(names))
        names.append(next(name for name in candidates if name.casefold() not in used_names))
        x, y, _ = interpolate_polyline(polyline, cut)
        points.append((round(x, 9), round(y, 9)))
    for (source, target), (start, end) in zip(pairwise([*nodes, street.target]), pairwise(cuts), strict=True):
        is_inner = (distances > start + MIN_POINT_DISTANCE) & (distances < end - MIN_POINT_DISTANCE)
        yield _ResolvedStreet(source, target, street.width, tuple(map(tuple, polyline[is_inner].tolist())))
