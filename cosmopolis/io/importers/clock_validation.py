"""Validation of a track's times: order, repeated times, absent rows and holes in the clock."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.io.importers.external_track import ExternalTrack
from cosmopolis.io.importers.options import DEFAULT_MAX_GAP
from cosmopolis.io.importers.sheets import MAX_ROWS, Sheet
from cosmopolis.recording.attempts import Track

_MAX_REGULAR_INTERVAL = 1.0
"""In seconds. A sparser log is taken to record events, such as corners, and so has no absent rows."""
_MIN_CLOCK_STEP = 1.0
"""The seconds that a gap must last before it can be taken for a clock that was set forward."""
_MAX_DETOUR_SHARE = 0.02

type Indices = NDArray[np.int64]


@dataclass(frozen=True)
class SourceRows:
    """The rows of `sheet` from which the samples of a track come."""

    sheet: Sheet
    rows: Indices

    def make_error(self, steps: Indices, problem: str, separated_column: str, remedy: str) -> UserError:
        """Return the error for the first of `steps`, each of which is the index of the sample before a fault."""
        before, after = self.rows[steps[0] : steps[0] + 2]
        times = self.sheet.columns["time"]
        problem = problem.format(before=f"{times[before]} on line {self.sheet.lines[before]}", after=times[after])
        if title := self._find_separating_column(steps):
            remedy += f" The column '{title}' separates these rows: `columns={{{separated_column!r}: {title!r}}}`."
        return self.sheet.make_row_error(after, f"{problem} {remedy}")

    def _find_separating_column(self, steps: Indices) -> str:
        """Return the title of an unused column with few values that changes at nearly all of `steps`."""
        layout = self.sheet.layout
        unused = {str(index): index for index, title in enumerate(layout.titles[:200]) if title}
        unused = {key: index for key, index in unused.items() if index not in layout.indices.values()}
        try:
            columns, lines = self.sheet.table.read_cells(layout, unused) if unused else ({}, self.sheet.lines)
        except UserError:  # An unused column need not be decodable.
            return ""
        rows = np.searchsorted(lines, self.sheet.lines[self.rows])
        for key, column in columns.items():
            ids = column.take(rows).combine_chunks().dictionary_encode().indices.to_numpy()
            if ids.max() < max(2, len(ids) / 10) and np.mean(ids[steps] != ids[steps + 1]) > 0.9:
                return layout.titles[int(key)]
        return ""


def validate_clock(track: ExternalTrack, source: SourceRows, frame_interval: float | None) -> ExternalTrack:
    """Return `track` without duplicate rows, and with a missing position for each absent row.

    Raises UserError if the times cannot be those of one walk. `frame_interval` is given if they are frame numbers.
    """
    samples, intervals = track.samples, np.diff(track.samples.time)
    if (steps := np.flatnonzero(intervals < 0)).size:
        # Sorting would interleave trials that share a number.
        problem = "the time goes back within a trial, from {before} to {after}."
        raise source.make_error(steps, problem, "trial", "Sort the rows by time, and give each trial its own number.")
    if repeat_count := int(np.count_nonzero(intervals == 0)):
        is_kept = ~_find_duplicates(samples)
        samples, source = Track(*(values[is_kept] for values in samples)), replace(source, rows=source.rows[is_kept])
        _validate_repeated_times(samples, source)
    absent_counts = _count_absent_rows(samples, source, frame_interval)
    faults = track.faults._replace(repeated_times=repeat_count, absent_rows=int(absent_counts.sum()))
    return replace(track, samples=_insert_missing_samples(samples, absent_counts), faults=faults)


def _find_duplicates(samples: Track) -> NDArray[np.bool_]:
    """Return which samples add nothing to an adjacent sample with the same time."""
    time, x, y, _ = samples
    is_repeat, is_missing = np.diff(time) == 0, np.isnan(x)
    adds_nothing = is_missing[1:] | ((x[1:] == x[:-1]) & (y[1:] == y[:-1]))
    is_duplicate = np.append(False, is_repeat & adds_nothing)
    return is_duplicate | (is_missing & np.isin(time, time[~is_missing]))


def _validate_repeated_times(samples: Track, source: SourceRows) -> None:
    """Accept samples that share a time only if they lie along one path, as they do with a coarse clock."""
    time, points = samples.time, samples.x + 1j * samples.y
    is_repeat = np.diff(time) == 0
    if not is_repeat.any():
        return
    lengths = np.abs(np.diff(points))
    detours = (lengths[:-1] + lengths[1:] - np.abs(points[2:] - points[:-2]))[is_repeat[:-1] | is_repeat[1:]]
    known_lengths = lengths[lengths > 0] if (lengths > 0).any() else np.zeros(1)
    is_far = np.fmax.reduce([0, *detours, *lengths[is_repeat] / 2]) > 2 * np.quantile(known_lengths, 0.9)
    if is_far or np.nansum(detours) > _MAX_DETOUR_SHARE * known_lengths.sum() or len(time) == 2:
        problem = f"the time {{after}} is repeated at another position ({is_repeat.sum()} repeated times in all)."
        remedy = (
            "If the rows are of several bodies, keep one, or import each as a participant. If the clock is too "
            "coarse, give `columns={'time': ''}` and `sample_rate=HZ`."
        )
        raise source.make_error(np.flatnonzero(is_repeat), problem, "participant", remedy)


def _count_absent_rows(samples: Track, source: SourceRows, frame_interval: float | None) -> Indices:
    """Return the number of rows that are absent after each sample but the last."""
    intervals, options = np.diff(samples.time), source.sheet.options
    counts = np.zeros(len(intervals), np.int64)
    if not (positive := intervals[intervals > 0]).size:
        return counts
    interval = frame_interval or float(np.quantile(positive, 0.5, method="lower"))
    if options.sample_rate and not frame_interval and abs(interval * options.sample_rate - 1) > 0.2:
        raise UserError(
            f"{source.sheet.name} has times at {1 / interval:.4g} Hz, but `sample_rate` is {options.sample_rate:g}. "
            "Leave it out, check `time_unit`, or ignore the times with `columns={'time': ''}`."
        )
    if positive.max() < 1.5 * interval:
        return counts
    multiples = positive / interval
    is_regular = np.mean(abs(multiples - 1) < 0.1) > 0.75 and np.mean(abs(multiples - multiples.round()) < 0.15) > 0.9
    # A frame rate that varies has intervals of several times the median without any row being absent.
    gaps = np.flatnonzero(intervals > (1.5 * interval if frame_interval or is_regular else max(5 * interval, 0.25)))
    is_sparse = not frame_interval and (interval > _MAX_REGULAR_INTERVAL or len(positive) < 8)
    is_hole = intervals[gaps] > max(options.max_gap or DEFAULT_MAX_GAP, 10 * interval * is_sparse)
    if options.max_gap is None and not is_sparse:
        is_hole |= (intervals[gaps] > _MIN_CLOCK_STEP) & _is_one_step(samples, gaps)
    if is_hole.any():
        duration, longest = intervals[gaps[is_hole][0]], np.floor(intervals.max()) + 1
        problem = f"there is a hole of {duration:.4g} s in the clock, from {{before}} to {{after}}."
        remedy = (
            "If these are two trials, give each its own number. If the time did pass within one trial, accept it as "
            f"missing data with `max_gap={longest:.0f}`."
        )
        raise source.make_error(gaps[is_hole], problem, "block", remedy)
    if is_sparse:
        return counts
    if intervals[gaps].sum() / interval > MAX_ROWS:
        raise UserError(f"{source.sheet.name}: more than {MAX_ROWS:,} rows are absent from one trial. Check the times.")
    counts[gaps] = np.round(intervals[gaps] / interval) - 1
    return counts


def _is_one_step(samples: Track, gaps: Indices) -> NDArray[np.bool_]:
    """Return whether the walker, in motion on both sides of each gap, advanced by no more than one sample in it."""
    lengths = np.hypot(np.diff(samples.x), np.diff(samples.y))
    before, across, after = (lengths.take(gaps + shift, mode="clip") for shift in (-1, 0, 1))
    moving_length = np.quantile(np.nan_to_num(lengths), 0.9) / 4
    is_interior = (gaps > 0) & (gaps < len(lengths) - 1)
    return is_interior & (np.minimum(before, after) > moving_length) & (across <= 1.25 * np.maximum(before, after))


def _insert_missing_samples(samples: Track, counts: Indices) -> Track:
    if not counts.any():
        return samples
    indices = np.append(0, (counts + 1).cumsum())
    values = np.full((4, indices[-1] + 1), np.nan)
    values[0] = np.interp(np.arange(values.shape[1]), indices, samples.time)
    values[:, indices] = samples
    return Track(*values)
