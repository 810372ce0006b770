"""What an editor shows of a study that may be invalid, as values that JSON can hold."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError

from cosmopolis.errors import UserError
from cosmopolis.report.design_summary import summarize_design
from cosmopolis.session.task import Task
from cosmopolis.study.json_schema import generate_json_schema, generate_model_schema
from cosmopolis.study.loading import CITY_FILE_NAME, STUDY_FILE_NAME, Study
from cosmopolis.study.route_edits import list_closed_streets, list_closure_lists, parse_valid_routes
from cosmopolis.study.value_edits import get_value
from cosmopolis.tasks.registry import BUILT_IN_TASKS, register_tasks
from cosmopolis.world.city import City
from cosmopolis.world.landmarks import list_catalogue_landmarks
from cosmopolis.world.map_geometry import describe_city, list_points
from cosmopolis.world.route_design import compute_route_metrics


def convert_to_json(value: Any) -> Any:
    """Return `value` with text for the dates and the non-finite numbers that TOML has and JSON lacks."""
    if isinstance(value, dict):
        return {key: convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(convert_to_json, value))
    is_valid = value is None or isinstance(value, str | int) or (isinstance(value, float) and isfinite(value))
    return value if is_valid else str(value)


def _describe_tasks(tasks: Iterable[type[Task]]) -> dict[str, Any]:
    schemas = {}
    for task in tasks:
        schema: dict[str, Any] = {"type": "object"}
        with suppress(PydanticUserError):  # A plugin's parameter can have a type that has no JSON Schema.
            schema = generate_model_schema(task)
        schemas[task.task_name] = schema | {"description": inspect.cleandoc(task.__doc__ or "").partition("\n")[0]}
    return schemas


@cache
def describe_schemas() -> dict[str, Any]:
    return {
        "study": generate_json_schema(STUDY_FILE_NAME),
        "city": generate_json_schema(CITY_FILE_NAME),
        "tasks": _describe_tasks(BUILT_IN_TASKS),
        "landmarks": list_catalogue_landmarks(),
    }


def describe_plugin_tasks(values: dict[str, Any], study_directory: Path) -> dict[str, Any]:
    """Execute the plugins that `values` name, and return their tasks' schemas. A faulty plugin gives none."""
    with suppress(UserError):
        task_types, _ = register_tasks(tuple(map(str, get_value(values, ("plugins",), list))), study_directory)
        return _describe_tasks(task for task in task_types.values() if task not in BUILT_IN_TASKS)
    return {}


def describe_map_features(values: dict[str, Any], city: City) -> dict[str, Any]:
    """Return the city's geometry, and those routes and closed streets of `values` that fit it."""
    routes = parse_valid_routes(values, city)
    closing_tasks = {task.task_name for task in BUILT_IN_TASKS if "closed" in task.model_fields}
    return {
        "geometry": describe_city(city) | {"is_grid": city.grid is not None},
        "routes": [
            convert_to_json(metrics._asdict()) | {"points": list_points(city.trace_path(routes[metrics.route].path))}
            for metrics in compute_route_metrics(city, routes)
        ],
        "closures": [
            closure._asdict() | {"streets": list_closed_streets(values, city, closure.path)}
            for closure in list_closure_lists(values, closing_tasks)
        ],
    }


def describe_design(study: Study) -> dict[str, Any]:
    design = summarize_design(study, max_row_count=1)
    return {
        "minutes": design.minutes,
        "cycle": design.cycle,
        "warnings": design.warnings,
        "block_rows": [block.trials for block in study.settings.blocks],
    }
