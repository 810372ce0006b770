"""What differs in the measures of an imported track: jumps, missing stretches, and a city that nobody described."""

from itertools import islice
from typing import Any

import numpy as np

from cosmopolis.measures import tracks
from cosmopolis.measures.walk import Walk
from cosmopolis.recording.attempts import Track
from cosmopolis.recording.schema import Header
from cosmopolis.study.trial import Trial

MAX_UNSEEN_SPEED_FACTOR = 1.5
"""During a missing stretch, a walker is taken to be at most this many times faster than its 90th percentile."""


def split_imported_track(header: Header, trial: Trial, track: Track) -> list[Track]:
    """Return the part of `track` that is measured, split at its jumps."""
    walks_by_teleport = header.origin.get("locomotion") == "teleport"
    return tracks.split_at_teleports(trial, cut_at_arrival(trial, track), walks_by_teleport)


def cut_at_arrival(trial: Trial, track: Track) -> Track:
    """Return `track` up to its first entry into the goal's radius, if that ends the trial.

    A tracker usually keeps running while an animal rests on the platform, which is no part of its escape latency.
    """
    if trial.end != "arrival" or not trial.goal_radius:
        return track
    distances = np.hypot(track.x - trial.target[0], track.y - trial.target[1])
    arrivals = np.flatnonzero(
        (distances <= trial.goal_radius) & np.logical_or.accumulate(distances > trial.goal_radius)
    )
    return tracks.slice_track(track, slice(arrivals[0] + 1)) if arrivals.size else track


def qualify_imported_measures(header: Header, walk: Walk, track: Track, row: dict[str, Any]) -> dict[str, Any]:
    """Return the measures `row` of `track` with its label, and without the values that the data cannot support."""
    trial = walk.trial
    sources = header.origin.get("tracks", ())
    row = row | {"trial_label": next((item.get("label") for item in sources if item["trial"] == trial.number), None)}
    if "path_length" not in row:
        return row
    if trial.city.is_undescribed:
        unsupported = ["off_street", "shortest_length", *(() if trial.goal_radius else ("success", "goal_visited"))]
        unsupported += ["goal_quadrant_share", *(() if trial.goal_radius else ("goal_crossings",))]
        row = {name: value for name, value in row.items() if name not in unsupported}
    if row["missing_positions"] and trial.goal is not None:
        may_visit, may_end_there = _could_reach_goal(trial, track)
        if may_visit and not row.get("goal_visited"):
            row["goal_visited"] = None
        if not row.get("success") and (may_end_there if trial.end == "button" else may_visit):
            row["success"] = None
    return row | {"may_be_exact": not row.get("off_street") and _may_be_exact(walk, track)}


def _could_reach_goal(trial: Trial, track: Track) -> tuple[bool, bool]:
    """Return whether the goal was within reach during any missing stretch, and during one that ends the track."""
    known = np.flatnonzero(np.isfinite(track.x))
    time, x, y, _ = tracks.slice_track(track, known)
    speeds = np.hypot(np.diff(x), np.diff(y)) / np.maximum(np.diff(time), 1e-9)
    speed = MAX_UNSEEN_SPEED_FACTOR * (np.quantile(speeds, 0.9) if len(speeds) else np.inf)
    distances = np.hypot(x - trial.target[0], y - trial.target[1]) - (trial.goal_radius or trial.city.street_width)
    distances, gaps = distances.clip(0), np.flatnonzero(np.diff(known) > 1)
    may_end_there = bool(known[-1] < len(track.time) - 1 and distances[-1] <= speed * (track.time[-1] - time[-1]))
    may_pass = distances[gaps] + distances[gaps + 1] <= speed * (time[gaps + 1] - time[gaps])
    return may_end_there or bool(may_pass.any()), may_end_there


def _may_be_exact(walk: Walk, track: Track) -> bool:
    """Return whether the walk lacks visits, at a gap or a missing start, and would equal the route with them."""
    route = walk.trial.route
    if not route or not walk.runs[0] or walk.runs == (route.path,):
        return False
    if len(walk.runs) < 2 and np.isfinite(track.x[[0, -1]]).all():
        return False
    remaining_route = iter(route.path)
    return all(
        run[0] in remaining_route and run[1:] == tuple(islice(remaining_route, len(run) - 1)) for run in walk.runs
    )
