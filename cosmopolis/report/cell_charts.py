"""Charts of an outcome in the cells of a design: each participant's value, and the means with their intervals."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from cosmopolis.measures.contrasts import estimate_contrast
from cosmopolis.report.charts import (
    OBSERVED_STYLE,
    REFERENCE_LINE_STYLE,
    ROTATED_LABEL_STYLE,
    compute_jitter,
    draw_individual_points,
    draw_intervals,
)
from cosmopolis.report.outcomes import Outcome
from cosmopolis.report.style import FIGURE_WIDTH, MUTED_COLOUR, PALETTE, create_figure, shorten_label

CELL_CAPTION = "Small points are participants, and large points their means with 95% intervals."
_MARKERS = "osD^vP<>"
_MAX_MARKED_POSITIONS = 24
# Dimensions in inches.
_PANEL_HEIGHT, _TITLE_HEIGHT, _LEGEND_HEIGHT, _AXIS_WIDTH, _CHARACTER_WIDTH = 1.6, 0.42, 0.3, 0.55, 0.068


def get_series_style(index: int) -> dict[str, Any]:
    """Return the colour and marker of a group or condition. The marker tells them apart in greyscale."""
    return OBSERVED_STYLE | {"color": PALETTE[index % len(PALETTE)], "marker": _MARKERS[index % len(_MARKERS)]}


def create_panel_grid(count: int, columns: int, label_height: float, legend_size: int) -> tuple[Figure, list[Axes]]:
    """Create panels with `label_height` inches under each, and room for a legend of `legend_size` entries.

    The margins are fixed, because a layout engine would double the time to draw them.
    """
    row_height, footer = _TITLE_HEIGHT + _PANEL_HEIGHT + label_height, _LEGEND_HEIGHT * ceil(legend_size / 4)
    height, column_width = ceil(count / columns) * row_height + footer + 0.17, FIGURE_WIDTH / columns
    figure = create_figure(FIGURE_WIDTH, height, layout=None)
    panels = []
    for row, column in (divmod(index, columns) for index in range(count)):
        corner = column * column_width + _AXIS_WIDTH, height - 0.17 - (row + 1) * row_height + label_height
        box = np.divide([*corner, column_width - _AXIS_WIDTH - 0.1, _PANEL_HEIGHT], [FIGURE_WIDTH, height] * 2)
        panels.append(figure.add_axes(tuple(box)))
    return figure, panels


def add_series_legend(figure: Figure, series: Sequence[str]) -> None:
    if len(series) > 1:
        handles = [Line2D([], [], **get_series_style(index)) for index in range(len(series))]
        labels = [shorten_label(name, 30) for name in series]
        figure.legend(handles, labels, loc="outside lower center", ncols=min(len(series), 4))


def measure_label_width(labels: Sequence[str]) -> float:
    """Return the width in inches that `labels` need side by side, at equal distances."""
    return len(labels) * (max(map(len, labels)) + 1) * _CHARACTER_WIDTH


def estimate_cell_means(cells: NDArray[np.float64], outcome: Outcome) -> NDArray[np.float64]:
    """Return the mean and its interval, within the outcome's limits, for each column of `cells`."""
    return np.clip([estimate_contrast(column)[:3] for column in cells.T], *outcome.limits)


def compute_series_offsets(count: int) -> NDArray[np.float64]:
    """Return the position of each of `count` series around a level, where levels are 1 apart."""
    return (np.arange(count) - (count - 1) / 2) * 0.7 / count


def draw_cells(axes: Axes, outcome: Outcome, cells: NDArray[np.float64], labels: Sequence[str], rotate: bool) -> None:
    """Draw `cells`, by participant, series and level. A line joins the levels if participants have several."""
    participant_count, series_count, level_count = cells.shape
    positions, width = np.arange(level_count), 0.7 / series_count
    for index, offset in enumerate(compute_series_offsets(series_count)):
        values, style = cells[:, index], get_series_style(index)
        x = positions + offset
        points_x = x - 0.24 * width + compute_jitter(participant_count, 0.3 * width)[:, None]
        draw_individual_points(axes, points_x, values, **{"mfc": style["color"] + "80"} if series_count > 1 else {})
        means = estimate_cell_means(values, outcome)
        if (np.isfinite(values).sum(axis=1) > 1).any():
            axes.plot(x + 0.2 * width, means[:, 0], color=style["color"], lw=1)
        draw_intervals(axes, x + 0.2 * width, means, style)
    axes.set_xticks(positions, labels, **ROTATED_LABEL_STYLE if rotate else {})
    axes.set_xlim(-0.45, level_count - 0.55)
    axes.tick_params(axis="x", length=0)
    format_outcome_axis(axes, outcome)


def draw_curves(axes: Axes, outcome: Outcome, cells: NDArray[np.float64]) -> None:
    """Draw the means of `cells`, by participant, series and position from 1, with bands of one standard error."""
    positions = np.arange(1, cells.shape[2] + 1)
    for index in range(cells.shape[1]):
        values, style = (
            pd.DataFrame(cells[:, index], columns=positions).dropna(axis=1, how="all"),
            get_series_style(index),
        )
        x, mean, error = values.columns, values.mean().to_numpy(), values.sem().to_numpy()
        style.update(ms=4.5 * (len(positions) <= _MAX_MARKED_POSITIONS), mew=0.5, lw=1.4)
        axes.plot(x, mean, **style)
        axes.fill_between(x, mean - error, mean + error, color=style["color"], alpha=0.14, lw=0)
    axes.locator_params(axis="x", integer=True, nbins=6)
    format_outcome_axis(axes, outcome)


def format_outcome_axis(axes: Axes, outcome: Outcome) -> None:
    """Mark chance, and show the outcome's whole range if it is bounded, or else from 0 if no value is negative."""
    low, high = outcome.limits
    if np.isfinite(outcome.chance):
        axes.axhline(outcome.chance, **REFERENCE_LINE_STYLE)
        position = {"xy": (1, outcome.chance), "xycoords": ("axes fraction", "data"), "xytext": (0, 2)}
        axes.annotate("chance", **position, textcoords="offset points", ha="right", size=7.5, color=MUTED_COLOUR)  # type: ignore[arg-type]
    if not np.isfinite(low + high) or outcome.measure.unit == "°":
        shown = np.array([0, *axes.dataLim.intervaly, outcome.chance])
        low, high = shown[np.isfinite(shown)].min(), 1.05 * shown[np.isfinite(shown)].max()
    margin = 0.04 * (high - low) or 1
    axes.set_ylim(low - margin, high + margin)
    axes.locator_params(axis="y", nbins=5, steps=[1, 2, 2.5, 5, 10])
    axes.grid(axis="y")
