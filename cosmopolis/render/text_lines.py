"""Rasterise text one line at a time, so that a panel can be built over several frames."""

from functools import lru_cache

from panda3d import core
from PIL import Image, ImageDraw

from cosmopolis.render.fonts import load_font
from cosmopolis.render.mesh import TextureRegion, enable_mipmap_filtering, make_node, make_rectangle
from cosmopolis.render.panel_layout import TextLine

_PADDING = 8
"""Transparent pixels around a line, which keep its glyphs intact in the first three mipmap levels."""


def build_text_line(line: TextLine, font: bytes | None) -> core.NodePath:
    """Build `line` in the x-z plane, in pixels. Its y is measured downwards."""
    node = core.NodePath("line")
    _rasterize_line(line.text, font, line.size, line.anchor, line.grey_level).instance_to(node)
    node.set_pos(line.x, 0, -line.y)
    return node


@lru_cache(maxsize=128)
def _rasterize_line(text: str, font: bytes | None, size: int, anchor: str, grey_level: int) -> core.NodePath:
    face = load_font(font, size)
    left, top, right, bottom = face.getbbox(text, anchor=anchor)
    left, top, right, bottom = left - _PADDING, top - _PADDING, right + _PADDING, bottom + _PADDING
    image = Image.new("L", tuple(1 << int(side - 1).bit_length() for side in (right - left, bottom - top)))  # type: ignore[arg-type]
    ImageDraw.Draw(image).text((-left, -top), text, grey_level, face, anchor)
    texture = core.Texture("text")
    texture.setup_2d_texture(*image.size, core.Texture.T_unsigned_byte, core.Texture.F_alpha)
    texture.set_ram_image(image.tobytes("raw", "L", 0, -1))
    texture.wrap_u = texture.wrap_v = core.SamplerState.WM_clamp
    enable_mipmap_filtering(texture)
    region = TextureRegion(0, 1 - (bottom - top) / image.height, (right - left) / image.width, 1)
    node = make_node(make_rectangle(left, right, -bottom, -top, region=region), "text", texture)
    node.set_transparency(core.TransparencyAttrib.M_alpha)
    return node
