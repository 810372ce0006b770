"""Fit models to walks: select the trials and models, run the fits, and issue warnings."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from cosmopolis.errors import DataWarning, UserError, suggest
from cosmopolis.measures.walk import Walk
from cosmopolis.models.comparison import rank_models
from cosmopolis.models.effects import MAX_EFFECTS, FactorDesign, build_design, check_factors, get_level
from cosmopolis.models.family import MODELS, NO_ROUTE_REMEDY, Model, ModelLike, equalize_stopping, find_models
from cosmopolis.models.likelihood import count_decisions
from cosmopolis.models.posterior import MIN_POOLED_PARTICIPANTS, ParticipantWalks, fit_posterior, score_model
from cosmopolis.models.result import Fit
from cosmopolis.study.settings import Prior
from cosmopolis.workers import WorkerPool

POOLINGS = ("partial", "none")
MAX_PARTICIPANTS = 2000
MAX_DECISIONS = 500_000
_LARGE_STUDY_DECISIONS = 6000


def fit_walks(
    walks: Sequence[Walk],
    models: ModelLike | Iterable[ModelLike] | None = None,
    pooling: str | None = None,
    by: str | Iterable[str] = (),
    priors: Mapping[str, Prior] | None = None,
    seed: int = 0,
    best_only: bool = False,
    workers: WorkerPool | None = None,
) -> Fit:
    """Fit and compare `models` on the included walks.

    With `best_only`, all models are compared but only the best and `paper` are estimated, and in a large study the
    chains stop at the minimum ESS. With `by` and no `models`, all are compared and only the best is estimated, because
    a wrong model can show a difference where there is none.
    """
    sources = {walk.participant: walk.source for walk in walks}
    included = [walk for walk in walks if walk.included]
    decision_count = sum(map(count_decisions, included))
    _check_size(len(sources), decision_count)
    factors = check_factors(by, walks)
    selects_model = bool(factors) and not models
    resolved_models = _choose_models("all" if selects_model else models, included or walks)
    resolved_models = [model.with_priors(priors or {}) for model in resolved_models]
    scorable, dropped, messages = _select_scorable_walks(included, resolved_models, factors, sources)
    by_code: dict[str, list[Walk]] = {code: [] for code in sources}
    for walk in scorable:
        if count_decisions(walk):
            by_code[walk.participant].append(walk)
    codes, participant_walks = list(by_code), list(by_code.values())
    design = build_design(factors, participant_walks)
    pooling = _choose_pooling(pooling, participant_walks, design)
    for model in () if selects_model else resolved_models:
        design.list_priors(model)  # raises early if there are too many effects

    workers = workers or WorkerPool()
    estimated_seconds = sum(len(model.free) > 1 for model in resolved_models) * (
        len(participant_walks) / 400 + decision_count / 30_000
    )
    models_by_name = {model.name: model for model in resolved_models}
    compared = dict(zip(models_by_name, equalize_stopping(resolved_models), strict=True))
    calls: list[tuple] = [(model, participant_walks, codes, seed) for model in compared.values()]
    scores = dict(zip(compared, workers.run(score_model, calls, "Comparing models", estimated_seconds), strict=True))
    fit = Fit(models_by_name, pooling, scorable, sources, dropped, scores, seed, warnings=messages)
    names_to_estimate = [name for name in models_by_name if not best_only or name in (fit.best, "paper")]
    if selects_model:
        estimable = (name for name in rank_models(scores) if 0 < design.count_effects(compared[name]) <= MAX_EFFECTS)
        names_to_estimate = [next(estimable, names_to_estimate[-1])]
    pooled, use_minimum_ess = pooling == "partial", best_only and decision_count > _LARGE_STUDY_DECISIONS
    calls = []
    for name in names_to_estimate:
        model = models_by_name[name]
        individuals = scores[name].individuals if compared[name] is model and len(design.cells) == 1 else None
        calls.append((model, participant_walks, codes, design, pooled, individuals, seed, use_minimum_ess))
    mcmc_count = pooled * sum(len(models_by_name[name].free) + len(factors) > 1 for name in names_to_estimate)
    posteriors = workers.run(
        fit_posterior, calls, "Fitting", (mcmc_count > 1) * mcmc_count * (1 + decision_count / 3000)
    )
    fit.posteriors.update(zip(names_to_estimate, posteriors, strict=True))
    fit.warnings.extend(_list_convergence_warnings(fit))
    for message in fit.warnings:
        warnings.warn(message, DataWarning, stacklevel=2)
    return fit


def _check_size(participant_count: int, decision_count: int) -> None:
    if not participant_count:
        raise UserError("There is nothing to fit: no participant has started a trial. Record or import data first.")
    if participant_count > MAX_PARTICIPANTS or decision_count > MAX_DECISIONS:
        raise UserError(
            f"A fit must have at most {MAX_PARTICIPANTS:,} participants and {MAX_DECISIONS:,} decisions, "
            f"got {participant_count:,} and {decision_count:,}. Fit the study in parts."
        )


def _choose_models(models: ModelLike | Iterable[ModelLike] | None, walks: Sequence[Walk]) -> list[Model]:
    """Resolve `models`, or if there are none, return the default models that apply to `walks`."""
    trials = [walk.trial for walk in walks]
    if resolved := find_models(models or (), trials):
        return resolved
    applicable = {model.name: model for model in find_models("all", trials)}
    default_names = ("paper",) if "paper" in applicable else ("direction", "survey")
    return [applicable[name] for name in (*default_names, "filter") if name in applicable] + [MODELS["chance"]]


def _select_scorable_walks(
    walks: Sequence[Walk], models: Sequence[Model], factors: Sequence[str], codes: Iterable[str]
) -> tuple[list[Walk], dict[str, int], list[str]]:
    """Return the walks that every model can score, each participant's number of dropped trials, and warnings."""
    scorable, dropped, reasons = [], dict.fromkeys(codes, 0), Counter[str]()
    for walk in walks:
        problems = [
            f"'{model.name}' needs {missing_input}"
            for model in models
            if (missing_input := model.find_missing_input(walk.trial))
        ]
        problems += [f"the fit by {name} needs a value of {name}" for name in factors if get_level(walk, name) is None]
        if problems:
            dropped[walk.participant] += 1
            reasons[problems[0]] += 1
        else:
            scorable.append(walk)
    if reasons and not scorable:
        remedy = NO_ROUTE_REMEDY if "route" in str(reasons) else ""
        raise UserError(f"No trial can be fitted: {' and '.join(reasons)}, which they lack. {remedy}".strip())
    messages = [
        f"{count} of {len(walks)} trials are left out for all models: {reason}, which they lack."
        for reason, count in reasons.items()
    ]
    return scorable, dropped, messages


