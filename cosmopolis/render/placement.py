"""Place copies of small template meshes along edges, and group them into square chunks. Nothing here uploads.

A template runs from x = 0 at an edge's start to x = 1 at its end. Its y and z are in metres, and its front faces -y.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosmopolis.render.mesh import POINT, UV, Mesh
from cosmopolis.render.outline import Edges, Floats, Indices

type Tile = tuple[int, int]

_START, _END, _START_OFFSET, _END_OFFSET, _U_GRADIENT, _BASE_AND_SCALE = range(6)


@dataclass(frozen=True, eq=False)
class Template:
    mesh: Mesh

    @cached_property
    def weights(self) -> NDArray[np.float32]:
        """The coefficients of an edge's two ends and two offset vectors in the position of each corner."""
        x, y, _ = self.mesh.corners[..., POINT].reshape(-1, 3).T
        return np.column_stack([1 - x, x, -y * (1 - x), -y * x])


class Placement(NamedTuple):
    """Copies of one template. `frames` has six pairs of numbers for each copy."""

    template: Template
    frames: Floats


def make_frames(
    edges: Edges,
    offsets: Floats | None = None,
    u_per_metre: ArrayLike = 0.0,
    base: ArrayLike = 0.0,
    z_scale: ArrayLike = 1.0,
) -> Floats:
    """Return one frame for each edge.

    `offsets` is the displacement of both ends per metre to the front, by default the normal. The texture coordinate u
    grows by `u_per_metre` along the edge. A template's z is multiplied by `z_scale`, and then raised by `base`.
    """
    frames = np.empty((len(edges), 6, 2))
    frames[:, _START], frames[:, _END] = edges.starts, edges.ends
    frames[:, _START_OFFSET : _END_OFFSET + 1] = edges.normals[:, None] if offsets is None else offsets
    frames[:, _U_GRADIENT] = edges.tangents * np.reshape(u_per_metre, (-1, 1))
    frames[:, _BASE_AND_SCALE, 0], frames[:, _BASE_AND_SCALE, 1] = base, z_scale
    return frames


def place_templates(build_mesh: Callable[..., Mesh], frames: Floats, *arguments: Any) -> Iterator[Placement]:
    """Place `build_mesh(*arguments)` in each frame. An argument is a scalar, or an array with a value for each."""
    columns = [np.broadcast_to(argument, len(frames)) for argument in arguments]
    codes = np.zeros(len(frames), np.int64)
    for column in columns:
        values, inverse = np.unique(column, return_inverse=True)
        codes = codes * len(values) + inverse
    order = codes.argsort(kind="stable")
    for first, end in pairwise(_find_run_limits(codes[order])):
        mesh = build_mesh(*(column[order[first]].item() for column in columns))
        yield Placement(Template(mesh), frames[order[first:end]])


def _find_run_limits(values: Indices) -> list[int]:
    """Return the index at which each run of equal, non-negative `values` starts, and then their count."""
    return [*np.flatnonzero(np.diff(values, prepend=-1)).tolist(), len(values)]


def build_placed_mesh(placements: Sequence[Placement]) -> Mesh:
    face_counts = [len(frames) * len(template.mesh.corners) for template, frames in placements]
    corners, first_face = np.empty((sum(face_counts), 4, 12), np.float32), 0
    for (template, frames), face_count in zip(placements, face_counts, strict=True):
        copies = corners[first_face : first_face + face_count].reshape(len(frames), -1, 12)
        first_face += face_count
        copies[:] = template.mesh.corners.reshape(-1, 12)
        copies[..., :2] = xy = template.weights @ frames[:, :_U_GRADIENT]
        copies[..., 2] = frames[:, _BASE_AND_SCALE, :1] + frames[:, _BASE_AND_SCALE, 1:] * copies[..., 2]
        if frames[0, _U_GRADIENT].any():
            copies[..., UV.start] += ((xy - frames[:, None, _START]) @ frames[:, _U_GRADIENT, :, None])[..., 0]
    return Mesh(corners)


class Chunk(NamedTuple):
    """The contents of a tile, relative to its south-west corner, and every tile that has these contents."""

    placements: list[Placement]
    tiles: list[Tile]


def find_tiles(points: Floats, origin: Floats, tile_size: float) -> Indices:
    """Return the column and row of each point. The margin keeps rounding from dividing points on a border."""
    return np.floor((points - origin) / tile_size + 1e-3).astype(np.int64)


def group_into_chunks(placements: Sequence[Placement], origin: Floats, tile_size: float) -> list[Chunk]:
    """Assign each copy to the tile of its midpoint. Equal tiles, as a regular grid has, share one chunk."""
    if not placements:
        return []
    frames = np.concatenate([placement.frames for placement in placements])
    indices = np.repeat(np.arange(len(placements)), [len(placement.frames) for placement in placements])
    tiles = find_tiles((frames[:, _START] + frames[:, _END]) / 2, origin, tile_size)
    frames[:, : _END + 1] -= (origin + tiles * tile_size)[:, None]
    tile_codes = (tiles - tiles.min(axis=0)) @ (1 << 24, 1)
    position_codes = np.rint(100 * (frames[:, _START] + frames[:, _END])).astype(np.int64) @ (1 << 24, 1)
    order = np.lexsort((position_codes, tile_codes * len(placements) + indices))
    frames, indices, tiles = frames[order], indices[order], tiles[order]

    chunks: dict[bytes, Chunk] = {}
    for first, end in pairwise(_find_run_limits(tile_codes[order])):
        tile_frames, tile_indices = frames[first:end], indices[first:end]
        key = tile_indices.tobytes() + np.rint(1e5 * tile_frames).astype(np.int32).tobytes()
        if key not in chunks:
            runs = pairwise(_find_run_limits(tile_indices))
            chunks[key] = Chunk([placements[tile_indices[a]]._replace(frames=tile_frames[a:b]) for a, b in runs], [])
        chunks[key].tiles.append((tiles.item(first, 0), tiles.item(first, 1)))
    return list(chunks.values())
