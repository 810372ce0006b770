"""The maze's learning curves, trials to criterion, and tests by start."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cosmopolis.report.charts import set_log_scale
from cosmopolis.report.learning_curves import draw_learning_curve
from cosmopolis.report.maze.cohorts import GRAPH_LENGTH_LABEL, Cohorts
from cosmopolis.report.style import FIGURE_WIDTH, LINE_COLOUR, MUTED_COLOUR, TEXT_COLOUR, create_figure, shorten_label

_LABELS = {"length": GRAPH_LENGTH_LABEL, "seconds": "Latency (s)", "arrived": "Reached the goal"}
_MARKERS = "os^Dv<>P"
_NOTE_STYLE: dict[str, Any] = {"size": 7.5, "color": MUTED_COLOUR, "va": "top"}


def draw_learning(cohorts: Cohorts) -> Figure:
    training = cohorts.select_runs("training")
    figure, panels = _create_panels(cohorts, training, 3.2)
    all_runs = pd.concat(training.values())
    for measure, axes in panels.items():
        for name, runs in training.items():
            for _, block in runs.groupby("block"):
                style = cohorts.colours[name], _get_marker(cohorts, name)
                draw_learning_curve(axes, block["step"], block[measure], *style, show_band=measure != "arrived")
        for number, first in all_runs.groupby("block", as_index=False)["step"].min().to_numpy(int)[1:]:
            axes.axvline(first - 0.5, color=MUTED_COLOUR, lw=0.8, ls=":")
            axes.text(first, 1, _format_block(cohorts, number), transform=axes.get_xaxis_transform(), **_NOTE_STYLE)
        axes.set(xlabel="Training trial", xlim=(0.5, all_runs["step"].max() + 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        _configure_y_axis(axes, measure)
    return figure


def draw_criterion(cohorts: Cohorts) -> Figure:
    """Draw a panel for each training block, with a row for each cohort and a dot for each individual."""
    table = cohorts.trials_to_criterion
    names, blocks = [name for name in cohorts.colours if name in set(table["cohort"])], sorted(set(table["block"]))
    figure = create_figure(FIGURE_WIDTH, (0.8 + 0.5 * len(names)) * len(blocks))
    for axes, block in zip(figure.subplots(len(blocks), squeeze=False)[:, 0], blocks, strict=True):
        for row, name in enumerate(names):
            trials = table.loc[(table["cohort"] == name) & (table["block"] == block), "trials"]
            reached = trials.dropna()
            # Equal counts are stacked about the row's line.
            stack = reached.groupby(reached).cumcount() - (reached.groupby(reached).transform("size") - 1) / 2
            rows = row + stack * min(0.13, 0.36 / max(stack.max(), 1))
            axes.plot(reached, rows, ls="", marker=_get_marker(cohorts, name), ms=4, color=cohorts.colours[name])
            median = f"median {describe_median(trials)}; " * bool(len(trials))
            summary = f"{median}{len(reached)} of {len(trials)} met it"
            axes.text(1.01, row, summary, transform=axes.get_yaxis_transform(), va="center", size=8.5)
        rule = cohorts.find_criterion(block)
        title = f"{rule.in_a_row} arrivals in a row within {rule.length:g} × the shortest way"
        axes.set(title=f"{_format_block(cohorts, block)}: {title}" if len(blocks) > 1 else title)
        axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(0, max(axes.get_xlim()[1], 5)), xlabel="Trials to criterion")
        axes.set_yticks(range(len(names)), [shorten_label(name, 34) for name in names])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(axis="x")
    return figure


def describe_median(trials: pd.Series) -> str:
    """Format the median of `trials`. NaN, for a criterion that was never met, counts as infinite."""
    median = np.median(trials.fillna(np.inf))
    return f"{median:g}" if np.isfinite(median) else "not reached"


def draw_tests(cohorts: Cohorts) -> Figure:
    tests = cohorts.select_runs("test")
    figure, panels = _create_panels(cohorts, tests, 3.0)
    starts = list_starts(cohorts)
    width = 0.7 / len(tests)
    for measure, axes in panels.items():
        for index, (name, runs) in enumerate(tests.items()):
            for start_index, key in enumerate(starts):
                start_runs = runs[(runs["block"] == key[0]) & (runs["origin"] == key[1])]
                means = start_runs[measure].astype(float).groupby(start_runs["participant"]).mean().dropna()
                if means.empty:
                    continue
                x, colour = start_index + (index - (len(tests) - 1) / 2) * width, cohorts.colours[name]
                spread = np.linspace(-0.25, 0.25, len(means)) * width * (len(means) > 1)
                axes.plot(
                    x + spread, means, ls="", marker=_get_marker(cohorts, name), ms=3, color=colour, alpha=0.7, mew=0
                )
                axes.hlines(means.mean(), x - 0.45 * width, x + 0.45 * width, color=TEXT_COLOUR, lw=1.4, zorder=3)
        labels = [shorten_label(label, 18) for label in starts.values()]
        axes.set_xticks(range(len(starts)), labels, rotation=90 * (sum(map(len, labels)) > 24))
        axes.set(xlabel="Start", xlim=(-0.5, len(starts) - 0.5))
        _configure_y_axis(axes, measure)
    return figure


def list_starts(cohorts: Cohorts) -> dict[tuple[int, str], str]:
    """Return a label for each block and start of the tests, in the study's order."""
    runs = pd.concat(cohorts.select_runs("test").values())
    order = {name: start_index for start_index, name in enumerate(cohorts.maze.starts)}
    start_keys = set(zip(runs["block"], runs["origin"], strict=True))
    has_several_blocks = runs["block"].nunique() > 1
    return {
        (block, name): f"{name}, block {block + 1}" if has_several_blocks else name
        for block, name in sorted(start_keys, key=lambda key: (key[0], order.get(key[1], len(order)), key[1]))
    }


