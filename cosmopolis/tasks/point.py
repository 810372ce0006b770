"""The task `point`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from math import cos, pi
from typing import Literal, Self

from pydantic import Field, model_validator

from cosmopolis.errors import Problem, UserError, attribute_errors
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.protocols import Panel
from cosmopolis.session.task import PANEL_DURATION
from cosmopolis.study.config_model import InvalidKeyError
from cosmopolis.study.loading import Study
from cosmopolis.study.locations import Location, LocationValue
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import find_location, find_open_heading, locate_walkable
from cosmopolis.tasks.angular_response import AngularResponse, find_bearing, score_direction
from cosmopolis.tasks.deadline import ResponseTimeLimit, limit_response_time
from cosmopolis.tasks.responding import format_prompt
from cosmopolis.tasks.stimuli import find_picture, locate_target
from cosmopolis.tasks.walking import Instructions
from cosmopolis.world.city import City, Point
from cosmopolis.world.pose import compute_turn_angle, rotate_vector
from cosmopolis.world.walls import Walls

_VIEW_DISTANCE_WIDTHS = (4.0, 2.0, 1.0, 0.5, 0.25)
"""The distances in street widths at which a direction is tested for a wall. Below 1, the participant faces one."""
_SIMULATED_TURN_TIMEOUT = 2.5
_CANDIDATE_TURNS = sorted(range(-175, 181, 5), key=abs)


class PointToTarget(AngularResponse):
    """Stands in the town, and turns until a cross points to a location."""

    task_name = "point"

    target: LocationValue | None = Field(None, description="The location to point to. It is required.")
    at: LocationValue | None = Field(
        None, description="The location to point from. By default it is where the previous task left the participant."
    )
    facing: LocationValue | None = Field(
        None, description="With `at`, the location that is straight ahead at the onset. By default a street is."
    )
    route_end: Literal["start", "goal"] | None = Field(
        None,
        description="In place of `target`, as `[pointing]` does: points to the walk's goal from its start, or to its "
        "start from where it ended. The response then fills `trials` and `answers`, and not `point`.",
    )
    text: Instructions = None
    time_limit: ResponseTimeLimit = None

    @model_validator(mode="after")
    def _validate_locations(self) -> Self:
        if self.route_end and (self.target, self.at, self.time_limit) != (None, None, None):
            raise InvalidKeyError("route_end", "it cannot be combined with `target`, `at` or `time_limit`")
        if not self.route_end and self.target is None:
            raise InvalidKeyError("target", "this key is required")
        if self.facing is not None and self.at is None:
            raise InvalidKeyError("facing", "it needs `at`")
        return self

    @property
    def fills_table(self) -> bool:
        return self.route_end is None

    def list_text_keys(self, trial: Trial) -> list[str]:
        if self.route_end:
            return [f"point_{self.route_end}"]
        instruction_key = "point_here" if self.at is None else "point_at"
        return [instruction_key] * (self.text is None) + ["point_prompt", "point_footer", "start_name"]

    def check_parameters(self, study: Study, trial: Trial) -> None:
        if self.target is None:
            if trial.goal is None:
                raise UserError(Problem("", "route_end", "the trial has no walk to a goal. Give a `target` instead."))
            return
        locate_target(study, trial, self.target, self.text)
        if self.at is None:
            return
        with attribute_errors("at"):
            standing = locate_walkable(study, trial, self.at)
        for key, value in (("target", self.target), ("facing", self.facing)):
            with attribute_errors(key):
                if value and find_bearing(trial.city, standing.point, find_location(study, trial, value).point) is None:
                    raise UserError(f"it has no direction from {standing.name}, where the participant stands.")

    def _locate_target(self, context: TaskContext) -> Location:
        trial = context.trial
        return context.find_location(self.target or (trial.target if self.route_end == "goal" else trial.origin))

    def _find_pose(self, context: TaskContext) -> tuple[Point, float] | None:
        """Return the position and heading at the onset, or None if the participant stays where they are."""
        trial = context.trial
        if self.route_end == "goal":
            return trial.origin, find_open_view(trial.city, trial.origin, trial.heading)
        if self.at is None:
            return None
        _, position, node, _ = context.find_location(self.at)
        if self.facing is not None:
            return position, find_bearing(trial.city, position, context.find_location(self.facing).point) or 0.0
        return position, find_open_view(trial.city, position, find_open_heading(trial.city, node))

    def _show_instructions(self, context: TaskContext) -> Phase[None]:
        standing = (
            None if self.at is None else find_picture(context.study, context.trial, context.find_location(self.at))
        )
        key = f"point_{self.route_end or ('at' if standing else 'here')}"
        text = format_prompt(context, self.text, key, at=standing.label if standing else "")
        yield from context.show_instructions(text, pictures=(standing,) if standing else ())

    def _make_card(self, context: TaskContext, target: Location) -> Panel | None:
        """Return the reminder under the cross. Without a picture, a study's own `text` has described the target."""
        texts, picture = context.settings.text, find_picture(context.study, context.trial, target)
        if self.route_end or (self.text and not picture):
            return None
        prompt = context.format_text(texts.point_prompt, target=picture.label if picture else texts.start_name)
        pictures = (picture._replace(label=""),) if picture else ()
        footer = context.format_text(texts.point_footer)
        return Panel(prompt, context.panel_anchor, footer, pictures=pictures, placement="head")

    def run(self, context: TaskContext) -> Phase[None]:
        trial, walker = context.trial, context.walker
        target, pose = self._locate_target(context), self._find_pose(context)
        position, heading = pose or ((walker.x, walker.y), walker.get_steering_heading(context.sample))
        yield from self._show_instructions(context)
        if card := self._make_card(context, target):
            context.panel = replace(card, visible=False)
            yield
        # Pointing to the goal uses the movie's landmarks, so that it does not reveal a Probe Trial.
        yield from context.enter_scene(position, heading, trial.memorization if self.route_end == "goal" else None)
        if not pose:
            yield from _turn_in_view(
                context, compute_turn_angle(heading, find_open_view(trial.city, position, heading))
            )
        context.begin_phase("pointing", target=self.route_end or target.name)
        context.crosshair, context.panel, heading = True, card, context.head_heading
        response = yield from limit_response_time(context, "pointing", self.time_limit, aim_cross(context))
        row = score_direction(trial.city, position, heading, target, response)
        if self.route_end:
            context.log_event(
                "pointing",
                target=self.route_end,
                heading=context.head_heading,
                correct=find_bearing(trial.city, position, target.point),
                error=row["error"],
                latency=context.phase_time,
            )
            context.record_response()
        else:
            standing = None if self.at is None else context.find_location(self.at).name
            response_time = None if response is None else context.phase_time
            context.record_response(standing=standing, **row, response_time=response_time)
        if context.in_phase:
            context.end_phase("button")

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        position = context.walker.x, context.walker.y
        if (bearing := find_bearing(context.trial.city, position, self._locate_target(context).point)) is not None:
            actions = autopilot.turn_to(autopilot.perturb_angle(bearing))
            yield from takewhile(lambda _: context.phase_time < _SIMULATED_TURN_TIMEOUT, actions)
        yield from autopilot.press_confirm()

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return 3 * PANEL_DURATION


