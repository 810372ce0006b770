"""The task `choose_turns`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from math import dist
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from cosmopolis.errors import Problem, UserError
from cosmopolis.recording.attempts import WALK_PHASE
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import PANEL_DURATION, Task
from cosmopolis.study.config_model import InvalidKeyError
from cosmopolis.study.loading import Study
from cosmopolis.study.settings import Settings
from cosmopolis.study.task_declaration import Column, Figure
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import TurnChoices
from cosmopolis.tasks.choice import ACCURACY_SCORE, ITEM_COLUMN, STREET_COLUMNS, StreetChoice, list_street_choices
from cosmopolis.tasks.controls.selector import DirectionSelector, make_street_selector
from cosmopolis.tasks.responding import (
    RESPONSE_TIME_SCORE,
    format_prompt,
    make_panel,
    operate_control,
    simulate_control,
)
from cosmopolis.tasks.walking import Instructions
from cosmopolis.tasks.watch import ride_movie
from cosmopolis.world.city import City
from cosmopolis.world.movie import Movie
from cosmopolis.world.polyline import wrap_angle
from cosmopolis.world.route import Route

_MIN_VISIBILITY_WIDTHS = 2.5
"""The visibility in street widths that still shows the far corners of the junction ahead."""
_MAX_SHIFT_DIFFERENCE = 45.0


class _Approach(NamedTuple):
    """The path along which the participant is carried to `choice`."""

    path: tuple[int, ...]
    choice: StreetChoice
    viewpoint_shift: float

    @property
    def stop_distance(self) -> float:
        """The distance before the junction's centre from which its corners and all its streets are in view."""
        city, street = self.choice.city, self.path[-2:]
        return min(city.get_width(*street), 0.75 * city.compute_path_length(street))


class ChooseTurns(TurnChoices, Task):
    """Is carried to each junction of a route in fog, and chooses a street."""

    task_name = "choose_turns"
    columns = {  # noqa: RUF012
        "item": ITEM_COLUMN,
        "direction": Column("text", "", "forward, reverse or other_arm."),
        "viewpoint_shift": Column(
            "number", "degrees", "The heading on arrival minus that on the learned route, positive clockwise."
        ),
        **STREET_COLUMNS,
    }
    scores = (ACCURACY_SCORE, RESPONSE_TIME_SCORE)
    figure = Figure("accuracy", ("correct", "direction"))

    shift: float | None = Field(
        None,
        ge=0,
        le=180,
        description='With "other_arm", the size of the viewpoint shift in degrees. A junction with no arm within 45° '
        "of it is left out. By default any other arm is drawn.",
    )
    visibility: float | None = Field(
        None, gt=0, description="The range of sight in metres. By default it ends before the nearest further junction."
    )
    text: Instructions = None

    @model_validator(mode="after")
    def _validate_arm_parameters(self) -> Self:
        for key in sorted({"shift", "ask"} & self.model_fields_set) if self.direction != "other_arm" else ():
            raise InvalidKeyError(key, 'it applies only with direction = "other_arm"')
        return self

    @property
    def _text_key(self) -> str:
        return f"turns_{self.ask if self.direction == 'other_arm' else self.direction}"

    def list_text_keys(self, trial: Trial) -> list[str]:
        return [self._text_key] * (self.text is None) + [f"{self._text_key}_prompt", "choose_headset", "choose_desktop"]

    def list_event_codes(self) -> dict[str, int]:
        return {"choice_onset": 66}

    def _list_approaches(self, trial: Trial) -> list[list[_Approach]]:
        """Return the possible approaches to each junction that has a choice."""
        assert trial.route
        city, path, approaches = trial.city, trial.route.path, []
        choices = list_street_choices(city, path)
        for previous_index, index in pairwise([0, *choices]):
            choice = choices[index]
            learned_arrival = choice.target if self.is_reversed else choice.arrival
            if self.direction == "other_arm":
                arms = [arm for arm in (choice.arrival, *choice.options) if arm not in (learned_arrival, choice.target)]
                paths: list[tuple[int, ...]] = [(arm, choice.node) for arm in arms]
            else:
                paths = [path[previous_index : index + 1]]
            learned_heading = city.get_heading(choice.node, learned_arrival)
            shifts = [wrap_angle(city.get_heading(choice.node, leg[-2]) - learned_heading) for leg in paths]
            approaches.append(
                [
                    _Approach(leg, choice._replace(arrival=leg[-2]), shift)
                    for leg, shift in zip(paths, shifts, strict=True)
                    if self.shift is None or abs(abs(shift) - self.shift) < _MAX_SHIFT_DIFFERENCE
                ]
            )
        return list(filter(None, approaches))

    def check_parameters(self, study: Study, trial: Trial) -> None:
        if not self._list_approaches(trial):
            condition = "a choice of streets" if self.shift is None else f"an arm at a shift of {self.shift:g}°"
            raise UserError(Problem("", "route", f"between its ends it passes no junction with {condition}."))

    def run(self, context: TaskContext) -> Phase[None]:
        trial, texts, rng = context.trial, context.settings.text, context.rng
        approaches = [candidates[rng.integers(len(candidates))] for candidates in self._list_approaches(trial)]
        if self.direction == "other_arm":
            approaches = [approaches[index] for index in rng.permutation(len(approaches))]
        yield from context.show_instructions(format_prompt(context, self.text, self._text_key))
        # Everything is built behind the first fade, so that no frame of the walk is late.
        movies = [_make_movie(context.settings, approach) for approach in approaches]
        arrow_count = max(len(approach.choice.options) for approach in approaches)
        selectors = [make_street_selector(approach.choice.angles, arrow_count) for approach in approaches]
        prompt = context.format_text(getattr(texts, f"{self._text_key}_prompt"))
        panel = context.panel = replace(make_panel(context, selectors[0], prompt, "{choose}"), placement="low")
        yield
        city = replace(trial.city, haze=self.visibility or _compute_visibility(trial.city, approaches))
        x, y, heading = movies[0].get_pose(0.0)
        yield from context.enter_scene((x, y), heading, city=city)
        context.begin_phase(
            WALK_PHASE, "passive", lambda autopilot: _simulate_choices(context, autopilot, approaches, selectors)
        )
        for number, (approach, movie, selector) in enumerate(zip(approaches, movies, selectors, strict=True), 1):
            context.panel, context.selected_index = panel, None
            if number > 1:
                yield from _cut_to_pose(context, *movie.get_pose(0.0))
            yield from ride_movie(context, movie)
            # The arrows are aligned with the street, wherever the participant looks at the onset.
            street_heading = movie.get_pose(movie.duration)[2] - context.walker.room.heading
            context.panel = replace(panel, anchor=context.panel_anchor._replace(heading=street_heading))
            row = yield from _ask_choice(context, approach.choice, selector)
            context.record_partial_response(
                item=number, direction=self.direction, viewpoint_shift=approach.viewpoint_shift, **row
            )
        context.end_phase("button")

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        lengths = [trial.city.compute_path_length(first.path) for first, *_ in self._list_approaches(trial)]
        junction_duration = PANEL_DURATION + 2 * study.settings.comfort.fade
        return PANEL_DURATION + sum(lengths) / study.settings.speed + len(lengths) * junction_duration