def _choose_pooling(pooling: str | None, participant_walks: ParticipantWalks, design: FactorDesign) -> str:
    """Validate `pooling`, or choose its default from the number of participants who made a decision."""
    count = sum(map(bool, participant_walks))
    chosen = pooling.strip().lower() if pooling else "partial" if count >= MIN_POOLED_PARTICIPANTS else "none"
    if chosen not in POOLINGS:
        raise UserError(f"`pooling` is not a known method, got '{pooling}'. {suggest(chosen, POOLINGS)}")
    if chosen == "partial" and count < MIN_POOLED_PARTICIPANTS:
        raise UserError(
            f"Partial pooling needs {MIN_POOLED_PARTICIPANTS} participants who made a decision, got {count}. Use "
            "`pooling='none'`."
        )
    if chosen == "none" and (between := [factor.name for factor in design.factors if not factor.within]):
        raise UserError(
            f"{between[0]} varies only between participants, so its effect needs partial pooling and at "
            f"least {MIN_POOLED_PARTICIPANTS} participants. Use `pooling='partial'`, or remove it from `by`."
        )
    return chosen


def _list_convergence_warnings(fit: Fit) -> Iterator[str]:
    for name, posterior in fit.posteriors.items():
        if not posterior.converged.all():
            scope = "" if posterior.hierarchy else f" for {(~posterior.converged).sum()} of the participants"
            yield (
                f"The fit of '{name}' has not converged{scope}, and its estimates are left empty. "
                "Try fewer factors, a smaller model or narrower priors."
            )
    for name, scores in fit.scores.items():
        if failed_count := sum(not individual.comparable for individual in scores.individuals):
            yield (
                f"The evidence for '{name}' has not converged for {failed_count} of the participants. It "
                "is left empty for them and for the group, and the model is not ranked. Try a smaller "
                "model or narrower priors."
            )
