"""The summary of a study's design that `check_study` returns."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from cosmopolis.study.design_warnings import list_design_warnings
from cosmopolis.study.loading import (
    Study,
)
from cosmopolis.study.schedule import count_rows, plan_trials
from cosmopolis.tasks.catalog import load_tasks
from cosmopolis.tasks.sequence_warnings import list_sequence_warnings
from cosmopolis.world import route_design

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

MAX_ROWS_LISTED = 200


@dataclass(frozen=True)
class Design:
    """A valid study with a summary of its design."""

    study: Study
    cycle: int
    """The number of participants in one group that completes the counterbalancing."""
    minutes: list[float]
    """The estimated duration of each sitting, for the group in which it is longest."""
    routes: DataFrame
    schedule: DataFrame
    """One row for each counterbalancing row and trial. With `[[blocks]]` it also has `group`, `block` and `tasks`."""
    warnings: list[str]
    """Settings that are valid but probably unintended."""

    @property
    def intersections(self) -> DataFrame:
        """One row for each intersection: `name`, and `x` and `y` in metres."""
        return self._tabulate_city()["intersections"]

    @property
    def streets(self) -> DataFrame:
        """One row for each street: `from`, `to`, and `length` and `width` in metres."""
        return self._tabulate_city()["streets"]

    def _tabulate_city(self) -> dict[str, DataFrame]:
        from cosmopolis.measures.city_tables import tabulate_city

        return tabulate_city(self.study.city)

    def draw_map(self) -> Figure:
        """Return a matplotlib figure of the city with its routes, or of the maze."""
        from cosmopolis.report.maze.layout import draw_maze_map
        from cosmopolis.report.study_map import draw_study_map

        return (draw_maze_map if self.study.settings.maze else draw_study_map)(self.study)


def summarize_design(study: Study, max_row_count: int = MAX_ROWS_LISTED) -> Design:
    import pandas as pd

    cycle, settings, catalog = count_rows(study), study.settings, load_tasks(study)
    row_count = min(cycle, max_row_count) if study.routes or settings.maze or settings.blocks else 0
    groups = settings.groups if any(block.groups for block in settings.blocks) else ("",)
    plans = {(group, row): plan_trials(study, row, group) for group in groups for row in range(1, row_count + 1)}
    schedule = pd.DataFrame(
        [
            (row, t.sitting, t.number, t.route_name, t.condition, group, t.block, " ".join(s.name for s in t.tasks))
            for (group, row), trials in plans.items()
            for t in trials
        ],
        columns=["row", "sitting", "trial", "route", "condition", "group", "block", "tasks"],
    ).iloc[:, : None if settings.blocks else 5]
    routes = pd.DataFrame(
        route_design.compute_route_metrics(study.city, study.routes), columns=route_design.RouteMetrics._fields
    )
    first_plan = next(iter(plans.values()), [])
    warnings = list_design_warnings(study, first_plan, catalog.text_keys)
    warnings += list_sequence_warnings(catalog, (plans.get((group, 1), []) for group in groups))
    walked_routes = {trial.route_name for trial in first_plan if trial.task in ("reproduce", "retrace")}
    reproduced = walked_routes if settings.blocks else study.routes
    if direct_routes := routes.route[(routes.detour < 1.001) & routes.route.isin(list(reproduced))].tolist():
        warnings.append(
            f"routes: no detour in {', '.join(direct_routes)}. There, remembering the route looks like heading for "
            "the goal."
        )
    group_minutes = (catalog.estimate_minutes(plans.get((group, 1), [])) for group in groups)
    minutes = [max(values) for values in zip_longest(*group_minutes, fillvalue=0.0)]
    return Design(study, cycle, minutes, routes, schedule, warnings)
