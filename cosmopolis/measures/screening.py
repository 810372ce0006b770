"""The report of an import: each track's quality as the measures will see it, and a warning for each kind of fault."""

from collections.abc import Sequence
from dataclasses import replace
from math import dist
from typing import NamedTuple

import numpy as np
import pandas as pd

from cosmopolis.io.importers.enrolment import ImportedSitting
from cosmopolis.io.importers.external_track import TrackFaults
from cosmopolis.measures import tracks
from cosmopolis.measures.imported_tracks import cut_at_arrival, split_imported_track
from cosmopolis.progress import track_progress
from cosmopolis.recording.attempts import Track
from cosmopolis.recording.schema import Header
from cosmopolis.study.trial import Trial
from cosmopolis.world.pose import compute_turn_angle

MIN_SAMPLE_RATE = 5.0
"""The sample rate in Hz below which path lengths are noticeably underestimated at corners."""
_MISSING_CAUSES = {
    "low_likelihood": "below `min_likelihood`",
    "absent_rows": "absent from the clock",
    "dropouts": "in dropouts at a constant position",
    "spikes": "in spikes",
}


class Screening(NamedTuple):
    """The quality measures of one track. Fields that are also columns of `trials` have the same definition."""

    latency: float
    path_length: float
    samples: int
    missing_positions: int
    sample_rate: float
    off_street: float
    moves: float
    """NaN in an arena, which has no intersections."""
    gaps: int
    teleports: int
    stray_samples: int
    """The number of samples beyond a teleport at either end of the track, which belong to an adjacent trial."""
    time_after_arrival: float
    """The seconds for which the track continues after an arrival that ends the trial."""
    time_at_goal: float
    """The seconds from an arrival to the track's end that count in the latency, if they exceed the goal's crossing."""
    start_error: float
    """The distance from the first position to the trial's start, in street widths."""
    heading_error: float
    """The median angle between the heading and the direction of travel."""


def screen_sittings(sittings: Sequence[ImportedSitting]) -> pd.DataFrame:
    """Return one row for each trial, with its labels and the fields of Screening and TrackFaults."""
    rows = [
        (
            *(header.participant, header.sitting, trial.number, track.file, track.trial_label),
            *(trial.block, trial.task, trial.route_name, *_screen_track(header, trial, track.samples), *track.faults),
        )
        for header, trials in track_progress(sittings, "Checking")
        for track, trial in trials
    ]
    labels = ["participant", "sitting", "trial", "file", "trial_label", "block", "task", "route"]
    return pd.DataFrame(rows, columns=[*labels, *Screening._fields, *TrackFaults._fields])


def _screen_track(header: Header, trial: Trial, track: Track) -> Screening:
    city, time = trial.city, track.time
    stretches = split_imported_track(header, trial, track)
    points = tracks.list_points(stretches)
    runs = tracks.find_runs(city, stretches)
    has_start = len(points) and trial.start is not None
    joined_track, walk_time = tracks.join(stretches), cut_at_arrival(trial, track).time
    return Screening(
        latency=tracks.measure_duration(joined_track),
        path_length=sum(map(tracks.measure_length, stretches)) if len(points) else np.nan,
        samples=len(time),
        missing_positions=int(np.isnan(track.x).sum()),
        sample_rate=tracks.measure_rate(joined_track),
        off_street=tracks.measure_off_street(city, points) if len(points) and not city.is_undescribed else np.nan,
        moves=np.nan if city.is_arena else sum(map(len, runs)) - len(runs),
        gaps=max(len(runs) - 1, 0),
        teleports=len(stretches) - 1,
        stray_samples=len(walk_time) - len(joined_track.time),
        time_after_arrival=time[-1] - walk_time[-1],
        time_at_goal=_measure_time_at_goal(trial, joined_track),
        start_error=dist(points[0], trial.origin) / city.street_width if has_start else np.nan,
        heading_error=_compute_heading_error(tracks.downsample_track(track)),
    )


def _measure_time_at_goal(trial: Trial, track: Track) -> float:
    if trial.goal is None or trial.route or trial.goal_radius or trial.city.is_undescribed or len(track.time) < 2:
        return 0.0
    walk = cut_at_arrival(replace(trial, goal_radius=trial.city.street_width / 2), track)
    duration = track.time[-1] - walk.time[-1]
    # The goal's area takes `street_width` at the walk's mean speed to cross.
    is_longer = duration * tracks.measure_length(walk) > trial.city.street_width * tracks.measure_duration(walk)
    return duration if is_longer else 0.0


