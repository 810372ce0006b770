"""Creating a study directory."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from cosmopolis.errors import UserError
from cosmopolis.study.templates import (
    create_osm_files,
    create_template_files,
    describe_template,
    list_templates,
    refuse_existing_files,
    write_study_files,
)


def new_study(
    directory: str | PathLike[str],
    template: str | None = None,
    *,
    osm: str | PathLike[str] | None = None,
    bbox: str | Sequence[float] | None = None,
    merge_distance: float | None = None,
    seed: int | None = None,
) -> Path:
    """Write a commented study.toml, city.toml and rig.toml, and their JSON Schemas.

    Parameters
    ----------
    directory : str or path
        The study directory. It is created if it does not exist.
    template : str, optional
        The name of the study to start from, such as "equapolis", "maze" or "old-town". The default is "cosmopolis".
    osm : str or path, optional
        A local OpenStreetMap file, .osm or .pbf, whose streets become the city of a route study. What the import
        dropped or merged is logged, and listed at the top of city.toml.
    bbox : str or sequence of float, optional
        The part of `osm` to keep: west, south, east and north in degrees, as four numbers or as comma-separated text.
    merge_distance : float, optional
        Junctions of `osm` that are closer than this, in metres, become one. The default is 15, and 0 merges none.
    seed : int, optional
        The random seed of the template "old-town", and of the routes for `osm`. The default is 0.

    Returns
    -------
    Path
        The study directory.

    Raises
    ------
    UserError
        If `template` is unknown, the directory already has one of the three TOML files, or `osm` is unreadable, has no
        street or is too large. Nothing is written then.
    """
    if osm is not None and template is not None:
        raise UserError("Give either `template` or `osm`, not both.")
    if osm is None and (bbox is not None or merge_distance is not None):
        raise UserError("`bbox` and `merge_distance` apply only to a map. Give `osm`, or leave them out.")
    if seed is not None and seed < 0:
        raise UserError(f"`seed` must be at least 0, got {seed}.")
    study_directory = Path(directory)
    refuse_existing_files(study_directory)
    if osm is None:
        study_files = create_template_files("cosmopolis" if template is None else template, seed)
    else:
        study_files = create_osm_files(Path(osm), bbox, merge_distance, seed or 0)
    write_study_files(study_directory, study_files)
    return study_directory


def describe_templates() -> list[dict[str, str]]:
    """List the templates of `new_study`.

    Parameters
    ----------

    Returns
    -------
    list of dict
        The `name`, `title` and `description` of each template, with the default first.

    Raises
    ------
    OSError
        If the installation lacks a template's file.
    """
    return [describe_template(name) for name in sorted(list_templates(), key=lambda name: name != "cosmopolis")]
