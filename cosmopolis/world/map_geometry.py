"""A city's shapes as lists and dictionaries."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cosmopolis.world.city import City


def list_points(points: ArrayLike) -> list[Any]:
    """Return `points` as nested lists, rounded to millimetres."""
    rounded: list[Any] = np.asarray(points).round(3).tolist()
    return rounded


def describe_city(city: City) -> dict[str, Any]:
    """Return the result of `describe_map`. Footprints are included only if participants see them."""
    footprints = city.footprints if city.buildings == "footprints" else ()
    return {
        "bounds": list(city.geometry.bounds),
        "walkable": [list_points(ring) for ring in city.geometry.walls],
        "buildings": [list_points(ring) for footprint in footprints for ring in (footprint.outline, *footprint.holes)],
        "intersections": [{"name": name, "point": point} for name, point in zip(city.names, city.points, strict=True)],
        "streets": [
            {"from": city.names[source], "to": city.names[target], "width": width, "points": list_points(polyline)}
            for (source, target), width, polyline in zip(city.streets, city.widths, city.polylines, strict=True)
        ],
        "attribution": city.attribution,
    }
