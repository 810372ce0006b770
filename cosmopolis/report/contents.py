"""Fitting the report's models, and building its sections in order."""

from collections.abc import Sequence

from cosmopolis.errors import UserError
from cosmopolis.models.effects import get_level
from cosmopolis.models.fitting import fit_walks
from cosmopolis.models.result import Fit
from cosmopolis.report.arena_maps import build_arena_section
from cosmopolis.report.checks import build_checks_section
from cosmopolis.report.comparison import build_comparison_section
from cosmopolis.report.contrast_section import build_contrast_section
from cosmopolis.report.factors import Factor, choose_crossed_factor, choose_factors
from cosmopolis.report.finding import build_finding_section
from cosmopolis.report.gaze_section import build_gaze_section
from cosmopolis.report.learning_section import build_learning_section
from cosmopolis.report.methods import build_methods_section
from cosmopolis.report.outcomes import list_outcomes
from cosmopolis.report.participants import build_participants_section
from cosmopolis.report.posteriors import build_posteriors_section
from cosmopolis.report.quality import build_quality_section
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Section, list_figure_blocks
from cosmopolis.report.style import apply_figure_style, label_simulated
from cosmopolis.report.task_sections import build_tasks_section
from cosmopolis.report.walk_maps import Predictions, build_maps_section, predict_paths


def _build_walk_maps(data: ReportData, fit: Fit | None, predictions: Predictions) -> Section:
    if data.study.city.is_arena and not data.study.city.is_undescribed:
        return build_arena_section(data)
    return build_maps_section(data, fit, predictions)


def fit_models(data: ReportData, models: str | Sequence[str] | None) -> Fit | None:
    """Fit `models`, or compare all if it is None. Return None if it is empty or there is no decision to fit."""
    has_decisions = any(len(run) > 1 for walk in data.walks if walk.trial.goal is not None for run in walk.runs)
    models = "all" if models is None else models
    if not (has_decisions and len(models)):
        return None
    settings, walks = data.study.settings, [trace.walk for trace in data.traces]
    return fit_walks(walks, models, priors=settings.priors, seed=settings.seed, best_only=models == "all")


def fit_effects(data: ReportData, fit: Fit | None, factors: Sequence[Factor], is_requested: bool) -> Fit | str:
    """Fit the best model by `factors`, or return why not. Unless they are requested, only a study with groups is."""
    if fit is None or not factors:
        return ""
    names = [factor.name for factor in factors if is_requested or factor.name in ("group", "condition")]
    if not is_requested and "group" not in names:
        return "The model's parameters are compared only between groups, or by the factors that are requested."
    if not fit.models[fit.best].free:
        return f"The best model, ‘{fit.best}’, has no parameter to compare."
    levels = {name: {get_level(walk, name) for walk in fit.walks} - {None} for name in names}
    if not (names := [name for name in names if len(levels[name]) > 1]):
        return "The model's parameters are not compared, because no factor varies between the fitted walks."
    try:
        return fit_walks(fit.walks, [fit.models[fit.best]], by=names, seed=fit.seed)
    except UserError as error:
        return f"The model's parameters could not be compared. {error}".replace("`", "")


@apply_figure_style()
def build_sections(
    data: ReportData, models: str | Sequence[str] | None, by: str | Sequence[str] | None
) -> list[Section]:
    """Return the sections that have content. `by` names the factors to compare, or is None for the study's."""
    factors, is_requested = choose_factors(data, by), by is not None
    fit, outcomes = fit_models(data, models), list_outcomes(data)
    predictions, crossed = predict_paths(fit), choose_crossed_factor(factors, is_requested)
    contrasts = build_contrast_section(data, outcomes, factors, crossed, fit_effects(data, fit, factors, is_requested))
    if data.study.settings.maze:
        from cosmopolis.report.maze.contents import build_maze_sections

        sections = [*build_maze_sections(data), contrasts]
    else:
        sections = [
            build_finding_section(data, fit, outcomes),
            build_tasks_section(data, outcomes, factors),
            contrasts,
            build_learning_section(data, outcomes, next((factor for factor in factors if factor.is_series), None)),
            *([_build_walk_maps(data, fit, predictions)] if data.traces else []),
        ]
    sections.append(build_gaze_section(data))
    if fit:
        sections += [build_posteriors_section(fit), build_comparison_section(fit), build_checks_section(data, fit)]
    sections += [
        build_participants_section(data, fit, predictions),
        build_quality_section(data),
        build_methods_section(data, fit),
    ]
    if data.simulated:
        for figure_block in list_figure_blocks(sections):
            label_simulated(figure_block.figure)
    return [section for section in sections if section.blocks]
