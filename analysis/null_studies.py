"""Count how often a 95% interval excludes 0 in simulated studies that have no true difference.

The studies use the bundled design, and are made by `paper`, `homing` and `filter` in turn. Each person has the same
parameters in both conditions, which the default `fit --by condition` then compares. Landmarks do change the measures,
so those are compared, by the report's methods, between two random groups and between two random halves of the trials.
"""

import argparse
import warnings
from collections.abc import Iterator
from importlib.resources import files

import numpy as np
import pandas as pd

import cosmopolis
from cosmopolis.measures.contrasts import list_contrasts
from cosmopolis.measures.scores import prepare_walk_rows
from cosmopolis.measures.tables import tabulate_walks
from cosmopolis.models.cohort import SimulatedCohort, draw_participant_parameters
from cosmopolis.models.family import MODELS
from cosmopolis.models.fitting import fit_walks
from cosmopolis.report.intervals import (
    TrialSample,
    estimate_difference,
    estimate_rate_difference,
    select_paired_samples,
)
from cosmopolis.report.summaries import MEASURES
from cosmopolis.workers import WorkerPool

CENTRES = {"paper": {}, "homing": {"k": 2.0}, "filter": {}}
"""The group's parameter values, where they are not the prior medians."""
SPREAD = 0.5


def list_measure_intervals(trials: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[str, float, float]]:
    participants, routes = (pd.factorize(trials[name])[0] for name in ("participant", "route"))
    groups = (rng.permutation(participants.max() + 1) % 2)[participants]
    random_keys = pd.Series(rng.random(len(trials)), trials.index).groupby([participants, trials["condition"]])
    halves = random_keys.rank().to_numpy() % 2
    for column, measure in MEASURES.items():
        if column not in trials or (values := trials[column].astype(float)).nunique() < 2:
            continue
        means = values.groupby([pd.Series(participants, name="participant"), pd.Series(groups, name="group")]).mean()
        for _, contrast in list_contrasts(means, {"group": [0, 1]}):
            yield f"{column}, between groups", contrast.low, contrast.high
        sample = TrialSample(values.to_numpy(), participants, routes)
        pair = (sample.select_trials((halves == half) & np.isfinite(sample.values)) for half in (0, 1))
        compare = estimate_rate_difference if measure.unit == "%" else estimate_difference
        yield f"{column}, within people", *compare(*select_paired_samples(*pair))[1:3]


def simulate_study(index: int, participant_count: int, with_fit: bool) -> list[dict]:
    """Return a row for each interval of one study."""
    study, rng = (
        cosmopolis.load_study(files("cosmopolis.assets") / "templates/cosmopolis"),
        np.random.default_rng(index),
    )
    model = MODELS[list(CENTRES)[index % len(CENTRES)]]
    scaled = draw_participant_parameters(
        model, model.resolve_values(CENTRES[model.name]), SPREAD, participant_count, rng
    )
    cohort = SimulatedCohort(study, participant_count)
    walks = [walk for group in cohort.simulate_walks(model, model.to_values(scaled[:, None]), rng) for walk in group]
    trials = prepare_walk_rows(tabulate_walks(walks, [study.settings])["trials"]).reset_index(drop=True)
    intervals, best = list(list_measure_intervals(trials, rng)), None
    if with_fit:
        with warnings.catch_warnings(action="ignore", category=cosmopolis.DataWarning):
            fit = fit_walks(walks, by="condition", seed=index, workers=WorkerPool(1))
        best, differences = fit.best, fit.group.query("quantity == 'difference'")
        intervals += [(f"parameter {row.parameter}", row.low, row.high) for row in differences.itertuples()]
    return [
        {"study": index, "model": model.name, "best": best, "quantity": name, "excludes_0": low > 0 or high < 0}
        for name, low, high in intervals
        if np.isfinite(low)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--fitted", type=int, default=200, help="how many of the studies are also fitted")
    parser.add_argument("--participants", type=int, default=12)
    parser.add_argument("--jobs", type=int, help="the number of processes")
    options = parser.parse_args()
    calls = [(index, options.participants, index < options.fitted) for index in range(options.studies)]
    parts = WorkerPool(options.jobs).run(simulate_study, calls, "Simulating", 5 * min(options.studies, options.fitted))
    rows = pd.DataFrame([row for part in parts for row in part])
    summary = rows.groupby("quantity")["excludes_0"].agg(intervals="size", excluding_0="sum")
    print(summary.assign(percent=(100 * summary["excluding_0"] / summary["intervals"]).round(1)).to_string())
    studies = rows.drop_duplicates("study")
    print(f"\n{pd.crosstab(studies['model'], studies['best']).to_string()}")


if __name__ == "__main__":
    main()
