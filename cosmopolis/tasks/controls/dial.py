"""A dial on which the participant sets a direction relative to an imagined heading."""

from math import hypot

from cosmopolis.session.board import ArrowItem, Board, BoardItem, ItemPose, PictureItem, ShapeItem
from cosmopolis.session.protocols import Sample
from cosmopolis.tasks.controls.control import ControlInput
from cosmopolis.tasks.controls.stick import RateControl, get_deflection
from cosmopolis.world.pose import compute_bearing, compute_turn_angle, rotate_vector

_RADIUS, _PICTURE_SIZE = 0.46, 0.22
_FACING_OFFSET = 1.1 * _PICTURE_SIZE
"""The distance from the ring to the centre of the picture that is faced."""
_CENTRE_Y = -_FACING_OFFSET / 2
_MAX_SPEED = 150.0
"""In degrees per second."""
_MOUSE_RADIUS = 12.0
"""The radius, in degrees of mouse motion, of the circle whose centre and invisible cursor define the angle."""
_TOLERANCE = 1e-4
_NEEDLE_INDEX = 2


class Dial:
    """Shows `standing` at the centre, `facing` at the top, and `target` at a needle's tip. The value is in degrees."""

    def __init__(self, standing: str, facing: str, target: str) -> None:
        ring = tuple(rotate_vector(0.0, _RADIUS, angle) for angle in range(0, 361, 5))
        items: tuple[BoardItem, ...] = (
            ShapeItem((ring,)),
            ShapeItem((((0.0, 0.0), (0.0, _RADIUS + _FACING_OFFSET)),), 0.006),
            ArrowItem(0.56 * _PICTURE_SIZE, _RADIUS - 0.68 * _PICTURE_SIZE, 0.028),
            *(PictureItem(name, size=_PICTURE_SIZE) for name in (standing, facing, target)),
        )
        self.board = Board(2 * _RADIUS + _PICTURE_SIZE, 2 * _RADIUS + _PICTURE_SIZE + _FACING_OFFSET, items)
        self.selected_index: int | None = None
        self._angle, self._cursor_radius = 0.0, _MOUSE_RADIUS
        self._is_adjusted = False
        self._rate_control = RateControl(_MAX_SPEED)

    def get_value(self) -> float:
        return self._angle

    def get_poses(self) -> tuple[ItemPose | None, ...]:
        centre, (x, y) = ItemPose(0.0, _CENTRE_Y), rotate_vector(0.0, _RADIUS, self._angle)
        facing = ItemPose(0.0, _CENTRE_Y + _RADIUS + _FACING_OFFSET)
        return centre, centre, centre._replace(angle=self._angle), centre, facing, ItemPose(x, _CENTRE_Y + y)

    def update(self, sample: Sample, dt: float, is_confirmed: bool) -> bool:
        if is_confirmed and self._is_adjusted:
            return True
        step, _ = self._rate_control.compute_displacement((get_deflection(sample)[0], 0.0), dt)
        if sample.mouse_x or sample.mouse_y:
            x, y = rotate_vector(0.0, self._cursor_radius, self._angle)
            x, y = x + sample.mouse_x, y + sample.mouse_y
            self._angle, self._cursor_radius = compute_bearing(x, y), min(hypot(x, y), _MOUSE_RADIUS)
        self._angle += step
        if step or sample.mouse_x or sample.mouse_y:
            self._is_adjusted, self.selected_index = True, _NEEDLE_INDEX
        return False

    def plan_input(self, value: float, dt: float) -> ControlInput:
        remaining = compute_turn_angle(self._angle, value) if self._is_adjusted else 1.0
        if abs(remaining) < _TOLERANCE:
            return ControlInput(confirm=True)
        return ControlInput(*self._rate_control.compute_deflection((remaining, 0.0), dt))
