"""Text nodes for the operator console."""

from panda3d import core

from cosmopolis.render.fonts import BUNDLED_FONT

Rgba = tuple[float, float, float, float]
"""Red, green, blue and alpha, from 0 to 1."""
LABEL: Rgba = (0.6, 0.64, 0.69, 1)
WHITE: Rgba = (1, 1, 1, 1)


def load_console_font() -> core.DynamicTextFont:
    font = core.DynamicTextFont(core.Filename.from_os_specific(str(BUNDLED_FONT)))
    font.pixels_per_unit, font.page_size = 40, (512, 512)
    font.minfilter = core.SamplerState.FT_linear_mipmap_linear
    return font


def add_text_node(
    parent: core.NodePath, font: core.TextFont, x: float, y: float, size: float, colour: Rgba
) -> core.TextNode:
    """Attach an empty text node whose baseline starts at (x, y)."""
    text = core.TextNode("text")
    text.font, text.text_color = font, colour
    parent.attach_new_node(text).set_pos_hpr_scale((x, 0, y), (0, 0, 0), size)
    return text
