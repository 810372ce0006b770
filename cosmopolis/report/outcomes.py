"""The outcomes that a report compares: each measure of a walk and each score of a task, for each participant."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

from cosmopolis.measures.contrasts import tabulate_cells
from cosmopolis.measures.scores import TaskResults, compute_scores
from cosmopolis.measures.statistics import STATISTICS
from cosmopolis.report.formatting import choose_decimals, format_unit
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.style import MUTED_COLOUR, shorten_label
from cosmopolis.report.summaries import Measure, list_measures
from cosmopolis.study.task_declaration import Score

Levels = Mapping[str, Sequence[Any]]
"""The levels of each factor, by the factor's column."""

_TITLES = {"d_prime": "d′", "criterion": "Criterion c", "kendall_tau": "Kendall's τ", "map_r_squared": "Map fit r²"}
_CHANCE_LEVELS = {"d_prime": 0.0, "kendall_tau": 0.0, "correlation": 0.0}
_PRIMARY_MEASURE_COUNT = 4


@dataclass(frozen=True, eq=False)
class Outcome:
    task: str
    measure: Measure
    score: Score
    rows: pd.DataFrame
    """The included rows that it is computed from, with a column for each factor."""
    is_walk: bool
    is_primary: bool
    """Whether it is drawn, and not only tabulated."""
    chance: float = np.nan

    @property
    def is_circular(self) -> bool:
        return STATISTICS[self.score.statistic].circular

    @property
    def limits(self) -> tuple[float, float]:
        return (0, 100) if self.measure.unit == "%" else self.measure.limits

    @cached_property
    def participant_values(self) -> pd.Series:
        return self.compute_values().dropna()

    @property
    def varies(self) -> bool:
        return bool(self.participant_values.round(6).nunique() > 1)

    @cached_property
    def decimals(self) -> int:
        return choose_decimals(self.participant_values.abs().mean(), self.measure.unit)

    def compute_values(self, *factors: str) -> pd.Series:
        """Return the outcome in its displayed unit, indexed by `participant` and `factors`."""
        return compute_scores(self.rows, self.score, ["participant", *factors])["value"] * self.measure.factor

    def compute_cells(self, levels: Levels) -> NDArray[np.float64]:
        """Return the outcome by participant and by the level of each factor."""
        return tabulate_cells(self.compute_values(*levels), levels)


def list_outcomes(data: ReportData) -> list[Outcome]:
    """Return the outcomes that at least one participant has, task by task."""
    outcomes = (
        outcome
        for results in data.results
        for outcome in (_list_walk_outcomes if results.is_walk else _list_score_outcomes)(data, results)
    )
    return [outcome for outcome in outcomes if len(outcome.participant_values)]


def _list_walk_outcomes(data: ReportData, results: TaskResults) -> Iterator[Outcome]:
    primary_count = 0
    # A walk that ends on arrival has no end-point error of interest, and one to a goal is not a matter of roaming.
    secondary_columns = ["end_error"] * bool((results.rows["end_reason"] == "arrival").any())
    secondary_columns += ["roaming_entropy"] * bool(results.rows["goal"].notna().any())
    for measure in list_measures(data, results.rows):
        score = Score(measure.column, "mean_absolute" if measure.unit == "°" else "mean", (measure.column,))
        is_primary = primary_count < _PRIMARY_MEASURE_COUNT and results.rows[measure.column].round(6).nunique() > 1
        # The walk measures of a series of choices only repeat its accuracy, or time the ride.
        is_primary = is_primary and measure.column not in secondary_columns and results.task != "choose_turns"
        primary_count += is_primary
        yield Outcome(results.task, measure, score, results.rows, is_walk=True, is_primary=is_primary)


def _list_score_outcomes(data: ReportData, results: TaskResults) -> Iterator[Outcome]:
    columns, rows = data.declarations[results.task].columns, results.rows
    for index, score in enumerate(results.scores):
        is_accuracy = score.statistic == "mean" and columns[score.columns[0]].type == "boolean"
        unit = "%" if is_accuracy or score.statistic.endswith("_rate") else format_unit(score.unit)
        title = _TITLES.get(score.statistic, score.name.replace("_", " ").capitalize().replace(" sd", " SD"))
        chance = _CHANCE_LEVELS.get(score.statistic, np.nan)
        if score.statistic == "mean_absolute" and unit == "°":
            chance = 90.0
        elif is_accuracy and "chance" in columns:
            chance = 100 * rows["chance"].mean()
        measure = Measure(score.name, title, unit, limits=STATISTICS[score.statistic].limits)
        yield Outcome(results.task, measure, score, rows, is_walk=False, is_primary=index == 0, chance=chance)


def format_outcome_labels(outcomes: Sequence[Outcome]) -> dict[Outcome, str]:
    """Return each outcome's label. It names the task if there are several."""
    has_several_tasks = len({outcome.task for outcome in outcomes}) > 1
    return {outcome: f"{outcome.task}: " * has_several_tasks + outcome.measure.label for outcome in outcomes}


def set_outcome_title(axes: Axes, outcome: Outcome, note: str = "") -> None:
    """Title a panel with the outcome, under the name of its task and `note`."""
    axes.set_title(shorten_label(outcome.measure.label, 28), y=1)
    label = shorten_label(", ".join(filter(None, (outcome.task, note))), 32)
    axes.annotate(label, (0, 1), (0, 18), "axes fraction", "offset points", size=8, color=MUTED_COLOUR)
