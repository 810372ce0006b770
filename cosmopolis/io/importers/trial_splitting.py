"""Splitting the rows of a sheet into trials, each with its participant, labels and samples."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.io.importers.clock_validation import SourceRows, validate_clock
from cosmopolis.io.importers.external_track import ExternalTrack, TrackFaults
from cosmopolis.io.importers.import_log import ImportLog
from cosmopolis.io.importers.options import LABEL_COLUMNS
from cosmopolis.io.importers.sample_units import SheetSamples, convert_positions
from cosmopolis.io.importers.sheets import Sheet
from cosmopolis.participants.codes import clean_code
from cosmopolis.recording.attempts import Track
from cosmopolis.study.blocks import MAX_TRIALS

type Indices = NDArray[np.int64]

_SITTING_PREFIX = re.compile(r"(?i)^(day|session|sitting)[ _-]*(?=\d)")


def split_trials(sheet: Sheet, samples: SheetSamples, log: ImportLog) -> Iterator[ExternalTrack]:
    """Yield the tracks of `sheet` in order of appearance, with validated clocks."""
    if ("goal_x" in sheet) != ("goal_y" in sheet):
        raise UserError(f"{sheet.name} needs both goal_x and goal_y, or neither.")
    keys = _TrialKeys(sheet)
    labels, extra_names = _TrialLabels(sheet), sheet.options.extra_columns
    for rows, occurrence in keys.list_trials(samples.track):
        try:
            code = clean_code(keys.get_text("participant", rows[0]))
        except UserError as error:
            raise sheet.make_row_error(rows[0], str(error)) from None
        time, x, y, heading = (values[rows] for values in samples.track)
        if "time" not in sheet:
            time = np.arange(len(rows)) / (sheet.options.sample_rate or np.nan)
        track = ExternalTrack(
            file=sheet.name,
            participant=code,
            trial=keys.get_number("trial", rows[0]),
            trial_label=keys.get_text("trial", rows[0]) if keys.has_named_trials else "",
            sitting=keys.get_number("sitting", rows[0]),
            block=keys.get_text("block", rows[0]),
            route=labels.get_text("route", rows),
            condition=labels.get_text("condition", rows),
            group=labels.get_text("group", rows),
            goal=labels.get_text("goal", rows),
            goal_point=labels.get_goal_point(rows),
            samples=Track(time, x, y, heading),
            extra_labels={name: text for name in extra_names if (text := labels.get_text(name, rows))},
            occurrence=occurrence,
        )
        labels.get_text("attempt", rows)  # Two attempts must not be joined into one track.
        if len(rows) == 1 < len(sheet.lines):
            log.add_warning("There is only one sample for {}, so it is passed over.", track.describe_trial())
            continue
        is_unlikely = samples.is_unlikely[rows]
        track = replace(track, fingerprint=track.compute_fingerprint(), faults=TrackFaults(int(is_unlikely.sum())))
        x[is_unlikely] = y[is_unlikely] = np.nan
        yield validate_clock(track, SourceRows(sheet, rows), samples.frame_interval)


class _TrialKeys:
    """The columns that identify a trial: participant, sitting, block and trial."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._labels = {name: sheet.encode_labels(name) for name in ("participant", "sitting", "block", "trial")}
        block_ids, blocks = self._labels["block"]
        if "" in blocks and len(blocks) > 1:  # The block may be filled in only on its first row.
            filled_rows = np.where(block_ids == blocks.index(""), 0, np.arange(len(block_ids)))
            self._labels["block"] = block_ids[np.maximum.accumulate(filled_rows)], blocks
        trial_ids, trials = self._labels["trial"]
        self.has_named_trials = any(_is_name(trials[index]) for index in np.flatnonzero(np.bincount(trial_ids)))
        self._numbers: dict[str, NDArray[np.float64]] = {}
        if "sitting" in sheet:
            self._numbers["sitting"] = self._parse_integers("sitting", 1)
        if "trial" in sheet and not self.has_named_trials:
            self._numbers["trial"] = self._parse_integers("trial", 0)
        elif "trial" in sheet and "" in trials and (rows := np.flatnonzero(trial_ids == trials.index(""))).size:
            raise sheet.make_row_error(rows[0], "the trial is empty. Delete the rows that belong to no trial.")

    def _parse_integers(self, name: str, minimum: int) -> NDArray[np.float64]:
        """Return the number of each label of the column `name`."""
        ids, texts = self._labels[name]
        numbers = self._sheet.parse_texts([_SITTING_PREFIX.sub("", text) for text in texts])
        is_valid = (numbers >= minimum) & (numbers < 1e9) & (np.floor(numbers) == numbers)
        if not is_valid.all() and (rows := np.flatnonzero(~is_valid[ids])).size:
            raise self._sheet.make_row_error(
                rows[0],
                f"{name} is '{texts[ids[rows[0]]]}', but every row needs a whole number from {minimum} there. Delete "
                "the rows that belong to no trial.",
            )
        return numbers

    def get_text(self, name: str, row: int) -> str:
        ids, texts = self._labels[name]
        return texts[ids[row]]

    def get_number(self, name: str, row: int) -> int | None:
        return int(self._numbers[name][self._labels[name][0][row]]) if name in self._numbers else None

    def list_trials(self, samples: Track) -> list[tuple[Indices, int]]:
        """Return the rows of each trial, and how many earlier trials have the same key.

        A key starts a new trial after a repeated header, and a name does after another trial of the participant,
        unless the samples simply continue.
        """
        keys = [
            self._numbers[name][ids] if name in self._numbers else ids
            for name, (ids, texts) in self._labels.items()
            if len(texts) > 1
        ] or [self._labels["trial"][0]]
        order = np.lexsort(keys[::-1])
        changes = np.flatnonzero(np.any([np.diff(key[order]) != 0 for key in keys], axis=0))
        if len(changes) >= MAX_TRIALS * len(self._labels["participant"][1]):
            raise UserError(
                f"{self._sheet.name}: a participant can have at most {MAX_TRIALS} trials. Is 'trial' the right column?"
            )
        ranks = np.argsort(np.argsort(self._labels["participant"][0], kind="stable")) if self.has_named_trials else None
        trials = []
        for rows in np.split(order, changes + 1):
            is_break = np.diff(np.searchsorted(self._sheet.header_lines, self._sheet.lines[rows])) > 0
            if ranks is not None:
                is_break |= np.diff(ranks[rows]) > 1
            if is_break.any():
                is_break &= ~_is_continuous(Track(*(values[rows] for values in samples)))
            trials += [(part, index) for index, part in enumerate(np.split(rows, np.flatnonzero(is_break) + 1))]
        return sorted(trials, key=lambda trial: trial[0][0])


