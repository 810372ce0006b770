"""The snapshot of header, study and schedule in a recording, which makes it independent of other files.

Stored JSON is validated when it is read. The readers raise ValueError or LookupError if it does not fit.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, lru_cache
from typing import Any

from pydantic import TypeAdapter

from cosmopolis.recording import format_1
from cosmopolis.recording.city_json import decode_city, encode_city
from cosmopolis.recording.schema import Header
from cosmopolis.study.criterion import Criterion
from cosmopolis.study.loading import Study
from cosmopolis.study.settings import Settings
from cosmopolis.study.trial import TaskSpec, Trial
from cosmopolis.world.city import City
from cosmopolis.world.landmarks import Layout
from cosmopolis.world.route import Route

_PLAN_FIELDS = ("block", "repetition", "factors", "task", "max_attempts", "goal_radius")


def write_snapshot(database: sqlite3.Connection, header: Header, study: Study, trials: Sequence[Trial]) -> None:
    """Store every setting with its default filled in, so that a later change of a default changes no result."""
    values = asdict(header) | {"study": study.settings.model_dump(mode="json")}
    rows = [(key, json.dumps(value, ensure_ascii=False)) for key, value in values.items()]
    database.executemany("INSERT INTO header VALUES (?, ?)", rows)
    database.executemany("INSERT INTO files VALUES (?, ?)", study.files.items())

    city_ids = {study.city: 0}
    layout_ids: dict[tuple[City, Layout], int] = {}
    for trial in trials:
        names = trial.city.names
        row = (
            *(trial.number, trial.sitting, trial.route_name, trial.condition),
            city_ids.setdefault(trial.city, len(city_ids)),
            " ".join(names[node] for node in trial.route.path) if trial.route else None,
            None if trial.start is None else names[trial.start],
            trial.heading,
            None if trial.goal is None else names[trial.goal],
            *(trial.goal_point or (None, None)),
            layout_ids.setdefault((trial.city, trial.memorization), len(layout_ids)),
            layout_ids.setdefault((trial.city, trial.reproduction), len(layout_ids)),
            *(trial.viewings, trial.end, trial.time_limit, trial.practice, _encode_plan(trial)),
        )
        database.execute(f"INSERT INTO schedule VALUES ({', '.join('?' * len(row))})", row)
    descriptions = [(city_id, encode_city(city)) for city, city_id in city_ids.items()]
    database.executemany("INSERT INTO cities VALUES (?, ?)", descriptions)
    for (city, layout), layout_id in layout_ids.items():
        landmark_rows = [(layout_id, node, name) for node, name in zip(city.site_names, layout, strict=True) if name]
        database.executemany("INSERT INTO landmarks VALUES (?, ?, ?)", landmark_rows)


def _encode_plan(trial: Trial) -> str:
    """Return the fields of `trial` that have no column of their own, as JSON."""
    values = {name: getattr(trial, name) for name in _PLAN_FIELDS} | {
        "tasks": [{"task": spec.name, **spec.parameters} for spec in trial.tasks],
        "criterion": trial.criterion and trial.criterion.model_dump(),
        "start_point": trial.start_point,
        "reference_route": trial.reference_route and [trial.city.names[node] for node in trial.reference_route.path],
    }
    return json.dumps(values, ensure_ascii=False)


def _decode_plan(text: str, city: City) -> dict[str, Any]:
    values = json.loads(text)
    return {name: values[name] for name in _PLAN_FIELDS} | {
        "tasks": tuple(TaskSpec(parameters.pop("task"), parameters) for parameters in values["tasks"]),
        "criterion": values["criterion"] and Criterion(**values["criterion"]),
        "start_point": values["start_point"] and tuple(values["start_point"]),
        "reference_route": _decode_route(city, values["reference_route"] or ()),
    }


def _decode_route(city: City, names: Sequence[str]) -> Route | None:
    return Route.from_path(city, tuple(map(city.get_node_index, names))) if names else None


@lru_cache(maxsize=16)
def _decode_settings(text: str) -> Settings:
    return Settings.model_validate(json.loads(text))


@cache
def _get_header_adapter() -> TypeAdapter[Header]:
    return TypeAdapter(Header)


def read_stored_header(database: sqlite3.Connection) -> Header:
    """Return the header. Keys that `Header` does not have are ignored."""
    rows = database.execute("SELECT key, value FROM header WHERE key != 'study'")
    values = {key: json.loads(value) for key, value in rows}
    if format_1.is_format_1(database):
        values = format_1.convert_header(database, values)
    # An absent identity must not be replaced by the random default.
    return _get_header_adapter().validate_python({"identity": None} | values)


def read_stored_settings(database: sqlite3.Connection) -> Settings:
    return _decode_settings(dict(database.execute("SELECT key, value FROM header WHERE key = 'study'"))["study"])


def read_stored_cities(database: sqlite3.Connection) -> list[City]:
    """Return the cities by their ID. The study's main city has ID 0."""
    return [decode_city(text) for (text,) in database.execute("SELECT description FROM cities ORDER BY city")]


def read_stored_trials(database: sqlite3.Connection, cities: Sequence[City]) -> dict[int, Trial]:
    """Return the participant's schedule by trial number."""
    layouts: dict[int, dict[str, str]] = defaultdict(dict)
    for layout_id, node_name, landmark in database.execute("SELECT layout, intersection, landmark FROM landmarks"):
        layouts[layout_id][node_name] = landmark
    cursor = database.cursor()
    cursor.row_factory = sqlite3.Row  # type: ignore[assignment]
    trials = {}
    cursor.execute("SELECT * FROM schedule ORDER BY trial")
    has_plans = any(column[0] == "plan" for column in cursor.description)
    for row in cursor:
        city = cities[row["city"]]
        trials[row["trial"]] = Trial(
            number=row["trial"],
            route_name=row["route"],
            condition=row["condition"],
            city=city,
            route=_decode_route(city, (row["path"] or "").split()),
            start=city.get_node_index(row["start"]) if row["start"] else None,
            heading=row["heading"],
            goal=city.get_node_index(row["goal"]) if row["goal"] else None,
            memorization=tuple(map(layouts[row["memorization_layout"]].get, city.site_names)),
            reproduction=tuple(map(layouts[row["reproduction_layout"]].get, city.site_names)),
            viewings=row["viewings"],
            end=row["ending"],
            time_limit=row["time_limit"],
            sitting=row["sitting"],
            practice=bool(row["practice"]),
            goal_point=None if row["goal_x"] is None else (row["goal_x"], row["goal_y"]),
            **(_decode_plan(row["plan"], city) if has_plans else {}),
        )
    if has_plans:
        return trials
    return format_1.add_plans(trials, read_stored_settings(database), read_stored_header(database))
