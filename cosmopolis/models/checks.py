"""Posterior predictive checks: compare the measures of the fitted navigator with those of the participants."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from cosmopolis.measures.paths import measure_paths, measure_walks
from cosmopolis.measures.walk import Walk
from cosmopolis.models.family import Model
from cosmopolis.models.likelihood import count_decisions
from cosmopolis.models.navigators import MOVE_LIMIT, simulate_batches
from cosmopolis.models.parameters import Array
from cosmopolis.models.posterior import Posterior
from cosmopolis.models.summaries import Columns, summarize_draws
from cosmopolis.study.trial import Trial

MEASURES = ("success", "exact", "end_error", "wrong_side_blocks")
MIN_P = 0.01
"""Below 0.05 because a study has at least eight checks, and a correct model should rarely fail one."""
REPLICATE_RANGE = (200, 1000)
_TARGET_WALK_COUNT = 100_000
"""The target number of simulated walks. It sets the number of replicates, within `REPLICATE_RANGE`."""


def relocate_trial_start(walk: Walk) -> Trial:
    """Return the trial of `walk`. If it has no route, its start is moved to the first visited intersection."""
    first_node = next((run[0] for run in walk.runs if run), walk.trial.start)
    return walk.trial if walk.trial.route or walk.trial.start == first_node else replace(walk.trial, start=first_node)


def _is_checkable(walk: Walk) -> bool:
    """Return whether a navigator could have produced `walk`: it has a goal, a move, no gap, cut or carrying."""
    is_continuous = len(walk.runs) == 1 and not (walk.cut_to_goal or walk.arrivals)
    return walk.trial.goal is not None and is_continuous and count_decisions(walk) > 0


def find_move_limit(walks: Sequence[Walk]) -> int:
    """Return the move limit that replaces a time limit: the longest walk's length if any walk was cut short."""
    walks = [walk for walk in walks if _is_checkable(walk)]
    longest = max(map(count_decisions, walks), default=0)
    has_failure = (measure_walks([walk for walk in walks if walk.trial.end == "arrival"])["success"] == 0).any()
    return longest if has_failure or any(walk.timed_out for walk in walks) else max(MOVE_LIMIT, longest)


def describe_stopping(models: Sequence[Model], walks: Sequence[Walk]) -> str:
    """Describe when each of `models` stops, for the `stopping` column."""
    limit = (
        f"or after {find_move_limit(walks)} moves: as many as people's longest walk had, or at least {MOVE_LIMIT} if "
        "none was cut short."
    )
    fixed_rule = (
        "makes as many moves as the route has, and so succeeds only if it is at the goal after exactly that many. A "
        "failed check of success can come from this rule, and not from its choices."
    )
    names_by_rule: dict[str, dict[str, None]] = {}
    for model, trial in product(models, (walk.trial for walk in walks)):
        rule = f"{'stops when it decides to' if model.decides_to_stop(trial) else 'stops on arrival'} {limit}"
        names_by_rule.setdefault(fixed_rule if model.has_fixed_move_count(trial) else rule, {})[model.name] = None
    sentences = ["People stopped when they chose to."] * any(walk.trial.end == "button" for walk in walks)
    sentences += [f"Under {', '.join(map(repr, names))}, the navigator {rule}" for rule, names in names_by_rule.items()]
    sentences.append("People and navigators are measured on street centre lines.")
    if excluded_count := sum(not _is_checkable(walk) for walk in walks):
        sentences.append(
            f"{excluded_count} of {len(walks)} walks are left out, for a gap, a cut across a block, no move, no goal "
            "or passive transport."
        )
    return " ".join(sentences)


def simulate_measures(
    model: Model,
    trials: Sequence[Trial],
    viewings: ArrayLike,
    values: Mapping[str, ArrayLike],
    rng: np.random.Generator,
    names: Sequence[str],
    move_limit: int = MOVE_LIMIT,
) -> Array:
    """Simulate one walk for each trial, and return the measures `names` as `[measure, trial]`."""
    results = np.empty((len(names), len(trials)), dtype=np.float32)
    for trial, batch, paths in simulate_batches(model, trials, viewings, values, rng, "draw", move_limit):
        measures = measure_paths(trial, paths)
        results[:, batch] = [measures[name] for name in names]
    return results


def check_predictions(posterior: Posterior, codes: Sequence[str], walks: Sequence[Walk], seed: int) -> list[Columns]:
    """Return blocks with one row for each measure: for the group in each condition, then for each participant."""
    participant_indices = {code: index for index, code in enumerate(codes)}
    walks = [
        walk for walk in walks if _is_checkable(walk) and posterior.converged[participant_indices[walk.participant]]
    ]
    if not walks:
        return []
    model, replicate_count = posterior.model, int(np.clip(_TARGET_WALK_COUNT // len(walks), *REPLICATE_RANGE))
    # A replicate simulates the whole study under one joint draw from the posterior.
    draw_indices = np.linspace(0, len(posterior.effects) - 1, replicate_count).astype(int)
    scaled = np.concatenate(
        [posterior.get_walk_draws(participant_indices[walk.participant], walk)[draw_indices] for walk in walks]
    )
    trials = [trial for walk in walks for trial in [relocate_trial_start(walk)] * replicate_count]
    viewings, rng = np.repeat([walk.viewings for walk in walks], replicate_count), np.random.default_rng([seed, 1])
    predicted = simulate_measures(
        model, trials, viewings, model.to_values(scaled), rng, MEASURES, find_move_limit(walks)
    )
    predicted = predicted.reshape(len(MEASURES), len(walks), replicate_count)
    measured = measure_walks(walks)
    observed = np.array([measured[name] for name in MEASURES], dtype=np.float32)

    walk_indices: dict[tuple[int, str], list[int]] = {}
    for index, walk in enumerate(walks):
        for participant_index in (-1, participant_indices[walk.participant]):
            walk_indices.setdefault((participant_index, walk.trial.condition), []).append(index)
    return [
        {"model": model.name, "scope": "group" if participant_index < 0 else "participant"}
        | {
            "participant": "" if participant_index < 0 else codes[participant_index],
            "condition": condition,
            "measure": MEASURES,
        }
        | _compare_means(observed[:, indices], predicted[:, indices])
        for (participant_index, condition), indices in sorted(walk_indices.items())
    ]


def _compare_means(observed: Array, predicted: Array) -> Columns:
    """Compare `[measure, walk]` with `[measure, walk, replicate]`, ignoring walks whose observed measure is NaN."""
    is_measured = ~np.isnan(observed)
    trial_counts = np.maximum(is_measured.sum(axis=1), 1)
    observed_means = np.where(is_measured, observed, 0).sum(axis=1, dtype=float) / trial_counts
    replicated = (np.where(is_measured[..., None], predicted, 0).sum(axis=1, dtype=float) / trial_counts[:, None]).T
    tails = [(replicated >= observed_means - 1e-6).mean(axis=0), (replicated <= observed_means + 1e-6).mean(axis=0)]
    p, summary = np.minimum(2 * np.minimum(*tails), 1), summarize_draws(replicated)
    estimates = {"predicted": summary["mean"], "low": summary["low"], "high": summary["high"]}
    return {"trials": is_measured.sum(axis=1), "observed": observed_means, **estimates, "p": p, "passed": p >= MIN_P}
