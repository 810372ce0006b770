"""Compute the parameter-independent cue arrays for each decision."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cosmopolis.measures.paths import compute_actions
from cosmopolis.models.family import Model
from cosmopolis.models.parameters import Array
from cosmopolis.models.streets import (
    Indices,
    compute_goal_cosines,
    compute_votes,
    fill_closed_angles,
    locate_landmarks,
    subtract_open_maximum,
)
from cosmopolis.study.trial import CHOICE_TASK, Trial
from cosmopolis.world.city import CLOSED
from cosmopolis.world.route import classify_turn, compute_quadrant

NO_ACTION = 4
"""The value of a previous action before the first move and after a gap in the track."""
BIAS_PARAMETERS = ("k", "d", "u")
"""The parameters that multiply a cue in the exponent of P(a), in the order of the features of the cue `bias`."""
Cues = dict[str, Array]
"""Each array is indexed [exit, feature, decision]. An axis along which a cue is constant has length 1."""


@dataclass(frozen=True)
class DecisionStates:
    """The navigator's state before each of a batch of decisions. Each array has one entry for each decision."""

    node: Indices
    """The index of the current intersection."""
    back_exit: Indices
    """The exit that reverses the last move, or CLOSED before the first move and after a gap."""
    history: Indices
    """The actions of the previous moves, `[decision, lag]`, most recent first."""
    step: Indices
    """The number of earlier decisions in the attempt."""
    viewings: Indices
    """N, the number of completed viewings of the route."""


