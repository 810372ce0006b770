"""The task `recognize`."""

from itertools import count, islice
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from cosmopolis.errors import Problem, UserError
from cosmopolis.session.board import PictureItem
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import Picture
from cosmopolis.study.loading import Study
from cosmopolis.study.task_declaration import Column, Figure, Score
from cosmopolis.study.trial import Trial
from cosmopolis.tasks.choice import ACCURACY_SCORE, CORRECT_COLUMN, ITEM_COLUMN, run_items
from cosmopolis.tasks.controls.selector import make_button_selector
from cosmopolis.tasks.deadline import ResponseTimeLimit, limit_response_time
from cosmopolis.tasks.responding import (
    CHOOSE_KEYS,
    RESPONSE_TIME_COLUMN,
    RESPONSE_TIME_SCORE,
    PanelTask,
    collect_response,
    make_panel,
)
from cosmopolis.tasks.stimuli import LandmarkList, OptionalRoute, select_landmarks, split_names
from cosmopolis.world.landmarks import PATTERN_PREFIX, list_route_sites, read_catalogue

_ITEM_DURATION = 3.0
_DETECTION = ("is_old", "said_old")


class Recognize(PanelTask):
    """Says of each of a series of landmarks whether it stood in the town."""

    task_name = "recognize"
    columns = {  # noqa: RUF012
        "item": ITEM_COLUMN,
        "landmark": Column("text", "", "The landmark that was shown."),
        "is_old": Column("boolean", "", "Whether it is one of the town's."),
        "said_old": Column("boolean", "", "Whether the participant said that they had seen it."),
        "correct": CORRECT_COLUMN,
        "response_time": RESPONSE_TIME_COLUMN,
    }
    scores = (
        Score("d_prime", "d_prime", _DETECTION, "", "The sensitivity d′, from the rates (count + 0.5) / (n + 1)."),
        Score("criterion", "criterion", _DETECTION, "", "The bias c. It is positive for a tendency to say new."),
        Score("hit_rate", "hit_rate", _DETECTION, "", "The proportion of old landmarks that were called old."),
        Score("false_alarm_rate", "false_alarm_rate", _DETECTION, "", "The proportion of new ones called old."),
        ACCURACY_SCORE,
        RESPONSE_TIME_SCORE,
    )
    figure = Figure("recognition", _DETECTION)
    marker_codes = {"recognition": (62, 82)}  # noqa: RUF012
    prompt_key = "recognize"
    text_keys = ("recognize_old", "recognize_new", *CHOOSE_KEYS)

    route: OptionalRoute = None
    landmarks: LandmarkList = None
    new: Annotated[tuple[Picture, ...] | None, BeforeValidator(split_names)] = Field(
        None,
        description="The new landmarks, as names from the catalogue or files. By default each old one gets a new one "
        "of its kind that stands nowhere in the study.",
    )
    time_limit: ResponseTimeLimit = None

    def _list_items(self, study: Study, trial: Trial) -> list[tuple[str, bool]]:
        """Return each landmark with whether it is old."""
        old = [str(location.landmark) for location in select_landmarks(study, trial, self.route, self.landmarks)]
        new = _select_foils(study, old) if self.new is None else list(map(str, self.new))
        if seen := sorted(set(new) & {*old, *_list_route_landmarks(study)}):
            raise UserError(Problem("", "new", f"'{seen[0]}' is not new: it is tested as old, or stands on a route."))
        return [(name, True) for name in old] + [(name, False) for name in new]

    def check_parameters(self, study: Study, trial: Trial) -> None:
        if not self._list_items(study, trial):
            raise UserError(Problem("", "landmarks", "there is no landmark to show."))

    def run(self, context: TaskContext) -> Phase[None]:
        texts, items = context.settings.text, self._list_items(context.study, context.trial)
        prompt = self.make_prompt(context)

        def ask_question(item: tuple[str, bool]) -> Phase[dict[str, Any]]:
            name, is_old = item
            # There is no label, because a study labels only its own landmarks, which would reveal the answer.
            selector = make_button_selector(texts.recognize_old, texts.recognize_new, PictureItem(name))
            panel = make_panel(context, selector, prompt, "{choose}")
            response = collect_response(
                *(context, "recognition", selector, panel),
                lambda autopilot: autopilot.perturb_choice(int(not is_old), 2),
                landmark=name,
            )
            index = yield from limit_response_time(context, "recognition", self.time_limit, response)
            if index is None:
                return {"landmark": name, "is_old": is_old, "correct": False}
            row = {"landmark": name, "is_old": is_old, "said_old": index == 0, "correct": is_old == (index == 0)}
            return row | {"response_time": context.phase_time}

        yield from run_items(context, [items[index] for index in context.rng.permutation(len(items))], ask_question)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return _ITEM_DURATION * len(self._list_items(study, trial))


def _list_route_landmarks(study: Study) -> list[str | None]:
    routes = study.routes.items()
    return [study.layouts[name][site] for name, route in routes for site in list_route_sites(study.city, route)]


def _select_foils(study: Study, old_names: list[str]) -> list[str]:
    """Return an unused landmark of the same kind for each of `old_names`, or raise UserError.

    A landmark's foil depends on its rank in the study, so tests of different landmarks get different foils while
    the unused ones last.
    """
    layouts = (name for layout in study.layouts.values() for name in layout)
    used = dict.fromkeys(filter(None, (*_list_route_landmarks(study), *layouts)))
    pattern_count = 2 * sum(name.startswith(PATTERN_PREFIX) for name in used)
    patterns = [name for name in used if name.startswith(PATTERN_PREFIX)]
    patterns += islice((name for n in count(1) if (name := f"{PATTERN_PREFIX}{n}") not in used), pattern_count)
    rng, foils = np.random.default_rng([study.settings.seed, 5]), dict[str, str]()
    for kind in (*read_catalogue().values(), patterns):
        unused = [name for name in rng.permutation(kind).tolist() if name not in used]
        ranks = {name: rank for rank, name in enumerate(name for name in used if name in kind)}
        for name in filter(ranks.__contains__, old_names):
            start = ranks[name] % max(len(unused), 1)
            foils[name] = next((foil for foil in unused[start:] + unused if foil not in foils.values()), "")
    if missing := next((name for name in old_names if not foils.get(name)), None):
        message = f"the catalogue has no unused landmark of the same kind as '{missing}'. List the new ones in `new`."
        raise UserError(Problem("", "new", message))
    return [foils[name] for name in old_names]
