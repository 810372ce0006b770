"""The tasks `collect_object` and `replace_object`, after Doeller, King and Burgess (2008)."""

from collections.abc import Iterator
from math import dist
from typing import Annotated, Self

from pydantic import Field, model_validator

from cosmopolis.errors import Problem, UserError, attribute_errors
from cosmopolis.measures.arena import compute_boundary_influence, compute_memory_score
from cosmopolis.recording.attempts import WALK_PHASE
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.board import PictureItem
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.task import Picture, Task
from cosmopolis.study.config_model import InvalidKeyError
from cosmopolis.study.landmarks import get_landmark_label
from cosmopolis.study.loading import Study
from cosmopolis.study.locations import Location, LocationValue
from cosmopolis.study.task_declaration import Column, Figure, Score
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import Heading, TargetWalk, find_centre_heading, find_location, locate_walkable
from cosmopolis.tasks.arena_simulation import simulate_approach, simulate_search
from cosmopolis.tasks.walking import (
    Instructions,
    check_arena_walk,
    estimate_walk_duration,
    report_time_limit,
    run_scored_walk,
    run_walk,
)
from cosmopolis.world.city import Point
from cosmopolis.world.landmarks import compute_landmark_position, compute_landmark_radius
from cosmopolis.world.pose import rotate_vector
from cosmopolis.world.walls import Walls, compute_body_radius

_COLLECTION_PHASE = "collection"
_MARKER_CODES = {_COLLECTION_PHASE: (23, 43)}
_COLLECTION_TIME_LIMIT = 120.0
_REACH_BODY_RADII = 2.5
"""The distance from an object's surface at which it is collected, in radii of the walker's body."""

ObjectName = Annotated[
    Picture,
    Field(description="The object: a landmark's name, or the path of a picture or model."),
]


def _show_cue(context: TaskContext, text: str, name: str) -> Phase[None]:
    label = get_landmark_label(context.settings.landmarks, name)
    yield from context.show_instructions(context.format_text(text, object=label), pictures=(PictureItem(name, label),))


def _check_object_site(study: Study, trial: Trial, value: LocationValue) -> None:
    goal = find_location(study, trial, value)
    if goal.point != trial.city.points[goal.node]:
        raise UserError(Problem("", "goal", f"an object must stand at a name from [intersections], got {goal.name}."))
    if trial.city.is_arena and (landmark := trial.reproduction[goal.node]):
        raise UserError(Problem("", "goal", f"the landmark '{landmark}' already stands at {goal.name}."))


def _collect_object(context: TaskContext, name: str, node: int, start: Point, heading: float) -> Phase[str]:
    """Show the object `name` at `node` until the participant reaches it, and return the end reason."""
    city, layout, walker = context.trial.city, context.trial.reproduction, context.walker
    position = compute_landmark_position(city, node, name)
    reach = compute_landmark_radius(city) + _REACH_BODY_RADII * compute_body_radius(city)
    yield from context.enter_scene(start, heading, (*layout[:node], name, *layout[node + 1 :]))
    return (
        yield from run_walk(
            context,
            lambda: "arrival" * (dist((walker.x, walker.y), position) <= reach),
            _COLLECTION_TIME_LIMIT,
            phase=_COLLECTION_PHASE,
            object=name,
        )
    )


def _simulate_collection(context: TaskContext, autopilot: Autopilot, name: str, node: int) -> Iterator[Action]:
    return simulate_approach(context, autopilot, compute_landmark_position(context.trial.city, node, name))


class CollectObject(Task):
    """Walks to an object, which stands there only during this task."""

    task_name = "collect_object"
    marker_codes = _MARKER_CODES

    object: ObjectName
    start: LocationValue = Field(description="The location at which the walk starts.")
    facing: Heading = Field(None, description="The initial heading. By default it is towards the arena's centre.")
    goal: LocationValue = Field(description="The named point at which the object stands.")
    text: Instructions = None

    def list_text_keys(self, trial: Trial) -> list[str]:
        return ["collect_object"] * (self.text is None)

    def check_parameters(self, study: Study, trial: Trial) -> None:
        with attribute_errors("start"):
            locate_walkable(study, trial, self.start)
        _check_object_site(study, trial, self.goal)

    def run(self, context: TaskContext) -> Phase[None]:
        start, node = context.find_location(self.start).point, context.find_location(self.goal).node
        heading = find_centre_heading(context.trial.city, start) if self.facing is None else self.facing % 360
        yield from _show_cue(
            context, context.settings.text.collect_object if self.text is None else self.text, self.object
        )
        end_reason = yield from _collect_object(context, self.object, node, start, heading)
        context.complete_task()
        yield from report_time_limit(context, end_reason)

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        return _simulate_collection(context, autopilot, self.object, context.find_location(self.goal).node)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        start, goal = (find_location(study, trial, value).point for value in (self.start, self.goal))
        return estimate_walk_duration(study.settings, dist(start, goal))


