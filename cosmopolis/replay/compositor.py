"""Compose one replay frame: two views, the model's probabilities under each, a map and a time bar."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from cosmopolis.replay.canvas import VIEW_LEFTS, ReplayCanvas
from cosmopolis.replay.trajectories import MoveChoice, Trajectory
from cosmopolis.replay.video import Pixels
from cosmopolis.report.maps import draw_endpoints, draw_route
from cosmopolis.report.style import (
    LINE_COLOUR,
    MODEL_COLOUR,
    MUTED_COLOUR,
    PARTICIPANT_COLOUR,
    TEXT_COLOUR,
    apply_figure_style,
    shorten_label,
)
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import CLOSED
from cosmopolis.world.route import ACTIONS, compute_quadrant

_CHART_TOP, _CHART_LEFTS, _BAR_WIDTH = 446, (30, 885), 150
_MAP = (420, 408, 440, 256)
_CHART_HEIGHT = 152
_BELIEF_DIAMETER = 40
"""The diameter in pixels of the disc for a belief of 1."""
_GRID_EXIT_LABELS = ("↑ north", "→ east", "↓ south", "← west")
_ARROWS = "↑↗→↘↓↙←↖"
_COLOURS = (PARTICIPANT_COLOUR, MODEL_COLOUR)
_MAX_TRAIL_POINTS = 3000


def _label_exits(trial: Trial, node: int) -> dict[int, str]:
    """Return each exit's compass direction on a grid, and otherwise its neighbour. A route adds the action."""
    city = trial.city.open_graph
    labels = dict(enumerate(_GRID_EXIT_LABELS))
    bearings = [0.0, 90.0, 180.0, 270.0] if city.grid else city.bearings[node].tolist()
    if not city.grid:
        labels = {
            index: f"{_ARROWS[round(bearings[index] / 45) % 8]} {shorten_label(city.names[neighbour], 6)}"
            for index, neighbour in enumerate(city.neighbours[node].tolist())
            if neighbour != CLOSED
        }
    if not trial.route:
        return labels
    actions = {index: ACTIONS[compute_quadrant(bearings[index] - trial.route.bearings[0])] for index in labels}
    return {index: f"{label} ({actions[index]})" for index, label in labels.items()}


