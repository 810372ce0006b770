"""The Tasks section: for each task, its usual figure and its scores."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from cosmopolis.measures.scores import TaskResults
from cosmopolis.measures.statistics import compute_circular_mean
from cosmopolis.report.cell_charts import (
    CELL_CAPTION,
    add_series_legend,
    compute_series_offsets,
    draw_cells,
    estimate_cell_means,
    measure_label_width,
)
from cosmopolis.report.charts import ROTATED_LABEL_STYLE
from cosmopolis.report.factors import Factor
from cosmopolis.report.formatting import format_count, format_estimate, format_number
from cosmopolis.report.outcomes import Outcome
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, FigureBlock, Heading, Section, TableBlock
from cosmopolis.report.style import FIGURE_WIDTH, create_figure, shorten_label
from cosmopolis.report.task_figures import FIGURE_KINDS, FigureData
from cosmopolis.report.walk_figures import WALK_FIGURES

_MAX_SCORE_PANELS = 3

_WIDE_KINDS = ("angles", "accuracy", "distribution")
_KINDS_WITHOUT_SERIES = ("map", "order")


class Drawing(NamedTuple):
    """A task's own panels. Beside a wide drawing there is one score, and beside a square one there are two."""

    draw: Callable[[Figure, SubplotSpec], str]
    """Returns the caption."""
    is_wide: bool
    shows_series: bool


def build_tasks_section(data: ReportData, outcomes: Sequence[Outcome], factors: Sequence[Factor]) -> Section:
    """Groups, or else conditions, are told apart if they are among `factors`."""
    blocks: list[Block] = []
    for results in data.results:
        series = next((factor for factor in factors if factor.is_series and factor.varies_in(results.rows)), None)
        task_outcomes = [
            outcome for outcome in outcomes if (outcome.task, outcome.is_walk) == (results.task, results.is_walk)
        ]
        blocks += (_describe_walk if results.is_walk else _describe_task)(data, results, task_outcomes, series)
    return Section("tasks", "Tasks", blocks)


def _describe_walk(
    data: ReportData, results: TaskResults, outcomes: Sequence[Outcome], series: Factor | None
) -> Iterator[Block]:
    for walk_figure in WALK_FIGURES:
        task_outcomes = [outcome for outcome in outcomes if outcome.measure.column in walk_figure.columns]
        if task_outcomes and walk_figure.applies_to(results.rows):
            draw = partial(walk_figure.draw, data=data, rows=results.rows, series=series)
            drawing = Drawing(draw, walk_figure.is_wide, walk_figure.shows_series)
            yield Heading(f"{walk_figure.title} ({results.task})")
            # The Finding section has the means of walks to a goal, with intervals that also allow for the goals.
            is_in_finding = results.task != "explore" and not (series and series.name == "group")
            shown = [] if is_in_finding else task_outcomes
            yield _draw_task_figure(f"task {results.task} {walk_figure.title.lower()}", drawing, shown, series)
            if shown:
                yield _tabulate_scores(shown, series)


def _describe_task(
    data: ReportData, results: TaskResults, outcomes: Sequence[Outcome], series: Factor | None
) -> Iterator[Block]:
    declaration, rows = data.declarations[results.task], results.rows
    drawing = None
    if (figure := declaration.figure) and len(complete_rows := rows.dropna(subset=list(figure.columns))):
        indices = pd.Index(series.levels).get_indexer(complete_rows[series.column]) if series else 0
        figure_rows = complete_rows.assign(_series=indices).query("_series >= 0")
        draw = partial(
            FIGURE_KINDS[figure.kind], data=FigureData(figure_rows, figure.columns, declaration, data.study.city)
        )
        drawing = Drawing(draw, figure.kind in _WIDE_KINDS, figure.kind not in _KINDS_WITHOUT_SERIES)
    yield Heading(results.task)
    counts = f"{format_count(rows['participant'].nunique(), 'participant')} gave {format_count(len(rows), 'response')}."
    yield f"{declaration.description} {counts}".strip()
    drawn_outcomes = [o for o in outcomes if not o.is_circular and (o.is_primary or o.varies)]
    if drawing or drawn_outcomes:
        yield _draw_task_figure(f"task {results.task}", drawing, drawn_outcomes, series)
    if outcomes:
        yield _tabulate_scores(outcomes, series)


