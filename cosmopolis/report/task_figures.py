"""The kinds of figure that a task can declare. Each draws its panels into `cell`, and returns its caption."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.projections.polar import PolarAxes
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from cosmopolis.measures.scores import RUN_KEYS, compute_scores
from cosmopolis.measures.statistics import fit_bidimensional_regression
from cosmopolis.report.cell_charts import draw_cells, get_series_style, measure_label_width
from cosmopolis.report.charts import REFERENCE_LINE_STYLE, compute_jitter
from cosmopolis.report.factors import format_level
from cosmopolis.report.formatting import format_unit
from cosmopolis.report.maps import draw_city, draw_lines
from cosmopolis.report.outcomes import Outcome
from cosmopolis.report.style import LINE_COLOUR, MUTED_COLOUR, PALETTE, TEXT_COLOUR, shorten_label
from cosmopolis.report.summaries import Measure
from cosmopolis.study.task_declaration import Score, TaskDeclaration
from cosmopolis.world.city import City
from cosmopolis.world.pose import compute_turn_angle

MAX_POINT_COUNT = 1500
MAX_MAP_COUNT = 40
MAX_CATEGORY_COUNT = 16
_ROSE_BIN_COUNT = 24


class FigureData(NamedTuple):
    rows: pd.DataFrame
    """The complete responses. The column `_series` holds the index of each one's group or condition."""
    columns: tuple[str, ...]
    declaration: TaskDeclaration
    city: City

    def list_series(self) -> list[tuple[dict[str, Any], pd.DataFrame]]:
        return [(get_series_style(index), rows) for index, rows in self.rows.groupby("_series")]  # type: ignore[arg-type]

    def format_column(self, index: int) -> str:
        name = self.columns[index]
        unit = format_unit(self.declaration.columns[name].unit)
        return name.replace("_", " ").capitalize() + f" ({unit})" * bool(unit)


def _draw_angles(figure: Figure, cell: SubplotSpec, data: FigureData) -> str:
    grid = cell.subgridspec(1, 2)
    left, right = grid[0], grid[1]
    rose: PolarAxes = figure.add_subplot(left, projection="polar")  # type: ignore[assignment]
    edges, largest_share = (np.arange(_ROSE_BIN_COUNT + 1) - 0.5) * 2 * np.pi / _ROSE_BIN_COUNT, 0.0
    mean_vectors = []
    for style, rows in data.list_series():
        errors = np.radians(compute_turn_angle(*rows[list(data.columns)].to_numpy(float).T))
        shares = np.histogram((errors - edges[0]) % (2 * np.pi) + edges[0], edges)[0] / len(errors)
        angles, radii = np.column_stack([edges[:-1], edges[1:]]).ravel(), np.sqrt(shares).repeat(2)
        rose.fill(angles, radii, facecolor=style["color"] + "38", edgecolor=style["color"], lw=0.9)
        mean_vectors.append((np.exp(1j * errors).mean(), style))
        largest_share = max(largest_share, shares.max())
    radius = 1.05 * np.sqrt(largest_share)
    for vector, style in mean_vectors:
        style.update(ms=5, markevery=[1])
        rose.plot([np.angle(vector)] * 2, [0, radius * abs(vector)], **style)
    rose.set(theta_zero_location="N", theta_direction=-1, ylim=(0, radius), yticks=[], title="Error")
    rose.set_xticks(np.radians([0, 90, 180, 270]), ["0°", "+90°", "180°", "−90°"])
    rose.spines["polar"].set_color(LINE_COLOUR)
    axes = _draw_responses(figure, right, data, (-180, 180))
    axes.set(xticks=range(-180, 181, 90), yticks=range(-180, 181, 90))
    return (
        "Left: signed errors, clockwise positive. A sector's area is its share of the responses, and the line is the "
        "mean vector, which reaches the rim if all errors are equal. Middle: each response against the correct angle."
    )


def _draw_scatter(figure: Figure, cell: SubplotSpec, data: FigureData) -> str:
    values = data.rows[list(data.columns)].to_numpy(float)
    _draw_responses(figure, cell, data, (min(values.min(), 0), max(values.max(), 0) or 1))
    return "Left: each response against the correct value, with the line of equality."


