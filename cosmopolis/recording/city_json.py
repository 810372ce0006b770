"""The JSON form of a city. Its keys are part of the recording format, whatever `City` calls its fields."""

import json
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ValidationInfo, field_validator

from cosmopolis.world.city import Area, City, Footprint, Grid, LandmarkSite, Point
from cosmopolis.world.explicit import assemble_city
from cosmopolis.world.street_map import assemble_grid_city

_OPTIONAL_KEYS = ("areas", "footprints", "wall_height", "buildings", "scene", "attribution", "landmark_sites")


class _StoredCity(BaseModel, defer_build=True):
    """A grid has `columns`, `rows` and `cells`; any other city has `names`, `points`, `widths` and `curves`."""

    street_width: float
    columns: tuple[float, ...] = ()
    rows: tuple[float, ...] = ()
    cells: tuple[tuple[int, int], ...] = ()
    names: tuple[str, ...] = ()
    points: tuple[Point, ...] = ()
    streets: tuple[tuple[int, int], ...]
    widths: tuple[float, ...] = ()
    curves: tuple[tuple[Point, ...], ...] = ()
    closed: tuple[tuple[int, int], ...] = ()
    style: str
    seed: int
    haze: float
    areas: tuple[Area, ...] = ()
    footprints: tuple[Footprint, ...] = ()
    wall_height: float | None = None
    buildings: str = "uniform"
    scene: str | None = None
    attribution: str = ""
    landmark_sites: tuple[LandmarkSite, ...] = ()

    @field_validator("cells")
    @classmethod
    def _check_cells(cls, cells: tuple[tuple[int, int], ...], info: ValidationInfo) -> tuple[tuple[int, int], ...]:
        column_count, row_count = (len(info.data.get(key, ())) for key in ("columns", "rows"))
        if any(column >= column_count or row >= row_count for column, row in cells):
            raise ValueError(f"a cell lies outside the {column_count} columns and {row_count} rows")
        return cells


def serialize_city(city: City) -> dict[str, Any]:
    """Return the stored values. Those at their default are omitted, so that a new key changes no study version."""
    graph = city.open_graph
    values = {key: getattr(graph, key) for key in ("street_width", "streets", "style", "seed", "haze", *_OPTIONAL_KEYS)}
    if graph.grid:
        values |= {"columns": graph.grid.columns, "rows": graph.grid.rows, "cells": graph.grid.cells}
    else:
        values |= {key: getattr(graph, key) for key in ("names", "points", "widths", "curves")}
    values["closed"] = sorted(set(graph.streets) - set(city.streets))
    return _StoredCity.model_validate(values).model_dump(mode="json", exclude_defaults=True)


@lru_cache(maxsize=32)
def encode_city(city: City) -> str:
    """Return the JSON text that is stored for `city`."""
    return json.dumps(serialize_city(city))


@lru_cache(maxsize=32)
def decode_city(description: str) -> City:
    """Return the stored city. The cache makes the recordings of a study share one, and so one table of distances."""
    stored = _StoredCity.model_validate_json(description)
    attributes = {key: getattr(stored, key) for key in ("style", "seed", "haze", *_OPTIONAL_KEYS)}
    if stored.cells:
        grid = Grid(stored.columns, stored.rows, stored.cells)
        city = assemble_grid_city(stored.street_width, grid, stored.streets, **attributes)
    else:
        graph = stored.names, stored.points, stored.streets, stored.widths, stored.curves
        city = assemble_city(stored.street_width, *graph, **attributes)
    return city.close_streets(stored.closed)
