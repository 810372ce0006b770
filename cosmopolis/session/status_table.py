"""The rows of the status table: each participant's progress and data quality."""

import math
import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from cosmopolis.measures.quality import measure_frame_range
from cosmopolis.participants.locks import is_running
from cosmopolis.participants.registry import Participant, Registry
from cosmopolis.progress import track_progress
from cosmopolis.recording.reader import share_connections
from cosmopolis.recording.summary import SittingSummary, read_sitting_summary
from cosmopolis.session.enrolment import find_next_sitting
from cosmopolis.session.history import History

MAX_THREADS = 6
STATUS_COLUMNS = (
    "participant", "source", "group", "row", "state", "sitting", "completed", "planned", "extra_attempts",
    "late_frames", "tracking_loss", "pauses", "notes",
)  # fmt: skip


def list_status_rows(
    registry: Registry, repeated_codes: Collection[str], measures_frames: bool
) -> list[dict[str, Any]]:
    """Return each participant's status. `repeated_codes` are those whose counterbalancing row another also holds."""

    def read_row(participant: Participant) -> dict[str, Any]:
        header = participant.header
        row = dict.fromkeys(STATUS_COLUMNS)
        row |= {"participant": participant.code, "source": header.source, "group": header.group, "row": header.row}
        if participant.withdrawn and participant.missing_sitting is not None:
            return row | {"state": "withdrawn", "notes": f"sitting {participant.missing_sitting} missing"}
        participant.require_all_sittings()
        with share_connections(participant.paths):
            sittings = list(map(read_sitting_summary, participant.paths))
            # The events that a copy of `participant` caches are freed with it.
            row |= _describe_progress(registry.study_directory, replace(participant), sittings)
            if measures_frames and header.source != "imported":
                row |= _measure_frames(sittings)
        return row | {"notes": _format_notes(participant, sittings, participant.code in repeated_codes)}

    # SQLite releases the GIL while it scans frames. The rest is Python, which a second thread would only slow down.
    executor = ThreadPoolExecutor(min(os.process_cpu_count() or 1, MAX_THREADS) if measures_frames else 1)
    try:
        rows = executor.map(read_row, registry.participants)
        return list(track_progress(rows, "Reading recordings", len(registry.participants)))
    finally:
        executor.shutdown(cancel_futures=True)


def _describe_progress(
    study_directory: Path, participant: Participant, sittings: Sequence[SittingSummary]
) -> dict[str, Any]:
    attempts = [attempt for sitting in sittings for attempt in sitting.attempts]
    return {
        "state": get_participant_state(study_directory, participant, sittings[-1]),
        "sitting": participant.files[-1].header.sitting,
        "completed": len({attempt.trial for attempt in attempts if attempt.is_completed}),
        "planned": _count_planned_trials(participant, sittings),
        "extra_attempts": sum(attempt.number > 1 and not attempt.is_practice for attempt in attempts),
        "pauses": sum(attempt.pause_count for attempt in attempts),
    }


def _measure_frames(sittings: Sequence[SittingSummary]) -> dict[str, float]:
    measures = [
        measure_frame_range(sitting.path, attempt.frames, sitting.frame_interval)
        for sitting in sittings
        for attempt in sitting.attempts
        if attempt.frames
    ]
    frame_count = sum(quality.movement_frames for quality in measures)
    return {
        "late_frames": sum(quality.late_frames for quality in measures) / max(frame_count, 1),
        "tracking_loss": math.fsum(quality.tracking_loss for quality in measures),
    }


def _format_notes(participant: Participant, sittings: Sequence[SittingSummary], has_repeated_row: bool) -> str:
    notes = {
        "repaired": any(sitting.is_repaired for sitting in sittings),
        "repeated row": has_repeated_row,
        "amended": bool(participant.list_active_entries("amend")),
        "excluded": participant.excluded,
        **{f"trial {trial} excluded": True for trial in sorted(participant.excluded_trials)},
    }
    return ", ".join(note for note, applies in notes.items() if applies)


def _count_planned_trials(participant: Participant, sittings: Sequence[SittingSummary]) -> int:
    if participant.header.source == "imported":
        return sum(len(sitting.trial_sittings) for sitting in sittings)
    if not sittings[-1].has_criterion:
        return len(sittings[-1].trial_sittings)
    trials = participant.sittings[-1].trials.values()
    return len(trials) - History.from_attempts(participant.attempts, ()).count_unneeded_trials(trials)


def get_participant_state(study_directory: Path, participant: Participant, last: SittingSummary) -> str:
    if participant.withdrawn:
        return "withdrawn"
    if participant.header.source == "imported":
        return "imported"
    if is_running(study_directory, participant.code):
        return "running"
    if any(event.event == "sitting_end" for event in reversed(last.events)):
        is_due = max(last.trial_sittings, default=0) > participant.files[-1].header.sitting
        if is_due and last.has_criterion:
            is_due = find_next_sitting(participant) is not None
        return "next sitting due" if is_due else "finished"
    stops = [event for event in last.events if event.event in ("stop", "resume")]
    return f"stopped: {stops[-1].details['reason']}" if stops and stops[-1].event == "stop" else "stopped: crash"
