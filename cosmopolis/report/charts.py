"""Plotting primitives shared by the report's charts."""

from collections.abc import Mapping
from math import ceil
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike, NDArray

from cosmopolis.report.style import MODEL_COLOUR, MUTED_COLOUR, PARTICIPANT_COLOUR

OBSERVED_STYLE: dict[str, Any] = {
    "marker": "o",
    "color": PARTICIPANT_COLOUR,
    "ms": 6.5,
    "mec": "white",
    "mew": 0.8,
    "lw": 1.8,
}
PREDICTED_STYLE: dict[str, Any] = {"marker": "D", "color": MODEL_COLOUR, "ms": 5, "mfc": "white", "mew": 1.3, "lw": 1.4}
INDIVIDUAL_STYLE: dict[str, Any] = {"marker": "o", "color": "#8195A5", "ms": 3, "mew": 0, "ls": ""}
ROTATED_LABEL_STYLE: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
REFERENCE_LINE_STYLE: dict[str, Any] = {"color": MUTED_COLOUR, "lw": 0.8, "ls": (0, (3, 2))}
"""The style of a line at zero difference."""


def add_panels(figure: Figure, count: int, columns: int) -> list[Axes]:
    grid = figure.add_gridspec(ceil(count / columns), columns, hspace=0.08, wspace=0.06)
    return [figure.add_subplot(grid[index]) for index in range(count)]


def add_legend(figure: Figure, legend_handles: Mapping[str, Artist]) -> None:
    figure.legend(
        list(legend_handles.values()),
        list(legend_handles),
        loc="outside lower center",
        ncols=min(len(legend_handles), 4),
        handletextpad=0.5,
    )


def compute_jitter(count: int, width: float) -> NDArray[np.float64]:
    """Return `count` deterministic low-discrepancy offsets in a range of `width` around 0."""
    return ((np.arange(count) * 0.618034 + 0.5) % 1 - 0.5) * width


def draw_individual_points(axes: Axes, x: NDArray, y: NDArray, **style: Any) -> None:
    """Draw a point for each entry of `[participant, position]`. Opacity falls with the number of participants."""
    axes.plot(x.ravel(), y.ravel(), **INDIVIDUAL_STYLE, alpha=min(0.8, 5 / len(x) ** 0.5), **style)


def hide_y_axis_line(axes: Axes) -> None:
    """Hide the y-axis line and tick marks, for a chart with categorical rows."""
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)


def set_log_scale(axes: Axes, name: Literal["x", "y"]) -> None:
    """Make an axis logarithmic, with round tick values whose outer two enclose the data."""
    low, high = np.log10(getattr(axes.dataLim, f"interval{name}"))
    steps = (1,) if high - low > 2.3 else (1, 3) if high - low > 1.2 else (1, 2, 5)
    ticks = np.outer(10.0 ** np.arange(np.floor(low), np.ceil(high) + 1), steps).ravel()
    ticks = ticks[max(ticks.searchsorted(10**low, "right") - 1, 0) : ticks.searchsorted(10**high) + 1]
    axes.set(**{f"{name}scale": "log"})
    axis = getattr(axes, f"{name}axis")
    axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.set_minor_locator(NullLocator())


def draw_intervals(
    axes: Axes, positions: ArrayLike, values: ArrayLike, style: Mapping[str, Any], horizontal: bool = False
) -> None:
    """Draw points with intervals, from rows of centre, low and high. They are vertical unless `horizontal`."""
    centre, low, high = np.asarray(values, dtype=float).reshape(-1, 3).T
    order = slice(None, None, -1 if horizontal else 1)
    limits = np.column_stack([low, high, np.full_like(low, np.nan)]).ravel()
    axes.plot(*(np.repeat(positions, 3), limits)[order], color=style["color"], lw=style["lw"], zorder=3)
    axes.plot(*(np.asarray(positions), centre)[order], **{**style, "ls": ""}, zorder=4)
