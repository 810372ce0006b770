"""Validation of a track's positions: dropouts, spikes and teleport locomotion. No position is moved or invented."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.io.importers.external_track import ExternalTrack
from cosmopolis.io.importers.options import ImportOptions
from cosmopolis.world.city import City

JUMP_FACTOR = 3.0
"""A jump is this many times faster than the median step of the track, and than that of the steps around it."""
REACH_FACTOR = 1.5
"""A later position is reachable if the straight line to it needs at most this multiple of the walker's speed."""
MAX_SPIKE_SAMPLES, MAX_SPIKE_SECONDS = 3, 0.5
_WINDOW = np.arange(-6, 7)
_MAX_SKIPPED_SEGMENTS = 50
_MAX_PASSES = 3

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class _KnownSamples:
    """The samples that have a position. Positions are complex numbers, and a step's index is that of its start."""

    time: NDArray[np.float64]
    points: NDArray[np.complex128]
    min_jump: float
    """In metres. A shorter step is never a jump, so that the jitter of a stationary subject is left alone."""

    @cached_property
    def lengths(self) -> NDArray[np.float64]:
        return np.abs(np.diff(self.points))

    @cached_property
    def speeds(self) -> NDArray[np.float64]:
        """An interval shorter than the median counts as the median, because timestamps jitter."""
        intervals = np.abs(np.diff(self.time))
        return self.lengths / np.maximum(intervals, np.median(intervals) or intervals.mean() or 1.0)

    @cached_property
    def jumps(self) -> NDArray[np.int64]:
        steps = np.flatnonzero(self.lengths > self.min_jump)
        if len(self.lengths) < len(_WINDOW) // 2 or not steps.size:
            return steps[:0]
        steps = steps[self.speeds[steps] > JUMP_FACTOR * np.median(self.speeds)]
        steps = steps[self.speeds[steps] > JUMP_FACTOR * self._measure_local_speeds(steps)]
        # A smooth acceleration at the end of a track exceeds the medians, but not the nearest ordinary step.
        ordinary_steps = np.delete(np.arange(len(self.speeds)), steps)
        neighbours = ordinary_steps.take(np.searchsorted(ordinary_steps, steps) + np.array([[-1], [0]]), mode="clip")
        return steps[self.speeds[steps] > JUMP_FACTOR * self.speeds[neighbours].min(axis=0)]

    @cached_property
    def segments(self) -> list[range]:
        """The samples between jumps."""
        return [range(*ends) for ends in pairwise([0, *(self.jumps + 1).tolist(), len(self.time)])]

    @cached_property
    def moves_only_by_jumps(self) -> bool:
        """Whether there is not even jitter between the jumps, so that a constant position does not show a dropout."""
        return not np.delete(self.lengths, self.jumps).any()

    @cached_property
    def _walking_speed(self) -> float:
        return float(np.quantile(np.delete(self.speeds, self.jumps), 0.9))

    def _measure_local_speeds(self, steps: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.median(np.pad(self.speeds, _WINDOW[-1], "reflect")[steps[:, None] + _WINDOW + _WINDOW[-1]], axis=1)

    def is_reachable(self, source: int, target: int) -> bool:
        nearby_speeds = self.speeds[max(source - 3, 0) : source], self.speeds[target : target + 3]
        speed = max(self._walking_speed, *(speeds.min() for speeds in nearby_speeds if len(speeds) == 3), 0)
        reach = REACH_FACTOR * speed * abs(self.time[target] - self.time[source])
        return bool(abs(self.points[target] - self.points[source]) <= max(reach, self.min_jump))

    def is_brief(self, segment: range) -> bool:
        duration = abs(self.time[segment[-1]] - self.time[segment[0]])
        return len(segment) <= MAX_SPIKE_SAMPLES or duration <= MAX_SPIKE_SECONDS

    def measure_extent(self, segment: range) -> float:
        points = self.points[segment.start : segment.stop]
        return float(np.hypot(np.ptp(points.real), np.ptp(points.imag)))


def validate_positions(track: ExternalTrack, options: ImportOptions, city: City) -> ExternalTrack:
    """Return `track` with the positions of its dropouts and spikes missing.

    Raises UserError if the track moves only by jumps and `options.locomotion` is not given.
    """
    time, x, y, heading = track.samples
    points, is_valid = x + 1j * y, np.isfinite(x)
    west, south, east, north = city.geometry.bounds
    min_jump = min(city.street_width / 20, max(east - west, north - south) / 50)
    is_teleporting, origin = options.locomotion == "teleport", complex(*options.offset)
    samples = _KnownSamples(time[is_valid], points[is_valid], min_jump)
    if len(samples.time) < 2:
        return track
    if options.locomotion is None and samples.moves_only_by_jumps:
        _reject_teleporting(track, samples)
    is_frozen_or_zero = _find_zero_dropouts(samples, origin) | _find_frozen_dropouts(samples)
    is_valid[is_valid] = ~is_frozen_or_zero
    dropout_count, spike_count = int(is_frozen_or_zero.sum()), 0
    for _ in range(_MAX_PASSES):
        if len(samples.time) != is_valid.sum():
            samples = _KnownSamples(time[is_valid], points[is_valid], min_jump)
        if not samples.jumps.size:
            break
        is_excursion = _find_excursions(samples, is_teleporting)
        if not is_excursion.any() and not is_teleporting:
            is_excursion = _find_displaced_ends(samples, city.street_width)
        if not is_excursion.any():
            break
        is_held = np.append(samples.lengths == 0, False) | np.append(False, samples.lengths == 0)
        dropout_count += int((is_excursion & is_held).sum())
        spike_count += int((is_excursion & ~is_held).sum())
        is_valid[is_valid] = ~is_excursion
    if len(samples.time) != is_valid.sum():
        samples = _KnownSamples(time[is_valid], points[is_valid], min_jump)
    if options.locomotion is None:
        _reject_teleporting(track, samples)
    # The measures leave a jump of more than a street width out of the path length, and report it.
    abrupt_count = 0 if is_teleporting else int((samples.lengths[samples.jumps] <= city.street_width).sum())
    if dropout_count or spike_count:
        is_rejected = np.isfinite(x) & ~is_valid
        x, y, heading = (np.where(is_rejected, np.nan, values) for values in (x, y, heading))
    faults = track.faults._replace(dropouts=dropout_count, spikes=spike_count, abrupt_steps=abrupt_count)
    return replace(track, samples=track.samples._replace(x=x, y=y, heading=heading), faults=faults)


def _list_runs(mask: Mask) -> list[list[int]]:
    """Return the start and stop index of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()


def _find_zero_dropouts(samples: _KnownSamples, origin: complex) -> Mask:
    """Find runs at exactly 0,0 of the file that are entered or left by a jump. Many trackers log a loss so."""
    is_dropout, count = np.zeros(len(samples.time), bool), len(samples.time)
    if not samples.jumps.size or samples.moves_only_by_jumps:
        return is_dropout
    jumps = set(samples.jumps.tolist())
    starts_at_origin = abs(samples.points[0] - origin) <= samples.min_jump
    for start, stop in _list_runs(samples.points == origin):
        if start - 1 in jumps or stop - 1 in jumps:
            if start == 0:
                is_dropout[:stop] = True
            elif stop == count:
                # A jump back to a start at 0,0 belongs to the next trial, which the measures allow for.
                is_dropout[start:] = not starts_at_origin or (is_dropout[0] and not _starts_near(samples, origin))
            else:
                is_dropout[start:stop] = samples.is_reachable(start - 1, stop) or {start - 1, stop - 1} <= jumps
    return is_dropout


def _starts_near(samples: _KnownSamples, origin: complex) -> bool:
    return samples.is_reachable(0, int(np.argmax(samples.points != origin)))


def _find_frozen_dropouts(samples: _KnownSamples) -> Mask:
    """Find repetitions of the last known position in mid-walk that end with a jump to where the walker has got to."""
    is_dropout = np.zeros(len(samples.time), bool)
    if not samples.jumps.size:
        return is_dropout
    jumps, lengths = set(samples.jumps.tolist()), samples.lengths
    for start, stop in _list_runs(lengths == 0):
        if start > 0 and stop + 1 < len(lengths) and stop in jumps and start - 1 not in jumps:
            mean_speed = lengths[stop] / (abs(samples.time[stop + 1] - samples.time[start]) or np.inf)
            is_moving = min(samples.speeds[start - 1], samples.speeds[stop + 1]) * REACH_FACTOR >= mean_speed
            is_dropout[start + 1 : stop + 1] = is_moving and stop + 1 not in jumps
    return is_dropout


def _find_excursions(samples: _KnownSamples, is_teleporting: bool) -> Mask:
    """Find segments that the track jumps to and returns from, by following it both ways from its main segment."""
    main = max(samples.segments, key=lambda s: (not samples.is_brief(s), samples.measure_extent(s), len(s)))
    backward = replace(samples, time=samples.time[::-1], points=samples.points[::-1])
    after = _follow_segments(samples, main.start, is_teleporting)
    return after | _follow_segments(backward, len(samples.time) - main.stop, is_teleporting)[::-1]


def _follow_segments(samples: _KnownSamples, first_sample: int, is_teleporting: bool) -> Mask:
    is_excursion = np.zeros(len(samples.time), bool)
    segments = [segment for segment in samples.segments if segment.stop > first_sample]
    index = 0
    while index < len(segments) - 2:
        source, next_index = segments[index][-1], index + 1
        for later_index in range(index + 2, min(len(segments), index + _MAX_SKIPPED_SEGMENTS)):
            skipped, target = segments[later_index - 1], segments[later_index][0]
            is_still = samples.is_brief(skipped) or (not is_teleporting and not samples.measure_extent(skipped))
            # A stretch in motion is another object only if both jumps are longer than the way between their ends.
            distance = abs(samples.points[target] - samples.points[source])
            is_other_object = not is_teleporting and distance < min(samples.lengths[[source, target - 1]]) / 2
            if (is_still or is_other_object) and samples.is_reachable(source, target):
                is_excursion[source + 1 : target], next_index = True, later_index
                break
            if not is_still:
                break
        index = next_index
    return is_excursion


def _find_displaced_ends(samples: _KnownSamples, street_width: float) -> Mask:
    """Find a spike at either end of the track, or a constant placeholder far outside it.

    Any other end beyond a jump of more than `street_width` may be part of the adjacent trial, and is left to the
    measures.
    """
    is_displaced = np.zeros(len(samples.time), bool)
    main_extent = max(map(samples.measure_extent, samples.segments))
    for segment, jump in ((samples.segments[0], samples.jumps[0]), (samples.segments[-1], samples.jumps[-1])):
        length = samples.lengths[jump]
        is_spike = length <= street_width and samples.is_brief(segment)
        is_placeholder = length > JUMP_FACTOR * main_extent > street_width and not samples.measure_extent(segment)
        is_displaced[segment.start : segment.stop] = (is_spike or is_placeholder) and 2 * len(segment) < len(
            is_displaced
        )
    return is_displaced


def _reject_teleporting(track: ExternalTrack, samples: _KnownSamples) -> None:
    """Raise UserError if the track rests at three or more positions, and gets from one to the next only by jumps."""
    rests = [segment for segment in samples.segments if len(segment) > MAX_SPIKE_SAMPLES]
    if len(rests) < 3:
        return
    steps = np.abs(np.diff(samples.points[[(segment.start + segment.stop) // 2 for segment in rests]]))
    progress = sum(map(samples.measure_extent, samples.segments))
    if np.count_nonzero(steps > samples.min_jump) > 1 and steps.sum() > JUMP_FACTOR * progress:
        raise UserError(
            f"{track} moves by {len(samples.jumps)} jumps, and only {progress:.2g} m between them. If the participants "
            "teleported, give `locomotion='teleport'`, so that the jumps count as walking. If the jumps are faults, "
            "give `locomotion='continuous'`."
        )
