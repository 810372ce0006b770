"""How often the report's intervals exclude 0 in simulated studies that have no true difference.

Each study has two groups of 12 from one population, on the routes of the default template, in two conditions that both
have landmarks. The studies are divided among three models.

    python benchmarks/null_contrasts.py [STUDY_COUNT]
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd

import cosmopolis
from cosmopolis.report.contrast_section import compare_outcomes
from cosmopolis.report.factors import choose_factors
from cosmopolis.report.outcomes import list_outcomes
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.summaries import summarize_measures
from cosmopolis.study.loading import Study, load_study

MODELS = {"paper": {}, "homing": {}, "filter": {"w": 0.05}}
GROUP_SIZE = 12
SPREAD = 0.5


def create_null_study(study_directory: Path) -> Study:
    cosmopolis.new_study(study_directory)
    path = study_directory / "study.toml"
    text, probe_rule = path.read_text(encoding="utf-8"), 'landmarks = ["memorization"]'
    assert probe_rule in text
    path.write_text(text.replace(probe_rule, 'landmarks = ["memorization", "reproduction"]'), encoding="utf-8")
    return load_study(study_directory)


def list_intervals(study: Study, trials: pd.DataFrame) -> Iterator[tuple[str, str, float, float]]:
    """Yield the contrast, the measure and the ends of each interval that the report would give for `trials`."""
    tables = {"trials": trials, "tasks": pd.DataFrame(columns=["task"])}
    unused_fields = dict.fromkeys(field.name for field in fields(ReportData))
    data = ReportData(**unused_fields | {"study": study, "tables": tables, "setups": [], "declarations": {}})
    for summary in summarize_measures(data):
        for difference in summary.differences.values():
            yield "condition", summary.measure.column, difference.low, difference.high
    outcomes, (group, condition) = list_outcomes(data), choose_factors(data, ["group", "condition"])
    for name, factors in (("group", [group]), ("group × condition", [group, condition])):
        for comparison in compare_outcomes(outcomes, *factors):
            for _, contrast in comparison.contrasts:
                yield name, comparison.outcome.measure.column, contrast.low, contrast.high


def main(study_count: int) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        study = create_null_study(Path(directory) / "study")
        for index, (model, parameters) in enumerate(MODELS.items()):
            size = 2 * GROUP_SIZE * len(range(index, study_count, len(MODELS)))
            trials = cosmopolis.simulate(study, model, parameters, size, seed=index, spread=SPREAD, jobs=1)["trials"]
            study_indices, positions = np.divmod(pd.factorize(trials["participant"])[0], 2 * GROUP_SIZE)
            trials["group"] = np.where(positions < GROUP_SIZE, "first", "second")
            for _, study_trials in trials.groupby(study_indices):
                rows += list_intervals(study, study_trials)
    intervals = pd.DataFrame(rows, columns=["contrast", "measure", "low", "high"])
    intervals["excludes_zero"] = (intervals["low"] > 0) | (intervals["high"] < 0)
    counts = intervals.pivot_table("excludes_zero", "measure", "contrast", "sum")
    print(f"Percentage of {study_count} studies whose 95% interval excludes 0:")
    print((100 * counts / study_count).round(1).to_string())


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
