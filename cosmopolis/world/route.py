"""Routes through the city, and the names of moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cosmopolis.errors import UserError
from cosmopolis.world.city import CLOSED, City
from cosmopolis.world.polyline import wrap_angle

ACTIONS = ("up", "right", "down", "left")
"""Moves in the route's fixed frame: `up` is the bearing of its first street, and the rest follow clockwise."""
TURNS = ("straight", "right", "back", "left")
"""Moves relative to the body."""
MAX_STRAIGHT_ANGLE = 45.0
"""The largest turn angle in degrees that counts as straight."""
MAX_MOVES = 500


def compute_quadrant(angle: ArrayLike) -> Any:
    """Return the nearest multiple of 90° as 0 to 3, for a scalar or an array. A tie goes to the smaller rotation."""
    wrapped = wrap_angle(angle)
    return (np.sign(wrapped) * np.ceil(np.abs(wrapped) / 90 - 0.5)).astype(np.int64) % 4


def classify_turn(turn_angle: ArrayLike) -> Any:
    """Return the index in TURNS, for a scalar or an array. Only a U-turn, at exactly 180°, is `back`."""
    wrapped = wrap_angle(turn_angle)
    return (np.abs(wrapped) > MAX_STRAIGHT_ANGLE) * (2 - np.sign(wrapped).astype(np.int64) * (wrapped != 180))


@dataclass(frozen=True)
class Route:
    path: tuple[int, ...]
    """Every node of the route, from the start to the goal."""
    exits: tuple[int, ...]
    """The exit index of each move."""
    bearings: tuple[float, ...]
    """The direction of each move from node to node, in degrees."""
    turn_angles: tuple[float, ...]
    """The turn at each node between the start and the goal, in degrees. Clockwise is positive."""

    @classmethod
    def from_path(cls, city: City, path: Sequence[int]) -> Route:
        """Create the route along `path`, a sequence of adjacent nodes."""
        nodes = np.array(path, dtype=np.int64)
        exits = city.find_exits(nodes[:-1], nodes[1:])
        bearings = city.open_graph.bearings[nodes[:-1], exits]
        turn_angles = city.compute_turn_angles(nodes[:-2], nodes[1:-1], nodes[2:])
        return cls(*(tuple(values.tolist()) for values in (nodes, exits, bearings, turn_angles)))

    @property
    def turn_count(self) -> int:
        """The number of nodes at which the route does not go straight."""
        return int(np.count_nonzero(classify_turn(self.turn_angles)))

    @property
    def corners(self) -> tuple[int, ...]:
        """The start, each node whose turn angle is not 0, and the goal."""
        return (self.path[0], *compress(self.path[1:], self.turn_angles), self.path[-1])

    def format_corners(self, city: City) -> str:
        """Return the route in the format of study.toml: its corners on a grid, and otherwise every node."""
        return " ".join(city.names[node] for node in (self.corners if city.grid else self.path))


def parse_route(city: City, text: str) -> Route:
    """Parse intersection names such as "A1 A2 C2". On a grid, those inside a straight leg may be omitted."""
    waypoints = [city.get_node_index(name) for name in text.replace(",", " ").replace(";", " ").split()]
    if len(waypoints) < 2:
        raise UserError(f'a route needs at least a start and a goal, such as "A1 A2 C2", got {text!r}.')
    path = waypoints[:1]
    for source_node, target_node in pairwise(waypoints):
        if source_node == target_node:
            raise UserError(f"{city.names[source_node]} is named twice in a row. Remove the duplicate.")
        path += (_trace_grid_leg if city.grid else _trace_street_leg)(city, source_node, target_node)
        if len(path) > MAX_MOVES + 1:
            raise UserError(
                f"a route must have at most {MAX_MOVES} moves, got {len(path) - 1} by {city.names[target_node]}. "
                "Shorten it."
            )
    return Route.from_path(city, path)


def _trace_street_leg(city: City, source_node: int, target_node: int) -> list[int]:
    if city.get_exit(source_node, target_node) != CLOSED:
        return [target_node]
    source_name = city.names[source_node]
    if city.is_arena:
        raise UserError("a route follows streets, and this city has only open areas.")
    neighbours = ", ".join(city.names[node] for node in city.neighbours[source_node] if node != CLOSED)
    raise UserError(
        f"no street joins {source_name} and {city.names[target_node]}. List every intersection that the route passes: "
        f"the streets of {source_name} lead to {neighbours}."
    )


def _trace_grid_leg(city: City, source_node: int, target_node: int) -> list[int]:
    """Return the nodes after `source_node` on the straight line to `target_node`."""
    leg = f"{city.names[source_node]} to {city.names[target_node]}"
    east, north = city.xy[target_node] - city.xy[source_node]
    if east and north:
        raise UserError(f"{leg} is not a straight line: name the corner between them.")
    exit_index, path = (1 if east > 0 else 3) if east else (0 if north > 0 else 2), [source_node]
    while path[-1] != target_node:
        if (next_node := city.neighbours.item(path[-1], exit_index)) == CLOSED:
            raise UserError(f"no street runs straight from {leg}: it ends at {city.names[path[-1]]}.")
        path.append(next_node)
    return path[1:]
