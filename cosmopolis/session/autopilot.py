"""An Input that turns each task's simulated response into head rotation, stick deflection and confirm presses."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import repeat
from math import exp, hypot, sqrt
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from cosmopolis.errors import UserError
from cosmopolis.models.navigators import Navigator
from cosmopolis.session.locomotion import MAX_STEP_DURATION
from cosmopolis.session.protocols import CONFIRM, EYE_HEIGHT, Command, Input, KeyPress, Sample, SessionStatus
from cosmopolis.study.settings import Settings
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import Point
from cosmopolis.world.pose import Pose, compute_bearing, compute_turn_angle, wrap_heading

if TYPE_CHECKING:
    from cosmopolis.session.context import TaskContext

TURN_RATE = 120.0
"""In degrees per second."""
_MAX_HEADING_ERROR = 20.0
"""The heading error in degrees below which the autopilot walks."""
_RESPONSE_TIME = 0.6
"""Seconds from the start of a phase to its confirmation."""


class Action(NamedTuple):
    """A simulated participant's input in one frame.

    Attributes
    ----------
    stick_x, stick_y : float
        The stick's deflection from -1 to 1, positive right and forward.
    confirm : bool
        Whether confirm is pressed. In consecutive frames it is pressed and released in turn.
    turn_angle : float
        The head's rotation in this frame, in degrees clockwise.
    commands : tuple of Command
        Requests to the frame loop.
    """

    stick_x: float = 0.0
    stick_y: float = 0.0
    confirm: bool = False
    turn_angle: float = 0.0
    commands: tuple[Command, ...] = ()


_IDLE = Action()


@dataclass(frozen=True)
class ResponseNoise:
    """The autopilot's parameters that are not those of its navigator. With all at 0, every response is correct."""

    angle_error: float = 20.0
    """The standard deviation of an angular response, in degrees."""
    distance_error: float = 0.2
    """The standard deviation of the logarithm of a distance response."""
    lapse_rate: float = 0.1
    """The probability that a choice is a random guess."""

    @classmethod
    def split_parameters(cls, parameters: Mapping[str, float]) -> tuple[Self, dict[str, float]]:
        """Return the noise that `parameters` set, and the remaining parameters."""
        limits = dict(zip((field.name for field in fields(cls)), (360.0, 5.0, 1.0), strict=True))
        values = {name: value for name, value in parameters.items() if name in limits}
        for name, value in values.items():
            if not 0 <= value <= limits[name]:
                raise UserError(f"{name} must be between 0 and {limits[name]:g}, got {value:g}.")
        return cls(**values), {name: value for name, value in parameters.items() if name not in limits}