class ReplaceObject(TargetWalk, Task):
    """Is shown an object, walks to where it belongs, and confirms."""

    task_name = "replace_object"
    columns = {  # noqa: RUF012
        "object": Column("text", "", "The object that was cued."),
        "correct_x": Column("number", "m", "The goal's position towards the east."),
        "correct_y": Column("number", "m", "The same towards the north."),
        "response_x": Column("number", "m", "The confirmed position. It is missing after the time limit."),
        "response_y": Column("number", "m", "The same towards the north."),
        "drop_error": Column("number", "m", "The distance from the confirmed position to the goal."),
        "memory_score": Column(
            "number",
            "",
            "The share of the walkable area that is farther from the goal than the response. Chance is 0.5.",
        ),
        "boundary_influence": Column(
            "number",
            "",
            "With `landmark_move`: dL / (dL + dB), from the response's distances to the points that the landmark and "
            "the boundary predict. It is 0 for a response that follows the landmark, and 1 for one that ignores it.",
        ),
        "response_time": Column("number", "s", "Active time from the start of the walk to the confirmation."),
    }
    scores = (
        Score("drop_error", "mean", ("drop_error",), "m", "The mean distance from the response to the goal."),
        Score("memory_score", "mean", ("memory_score",), "", "The mean `memory_score`. Chance is 0.5."),
        Score("boundary_influence", "mean", ("boundary_influence",), "", "The mean `boundary_influence`."),
    )
    figure = Figure("distribution", ("drop_error", "object"))
    marker_codes = _MARKER_CODES

    object: ObjectName
    feedback: bool = Field(True, description="Whether the object then stands at the goal, until it is collected.")
    landmark_move: tuple[LocationValue, LocationValue] | None = Field(
        None,
        description="The landmark's location in the previous block, and its location now, for `boundary_influence`. "
        "The move itself is made by the `swap` of the trial's condition.",
    )
    previous_goal: LocationValue | None = Field(
        None, description="With `landmark_move`, the object's location in the previous block. By default it is `goal`."
    )
    text: Instructions = None

    @model_validator(mode="after")
    def _validate_previous_goal(self) -> Self:
        if self.previous_goal and not self.landmark_move:
            raise InvalidKeyError("previous_goal", "it applies only with 'landmark_move'. Add that, or remove this")
        return self

    def list_marker_codes(self) -> dict[str, tuple[int, int]]:
        return self.marker_codes if self.feedback else {}

    def list_text_keys(self, trial: Trial) -> list[str]:
        return ["replace_object"] * (self.text is None) + ["replace_object_feedback"] * self.feedback

    def check_parameters(self, study: Study, trial: Trial) -> None:
        check_arena_walk(trial)
        if self.feedback:
            _check_object_site(study, trial, self.goal)
        with attribute_errors("previous_goal"):
            find_location(study, trial, self.previous_goal or self.goal)
        with attribute_errors("landmark_move"):
            if self.landmark_move:
                _check_landmark_move(trial, *(find_location(study, trial, value) for value in self.landmark_move))

    def run(self, context: TaskContext) -> Phase[None]:
        trial, texts, walker = context.trial, context.settings.text, context.walker
        yield from _show_cue(context, texts.replace_object if self.text is None else self.text, self.object)
        end_reason = yield from run_scored_walk(context)
        position, heading = (walker.x, walker.y), walker.get_steering_heading(context.sample)
        row = self._score_response(context, position) if end_reason == "button" else {}
        context.record_response(object=self.object, correct_x=trial.target[0], correct_y=trial.target[1], **row)
        yield from report_time_limit(context, end_reason)
        if self.feedback:
            yield from context.show_instructions(texts.replace_object_feedback)
            yield from _collect_object(
                context, self.object, trial.goal or 0, _find_feedback_start(trial, position, heading), heading
            )

    def _score_response(self, context: TaskContext, response: Point) -> dict[str, float]:
        trial = context.trial
        row = {
            "response_x": response[0],
            "response_y": response[1],
            "drop_error": dist(response, trial.target),
            "memory_score": compute_memory_score(trial.city, trial.target, response),
            "response_time": context.phase_time,
        }
        if self.landmark_move:
            (x0, y0), (x1, y1) = (context.find_location(value).point for value in self.landmark_move)
            x, y = context.find_location(self.previous_goal or self.goal).point
            row["boundary_influence"] = compute_boundary_influence(response, (x, y), (x + x1 - x0, y + y1 - y0))
        return row

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        if context.status.phase == WALK_PHASE:
            return simulate_search(context, autopilot)
        return _simulate_collection(context, autopilot, self.object, context.trial.goal or 0)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        length = dist(trial.origin, trial.target)
        feedback_duration = estimate_walk_duration(study.settings, length / 3) * self.feedback
        return estimate_walk_duration(study.settings, length) + feedback_duration


def _find_feedback_start(trial: Trial, position: Point, heading: float) -> Point:
    """Return `position`, or a point behind it if the object would appear on top of the participant."""
    city = trial.city
    min_distance = compute_landmark_radius(city) + 2 * _REACH_BODY_RADII * compute_body_radius(city)
    if not city.is_arena or dist(position, trial.target) >= min_distance:
        return position
    return Walls(city).resolve_movement(*trial.target, *rotate_vector(0.0, -min_distance, heading))


def _check_landmark_move(trial: Trial, source: Location, target: Location) -> None:
    if source.point == target.point:
        raise UserError(
            f"both locations are {source.name}. Give the landmark's previous location, and then its new one."
        )
    if not trial.reproduction[target.node]:
        raise UserError(
            f"no landmark stands at {target.name} in this trial. Give the trial a condition with "
            f'swap = [["{source.name}", "{target.name}"]].'
        )
