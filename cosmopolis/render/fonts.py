"""Load the panels' font, and break text into lines."""

import re
from collections.abc import Iterator
from functools import lru_cache
from importlib.resources import files
from io import BytesIO
from unicodedata import normalize

from PIL import ImageFont

from cosmopolis.errors import Problem, UserError

BUNDLED_FONT = files("cosmopolis.assets") / "fonts" / "NotoSans-Regular.ttf"
LINE_SPACING = 1.36
"""The distance between baselines, as a multiple of the font size."""


def read_font(font: bytes | None) -> bytes:
    return font or BUNDLED_FONT.read_bytes()


@lru_cache(maxsize=64)
def load_font(font: bytes | None, size: int) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.truetype(BytesIO(read_font(font)), size)
    except OSError as error:
        message = f"this is not a TrueType or OpenType font ({error}). Use another."
        raise UserError(Problem("", "text.font", message)) from None


def wrap_text(text: str, face: ImageFont.FreeTypeFont, width: float) -> Iterator[str]:
    """Yield lines of at most `width` pixels. Break at spaces, and inside a word only if it is wider than a line."""
    for paragraph in normalize("NFC", text).expandtabs(1).splitlines():
        line = ""
        # French puts a space before these marks and inside its quotation marks, where no line break is allowed.
        for word in re.split("(?<!«) (?![?!:;»])", paragraph):
            pieces = [word] if face.getlength(word) <= width else list(word)
            for index, piece in enumerate(pieces):
                candidate = f"{line} {piece}" if line and not index else line + piece
                if line and face.getlength(candidate) > width:
                    yield line
                    candidate = piece
                line = candidate
        yield line
