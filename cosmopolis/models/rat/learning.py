"""The rat's motivation and reinforcement learning."""

import numpy as np

from cosmopolis.models.rat.graph import WorldGraph
from cosmopolis.models.rat.parameters import RatParameters
from cosmopolis.models.rat.perception import Activity
from cosmopolis.models.rat.place_cells import CELL_COUNT

_MAX_DRIVE = 20.0
_TRACE_DECAY = 0.8


class Hunger:
    """A drive that increases with every move and decreases with every meal. It persists across trials."""

    def __init__(self) -> None:
        self.drive = 6.0

    def step(self, eats: bool) -> float:
        """Update the drive for one move and return its reward, which is proportional to the drive if the rat `eats`."""
        reward = eats * self.drive / _MAX_DRIVE
        self.drive += 0.003 * (_MAX_DRIVE - self.drive) - 0.2 * self.drive * eats
        return reward


class ActorCritic:
    """The critic predicts reward from the place code. Its error trains the critic and the world graph's actors."""

    def __init__(self, graph: WorldGraph, parameters: RatParameters) -> None:
        self._graph, self._parameters = graph, parameters
        self.values = np.zeros(CELL_COUNT)
        self._traces = np.zeros(CELL_COUNT)

    def clear_traces(self) -> None:
        """Clear the eligibility traces, so that moves of the previous trial get no credit for the next reward."""
        self._traces[:] = 0
        self._graph.traces[:] = 0

    def update(self, node: int, direction: int, code: Activity, next_code: Activity | None, reward: float) -> None:
        """Apply one temporal-difference update for a move from `code` to `next_code`, which is None at the goal."""
        graph, parameters = self._graph, self._parameters
        next_value = 0.0 if next_code is None else parameters.discount * (self.values @ next_code)
        td_error = reward - parameters.move_cost + next_value - self.values @ code

        self._traces = _TRACE_DECAY * self._traces + (1 - _TRACE_DECAY) * code
        self.values += parameters.critic_rate * td_error * self._traces

        graph.traces *= _TRACE_DECAY
        graph.traces[node, direction] += 1
        graph.weights += parameters.actor_rate * td_error * graph.traces
