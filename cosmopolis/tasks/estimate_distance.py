"""The task `estimate_distance`."""

from math import dist, floor, log10
from typing import Literal

from pydantic import Field

from cosmopolis.errors import Problem, UserError
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.study.loading import Study
from cosmopolis.study.locations import Location, LocationValue
from cosmopolis.study.task_declaration import Column, Figure, Score
from cosmopolis.study.trial import Trial
from cosmopolis.tasks.controls.slider import Slider
from cosmopolis.tasks.deadline import ResponseTimeLimit, limit_response_time
from cosmopolis.tasks.responding import (
    RESPONSE_TIME_COLUMN,
    RESPONSE_TIME_SCORE,
    STICK_KEYS,
    PanelTask,
    collect_response,
    make_panel,
)
from cosmopolis.tasks.stimuli import find_picture, locate_landmark, locate_target, make_picture
from cosmopolis.world.city import City

_DURATION = 10.0
_DISTANCES = ("correct_distance", "response_distance")


class EstimateDistance(PanelTask):
    """Sets the distance to a landmark on a slider."""

    task_name = "estimate_distance"
    columns = {  # noqa: RUF012
        "standing": Column("text", "", "The location `at`. It is missing where an earlier task left the participant."),
        "target": Column("text", "", "The location whose distance was asked for."),
        "correct_distance": Column("number", "m", "The true distance, in a straight line or along the streets."),
        "response_distance": Column("number", "m", "The estimate."),
        "error": Column("number", "m", "The estimate minus the true distance."),
        "ratio": Column("number", "", "The estimate over the true distance."),
        "response_time": RESPONSE_TIME_COLUMN,
    }
    scores = (
        Score("absolute_error", "mean_absolute", ("error",), "m", "The mean absolute error."),
        Score("ratio", "median", ("ratio",), "", "The median of the estimate over the true distance."),
        Score("correlation", "correlation", _DISTANCES, "", "The correlation of estimates and true distances."),
        Score("slope", "slope", _DISTANCES, "", "The slope of the estimate on the true distance."),
        RESPONSE_TIME_SCORE,
    )
    figure = Figure("scatter", _DISTANCES)
    marker_codes = {"distance": (61, 81)}  # noqa: RUF012
    text_keys = ("distance_footer", "metres", "start_name", *STICK_KEYS)

    target: LocationValue = Field(description="The location whose distance is asked for.")
    at: LocationValue | None = Field(
        None, description="The location to measure from, with the town hidden. By default it is where they stand."
    )
    along: Literal["line", "streets"] = Field(
        "line", description="Whether the distance is a straight line, or the shortest walk between two intersections."
    )
    maximum: float | None = Field(
        None, ge=1, description="The end of the slider in metres. By default it is at least twice the town's diagonal."
    )
    time_limit: ResponseTimeLimit = None

    def get_prompt_key(self) -> str:
        return "distance_here" if self.at is None else f"distance_{self.along}"

    def check_parameters(self, study: Study, trial: Trial) -> None:
        target = locate_target(study, trial, self.target, self.text)
        standing = None if self.at is None else locate_landmark(study, trial, self.at, "at")
        if self.along == "streets" and not all(
            location and location.point == study.city.points[location.node] for location in (standing, target)
        ):
            raise UserError(Problem("", "along", '"streets" needs an intersection for both `at` and `target`.'))
        maximum = self.maximum or compute_slider_maximum(study.city)
        if standing and not 0 < (distance := self._measure_distance(study.city, standing, target)) <= maximum:
            message = f"its distance must be above 0 and at most the `maximum` of {maximum:g} m, got {distance:.1f}."
            raise UserError(Problem("", "target", message))

    def _measure_distance(self, city: City, standing: Location, target: Location) -> float:
        if self.along == "streets":
            return float(city.get_distances_to(target.node)[standing.node])
        return dist(standing.point, target.point)

    def run(self, context: TaskContext) -> Phase[None]:
        study, texts, walker = context.study, context.settings.text, context.walker
        target, standing = (
            context.find_location(self.target),
            None if self.at is None else context.find_location(self.at),
        )
        target_picture = find_picture(study, context.trial, target)
        pictures, labels = [target_picture], {"target": target_picture.label if target_picture else texts.start_name}
        if standing:
            pictures.insert(0, picture := make_picture(study, standing))
            labels["at"], distance = picture.label, self._measure_distance(study.city, standing, target)
        else:
            distance = dist((walker.x, walker.y), target.point)
            yield from context.enter_scene((walker.x, walker.y), walker.get_steering_heading(context.sample))
        slider = Slider(list(filter(None, pictures)), self.maximum or compute_slider_maximum(study.city), texts.metres)
        prompt = self.make_prompt(context, **labels)
        panel = make_panel(context, slider, prompt, texts.distance_footer)
        response = collect_response(
            context, "distance", slider, panel, lambda autopilot: autopilot.perturb_distance(distance)
        )
        estimate = yield from limit_response_time(context, "distance", self.time_limit, response)
        stimulus = {"standing": standing and standing.name, "target": target.name, "correct_distance": distance}
        if estimate is None:
            context.record_response(**stimulus)
            return
        context.record_response(
            **stimulus,
            response_distance=estimate,
            error=estimate - distance,
            ratio=estimate / distance if distance else None,
            response_time=context.phase_time,
        )

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return _DURATION


def compute_slider_maximum(city: City) -> float:
    """Return the smallest of 1, 2 and 5 times a power of ten that is at least twice the diagonal of `city`."""
    bounds = city.geometry.bounds
    minimum = 2 * dist(bounds[:2], bounds[2:])
    magnitude = 10.0 ** floor(log10(minimum))
    return next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= minimum)
