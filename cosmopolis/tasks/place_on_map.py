"""The task `place_on_map`."""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from cosmopolis.session.autopilot import Autopilot
from cosmopolis.session.board import ShapeItem
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import PANEL_DURATION
from cosmopolis.study.loading import Study
from cosmopolis.study.task_declaration import Column, Figure, Score
from cosmopolis.study.trial import Trial
from cosmopolis.tasks.controls.map_board import MAP_SIZE, MAX_PLACED_COUNT, MapBoard, MapWording
from cosmopolis.tasks.responding import (
    RESPONSE_TIME_COLUMN,
    RESPONSE_TIME_SCORE,
    STICK_KEYS,
    PanelTask,
    collect_response,
    make_panel,
    record_rows,
)
from cosmopolis.tasks.stimuli import LandmarkList, OptionalRoute, check_landmark_count, make_picture, select_landmarks
from cosmopolis.world.city import City, Point

_ITEM_DURATION = 12.0
_TOWN_FRACTION = 0.85
"""The fraction of the map's side that the longer side of the town spans."""
_STREET_COLOR = (112, 120, 134)
_MIN_LINE_WIDTH = 0.006
_POSITIONS = ("correct_x", "correct_y", "response_x", "response_y")


class PlaceOnMap(PanelTask):
    """Places landmarks on an empty map, or on the outline of the streets."""

    task_name = "place_on_map"
    columns = {  # noqa: RUF012
        "landmark": Column("text", "", "The landmark."),
        "correct_x": Column("number", "m", "The position of its location, east."),
        "correct_y": Column("number", "m", "The position of its location, north."),
        "response_x": Column("number", "m", "The placed position, to the right, at the scale of the outline map."),
        "response_y": Column("number", "m", "The placed position, upwards."),
        "error": Column("number", "m", "The distance between the two. It is missing for an empty map."),
        "response_time": RESPONSE_TIME_COLUMN,
    }
    scores = (
        Score("r_squared", "map_r_squared", _POSITIONS, "", "The r² of the Euclidean bidimensional regression."),
        Score("scale", "map_scale", _POSITIONS, "", "The size of the placed configuration over the true one's."),
        Score("rotation", "map_rotation", _POSITIONS, "degrees", "The placed configuration's clockwise rotation."),
        Score("distortion", "map_distortion", _POSITIONS, "", "The distortion index, 100√(1 − r²)."),
        Score("placement_error", "mean", ("error",), "m", "The mean distance from the truth, on an outline map."),
        RESPONSE_TIME_SCORE,
    )
    figure = Figure("map", (*_POSITIONS, "landmark"))
    marker_codes = {"map": (65, 85)}  # noqa: RUF012
    prompt_key = "place_on_map"
    text_keys = ("map_move", "map_review", "done", *STICK_KEYS)

    route: OptionalRoute = None
    landmarks: LandmarkList = None
    map: Literal["empty", "outline"] = Field(
        "empty", description="Whether the map is an empty square, or shows the outline of the streets with north up."
    )

    def check_parameters(self, study: Study, trial: Trial) -> None:
        minimum = 3 if self.map == "empty" else 1
        check_landmark_count(select_landmarks(study, trial, self.route, self.landmarks), minimum, MAX_PLACED_COUNT)

    def run(self, context: TaskContext) -> Phase[None]:
        study, texts, geometry = context.study, context.settings.text, context.study.city.geometry
        locations = select_landmarks(study, context.trial, self.route, self.landmarks)
        locations = [locations[index] for index in context.rng.permutation(len(locations))]
        corners = np.reshape(geometry.bounds, (2, 2))
        centre, scale = corners.mean(axis=0), _TOWN_FRACTION * MAP_SIZE / np.ptp(corners, axis=0).max()
        points = np.array([location.point for location in locations])

        def convert_to_board(positions: np.ndarray) -> list[Point]:
            return [(x, y) for x, y in ((positions - centre) * scale).tolist()]

        def draw_positions(autopilot: Autopilot) -> list[Point]:
            spread = autopilot.noise.distance_error * MAP_SIZE / scale / 4
            return convert_to_board(autopilot.rng.normal(points, spread))

        shapes = _draw_streets(study.city, convert_to_board, scale) if self.map == "outline" else []
        wording = MapWording(*map(context.format_text, (texts.map_move, texts.map_review, texts.done)))
        board = MapBoard([make_picture(study, location) for location in locations], shapes, wording)
        panel = make_panel(context, board, self.make_prompt(context), "")
        placed = np.array((yield from collect_response(context, "map", board, panel, draw_positions))) / scale + centre
        rows = [
            {
                "landmark": location.landmark,
                **dict(zip(_POSITIONS, (*point, *response), strict=True)),
                "error": np.hypot(*(response - point)) if shapes else None,
            }
            for location, point, response in zip(locations, points, placed, strict=True)
        ]
        record_rows(context, rows)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return PANEL_DURATION + _ITEM_DURATION * len(select_landmarks(study, trial, self.route, self.landmarks))


def _draw_streets(city: City, convert_to_board: Callable[[np.ndarray], list[Point]], scale: float) -> list[ShapeItem]:
    """Return the streets at their widths, and the outlines of the open areas. `scale` is in board units per metre."""
    areas = [(np.array([*area.outline, area.outline[0]]), 0.0) for area in city.areas]
    polylines_by_width = defaultdict(list)
    for polyline, width in (*zip(city.polylines, city.widths, strict=True), *areas):
        polylines_by_width[max(round(width * scale, 3), _MIN_LINE_WIDTH)].append(tuple(convert_to_board(polyline)))
    return [ShapeItem(tuple(polylines), width, _STREET_COLOR) for width, polylines in polylines_by_width.items()]
