"""The usual figures of the walking paradigms: strategies, detours and exploration."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from cosmopolis.measures.detour import list_barriers
from cosmopolis.measures.records import Trace
from cosmopolis.measures.roaming import compute_occupancy, get_cell_size
from cosmopolis.measures.strategy import STRATEGIES, compute_strategy_threshold
from cosmopolis.report import maps
from cosmopolis.report.cell_charts import get_series_style
from cosmopolis.report.factors import Factor
from cosmopolis.report.formatting import format_count
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.style import MUTED_COLOUR, TEXT_COLOUR, shorten_label
from cosmopolis.report.walk_maps import sample_evenly

MAX_TRACK_COUNT = 24
MAX_DETOUR_MAP_COUNT = 2
_STRATEGY_COLOURS = ("#009E73", "#56B4E9", "#CC79A7", "#C9CED3", "#3F464D")
_BARRIER_COLOUR = "#C1121F"


def _draw_strategies(
    figure: Figure, cell: SubplotSpec, data: ReportData, rows: pd.DataFrame, series: Factor | None
) -> str:
    axes, coded = figure.add_subplot(cell), rows[rows["strategy"].notna()]
    parts = (
        [(series.format_label(level), coded[coded[series.column] == level]) for level in series.levels]
        if series
        else [("", coded)]
    )
    left, ticks = 0.0, {}
    for label, part in ((label, part) for label, part in parts if len(part)):
        shares = pd.crosstab(part["participant"], part["strategy"], normalize="index")
        shares = 100 * shares.reindex(columns=STRATEGIES, fill_value=0).sort_values(list(STRATEGIES), ascending=False)
        edges, tops = left + np.arange(len(shares) + 1), shares.cumsum(axis=1)
        for name, colour in zip(STRATEGIES, _STRATEGY_COLOURS, strict=True):
            baseline = (tops[name] - shares[name]).to_numpy()
            axes.stairs(tops[name], edges, baseline=baseline, fill=True, color=colour, lw=0, label=name * (not left))
        axes.vlines(edges[1:-1] if len(coded["participant"].unique()) <= 80 else [], 0, 100, color="white", lw=0.8)
        ticks[edges.mean()], left = shorten_label(label), edges[-1] + max(0.5, len(shares) / 20)
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.tick_params(axis="x", length=0)
    axes.set(xlim=(0, edges[-1]), ylim=(0, 100), ylabel="Trials (%)", title="Strategies")
    axes.set_xlabel("Participants, by their share of shortcuts")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1, reverse=True)
    return (
        "Left: each participant's walks. A successful walk takes the nearest candidate path by Fréchet distance, and "
        f"is ‘other’ beyond {compute_strategy_threshold(data.study.city):.3g} m. The solution index is shortcuts over "
        "successes."
    )


def _draw_detours(
    figure: Figure, cell: SubplotSpec, data: ReportData, rows: pd.DataFrame, series: Factor | None
) -> str:
    rows = rows[rows["barrier_seen"].notna()]
    indices_by_task: dict[object, list[int]] = {}
    for index in rows.index:
        trial = data.traces[index].walk.trial
        indices_by_task.setdefault((trial.city, trial.origin, trial.target), []).append(index)
    tasks = sorted(indices_by_task.values(), key=len, reverse=True)[:MAX_DETOUR_MAP_COUNT]
    for panel, indices in zip(cell.subgridspec(1, len(tasks)), tasks, strict=True):  # type: ignore[call-overload]
        axes, shown = figure.add_subplot(panel), sample_evenly(indices, MAX_TRACK_COUNT)
        trial = data.traces[indices[0]].walk.trial
        maps.draw_city(axes, trial.city, around=np.concatenate([data.traces[index].points for index in shown]))
        offsets = np.linspace(-0.3, 0.3, len(shown) + 2)[1:-1] * trial.city.street_width
        for index, offset in zip(shown, offsets, strict=True):
            level = rows[series.column][index] if series else None
            colour = get_series_style(series.levels.index(level) if series and level in series.levels else 0)["color"]
            _draw_detour(axes, data.traces[index], rows["barrier_seen"][index], offset, colour)
        edges = [barrier.edges for barrier in list_barriers(trial.city)]
        maps.draw_lines(axes, edges, color=_BARRIER_COLOUR, linewidth=3, capstyle="butt", zorder=4)
        maps.draw_endpoints(axes, trial.origin, trial.target)
        ends = " to ".join(trial.city.names[node or 0] for node in (trial.start, trial.goal))
        axes.set_title(f"{ends}, {format_count(len(indices), 'walk')}")
    subset = f", for the {len(tasks)} most frequent of {len(indices_by_task)} detours" * (
        len(tasks) < len(indices_by_task)
    )
    return (
        f"Left: up to {MAX_TRACK_COUNT} walks from the start (circle) to the goal (star){subset}. They are grey until "
        "a barrier (red) is first seen, which a point marks. Excess length counts from there."
    )


def _draw_detour(axes: maps.Axes, trace: Trace, sighting_time: float, offset: float, colour: str) -> None:
    points, index = trace.points + offset, int(np.argmax(trace.time >= sighting_time))
    maps.draw_lines(
        axes, [points[: index + 1], points[index:]], color=[MUTED_COLOUR, colour], linewidth=0.8, alpha=0.75
    )
    maps.draw_markers(axes, points[index], marker="o", ms=3, mfc=colour, mec=TEXT_COLOUR, mew=0.4, zorder=4.5)


def _draw_occupancy(
    figure: Figure, cell: SubplotSpec, data: ReportData, rows: pd.DataFrame, series: Factor | None
) -> str:
    axes, city = figure.add_subplot(cell), data.traces[rows.index[0]].walk.trial.city.open_graph
    traces = [data.traces[index] for index in rows.index if data.traces[index].walk.trial.city.open_graph == city]
    cells, durations = map(
        np.concatenate, zip(*(compute_occupancy(city, t.time, t.points) for t in traces), strict=True)
    )
    visited, cell_indices = np.unique(cells, axis=0, return_inverse=True)
    size, seconds = get_cell_size(city), np.bincount(cell_indices, durations) / len(traces)
    corners = (visited[:, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]) * size + city.geometry.bounds[:2]
    maps.draw_city(axes, city, around=corners)
    squares = PolyCollection(corners, array=seconds, cmap="viridis_r", edgecolor="face", linewidth=0.2, zorder=1)  # type: ignore[arg-type]
    squares.set_clim(0, np.quantile(seconds, 0.98) if len(seconds) else 1)
    axes.add_collection(squares, autolim=False)
    colour_bar = figure.colorbar(squares, axes.inset_axes((1.04, 0, 0.04, 1)), label="Time per walk (s)", extend="max")
    colour_bar.outline.set_visible(False)  # type: ignore[operator]
    axes.set_title("Occupancy")
    return f"Left: the mean time in each cell of {size:.3g} m, over {format_count(len(traces), 'walk')}."


class WalkFigure(NamedTuple):
    title: str
    columns: tuple[str, ...]
    """The measures of its table. They are also drawn beside it."""
    applies_to: Callable[[pd.DataFrame], bool | np.bool_]
    draw: Callable[..., str]
    is_wide: bool = False
    shows_series: bool = False


WALK_FIGURES = (
    WalkFigure(
        "Strategies", ("is_shortcut",), lambda rows: rows["strategy"].notna().any(), _draw_strategies, is_wide=True
    ),
    WalkFigure(
        "Detours",
        ("detour_excess_length", "detour_first_choice"),
        lambda rows: rows["barrier_seen"].notna().any(),
        _draw_detours,
        shows_series=True,
    ),
    WalkFigure(
        "Exploration", ("roaming_entropy", "path_length"), lambda rows: rows["goal"].isna().all(), _draw_occupancy
    ),
)
