"""Typesetting: the position of each line, option and board of a panel, in pixels."""

from typing import NamedTuple

from cosmopolis.render.fonts import LINE_SPACING, load_font, wrap_text
from cosmopolis.session.board import FIXATION_CROSS, Board, ItemPose, arrange_pictures
from cosmopolis.session.protocols import Panel

WIDTH, MAX_HEIGHT, PIXEL = 2048, 1500, 0.00092
"""A panel's width and maximum height in pixels, and the size of one pixel in metres."""
MAX_TALL_HEIGHT = 1960
"""The maximum height in pixels of a panel with a board or with enlarged text. It subtends 49°."""
SIZES = (76, 68, 60, 54, 48, 42)
"""Font sizes in pixels, from 2° to 1.1°. Text that fits at none of them is shrunk further, not truncated."""
_FALLBACK_SIZES = (34, 26, 18, 10)
_MARGIN = 110
_MIN_BOARD_SCALE = 0.85
"""Boards shrink to this fraction of their size before the font does."""
_CARD_TEXT_WIDTH, _CARD_HEIGHT, _CARD_MARGIN, _CARD_FONT_SIZE = 1200, 420, 30, 72
_FOOTER_GREY_LEVEL = 190
_CROSS_SIZE = 160
"""The font size at which the fixation cross is 2° wide."""

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""


class TextLine(NamedTuple):
    text: str
    x: float
    y: float
    size: int
    anchor: str = "mm"
    grey_level: int = 245


class BoardLayout(NamedTuple):
    """A board whose centre is at (`x`, `y`). `poses` is None for the panel's own board, whose items move."""

    board: Board
    poses: tuple[ItemPose, ...] | None
    x: float
    y: float
    pixels_per_unit: float


class PanelLayout(NamedTuple):
    lines: list[TextLine]
    options: list[Box]
    boards: list[BoardLayout]
    width: float
    height: float
    size: int
    has_background: bool = True


def _list_boards(panel: Panel) -> list[tuple[Board, tuple[ItemPose, ...] | None]]:
    boards: list[tuple[Board, tuple[ItemPose, ...] | None]] = []
    if panel.pictures:
        boards.append(arrange_pictures(panel.pictures, min(len(panel.pictures), 4)))
    return [*boards, (panel.board, None)] if panel.board else boards


def _compute_small_size(size: int, text_size: float) -> int:
    return max(round(0.8 * size), min(size, round(text_size * SIZES[-1])))


def _break_lines(text: str, font: bytes | None, template: TextLine, width: float, lines: list[TextLine]) -> float:
    """Append the lines of `text` to `lines`, in the style of `template` and from its y down. Return the bottom."""
    y, size = template.y, template.size
    for line in wrap_text(text, load_font(font, size), width):
        lines.append(template._replace(text=line, y=y + LINE_SPACING / 2 * size))
        y += (LINE_SPACING if line else 0.7) * size
    return y


def _lay_out_page(panel: Panel, font: bytes | None, size: int, text_size: float, board_scale: float) -> PanelLayout:
    lines: list[TextLine] = []
    boxes: list[Box] = []
    boards: list[BoardLayout] = []
    left, right, small_size = _MARGIN, WIDTH - _MARGIN, _compute_small_size(size, text_size)

    def add_lines(
        text: str,
        y: float,
        size: int,
        x: float = WIDTH / 2,
        width: float = right - left,
        anchor: str = "mm",
        grey_level: int = 245,
    ) -> float:
        return _break_lines(text, font, TextLine("", x, y, size, anchor, grey_level), width, lines)

    y = add_lines(panel.text, _MARGIN, size)
    for board, poses in _list_boards(panel):
        scale, y = min(board_scale / PIXEL, (right - left) / board.width), y + 0.4 * size
        boards.append(BoardLayout(board, poses, WIDTH / 2, y + scale * board.height / 2, scale))
        y += scale * board.height
    y += (0.4 if boards else 0.7) * size * bool(panel.options)
    if panel.scale is not None and panel.options:
        step = min((right - left) / len(panel.options), 240)
        start = (WIDTH - step * len(panel.options)) / 2
        widest = max(load_font(font, size).getlength(option) for option in panel.options)
        option_size = max(min(size, int(size * 0.72 * step / max(widest, 1))), 1)
        for index, option in enumerate(panel.options):
            boxes.append((start + index * step + 5, y, start + (index + 1) * step - 5, y + 1.8 * size))
            lines.append(TextLine(option, start + (index + 0.5) * step, y + 0.9 * size, option_size))
        edge, y = min(start + 5, WIDTH / 4), y + 2.0 * size
        ends = zip(panel.scale, (edge, WIDTH - edge), ("lm", "rm"), strict=True)
        y = max(add_lines(label, y, small_size, x, 0.9 * (WIDTH / 2 - edge), anchor) for label, x, anchor in ends)
    else:
        for option in panel.options:
            bottom = add_lines(option, y + 0.15 * size, size, width=right - left - 160) + 0.15 * size
            boxes.append((left + 40, y, right - 40, bottom))
            y = bottom + 0.2 * size
    if panel.footer:
        y = add_lines(panel.footer, y + (0.5 if boards else 0.8) * size, small_size, grey_level=_FOOTER_GREY_LEVEL)
    return PanelLayout(lines, boxes, boards, WIDTH, y + _MARGIN, size)


