"""The picture of a dry run: all tracks over the city, on axes in metres, and some of the trials one by one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.io.importers.conversion import ImportedTrial
from cosmopolis.io.importers.enrolment import ImportedSitting
from cosmopolis.report import maps
from cosmopolis.report.style import MODEL_COLOUR, MUTED_COLOUR, PARTICIPANT_COLOUR, ROUTE_COLOUR, apply_figure_style
from cosmopolis.world.city import City

MAX_SMALL_MAPS = 12
_COLUMN_COUNT = 4
_MAX_POINT_COUNT = 200_000
_OVERVIEW_SIZE = np.array([6.0, 4.4])
"""The largest width and height of the overview, in inches."""
_MISSING_STYLE = {"color": MODEL_COLOUR, "linewidth": 1.6, "linestyle": "dotted"}
_ROUTE_STYLE = {"color": ROUTE_COLOUR, "linewidth": 0.9, "linestyle": "dashed"}
_END_STYLE = {"marker": "s", "ms": 3.5, "ls": "", "color": ROUTE_COLOUR}


@apply_figure_style()
def draw_import_preview(city: City, sittings: Sequence[ImportedSitting], report: pd.DataFrame) -> Figure:
    """Draw the trials of `sittings`, which are the rows of `report`. Those with faults get the small maps first."""
    trials = [trial for sitting in sittings for trial in sitting.trials]
    stride = sum(len(track.samples.time) for track, _ in trials) // _MAX_POINT_COUNT + 1
    lines = [_thin_samples(trial, stride) for trial in trials]
    fault_share = report["missing_positions"] / report["samples"] + report["off_street"].fillna(0) + report["teleports"]
    shown = np.sort(np.argsort(-fault_share.to_numpy(float), kind="stable")[:MAX_SMALL_MAPS])
    box = _compute_bounds(city, np.concatenate([np.empty((0, 3)), *lines]))
    boxes = [_compute_bounds(trials[index].trial.city, lines[index]) for index in shown]
    overview_size = np.ptp(box, axis=0) * (_OVERVIEW_SIZE / np.ptp(box, axis=0)).min()
    header_height = overview_size[1] + 1.3
    grid = maps.MapGrid(len(shown), _COLUMN_COUNT, box, header_height=header_height, title_height=0.42)
    figure, height = grid.figure, grid.figure.get_figheight()
    title = f"Trials to import: {len(trials)}. Participants: {report['participant'].nunique()}."
    grid.axes.text(0.12, height - 0.28, title, size=12, weight="bold")
    selection = "Each trial" if len(shown) == len(trials) else f"The {len(shown)} trials with the most faults"
    caption = f"{selection}, from dark at the start to light at the end:" if trials else ""
    grid.axes.text(0.12, height - header_height + 0.05, caption, color=MUTED_COLOUR)

    width_share, height_share = overview_size / figure.get_size_inches()
    axes = figure.add_axes((0.08, 1 - height_share - 0.5 / height, width_share, height_share))
    _draw_background(maps.MapView(axes, axes.transData), city, box)
    opacity = float(np.clip(4 / np.sqrt(max(len(trials), 1)), 0.15, 1))
    maps.draw_lines(axes, [line[:, 1:] for line in lines], color=PARTICIPANT_COLOUR, linewidth=1.1, alpha=opacity)
    _draw_marks(maps.MapView(axes, axes.transData), trials, lines)
    axes.set(xlim=box[:, 0], ylim=box[:, 1], xlabel="East (m)", ylabel="North (m)")
    axes.legend(handles=_list_legend_entries(), loc="upper left", bbox_to_anchor=(1.03, 1))

    for position, (index, map_box) in enumerate(zip(shown, boxes, strict=True)):
        row, trial = report.iloc[index], trials[index].trial
        title = f"{row['participant']}, trial {row['trial']}" + (
            f" ({row['trial_label']})" if row["trial_label"] else ""
        )
        note = f"{row['path_length']:.4g} m, {row['latency']:.4g} s"
        note += f", {row['missing_positions']} missing" if row["missing_positions"] else ""
        target = grid.add_map(position, trial.city, map_box, title, note)
        maps.draw_tracks(target, [(lines[index][:, 1:], lines[index][:, 0])], linewidth=2)
        _draw_marks(target, trials[index : index + 1], lines[index : index + 1])
    return grid.figure


def _compute_bounds(city: City, line: NDArray) -> maps.Box:
    """Return a box around the city and `line`, with a margin, whose sides differ by at most a factor of 2.5."""
    box = maps.compute_city_bounds(city, line[:, 1:])
    size = np.ptp(box, axis=0)
    return box.mean(axis=0) + np.outer([-0.53, 0.53], np.maximum(size, 0.4 * size.max()))


def _thin_samples(trial: ImportedTrial, stride: int) -> NDArray[np.float64]:
    """Return time, x and y of every `stride`th sample, and of the samples at the ends of each known stretch."""
    time, x, y, _ = trial.track.samples
    is_edge = np.diff(np.isnan(x), prepend=True, append=True)
    is_kept = is_edge[:-1] | is_edge[1:] | (np.arange(len(x)) % stride == 0)
    return np.column_stack([time, x, y])[is_kept]


def _draw_background(target: maps.MapView, city: City, box: maps.Box) -> None:
    if not city.is_undescribed:
        maps.draw_streets(target, city, box)


def _draw_marks(target: maps.MapView, trials: Sequence[ImportedTrial], lines: Sequence[NDArray]) -> None:
    """Draw the routes and goals, each track's first and last position, and a bridge over each missing stretch."""
    routes = {route: trial.city for _, trial in trials if (route := trial.route or trial.reference_route)}
    maps.draw_lines(target, [city.trace_path(route.path) for route, city in routes.items()], **_ROUTE_STYLE, zorder=2)
    goals = list({trial.target for _, trial in trials if trial.goal is not None})
    maps.draw_markers(target, goals, zorder=6, **maps.GOAL_STYLE | {"ms": 13})
    starts, ends, bridges = [], [], []
    for line in lines:
        if (known := np.flatnonzero(np.isfinite(line[:, 1]))).size:
            starts.append(line[known[0], 1:])
            ends.append(line[known[-1], 1:])
            bridges += [line[known[index : index + 2], 1:] for index in np.flatnonzero(np.diff(known) > 1)]
    maps.draw_lines(target, bridges, **_MISSING_STYLE, zorder=3.5, capstyle="butt")
    size = float(np.clip(6 / np.sqrt(max(len(starts), 1)), 0.45, 1))  # Hundreds of markers would hide the tracks.
    maps.draw_markers(target, ends, zorder=4.5, **_END_STYLE | {"ms": 3.5 * size}, mec="white", mew=0.4 * size)
    maps.draw_markers(target, starts, **maps.START_STYLE | {"ms": 5.5 * size, "mew": 1.1 * size})


def _list_legend_entries() -> list[Line2D]:
    styles: dict[str, dict] = {
        "Track": {"color": PARTICIPANT_COLOUR},
        "Missing positions": _MISSING_STYLE,
        "First position": maps.START_STYLE,
        "Last position": _END_STYLE,
        "Route": _ROUTE_STYLE,
        "Goal": maps.GOAL_STYLE,
    }
    return [Line2D([], [], label=label, **style) for label, style in styles.items()]


@apply_figure_style()
def save_import_preview(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"The picture must be a .png, .pdf or .svg file, got {path.name}.")
    figure.savefig(path)
