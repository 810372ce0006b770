"""The Learning section: each primary outcome over the repetitions or trials of a block, and its slope."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cosmopolis.measures.contrasts import compute_slopes, estimate_contrast
from cosmopolis.report.cell_charts import add_series_legend, create_panel_grid, draw_curves
from cosmopolis.report.contrast_section import MAX_EXPANDED_ROW_COUNT, MAX_PANEL_COUNT, format_test
from cosmopolis.report.factors import Factor
from cosmopolis.report.formatting import format_count, format_estimate
from cosmopolis.report.outcomes import Outcome, format_outcome_labels, set_outcome_title
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, CollapsibleBlock, FigureBlock, Section, TableBlock

MIN_TRIAL_COUNT = 3
"""The fewest trials for a curve of a block that is not repeated."""


class Curve(NamedTuple):
    outcome: Outcome
    block: str
    step: str
    """`repetition` or `trial`."""
    cells: NDArray[np.float64]
    """By participant, series and step."""


def build_learning_section(data: ReportData, outcomes: Sequence[Outcome], series: Factor | None) -> Section:
    """`series` is the factor whose levels get a line each."""
    curves = [curve for outcome in outcomes if outcome.is_primary for curve in _list_curves(data, outcome, series)]
    if not curves:
        return Section("learning", "Learning", [])
    labels = [series.format_label(level) for level in series.levels] if series else [""]
    shown = curves[:MAX_PANEL_COUNT]
    has_several_blocks = len({curve.outcome for curve in curves}) < len(curves)
    figure, panels = create_panel_grid(
        len(shown), 3 if len(shown) in (1, 2, 3, 5, 6) else 4, 0.45, len(labels) * bool(series)
    )
    add_series_legend(figure, labels)
    for axes, curve in zip(panels, shown, strict=True):
        draw_curves(axes, curve.outcome, curve.cells)
        set_outcome_title(axes, curve.outcome, curve.block * has_several_blocks)
        axes.set_xlabel(curve.step.capitalize())
    footnote = " † Successful trials only." * any(curve.outcome.measure.successes_only for curve in curves)
    has_criterion = any(block.criterion for block in data.study.settings.blocks)
    caption = (
        "Learning curves: means over participants, ± 1 standard error. Steps are counted within a block, and run on "
        "across sittings."
        + " Those who meet a criterion leave their block, so its later steps show only the slower."
        * has_criterion
    )
    table = pd.DataFrame(_list_slopes(curves, labels, has_several_blocks)).dropna(axis=1, how="all")
    blocks: list[Block] = [FigureBlock("course", figure, caption + footnote)]
    if table.empty:
        return Section("learning", "Learning", blocks)
    step = table.pop("Per")[0] if table["Per"].nunique() == 1 else "step"
    table["Measure"] = table["Measure"].mask(table["Measure"] == table["Measure"].shift(), "")
    caption = f"The change per {step}: the mean of the participants' least-squares slopes, with its 95% interval."
    slopes = TableBlock(caption + footnote, table)
    is_long = len(table) > MAX_EXPANDED_ROW_COUNT
    blocks.append(CollapsibleBlock("Slopes", format_count(len(curves), "curve"), [slopes]) if is_long else slopes)
    return Section("learning", "Learning", blocks)


def _list_curves(data: ReportData, outcome: Outcome, series: Factor | None) -> Iterator[Curve]:
    for block, rows in outcome.rows.groupby("block", sort=False, dropna=False):
        steps = data.block_steps.reindex(pd.MultiIndex.from_frame(rows[["participant", "trial"]]))
        step = "repetition" if steps["repetition"].max() > 1 else "trial"
        if outcome.is_circular or steps[step].nunique() < (MIN_TRIAL_COUNT if step == "trial" else 2):
            continue
        block_outcome = replace(outcome, rows=rows.assign(_step=steps[step].to_numpy()))
        levels = {series.column: series.levels} if series else {}
        cells = block_outcome.compute_cells({**levels, "_step": range(1, int(steps[step].max()) + 1)})
        if np.isfinite(cells).any():
            yield Curve(outcome, block if isinstance(block, str) else "", step, cells if series else cells[:, None])


def _list_slopes(curves: Sequence[Curve], labels: Sequence[str], has_several_blocks: bool) -> Iterator[dict]:
    """Yield a row for each series' slope, and for its difference from the first series."""
    outcome_labels = format_outcome_labels([curve.outcome for curve in curves])
    for outcome, block, step, cells in curves:
        slopes = compute_slopes(cells.reshape(-1, cells.shape[2]), range(cells.shape[2])).reshape(cells.shape[:2])
        contrasts = {label: estimate_contrast(slopes[:, index]) for index, label in enumerate(labels)}
        for index in range(1, len(labels)):
            contrasts[f"{labels[index]} − {labels[0]}"] = estimate_contrast(slopes[:, [0, index]], (-1, 1))
        for label, contrast in contrasts.items():
            if contrast.participants:
                yield {
                    "Measure": outcome_labels[outcome],
                    "Block": block if has_several_blocks else None,
                    "In": label or None,
                    "Change": format_estimate(*contrast[:3], outcome.decimals + (cells.shape[2] > 4), signed=True),
                    "Per": step,
                    **format_test(contrast),
                }
