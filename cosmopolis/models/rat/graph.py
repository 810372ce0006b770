"""The rat's world graph: one node for each distinguishable place, with one actor for each direction."""

import numpy as np

from cosmopolis.models.rat.perception import Activity
from cosmopolis.models.rat.place_cells import CELL_COUNT, WINNER_COUNT

UNEXPLORED = -1
_VIEW_UPDATE_RATE = 0.3
"""The weight of a new place code in the moving average of the stored view that it matches."""


class _ViewStore:
    """The stored place codes for one facing direction, and the graph node of each."""

    def __init__(self) -> None:
        self.nodes: list[int] = []
        self._codes = np.empty((64, CELL_COUNT), dtype=np.float32)

    def add_view(self, code: Activity, node: int) -> None:
        if len(self.nodes) == len(self._codes):
            self._codes = np.concatenate([self._codes, self._codes])
        self._codes[len(self.nodes)] = code
        self.nodes.append(node)

    def match_view(self, code: Activity, threshold: float) -> int | None:
        """Return the node of the nearest view within `threshold`, or None. The matched view is moved towards `code`."""
        if not self.nodes:
            return None
        differences = code - self._codes[: len(self.nodes)]
        squared_distances = np.vecdot(differences, differences)
        nearest = squared_distances.argmin()
        if WINNER_COUNT**2 * squared_distances[nearest] > threshold**2:
            return None
        self._codes[nearest] += _VIEW_UPDATE_RATE * differences[nearest]
        return self.nodes[nearest]


class WorldGraph:
    """Each node is a row of `edges`, `weights` and `traces`, which have one column for each compass direction."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._views = [_ViewStore() for _ in range(4)]
        self.node_intersections: dict[int, int] = {}
        """The intersection at which each unmerged node was created. Only figures use it; the model does not."""
        self.edges = np.empty((0, 4), dtype=int)
        """The target node of each move, or UNEXPLORED."""
        self.weights = np.empty((0, 4))
        """The expected reward of each actor."""
        self.traces = np.empty((0, 4))

    def record_arrival(self, code: Activity, direction: int, intersection: int, source_node: int | None = None) -> int:
        """Return the node that `code` matches, or a new one, and add the edge from `source_node` if there is one."""
        node = self._views[direction].match_view(code, self._threshold)
        if node is None:
            node = len(self.edges)
            self.node_intersections[node] = intersection
            self.edges = np.vstack([self.edges, np.full(4, UNEXPLORED)])
            self.weights, self.traces = (np.vstack([table, np.zeros(4)]) for table in (self.weights, self.traces))
            self._views[direction].add_view(code, node)
        if source_node is not None:
            self.edges[source_node, direction] = node
        return node

    def record_turn(self, node: int, code: Activity, direction: int) -> int:
        """Return the node after a turn in place. If `code` matches a view of another node, the two nodes are merged."""
        matched_node = self._views[direction].match_view(code, self._threshold)
        if matched_node is None:
            self._views[direction].add_view(code, node)
            return node
        if matched_node != node:
            self._merge_nodes(node, matched_node)
        return matched_node

    def _merge_nodes(self, node: int, target_node: int) -> None:
        pair = [target_node, node]
        explored = self.edges[pair] != UNEXPLORED
        best = np.where(explored, self.weights[pair], -np.inf).max(axis=0)
        self.weights[target_node] = np.where(explored.any(axis=0), best, 0)
        self.traces[target_node] = self.traces[pair].max(axis=0)
        self.edges[target_node] = np.where(explored[0], *self.edges[pair])
        self.edges[self.edges == node] = target_node
        self.edges[node] = UNEXPLORED
        del self.node_intersections[node]
        for views in self._views:
            views.nodes = [target_node if view_node == node else view_node for view_node in views.nodes]