def _lay_out_card(panel: Panel, font: bytes | None, text_size: float) -> PanelLayout:
    """Lay out a small panel, with its boards to the left of its text."""
    boards, x, board_height = [], float(_CARD_MARGIN), min(text_size, 1.25) * _CARD_HEIGHT - 2 * _CARD_MARGIN
    size, lines = round(text_size * _CARD_FONT_SIZE), list[TextLine]()
    for board, poses in _list_boards(panel):
        scale = min(board_height / board.height, WIDTH / 4 / board.width)
        boards.append(BoardLayout(board, poses, x + scale * board.width / 2, 0.0, scale))
        x += scale * board.width + _CARD_MARGIN
    text_width = min(text_size * _CARD_TEXT_WIDTH, WIDTH - _CARD_MARGIN - x)
    bottom = _break_lines(panel.text, font, TextLine("", x + text_width / 2, 0.0, size), text_width, lines)
    if panel.footer:
        small_size = round(text_size * SIZES[-3])
        style = TextLine("", x + text_width / 2, bottom + 0.3 * size, small_size, grey_level=_FOOTER_GREY_LEVEL)
        bottom = _break_lines(panel.footer, font, style, text_width, lines)
    height = max(bottom, board_height * bool(boards)) + 2 * _CARD_MARGIN
    return PanelLayout(
        [line._replace(y=line.y + (height - bottom) / 2) for line in lines],
        [],
        [board._replace(y=height / 2) for board in boards],
        x + text_width + _CARD_MARGIN,
        height,
        size,
    )


def typeset_panel(panel: Panel, font: bytes | None, text_size: float = 1.0) -> PanelLayout:
    """Lay out `panel` at the largest font size that fits. `text_size` multiplies every font size."""
    if panel == Panel(FIXATION_CROSS, panel.anchor):
        line = TextLine(FIXATION_CROSS, WIDTH / 2, _CROSS_SIZE, _CROSS_SIZE)
        return PanelLayout([line], [], [], WIDTH, 2 * _CROSS_SIZE, _CROSS_SIZE, has_background=False)
    if panel.placement != "centre" and not panel.options:
        return _lay_out_card(panel, font, text_size)
    has_boards = bool(panel.pictures or panel.board)
    max_height = MAX_TALL_HEIGHT if has_boards else min(text_size * MAX_HEIGHT, MAX_TALL_HEIGHT)
    for size in (*SIZES, *_FALLBACK_SIZES):
        page = _lay_out_page(panel, font, round(text_size * size), text_size, text_size)
        if has_boards and page.height > max_height:
            board_height = sum(layout.pixels_per_unit * layout.board.height for layout in page.boards)
            natural_height = sum(layout.board.height for layout in page.boards) / PIXEL
            scale = (board_height - (page.height - max_height) - 1) / natural_height
            page = _lay_out_page(panel, font, page.size, text_size, max(scale, _MIN_BOARD_SCALE * size / SIZES[0]))
        if page.height <= max_height:
            break
    return page
