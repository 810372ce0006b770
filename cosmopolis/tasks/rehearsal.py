"""The responses of simulated participants to one task, from the frame loop without a display or a recording."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cosmopolis.models.cohort import draw_participant_parameters
from cosmopolis.models.navigators import BayesianNavigator
from cosmopolis.models.parameters import Array
from cosmopolis.models.power import PowerQuery, compute_participant_contrasts
from cosmopolis.session.autopilot import Autopilot, ResponseNoise
from cosmopolis.session.clock import NullDisplay, SimulatedClock
from cosmopolis.session.context import TaskContext
from cosmopolis.session.history import History
from cosmopolis.session.loop import Session
from cosmopolis.session.protocols import SessionStatus
from cosmopolis.session.sitting import SittingScript
from cosmopolis.study.loading import Study
from cosmopolis.study.schedule import count_rows, plan_trials
from cosmopolis.study.task_declaration import Score
from cosmopolis.study.trial import Trial
from cosmopolis.tasks.catalog import TaskCatalog
from cosmopolis.tasks.registry import register_tasks

_FRAME_RATE = 10.0


class _CollectingContext(TaskContext):
    """Keeps each response of a trial in `collected`, with its task's name, trial and the keys of its run."""

    collected: list[tuple[str, Trial, dict[str, Any]]]

    def record_partial_response(self, /, **values: Any) -> None:
        super().record_partial_response(**values)
        if trial := self.status.trial:
            keys = {"trial": trial.number, "attempt": self.status.attempt, "task_index": self.task_index}
            self.collected.append((self.status.task, trial, self.responses[-1] | keys))


def list_task_trials(study: Study, query: PowerQuery, participant_index: int) -> list[Trial]:
    """Return the participant's trials that have the query's task. Groups and rows are assigned in rotation."""
    groups = study.settings.groups or ("",)
    row, group_index = divmod(participant_index, len(groups))
    trials = plan_trials(study, row % count_rows(study) + 1, groups[group_index])
    return [trial for trial in trials if not trial.practice and any(spec.name == query.task for spec in trial.tasks)]


def estimate_score_batch(
    score: Score, noise: ResponseNoise, study: Study, query: PowerQuery, indices: range, seed: int
) -> Array:
    """Return `[1, participant]`: each one's `score`, or its contrast between the levels of the query's factors."""
    catalog = TaskCatalog(study, *register_tasks(study.settings.plugins, study.directory))
    responses = [
        (index - indices.start, trial, row)
        for index in indices
        for name, trial, row in _simulate_responses(catalog, query, noise, index, seed)
        if name == query.task and query.selects_trial(trial)
    ]
    rows = pd.DataFrame([row for *_, row in responses], columns=[*score.columns, "trial", "attempt", "task_index"])
    rows["participant"] = [index for index, *_ in responses]
    return compute_participant_contrasts(query, score, rows, [trial for _, trial, _ in responses], len(indices))[None]


def _simulate_responses(
    catalog: TaskCatalog, query: PowerQuery, noise: ResponseNoise, participant_index: int, seed: int
) -> Sequence[tuple[str, Trial, dict[str, Any]]]:
    """Run whole trials, because a task can depend on where the one before it left the participant."""
    study, rng = catalog.study, np.random.default_rng([seed, participant_index])
    if not (trials := list_task_trials(study, query, participant_index)):
        return []
    values = query.model.to_values(draw_participant_parameters(query.model, query.centre, query.spread, 1, rng)[0])
    navigator = BayesianNavigator(query.model, {name: float(value) for name, value in values.items()}, rng)
    status = SessionStatus(f"S{participant_index}", trials[-1].number)
    autopilot = Autopilot(
        SimulatedClock(_FRAME_RATE), navigator, study.settings, status, noise, [seed, participant_index, 1]
    )
    context = _CollectingContext(study, status, autopilot, False, trials[0])
    context.collected = []
    script = SittingScript(context, trials, History(), catalog.create_task).run(resumed=False, tracked=False)
    offsets, changes = query.spread * rng.standard_normal((2, 3))
    current_trial = None
    with catalog.report_errors():
        for _ in Session(context, script, NullDisplay(), None).run_frames("sitting_start", 0.0):
            if status.trial and status.trial is not current_trial:
                current_trial = status.trial
                autopilot.noise = _scale_noise(noise, *np.exp(offsets + changes * query.encode_trial(current_trial)))
    return context.collected


def _scale_noise(noise: ResponseNoise, angle_factor: float, distance_factor: float, odds_ratio: float) -> ResponseNoise:
    lapse_weight = noise.lapse_rate * odds_ratio
    return replace(
        noise,
        angle_error=noise.angle_error * angle_factor,
        distance_error=noise.distance_error * distance_factor,
        lapse_rate=lapse_weight / (lapse_weight + 1 - noise.lapse_rate),
    )
