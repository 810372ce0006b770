"""Warnings about the order of a study's tasks: a test of something never shown, and a shortcut trial without one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from cosmopolis.measures.strategy import has_shortcut
from cosmopolis.session.task import Task
from cosmopolis.study.loading import Study
from cosmopolis.study.trial import LEARNING_TASKS, Trial
from cosmopolis.study.walks import SCORED_WALKS, find_location, resolve_route
from cosmopolis.tasks.catalog import TaskCatalog
from cosmopolis.tasks.registry import BUILT_IN_TASKS
from cosmopolis.tasks.stimuli import select_landmarks
from cosmopolis.world.landmarks import list_route_sites
from cosmopolis.world.route import Route

_ROUTE_TESTS = ("reproduce", "retrace", "choose_turns", "go_to", "recall_direction", "order_landmarks")
_LANDMARK_LIST_TESTS = ("recognize", "recall_direction", "order_landmarks", "place_on_map")
_LOCATION_KEYS = {"point": ("target",), "jrd": ("standing", "facing", "target"), "estimate_distance": ("at", "target")}
_MAX_ITEMS_LISTED = 5


@dataclass
class _Exposure:
    """What a participant has been shown. A free walk counts as showing every landmark that stands."""

    study: Study
    streets: set[frozenset[int]] = field(default_factory=set)
    landmarks: set[str | None] = field(default_factory=lambda: {None})

    def add_task(self, task: Task, trial: Trial) -> None:
        name, route = task.task_name, self._find_route(task)
        layout = trial.memorization if name in (*LEARNING_TASKS, "explore") else trial.reproduction
        if name in ("explore", "go_to"):
            self.landmarks.update(layout)
        elif route and name in (*LEARNING_TASKS, *SCORED_WALKS):
            self.landmarks.update(layout[site] for site in list_route_sites(self.study.city, route))
        if route and name in LEARNING_TASKS:
            self.streets.update(map(frozenset, pairwise(route.path)))
        if name == "instructions":
            self.landmarks.add(dict(task)["picture"])

    def list_unshown_items(self, task: Task, trial: Trial) -> list[str]:
        """Return the route, or else the landmarks, that `task` tests and that have not been shown."""
        name, values, route = task.task_name, dict(task), self._find_route(task)
        if route and name in _ROUTE_TESTS and not self.streets.issuperset(map(frozenset, pairwise(route.path))):
            return [f"the route '{values['route']}'"]
        if name in _LANDMARK_LIST_TESTS:
            locations = select_landmarks(self.study, trial, values["route"], values["landmarks"])
        else:
            named = filter(None, map(values.get, _LOCATION_KEYS.get(name, ())))
            locations = [find_location(self.study, trial, value) for value in named]
            # The start of the trial's walk, and a location that `text` describes, are known without a landmark.
            is_described = values.get("text") and name != "jrd"
            start = None if trial.start is None else trial.origin
            locations = [location for location in locations if location.point != start and not is_described]
        return [f"'{location.landmark}'" for location in locations if location.landmark not in self.landmarks]

    def _find_route(self, task: Task) -> Route | None:
        name = dict(task).get("route")
        return resolve_route(self.study, self.study.city, name)[1] if name else None


def list_sequence_warnings(catalog: TaskCatalog, plans: Iterable[Sequence[Trial]]) -> list[str]:
    """Return one `key: message` line for each warning about `[[blocks]]`. `plans` has one plan for each group."""
    keys = {block.name: f"blocks[{number}]" for number, block in enumerate(catalog.study.settings.blocks, 1)}
    items_by_warning: dict[str, dict[str, None]] = defaultdict(dict)
    for plan in plans:
        trials = [trial for trial in plan if trial.block in keys]
        for trial, warning, item in (*_find_unshown_items(catalog, trials), *_find_missing_shortcuts(trials)):
            items_by_warning[f"{keys[trial.block]}.{warning}"][item] = None
    return [warning.format(_format_items(sorted(items))) for warning, items in items_by_warning.items()]


def _find_unshown_items(catalog: TaskCatalog, trials: Sequence[Trial]) -> Iterator[tuple[Trial, str, str]]:
    exposure = _Exposure(catalog.study)
    for trial in trials:
        for index, task in enumerate(map(catalog.create_task, trial.tasks), 1):
            if type(task) not in BUILT_IN_TASKS:
                return  # A plugin can show anything.
            for item in exposure.list_unshown_items(task, trial):
                yield trial, f"tasks[{index}]: '{task.task_name}' tests {{}}, which no earlier task shows.", item
            exposure.add_task(task, trial)


def _find_missing_shortcuts(trials: Sequence[Trial]) -> Iterator[tuple[Trial, str, str]]:
    for trial in trials:
        city, route, start, goal = trial.city, trial.reference_route, trial.start or 0, trial.goal or 0
        # With closed streets the trial is a detour, which is not meant to be shorter than the route.
        if route and city.streets == city.open_graph.streets and not has_shortcut(city, route, start, goal):
            message = "no way is shorter than the learned route, in either direction, from {}. Such a trial cannot "
            message += "show a shortcut, and lowers the solution index."
            yield trial, f"tasks[{trial.walk_index}]: {message}", f"{city.names[start]} to {city.names[goal]}"


def _format_items(items: Sequence[str]) -> str:
    remainder = len(items) - _MAX_ITEMS_LISTED
    return ", ".join(items[:_MAX_ITEMS_LISTED]) + f" and {remainder} more" * (remainder > 0)
