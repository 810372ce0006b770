"""The town's texture atlas: bays of three house types, roof, pavement and road, with baked shadows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from cosmopolis.render.mesh import WHITE, Colour, TextureRegion

ATLAS_SIZE = 2048
BAY, GROUND_FLOOR, STOREY = 2.2, 3.8, 3.1
"""The width of a bay and the heights of the floors, in metres."""
STRIP, SLAB = 13.5, 0.75
"""The repeat length of the roof, pavement and road textures, and the length of one paving slab, in metres."""
STONE, TRIM = (222, 215, 200), (246, 242, 232)

_MARGIN = 16
"""The padding in pixels around each atlas region, which keeps mipmaps from mixing adjacent regions."""
_WARM_PLASTERS = ((232, 193, 124), (226, 172, 132), (236, 210, 146), (216, 158, 138))
_COOL_PLASTERS = ((176, 196, 204), (182, 196, 170), (196, 196, 208), (166, 190, 186))
_PALE_PLASTERS = ((232, 220, 196), (224, 196, 180), (214, 204, 184))
_PAINTS = ((62, 92, 78), (58, 80, 108), (112, 56, 52), (70, 72, 76))
_ROOFS = ((170, 96, 70), (104, 112, 126), (150, 88, 72))
_GOODS = ((226, 210, 176), (190, 110, 84), (132, 156, 128), (214, 176, 104), (140, 158, 182))
_SHADOW, _IRON = (30, 26, 28), (40, 42, 46)


class Bay(NamedTuple):
    """One floor of one bay: its atlas region, its height, and its opening's half-width, bottom and top in metres."""

    region: TextureRegion
    height: float
    half_width: float
    sill: float
    head: float


def _make_region(x: int, y: int, width: int, height: int) -> TextureRegion:
    return TextureRegion(x / ATLAS_SIZE, 1 - (y + height) / ATLAS_SIZE, (x + width) / ATLAS_SIZE, 1 - y / ATLAS_SIZE)


def _make_bay(column: int, row: int, height: float, *opening: float) -> Bay:
    return Bay(
        _make_region(512 * column + _MARGIN, 456 * row + _MARGIN, 512 - 2 * _MARGIN, 456 - 2 * _MARGIN),
        height,
        *opening,
    )


SHOPS = [_make_bay(column, 0, GROUND_FLOOR, 0.92, 0.1, 3.2) for column in (0, 1)]
GROUND_WINDOW = _make_bay(2, 0, GROUND_FLOOR, 0.55, 1.05, 2.95)
DOOR = _make_bay(3, 0, GROUND_FLOOR, 0.62, 0.1, 3.05)
FIRST_FLOORS = [_make_bay(house_type, 1, STOREY, 0.5, 0.45, 2.4) for house_type in range(3)]
SECOND_FLOORS = [_make_bay(house_type, 2, STOREY, 0.5, 0.75, 2.35) for house_type in range(3)]
DORMER = _make_bay(3, 1, 1.5, 0.78, 0.2, 1.3)
QUOINS = _make_region(1536 + _MARGIN, 912 + _MARGIN, 96, 424)
ROOF, PAVEMENT, ROAD = (
    _make_region(0, 1384, ATLAS_SIZE, 128),
    _make_region(0, 1544, ATLAS_SIZE, 176),
    _make_region(0, 1752, ATLAS_SIZE, 208),
)


@dataclass
class _Canvas:
    """A region of the atlas with coordinates in metres: x from its centre and z from its bottom."""

    pixels: NDArray[np.float32]
    x: NDArray[np.floating]
    z: NDArray[np.floating]

    def fill_rectangle(
        self,
        left: float,
        right: float,
        bottom: float,
        top: float,
        colour: ArrayLike,
        opacity: float = 1,
        blur: float = 0,
    ) -> None:
        """Blend a rectangle of `colour` at `opacity`, with soft edges that are `blur` metres wide."""
        x_coverage, z_coverage = (
            _compute_coverage(self.x, left, right, blur),
            _compute_coverage(self.z, bottom, top, blur),
        )
        columns, rows = (
            slice(indices[0], indices[-1] + 1) for indices in map(np.flatnonzero, (x_coverage, z_coverage))
        )
        part = self.pixels[rows, columns]
        part += (np.asarray(colour, np.float32) - part) * (opacity * z_coverage[rows, None] * x_coverage[columns])[
            ..., None
        ]

    def fill_centred(
        self, half_width: float, bottom: float, top: float, colour: ArrayLike, opacity: float = 1, blur: float = 0
    ) -> None:
        self.fill_rectangle(-half_width, half_width, bottom, top, colour, opacity, blur)

    def paint_relief(
        self, left: float, right: float, bottom: float, top: float, colour: Colour, depth: float = 0.03
    ) -> None:
        """Paint a rectangle that protrudes from the wall, with the shadow of a light from directly above."""
        self.fill_rectangle(left, right, bottom - depth, top - depth / 2, _SHADOW, 0.4, 2 * depth)
        self.fill_rectangle(left, right, bottom, top, colour)
        self.fill_rectangle(left, right, top - 0.015, top, WHITE, 0.2)

    def paint_frame(self, left: float, right: float, bottom: float, top: float, width: float, colour: Colour) -> None:
        for x in (left, right - width):
            self.fill_rectangle(x, x + width, bottom, top, colour)
        for z in (bottom, top - width):
            self.fill_rectangle(left, right, z, z + width, colour)


