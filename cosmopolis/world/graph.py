"""The street graph. x is east and y is north, in metres. Angles are in degrees, clockwise from north."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosmopolis.errors import UserError, suggest
from cosmopolis.world.polyline import Polyline, compute_bearings, interpolate_polyline, measure_polyline, wrap_angle

CLOSED = -1
"""The neighbour and street index of an exit that has no street."""

Point = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class StreetGraph:
    """Intersections (nodes) and the streets between them. At most one street joins two nodes.

    Code identifies a node by its index, and users by its name. An exit is the index of a street among those of one
    node; exits run clockwise. Arrays by `[node, exit]` have `exit_count` columns.
    """

    street_width: float
    """The default width, which is also the scale of distance thresholds."""
    names: tuple[str, ...] = field(repr=False)
    points: tuple[Point, ...] = field(repr=False)
    """The centre of each node, as Python floats for code that runs every frame."""
    streets: tuple[tuple[int, int], ...] = field(repr=False)
    """The two nodes of each street, the lower index first."""
    widths: tuple[float, ...] = field(repr=False)
    curves: tuple[tuple[Point, ...], ...] = field(repr=False)
    """The points of each street between its two nodes. A straight street has none."""
    street_exits: tuple[tuple[int, int], ...] = field(repr=False)
    """The exit index of each street at its two nodes."""
    exit_count: int = field(repr=False)
    original: Self | None = field(default=None, repr=False, compare=False)
    """The graph before `close_streets`, or None if no street is closed."""

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, Any]:
        """Omit the cached properties, so that a worker process transfers the fields only."""
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    @cached_property
    def _hash(self) -> int:
        return hash((self.street_width, self.points, self.streets))

    @property
    def node_count(self) -> int:
        return len(self.points)

    @property
    def open_graph(self) -> Self:
        """The graph with every street open. A learned route may use a street that a trial closes."""
        return self.original or self

    @cached_property
    def min_width(self) -> float:
        """The width of the narrowest street, including closed ones."""
        return min(self.open_graph.widths, default=self.street_width)

    @cached_property
    def xy(self) -> NDArray[np.float64]:
        """The centre of each node, as an n × 2 array."""
        return np.array(self.points, dtype=float)

    @cached_property
    def street_nodes(self) -> NDArray[np.int64]:
        """`streets` as an m × 2 array."""
        return np.array(self.streets, dtype=np.int64).reshape(-1, 2)

    @cached_property
    def polylines(self) -> tuple[Polyline, ...]:
        """The centre line of each street, from its first node to its second."""
        ends = self.xy[self.street_nodes]
        return tuple(
            np.vstack([a[:1], curve, a[1:]]) if curve else a for a, curve in zip(ends, self.curves, strict=True)
        )

    @cached_property
    def _chords(self) -> NDArray[np.float64]:
        """The vector from each end of each street to its other end: m × 2 × 2."""
        ends = self.xy[self.street_nodes]
        return ends[:, ::-1] - ends

    @cached_property
    def street_lengths(self) -> NDArray[np.float64]:
        lengths = np.hypot(*self._chords[:, 0].T)
        for street in compress(range(len(self.streets)), self.curves):
            lengths[street] = measure_polyline(self.polylines[street])[-1]
        return lengths

    @cached_property
    def street_tangents(self) -> NDArray[np.float64]:
        """The unit vector along which each street leaves each of its two nodes: m × 2 × 2."""
        vectors = self._chords.copy()
        for street in compress(range(len(self.streets)), self.curves):
            vectors[street] = self.polylines[street][[1, -2]] - self.polylines[street][[0, -1]]
        return vectors / np.hypot(vectors[..., :1], vectors[..., 1:])

    def _tabulate_by_exit(self, values: NDArray[Any], missing: float) -> NDArray[Any]:
        """Arrange `values`, by street and end, in an array by node and exit."""
        table = np.full((self.node_count, self.exit_count), missing)
        table[self.street_nodes, np.array(self.street_exits, dtype=np.int64).reshape(-1, 2)] = values
        return table

    @cached_property
    def neighbours(self) -> NDArray[np.int64]:
        """The adjacent node by `[node, exit]`, or CLOSED."""
        return self._tabulate_by_exit(self.street_nodes[:, ::-1], CLOSED)

    @cached_property
    def street_indices(self) -> NDArray[np.int64]:
        """The street index by `[node, exit]`, or CLOSED."""
        return self._tabulate_by_exit(np.arange(len(self.streets))[:, None], CLOSED)

    @cached_property
    def lengths(self) -> NDArray[np.float64]:
        """The length along the centre line by `[node, exit]`, or infinity."""
        return self._tabulate_by_exit(self.street_lengths[:, None], np.inf)

    @cached_property
    def bearings(self) -> NDArray[np.float64]:
        """The direction from the node to its neighbour by `[node, exit]`, or NaN."""
        return self._tabulate_by_exit(compute_bearings(self._chords), np.nan)

    @cached_property
    def headings(self) -> NDArray[np.float64]:
        """The direction in which the street leaves the node by `[node, exit]`, or NaN."""
        return self._tabulate_by_exit(compute_bearings(self.street_tangents), np.nan)

    @cached_property
    def _node_indices(self) -> dict[str, int]:
        return {name.casefold(): index for index, name in enumerate(self.names)}

    @cached_property
    def _neighbour_lists(self) -> list[list[int]]:
        return self.neighbours.tolist()

    @cached_property
    def _distances(self) -> dict[int, NDArray[np.float64]]:
        return {}

    def get_node_index(self, name: str) -> int:
        """Return the node index of the intersection `name`, in any letter case."""
        try:
            return self._node_indices[name.strip().casefold()]
        except KeyError:
            raise UserError(f"the city has no intersection '{name}'. {self._suggest_node_names(name)}") from None

    def _suggest_node_names(self, name: str) -> str:
        return suggest(name, self.names)

    def find_nearest_node(self, x: float, y: float) -> int:
        """Return the node whose centre is nearest to (x, y)."""
        return int(np.argmin(((self.xy - (x, y)) ** 2).sum(axis=1)))

    def get_exit(self, source_node: int, target_node: int) -> int:
        """Return the exit of `source_node` that leads to `target_node`, or CLOSED if no open street joins them."""
        neighbours = self._neighbour_lists[source_node]
        return neighbours.index(target_node) if target_node in neighbours else CLOSED

    def find_exits(self, source_nodes: ArrayLike, target_nodes: ArrayLike) -> NDArray[np.int64]:
        """Return the exit of each move. The result is 0 for nodes that are not adjacent."""
        sources = np.asarray(source_nodes, dtype=np.int64)
        exits = np.zeros(sources.shape, dtype=np.int64)
        for exit_index, neighbours in enumerate(self.open_graph.neighbours.T[1:], 1):
            exits[neighbours[sources] == target_nodes] = exit_index
        return exits

    def get_street(self, source_node: int, target_node: int) -> int:
        """Return the index of a street in `open_graph`. Raises ValueError if the nodes are not adjacent."""
        graph = self.open_graph
        return graph.street_indices.item(source_node, graph._neighbour_lists[source_node].index(target_node))

    def get_width(self, source_node: int, target_node: int) -> float:
        return self.open_graph.widths[self.get_street(source_node, target_node)]

    def get_heading(self, source_node: int, target_node: int) -> float:
        """Return the direction in which the street to the adjacent `target_node` leaves `source_node`."""
        graph = self.open_graph
        return graph.headings.item(source_node, graph._neighbour_lists[source_node].index(target_node))

    def get_polyline(self, source_node: int, target_node: int) -> Polyline:
        """Return the centre line from `source_node` to the adjacent `target_node`."""
        polyline = self.open_graph.polylines[self.get_street(source_node, target_node)]
        return polyline if source_node < target_node else polyline[::-1]

    def interpolate_street(self, source_node: int, target_node: int, distance: float) -> tuple[float, float, float]:
        """Return x, y and the heading at `distance` along the street from `source_node`, clamped to its ends."""
        return interpolate_polyline(self.get_polyline(source_node, target_node), distance)

    def trace_path(self, path: Sequence[int]) -> Polyline:
        """Return the centre line of `path`, a sequence of adjacent nodes."""
        return np.concatenate([self.xy[list(path[:1])], *(self.get_polyline(*move)[1:] for move in pairwise(path))])

    def compute_path_length(self, path: Iterable[int]) -> float:
        """Return the centre-line length of `path`, a sequence of adjacent nodes."""
        return float(self.open_graph.street_lengths[[self.get_street(*move) for move in pairwise(path)]].sum())

    def compute_turn_angles(self, previous_nodes: ArrayLike, nodes: ArrayLike, next_nodes: ArrayLike) -> NDArray[Any]:
        """Return the rotation at each node from the arrival heading to the departure heading, in (-180, 180].

        Clockwise is positive, and a U-turn is 180.
        """
        indices, headings = np.asarray(nodes, dtype=np.int64), self.open_graph.headings
        backward, forward = (headings[indices, self.find_exits(indices, ends)] for ends in (previous_nodes, next_nodes))
        return wrap_angle(forward - backward + 180)

    def get_turn_angle(self, previous_node: int, node: int, next_node: int) -> float:
        """Return `compute_turn_angles` of one move."""
        return float(self.compute_turn_angles([previous_node], [node], [next_node])[0])

    def get_distances_to(self, goal: int) -> NDArray[np.float64]:
        """Return the shortest centre-line distance from each node to `goal`, or infinity."""
        if goal not in self._distances:
            from scipy.sparse import csr_array
            from scipy.sparse.csgraph import dijkstra

            nodes, exits = np.nonzero(self.neighbours != CLOSED)
            edge_nodes = nodes.astype(np.int32), self.neighbours[nodes, exits].astype(np.int32)
            graph = csr_array((self.lengths[nodes, exits], edge_nodes), shape=(self.node_count,) * 2)
            self._distances[goal] = dijkstra(graph, indices=goal)
        return self._distances[goal]

    def find_shortest_path(self, start: int, goal: int) -> tuple[int, ...]:
        """Return the nodes of a shortest path, or raise UserError if there is none."""
        distances, path = self.get_distances_to(goal), [start]
        if np.isinf(distances[start]):
            raise UserError(f"no open street leads from {self.names[start]} to {self.names[goal]}.")
        while (node := path[-1]) != goal:
            path.append(self.neighbours.item(node, (self.lengths[node] + distances[self.neighbours[node]]).argmin()))
        return tuple(path)

    def close_streets(self, streets: Iterable[tuple[int, int]]) -> Self:
        """Return a copy without `streets`. Node and exit indices are unchanged."""
        closed = {(min(street), max(street)) for street in streets}
        is_open = [street not in closed for street in self.streets]
        columns: dict[str, Any] = {
            name: tuple(compress(getattr(self, name), is_open))
            for name in ("streets", "widths", "curves", "street_exits")
        }
        return self if all(is_open) else replace(self, original=self.open_graph, **columns)
