"""Open ground: the paving of squares, the floor of arenas and the lawns between buildings.

Their textures are isotropic and have no large features, so they give optic flow but no direction.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any, Literal

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from cosmopolis.render.mesh import Mesh, make_quads
from cosmopolis.render.outline import Floats
from cosmopolis.render.placement import Tile, find_tiles

type Surface = Literal["paving", "grass", "sand"]

TEXTURE_SIZE = 8.0
"""The repeat length of the ground textures, in metres."""
_PIXEL_COUNT = 1024
_STONE_PIXELS = 16


def _make_noise(rng: np.random.Generator, slope: float, min_frequency: float) -> NDArray[np.float32]:
    """Return periodic, isotropic noise of unit variance. `min_frequency` is in cycles per texture."""
    frequencies = _PIXEL_COUNT * np.hypot(np.fft.fftfreq(_PIXEL_COUNT)[:, None], np.fft.rfftfreq(_PIXEL_COUNT))
    gains = ((frequencies >= min_frequency) & (frequencies < _PIXEL_COUNT / 2)) / (1 + frequencies) ** slope
    noise = np.fft.irfft2(gains * np.exp(2j * np.pi * rng.random(gains.shape)))
    return (noise / noise.std()).astype(np.float32)


def _paint_cobbles(rng: np.random.Generator) -> NDArray[np.float32]:
    """Return the brightness of irregular stones: the Voronoi cells of one random point in each square."""
    count = _PIXEL_COUNT // _STONE_PIXELS // 2
    offsets = rng.uniform(0.1, 0.9, (2, count, 1, count, 1)).astype(np.float32)
    tones = rng.normal(1, 0.065, (count, 1, count, 1)).astype(np.float32)
    fractions = (np.arange(_STONE_PIXELS, dtype=np.float32) + 0.5) / _STONE_PIXELS
    nearest = second = brightness = np.full(1, 9, np.float32)
    for row, column in product((-1, 0, 1), repeat=2):
        y, x = np.roll(offsets, (-row, -column), axis=(1, 3))
        distances = np.hypot(y + row - fractions[:, None, None], x + column - fractions)
        brightness = np.where(distances < nearest, np.roll(tones, (-row, -column), axis=(0, 2)), brightness)
        nearest, second = np.minimum(nearest, distances), np.minimum(second, np.maximum(nearest, distances))
    stones = brightness * (0.62 + 0.38 * np.clip((second - nearest) / 0.18, 0, 1))
    return np.tile(stones.reshape(_PIXEL_COUNT // 2, -1), (2, 2))


def paint_ground(surface: Surface) -> Image.Image:
    rng = np.random.default_rng(7)
    if surface == "paving":
        pixels = _paint_cobbles(rng)[..., None] * np.array([130, 127, 126], np.float32)
    else:
        colour, contrast = ((106, 140, 74), (17, 19, 11)) if surface == "grass" else ((176, 168, 152), (13, 13, 13))
        pixels = np.array(colour, np.float32) + _make_noise(rng, 0.75, 20)[..., None] * np.array(contrast, np.float32)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def build_ground_meshes(
    surfaces: Any, margin: float, z: float, origin: Floats, tile_size: float, hole: Any = None
) -> Iterator[tuple[Tile, Mesh]]:
    """Yield a horizontal mesh for each tile within `margin` metres of `surfaces`, relative to the tile's corner.

    The polygon `hole` is left out. `tile_size` must be a multiple of `TEXTURE_SIZE`.
    """
    bounds = shapely.bounds(surfaces).reshape(-1, 2, 2) + np.array([[-margin], [margin]])
    ranges = np.unique(find_tiles(bounds, origin, tile_size).reshape(-1, 4), axis=0).tolist()
    tiles = {tile for x0, y0, x1, y1 in ranges for tile in product(range(x0 - 1, x1 + 1), range(y0 - 1, y1 + 1))}
    for tile in sorted(tiles):
        corner = origin + np.multiply(tile, tile_size)
        region = shapely.box(*corner, *corner + tile_size)
        if hole is not None and hole.intersects(region):
            clipped = shapely.clip_by_rect(hole, *corner - 1, *corner + tile_size + 1)
            region = region.difference(shapely.make_valid(clipped, method="structure", keep_collapsed=False))
        triangles = shapely.orient_polygons(shapely.get_parts(shapely.constrained_delaunay_triangles(region)))
        points = shapely.get_coordinates(triangles).reshape(-1, 4, 2) - corner
        if len(points):
            yield tile, make_quads(np.insert(points, 2, z, axis=2), uv=points / TEXTURE_SIZE)
