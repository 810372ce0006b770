"""The tidy tables, from recordings or from simulated walks. The data dictionary sets their columns and types."""

import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from cosmopolis.errors import DataWarning
from cosmopolis.io.dictionary import Column, TableSchemas
from cosmopolis.measures.city_tables import tabulate_city_versions
from cosmopolis.measures.free_walks import code_strategies
from cosmopolis.measures.paths import PATH_MEASURES
from cosmopolis.measures.pooling import describe_pooling
from cosmopolis.measures.records import Record, merge_declarations, read_records
from cosmopolis.measures.scores import list_task_results, tabulate_scores
from cosmopolis.measures.sightings import LANDMARK_FIELDS
from cosmopolis.measures.task_tables import TaskRow
from cosmopolis.measures.walk import Walk
from cosmopolis.measures.walk_columns import describe_simulation, describe_walks, identify_walks, list_decisions
from cosmopolis.participants.registry import Participant
from cosmopolis.study.settings import Settings

Tables = dict[str, pd.DataFrame]
_UNDEFINED_IF_INCOMPLETE = (
    "success",
    "exact",
    "end_error",
    "normalized_length",
    "graph_normalized_length",
    "length_ratio",
)


def tabulate_walks(walks: Sequence[Walk], settings: Iterable[Settings] = ()) -> Tables:
    """Return `trials` and `decisions` of simulated navigators, with the factors of the study's `settings`."""
    names, measures, moves = identify_walks(walks), describe_walks(walks), list_decisions(walks)
    trials, schemas = pd.DataFrame(names | measures | describe_simulation(walks, measures)), TableSchemas(settings)
    return {
        "trials": conform_table(
            "trials", _add_strategies(_add_ratios(trials), walks), _tabulate_keys("trials", walks, schemas, names)
        ),
        "decisions": conform_table(
            "decisions", moves, _tabulate_keys("decisions", walks, schemas, names).iloc[moves["walk"]]
        ),
    }


def _tabulate_keys(table: str, walks: Sequence[Walk], schemas: TableSchemas, names: Mapping[str, Any]) -> pd.DataFrame:
    """Return the typed key columns `names` and the factors that `table` has, with one row for each walk."""
    columns = schemas.get_columns(table)
    keys = {name: _convert_column(pd.Series(names[name]), columns[name]) for name in names if name in columns}
    return pd.DataFrame(keys | _tabulate_factors(table, [walk.trial.factors for walk in walks], schemas))


def _tabulate_factors(table: str, rows: Sequence[Mapping[str, Any]], schemas: TableSchemas) -> dict[str, pd.Series]:
    columns = schemas.get_columns(table)
    return {
        column_name: _collect_column([row.get(name) for row in rows], columns[column_name])
        for name, column_name in schemas.get_factor_names(table).items()
    }


def _collect_column(values: Sequence[Any], column: Column) -> pd.Series:
    """Return JSON `values` as a typed column. None and an empty text are missing."""
    if column.type == "text":
        values = [value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False) for value in values]
    return _convert_column(pd.Series([None if value == "" else value for value in values], dtype=object), column)


def _tabulate_tasks(runs: Sequence[TaskRow], schemas: TableSchemas) -> Tables:
    """Return `tasks`, and for each task with columns a table that has one row for each response."""
    rows_by_table = {"tasks": [(run.keys, run.factors) for run in runs]} | {
        name: [
            (row | run.keys, run.factors) for run in runs if run.keys["task"] == name for row in run.responses if row
        ]
        for name in schemas.task_tables
    }
    tables = {}
    for table, rows in rows_by_table.items():
        factors = _tabulate_factors(table, [row_factors for _, row_factors in rows], schemas)
        columns = {
            name: _collect_column([row.get(name) for row, _ in rows], column)
            for name, column in schemas.get_columns(table).items()
            if name not in factors
        }
        tables[table] = pd.DataFrame(columns | factors)
    return tables


def tabulate_participants(participants: Sequence[Participant]) -> Tables:
    return tabulate_records(read_records(participants))


