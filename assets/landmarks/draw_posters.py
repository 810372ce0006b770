"""Generate posters.webp: the catalogue's posters in order, then the symbols that patterns are made of.

Usage: python draw_posters.py NotoColorEmoji.ttf
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cosmopolis.render.posters import ATLAS_SIZE, CELLS_PER_SIDE, SYMBOL_COUNT
from cosmopolis.world.landmarks import read_catalogue

EMOJI = (
    "🍎🍌🍇🍉🍋🍍🍐🍒🍓🥕🌽🥦🥑🥐🥨🧀🍔🍕🍳🍿🍦🍩🍰🍭☕🫖🍷🍺🐕🐈🦁🐎🦓🐄🐖🐑🐪🦒🐘🐇"
    "🐿🦔🦇🐼🦘🐒🐓🐧🦆🦢🦉🦩🦜🐸🐊🐢🐍🦖🐳🐬🐠🐙🦀🐌🦋🐝🐞🐚🌹🌻🍁🍀🚂🚌🚗🚜🚲⛵✈🚁"
    "⚓🏰⛺🌋⌛🌙⭐🌈❄🔥⚡🎈🎁🏆⚽🎲🧸🪁👓👕👗👢🎩👑💍🧤🎸🎺🎻🥁🎹🎧📷💡🕯📚✉✏✂🔒"
    "🔑🔨🧲🔭🪑🛏🛁🧹❤👻🤖👁"
)
LIGHT, DARK = (250, 246, 234), (26, 40, 72)
SYMBOL_SIZE = 628


def draw_poster(character: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    """Draw `character` on the background, light or dark, that contrasts more with it."""
    picture = Image.new("RGBA", (157, 157))
    ImageDraw.Draw(picture).text((10, 14), character, font=font, embedded_color=True)
    grey, opacity = np.asarray(picture.convert("LA")).reshape(-1, 2).T
    poster = Image.new("RGB", picture.size, DARK if grey[opacity > 250].mean() > 158 else LIGHT)
    ImageDraw.Draw(poster).text((10, 14), character, font=font, embedded_color=True)
    return poster


def draw_symbols() -> list[Image.Image]:
    y, x = np.mgrid[1.35 : -1.35 : SYMBOL_SIZE * 1j, -1.35 : 1.35 : SYMBOL_SIZE * 1j]
    a, b, radius, angle = abs(x), abs(y), np.hypot(x, y), np.arctan2(x, y)
    square = np.maximum(a, b)
    masks = [
        radius < 1, abs(radius - 0.8) < 0.2, abs(square - 0.8) < 0.2, 2 * a < 1 - y, 2 * a < 1 + y, a + b < 0.75,
        np.minimum(a, b) < 0.24, abs(a - b) < 0.32, b > 0.45, a > 0.45, a < b, b < a,
        np.hypot(a - 0.62, b - 0.62) < 0.38, radius < 0.68 + 0.36 * np.cos(5 * angle),
        x * y > 0, b < 0.3, a < 0.3, x + y < 0,
    ]  # fmt: skip
    assert len(masks) == SYMBOL_COUNT
    return [Image.fromarray(np.where(mask & (square < 1), 20, 255).astype(np.uint8)) for mask in masks]


if __name__ == "__main__":
    assert len(EMOJI) == len(read_catalogue()["posters"])
    emoji_font = ImageFont.truetype(sys.argv[1], 109)
    atlas, cell_size = Image.new("RGB", (ATLAS_SIZE, ATLAS_SIZE), "white"), ATLAS_SIZE // CELLS_PER_SIDE
    for index, cell in enumerate([*(draw_poster(character, emoji_font) for character in EMOJI), *draw_symbols()]):
        atlas.paste(
            cell.resize((cell_size, cell_size), Image.Resampling.LANCZOS),
            (index % CELLS_PER_SIDE * cell_size, index // CELLS_PER_SIDE * cell_size),
        )
    atlas.save(Path(__file__).with_name("posters.webp"), quality=95)
