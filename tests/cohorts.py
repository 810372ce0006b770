"""Simulated participants for the tests of inference."""

from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import chain

import numpy as np
import pandas as pd

from cosmopolis.measures.walk import Walk
from cosmopolis.models.cohort import SimulatedCohort
from cosmopolis.models.family import MODELS
from cosmopolis.study.loading import load_study
from cosmopolis.study.schedule import plan_route_trial
from cosmopolis.world.route import parse_route


@cache
def load_template(name="cosmopolis"):
    return load_study(str(files("cosmopolis.assets") / "templates" / name))


def simulate_walks(model, count, seed=0, study=None, factors=None, **values):
    """Each of `values` is a number or a function of (participant index, trial). `factors` maps an index to factors."""
    model, cohort = MODELS.get(model, model), SimulatedCohort(study or load_template(), count)
    trial_count = cohort.viewings.shape[1]
    trial_values = model.resolve_values({}) | {
        name: np.reshape(
            [value(index // trial_count, trial) for index, trial in enumerate(cohort.trials)], (count, trial_count)
        )
        if callable(value)
        else value
        for name, value in values.items()
    }
    participant_walks = cohort.simulate_walks(model, trial_values, np.random.default_rng(seed))
    if factors:
        participant_walks = [
            [replace(walk, factors=factors(participant_index)) for walk in walks]
            for participant_index, walks in enumerate(participant_walks)
        ]
    return list(chain.from_iterable(participant_walks))


def make_walk(study, route, condition, stops=None, participant="P1", number=1):
    """Return a walk through `stops`, which is written like a route and defaults to the route."""
    trial = plan_route_trial(study, route, condition, number)
    path = parse_route(study.city, stops).path if stops else trial.route.path
    return Walk(participant, "human", trial, (path,), trial.viewings)


def write_tracks(path, walks):
    """Write a CSV file for `import_tracks`, with each walk at constant speed along the street centre lines."""
    tracks = []
    for walk in walks:
        trial = walk.trial
        corners = trial.city.xy[list(walk.runs[0])]
        distances = np.append(0, np.abs(np.diff(corners, axis=0)).sum(axis=1).cumsum())
        time = np.arange(0, distances[-1] / 8 + 0.1, 0.1)
        x, y = (np.interp(8 * time, distances, coordinates) for coordinates in corners.T)
        labels = {"participant": walk.participant, "trial": trial.number, "route": trial.route_name}
        tracks.append(pd.DataFrame(labels | {"condition": trial.condition, "time": time, "x": x, "y": y}))
    pd.concat(tracks).to_csv(path, index=False)
    return path
