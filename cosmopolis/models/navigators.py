"""Simulate navigators: in batches for simulations, and one at a time for the autopilot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cosmopolis.errors import UserError, suggest
from cosmopolis.measures.shortest import list_goal_nodes
from cosmopolis.models.cues import NO_ACTION, CueExtractor, DecisionStates, group_equivalent_trials
from cosmopolis.models.family import FilterModel, Model, ModelLike, find_model, is_rat
from cosmopolis.models.formula import compute_action_weights
from cosmopolis.models.parameters import Array
from cosmopolis.models.streets import Indices, locate_landmarks, tabulate_back_exits
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import CLOSED

CHOICE_RULES = ("draw", "likeliest", "published")
"""`published` is the paper's rule: the most likely action if landmarks are present in both phases, otherwise a sample.
"""
MOVE_LIMIT = 500
"""The maximum number of moves of a navigator that does not make as many as the route has."""
_BATCH_SIZE = 4096

Path = tuple[int, ...]


class Navigator(Protocol):
    def generate_path(self, trial: Trial, viewings: int) -> Sequence[int]:
        """Return the visited intersections, including the start. Called once for each reproduction, in order."""
        ...


@dataclass(frozen=True)
class BayesianNavigator:
    """A `Model` with fixed parameter values, which samples each action from P(a)."""

    model: Model
    values: Mapping[str, float]
    rng: np.random.Generator

    def generate_path(self, trial: Trial, viewings: int) -> Path:
        if trial.practice and trial.route:
            return trial.route.path  # arrows mark the route in practice trials
        return simulate_paths(self.model, [trial], [viewings], self.values, self.rng)[0]


def make_navigator(
    model: ModelLike, parameters: Mapping[str, float], seed: int | Sequence[int], camera: Any = None
) -> Navigator:
    """Create a navigator. A missing parameter takes its prior median. Only the rat uses `camera`."""
    if is_rat(model):
        from cosmopolis.models.rat.animal import Rat

        return Rat(parameters, seed, camera)
    resolved = find_model(model)
    resolved = resolved.add_mixture_weight() if isinstance(resolved, FilterModel) else resolved
    return BayesianNavigator(resolved, resolved.resolve_values(parameters), np.random.default_rng(seed))


def simulate_paths(
    model: Model,
    trials: Sequence[Trial],
    viewings: ArrayLike,
    values: Mapping[str, ArrayLike],
    rng: np.random.Generator,
    choice: str = "draw",
    move_limit: int = MOVE_LIMIT,
) -> list[Path]:
    """Simulate one path for each trial. `viewings` and each of `values` are scalars or have an entry per trial."""
    paths: list[Path] = [()] * len(trials)
    for _, batch, visited in simulate_batches(model, trials, viewings, values, rng, choice, move_limit):
        lengths = (visited >= 0).sum(axis=1)
        for index, path, length in zip(batch.tolist(), visited.tolist(), lengths.tolist(), strict=True):
            paths[index] = tuple(path[:length])
    return paths


def simulate_batches(
    model: Model,
    trials: Sequence[Trial],
    viewings: ArrayLike,
    values: Mapping[str, ArrayLike],
    rng: np.random.Generator,
    choice: str = "draw",
    move_limit: int = MOVE_LIMIT,
) -> Iterator[tuple[Trial, Indices, Indices]]:
    """Yield batches of equivalent trials: one of the trials, their indices, and their paths, right-padded with -1."""
    if choice not in CHOICE_RULES:
        raise UserError(f"`choice` is not a known choice rule, got '{choice}'. {suggest(choice, CHOICE_RULES)}")
    viewing_counts = np.broadcast_to(viewings, len(trials))
    trial_values = {
        name: np.broadcast_to(np.asarray(value, dtype=float), len(trials)) for name, value in values.items()
    }
    for trial, indices in group_equivalent_trials(trials):
        model.check_trial(trial)
        stopping_rule = _find_stopping_rule(model, trial, move_limit)
        if isinstance(model, FilterModel):
            from cosmopolis.models.filter.simulation import simulate_filter_batch

            simulate_batch = partial(simulate_filter_batch, model, trial, *stopping_rule)
        else:
            simulate_batch = partial(_simulate_batch, CueExtractor(trial, model), *stopping_rule)
        greedy = choice == "likeliest" or (choice == "published" and bool(locate_landmarks(trial)[0].any()))
        for start in range(0, len(indices), _BATCH_SIZE):
            batch = np.array(indices[start : start + _BATCH_SIZE])
            batch_values = {name: column[batch] for name, column in trial_values.items()}
            yield trial, batch, simulate_batch(viewing_counts[batch], batch_values, rng, greedy)


def _find_stopping_rule(model: Model, trial: Trial, move_limit: int) -> tuple[NDArray[np.bool_], int]:
    """Return whether arriving at each intersection ends the walk, and the largest number of moves."""
    is_terminal = np.zeros(trial.city.node_count, dtype=bool)
    if trial.route and model.has_fixed_move_count(trial):
        return is_terminal, len(trial.route.exits)
    if not model.decides_to_stop(trial):
        is_terminal[list_goal_nodes(trial)] = True
    has_arrived = is_terminal[trial.start] and not trial.is_loop
    return is_terminal, 0 if has_arrived or (trial.city.neighbours[trial.start] == CLOSED).all() else move_limit


def _simulate_batch(
    extractor: CueExtractor,
    is_terminal: NDArray[np.bool_],
    move_limit: int,
    viewings: Indices,
    values: Mapping[str, Array],
    rng: np.random.Generator,
    greedy: bool,
) -> Indices:
    """Simulate one navigator for each entry of `viewings`. Return `[navigator, step]` nodes, right-padded with -1."""
    trial, navigator_count = extractor.trial, len(viewings)
    visited = [np.full(navigator_count, trial.start)]
    history, back_exits = np.full((navigator_count, extractor.model.order), NO_ACTION), np.full(navigator_count, CLOSED)
    active = np.arange(navigator_count)
    back_exit_table = tabulate_back_exits(trial.city)
    for step in range(move_limit):
        nodes = visited[-1][active]
        if step and is_terminal[nodes].any():
            continues = ~is_terminal[nodes]
            active, nodes, history, back_exits = (part[continues] for part in (active, nodes, history, back_exits))
            if not len(active):
                break
        states = DecisionStates(nodes, back_exits, history, np.full(len(nodes), step), viewings[active])
        cues = extractor.compute_cues(states)
        weights = compute_action_weights(
            extractor.model,
            {name: cue.transpose(0, 2, 1)[..., None] for name, cue in cues.items()},
            {name: value[active, None, None] for name, value in values.items()},
        )[:, :, 0, 0]
        if greedy:
            weights = (weights >= weights.max(axis=0) * (1 - 1e-9)).astype(float)
        cumulative_weights = weights.cumsum(axis=0)
        exits = (rng.random(len(nodes)) * cumulative_weights[-1] >= cumulative_weights[:-1]).sum(axis=0)
        history = np.column_stack([extractor.actions[nodes, exits], history])[:, :-1]
        back_exits = back_exit_table[nodes, exits]
        visited.append(np.full(navigator_count, -1))
        visited[-1][active] = trial.city.neighbours[nodes, exits]
    return np.column_stack(visited)