def _compute_coverage(coordinates: NDArray[np.floating], low: float, high: float, blur: float) -> NDArray[np.floating]:
    ramp = np.clip(
        np.minimum(coordinates - low, high - coordinates) / max(blur, abs(coordinates[1] - coordinates[0])) + 0.5, 0, 1
    )
    return ramp * ramp * (3 - 2 * ramp)


def _make_canvas(atlas: NDArray[np.float32], region: TextureRegion, width: float, height: float) -> _Canvas:
    left, bottom, right, top = (round(ATLAS_SIZE * edge) for edge in region)
    columns = np.arange(max(left - _MARGIN, 0), min(right + _MARGIN, ATLAS_SIZE), dtype=np.float32)
    rows = np.arange(bottom - _MARGIN, top + _MARGIN, dtype=np.float32)
    pixels = atlas[int(rows[0]) : int(rows[-1]) + 1, int(columns[0]) : int(columns[-1]) + 1]
    return _Canvas(
        pixels, ((columns + 0.5 - left) / (right - left) - 0.5) * width, (rows + 0.5 - bottom) / (top - bottom) * height
    )


def _paint_glass(canvas: _Canvas, half_width: float, bottom: float, top: float) -> None:
    """Paint dark glass with a sky reflection that increases towards the top."""
    canvas.fill_centred(half_width, bottom, top, (44, 52, 60))
    for step in range(1, 9):
        canvas.fill_centred(half_width, bottom + (top - bottom) * step / 10, top, (150, 176, 200), 0.055)


def _paint_window(canvas: _Canvas, bay: Bay, curtains: float = 0.2) -> None:
    half_width, bottom, top = bay[2:]
    _paint_glass(canvas, half_width, bottom, top)
    for x in np.arange(half_width - curtains, half_width, 0.05):
        for side in (-1, 1):
            canvas.fill_rectangle(side * x - 0.02, side * x + 0.02, bottom, top, (214, 208, 196), 0.55, 0.03)
    transom = top - 0.27 * (top - bottom)
    canvas.fill_centred(half_width, (bottom + transom) / 2 - 0.014, (bottom + transom) / 2 + 0.014, TRIM)
    canvas.fill_centred(half_width, transom - 0.035, transom + 0.035, TRIM)
    canvas.fill_centred(0.04, bottom, top, TRIM)
    canvas.fill_centred(0.005, bottom, transom, _SHADOW, 0.3)
    canvas.paint_frame(-half_width, half_width, bottom, top, 0.075, TRIM)
    _shade_opening(canvas, bay)


def _shade_opening(canvas: _Canvas, bay: Bay) -> None:
    for depth in (0.02, 0.05, 0.1, 0.18, 0.28):
        canvas.fill_centred(bay.half_width, bay.head - depth, bay.head, _SHADOW, 0.08)
    canvas.paint_frame(-bay.half_width, bay.half_width, bay.sill, bay.head, 0.007, _SHADOW)


def _paint_upper_floor(canvas: _Canvas, bay: Bay, house_type: int, wall: Colour, paint: Colour) -> None:
    half_width, sill, head = bay[2:]
    is_first = bay in FIRST_FLOORS
    canvas.pixels[:] = wall
    canvas.fill_centred(9, STOREY - (0.08 if is_first else 0.25), 9, _SHADOW, 0.3, 0.3 if is_first else 0.9)
    canvas.fill_centred(half_width + 0.12, sill - 0.3, sill, _SHADOW, 0.22, 0.35)
    if house_type == 1:
        for left in (-half_width - 0.46, half_width + 0.02):
            canvas.paint_relief(left, left + 0.44, sill, head, paint)
            for z in np.arange(sill + 0.09, head - 0.1, 0.075):
                canvas.fill_rectangle(left + 0.06, left + 0.38, z, z + 0.028, _SHADOW, 0.4)
        canvas.paint_relief(-half_width - 0.08, half_width + 0.08, head, head + 0.2, TRIM)
    else:
        canvas.paint_relief(-half_width - 0.16, half_width + 0.16, sill, head + 0.16, TRIM)
        canvas.fill_centred(half_width + 0.06, sill, head + 0.06, _SHADOW, 0.1)
        if is_first:
            canvas.paint_relief(-half_width - 0.16, half_width + 0.16, head + 0.17, head + 0.34, TRIM)
            canvas.fill_centred(half_width + 0.2, head + 0.24, head + 0.4, _SHADOW, 0.25, 0.2)
        else:
            canvas.paint_relief(-0.09, 0.09, head, head + 0.27, TRIM)
            canvas.paint_frame(-half_width, half_width, 0.24, 0.52, 0.035, TRIM)
    _paint_window(canvas, bay, 0.2 if is_first else 0.28)
    if is_first and house_type != 1:
        for x in np.linspace(-half_width + 0.05, half_width - 0.05, 10):
            canvas.fill_rectangle(x - 0.011, x + 0.011, sill, sill + 0.62, _IRON)
        for z in (0.06, 0.5, 0.62):
            canvas.fill_centred(half_width, sill + z - 0.017, sill + z + 0.017, _IRON)


