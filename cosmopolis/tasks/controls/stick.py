"""Convert stick deflection to discrete pushes and to continuous displacement."""

from collections.abc import Sequence
from math import copysign, hypot

from cosmopolis.session.locomotion import MAX_STEP_DURATION
from cosmopolis.session.protocols import Sample
from cosmopolis.world.city import Point

_RAMP_DURATION = 0.8
"""Seconds in which a held stick accelerates from the minimum to the maximum speed."""
_MIN_SPEED_FRACTION = 0.12
_PUSH_THRESHOLD, _RELEASE_THRESHOLD = 0.5, 0.3


def get_deflection(sample: Sample) -> Point:
    """Return the deflection to the right and up, from either stick."""
    return max(sample.stick_x, sample.turn, key=abs), sample.stick_y


class RateControl:
    """Moves a value at up to `max_speed` units per second. It starts slowly, so that a key tap is a fine step."""

    def __init__(self, max_speed: float) -> None:
        self._max_speed = max_speed
        self._hold_time = 0.0
        self._is_armed = False

    def _compute_full_step(self, dt: float) -> float:
        ramp = min(self._hold_time / _RAMP_DURATION, 1.0)
        return self._max_speed * (_MIN_SPEED_FRACTION + (1 - _MIN_SPEED_FRACTION) * ramp) * min(dt, MAX_STEP_DURATION)

    def compute_displacement(self, deflection: Point, dt: float) -> Point:
        """Return this frame's displacement. A deflection that began before the first call is ignored."""
        magnitude = hypot(*deflection)
        self._is_armed = self._is_armed or not magnitude
        step = self._is_armed * self._compute_full_step(dt) / max(magnitude, 1.0)
        self._hold_time = self._hold_time + dt if magnitude and self._is_armed else 0.0
        return deflection[0] * step, deflection[1] * step

    def compute_deflection(self, displacement: Point, dt: float) -> Point:
        """Return the deflection that comes closest to `displacement` in the next frame, if that lasts `dt` seconds."""
        if not self._is_armed:
            return 0.0, 0.0
        step = max(self._compute_full_step(dt), hypot(*displacement))
        return displacement[0] / step, displacement[1] / step


class PushDetector:
    """Reports each push of the stick once. A deflection that began before the first call is ignored."""

    def __init__(self) -> None:
        self._direction: tuple[int, int] | None = None

    @property
    def is_centred(self) -> bool:
        return self._direction == (0, 0)

    def detect_push(self, sample: Sample) -> tuple[int, int]:
        """Return the unit vector of the axis along which a push began in this frame, or (0, 0)."""
        x, y = get_deflection(sample)
        was_centred = self.is_centred
        # The lower threshold for a release keeps a stick that hovers near one threshold from pushing twice.
        if max(abs(x), abs(y)) < (_PUSH_THRESHOLD if was_centred else _RELEASE_THRESHOLD):
            self._direction = (0, 0)
        else:
            self._direction = (int(copysign(1, x)), 0) if abs(x) >= abs(y) else (0, int(copysign(1, y)))
        return self._direction if was_centred else (0, 0)

    def step_selection(
        self, sample: Sample, indices: Sequence[int], selected_index: int | None, first: int
    ) -> int | None:
        """Return the selection after this frame. A push moves it cyclically through `indices`, or selects `first`."""
        x, y = self.detect_push(sample)
        if not x - y:
            return selected_index
        return first if selected_index is None else indices[(indices.index(selected_index) + x - y) % len(indices)]
