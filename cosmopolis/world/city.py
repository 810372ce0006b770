"""A city: a street graph with open areas, buildings and an appearance."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple, override

import numpy as np
from numpy.typing import NDArray

from cosmopolis.world.graph import CLOSED as CLOSED
from cosmopolis.world.graph import Point as Point
from cosmopolis.world.graph import StreetGraph

if TYPE_CHECKING:
    from cosmopolis.world.geometry import StreetGeometry

STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))
"""The (column, row) offset of each exit on a grid."""
CIRCLE_VERTEX_COUNT = 96
UNDESCRIBED_AREA = "undescribed"

Cell = tuple[int, int]


def format_cell_name(column: int, row: int) -> str:
    """Return the spreadsheet-style name of a zero-based grid position: (0, 0) is A1, and (26, 1) is AA2."""
    letters, remainder = "", column + 1
    while remainder:
        remainder, letter = divmod(remainder - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


@dataclass(frozen=True)
class Grid:
    """The layout of a city that is built from columns and rows. Its exits are north, east, south and west."""

    columns: tuple[float, ...]
    rows: tuple[float, ...]
    cells: tuple[Cell, ...] = field(repr=False)
    """The column and row of each node, in row-major order from the south-west."""

    @cached_property
    def nodes(self) -> NDArray[np.int64]:
        """The node index by `[column, row]`, or CLOSED."""
        nodes = np.full((len(self.columns), len(self.rows)), CLOSED)
        nodes[tuple(np.array(self.cells).T)] = np.arange(len(self.cells))
        return nodes


class Area(NamedTuple):
    """An open walkable area. `center` is the centroid, and `radius` is None unless the area is a circle."""

    name: str
    outline: tuple[Point, ...]
    center: Point
    radius: float | None = None

    @classmethod
    def from_circle(cls, name: str, center: Point, radius: float) -> Area:
        angles = np.linspace(0, 2 * np.pi, CIRCLE_VERTEX_COUNT, endpoint=False)
        # Rounding gives the same outline, and so the same study version, with every platform's sine and cosine.
        outline = (center + radius * np.column_stack([np.cos(angles), np.sin(angles)])).round(9) + 0.0
        return cls(name, tuple(map(tuple, outline.tolist())), center, radius)

    @classmethod
    def from_outline(cls, name: str, outline: tuple[Point, ...]) -> Area:
        import shapely

        centroid = shapely.Polygon(outline).centroid
        return cls(name, outline, (round(centroid.x, 9) + 0.0, round(centroid.y, 9) + 0.0))


class Footprint(NamedTuple):
    """A building's outline, its courtyards, and its height in metres."""

    outline: tuple[Point, ...]
    holes: tuple[tuple[Point, ...], ...]
    height: float


class LandmarkSite(NamedTuple):
    """The position of a landmark that is not the first of an intersection."""

    name: str
    nodes: tuple[int, ...]
    """Its intersection, or the two ends of its street."""
    position: Point
    center: Point
    """The point that it faces and stands for: the intersection's centre, or that of the street beside it."""


@dataclass(frozen=True, kw_only=True)
class City(StreetGraph):
    """Everything that city.toml describes."""

    grid: Grid | None = None
    areas: tuple[Area, ...] = field(default=(), repr=False)
    footprints: tuple[Footprint, ...] = field(default=(), repr=False)
    style: str = "town"
    seed: int = 0
    haze: float = 70.0
    """The visibility range in metres."""
    wall_height: float | None = None
    """The height of a maze's walls in metres, or None for the default."""
    buildings: str = "uniform"
    scene: str | None = None
    """The path of a glTF file, relative to the study directory, that replaces the generated buildings."""
    attribution: str = ""
    landmark_sites: tuple[LandmarkSite, ...] = field(default=(), repr=False)
    """They follow from the study's `[landmarks.place]`."""

    def __hash__(self) -> int:
        return self._hash

    @property
    def is_arena(self) -> bool:
        """Whether the city consists of open areas only. Its nodes are then named points."""
        return bool(self.areas) and not self.open_graph.streets

    @property
    def is_undescribed(self) -> bool:
        """Whether the city is only the open area that an import put around tracks of unknown surroundings."""
        return self.is_arena and self.areas[0].name == UNDESCRIBED_AREA

    @cached_property
    def site_names(self) -> tuple[str, ...]:
        """The name of each entry of a landmark layout: the intersections, and then `landmark_sites`."""
        return self.names + tuple(site.name for site in self.landmark_sites)

    def get_site_nodes(self, site_index: int) -> tuple[int, ...]:
        """Return the intersection of a layout's entry, or the two ends of its street."""
        is_node = site_index < self.node_count
        return (site_index,) if is_node else self.landmark_sites[site_index - self.node_count].nodes

    @cached_property
    def site_centers(self) -> tuple[Point, ...]:
        """The point that each entry of a landmark layout stands for."""
        return self.points + tuple(site.center for site in self.landmark_sites)

    @cached_property
    def site_xy(self) -> NDArray[np.float64]:
        """`site_centers` as an array."""
        return np.array(self.site_centers, dtype=float)

    @cached_property
    def geometry(self) -> StreetGeometry:
        # A task may shorten the haze within a sitting, and that must not rebuild the geometry.
        return _get_shared_geometry(self if self.haze == City.haze else replace(self, haze=City.haze))

    def find_junction_node(self, x: float, y: float) -> int | None:
        """Return the node whose junction area contains (x, y), or None."""
        return self.geometry.junction_index.find_node(x, y)

    @override
    def _suggest_node_names(self, name: str) -> str:
        if not self.grid:
            return super()._suggest_node_names(name)
        last_name = format_cell_name(len(self.grid.columns) - 1, len(self.grid.rows) - 1)
        return f"Each is a '+' of its map, from A1 (bottom left) to {last_name}."


@lru_cache(maxsize=16)
def _get_shared_geometry(city: City) -> StreetGeometry:
    """Equal cities, such as those of a study's recordings, share one geometry."""
    from cosmopolis.world.geometry import StreetGeometry

    return StreetGeometry(city)
