"""The nodes of a board's items. They are built once, and then only moved, hidden and highlighted."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from panda3d import core

from cosmopolis.render.fonts import LINE_SPACING, load_font, wrap_text
from cosmopolis.render.mesh import BuildSteps, Mesh, TextureRegion, join_meshes, make_node, make_quads, make_rectangle
from cosmopolis.render.panel_layout import TextLine
from cosmopolis.render.text_lines import build_text_line
from cosmopolis.session.board import (
    LABEL_WIDTH,
    ArrowItem,
    Board,
    BoardItem,
    ItemPose,
    PictureItem,
    ShapeItem,
    TextItem,
)

OPTION_COLOR, SELECTED_COLOR = (68, 74, 86), (24, 104, 196)
DRAW_ORDER = 24
"""The position of the items in the fixed bin. The selected item has the next one."""
_HIGHLIGHT_COLOR, _ARROW_COLOR = (255, 176, 32), (150, 156, 168)
_HIGHLIGHT_MARGIN = 0.016
_DISC_SIDES = 32
_WHOLE_TEXTURE = TextureRegion(0, 0, 1, 1)


class BoardStyle(NamedTuple):
    font: bytes | None
    font_size: int
    """The largest font size, in pixels."""
    pixels_per_unit: float
    get_picture_texture: Callable[[str], core.Texture]


def fit_text(text: str, font: bytes | None, size: int, width: float, height: float) -> tuple[list[str], int]:
    """Return the lines of `text` and the largest font size up to `size` at which they fit in a box, in pixels."""
    for fitted_size in range(size, 9, -2):
        face = load_font(font, fitted_size)
        lines = list(wrap_text(text, face, width))
        # A word is broken only in the smaller half of the sizes, as a script without spaces requires.
        has_whole_words = fitted_size < size / 2 or all(face.getlength(word) <= width for word in text.split())
        if has_whole_words and (len(lines) - 1) * LINE_SPACING * fitted_size + fitted_size <= height:
            break
    return lines, fitted_size


def _build_text(text: str, width: float, height: float, style: BoardStyle) -> core.NodePath:
    """Build `text`, centred on the origin, to fit `width` by `height` board units."""
    scale = style.pixels_per_unit
    lines, size = fit_text(text, style.font, style.font_size, width * scale, height * scale)
    node = core.NodePath("text")
    node.set_scale(1 / scale)
    for index, line in enumerate(lines):
        y = (index - (len(lines) - 1) / 2) * LINE_SPACING * size
        build_text_line(TextLine(line, 0, y, size), style.font).reparent_to(node)
    return node


def _make_box(
    width: float, height: float, color: Sequence[int] = (255, 255, 255), region: TextureRegion = _WHOLE_TEXTURE
) -> Mesh:
    return make_rectangle(-width / 2, width / 2, -height / 2, height / 2, color, region)


def _make_flat_quads(corners: np.ndarray, color: Sequence[int]) -> Mesh:
    return make_quads(np.insert(corners.reshape(-1, 4, 2), 1, 0.0, axis=2), color)


def _make_polylines(shape: ShapeItem) -> Mesh:
    points = np.concatenate([np.array(polyline, float) for polyline in shape.polylines])
    is_start = np.ones(len(points), bool)
    is_start[np.cumsum([len(polyline) for polyline in shape.polylines]) - 1] = False
    starts, ends = points[is_start], points[np.roll(is_start, 1)]
    normals = (ends - starts)[:, ::-1] * (1, -1)
    normals *= shape.width / 2 / np.maximum(np.hypot(*normals.T), 1e-12)[:, None]
    segments = np.stack([starts + normals, ends + normals, ends - normals, starts - normals], axis=1)
    side_count = _DISC_SIDES if len(points) < 200 else 8
    angles = 2 * np.pi / side_count * (np.arange(0, side_count, 2)[:, None] + (0, 0, 1, 2))
    disc = shape.width / 2 * np.stack([np.cos(angles), np.sin(angles)], axis=-1) * np.array((0, 1, 1, 1))[:, None]
    joints = np.unique(points, axis=0)[:, None, None] + disc
    return _make_flat_quads(np.concatenate([segments, joints.reshape(-1, 4, 2)]), shape.color)


def _make_arrow(arrow: ArrowItem, width: float, color: Sequence[int]) -> Mesh:
    neck, half_width = arrow.end - 2.2 * width, width / 2
    shaft = [(-half_width, arrow.start), (half_width, arrow.start), (half_width, neck), (-half_width, neck)]
    head = [(-1.4 * width, neck), (1.4 * width, neck), (0, arrow.end), (0, arrow.end)]
    return _make_flat_quads(np.array([shaft, head]), color)


def _build_item(item: BoardItem, style: BoardStyle) -> tuple[list[core.NodePath], core.NodePath]:
    """Return the layers of `item` from back to front, and the one of them that shows only while it is selected."""
    border = 2 * _HIGHLIGHT_MARGIN
    match item:
        case PictureItem(name, label, size):
            highlight = make_node(_make_box(size + border, size + border, _HIGHLIGHT_COLOR), "highlight")
            mesh = _make_box(size, size)
            layers = [highlight, make_node(mesh, "picture", style.get_picture_texture(name))]
            if label:
                # Without this limit, short labels in a row of small pictures would touch.
                font_size = min(style.font_size, 10 + round(0.2 * size * style.pixels_per_unit))
                label_style = style._replace(font_size=font_size)
                layers.append(_build_text(label, LABEL_WIDTH * size, 0.9 * item.label_height, label_style))
                layers[-1].set_z(-(size + item.label_height) / 2 - _HIGHLIGHT_MARGIN / 2)
        case TextItem(text, width, height, is_button):
            boxes = [
                _make_box(width + border, height + border, _HIGHLIGHT_COLOR),
                _make_box(width, height, SELECTED_COLOR),
            ]
            highlight = make_node(join_meshes(boxes), "highlight")
            background = [make_node(_make_box(width, height, OPTION_COLOR), "button")] if is_button else []
            fill = 0.85 if is_button else 1.0
            layers = [*background, highlight, _build_text(text, fill * width, fill * height, style)]
        case ArrowItem():
            # The selected arrow is also wider, so that the selection is not indicated by colour alone.
            highlight = make_node(_make_arrow(item, 1.4 * item.width, _HIGHLIGHT_COLOR), "highlight")
            layers = [make_node(_make_arrow(item, item.width, _ARROW_COLOR), "arrow"), highlight]
        case ShapeItem():
            mesh = _make_polylines(item)
            highlight = make_node(mesh, "highlight")
            highlight.set_color((*(channel / 255 for channel in _HIGHLIGHT_COLOR), 1), 1)
            layers = [make_node(mesh, "shape"), highlight]
    return layers, highlight


class BoardNode:
    """A board's nodes in the x-z plane, in board units around the origin. Complete `build_items` before any use."""

    def __init__(self) -> None:
        self.node = core.NodePath("board")
        self.node.set_bin("fixed", DRAW_ORDER)
        self._items: list[core.NodePath] = []
        self._highlights: list[core.NodePath] = []
        self._poses: Sequence[ItemPose | None] = []
        self._selected_index: int | None = None

    def build_items(self, board: Board, style: BoardStyle) -> BuildSteps:
        self._poses = [ItemPose()] * len(board.items)
        for item in board.items:
            if isinstance(item, PictureItem):
                style.get_picture_texture(item.name)  # It is cached, and takes a step of its own.
                yield None
            layers, highlight = _build_item(item, style)
            self._items.append(self.node.attach_new_node("item"))
            self._highlights.append(highlight)
            highlight.hide()
            for layer in layers:
                layer.reparent_to(self._items[-1])
            yield self._items[-1]

    def set_poses(self, poses: Sequence[ItemPose | None]) -> None:
        """Move each item to its pose. None hides an item."""
        for node, pose, previous_pose in zip(self._items, poses, self._poses, strict=True):
            if pose is None:
                node.hide()
            elif pose != previous_pose:
                node.show()
                node.set_pos_hpr((pose.x, 0, pose.y), (0, 0, pose.angle))
        self._poses = poses

    def select_item(self, index: int | None) -> None:
        if index == self._selected_index:
            return
        if self._selected_index is not None:
            self._highlights[self._selected_index].hide()
            self._items[self._selected_index].clear_bin()
        if index is not None:
            self._highlights[index].show()
            self._items[index].set_bin("fixed", DRAW_ORDER + 1)
        self._selected_index = index
