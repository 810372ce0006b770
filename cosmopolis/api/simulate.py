"""Simulate navigators on a study's schedule."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from cosmopolis.errors import DataWarning, UserError
from cosmopolis.io.table_files import refuse_existing_tables, write_tables
from cosmopolis.measures.tables import tabulate_walks
from cosmopolis.models.cohort import SimulatedCohort, draw_participant_parameters
from cosmopolis.models.family import ModelLike, find_model, is_rat
from cosmopolis.models.rat.simulation import simulate_rats
from cosmopolis.render.rat_camera import open_rat_camera
from cosmopolis.study.loading import StudyLike, load_study
from cosmopolis.workers import WorkerPool


def simulate(
    study: StudyLike,
    model: ModelLike = "paper",
    parameters: Mapping[str, float] | None = None,
    participants: int = 1,
    seed: int | None = None,
    *,
    choice: str = "draw",
    spread: float = 0.0,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> dict[str, pd.DataFrame]:
    """Simulate participants who take the study, without recording them.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    model : str or Model
        The navigator model, or "rat".
    parameters : mapping, optional
        Parameter values by name. A parameter that is not given takes the median of its prior.
    participants : int
        The number of participants. A simulation has at most 2,000,000 trials.
    seed : int, optional
        The seed of the random numbers. By default the study's seed.
    choice : {"draw", "likeliest", "published"}
        How an action is chosen from its probabilities. "published" is the paper's simulation: the likeliest action
        with landmarks, otherwise a draw.
    spread : float
        The standard deviation between participants of each parameter's log or logit, from 0 to 5.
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
        The tables "trials" and "decisions", and "navigators" with each participant's parameters.

    Raises
    ------
    UserError
        If the study or an argument is invalid, or a file in `out` exists and `overwrite` is false.
    """
    loaded, given_values = load_study(study), dict(parameters or {})
    seed = loaded.settings.seed if seed is None else seed
    refuse_existing_tables(("trials", "decisions", "navigators"), out, overwrite)
    cohort = SimulatedCohort(loaded, participants)
    if is_rat(model):
        if choice != "draw" or spread:
            raise UserError("The model 'rat' has no choice rule or priors to set: omit `choice` and `spread`.")
        name, values = "rat", {name: np.full(participants, value) for name, value in given_values.items()}
        with open_rat_camera(name, given_values) as camera:
            walks_by_participant = simulate_rats(cohort, given_values, seed, WorkerPool(jobs, scheduler), camera)
    else:
        resolved_model = find_model(model).adapt_to_trials(cohort.trials).with_priors(loaded.settings.priors)
        rng = np.random.default_rng(seed)
        name, centre = resolved_model.name, resolved_model.resolve_values(given_values)
        varied = resolved_model.to_values(
            draw_participant_parameters(resolved_model, centre, spread, participants, rng)
        )
        values = varied if spread else {name: np.full(participants, value) for name, value in centre.items()}
        walks_by_participant = cohort.simulate_walks(
            resolved_model, {name: value[:, None] for name, value in values.items()}, rng, choice
        )
        for missing_input in sorted({*filter(None, map(resolved_model.find_missing_input, cohort.trials))}):
            message = f"Some trials are left out: '{name}' needs {missing_input}, which they lack."
            warnings.warn(message, DataWarning, stacklevel=2)
    tables = tabulate_walks([walk for walks in walks_by_participant for walk in walks], [loaded.settings])
    tables["navigators"] = pd.DataFrame({"participant": cohort.codes, "model": name, "choice": choice, **values})
    if out is not None:
        write_tables(tables, Path(out), overwrite)
    return tables
