"""Panels: each is typeset and built once, and placed in the room or in front of the head."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache

from panda3d import core

from cosmopolis.render.board import OPTION_COLOR, SELECTED_COLOR, BoardNode, BoardStyle
from cosmopolis.render.fonts import load_font
from cosmopolis.render.landmark_pictures import draw_landmark_picture
from cosmopolis.render.mesh import BuildSteps, join_meshes, make_node, make_rectangle, make_texture
from cosmopolis.render.panel_layout import PIXEL, typeset_panel
from cosmopolis.render.text_lines import build_text_line
from cosmopolis.session.protocols import Panel, SceneDescription
from cosmopolis.world.pose import PlanarTransform

DISTANCE = 2.0
"""The distance from the eyes in metres, which is large enough for comfortable vergence."""
_CARD_OFFSET = 0.42
"""The distance in metres from the line of sight down to the top of a small panel."""
_BACKGROUND = (44, 48, 56)
_MAX_CACHED_PICTURES, _MAX_CACHED_PANELS = 256, 6


class PanelNode:
    """A panel's nodes, straight ahead of an origin at the eyes. They are usable once `steps` is exhausted."""

    def __init__(
        self, panel: Panel, text_size: float, font: bytes | None, get_picture_texture: Callable[[str], core.Texture]
    ) -> None:
        self.node = core.NodePath("panel")
        self.is_complete = False
        self.steps = self._build_nodes(panel, text_size, font, get_picture_texture)

    def _build_nodes(
        self, panel: Panel, text_size: float, font: bytes | None, get_picture_texture: Callable[[str], core.Texture]
    ) -> BuildSteps:
        page, is_centred = typeset_panel(panel, font, text_size), panel.placement == "centre"
        yield None
        self._options = page.options
        page_node = self.node.attach_new_node("page")
        page_node.set_pos(-page.width / 2 * PIXEL, DISTANCE, page.height / 2 * PIXEL if is_centred else -_CARD_OFFSET)
        page_node.set_scale(PIXEL)

        boxes = [make_rectangle(left, right, -bottom, -top, OPTION_COLOR) for left, top, right, bottom in page.options]
        card = make_rectangle(0, page.width, -page.height, 0, _BACKGROUND)
        background = make_node(join_meshes([card, *boxes]), "card")
        self._highlight = make_node(make_rectangle(0, 1, -1, 0, SELECTED_COLOR), "selection")
        # The compositor reprojects each pixel by its depth, so the card replaces the depth of whatever is behind it.
        background.set_attrib(core.DepthTestAttrib.make(core.DepthTestAttrib.M_always))
        background.set_depth_write(True)
        text = core.NodePath("text")
        for order, layer in enumerate((background, self._highlight, text)):
            layer.reparent_to(page_node)
            layer.set_bin("fixed", 20 + order)
        if not page.has_background:
            background.hide()
        yield page_node
        for line in filter(lambda line: line.text.strip(), page.lines):
            line_node = build_text_line(line, font)
            line_node.reparent_to(text)
            yield line_node

        self._board_node: BoardNode | None = None
        for board, poses, x, y, scale in page.boards:
            board_node = BoardNode()
            yield from board_node.build_items(
                board, BoardStyle(font, round(0.9 * page.size), scale, get_picture_texture)
            )
            board_node.node.reparent_to(page_node)
            board_node.node.set_pos_hpr_scale((x, 0, -y), (0, 0, 0), (scale,) * 3)
            if poses is None:
                self._board_node = board_node
            else:
                board_node.set_poses(poses)
        self.is_complete = True

    def update(self, panel: Panel, selected_index: int | None) -> None:
        """Move the board's items to `panel.poses`, and highlight an option or, if there are no options, an item."""
        if self._board_node:
            self._board_node.set_poses(panel.poses)
            self._board_node.select_item(None if self._options else selected_index)
        if selected_index is None or not self._options:
            self._highlight.hide()
            return
        left, top, right, bottom = self._options[selected_index]
        # The highlight is also larger, so that the selection is not indicated by colour alone.
        self._highlight.set_pos(left - 5, 0, 12 - top)
        self._highlight.set_scale(right - left + 10, 1, bottom - top + 24)
        self._highlight.show()


class PanelCache:
    """Keeps the latest panels' nodes and the latest pictures' textures. `font` replaces the bundled font."""

    def __init__(self, font: bytes | None) -> None:
        load_font(font, 12)
        self._font = font
        self._entries: deque[tuple[tuple[Panel, float], PanelNode]] = deque(maxlen=_MAX_CACHED_PANELS)
        self._files: Mapping[str, bytes] = {}
        self._load_texture = lru_cache(_MAX_CACHED_PICTURES)(
            lambda name: make_texture(draw_landmark_picture(name, self._files))
        )

    def _set_files(self, files: Mapping[str, bytes]) -> None:
        if files is not self._files and files != self._files:
            self._load_texture.cache_clear()
            self._entries.clear()
        self._files = files

    def load_picture_texture(self, name: str, files: Mapping[str, bytes]) -> core.Texture:
        self._set_files(files)
        return self._load_texture(name)

    def get_node(self, panel: Panel, scene_description: SceneDescription) -> PanelNode:
        """Return the node of `panel`. A change of its `anchor`, `poses` or `visible` reuses the node."""
        self._set_files(scene_description.files)
        key = replace(panel, anchor=PlanarTransform(), poses=(), visible=True), scene_description.text_size
        node = next((node for cached_key, node in self._entries if cached_key == key), None)
        if node is None:
            node = PanelNode(*key, self._font, self._load_texture)
            self._entries.appendleft((key, node))
        return node
