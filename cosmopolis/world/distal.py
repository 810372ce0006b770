"""A maze's four distal landmarks: tall columns outside the corridors that are visible above the walls."""

from bisect import bisect_left
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosmopolis.world.city import CLOSED, City

Shape = Literal["ball", "cube", "cone", "diamond"]

EYE_HEIGHT_FRACTION = 1.65 / 1.85
"""The eye height as a fraction of a maze's wall height."""

# East and north coordinates, as fractions of the layout's width and depth from its south-west corner.
_RELATIVE_POSITIONS = ((5 / 12, 1.25), (5 / 12, -0.25), (-2.5 / 12, 0.5), (11.45 / 12, 0.74))
_OUTSIDE_EAST = (14.5 / 12, 0.74)
_APPEARANCES: tuple[tuple[str, Shape, tuple[int, int, int]], ...] = (
    ("red ball", "ball", (220, 50, 20)),
    ("blue cube", "cube", (20, 60, 200)),
    ("yellow cone", "cone", (250, 215, 0)),
    ("green diamond", "diamond", (0, 160, 110)),
)


class DistalLandmark(NamedTuple):
    """A cylinder of `radius` from the ground to `height`, topped by a `shape` of width `size`. Lengths are in metres.

    Both have one flat colour, without lighting or haze, so that the rat's camera can segment them.
    """

    name: str
    shape: Shape
    colour: tuple[int, int, int]
    x: float
    y: float
    radius: float
    height: float
    size: float


def _compute_default_wall_height(city: City) -> float:
    return min(1.85, 2.5 * city.street_width)


def compute_wall_height(city: City) -> float:
    """Return a maze's wall height in metres: by default just above human eye height, or less for narrow corridors."""
    return city.wall_height or _compute_default_wall_height(city)


def compute_eye_height(city: City) -> float:
    """Return the default eye height in metres for `city`, used by cameras and by tracks without a head pose."""
    return EYE_HEIGHT_FRACTION * _compute_default_wall_height(city)


def _list_extent_points(city: City) -> NDArray[np.float64]:
    """Return the intersections, and the vertices of curves and open areas."""
    outlines = (*city.open_graph.curves, *(area.outline for area in city.areas))
    return np.array([*city.points, *chain.from_iterable(outlines)])


@lru_cache(maxsize=8)
def compute_distal_landmarks(city: City) -> tuple[DistalLandmark, ...]:
    """Return the north, south, west and east landmarks. In a town they are not rendered, but the rat uses them."""
    points = _list_extent_points(city)
    low, high = points.min(axis=0), points.max(axis=0)
    # Enlarge a small or narrow layout, so that no column is placed in a street.
    extent = np.maximum(high - low, max((high - low).max() / 2, 8 * city.street_width))
    corner = (low + high - extent) / 2
    positions = corner + extent * _RELATIVE_POSITIONS
    if not _is_between_corridors(city, *positions[3]):
        positions[3] = corner + extent * _OUTSIDE_EAST

    # From a centre line, the nearest wall occludes everything below this slope.
    wall_height = max(compute_wall_height(city), _compute_default_wall_height(city))
    slope = (wall_height - compute_eye_height(city)) / (city.street_width / 2)
    height = wall_height + 1.25 * slope * compute_max_node_distance(city, positions)
    radius = float(extent.max()) / 30
    return tuple(
        DistalLandmark(*appearance, x, y, radius, height, 4 * radius)
        for appearance, (x, y) in zip(_APPEARANCES, positions.tolist(), strict=True)
    )


def compute_max_node_distance(city: City, positions: ArrayLike) -> float:
    """Return the largest distance in metres from one of `positions` to an intersection, bend or corner."""
    return float(np.linalg.norm(np.asarray(positions)[:, None] - _list_extent_points(city), axis=2).max())


def _is_between_corridors(city: City, x: float, y: float) -> bool:
    """Return whether no intersection adjoins (x, y). Streets are ignored, so closing a corridor moves no landmark."""
    if not city.grid or city.areas:
        return False
    column, row = bisect_left(city.grid.columns, x), bisect_left(city.grid.rows, y)
    return bool((city.grid.nodes[max(column - 1, 0) : column + 1, max(row - 1, 0) : row + 1] == CLOSED).all())
