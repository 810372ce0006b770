"""The report as one HTML page that needs no other file and no network."""

import io
import re
import warnings
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from importlib.resources import files

import matplotlib
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from cosmopolis.progress import track_progress
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Section, list_figure_blocks
from cosmopolis.report.style import apply_figure_style

_TAG_PATTERN = re.compile(r"(?:\n *)?<[^>]+>")
_PATH_DATA_PATTERN = re.compile(r' d="[^"]*"')
_EXCESS_DIGITS_PATTERN = re.compile(r"(?<=\.\d\d)\d+")
_UNUSED_ID_PATTERN = re.compile(r'<g id="[\w.]+_\d+"')


def render_page(data: ReportData, sections: Sequence[Section]) -> str:
    figure_blocks = list(list_figure_blocks(sections))
    svg_by_name = {
        figure_block.name: Markup(render_svg(figure_block.figure))
        for figure_block in track_progress(figure_blocks, "Writing figures")
    }
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["block_type"] = lambda block: type(block).__name__
    template = (files("cosmopolis.assets") / "report" / "page.html").read_text(encoding="utf-8")
    simulated = sum(header.source == "simulated" for header in data.headers)
    return environment.from_string(template).render(
        name=data.study.settings.name,
        attribution=data.study.city.attribution,
        participants=len(data.headers),
        analysed_count=len(data.analysed_participants),
        simulated=simulated,
        version=version("cosmopolis"),
        date=date.today().isoformat(),
        sections=sections,
        svg_by_name=svg_by_name,
    )


@apply_figure_style()
def render_svg(figure: Figure) -> str:
    """Render `figure` as an <svg> element. Text stays text, so the browser can display any script."""
    buffer = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        # Unlike `savefig`, this draws a figure with a layout engine only once.
        dpi, figure.dpi = figure.dpi, matplotlib.rcParams["savefig.dpi"]
        FigureCanvasSVG(figure).print_svg(buffer, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        figure.dpi = dpi
    text = buffer.getvalue()
    return _TAG_PATTERN.sub(_minify_tag, text[text.index("<svg") :])


def _minify_tag(tag: re.Match[str]) -> str:
    """Remove unused ids and whitespace, and truncate path coordinates to 0.01 pt."""
    text = _UNUSED_ID_PATTERN.sub("<g", tag[0].lstrip())
    return _PATH_DATA_PATTERN.sub(
        lambda path_data: " " + " ".join(_EXCESS_DIGITS_PATTERN.sub("", path_data[0]).split()), text
    )
