"""The comparison of the models."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cosmopolis.models.result import Fit
from cosmopolis.report.charts import OBSERVED_STYLE, REFERENCE_LINE_STYLE, draw_intervals, hide_y_axis_line
from cosmopolis.report.checks import find_comparable_models
from cosmopolis.report.formatting import MISSING, format_count, format_number
from cosmopolis.report.sections import FigureBlock, Section, TableBlock
from cosmopolis.report.style import FIGURE_WIDTH, PARTICIPANT_COLOUR, create_figure, shorten_label

MODEL_DESCRIPTIONS = {
    "chance": "any open street",
    "paper": "the published model",
    "forward": "reluctant to turn back",
    "recognition": "sometimes misses a landmark",
    "geometry": "uses junction shape",
    "sequence1": "remembers the last action",
    "sequence2": "remembers the last two actions",
    "sequence3": "remembers the last three actions",
    "homing": "tracks the goal's direction",
    "full": "all of the extensions",
    "turns": "rehearses body turns",
    "direction": "no route memory: heads for the goal",
    "survey": "no route memory: knows the map",
    "filter": "loses and rejoins the route",
}


def build_comparison_section(fit: Fit) -> Section:
    group = fit.comparison[fit.comparison["scope"] == "group"].sort_values("hierarchical_evidence", ascending=False)
    if len(group) < 2:
        return Section(
            "comparison", "Model comparison", [f"Only ‘{fit.best}’ was fitted, so there is nothing to compare."]
        )
    best, second = group.iloc[0], group.iloc[1]
    evidence_difference, error = -second["hierarchical_difference"], second["hierarchical_difference_se"]
    text = (
        f"The models are compared on the same {format_count(best['decisions'], 'decision')} of "
        f"{format_count(best['trials'], 'trial')}, by their evidence for the group. ‘{best['model']}’ leads "
        f"‘{second['model']}’ by {format_number(evidence_difference, 1)} in log evidence"
        + (f" (standard error {format_number(error, 1)})" if np.isfinite(error) else "")
        + (": too little to tell the two apart." if second["model"] in find_comparable_models(fit) else ".")
    )
    if group["held_out"].notna().any() and (other := group.set_index("model")["held_out"].idxmax()) != best["model"]:
        text += f" On held-out trials, ‘{other}’ does best."
    table = pd.DataFrame(
        {
            "Model": row["model"],
            "Reads as": MODEL_DESCRIPTIONS.get(row["model"], MISSING),
            "Evidence (SE)": _format_difference(row["hierarchical_difference"], row["hierarchical_difference_se"]),
            "Held-out (SE)": _format_difference(row["held_out_difference"], row["held_out_difference_se"]),
            "Best for": format_number(row["wins"], 0),
            "Frequency": format_number(row["frequency"], 2),
            "Exceedance": format_number(row["protected_exceedance_probability"], 2),
        }
        for row in group.to_dict("records")
    )
    caption = "Each model's distance from the best, with one standard error either side, and for how many it is best."
    table_block = TableBlock(
        "Differences from the highest, in natural logarithms. Evidence: the hierarchical evidence, which ranks the "
        "models. Held-out: each trial predicted from the others. Frequency: "
        "the estimated share of people who follow the model, if each follows one. Exceedance: the protected "
        "probability that it is the most frequent.",
        table,
    )
    return Section(
        "comparison",
        "Model comparison",
        [text, FigureBlock("comparison", _draw_comparison(group), caption), table_block],
    )


def _format_difference(difference: float, error: float) -> str:
    return format_number(difference, 1) + (f"\N{NO-BREAK SPACE}({format_number(error, 1)})" if error > 0 else "")


def _draw_comparison(group: pd.DataFrame) -> Figure:
    figure = create_figure(FIGURE_WIDTH, 0.85 + 0.21 * len(group))
    panels, positions = (
        figure.subplots(1, 3, sharey=True, width_ratios=(3, 3, 2), gridspec_kw={"wspace": 0.06}),
        np.arange(len(group)),
    )
    titles = {"hierarchical_difference": "Log evidence for the group", "held_out_difference": "Held-out trials"}
    for axes, (column, title) in zip(panels, titles.items(), strict=False):
        centre, error = group[column].to_numpy(float), group[f"{column}_se"].to_numpy(float)
        axes.axvline(0, **REFERENCE_LINE_STYLE)
        draw_intervals(
            axes, positions, np.column_stack([centre, centre - error, centre + error]), OBSERVED_STYLE, horizontal=True
        )
        axes.set(title=title, xlabel="Difference from the best")
        axes.locator_params(axis="x", nbins=5)
    panels[2].barh(positions, group["wins"].to_numpy(float), height=0.6, color=PARTICIPANT_COLOUR)
    panels[2].set(title="Best for", xlabel="Participants")
    panels[2].locator_params(axis="x", integer=True, nbins=5)
    panels[0].set_yticks(positions, [shorten_label(name) for name in group["model"]])
    panels[0].set_ylim(len(group) - 0.4, -0.6)
    for axes in panels:
        axes.grid(axis="y")
        hide_y_axis_line(axes)
    return figure
