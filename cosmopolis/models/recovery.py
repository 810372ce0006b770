"""Parameter and model recovery: simulate participants from the priors, fit them, and compare with the true values."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from cosmopolis.errors import UserError
from cosmopolis.models.cohort import SimulatedCohort
from cosmopolis.models.effects import FactorDesign
from cosmopolis.models.family import Model, equalize_stopping
from cosmopolis.models.group_likelihood import build_likelihood
from cosmopolis.models.individual import IndividualFit, ScoreFunction
from cosmopolis.models.likelihood import count_decisions
from cosmopolis.models.parameters import Array
from cosmopolis.models.posterior import fit_individuals
from cosmopolis.models.result import build_table
from cosmopolis.models.summaries import MIN_INFORMATIVE, Columns, summarize_draws
from cosmopolis.study.loading import Study
from cosmopolis.workers import WorkerPool

PARTICIPANT_RANGE = (10, 10_000)
_PARTICIPANTS_PER_JOB = 25
_RANKED_DRAW_COUNT = 250
"""The number of posterior draws among which the true log-likelihood is ranked."""


def recover_models(
    study: Study, models: Sequence[Model], count: int, seed: int, workers: WorkerPool
) -> dict[str, pd.DataFrame]:
    """Simulate `count` participants from each model, and return the tables `recovery`, `confusion` and `estimates`."""
    if not PARTICIPANT_RANGE[0] <= count <= PARTICIPANT_RANGE[1]:
        raise UserError(
            f"`participants` must be between {PARTICIPANT_RANGE[0]} and {PARTICIPANT_RANGE[1]:,} for each model, got "
            f"{count:,}."
        )
    trials = SimulatedCohort(study, 1).trials
    for model in models:
        model.check_trial(next((trial for trial in trials if not model.find_missing_input(trial)), trials[0]))
    calls = [
        (study, models, true_index, range(start, min(start + _PARTICIPANTS_PER_JOB, count)), count, seed)
        for true_index in range(len(models))
        for start in range(0, count, _PARTICIPANTS_PER_JOB)
    ]
    parts = workers.run(_recover_batch, calls, "Simulating and fitting", count * len(models) ** 2 * len(trials) / 2500)
    rows = pd.DataFrame([row for rows, _ in parts for row in rows]).to_dict("list")
    estimates = build_table("estimates", rows)
    selection_counts = np.sum([selection_counts for _, selection_counts in parts], axis=0)
    return {
        "recovery": _summarize_recovery(estimates),
        "confusion": _tabulate_confusion(models, selection_counts),
        "estimates": estimates,
    }


def _recover_batch(
    study: Study, models: Sequence[Model], true_index: int, indices: range, total_count: int, seed: int
) -> tuple[list[Columns], Array]:
    """Simulate and fit a batch of participants.

    Return rows of `estimates`, and counts `[criterion, simulated model, best model]`. The two criteria are the evidence
    and the held-out log probability.
    """
    model, design, cohort = (
        models[true_index],
        FactorDesign.without_factors(len(indices)),
        SimulatedCohort(study, len(indices), indices.start, total_count),
    )
    rng = np.random.default_rng([seed, indices.start, *model.name.encode("utf-8")])
    true_values = rng.normal(*design.list_priors(model), size=(len(indices), len(model.free)))
    participant_walks = cohort.simulate_walks(model, model.to_values(true_values[:, None]), rng)
    # As in a fit, a walk is scored if it has a move and every model applies to it.
    participant_walks = [
        [walk for walk in walks if count_decisions(walk) and not any(m.find_missing_input(walk.trial) for m in models)]
        for walks in participant_walks
    ]
    compared = equalize_stopping(models)
    fits = [fit_individuals(fitted, participant_walks, cohort.codes, seed) for fitted in compared]
    true_model_fits = (
        fits[true_index]
        if compared[true_index] is model
        else fit_individuals(model, participant_walks, cohort.codes, seed)
    )
    likelihood = build_likelihood(model, participant_walks, design)

    selection_counts = np.zeros((2, len(models), len(models)), dtype=int)
    for model_fits in zip(*fits, strict=True):
        if all(fit.comparable for fit in model_fits):
            selection_counts[0, true_index, np.argmax([fit.log_evidence for fit in model_fits])] += 1
            selection_counts[1, true_index, np.argmax([fit.held_out.sum() for fit in model_fits])] += 1
    rows = [
        {"model": model.name, "participant": code} | row
        for index, (code, fit) in enumerate(zip(cohort.codes, true_model_fits, strict=True))
        if fit.converged and model.free
        for row in _compare_with_truth(model, fit, partial(likelihood.score_trials, index), true_values[index], rng)
    ]
    return rows, selection_counts


def _compare_with_truth(
    model: Model, fit: IndividualFit, score_trials: ScoreFunction, truth: Array, rng: np.random.Generator
) -> list[Columns]:
    """Return one row of `estimates` for each parameter. `truth` holds the true logs and logits."""
    scores = score_trials(np.vstack([truth, fit.draws[:_RANKED_DRAW_COUNT]])).sum(axis=1)
    lower_count, tie_count = (scores[1:] < scores[0]).sum(), (scores == scores[0]).sum()
    likelihood_rank = (lower_count + rng.random() * tie_count) / len(scores)
    summary = summarize_draws(fit.draws)
    return [
        {"parameter": name, "scale": prior.scale, "true": truth[index], "likelihood_rank": likelihood_rank}
        | {key: summary[key][index] for key in ("mean", "low", "high")}
        | {
            "contraction": 1 - (summary["sd"][index] / prior.sd) ** 2,
            "rank": (fit.draws[:, index] < truth[index]).mean(),
        }
        | {"informed": fit.informative_counts[0, index] >= MIN_INFORMATIVE}
        for index, (name, prior) in enumerate(model.priors.items())
    ]


def _summarize_recovery(estimates: pd.DataFrame) -> pd.DataFrame:
    """Build the `recovery` table from the `estimates` table."""
    from scipy.stats import kstest

    rows = [
        {"model": model, "parameter": parameter, "scale": scale, "participants": len(subset)}
        | {"correlation": subset["true"].corr(subset["mean"]) if subset["informed"].any() else np.nan}
        | {
            "bias": (subset["mean"] - subset["true"]).mean(),
            "error": np.sqrt(((subset["mean"] - subset["true"]) ** 2).mean()),
        }
        | {"coverage": subset["true"].between(subset["low"], subset["high"]).mean()}
        | {name: subset[name].mean() for name in ("contraction", "informed")}
        | {f"{name}_p": kstest(subset[name], "uniform").pvalue for name in ("rank", "likelihood_rank")}
        for (model, parameter, scale), subset in estimates.groupby(["model", "parameter", "scale"], sort=False)
    ]
    return build_table("recovery", pd.DataFrame(rows).to_dict("list"))


def _tabulate_confusion(models: Sequence[Model], selection_counts: Array) -> pd.DataFrame:
    """Build the `confusion` table from the counts `[criterion, simulated model, best model]`."""
    names = [model.name for model in models]
    with np.errstate(invalid="ignore"):
        share, held_out_share = selection_counts / selection_counts.sum(axis=2, keepdims=True)
        inverse_share = selection_counts[0] / selection_counts[0].sum(axis=0)
    matrices = {
        "participants": selection_counts[0],
        "share": share,
        "inverse_share": inverse_share,
        "held_out_share": held_out_share,
    }
    pairs = {"simulated": np.repeat(names, len(names)), "fitted": np.tile(names, len(names))}
    return build_table("confusion", pairs | {name: matrix.ravel() for name, matrix in matrices.items()})
