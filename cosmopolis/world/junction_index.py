"""Point and track queries on junction areas, which are stored as convex pieces bounded by half-planes."""

from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]
_Piece = tuple[int, list[list[float]]]

_CHUNK_SIZE = 32
"""The number of consecutive track segments that share one bounding box."""
_BATCH_SIZE = 512
"""The number of chunks that are compared with the pieces at once."""
_MAX_PAIR_COUNT = 8192
"""The number of (chunk, piece) pairs that are clipped at once, which bounds the memory."""


class JunctionIndex:
    """`junctions` has the Polygon of each node, and `cell_size` is the spacing in metres of the point query's cache."""

    def __init__(self, junctions: NDArray[Any], cell_size: float) -> None:
        hulls = shapely.convex_hull(junctions)
        is_convex = shapely.area(junctions) >= (1 - 1e-9) * shapely.area(hulls)
        triangulations = shapely.constrained_delaunay_triangles(junctions[~is_convex])
        triangles, owners = shapely.get_parts(triangulations, return_index=True)
        self._pieces = shapely.orient_polygons(np.concatenate([hulls[is_convex], triangles]))
        self._nodes = np.concatenate([np.flatnonzero(is_convex), np.flatnonzero(~is_convex)[owners]])
        bounds = shapely.bounds(self._pieces).T
        self._low, self._high = bounds[:2].copy(), bounds[2:].copy()
        self._edge_counts = shapely.get_num_coordinates(self._pieces) - 1
        self._cell_size = cell_size
        self._pieces_by_cell: dict[tuple[float, float], list[_Piece]] = {}

    @cached_property
    def _half_planes(self) -> _Floats:
        """a, b and c by `[edge, piece]`: a piece is where every a x + b y <= c. Its last edge repeats as padding."""
        points, counts = shapely.get_coordinates(self._pieces), self._edge_counts
        rows = (counts + 1).cumsum() - counts - 1 + np.minimum(np.arange(counts.max())[:, None], counts - 1)
        (x, y), (dx, dy) = points.T[:, rows], points.T[:, rows + 1] - points.T[:, rows]
        a, b = np.stack([dy, -dx]) / np.hypot(dx, dy)
        return np.stack([a, b, a * x + b * y])

    def _find_pieces(self, low: _Floats, high: _Floats) -> _Indices:
        """Return the pieces whose bounds intersect the box from `low` to `high`."""
        return np.flatnonzero(((self._low <= high[:, None]) & (self._high >= low[:, None])).all(axis=0))

    def find_node(self, x: float, y: float) -> int | None:
        """Return the node whose junction area contains (x, y), or None."""
        cell = x // self._cell_size, y // self._cell_size
        if (pieces := self._pieces_by_cell.get(cell)) is None:
            corner = np.array(cell) * self._cell_size
            pieces = self._pieces_by_cell[cell] = [
                (self._nodes.item(piece), self._half_planes[:, : self._edge_counts[piece], piece].T.tolist())
                for piece in self._find_pieces(corner - 1e-9, corner + self._cell_size + 1e-9)
            ]
        for node, half_planes in pieces:
            for a, b, c in half_planes:
                if a * x + b * y > c:
                    break
            else:
                return node
        return None

    def find_stays(self, points: _Floats) -> tuple[_Indices, _Floats, _Floats]:
        """Return the node, entry and exit of each stay of an n × 2 track in a piece, in order of entry.

        Entry and exit are fractional sample indices. A missing sample, and each end of the track, ends a stay.
        """
        chunk_count = (len(points) + _CHUNK_SIZE) // _CHUNK_SIZE
        samples = np.full((2, chunk_count * _CHUNK_SIZE + 1), np.nan)
        samples[:, 1 : len(points) + 1] = points.T
        with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
            samples[:, ~np.isfinite(samples[0] + samples[1])] = np.nan
            # Adjacent chunks share one sample. The shape is (coordinate, sample, chunk).
            strides = (*samples.strides, _CHUNK_SIZE * samples.itemsize)
            chunks = as_strided(samples, (2, _CHUNK_SIZE + 1, chunk_count), strides).copy()
            chunk_indices, pieces = self._find_candidates(chunks)
            batches = (slice(first, first + _MAX_PAIR_COUNT) for first in range(0, len(pieces) or 1, _MAX_PAIR_COUNT))
            crossings = [self._clip_chunks(chunks, chunk_indices[batch], pieces[batch]) for batch in batches]
        entries, exits = (np.concatenate(parts, axis=1) for parts in zip(*crossings, strict=True))
        # In each piece, entries and exits alternate.
        (entry_times, piece_indices), (exit_times, _) = (rows[:, np.lexsort(rows)] for rows in (entries, exits))
        order = np.lexsort((exit_times, entry_times))
        return self._nodes[piece_indices[order].astype(np.intp)], entry_times[order], exit_times[order]

    def _find_candidates(self, chunks: _Floats) -> tuple[_Indices, _Indices]:
        """Return the (chunk, piece) pairs in which the track may cross the piece's boundary."""
        low, high = np.fmin.reduce(chunks, axis=1), np.fmax.reduce(chunks, axis=1)
        pairs = []
        for first in range(0, chunks.shape[2], _BATCH_SIZE):
            batch_low, batch_high = low[:, first : first + _BATCH_SIZE], high[:, first : first + _BATCH_SIZE]
            pieces = self._find_pieces(np.fmin.reduce(batch_low, axis=1), np.fmax.reduce(batch_high, axis=1))
            overlaps = (self._low[:, pieces, None] <= batch_high[:, None]) & (
                self._high[:, pieces, None] >= batch_low[:, None]
            )
            rows, chunk_indices = np.nonzero(overlaps[0] & overlaps[1])
            pairs.append((chunk_indices + first, pieces[rows]))
        chunk_indices, pieces = map(np.concatenate, zip(*pairs, strict=True))
        (x0, y0), (x1, y1), (a, b, c) = low[:, chunk_indices], high[:, chunk_indices], self._half_planes[:, :, pieces]
        is_inside = (np.maximum(a * x0, a * x1) + np.maximum(b * y0, b * y1) <= c).all(axis=0)
        is_candidate = ~is_inside | np.isnan(chunks[0].sum(axis=0))[chunk_indices]
        return chunk_indices[is_candidate], pieces[is_candidate]

    def _clip_chunks(self, chunks: _Floats, chunk_indices: _Indices, pieces: _Indices) -> tuple[_Floats, _Floats]:
        """Return the entries and the exits, each as a row of sample indices and a row of pieces (Cyrus and Beck)."""
        x, y = chunks[:, :, chunk_indices]
        a, b, c = self._half_planes[:, : self._edge_counts[pieces].max(initial=1), None, pieces]
        distances = a * x + b * y - c
        is_beyond, is_inside = distances > 0, distances.max(axis=0) <= 0
        may_cross = ~(is_inside[:-1] & is_inside[1:]) & ~(is_beyond[:, :-1] & is_beyond[:, 1:]).any(axis=0)
        segments, pairs = np.nonzero(may_cross)
        tail, head = distances[:, segments, pairs], distances[:, segments + 1, pairs]
        tail_inside, head_inside = is_inside[segments, pairs], is_inside[segments + 1, pairs]
        fractions = tail / (tail - head)
        enter, leave = np.where(tail > 0, fractions, 0).max(axis=0), np.where(head > 0, fractions, 1).min(axis=0)
        is_missing = np.isnan(tail[0] + head[0])
        hits = tail_inside | head_inside | ((enter <= leave) & ~is_missing)
        enter[is_missing], leave[is_missing] = 1, 0
        starts = chunk_indices[pairs] * _CHUNK_SIZE + segments - 1
        entries, exits = np.array([starts + enter, pieces[pairs]]), np.array([starts + leave, pieces[pairs]])
        return entries[:, hits & ~tail_inside], exits[:, hits & ~head_inside]
