"""The columns of `trials` and `decisions` that are computed from walks alone, recorded or simulated."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmopolis.measures.paths import Paths, compute_actions, group_walks_by_task, is_on_route, measure_walks
from cosmopolis.measures.shortest import measure_shortest
from cosmopolis.measures.tracks import measure_path_frechet
from cosmopolis.measures.walk import Walk
from cosmopolis.world.polyline import wrap_angle
from cosmopolis.world.route import ACTIONS, TURNS, classify_turn, compute_quadrant

Columns = dict[str, NDArray[Any]]
_ACTIONS, _TURNS = np.array(ACTIONS, dtype=object), np.array([*TURNS, None], dtype=object)


def identify_walks(walks: Sequence[Walk]) -> Columns:
    """Return the key columns of each walk: participant, trial, attempt and their labels."""
    columns: dict[str, list[Any]] = {
        "participant": [walk.participant for walk in walks],
        "source": [walk.source for walk in walks],
        "group": [(walk.factors or {}).get("group") or None for walk in walks],
        "sitting": [walk.trial.sitting for walk in walks],
        "trial": [walk.trial.number for walk in walks],
        "attempt": [walk.attempt for walk in walks],
        "route": [walk.trial.route_name or None for walk in walks],
        "condition": [walk.trial.condition or None for walk in walks],
        "included": [walk.included for walk in walks],
        "block": [walk.trial.block or None for walk in walks],
        "repetition": [walk.trial.repetition for walk in walks],
        "task": [walk.trial.task or None for walk in walks],
    }
    numeric_names = ("sitting", "trial", "attempt", "included", "repetition")
    return {name: np.array(values, dtype=None if name in numeric_names else object) for name, values in columns.items()}


def describe_walks(walks: Sequence[Walk]) -> Columns:
    """Return the task columns and the centre-line measures of each walk."""
    trials = [walk.trial for walk in walks]
    return {
        "practice": np.array([trial.practice for trial in trials]),
        "viewings": np.array([walk.viewings for walk in walks]),
        "start": np.array([None if t.start is None else t.city.names[t.start] for t in trials], dtype=object),
        "goal": np.array([None if t.goal is None else t.city.names[t.goal] for t in trials], dtype=object),
        "gaps": np.array([0 if walk.arrivals else max(len(walk.runs) - 1, 0) for walk in walks]),
        "route_length": _measure_per_task(walks, _measure_route),
        **measure_walks(walks),
    }


def describe_simulation(walks: Sequence[Walk], measures: Columns) -> Columns:
    """Return the columns that otherwise come from a recording, for navigators that follow centre lines."""
    probes = []
    probe_counts: dict[str, int] = {}
    for walk in walks:
        probes.append(probe_counts.setdefault(walk.participant, 0))
        probe_counts[walk.participant] += walk.trial.is_probe
    by_button = np.array([walk.trial.end == "button" and not walk.timed_out for walk in walks], dtype=bool)
    return {
        "status": np.full(len(walks), "completed", dtype=object),
        "end_reason": np.select([by_button, measures["success"] == 1], ["button", "arrival"], "move_limit"),
        "probes_seen": np.array(probes),
        "path_length": measures["graph_length"],
        "shortest_length": _measure_per_task(walks, lambda walk: measure_shortest(walk.trial)),
        "frechet": _measure_per_task(walks, _measure_centre_line, depends_on_path=True),
    }


def list_decisions(walks: Sequence[Walk]) -> Columns:
    """Return one entry for each move. `walk` indexes `walks`, and `visit` indexes the visits of all walks together."""
    parts = [_list_moves(walks, indices, paths, gaps) for indices, paths, gaps in group_walks_by_task(walks)]
    if not parts:
        return {"walk": np.zeros(0, dtype=int), "visit": np.zeros(0, dtype=int)}
    moves = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    sizes = np.array([sum(map(len, walk.runs)) for walk in walks])
    moves["visit"] += (sizes.cumsum() - sizes)[moves["walk"]]
    order = moves["visit"].argsort(kind="stable")
    return {name: values[order] for name, values in moves.items()}


def _list_moves(walks: Sequence[Walk], indices: list[int], paths: Paths, gaps: NDArray[np.bool_]) -> Columns:
    trial = walks[indices[0]].trial
    city, names = trial.city, np.array(trial.city.names, dtype=object)
    moved = (paths[:, 1:] >= 0) & ~gaps
    row, visit = np.nonzero(moved)
    sources, targets = paths[row, visit], paths[row, visit + 1]
    exits = city.find_exits(sources, targets)
    is_first, after_gap = visit == 0, (visit > 0) & gaps[row, visit - 1]
    turn_angles = city.compute_turn_angles(paths[row, visit - 1], sources, targets)
    turns = classify_turn(np.nan_to_num(turn_angles))

    # The first move turns from the trial's heading, which need not be that of a street.
    starts = (walks[index].trial for index in indices)
    headings = np.array([t.heading if t.start == node else np.nan for t, node in zip(starts, paths[:, 0], strict=True)])
    first_angles = city.headings[sources[is_first], exits[is_first]] - headings[row[is_first]]
    turn_angles[is_first], turns[is_first] = wrap_angle(first_angles), compute_quadrant(np.nan_to_num(first_angles))
    turn_angles[after_gap] = np.nan
    for walk_row, index in enumerate(indices):
        if arrivals := walks[index].arrivals:
            moves = row == walk_row
            turn_angles[moves] = city.compute_turn_angles(arrivals, sources[moves], targets[moves])
            turns[moves], after_gap[moves] = classify_turn(turn_angles[moves]), False
    return {
        "walk": np.array(indices)[row],
        "visit": visit,
        "step": moved.cumsum(axis=1)[row, visit],
        "intersection": names[sources],
        "next_intersection": names[targets],
        "action": _ACTIONS[compute_actions(city, trial.route, sources, exits)],
        "turn": _TURNS[np.where(np.isnan(turn_angles), -1, turns)],
        "bearing": city.bearings[sources, exits],
        "turn_angle": turn_angles,
        "on_route": is_on_route(city, trial.route, sources, exits) * 1.0 if trial.route else np.full(len(row), np.nan),
        "after_gap": after_gap,
    }


def _measure_route(walk: Walk) -> float:
    return walk.trial.city.compute_path_length(walk.trial.route.path) if walk.trial.route else np.nan


def _measure_centre_line(walk: Walk) -> float:
    city, route = walk.trial.city, walk.trial.route
    if not route or len(walk.runs) != 1 or not walk.runs[0]:
        return np.nan
    return measure_path_frechet(city, route, walk.runs[0])


def _measure_per_task(
    walks: Sequence[Walk], measure: Callable[[Walk], float], depends_on_path: bool = False
) -> NDArray:
    """Return `measure` of each walk, evaluated once for each distinct task, or each task and path."""
    keys = [
        (trial.city, trial.route, trial.start, trial.goal, trial.goal_point, walk.runs if depends_on_path else None)
        for walk in walks
        for trial in [walk.trial]
    ]
    values = {key: measure(walk) for key, walk in dict(zip(keys, walks, strict=True)).items()}
    return np.array([values[key] for key in keys], dtype=float)
