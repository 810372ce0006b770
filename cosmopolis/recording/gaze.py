"""Read where a participant looked: the eye tracker's rays, or else the head's direction."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from cosmopolis.recording.reader import Recording
from cosmopolis.recording.schema import Row

_RAY_COLUMNS = ("origin_x", "origin_y", "origin_z", "direction_x", "direction_y", "direction_z")


def join_chunks(chunks: Iterable[list[Row]], column_count: int) -> NDArray[np.float64]:
    """Return the rows of `Recording.read_rows` as one array, with NaN for NULL."""
    arrays = [np.array(list(chain.from_iterable(chunk)), dtype=float) for chunk in chunks]
    return np.concatenate([np.empty(0), *arrays]).reshape(-1, column_count)


def read_eye_rays(recording: Recording) -> NDArray[np.float64] | None:
    """Return the origin and the direction of the gaze, indexed by frame number, or None if the eyes were not tracked.

    A frame without a valid sample has NaN.
    """
    if not (rowids := recording.rowids["gaze"]):
        return None
    rows = join_chunks(recording.read_rows("gaze", ("frame", *_RAY_COLUMNS), rowids), 7)
    rows = rows[rows[:, 0] < recording.frames.stop]
    rays = np.full((recording.frames.stop, 6), np.nan)
    rays[rows[:, 0].astype(int)] = rows[:, 1:]
    return rays
