"""The map of a maze study: starts, goal and distal landmarks."""

from typing import Any

from matplotlib.figure import Figure

from cosmopolis.report.maps import draw_city, draw_endpoints, draw_markers
from cosmopolis.report.study_map import draw_distal_landmarks
from cosmopolis.report.style import FIGURE_WIDTH, TEXT_COLOUR, apply_figure_style, create_figure, shorten_label
from cosmopolis.study.loading import Study
from cosmopolis.world.pose import rotate_vector

_LABEL_STYLE: dict[str, Any] = {"textcoords": "offset points", "va": "center"}


@apply_figure_style()
def draw_maze_map(study: Study) -> Figure:
    city, maze = study.city, study.settings.maze
    assert maze is not None
    figure = create_figure(FIGURE_WIDTH, 5.0)
    axes = figure.subplots()
    draw_city(axes, city, names=True)
    draw_endpoints(axes, None, city.points[city.get_node_index(maze.goal)])
    for name, start in maze.starts.items():
        position = city.points[city.get_node_index(start.at)]
        pointer = [rotate_vector(x, y, start.heading) for x, y in ((0, 1), (0.7, -0.8), (-0.7, -0.8), (0, 1))]
        draw_markers(axes, position, marker=pointer, ms=9, color=TEXT_COLOUR, mew=0, ls="")
        label_offset, align = ((11, 8), "left") if start.heading % 180 == 0 else ((0, -15), "center")
        axes.annotate(shorten_label(name, 12), position, label_offset, ha=align, weight=700, **_LABEL_STYLE)

    draw_distal_landmarks(axes, city)
    return figure
