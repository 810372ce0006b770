"""Parameter recovery and statistical power for a study's design."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from cosmopolis.errors import UserError, match_name
from cosmopolis.io.table_files import refuse_existing_tables, write_tables
from cosmopolis.models.cohort import SimulatedCohort
from cosmopolis.models.family import ModelLike, find_model, find_models
from cosmopolis.models.power import (
    PowerQuery,
    estimate_effect_size,
    list_walk_trials,
    tabulate_power,
    validate_power_query,
)
from cosmopolis.models.recovery import recover_models
from cosmopolis.session.autopilot import ResponseNoise
from cosmopolis.study.loading import Study, StudyLike, load_study
from cosmopolis.study.task_declaration import Score
from cosmopolis.tasks.catalog import load_tasks
from cosmopolis.tasks.rehearsal import estimate_score_batch, list_task_trials
from cosmopolis.workers import WorkerPool

ROUTE_MODELS = ("paper", "forward", "sequence2", "homing", "turns", "filter")
GOAL_MODELS = ("chance", "direction", "survey", "filter")


def recover(
    study: StudyLike,
    models: ModelLike | Iterable[ModelLike] | None = None,
    participants: int = 100,
    seed: int | None = None,
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> dict[str, pd.DataFrame]:
    """Measure how well the study's design recovers parameters and models from one participant.

    Participants are drawn from the priors of each model, and every model is fitted to each of them without pooling.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    models : str, Model or a list of them, optional
        The models to simulate and fit. By default six route models, or without routes "chance", "direction",
        "survey" and "filter".
    participants : int
        The number of participants to simulate from each model.
    seed : int, optional
        The seed of the random numbers. By default the study's seed.
    out : str or path, optional
        A directory in which the tables are also written as CSV files.
    overwrite : bool
        Whether to replace existing files in `out`.
    jobs : int, optional
        The number of processes. By default all cores are used for long work.
    scheduler : str, optional
        The address of a Dask scheduler on which to run.

    Returns
    -------
    dict of pandas.DataFrame
        The tables "recovery", "confusion" and "estimates".

    Raises
    ------
    UserError
        If the study or an argument is invalid, or a file in `out` exists and `overwrite` is false.
    """
    loaded = load_study(study)
    refuse_existing_tables(("recovery", "confusion", "estimates"), out, overwrite)
    trials = SimulatedCohort(loaded, 1).trials
    resolved_models = find_models(
        models or (ROUTE_MODELS if all(trial.route for trial in trials) else GOAL_MODELS), trials
    )
    resolved_models = [model.with_priors(loaded.settings.priors) for model in resolved_models]
    seed = loaded.settings.seed if seed is None else seed
    tables = recover_models(loaded, resolved_models, participants, seed, WorkerPool(jobs, scheduler))
    if out is not None:
        write_tables(tables, Path(out), overwrite)
    return tables


def power(
    study: StudyLike,
    difference: float,
    *,
    parameter: str | None = None,
    measure: str | None = None,
    task: str | None = None,
    by: str | Sequence[str] = "group",
    levels: Sequence[str] = (),
    condition: str | None = None,
    model: ModelLike | None = None,
    parameters: Mapping[str, float] | None = None,
    spread: float = 0.5,
    alpha: float = 0.05,
    target: float = 0.8,
    simulations: int | None = None,
    seed: int | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Estimate the power to detect a difference in a parameter, a measure or a score, at each sample size.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    difference : float
        The true difference, on the parameter's log or logit, or in the measure's unit.
    parameter : str, optional
        The parameter that differs. By default w, or the last parameter of a model without w.
    measure : str, optional
        The column of the trials table or the score that differs, in place of `parameter`.
    task : str, optional
        The only task that counts. For a task with responses, `measure` is one of its scores, by default the first.
    by : str or sequence of str
        The factor: "group" between participants, or within them "condition", "sitting", "block" or a trial factor.
        With two factors, `difference` is their interaction: the difference of two differences.
    levels : sequence of str
        The two levels to compare of each within-participant factor. By default the first two.
    condition : str, optional
        The only condition whose trials count.
    model : str or Model, optional
        The model that simulates participants. By default "paper", or "survey" if a trial has no route.
    parameters : mapping, optional
        The group's median parameter values. A parameter that is not given takes the median of its prior.
        For a task with responses, also the autopilot's `angle_error`, `distance_error` and `lapse_rate`.
    spread : float
        The standard deviation between participants of each parameter's log or logit, and of their differences.
    alpha : float
        The two-sided significance level.
    target : float
        The required power.
    simulations : int, optional
        The number of participants to simulate. By default 1000, or 200 for a task with responses.
    seed : int, optional
        The seed of the random numbers. By default the study's seed.
    out : str or path, optional
        A directory in which the tables are also written as CSV files.
    overwrite : bool
        Whether to replace existing files in `out`.
    jobs : int, optional
        The number of processes. By default all cores are used for long work.
    scheduler : str, optional
        The address of a Dask scheduler on which to run.

    Returns
    -------
    pandas.DataFrame
        One row for each sample size, with its power and interval. `needed` marks the smallest that reaches `target`.

    Raises
    ------
    UserError
        If the study or an argument is invalid, or a file in `out` exists and `overwrite` is false.
    """
    loaded = load_study(study)
    if not 1e-9 <= alpha < target < 1:
        raise UserError(
            f"`alpha` and `target` must be probabilities, with `alpha` the smaller, got {alpha:g} and {target:g}."
        )
    refuse_existing_tables(["power"], out, overwrite)
    task = task and task.strip().lower()
    score = _find_response_score(loaded, task, measure) if task else None
    noise, values = ResponseNoise.split_parameters(parameters or {}) if score else (ResponseNoise(), parameters or {})
    trials = [] if score else SimulatedCohort(loaded, 1).trials
    resolved_model = find_model(model or ("paper" if not score and all(trial.route for trial in trials) else "survey"))
    resolved_model = resolved_model.adapt_to_trials(trials).with_priors(loaded.settings.priors)
    measure = score.name if score else measure
    if parameter is None and measure is None and resolved_model.free:
        parameter = "w" if "w" in resolved_model.free else resolved_model.free[-1]
    query = PowerQuery(
        resolved_model, resolved_model.resolve_values(values), spread, parameter, measure, difference, ()
    )
    factors = (by,) if isinstance(by, str) else tuple(by)
    query = replace(query, by=factors, levels=tuple(map(str, levels)), condition=condition, task=task)
    if score:
        schedules = [list_task_trials(loaded, query, index) for index in range(max(2, len(loaded.settings.groups)))]
    else:
        schedules = list_walk_trials(loaded, query)
    query = validate_power_query(loaded, query, schedules)
    effect, standard_error = estimate_effect_size(
        loaded,
        query,
        (200 if score else 1000) if simulations is None else simulations,
        loaded.settings.seed if seed is None else seed,
        WorkerPool(jobs, scheduler),
        partial(estimate_score_batch, score, noise) if score else None,
    )
    table = tabulate_power(effect, standard_error, not query.has_groups, alpha, target)
    table["tested"] = f"{resolved_model.priors[parameter].scale} {parameter}" if parameter else measure
    if out is not None:
        write_tables({"power": table}, Path(out), overwrite)
    return table


def _find_response_score(study: Study, task: str, name: str | None) -> Score | None:
    """Return the score `name` of `task`, by default its first, or None if the task declares none."""
    declarations = load_tasks(study).list_declarations()
    declaration = declarations[match_name(task, declarations, f"The study has no task '{task}'.")]
    if not (scores := {score.name: score for score in declaration.scores}):
        return None
    return scores[match_name(name or next(iter(scores)), scores, f"The task '{task}' has no score '{name}'.")]
