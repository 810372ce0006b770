"""A square map on which the participant places pictures."""

from collections.abc import Sequence
from math import ceil, dist, sqrt
from typing import NamedTuple

from cosmopolis.session.board import Board, BoardItem, ItemPose, PictureItem, ShapeItem, TextItem
from cosmopolis.session.protocols import Sample
from cosmopolis.tasks.controls.control import ControlInput
from cosmopolis.tasks.controls.stick import PushDetector, RateControl, get_deflection
from cosmopolis.world.city import Point

MAX_PLACED_COUNT = 16
MAP_SIZE = 1.14
"""The side of the map in board units."""
_MAP_CENTRE = ItemPose(-0.26, 0.09)
_COLUMN_X, _COLUMN_WIDTH, _PREVIEW_Y, _TRAY_TOP, _HINT_Y = 0.6, 0.45, 0.47, 0.1, -0.6
_PREVIEW_SIZE, _MAX_TOKEN_SIZE = 0.36, 0.135
_MAX_SPEED = 0.7
"""In board units per second."""
_MOUSE_GAIN = 0.02
"""Board units per degree of mouse motion."""
_TOLERANCE = 1e-6


class MapWording(NamedTuple):
    move_hint: str
    review_hint: str
    button: str


class MapBoard:
    """Presents the pictures one at a time to be moved and set down. Then any can be moved again, or the map submitted.

    `shapes` and the value, which holds each picture's position, are in board units from the map's centre.
    """

    def __init__(self, pictures: Sequence[PictureItem], shapes: Sequence[ShapeItem], wording: MapWording) -> None:
        count = self._count = len(pictures)
        column_count = max(3, ceil(sqrt(count)))
        step = _COLUMN_WIDTH / column_count
        self._tray_poses = [
            ItemPose(
                _COLUMN_X + (index % column_count - (column_count - 1) / 2) * step,
                _TRAY_TOP - (index // column_count + 0.5) * step,
            )
            for index in range(count)
        ]
        half = MAP_SIZE / 2
        frame = ShapeItem((((-half, -half), (half, -half), (half, half), (-half, half), (-half, -half)),))
        self._token_offset = len(shapes) + 1
        items: tuple[BoardItem, ...] = (
            *shapes,
            frame,
            *(PictureItem(picture.name, size=min(_MAX_TOKEN_SIZE, 0.9 * step)) for picture in pictures),
            TextItem(wording.button, _COLUMN_WIDTH, 0.13, is_button=True),
            *(picture._replace(size=_PREVIEW_SIZE) for picture in pictures),
            *(TextItem(hint, 1.68, 0.16) for hint in (wording.move_hint, wording.review_hint)),
        )
        self.board = Board(1.68, 1.36, items)
        self._positions: list[Point] = [(0.0, 0.0)]
        self._current: int | None = 0
        """The index of the selected picture, or the picture count for the button."""
        self._is_holding, self._has_moved = True, False
        self._rate_control, self._push_detector = RateControl(_MAX_SPEED), PushDetector()

    @property
    def selected_index(self) -> int | None:
        return None if self._current is None else self._token_offset + self._current

    def get_value(self) -> list[Point]:
        return list(self._positions)

    def get_poses(self) -> tuple[ItemPose | None, ...]:
        placed = [ItemPose(_MAP_CENTRE.x + x, _MAP_CENTRE.y + y) for x, y in self._positions]
        hint, preview = ItemPose(0.0, _HINT_Y), ItemPose(_COLUMN_X, _PREVIEW_Y)
        return (
            *[_MAP_CENTRE] * self._token_offset,
            *placed,
            *self._tray_poses[len(placed) :],
            None if self._is_holding else ItemPose(_COLUMN_X, _MAP_CENTRE.y - MAP_SIZE / 2 + 0.08),
            *(preview if index == self._current else None for index in range(self._count)),
            *((hint, None) if self._is_holding else (None, hint)),
        )

    def update(self, sample: Sample, dt: float, is_confirmed: bool) -> bool:
        if not self._is_holding:
            if is_confirmed and self._current is not None:
                self._is_holding, self._rate_control = True, RateControl(_MAX_SPEED)
                return self._current == self._count
            self._current = self._push_detector.step_selection(
                sample, range(self._count + 1), self._current, self._count
            )
        elif not (is_confirmed and self._has_moved):
            self._move_current(sample, dt)
        elif len(self._positions) < self._count:
            self._current, self._has_moved, self._rate_control = len(self._positions), False, RateControl(_MAX_SPEED)
            self._positions.append((0.0, 0.0))
        else:
            self._current, self._is_holding, self._push_detector = None, False, PushDetector()
        return False

    def _move_current(self, sample: Sample, dt: float) -> None:
        assert self._current is not None
        right, up = self._rate_control.compute_displacement(get_deflection(sample), dt)
        right, up = right + _MOUSE_GAIN * sample.mouse_x, up + _MOUSE_GAIN * sample.mouse_y
        x, y = self._positions[self._current]
        self._positions[self._current] = _clip_to_map((x + right, y + up))
        self._has_moved = self._has_moved or bool(right or up)

    def plan_input(self, value: list[Point], dt: float) -> ControlInput:
        if self._current is None:
            return ControlInput(float(self._push_detector.is_centred))
        if not self._is_holding:
            return ControlInput(confirm=True)
        position = self._positions[self._current]
        target = _clip_to_map(value[self._current]) if self._has_moved else (0.001, 0.0)
        if dist(position, target) < _TOLERANCE:
            return ControlInput(confirm=True)
        return ControlInput(
            *self._rate_control.compute_deflection((target[0] - position[0], target[1] - position[1]), dt)
        )


def _clip_to_map(point: Point) -> Point:
    half = MAP_SIZE / 2
    return min(max(point[0], -half), half), min(max(point[1], -half), half)
