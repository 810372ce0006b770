"""The tracks of walks in an arena: one figure for each block."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch

from cosmopolis.measures.records import Trace
from cosmopolis.report import maps
from cosmopolis.report.formatting import format_count
from cosmopolis.report.maps import GOAL_STYLE, START_STYLE, Box, MapGrid, MapView
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import FigureBlock, Section
from cosmopolis.report.style import MUTED_COLOUR, PARTICIPANT_COLOUR, TEXT_COLOUR, WRONG_SIDE_COLOUR
from cosmopolis.report.walk_maps import sample_evenly
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import TriangleWalk, parse_walk
from cosmopolis.world.polyline import Polyline

MAX_TRACK_COUNT = 12
MAX_MAP_COUNT = 8
MAX_BLOCK_COUNT = 8
_COLUMN_COUNT = 4
_END_STYLE: dict[str, Any] = {"marker": "o", "ms": 2.8, "mfc": PARTICIPANT_COLOUR, "mec": "white", "mew": 0.3, "ls": ""}
_LANDMARK_STYLE: dict[str, Any] = {"marker": "^", "ms": 6, "mfc": "#D55E00", "mec": TEXT_COLOUR, "mew": 0.5, "ls": ""}
_OUTBOUND_STYLE: dict[str, Any] = {"color": MUTED_COLOUR, "linewidth": 1.2, "linestyle": (0, (2.5, 2))}


def build_arena_section(data: ReportData) -> Section:
    traces_by_block: dict[str, list[Trace]] = defaultdict(list)
    for trace in (data.traces[index] for index in data.included.index):
        if np.isfinite(trace.points).any():
            traces_by_block[trace.walk.trial.block].append(trace)
    description = (
        f"Each map has up to {MAX_TRACK_COUNT} tracks, taken evenly through the list of trials, and the end point of "
        "every included walk that ends within it. North is at the top."
    )
    if len(traces_by_block) > MAX_BLOCK_COUNT:
        description += f" Of {len(traces_by_block)} blocks, these are the first {MAX_BLOCK_COUNT}."
    figures = [_draw_block(*item) for item in list(traces_by_block.items())[:MAX_BLOCK_COUNT]]
    return Section("maps", "Maps", [description if figures else "There is no included walk to draw.", *figures])


def _parse_triangle(trial: Trial) -> TriangleWalk | None:
    walk = parse_walk(trial.tasks[trial.walk_index - 1]) if trial.walk_index else None
    return walk if isinstance(walk, TriangleWalk) else None


def _trace_outbound_path(trial: Trial) -> Polyline:
    """Return the two legs of a triangle, or no points for any other walk."""
    triangle = _parse_triangle(trial)
    return np.array([trial.target, *triangle.list_corners(trial.target)]) if triangle else np.empty((0, 2))


def _format_title(trial: Trial) -> str:
    if triangle := _parse_triangle(trial):
        return f"{triangle.first_leg:g} m, {triangle.turn:+g}°, {triangle.second_leg:g} m"
    if trial.goal is None:
        return "No goal"
    return "Goal at {:g}, {:g}".format(*trial.goal_point) if trial.goal_point else trial.city.names[trial.goal]


def _group_traces(traces: Sequence[Trace]) -> tuple[list[tuple[str, list[Trace]]], str]:
    """Return each map's title and walks, and what distinguishes the maps: the goal or, with one goal, the trial."""
    by_goal: dict[tuple[str, object], list[Trace]] = defaultdict(list)
    by_number: dict[int, list[Trace]] = defaultdict(list)
    for trace in traces:
        trial = trace.walk.trial
        geometry = trial.city, trial.goal is not None and trial.target, _trace_outbound_path(trial).tobytes()
        by_goal[_format_title(trial), geometry].append(trace)
        by_number[trial.number].append(trace)
    if len(by_goal) == 1:
        numbers = sample_evenly(sorted(by_number), _COLUMN_COUNT)
        return [(f"Trial {number}", by_number[number]) for number in numbers], "trial"
    common = sorted(by_goal, key=lambda key: -len(by_goal[key]))[:MAX_MAP_COUNT]
    return [(key[0], by_goal[key]) for key in sorted(common, key=lambda key: key[0])], "goal"


