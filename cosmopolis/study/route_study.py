"""A route-memory study for any town, with matched routes whose size suits the town's streets."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from math import ceil
from string import Template

import numpy as np

from cosmopolis.errors import UserError
from cosmopolis.study.city_writer import format_string
from cosmopolis.world.city import City
from cosmopolis.world.route import Route
from cosmopolis.world.route_design import compute_route_metrics
from cosmopolis.world.route_generation import generate_routes

_SPEED = 2.0
_TIME_LIMIT_FACTOR = 3
_PREFERRED_ROUTE_LENGTH = 400.0
_MAX_TOTAL_LENGTH = 2200.0
"""The metres of all routes that one sitting can show and test in about 40 minutes."""
_MAX_LENGTH_RATIO = 1.15
_MIN_DETOUR = 1.2
_CANDIDATE_COUNT = 600


def format_route_study(city: City, name: str, seed: int) -> str:
    """Return study.toml for a Landmark and Probe experiment in `city`."""
    routes = compute_route_metrics(city, {f"r{n}": route for n, route in enumerate(_choose_routes(city, seed), 1)})
    template = (files("cosmopolis.assets") / "templates" / "route_study.toml").read_text(encoding="utf-8")
    return Template(template).substitute(
        name=format_string(name),
        speed=_SPEED,
        time_limit=60 * ceil(_TIME_LIMIT_FACTOR * max(route.length for route in routes) / _SPEED / 60),
        moves=routes[0].moves,
        turns=routes[0].turns,
        routes="\n".join(f'{r.route} = "{r.corners}"   # {r.length:.0f} m, detour {r.detour:.2f}' for r in routes),
    )


def _choose_routes(city: City, seed: int) -> list[Route]:
    """Return the routes of the first design whose lengths match within `_MAX_LENGTH_RATIO`."""
    for count, moves, turns, min_detour, length in _list_designs(float(np.median(city.street_lengths))):
        with suppress(UserError):  # The town has too few routes of this design.
            routes = generate_routes(city, count, moves, turns, seed, min_detour, length, _CANDIDATE_COUNT)
            lengths = [city.compute_path_length(route.path) for route in routes]
            if max(lengths) <= _MAX_LENGTH_RATIO * min(lengths):
                return routes
    longest_street = city.streets[int(np.argmax(city.street_lengths))]
    return [Route.from_path(city, longest_street), Route.from_path(city, longest_street[::-1])]


def _list_designs(median_street_length: float) -> Iterator[tuple[int, int, int, float, float | None]]:
    """Yield the count, moves, turns, least detour and length of routes, from the preferred design to the smallest."""
    preferred_moves = min(max(round(_PREFERRED_ROUTE_LENGTH / median_street_length), 5), 7)
    length = preferred_moves * median_street_length
    count = 8 if 8 * length <= _MAX_TOTAL_LENGTH else 4
    yield count, preferred_moves, (preferred_moves + 1) // 2, _MIN_DETOUR, length
    yield 4, 5, 3, 1.0, 5 * median_street_length
    yield 4, 4, 2, 1.0, None
    yield 2, 3, 1, 1.0, None
    yield 2, 2, 1, 1.0, None
