"""The tables `fixations` and `dwell`, from each recorded movie and walk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cosmopolis.measures.attempts import read_navigation_segment
from cosmopolis.measures.gaze import GazeTrack, Row, measure_gaze
from cosmopolis.measures.ray_casting import Floats
from cosmopolis.measures.records import MAX_WORKERS
from cosmopolis.measures.tables import Tables, conform_table
from cosmopolis.participants.registry import Participant
from cosmopolis.recording.attempts import LEARNING_PHASE, WALK_PHASE, Attempt
from cosmopolis.recording.gaze import join_chunks, read_eye_rays
from cosmopolis.recording.reader import share_connections
from cosmopolis.study.gaze import GazeSettings
from cosmopolis.workers import WorkerPool
from cosmopolis.world.gaze import compute_forward_vector
from cosmopolis.world.landmarks import list_route_sites
from cosmopolis.world.pose import Pose

DEFAULT_FIELD_OF_VIEW = 90.0
"""In degrees, for a sitting without a display."""
_BYTES_PER_SECOND = 10_000_000
"""The approximate rate at which one core measures recordings."""
_PHASES = (LEARNING_PHASE, WALK_PHASE)
_FRAME_COLUMNS = (
    "frame",
    "time",
    "heading",
    *(f"head_{name}" for name in Pose._fields),
    *(f"phase = '{phase}' AND fade < 1" for phase in _PHASES),
)


def tabulate_gaze(participants: Sequence[Participant], settings: GazeSettings | None = None) -> Tables:
    """Return `fixations` and `dwell`. `settings` replaces the `[gaze]` that is stored in each recording."""
    byte_count = sum(path.stat().st_size for participant in participants for path in participant.paths)
    calls = [(replace(participant), settings) for participant in participants]
    pool = WorkerPool(max_jobs=MAX_WORKERS)
    results = pool.run(_measure_participant, calls, "Measuring gaze", byte_count / _BYTES_PER_SECOND)
    return {
        name: conform_table(name, pd.DataFrame([row for result in results for row in result[index]]))
        for index, name in enumerate(("fixations", "dwell"))
    }


def _measure_participant(participant: Participant, requested: GazeSettings | None) -> tuple[list[Row], list[Row]]:
    fixation_rows: list[Row] = []
    dwell_rows: list[Row] = []
    with share_connections(participant.paths):
        # An imported track has no head pose.
        for recording in () if participant.header.source == "imported" else participant.sittings:
            settings = requested or recording.settings.gaze or GazeSettings()
            eye_rays = (
                read_eye_rays(recording) if settings.source == "eyes" and participant.header.source == "human" else None
            )
            for attempt in (attempt for attempt in participant.attempts if attempt.recording is recording):
                keys = _list_keys(participant, attempt) | {"gaze_source": "head" if eye_rays is None else "eyes"}
                for phase, track in _read_tracks(attempt, eye_rays):
                    fixations, dwell = _measure_phase(attempt, phase, track, settings)
                    fixation_rows += [keys | {"phase": phase} | row for row in fixations]
                    dwell_rows += [keys | {"phase": phase} | row for row in dwell]
    return fixation_rows, dwell_rows


def _list_keys(participant: Participant, attempt: Attempt) -> Row:
    header, trial = participant.header, attempt.trial
    return {
        "participant": header.participant,
        "source": header.source,
        "group": header.group,
        "sitting": attempt.recording.header.sitting,
        "trial": trial.number,
        "attempt": attempt.number,
        "block": trial.block,
        "route": trial.route_name,
        "condition": trial.condition,
        "included": read_navigation_segment(participant, attempt).walk.included,
    }


def _read_tracks(attempt: Attempt, eye_rays: Floats | None) -> Iterator[tuple[str, GazeTrack]]:
    """Yield each of `_PHASES` that `attempt` showed, with `eye_rays` or else with the head's direction."""
    rows = join_chunks(attempt.recording.read_rows("frames", _FRAME_COLUMNS, attempt.frames), len(_FRAME_COLUMNS))
    if len(rows) < 2:
        return
    durations = np.diff(rows[:, 1], append=2 * rows[-1, 1] - rows[-2, 1])
    # The last frame before a crash or a stop is not shown until the sitting resumes.
    resume_frames = [event.frame for event in attempt.recording.events if event.event == "resume"]
    durations[np.isin(rows[:, 0] + 1, resume_frames)] = np.median(durations)
    for phase, is_shown in zip(_PHASES, rows[:, 10:].T == 1, strict=True):
        if not is_shown.any():
            continue
        frames, times, headings, *head = rows[is_shown, :10].T
        origins, directions = np.column_stack(head[:3]), np.column_stack(compute_forward_vector(Pose(*head)))
        if eye_rays is not None:
            rays = eye_rays[frames.astype(int)]
            origins, directions = np.where(np.isnan(rays[:, :3]), origins, rays[:, :3]), rays[:, 3:]
        yield phase, GazeTrack(frames.astype(int), times, durations[is_shown], origins, directions, headings)


def _measure_phase(
    attempt: Attempt, phase: str, track: GazeTrack, settings: GazeSettings
) -> tuple[list[Row], list[Row]]:
    trial, display = attempt.trial, attempt.recording.header.devices.get("display", {})
    city = trial.city.open_graph if phase == LEARNING_PHASE else trial.city
    layout = trial.memorization if phase == LEARNING_PHASE or trial.task == "explore" else trial.reproduction
    fixations, dwell = measure_gaze(track, city, layout, display.get("field_of_view", DEFAULT_FIELD_OF_VIEW), settings)
    if trial.route:
        route_sites = {city.site_names[index] for index in list_route_sites(trial.city, trial.route)}
        dwell = [row | {"on_route": row["intersection"] in route_sites} for row in dwell]
    return fixations, dwell