def tabulate_records(records: Sequence[Record]) -> Tables:
    def collect_field(part: str) -> list[Any]:
        return [entry for record in records for entry in getattr(record, part)]

    for sentence in describe_pooling(collect_field("setups")):
        warnings.warn(sentence, DataWarning, stacklevel=2)
    settings, walks = (
        [setup.settings for setup in collect_field("setups")],
        [trace.walk for trace in collect_field("traces")],
    )
    cities = {setup.study_version: setup.city for setup in collect_field("setups")}
    names, moves = identify_walks(walks), list_decisions(walks)
    imported_factors = [walk.trial.factors for walk in walks if walk.source == "imported"]
    schemas = TableSchemas(settings, collect_field("declarations"), imported_factors)
    visits, landmarks = collect_field("visits"), [rows for _, rows in collect_field("landmarks")]
    landmark_walks = [walk for walk, _ in collect_field("landmarks")]
    landmark_keys = _tabulate_keys("landmarks", landmark_walks, schemas, identify_walks(landmark_walks))
    for name in visits[0] if visits else ():
        moves[name] = np.concatenate([visit[name] for visit in visits])[moves["visit"]]
    landmark_rows = pd.DataFrame(list(chain.from_iterable(landmarks)), columns=LANDMARK_FIELDS)
    walk_indices = np.repeat(np.arange(len(landmarks)), [len(rows) for rows in landmarks])
    trials = _join_trials(pd.DataFrame(names | describe_walks(walks)), pd.DataFrame(collect_field("trials")))
    tables = {
        "participants": conform_table(
            "participants", pd.DataFrame([r.participant_row for r in records]), schemas=schemas
        ),
        "trials": conform_table(
            "trials", _add_strategies(trials, walks), _tabulate_keys("trials", walks, schemas, names), schemas
        ),
        "decisions": conform_table(
            "decisions", moves, _tabulate_keys("decisions", walks, schemas, names).iloc[moves["walk"]]
        ),
        "answers": conform_table("answers", pd.DataFrame(collect_field("answers"))),
        "questionnaires": conform_table("questionnaires", pd.DataFrame(collect_field("questionnaires"))),
        "landmarks": conform_table("landmarks", landmark_rows, landmark_keys.iloc[walk_indices]),
        **_tabulate_tasks(collect_field("tasks"), schemas),
        **{name: conform_table(name, table) for name, table in tabulate_city_versions(cities).items()},
    }
    scores = tabulate_scores(list(list_task_results(tables, merge_declarations(records))))
    return tables | {"scores": conform_table("scores", scores)}


def _join_trials(path_measures: pd.DataFrame, track_measures: pd.DataFrame) -> pd.DataFrame:
    """Merge the two kinds of measure; those from the samples take precedence. An incomplete attempt has no result."""
    from_samples = ["success", "goal_visited", "end_error", "path_length", "shortest_length", "latency"]
    track_measures = track_measures.reindex(
        columns=track_measures.columns.union([*from_samples, "may_be_exact", "teleports"])
    )
    track_measures = track_measures.astype(dict.fromkeys(from_samples, float))
    trials = pd.concat([path_measures.drop(columns=from_samples, errors="ignore"), track_measures], axis=1)
    trials.loc[trials["path_length"].isna(), list(PATH_MEASURES)] = np.nan
    trials["exact"] = trials["exact"].mask(trials["may_be_exact"].eq(True) & trials["success"].eq(1))
    trials.loc[trials["may_be_exact"].eq(True), ["first_deviation", "edit_distance", "wrong_side_blocks"]] = np.nan
    if "choice_measures" in trials:
        choice_measures = trials.pop("choice_measures").dropna()
        trials.update(pd.DataFrame(choice_measures.tolist(), choice_measures.index, dtype=float))
    trials = _add_ratios(trials)
    # With a teleport, the measured length is partial and its ratios would be too low.
    trials.loc[trials["teleports"] > 0, ["normalized_length", "length_ratio"]] = np.nan
    trials.loc[trials["latency"].isna(), [*_UNDEFINED_IF_INCOMPLETE, "outcome"]] = np.nan
    return trials


def _add_strategies(trials: pd.DataFrame, walks: Sequence[Walk]) -> pd.DataFrame:
    return trials.assign(**code_strategies(walks, trials["success"]))


def _add_ratios(trials: pd.DataFrame) -> pd.DataFrame:
    success = trials["success"]
    exact = trials["exact"] * success
    labels = pd.Series("reached", trials.index, object).mask(exact == 0, "variant").mask(exact == 1, "exact")
    return trials.assign(
        exact=exact,
        outcome=labels.mask(success == 0, "failed").mask(success.isna()),
        normalized_length=trials["path_length"] / trials["shortest_length"],
        length_ratio=trials["path_length"] / trials["route_length"],
    )


def conform_table(
    table: str,
    values: pd.DataFrame | Mapping[str, Any],
    keys: pd.DataFrame | None = None,
    schemas: TableSchemas | None = None,
) -> pd.DataFrame:
    """Return the dictionary's columns in its order and types, then the study-defined ones. `keys` are already typed."""
    source = pd.DataFrame(values)
    key_columns = {} if keys is None else dict(keys.reset_index(drop=True).items())
    missing = pd.Series(np.nan, index=source.index)
    columns = (schemas or TableSchemas()).get_columns(table)
    return pd.DataFrame(
        {
            name: key_columns[name] if name in key_columns else _convert_column(source.get(name, missing), column)
            for name, column in columns.items()
        }
        | key_columns
    )


def _convert_column(values: pd.Series, column: Column) -> pd.Series:
    """Convert to the column type. Nullable types are used only if a value is missing: statsmodels rejects them."""
    if column.type == "text":
        text = values.astype(pd.StringDtype("pyarrow", na_value=np.nan))
        return text.mask(text == "")
    numbers = values.astype(float)
    if column.type == "number":
        return numbers
    numpy_type, nullable_type = (
        (np.int64, pd.Int64Dtype()) if column.type == "integer" else (np.bool_, pd.BooleanDtype())
    )
    return numbers.astype(nullable_type if numbers.hasnans else numpy_type)
