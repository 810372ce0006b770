"""The task `check_gaze`."""

from collections.abc import Iterator
from itertools import pairwise
from math import acos, degrees, hypot, sqrt
from statistics import fmean, median
from typing import Annotated, Any

from pydantic import Field

from cosmopolis.errors import UserError
from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.protocols import GAZE_TARGET_DISTANCE, Sample
from cosmopolis.session.task import PANEL_DURATION, Task
from cosmopolis.study.loading import Study
from cosmopolis.study.task_declaration import Column, Figure, Score
from cosmopolis.study.trial import Trial
from cosmopolis.world.gaze import Vector, compute_forward_vector, convert_to_angles, convert_to_vector, rotate_into_pose

_PHASE = "gaze_check"
SETTLING_TIME = 0.7
"""Seconds after a target appears in which samples are ignored, while the eyes move to it."""
MIN_VALID_SHARE = 0.5

Angle = Annotated[float, Field(ge=-40, le=40)]


class CheckGaze(Task):
    """Looks at a few targets, which measures the eye tracker's accuracy."""

    task_name = "check_gaze"
    marker_codes = {_PHASE: (70, 90)}  # noqa: RUF012
    columns = {  # noqa: RUF012
        "azimuth": Column("number", "degrees", "The target's direction from the head, to the right."),
        "elevation": Column("number", "degrees", "The target's direction from the head, upwards."),
        "valid_share": Column("number", "", "The share of valid samples."),
        "precision": Column("number", "degrees", "The root mean square of the angles between successive samples."),
        "azimuth_error": Column("number", "degrees", "The median gaze less the target, to the right."),
        "elevation_error": Column("number", "degrees", "The median gaze less the target, upwards."),
        "error": Column("number", "degrees", "The angle between the two. Missing without a valid sample."),
    }
    scores = (
        Score("gaze_error", "mean", ("error",), "degrees", "The mean `error` of the eye tracker."),
        Score("gaze_precision", "mean", ("precision",), "degrees", "The mean `precision`."),
        Score("valid_share", "mean", ("valid_share",), "", "The mean `valid_share`."),
    )
    figure = Figure("distribution", ("error",))

    targets: tuple[tuple[Angle, Angle], ...] = Field(
        ((0, 0), (-15, 0), (15, 0), (0, 10), (0, -10)),
        min_length=1,
        max_length=49,
        description="The azimuth and the elevation of each target, in degrees from straight ahead.",
    )
    duration: float = Field(
        2.0, ge=1, le=30, description=f"Seconds for each target. The first {SETTLING_TIME} s are not measured."
    )
    max_error: float = Field(2.0, gt=0, description="The mean error in degrees above which the operator is warned.")
    text: str | None = Field(None, description="The instruction, in place of `check_gaze` from `[text]`.")

    def check_parameters(self, study: Study, trial: Trial) -> None:
        if not study.settings.tracks_eyes:
            raise UserError('check_gaze needs an eye tracker. Add the table [gaze], with source = "eyes".')

    def list_text_keys(self, trial: Trial) -> list[str]:
        return ["check_gaze"] * (self.text is None)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return PANEL_DURATION + self.duration * len(self.targets)

    def run(self, context: TaskContext) -> Phase[None]:
        yield from context.show_instructions(context.settings.text.check_gaze if self.text is None else self.text)
        context.begin_phase(_PHASE)
        for index in range(len(context.earlier_responses), len(self.targets)):
            context.gaze_target = target = self.targets[index]
            onset, directions = context.phase_time, []
            while context.phase_time < onset + self.duration:
                yield
                if context.phase_time >= onset + SETTLING_TIME:
                    directions.append(_locate_gaze(context.sample))
            is_last = index == len(self.targets) - 1
            (context.record_response if is_last else context.record_partial_response)(
                **_score_target(target, directions)
            )
        context.status.alert = self._describe_result([*context.earlier_responses, *context.responses])
        context.end_phase("time")
        yield

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        return autopilot.stay_idle()

    def _describe_result(self, rows: list[dict[str, Any]]) -> str:
        remedy = "Repeat the headset's eye calibration, and check again."
        if missed_count := sum(row["valid_share"] < MIN_VALID_SHARE for row in rows):
            return f"Gaze check FAILED: the eyes were lost at {missed_count} of {len(rows)} targets. {remedy}"
        error = fmean(row["error"] for row in rows)
        if error > self.max_error:
            return f"Gaze check FAILED: the mean error is {error:.1f}°, above {self.max_error:g}°. {remedy}"
        return f"Gaze check passed: the mean error is {error:.1f}°."


def _locate_gaze(sample: Sample) -> Vector | None:
    """Return the direction, in the head's axes, of the point that the gaze reaches at the targets' distance."""
    if not (sample.gaze and (gaze := sample.gaze.pose)):
        return None
    x, y, z = (
        origin - head + GAZE_TARGET_DISTANCE * component
        for origin, head, component in zip(gaze[:3], sample.head[:3], compute_forward_vector(gaze), strict=True)
    )
    length = hypot(x, y, z)
    return rotate_into_pose(sample.head, (x / length, y / length, z / length))


def _compute_angle(first: Vector, second: Vector) -> float:
    return degrees(acos(min(1.0, sum(a * b for a, b in zip(first, second, strict=True)))))


def _score_target(target: tuple[float, float], directions: list[Vector | None]) -> dict[str, float | None]:
    angles = [convert_to_angles(direction) for direction in directions if direction]
    row: dict[str, float | None] = {"azimuth": target[0], "elevation": target[1]}
    row["valid_share"] = len(angles) / len(directions)
    if not angles:
        return row
    azimuth, elevation = map(median, zip(*angles, strict=True))
    steps = [_compute_angle(first, second) for first, second in pairwise(directions) if first and second]
    return row | {
        "precision": sqrt(fmean(step**2 for step in steps)) if steps else None,
        "azimuth_error": azimuth - target[0],
        "elevation_error": elevation - target[1],
        "error": _compute_angle(convert_to_vector(azimuth, elevation), convert_to_vector(*target)),
    }
