"""The specification of one planned trial, shared by sessions, measures and navigators."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, starmap
from math import dist
from typing import Any, Literal, NamedTuple

from cosmopolis.study.criterion import Criterion
from cosmopolis.world.city import CLOSED, City, Point
from cosmopolis.world.landmarks import Layout
from cosmopolis.world.polyline import measure_polyline
from cosmopolis.world.route import Route

CHOICE_TASK = "choose_turns"
"""The scored walk in which the participant is carried, and whose decisions are responses."""
LEARNING_TASKS = ("watch", "follow")
"""The tasks that show the route in their parameter `route`. Each counts as one viewing."""


class TaskSpec(NamedTuple):
    """A task of a trial as plain data."""

    name: str
    parameters: dict[str, Any]
    """JSON values, as the study gives them. Defaults are not filled in."""


@dataclass(frozen=True)
class Trial:
    """A list of tasks. The fields from `city` to `time_limit` describe its one scored walk, if it has one."""

    number: int
    """1-based, and continuous across sittings."""
    route_name: str
    """In a maze, the name of the start. Empty if the trial has no route."""
    condition: str
    city: City
    """The city of the scored walk, without its closed streets."""
    route: Route | None
    """The route to be walked; None for a walk to a goal."""
    start: int | None
    """None without a scored walk, and for an imported track without a route."""
    heading: float
    goal: int | None
    """For a point goal, its nearest intersection."""
    memorization: Layout = field(repr=False)
    reproduction: Layout = field(repr=False)
    viewings: int = 0
    end: Literal["button", "arrival", "time"] = "button"
    time_limit: float | None = None
    sitting: int = 1
    practice: bool = False
    goal_point: Point | None = None
    """Only for a goal that is not an intersection."""
    goal_radius: float | None = None
    """The distance from the goal in metres that counts as arrival, if the study sets one."""
    start_point: Point | None = None
    """Only for a start that is not an intersection."""
    reference_route: Route | None = None
    """The learned route against which a walk to a goal is classified."""
    task: str = "reproduce"
    """The name of the scored walk, or an empty string if there is none."""
    block: str = ""
    repetition: int = 1
    """The 1-based pass through the block's rows in this sitting."""
    factors: dict[str, Any] = field(default_factory=dict, compare=False)
    """The columns of the trial's row, except `condition`."""
    tasks: tuple[TaskSpec, ...] = field(default=(), compare=False, repr=False)
    criterion: Criterion | None = None
    max_attempts: int = 1
    """If it exceeds 1, this trial is repeated until `criterion` is met. Otherwise `criterion` ends the block."""

    @property
    def origin(self) -> Point:
        """The start's coordinates."""
        return self.start_point or self.city.points[self.start or 0]

    @property
    def target(self) -> Point:
        """The goal's coordinates. It requires that `goal` is not None."""
        assert self.goal is not None
        return self.goal_point or self.city.points[self.goal]

    @property
    def rewarded(self) -> bool:
        return self.condition != "habituation"

    @property
    def is_probe(self) -> bool:
        return self.route is not None and any(self.memorization) and not any(self.reproduction)

    @property
    def is_loop(self) -> bool:
        """Whether the route ends at its start."""
        return self.route is not None and self.route.path[0] == self.route.path[-1]

    @property
    def walk_index(self) -> int | None:
        """The 1-based index of the scored walk in `tasks`."""
        return next((index for index, spec in enumerate(self.tasks, 1) if spec.name == self.task), None)

    @property
    def shown_routes(self) -> list[str]:
        """The name of the route of each task that shows one."""
        return [spec.parameters["route"] for spec in self.tasks if spec.name in LEARNING_TASKS]

    @property
    def arrival_radius(self) -> float | None:
        """The distance from the goal in metres that counts as arrival, or None if its junction area does."""
        is_point_goal = self.goal_point or self.city.is_arena
        return self.goal_radius or (self.city.street_width if is_point_goal else None)

    def is_at_goal(self, x: float, y: float) -> bool:
        if self.goal is None:
            return False
        if radius := self.arrival_radius:
            return dist((x, y), self.target) <= radius
        return self.city.find_junction_node(x, y) == self.goal

    def is_criterion_walk(self, path: Sequence[int]) -> bool:
        """Return whether a scored walk through the intersections `path` is a success by `criterion`."""
        if self.goal is None or self.criterion is None or self.task == CHOICE_TASK:
            return True
        if self.route:
            return tuple(path) == self.route.path
        if not path or path[-1] != self.goal or CLOSED in starmap(self.city.get_exit, pairwise(path)):
            return False
        shortest_length = self.city.get_distances_to(self.goal)[path[0]]
        return not shortest_length or self.criterion.accepts_length(
            self.city.compute_path_length(path) / shortest_length
        )

    def is_criterion_search(self, is_at_goal: bool, path_length: float) -> bool:
        """Return whether a scored walk of `path_length` metres in an arena is a success by `criterion`."""
        if self.criterion is None:
            return True
        shortest_length = measure_polyline(self.city.geometry.find_walkable_path(self.origin, self.target))[-1]
        return is_at_goal and self.criterion.accepts_length(path_length / shortest_length)

    def is_needed(self, results: Iterable[tuple[Trial, bool]]) -> bool:
        """Return False if the block's criterion was met before this trial.

        `results` has each completed trial, in order, and whether it was a success.
        """
        successes = (success for trial, success in results if trial.block == self.block and trial.number < self.number)
        return not (self.criterion and self.criterion.is_met(successes))
