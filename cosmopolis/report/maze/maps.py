"""Maps of the maze: routes in training and tests, and the rat's place fields and world graph."""

from collections import Counter
from collections.abc import Sequence
from math import ceil

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.figure import Figure

from cosmopolis.models.rat.animal import Rat
from cosmopolis.models.rat.graph import UNEXPLORED
from cosmopolis.report.maps import (
    MapGrid,
    MapView,
    compute_city_bounds,
    draw_city,
    draw_endpoints,
    draw_markers,
    draw_tracks,
)
from cosmopolis.report.maze.charts import list_starts
from cosmopolis.report.maze.cohorts import Cohorts
from cosmopolis.report.style import FIGURE_WIDTH, TEXT_COLOUR, apply_figure_style, create_figure
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import STEPS

_MAX_START_COUNT = 8
_PLACE_FIELD_COUNT = 12


def draw_training_routes(cohorts: Cohorts) -> Figure:
    """Draw a row of maps for each cohort's median individual, from its first training block."""
    training = cohorts.select_runs("training")
    map_grid = MapGrid(
        3 * len(training), 3, compute_city_bounds(cohorts.study.city), width=0.85 * FIGURE_WIDTH, title_height=0.4
    )
    for row, (name, runs) in enumerate(training.items()):
        individual_runs = _select_median_individual(runs[runs["block"] == runs["block"].min()])
        for column, (stage, stage_runs) in enumerate(
            zip(("Early", "Midway", "Late"), _split_stages(individual_runs), strict=True)
        ):
            first, last = (int(step) for step in stage_runs["step"].iloc[[0, -1]])
            trials = f"trial {first}" if first == last else f"trials {first}–{last}"
            title = name if column == 0 else _format_individual(individual_runs) if column == 1 else ""
            _add_routes(
                map_grid, 3 * row + column, stage_runs, title, f"{stage}, {trials}: {_describe_arrivals(stage_runs)}"
            )
    return map_grid.figure


def draw_test_routes(cohorts: Cohorts) -> Figure:
    """Draw a map for each start, for each cohort's median individual."""
    tests, starts = cohorts.select_runs("test"), list(list_starts(cohorts).items())[:_MAX_START_COUNT]
    slots = 4 * ceil(len(starts) / 4)
    map_grid = MapGrid(slots * len(tests), 4, compute_city_bounds(cohorts.study.city), title_height=0.4)
    for row, (name, runs) in enumerate(tests.items()):
        individual_runs = _select_median_individual(runs)
        titles = [name, _format_individual(individual_runs)]
        for column, ((block, origin), label) in enumerate(starts):
            stage_runs = individual_runs[(individual_runs["block"] == block) & (individual_runs["origin"] == origin)]
            if len(stage_runs):
                title = titles.pop(0) if titles else ""
                _add_routes(
                    map_grid, slots * row + column, stage_runs, title, f"{label}: {_describe_arrivals(stage_runs)}"
                )
    return map_grid.figure


