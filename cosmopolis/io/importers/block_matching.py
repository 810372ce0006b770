"""Matching tracks to the rows of a study's `[[blocks]]`, by their labels and by where they start."""

import re
from collections import Counter
from dataclasses import replace
from math import ceil, dist
from typing import Any

from cosmopolis.errors import UserError
from cosmopolis.io.importers.external_track import ExternalTrack
from cosmopolis.io.importers.import_log import ImportLog, format_list
from cosmopolis.labels import normalize_label
from cosmopolis.study.compilation import compile_study
from cosmopolis.study.config_model import normalize_key
from cosmopolis.study.loading import Study
from cosmopolis.study.ordering import PlannedRow
from cosmopolis.study.schedule import plan_trials
from cosmopolis.study.trial import Trial
from cosmopolis.study.trial_building import build_trial
from cosmopolis.study.viewings import ViewingCounter
from cosmopolis.study.walks import SCORED_WALKS, find_location
from cosmopolis.world.city import City


def list_row_columns(study: Study) -> list[str]:
    """Return the columns of the rows of the study's blocks that have a scored walk."""
    blocks = compile_study(study.settings).blocks if study.settings.blocks else ()
    walk_blocks = [block for block in blocks if any(task["task"] in SCORED_WALKS for task in block.tasks)]
    return list(dict.fromkeys(name for block in walk_blocks for row in block.rows or () for name in row))


def list_track_values(track: ExternalTrack) -> dict[str, Any]:
    """Return the labels of `track` that are not empty, as the values of a block's row."""
    values: dict[str, Any] = {"route": track.route, "condition": track.condition}
    for name, text in track.extra_labels.items():
        values[name] = int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,8}", text) else text
    values["goal"] = track.goal or (track.goal_point and list(track.goal_point))
    if "radius" in values:
        try:
            values["radius"] = float(str(values["radius"]).replace(",", "."))
        except ValueError:
            raise UserError(f"radius must be a number of metres, got '{values['radius']}'.") from None
    return {name: value for name, value in values.items() if value not in ("", None)}


def add_observed_start(values: dict[str, Any], track: ExternalTrack, city: City) -> dict[str, Any]:
    """Return `values` with a start. By default it is the first position of `track`, or the intersection there."""
    if "start" in values or not (position := track.first_position):
        return values
    node = city.find_junction_node(*position)
    return values | {"start": list(position) if node is None else city.names[node]}