def _compute_heading_error(track: Track) -> float:
    east, north = np.diff(track.x), np.diff(track.y)
    errors = np.abs(compute_turn_angle(track.heading[1:], np.degrees(np.arctan2(east, north))))  # type: ignore[arg-type]
    errors = errors[np.isfinite(errors) & (np.hypot(east, north) > 0)]
    return float(np.median(errors)) if len(errors) else np.nan


def describe_defects(report: pd.DataFrame) -> list[str]:
    """Return a message for each kind of defect in `report`, a result of `screen_sittings`."""
    messages = []

    def add_message(affected: pd.Series, description: str) -> None:
        if affected.any():
            first = report[affected].iloc[0]
            scope = (
                f"{affected.sum()} of {len(report)} trials (first: trial {first['trial']} of {first['participant']})"
            )
            messages.append(f"In {scope}, {description}")

    missing, gaps, has_low_rate = report["missing_positions"], report["gaps"], report["sample_rate"] < MIN_SAMPLE_RATE
    off_street_share = (report["off_street"] * report["samples"]).sum() / max(report["samples"].sum(), 1)
    remedy = "Check `scale`, `flip` and `offset`, which columns are x (east) and y (north), and city.toml."
    unit_hint = ' Are the times in ms (`time_unit="ms"`)?' if report["sample_rate"].median() < 0.5 else ""
    unit_hint = " Are the times frame numbers (`sample_rate=HZ`)?" if report["sample_rate"].median() == 1 else unit_hint
    causes = [f"{report[name].sum()} {cause}" for name, cause in _MISSING_CAUSES.items() if report[name].any()]
    add_message(
        missing > 0,
        f"positions are missing ({missing.sum()} in all). They stay missing. Path lengths cross them in a straight "
        f"line.{f' Among them: {", ".join(causes)}.' * bool(causes)}",
    )
    add_message(
        report["repeated_times"] > 0,
        f"times are repeated ({report['repeated_times'].sum()} in all). A duplicate row counts once.",
    )
    add_message(
        report["abrupt_steps"] > 0,
        f"some steps are much faster than those around them ({report['abrupt_steps'].sum()} in all), and the track "
        "does not return. They count in the path length.",
    )
    add_message(
        has_low_rate,
        f"the sample rate is low, down to {report['sample_rate'].min():.2g} Hz, so corners are cut and path lengths "
        f"come out short.{unit_hint}",
    )
    add_message(
        report["off_street"] > 0,
        f"positions lie off the streets ({off_street_share:.1%} of all).{f' {remedy}' * bool(off_street_share > 0.25)}",
    )
    add_message(
        gaps > 0, f"the track has gaps between intersections ({gaps.sum()} in all). No decision is invented for them."
    )
    add_message(report["teleports"] + report["stray_samples"] > 0, "the track jumps. The jump is in no path length.")
    add_message(
        report["stray_samples"] > 0,
        "a stretch that goes nowhere, before or after a jump, counts in no measure, so the latency is shorter. If it "
        "is lost tracking, give its position with `missing='X,Y'`.",
    )
    add_message(
        report["time_after_arrival"] > 0,
        f"the track continues after reaching the goal's radius, for up to {report['time_after_arrival'].max():.3g} s. "
        "The walk ends on arrival, so that part counts in no measure.",
    )
    add_message(
        report["time_at_goal"] > 0,
        f"the track continues after reaching the goal, for up to {report['time_at_goal'].max():.3g} s, which counts "
        "in the latency. To end each walk on arrival, as in a sitting, give the goal's radius in metres with "
        "`values={'radius': METRES}`.",
    )
    add_message(
        report["moves"] == 0,
        f"there is no move between intersections.{f' {remedy}' * bool(report['moves'].sum() == 0)}",
    )
    add_message(report["start_error"] > 1, f"the track does not begin at the trial's start. {remedy}")
    if (report["heading_error"] > 60).sum() > report["heading_error"].count() / 4:
        add_message(
            report["heading_error"] > 60,
            "the heading does not point the way of travel. It has to be in degrees from north: check `heading`.",
        )
    return messages
