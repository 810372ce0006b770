"""Locations in task parameters: an intersection's name, a landmark's name, or `[x, y]`."""

from math import dist, isfinite
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from cosmopolis.errors import UserError, suggest
from cosmopolis.labels import normalize_label
from cosmopolis.world.city import City, Point
from cosmopolis.world.landmarks import Layout


def _validate_location(value: Any) -> Any:
    value = str(value) if type(value) is int else value
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    if isinstance(value, str) or (is_pair and all(type(item) in (int, float) and isfinite(item) for item in value)):
        return value
    raise ValueError(f"a location is the name of an intersection or landmark, or [x, y] in metres, got {value!r}")


LocationValue = Annotated[str | tuple[float, float], BeforeValidator(_validate_location)]
"""The type of a task parameter that holds a location."""


class Location(NamedTuple):
    name: str
    """The name of the intersection or of the landmark's site, or the coordinates as text."""
    point: Point
    node: int
    """The index of the intersection; for coordinates, of the nearest."""
    landmark: str | None
    """The landmark that represents the location to participants."""


def get_site_location(city: City, layout: Layout, site_index: int) -> Location:
    """Return the location of the entry `site_index` of `layout`."""
    point = city.site_centers[site_index]
    node = min(city.get_site_nodes(site_index), key=lambda node: dist(city.points[node], point))
    return Location(city.site_names[site_index], point, node, layout[site_index])


def resolve_location(city: City, layout: Layout, value: LocationValue) -> Location:
    """Return the location that `value` denotes, or raise UserError. An intersection's name takes precedence."""
    if not isinstance(value, str):
        x, y = value
        return Location(f"[{x:g}, {y:g}]", (x, y), city.find_nearest_node(x, y), None)
    key = normalize_label(value)
    for names in (city.names, layout):
        sites = [index for index, name in enumerate(names) if name and normalize_label(name) == key]
        if len(sites) == 1:
            return get_site_location(city, layout, sites[0])
        if sites:
            site_names = " and ".join(city.site_names[index] for index in sites)
            raise UserError(f"the landmark '{value}' stands at {site_names}. Name the intersection instead.")
    hint = suggest(value, [*city.names, *filter(None, layout)])
    raise UserError(f"'{value}' is neither an intersection nor a landmark of the town. {hint}")
