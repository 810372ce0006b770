"""Reducing a mapped street network to one junction for each decision, with room for houses between the streets."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from math import dist

import numpy as np
import shapely

from cosmopolis.world.osm.changes import Change, ChangeCounts
from cosmopolis.world.osm.clearance import (
    compute_clearance,
    drop_overlapping_streets,
    join_close_streets,
    narrow_close_streets,
    resolve_close_nodes,
    shorten_forks,
)
from cosmopolis.world.osm.network import (
    Point,
    Street,
    dissolve_nodes,
    find_components,
    index_by_node,
    join_crossings,
    merge_nodes,
)

_MAX_STEP_COUNT = 150
_MAX_ROUNDABOUT_SPAN = 150.0
_MIN_BLOCK_RADIUS = 3.5
"""The radius in metres of a circle that must fit between the streets around a block."""
# The following are multiples of the merge distance.
_MAX_CLUSTER_SPAN = 2.0
_MAX_SLIVER_SPAN = 3.0
_SIMPLIFICATION_TOLERANCE = 1 / 30

type Step = Callable[[list[Street], float, ChangeCounts], list[Street]]


def merge_network(streets: list[Street], merge_distance: float, changes: ChangeCounts) -> list[Street]:
    """Apply the first step that changes `streets`, and repeat until none does. `changes` is updated in place."""
    streets = dissolve_nodes(_collapse_roundabouts(streets, changes))
    lines = shapely.simplify([street.line for street in streets], merge_distance * _SIMPLIFICATION_TOLERANCE)
    streets = [street.with_points(line.coords) for street, line in zip(streets, lines, strict=True)]
    steps: tuple[Step, ...] = (
        _merge_close_junctions,
        _merge_parallel_streets,
        _drop_short_dead_ends,
        _join_new_crossings,
        resolve_close_nodes,
        _remove_sliver_blocks,
        join_close_streets,
        shorten_forks,
    )
    for _ in range(_MAX_STEP_COUNT):
        results = (step(streets, merge_distance, changes) for step in steps)
        changed = next((result for result in results if set(result) != set(streets)), None)
        if changed is None:
            break
        if not (streets := dissolve_nodes(changed)):
            return []
    else:
        streets = drop_overlapping_streets(streets, merge_distance, changes)
    return narrow_close_streets(streets, changes)


def _compute_span(points: Sequence[Point]) -> float:
    return max((dist(a, b) for a, b in combinations(points, 2)), default=0)


def _collapse_roundabouts(streets: list[Street], changes: ChangeCounts) -> list[Street]:
    rings = find_components([street for street in streets if street.is_roundabout])
    rings = [
        ring
        for ring in rings
        if _compute_span([point for street in ring for point in street.points]) <= _MAX_ROUNDABOUT_SPAN
    ]
    changes[Change.ROUNDABOUTS] += len(rings)
    ring_streets = {street for ring in rings for street in ring}
    remaining = [street for street in streets if street not in ring_streets]
    return merge_nodes(remaining, [list(index_by_node(ring)) for ring in rings])


def _merge_close_junctions(streets: list[Street], merge_distance: float, changes: ChangeCounts) -> list[Street]:
    """Contract streets shorter than `merge_distance` between two junctions, from the shortest up."""
    incident_streets = index_by_node(streets)
    clusters: dict[Point, tuple[Point, ...]] = {}
    contracted = set()
    for street in sorted((s for s in streets if s.length < merge_distance), key=lambda street: street.length):
        if all(len(incident_streets[node]) > 1 for node in street.ends):
            nodes = tuple({member: None for node in street.ends for member in clusters.get(node, (node,))})
            # Without this limit, a row of close junctions would chain into one.
            if _compute_span(nodes) <= _MAX_CLUSTER_SPAN * merge_distance:
                clusters.update(dict.fromkeys(nodes, nodes))
                contracted.add(street)
    changes[Change.CLOSE_JUNCTIONS] += len(clusters) - len(set(clusters.values()))
    return merge_nodes((street for street in streets if street not in contracted), set(clusters.values()))


def _merge_parallel_streets(streets: list[Street], merge_distance: float, changes: ChangeCounts) -> list[Street]:
    """Replace two close streets between the same junctions by their mean line."""
    groups: dict[frozenset[Point], list[Street]] = defaultdict(list)
    for street in streets:
        group = groups[frozenset(street.ends)]
        for other in group:
            if shapely.hausdorff_distance(street.line, other.line) < compute_clearance(street, other, merge_distance):
                group[group.index(other)] = _average_streets(street, other, merge_distance * _SIMPLIFICATION_TOLERANCE)
                changes[Change.PARALLEL_STREETS] += 1
                break
        else:
            group.append(street)
    return [street for group in groups.values() for street in group]


def _average_streets(first: Street, second: Street, tolerance: float) -> Street:
    start, end = first.ends
    if start == end:
        return first
    pair = first, second.orient_from(start)
    fractions = np.unique([offset / street.length for street in pair for offset in street.offsets[1:-1]])
    samples = [shapely.line_interpolate_point(street.line, fractions, normalized=True) for street in pair]
    inner_points = np.mean([shapely.get_coordinates(points) for points in samples], axis=0)
    line = shapely.LineString([start, *inner_points, end]).simplify(tolerance)
    return replace(max(pair, key=lambda street: street.width), is_one_way=False).with_points(line.coords)


def _drop_short_dead_ends(streets: list[Street], merge_distance: float, changes: ChangeCounts) -> list[Street]:
    incident_streets = index_by_node(streets)
    kept = [s for s in streets if s.length >= merge_distance or all(len(incident_streets[n]) > 1 for n in s.ends)]
    changes[Change.SHORT_DEAD_ENDS] += len(streets) - len(kept)
    return kept


def _join_new_crossings(streets: list[Street], merge_distance: float, changes: ChangeCounts) -> list[Street]:
    """Restore planarity, which moving a junction can break."""
    joined, node_count = join_crossings(streets)
    changes[Change.CONTACTS] += node_count
    return joined


def _remove_sliver_blocks(streets: list[Street], merge_distance: float, changes: ChangeCounts) -> list[Street]:
    """Contract each small block that has no room for a house, and drop the longest street of each larger one."""
    lines = [street.line for street in streets]
    tree, blocks = shapely.STRtree(lines), shapely.get_parts(shapely.polygonize(lines))
    max_radius = min(max(street.width for street in streets) / 2 + _MIN_BLOCK_RADIUS, merge_distance)
    # The area over the perimeter is a lower bound of the inscribed radius.
    blocks = blocks[shapely.area(blocks) / shapely.length(blocks) < max_radius]
    clusters, dropped = [], set()
    changed_nodes: set[Point] = set()
    for block, radius in zip(blocks, shapely.length(shapely.maximum_inscribed_circle(blocks, 0.25)), strict=True):
        sides = [streets[index] for index in tree.query(block.exterior, "covers")]
        nodes = list(index_by_node(sides))
        required_radius = np.mean([side.width for side in sides]) / 2 + _MIN_BLOCK_RADIUS
        if radius >= min(required_radius, max_radius) or not changed_nodes.isdisjoint(nodes):
            continue
        changes[Change.SLIVERS] += 1
        changed_nodes.update(nodes)
        if _compute_span(block.exterior.coords) <= _MAX_SLIVER_SPAN * merge_distance:
            clusters.append(nodes)
            dropped.update(sides)
        else:
            dropped.add(max(sides, key=lambda side: side.length))
    return merge_nodes((street for street in streets if street not in dropped), clusters)