class ReplayCompositor(ReplayCanvas):
    """Draws replay frames by blitting: the background once, the charts when a choice changes, the rest each frame."""

    @apply_figure_style()
    def __init__(
        self, title: str, trial: Trial, trajectories: Sequence[Trajectory], duration: float, legend: str = ""
    ) -> None:
        super().__init__(title, duration, legend)
        self._trial, self._trajectories = trial, trajectories
        for trajectory, left, colour, offset in zip(trajectories, VIEW_LEFTS, _COLOURS, (-3, 3), strict=True):
            self._add_view(left, trajectory.title, colour, "No position was recorded here")
            entry_times = np.array([choice.visit.entered for choice in trajectory.choices])
            self._add_time_bar(trajectory.duration, entry_times, colour, offset)
        self._draw_map()
        self._canvas.draw()
        self._background = self._background_with_charts = self._canvas.copy_from_bbox(self._canvas.figure.bbox)
        self._choices: list[MoveChoice | None] | None = None

        self._trails = [
            self._map.add_line(Line2D([], [], color=c, lw=w)) for c, w in ((PARTICIPANT_COLOUR, 4), (MODEL_COLOUR, 2))
        ]
        self._markers = [self._add_marker(colour) for colour in _COLOURS]

    def _draw_map(self) -> None:
        trial, city = self._trial, self._trial.city
        self._tracks = [
            trajectory.frames[:: len(trajectory.frames) // _MAX_TRAIL_POINTS + 1, :3]
            for trajectory in self._trajectories
        ]
        route_line = city.trace_path(trial.route.path if trial.route else ())
        around = np.vstack(
            [route_line, *([] if trial.goal is None else [trial.target]), *(track[:, 1:] for track in self._tracks)]
        )
        self._add_map(_MAP, city, around)
        if trial.route:
            draw_route(self._map, city, trial.route, linestyle=(0, (2, 2)))
        else:
            goal = None if trial.goal is None else trial.target
            draw_endpoints(self._map, None if trial.start is None else city.points[trial.start], goal)

    def _draw_chart(self, choice: MoveChoice | None, left: int, colour: str) -> list[Artist]:
        """Draw a probability bar for each exit, with the chosen one in `colour`."""
        if choice is None:
            return [self._add_text(left, _CHART_TOP, "No move between intersections", size=15, color=MUTED_COLOUR)]
        trial, node = self._trial, choice.visit.intersection
        heading = "The model's chances at" if choice.probabilities is not None else "The way taken at"
        artists: list[Artist] = [
            self._add_text(left, _CHART_TOP, f"{heading} {trial.city.names[node]}", size=15, weight="bold")
        ]
        labels: dict[int | None, str] = dict(list(_label_exits(trial, node).items()))
        if choice.stop_probability is not None:
            labels[None] = "■ stop"
        row_height = _CHART_HEIGHT / max(len(labels), 4)
        for row, (exit_index, exit_label) in enumerate(labels.items(), 1):
            y, taken = _CHART_TOP + 19 + row_height * (row - 0.5), exit_index == choice.exit_index
            style: dict[str, Any] = {
                "size": min(14, 0.6 * row_height),
                "color": colour if taken else TEXT_COLOUR,
                "weight": 700 if taken else 400,
            }
            artists.append(self._add_text(left, y, exit_label, **style))
            if exit_index is not None and trial.city.neighbours[node, exit_index] == CLOSED:
                artists.append(self._add_text(left + 130, y, "closed", size=14, color=MUTED_COLOUR))
            elif choice.probabilities is None:
                artists.append(self._add_text(left + 130, y, "taken" * taken, **style))
            else:
                probability = (
                    (choice.stop_probability or 0.0) if exit_index is None else choice.probabilities[exit_index]
                )
                bar = Rectangle(
                    (left + 130, y - 0.29 * row_height),
                    max(_BAR_WIDTH * probability, 1),
                    0.58 * row_height,
                    facecolor=colour if taken else LINE_COLOUR,
                )
                label = f"{probability:.0%}" if probability == 0 or probability >= 0.005 else "<1%"
                artists += [
                    self._axes.add_patch(bar),
                    self._add_text(left + 138 + _BAR_WIDTH * probability, y, label + " taken" * taken, **style),
                ]
        return artists + ([] if choice.belief is None else self._draw_belief(choice.belief, left, colour))

    def _draw_belief(self, belief: NDArray[np.float64], left: int, colour: str) -> list[Artist]:
        """Name the likeliest states under the chart, and draw a disc on the map with an area for each belief."""
        city = self._trial.city
        names = (*(f"at {shorten_label(name, 6)}" for name in city.names), "unlocalized", "off the route")
        text = ", ".join(f"{belief[z]:.0%} {names[z]}" for z in np.argsort(-belief)[:2] if belief[z] >= 0.005)
        is_participant = colour == PARTICIPANT_COLOUR
        style: dict[str, Any] = (
            {"mfc": to_rgba(colour, 0.3), "mew": 0} if is_participant else {"mfc": "none", "mec": colour, "mew": 1.5}
        )
        discs = [
            self._map.add_line(
                Line2D(
                    *city.xy[[node]].T, marker="o", clip_on=False, ms=_BELIEF_DIAMETER * belief[node] ** 0.5, **style
                )
            )
            for node in np.flatnonzero(belief[:-2] >= 0.005)
        ]
        label = f"{'●' if is_participant else '○'} Its belief: {text}"
        return [*discs, self._add_text(left, _CHART_TOP + _CHART_HEIGHT + 38, label, size=14, color=colour)]

    @apply_figure_style()
    def _update_charts(self, choices: list[MoveChoice | None]) -> None:
        self._canvas.restore_region(self._background)
        for choice, left, colour in zip(choices, _CHART_LEFTS, _COLOURS, strict=True):
            for artist in self._draw_chart(choice, left, colour):
                self._axes.draw_artist(artist)
                artist.remove()
        self._background_with_charts, self._choices = self._canvas.copy_from_bbox(self._canvas.figure.bbox), choices

    def compose_frame(self, time: float, views: Sequence[Pixels | None], status: str = "") -> Pixels:
        """Return RGBA pixels, valid until the next call. `views` has one image of `VIEW_SIZE` for each trajectory."""
        choices = [trajectory.get_choice(time) for trajectory in self._trajectories]
        if self._choices is None or any(new is not old for new, old in zip(choices, self._choices, strict=True)):
            self._update_charts(choices)
        self._canvas.restore_region(self._background_with_charts)
        for index, (trajectory, track) in enumerate(zip(self._trajectories, self._tracks, strict=True)):
            frame = trajectory.interpolate_frame(time)
            self._trails[index].set_data(*np.vstack([track[track[:, 0] <= time, 1:], frame[1:3]]).T)
            # The navigator's marker is smaller and on top, so that both are visible at the same position.
            self._move_marker(self._markers[index], frame, (1.2, 0.7)[index])
        for artist in (*self._trails, *self._markers):
            self._axes.draw_artist(artist)
        return self._finish_frame(time, views, status)