def _paint_ashlar(canvas: _Canvas) -> None:
    """Paint a ground floor of coursed stone on a darker base."""
    canvas.pixels[:] = (240, 236, 228)
    for z in np.arange(0.75, GROUND_FLOOR, 0.4):
        canvas.fill_centred(9, z - 0.018, z + 0.018, _SHADOW, 0.3)
        canvas.fill_centred(9, z - 0.04, z - 0.018, WHITE, 0.5)
    canvas.fill_centred(9, -1, 0.75, (176, 172, 166))
    canvas.fill_centred(9, 0.7, 0.75, WHITE, 0.25)
    canvas.fill_centred(9, -1, 0.22, _SHADOW, 0.4, 0.7)
    canvas.fill_centred(9, GROUND_FLOOR - 0.2, 9, _SHADOW, 0.3, 0.45)


def _paint_panel(canvas: _Canvas, left: float, right: float, bottom: float, top: float, paint: Colour) -> None:
    canvas.fill_rectangle(left, right, bottom, top, _SHADOW, 0.4)
    canvas.paint_relief(left + 0.035, right - 0.035, bottom + 0.035, top - 0.035, paint, 0.012)


def _paint_door(canvas: _Canvas) -> None:
    half_width, sill, head = DOOR[2:]
    wood = (112, 74, 48)
    canvas.paint_relief(-half_width - 0.18, half_width + 0.18, sill, head + 0.18, (250, 247, 240))
    canvas.paint_relief(-0.11, 0.11, head, head + 0.32, WHITE)
    canvas.fill_centred(half_width, sill, head, wood)
    _paint_glass(canvas, half_width - 0.08, 2.52, head - 0.08)
    for x in (-0.19, 0.19):
        canvas.fill_rectangle(x - 0.015, x + 0.015, 2.5, head, wood)
    canvas.paint_relief(-half_width, half_width, 2.38, 2.48, wood)
    for left in (-half_width + 0.1, 0.09):
        for bottom, top in ((0.42, 0.95), (1.05, 1.3), (1.4, 2.25)):
            _paint_panel(canvas, left, left + half_width - 0.19, bottom, top, wood)
    canvas.fill_centred(0.008, sill, 2.38, _SHADOW, 0.8)
    canvas.paint_relief(0.025, 0.065, 1.08, 1.26, (206, 172, 92), 0.01)
    canvas.fill_centred(half_width, sill, 0.24, (150, 147, 142))
    _shade_opening(canvas, DOOR)


def _paint_shop(canvas: _Canvas, bay: Bay, paint: Colour, rng: np.random.Generator) -> None:
    """Paint a wooden shopfront with a blank fascia and shelves of unidentifiable goods."""
    half_width, sill, head = bay[2:]
    canvas.fill_centred(half_width, sill, head, paint)
    canvas.fill_centred(half_width - 0.1, 0.85, 2.65, (84, 70, 56))
    canvas.fill_centred(half_width - 0.35, 1.3, 2.4, (200, 164, 108), 0.45, 0.5)
    for shelf in (0.9, 1.4, 1.85):
        x = -half_width + 0.15
        while x < half_width - 0.3:
            width, height = rng.uniform((0.07, 0.12), (0.17, 0.32))
            canvas.paint_relief(
                x, x + width, shelf, shelf + height, rng.uniform(0.6, 1) * np.array(_GOODS[rng.integers(5)]), 0.01
            )
            x += width + rng.uniform(0.02, 0.09)
        canvas.paint_relief(-half_width + 0.1, half_width - 0.1, shelf - 0.035, shelf, (176, 150, 116))
    for step in range(6):
        canvas.fill_centred(half_width - 0.1, 0.85 + 0.28 * step, 2.65, (120, 144, 166), 0.25 if step == 0 else 0.08)
    canvas.fill_centred(half_width, 2.25, 2.31, paint)
    for x in (-0.41, 0, 0.41):
        canvas.fill_rectangle(x - 0.018, x + 0.018, 2.3 if x else 0.85, 2.65, paint)
    for left in (-half_width + 0.1, 0.04):
        _paint_panel(canvas, left, left + half_width - 0.14, 0.3, 0.72, paint)
    canvas.paint_relief(-half_width, half_width, 2.68, head, paint)
    canvas.paint_frame(-half_width + 0.1, half_width - 0.1, 2.77, 3.08, 0.016, (196, 170, 110))
    _shade_opening(canvas, bay)


