"""The columns of `trials` for walks that have no route to follow: strategy, detour and roaming entropy."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cosmopolis.measures.attempts import NavigationSegment
from cosmopolis.measures.detour import measure_detour
from cosmopolis.measures.roaming import measure_roaming_entropy
from cosmopolis.measures.strategy import StrategyCode, classify_strategy
from cosmopolis.measures.tracks import downsample_track, join
from cosmopolis.measures.walk import Walk


def measure_free_walk(segment: NavigationSegment, is_success: bool) -> dict[str, Any]:
    """Return the roaming entropy and, if a barrier was seen, the detour's columns."""
    trial = segment.attempt.trial
    if trial.route or trial.city.is_undescribed:
        return {}
    track = join(segment.subtracks)
    time, x, y, _ = downsample_track(track)
    row: dict[str, Any] = {"roaming_entropy": measure_roaming_entropy(trial.city, time, np.column_stack([x, y]))}
    if trial.goal is not None and len(segment.subtracks) == 1 and trial.city.open_graph != trial.city:
        row |= measure_detour(trial, track, segment.runs)
    # Giving up would look like an efficient detour.
    return row if is_success else row | {"detour_excess_length": None}


def code_strategies(walks: Sequence[Walk], successes: Iterable[float]) -> dict[str, list[Any]]:
    """Return the columns `strategy` and `strategy_distance`. `successes` is 1, 0, or NaN for an incomplete walk."""
    codes = [_code_walk(walk, success) for walk, success in zip(walks, successes, strict=True)]
    return {"strategy": [code.strategy for code in codes], "strategy_distance": [code.distance for code in codes]}


def _code_walk(walk: Walk, success: float) -> StrategyCode:
    trial = walk.trial
    if trial.reference_route is None or trial.start is None or trial.goal is None or success not in (0, 1):
        return StrategyCode("", np.nan)
    if not success or not any(walk.runs):
        return StrategyCode("other" if success else "failed", np.nan)
    return classify_strategy(trial.city, trial.reference_route, trial.start, trial.goal, walk.runs)