def find_open_view(city: City, position: Point, heading: float) -> float:
    """Return `heading` if no wall is within a street width ahead, or else the nearest heading with the longest view."""
    walls, (x, y) = Walls(city), position

    def measure_view(direction: float) -> float:
        east, north = rotate_vector(0.0, city.street_width, direction)
        distances = (d for d in _VIEW_DISTANCE_WIDTHS if walls.has_line_of_sight(x, y, x + d * east, y + d * north))
        return next(distances, 0.0)

    return (
        heading if measure_view(heading) >= 1 else max((heading + turn for turn in _CANDIDATE_TURNS), key=measure_view)
    )


def aim_cross(context: TaskContext) -> Phase[float]:
    """Return the head's heading in the city at the confirmation."""
    while not context.is_confirmed:
        yield
        context.apply_turn_input()
    return context.head_heading


def _turn_in_view(context: TaskContext, angle: float) -> Phase[None]:
    """Rotate the participant by `angle` degrees while they see the town, so that they keep their orientation."""
    if not angle:
        return
    context.begin_phase("reorientation", simulate=Autopilot.stay_idle, angle=angle)
    walker, duration, turned = context.walker, pi / 2 * abs(angle) / context.settings.comfort.turn_rate, 0.0
    while context.phase_time < duration:
        yield
        step = angle * (1 - cos(pi * min(context.phase_time / duration, 1.0))) / 2 - turned
        walker.apply_movie_motion(walker.x, walker.y, step, context.dt)
        turned += step
    context.end_phase("time")
    yield