def _select_median_individual(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the runs of the individual with the median length, among those with at least half the most runs."""
    counts = runs.groupby("participant").size()
    lengths = runs.groupby("participant")["length"].mean()[2 * counts >= counts.max()].sort_values(kind="stable")
    return runs[runs["participant"] == lengths.index[(len(lengths) - 1) // 2]]


def _format_individual(runs: pd.DataFrame) -> str:
    return f"Individual: {runs['participant'].iloc[0]}"


def _split_stages(runs: pd.DataFrame) -> Sequence[pd.DataFrame]:
    """Return the runs at the start, at 40% and at the end, as in the paper: whole sittings, given three or more."""
    several = runs["sitting"].nunique() >= 3
    by = runs["sitting"].to_numpy() if several else np.arange(len(runs)) // max(len(runs) // 17, 1)
    parts = [stage_runs for _, stage_runs in runs.groupby(by)]
    return parts[0], parts[round(0.4 * (len(parts) - 1) - 0.2)], parts[-1]


def _describe_arrivals(runs: pd.DataFrame) -> str:
    """Format the mean latency and length of the runs that arrived, and the number that failed."""
    parts = [f"{runs['seconds'].mean():.3g} s"] * bool(runs["seconds"].count())
    parts += [f"{runs['length'].mean():.2f}×"] * bool(runs["length"].count())
    missed = int((~runs["arrived"]).sum())
    return ", ".join(parts + [f"{missed} failed"] * bool(missed))


def _add_routes(map_grid: MapGrid, index: int, runs: pd.DataFrame, title: str, note: str) -> None:
    traces = runs["trace"].tolist()
    trial = traces[0].walk.trial
    map_view = map_grid.add_map(index, trial.city, compute_city_bounds(trial.city), title, note)
    draw_tracks(map_view, [(trace.points, trace.time) for trace in traces], linewidth=1.3 if len(traces) < 4 else 0.8)
    start = next((trial.city.points[trace.walk.runs[0][0]] for trace in traces if trace.walk.runs[0]), None)
    draw_endpoints(map_view, start, None if trial.goal is None else trial.target)


@apply_figure_style()
def draw_place_fields(rat: Rat, trial: Trial) -> Figure:
    """Draw the place cells with the highest spatial information in the trial's city, one for each peak location."""
    city = trial.city
    fields = rat.get_map(trial).measure_place_fields(city).mean(axis=1).T
    ratio = fields / np.maximum(fields.mean(axis=1, keepdims=True), 1e-9)
    # Skaggs's information per spike, times the peak so that a cell that hardly fires does not win.
    information = (ratio * np.log2(np.maximum(ratio, 1e-9))).mean(axis=1) * fields.max(axis=1)
    by_peak = {int(fields[cell].argmax()): int(cell) for cell in np.argsort(information, kind="stable")}
    cells = sorted(by_peak.values(), key=information.__getitem__)[-_PLACE_FIELD_COUNT:]
    cells.sort(key=lambda cell: -fields[cell].argmax())

    box, colours = compute_city_bounds(city), matplotlib.colormaps["YlOrBr"]
    map_grid = MapGrid(len(cells), 6, box, header_height=0.45, footer_height=0.5)
    map_grid.axes.text(
        0.12, map_grid.figure.get_figheight() - 0.3, "Place fields of a simulated rat", size=10, weight="bold"
    )
    side = float(city.street_lengths.min())
    for index, cell in enumerate(cells):
        map_view = map_grid.add_map(index, city, box, f"Cell {cell + 1}")
        is_active = fields[cell] > 0
        _fill_squares(
            map_view, city.xy[is_active], min(side, 1.5 * city.street_width), colours(fields[cell][is_active])
        )
    bar = map_grid.figure.add_axes(
        (0.4, 0.38 / map_grid.figure.get_figheight(), 0.2, 0.08 / map_grid.figure.get_figheight())
    )
    scale = matplotlib.cm.ScalarMappable(Normalize(0, 1), colours)
    map_grid.figure.colorbar(scale, bar, orientation="horizontal", ticks=[0, 1]).set_label("Firing", labelpad=-8)
    return map_grid.figure


def _fill_squares(map_view: MapView, centres: np.ndarray, side: float, colours: np.ndarray) -> None:
    squares = centres[:, None] + side / 2 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    collection = PolyCollection(list(squares), facecolors=colours, linewidths=0, transform=map_view.transform, zorder=2)
    map_view.axes.add_collection(collection, autolim=False)


@apply_figure_style()
def draw_world_graph(rat: Rat, trial: Trial) -> Figure:
    """Draw the rat's nodes at their intersections, and its edges coloured by the actors' weights."""
    city, graph = trial.city, rat.get_map(trial).graph
    figure = create_figure(FIGURE_WIDTH, 5.6)
    axes = figure.subplots()
    draw_city(axes, city, around=city.xy[list(graph.node_intersections.values())])
    axes.set_title("World graph of a simulated rat")
    # An intersection has a node for each direction until a turn merges them. Each is offset to its right.
    node_counts, node_positions = Counter(graph.node_intersections.values()), np.full((len(graph.edges), 2), np.nan)
    for node, intersection in graph.node_intersections.items():
        exits = np.flatnonzero(graph.edges[node] != UNEXPLORED)
        offset = np.array(STEPS[(exits[0] + 1) % 4]) if len(exits) and node_counts[intersection] > 1 else np.zeros(2)
        node_positions[node] = city.xy[intersection] + 0.25 * city.street_width * offset
    nodes, directions = np.nonzero(graph.edges != UNEXPLORED)
    tails, heads = node_positions[nodes], node_positions[graph.edges[nodes, directions]]
    steps, weights = heads - tails, graph.weights[nodes, directions]
    norm = CenteredNorm(halfrange=float(np.quantile(np.abs(weights), 0.9)) or 1 if len(weights) else 1)
    arrows = axes.quiver(
        *(tails + 0.12 * steps).T, *(0.6 * steps).T, weights,
        cmap="RdBu", norm=norm, angles="xy", scale_units="xy", scale=1, width=0.006, headwidth=2.6, headlength=3,
        headaxislength=2.8, edgecolor=TEXT_COLOUR, linewidth=0.3, zorder=3,
    )  # fmt: skip
    draw_markers(axes, node_positions, marker="o", ms=3, color=TEXT_COLOUR, ls="")
    draw_endpoints(axes, None, None if trial.goal is None else trial.target)
    figure.colorbar(arrows, ax=axes, shrink=0.5, extend="both", label="Actor's weight")
    return figure
