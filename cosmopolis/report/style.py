"""The style shared by all figures. The Okabe-Ito palette is distinguishable with colour-vision deficiency."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

FIGURE_WIDTH = 9.0
"""The width of a full-width figure, in inches."""
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
PARTICIPANT_COLOUR, MODEL_COLOUR = PALETTE[:2]
ROUTE_COLOUR = "#22262B"
TEXT_COLOUR, MUTED_COLOUR, LINE_COLOUR = "#22262B", "#667079", "#C9CED3"
BLOCK_COLOUR, WRONG_SIDE_COLOUR = "#E6E4DF", "#F2C94C"

_RC_PARAMS: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    # Labels are user text, so a dollar sign must not start math mode.
    "text.parse_math": False,
    "text.color": TEXT_COLOUR,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": TEXT_COLOUR,
    "axes.edgecolor": MUTED_COLOUR,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "grid.color": "#ECEEF0",
    "xtick.color": MUTED_COLOUR,
    "ytick.color": MUTED_COLOUR,
    "xtick.labelcolor": TEXT_COLOUR,
    "ytick.labelcolor": TEXT_COLOUR,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.solid_capstyle": "round",
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "cosmopolis",
}


@contextmanager
def apply_figure_style() -> Iterator[None]:
    """Apply the report's matplotlib settings, as a context manager or decorator."""
    with matplotlib.rc_context(_RC_PARAMS):
        yield


def create_figure(
    width: float = FIGURE_WIDTH, height: float = 3.0, layout: Literal["constrained"] | None = "constrained"
) -> Figure:
    """Create a figure without a window. `width` and `height` are in inches."""
    return Figure((width, height), layout=layout)


def shorten_label(name: str, length: int = 22) -> str:
    """Return `name` on one line of at most `length` characters. The middle is cut, to keep suffixes."""
    line = " ".join("".join(character if character.isprintable() else " " for character in name).split())
    return line if len(line) <= length else f"{line[: length * 2 // 3 - 1]}…{line[length * 2 // 3 - length :]}"


def label_simulated(figure: Figure) -> None:
    """Add a SIMULATED DATA label inside `figure`, so that every saved copy carries it."""
    size = figure.get_size_inches()
    strip = 0.17 / size[1]
    if engine := figure.get_layout_engine():
        engine.set(rect=(0, 0, 1, 1 - strip))  # type: ignore[call-arg]
    figure.text(
        1 - 0.05 / size[0],
        1 - strip / 2,
        "SIMULATED DATA",
        ha="right",
        va="center",
        size=7.5,
        color=MODEL_COLOUR,
        weight="bold",
    )
