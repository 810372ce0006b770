"""Checks that involve several keys of study.toml, or the city. The caller sets each problem's file."""

import re
from collections.abc import Iterable, Iterator

from cosmopolis.errors import Problem, UserError, collect_errors, suggest
from cosmopolis.labels import normalize_label
from cosmopolis.study.blocks import COUNTERBALANCED, MAX_TRIALS
from cosmopolis.study.landmarks import find_label_problems
from cosmopolis.study.maze import MAX_MAZE_TRIALS, Maze, MazeBlock
from cosmopolis.study.phase_settings import SICKNESS
from cosmopolis.study.settings import Settings
from cosmopolis.study.text import PLACEHOLDERS, Text
from cosmopolis.study.walks import close_corridors
from cosmopolis.world.city import City
from cosmopolis.world.route import Route, parse_route

_RESERVED_COLUMNS = (
    "participant", "source", "group", "sitting", "sittings", "row", "trial", "attempt", "condition", "route", SICKNESS,
)  # fmt: skip

type Findings = Iterator[tuple[str, str]]
"""The dotted key and the message of each problem."""


def parse_routes(settings: Settings, city: City, problems: list[Problem]) -> dict[str, Route]:
    """Return the routes that can be parsed. The errors of the others are appended to `problems`."""
    routes = {}
    for name, text in settings.routes.items():
        with collect_errors(problems, f"routes.{name}"):
            route = routes[name] = parse_route(city, text)
            if settings.end == "arrival" and not settings.blocks and route.path[-1] in route.path[:-1]:
                raise UserError('it reaches its goal before its end, so end = "arrival" would cut it short.')
    return routes


def find_settings_problems(settings: Settings, city: City) -> list[Problem]:
    findings = [
        *_check_landmarks(settings, city),
        *_check_schedule(settings),
        *_check_names(settings),
        *_check_placeholders(settings),
        *(_check_maze(settings.maze, city) if settings.maze else ()),
    ]
    return [Problem("", key, message) for key, message in findings]


def _find_duplicates(names: Iterable[str]) -> list[str]:
    """Return each name that equals an earlier one as a label."""
    first_indices: dict[str, int] = {}
    return [name for i, name in enumerate(names) if first_indices.setdefault(normalize_label(name), i) != i]


def _check_intersections(key: str, names: Iterable[str], city: City) -> Findings:
    for name in names:
        try:
            city.get_node_index(name)
        except UserError as error:
            yield key, str(error)


def _check_landmarks(settings: Settings, city: City) -> Findings:
    for name, condition in settings.conditions.items():
        key = f"conditions.{name}"
        swapped = [intersection for pair in condition.swap for intersection in pair]
        changed = [*condition.remove, *swapped, *(target for _, target in condition.duplicate)]
        if changed and "reproduction" not in condition.landmarks:
            yield key, 'it changes landmarks for reproduction, so its landmarks need "reproduction".'
        for intersection in _find_duplicates(changed):
            yield key, f"the landmark at {intersection} is changed twice."
        yield from _check_intersections(f"{key}.remove", condition.remove, city)
        yield from _check_intersections(f"{key}.swap", swapped, city)
        yield from _check_intersections(f"{key}.duplicate", (n for pair in condition.duplicate for n in pair), city)
    landmarks = settings.landmarks
    for intersection in _find_duplicates([*(" ".join(key.split()) for key in landmarks.place), *landmarks.bare]):
        yield "landmarks", f"{intersection} is named twice in place and bare."
    yield from find_label_problems(landmarks)
    yield from _check_intersections("landmarks.bare", landmarks.bare, city)


def _check_schedule(settings: Settings) -> Findings:
    schedule, route_count = settings.schedule, len(settings.routes)
    if settings.maze and (settings.routes or settings.conditions):
        yield "maze", "a maze study has no [routes] or [conditions]."
    is_scheduled = not settings.blocks or any(block.trials == COUNTERBALANCED for block in settings.blocks)
    if is_scheduled and schedule.routes == "split" and route_count % schedule.sittings:
        yield (
            "schedule.sittings",
            f"{route_count} routes cannot be split evenly over {schedule.sittings} sittings. "
            'Add routes, or set schedule.routes = "all".',
        )
    trial_count = route_count * schedule.repetitions * (schedule.sittings if schedule.routes == "all" else 1)
    if trial_count > MAX_TRIALS:
        yield "schedule", f"a participant can have at most {MAX_TRIALS} trials, got {trial_count}."
    if schedule.order == "surprise" and sorted(c.is_probe for c in settings.conditions.values()) != [False, True]:
        yield "schedule.order", '"surprise" needs two conditions, one of them with landmarks = ["memorization"].'


def _check_names(settings: Settings) -> Findings:
    names_by_key: dict[str, list[str]] = {
        "routes": list(settings.routes),
        "conditions": list(settings.conditions),
        "blocks": [block.name for block in settings.blocks],
        "groups": list(settings.groups),
        "questions": [question.name for question in settings.questions],
        "questionnaires": [questionnaire.scale for questionnaire in settings.questionnaires],
        "intake": [field.name for field in settings.intake],
        "maze.starts": list(settings.maze.starts) if settings.maze else [],
    }
    for key, names in names_by_key.items():
        for name in _find_duplicates(names):
            yield key, f"'{name}' is used twice."
        if not all(map(str.strip, names)):
            yield key, "a name is empty."
    for key in ("questions", "intake"):
        for name in names_by_key[key]:
            if name.lower() in _RESERVED_COLUMNS:
                yield key, f"'{name}' is already a column of the tables; choose another name."


def _check_placeholders(settings: Settings) -> Findings:
    for key, text in settings.text:
        for name in re.findall(r"{(\w+)}", text or ""):
            if name not in PLACEHOLDERS and f"{{{name}}}" not in (Text.model_fields[key].default or ""):
                yield f"text.{key}", f"{{{name}}} is not a placeholder. {suggest(name, PLACEHOLDERS)}"


def _check_maze(maze: Maze, city: City) -> Findings:
    unknown_intersections = list(_check_intersections("maze.goal", [maze.goal], city))
    for name, start in maze.starts.items():
        unknown_intersections += _check_intersections(f"maze.starts.{name}.at", [start.at], city)
    yield from unknown_intersections
    for number, block in enumerate(maze.blocks, 1):
        for key, message in _check_maze_block(maze, block, city, check_distances=not unknown_intersections):
            yield f"maze.blocks[{number}].{key}", message
    if (trial_count := sum(block.size for block in maze.blocks)) > MAX_MAZE_TRIALS:
        yield "maze.blocks", f"a participant can have at most {MAX_MAZE_TRIALS} trials, got {trial_count}."


def _check_maze_block(maze: Maze, block: MazeBlock, city: City, check_distances: bool) -> Findings:
    if block.criterion and block.criterion.in_a_row > block.size:
        yield "criterion", f"{block.criterion.in_a_row} in a row cannot happen in {block.size} trials. Raise 'trials'."
    try:
        city = close_corridors(city, block.closed)
    except UserError as error:
        yield "closed", str(error)
    for start_name in block.starts:
        try:
            start = maze.starts[maze.resolve_start_name(start_name)]
        except UserError as error:
            yield "starts", str(error)
            continue
        if not check_distances:
            continue
        distance = city.get_distances_to(city.get_node_index(maze.goal))[city.get_node_index(start.at)]
        if distance == 0:
            yield "starts", f"{start_name} is on the goal."
        elif distance == float("inf"):
            yield "closed", f"no path is left from {start_name} to the goal."
