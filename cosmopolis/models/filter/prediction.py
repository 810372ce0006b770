"""The probabilities and the belief of `filter` along one walk."""

from collections.abc import Mapping

import numpy as np

from cosmopolis.measures.walk import Walk
from cosmopolis.models.family import Model
from cosmopolis.models.filter.equations import NO_DECISION
from cosmopolis.models.filter.likelihood import PackedWalks
from cosmopolis.models.filter.strategies import list_strategies
from cosmopolis.models.parameters import Array


def trace_walk(model: Model, values: Mapping[str, float], walk: Walk) -> tuple[Array, Array, float]:
    """Return the probabilities and the belief before each decision, and the posterior weight of the route strategy.

    The probabilities are of the exits and then STOP. The belief is in each intersection, then U, and then O. In a
    mixture, both are averaged with the strategies' weights given the earlier decisions. Without one, the weight is NaN.
    """
    packed, strategies = PackedWalks(model, [walk]), list_strategies(walk.trial)
    is_decision = packed.sequences.exits != NO_DECISION
    exits = packed.sequences.exits[is_decision].reshape(len(strategies), -1)[0]
    probabilities, beliefs = (
        part[is_decision].reshape(len(strategies), len(exits), part.shape[1]) for part in packed.trace_steps(values)
    )
    weights = np.ones((1, len(exits) + 1))
    if len(strategies) > 1:
        factors = np.column_stack([(values["c"], 1 - values["c"]), probabilities[:, np.arange(len(exits)), exits]])
        with np.errstate(divide="ignore"):
            log_weights = np.log(factors).cumsum(axis=1)
        weights = np.exp(log_weights - np.logaddexp(*log_weights))
    node_beliefs = np.zeros((walk.trial.city.node_count + 2, len(exits)))
    for strategy, belief, weight in zip(strategies, beliefs, weights[:, :-1], strict=True):
        np.add.at(node_beliefs, [*strategy.path, -2, -1], belief.T[: len(strategy.path) + 2] * weight)
    route_weight = float(weights[0, -1]) if len(strategies) > 1 else np.nan
    return np.einsum("sd,sda->da", weights[:, :-1], probabilities), node_beliefs.T, route_weight
