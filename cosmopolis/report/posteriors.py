"""The Posteriors section: the fitted parameters of the group and of each participant."""

from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cosmopolis.models.result import Fit
from cosmopolis.report.charts import (
    add_legend,
    add_panels,
    draw_intervals,
    hide_y_axis_line,
    set_log_scale,
)
from cosmopolis.report.checks import describe_model_fit
from cosmopolis.report.formatting import format_estimate, format_number
from cosmopolis.report.sections import Block, FigureBlock, Section, TableBlock, WarningBlock
from cosmopolis.report.style import FIGURE_WIDTH, MODEL_COLOUR, PARTICIPANT_COLOUR, create_figure, shorten_label

PARAMETER_DESCRIPTIONS = {
    "w": "noise in the learned table",
    "u": "readiness to turn back",
    "r": "landmark recognition",
    "g": "use of junction shape",
    "s": "use of the last actions",
    "k": "pull of the goal's direction",
    "d": "avoidance of detours",
    "p": "keeping track of the route",
    "sigma": "path-integration noise",
    "c": "use of the learned route",
}
MAX_LABELLED_PARTICIPANTS = 32
_UNINFORMED_COLOUR = "#A9B1B8"


def build_posteriors_section(fit: Fit) -> Section:
    blocks: list[Block] = [WarningBlock(text) for text in fit.warnings]
    if not fit.models[fit.best].free:
        blocks += [describe_model_fit(fit, fit.best), f"The model ‘{fit.best}’ has no parameter."]
    for model in sorted(dict.fromkeys(fit.parameters["model"]), key=lambda name: name != fit.best):
        rows, group = fit.parameters[fit.parameters["model"] == model], fit.group[fit.group["model"] == model]
        pooling = "partially pooled" if fit.pooling == "partial" else "each fitted alone"
        blocks.append(describe_model_fit(fit, model))
        if model == "paper":
            blocks.append("Under ‘paper’, one w must serve every condition, and it is not a memory score.")
        if rows["median"].notna().any():
            caption = f"The model ‘{model}’: each participant's posterior median and 95% interval, {pooling}."
            blocks.append(FigureBlock(f"posteriors {model}", _draw_posteriors(fit, model, rows, group), caption))
        if len(group):
            blocks.append(
                TableBlock(f"The group under ‘{model}’: posterior medians and 95% intervals.", _tabulate_group(group))
            )
    return Section("posteriors", "Posteriors", blocks)


def tabulate_parameters(rows: pd.DataFrame) -> pd.DataFrame:
    """Format `rows` of `Fit.parameters` for display."""
    return (
        pd.DataFrame(
            {
                "Model": row["model"],
                "Parameter": format_parameter(row["parameter"]),
                "Median [95%]": format_estimate(row["median"], row["low"], row["high"]),
                "Note": row["note"] or None,
            }
            for row in rows.to_dict("records")
        )
        .dropna(axis=1, how="all")
        .fillna("")
    )


def format_parameter(parameter: str) -> str:
    return f"{parameter}: {PARAMETER_DESCRIPTIONS[parameter]}" if parameter in PARAMETER_DESCRIPTIONS else parameter


def _tabulate_group(group: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for parameter, quantities in group.groupby("parameter", sort=False):
        centre, spread = (quantities[quantities["quantity"] == name].iloc[0] for name in ("centre", "spread"))
        spread_text = format_estimate(spread["median"], spread["low"], spread["high"], decimals=2)
        diagnostics = (
            f"R̂ {format_number(quantities['r_hat'].max(), 3)}, ESS {format_number(quantities['ess'].min(), 0)}"
        )
        rows.append(
            {
                "Parameter": format_parameter(str(parameter)),
                "Typical participant": format_estimate(*centre[["median", "low", "high"]]),
                "SD between participants": f"{spread_text} ({spread['scale']})",
                "Computation": diagnostics if quantities["r_hat"].notna().any() else centre["method"],
                "Note": centre["note"] or None,
            }
        )
    return pd.DataFrame(rows).dropna(axis=1, how="all").fillna("")


def _draw_posteriors(fit: Fit, model: str, rows: pd.DataFrame, group: pd.DataFrame) -> Figure:
    priors = fit.models[model].priors
    first = rows[rows["parameter"] == next(iter(priors))]
    order = first.sort_values("median")["participant"].tolist()
    has_labels, columns = len(order) <= MAX_LABELLED_PARTICIPANTS, min(len(priors), 3)
    figure = create_figure(
        FIGURE_WIDTH, (0.65 + (0.14 * len(order) + 0.2 if has_labels else 2.8)) * ceil(len(priors) / columns) + 0.3
    )
    legend_handles = {"Participant": Line2D([], [], color=PARTICIPANT_COLOUR, marker="o", ms=4, lw=1)}
    style = {"marker": "o", "ms": 4 if has_labels else 1.8, "mew": 0, "lw": 1.0 if has_labels else 0.3}
    for index, (axes, name) in enumerate(zip(add_panels(figure, len(priors), columns), priors, strict=True)):
        parameter_rows = rows[rows["parameter"] == name].set_index("participant")
        parameter_rows = parameter_rows.loc[order] if has_labels else parameter_rows.sort_values("median")
        informed = parameter_rows["informed"].to_numpy(bool)
        for mask, colour in ((informed, PARTICIPANT_COLOUR), (~informed, _UNINFORMED_COLOUR)):
            values = parameter_rows.loc[mask, ["median", "low", "high"]]
            draw_intervals(axes, np.flatnonzero(mask), values, style | {"color": colour}, horizontal=True)
        if not informed.all():
            legend_handles["Not informed by their own data"] = Line2D(
                [], [], color=_UNINFORMED_COLOUR, marker="o", ms=4, lw=1
            )
        for centre in group[(group["parameter"] == name) & (group["quantity"] == "centre")].to_dict("records"):
            axes.axvspan(
                centre["low"], centre["high"], color=MODEL_COLOUR, alpha=0.16 if has_labels else 0.3, lw=0, zorder=3.2
            )
            axes.axvline(centre["median"], color=MODEL_COLOUR, lw=1, zorder=3.3)
            legend_handles["Typical participant, 95% interval"] = Patch(color=MODEL_COLOUR, alpha=0.3)  # type: ignore[assignment]
        _set_scale(axes, priors[name].scale)
        labels = [shorten_label(code, 14) for code in order] if has_labels and not index % columns else []
        axes.set_yticks(range(len(labels)), labels, size=7.5)
        axes.set(
            title=format_parameter(name),
            ylim=(-0.7, len(order) - 0.3),
            ylabel="" if has_labels or index % columns else "Participants, in order",
        )
        hide_y_axis_line(axes)
        axes.grid(axis="x")
    add_legend(figure, legend_handles)
    return figure


def _set_scale(axes: Axes, scale: str) -> None:
    if scale == "logit":
        axes.set_xlim(0, 1)
    elif scale == "log" and np.isfinite(axes.dataLim.intervalx).all():
        set_log_scale(axes, "x")
