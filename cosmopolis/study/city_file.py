"""The schema of city.toml."""

import re
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from cosmopolis.errors import Problem, UserError, collect_errors
from cosmopolis.study.config_model import ConfigModel, InvalidKeyError
from cosmopolis.study.toml_file import TomlDocument
from cosmopolis.world.city import Area, City, Footprint, Point
from cosmopolis.world.explicit import StreetSpec, build_explicit_city
from cosmopolis.world.street_map import build_city

MAX_CITY_FILE_BYTES = 20_000_000
MAX_GRID_LINES = 101
MAX_FOOTPRINT_COUNT = 50_000
MAX_AREA_COUNT = 100
MAX_OUTLINE_POINTS = 1000
_NAME_PATTERN = r"\w[\w-]{0,39}"


def _validate_point_length(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2 or bool in map(type, value):
        raise ValueError(f"a point is two numbers in metres, [x, y], got {str(value)[:60]}")
    return value


def _validate_ring_length(points: tuple[Point, ...]) -> tuple[Point, ...]:
    if len(set(points)) < 3:
        raise ValueError(f"an outline needs at least 3 different points, got {len(set(points))}")
    return points


def _expand_street(value: Any) -> Any:
    return value if isinstance(value, dict) else {"path": value}


Coordinate = Annotated[float, Field(ge=-100_000, le=100_000)]
GridCoordinates = Annotated[tuple[Coordinate, ...], Field(min_length=1, max_length=MAX_GRID_LINES)]
Position = Annotated[tuple[Coordinate, Coordinate], BeforeValidator(_validate_point_length)]
Ring = Annotated[tuple[Position, ...], AfterValidator(_validate_ring_length)]


class StreetTable(ConfigModel):
    """A chain of streets. A text alone is short for a table that has only `path`."""

    path: str = Field(description="Names of intersections, separated by spaces. A street joins each to the next.")
    width: float | None = Field(
        None, ge=0.01, le=100, description="The width of these streets in metres, instead of `street_width`."
    )
    via: tuple[Position, ...] = Field(
        (),
        max_length=MAX_OUTLINE_POINTS,
        description="The points [x, y] through which a curved street runs, in order. `path` then has two names, which "
        "are the same for a loop.",
    )

    @property
    def node_names(self) -> list[str]:
        return self.path.replace(",", " ").replace(";", " ").split()

    @model_validator(mode="after")
    def _validate_path(self) -> Self:
        if len(self.node_names) < 2:
            raise ValueError(f'a street needs at least two intersections, such as "A B", got {self.path!r}')
        if self.via and len(self.node_names) > 2:
            raise InvalidKeyError("via", f"it describes one street, so 'path' must have two names, got {self.path!r}")
        return self


class AreaTable(ConfigModel):
    """An open area, such as a square or an arena: a polygon or a circle."""

    outline: Ring | None = Field(
        None, max_length=MAX_OUTLINE_POINTS, description="The corners [x, y] of a polygon, in order around it."
    )
    center: Position | None = Field(None, description="The centre [x, y] of a circle, in metres.")
    radius: float | None = Field(None, ge=0.01, le=10_000, description="The radius of a circle, in metres.")

    @model_validator(mode="after")
    def _validate_shape(self) -> Self:
        import shapely

        if (self.center is None, self.radius is None) != (self.outline is not None,) * 2:
            raise ValueError("give either 'outline', or both 'center' and 'radius'")
        if self.outline and not (polygon := shapely.Polygon(self.outline)).is_valid:
            reason = shapely.is_valid_reason(polygon)
            raise InvalidKeyError("outline", f"its edges cross or overlap: {reason}. List the corners in order")
        return self

    def make_area(self, name: str) -> Area:
        if self.center and self.radius:
            return Area.from_circle(name, self.center, self.radius)
        return Area.from_outline(name, self.outline or ())


class FootprintTable(ConfigModel):
    """A building. Any part of it that stands on a street or an area is left out."""

    outline: Ring = Field(description="The corners [x, y] of the outer wall, in order around it.")
    holes: tuple[Ring, ...] = Field((), description="The outline of each courtyard.")
    height: float = Field(10.0, gt=0, le=1000, description="The height in metres.")


class CityFile(ConfigModel):
    """The streets, open areas and appearance. Write a grid with `columns` and `rows`, and any other city with
    `[intersections]` and `streets`."""

    street_width: float = Field(
        6.0, gt=0, le=100, description="The width in metres of every street that has no `width` of its own."
    )
    columns: GridCoordinates | None = Field(
        None,
        description="The x coordinate of each north-south street of a grid, in metres, from west to east. Each exceeds "
        "the previous one by more than `street_width`.",
    )
    rows: GridCoordinates | None = Field(
        None,
        description="The y coordinate of each east-west street of a grid, in metres, from south to north. Each exceeds "
        "the previous one by more than `street_width`.",
    )
    map: str | None = Field(
        None,
        description="A text drawing of a grid with north at the top, in which `+` is an intersection and `-` and `|` "
        "are streets. Without it the grid is full.",
    )
    intersections: dict[str, Position] = Field(
        {},
        description="The position [x, y] of each intersection in metres, by name. A name has letters, digits, `_` and "
        "`-`. In an arena these are named points for starts, goals and objects.",
    )
    streets: tuple[
        Annotated[StreetTable, BeforeValidator(_expand_street, json_schema_input_type=str | StreetTable)], ...
    ] = Field((), description='Chains of intersections, such as "A B C", or tables that add a width or a curve.')
    areas: dict[str, AreaTable] = Field(
        {},
        max_length=MAX_AREA_COUNT,
        description="Open areas by name. A city that has areas and no streets is an arena.",
    )
    footprints: tuple[FootprintTable, ...] = Field(
        (), max_length=MAX_FOOTPRINT_COUNT, description='The buildings that `buildings = "footprints"` shows.'
    )
    buildings: Literal["uniform", "footprints"] = Field(
        "uniform",
        description="Uniform houses line every street and give no cue to location. `footprints` shows each building "
        "with its own outline and height, which a Probe Trial does not remove.",
    )
    scene: str | None = Field(
        None,
        description="A glTF file in the study directory that replaces the generated buildings and ground. The streets "
        "and areas still bound the walk.",
    )
    style: Literal["town", "maze"] = Field(
        "town", description="A town has houses. A maze has plain walls that end just above eye height."
    )
    wall_height: float | None = Field(
        None, gt=0, le=100, description='The height of the walls in metres, in an arena or with `style = "maze"`.'
    )
    seed: int = Field(0, ge=0, description="The random seed for the colours of plaster, woodwork and roofs.")
    haze: float = Field(
        70.0,
        ge=10,
        le=500,
        description="The distance in metres beyond which nothing is visible. The first fifth of it is clear.",
    )
    attribution: str = Field(
        "", max_length=300, description="A credit or licence notice, which maps, reports and exports show."
    )

    @field_validator("columns", "rows")
    @classmethod
    def _validate_spacing(cls, coordinates: tuple[float, ...] | None, info: ValidationInfo) -> tuple[float, ...] | None:
        street_width = info.data.get("street_width", 0)
        for previous, current in pairwise(coordinates or ()):
            if current - previous <= street_width:
                raise ValueError(
                    f"{current:g} follows {previous:g}, but each must exceed the previous one by more than "
                    f"street_width ({street_width:g})"
                )
        return coordinates

    @field_validator("intersections", mode="before")
    @classmethod
    def _reject_misplaced_keys(cls, values: Any) -> Any:
        for name, value in values.items() if isinstance(values, dict) else ():
            is_point = isinstance(value, list | tuple) and all(isinstance(item, int | float) for item in value)
            if name in cls.model_fields and not is_point:
                raise InvalidKeyError(name, "this is not an intersection. Move it above the first [table] of the file")
        return values

    @field_validator("intersections", "areas")
    @classmethod
    def _validate_names(cls, values: dict[str, Any]) -> dict[str, Any]:
        for name in values:
            if not re.fullmatch(_NAME_PATTERN, name):
                raise ValueError(f"a name has 1 to 40 letters, digits, '_' or '-', and no space, got {name[:60]!r}")
        return values

    @model_validator(mode="after")
    def _validate_form(self) -> Self:
        if self.columns or self.rows or self.map is not None:
            if key := next((key for key in ("intersections", "streets") if getattr(self, key)), None):
                raise InvalidKeyError(key, "a grid gets these from 'columns', 'rows' and 'map'. Use one form only")
            if key := next((key for key in ("columns", "rows") if not getattr(self, key)), None):
                raise InvalidKeyError(key, "this key is required")
        elif not self.streets and not self.areas:
            raise InvalidKeyError(
                "streets", "give 'streets' and [intersections], or 'columns' and 'rows' for a grid, or [areas]"
            )
        if self.buildings == "footprints" and not self.footprints:
            raise InvalidKeyError("buildings", "it is 'footprints', but the file has none. Add them, or use 'uniform'")
        if self.buildings == "footprints" and self.style == "maze":
            raise InvalidKeyError("buildings", "a maze has no buildings. Use 'uniform', or style = 'town'")
        if self.wall_height and self.style != "maze" and (self.streets or self.columns):
            raise InvalidKeyError("wall_height", "it applies only to an arena, and with style = 'maze'. Remove it")
        if self.scene is not None and not self.scene.strip().lower().endswith((".glb", ".gltf")):
            raise InvalidKeyError("scene", f"it must name a .glb or .gltf file, got {self.scene!r}")
        return self


@lru_cache(maxsize=2)
def load_city(document: TomlDocument) -> City:
    """Validate the document and build its city, or raise UserError. Documents are cached by identity."""
    file = document.validate_as(CityFile)
    problems: list[Problem] = []
    with collect_errors(problems, file=document.file_name):
        return _build_from_file(file)
    raise UserError(*problems)


def _build_from_file(file: CityFile) -> City:
    attributes = {key: getattr(file, key) for key in ("style", "seed", "haze", "wall_height", "buildings")} | {
        "areas": tuple(table.make_area(name) for name, table in file.areas.items()),
        "footprints": tuple(Footprint(table.outline, table.holes, table.height) for table in file.footprints),
        "scene": file.scene and PurePosixPath(file.scene.strip().replace("\\", "/")).as_posix(),
        "attribution": " ".join(file.attribution.split()),
    }
    if file.columns and file.rows:
        return build_city(file.street_width, file.columns, file.rows, file.map, **attributes)
    streets = [
        StreetSpec(source, target, table.width, table.via)
        for table in file.streets
        for source, target in pairwise(table.node_names)
    ]
    return build_explicit_city(file.street_width, file.intersections, streets, **attributes)
