"""Simulated participants who follow a study's schedule."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from cosmopolis.errors import UserError
from cosmopolis.measures.walk import Walk
from cosmopolis.models.family import Model
from cosmopolis.models.navigators import MOVE_LIMIT, Navigator, Path, simulate_paths
from cosmopolis.models.parameters import Array
from cosmopolis.study.loading import Study
from cosmopolis.study.schedule import count_rows, plan_trials
from cosmopolis.study.trial import Trial
from cosmopolis.study.viewings import ViewingCounter

MAX_WALKS = 2_000_000


class SimulatedCohort:
    """Simulated participants, assigned to groups and counterbalancing rows in rotation, with their walks to a goal."""

    def __init__(self, study: Study, count: int, first_index: int = 0, total_count: int = 0) -> None:
        """For a subset of a larger cohort, `first_index` is the subset's offset and `total_count` the cohort's size."""
        if count < 1:
            raise UserError(f"`participants` must be at least 1, got {count}.")
        self.study, groups, cycle_length = study, study.settings.groups or ("",), count_rows(study)
        trial_count = max(len(_plan_row(study, 0, group)[0]) for group in groups)
        if not trial_count:
            raise UserError(
                "The study has no walk to a goal. To rehearse its tasks: `run(autopilot='paper', fast=True)`."
            )
        if count * trial_count > MAX_WALKS:
            raise UserError(
                f"`participants` must be at most {MAX_WALKS // trial_count:,} in this study, got "
                f"{count:,}: a simulation has at most {MAX_WALKS:,} trials."
            )
        indices = range(first_index, first_index + count)
        rows = [(index // len(groups) % cycle_length, groups[index % len(groups)]) for index in indices]
        plans = {row: _plan_row(study, *row) for row in set(rows)}
        self._trial_counts = [len(plans[row][0]) for row in rows]
        # A group with fewer trials is padded with trials that `build_walks` omits.
        filler = next(trial for group in groups for trial in _plan_row(study, 0, group)[0]) if groups[1:] else None
        for trials, viewings in plans.values():
            viewings += [0] * (trial_count - len(trials))
            trials += [filler] * (trial_count - len(trials)) if filler else []
        self.codes = [f"S{index + 1:0{max(3, len(str(total_count or count)))}}" for index in indices]
        self.factors = [{"group": groups[index % len(groups)]} for index in indices]
        self.trials = [trial for row in rows for trial in plans[row][0]]
        """The trials of all participants, concatenated in participant order."""
        self.viewings = np.array([plans[row][1] for row in rows])
        """The cumulative viewings of each trial's route, `[participant, trial]`."""

    def simulate_walks(
        self, model: Model, values: Mapping[str, ArrayLike], rng: np.random.Generator, choice: str = "draw"
    ) -> list[list[Walk]]:
        """Simulate the walks to which `model` applies. Each of `values` must broadcast to `[participant, trial]`."""
        trial_values = {name: np.broadcast_to(value, self.viewings.shape).ravel() for name, value in values.items()}
        # If the model applies to no trial, `simulate_paths` says why.
        indices = [index for index, trial in enumerate(self.trials) if not model.find_missing_input(trial)] or [0]
        trials, trial_values = [self.trials[i] for i in indices], {name: v[indices] for name, v in trial_values.items()}
        simulated = simulate_paths(model, trials, self.viewings.ravel()[indices], trial_values, rng, choice)
        paths = dict(zip(indices, simulated, strict=True))
        return [self.build_walks(participant_index, paths.get) for participant_index in range(len(self.codes))]

    def run_navigator(self, participant_index: int, navigator: Navigator) -> list[Walk]:
        """Return the walks of one participant from a stateful navigator, which must receive its trials in order."""
        return self.build_walks(
            participant_index,
            lambda index: tuple(navigator.generate_path(self.trials[index], self.viewings.item(index))),
        )

    def build_walks(self, participant_index: int, get_path: Callable[[int], Path | None]) -> list[Walk]:
        """Return the walks of one participant, skipping trials after a stop criterion is met.

        `get_path` returns the path for an index of `trials`, or None to leave the trial out.
        """
        counts = self.viewings[participant_index, : self._trial_counts[participant_index]].tolist()
        results: list[tuple[Trial, bool]] = []
        walks = []
        for index, viewings in enumerate(counts, participant_index * self.viewings.shape[1]):
            trial = self.trials[index]
            if trial.criterion and not trial.is_needed(results):
                continue
            if (path := get_path(index)) is None:
                continue
            results.append((trial, trial.is_criterion_walk(path)))
            walks.append(
                Walk(
                    self.codes[participant_index],
                    "simulated",
                    trial,
                    (path,),
                    viewings,
                    factors=self.factors[participant_index],
                    timed_out=len(path) > MOVE_LIMIT,
                )
            )
        return walks


def _plan_row(study: Study, row: int, group: str) -> tuple[list[Trial], list[int]]:
    """Return a counterbalancing row's trials that have a goal, and the cumulative viewings of each one's route."""
    counter, trials, viewings = ViewingCounter(), [], []
    for trial in plan_trials(study, row + 1, group):
        viewing_count = counter.add_viewings(trial, trial.shown_routes)
        if trial.goal is not None and not trial.practice:
            trials.append(trial)
            viewings.append(viewing_count)
    return trials, viewings


def draw_participant_parameters(
    model: Model, centre: Mapping[str, float], spread: float, count: int, rng: np.random.Generator
) -> Array:
    """Sample `[participant, parameter]` logs and logits from a normal around `centre` with the sd `spread`."""
    if not 0 <= spread <= 5:
        raise UserError(
            f"`spread` is the standard deviation between participants and must be between 0 and 5, got {spread:g}."
        )
    means = np.array([prior.to_scale(centre[name]) for name, prior in model.priors.items()])
    return means + spread * rng.standard_normal((count, len(means)))
