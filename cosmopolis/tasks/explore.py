"""The task `explore`."""

from collections import Counter
from collections.abc import Iterator
from math import dist

from pydantic import Field

from cosmopolis.errors import Problem, UserError
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import Task
from cosmopolis.study.loading import Study
from cosmopolis.study.locations import Location, LocationValue
from cosmopolis.study.task_declaration import Column, Figure, Score
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import FreeWalk, find_location, locate_walkable
from cosmopolis.tasks.arena_simulation import draw_point, simulate_open_walk
from cosmopolis.tasks.walking import Instructions, estimate_walk_duration, run_walk, simulate_path
from cosmopolis.world.city import CLOSED

_MAX_PICTURES = 12
_SEARCH_LENGTH_RATIO = 2.0


class Explore(FreeWalk, Task):
    """Walks freely, for a time or until every target is found."""

    task_name = "explore"
    columns = {  # noqa: RUF012
        "target": Column("text", "", "The intersection or coordinates of a target that was found."),
        "landmark": Column("text", "", "The target's landmark."),
        "rank": Column("integer", "", "The order in which it was found, from 1."),
        "found_time": Column("number", "s", "Active time from the start of the walk."),
    }
    scores = (Score("found_time", "mean", ("found_time",), "s", "The mean `found_time` of the targets found."),)
    figure = Figure("distribution", ("found_time", "landmark"))

    targets: tuple[LocationValue, ...] = Field(
        (),
        max_length=_MAX_PICTURES,
        description="Up to 12 locations to be found, whose landmarks the instruction shows. The walk ends when the "
        "participant has been within half a street width of each.",
    )
    text: Instructions = None

    def list_text_keys(self, trial: Trial) -> list[str]:
        return ["explore_targets" if self.targets else "explore"] * (self.text is None)

    def check_parameters(self, study: Study, trial: Trial) -> None:
        if not (self.targets or trial.time_limit):
            raise UserError("it would never end. Give it a 'time_limit' or 'targets'.")
        for target in (locate_walkable(study, trial, value) for value in self.targets):
            if not trial.city.is_arena and trial.city.get_distances_to(target.node)[trial.start or 0] == float("inf"):
                raise UserError(Problem("", "targets", f"no open path leads from the start to {target.name}."))

    def run(self, context: TaskContext) -> Phase[None]:
        trial, texts, walker = context.trial, context.settings.text, context.walker
        remaining = self._list_remaining_targets(context)

        def find_end_reason() -> str:
            for target in tuple(remaining):
                is_inside = target.point == trial.city.points[target.node] and context.visits[-1:] == [target.node]
                if is_inside or dist(target.point, (walker.x, walker.y)) <= trial.city.street_width / 2:
                    remaining.remove(target)
                    context.goal, rank = target.point, len(context.responses) + 1
                    context.record_response(
                        target=target.name, landmark=target.landmark, rank=rank, found_time=context.phase_time
                    )
            return "arrival" if self.targets and not remaining else ""

        default_text = texts.explore_targets if self.targets else texts.explore
        pictures = context.list_pictures(*self.targets)
        yield from context.show_instructions(default_text if self.text is None else self.text, pictures=pictures)
        yield from context.enter_scene(trial.origin, trial.heading, trial.memorization)
        yield from run_walk(context, find_end_reason, trial.time_limit)

    def _list_remaining_targets(self, context: TaskContext) -> list[Location]:
        found_names = {row["target"] for row in context.responses}
        return [
            target
            for target in dict.fromkeys(map(context.find_location, self.targets))
            if target.name not in found_names
        ]

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        """Head for the nearest remaining target. Without one, or after a lapse, take the least visited street."""
        city, node = context.trial.city, context.trial.start or 0
        visit_counts = Counter([node])
        while True:
            targets = self._list_remaining_targets(context)
            if city.is_arena:
                point = targets[0].point if targets and not autopilot.draw_lapse() else draw_point(city, autopilot.rng)
                yield from simulate_open_walk(context, autopilot, point)
                continue
            target = min(targets, key=lambda target: city.get_distances_to(target.node)[node], default=None)
            neighbours = [int(other) for other in autopilot.rng.permutation(city.neighbours[node]) if other != CLOSED]
            if target and target.node == node:
                yield from autopilot.walk_through([target.point, city.points[node]], city.street_width / 4)
            elif neighbours:
                is_directed = target and not autopilot.draw_lapse()
                path = city.find_shortest_path(node, target.node)[:2] if target and is_directed else None
                path = path or (node, min(neighbours, key=visit_counts.__getitem__))
                yield from simulate_path(autopilot, city, path)
                node = path[-1]
                visit_counts[node] += 1
            yield Action()

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        city, targets = trial.city, [find_location(study, trial, value) for value in self.targets]
        length = _SEARCH_LENGTH_RATIO * sum(
            dist(trial.origin, target.point) if city.is_arena else city.get_distances_to(target.node)[trial.start or 0]
            for target in targets
        )
        lengths = [float(length)] * bool(self.targets) + [(trial.time_limit or float("inf")) * study.settings.speed]
        return estimate_walk_duration(study.settings, min(lengths))