def _compute_bounds(traces: Sequence[Trace]) -> Box:
    """Return the arena's bounds or, for triangles, a square around the legs, which one stray walk does not enlarge."""
    city = traces[0].walk.trial.city
    outbound_points = np.concatenate([_trace_outbound_path(trace.walk.trial) for trace in traces])
    if not len(outbound_points):
        return np.reshape(city.geometry.bounds, (2, 2)) + np.array([[-0.03], [0.03]]) * np.ptp(city.geometry.bounds)
    low, high = outbound_points.min(axis=0), outbound_points.max(axis=0)
    return (low + high) / 2 + np.array([[-0.7], [0.7]]) * (high - low).max()


def _draw_block(block: str, traces: Sequence[Trace]) -> FigureBlock:
    groups, distinction = _group_traces(traces)
    box = _compute_bounds(traces)
    map_grid = MapGrid(len(groups), _COLUMN_COUNT, box, footer_height=0.3, title_height=0.38)
    for index, (title, group) in enumerate(groups):
        note = format_count(len(group), "walk")
        _draw_walks(map_grid.add_map(index, group[0].walk.trial.city, box, title, note), group)
    trial = traces[0].walk.trial
    handles: dict[str, Any] = {
        "Start": Line2D([], [], **START_STYLE),
        "Goal": trial.goal is not None and Line2D([], [], **GOAL_STYLE),
        "Goal radius": trial.goal is not None and Patch(color=WRONG_SIDE_COLOUR),
        "Outbound path": _parse_triangle(trial) and Line2D([], [], **_OUTBOUND_STYLE),
        "Walk": Line2D([], [], color=PARTICIPANT_COLOUR, lw=1),
        "End": Line2D([], [], **_END_STYLE),
        "Landmark": any(trial.reproduction) and Line2D([], [], **_LANDMARK_STYLE),
    }
    labels = [label for label, handle in handles.items() if handle]
    map_grid.axes.legend([handles[label] for label in labels], labels, loc="lower left", ncols=len(labels), fontsize=8)
    shown_count = sum(len(group) for _, group in groups)
    caption = f"{block or 'Walks'}, by {distinction}: {shown_count} of {format_count(len(traces), 'included walk')}."
    return FigureBlock(
        f"map {block or 'arena'}", map_grid.figure, f"{caption} A map is {np.ptp(box[:, 0]):.3g} m wide."
    )


def _draw_walks(view: MapView, traces: Sequence[Trace]) -> None:
    trial = traces[0].walk.trial
    if trial.goal is not None and (radius := trial.arrival_radius):
        view.axes.add_artist(Circle(trial.target, radius, transform=view.transform, color=WRONG_SIDE_COLOUR, lw=0))
    if len(outbound_path := _trace_outbound_path(trial)):
        maps.draw_lines(view, [outbound_path], **_OUTBOUND_STYLE)
    tracks = [view.crop_points(trace.points) for trace in sample_evenly(traces, MAX_TRACK_COUNT)]
    maps.draw_lines(view, tracks, color=PARTICIPANT_COLOUR, linewidth=0.7, alpha=0.55)
    ends = np.array([trace.points[np.isfinite(trace.points).all(axis=1)][[0, -1]] for trace in traces])
    maps.draw_markers(view, view.crop_points(ends[:, 1]), zorder=4.5, **_END_STYLE)
    landmarks = [point for point, name in zip(trial.city.points, trial.reproduction, strict=False) if name]
    maps.draw_markers(view, view.crop_points(np.reshape(landmarks, (-1, 2))), **_LANDMARK_STYLE)
    starts = trial.origin if len(outbound_path) else np.unique(ends[:, 0].round(1), axis=0)
    maps.draw_endpoints(view, starts, None if trial.goal is None else trial.target)
