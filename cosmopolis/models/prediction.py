"""A model's probabilities along one walk, at given parameter values."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from cosmopolis.measures.paths import compute_actions
from cosmopolis.measures.walk import Walk
from cosmopolis.models.family import FilterModel, Model
from cosmopolis.models.likelihood import predict_exits
from cosmopolis.models.parameters import Array
from cosmopolis.world.route import ACTIONS


class Prediction(NamedTuple):
    """Each array has a row for each move, and a last one for the decision to stop if the model scores it."""

    exit_probabilities: Array
    """`[decision, exit]`."""
    stop_probabilities: Array | None = None
    """None unless stopping is one of the model's actions."""
    beliefs: Array | None = None
    """For `filter`, the belief in each intersection, then in being unlocalized, and then in being off the route."""
    route_weight: float = np.nan
    """For a mixture, the posterior probability that the walk followed the learned route."""


def predict_decisions(model: Model, values: Mapping[str, float], walk: Walk) -> Prediction:
    """Compute the probabilities before each decision of `walk`. A missing value takes its prior median."""
    model.check_trial(walk.trial)
    model = model.adapt_to_trials([walk.trial])
    if not isinstance(model, FilterModel):
        return Prediction(predict_exits(model, model.resolve_values(values), walk))
    from cosmopolis.models.filter.prediction import trace_walk

    probabilities, beliefs, route_weight = trace_walk(model, model.resolve_values(values), walk)
    stop_probabilities = probabilities[:, -1] if model.decides_to_stop(walk.trial) else None
    return Prediction(probabilities[:, :-1], stop_probabilities, beliefs, route_weight)


def tabulate_prediction(model: Model, values: Mapping[str, float], walk: Walk) -> pd.DataFrame:
    """Return a row for each decision, with the probabilities of each quadrant's streets and of the action taken."""
    (probabilities, stop_probabilities, *_), city = predict_decisions(model, values, walk), walk.trial.city
    moves = [move for run in walk.runs for move in pairwise(run)]
    stops = [(run[-1], run[-1]) for run in walk.runs if run][-1:] * (len(probabilities) - len(moves))
    nodes, next_nodes = np.array(moves + stops, dtype=int).reshape(-1, 2).T
    rows, exits = np.arange(len(nodes)), city.find_exits(nodes, next_nodes)
    actions = compute_actions(city, walk.trial.route, nodes[:, None], np.arange(city.exit_count))
    columns = {
        "step": rows + 1,
        "intersection": [city.names[node] for node in nodes],
        "action": [ACTIONS[action] for action in actions[rows, exits][: len(moves)]] + ["stop"] * len(stops),
        **{name: (probabilities * (actions == index)).sum(axis=1) for index, name in enumerate(ACTIONS)},
    }
    chosen = probabilities[rows, exits]
    if stop_probabilities is not None:
        columns["stop"], chosen[len(moves) :] = stop_probabilities, stop_probabilities[len(moves) :]
    return pd.DataFrame(columns | {"probability": chosen})
