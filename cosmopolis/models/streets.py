"""Parameter-independent tables of a trial's streets and landmarks, by intersection and exit."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.models.parameters import Array
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import CLOSED, City
from cosmopolis.world.route import Route

Indices = NDArray[np.int64]
_COSINE_TOLERANCE = 1e-9
"""Cosines that differ by less are tied, and a smaller cosine is 0."""


def fill_closed_angles(angles: Array) -> Array:
    """Replace the NaN of each closed exit in `angles`, `[node, exit]`, by its compass direction on a grid."""
    return np.where(np.isnan(angles), 90.0 * np.arange(angles.shape[1]), angles)


def compute_unit_vectors(bearings: Array) -> Array:
    """Return (east, north) on a new last axis. Rounding makes the vectors of a grid exact."""
    return np.stack([np.sin(np.radians(bearings)), np.cos(np.radians(bearings))], axis=-1).round(15)


@lru_cache(maxsize=16)
def _tabulate_exit_vectors(city: City) -> Array:
    return compute_unit_vectors(fill_closed_angles(city.bearings))


@lru_cache(maxsize=16)
def tabulate_back_exits(city: City) -> Indices:
    """Return the neighbour's exit that reverses each move, by `[node, exit]`."""
    return city.find_exits(city.neighbours, np.arange(city.node_count)[:, None])


def compute_votes(city: City, route: Route, nodes: Indices) -> Array:
    """Compute f_i(a), `[node, exit, move]`: cos²Δ for the open street whose bearing is nearest to that of move i."""
    is_open = city.neighbours[nodes, :, None] != CLOSED
    cosines = _tabulate_exit_vectors(city)[nodes] @ compute_unit_vectors(np.array(route.bearings)).T * is_open
    is_nearest = (cosines >= cosines.max(axis=1, keepdims=True) - _COSINE_TOLERANCE) & (cosines >= _COSINE_TOLERANCE)
    votes = is_nearest * cosines**2 / np.maximum(is_nearest.sum(axis=1, keepdims=True), 1)
    is_true_street = (nodes[:, None, None] == route.path[:-1]) & (city.neighbours[nodes, :, None] == route.path[1:])
    return np.where(is_true_street.any(axis=1, keepdims=True), is_true_street, votes)


def compute_goal_cosines(trial: Trial, nodes: Indices) -> Array:
    """Compute cos θ between each exit and the straight line to the goal, `[node, exit]`. It is 0 at the goal."""
    to_goal = trial.target - trial.city.xy[nodes]
    to_goal /= np.maximum(np.hypot(*to_goal.T), 1e-12)[:, None]
    return np.einsum("nex,nx->ne", _tabulate_exit_vectors(trial.city)[nodes], to_goal)


def subtract_open_maximum(values: Array, is_open: NDArray[np.bool_]) -> Array:
    """Shift `[node, exit]` to a maximum of 0 over open exits, so that no exponential overflows. Closed ones are 0."""
    return np.where(is_open, values - np.where(is_open, values, -1e30).max(axis=1, keepdims=True), 0)


def locate_landmarks(trial: Trial) -> tuple[NDArray[np.bool_], Indices]:
    """For each intersection: whether it has a recognisable landmark, and that landmark's node in the movie, or -1."""
    node_count = trial.city.node_count  # An intersection is recognised by its first landmark.
    memorization, reproduction = trial.memorization[:node_count], trial.reproduction[:node_count]
    memorized_nodes = {landmark: node for node, landmark in enumerate(memorization) if landmark}
    nodes = [
        node if name and memorization[node] == name else memorized_nodes.get(name or "", -1)
        for node, name in enumerate(reproduction)
    ]
    return np.array([bool(memorized_nodes and name) for name in reproduction]), np.array(nodes)


def find_open_exits(trial: Trial, source_nodes: Indices, target_nodes: Indices) -> Indices:
    """Return the exit of each move. Raise UserError if no open street joins its two intersections."""
    matches = trial.city.neighbours[source_nodes] == target_nodes[:, None]
    if not matches.any(axis=1).all():
        raise UserError(
            f"A path in trial {trial.number} has consecutive intersections that are not "
            "neighbours. List every intersection on the path."
        )
    return matches.argmax(axis=1) if matches.size else np.zeros(0, dtype=np.int64)
