"""A choice among options that lie in different directions: the streets of a junction, or two buttons."""

from collections.abc import Sequence

from cosmopolis.session.board import ArrowItem, Board, BoardItem, ItemPose, PictureItem, ShapeItem, TextItem
from cosmopolis.session.protocols import Sample
from cosmopolis.tasks.controls.control import ControlInput
from cosmopolis.tasks.controls.stick import PushDetector
from cosmopolis.world.pose import compute_bearing, compute_turn_angle

_ARROW_LENGTH, _ARROW_WIDTH = 0.3, 0.04
_BUTTON_WIDTH, _BUTTON_HEIGHT = 0.62, 0.17
_AHEAD_ANGLE = 45.0


class DirectionSelector:
    """Selects one of the first items of `board` by its direction. The value is its index.

    `angles` holds each option's direction in degrees clockwise from ahead. A push selects the option that is nearest
    to its direction, and each further push the next one on that side. Left and right also reach the options ahead, so
    that two buttons suffice.
    """

    def __init__(self, board: Board, poses: Sequence[ItemPose | None], angles: Sequence[float]) -> None:
        self.board, self._poses, self._angles = board, tuple(poses), angles
        self.selected_index: int | None = None
        self._push_detector = PushDetector()
        self._last_push = (0, 0)

    def get_value(self) -> int:
        assert self.selected_index is not None
        return self.selected_index

    def get_poses(self) -> tuple[ItemPose | None, ...]:
        return self._poses

    def _list_candidates(self, push: tuple[int, int]) -> list[int]:
        """Return the options that `push` reaches, nearest first."""
        offsets = [abs(compute_turn_angle(compute_bearing(*push), angle)) for angle in self._angles]
        reached = [
            index
            for index, angle in enumerate(self._angles)
            if (offsets[index] <= 90 or abs(angle) <= _AHEAD_ANGLE if push[0] else offsets[index] < 90)
        ]
        return sorted(reached, key=offsets.__getitem__)

    def update(self, sample: Sample, dt: float, is_confirmed: bool) -> bool:
        if is_confirmed and self.selected_index is not None:
            return True
        push = self._push_detector.detect_push(sample)
        if any(push) and (candidates := self._list_candidates(push)):
            is_repeated = push == self._last_push
            position = candidates.index(self.get_value()) + 1 if is_repeated else 0
            self.selected_index, self._last_push = candidates[position % len(candidates)], push
        return False

    def plan_input(self, value: int, dt: float) -> ControlInput:
        if self.selected_index == value:
            return ControlInput(confirm=True)
        if not self._push_detector.is_centred:
            return ControlInput()
        angle = self._angles[value]
        return ControlInput(0.0, 1.0) if abs(angle) <= _AHEAD_ANGLE else ControlInput(1.0 if angle > 0 else -1.0)


def make_street_selector(
    angles: Sequence[float], arrow_count: int, picture: PictureItem | None = None
) -> DirectionSelector:
    """Return a selector of the streets at `angles`, drawn as arrows, with an optional `picture` to their left.

    The board has `arrow_count` arrows and hides the unused ones, so that all junctions of a route share one panel.
    """
    arrival = ShapeItem((((0.0, 0.0), (0.0, -0.8 * _ARROW_LENGTH)),), _ARROW_WIDTH, (96, 102, 114))
    hub = ShapeItem((((0.0, 0.0),),), 2 * _ARROW_WIDTH)
    items: tuple[BoardItem, ...] = (*[ArrowItem(0.0, _ARROW_LENGTH, _ARROW_WIDTH)] * arrow_count, arrival, hub)
    centre = ItemPose(0.42 if picture else 0.0)
    poses = [*(centre._replace(angle=angle) for angle in angles), *[None] * (arrow_count - len(angles)), centre, centre]
    if picture is None:
        return DirectionSelector(Board(2.1 * _ARROW_LENGTH, 2.1 * _ARROW_LENGTH, items), poses, angles)
    return DirectionSelector(Board(1.56, 0.82, (*items, picture)), [*poses, ItemPose(-0.42, 0.08)], angles)


def make_button_selector(left_text: str, right_text: str, picture: PictureItem) -> DirectionSelector:
    """Return a selector of two buttons under `picture`."""
    buttons = [TextItem(text, _BUTTON_WIDTH, _BUTTON_HEIGHT, is_button=True) for text in (left_text, right_text)]
    poses = [ItemPose(-0.36, -0.36), ItemPose(0.36, -0.36), ItemPose(0.0, 0.15)]
    return DirectionSelector(Board(1.4, 0.92, (*buttons, picture)), poses, (-90.0, 90.0))