def _paint_courses(
    canvas: _Canvas,
    stone_length: float,
    course_count: int,
    colour: Colour,
    joint_width: float,
    colour_sd: float,
    rng: np.random.Generator,
) -> None:
    """Paint `course_count` rows of stones or tiles, `stone_length` metres long, offset by half a stone."""
    count = round(STRIP / stone_length)
    course, z_fraction = np.divmod(canvas.z * course_count, 1)
    stone, x_fraction = np.divmod((canvas.x + STRIP / 2) / stone_length + course[:, None] % 2 / 2, 1)
    tones = 1 + colour_sd * (
        rng.normal(size=(course_count, count, 1)) + 0.12 * rng.normal(size=(course_count, count, 3))
    )
    edge_distance = np.minimum(
        np.minimum(x_fraction, 1 - x_fraction) * stone_length,
        (np.minimum(z_fraction, 1 - z_fraction) * 1.7 / course_count)[:, None],
    )
    brightness = 0.62 + 0.38 * np.clip(edge_distance / joint_width, 0, 1)
    stones = (tones * colour).astype(np.float32)[course.astype(int)[:, None] % course_count, stone.astype(int) % count]
    canvas.pixels[:] = stones * brightness[..., None]


def paint_facade_atlas(seed: int) -> Image.Image:
    """Paint the atlas. `seed` selects the colours of plaster, woodwork and roofs."""
    rng = np.random.default_rng([seed, 3])
    walls = [
        options[(seed + seed // 4 * index) % len(options)]
        for index, options in enumerate((_WARM_PLASTERS, _COOL_PLASTERS, _PALE_PLASTERS))
    ]
    paints = np.roll(_PAINTS, -seed, axis=0)
    atlas = np.full((ATLAS_SIZE, ATLAS_SIZE, 3), 255, np.float32)

    def get_bay_canvas(bay: Bay) -> _Canvas:
        return _make_canvas(atlas, bay.region, BAY, bay.height)

    for house_type, wall in enumerate(walls):
        for bay in (FIRST_FLOORS[house_type], SECOND_FLOORS[house_type]):
            _paint_upper_floor(get_bay_canvas(bay), bay, house_type, wall, paints[1] * 1.25)
    for bay in (*SHOPS, GROUND_WINDOW, DOOR):
        _paint_ashlar(get_bay_canvas(bay))
    for bay, paint in zip(SHOPS, paints[::2], strict=True):
        _paint_shop(get_bay_canvas(bay), bay, paint, rng)
    get_bay_canvas(GROUND_WINDOW).paint_relief(
        -0.69, 0.69, GROUND_WINDOW.sill - 0.12, GROUND_WINDOW.head + 0.14, (250, 247, 240)
    )
    _paint_window(get_bay_canvas(GROUND_WINDOW), GROUND_WINDOW, 0.34)
    _paint_door(get_bay_canvas(DOOR))
    get_bay_canvas(DORMER).pixels[:] = TRIM
    _paint_window(get_bay_canvas(DORMER), DORMER, 0.0)
    _paint_courses(_make_canvas(atlas, QUOINS, STRIP, 1), STRIP, 8, (240, 236, 228), 0.015, 0.02, rng)
    _paint_courses(_make_canvas(atlas, ROOF, STRIP, 1), 0.25, 9, _ROOFS[seed % 3], 0.04, 0.07, rng)
    _paint_courses(_make_canvas(atlas, PAVEMENT, STRIP, 1), SLAB, 4, (200, 194, 184), 0.012, 0.028, rng)
    _paint_courses(_make_canvas(atlas, ROAD, STRIP, 1), SLAB / 4, 12, (226, 224, 222), 0.022, 0.06, rng)

    grain = np.tile(rng.normal(1, 0.014, (256, 256, 1)).astype(np.float32), (8, 8, 1))
    atlas[72:] *= grain[72:]
    return Image.fromarray(atlas.clip(0, 255, out=atlas).astype(np.uint8)[::-1])
