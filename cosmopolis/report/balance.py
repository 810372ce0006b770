"""The counterbalancing that the included trials really have."""

from collections.abc import Iterator, Sequence

import pandas as pd

from cosmopolis.report.formatting import format_count, format_span, join_words
from cosmopolis.report.report_data import ReportData
from cosmopolis.study.schedule import count_rows


def describe_balance(data: ReportData) -> Iterator[str]:
    """Yield Methods sentences about the schedule, the rows in use and the trial counts of each cell, within groups."""
    study, order = data.study, data.study.settings.schedule.order
    if order == "listed":
        yield "All participants met the routes in the same order."
        return
    cycle_length = count_rows(study)
    if order == "surprise":
        yield "The last trial was one unannounced Probe Trial."
    if cycle_length == 1:
        return
    factors = "Routes" if order == "surprise" else "Routes and conditions"
    within_groups = " within each group" if study.settings.groups else ""
    yield f"{factors} were assigned by a counterbalancing schedule of {cycle_length} rows{within_groups}."
    trials = data.included[(data.included["source"] != "imported") & ~data.included["practice"]]
    if trials.empty:
        return
    rows = (data.analysed_participants["row"].dropna() - 1) % cycle_length
    if len(rows):
        yield f"The analysed participants held {rows.nunique()} of those rows."
    if repeated_rows := data.cohort.repeated_rows:
        repeats = (
            f"row {entry.row}{f' of group {entry.group}' if entry.group else ''} by {len(entry.codes)} participants"
            for entry in repeated_rows
        )
        yield f"Some rows were repeated: {join_words(repeats)}."
    routes = list(dict.fromkeys([*study.routes, *trials["route"]]))
    if order == "surprise":
        probes = [name for name, condition in study.conditions.items() if condition.is_probe]
        designs = {"route in the Probe Trial": _count_cells(trials, "route", routes, probes)}
    else:
        conditions = list(dict.fromkeys([*study.conditions, *trials["condition"]]))
        designs = {"route × condition": _count_cells(trials, "route", routes, conditions)}
        if len(conditions) > 1:
            positions = list(trials["trial"].unique())
            designs["serial position × condition"] = _count_cells(trials, "trial", positions, conditions)
    yield f"The included trials were {join_words(_describe_cell_counts(*design) for design in designs.items())}."


def _count_cells(trials: pd.DataFrame, column: str, levels: Sequence[object], conditions: list[str]) -> pd.DataFrame:
    """Return the trial counts with a row for each level and condition, empty cells too, and a column for each group."""
    counts = trials.groupby([column, "condition", trials["group"].fillna("")]).size().unstack(fill_value=0)
    return counts.reindex(pd.MultiIndex.from_product([levels, conditions]), fill_value=0)


def _describe_cell_counts(design: str, counts: pd.DataFrame) -> str:
    values = counts.to_numpy().ravel().tolist()
    is_balanced = bool((counts.nunique() == 1).all())
    count_text = format_count(values[0], "trial") if len(set(values)) == 1 else f"{format_span(values)} trials"
    scope = " of a group" if counts.shape[1] > 1 else ""
    return f"{'balanced' if is_balanced else 'not balanced'} for {design} ({count_text} in each cell{scope})"
