"""Warnings about a valid city whose shape or appearance affects the results."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import shapely

from cosmopolis.world.city import CLOSED, City
from cosmopolis.world.walls import compute_body_radius

_MAX_LISTED_PAIRS = 3


def list_city_warnings(city: City) -> Iterator[str]:
    """Yield one `key: message` line for each warning."""
    if city.scene:
        yield (
            "scene: a Probe Trial removes the landmarks only. Everything in the scene remains, and can tell "
            "participants where they are."
        )
    elif city.buildings == "footprints":
        yield (
            'buildings: with "footprints", each building has its own outline and height. A Probe Trial removes the '
            'landmarks only, so participants can still recognize places by the buildings. Use "uniform" if it must be '
            "free of such cues."
        )
    if pairs := find_unlisted_connections(city):
        examples = ", ".join(f"{city.names[a]} to {city.names[b]}" for a, b in pairs[:_MAX_LISTED_PAIRS])
        omitted_count = len(pairs) - _MAX_LISTED_PAIRS
        yield (
            f"streets: a participant can walk from {examples}{f' (and {omitted_count} more)' * (omitted_count > 0)} "
            "without passing an intersection, although no street joins them. Such a walk has a gap in its decisions. "
            "Where streets overlap, narrow them or move them apart; give a square exactly one intersection."
        )


def find_unlisted_connections(city: City) -> list[tuple[int, int]]:
    """Return the pairs of nodes that no street joins, but between which a body can walk without visiting a third."""
    if city.is_arena or (city.grid and not city.areas):
        return []
    geometry, body_radius = city.geometry, compute_body_radius(city)
    junctions = shapely.buffer(geometry.junctions, body_radius / 100, join_style="mitre")
    reachable = geometry.walkable.buffer(-body_radius, join_style="mitre")
    regions = shapely.get_parts(reachable.difference(shapely.disjoint_subset_union_all(junctions)))
    nodes_by_region = defaultdict(list)
    for region, node in shapely.STRtree(junctions).query(regions, "dwithin", body_radius / 100).T.tolist():
        nodes_by_region[region].append(node)
    pairs = {pair for nodes in nodes_by_region.values() for pair in combinations(sorted(nodes), 2)}
    return sorted(pair for pair in pairs if city.get_exit(*pair) == CLOSED)
