"""The differences of a model's parameters between the levels of factors."""

from collections.abc import Sequence
from itertools import combinations
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cosmopolis.models.result import Fit
from cosmopolis.models.summaries import CONTRASTS
from cosmopolis.report.charts import OBSERVED_STYLE, REFERENCE_LINE_STYLE, add_panels, draw_intervals, hide_y_axis_line
from cosmopolis.report.checks import describe_model_fit
from cosmopolis.report.factors import Factor
from cosmopolis.report.formatting import format_estimate, format_number
from cosmopolis.report.posteriors import format_parameter
from cosmopolis.report.sections import Block, FigureBlock, Heading, TableBlock, WarningBlock
from cosmopolis.report.style import FIGURE_WIDTH, MODEL_COLOUR, create_figure, shorten_label

_MAX_DRAWN_EFFECTS = 12


def describe_parameter_effects(fit: Fit, factors: Sequence[Factor]) -> list[Block]:
    """Return a figure and a table of the effects in `fit`, which has one estimated model."""
    [model] = fit.fitted
    rows = orient_effects(fit.group[fit.group["quantity"].isin(CONTRASTS)], factors)
    blocks: list[Block] = [
        Heading("Fitted parameters"),
        *map(WarningBlock, fit.warnings),
        describe_model_fit(fit, model),
    ]
    caption = f"Effects on the parameters of ‘{model}’: posterior medians and 95% intervals, on each parameter's scale."
    if rows["median"].notna().any():
        effects = rows["level"].unique()[:_MAX_DRAWN_EFFECTS].tolist()
        blocks.append(FigureBlock("contrast parameters", _draw_effects(rows, effects), caption))
    table = pd.DataFrame(
        {
            "Parameter": format_parameter(row["parameter"]),
            "Effect": row["level"],
            "Scale": row["scale"],
            "Median [95%]": format_estimate(row["median"], row["low"], row["high"], 2, signed=True),
            "P(> 0)": format_number(row["above_zero"], 3),
            "Note": row["note"] or None,
        }
        for row in rows.to_dict("records")
    )
    return [*blocks, TableBlock(caption, table.dropna(axis=1, how="all").fillna(""))]


def orient_effects(rows: pd.DataFrame, factors: Sequence[Factor]) -> pd.DataFrame:
    """Return `rows` with each difference taken as for the measures: the later level minus the earlier one."""
    reversed_names = {
        f"{factor.name} {first} - {second}": f"{factor.name} {second} - {first}"
        for factor in factors
        for first, second in combinations(factor.levels, 2)
    }
    oriented_rows = []
    for row in rows.to_dict("records"):
        is_interaction = row["quantity"] == "interaction"
        parts = row["level"][1:-1].split(") by (") if is_interaction else [row["level"]]
        names = [reversed_names.get(part, part).replace(" - ", " − ") for part in parts]
        row["level"] = f"({') × ('.join(names)})" if is_interaction else names[0]
        if sum(part in reversed_names for part in parts) % 2:
            row |= {
                "median": -row["median"],
                "low": -row["high"],
                "high": -row["low"],
                "above_zero": 1 - row["above_zero"],
            }
        oriented_rows.append(row)
    return pd.DataFrame(oriented_rows, columns=rows.columns)


def _draw_effects(rows: pd.DataFrame, effects: Sequence[str]) -> Figure:
    parameters = list(rows.groupby("parameter", sort=False))
    columns, positions = min(len(parameters), 3), np.arange(len(effects))
    figure = create_figure(FIGURE_WIDTH, (0.75 + 0.32 * len(effects)) * ceil(len(parameters) / columns) + 0.2)
    labels = ["\n× ".join(shorten_label(part, 36) for part in effect.split(" × ")) for effect in effects]
    for index, (axes, (name, estimates)) in enumerate(
        zip(add_panels(figure, len(parameters), columns), parameters, strict=True)
    ):
        values = estimates.set_index("level").reindex(list(effects))[["median", "low", "high"]].to_numpy(float)
        axes.axvline(0, **REFERENCE_LINE_STYLE)
        draw_intervals(axes, positions, values, OBSERVED_STYLE | {"color": MODEL_COLOUR}, horizontal=True)
        axes.set_yticks(positions, labels if index % columns == 0 else [""] * len(labels))
        limit = 1.1 * np.abs(np.nan_to_num(values)).max() or 1
        axes.set(title=format_parameter(str(name)), xlim=(-limit, limit), ylim=(len(effects) - 0.5, -0.5))
        axes.set_xlabel(f"Difference in {estimates['scale'].iloc[0].removeprefix('linear')} {name}")
        hide_y_axis_line(axes)
    return figure
