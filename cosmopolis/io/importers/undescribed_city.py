"""A study for tracks whose surroundings nobody has described: one open area around them."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cosmopolis.io.importers.external_track import ExternalTrack
from cosmopolis.study.config_model import normalize_key
from cosmopolis.study.loading import CITY_FILE_NAME, STUDY_FILE_NAME, Study, build_study, get_settings_document
from cosmopolis.study.toml_file import TomlDocument
from cosmopolis.world.city import UNDESCRIBED_AREA

_MAX_STREET_WIDTH = 6.0
_CITY_TEMPLATE = """\
# An open area around the imported tracks. While it is called '{name}', measures that need a city are left empty.
# street_width scales the thresholds for stops and jumps.
street_width = {width:g}

[intersections]
center = [{center[0]:.6g}, {center[1]:.6g}]

[areas.{name}]
outline = [[{west:.6g}, {south:.6g}], [{east:.6g}, {south:.6g}], [{east:.6g}, {north:.6g}], [{west:.6g}, {north:.6g}]]
"""


def lacks_city(directory: Path) -> bool:
    """Return whether `directory` is absent, empty, or has no city.toml and a study.toml that does not rely on one."""
    if not directory.is_dir():
        return not directory.exists() and not directory.suffix and directory.absolute().parent.is_dir()
    if not (directory / STUDY_FILE_NAME).exists():
        return not any(directory.iterdir())
    if any(directory.glob(f"{CITY_FILE_NAME}*", case_sensitive=False)):
        return False
    return {"city", "routes", "blocks", "maze"}.isdisjoint(map(normalize_key, get_settings_document(directory).values))


def build_undescribed_study(directory: Path, tracks: Iterable[ExternalTrack]) -> Study:
    """Return the study of `directory` with an open area around `tracks`, without writing a file."""
    positions = np.concatenate([np.column_stack(track.samples[1:3]) for track in tracks])
    # Exact zeros may be dropouts, and the quantiles ignore spikes.
    positions = positions[np.isfinite(positions[:, 0]) & positions.any(axis=1)]
    low, high = np.quantile(positions, [0.002, 0.998], axis=0) if len(positions) else np.zeros((2, 2))
    width = float(f"{np.clip((high - low).max() / 10 or _MAX_STREET_WIDTH, 0.01, _MAX_STREET_WIDTH):.1g}")
    (west, south), (east, north) = low - width, high + width
    city_text = _CITY_TEMPLATE.format(
        name=UNDESCRIBED_AREA, width=width, center=(low + high) / 2, west=west, south=south, east=east, north=north
    )
    settings = get_settings_document(directory)
    if not (directory / STUDY_FILE_NAME).exists():
        name = json.dumps(directory.absolute().name, ensure_ascii=False)
        settings = TomlDocument(STUDY_FILE_NAME, f"name = {name}\n")
    return build_study(settings, TomlDocument(CITY_FILE_NAME, city_text), directory)


def write_study_files(study: Study) -> None:
    """Write those of study.toml and city.toml that the study's directory lacks."""
    study.directory.mkdir(exist_ok=True)
    for name in (STUDY_FILE_NAME, CITY_FILE_NAME):
        if not (study.directory / name).exists():
            (study.directory / name).write_bytes(study.files[name])