class Autopilot:
    """A simulated participant. A task's `simulate` composes its input from the generators here.

    Attributes
    ----------
    rng : numpy.random.Generator
        The source of the response errors.
    noise : ResponseNoise
        Their sizes: `angle_error`, `distance_error` and `lapse_rate`.
    dt : float
        Seconds since the previous frame.
    """

    def __init__(
        self,
        source: Input,
        navigator: Navigator,
        settings: Settings,
        status: SessionStatus,
        noise: ResponseNoise | None = None,
        seed: int | Sequence[int] = 0,
    ) -> None:
        self._source, self._navigator, self._settings, self._status = source, navigator, settings, status
        self.noise, self.rng = noise or ResponseNoise(), np.random.default_rng(seed)
        self.dt = 0.0
        self._heading, self._previous_time = 0.0, float("inf")
        self._buttons = 0
        self._phase_count = -1
        self._repetition_time: float | None = None
        self._next_pulse_time = 0.0
        self._actions: Iterator[Action] = iter(())

    def calibrate_posture(self) -> None:
        self._source.calibrate_posture()

    def read(self) -> Sample:
        sample, status = self._source.read(), self._status
        self.dt = min(max(sample.time - self._previous_time, 0.0), MAX_STEP_DURATION)
        self._previous_time = sample.time
        if self._phase_count != status.phase_count:
            self._phase_count = status.phase_count
            self._actions = status.simulate(self) if status.simulate else iter(())
        action = _IDLE if status.paused else next(self._actions, _IDLE) or _IDLE
        self._heading = wrap_heading(self._heading + action.turn_angle)
        self._buttons = CONFIRM if action.confirm and not self._buttons else 0
        return sample._replace(
            head=Pose.from_heading(0.0, 0.0, EYE_HEIGHT, self._heading),
            stick_x=action.stick_x,
            stick_y=action.stick_y,
            turn=0.0,
            buttons=self._buttons,
            torso=self._heading if self._settings.steering == "torso" else None,
            recentred=False,
            commands=(*sample.commands, *action.commands),
            key_presses=self._add_pulses(sample) if self._repetition_time else sample.key_presses,
        )

    def set_repetition_time(self, repetition_time: float | None) -> None:
        """Start a simulated scanner that sends a pulse every `repetition_time` seconds, or stop it with None."""
        self._repetition_time, self._next_pulse_time = repetition_time, self._previous_time

    def _add_pulses(self, sample: Sample) -> Sequence[KeyPress]:
        if self._status.paused or not self._status.expects_pulses:
            self._repetition_time = None
        presses = list(sample.key_presses)
        while self._repetition_time and self._next_pulse_time <= sample.time:
            presses.append(KeyPress(self._next_pulse_time, "simulated", is_trigger=True))
            self._next_pulse_time += self._repetition_time
        return presses

    def perturb_angle(self, angle: float) -> float:
        """Return `angle`, in degrees, with normal noise."""
        return angle + self.noise.angle_error * self.rng.standard_normal()

    def perturb_distance(self, distance: float) -> float:
        """Return `distance` with log-normal noise."""
        return distance * exp(self.noise.distance_error * self.rng.standard_normal())

    def draw_lapse(self) -> bool:
        """Return True with the probability `lapse_rate`."""
        return self.rng.random() < self.noise.lapse_rate

    def perturb_choice(self, correct_index: int, count: int) -> int:
        """Return `correct_index`, or after a lapse any of `count` indices."""
        return int(self.rng.integers(count)) if self.draw_lapse() else correct_index

    def generate_path(self, trial: Trial, viewings: int) -> Sequence[int] | None:
        """Return the navigator's path, or None if its model does not apply to a walk without a route."""
        try:
            return self._navigator.generate_path(trial, viewings)
        except UserError:
            if trial.route:
                raise
            return None

    def repeat_walks(self, walks: Iterable[tuple[Trial, int]]) -> None:
        """Restore what the navigator had learned, from each completed walk's trial and viewings."""
        for trial, viewings in walks:
            if trial.goal is not None and not trial.practice:
                self.generate_path(trial, viewings)

    def stay_idle(self) -> Iterator[Action]:
        """Give no input until the phase ends."""
        return iter(())

    def wait_seconds(self, duration: float) -> Iterator[Action]:
        """Give no input for `duration` seconds."""
        end_time = self._status.phase_time + duration
        while self._status.phase_time < end_time:
            yield _IDLE

    def press_confirm(self) -> Iterator[Action]:
        """Press confirm, after a response time, until the phase ends."""
        while self._status.phase_time < _RESPONSE_TIME:
            yield _IDLE
        yield from repeat(Action(confirm=True))

    def give_up(self) -> Iterator[Action]:
        """End a walk that has not reached its goal."""
        return repeat(Action(commands=(Command("give_up"),)))

    def select_option(self, context: TaskContext, index: int | None = None) -> Iterator[Action]:
        """Move the selection of the panel to `index`, by default the first that the stick selects, and confirm it."""
        while context.selected_index is None or index not in (None, context.selected_index):
            direction = 1.0 if (index or 0) >= (context.selected_index or 0) else -1.0
            yield Action(stick_x=direction, stick_y=-direction)
            yield _IDLE
        yield from self.press_confirm()

    def turn_to(self, heading: float) -> Iterator[Action]:
        """Turn the head to `heading` in the city, in degrees."""
        while abs(error := compute_turn_angle(self._status.heading, heading)) > 1e-6:
            yield Action(turn_angle=self._limit_turn(error))

    def walk_through(self, points: Iterable[Point], tolerance: float) -> Iterator[Action]:
        """Walk in straight lines through `points`. Each is reached within `tolerance` metres."""
        status, settings = self._status, self._settings
        for x, y in points:
            while (distance := hypot(x - status.x, y - status.y)) >= tolerance:
                error = compute_turn_angle(status.heading, compute_bearing(x - status.x, y - status.y))
                # The speed is limited so that the point is not overshot, even at a low frame rate.
                speed = min(sqrt(settings.comfort.acceleration * distance), distance / (3 * MAX_STEP_DURATION))
                forward = min(1.0, speed / settings.speed) if abs(error) < _MAX_HEADING_ERROR else 0.0
                yield Action(stick_y=forward, turn_angle=self._limit_turn(error))

    def _limit_turn(self, angle: float) -> float:
        return min(max(angle, -TURN_RATE * self.dt), TURN_RATE * self.dt)
