"""Edit routes and closed streets in the parsed values of study.toml, which need not be valid."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, pairwise
from typing import Any, NamedTuple

from cosmopolis.errors import UserError
from cosmopolis.study.blocks import list_variables
from cosmopolis.study.config_errors import KeyPath
from cosmopolis.study.value_edits import find_key, get_value, set_value
from cosmopolis.world import route_generation
from cosmopolis.world.city import City
from cosmopolis.world.route import Route, parse_route

type Values = dict[str, Any]


class ClosureList(NamedTuple):
    """A key that can close streets."""

    label: str
    path: KeyPath


def parse_valid_routes(values: Values, city: City) -> dict[str, Route]:
    routes = {}
    for name, text in get_value(values, ("routes",), dict).items():
        with suppress(UserError):
            routes[name] = parse_route(city, str(text))
    return routes


def extend_route(values: Values, city: City, name: str, end: str, start: str | None = None) -> Any:
    """Continue the route `name` to `end`, or begin it at `start`. If it already ends there, remove its last move."""
    text = str(get_value(values, ("routes", name)))
    path = [city.get_node_index(start)] if start else list(parse_route(city, text).path)
    if (end_node := city.get_node_index(end)) == path[-1]:
        path.pop()
    else:
        try:
            path += parse_route(city, f"{city.names[path[-1]]} {end}").path[1:]
        except UserError:
            path += city.find_shortest_path(path[-1], end_node)[1:]
    return set_value(values, ("routes", name), Route.from_path(city, path).format_corners(city) if path[1:] else "")


def add_matched_routes(values: Values, city: City, replace: bool = False, **design: Any) -> Any:
    """Add the routes of `generate_routes(city, **design)`, named r1, r2 and so on. `replace` removes the others."""
    routes = {} if replace else dict(get_value(values, ("routes",), dict))
    for route in route_generation.generate_routes(city, **design):
        routes[next(f"r{n}" for n in count(1) if find_key(routes, f"r{n}") not in routes)] = route.format_corners(city)
    return set_value(values, ("routes",), routes)


def expand_routes(values: Values, city: City) -> Any:
    """Write each valid route with every intersection, as a city that is not a grid requires."""
    for name, route in parse_valid_routes(values, city).items():
        values = set_value(values, ("routes", name), " ".join(city.names[node] for node in route.path))
    return values


def list_closure_lists(values: Values, task_names: set[str]) -> Iterator[ClosureList]:
    """Yield each maze block, each task in `task_names`, and each row from which such a task takes `closed`."""
    for index, _ in enumerate(get_value(values, ("maze", "blocks"), list)):
        yield ClosureList(f"Maze block {index + 1}", ("maze", "blocks", index, "closed"))
    for block_index, block in enumerate(get_value(values, ("blocks",), list)):
        block_name, block_path = get_value(block, ("name",), str), ("blocks", block_index)
        for task_index, task in enumerate(get_value(block, ("tasks",), list)):
            task_name, closed = get_value(task, ("task",), str).lower(), get_value(task, ("closed",))
            if task_name not in task_names:
                continue
            if not (isinstance(closed, str) and (columns := list_variables(closed))):
                label = f"{block_name}: task {task_index + 1}, {task_name}"
                yield ClosureList(label, (*block_path, "tasks", task_index, "closed"))
                continue
            for row_index, _ in enumerate(get_value(block, ("trials",), list)):
                yield ClosureList(f"{block_name}: row {row_index + 1}", (*block_path, "trials", row_index, *columns))


def _list_corridors(values: Values, path: KeyPath) -> list[Any]:
    value = get_value(values, path)
    return value if isinstance(value, list) else [value] if value else []


def _list_corridor_streets(city: City, corridor: Any) -> list[set[str]]:
    with suppress(UserError):
        return [{city.names[node] for node in pair} for pair in pairwise(parse_route(city, str(corridor)).path)]
    return []


def list_closed_streets(values: Values, city: City, path: KeyPath) -> list[list[str]]:
    """Return the two names of each street that the key at `path` closes."""
    return [sorted(ends) for text in _list_corridors(values, path) for ends in _list_corridor_streets(city, text)]


def toggle_closure(values: Values, city: City, path: KeyPath, source: str, target: str) -> Any:
    """Close the street between `source` and `target` in the key at `path`, or open it if it is closed."""
    old_corridors, corridors = _list_corridors(values, path), list[Any]()
    for corridor in old_corridors:
        streets = _list_corridor_streets(city, corridor)
        others = [" ".join(sorted(ends)) for ends in streets if ends != {source, target}]
        corridors += [corridor] if len(others) == len(streets) else others
    return set_value(values, path, [*corridors, f"{source} {target}"] if corridors == old_corridors else corridors)
