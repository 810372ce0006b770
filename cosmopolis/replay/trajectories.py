"""The head poses and choices of one walk in a replay."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmopolis.models.prediction import Prediction
from cosmopolis.recording.attempts import Attempt, Track
from cosmopolis.recording.gaze import read_eye_rays
from cosmopolis.session.autopilot import TURN_RATE
from cosmopolis.session.protocols import EYE_HEIGHT, SceneDescription, View
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City, Point
from cosmopolis.world.distal import compute_eye_height
from cosmopolis.world.gaze import Vector
from cosmopolis.world.movie import Movie
from cosmopolis.world.pose import PlanarTransform, Pose, compute_turn_angle
from cosmopolis.world.route import Route
from cosmopolis.world.visits import Visit

COLUMNS = (
    "phase_time", "x", "y", "head_x", "head_y", "head_z", "head_qw", "head_qx", "head_qy", "head_qz",
    "fade", "vignette",
)  # fmt: skip
"""The columns of `Frames`, named as in a recording."""
_HEAD, _QUATERNION = slice(3, 10), slice(6, 10)
_SAMPLE_INTERVAL = 1 / 30

Frames = NDArray[np.float64]


class MoveChoice(NamedTuple):
    """One move out of an intersection, or the decision to stop there."""

    visit: Visit
    exit_index: int | None
    """None for a stop."""
    probabilities: NDArray[np.float64] | None
    """The model's probability of each exit."""
    stop_probability: float | None = None
    belief: NDArray[np.float64] | None = None
    """The model's belief in each intersection, then in being unlocalized, and then in being off the route."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A participant's or navigator's walk, sampled for replay."""

    title: str
    frames: Frames
    """Rows of COLUMNS. Where a position is missing, all but the time is NaN."""
    choices: Sequence[MoveChoice]
    revealed_goal: Point | None = None
    """The position of a hidden goal that becomes visible at the end of the walk."""
    gaze: Frames | None = None
    """The direction of the gaze in each of `frames`, or NaN. None if the eyes were not tracked."""

    @property
    def duration(self) -> float:
        return float(self.frames[-1, 0])

    @cached_property
    def times(self) -> NDArray[np.float64]:
        return np.ascontiguousarray(self.frames[:, 0])

    def interpolate_frame(self, time: float) -> Frames:
        """Return the frame at `time` seconds, interpolated linearly between its neighbours."""
        index = max(int(self.times.searchsorted(time, "right")) - 1, 0)
        before, after = self.frames[index], self.frames[min(index + 1, len(self.frames) - 1)].copy()
        if not before[0] < time < after[0]:
            return before
        # q and −q are the same rotation; interpolate towards the nearer of the two.
        after[_QUATERNION] *= np.copysign(1, before[_QUATERNION] @ after[_QUATERNION])
        frame = before + (after - before) * (time - before[0]) / (after[0] - before[0])
        frame[_QUATERNION] /= np.linalg.norm(frame[_QUATERNION])
        return frame

    def get_gaze(self, time: float) -> Vector | None:
        """Return the direction of the gaze in the frame at `time` seconds, if it was recorded."""
        if self.gaze is None:
            return None
        x, y, z = self.gaze[max(int(self.times.searchsorted(time, "right")) - 1, 0)].tolist()
        return None if np.isnan(x) else (x, y, z)

    def compute_view(self, time: float, scene_description: SceneDescription) -> View | None:
        """Return the view at `time` seconds, or None if no position was recorded then."""
        frame = self.interpolate_frame(time)
        if np.isnan(frame).any():
            return None
        goal = self.revealed_goal if time >= self.duration else None
        return View(
            scene_description,
            PlanarTransform(),
            Pose(*frame[_HEAD].tolist()),
            fade=frame[-2],
            vignette=frame[-1],
            goal=goal,
        )

    def get_choice(self, time: float) -> MoveChoice | None:
        """Return the choice at the intersection whose visit is nearest to `time`."""
        return self.choices[bisect_right(self._choice_boundaries, time)] if self.choices else None

    @cached_property
    def _choice_boundaries(self) -> list[float]:
        return [(before.visit.left + after.visit.entered) / 2 for before, after in pairwise(self.choices)]