def _compute_series_cells(outcome: Outcome, series: Factor | None) -> np.ndarray:
    """Return the outcome by participant and series."""
    return outcome.compute_cells({series.column: series.levels}) if series else outcome.compute_cells({})[:, None]


def _draw_task_figure(
    name: str, drawing: Drawing | None, outcomes: Sequence[Outcome], series: Factor | None
) -> FigureBlock:
    figure = create_figure(FIGURE_WIDTH, 3.4 if drawing else 2.8)
    labels = [shorten_label(series.format_label(level), 16) for level in series.levels] if series else [""]
    panel_count = _MAX_SCORE_PANELS if drawing is None else 1 if drawing.is_wide else 2
    widths = [6.2 if drawing.is_wide else 4.4] if drawing else []
    widths += [1 + 0.4 * min(len(labels), 4)] * panel_count * bool(outcomes)
    grid = figure.add_gridspec(1, len(widths), width_ratios=widths, wspace=0.08)
    captions = [drawing.draw(figure, grid[0])] if drawing else []
    for index, outcome in enumerate(outcomes[:panel_count], len(captions)):
        axes = figure.add_subplot(grid[index])
        draw_cells(axes, outcome, _compute_series_cells(outcome, series)[:, :, None], [""], rotate=False)
        axes.set_xticks(
            compute_series_offsets(len(labels)),
            labels,
            **ROTATED_LABEL_STYLE if measure_label_width(labels) > 1.3 else {},
        )
        axes.set_title(textwrap.fill(shorten_label(outcome.measure.label, 28), int(10 * widths[index])))
    if series and drawing and drawing.shows_series:
        add_series_legend(figure, labels)
    if outcomes:
        captions.append(f"Right: {CELL_CAPTION[0].lower()}{CELL_CAPTION[1:]}" if drawing else CELL_CAPTION)
    else:
        captions = [re.sub("^Left: (.)", lambda match: match[1].upper(), caption) for caption in captions]
    return FigureBlock(name, figure, " ".join(captions))


def _tabulate_scores(outcomes: Sequence[Outcome], series: Factor | None) -> TableBlock:
    names = [series.format_label(level) for level in series.levels] if series else ["Mean"]
    rows = [
        [
            outcome.measure.label,
            *_format_means(outcome, _compute_series_cells(outcome, series)),
            str(len(outcome.participant_values)),
            outcome.score.meaning.replace("`", ""),
        ]
        for outcome in outcomes
    ]
    caption = "Means over participants with 95% intervals, from all blocks and sittings."
    caption += " A direction has a circular mean and no interval." * any(outcome.is_circular for outcome in outcomes)
    table = pd.DataFrame(rows, columns=["Score", *names, "n", "Definition"])
    return TableBlock(caption, table if table.iloc[:, -1].any() else table.iloc[:, :-1])


def tabulate_primary_scores(outcomes: Sequence[Outcome]) -> TableBlock:
    rows = (
        {
            "Task": outcome.task,
            "Score": outcome.measure.label,
            "Mean": _format_means(outcome, _compute_series_cells(outcome, None))[0],
            "Chance": format_number(outcome.chance, 0),
            "n": str(len(outcome.participant_values)),
        }
        for outcome in outcomes
    )
    caption = "The main score of each task: its mean over participants, with a 95% interval. Tasks has the details."
    return TableBlock(caption, pd.DataFrame(rows))


def _format_means(outcome: Outcome, cells: np.ndarray) -> list[str]:
    if outcome.is_circular:
        samples = (column[np.isfinite(column)] for column in cells.T)
        return [format_number(compute_circular_mean(sample) if len(sample) else np.nan, 1, True) for sample in samples]
    return [
        format_estimate(mean, low, high, outcome.decimals) for mean, low, high in estimate_cell_means(cells, outcome)
    ]
