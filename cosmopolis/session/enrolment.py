"""Enrol a participant for a sitting: a new participant with a counterbalancing row, or one who resumes."""

import warnings
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cosmopolis.errors import DataWarning, UserError
from cosmopolis.labels import normalize_label
from cosmopolis.participants.counterbalancing import find_free_row
from cosmopolis.participants.intake import parse_group, parse_intake
from cosmopolis.participants.locks import lock_enrolment
from cosmopolis.participants.registry import Participant, Registry, read_registry
from cosmopolis.participants.study_changes import describe_study_changes
from cosmopolis.recording.reader import Recording
from cosmopolis.recording.schema import Header
from cosmopolis.recording.writer import create_recording
from cosmopolis.session.history import History
from cosmopolis.study.loading import Study
from cosmopolis.study.rig import Rig
from cosmopolis.study.schedule import plan_trials, require_trials


@dataclass(frozen=True)
class Enrolment:
    study: Study
    header: Header
    history: History
    participant: Participant | None = None
    """The participant, if they already have a recording."""
    recording: Recording | None = None
    """The unfinished sitting to resume, if any."""


class EnrolmentRequest(NamedTuple):
    """The operator's input about the participant. Each field may be empty."""

    group: str
    intake: Mapping[str, object]
    autopilot: str
    parameters: dict[str, float]


def enrol_new_participant(study: Study, code: str, request: EnrolmentRequest, seed: int | None) -> Enrolment:
    """Validate `request`. The counterbalancing row is assigned later, by `create_sitting_recording`."""
    settings, autopilot = study.settings, request.autopilot
    registry = read_registry(study.directory)
    require_unused_code(registry, code)
    require_trials(study)
    seeds = [settings.seed if seed is None else seed, zlib.crc32(code.encode())]
    header = Header(
        participant=code,
        source="simulated" if autopilot else "human",
        sitting=1,
        utc="",
        group=parse_group(settings, request.group),
        intake=dict.fromkeys(field.name for field in settings.intake)
        | parse_intake(settings, request.intake, required=not autopilot),
        origin={"model": autopilot, "parameters": request.parameters, "seed": seeds} if autopilot else {},
    )
    registry.save_embedded_entries()
    registry.report_ignored_files()
    # A fault in the files of other participants must not send away the one who has come.
    problems = [problem.message for problem in registry.problems]
    for message in problems + describe_study_changes(study, registry.participants):
        warnings.warn(message, DataWarning, stacklevel=2)
    return Enrolment(study, header, History())


def require_unused_code(registry: Registry, code: str) -> None:
    if matches := registry.list_matches(code):
        raise UserError(
            f"{matches[0].code} already exists. To resume, or to start their next sitting: "
            f"`run({str(registry.study_directory)!r}, participant={matches[0].code!r}, resume=True)`. For another "
            "person, choose another code."
        )
    registry.require_no_placeholder(code)
    if messages := [problem.message for problem in registry.problems if problem.code_key == normalize_label(code)]:
        raise UserError(*messages)


def enrol_existing_participant(
    study_directory: Path, code: str, request: EnrolmentRequest, sitting: int | None
) -> Enrolment:
    """Continue with the frozen study: in the unfinished sitting, or else in the next."""
    registry = read_registry(study_directory)
    registry.validate_files(code)
    registry.require_no_placeholder(code)
    participant = registry.find_participant(code)
    if participant.header.source == "imported":
        raise UserError(f"{participant.code} was imported, so there is no sitting to resume.")
    if participant.withdrawn:
        raise UserError(f"{participant.code} has withdrawn from the study.")
    last = participant.sittings[-1]
    current_number, next_number = last.header.sitting, find_next_sitting(participant)
    allowed_numbers = ([] if last.finished else [current_number]) + ([next_number] if next_number else [])
    if not allowed_numbers:
        raise UserError(f"{participant.code} has finished the study; there is nothing to resume.")
    if sitting not in (None, *allowed_numbers):
        raise UserError(
            f"`sitting` must be {' or '.join(map(str, allowed_numbers))} for {participant.code}, got {sitting}."
        )
    _require_same_participant(last, request)
    if (sitting := sitting or allowed_numbers[0]) == current_number:
        return Enrolment(
            last.study, last.header, History.from_attempts(participant.attempts, last.events), participant, last
        )
    header = replace(last.header, sitting=sitting, follows=current_number)
    return Enrolment(last.study, header, History.from_attempts(participant.attempts, ()), participant)


def _require_same_participant(recording: Recording, request: EnrolmentRequest) -> None:
    """Accept the arguments with which the participant was enrolled, and refuse different ones."""
    header = recording.header
    code, model = header.participant, header.origin.get("model", "")
    if request.autopilot != model or (request.parameters and request.parameters != header.origin["parameters"]):
        raise UserError(
            f"{code} is simulated: resume with `autopilot={model!r}`, which keeps its parameters."
            if model
            else f"{code} is a person: an autopilot cannot resume their recording."
        )
    given = [(request.group or None, header.group)] + [
        (value, header.intake.get(name))
        for name, value in parse_intake(recording.settings, request.intake, required=False).items()
    ]
    if any(value is not None and normalize_label(str(value)) != normalize_label(str(old)) for value, old in given):
        raise UserError(
            f"The group and intake of {code} were recorded at their first sitting, and cannot change on resuming. "
            "Correct them with `amend()`."
        )


def find_next_sitting(participant: Participant) -> int | None:
    """Return the first later sitting with a trial to run. Meeting a criterion can leave a planned sitting with none."""
    last = participant.sittings[-1]
    later_trials = [trial for trial in last.trials.values() if trial.sitting > last.header.sitting]
    if not later_trials:
        return None
    history = History.from_attempts(participant.attempts, ())
    return next((trial.sitting for trial in later_trials if history.is_due(trial)), None)


def create_sitting_recording(study_directory: Path, enrolment: Enrolment, header: Header, rig: Rig) -> Path:
    """Create the recording of a new sitting, assigning a counterbalancing row if it is the participant's first."""
    with lock_enrolment(study_directory):
        registry = read_registry(study_directory)
        if enrolment.participant:
            trials = list(enrolment.participant.sittings[-1].trials.values())
        else:
            row = find_free_row(registry.participants, header, enrolment.study, rig)
            header, trials = replace(header, row=row), plan_trials(enrolment.study, row, header.group)
        path = registry.choose_recording_path(header)
        create_recording(path, header, enrolment.study, trials)
    return path