def list_choices(city: City, runs: Sequence[Sequence[Visit]], prediction: Prediction | None) -> list[MoveChoice]:
    moves: list[tuple[Visit, int | None]] = [
        (source, city.get_exit(source.intersection, target.intersection))
        for run in runs
        for source, target in pairwise(run)
    ]
    if prediction is None:
        return [MoveChoice(*move, None) for move in moves]
    if len(prediction.exit_probabilities) > len(moves):
        moves.append((runs[-1][-1], None))
    probabilities, stop_probabilities, beliefs, _ = prediction
    return [
        MoveChoice(
            *move,
            probabilities[step],
            *(None if part is None else part[step] for part in (stop_probabilities, beliefs)),
        )
        for step, move in enumerate(moves)
    ]


def read_walk_frames(attempt: Attempt) -> Frames:
    """Read the unpaused frames of a recorded reproduction."""
    chunks = attempt.recording.read_rows("frames", COLUMNS, attempt.reproduction, "phase = 'reproduction'")
    return np.array(list(chain.from_iterable(chunks)), dtype=float).reshape(-1, len(COLUMNS))


def read_walk_gaze(attempt: Attempt) -> Frames | None:
    """Read the direction of the gaze in each row of `read_walk_frames`."""
    if (rays := read_eye_rays(attempt.recording)) is None:
        return None
    chunks = attempt.recording.read_rows("frames", ["frame"], attempt.reproduction, "phase = 'reproduction'")
    return rays[[frame for chunk in chunks for (frame,) in chunk], 3:]


def get_default_eye_height(city: City) -> float:
    """Return the default eye height in metres for `city`."""
    return compute_eye_height(city) if city.style == "maze" else EYE_HEIGHT


def build_track_frames(segments: Sequence[Track], height: float) -> Frames:
    """Build frames with a level head from an imported track. A NaN frame separates its segments."""
    parts = []
    for time, x, y, heading in segments:
        known = np.isfinite(heading)
        heading = (
            _interpolate_headings(time, time[known], heading[known])
            if known.any()
            else _compute_travel_headings(time, x, y)
        )
        parts += [
            _build_level_frames(time, x, y, heading, height),
            np.array([[time[-1], *[np.nan] * (len(COLUMNS) - 1)]]),
        ]
    return np.concatenate(parts[:-1])


def _interpolate_headings(time: NDArray, known_times: NDArray, headings: NDArray) -> NDArray:
    return np.interp(time, known_times, np.unwrap(headings, period=360))


def _compute_travel_headings(time: NDArray, x: NDArray, y: NDArray) -> NDArray:
    """Compute the direction of travel over a 1 s window, interpolated where slow movement is mostly noise."""
    valid = np.isfinite(x + y)
    if not valid.any():
        return np.zeros_like(time)
    east, north = (
        np.interp(time + 0.5, time[valid], values[valid]) - np.interp(time - 0.5, time[valid], values[valid])
        for values in (x, y)
    )
    speed = np.hypot(east, north)
    moving = speed >= 0.25 * speed.mean()
    return _interpolate_headings(time, time[moving], np.degrees(np.arctan2(east, north))[moving])


def _build_level_frames(time: NDArray, x: NDArray, y: NDArray, heading: NDArray, height: float) -> Frames:
    half_angle, zero = np.radians(-heading) / 2, np.zeros_like(time)
    frames = np.column_stack(
        [time, x, y, x, y, zero + height, np.cos(half_angle), zero, zero, np.sin(half_angle), zero, zero]
    )
    frames[np.isnan(x + y), 1:] = np.nan
    return frames


def build_path_frames(trial: Trial, path: Sequence[int], speed: float, height: float) -> Frames:
    """Build frames for a navigator's `path`: a turn towards its first street, then the movie's motion."""
    route = Route.from_path(trial.city, tuple(path))
    turn = compute_turn_angle(trial.heading, trial.city.get_heading(*path[:2])) if route.exits else 0.0
    delay = abs(turn) / TURN_RATE
    start = trial.city.points[path[0]]
    poses = [
        (delay * fraction, *start, trial.heading + turn * fraction)
        for fraction in np.linspace(0, 1, 9 if turn else 1).tolist()
    ]
    if route.exits:
        movie = Movie(trial.city, route, speed, 2 * speed, TURN_RATE)
        times = np.linspace(0, movie.duration, min(int(movie.duration / _SAMPLE_INTERVAL), 200_000) + 2)[1:]
        poses += [(delay + time, *movie.get_pose(time)) for time in times.tolist()]
    time, x, y, heading = np.array(poses).T
    return _build_level_frames(time, x, y, heading, height)
