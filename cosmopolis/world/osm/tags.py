"""The meaning of OpenStreetMap tags: which ways are streets or buildings, and their widths and heights."""

import re
from collections.abc import Mapping

STREET_WIDTHS = {
    "primary": 12.0,
    "secondary": 11.0,
    "tertiary": 10.0,
    "residential": 8.0,
    "unclassified": 8.0,
    "living_street": 7.0,
    "pedestrian": 7.0,
}
"""The width in metres, with both pavements, of each kind of `highway` that counts as a street."""
MIN_STREET_WIDTH = 6.0
MAX_STREET_WIDTH = 16.0

_PAVEMENT_WIDTH = 1.5
_LEVEL_HEIGHT = 3.2
_HEIGHT_RANGE = (2.0, 830.0)
_METRES_PER_FOOT = 0.3048
_LENGTH_PATTERN = re.compile(r"\s*(\d+(?:[.,]\d+)?)\s*(?:m|(ft|'\s*(?:(\d+)\")?))?\s*")


def is_street(tags: Mapping[str, str]) -> bool:
    return tags.get("highway") in STREET_WIDTHS and tags.get("area") != "yes" and tags.get("tunnel") != "yes"


def is_building(tags: Mapping[str, str]) -> bool:
    """Return whether a feature with a `building` tag has walls above ground."""
    return tags.get("building") not in ("no", "roof") and tags.get("location") != "underground"


def is_roundabout(tags: Mapping[str, str]) -> bool:
    return tags.get("junction") in ("roundabout", "circular")


def is_one_way(tags: Mapping[str, str]) -> bool:
    return tags.get("oneway") in ("yes", "-1")


def estimate_street_width(tags: Mapping[str, str]) -> float:
    """Return the width in metres from wall to wall. The `width` tag measures only the carriageway."""
    if carriageway_width := parse_length(tags.get("width", "")):
        return min(max(round(carriageway_width + 2 * _PAVEMENT_WIDTH, 1), MIN_STREET_WIDTH), MAX_STREET_WIDTH)
    return STREET_WIDTHS[tags["highway"]]


def parse_building_height(tags: Mapping[str, str]) -> float | None:
    """Return the height in metres from `height` or else `building:levels`, or None if neither is plausible."""
    level_count = parse_length(tags.get("building:levels", "")) or 0
    heights = (parse_length(tags.get("height", "")) or 0, level_count * _LEVEL_HEIGHT)
    return next((height for height in heights if _HEIGHT_RANGE[0] <= height <= _HEIGHT_RANGE[1]), None)


def parse_length(text: str) -> float | None:
    """Return the metres of a value such as 12, 12.5 m, 40 ft or 7'6", or None for any other text."""
    if not (match := _LENGTH_PATTERN.fullmatch(text)):
        return None
    number, feet_unit, inches = match.groups()
    value = float(number.replace(",", "."))
    return (value + int(inches or 0) / 12) * _METRES_PER_FOOT if feet_unit else value
