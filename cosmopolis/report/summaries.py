"""The measures that a report summarises, and their estimates in each condition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cosmopolis.io.dictionary import get_study_column_name
from cosmopolis.measures.scores import SUCCESS_ONLY_COLUMNS, prepare_walk_rows
from cosmopolis.report.formatting import choose_decimals, format_estimate
from cosmopolis.report.intervals import (
    Estimate,
    TrialSample,
    estimate_difference,
    estimate_mean,
    estimate_rate,
    estimate_rate_difference,
    select_paired_samples,
)
from cosmopolis.report.report_data import ReportData


@dataclass(frozen=True)
class Measure:
    column: str
    title: str
    unit: str = ""
    """A measure with the unit % is boolean in each trial."""
    successes_only: bool = False
    """Whether its label says that only successful trials count."""
    limits: tuple[float, float] = (0, np.inf)

    @property
    def factor(self) -> int:
        return 100 if self.unit == "%" else 1

    @property
    def label(self) -> str:
        return self.title + (f" ({self.unit})" if self.unit else "") + ("†" if self.successes_only else "")


MEASURES = {
    measure.column: measure
    for measure in (
        Measure("success", "Goal reached", "%"),
        Measure("exact", "Exact route", "%"),
        Measure("is_shortcut", "Solution index", "%"),
        Measure("detour_excess_length", "Excess length", "m", limits=(-np.inf, np.inf)),
        Measure("goal_quadrant_share", "Probe: goal quadrant", limits=(0, 1)),
        Measure("end_error", "End-point error", "m"),
        Measure("wrong_side_blocks", "Wrong-side blocks"),
        Measure("normalized_length", "Normalized length"),
        Measure("latency", "Latency", "s"),
        Measure("frechet", "Fréchet distance", "m"),
        Measure("detour_first_choice", "Correct first choice", "%"),
        Measure("roaming_entropy", "Roaming entropy", limits=(0, 1)),
        Measure("goal_crossings", "Probe: goal crossings"),
        Measure("mean_goal_distance", "Distance to goal", "m"),
        Measure("wrong_turns", "Wrong turns"),
        Measure("path_length", "Path length", "m"),
        Measure("revisits", "Revisits"),
        Measure("stops", "Stops"),
        Measure("head_scanning", "Head scanning", "°"),
    )
}


@dataclass(frozen=True)
class Summary:
    """The estimates of one measure, in its displayed unit."""

    measure: Measure
    means: dict[str, Estimate]
    differences: dict[str, Estimate]
    """The difference of each other condition from the reference condition."""
    participant_means: pd.DataFrame
    """Each participant's mean, with a column for each condition."""

    @property
    def decimals(self) -> int:
        return choose_decimals(self.participant_means.abs().mean().max(), self.measure.unit)

    def format_mean(self, condition: str) -> str:
        return format_estimate(*self.means[condition][:3], self.decimals)

    def format_difference(self, condition: str) -> str:
        return format_estimate(*self.differences[condition][:3], self.decimals, signed=True)


def choose_reference(data: ReportData) -> str:
    """Return the reference condition: the first that is not a Probe Trial."""
    rules = data.study.settings.conditions
    return min(data.conditions, key=lambda name: name in rules and rules[name].is_probe)


def is_paired(data: ReportData, condition: str) -> bool:
    """Whether any participant has trials in both `condition` and the reference condition."""
    participants_by_condition = data.included.groupby("condition")["participant"].unique()
    return bool(set(participants_by_condition[condition]) & set(participants_by_condition[choose_reference(data)]))


def summarize_measures(data: ReportData) -> list[Summary]:
    """Summarise each measure that has a value in the included trials."""
    trials = prepare_walk_rows(data.included)
    reference = choose_reference(data)
    paired = {name: is_paired(data, name) for name in data.conditions if name != reference}
    participant_indices = pd.factorize(trials["participant"])[0]
    # Tracks that have no route are grouped by their goal.
    routes = pd.factorize(data.reproduced_routes.reindex(trials.index).fillna(trials["goal"]).fillna(""))[0]
    conditions = trials["condition"].to_numpy()
    summaries = []
    for measure in list_measures(data, trials):
        values = trials[measure.column].astype(float)
        values = values.abs() if measure.unit == "°" else values
        sample = TrialSample(values.to_numpy(), participant_indices, routes)
        samples = {
            name: sample.select_trials((conditions == name) & np.isfinite(sample.values)) for name in data.conditions
        }
        rate = measure.unit == "%"
        estimate, compare = (estimate_rate, estimate_rate_difference) if rate else (estimate_mean, estimate_difference)
        low, high = (0, 1) if rate else measure.limits
        means = {
            name: _scale_estimate(estimate(condition_sample), measure, low, high)
            for name, condition_sample in samples.items()
        }
        differences = {}
        for name, is_within_subject in paired.items():
            compared_samples = (
                select_paired_samples(samples[reference], samples[name])
                if is_within_subject
                else (samples[reference], samples[name])
            )
            differences[name] = _scale_estimate(compare(*compared_samples), measure, low - high, high - low)
        table = (values * measure.factor).groupby([participant_indices, conditions]).mean().unstack()
        summaries.append(Summary(measure, means, differences, table.reindex(columns=data.conditions)))
    return summaries


def _scale_estimate(estimate: Estimate, measure: Measure, low: float, high: float) -> Estimate:
    mean, *ends = np.clip(estimate[:3], low, high) * measure.factor
    return Estimate(mean, ends[0], ends[1], estimate.participants)


def list_measures(data: ReportData, trials: pd.DataFrame) -> Iterator[Measure]:
    """Yield the measures that have a value in `trials`, which are from `prepare_walk_rows`. The main ones are first."""
    standard, has_goal = list(MEASURES.values()), trials["success"].notna().any()
    split_index = list(MEASURES).index("frechet") + 1
    pointing = (
        Measure(f"pointing_{target}_error", f"Pointing error, {target}", "°", limits=(0, 180))
        for target in ("start", "goal")
    )
    for measure in (*standard[:split_index], *_list_ratings(data), *pointing, *standard[split_index:]):
        values = trials.get(measure.column)
        if values is not None and pd.api.types.is_numeric_dtype(values) and values.notna().any():
            yield replace(measure, successes_only=bool(has_goal) and measure.column in SUCCESS_ONLY_COLUMNS)


def _list_ratings(data: ReportData) -> Iterator[Measure]:
    for name, question in data.questions.items():
        title, limits = name.replace("_", " ").capitalize(), (question.low, question.high)
        yield Measure(get_study_column_name("trials", name), title, f"{question.low} to {question.high}", limits=limits)
