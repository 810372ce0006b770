"""Fit navigator models to a study's recordings, and compute their action probabilities."""

import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path

import pandas as pd

from cosmopolis.errors import DataWarning, UserError
from cosmopolis.io.table_files import refuse_existing_tables, write_tables
from cosmopolis.measures.attempts import read_walks
from cosmopolis.measures.pooling import find_reference, warn_of_pooling
from cosmopolis.measures.walk import Walk
from cosmopolis.models.effects import resolve_factor_names
from cosmopolis.models.family import ModelLike, find_model, find_models
from cosmopolis.models.fitting import fit_walks
from cosmopolis.models.parameters import find_prior_problems
from cosmopolis.models.prediction import tabulate_prediction
from cosmopolis.models.result import Fit
from cosmopolis.participants.cohort import select_cohort
from cosmopolis.progress import track_progress
from cosmopolis.study.loading import StudyLike, load_study
from cosmopolis.study.schedule import plan_route_trial
from cosmopolis.study.settings import Prior
from cosmopolis.workers import WorkerPool
from cosmopolis.world.route import parse_route

TABLES = ("parameters", "group", "comparison", "checks")


def fit(
    study: StudyLike,
    models: ModelLike | Iterable[ModelLike] | None = None,
    pooling: str | None = None,
    by: str | Iterable[str] = (),
    *,
    priors: Mapping[str, tuple[float, float]] | None = None,
    source: str | None = None,
    exclusions: str = "frozen",
    seed: int | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Fit:
    """Fit navigator models to the included trials, compare them, and run predictive checks.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    models : str, Model or a list of them, optional
        Model names, "all", or `Model` objects. By default "paper", "filter" and "chance"; without routes, "direction"
        and "survey" replace "paper". With `by`, the default is to compare all models and estimate the best.
    pooling : {"partial", "none"}, optional
        Whether participants share a group distribution. By default "partial" from three participants.
    by : str or list of str
        The factors by which parameters may differ: "condition", "sitting", "group", "block", "repetition", a column of
        a block's `trials`, or an intake field.
    priors : mapping, optional
        From a parameter's name to the mean and standard deviation of a normal prior on its log or logit.
        These replace the priors stored in the recordings.
    source : {"human", "imported", "simulated", "all"}, optional
        The participants to fit. By default the real ones, or the simulated ones if there are no others.
    exclusions : {"frozen", "current"}
        Whether to apply the exclusion rules frozen in each recording, or those now in study.toml.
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
    Fit
        The tables `parameters`, `group`, `comparison` and `checks`, and the posteriors behind them.

    Raises
    ------
    UserError
        If an argument is invalid, there are no participants, or a file in `out` exists and `overwrite` is false.
    """
    models = [models] if isinstance(models, ModelLike) else list(models or ())
    find_models(models, ())  # rejects an unknown name before the recordings are read
    prior_overrides, workers = _validate_priors(priors or {}), WorkerPool(jobs, scheduler)
    refuse_existing_tables(TABLES, out, overwrite)
    participants = [
        participant for participant in select_cohort(study, source, exclusions).participants if not participant.excluded
    ]
    if not participants:
        raise UserError("Every participant is excluded, so there is nothing to fit. See `exclude(undo=True)`.")
    if by:
        plans = (participant.sittings[0].trials.values() for participant in participants)
        names = [name for participant in participants for name in participant.header.intake]
        by = resolve_factor_names(by, [*names, *(name for trials in plans for t in trials for name in t.factors)])
    walks = [
        walk for participant in track_progress(participants, "Reading recordings") for walk in read_walks(participant)
    ]
    warn_of_pooling(participants)
    settings = find_reference(participants, walks).sittings[0].settings
    _warn_of_edited_priors(study, settings.priors, prior_overrides)
    seed = settings.seed if seed is None else seed
    result = fit_walks(walks, models, pooling, by, settings.priors | prior_overrides, seed, workers=workers)
    if out is not None:
        write_tables({name: getattr(result, name) for name in TABLES}, Path(out), overwrite)
    return result


def _validate_priors(priors: Mapping[str, tuple[float, float]]) -> dict[str, Prior]:
    prior_overrides = {
        name: Prior.model_construct(mean=float(mean), sd=float(sd)) for name, (mean, sd) in priors.items()
    }
    if problems := find_prior_problems(prior_overrides):
        raise UserError(*problems)
    return prior_overrides


def _warn_of_edited_priors(study: StudyLike, frozen: Mapping[str, Prior], prior_overrides: Mapping[str, Prior]) -> None:
    current = frozen
    with suppress(UserError):  # recordings can be analysed without a valid study.toml
        current = load_study(study).settings.priors
    if changed := sorted(
        name for name in {*current, *frozen} - {*prior_overrides} if current.get(name) != frozen.get(name)
    ):
        warnings.warn(
            f"study.toml has a different prior for {', '.join(changed)} than the recordings. The recordings' priors "
            f"are used; to replace one, give `priors={{{changed[0]!r}: (MEAN, SD)}}`.",
            DataWarning,
            stacklevel=3,
        )


def predict_actions(
    study: StudyLike,
    route: str,
    condition: str,
    path: str | None = None,
    model: ModelLike = "paper",
    parameters: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """Compute a model's probability of each action before each move of a path, after one trial's viewings.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    route : str
        The name of the route that was viewed.
    condition : str
        The name of the trial's condition.
    path : str, optional
        The intersections walked, written like a route, such as "A1 A2 C2". By default the route itself.
    model : str or Model
        The navigator model.
    parameters : mapping, optional
        Parameter values by name. A parameter that is not given takes the median of its prior.

    Returns
    -------
    pandas.DataFrame
        One row for each move: `step`, `intersection`, the `action` taken, the probabilities `up`, `right`, `down` and
        `left`, each summed over the streets in that quadrant, and the `probability` of the action taken. A model
        that decides when to stop also has the column `stop`, and a last row with that action.

    Raises
    ------
    UserError
        If the study is invalid, a name is unknown, or `path` does not follow the streets.
    """
    loaded = load_study(study)
    route = loaded.resolve_route_name(route)
    trial = plan_route_trial(loaded, route, loaded.resolve_condition_name(condition))
    parsed_path = parse_route(loaded.city, path) if path else loaded.routes[route]
    resolved_model = find_model(model).with_priors(loaded.settings.priors)
    walk = Walk("", "simulated", trial, (parsed_path.path,), trial.viewings)
    return tabulate_prediction(resolved_model, parameters or {}, walk)
