"""The sections and blocks of a report. All text is plain text, which the page template escapes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

type Block = str | Heading | TitledParagraph | WarningBlock | FigureBlock | TableBlock | CollapsibleBlock


@dataclass(frozen=True)
class Heading:
    """The title of a subsection."""

    text: str


@dataclass(frozen=True)
class TitledParagraph:
    title: str
    text: str


@dataclass(frozen=True)
class WarningBlock:
    """A highlighted paragraph."""

    text: str


@dataclass(frozen=True)
class FigureBlock:
    name: str
    """The figure's key in `draw_figures`, and its file name when it is saved."""
    figure: Figure
    caption: str


@dataclass(frozen=True)
class TableBlock:
    """A table whose cells are already formatted."""

    caption: str
    table: pd.DataFrame


@dataclass(frozen=True)
class CollapsibleBlock:
    """Blocks in a <details> element."""

    title: str
    summary: str
    blocks: Sequence[Block]
    open: bool = False


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: Sequence[Block]


def list_figure_blocks(blocks: Sequence[Block | Section]) -> Iterator[FigureBlock]:
    for block in blocks:
        if isinstance(block, FigureBlock):
            yield block
        elif isinstance(block, CollapsibleBlock | Section):
            yield from list_figure_blocks(block.blocks)
