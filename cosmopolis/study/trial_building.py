"""Build a `Trial` from a row of a block: its tasks, its landmarks, and the geometry of its scored walk."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from cosmopolis.errors import Problem, UserError, collect_errors, match_name
from cosmopolis.study.blocks import resolve_task
from cosmopolis.study.ordering import PlannedRow
from cosmopolis.study.settings import DEFAULT_CONDITION, Condition
from cosmopolis.study.trial import LEARNING_TASKS, TaskSpec, Trial
from cosmopolis.study.walks import SCORED_WALKS, add_scored_walk, resolve_route
from cosmopolis.world.city import City
from cosmopolis.world.landmarks import Layout, make_empty_layout
from cosmopolis.world.street_map import build_city

if TYPE_CHECKING:
    from cosmopolis.study.loading import Study

_ROUTE_TASKS = (*SCORED_WALKS, "recognize", "recall_direction", "order_landmarks", "place_on_map")
"""The tasks whose optional `route` selects the trial's landmarks."""


def build_trial(study: Study, row: PlannedRow, number: int) -> Trial:
    """Return the trial for `row`. The key of each problem in a UserError is relative to the block."""
    block = row.block
    city = _select_practice_town(study) if block.in_practice_town else study.city
    tasks = _resolve_tasks(study, city, row)
    walks = [spec for spec in tasks if spec.name in SCORED_WALKS]
    if len(walks) > 1:
        message = f"a trial has at most one scored walk, got {' and '.join(spec.name for spec in walks)}."
        raise UserError(Problem("", "tasks", f"{message} Make each a trial of its own."))
    # The route of the scored walk names the trial, or else the first route that any task has.
    route_names = (str(spec.parameters["route"]) for spec in (*walks, *tasks) if "route" in spec.parameters)
    route_name = next(route_names, "") if block.has_factors else row.values["route"]
    if block.in_practice_town:
        condition, layouts = row.values["condition"], (make_empty_layout(city),) * 2
    else:
        condition, rules = _resolve_condition(study, str(row.values.get("condition", "")))
        layouts = _apply_condition(city, study.layouts.get(route_name, study.layouts[""]), rules)
    trial = Trial(
        *(number, route_name, condition, city, None, None, 0.0, None, *layouts),
        sitting=row.sitting,
        **list_plan_fields(row, tasks),
    )
    trial = replace(trial, viewings=trial.shown_routes.count(route_name))
    if not walks:
        return trial
    problems: list[Problem] = []
    with collect_errors(problems, f"tasks[{trial.walk_index}]"):
        return add_scored_walk(study, trial, walks[0])
    raise UserError(*problems)


def list_plan_fields(row: PlannedRow, tasks: tuple[TaskSpec, ...]) -> dict[str, Any]:
    """Return the fields of a `Trial` that follow from its row and its `tasks`, whatever the city."""
    block = row.block
    return {
        "block": block.name,
        "repetition": row.repetition,
        "practice": block.practice,
        "factors": {name: value for name, value in row.values.items() if block.has_factors and name != "condition"},
        "tasks": tasks,
        "task": next((spec.name for spec in tasks if spec.name in SCORED_WALKS), ""),
        "criterion": block.criterion,
        "max_attempts": block.max_attempts,
    }


def _resolve_tasks(study: Study, city: City, row: PlannedRow) -> tuple[TaskSpec, ...]:
    """Fill in the row's values, and give each route the study's spelling."""
    problems: list[Problem] = []
    tasks = []
    for index, template in enumerate(row.block.tasks, 1):
        with collect_errors(problems, f"tasks[{index}]"):
            tasks.append(spec := resolve_task(template, row.values))
            if spec.name in LEARNING_TASKS or (spec.name in _ROUTE_TASKS and "route" in spec.parameters):
                with collect_errors(problems, f"tasks[{index}].route"):
                    spec.parameters["route"] = resolve_route(study, city, spec.parameters.get("route"))[0]
    if problems:
        raise UserError(*problems)
    return tuple(tasks)


def _resolve_condition(study: Study, name: str) -> tuple[str, Condition]:
    """Return the condition's name and rules. A study without `[conditions]` may use any name as a label."""
    conditions = study.settings.conditions
    if not name.strip():
        default_rules = conditions.get(DEFAULT_CONDITION, None if study.settings.blocks else Condition())
        return DEFAULT_CONDITION if default_rules == Condition() else "", Condition()
    if not conditions:
        return name, Condition()
    problems: list[Problem] = []
    with collect_errors(problems, "trials"):
        name = match_name(name, conditions, f"there is no condition '{name}' in [conditions].")
        return name, conditions[name]
    raise UserError(*problems)


def _apply_condition(city: City, layout: Layout, rules: Condition) -> tuple[Layout, Layout]:
    """Return the layouts for memorization and for reproduction."""
    changed_layout = list(layout)
    for source, target in (*rules.swap, *((b, a) for a, b in rules.swap), *rules.duplicate):
        changed_layout[city.get_node_index(target)] = layout[city.get_node_index(source)]
    for intersection in rules.remove:
        changed_layout[city.get_node_index(intersection)] = None
    return (
        layout if "memorization" in rules.landmarks else make_empty_layout(city),
        tuple(changed_layout) if "reproduction" in rules.landmarks else make_empty_layout(city),
    )


def _select_practice_town(study: Study) -> City:
    town = _build_practice_town(study.settings.seed + 1)
    return _build_practice_town(town.seed + 1) if study.is_study_city(town) else town


@lru_cache(maxsize=4)
def _build_practice_town(seed: int) -> City:
    return build_city(7.0, (0, 16, 32), (0, 16, 32), seed=seed)