def _is_name(text: str) -> bool:
    return text.lower() not in ("na", "nan", "null") and any(map(str.isalpha, text))


def _is_continuous(track: Track) -> NDArray[np.bool_]:
    """Return whether each step has an ordinary interval and an ordinary length."""
    intervals, lengths = np.diff(track.time), np.nan_to_num(np.hypot(np.diff(track.x), np.diff(track.y)))
    return (intervals > 0) & (intervals <= 3 * np.median(intervals)) & (lengths <= 3 * np.quantile(lengths, 0.9))


class _TrialLabels:
    """The columns that have one value for each trial. It may be filled in on only some of the trial's rows."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._texts: dict[str, list[str]] = {}
        self._values: dict[str, NDArray[np.float64]] = {}
        for name in sheet.columns.keys() & {*LABEL_COLUMNS, "attempt", *sheet.options.extra_columns}:
            ids, self._texts[name] = sheet.encode_labels(name)
            self._values[name] = np.where(np.array(self._texts[name]) == "", np.nan, range(len(self._texts[name])))[ids]
        if "goal_x" in sheet:
            self._values |= {name: sheet.read_numbers(name) for name in ("goal_x", "goal_y")}

    def get_text(self, name: str, rows: Indices) -> str:
        if name not in self._values:
            return self._sheet.layout.constants.get(name, "")
        row = _find_constant(self._sheet, name, self._values[name], rows)
        return "" if row is None else self._texts[name][int(self._values[name][row])]

    def get_goal_point(self, rows: Indices) -> tuple[float, float] | None:
        point = [
            self._values[name][row : row + 1]
            for name in ("goal_x", "goal_y")
            if name in self._values and (row := _find_constant(self._sheet, name, self._values[name], rows)) is not None
        ]
        if len(point) == 1:
            raise self._sheet.make_row_error(rows[0], "the goal needs both goal_x and goal_y.")
        if not point:
            return None
        x, y = convert_positions(self._sheet, *point)
        return float(x[0]), float(y[0])


def _find_constant(sheet: Sheet, name: str, values: NDArray[np.float64], rows: NDArray[np.int64]) -> int | None:
    """Return the first of `rows` that has a value, or None. Raise UserError if a later row has a different one."""
    rows = rows[~np.isnan(values[rows])]
    if not rows.size:
        return None
    if (differing_rows := rows[values[rows] != values[rows[0]]]).size:
        column = sheet.columns[name]
        raise sheet.make_row_error(
            differing_rows[0],
            f"{name} changes within a trial, from '{column[rows[0]]}' to '{column[differing_rows[0]]}'. Give each walk "
            f"a separate trial number, or ignore the column with `columns={{{name!r}: ''}}` and no title.",
        )
    return int(rows[0])
