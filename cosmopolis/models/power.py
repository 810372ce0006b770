"""Estimate the number of participants needed to detect a given difference.

Simulated participants give the effect size: the difference in standard deviations of one participant's estimate. The
noncentral t distribution converts that to the power of a two-sided test at each sample size.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import pandas as pd

from cosmopolis.errors import UserError, suggest
from cosmopolis.measures.contrasts import estimate_contrast, select_comparable_rows, tabulate_cells
from cosmopolis.measures.paths import measure_walks
from cosmopolis.measures.scores import WALK_SCORES, compute_scores, prepare_walk_rows
from cosmopolis.measures.tables import tabulate_walks
from cosmopolis.measures.walk import Walk
from cosmopolis.models.cohort import SimulatedCohort, draw_participant_parameters
from cosmopolis.models.effects import FactorDesign, Predictor, get_level
from cosmopolis.models.family import Model
from cosmopolis.models.likelihood import count_decisions
from cosmopolis.models.parameters import Array
from cosmopolis.models.posterior import fit_individuals
from cosmopolis.models.summaries import MIN_INFORMATIVE
from cosmopolis.study.loading import Study
from cosmopolis.study.task_declaration import Score
from cosmopolis.study.trial import Trial
from cosmopolis.workers import WorkerPool

MEASURES = (
    "success", "exact", "end_error", "wrong_side_blocks", "wrong_turns", "edit_distance", "revisits",
    "graph_normalized_length",
)  # fmt: skip
_SIMULATED_SCORES = ("solution_index", "success_rate", "exact_rate", "normalized_length", "path_length")
"""The scores of walks that need no track, which a navigator lacks."""
_WALK_SCORES = {score.name: score for score in WALK_SCORES if score.name in _SIMULATED_SCORES}
FACTORS = ("group", "condition", "sitting", "block")
SIMULATION_RANGE = (100, 20_000)
MAX_SIZE = 10_000
_ROUND_SIZES = (6, 10, 16, 20, 30, 40, 60, 80, 100, 150, 200, 300, 500, 1000, 2000, 5000, MAX_SIZE)
_PARTICIPANTS_PER_JOB = 50


@dataclass(frozen=True)
class PowerQuery:
    """A difference in a parameter's log or logit, or in a measure, between two levels, or of two such differences."""

    model: Model
    centre: Mapping[str, float]
    spread: float
    parameter: str | None
    measure: str | None
    difference: float
    by: tuple[str, ...]
    """One factor, or two for their interaction."""
    levels: tuple[str, ...] = ()
    """Two for each within-participant factor."""
    condition: str | None = None
    """If set, only the trials of this condition are analysed."""
    task: str | None = None
    """If set, only this task is analysed."""

    @property
    def has_groups(self) -> bool:
        return "group" in self.by

    @property
    def within_factors(self) -> list[str]:
        return [name for name in self.by if name != "group"]

    @property
    def within_levels(self) -> dict[str, tuple[str, ...]]:
        return {name: self.levels[2 * index : 2 * index + 2] for index, name in enumerate(self.within_factors)}

    def selects_trial(self, trial: Trial) -> bool:
        """Return whether `trial` is in the query's condition, and at one of the two levels of each factor."""
        return self.condition in (None, trial.condition) and all(
            _get_trial_level(trial, name) in levels for name, levels in self.within_levels.items()
        )

    def encode_trial(self, trial: Trial) -> float:
        """Return the weight in `trial` of a participant's own contrast, or 0 if there is no such contrast."""
        codes = [(_get_trial_level(trial, name) == levels[1]) - 0.5 for name, levels in self.within_levels.items()]
        return prod(codes) if codes else 0.0


type BatchEstimator = Callable[[Study, PowerQuery, range, int], Array]
"""Takes the participants' indices and a seed, and returns estimates `[version, participant]`."""


def _get_trial_level(trial: Trial, factor: str) -> str:
    return str(get_level(Walk("", "simulated", trial, (), 0), factor) or "")


