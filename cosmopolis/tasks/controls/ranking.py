"""Numbered slots into which the participant puts pictures."""

from collections.abc import Sequence

from cosmopolis.session.board import (
    LABEL_WIDTH,
    MAX_BOARD_WIDTH,
    Board,
    ItemPose,
    PictureItem,
    TextItem,
    arrange_pictures,
)
from cosmopolis.session.protocols import Sample
from cosmopolis.tasks.controls.control import ControlInput
from cosmopolis.tasks.controls.stick import PushDetector

MAX_RANKED_COUNT = 14
_MAX_COLUMN_COUNT, _MAX_PICTURE_SIZE = 7, 0.3
_BUTTON_WIDTH, _BUTTON_HEIGHT, _GAP = 0.5, 0.13, 0.05


class Ranking:
    """Confirm moves the selected picture to the first empty slot, or back out of its slot.

    The value holds the index of the picture in each slot. The button appears when every slot is filled.
    """

    def __init__(self, pictures: Sequence[PictureItem], button_text: str) -> None:
        count = self._button_index = len(pictures)
        column_count = count if count <= _MAX_COLUMN_COUNT else (count + 1) // 2
        size = min(_MAX_PICTURE_SIZE, MAX_BOARD_WIDTH / column_count / (LABEL_WIDTH + 0.05))
        pictures = [picture._replace(size=size) for picture in pictures]
        grid, poses = arrange_pictures(pictures, column_count)
        offset = (grid.height + _GAP) / 2
        self._slot_poses = [ItemPose(x, y + offset) for x, y, _ in poses]
        self._pool_poses = [ItemPose(x, y - offset) for x, y, _ in poses]
        self._button_pose = ItemPose(0.0, -offset)
        slots = [TextItem(str(rank), size, size, is_button=True) for rank in range(1, count + 1)]
        button = TextItem(button_text, _BUTTON_WIDTH, _BUTTON_HEIGHT, is_button=True)
        self.board = Board(grid.width, 2 * grid.height + _GAP, (*pictures, button, *slots))
        self.selected_index: int | None = None
        self._slots: list[int | None] = [None] * count
        self._push_detector = PushDetector()

    def get_value(self) -> list[int]:
        return [index for index in self._slots if index is not None]

    def _list_unplaced(self) -> list[int]:
        return [index for index in range(len(self._slots)) if index not in self._slots]

    def get_poses(self) -> tuple[ItemPose | None, ...]:
        pictures = [
            self._slot_poses[self._slots.index(index)] if index in self._slots else pose
            for index, pose in enumerate(self._pool_poses)
        ]
        empty_slots = [
            pose if index is None else None for index, pose in zip(self._slots, self._slot_poses, strict=True)
        ]
        return *pictures, None if None in self._slots else self._button_pose, *empty_slots

    def update(self, sample: Sample, dt: float, is_confirmed: bool) -> bool:
        index = self.selected_index
        if is_confirmed and index is not None:
            if index == self._button_index:
                return True
            if index in self._slots:
                self._slots[self._slots.index(index)] = None
            else:
                self._slots[self._slots.index(None)], self.selected_index = index, None
        remaining = self._list_unplaced() or [self._button_index]
        indices = [*self.get_value(), *remaining]
        self.selected_index = self._push_detector.step_selection(sample, indices, self.selected_index, remaining[0])
        return False

    def plan_input(self, value: list[int], dt: float) -> ControlInput:
        if self.selected_index == [*value, self._button_index][len(self.get_value())]:
            return ControlInput(confirm=True)
        return ControlInput(float(self._push_detector.is_centred))
