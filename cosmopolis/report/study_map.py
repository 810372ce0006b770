"""The map of a study that `check` draws: its city, and a small map of each route."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar  # type: ignore[import-untyped]

from cosmopolis.report.maps import MapGrid, compute_city_bounds, draw_city, draw_markers, draw_route
from cosmopolis.report.style import PARTICIPANT_COLOUR, TEXT_COLOUR, apply_figure_style, shorten_label
from cosmopolis.study.loading import Study
from cosmopolis.world.city import City
from cosmopolis.world.distal import compute_distal_landmarks

_MARKER_BY_SHAPE = {"ball": "o", "cube": "s", "cone": "^", "diamond": "D"}


@apply_figure_style()
def draw_study_map(study: Study) -> Figure:
    """Draw the city with labelled intersections, and a small map of each route."""
    city, routes = study.city, study.routes
    boxes = [compute_city_bounds(city, city.trace_path(route.path)) for route in routes.values()]
    city_bounds, columns = compute_city_bounds(city), min(4, max(len(routes), 2))
    overview_height = 6.5 * float(np.clip(np.ptp(city_bounds[:, 1]) / np.ptp(city_bounds[:, 0]), 0.3, 1))
    map_grid = MapGrid(
        len(routes), columns, boxes[0] if boxes else city_bounds, header_height=overview_height + 0.8, footer_height=0.1
    )
    height = map_grid.figure.get_figheight()
    overview = map_grid.figure.add_axes((0.06, 1 - (overview_height + 0.45) / height, 0.88, overview_height / height))
    draw_city(overview, city, names=True)
    map_grid.axes.text(0.12, height - 0.28, shorten_label(study.settings.name, 80), size=12, weight="bold")
    if city.is_arena:
        _draw_arena_contents(overview, study)
    if not city.grid:
        _draw_scale_bar(overview)
    for index, ((name, route), box) in enumerate(zip(routes.items(), boxes, strict=True)):
        ends = f"{city.names[route.path[0]]} to {city.names[route.path[-1]]}"
        target = map_grid.add_map(index, city, box, f"{shorten_label(name, 18)}: {ends}")
        draw_route(target, city, route, color=PARTICIPANT_COLOUR, linewidth=2.2)
    return map_grid.figure


def draw_distal_landmarks(axes: Axes, city: City) -> None:
    """Draw the columns around a maze, and extend the limits of `axes` to contain them."""
    landmarks = compute_distal_landmarks(city) if city.style == "maze" else ()
    for landmark in landmarks:
        colour, position = np.divide(landmark.colour, 255), (landmark.x, landmark.y)
        draw_markers(
            axes, position, marker=_MARKER_BY_SHAPE[landmark.shape], ms=10, mfc=colour, mec=TEXT_COLOUR, mew=0.5, ls=""
        )
        axes.annotate(landmark.name, position, (0, -14), ha="center", va="center", size=8, textcoords="offset points")
    corners = np.array([*compute_city_bounds(city), *((landmark.x, landmark.y) for landmark in landmarks)])
    margin = 0.07 * np.ptp(corners, axis=0).max()
    limits = np.column_stack([corners.min(axis=0) - margin, corners.max(axis=0) + margin])
    axes.set(xlim=limits[0], ylim=limits[1])


def _draw_arena_contents(axes: Axes, study: Study) -> None:
    """Mark the named points, with the name of any landmark that stands there, and the distal landmarks."""
    if study.shows_distal_cues(study.city):
        draw_distal_landmarks(axes, study.city)
    draw_markers(axes, study.city.xy, marker="o", ms=3.5, color=TEXT_COLOUR, mew=0, ls="")
    for point, landmark in zip(study.city.points, study.layouts[""], strict=False):
        if landmark:
            style: dict[str, Any] = {"size": 8, "color": PARTICIPANT_COLOUR, "ha": "center", "va": "top"}
            axes.annotate(shorten_label(landmark, 20), point, (0, -4), textcoords="offset points", **style)


def _draw_scale_bar(axes: Axes) -> None:
    """Draw a bar of 1, 2 or 5 times a power of ten metres under the map."""
    max_length = np.ptp(axes.get_xlim()) / 5
    power = 10 ** np.floor(np.log10(max_length))
    length = power * max(factor for factor in (1, 2, 5) if factor * power <= max_length * 1.001)
    bar = AnchoredSizeBar(
        *(axes.transData, length, f"{length:g} m", "upper right"),
        frameon=False,
        borderpad=0.2,
        fontproperties=FontProperties(size=8),
        bbox_to_anchor=(1, 0),
        bbox_transform=axes.transAxes,
    )
    axes.add_artist(bar)
