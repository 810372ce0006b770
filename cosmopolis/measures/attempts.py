"""Conversion of a recorded attempt to its walk and its track measures."""

from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosmopolis.measures import tracks
from cosmopolis.measures.arena import measure_search
from cosmopolis.measures.choices import list_choices, measure_choices
from cosmopolis.measures.imported_tracks import qualify_imported_measures, split_imported_track
from cosmopolis.measures.quality import count_events, find_exclusion, measure_frame_quality, measure_pause_time
from cosmopolis.measures.shortest import list_goal_nodes, measure_shortest
from cosmopolis.measures.walk import Walk
from cosmopolis.participants.registry import Participant
from cosmopolis.recording.attempts import Attempt, Track
from cosmopolis.study.trial import CHOICE_TASK, Trial
from cosmopolis.world.city import Point
from cosmopolis.world.visits import Visit

_HEADING_JUMP_EVENTS = ("pause", "realign", "recentre")


@dataclass(frozen=True, eq=False)
class NavigationSegment:
    """The reproduction phase of one attempt, as a track and as a walk."""

    attempt: Attempt
    walk: Walk
    subtracks: list[Track]
    """The track, split at teleports. There is at least one subtrack, which may be empty."""
    runs: list[list[Visit]]
    """The visits of `walk.runs`, with their active times."""
    exclusion: str


def read_walks(participant: Participant) -> list[Walk]:
    """Return the walk of every attempt that has one, including the excluded ones."""
    return [
        read_navigation_segment(participant, attempt).walk for attempt in participant.attempts if attempt.trial.task
    ]


def read_navigation_segment(participant: Participant, attempt: Attempt) -> NavigationSegment:
    city, header = attempt.trial.city, participant.header
    choices = list_choices(attempt) if attempt.trial.task == CHOICE_TASK else None
    # The track of a participant who is carried is not theirs, so it is not measured.
    track = _read_track(attempt) if choices is None else Track(*np.empty((4, 0)))
    subtracks = split_imported_track(header, attempt.trial, track) if header.source == "imported" else [track]
    runs = tracks.find_runs(city, subtracks) if choices is None else [choice.visits for choice in choices]
    gap_count = 0 if choices else max(len(runs) - 1, 0)
    exclusion = participant.get_manual_exclusion(attempt.trial.number) or find_exclusion(attempt, gap_count)
    walk = Walk(
        participant=header.participant,
        source=header.source,
        trial=attempt.trial,
        runs=tuple(tuple(visit.intersection for visit in run) for run in runs) or ((),),
        viewings=attempt.viewings,
        attempt=attempt.number,
        included=not exclusion,
        factors={**header.intake, "group": header.group},
        arrivals=tuple(choice.arrival for choice in choices or ()),
        cut_to_goal=_reaches_goal_off_street(attempt.trial, subtracks, runs),
        timed_out=attempt.end_reason not in ("button", "arrival", "imported"),
    )
    return NavigationSegment(attempt, walk, subtracks, runs, exclusion)


def _reaches_goal_off_street(trial: Trial, subtracks: list[Track], runs: list[list[Visit]]) -> bool:
    """Return whether the track came within the radius of a point goal without visiting a goal node."""
    if not trial.goal_point or {visit.intersection for run in runs for visit in run} & set(list_goal_nodes(trial)):
        return False
    return bool(
        (_compute_distances(tracks.list_points(subtracks), trial.goal_point) <= (trial.arrival_radius or 0)).any()
    )


def _read_track(attempt: Attempt) -> Track:
    """Return the track with heading jumps at pauses and recentrings removed, so that they do not count as turns."""
    frames = attempt.reproduction
    jump_frames = {
        event.frame for event in attempt.events if event.event in _HEADING_JUMP_EVENTS and event.frame in frames
    }
    if not jump_frames:
        return attempt.read_track()
    # The event's frame is a separate piece, because the jump may precede or follow it.
    edges = sorted({frames.start, *jump_frames, *(frame + 1 for frame in jump_frames), frames.stop})
    pieces = [replace(attempt, reproduction=range(*bounds)).read_track() for bounds in pairwise(edges)]
    for before, after in pairwise(piece for piece in pieces if len(piece.time)):
        after.heading[:] = (after.heading + before.heading[-1] - after.heading[0]) % 360
    return tracks.join(pieces)


