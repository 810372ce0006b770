"""The Participants section: each participant's maps, attempts and fitted parameters."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from cosmopolis.models.result import Fit
from cosmopolis.progress import track_progress
from cosmopolis.report.checks import choose_navigator, format_failed_checks, select_checks
from cosmopolis.report.formatting import MISSING, format_count, format_number
from cosmopolis.report.maps import MapGrid
from cosmopolis.report.posteriors import tabulate_parameters
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, CollapsibleBlock, FigureBlock, Section, TableBlock, WarningBlock
from cosmopolis.report.summaries import MEASURES
from cosmopolis.report.walk_maps import (
    LEGEND_HEIGHT,
    MODEL_USE_COLOUR,
    Predictions,
    add_map_legend,
    compute_walk_bounds,
    draw_street_use,
    draw_walks,
    sample_evenly,
)

MAX_MAP_COUNT = 24
_DECIMALS_BY_COLUMN = {
    "latency": 1,
    "path_length": 1,
    "normalized_length": 2,
    "end_error": 1,
    "wrong_side_blocks": 0,
    "frechet": 1,
}


def build_participants_section(data: ReportData, fit: Fit | None, predictions: Predictions) -> Section:
    attempts, participants = data.tables["trials"], data.tables["participants"]
    rows = attempts.groupby("participant").indices
    table = _tabulate_trials(attempts)
    exclusions = dict(list(data.attempts.groupby("participant")["exclusion"]))
    scores = data.tables["scores"] if data.study.settings.blocks else data.tables["scores"][:0]
    score_rows, score_table = scores.groupby("participant").indices, _tabulate_scores(scores)
    amended_codes = {entry.code for entry in data.cohort.participants if entry.list_active_entries("amend")}
    blocks: list[Block] = []
    for code, source, group in track_progress(
        participants[["participant", "source", "group"]].values, "Drawing participants"
    ):
        row_indices = rows.get(code, np.zeros(0, dtype=int))
        trials = attempts.iloc[row_indices]
        contents: list[Block] = [*_draw_participant_maps(data, code, trials, predictions)]
        if len(row_indices):
            contents.append(TableBlock(f"The attempts of {code}.", table.iloc[row_indices]))
        if code in score_rows:
            contents.append(TableBlock(f"The scores of {code}.", score_table.iloc[score_rows[code]]))
        if code not in exclusions:
            contents.append("No trial was begun.")
        contents += _describe_fit(fit, code) if fit else []
        summary_items = [source] * (source != "human") + ([f"group {group}"] if isinstance(group, str) else [])
        summary_items += ["excluded by decision"] * (code not in data.retained_codes)
        summary_items += ["amended"] * (code in amended_codes)
        blocks.append(
            CollapsibleBlock(
                code,
                " · ".join([*summary_items, *_summarize_attempts(trials, exclusions.get(code, ()))]),
                contents,
                open=len(participants) == 1,
            )
        )
    return Section("participants", "Participants", blocks)


def _summarize_attempts(trials: pd.DataFrame, exclusions: Collection[object]) -> list[str]:
    """`exclusions` has an entry for each attempt, with or without a walk."""
    included = trials[trials["included"]]
    summary_items = [f"{sum(map(pd.isna, exclusions))} of {format_count(len(exclusions), 'attempt')} included"]
    return summary_items + [
        f"{label} in {int(included[column].sum())}"
        for column, label in (("success", "goal reached"), ("exact", "exact"))
        if included[column].notna().any()
    ]


def _draw_participant_maps(
    data: ReportData, code: str, trials: pd.DataFrame, predictions: Predictions
) -> list[FigureBlock]:
    walked = trials[trials["path_length"].notna() & ~trials["practice"]]
    if walked.empty:
        return []
    shown = walked.loc[sample_evenly(list(walked.index), MAX_MAP_COUNT)]
    traces = [data.traces[index] for index in shown.index]
    boxes = [compute_walk_bounds([trace], predictions) for trace in traces]
    map_grid = MapGrid(
        len(traces), 4 if len(traces) <= 12 else 6, boxes[0], footer_height=LEGEND_HEIGHT, title_height=0.38
    )
    notes = shown["outcome"].where(shown["included"], "excluded: " + shown["exclusion"]).fillna("")
    for index, (trace, box, note) in enumerate(zip(traces, boxes, notes, strict=True)):
        trial = trace.walk.trial
        title = f"{trial.number}. {', '.join(filter(None, (trial.route_name, trial.condition)))}"
        map_view = map_grid.add_map(index, trial.city, box, title, note.replace("_", " "))
        street_width = map_grid.compute_street_width(trial.city, box)
        draw_street_use(
            map_view, trial.city, [[path] for path in predictions.get(trace.walk, ())], street_width, MODEL_USE_COLOUR
        )
        draw_walks(map_view, [trace], street_width)
    use_colours = [MODEL_USE_COLOUR] * any(trace.walk in predictions for trace in traces)
    add_map_legend(map_grid, shown["route_length"].count() > 0, shown["goal"].count() > 0, *use_colours)
    sample_note = f", {len(shown)} of {len(walked)} taken evenly" if len(shown) < len(walked) else ""
    navigator_note = (
        " The pale bands are the streets used by the navigator that was fitted to them." if use_colours else ""
    )
    return [FigureBlock(f"participant {code}", map_grid.figure, f"The walks of {code}{sample_note}.{navigator_note}")]


def _tabulate_trials(trials: pd.DataFrame) -> pd.DataFrame:
    attempt_suffix = trials["attempt"].map(lambda number: f" (attempt {number})" if number > 1 else "").astype(str)
    columns = {"Trial": trials["trial"].astype(str) + attempt_suffix}
    columns |= {name.capitalize(): trials[name] for name in ("route", "condition", "outcome", "strategy")}
    columns |= {"Task": trials["task"]} if trials["task"].nunique() > 1 else {}
    for name, decimals in _DECIMALS_BY_COLUMN.items():
        if trials[name].notna().any():
            values = trials[name].astype(float)
            columns[MEASURES[name].label] = values.apply(format_number, args=(decimals,))
    columns["Excluded"] = trials["exclusion"].str.replace("_", " ")
    return pd.DataFrame(columns).dropna(axis=1, how="all").fillna(MISSING)


def _tabulate_scores(scores: pd.DataFrame) -> pd.DataFrame:
    columns = {name.capitalize(): scores[name].astype(str) for name in ("sitting", "block", "task", "score")}
    return pd.DataFrame(columns | {"Value": scores["value"].map(format_number), "Unit": scores["unit"].fillna("")})


def _describe_fit(fit: Fit, code: str) -> list[Block]:
    blocks: list[Block] = []
    rows = fit.parameters[fit.parameters["participant"] == code]
    if len(rows):
        blocks.append(TableBlock(f"The posteriors of {code}.", tabulate_parameters(rows)))
    model = choose_navigator(fit)
    if failed_checks := format_failed_checks(select_checks(fit, model, code)):
        blocks.append(WarningBlock(f"For this participant, ‘{model}’ fails these predictive checks: {failed_checks}."))
    return blocks
