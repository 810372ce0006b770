"""A street network under construction: a list of polylines, which meet where their end points are equal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from math import dist
from statistics import fmean

import shapely

from cosmopolis.world.graph import Point

MOVED_END_REACH = 3.0
"""The length of street that is straightened when its end moves, as a multiple of the displacement."""


@dataclass(frozen=True, eq=False)
class Street:
    """A centre line in metres. Streets compare by identity, so two with equal points are distinct keys."""

    points: tuple[Point, ...]
    width: float
    name: str = ""
    is_roundabout: bool = False
    is_one_way: bool = False

    @cached_property
    def ends(self) -> tuple[Point, Point]:
        return self.points[0], self.points[-1]

    @cached_property
    def offsets(self) -> list[float]:
        """The distance in metres along the street to each of `points`."""
        return list(accumulate(map(dist, self.points, self.points[1:], strict=False), initial=0.0))

    @property
    def length(self) -> float:
        return self.offsets[-1]

    @cached_property
    def line(self) -> shapely.LineString:
        return shapely.linestrings(self.points)

    def with_points(self, points: Iterable[Sequence[float]]) -> Street:
        """Return a copy along `points`, without consecutive duplicates."""
        return replace(self, points=tuple(point for point, _ in groupby((x, y) for x, y in points)))

    def orient_from(self, node: Point) -> Street:
        """Return the street with its points ordered from the end `node`."""
        return self if self.points[0] == node else replace(self, points=self.points[::-1])

    def split_at(self, offset: float) -> tuple[Street, Street]:
        """Return the parts before and after `offset`, in metres along the street."""
        cut = self.line.interpolate(offset).coords[0]
        before = [
            point for point, along in zip(self.points[1:], self.offsets[1:], strict=True) if along < offset - 1e-3
        ]
        after = [point for point, along in zip(self.points[:-1], self.offsets, strict=False) if along > offset + 1e-3]
        return self.with_points([self.points[0], *before, cut]), self.with_points([cut, *after, self.points[-1]])

    def add_point_at(self, offset: float) -> Street:
        """Return the same line with a point at `offset`, in metres along the street, if it is that long."""
        if offset >= self.length:
            return self
        before, after = self.split_at(offset)
        return self.with_points(before.points + after.points)


def sum_lengths(streets: Iterable[Street]) -> float:
    return sum(street.length for street in streets)


def index_by_node(streets: Iterable[Street]) -> dict[Point, list[Street]]:
    """Return the streets that end at each node. A loop is listed twice, so a list's length is the degree."""
    incident_streets = defaultdict(list)
    for street in streets:
        for node in street.ends:
            incident_streets[node].append(street)
    return dict(incident_streets)


def split_at_shared_points(ways: Sequence[Street]) -> list[Street]:
    """Split `ways` at each point that occurs more than once. A piece that two ways have in common is kept once."""
    counts = Counter(point for way in ways for point in way.points)
    pieces: dict[tuple[Point, ...], Street] = {}
    for way in ways:
        cuts = [index for index, point in enumerate(way.points[1:-1], 1) if counts[point] > 1]
        for start, stop in pairwise([0, *cuts, len(way.points) - 1]):
            points = way.points[start : stop + 1]
            pieces.setdefault(min(points, points[::-1]), replace(way, points=points))
    return [piece for piece in pieces.values() if len(piece.points) > 1]


def dissolve_nodes(streets: Sequence[Street]) -> list[Street]:
    """Join the streets at every node of degree 2. The result has the attributes of its longest part."""
    incident_streets = index_by_node(streets)
    used: set[Street] = set()
    dissolved = []
    # Nodes of degree 2 come last, and start a chain only on a ring that has no junction.
    for start in sorted(incident_streets, key=lambda node: len(incident_streets[node]) == 2):
        for street in incident_streets[start]:
            parts, node = [], start
            while street not in used:
                used.add(street)
                parts.append((street, node))
                node = street.points[-1 if street.points[0] == node else 0]
                if len(pair := incident_streets[node]) == 2:
                    street = pair[pair[0] is street]
            if len(parts) == 1:
                dissolved.append(parts[0][0])
            elif parts:
                points = (start, *(point for part, source in parts for point in part.orient_from(source).points[1:]))
                dissolved.append(replace(max((part for part, _ in parts), key=lambda part: part.length), points=points))
    return dissolved


def find_components(streets: Sequence[Street]) -> list[list[Street]]:
    """Return the connected components, in descending order of total length."""
    incident_streets = index_by_node(streets)
    components = []
    while incident_streets:
        component: dict[Street, None] = {}
        pending = [next(iter(incident_streets))]
        while pending:
            for street in incident_streets.pop(pending.pop(), ()):
                component[street] = None
                pending += street.ends
        components.append(list(component))
    return sorted(components, key=sum_lengths, reverse=True)


def join_crossings(streets: Sequence[Street]) -> tuple[list[Street], int]:
    """Add a node wherever centre lines cross or touch. Return the streets and the number of new nodes."""
    lines = [street.line for street in streets]
    network = shapely.multilinestrings(lines)
    if shapely.is_simple(network):
        return list(streets), 0
    pieces = shapely.get_parts(shapely.node(network))
    midpoints = shapely.line_interpolate_point(pieces, 0.5, normalized=True)
    sources = [streets[index] for index in shapely.STRtree(lines).nearest(midpoints)]
    is_unchanged = shapely.equals_exact(pieces, [source.line for source in sources])
    joined = [
        source if is_same else source.with_points(shapely.get_coordinates(piece).tolist())
        for source, piece, is_same in zip(sources, pieces, is_unchanged, strict=True)
    ]
    return joined, len(index_by_node(joined).keys() - index_by_node(streets).keys())


def merge_nodes(streets: Iterable[Street], clusters: Iterable[Sequence[Point]]) -> list[Street]:
    """Replace each of the disjoint `clusters` of nodes by its centroid, and redirect the streets that end there."""
    targets = {}
    for cluster in clusters:
        centroid = fmean(x for x, _ in cluster), fmean(y for _, y in cluster)
        targets.update(dict.fromkeys(cluster, centroid))
    moved = (_move_ends(street, targets) if any(map(targets.get, street.ends)) else street for street in streets)
    # A street within one cluster has shrunk to a point, or to a spike from the centroid.
    return [street for street in moved if len(street.points) > (3 if street.points[0] == street.points[-1] else 1)]


def _move_ends(street: Street, targets: Mapping[Point, Point]) -> Street:
    """Move the ends of `street`. Points within `MOVED_END_REACH` are dropped, so that no kink remains."""
    start, end = (targets.get(node, node) for node in street.ends)
    first_offset = MOVED_END_REACH * dist(start, street.points[0])
    last_offset = street.length - MOVED_END_REACH * dist(end, street.points[-1])
    inner_points = zip(street.points[1:-1], street.offsets[1:-1], strict=True)
    kept_points = (point for point, offset in inner_points if first_offset < offset < last_offset)
    return street.with_points([start, *kept_points, end])
