"""The task `recall_direction`."""

from typing import Any

from cosmopolis.errors import Problem, UserError
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.study.loading import Study
from cosmopolis.study.locations import Location
from cosmopolis.study.task_declaration import Column, Figure
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import RouteName, resolve_route
from cosmopolis.tasks.choice import (
    ACCURACY_SCORE,
    ITEM_COLUMN,
    STREET_COLUMNS,
    StreetChoice,
    list_street_choices,
    run_items,
)
from cosmopolis.tasks.controls.selector import make_street_selector
from cosmopolis.tasks.responding import (
    CHOOSE_KEYS,
    RESPONSE_TIME_SCORE,
    PanelTask,
    collect_response,
    make_panel,
)
from cosmopolis.tasks.stimuli import LandmarkList, list_route_landmarks, make_picture, select_landmarks

_ITEM_DURATION = 5.0


class RecallDirection(PanelTask):
    """Says of each of a route's landmarks which way the route went there."""

    task_name = "recall_direction"
    columns = {"item": ITEM_COLUMN, "landmark": Column("text", "", "The landmark that was shown."), **STREET_COLUMNS}  # noqa: RUF012
    scores = (ACCURACY_SCORE, RESPONSE_TIME_SCORE)
    figure = Figure("accuracy", ("correct", "correct_turn"))
    marker_codes = {"direction_recall": (63, 83)}  # noqa: RUF012
    prompt_key = "recall_direction"
    text_keys = CHOOSE_KEYS

    route: RouteName
    landmarks: LandmarkList = None

    def _list_items(self, study: Study, trial: Trial) -> list[tuple[Location, StreetChoice]]:
        city, on_route = study.city, list_route_landmarks(study, trial, self.route)
        path = resolve_route(study, city, self.route)[1].path
        choices = {
            city.points[choice.node]: choice
            for choice in list_street_choices(city, path).values()
            if path.count(choice.node) == 1
        }
        locations = on_route if self.landmarks is None else select_landmarks(study, trial, None, self.landmarks)
        items = [(location, choices[location.point]) for location in locations if location.point in choices]
        if self.landmarks and len(items) < len(locations):
            name = next(location.landmark for location in locations if location.point not in choices)
            message = f"'{name}' must stand at an intersection with a choice of streets that the route passes once."
            raise UserError(Problem("", "landmarks", message))
        return items

    def check_parameters(self, study: Study, trial: Trial) -> None:
        if not self._list_items(study, trial):
            raise UserError(Problem("", "route", "it passes no landmark at an intersection with a choice of streets."))

    def run(self, context: TaskContext) -> Phase[None]:
        items = self._list_items(context.study, context.trial)

        def ask_question(item: tuple[Location, StreetChoice]) -> Phase[dict[str, Any]]:
            picture, choice = make_picture(context.study, item[0]), item[1]
            selector = make_street_selector(choice.angles, len(choice.options), picture)
            prompt = self.make_prompt(context, target=picture.label)
            index = yield from collect_response(
                *(context, "direction_recall", selector, make_panel(context, selector, prompt, "{choose}")),
                lambda autopilot: autopilot.perturb_choice(choice.correct_index, len(choice.options)),
                landmark=picture.name,
            )
            return {"landmark": picture.name, **choice.score_response(index), "response_time": context.phase_time}

        yield from run_items(context, [items[index] for index in context.rng.permutation(len(items))], ask_question)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return _ITEM_DURATION * len(self._list_items(study, trial))
