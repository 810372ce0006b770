"""Validate the display times and periods that an OpenXR runtime predicts, and estimate those that are invalid."""

from collections.abc import Callable
from math import inf
from statistics import median_high
from typing import NamedTuple

from cosmopolis.session.protocols import Notice

TIME_TOLERANCE = 0.5
"""Seconds by which a valid display time can differ from the current time."""
_TOLERANCE_NS = TIME_TOLERANCE * 1e9
_MIN_PERIOD_NS, _MAX_PERIOD_NS = 10**9 // 500, 10**9
_PERIOD_WINDOW = 31
"""The number of frames over which each median period is taken."""
_FIRST_PERIOD_WINDOW = 5
"""The first median covers the empty frames at start-up, before a heavy scene can make the runtime lower its rate."""


class FrameTiming(NamedTuple):
    time: float
    """When the frame is displayed, in seconds on `time.perf_counter`. It increases strictly."""
    display_time: int
    """The same instant as an XrTime, for locating the views and ending the frame."""
    missed: int
    """Display refreshes without a new frame since the previous one."""


class FrameClock:
    """`convert_time` maps an XrTime to seconds on `time.perf_counter`, or to None.

    The start and the end of each run of estimated values are appended to `notices`.
    """

    def __init__(self, convert_time: Callable[[int], float | None], notices: list[Notice]) -> None:
        self._convert_time, self._notices = convert_time, notices
        self._time = -inf
        self._previous: FrameTiming | None = None
        self._lead: float | None = None
        """Seconds from the current time to the last valid display time."""
        self._offset: int | None = None
        """The last plausible XrTime less the current time, in nanoseconds."""
        self.has_valid_time = False
        """Whether any display time so far has been converted and found valid."""
        self._reported_offset = 0
        self._periods: list[int] = []
        self._min_median_period = inf
        self._estimate_counts: dict[str, int] = {}

    @property
    def refresh_period(self) -> float:
        """The shortest median period so far, in nanoseconds; infinite before the first plausible period.

        A runtime that drops to half its rate doubles the period, and the skipped refreshes must count as missed.
        """
        if not self.is_settled and self._periods:
            return median_high(self._periods)
        return self._min_median_period

    @property
    def is_settled(self) -> bool:
        """Whether enough periods are known that one outlier cannot change `refresh_period`."""
        return self._min_median_period < inf

    def time_idle_frame(self, now: float) -> float:
        """Return the time of a frame that is not displayed. The gap does not count as missed refreshes."""
        self._previous = None
        return self._advance_time(now)

    def time_frame(self, reported_time: int, reported_period: int, now: float) -> FrameTiming:
        """Time a frame from the values of `xrWaitFrame`, in nanoseconds, and `now`, when that call returned."""
        converted = self._convert_time(reported_time) if reported_time > 0 else None
        lead = inf if converted is None else converted - now
        is_time_valid = abs(lead) <= TIME_TOLERANCE
        is_period_valid = _MIN_PERIOD_NS <= reported_period <= _MAX_PERIOD_NS
        self._track_estimate("display_time", reported_time, is_time_valid)
        self._track_estimate("display_period", reported_period, is_period_valid)
        if is_period_valid:
            self._add_period(reported_period)
        if is_time_valid:
            self._lead = lead
        elif self._lead is None:
            lead = self.refresh_period * 1e-9 if self.refresh_period < inf else 0.0
        else:
            lead = self._lead

        time = self._advance_time(now + lead)
        display_time = self._select_display_time(reported_time, round(now * 1e9), is_time_valid)
        missed = 0
        if previous := self._previous:
            # The runtime's interval has no scheduling jitter, so it is preferred unless its clock has jumped.
            interval, elapsed = display_time - previous.display_time, round((time - previous.time) * 1e9)
            interval = interval if abs(interval - elapsed) <= _TOLERANCE_NS else elapsed
            if not is_period_valid and interval >= _MIN_PERIOD_NS:
                self._add_period(interval)
            missed = max(0, round(interval / self.refresh_period) - 1)
        self._previous = FrameTiming(time, display_time, missed)
        return self._previous

    def _advance_time(self, time: float) -> float:
        self._time = max(time, self._time + 1e-6)
        return self._time

    def _select_display_time(self, reported_time: int, now_ns: int, is_verified: bool) -> int:
        """Return `reported_time`, or extrapolate the last plausible XrTime if it has jumped.

        A time that cannot be converted may still be right, because the conversion itself fails on some runtimes.
        Where no conversion has ever succeeded, two consecutive frames that agree establish a new offset.
        """
        offset, previous_offset = reported_time - now_ns, self._reported_offset
        self._reported_offset = offset
        self.has_valid_time |= is_verified
        if reported_time > 0 and (
            is_verified
            or self._offset is None
            or abs(offset - self._offset) <= _TOLERANCE_NS
            or (not self.has_valid_time and abs(offset - previous_offset) <= _TOLERANCE_NS)
        ):
            self._offset = offset
        return reported_time if self._offset is None else now_ns + self._offset

    def _add_period(self, period: int) -> None:
        self._periods.append(period)
        if len(self._periods) == (_PERIOD_WINDOW if self.is_settled else _FIRST_PERIOD_WINDOW):
            self._min_median_period = min(self._min_median_period, median_high(self._periods))
            self._periods.clear()

    def _track_estimate(self, quantity: str, reported: int, is_valid: bool) -> None:
        if not is_valid:
            if quantity not in self._estimate_counts:
                self._notices.append(Notice("timing_estimated", {"quantity": quantity, "reported": reported}))
            self._estimate_counts[quantity] = self._estimate_counts.get(quantity, 0) + 1
        elif frame_count := self._estimate_counts.pop(quantity, 0):
            self._notices.append(Notice("timing_restored", {"quantity": quantity, "frame_count": frame_count}))
