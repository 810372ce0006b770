"""Writing a city as an editable city.toml, in the general form."""

import json
from collections.abc import Iterable, Mapping, Sequence

from cosmopolis.world.city import City


def format_city_file(city: City, comments: Sequence[str], descriptions: Mapping[str, str]) -> str:
    """Return city.toml for `city`. `comments` head the file, and `descriptions` are comments by intersection name."""
    lines = [*map(format_comment, comments), "# Units are metres; x is east and y is north."]
    if city.attribution:
        lines.append(f"attribution = {format_string(city.attribution)}")
    lines.append(f"street_width = {city.street_width}   # of each street without a width of its own")
    lines.append(f"seed = {city.seed}   # chooses the look of the facades")
    lines.append(f"haze = {city.haze}   # nothing is visible beyond this distance")
    if city.footprints:
        lines.append(f'buildings = "{city.buildings}"   # "footprints" shows the real outlines and heights')
    lines += ["", "# Each street joins two intersections, and bends at the points of 'via'.", "streets = ["]
    lines += [
        f"  {_format_street(city, index)}," for index in sorted(range(len(city.streets)), key=city.streets.__getitem__)
    ]
    lines += ["]", "", "[intersections]"]
    for name, point in zip(city.names, city.points, strict=True):
        comment = f"   {format_comment(descriptions[name])}" if descriptions.get(name) else ""
        lines.append(f"{name} = {_format_point(point)}{comment}")
    for area in city.areas:
        lines += ["", f"[areas.{area.name}]", f"outline = {_format_points(area.outline)}"]
    for footprint in city.footprints:
        lines += ["", "[[footprints]]", f"height = {footprint.height}"]
        lines.append(f"outline = {_format_points(footprint.outline)}")
        if footprint.holes:
            lines.append(f"holes = [{', '.join(map(_format_points, footprint.holes))}]")
    return "\n".join(lines) + "\n"


def format_comment(text: str) -> str:
    """Return `text` as one comment line. Line breaks and control characters become spaces."""
    return "# " + "".join(character if character.isprintable() else " " for character in text)


def format_string(text: str) -> str:
    """Return `text` as a TOML string, without its control characters."""
    return json.dumps("".join(filter(str.isprintable, text)), ensure_ascii=False)


def _format_street(city: City, index: int) -> str:
    path = format_string(" ".join(city.names[node] for node in city.streets[index]))
    width, via = float(city.widths[index]), city.polylines[index][1:-1].tolist()
    entries = [f"width = {width}"] if width != city.street_width else []
    entries += [f"via = {_format_points(via)}"] if via else []
    return f"{{ path = {path}, {', '.join(entries)} }}" if entries else path


def _format_point(point: Sequence[float]) -> str:
    return f"[{round(point[0], 2)}, {round(point[1], 2)}]"


def _format_points(points: Iterable[Sequence[float]]) -> str:
    return f"[{', '.join(map(_format_point, points))}]"
