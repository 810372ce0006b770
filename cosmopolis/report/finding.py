"""The Finding section: each condition's measures, their differences, and the model's predictions."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cosmopolis.measures.pooling import describe_pooling
from cosmopolis.models.result import Fit
from cosmopolis.report.cell_charts import create_panel_grid
from cosmopolis.report.charts import (
    INDIVIDUAL_STYLE,
    OBSERVED_STYLE,
    PREDICTED_STYLE,
    REFERENCE_LINE_STYLE,
    ROTATED_LABEL_STYLE,
    add_legend,
    add_panels,
    compute_jitter,
    draw_individual_points,
    draw_intervals,
    hide_y_axis_line,
)
from cosmopolis.report.checks import choose_navigator, describe_model_fit, select_checks
from cosmopolis.report.formatting import format_count, format_number, format_range, join_words
from cosmopolis.report.outcomes import Outcome
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, FigureBlock, Heading, Section, TableBlock, WarningBlock
from cosmopolis.report.style import FIGURE_WIDTH, PARTICIPANT_COLOUR, create_figure, shorten_label
from cosmopolis.report.summaries import Summary, choose_reference, is_paired, summarize_measures
from cosmopolis.report.task_sections import tabulate_primary_scores

MAX_PANEL_COUNT = 8
_CENTRE_LINE_STYLE: dict[str, Any] = {
    "marker": "_",
    "color": PARTICIPANT_COLOUR,
    "ms": 10,
    "mew": 1.3,
    "ls": "",
    "zorder": 3.5,
}
_RATE_PHRASES = {"success": "The goal was reached in", "exact": "The route was reproduced exactly in"}


def build_finding_section(data: ReportData, fit: Fit | None, outcomes: Sequence[Outcome]) -> Section:
    if data.analysed_participants.empty:
        return Section("finding", "Finding", [WarningBlock("No attempt is included, so there is no result yet.")])
    blocks: list[Block] = []
    if describe_pooling(data.setups):
        blocks.append(WarningBlock("These figures pool data that were collected in different ways: see Data quality."))
    if data.cohort.flow.rules_changed:
        blocks.append(WarningBlock("The exclusion rules were edited after recording: see Data quality."))
    if fit:
        blocks += [
            describe_model_fit(fit, model) for model in sorted(fit.fitted, key=lambda name: name != fit.best)[:2]
        ]
    walk_tasks = [results.task for results in data.results if results.is_walk]
    # A free exploration has nothing to succeed at, so the Tasks section describes it.
    tasks = [task for task in walk_tasks if task != "explore"]
    if len(walk_tasks) == len(tasks) == 1:
        sentences, *others = _describe_walks(data, fit, "")
        blocks = [sentences, *blocks, *others]
    else:
        participants_text = format_count(len(data.analysed_participants), data.participants_label.lower()[:-1])
        trial_count = format_count(data.attempts["exclusion"].isna().sum(), "included trial")
        blocks.insert(0, f"{participants_text} completed {trial_count}.")
        for index, task in enumerate(tasks):
            # The navigator's predictions are for all walks together, so they are not drawn beside one task's.
            blocks += [Heading(task), *_describe_walks(data.select_walks(task), None, f" {task}" * bool(index))]
    if scores := [outcome for outcome in outcomes if outcome.is_primary and not outcome.is_walk]:
        blocks += [*[Heading("Responses")] * (len(walk_tasks) > 1), tabulate_primary_scores(scores)]
    return Section("finding", "Finding", blocks)


def _describe_walks(data: ReportData, fit: Fit | None, name_suffix: str) -> list[Block]:
    summaries = summarize_measures(data)
    footnote = " † Successful trials only." if any(summary.measure.successes_only for summary in summaries) else ""
    blocks: list[Block] = [" ".join(_describe_results(data, summaries))]
    if not summaries:
        return blocks
    caption = (
        "Each condition's measures. Means give each participant the same weight; their 95% intervals allow for both "
        f"participants and {data.cluster_column}s."
    )
    if fit and len(select_checks(fit, choose_navigator(fit))):
        caption += " The navigator's 95% predictive intervals are for centre-line paths, as are the blue dashes."
    caption += footnote
    blocks.append(FigureBlock(f"finding{name_suffix}", _draw_means(data, summaries[:MAX_PANEL_COUNT], fit), caption))
    compared_summaries = [
        summary
        for summary in summaries[:MAX_PANEL_COUNT]
        if any(difference.participants for difference in summary.differences.values())
    ]
    if compared_summaries:
        caption = (
            f"Differences from {choose_reference(data)}, with 95% intervals. Each grey point is a participant who "
            f"has the measure in both conditions. Differences in % are percentage points.{footnote}"
        )
        blocks.append(FigureBlock(f"differences{name_suffix}", _draw_differences(data, compared_summaries), caption))
    caption = (
        "Means and differences, with 95% intervals, none of them corrected for multiple comparisons. A paired "
        f"difference uses only the participants who have the measure in both conditions.{footnote}"
    )
    return [*blocks, TableBlock(caption, _tabulate_summaries(data, summaries))]


def _describe_results(data: ReportData, summaries: Sequence[Summary]) -> Iterator[str]:
    trials = data.included
    participant_count, route_count = trials["participant"].nunique(), data.reproduced_routes.nunique()
    participants_text = format_count(participant_count, data.participants_label.lower().removesuffix("s"))
    routes_text = f" on {format_count(route_count, 'route')}" if route_count else ""
    yield f"{participants_text} completed {format_count(len(trials), 'included trial')}{routes_text}."
    for summary in summaries:
        if opening := _RATE_PHRASES.get(summary.measure.column):
            yield f"{opening} {_describe_rates(data, summary)}."
    if participant_count == 1:
        yield "With one participant, the intervals speak of this person alone."
    elif route_count == 1:
        yield "With one route, the intervals speak of this route alone."


def _describe_rates(data: ReportData, summary: Summary) -> str:
    rates = {name: rate.mean for name, rate in summary.means.items() if rate.participants}
    low, high = min(rates.values()), max(rates.values())
    if low == high:
        return f"{low:.0f}% of the trials{' of each condition' if len(rates) > 1 else ''}"
    if len(rates) > 3:
        return f"{format_range(low, high, 0)}% of the trials, depending on the condition"
    shares = join_words(f"{rate:.0f}% of {name.removesuffix(' trials')} trials" for name, rate in rates.items())
    differences = [
        f"{name} − {choose_reference(data)}: " * (len(rates) > 2) + _describe_difference(data, summary, name)
        for name, difference in summary.differences.items()
        if difference.participants
    ]
    return f"{shares} ({'; '.join(differences)})" if differences else shares


def _describe_difference(data: ReportData, summary: Summary, name: str) -> str:
    difference, compared_means = summary.differences[name], (summary.means[name], summary.means[choose_reference(data)])
    text = f"{'paired ' * is_paired(data, name)}difference {format_number(difference.mean, 0, True)} points"
    if difference.participants < max(
        estimate.participants for estimate in compared_means
    ):  # The difference then uses a subset.
        text += f" in the {format_count(difference.participants, 'participant')} with both"
    return text + (
        f", 95% interval {format_range(difference.low, difference.high, 0, True)}"
        if np.isfinite(difference.low)
        else ""
    )


def _tabulate_summaries(data: ReportData, summaries: Sequence[Summary]) -> pd.DataFrame:
    reference, other_conditions = choose_reference(data), list(summaries[0].differences) if summaries else []
    differences = [
        f"{name} − {reference} ({'paired' if is_paired(data, name) else 'unpaired'})" for name in other_conditions
    ]
    rows = [
        [
            summary.measure.label,
            *map(summary.format_mean, data.conditions),
            *map(summary.format_difference, other_conditions),
        ]
        for summary in summaries
    ]
    return pd.DataFrame(rows, columns=["Measure", *data.conditions, *differences])


def _draw_means(data: ReportData, summaries: Sequence[Summary], fit: Fit | None) -> Figure:
    conditions = data.conditions
    columns = 4 if len(conditions) <= 3 else 2 if len(conditions) <= 10 else 1
    labels = [shorten_label(name, 18) for name in conditions]
    rotate_labels = max(map(len, labels)) * len(labels) * columns > 100
    figure, panels = create_panel_grid(len(summaries), columns, 0.8 if rotate_labels else 0.25, legend_size=4)
    positions = np.arange(len(conditions))
    checks = None if fit is None else select_checks(fit, choose_navigator(fit))
    legend_handles = {"One participant": INDIVIDUAL_STYLE, f"{data.participants_label}: mean": OBSERVED_STYLE}
    for axes, summary in zip(panels, summaries, strict=True):
        measure, individual_values = summary.measure, summary.participant_means.to_numpy()
        x = positions - 0.2 + compute_jitter(len(individual_values), 0.2)[:, None]
        draw_individual_points(axes, x, individual_values, clip_on=False)
        draw_intervals(
            axes, positions + 0.04, np.array([summary.means[name][:3] for name in conditions]), OBSERVED_STYLE
        )
        if fit and checks is not None and (checks["measure"] == measure.column).any():
            rows = checks[checks["measure"] == measure.column]
            rows = rows.set_index(rows["condition"].map(data.format_condition)).reindex(conditions)
            draw_intervals(
                axes,
                positions + 0.24,
                rows[["predicted", "low", "high"]].to_numpy(float) * measure.factor,
                PREDICTED_STYLE,
            )
            axes.plot(positions + 0.24, rows["observed"] * measure.factor, **_CENTRE_LINE_STYLE)
            legend_handles["Their mean on centre lines"] = _CENTRE_LINE_STYLE
            legend_handles[f"Navigator ({shorten_label(choose_navigator(fit))}), simulated"] = PREDICTED_STYLE
        axes.set_xticks(positions, labels, **ROTATED_LABEL_STYLE if rotate_labels else {})
        axes.set(title=shorten_label(measure.label, 28), xlim=(-0.55, len(conditions) - 0.45))
        axes.tick_params(axis="x", length=0)
        axes.grid(axis="y")
        _set_y_limits(axes, summary)
    add_legend(figure, {label: Line2D([], [], **style) for label, style in legend_handles.items()})
    return figure


def _set_y_limits(axes: Axes, summary: Summary) -> None:
    low, high = (0, 100) if summary.measure.unit == "%" else summary.measure.limits
    low = low if np.isfinite(low) else min(axes.dataLim.y0, 0)
    high = high if np.isfinite(high) and summary.measure.unit != "°" else max(1.05 * axes.dataLim.y1, 0) or 1
    axes.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
    axes.locator_params(axis="y", nbins=5, steps=[1, 2, 2.5, 5, 10], integer=high - low > 3)


def _draw_differences(data: ReportData, summaries: Sequence[Summary]) -> Figure:
    reference, other_conditions = choose_reference(data), list(summaries[0].differences)
    figure = create_figure(FIGURE_WIDTH, (0.85 + 0.25 * len(other_conditions)) * ceil(len(summaries) / 4) + 0.3)
    positions = np.arange(len(other_conditions))
    for index, (axes, summary) in enumerate(zip(add_panels(figure, len(summaries), 4), summaries, strict=True)):
        individual_values = (
            summary.participant_means[other_conditions].to_numpy() - summary.participant_means[[reference]].to_numpy()
        )
        y = positions + 0.2 + compute_jitter(len(individual_values), 0.3)[:, None]
        axes.axvline(0, **REFERENCE_LINE_STYLE)
        draw_individual_points(axes, individual_values, y)
        differences = np.array([summary.differences[name][:3] for name in other_conditions])
        draw_intervals(axes, positions - 0.2, differences, OBSERVED_STYLE, horizontal=True)
        axes.set_yticks(positions, [shorten_label(name, 14) if index % 4 == 0 else "" for name in other_conditions])
        axis_limit = 1.1 * np.nanmax(np.abs([*individual_values.ravel(), *differences.ravel(), 0])) or 1
        axes.set(
            title=shorten_label(summary.measure.label, 26),
            ylim=(len(other_conditions) - 0.45, -0.55),
            xlim=(-axis_limit, axis_limit),
        )
        axes.locator_params(axis="x", nbins=4, symmetric=True)
        hide_y_axis_line(axes)
    figure.supxlabel(f"Difference from {shorten_label(reference, 40)}", size=9)
    return figure
