"""Validating a study, and generating routes for it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosmopolis.errors import Problem, UserError, collect_errors
from cosmopolis.participants.registry import read_registry
from cosmopolis.participants.study_changes import describe_study_changes
from cosmopolis.render.content_check import find_content_problems
from cosmopolis.report.design_summary import Design, summarize_design
from cosmopolis.study.json_schema import write_json_schemas
from cosmopolis.study.loading import (
    CITY_FILE_NAME,
    STUDY_FILE_NAME,
    StudyLike,
    build_study,
    find_study_directory,
    load_study,
    load_study_city,
)
from cosmopolis.study.rig import RIG_FILE_NAME, Rig, read_rig
from cosmopolis.study.toml_file import TomlDocument
from cosmopolis.world import route_design, route_generation

if TYPE_CHECKING:
    from pandas import DataFrame


def write_schemas(study: StudyLike) -> list[Path]:
    """Write or update the JSON Schemas with which an editor completes and checks a study's TOML files.

    Parameters
    ----------
    study : str, path or Study
        The study directory. Its TOML files are neither read nor changed.

    Returns
    -------
    list of Path
        The schemas of study.toml, city.toml and rig.toml, in the subdirectory `schemas`.

    Raises
    ------
    UserError
        If `study` is not a study directory.
    """
    return write_json_schemas(find_study_directory(study))


def check_study(study: StudyLike) -> Design:
    """Validate a study's files, including rig.toml, and summarize its design.

    Parameters
    ----------
    study : str, path or Study
        The study directory, or its study.toml.

    Returns
    -------
    Design
        Has the DataFrames `routes`, `schedule`, `intersections` (`name`, `x`, `y`) and `streets` (`from`, `to`,
        `length`, `width`), in metres; `cycle` (participants in each group), `minutes` (for each sitting), `warnings`
        and `draw_map()`. `schedule` lists at most 200 counterbalancing rows.

    Raises
    ------
    UserError
        If any file is invalid. `details` has every problem, with file and key.
    """
    problems: list[Problem] = []
    directory, loaded = find_study_directory(study), None
    with collect_errors(problems):
        loaded = load_study(study)
        problems += find_content_problems(loaded)
    with collect_errors(problems):
        read_rig(directory)
    if problems or not loaded:
        raise UserError(*problems)
    design, registry = summarize_design(loaded), read_registry(directory)
    design.warnings.extend(describe_study_changes(loaded, registry.participants))
    design.warnings.extend(problem.message for problem in registry.problems)
    return design


def validate_study(
    settings: str | Mapping[str, Any],
    city: str | Mapping[str, Any] | None = None,
    rig: str | Mapping[str, Any] | None = None,
    directory: str | PathLike[str] | None = None,
) -> list[Problem]:
    """Validate a study that is held in memory, with the checks of `check_study`. Nothing is written.

    Parameters
    ----------
    settings : str or mapping
        The content of study.toml, as TOML text or as parsed values.
    city : str or mapping, optional
        The content of city.toml. By default the city file is read from `directory`.
    rig : str or mapping, optional
        The content of rig.toml. By default it is read from `directory`, if that has one.
    directory : str or path, optional
        The study directory. It is required if `city` is omitted, or if the study uses images, models or a font.

    Returns
    -------
    list of Problem
        Each problem's `file`, dotted `key` and `message`. The list is empty for a valid study. Checks that depend on an
        invalid key are skipped, so correcting one problem can reveal another.

    Raises
    ------
    OSError
        If a file in `directory` exists but cannot be read. An invalid study raises nothing.
    """
    problems: list[Problem] = []
    study_directory = None if directory is None else Path(directory)
    city_document = None if city is None else TomlDocument(CITY_FILE_NAME, city)
    with collect_errors(problems):
        study = build_study(TomlDocument(STUDY_FILE_NAME, settings), city_document, study_directory)
        problems += find_content_problems(study)
    with collect_errors(problems):
        if rig is not None:
            TomlDocument(RIG_FILE_NAME, rig).validate_as(Rig)
        elif study_directory:
            read_rig(study_directory)
    return problems


def generate_routes(
    study: StudyLike,
    count: int,
    moves: int,
    turns: int,
    min_detour: float = 1.0,
    seed: int = 0,
    length: float | None = None,
) -> DataFrame:
    """Generate routes for a study's city that are matched in moves, turns, length and detour.

    Parameters
    ----------
    study : str, path or Study
        The study directory. Only its city has to be valid.
    count : int
        The number of routes.
    moves : int
        The number of moves between adjacent intersections in each route.
    turns : int
        The number of turns in each route: changes of direction of more than 45° at an intersection.
    min_detour : float
        The smallest ratio of a route's length to the shortest path between its ends.
    seed : int
        The random seed.
    length : float, optional
        The preferred length in metres. By default it is one around which the routes match well.

    Returns
    -------
    DataFrame
        One row for each route, with its length in metres. `corners` is the text for `[routes]` in study.toml.

    Raises
    ------
    UserError
        If the city is invalid, or has too few such routes.
    """
    import pandas as pd

    city = load_study_city(study)
    routes = route_generation.generate_routes(city, count, moves, turns, seed, min_detour, length)
    return pd.DataFrame(route_design.compute_route_metrics(city, {f"r{n}": route for n, route in enumerate(routes, 1)}))