class BlockMatcher:
    """Finds the planned trial of each track, so that it gets that row's task, goal, closed streets and factors."""

    def __init__(self, study: Study, log: ImportLog) -> None:
        self._study, self._log = study, log
        blocks = compile_study(study.settings).blocks if study.settings.blocks else ()
        self._blocks = {normalize_label(block.name): block for block in blocks}
        self._walks_by_group: dict[str, list[Trial]] = {}
        self._walks: list[Trial] = []
        self._match_counts = Counter[str]()

    def start_participant(self, group: str) -> None:
        if self._blocks and group not in self._walks_by_group:
            counter = ViewingCounter()
            trials = plan_trials(self._study, 1, group)
            trials = [replace(trial, viewings=counter.add_viewings(trial, trial.shown_routes)) for trial in trials]
            walks = [trial for trial in trials if trial.task and self._study.is_study_city(trial.city)]
            self._walks_by_group[group] = walks
        self._walks, self._match_counts = self._walks_by_group.get(group, []), Counter()

    def match_trial(self, track: ExternalTrack, number: int) -> Trial | None:
        """Return the trial of `track`, or None if its labels fit no block. Raise UserError if they fit several rows."""
        if not self._walks:
            return None
        values, block = list_track_values(track), self._blocks.get(normalize_label(track.block))
        candidates = [
            trial
            for trial in self._walks
            if (not block or trial.block == block.name)
            and all(self._has_value(trial, *pair) for pair in values.items())
        ]
        if not candidates and block:  # The other lab may have used rows that the study does not list.
            row = add_observed_start(values, track, self._study.city)
            trial = build_trial(self._study, PlannedRow(block, row), number)
            if not trial.task:
                raise UserError(f"block '{block.name}' has no scored walk. Delete its rows from the file.")
            similar = [walk for walk in self._walks if (walk.block, walk.route_name) == (block.name, trial.route_name)]
            return replace(trial, viewings=(similar or [trial])[0].viewings)
        if not candidates:
            self._log.add_warning(
                "No row of the study's blocks has the labels of {}, so those alone define the task.",
                track.describe_trial(),
            )
            return None
        spans_blocks = len({trial.block for trial in candidates}) > 1
        candidates = self._select_by_start(candidates, track)
        if len({_describe_row(trial) for trial in candidates}) > 1:
            return self._select_by_number(candidates, track, number)
        if spans_blocks:
            self._log.add_warning(
                f"By the first position alone, the block '{candidates[0].block}' is chosen for {{}}. To be sure, give "
                "a column 'block'.",
                track.describe_trial(),
            )
        # The same row recurs with each repetition, and in each sitting.
        key = _describe_row(candidates[0])
        self._match_counts[key] += 1
        if (excess_count := self._match_counts[key] - len(candidates)) <= 0:
            return candidates[self._match_counts[key] - 1]
        last = candidates[-1]  # The other lab has run more repetitions than the study plans.
        pass_size = sum((trial.sitting, trial.repetition) == (last.sitting, last.repetition) for trial in candidates)
        return replace(last, repetition=last.repetition + ceil(excess_count / pass_size))

    def _has_value(self, trial: Trial, name: str, value: Any) -> bool:
        """Return whether `trial` has `value` for the column `name`, or has no such column."""
        planned = {"route": trial.route_name, "task": trial.task}
        planned |= {"condition": trial.condition} if trial.condition or self._study.settings.conditions else {}
        planned = {normalize_key(key): factor for key, factor in trial.factors.items()} | planned
        if name in planned and normalize_key(str(planned[name])) == normalize_key(str(value)):
            return True
        if name == "goal" and trial.goal is None:
            return False
        if name in ("start", "goal"):
            point = find_location(self._study, trial, tuple(value) if isinstance(value, list) else str(value)).point
            return dist(point, trial.origin if name == "start" else trial.target) <= trial.city.street_width / 20
        return name not in planned

    def _select_by_start(self, candidates: list[Trial], track: ExternalTrack) -> list[Trial]:
        """Return the candidates that start nearest to the track's first position."""
        if not (position := track.first_position):
            return candidates
        distances = [dist(position, trial.origin) for trial in candidates]
        return [trial for trial, distance in zip(candidates, distances, strict=True) if distance == min(distances)]

    def _select_by_number(self, candidates: list[Trial], track: ExternalTrack, number: int) -> Trial:
        """Return the planned walk with the track's number, if every participant has the same order."""
        is_fixed_order = all(block.order == "listed" and block.rows is not None for block in self._blocks.values())
        planned = self._walks[number - 1] if is_fixed_order and 0 < number <= len(self._walks) else None
        if planned is not None and any(trial is planned for trial in candidates):
            self._log.add_warning(
                "Several rows of the study's blocks fit {}, so the trial number selects the walk in the study's order. "
                "To be sure, give a column 'block', or one of the rows' columns.",
                track.describe_trial(),
            )
            self._match_counts[_describe_row(planned)] += 1
            return planned
        rows = format_list((f"[{_describe_row(trial)}]" for trial in candidates), 4)
        raise UserError(
            f"it fits several rows of the study's blocks: {rows}. Add a column that tells them apart, such as 'block' "
            "or 'goal', or give it with `values={'block': NAME}`."
        )


def _describe_row(trial: Trial) -> str:
    values = {"block": trial.block, "route": trial.route_name, "condition": trial.condition} | trial.factors
    return ", ".join(f"{name} {value}" for name, value in values.items() if value != "")
