"""Blocks passed on the wrong side: those enclosed between the learned and the walked path.

The walk, from its first to its last intersection on the route, and the route back between the two make a closed curve.
A block is enclosed if that curve winds round it. A stretch that never rejoins the route encloses nothing.

A block is a bounded face of the street graph. Its winding number is the net number of times that the curve crosses a
line from the outside to the block. Those lines form a tree whose blocks are numbered depth first, so that one move
changes the winding numbers of one contiguous range of blocks.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmopolis.world.city import CLOSED, City
from cosmopolis.world.polyline import Polyline
from cosmopolis.world.route import Route

_BATCH_CELL_COUNT = 4_000_000

_Indices = NDArray[np.int64]


class _BlockTree(NamedTuple):
    cycles: list[list[int]]
    """The closed sequence of nodes around each block."""
    ranges: _Indices
    """By `[0 or 1, node, exit]`, the indices at which a move adds and subtracts 1 in the differences of the winding
    numbers. They are equal for a street that the tree does not cross."""


def count_wrong_side(city: City, route: Route, paths: _Indices) -> _Indices:
    """Return the number of enclosed blocks for each row of `paths`, which is padded with -1."""
    batch_size = max(1, _BATCH_CELL_COUNT // city.node_count)
    batches = (paths[first : first + batch_size] for first in range(0, max(len(paths), 1), batch_size))
    return np.concatenate([_find_enclosed(city.open_graph, route, batch).sum(axis=1) for batch in batches])


def find_wrong_side(city: City, route: Route, path: Sequence[int]) -> NDArray[np.bool_]:
    """Return, for each block, whether it was passed on the wrong side."""
    return _find_enclosed(city.open_graph, route, np.array([[*path, -1, -1]]))[0]


def trace_block(city: City, block: int) -> Polyline:
    """Return the closed centre line around a block of `find_wrong_side`."""
    return city.trace_path(_build_block_tree(city.open_graph).cycles[block])


def _find_enclosed(city: City, route: Route, paths: _Indices) -> NDArray[np.bool_]:
    route_path, walks = np.array(route.path), np.arange(len(paths))
    on_route = np.isin(paths, route_path)
    first, last = on_route.argmax(axis=1), paths.shape[1] - 1 - on_route[:, ::-1].argmax(axis=1)
    last[~on_route.any(axis=1)] = 0
    start, end = (_find_route_indices(route_path, paths[walks, visit], visit) for visit in (first, last))

    steps, legs = np.arange(paths.shape[1] - 1), np.arange(len(route_path) - 1)
    walked = (steps >= first[:, None]) & (steps < last[:, None])
    return_weights = (legs >= end[:, None]) * 1 - (legs >= start[:, None])
    weights = np.hstack([walked, return_weights * (last > first)[:, None]]).astype(np.int16)
    tiled = np.broadcast_to(route_path, (len(paths), len(route_path)))
    sources, targets = np.hstack([paths[:, :-1], tiled[:, :-1]]), np.hstack([paths[:, 1:], tiled[:, 1:]])

    tree, (walk, step) = _build_block_tree(city), np.nonzero(weights)
    nodes, move_weights = sources[walk, step], weights[walk, step]
    added, subtracted = tree.ranges[:, nodes, city.find_exits(nodes, targets[walk, step])]
    differences = np.zeros((len(paths), len(tree.cycles) + 1), dtype=np.int16)
    np.add.at(differences, (walk, added), move_weights)
    np.subtract.at(differences, (walk, subtracted), move_weights)
    return differences[:, :-1].cumsum(axis=1, dtype=np.int16) != 0


def _find_route_indices(route_path: _Indices, nodes: _Indices, visit: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the index of each of `nodes` in `route_path`. Of several, the one nearest to `visit` is used."""
    offsets = np.abs(np.arange(len(route_path)) - visit[:, None])
    return np.where(route_path == nodes[:, None], offsets, np.inf).argmin(axis=1)


def _list_faces(city: City) -> list[list[int]]:
    """Return the closed sequence of nodes around each face, with the face on the left."""
    successors = {}
    for node, row in enumerate(city.neighbours.tolist()):
        neighbours = [neighbour for neighbour in row if neighbour != CLOSED]
        for previous_node, next_node in pairwise(neighbours + neighbours[:1]):
            successors[previous_node, node] = next_node
    faces = []
    for move in list(successors):
        cycle = list(move)
        while (next_node := successors.pop((cycle[-2], cycle[-1]), None)) is not None:
            cycle.append(next_node)
        if len(cycle) > 2:
            faces.append(cycle[:-1])
    return faces


def _is_outer_face(city: City, cycle: list[int]) -> bool:
    """Return whether the face's signed area is not positive."""
    x, y = (city.trace_path(cycle) - city.xy[cycle[0]]).T
    return bool(x[:-1] @ y[1:] - x[1:] @ y[:-1] < 1e-9)


@lru_cache(maxsize=8)
def _build_block_tree(city: City) -> _BlockTree:
    faces = _list_faces(city)
    face_indices = {move: index for index, cycle in enumerate(faces) for move in pairwise(cycle)}
    # Starting in the west finds the outer face after a few tests.
    western_streets = sorted(city.streets, key=lambda street: min(city.points[node][0] for node in street))
    candidates = (face_indices[move] for a, b in western_streets for move in ((a, b), (b, a)))
    root = next(face for face in candidates if _is_outer_face(city, faces[face]))
    cycles: list[list[int]] = []
    ranges = np.zeros((2, *city.neighbours.shape), dtype=np.int64)
    visited, stack = {root}, [(pairwise(faces[root]), (0, 0), 0)]
    while stack:
        moves, (source, target), first_block = stack[-1]
        if (move := next(moves, None)) is None:
            stack.pop()
            if stack:
                ranges[:, source, city.get_exit(source, target)] = first_block, len(cycles)
                ranges[:, target, city.get_exit(target, source)] = len(cycles), first_block
        elif (face := face_indices[move[::-1]]) not in visited:
            visited.add(face)
            stack.append((pairwise(faces[face]), move, len(cycles)))
            cycles.append(faces[face])
    return _BlockTree(cycles, ranges)
