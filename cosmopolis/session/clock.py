"""Inputs and a display that need no hardware."""

import time
from collections.abc import Callable

from cosmopolis.session.protocols import EYE_HEIGHT, Sample, View
from cosmopolis.world.pose import Pose

_STATIONARY_POSE = Pose(z=EYE_HEIGHT)
_THROTTLE_INTERVAL = 1000
"""Frames between calls of `SimulatedClock.throttle`."""


class RealTimeClock:
    """An Input that gives a stationary head pose at `rate` Hz, in real time."""

    def __init__(self, rate: float) -> None:
        self._period, self._deadline = 1 / rate, time.perf_counter()

    def read(self) -> Sample:
        missed_count = max(0, int((time.perf_counter() - self._deadline) / self._period) - 1)
        self._deadline += (1 + missed_count) * self._period
        time.sleep(max(0.0, self._deadline - time.perf_counter()))
        return Sample(self._deadline, _STATIONARY_POSE, missed=missed_count)

    def calibrate_posture(self) -> None:
        pass


class SimulatedClock:
    """An Input that gives a stationary head pose at `rate` Hz of simulated time, which starts at 0."""

    def __init__(self, rate: float) -> None:
        self._rate, self._frame_index = rate, -1
        self.throttle: Callable[[], None] = lambda: None
        """Called periodically. It may block, so that the recording's writer can empty its queue."""

    def read(self) -> Sample:
        self._frame_index += 1
        if self._frame_index % _THROTTLE_INTERVAL == 0:
            self.throttle()
        return Sample(self._frame_index / self._rate, _STATIONARY_POSE)

    def calibrate_posture(self) -> None:
        pass


class NullDisplay:
    """A Display that discards every view."""

    field_of_view = 90.0

    def show_view(self, view: View) -> None:
        pass
