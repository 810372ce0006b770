"""The landmark layout of an attempt, and the time for which each landmark was in view."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from cosmopolis.recording.attempts import Attempt
from cosmopolis.world.landmarks import list_route_sites

LANDMARK_FIELDS = ("phase", "intersection", "landmark", "on_route", "learned_at", "time_in_view", "sightings")


def list_landmarks(attempt: Attempt) -> Iterator[tuple[Any, ...]]:
    """Yield LANDMARK_FIELDS for each landmark in each phase that was started. A trial's movies are summed."""
    trial, names = attempt.trial, attempt.trial.city.site_names
    imported = attempt.recording.header.source == "imported"
    seconds, sightings = _sum_sightings(attempt)
    started_phases = {event.details["phase"] for event in attempt.events if event.event == "phase_start"}
    route_sites = set(list_route_sites(trial.city, trial.route)) if trial.route else None
    memorized_intersections = dict(zip(trial.memorization, names, strict=True))
    walk_layout = trial.memorization if trial.task == "explore" else trial.reproduction
    for phase, layout in (("memorization", trial.memorization), ("reproduction", walk_layout)):
        for index, landmark in enumerate(layout if phase in started_phases else ()):
            if landmark:
                intersection = names[index]
                learned_at = (
                    intersection if trial.memorization[index] == landmark else memorized_intersections.get(landmark)
                )
                visibility = (
                    (None, None)
                    if imported
                    else (seconds.get((phase, intersection), 0.0), sightings[phase, intersection])
                )
                yield (
                    phase,
                    intersection,
                    landmark,
                    None if route_sites is None else index in route_sites,
                    learned_at,
                    *visibility,
                )


def _sum_sightings(attempt: Attempt) -> tuple[dict[tuple[str, str], float], Counter[tuple[str, str]]]:
    seconds: dict[tuple[str, str], float] = defaultdict(float)
    sightings: Counter[tuple[str, str]] = Counter()
    onset_times = {}
    for event in attempt.events:
        if event.event in ("landmark_shown", "landmark_hidden"):
            key = event.details["phase"], event.details["intersection"]
            if event.event == "landmark_shown":
                onset_times[key] = event.time
                sightings[key] += 1
            elif key in onset_times:
                seconds[key] += event.time - onset_times.pop(key)
    # After a crash, a landmark counts as in view until the last saved frame.
    if onset_times and attempt.frames:
        [[(end,)]] = attempt.recording.read_rows("frames", ["time"], attempt.frames[-1:])
        for key, onset_time in onset_times.items():
            seconds[key] += max(end - onset_time, 0.0)
    return seconds, sightings
