"""A slider with a numeric read-out, on which the participant sets a distance."""

from collections.abc import Sequence

from cosmopolis.session.board import Board, BoardItem, ItemPose, PictureItem, ShapeItem, TextItem, arrange_pictures
from cosmopolis.session.protocols import Sample
from cosmopolis.tasks.controls.control import ControlInput
from cosmopolis.tasks.controls.stick import RateControl, get_deflection

_LENGTH, _TRACK_Y, _READOUT_Y, _PICTURES_Y = 1.4, -0.33, -0.2, 0.19
_PICTURE_SIZE = 0.4
_DIGIT_WIDTH, _DIGIT_HEIGHT = 0.044, 0.12
_CHARACTERS = "0123456789."
_TRAVERSAL_TIME = 5.0
"""Seconds in which the stick moves the knob along the whole track at full speed."""
_MOUSE_RANGE = 60.0
"""The mouse motion in degrees that moves the knob along the whole track."""
_MAX_DECIMAL_RANGE = 50
_KNOB_INDEX = 1


class Slider:
    """Sets a value from 0 to `maximum`, in steps of 1, or of 0.1 if `maximum` is at most 50."""

    def __init__(self, pictures: Sequence[PictureItem], maximum: float, unit: str) -> None:
        self._maximum, self._decimal_count = maximum, int(maximum <= _MAX_DECIMAL_RANGE)
        self._position = 0.0
        self._rate_control = RateControl(maximum / _TRAVERSAL_TIME)
        self._column_count = len(self._format_value(maximum))
        self.selected_index: int | None = None

        left, right = -_LENGTH / 2, _LENGTH / 2
        unit_width = _DIGIT_WIDTH * (len(unit) + 1)
        ends = (((x, -0.025), (x, 0.025)) for x in (left, right))
        fixed: list[tuple[BoardItem, ItemPose]] = [
            (ShapeItem((((left, 0.0), (right, 0.0)), *ends), 0.01), ItemPose(0.0, _TRACK_Y)),
            (ShapeItem((((0.0, 0.0),),), 0.07), ItemPose()),
            (TextItem("0", 0.3, 0.08), ItemPose(left, _TRACK_Y - 0.09)),
            (TextItem(f"{maximum:g}", 0.3, 0.08), ItemPose(right, _TRACK_Y - 0.09)),
            (TextItem(unit, unit_width, _DIGIT_HEIGHT), ItemPose(unit_width / 2, _READOUT_Y)),
        ]
        if pictures:
            pictures = [picture._replace(size=_PICTURE_SIZE) for picture in pictures]
            poses = arrange_pictures(pictures, len(pictures))[1]
            fixed += [
                (item, ItemPose(1.5 * x, y + _PICTURES_Y)) for item, (x, y, _) in zip(pictures, poses, strict=True)
            ]
        # Every character has an item in every column, so that a new value shows without typesetting.
        digits = [TextItem(character, 1.2 * _DIGIT_WIDTH, _DIGIT_HEIGHT) for character in _CHARACTERS]
        self._fixed_poses = [pose for _, pose in fixed]
        self.board = Board(_LENGTH + 0.2, 0.92, (*(item for item, _ in fixed), *digits * self._column_count))

    def _format_value(self, value: float) -> str:
        return f"{value:.{self._decimal_count}f}"

    def get_value(self) -> float:
        return round(self._position, self._decimal_count)

    def get_poses(self) -> tuple[ItemPose | None, ...]:
        poses: list[ItemPose | None] = list(self._fixed_poses)
        poses[_KNOB_INDEX] = ItemPose((self._position / self._maximum - 0.5) * _LENGTH, _TRACK_Y)
        for column, shown in enumerate(self._format_value(self._position).rjust(self._column_count)):
            pose = ItemPose((column - self._column_count) * _DIGIT_WIDTH, _READOUT_Y)
            poses += [pose if character == shown else None for character in _CHARACTERS]
        return tuple(poses)

    def update(self, sample: Sample, dt: float, is_confirmed: bool) -> bool:
        if is_confirmed and self.get_value() > 0:
            return True
        step, _ = self._rate_control.compute_displacement((max(get_deflection(sample), key=abs), 0.0), dt)
        step += sample.mouse_x * self._maximum / _MOUSE_RANGE
        self._position = min(max(self._position + step, 0.0), self._maximum)
        self.selected_index = _KNOB_INDEX if self.get_value() > 0 else None
        return False

    def plan_input(self, value: float, dt: float) -> ControlInput:
        value = min(max(value, 10**-self._decimal_count), self._maximum)
        if self.get_value() == round(value, self._decimal_count):
            return ControlInput(confirm=True)
        remaining = min(round(value, self._decimal_count), self._maximum) - self._position
        return ControlInput(*self._rate_control.compute_deflection((remaining, 0.0), dt))
