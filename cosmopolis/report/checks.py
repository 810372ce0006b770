"""Posterior predictive checks: observed behaviour against that of the fitted navigator."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cosmopolis.models.checks import MIN_P
from cosmopolis.models.result import Fit
from cosmopolis.report.charts import REFERENCE_LINE_STYLE, add_legend, add_panels
from cosmopolis.report.formatting import format_count, format_estimate, format_number, join_words, quote_name
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, CollapsibleBlock, FigureBlock, Section, TableBlock, WarningBlock
from cosmopolis.report.style import FIGURE_WIDTH, PALETTE, create_figure, shorten_label
from cosmopolis.report.summaries import MEASURES

MIN_INFORMATIVE_TRIALS = 10
"""With fewer trials, a check has little power to reject any model."""
_MARKERS = "o^sDvP"


def format_failed_checks(checks: pd.DataFrame) -> str:
    """List the measures and conditions of the failed rows of `checks`, as text."""
    failed = checks[~checks["passed"].astype(bool)]
    return join_words(
        MEASURES[str(measure)].title.lower()
        + (f" ({', '.join(names)})" if (names := rows["condition"].tolist()) != [""] else "")
        for measure, rows in failed.groupby("measure", sort=False)
    )


def select_checks(fit: Fit, model: str, participant: str = "") -> pd.DataFrame:
    """Return the checks of `participant`, or those of the group if `participant` is empty."""
    return fit.checks[(fit.checks["model"] == model) & (fit.checks["participant"] == participant)]


def choose_navigator(fit: Fit) -> str:
    """Return the model to show beside the participants: the best one among those whose fit converged."""
    return min(fit.fitted, key=lambda name: (not fit.posteriors[name].converged.any(), name != fit.best))


def find_comparable_models(fit: Fit) -> list[str]:
    """List the models whose evidence is within two standard errors, or a factor of three, of the best."""
    group = fit.comparison[(fit.comparison["scope"] == "group") & (fit.comparison["model"] != fit.best)]
    is_comparable = -group["hierarchical_difference"] < np.fmax(2 * group["hierarchical_difference_se"], np.log(3))
    return group[is_comparable].sort_values("hierarchical_evidence", ascending=False)["model"].tolist()


def describe_model_fit(fit: Fit, model: str) -> str | WarningBlock:
    """Summarise the group's predictive checks of `model`; as a warning if one failed."""
    checks = select_checks(fit, model)
    subject = f"The model ‘{model}’"
    if model == fit.best and len(fit.models) > 1:
        subject = f"Of the {len(fit.models)} models compared, ‘{model}’ explains the decisions best"
        comparable_models = find_comparable_models(fit)
        subject += (
            f", though not clearly better than {join_words(map(quote_name, comparable_models), 'or')}. It"
            if comparable_models
            else ". It"
        )
    if not fit.posteriors[model].converged.any():
        return WarningBlock(f"{subject} has no estimates, because its fit did not converge.")
    if checks.empty:
        return WarningBlock(f"{subject} could not be checked against the walks.")
    if failed := int((~checks["passed"].astype(bool)).sum()):
        return WarningBlock(
            f"{subject} fails {failed} of {format_count(len(checks), 'predictive check')}: "
            f"{format_failed_checks(checks)}." + " Read its parameters with caution." * bool(fit.models[model].free)
        )
    caveat = ""
    if (max_trial_count := int(checks["trials"].max())) < MIN_INFORMATIVE_TRIALS:
        caveat = f", but with {format_count(max_trial_count, 'trial')} or fewer to a check, that says little"
    elif "exact" not in set(checks["measure"]) and (checks["observed"][checks["measure"] == "success"] == 1).all():
        caveat = ", but that says little: everybody arrived, as does almost any navigator that walks long enough"
    return f"{subject} passes all {format_count(len(checks), 'predictive check')}{caveat}."


