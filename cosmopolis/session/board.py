"""The pictures and drawings of a panel, as plain values.

Lengths are metres on a panel that is 2 m from the eyes, where 0.035 m is 1°. x is right and y is up.
"""

from collections.abc import Sequence
from typing import NamedTuple

from cosmopolis.world.city import Point

LABEL_WIDTH = 1.2
"""The width of the area under a picture that holds its label, as a multiple of the picture's side."""
MAX_BOARD_WIDTH = 1.68
"""A wider board is scaled down."""
FIXATION_CROSS = "+"
"""A panel that has only this text is drawn as a fixation cross, without a background."""


class PictureItem(NamedTuple):
    """A square picture with the side `size`. `name` is a landmark's name, or the path of one of the study's files."""

    name: str
    label: str = ""
    size: float = 0.6

    @property
    def label_height(self) -> float:
        """The height of the label's area. Under a small picture it holds two legible lines."""
        return max(0.25 * self.size, 0.125) * bool(self.label)


class TextItem(NamedTuple):
    """Text at the largest font size that fits in `width` by `height`. A button has a background."""

    text: str
    width: float
    height: float
    is_button: bool = False


class ArrowItem(NamedTuple):
    """An arrow that points up, and spans the distances from `start` to `end` from the item's position."""

    start: float
    end: float
    width: float = 0.04


class ShapeItem(NamedTuple):
    """Polylines of the line width `width`, with round ends. A polyline of one point is a disc."""

    polylines: tuple[tuple[Point, ...], ...]
    width: float = 0.012
    color: tuple[int, int, int] = (150, 156, 168)


type BoardItem = PictureItem | TextItem | ArrowItem | ShapeItem


class ItemPose(NamedTuple):
    """An item's position relative to the board's centre, and its clockwise rotation in degrees."""

    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0


class Board(NamedTuple):
    """A drawing area on a panel. Its items are drawn in order, and the selected one last."""

    width: float
    height: float
    items: tuple[BoardItem, ...]


def arrange_pictures(pictures: Sequence[PictureItem], column_count: int) -> tuple[Board, tuple[ItemPose, ...]]:
    """Return a board with `pictures` in rows of `column_count`, and the pose of each picture."""
    size = max(picture.size for picture in pictures)
    label_height = max(picture.label_height for picture in pictures)
    cell_width, cell_height = (LABEL_WIDTH + 0.05) * size, 1.1 * size + label_height
    width, height = column_count * cell_width, -(len(pictures) // -column_count) * cell_height
    poses = tuple(
        ItemPose(
            (index % column_count + 0.5) * cell_width - width / 2,
            height / 2 - (index // column_count + 0.5) * cell_height + label_height / 2,
        )
        for index in range(len(pictures))
    )
    return Board(width, height, tuple(pictures)), poses