def measure_visits(segment: NavigationSegment) -> dict[str, NDArray[np.float64]]:
    """Return the entry time, dwell time, peeks and head scanning of each visit, in order."""
    visits = list(chain.from_iterable(segment.runs))
    _, entered, left, peeks = np.array(visits, dtype=float).reshape(-1, 4).T
    if segment.walk.arrivals:
        peeks = scanning = np.full(len(visits), np.nan)
    else:
        scanning = tracks.measure_scanning(tracks.join(segment.subtracks), visits)
    return {"entered": entered, "dwell": left - entered, "peeks": peeks, "head_scanning": scanning}


def describe_attempt(segment: NavigationSegment) -> dict[str, Any]:
    """Return the columns of `trials` that describe the attempt's status and recording conditions."""
    attempt, recording = segment.attempt, segment.attempt.recording
    row = {
        "status": attempt.status,
        "end_reason": attempt.end_reason,
        "exclusion": segment.exclusion,
        "probes_seen": attempt.probes_seen,
        "start_time": attempt.events[0].time,
        "study_version": recording.study_version,
    }
    if recording.header.source == "imported":
        return row
    return row | {
        "display": recording.header.display,
        "steering": recording.settings.steering,
        "pauses": count_events(attempt, "pause"),
        "pause_time": measure_pause_time(attempt),
        "recentrings": count_events(attempt, "recentre"),
        **measure_frame_quality(attempt)._asdict(),
    }


def measure_track(segment: NavigationSegment) -> dict[str, Any]:
    """Return the columns of `trials` that are computed from the samples. No measure spans a teleport."""
    header, joined_track = segment.attempt.recording.header, tracks.join(segment.subtracks)
    row = _measure_samples(segment, joined_track)
    return qualify_imported_measures(header, segment.walk, joined_track, row) if header.source == "imported" else row


def _measure_samples(segment: NavigationSegment, joined_track: Track) -> dict[str, Any]:
    trial, subtracks = segment.attempt.trial, segment.subtracks
    city, points = trial.city, tracks.list_points(subtracks)
    row: dict[str, Any] = {"latency": _measure_latency(segment.attempt, joined_track)}
    if trial.task == CHOICE_TASK:
        return row | {"choice_measures": measure_choices(list_choices(segment.attempt))}
    row["missing_positions"] = len(joined_track.time) - len(points)
    if not len(points):
        return row
    stops = np.concatenate([tracks.find_stops(city, subtrack) for subtrack in subtracks])
    row |= {
        "path_length": sum(map(tracks.measure_length, subtracks)),
        "shortest_length": measure_shortest(trial, tuple(points[0])),
        "stops": len(stops),
        "stop_time": stops.sum(),
        "teleports": len(subtracks) - 1,
        "off_street": tracks.measure_off_street(city, points),
        "sample_rate": tracks.measure_rate(joined_track),
    }
    if trial.route and len(subtracks) == 1:
        row["frechet"] = tracks.measure_frechet(city, trial.route, points)
    if city.is_arena and trial.task == "go_to" and len(subtracks) == 1 and (radius := trial.arrival_radius):
        row |= measure_search(city, trial.target, radius, tracks.drop_missing(joined_track).time, points)._asdict()
    return row | _measure_ending(segment, points)


def _measure_latency(attempt: Attempt, track: Track) -> float | None:
    if attempt.recording.header.source == "imported":
        return tracks.measure_duration(track)
    ends = (event.details for event in attempt.events if event.event == "phase_end")
    return next((end.get("duration") for end in ends if end["phase"] == "reproduction"), None)


def _compute_distances(points: tracks.Points, goal: Point) -> NDArray[np.float64]:
    return np.hypot(*(points - goal).T)


def _measure_ending(segment: NavigationSegment, points: tracks.Points) -> dict[str, Any]:
    trial, reason = segment.attempt.trial, segment.attempt.end_reason
    city = trial.city
    if trial.goal is None:
        return {}
    distances = _compute_distances(points, trial.target)
    if radius := trial.arrival_radius:
        visited, ends_at_goal = bool(distances.min() <= radius), distances[-1] <= radius
    else:
        visits = list(chain.from_iterable(segment.walk.runs))
        # On a loop, the initial visit to the start is not an arrival at the goal.
        visited = trial.goal in (visits[1:] if trial.is_loop else visits)
        ends_at_goal = city.find_junction_node(*points[-1]) == trial.goal and (visited or not trial.is_loop)
    success = visited if trial.end == "arrival" else ends_at_goal and reason not in ("time_limit", "move_limit")
    # A probe without its goal can neither succeed nor fail.
    row = {"goal_visited": bool(visited), "success": None if trial.end == "time" else bool(success)}
    return row | {"end_error": distances[-1]}
