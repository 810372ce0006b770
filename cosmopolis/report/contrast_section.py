"""The Contrasts section: the main effect of each factor, and its interaction with the first factor."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cosmopolis.measures.contrasts import (
    Cell,
    Contrast,
    estimate_contrast,
    list_contrasts,
    select_comparable_rows,
    tabulate_cells,
)
from cosmopolis.measures.scores import RUN_KEYS
from cosmopolis.models.result import Fit
from cosmopolis.report.cell_charts import (
    CELL_CAPTION,
    add_series_legend,
    create_panel_grid,
    draw_cells,
    measure_label_width,
)
from cosmopolis.report.factors import Factor, format_level
from cosmopolis.report.formatting import MISSING, format_count, format_estimate, format_number, join_words
from cosmopolis.report.outcomes import Levels, Outcome, format_outcome_labels, set_outcome_title
from cosmopolis.report.parameter_effects import describe_parameter_effects
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, CollapsibleBlock, FigureBlock, Heading, Section, TableBlock
from cosmopolis.report.style import FIGURE_WIDTH, shorten_label

MAX_PANEL_COUNT = 16
MAX_EXPANDED_ROW_COUNT = 16
_INTRODUCTION = (
    "The participant is the unit of analysis: each gives one value for each level, from all their included trials at "
    "that level. Where some blocks have all levels, only those blocks count; blocks are compared likewise within "
    "sittings. Intervals are 95% t intervals, paired where participants have both levels, and otherwise Welch's. "
    "A paired difference and its two means leave out anybody who lacks a level. "
    "They speak of these routes and items, and none is corrected for multiple comparisons. Differences in % are "
    "percentage points."
)


@dataclass(frozen=True)
class Comparison:
    """An outcome in the cells of one factor or two."""

    outcome: Outcome
    levels: Levels
    """The levels at which the outcome was observed."""
    values: pd.Series

    @cached_property
    def cells(self) -> np.ndarray:
        return tabulate_cells(self.values, self.levels)

    @cached_property
    def contrasts(self) -> list[tuple[Cell, Contrast]]:
        return [
            (cell, contrast) for cell, contrast in list_contrasts(self.values, self.levels) if contrast.participants
        ]

    def format_difference(self, contrast: Contrast) -> str:
        return format_estimate(*contrast[:3], self.outcome.decimals, signed=True)

    def format_means(self, level: object, is_paired: bool) -> list[str]:
        """Return the mean and SD at the only factor's first level and at `level`, over the contrast's participants."""
        [levels] = self.levels.values()
        values, decimals = pd.DataFrame(self.cells[:, [0, levels.index(level)]]), self.outcome.decimals
        return [
            f"{format_number(column.mean(), decimals)} ({format_number(column.std(), decimals)})"
            for _, column in (values.dropna() if is_paired else values).items()
        ]


def compare_outcomes(outcomes: Sequence[Outcome], *factors: Factor) -> Iterator[Comparison]:
    """Yield the comparison of each outcome that varies and has a contrast of `factors`."""
    for outcome in outcomes:
        if outcome.is_circular or not all(factor.varies_in(outcome.rows) for factor in factors):
            continue
        columns = {*RUN_KEYS, "sitting", "block", *outcome.score.columns, *(factor.column for factor in factors)}
        rows = outcome.rows.filter(list(columns)).dropna(subset=list(outcome.score.columns))
        for factor in factors:
            rows = select_comparable_rows(rows, factor.column)
        values = replace(outcome, rows=rows).compute_values(*(factor.column for factor in factors)).dropna()
        levels = {factor.column: factor.select_levels(values.index.unique(factor.column)) for factor in factors}
        if (
            all(levels.values())
            and values.max() - values.min() > 1e-9
            and (comparison := Comparison(outcome, levels, values)).contrasts
        ):
            yield comparison


def build_contrast_section(
    data: ReportData, outcomes: Sequence[Outcome], factors: Sequence[Factor], crossed: Factor | None, effects: Fit | str
) -> Section:
    """`crossed` is the factor whose interactions are shown. `effects` is the fit by `factors`, or why there is none."""
    blocks: list[Block] = []
    for factor in factors:
        # The Finding section compares the conditions of walks, with routes as a second sample.
        is_in_finding = factor.name == "condition" and not data.study.settings.maze
        main_outcomes = [o for o in outcomes if not (is_in_finding and o.is_walk and o.task != "explore")]
        main_effects = list(compare_outcomes(main_outcomes, factor))
        interactions = list(compare_outcomes(outcomes, crossed, factor)) if crossed and crossed != factor else []
        if not (main_effects or interactions):
            continue
        title = f"{crossed.name} × {factor.name}" if crossed and interactions else factor.name
        blocks.append(Heading(title[0].upper() + title[1:]))
        blocks += _draw_comparisons(title, interactions or main_effects, factor, crossed if interactions else None)
        blocks += _list_tables(main_effects, partial(_tabulate_main_effects, factor=factor))
        if crossed:
            blocks += _list_tables(interactions, partial(_tabulate_interactions, crossed=crossed, factor=factor))
    blocks = [_INTRODUCTION] * bool(blocks) + blocks
    if isinstance(effects, Fit):
        blocks += describe_parameter_effects(effects, factors)
    elif effects and blocks:
        blocks.append(effects)
    return Section("contrasts", "Contrasts", blocks)


def _list_tables(
    comparisons: Sequence[Comparison], tabulate: Callable[[Sequence[Comparison]], TableBlock]
) -> list[Block]:
    """Return one table. If it would be long, the outcomes that are not primary go into a second, collapsed one."""
    primary = [comparison for comparison in comparisons if comparison.outcome.is_primary]
    others = [comparison for comparison in comparisons if not comparison.outcome.is_primary]
    if len(comparisons) <= MAX_EXPANDED_ROW_COUNT or not (primary and others):
        return [tabulate(comparisons)] if comparisons else []
    return [
        tabulate(primary),
        CollapsibleBlock("Other measures", format_count(len(others), "measure"), [tabulate(others)]),
    ]


def format_footnote(comparisons: Sequence[Comparison]) -> str:
    return " † Successful trials only." * any(comparison.outcome.measure.successes_only for comparison in comparisons)


def format_test(contrast: Contrast) -> dict[str, str]:
    """Return the cells `t (df)`, `p` and `n`."""
    if np.isnan(contrast.t):
        return {"t (df)": MISSING, "p": MISSING, "n": str(contrast.participants)}
    df = format_number(contrast.df, 1).removesuffix(".0")
    p = "<.001" if contrast.p < 0.001 else f"{contrast.p:.3f}".removeprefix("0")
    return {
        "t (df)": f"{format_number(contrast.t, 2)}\N{NO-BREAK SPACE}({df})",
        "p": p,
        "n": str(contrast.participants),
    }


def _tabulate_main_effects(comparisons: Sequence[Comparison], factor: Factor) -> TableBlock:
    labels, rows = format_outcome_labels([comparison.outcome for comparison in comparisons]), []
    for comparison in comparisons:
        reference = comparison.levels[factor.column][0]
        for (level,), contrast in comparison.contrasts:
            means = comparison.format_means(level, contrast.paired)
            rows.append(
                {
                    "Measure": labels[comparison.outcome],
                    "A": factor.format_label(reference),
                    "B": factor.format_label(level),
                }
                | dict(zip(("Mean of A", "Mean of B"), means, strict=True))
                | {"B − A": comparison.format_difference(contrast), **format_test(contrast)}
            )
    table = pd.DataFrame(rows)
    if len(table[["A", "B"]].drop_duplicates()) == 1:
        first, second = table.pop("A")[0], table.pop("B")[0]
        table = table.rename(columns={"Mean of A": first, "Mean of B": second, "B − A": f"{second} − {first}"})
    caption = f"The effect of {factor.name}: means (SD) over participants, and differences with 95% intervals."
    return TableBlock(caption + format_footnote(comparisons), table)


def _tabulate_interactions(comparisons: Sequence[Comparison], crossed: Factor, factor: Factor) -> TableBlock:
    labels, rows = format_outcome_labels([comparison.outcome for comparison in comparisons]), []
    for comparison in comparisons:
        crossed_levels, levels = comparison.levels.values()
        for (crossed_level, level), contrast in comparison.contrasts:
            simple_effects = (
                estimate_contrast(comparison.cells[:, index, [0, levels.index(level)]], (-1, 1))
                for index in (0, crossed_levels.index(crossed_level))
            )
            rows.append(
                {"Measure": labels[comparison.outcome]}
                | {"Effect": f"{factor.format_label(level)} − {factor.format_label(levels[0])}"}
                | {"A": crossed.format_label(crossed_levels[0]), "B": crossed.format_label(crossed_level)}
                | dict(zip(("In A", "In B"), map(comparison.format_difference, simple_effects), strict=True))
                | {"B − A": comparison.format_difference(contrast), **format_test(contrast)}
            )
    table = pd.DataFrame(rows)
    effect = f" ({table.pop('Effect')[0]})" if table["Effect"].nunique() == 1 else ""
    if len(table[["A", "B"]].drop_duplicates()) == 1:
        first, second = table.pop("A")[0], table.pop("B")[0]
        table = table.rename(columns={"In A": f"In {first}", "In B": f"In {second}", "B − A": f"{second} − {first}"})
    caption = (
        f"The {crossed.name} × {factor.name} interaction: the effect of {factor.name}{effect} in each {crossed.name}, "
        "and the difference of those effects, with 95% intervals."
    )
    return TableBlock(caption + format_footnote(comparisons), table)


def _draw_comparisons(
    title: str, comparisons: Sequence[Comparison], factor: Factor, crossed: Factor | None
) -> list[FigureBlock]:
    shown = [comparison for comparison in comparisons if comparison.outcome.is_primary][:MAX_PANEL_COUNT]
    if not shown:
        return []
    names = join_words(entry.name for entry in (crossed, factor) if entry)
    caption = f"By {names}. {CELL_CAPTION}{format_footnote(shown)}"
    return [FigureBlock(f"contrast {title.replace(' × ', ' by ')}", _draw_panels(shown, factor, crossed), caption)]


def _draw_panels(comparisons: Sequence[Comparison], factor: Factor, crossed: Factor | None) -> Figure:
    series = [crossed.format_label(level) for level in crossed.levels] if crossed else [""]
    labels = [
        [shorten_label(format_level(level), 16) for level in comparison.levels[factor.column]]
        for comparison in comparisons
    ]
    cell_count = len(series) * max(map(len, labels))
    columns = 1 if cell_count > 16 else 2 if cell_count > 8 else 3 if cell_count > 4 or len(labels) in (3, 5, 6) else 4
    rotate = max(map(measure_label_width, labels)) > FIGURE_WIDTH / columns - 0.65
    figure, panels = create_panel_grid(len(comparisons), columns, 0.95 if rotate else 0.45, len(series) * bool(crossed))
    add_series_legend(figure, series)
    for axes, comparison, level_labels in zip(panels, comparisons, labels, strict=True):
        levels = {crossed.column: crossed.levels} if crossed else {}
        cells = tabulate_cells(comparison.values, levels | {factor.column: comparison.levels[factor.column]})
        draw_cells(axes, comparison.outcome, cells if crossed else cells[:, None], level_labels, rotate)
        set_outcome_title(axes, comparison.outcome)
        axes.set_xlabel(shorten_label(factor.name.replace("_", " ").capitalize()))
    return figure