def build_checks_section(data: ReportData, fit: Fit) -> Section:
    blocks: list[Block] = [
        "Each fitted navigator walked the participants' own trials many times, with parameters drawn from their "
        f"posteriors. A check fails where what the participants did lies outside the central {1 - MIN_P:.0%} of what "
        f"the navigators did. {fit.stopping}"
    ]
    navigator = choose_navigator(fit)
    for model in sorted(dict.fromkeys(fit.checks["model"]), key=lambda name: name != navigator):
        individual_checks = fit.checks[(fit.checks["model"] == model) & (fit.checks["participant"] != "")]
        contents: list[Block] = [describe_model_fit(fit, model)]
        if len(individual_checks):
            caption = (
                f"Each participant against their own navigator (‘{model}’). On the diagonal the two agree; a filled "
                "mark is a failed check."
            )
            contents.append(FigureBlock(f"checks {model}", _draw_checks(data, individual_checks), caption))
        contents.append(
            TableBlock(
                f"The group's checks of ‘{model}’.",
                _tabulate_checks(data, select_checks(fit, model), individual_checks),
            )
        )
        blocks += (
            contents
            if model == navigator
            else [CollapsibleBlock(f"The model ‘{model}’", "its predictive checks", contents)]
        )
    return Section("checks", "Predictive checks", blocks)


def _tabulate_checks(data: ReportData, group: pd.DataFrame, individual_checks: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for check in group.sort_values("measure", key=lambda names: names.map(list(MEASURES).index), kind="stable").to_dict(
        "records"
    ):
        measure = MEASURES[check["measure"]]
        observed, *predicted = (check[name] * measure.factor for name in ("observed", "predicted", "low", "high"))
        decimals = 0 if measure.unit == "%" else 1 if measure.unit else 2
        passed = individual_checks["passed"][
            (individual_checks["measure"] == measure.column) & (individual_checks["condition"] == check["condition"])
        ]
        rows.append(
            {
                "Measure": measure.label,
                "Condition": data.format_condition(check["condition"]),
                "Observed": format_number(observed, decimals),
                "Predicted [95%]": format_estimate(predicted[0], predicted[1], predicted[2], decimals),
                "Check": "passed" if check["passed"] else "✗ FAILED",
                "Participants who fail": f"{len(passed) - passed.sum()} of {len(passed)}",
            }
        )
    return pd.DataFrame(rows)


def _draw_checks(data: ReportData, individual_checks: pd.DataFrame) -> Figure:
    measures = [measure for name, measure in MEASURES.items() if (individual_checks["measure"] == name).any()]
    conditions = individual_checks["condition"].map(data.format_condition)
    figure, legend_handles = create_figure(FIGURE_WIDTH, 2.75), {}
    for index, (axes, measure) in enumerate(zip(add_panels(figure, len(measures), 4), measures, strict=True)):
        is_measure = individual_checks["measure"] == measure.column
        axis_limit = (
            100
            if measure.unit == "%"
            else max(1.05 * np.nanmax(individual_checks.loc[is_measure, ["observed", "predicted"]]), 1)
        )
        axes.plot([0, axis_limit], [0, axis_limit], **REFERENCE_LINE_STYLE)
        for condition_index, condition in enumerate(data.conditions):
            colour = PALETTE[(0, 4, 2, 3, 5, 6)[condition_index % 6]]
            style = {"marker": _MARKERS[condition_index % 6], "ms": 4, "mew": 0.8, "mec": colour, "ls": ""}
            legend_handles[shorten_label(condition)] = Line2D([], [], **style, mfc="none")  # type: ignore[arg-type]
            for passed, rows in individual_checks[is_measure & (conditions == condition)].groupby("passed"):
                x, y = (rows[name] * measure.factor for name in ("predicted", "observed"))
                axes.plot(x, y, **style, mfc="none" if passed else colour, alpha=0.8)  # type: ignore[arg-type]
        limits = (-0.05 * axis_limit, 1.05 * axis_limit)
        axes.set(
            title=measure.label, xlim=limits, ylim=limits, xlabel="Navigator", ylabel="" if index else "Participant"
        )
        axes.locator_params(nbins=5)
    add_legend(figure, legend_handles)
    return figure