def _draw_responses(figure: Figure, cell: SubplotSpec, data: FigureData, limits: tuple[float, float]) -> Axes:
    axes, margin = figure.add_subplot(cell), 0.04 * (limits[1] - limits[0])
    axes.plot(limits, limits, **REFERENCE_LINE_STYLE)
    step, opacity = len(data.rows) // MAX_POINT_COUNT + 1, np.clip(9 / len(data.rows) ** 0.5, 0.25, 0.8)
    for style, rows in data.list_series():
        x, y = rows[list(data.columns)].to_numpy(float)[::step].T
        style.update(ms=3.2, mew=0, ls="", alpha=opacity)
        axes.plot(x, y, **style)
    bounds = (limits[0] - margin, limits[1] + margin)
    axes.set(xlabel=data.format_column(0), ylabel=data.format_column(1), xlim=bounds, ylim=bounds, aspect="equal")
    axes.set_title("Responses" if step == 1 else f"One response in {step}")
    return axes


def align_map(true: NDArray[np.complex128], placed: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """Return `placed`, rotated by its bidimensional regression and given the centre and spread of `true`."""
    rotation = fit_bidimensional_regression(true.real, true.imag, placed.real, placed.imag).rotation
    scale = true.std() / placed.std() if placed.std() > 1e-9 else 1.0
    return true.mean() + (placed - placed.mean()) * scale * np.exp(1j * np.radians(np.nan_to_num(rotation)))


def _draw_map(figure: Figure, cell: SubplotSpec, data: FigureData) -> str:
    axes, runs = figure.add_subplot(cell), list(data.rows.groupby(list(RUN_KEYS)).indices.values())
    shown_runs = runs[:: (len(runs) - 1) // MAX_MAP_COUNT + 1]
    x, y, placed_x, placed_y = data.rows[list(data.columns[:4])].to_numpy(float).T
    shown = np.concatenate(shown_runs)
    true = (x + 1j * y)[shown]
    placed = np.concatenate([align_map((x + 1j * y)[run], (placed_x + 1j * placed_y)[run]) for run in shown_runs])
    labels = data.rows[data.columns[4]].to_numpy()[shown]
    draw_city(axes, data.city, around=np.append(true, placed).view(float))
    for index, point in enumerate(np.unique(true)):
        colour, points, names = PALETTE[index % 7], placed[true == point], set(labels[true == point])
        segments = [np.array([point, other]).view(float).reshape(2, 2) for other in points]
        draw_lines(axes, segments, color=colour, linewidth=0.5, alpha=0.45)
        axes.plot(points.real, points.imag, "o", color=colour, ms=3, mew=0, zorder=4, clip_on=False)
        axes.plot(point.real, point.imag, "s", color=colour, ms=7, mec="white", zorder=5)
        label = shorten_label(str(names.pop()).replace("_", " "), 16) if len(names) == 1 else ""
        box = {"facecolor": "white", "alpha": 0.8, "lw": 0, "pad": 0.8}
        offset = {"xytext": (0, 7), "textcoords": "offset points"}
        axes.annotate(label, (point.real, point.imag), **offset, ha="center", size=7.5, bbox=box, zorder=6)  # type: ignore[arg-type]
    axes.set_title("Placed landmarks")
    sample = f" {len(shown_runs)} of {len(runs)} maps are drawn." * (len(shown_runs) < len(runs))
    return (
        "Left: true locations (squares) and placements (points). Each participant's map is shifted, rotated and scaled "
        f"to match the town, and never mirrored.{sample}"
    )


def _draw_recognition(figure: Figure, cell: SubplotSpec, data: FigureData) -> str:
    axes, false_alarm_rates = figure.add_subplot(cell), ndtr(np.linspace(-6, 4, 80))
    for d_prime in range(4):
        axes.plot(false_alarm_rates, ndtr(ndtri(false_alarm_rates) + d_prime), **REFERENCE_LINE_STYLE)
        x, y = ndtr(-d_prime / 2), ndtr(d_prime / 2)
        axes.text(x + 0.015, y - 0.015, f"d′ = {d_prime}", size=7.5, color=MUTED_COLOUR, va="top")
    for style, rows in data.list_series():
        x, y = (
            compute_scores(rows, Score(name, name, data.columns), ["participant"])["value"].to_numpy()
            for name in ("false_alarm_rate", "hit_rate")
        )
        offsets = compute_jitter(2 * len(x), 0.03).reshape(2, -1)
        style.update(ms=5, mew=0.4, ls="", alpha=0.8)
        axes.plot(x + offsets[0], y + np.sort(offsets[1]), **style)
    limits = (-0.04, 1.04)
    axes.set(
        xlabel="False-alarm rate", ylabel="Hit rate", xlim=limits, ylim=limits, aspect="equal", title="Recognition"
    )
    return "Left: each participant's uncorrected rates, moved apart slightly, with curves of equal d′."


def _draw_order(figure: Figure, cell: SubplotSpec, data: FigureData) -> str:
    axes = figure.add_subplot(cell)
    correct, response = (data.rows[column].to_numpy(float) for column in data.columns)
    ranks = np.union1d(correct, response)
    shares = 100 * pd.crosstab(response, correct, normalize="columns").reindex(index=ranks, columns=ranks)
    mesh = axes.pcolormesh(ranks, ranks, shares.fillna(0), cmap="Blues", vmin=0, vmax=100, edgecolor="white", lw=0.5)
    figure.colorbar(mesh, axes.inset_axes((1.05, 0, 0.05, 1)), label="Responses (%)").outline.set_visible(False)  # type: ignore[operator]
    axes.set(xlabel=data.format_column(0), ylabel=data.format_column(1), aspect="equal", title="Order")
    axes.locator_params(integer=True)
    return "Left: the ranks that were given, as a share of the responses for each correct rank."


def _draw_accuracy(figure: Figure, cell: SubplotSpec, data: FigureData) -> str:
    chance = 100 * data.rows["chance"].mean() if "chance" in data.declaration.columns else np.nan
    candidates = [*data.columns[1:], "repetition", *(name for name in ("item",) if name in data.rows), "trial"]
    return _draw_categories(figure, cell, data, Measure(data.columns[0], "Correct", "%"), candidates, chance)


def _draw_distribution(figure: Figure, cell: SubplotSpec, data: FigureData) -> str:
    if len(data.columns) > 1:
        measure = Measure(data.columns[0], data.format_column(0), limits=(-np.inf, np.inf))
        return _draw_categories(figure, cell, data, measure, list(data.columns[1:]))
    axes = figure.add_subplot(cell)
    values = data.rows[data.columns[0]].to_numpy(float)
    edges = np.histogram_bin_edges(values, int(np.clip(len(values) ** 0.5, 5, 30)))
    for style, rows in data.list_series():
        shares = 100 * np.histogram(rows[data.columns[0]].to_numpy(float), edges)[0] / len(rows)
        axes.stairs(shares, edges, fill=True, facecolor=style["color"] + "38", edgecolor=style["color"], lw=1)
    axes.set(xlabel=data.format_column(0), ylabel="Responses (%)", title="Distribution")
    return "Left: the distribution of all responses."


def _draw_categories(
    figure: Figure, cell: SubplotSpec, data: FigureData, measure: Measure, candidates: list[str], chance: float = np.nan
) -> str:
    """Draw the mean of `measure` by the first of the columns `candidates` that varies."""
    rows, axes = data.rows, figure.add_subplot(cell)
    category = next((name for name in candidates if rows[name].nunique() > 1), candidates[0])
    levels = sorted(rows[category].value_counts().index[:MAX_CATEGORY_COUNT])
    outcome = Outcome("", measure, Score("", "mean", data.columns[:1]), rows, False, True, chance)
    cells = outcome.compute_cells({"_series": range(rows["_series"].max() + 1), category: levels})
    labels, name = [shorten_label(format_level(level), 16) for level in levels], category.replace("_", " ")
    draw_cells(axes, outcome, cells, labels, rotate=bool(labels) and measure_label_width(labels) > 5)
    axes.set(title=measure.label, xlabel=name.capitalize())
    axes.xaxis.label.set_color(TEXT_COLOUR)
    return f"Left: by {name}{f', for the {len(levels)} most frequent' * (len(levels) < rows[category].nunique())}."


FIGURE_KINDS: dict[str, Callable[..., str]] = {
    "angles": _draw_angles,
    "scatter": _draw_scatter,
    "map": _draw_map,
    "recognition": _draw_recognition,
    "order": _draw_order,
    "accuracy": _draw_accuracy,
    "distribution": _draw_distribution,
}
