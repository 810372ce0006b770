"""The trials of each participant, in order."""

from cosmopolis.errors import Problem, UserError
from cosmopolis.study.compilation import compile_route_block, compile_study
from cosmopolis.study.loading import STUDY_FILE_NAME, Study
from cosmopolis.study.ordering import PlannedRow, count_cycle_rows, order_rows
from cosmopolis.study.trial import Trial
from cosmopolis.study.trial_building import build_trial


def count_rows(study: Study) -> int:
    """Return the length of a full counterbalancing cycle, in participants of one group."""
    return count_cycle_rows(study.settings)


def require_trials(study: Study) -> None:
    """Raise UserError if the study has no trials to run, which is valid for one that only imports tracks."""
    if not compile_study(study.settings).blocks:
        message = 'there is nothing to run. Add a route, such as east = "A1 A2 C2".'
        raise UserError(Problem(STUDY_FILE_NAME, "routes", message))


def plan_trials(study: Study, row: int, group: str = "") -> list[Trial]:
    """Return the trials of all sittings for the 1-based counterbalancing `row` of `group`, by default the first."""
    require_trials(study)
    rows = order_rows(study.settings, row, group or next(iter(study.settings.groups), ""))
    return [build_trial(study, planned_row, number) for number, planned_row in enumerate(rows, 1)]


def plan_route_trial(study: Study, route_name: str, condition: str, number: int = 1, sitting: int = 1) -> Trial:
    """Return the trial in which a route is watched and reproduced in a condition."""
    values = {"route": route_name, "condition": condition}
    return build_trial(study, PlannedRow(compile_route_block(study.settings), values, sitting), number)
