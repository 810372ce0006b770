"""The task `complete_triangle`."""

from collections.abc import Iterator
from itertools import chain
from math import dist

from pydantic import Field

from cosmopolis.measures.arena import measure_homing
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.protocols import Panel
from cosmopolis.session.task import Task
from cosmopolis.study.loading import Study
from cosmopolis.study.task_declaration import Column, Figure, Score
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import TriangleWalk
from cosmopolis.tasks.arena_simulation import simulate_search
from cosmopolis.tasks.point import aim_cross
from cosmopolis.tasks.walking import (
    Instructions,
    continue_scored_walk,
    estimate_walk_duration,
    report_time_limit,
    run_walk,
)
from cosmopolis.world.city import Point
from cosmopolis.world.polyline import wrap_angle
from cosmopolis.world.pose import compute_bearing, rotate_vector

_OUTBOUND_PHASE, _POINTING_PHASE = "outbound", "pointing"
_MAX_MARKER_RADIUS = 0.5
"""The distance in metres within which a marker is reached. It is less on a leg shorter than 2 m."""
_TURN_DURATION = 2.0


class CompleteTriangle(TriangleWalk, Task):
    """Is led along two legs by markers, and then walks straight back to the start."""

    task_name = "complete_triangle"
    columns = {  # noqa: RUF012
        "x": Column("number", "m", "The position towards the east at which the second marker was reached."),
        "y": Column("number", "m", "The same towards the north."),
        "heading": Column("number", "degrees", "The walking direction at that moment, clockwise from north."),
        "response_x": Column("number", "m", "The confirmed position. It is missing after the time limit."),
        "response_y": Column("number", "m", "The same towards the north."),
        "correct_angle": Column("number", "degrees", "The turn from `heading` to the start, positive clockwise."),
        "response_angle": Column("number", "degrees", "The turn from `heading` to the confirmed position."),
        "angle_error": Column("number", "degrees", "`response_angle` − `correct_angle`, above −180 and up to 180."),
        "nominal_turn": Column("number", "degrees", "The size of the turn that closes the triangle as written."),
        "response_turn": Column("number", "degrees", "`response_angle` towards the correct side. It may exceed 180."),
        "nominal_distance": Column("number", "m", "The length of the third side of the triangle as written."),
        "correct_distance": Column("number", "m", "The straight distance from `x` and `y` to the start."),
        "response_distance": Column("number", "m", "The straight distance from there to the confirmed position."),
        "distance_ratio": Column("number", "", "`response_distance` / `correct_distance`."),
        "position_error": Column("number", "m", "The distance from the confirmed position to the start."),
        "response_time": Column("number", "s", "Active time from the start of the way back to its confirmation."),
        "pointing_angle": Column("number", "degrees", "With `point`, the turn from `heading` to the direction shown."),
        "pointing_error": Column("number", "degrees", "`pointing_angle` − `correct_angle`, above −180 and up to 180."),
        "pointing_time": Column("number", "s", "With `point`, active time from the second marker to that response."),
    }
    scores = (
        Score("position_error", "mean", ("position_error",), "m", "The mean distance from the response to the start."),
        Score("absolute_angle_error", "mean_absolute", ("angle_error",), "degrees", "The mean of |`angle_error`|."),
        Score("signed_angle_error", "circular_mean", ("angle_error",), "degrees", "The circular mean, clockwise."),
        Score("distance_ratio", "mean", ("distance_ratio",), "", "The mean `distance_ratio`. Below 1 is too short."),
        Score("angle_slope", "slope", ("nominal_turn", "response_turn"), "", "The slope of the turn on the true one."),
        Score(
            "absolute_pointing_error",
            "mean_absolute",
            ("pointing_error",),
            "degrees",
            "The mean |`pointing_error`|.",
        ),
        Score(
            "distance_slope",
            "slope",
            ("nominal_distance", "response_distance"),
            "",
            "The slope of the distance on the true one.",
        ),
    )
    figure = Figure("angles", ("correct_angle", "response_angle"))
    marker_codes = {_OUTBOUND_PHASE: (24, 44)}  # noqa: RUF012

    point: bool = Field(False, description="Whether the participant points to the start before walking back to it.")
    text: Instructions = None

    @property
    def _marker_radius(self) -> float:
        return min(_MAX_MARKER_RADIUS, self.first_leg / 4, self.second_leg / 4)

    @property
    def _text_key(self) -> str:
        return "complete_triangle_point" if self.point else "complete_triangle"

    def list_text_keys(self, trial: Trial) -> list[str]:
        return [self._text_key] * (self.text is None) + ["point_prompt", "point_footer", "start_name"] * self.point

    def run(self, context: TaskContext) -> Phase[None]:
        trial, walker = context.trial, context.walker
        yield from context.show_instructions(
            getattr(context.settings.text, self._text_key) if self.text is None else self.text
        )
        yield from context.enter_scene(trial.target, (self.facing or 0.0) % 360)
        for leg, corner in enumerate(self.list_corners(trial.target), 1):
            yield from self._walk_to_marker(context, corner, leg)
        context.goal, (x, y), heading = None, (walker.x, walker.y), walker.get_steering_heading(context.sample)
        pointing = (yield from _point_to_start(context, heading)) if self.point else {}
        end_reason = yield from continue_scored_walk(context)
        homing = measure_homing((x, y), heading, trial.target, (walker.x, walker.y))
        row = homing._asdict() | {"response_turn": homing.response_turn}
        row |= {"response_x": walker.x, "response_y": walker.y, "response_time": context.phase_time}
        if end_reason != "button":
            row = {name: value for name, value in row.items() if name.startswith("correct_")}
        # The nominal triangle is solved in its own frame, so that congruent triangles give equal values.
        east, north = rotate_vector(0.0, self.second_leg, abs(self.turn))
        nominal = measure_homing((east, north + self.first_leg), abs(self.turn), (0, 0), (0, 0))
        row |= {"nominal_turn": nominal.correct_angle, "nominal_distance": nominal.correct_distance}
        context.record_response(x=x, y=y, heading=heading, **row, **pointing)
        yield from report_time_limit(context, end_reason)

    def _walk_to_marker(self, context: TaskContext, corner: Point, leg: int) -> Phase[None]:
        def find_end_reason() -> str:
            return "arrival" * (dist((context.walker.x, context.walker.y), corner) <= self._marker_radius)

        context.goal = corner
        yield from run_walk(context, find_end_reason, None, phase=_OUTBOUND_PHASE, leg=leg)
        yield

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        if context.goal:
            return autopilot.walk_through([context.goal], self._marker_radius / 2)
        if context.status.phase == _POINTING_PHASE:
            actions = autopilot.turn_to(autopilot.perturb_angle(_compute_start_bearing(context)))
            return chain(actions, autopilot.press_confirm())
        return simulate_search(context, autopilot)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        length = self.first_leg + self.second_leg + dist(trial.origin, trial.target)
        return estimate_walk_duration(study.settings, length) + (2 + self.point) * _TURN_DURATION


def _compute_start_bearing(context: TaskContext) -> float:
    x, y = context.trial.target
    return compute_bearing(x - context.walker.x, y - context.walker.y)


def _point_to_start(context: TaskContext, heading: float) -> Phase[dict[str, float]]:
    """Return the pointing columns. `heading` is the walking direction at the second marker, in degrees."""
    texts = context.settings.text
    prompt = context.format_text(texts.point_prompt, target=texts.start_name)
    context.begin_phase(_POINTING_PHASE, target="start")
    context.panel = Panel(prompt, context.panel_anchor, context.format_text(texts.point_footer), placement="head")
    context.crosshair = True
    response = yield from aim_cross(context)
    row = {
        "pointing_angle": float(wrap_angle(response - heading)),
        "pointing_error": float(wrap_angle(response - _compute_start_bearing(context))),
        "pointing_time": context.phase_time,
    }
    context.end_phase("button")
    yield
    return row
