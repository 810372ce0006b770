"""The files of a new study: those of a template, or those generated for an OpenStreetMap file."""

import json
import logging
import re
import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import takewhile
from pathlib import Path

from cosmopolis.errors import UserError, suggest
from cosmopolis.study.city_file import MAX_CITY_FILE_BYTES
from cosmopolis.study.city_writer import format_city_file
from cosmopolis.study.json_schema import format_schema_directive, write_json_schemas
from cosmopolis.study.loading import CITY_FILE_NAME, STUDY_FILE_NAME
from cosmopolis.study.rig import RIG_FILE_NAME
from cosmopolis.study.route_study import format_route_study
from cosmopolis.study.text import Text
from cosmopolis.world.old_town import build_old_town

OLD_TOWN = "old-town"

_TEMPLATE_DIRECTORY = files("cosmopolis.assets") / "templates"
_logger = logging.getLogger(__name__)

type StudyFiles = Mapping[str, str]
"""The text of each file, by its name."""


def list_templates() -> list[str]:
    return sorted([OLD_TOWN, *(entry.name for entry in _TEMPLATE_DIRECTORY.iterdir() if entry.is_dir())])


def describe_template(template: str) -> dict[str, str]:
    """Return the study's name, and the sentences of its opening comment that name no command."""
    if template == OLD_TOWN:
        description = "Route memory with and without landmarks, in a generated town of crooked streets."
        return {"name": template, "title": "Old town", "description": description}
    text = (_TEMPLATE_DIRECTORY / template / STUDY_FILE_NAME).read_text(encoding="utf-8")
    comment = " ".join(line[1:].strip() for line in takewhile(lambda line: line.startswith("#"), text.splitlines()))
    sentences = (
        sentence for sentence in re.split(r"(?<=\.) ", comment) if not re.search("`(cosmopolis|run)", sentence)
    )
    description = " ".join(sentences).replace("`", "")
    return {"name": template, "title": tomllib.loads(text)["name"], "description": description}


def create_template_files(template: str, seed: int | None) -> StudyFiles:
    """Return the files of `template`. `seed` generates the old town and its routes."""
    if template.lower() not in list_templates():
        raise UserError(f"There is no template '{template}'. {suggest(template, list_templates())}")
    if template.lower() != OLD_TOWN:
        if seed is not None:
            raise UserError(f"`seed` applies only to `template={OLD_TOWN!r}` and to `osm`. Leave it out.")
        sources = (_TEMPLATE_DIRECTORY / template.lower()).iterdir()
        return {source.name: source.read_text(encoding="utf-8") for source in sources}
    city = build_old_town(seed := seed or 0)
    return {
        CITY_FILE_NAME: format_city_file(city, [f"An old town, generated from seed {seed}."], {}),
        STUDY_FILE_NAME: format_route_study(city, "Old town", seed),
    }


def create_osm_files(
    path: Path, bbox: str | Sequence[float] | None, merge_distance: float | None, seed: int
) -> StudyFiles:
    """Return the files of a route study in the town that the OpenStreetMap file `path` maps, and log its changes."""
    from cosmopolis.world.osm.changes import describe_changes
    from cosmopolis.world.osm.town import DEFAULT_MERGE_DISTANCE, import_town

    merge_distance = DEFAULT_MERGE_DISTANCE if merge_distance is None else merge_distance
    town = import_town(path, bbox, merge_distance)
    city = town.city
    summary = [
        f"Imported {path.name} with a merge distance of {merge_distance:g} m: {city.node_count:,} intersections, "
        f"{sum(city.street_lengths) / 1000:.1f} km of street and {len(city.footprints):,} footprints.",
        *(f"  {line}" for line in describe_changes(town.changes)),
    ]
    comments = [
        "This file is derived from OpenStreetMap. If you share it, its licence and attribution apply.",
        *summary,
        f"The origin is at longitude {town.plane.longitude} and latitude {town.plane.latitude}.",
    ]
    city_text = format_city_file(city, comments, town.street_names)
    if (megabytes := len(city_text.encode()) / 1e6) > (limit := 0.99 * MAX_CITY_FILE_BYTES / 1e6):
        raise UserError(
            f"The city file would have {megabytes:.1f} MB, and the limit is {limit:.1f} MB. "
            "Choose a smaller area with `bbox`."
        )
    study_text = format_route_study(city, path.name.partition(".")[0] or path.name, seed)
    _logger.info("\n".join([*summary, f"Map data {city.attribution}"]))
    return {CITY_FILE_NAME: city_text, STUDY_FILE_NAME: study_text}


def refuse_existing_files(
    directory: Path, names: Sequence[str] = (CITY_FILE_NAME, RIG_FILE_NAME, STUDY_FILE_NAME)
) -> None:
    if existing_names := sorted(name for name in names if (directory / name).exists()):
        raise UserError(f"{directory} already has {' and '.join(existing_names)}. Choose another directory.")


def write_study_files(directory: Path, study_files: StudyFiles) -> None:
    """Write `study_files`, the default rig.toml and the JSON Schemas. No file is overwritten."""
    texts = {RIG_FILE_NAME: (_TEMPLATE_DIRECTORY / RIG_FILE_NAME).read_text(encoding="utf-8"), **study_files}
    refuse_existing_files(directory, list(texts))
    (directory / "participants").mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        header = f"{format_schema_directive(name)}\n\n" if name.endswith(".toml") else ""
        footer = _format_default_texts(text) if name == STUDY_FILE_NAME else ""
        (directory / name).write_bytes((header + text + footer).encode(errors="replace"))
    write_json_schemas(directory)


def _format_default_texts(study_text: str) -> str:
    """Return the default texts as TOML comments, for a translator. A [text] of `study_text` must be its last table."""
    replaced = tomllib.loads(study_text).get("text", {})
    lines = [f"# {key} = {json.dumps(text)}\n" for key, text in Text() if text and key not in replaced]
    if replaced:
        return f"# Every other word that a participant sees. To change one, take the # off its line.\n{''.join(lines)}"
    heading = "# Every word that a participant sees. To change one, take the # off its line, and off [text]."
    return f"\n{heading}\n# [text]\n{''.join(lines)}"
