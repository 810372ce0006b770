"""Pair a participant's walk with one walk of the model fitted to them, or of a rat with the same training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cosmopolis.errors import UserError
from cosmopolis.measures.attempts import read_navigation_segment, read_walks
from cosmopolis.measures.walk import Walk
from cosmopolis.models.checks import relocate_trial_start
from cosmopolis.models.family import ModelLike, find_model, is_rat
from cosmopolis.models.navigators import MOVE_LIMIT
from cosmopolis.models.prediction import Prediction, predict_decisions
from cosmopolis.participants.registry import Participant
from cosmopolis.recording.attempts import Attempt
from cosmopolis.recording.schema import Header
from cosmopolis.replay.trajectories import (
    Frames,
    Trajectory,
    build_path_frames,
    build_track_frames,
    get_default_eye_height,
    list_choices,
    read_walk_frames,
    read_walk_gaze,
)
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import Point
from cosmopolis.world.visits import find_visits

_MAX_TITLE_PARAMETERS = 3
"""More values do not fit above the navigator's view."""


class _NavigatorWalk(NamedTuple):
    title: str
    path: Sequence[int]
    prediction: Prediction
    participant_prediction: Prediction | None


def find_attempt(participant: Participant, trial: int, number: int | None) -> Attempt:
    """Return attempt `number` at `trial`; by default the completed attempt, or else the last with a walk."""
    name, walked_attempts = participant.header.participant, [a for a in participant.attempts if _is_replayable(a)]
    attempts = [attempt for attempt in walked_attempts if attempt.trial.number == trial]
    if not attempts:
        numbers = sorted({attempt.trial.number for attempt in walked_attempts})
        hint = f"Their trials run from {numbers[0]} to {numbers[-1]}." if numbers else "They have walked none yet."
        raise UserError(f"{name} has not walked a trial {trial}. {hint}")
    if number is None:
        return max(attempts, key=lambda attempt: (attempt.status == "completed", attempt.number))
    for attempt in attempts:
        if attempt.number == number:
            return attempt
    attempt_numbers = ", ".join(str(attempt.number) for attempt in attempts)
    raise UserError(f"{name} did not walk in an attempt {number} at trial {trial}. Choose from: {attempt_numbers}.")


def _is_replayable(attempt: Attempt) -> bool:
    return len(attempt.reproduction if attempt.trial.task else attempt.frames) > 0


def build_trajectories(
    participant: Participant, attempt: Attempt, model: ModelLike | None, seed: int
) -> list[Trajectory]:
    """Return the participant's trajectory and the navigator's, at the participant's speed and eye height."""
    segment, header = read_navigation_segment(participant, attempt), participant.header
    imported, city = header.source == "imported", attempt.trial.city
    frames = (
        build_track_frames(segment.subtracks, get_default_eye_height(city)) if imported else read_walk_frames(attempt)
    )
    if np.isnan(frames[:, 1]).all():
        raise UserError(f"Trial {attempt.trial.number} of {header.participant} holds no positions.")
    walk = replace(segment.walk, trial=relocate_trial_start(segment.walk))
    if walk.trial.start is None:
        raise UserError(
            f"Trial {walk.trial.number} of {header.participant} passes no intersection. Check the import's `scale`."
        )
    if model and is_rat(model):
        navigator_walk = _train_rat(participant, attempt, walk, seed)
    else:
        navigator_walk = _fit_navigator(participant, attempt, walk, model, seed)

    speed = _measure_speed(frames) or attempt.recording.settings.speed
    navigator_frames = build_path_frames(walk.trial, navigator_walk.path, speed, float(np.nanmedian(frames[:, 5])))
    visits = find_visits(city, navigator_frames[:, 1:3], navigator_frames[:, 0])
    return [
        Trajectory(
            format_participant_label(header),
            frames,
            list_choices(city, segment.runs, navigator_walk.participant_prediction),
            _get_revealed_goal(walk.trial, attempt.end_reason == "arrival"),
            read_walk_gaze(attempt),
        ),
        Trajectory(
            navigator_walk.title,
            navigator_frames,
            list_choices(city, [visits], navigator_walk.prediction),
            _get_revealed_goal(walk.trial, navigator_walk.path[-1] == walk.trial.goal),
        ),
    ]


def format_participant_label(header: Header) -> str:
    suffixes = {"human": "", "imported": ", imported track", "simulated": ", SIMULATED participant"}
    return header.participant + suffixes[header.source]


def _get_revealed_goal(trial: Trial, arrived: bool) -> Point | None:
    is_revealed = arrived and trial.route is None and trial.rewarded and trial.goal is not None
    return trial.target if is_revealed else None


def _measure_speed(frames: Frames) -> float:
    """Compute the distance-weighted median speed in m/s, which time spent standing does not lower."""
    seconds, metres = np.diff(frames[:, 0]), np.hypot(*np.diff(frames[:, 1:3], axis=0).T)
    steps = (seconds > 0) & (metres > 0)
    if not steps.any():
        return 0.0
    return float(np.quantile(metres[steps] / seconds[steps], 0.5, weights=metres[steps], method="inverted_cdf"))


def _fit_navigator(
    participant: Participant, attempt: Attempt, walk: Walk, requested_model: ModelLike | None, seed: int
) -> _NavigatorWalk:
    from cosmopolis.models.fitting import fit_walks
    from cosmopolis.models.likelihood import count_decisions

    trial = walk.trial
    model = find_model(requested_model or ("paper" if trial.route else "chance" if trial.goal is None else "survey"))
    model.check_trial(trial)
    fit = fit_walks(read_walks(participant), [model], pooling="none", priors=attempt.recording.settings.priors)
    values = fit.get_medians(model.name, walk)
    path = fit.make_navigator(model.name, walk, seed).generate_path(trial, walk.viewings)
    navigator_prediction, participant_prediction = (
        predict_decisions(fit.models[model.name], values, moves)
        for moves in (replace(walk, runs=(tuple(path),), timed_out=len(path) > MOVE_LIMIT), walk)
    )
    parameter_text = ", ".join(f"{name} = {value:.2g}" for name, value in values.items())
    basis = "fitted" if any(map(count_decisions, fit.walks)) else "from the prior"
    return _NavigatorWalk(
        f"SIMULATED navigator: {model.name}"
        + f", {basis}" * bool(values)
        + f": {parameter_text}" * (0 < len(values) <= _MAX_TITLE_PARAMETERS),
        path,
        navigator_prediction,
        participant_prediction,
    )


def _train_rat(participant: Participant, attempt: Attempt, walk: Walk, seed: int) -> _NavigatorWalk:
    """Run the rat on each trial completed before `attempt`, then on `walk`. The rat has no likelihood to fit."""
    from cosmopolis.models.rat.animal import Rat

    rat, training_count = Rat({}, seed), 0
    for earlier in participant.attempts[: participant.attempts.index(attempt)]:
        trial = relocate_trial_start(read_navigation_segment(participant, earlier).walk)
        if earlier.status == "completed" and trial.start is not None:
            rat.generate_path(trial, earlier.viewings)
            training_count += 1
    path = rat.generate_path(walk.trial, walk.viewings)
    return _NavigatorWalk(
        f"SIMULATED navigator: rat, not fitted; earlier trials: {training_count}",
        path,
        Prediction(np.array(rat.action_probabilities)),
        None,
    )
