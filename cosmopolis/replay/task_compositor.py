"""Compose one frame of a replay of tasks: the view, a map with each response beside the truth, and their table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from cosmopolis.replay.canvas import VIEW_LEFTS, VIEW_SIZE, VIEW_TOP, ReplayCanvas
from cosmopolis.replay.task_timeline import TaskTimeline, TimedRun
from cosmopolis.replay.trajectories import COLUMNS
from cosmopolis.replay.video import Pixels
from cosmopolis.report.formatting import MISSING, format_number, format_unit
from cosmopolis.report.maps import draw_endpoints
from cosmopolis.report.style import (
    MUTED_COLOUR,
    PALETTE,
    PARTICIPANT_COLOUR,
    TEXT_COLOUR,
    apply_figure_style,
    shorten_label,
)
from cosmopolis.report.task_figures import align_map
from cosmopolis.study.trial import Trial
from cosmopolis.world.pose import rotate_vector

TRUTH_COLOUR, RESPONSE_COLOUR = PALETTE[2], PALETTE[1]
_LEFT, _WIDTH, _TEXT_TOP, _ROW_HEIGHT, _CHARACTER_WIDTH = 14, 1252, 424, 22, 8.0
_MAX_ROW_COUNT = 7
_ARROW_LENGTH = 90
"""In pixels."""

Response = Mapping[str, Any]


def format_value(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: MISSING, True: "yes", False: "no"}[value]
    if isinstance(value, list):
        return ", ".join(map(format_value, value))
    return format_number(value) if isinstance(value, float) else str(value)


class TaskCompositor(ReplayCanvas):
    """Draws the background once, a task's text and responses when they change, and the rest in each frame."""

    @apply_figure_style()
    def __init__(self, title: str, trial: Trial, timeline: TaskTimeline, duration: float, legend: str = "") -> None:
        super().__init__(title, duration, legend)
        self._timeline, trajectory = timeline, timeline.trajectory
        self._add_view(VIEW_LEFTS[0], trajectory.title, PARTICIPANT_COLOUR, "The town was hidden")
        self._add_time_bar(trajectory.duration, np.array([run.start_time for run in timeline.runs]), PARTICIPANT_COLOUR)
        shown_points = [trajectory.frames[:, 1:3]]
        for timed_run in timeline.runs:
            shown_points += [np.array(pair) for pair in _list_placements(timed_run, timed_run.run.responses).values()]
            shown_points += [np.array([(row["x"], row["y"])]) for row in timed_run.run.responses if _has_pose(row)]
        self._add_map((VIEW_LEFTS[1], VIEW_TOP, *VIEW_SIZE), trial.city, np.concatenate(shown_points))
        if trial.city.is_arena and trial.goal is not None:
            is_shown = ~(trajectory.frames[:, [COLUMNS.index("fade")]] >= 1)
            points = np.where(is_shown, trajectory.frames[:, 1:3], np.nan)
            self._map.add_line(Line2D(*points.T, color=PARTICIPANT_COLOUR, alpha=0.35, lw=1.2))
            draw_endpoints(self._map, trial.origin, trial.target)
        self._canvas.draw()
        self._background = self._background_with_task = self._canvas.copy_from_bbox(self._canvas.figure.bbox)
        self._drawn_state: tuple[float, int] | None = None
        self._marker = self._add_marker(PARTICIPANT_COLOUR)

    def _describe_task(self, timed_run: TimedRun) -> Iterator[Artist]:
        run = timed_run.run
        status = f" ({run.status})" * (run.status != "completed")
        heading = f"Task {run.index}: {run.name}{status}.  {timed_run.declaration.description}"
        yield self._add_text(_LEFT, _TEXT_TOP, shorten_label(heading, 140), size=15, weight="bold")
        parameters = (f"{name}: {format_value(value)}" for name, value in run.parameters.items() if value)
        yield self._add_text(
            _LEFT, _TEXT_TOP + 24, shorten_label(";  ".join(parameters), 180), size=13, color=MUTED_COLOUR
        )

    def _tabulate_responses(self, timed_run: TimedRun, responses: Sequence[Response]) -> Iterator[Artist]:
        """Draw the latest responses. If not all columns fit, the last ones are kept, which hold the results."""
        declared, all_responses = timed_run.declaration.columns, timed_run.run.responses
        names = [
            name for name in declared or all_responses[0] if any(row.get(name) is not None for row in all_responses)
        ]
        columns: list[tuple[str, str, float]] = []
        for name in reversed(names):
            unit = format_unit(declared[name].unit) if name in declared else ""
            header = name + f" ({unit})" * bool(unit)
            length = max(len(header), *(min(len(format_value(row.get(name))), 24) for row in all_responses))
            if sum(width for *_, width in columns) + _CHARACTER_WIDTH * (length + 2) <= _WIDTH:
                columns.insert(0, (name, header, _CHARACTER_WIDTH * (length + 2)))
        left = float(_LEFT)
        for name, header, width in columns:
            colour = TRUTH_COLOUR if name.startswith("correct_") else TEXT_COLOUR
            colour = RESPONSE_COLOUR if name.startswith("response_") and name != "response_time" else colour
            cells = [header, *(shorten_label(format_value(row.get(name)), 24) for row in responses[-_MAX_ROW_COUNT:])]
            for index, cell in enumerate(cells):
                y = _TEXT_TOP + 58 + _ROW_HEIGHT * index
                yield self._add_text(left, y, cell, size=13, color=colour, weight=400 if index else 700)
            left += width

    def _draw_on_map(self, timed_run: TimedRun, responses: Sequence[Response]) -> Iterator[Artist]:
        """Draw the latest angle from where it was judged, or each placed landmark beside its true location."""
        figure, latest = timed_run.declaration.figure, responses[-1]
        if figure and figure.kind == "angles" and _has_pose(latest):
            origin = np.array([latest["x"], latest["y"]])
            arrows = [(0, MUTED_COLOUR, 0.5), (latest.get(figure.columns[0]), TRUTH_COLOUR, 1)]
            for angle, colour, length in (*arrows, (latest.get(figure.columns[1]), RESPONSE_COLOUR, 0.85)):
                if angle is not None:
                    offset = rotate_vector(
                        0, length * _ARROW_LENGTH * self._metres_per_pixel, latest["heading"] + angle
                    )
                    style = {"arrowstyle": "-|>", "color": colour, "lw": 2.5, "shrinkA": 0, "mutation_scale": 16}
                    yield self._map.annotate(
                        "", origin + offset, tuple(origin), arrowprops=style, annotation_clip=False
                    )
            yield from self._draw_legend({"facing": MUTED_COLOUR, "correct": TRUTH_COLOUR, "response": RESPONSE_COLOUR})
        if placements := _list_placements(timed_run, responses):
            for label, (true, placed) in placements.items():
                yield self._map.add_line(Line2D(*zip(true, placed, strict=True), color=MUTED_COLOUR, lw=1.2))
                yield self._map.add_line(Line2D(*zip(true), color=TRUTH_COLOUR, marker="s", ms=10))
                yield self._map.add_line(Line2D(*zip(placed), color=RESPONSE_COLOUR, marker="o", ms=9))
                yield self._map.annotate(
                    shorten_label(label, 16), true, (0, 9), textcoords="offset points", ha="center", size=12
                )
            yield from self._draw_legend({"true": TRUTH_COLOUR, "placed, aligned to the town": RESPONSE_COLOUR})

    def _draw_legend(self, colours: Mapping[str, str]) -> Iterator[Artist]:
        for index, (label, colour) in enumerate(colours.items()):
            left = VIEW_LEFTS[1] + 180 + 95 * index
            yield self._add_text(left, VIEW_TOP - 15, label, size=15, weight="bold", color=colour)

    @apply_figure_style()
    def _update_task(self, timed_run: TimedRun, responses: Sequence[Response]) -> None:
        self._canvas.restore_region(self._background)
        artists = list(self._describe_task(timed_run))
        if responses:
            artists += [*self._tabulate_responses(timed_run, responses), *self._draw_on_map(timed_run, responses)]
        for artist in artists:
            self._canvas.figure.draw_artist(artist)
            artist.remove()
        self._background_with_task = self._canvas.copy_from_bbox(self._canvas.figure.bbox)

    def compose_frame(self, time: float, view: Pixels | None, status: str = "") -> Pixels:
        """Return RGBA pixels, valid until the next call. `view` is None while the town is hidden."""
        timed_run = self._timeline.get_run(time)
        responses = timed_run.list_responses(time)
        if self._drawn_state != (state := (timed_run.start_time, len(responses))):
            self._update_task(timed_run, responses)
            self._drawn_state = state
        self._canvas.restore_region(self._background_with_task)
        if view is not None:
            self._move_marker(self._marker, self._timeline.trajectory.interpolate_frame(time), 1.0)
            self._axes.draw_artist(self._marker)
        return self._finish_frame(time, [view], status)


def _has_pose(response: Response) -> bool:
    return all(isinstance(response.get(name), int | float) for name in ("x", "y", "heading"))


def _list_placements(timed_run: TimedRun, responses: Sequence[Response]) -> dict[str, Any]:
    """Return the true and the aligned placed point of each landmark of a map, by its label."""
    figure = timed_run.declaration.figure
    if not figure or figure.kind != "map":
        return {}
    rows = [row for row in responses if all(row.get(name) is not None for name in figure.columns)]
    if not rows:
        return {}
    true, placed = np.array([[row[name] for name in figure.columns[:4]] for row in rows], dtype=float).view(complex).T
    pairs = np.column_stack([true, align_map(true, placed)]).view(float).reshape(-1, 2, 2)
    return {str(row[figure.columns[4]]): tuple(map(tuple, pair)) for row, pair in zip(rows, pairs, strict=True)}
