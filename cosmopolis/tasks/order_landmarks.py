"""The task `order_landmarks`."""

from cosmopolis.errors import Problem, UserError
from cosmopolis.session.autopilot import Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import PANEL_DURATION
from cosmopolis.study.loading import Study
from cosmopolis.study.locations import Location
from cosmopolis.study.task_declaration import Column, Figure, Score
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import RouteName
from cosmopolis.tasks.choice import ACCURACY_SCORE, CORRECT_COLUMN
from cosmopolis.tasks.controls.ranking import MAX_RANKED_COUNT, Ranking
from cosmopolis.tasks.responding import (
    RESPONSE_TIME_COLUMN,
    RESPONSE_TIME_SCORE,
    STICK_KEYS,
    PanelTask,
    collect_response,
    make_panel,
    record_rows,
)
from cosmopolis.tasks.stimuli import (
    LandmarkList,
    check_landmark_count,
    list_route_landmarks,
    make_picture,
    select_landmarks,
)

_ITEM_DURATION = 6.0
_RANKS = ("correct_rank", "response_rank")


class OrderLandmarks(PanelTask):
    """Puts a route's landmarks in the order in which it passes them."""

    task_name = "order_landmarks"
    columns = {  # noqa: RUF012
        "landmark": Column("text", "", "The landmark."),
        "correct_rank": Column("integer", "", "Its 1-based position along the route, among those that were shown."),
        "response_rank": Column("integer", "", "The position that the participant gave it."),
        "correct": CORRECT_COLUMN,
        "response_time": RESPONSE_TIME_COLUMN,
    }
    scores = (
        Score("kendall_tau", "kendall_tau", _RANKS, "", "Kendall's τ between the given and the correct order."),
        ACCURACY_SCORE,
        RESPONSE_TIME_SCORE,
    )
    figure = Figure("order", _RANKS)
    marker_codes = {"ordering": (64, 84)}  # noqa: RUF012
    prompt_key = "order_landmarks"
    text_keys = ("order_footer", "done", *STICK_KEYS)

    route: RouteName
    landmarks: LandmarkList = None

    def _list_landmarks(self, study: Study, trial: Trial) -> list[Location]:
        """Return the landmarks in the correct order. Those of one intersection have none, so only its first is used."""
        on_route = list_route_landmarks(study, trial, self.route)
        first_by_point: dict[tuple[float, float], Location] = {}
        for location in select_landmarks(study, trial, self.route, self.landmarks):
            first = first_by_point.setdefault(location.point, location)
            if location not in on_route:
                raise UserError(Problem("", "landmarks", f"the route does not pass '{location.landmark}'."))
            if first != location and self.landmarks:
                message = f"'{first.landmark}' and '{location.landmark}' stand side by side, so they have no order."
                raise UserError(Problem("", "landmarks", message))
        return sorted(first_by_point.values(), key=on_route.index)

    def check_parameters(self, study: Study, trial: Trial) -> None:
        check_landmark_count(self._list_landmarks(study, trial), 2, MAX_RANKED_COUNT)

    def run(self, context: TaskContext) -> Phase[None]:
        texts, locations = context.settings.text, self._list_landmarks(context.study, context.trial)
        shown_order: list[int] = context.rng.permutation(len(locations)).tolist()
        ranking = Ranking([make_picture(context.study, locations[index]) for index in shown_order], texts.done)

        def draw_order(autopilot: Autopilot) -> list[int]:
            remaining = [shown_order.index(rank) for rank in range(len(locations))]
            return [remaining.pop(autopilot.perturb_choice(0, len(remaining))) for _ in locations]

        panel = make_panel(context, ranking, self.make_prompt(context), texts.order_footer)
        order = yield from collect_response(context, "ordering", ranking, panel, draw_order)
        ranks = {shown_order[index] + 1: rank for rank, index in enumerate(order, 1)}
        rows = [
            {
                "landmark": location.landmark,
                "correct_rank": rank,
                "response_rank": ranks[rank],
                "correct": ranks[rank] == rank,
            }
            for rank, location in enumerate(locations, 1)
        ]
        record_rows(context, rows)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return PANEL_DURATION + _ITEM_DURATION * len(self._list_landmarks(study, trial))
