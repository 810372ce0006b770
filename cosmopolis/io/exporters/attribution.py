"""The licence notices of the cities in an export."""

from collections.abc import Iterable
from pathlib import Path

from cosmopolis.recording.reader import Recording

ATTRIBUTION_FILE = "attribution.txt"
_HEADING = "The city of this study is derived from the following. Keep this notice with the data and their maps.\n"


def format_attribution(recordings: Iterable[Recording]) -> str:
    """Return a paragraph with each distinct `attribution` of the recordings' cities, or "" if there is none."""
    notices = sorted({recording.city.attribution for recording in recordings} - {""})
    return _HEADING + "".join(f"{notice}\n" for notice in notices) if notices else ""


def write_attribution(recordings: Iterable[Recording], directory: Path) -> None:
    if text := format_attribution(recordings):
        (directory / ATTRIBUTION_FILE).write_bytes(text.encode())


def list_attribution_paths(directories: Iterable[Path]) -> list[Path]:
    """List the notices in `directories` that an export has written."""
    paths = (directory / ATTRIBUTION_FILE for directory in directories)
    return [path for path in paths if path.is_file() and path.read_bytes().startswith(_HEADING.encode())]