def _make_movie(settings: Settings, approach: _Approach) -> Movie:
    city, comfort = approach.choice.city, settings.comfort
    route = Route.from_path(city, approach.path)
    return Movie(city, route, settings.speed, comfort.acceleration, comfort.turn_rate, approach.stop_distance)


def _compute_visibility(city: City, approaches: list[_Approach]) -> float:
    """Return the haze distance that hides the junction beyond each option from the point of choice."""
    distances = []
    for approach in approaches:
        _, arrival, node, _ = choice = approach.choice
        position = city.interpolate_street(node, arrival, approach.stop_distance)[:2]
        nearest = min(dist(position, city.points[other]) - city.get_width(node, other) / 2 for other in choice.options)
        distances.append(max(nearest, _MIN_VISIBILITY_WIDTHS * approach.stop_distance))
    return min(*distances, city.haze)


def _cut_to_pose(context: TaskContext, x: float, y: float, heading: float) -> Phase[None]:
    """Fade out, move the participant, and fade in, all within the current phase."""
    for target in (1.0, 0.0):
        while context.fade != target:
            yield
            step = context.dt / context.settings.comfort.fade if context.settings.comfort.fade else 1.0
            context.fade += float(np.clip(target - context.fade, -step, step))
        if target:
            context.walker.set_pose(x, y, heading, context.sample)
            yield


def _ask_choice(context: TaskContext, choice: StreetChoice, selector: DirectionSelector) -> Phase[dict[str, Any]]:
    onset = context.phase_time
    context.log_event("choice_onset", intersection=choice.city.names[choice.node], phase_time=onset)
    index = yield from operate_control(context, selector)
    return choice.score_response(index) | {"response_time": context.phase_time - onset}


def _simulate_choices(
    context: TaskContext, autopilot: Autopilot, approaches: list[_Approach], selectors: list[DirectionSelector]
) -> Iterator[Action]:
    for answered_count, ((_, choice, _), selector) in enumerate(zip(approaches, selectors, strict=True)):
        while not (context.panel and context.panel.visible):
            yield Action()
        actions = simulate_control(
            autopilot, selector, autopilot.perturb_choice(choice.correct_index, len(choice.options))
        )
        while len(context.responses) == answered_count:
            yield next(actions)
