"""Image landmarks: a pillar that shows the same image to all four streets."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import as_file, files
from math import ceil, sqrt

import numpy as np
from panda3d import core
from PIL import Image, ImageChops, ImageOps

from cosmopolis.render.mesh import WHITE, Mesh, TextureRegion, join_meshes, make_rectangle, make_texture
from cosmopolis.render.solids import make_revolution
from cosmopolis.render.stands import build_plinth
from cosmopolis.world.landmarks import read_catalogue

ATLAS_SIZE, CELLS_PER_SIDE = 2048, 13
"""The side length of posters.webp, in pixels and in images."""
SYMBOL_COUNT = 18
_HALF_SIZE, _BOTTOM, _FRAME = 0.66, 2.05, 0.05
_IRON = (44, 84, 70)
_BACKGROUNDS = ((255, 255, 255), (250, 226, 90), (140, 204, 245), (250, 176, 110), (150, 220, 180))


def _get_cell_region(index: int, cells_per_side: int, side: float, margin: float) -> TextureRegion:
    """Return an atlas cell. `side` is a fraction of the atlas, and `margin` a fraction of the cell."""
    row, column = divmod(index, cells_per_side)
    return TextureRegion(
        (column + margin) * side, 1 - (row + 1 - margin) * side, (column + 1 - margin) * side, 1 - (row + margin) * side
    )


def _get_bundled_region(index: int) -> TextureRegion:
    return _get_cell_region(index, CELLS_PER_SIDE, ATLAS_SIZE // CELLS_PER_SIDE / ATLAS_SIZE, 0.03)


def _get_symbol_index(symbol: int) -> int:
    return len(read_catalogue()["posters"]) + symbol


@cache
def _read_atlas() -> Image.Image:
    with as_file(files("cosmopolis.assets") / "landmarks" / "posters.webp") as path, Image.open(path) as image:
        return image.convert("RGB")


@cache
def load_posters() -> core.Texture:
    return make_texture(_read_atlas())


def _crop_atlas_cell(index: int, size: int) -> Image.Image:
    left, bottom, right, top = (ATLAS_SIZE * fraction for fraction in _get_bundled_region(index))
    box = (left, ATLAS_SIZE - top, right, ATLAS_SIZE - bottom)
    return _read_atlas().resize((size, size), Image.Resampling.LANCZOS, box)


def draw_bundled_poster(name: str, size: int) -> Image.Image:
    """Return the image of the poster `name`, with a side of `size` pixels."""
    return _crop_atlas_cell(read_catalogue()["posters"].index(name), size)


@cache
def _build_pillar() -> Mesh:
    """Build the pillar without the images, which fill the openings in its frame."""
    edge, top = _HALF_SIZE + _FRAME, _BOTTOM + 2 * _HALF_SIZE
    shaft = make_revolution([(0.58, 0.4), (0.48, 0.62), (0.48, 1.85)], _IRON, 8)
    bracket = make_revolution([(0, 1.7), (0.5, 1.8), (edge, _BOTTOM - _FRAME), (edge, _BOTTOM)], _IRON, 4)
    crown = [(edge, top), (edge, top + _FRAME), (0.79, top + 0.13), (0.79, top + 0.19), (0, top + 0.2)]
    dome = [(0.62, 0.19), (0.58, 0.45), (0.36, 0.7), (0.05, 0.82), (0, 1.15)]
    jambs = join_meshes(make_rectangle(x, x + _FRAME, _BOTTOM, top, _IRON) for x in (-edge, _HALF_SIZE))
    return join_meshes(
        [
            build_plinth(0.4),
            shaft,
            bracket,
            make_revolution(crown, _IRON, 4),
            make_revolution(dome, _IRON, 8).translate_by(z=top),
            jambs.translate_by(y=-edge).repeat_radially(),
        ]
    )


def _copy_to_pillar_faces(picture: Mesh) -> Mesh:
    """Copy an image that spans -1 to 1 to the four faces of the pillar."""
    return (
        picture.scale_by(_HALF_SIZE, 1, _HALF_SIZE)
        .translate_by(0, -_HALF_SIZE - _FRAME, _BOTTOM + _HALF_SIZE)
        .repeat_radially()
    )


def build_poster(region: TextureRegion) -> Mesh:
    return _build_pillar() + _copy_to_pillar_faces(make_rectangle(-1, 1, -1, 1, WHITE, region))


def build_bundled_poster(name: str) -> Mesh:
    return build_poster(_get_bundled_region(read_catalogue()["posters"].index(name)))


def choose_symbols(number: int) -> tuple[int, int, int, int]:
    """Return the four symbol indices of `pattern N`.

    They are distinct for all N up to 104,976. The last is a check digit, so for N up to 5,831 any two patterns differ
    in at least two positions.
    """
    cycle, remainder = divmod(number, SYMBOL_COUNT**3)
    first, second, third = map(int, np.unravel_index(remainder * 2237 % SYMBOL_COUNT**3, (SYMBOL_COUNT,) * 3))
    return first, second, third, (first + 5 * second + 7 * third + cycle) % SYMBOL_COUNT


@cache
def _build_symbol(position: int, symbol: int, background: int) -> Mesh:
    left, top = position % 2 - 1, 1 - position // 2
    region = _get_bundled_region(_get_symbol_index(symbol))
    return _copy_to_pillar_faces(make_rectangle(left, left + 1, top - 1, top, _BACKGROUNDS[background], region))


def build_pattern(number: int) -> Mesh:
    symbols = (
        _build_symbol(position, symbol, number % len(_BACKGROUNDS))
        for position, symbol in enumerate(choose_symbols(number))
    )
    return join_meshes([_build_pillar(), *symbols])


def draw_pattern(number: int, size: int) -> Image.Image:
    """Return the image of `pattern N`, with a side of `size` pixels."""
    image, side = Image.new("RGB", (size, size)), size // 2
    for position, symbol in enumerate(choose_symbols(number)):
        image.paste(_crop_atlas_cell(_get_symbol_index(symbol), side), (position % 2 * side, position // 2 * side))
    return ImageChops.multiply(image, Image.new("RGB", image.size, _BACKGROUNDS[number % len(_BACKGROUNDS)]))


def pack_pictures(pictures: Mapping[str, Image.Image]) -> tuple[core.Texture | None, dict[str, TextureRegion]]:
    """Pack a study's images into one atlas, each uncropped and centred on white. The last cell stays white."""
    if not pictures:
        return None, {}
    cells_per_side = ceil(sqrt(len(pictures) + 1))
    size = 1024 if cells_per_side <= 2 else 2048 if cells_per_side <= 5 else 4096
    side, margin = size // cells_per_side, 0.04
    atlas, inner = Image.new("RGB", (size, size), WHITE), round(side * (1 - 2 * margin))
    for index, picture in enumerate(pictures.values()):
        corner = (
            index % cells_per_side * side + (side - inner) // 2,
            index // cells_per_side * side + (side - inner) // 2,
        )
        atlas.paste(ImageOps.pad(picture, (inner, inner), color=WHITE), corner)
    return make_texture(atlas), {
        name: _get_cell_region(index, cells_per_side, side / size, margin) for index, name in enumerate(pictures)
    }
