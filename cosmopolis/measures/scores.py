"""The scores of each task: those that it declares, and those of the scored walks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from cosmopolis.measures.statistics import STATISTICS, compute_circular_mean
from cosmopolis.study.task_declaration import Score, TaskDeclaration

SCORE_KEYS = ("participant", "source", "group", "sitting", "block")
RUN_KEYS = ("participant", "trial", "attempt", "task_index")

SUCCESS_ONLY_COLUMNS = ("normalized_length", "latency", "path_length")
"""The columns of `trials` that are summarised over successes, because giving up early shortens them."""
_PROBE_ONLY_COLUMNS = ("goal_quadrant_share", "goal_crossings")
"""Those that are summarised over the probes from which the goal is absent, because arrival ends any other search."""
WALK_SCORES = tuple(
    Score(name, "mean", (column,), unit, meaning)
    for name, column, unit, meaning in (
        ("solution_index", "is_shortcut", "", "Shortcuts as a share of the successful walks that have a `strategy`."),
        ("success_rate", "success", "", "The share of walks that are a `success`."),
        ("exact_rate", "exact", "", "The share of walks that are `exact`."),
        ("normalized_length", "normalized_length", "", "The mean `normalized_length` of the successful walks."),
        ("latency", "latency", "s", "The mean `latency` of the successful walks, or of walks without a goal."),
        ("path_length", "path_length", "m", "The mean `path_length` of the same walks."),
        ("end_error", "end_error", "m", "The mean `end_error`."),
        ("wrong_turns", "wrong_turns", "", "The mean of `wrong_turns`."),
        ("goal_quadrant_share", "goal_quadrant_share", "", "The mean `goal_quadrant_share` of probes. Chance is 0.25."),
        ("goal_crossings", "goal_crossings", "", "The mean `goal_crossings` of probes."),
        ("mean_goal_distance", "mean_goal_distance", "m", "The mean `mean_goal_distance`."),
        ("roaming_entropy", "roaming_entropy", "", "The mean `roaming_entropy`."),
        ("detour_excess_length", "detour_excess_length", "m", "The mean `detour_excess_length`."),
        ("detour_first_choice", "detour_first_choice", "", "The share of walks with a true `detour_first_choice`."),
    )
)


class TaskResults(NamedTuple):
    """The included rows of one task, from its own table or from `trials`."""

    task: str
    rows: pd.DataFrame
    scores: Sequence[Score]
    is_walk: bool


def prepare_walk_rows(trials: pd.DataFrame) -> pd.DataFrame:
    """Return `trials` without the SUCCESS_ONLY_COLUMNS of failures, and with `is_shortcut` for coded successes."""
    is_failure, strategy = trials["success"].astype(float) == 0, trials["strategy"]
    is_probe = trials["success"].isna() & trials["goal"].notna() & trials["end_reason"].isin(["time_limit"])
    # An imported walk whose missing positions may hide an arrival is not known to be a success either.
    is_unknown = trials["success"].isna() & trials["shortest_length"].notna()
    return trials.assign(
        **{column: trials[column].mask(is_failure | is_probe | is_unknown) for column in SUCCESS_ONLY_COLUMNS},
        **{column: trials[column].where(is_probe) for column in _PROBE_ONLY_COLUMNS},
        is_shortcut=(strategy == "shortcut").astype(float).mask(strategy.isna() | is_failure),
    )


def list_task_results(
    tables: Mapping[str, pd.DataFrame], declarations: Mapping[str, TaskDeclaration]
) -> Iterator[TaskResults]:
    """Yield the results of each kind of scored walk, and then of each task that has a table."""
    trials = tables["trials"]
    for task, rows in prepare_walk_rows(trials[trials["included"]]).groupby("task", sort=False):
        yield TaskResults(str(task), rows, WALK_SCORES, is_walk=True)
    for task, declaration in declarations.items():
        if declaration.columns and task in tables and (table := tables[task])["included"].any():
            yield TaskResults(task, table[table["included"]], declaration.scores, is_walk=False)


def compute_scores(rows: pd.DataFrame, score: Score, keys: Sequence[str]) -> pd.DataFrame:
    """Return `value` and `response_count`, indexed by the combinations of `keys` that have a complete row.

    `rows` are from one task's table, or from `prepare_walk_rows`.
    """
    statistic = STATISTICS[score.statistic]
    values = rows[list(score.columns)].to_numpy(float, na_value=np.nan)
    is_complete = np.isfinite(values).all(axis=1)
    first_keys = list(dict.fromkeys([*keys, *RUN_KEYS * statistic.per_run]))
    scores = _aggregate_rows(rows.loc[is_complete, first_keys], values[is_complete], statistic.compute)
    if statistic.per_run:
        runs = scores.dropna(subset="value")
        average = compute_circular_mean if statistic.circular else np.mean
        scores = _aggregate_rows(runs[list(keys)], runs[["value"]].to_numpy(), average, runs["response_count"])
    return scores.set_index(list(keys))


def _aggregate_rows(
    keys: pd.DataFrame, values: np.ndarray, compute: Callable[..., float], counts: pd.Series | None = None
) -> pd.DataFrame:
    """Apply `compute` to the columns of `values` for each distinct row of `keys`, and add up `counts`."""
    group_indices = keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy(int)
    order, edges = group_indices.argsort(kind="stable"), np.append(0, np.bincount(group_indices).cumsum())
    columns = values[order].T
    return keys.iloc[order[edges[:-1]]].assign(
        value=np.array([compute(*columns[:, start:stop]) for start, stop in pairwise(edges)], dtype=float),
        response_count=np.bincount(group_indices, counts).astype(int),
    )


def tabulate_scores(results: Sequence[TaskResults]) -> pd.DataFrame:
    """Return the rows of `scores`, ordered by participant, sitting and task."""
    parts = [
        compute_scores(rows, score, SCORE_KEYS)
        .reset_index()
        .assign(task=task, score=score.name, unit=score.unit, meaning=score.meaning)
        for task, rows, scores, _ in results
        for score in scores
        if rows[list(score.columns)].notna().any(axis=None)
    ]
    return (
        pd.concat(parts).sort_values(["participant", "sitting"], kind="stable", ignore_index=True)
        if parts
        else pd.DataFrame()
    )