def list_walk_trials(study: Study, query: PowerQuery) -> list[list[Trial]]:
    """Validate the query's task and measure for walks, and return the trials of the first participants."""
    cohort = SimulatedCohort(study, max(2, len(study.settings.groups)))
    _require_name("task", query.task, dict.fromkeys(trial.task for trial in cohort.trials))
    _require_name("measure", query.measure, [*MEASURES, *_WALK_SCORES])
    walks = cohort.simulate_walks(query.model, query.centre, np.random.default_rng(0))
    return [[walk.trial for walk in group if query.task in (None, walk.trial.task)] for group in walks]


def _require_name(kind: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        raise UserError(f"There is no {kind} '{name}'. {suggest(name, known)}")


def validate_power_query(study: Study, query: PowerQuery, schedules: Sequence[Sequence[Trial]]) -> PowerQuery:
    """Validate `query` against the trials of a few participants. If it has no levels, fill in the first two."""
    model, parameter, measure = query.model, query.parameter, query.measure
    if (parameter is None) == (measure is None):
        raise UserError(
            "Give either a parameter, such as `parameter='w'`, or a measure, such as `measure='success'`, "
            f"got {'neither' if parameter is None else 'both'}."
        )
    trials = [trial for schedule in schedules for trial in schedule]
    _require_name(f"parameter of '{model.name}' called", parameter, model.free)
    _require_name("condition", query.condition, dict.fromkeys(trial.condition for trial in trials))
    for factor in query.by:
        _require_name("factor", factor, dict.fromkeys([*FACTORS, *(name for t in trials for name in t.factors)]))
    if not 1 <= len(set(query.by)) == len(query.by) <= 2:
        raise UserError(f"`by` must be one factor, or two different ones for their interaction, got {list(query.by)}.")
    if parameter and len(query.within_factors) > 1:
        raise UserError("A fit has no interaction of two within-participant factors. Make one of `by` the group.")
    is_share = measure in ("success", "exact", "solution_index", "accuracy") or str(measure).endswith("_rate")
    limit = len(query.by) if is_share else 10 if parameter else 1e6
    if not 0 < abs(query.difference) <= limit:
        raise UserError(
            f"`difference` in {parameter or measure} must be between -{limit:g} and {limit:g} and not 0, "
            f"got {query.difference:g}."
        )
    if parameter and not all(np.isfinite(prior.to_scale(query.centre[name])) for name, prior in model.priors.items()):
        raise UserError(
            "A parameter at the end of its range cannot vary between participants, got "
            f"{dict(query.centre)}. Set `parameters` to values inside the ranges."
        )
    if query.within_factors and len(query.levels) > 2 * len(query.within_factors):
        raise UserError(
            f"Name two levels of each of {', '.join(query.within_factors)}. Got: {', '.join(query.levels)}."
        )
    selected = [[trial for trial in schedule if query.condition in (None, trial.condition)] for schedule in schedules]
    pairs = [_choose_levels(study, name, levels, selected) for name, levels in query.within_levels.items()]
    return replace(query, levels=tuple(level for pair in pairs for level in pair))


def _choose_levels(
    study: Study, factor: str, requested: tuple[str, ...], schedules: Sequence[Sequence[Trial]]
) -> tuple[str, ...]:
    observed = (dict.fromkeys(_get_trial_level(trial, factor) for trial in schedule) for schedule in schedules)
    available_levels = max((list(filter(None, levels)) for levels in observed), key=len)
    if len(available_levels) < 2:
        raise UserError(
            f"Each participant has only one {factor} in this study, so it cannot differ within "
            "participants. Choose another factor for `by`."
        )
    levels = requested or tuple(sorted(available_levels, key=[*study.conditions, *available_levels].index)[:2])
    if len(set(levels) & set(available_levels)) != 2:
        raise UserError(f"Name two levels of {factor} from: {', '.join(available_levels)}. Got: {', '.join(levels)}.")
    return levels


def estimate_effect_size(
    study: Study, query: PowerQuery, count: int, seed: int, workers: WorkerPool, estimator: BatchEstimator | None = None
) -> tuple[float, float]:
    """Return the difference in standard deviations of one participant's estimate, and its standard error."""
    if not SIMULATION_RANGE[0] <= count <= SIMULATION_RANGE[1]:
        raise UserError(
            f"`simulations` must be between {SIMULATION_RANGE[0]} and {SIMULATION_RANGE[1]:,}, got {count:,}."
        )
    calls = [
        (study, query, range(count)[start : start + _PARTICIPANTS_PER_JOB], seed)
        for start in range(0, count, _PARTICIPANTS_PER_JOB)
    ]
    estimated_seconds = count * len(query.model.free) * (1 + bool(query.within_factors)) / 200 if query.parameter else 0
    estimated_seconds = count / 10 if estimator else estimated_seconds
    estimates = np.hstack(workers.run(estimator or _estimate_batch, calls, "Simulating", estimated_seconds))
    estimates = estimates[:, ~np.isnan(estimates).any(axis=0)]
    usable_count, tested_name = estimates.shape[1], query.parameter or query.measure
    if usable_count < count / 2 or not estimates.std(axis=1).min() > 1e-9:
        raise UserError(
            f"With this design and model, {tested_name} cannot be estimated for most participants or does not "
            "vary between them. Check that it affects the selected trials, and set `parameters` to "
            "values that resemble your participants'."
        )
    # The two versions of each participant use common random numbers, so most of the noise cancels in `differences`.
    differences = estimates[-1] - estimates[0] if query.parameter else np.full(usable_count, query.difference)
    compared = estimates if query.has_groups else estimates[-1:]
    deviations = compared - compared.mean(axis=1, keepdims=True)
    squared_deviations = (deviations**2).mean(axis=0)
    effect = estimate_contrast(differences.mean() + deviations).t / np.sqrt(deviations.size)
    influence = differences / np.sqrt(squared_deviations.mean()) - effect * squared_deviations / (
        2 * squared_deviations.mean()
    )
    # Participants without an estimate still count towards the sample size.
    attrition_factor = np.sqrt(usable_count / count)
    return float(abs(effect) * attrition_factor), float(influence.std() / np.sqrt(usable_count) * attrition_factor)


def _estimate_batch(study: Study, query: PowerQuery, indices: range, seed: int) -> Array:
    """Return estimates `[version, participant]`. For a parameter, two versions differ by `query.difference`."""
    cohort, model = SimulatedCohort(study, len(indices), indices.start), query.model
    shifts = [0.0] if query.measure else query.difference * (np.array([0, 1]) - 0.5 * query.has_groups)
    versions = []
    for shift in shifts:
        rng = np.random.default_rng([seed, indices.start])
        scaled = draw_participant_parameters(model, query.centre, query.spread, len(indices), rng)[:, None]
        change = shift * np.array([name == query.parameter for name in model.free])
        if query.within_factors:
            participant_change = change + query.spread * rng.standard_normal(scaled.shape)
            change = participant_change * np.reshape(
                list(map(query.encode_trial, cohort.trials)), (len(indices), -1, 1)
            )
        participant_walks = [
            [walk for walk in walks if query.task in (None, walk.trial.task) and query.selects_trial(walk.trial)]
            for walks in cohort.simulate_walks(model, model.to_values(scaled + change), rng)
        ]
        versions.append(
            _compute_measure_means(query, participant_walks)
            if query.measure
            else _compute_posterior_means(query, participant_walks, cohort.codes, seed)
        )
    return np.array(versions)


def _compute_measure_means(query: PowerQuery, participant_walks: Sequence[Sequence[Walk]]) -> Array:
    """Return each participant's mean, or difference between two means. Path length uses only successful trials."""
    walks = [walk for group in participant_walks for walk in group]
    name = str(query.measure)
    if score := _WALK_SCORES.get(name):
        rows = prepare_walk_rows(tabulate_walks(walks)["trials"])[list(score.columns)]
    else:
        score, measures = Score(name, "mean", (name,)), measure_walks(walks)
        rows = pd.DataFrame({name: measures[name]})
        rows = rows[measures["success"] == 1].reindex(rows.index) if name == "graph_normalized_length" else rows
    rows["participant"] = np.repeat(np.arange(len(participant_walks)), [len(group) for group in participant_walks])
    return compute_participant_contrasts(query, score, rows, [walk.trial for walk in walks], len(participant_walks))


def compute_participant_contrasts(
    query: PowerQuery, score: Score, rows: pd.DataFrame, trials: Sequence[Trial], participant_count: int
) -> Array:
    """Return each participant's score, or its contrast as the report takes it. `trials` has one entry for each row."""
    levels = {name if name in FACTORS else f"factor:{name}": pair for name, pair in query.within_levels.items()}
    columns = {"block": "block", "sitting": "sitting"} | dict(zip(levels, query.within_factors, strict=True))
    rows = rows.assign(**{key: [_get_trial_level(trial, name) for trial in trials] for key, name in columns.items()})
    rows = rows.dropna(subset=list(score.columns))
    if rows.empty:
        return np.full(participant_count, np.nan)
    for column in levels:
        rows = select_comparable_rows(rows, column)
    values = compute_scores(rows, score, ["participant", *levels])["value"]
    cells = tabulate_cells(values, levels)
    for _ in levels:
        cells = cells[..., 1] - cells[..., 0]
    return pd.Series(cells, values.index.unique("participant")).reindex(range(participant_count)).to_numpy()


def _compute_posterior_means(
    query: PowerQuery, participant_walks: Sequence[Sequence[Walk]], codes: Sequence[str], seed: int
) -> Array:
    """Return each participant's posterior mean of the parameter or its difference, under priors that mimic pooling."""
    model, prior_sd = query.model, max(float(np.hypot(query.spread, query.difference / 2)), 0.5)
    priors = {
        name: replace(prior, mean=float(prior.to_scale(query.centre[name])), sd=prior_sd)
        for name, prior in model.priors.items()
    }
    design, index = FactorDesign.without_factors(len(participant_walks)), model.free.index(str(query.parameter))
    for name, levels in query.within_levels.items():
        cells = tuple({name: level} for level in levels)
        design = replace(design, factors=(Predictor(name, True, levels),), cells=cells)
    participant_walks = [list(filter(count_decisions, walks)) for walks in participant_walks]
    fits = fit_individuals(replace(model, parameters=priors), participant_walks, codes, seed, design)
    usable = [fit.converged and int(fit.informative_counts[:, index].min()) >= MIN_INFORMATIVE for fit in fits]
    return np.where(
        usable, [fit.draws[:, index + len(query.within_factors) * len(priors)].mean() for fit in fits], np.nan
    )


def tabulate_power(effect: float, error: float, within: bool, alpha: float, target: float) -> pd.DataFrame:
    """Tabulate the power of a paired or two-sample t-test at round sizes and at the smallest that reaches `target`."""
    from scipy.stats import nct, t

    group_count = 1 if within else 2

    def compute_power(sizes: Array, effect_size: float) -> Array:
        degrees_of_freedom, noncentrality = sizes - group_count, effect_size * np.sqrt(sizes) / group_count
        critical = t.isf(alpha / 2, degrees_of_freedom)
        return nct.sf(critical, degrees_of_freedom, noncentrality) + np.nan_to_num(
            nct.sf(critical, degrees_of_freedom, -np.minimum(noncentrality, 5))
        )

    sizes = np.arange(4, MAX_SIZE + 1, group_count)
    index = bisect_left(sizes, target, key=lambda size: float(compute_power(size, effect)))
    required_size = sizes[index] if index < len(sizes) else None
    listed_sizes = np.array(
        sorted({size for size in (*_ROUND_SIZES, required_size) if size and size <= 3 * (required_size or MAX_SIZE)})
    )
    effects = {"power": effect, "low": max(effect - 1.96 * error, 0), "high": effect + 1.96 * error}
    powers = {name: compute_power(listed_sizes, size).clip(max=1) for name, size in effects.items()}
    return pd.DataFrame(
        {"participants": listed_sizes, **powers, "needed": listed_sizes == required_size, "effect_size": effect}
    )
