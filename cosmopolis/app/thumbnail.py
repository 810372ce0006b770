"""A small SVG picture of a study: its city, with its first route."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cosmopolis

_SVG_TEMPLATE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="{}" stroke-linejoin="round">{}</svg>'
EMPTY_THUMBNAIL = _SVG_TEMPLATE.format(
    "0 0 100 100", '<text x="50" y="52" text-anchor="middle" font-family="sans-serif" font-size="8">Has problems</text>'
)


def _format_path(polylines: Iterable[Iterable[Sequence[float]]], ending: str = "Z") -> str:
    return "".join("M" + "L".join(f"{x:.2f} {-y:.2f}" for x, y in points) + ending for points in polylines)


def draw_thumbnail(study_directory: Path) -> str:
    """Return an SVG document that holds no text of the user's. Raise UserError if the study is invalid."""
    study = cosmopolis.load_study(study_directory)
    geometry = cosmopolis.describe_map(study)
    west, south, east, north = geometry["bounds"]
    unit = max((east - west) / 1.7, north - south) / 100
    elements = [
        f'<path d="{_format_path(geometry["buildings"])}" fill="#cdcbc6" fill-rule="evenodd"/>',
        f'<path d="{_format_path(geometry["walkable"])}" fill="white" fill-rule="evenodd" stroke="white" '
        f'stroke-width="{max(0, unit - study.city.street_width):g}"/>',
    ]
    dots = [(entry["point"], "#22262b") for entry in geometry["intersections"] if not geometry["streets"]]
    if route := next(iter(study.routes.values()), None):
        line = study.city.trace_path(route.path)
        elements.append(
            f'<path d="{_format_path([line], "")}" fill="none" stroke="#0072b2" stroke-width="{2 * unit:g}"/>'
        )
        dots += [(line[0], "#0072b2"), (line[-1], "#d55e00")]
    radius = (3 if route else 1.6) * unit
    elements += [f'<circle cx="{x:g}" cy="{-y:g}" r="{radius:g}" fill="{colour}"/>' for (x, y), colour in dots]
    margin = 9 * unit
    view_box = (west - margin, -north - margin, east - west + 2 * margin, north - south + 2 * margin)
    return _SVG_TEMPLATE.format(" ".join(f"{value:g}" for value in view_box), "".join(elements))