class CueExtractor:
    """Computes one model's cues for all trials that have the same city, route, goal and landmarks."""

    def __init__(self, trial: Trial, model: Model) -> None:
        self.trial, self.model, self.city = trial, model, trial.city
        self.is_open = self.city.neighbours != CLOSED
        self.path = np.array(trial.route.path[:-1] if trial.route else (), dtype=int)
        self.has_landmark, self._memorized_nodes = locate_landmarks(trial)
        self._nodes, self._exits = np.arange(self.city.node_count), np.arange(self.city.exit_count)[:, None]

    @cached_property
    def actions(self) -> Indices:
        """`[node, exit]`: the quadrant of each exit in the route's frame."""
        return compute_actions(self.city, self.trial.route, self._nodes[:, None], self._exits.T)

    @cached_property
    def _votes(self) -> Array:
        assert self.trial.route
        return compute_votes(self.city, self.trial.route, self._nodes)

    @cached_property
    def _landmark_tables(self) -> tuple[Array, Array]:
        """For the place of each node's landmark: the route's departure count, and n(l, a) / n(l) by `[exit, node]`."""
        is_departure = (self._memorized_nodes[:, None] == self.path) & self.has_landmark[:, None]
        counts = is_departure.sum(axis=1)
        return counts, np.einsum("nem,nm->en", self._votes, is_departure) / np.maximum(counts, 1)

    def compute_cues(self, states: DecisionStates) -> Cues:
        """Compute the cues that the model uses, for each decision in `states`."""
        model = self.model
        cues: dict[str, NDArray] = {"open": self.is_open.T[:, None, states.node]}
        if self.trial.task == CHOICE_TASK:  # The street of arrival is not offered.
            cues["open"] = cues["open"] & (states.back_exit != self._exits)[:, None]
        if bias_names := [name for name in BIAS_PARAMETERS if name in model.free]:
            cues["bias"] = np.stack([self._compute_bias_cue(name, states) for name in bias_names], axis=1)
        if model.memory != "none":
            has_landmark, (counts, landmark_frequencies) = self.has_landmark[states.node], self._landmark_tables
            route_frequencies, route_masses = (
                self._compute_turn_frequencies(states)
                if model.memory == "turns"
                else self._compute_route_frequencies(states)
            )
            if "r" not in model.free:
                # With r = 1 the route term is unused at a landmark. A constant there lets more decisions be
                # deduplicated.
                route_frequencies[..., has_landmark] = route_masses[..., has_landmark] = 0
                route_masses[:, 0, has_landmark] = 1
            cues |= {
                "landmark": has_landmark[None, None],
                "viewings": states.viewings[None, None],
                "landmark_count": (counts[states.node] * states.viewings)[None, None],
                "landmark_frequencies": landmark_frequencies[:, None, states.node],
                "route_frequencies": route_frequencies,
                "route_masses": route_masses,
            }
        if model.rule:
            cues |= self._compute_rule_cues(states)
        return {name: cue.astype(float, copy=False) for name, cue in cues.items()}

    def _compute_bias_cue(self, name: str, states: DecisionStates) -> Array:
        """Compute the cue `[exit, decision]` that the parameter `name` (k, d or u) multiplies in the exponent."""
        if name == "u":
            return (states.back_exit == self._exits).astype(float)
        return (self._cosine_bias if name == "k" else self._detour_bias).take(states.node, axis=1)

    @cached_property
    def _cosine_bias(self) -> Array:
        return subtract_open_maximum(compute_goal_cosines(self.trial, self._nodes), self.is_open).T

    @cached_property
    def _detour_bias(self) -> Array:
        return subtract_open_maximum(-self._detours, self.is_open).T

    @cached_property
    def _detours(self) -> Array:
        """(street length + D(next) − D(here)) / mean street length; 0 if closed or the goal is unreachable."""
        assert self.trial.goal is not None
        city, distances = self.city, self.city.get_distances_to(self.trial.goal)
        with np.errstate(invalid="ignore"):
            detours = city.lengths + distances[city.neighbours] - distances[:, None]
        return np.where(np.isfinite(detours), detours, 0) / city.street_lengths.mean()

    @cached_property
    def _turn_table(self) -> Indices:
        """The index in TURNS by `[exit, node, back exit]`. A last column, for CLOSED, faces along the route's start."""
        headings, route = fill_closed_angles(self.city.open_graph.headings), self.trial.route
        initial_heading = headings[route.path[0], route.exits[0]] if route else 0.0
        facing = np.column_stack([headings + 180, np.full(len(headings), initial_heading)])
        return classify_turn(headings.T[:, :, None] - facing)

    def _classify_turns(self, states: DecisionStates) -> Indices:
        """Return each exit's index in TURNS, `[exit, decision]`. It is -1 after a gap, and at a start with no route."""
        is_known = (states.back_exit != CLOSED) | ((states.step == 0) & bool(self.trial.route))
        return np.where(is_known, self._turn_table[:, states.node, states.back_exit], -1)

    def _compute_turn_frequencies(self, states: DecisionStates) -> tuple[Array, Array]:
        """Share one vote among the streets with the route's t-th body turn. Past its end or after a gap, give 1/4."""
        assert self.trial.route
        route_turns, turns = classify_turn([0, *self.trial.route.turn_angles]), self._classify_turns(states)
        matches = (turns == route_turns.take(states.step, mode="clip")) & self.is_open.T[:, states.node]
        is_known = (states.step < len(route_turns)) & (turns[0] >= 0)
        frequencies = np.where(is_known, matches / np.maximum(matches.sum(axis=0), 1), 0.25)
        return frequencies[:, None], np.ones((1, 1, len(is_known)))

    def _compute_route_frequencies(self, states: DecisionStates) -> tuple[Array, Array]:
        """Compute Σ n(l_i, a) / n(l_i) over the route's departures in each departure class, and the class's size.

        A class is (number of departures from l_i, whether its shape differs, mismatches). Departures in one class have
        the same belief and the same denominator in Laplace's law, so the cost of a decision is independent of the
        route's length.
        """
        assert self.trial.route
        order, uses_shape = self.model.order, "g" in self.model.free
        state_keys = states.node + len(self._nodes) * (states.history[:, :order] @ 5 ** np.arange(order))
        _, first_indices, inverse = np.unique(state_keys, return_index=True, return_inverse=True)
        nodes, route_actions = states.node[first_indices], self.actions[self.path, self.trial.route.exits]

        shape_differs = (self._shapes[nodes, None] != self._shapes[self.path]) * int(uses_shape)
        mismatches = np.zeros_like(shape_differs)
        for lag in range(order):
            route_history = np.concatenate([np.full(lag + 1, NO_ACTION), route_actions])[: len(self.path)]
            mismatches += states.history[first_indices, lag, None] != route_history
        # Beliefs are normalised later. Subtracting the best match prevents all of them from underflowing.
        shape_differs -= shape_differs.min(axis=1, keepdims=True)
        mismatches -= mismatches.min(axis=1, keepdims=True)

        is_same_node = self.path[:, None] == self.path
        departure_counts = is_same_node.sum(axis=0)
        belief_count = (1 + uses_shape) * (order + 1)
        departure_class = (departure_counts - 1) * belief_count + shape_differs * (order + 1) + mismatches
        is_member = (departure_class[:, :, None] == np.arange(departure_counts.max() * belief_count)).astype(float)
        frequencies = self._votes[nodes] @ (is_same_node / departure_counts) @ is_member
        return frequencies.transpose(1, 2, 0).take(inverse, axis=2), is_member.sum(axis=1).T.take(inverse, axis=1)[None]

    @cached_property
    def _shapes(self) -> Indices:
        """For each node, a bit mask of the quadrants that have an open street."""
        return np.bitwise_or.reduce(self.is_open << self.actions, axis=1)

    def _compute_rule_cues(self, states: DecisionStates) -> dict[str, NDArray]:
        """Compute the cues that a custom `Model.rule` receives."""
        nodes, route, has_goal = states.node, self.trial.route, self.trial.goal is not None
        zeros = np.zeros((len(nodes), self.city.exit_count))
        is_route_exit = np.zeros_like(self.is_open)
        is_route_exit[self.path, list(route.exits if route else ())] = True
        bearings = fill_closed_angles(self.city.bearings[nodes])
        by_exit = {
            "action": compute_quadrant(bearings - (route.bearings[0] if route else 0)),
            "turn": self._classify_turns(states).T,
            "on_route": is_route_exit[nodes],
            "length": np.where(self.is_open[nodes], self.city.lengths[nodes], 0),
            "cosine": compute_goal_cosines(self.trial, nodes) if has_goal else zeros,
            "detour": self._detours[nodes] if has_goal else zeros,
        }
        by_decision = {"step": states.step + 1, "viewings": states.viewings, "landmark": self.has_landmark[nodes]}
        return {name: cue.T[:, None] for name, cue in by_exit.items()} | {
            name: cue[None, None] for name, cue in by_decision.items()
        }


def group_equivalent_trials(trials: Iterable[Trial]) -> list[tuple[Trial, list[int]]]:
    """Group trials that are the same to a navigator. Return one trial of each group with the indices of all."""
    groups: dict[tuple, tuple[Trial, list[int]]] = {}
    by_trial_id: dict[int, tuple[Trial, list[int]]] = {}
    for index, trial in enumerate(trials):
        # A simulation repeats the same Trial many times, and hashing its landmarks is slow in a large city.
        if id(trial) not in by_trial_id:
            key = (
                *(trial.city, trial.route, trial.goal, trial.goal_point, trial.memorization, trial.reproduction),
                *(trial.start, trial.end, trial.task, trial.reference_route),
            )
            by_trial_id[id(trial)] = (trial, groups.setdefault(key, (trial, []))[1])
        by_trial_id[id(trial)][1].append(index)
    return list(groups.values())
