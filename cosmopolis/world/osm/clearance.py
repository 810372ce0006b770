"""Keeping a wall between streets that have no junction in common, so that nobody can walk from one to the other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from math import dist

import numpy as np
import shapely

from cosmopolis.world.junctions import MAX_SETBACK_WIDTHS
from cosmopolis.world.osm.changes import Change, ChangeCounts
from cosmopolis.world.osm.network import MOVED_END_REACH, Point, Street, index_by_node, merge_nodes
from cosmopolis.world.osm.tags import MAX_STREET_WIDTH, MIN_STREET_WIDTH

_MIN_HOUSE_DEPTH = 4.0
_MIN_WALL_THICKNESS = 2.0
_MIN_SEPARATION = MIN_STREET_WIDTH + _MIN_WALL_THICKNESS
"""The distance in metres between centre lines below which narrowing the streets cannot separate them."""
_MIN_PIECE_LENGTH = 0.5
_MAX_CARRIAGEWAY_SEPARATION = 2.0
"""A multiple of the merge distance."""
_PARALLEL_TEST_LENGTH = 15.0
_MAX_APPROACH_DISTANCE = MAX_STREET_WIDTH + _MIN_WALL_THICKNESS
_MAX_FORK_WIDTHS = 0.9 * MAX_SETBACK_WIDTHS
_MAX_FORK_SINE = 0.8
"""Streets that leave a junction at a larger angle, of 53°, are not tested for overlap."""


def compute_clearance(first: Street, second: Street, merge_distance: float) -> float:
    """Return the distance in metres between centre lines below which two parallel streets count as one."""
    if first.is_one_way and second.is_one_way and (first.name == second.name or {*first.ends} == {*second.ends}):
        return _MAX_CARRIAGEWAY_SEPARATION * merge_distance
    return min((first.width + second.width) / 2 + _MIN_HOUSE_DEPTH, merge_distance)


def resolve_close_nodes(streets: list[Street], merge_distance: float, changes: ChangeCounts) -> list[Street]:
    """Join each junction to a street that passes close by, and shorten each dead end that approaches one."""
    incident_streets = index_by_node(streets)
    replacements: dict[Street, Sequence[Street]] = {}
    clusters = []
    changed_nodes: set[Point] = set()
    for node, street, clearance in _find_close_nodes(streets, merge_distance):
        node_street, *other_streets = incident_streets[node]
        nodes = {*street.ends, *(end for incident in incident_streets[node] for end in incident.ends)}
        if not changed_nodes.isdisjoint(nodes):
            continue
        changed_nodes |= nodes
        if other_streets:
            contact, replacements[street] = _split_near(street, node)
            clusters.append((node, contact))
            changes[Change.CONTACTS] += 1
        else:
            replacements[node_street] = _shorten_dead_end(node_street.orient_from(node), street, clearance)
            changes[Change.SHORTENED_DEAD_ENDS] += 1
    return _replace_streets(streets, replacements, clusters)


def _replace_streets(
    streets: list[Street], replacements: Mapping[Street, Sequence[Street]], clusters: Sequence[Sequence[Point]]
) -> list[Street]:
    return merge_nodes((part for street in streets for part in replacements.get(street, (street,))), clusters)


def _find_close_nodes(streets: list[Street], merge_distance: float) -> list[tuple[Point, Street, float]]:
    """Return each node that lacks its clearance from a street, with that street and the clearance in metres."""
    incident_streets = index_by_node(streets)
    nodes = list(incident_streets)
    points, lines = shapely.points(nodes), np.array([street.line for street in streets])
    node_indices, street_indices = shapely.STRtree(lines).query(
        points, "dwithin", _MAX_CARRIAGEWAY_SEPARATION * merge_distance
    )
    distances = shapely.distance(points[node_indices], lines[street_indices])
    conflicts = []
    for node_index, street_index, distance in zip(node_indices, street_indices, distances.tolist(), strict=True):
        node, street = nodes[node_index], streets[street_index]
        if node in street.ends:
            continue
        node_streets = incident_streets[node]
        clearance = 0.0
        for node_street in node_streets:
            required = compute_clearance(node_street, street, merge_distance)
            if distance < required > merge_distance and not _is_parallel(
                node_street.orient_from(node), street, distance
            ):
                required = merge_distance
            clearance = max(clearance, required)
        if distance < clearance:
            # Dead ends come first, the shortest first, so that the longer of two parallel ones survives.
            priority = (0, node_streets[0].length) if len(node_streets) == 1 else (1, distance)
            conflicts.append((priority, (node, street, clearance)))
    return [conflict for _, conflict in sorted(conflicts, key=lambda item: item[0])]


def _is_parallel(street: Street, other: Street, distance: float) -> bool:
    """Return whether `street`, which starts `distance` metres from `other`, keeps that distance within 30°."""
    offset = min(_PARALLEL_TEST_LENGTH, street.length)
    return abs(street.line.interpolate(offset).distance(other.line) - distance) < offset / 2


def _split_near(street: Street, point: Point) -> tuple[Point, Sequence[Street]]:
    """Return the point of `street` that is nearest to `point`, and the parts into which a node there divides it."""
    offset = street.line.project(shapely.Point(point))
    if min(offset, street.length - offset) < _MIN_PIECE_LENGTH:
        return street.ends[offset > street.length / 2], (street,)
    parts = street.split_at(offset)
    return parts[0].points[-1], parts


def _shorten_dead_end(dead_end: Street, obstacle: Street, clearance: float) -> Sequence[Street]:
    """Cut `dead_end` from its first point until it is `clearance` metres from `obstacle`. Nothing may remain."""
    offsets = np.arange(1, dead_end.length - 1)
    distances = shapely.distance(shapely.line_interpolate_point(dead_end.line, offsets), obstacle.line)
    clear_offsets = offsets[distances > clearance]
    return dead_end.split_at(clear_offsets[0])[1:] if len(clear_offsets) else ()


def _find_close_streets(streets: list[Street], max_distance: float) -> Iterator[tuple[Street, Street, Point, float]]:
    """Yield two streets, a point of the first and its distance from the second, where they approach each other.

    An approach that leads into a common junction is a fork, and is skipped.
    """
    lines = np.array([street.line for street in streets])
    pairs = shapely.STRtree(lines).query(lines, "dwithin", max_distance)
    for first_index, second_index in pairs[:, pairs[0] < pairs[1]].T.tolist():
        first, second = streets[first_index], streets[second_index]
        line = first.line
        if common_nodes := set(first.ends) & set(second.ends):
            if len(first.points) == len(second.points) == 2:
                continue
            parts = shapely.get_parts(line.intersection(second.line.buffer(max_distance, quad_segs=4)))
            parts = [part for part in parts if common_nodes.isdisjoint((part.coords[0], part.coords[-1]))]
            if not parts:
                continue
            line = shapely.geometrycollections(parts)
        connection = shapely.shortest_line(line, second.line)
        yield first, second, connection.coords[0], connection.length


def join_close_streets(streets: list[Street], merge_distance: float, changes: ChangeCounts) -> list[Street]:
    """Add a common junction to two streets that are too close for a wall."""
    replacements: dict[Street, Sequence[Street]] = {}
    clusters = []
    changed_nodes: set[Point] = set()
    for first, second, point, _ in _find_close_streets(streets, min(_MIN_SEPARATION, merge_distance)):
        if changed_nodes.isdisjoint(nodes := first.ends + second.ends):
            changed_nodes.update(nodes)
            first_contact, replacements[first] = _split_near(first, point)
            second_contact, replacements[second] = _split_near(second, point)
            clusters.append((first_contact, second_contact))
            changes[Change.CONTACTS] += 1
    return _replace_streets(streets, replacements, clusters)


def shorten_forks(streets: list[Street], merge_distance: float, changes: ChangeCounts) -> list[Street]:
    """Join two streets up to where they part, if they overlap beyond the area of their common junction."""
    replacements: dict[Street, Sequence[Street]] = {}
    clusters = []
    changed_nodes: set[Point] = set()
    # Each half of a loop has one end at the junction.
    halves = [half for s in streets for half in (s.split_at(s.length / 2) if len(set(s.ends)) == 1 else (s,))]
    for node, incident_streets in index_by_node(halves).items():
        for first, second in combinations(sorted(incident_streets, key=lambda street: street.length), 2):
            if not changed_nodes.isdisjoint(nodes := first.ends + second.ends):
                continue
            if contact := _find_fork_end(first, second, node, merge_distance):
                changed_nodes.update(nodes)
                first_contact, first_parts = _split_near(first.orient_from(node), contact)
                second_contact, second_parts = _split_near(second.orient_from(node), contact)
                # Without a point just past the new junction, the streets would leave it at as narrow an angle.
                offset = MOVED_END_REACH * dist(first_contact, second_contact) / 2 + 1
                common_part = max(first_parts[0], second_parts[0], key=lambda part: part.width)
                replacements[first] = [common_part, *(part.add_point_at(offset) for part in first_parts[1:])]
                replacements[second] = [part.add_point_at(offset) for part in second_parts[1:]]
                clusters.append((first_contact, second_contact))
                changes[Change.FORKS] += 1
    return _replace_streets(halves, replacements, clusters) if clusters else streets


def _find_fork_end(shorter: Street, longer: Street, node: Point, merge_distance: float) -> Point | None:
    """Return the point of `shorter` from which a wall fits between the streets, or None if they part near `node`."""
    width, street = (shorter.width + longer.width) / 2, shorter.orient_from(node)
    max_setback = min(_MAX_FORK_WIDTHS * width, street.length / 2)
    if street.line.interpolate(max_setback).distance(longer.line) > _MAX_FORK_SINE * max_setback:
        return None
    points = shapely.line_interpolate_point(street.line, [*np.arange(max_setback, street.length), street.length])
    distances = shapely.distance(points, longer.line)
    # An approach after the streets have been this far apart is left to `narrow_close_streets`.
    is_in_fork = np.maximum.accumulate(distances) < _MAX_APPROACH_DISTANCE
    overlap_indices = np.flatnonzero(is_in_fork & (distances < min(width, merge_distance)))
    if not len(overlap_indices):
        return None
    is_clear = distances >= min(width + _MIN_WALL_THICKNESS / 2, merge_distance)
    is_clear[: overlap_indices[-1]] = False
    point = points[is_clear.argmax() if is_clear.any() else -1]
    # A street that curls around `node` is near `longer` without running along it.
    return point.coords[0] if longer.orient_from(node).line.project(point) > max_setback / 2 else None


def drop_overlapping_streets(streets: list[Street], merge_distance: float, changes: ChangeCounts) -> list[Street]:
    """Drop the shorter of any two streets that are too close for a wall. This can disconnect the network."""
    dropped: set[Street] = set()
    for first, second, _, _ in _find_close_streets(streets, min(_MIN_SEPARATION, merge_distance)):
        if dropped.isdisjoint((first, second)):
            dropped.add(min(first, second, key=lambda street: street.length))
    changes[Change.UNRESOLVED_STREETS] += len(dropped)
    return [street for street in streets if street not in dropped]


def narrow_close_streets(streets: list[Street], changes: ChangeCounts) -> list[Street]:
    """Reduce widths, to no less than `MIN_STREET_WIDTH`, where that leaves a wall between two streets."""
    widths: dict[Street, float] = {}
    for first, second, _, distance in _find_close_streets(streets, _MAX_APPROACH_DISTANCE):
        max_width = max(int(distance - _MIN_WALL_THICKNESS), MIN_STREET_WIDTH)
        if (first.width + second.width) / 2 > max_width:
            for street in (first, second):
                if widths.get(street, street.width) > max_width:
                    widths[street] = float(max_width)
    changes[Change.NARROWED_STREETS] += len(widths)
    return [replace(street, width=widths[street]) if street in widths else street for street in streets]
