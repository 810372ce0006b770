"""Maps in the manner of the paper's Figure 1, beside the fitted navigator's use of the streets."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.legend_handler import HandlerTuple
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from cosmopolis.measures.enclosed_blocks import find_wrong_side
from cosmopolis.measures.records import Trace
from cosmopolis.measures.walk import Walk
from cosmopolis.models.result import Fit
from cosmopolis.report import maps
from cosmopolis.report.checks import choose_navigator
from cosmopolis.report.formatting import format_count
from cosmopolis.report.maps import GOAL_STYLE, START_STYLE, TIME_COLOURS, Box, MapGrid, MapView
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, CollapsibleBlock, FigureBlock, Section
from cosmopolis.report.style import MODEL_COLOUR, ROUTE_COLOUR, TEXT_COLOUR, WRONG_SIDE_COLOUR, shorten_label
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City

MAX_TRACK_COUNT = 6
MAX_PATH_COUNT = 4
MAX_GOAL_COUNT = 8
MAX_EXPANDED_MAP_COUNT = 8
LEGEND_HEIGHT = 0.3
PARTICIPANT_USE_COLOUR, MODEL_USE_COLOUR = "#C3D9EA", "#F7CDB2"
_WIDTH_LEVEL_COUNT = 25
_LEARNED_ROUTE_STYLE: dict[str, Any] = {"color": ROUTE_COLOUR, "linewidth": 1.0, "linestyle": (0, (2.5, 2))}

Paths = Sequence[Sequence[int]]
Predictions = dict[Walk, Paths]


def predict_paths(fit: Fit | None) -> Predictions:
    """Simulate paths for each fitted walk, from that participant's posterior under the displayed model."""
    if fit is None:
        return {}
    model = choose_navigator(fit)
    converged = dict(zip(fit.sources, fit.posteriors[model].converged, strict=True))
    walks = [
        walk for walk in fit.walks if converged[walk.participant] and walk.trial.goal is not None and any(walk.runs)
    ]
    count = int(np.clip(4000 // max(len(walks), 1), 20, 100))
    return {walk: fit.predict_paths(model, walk, count, seed) for seed, walk in enumerate(walks)}


def build_maps_section(data: ReportData, fit: Fit | None, predictions: Predictions) -> Section:
    routes, goals = _group_tasks(data)
    common = sorted(goals, key=lambda name: -len(goals[name]))[:MAX_GOAL_COUNT]
    tasks = routes | {name: goals[name] for name in common}

    figure_blocks: list[Block] = []
    for name, traces in tasks.items():
        map_grid = _draw_task(data, traces, choose_navigator(fit) if fit else "", predictions)
        caption = f"{name}, {format_count(len(traces), 'included trial')}."
        figure_blocks.append(FigureBlock(f"map {name.removeprefix('Route ')}", map_grid.figure, caption))
    blocks: list[Block] = [_describe_maps(data, fit) if figure_blocks else "There is no included walk to draw."]
    if len(goals) > MAX_GOAL_COUNT:
        blocks.append(f"Of {len(goals)} goals, these are the {MAX_GOAL_COUNT} that were sought most often.")
    blocks += figure_blocks[:MAX_EXPANDED_MAP_COUNT]
    if figure_blocks[MAX_EXPANDED_MAP_COUNT:]:
        blocks.append(
            CollapsibleBlock(
                "The other routes",
                format_count(len(figure_blocks) - MAX_EXPANDED_MAP_COUNT, "map"),
                figure_blocks[MAX_EXPANDED_MAP_COUNT:],
            )
        )
    return Section("maps", "Maps", blocks)


def _group_tasks(data: ReportData) -> tuple[dict[str, list[Trace]], dict[str, list[Trace]]]:
    """The included walks by route, in the study's order, and those with no route by goal.

    Where versions of a study give one name to different routes or cities, each gets a map of its own.
    """
    order = {name: index for index, name in enumerate(data.study.routes)}
    traces = (data.traces[index] for index in data.included.index)
    routes: dict[str, list[Trace]] = defaultdict(list)
    goals: dict[str, list[Trace]] = defaultdict(list)
    versions: dict[str, dict[object, int]] = defaultdict(dict)
    for trace in sorted(traces, key=lambda trace: order.get(trace.walk.trial.route_name, len(order))):
        trial = trace.walk.trial
        name = f"Route {trial.route_name}" if trial.route else _format_goal(trial)
        name += f", {trial.task}" * (trial.route is not None and trial.task != "reproduce")
        name += ", with closed streets" * (trial.city.open_graph != trial.city)
        version = versions[name].setdefault((trial.city, trial.route), len(versions[name]) + 1)
        (routes if trial.route else goals)[name + f" (version {version})" * (version > 1)].append(trace)
    return routes, goals


def _describe_maps(data: ReportData, fit: Fit | None) -> str:
    text = (
        f"Up to {MAX_TRACK_COUNT} tracks are drawn in each map, taken evenly through the list of trials, coloured from "
        "start to end, and moved apart slightly so that none hides another. The pale bands count all included trials: "
        "a band fills its street if every walk used it, and is left out if 2% or fewer did."
    )
    if data.included["route_length"].notna().any():
        text += " The more walks passed a block on the wrong side, the deeper its yellow."
    if fit:
        text += f" The navigator is ‘{choose_navigator(fit)}’ on the same trials, with each participant's posterior."
    return f"{text} North is at the top."


def _format_goal(trial: Trial) -> str:
    if trial.goal_point:
        return f"Goal at x = {trial.goal_point[0]:g}, y = {trial.goal_point[1]:g}"
    if trial.task == "explore":
        return "Exploration"
    return "Tracks with no goal" if trial.goal is None else f"Goal {trial.city.names[trial.goal]}"


def sample_evenly[Item](items: Sequence[Item], count: int) -> list[Item]:
    return [
        items[index] for index in np.unique(np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int))
    ]


def compute_walk_bounds(traces: Sequence[Trace], predictions: Predictions) -> Box:
    """Return bounds that contain the tracks, routes, goals and the intersections on over 4% of predicted paths."""
    city = traces[0].walk.trial.city
    paths = [path for trace in traces for path in predictions.get(trace.walk, ())]
    node_indices = {
        node for node, use_count in Counter(chain.from_iterable(map(set, paths))).items() if use_count > len(paths) / 25
    }
    for trial in (trace.walk.trial for trace in traces):
        node_indices.update(trial.route.path if trial.route else [] if trial.goal is None else [trial.goal])
    stops = city.xy[list(node_indices)]
    return maps.compute_city_bounds(city, np.concatenate([stops, *(trace.points for trace in traces)]))


def _draw_task(data: ReportData, traces: Sequence[Trace], model: str, predictions: Predictions) -> MapGrid:
    trial, box = traces[0].walk.trial, compute_walk_bounds(traces, predictions)
    by_condition: dict[str, list[Trace]] = {name: [] for name in data.conditions}
    for trace in traces:
        by_condition[data.format_condition(trace.walk.trial.condition)].append(trace)
    traces_by_condition = {name: group for name, group in by_condition.items() if group}
    maps_per_condition = 2 if any(trace.walk in predictions for trace in traces) else 1
    # With three conditions, predictions are drawn in a second row; otherwise beside each condition.
    stacked = len(traces_by_condition) == 3
    map_grid = MapGrid(
        maps_per_condition * len(traces_by_condition),
        3 if stacked or maps_per_condition * len(traces_by_condition) < 4 else 4,
        box,
        footer_height=LEGEND_HEIGHT,
        title_height=0.38,
    )
    street_width = map_grid.compute_street_width(trial.city, box)
    for index, (condition, group) in enumerate(traces_by_condition.items()):
        map_index = index if stacked else maps_per_condition * index
        title = f"{shorten_label(trial.route_name, 12)}, {condition}" if trial.route else condition
        note = f"{data.participants_label}, {format_count(len(group), 'trial')}"
        draw_walks(map_grid.add_map(map_index, trial.city, box, title, note), group, street_width)
        if maps_per_condition == 2:
            map_view = map_grid.add_map(
                map_index + (3 if stacked else 1), trial.city, box, note=f"Navigator ({model}), simulated"
            )
            _draw_navigator(
                map_view, trial, [path for trace in group for path in predictions.get(trace.walk, ())], street_width
            )
    add_map_legend(
        map_grid,
        trial.route is not None,
        trial.goal is not None,
        PARTICIPANT_USE_COLOUR,
        *[MODEL_USE_COLOUR] * (maps_per_condition - 1),
    )
    return map_grid


def draw_walks(map_view: MapView, traces: Sequence[Trace], street_width: float) -> None:
    """Draw the tracks of one route or goal. `street_width` is in points."""
    trial = traces[0].walk.trial
    if len(traces) > 1:
        draw_street_use(
            map_view, trial.city, [trace.walk.runs for trace in traces], street_width, PARTICIPANT_USE_COLOUR
        )
    if trial.route:
        complete_paths = [trace.walk.runs[0] for trace in traces if len(trace.walk.runs) == 1]
        enclosed = [find_wrong_side(trial.city, trial.route, path) for path in complete_paths]
        maps.shade_blocks(map_view, trial.city, np.sum(enclosed, axis=0) / max(len(complete_paths), 1))
    shown = [trace for trace in sample_evenly(traces, MAX_TRACK_COUNT) if np.isfinite(trace.points).any()]
    tracks = [
        (trace.points + lane, trace.time)
        for trace, lane in zip(shown, _compute_lane_offsets(trial.city, len(shown)), strict=True)
    ]
    maps.draw_tracks(map_view, tracks, linewidth=np.clip(street_width * 0.7 / (len(shown) + 1), 0.8, 2.8))
    finite_points = [points[np.isfinite(points).all(axis=1)] for points, _ in tracks]
    maps.draw_markers(
        map_view,
        [points[-1] for points in finite_points],
        marker="o",
        ms=3.2,
        mfc=TIME_COLOURS(1.0),
        mec=TEXT_COLOUR,
        mew=0.6,
        ls="",
        zorder=4.5,
    )
    _draw_route_or_endpoints(map_view, trial, [points[0] for points in finite_points])


def draw_street_use(map_view: MapView, city: City, walks: Sequence[Paths], street_width: float, colour: str) -> None:
    """Draw each street as a band, with a width proportional to the share of `walks` (lists of runs) that used it."""
    used: Counter[tuple[int, int]] = Counter()
    for runs, use_count in Counter(tuple(map(tuple, runs)) for runs in walks).items():
        used.update(dict.fromkeys(((min(move), max(move)) for run in runs for move in pairwise(run)), use_count))
    # Widths are quantized, so that streets of equal width form one SVG path.
    widths: dict[int, list[NDArray]] = defaultdict(list)
    for ends, use_count in used.items():
        if width := round(_WIDTH_LEVEL_COUNT * use_count / len(walks)):
            widths[width].append(np.vstack([city.get_polyline(*ends), [np.nan, np.nan]]))
    lines, shares = (
        [map_view.crop_points(np.concatenate(streets)) for streets in widths.values()],
        np.array(list(widths)) / _WIDTH_LEVEL_COUNT,
    )
    if lines:
        style = {"color": colour, "zorder": 1, "capstyle": "projecting" if city.grid else "round"}
        maps.draw_lines(map_view, lines, linewidth=shares * street_width, **style)


def _draw_navigator(map_view: MapView, trial: Trial, paths: Paths, street_width: float) -> None:
    city = trial.city
    draw_street_use(map_view, city, [[path] for path in paths], street_width, MODEL_USE_COLOUR)
    shown = sample_evenly(paths, MAX_PATH_COUNT)
    lines = [
        map_view.crop_points(city.trace_path(path) + lane)
        for path, lane in zip(shown, _compute_lane_offsets(city, len(shown)), strict=True)
        if path
    ]
    maps.draw_lines(map_view, lines, color=MODEL_COLOUR, linewidth=0.8)
    maps.draw_markers(
        map_view,
        [line[-1] for line in lines],
        marker="o",
        ms=3.2,
        mfc=MODEL_COLOUR,
        mec=TEXT_COLOUR,
        mew=0.6,
        ls="",
        zorder=4.5,
    )
    _draw_route_or_endpoints(map_view, trial, [line[0] for line in lines])


def _draw_route_or_endpoints(map_view: MapView, trial: Trial, starts: Sequence[NDArray]) -> None:
    if trial.route:
        maps.draw_route(map_view, trial.city, trial.route, zorder=4, **_LEARNED_ROUTE_STYLE)
    else:
        maps.draw_endpoints(map_view, starts, None if trial.goal is None else trial.target)


def _compute_lane_offsets(city: City, count: int) -> NDArray[np.float64]:
    return (np.arange(count) - (count - 1) / 2) * 0.7 * city.street_width / max(count, 4)


def add_map_legend(map_grid: MapGrid, route: bool, goal: bool, *use_colours: str) -> None:
    legend_handles: dict[str, Artist | tuple[Artist, ...]] = {"Start": Line2D([], [], **START_STYLE)}
    if goal:
        legend_handles["Goal"] = Line2D([], [], **GOAL_STYLE)
    if route:
        legend_handles["Learned route"] = Line2D([], [], **_LEARNED_ROUTE_STYLE)
    shades = TIME_COLOURS(np.linspace(0, 1, 5))
    legend_handles["Walk, start to end"] = tuple(
        Line2D([], [], color=shade, lw=2.5, solid_capstyle="butt") for shade in shades
    )
    if route:
        legend_handles["Wrong side"] = Patch(color=WRONG_SIDE_COLOUR)
    if PARTICIPANT_USE_COLOUR in use_colours:
        legend_handles["Street use"] = tuple(Patch(color=colour, lw=0) for colour in use_colours)
    if MODEL_USE_COLOUR in use_colours:
        both = PARTICIPANT_USE_COLOUR in use_colours
        label = "Navigator's path" if both else "Navigator's street use (simulated)"
        legend_handles[label] = Line2D([], [], color=MODEL_COLOUR, lw=1) if both else Patch(color=MODEL_USE_COLOUR)
    map_grid.axes.legend(
        list(legend_handles.values()),
        list(legend_handles),
        loc="lower left",
        ncols=len(legend_handles),
        fontsize=8,
        handler_map={tuple: HandlerTuple(ndivide=None, pad=0)},
        handletextpad=0.5,
        columnspacing=1.5,
    )