def _create_panels(cohorts: Cohorts, shown: dict[str, pd.DataFrame], height: float) -> tuple[Figure, dict[str, Axes]]:
    """Create a panel for each measure that has values, and a legend of the cohorts."""
    measures = [measure for measure in _LABELS if any(runs[measure].notna().any() for runs in shown.values())]
    figure = create_figure(FIGURE_WIDTH, height + 0.2 * ((len(shown) - 1) // 3))
    ratios = [0.7 if measure == "arrived" else 1 for measure in measures]
    panels = figure.subplots(1, len(measures), squeeze=False, width_ratios=ratios)[0]
    labels = [f"{shorten_label(name, 34)}, n = {runs['participant'].nunique()}" for name, runs in shown.items()]
    legend_handles = [
        Line2D([], [], color=cohorts.colours[name], marker=_get_marker(cohorts, name), ms=4) for name in shown
    ]
    figure.legend(legend_handles, labels, loc="outside lower center", ncols=3)
    return figure, dict(zip(measures, panels, strict=True))


def _configure_y_axis(axes: Axes, measure: str) -> None:
    """Set the title and scale. The scale is logarithmic if the values span more than a factor of 4."""
    axes.set_title(_LABELS[measure])
    axes.grid(axis="y")
    if measure == "arrived":
        axes.set_ylim(0, 1.04)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        return
    if measure == "length":
        axes.axhline(1, color=LINE_COLOUR, lw=1, zorder=0.8)
    low, high = axes.dataLim.intervaly
    if high > 4 * low > 0:
        set_log_scale(axes, "y")


def _get_marker(cohorts: Cohorts, name: str) -> str:
    return _MARKERS[list(cohorts.colours).index(name) % len(_MARKERS)]


def _format_block(cohorts: Cohorts, block: int) -> str:
    closed = cohorts.maze.blocks[block].closed
    return shorten_label(f"{', '.join(closed)} closed") if closed else f"block {block + 1}"
