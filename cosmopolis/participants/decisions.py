"""Withdraw, exclude and amend participants by adding entries to the audit log. No recorded row is changed."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any

from cosmopolis.errors import UserError
from cosmopolis.labels import normalize_label, normalize_unicode
from cosmopolis.participants.audit import (
    INTAKE_PREFIX,
    Action,
    AuditEntry,
    Value,
    embed_entries,
    hash_code,
    write_entry,
)
from cosmopolis.participants.codes import clean_code
from cosmopolis.participants.derived_files import find_derived_files
from cosmopolis.participants.intake import parse_group, parse_intake
from cosmopolis.participants.locks import lock_enrolment, lock_participant
from cosmopolis.participants.registry import Participant, Registry, read_registry
from cosmopolis.recording.reader import open_recording

logger = logging.getLogger(__name__)

MAX_REASON_LENGTH = 2000


@contextmanager
def lock_registry(study_directory: Path, code: str) -> Iterator[Registry]:
    """Yield the registry, read while no session of `code` is running and nobody is being enrolled."""
    with lock_participant(study_directory, clean_code(code)), lock_enrolment(study_directory):
        registry = read_registry(study_directory)
        registry.save_embedded_entries()
        yield registry


def list_subject_tokens(participant: Participant, *, with_identity: bool = False) -> tuple[str, ...]:
    """Return the tokens for an entry. `with_identity` also covers later sittings that arrive without the first."""
    tokens = [token for file in participant.files for token in file.tokens]
    return tuple(dict.fromkeys([*tokens, participant.header.identity] if with_identity else tokens))


def _add_entry(registry: Registry, participant: Participant, action: Action, **values: Any) -> None:
    entry = AuditEntry(
        action=action,
        subjects=list_subject_tokens(participant, with_identity=action == "withdraw"),
        sequence=max((earlier.sequence for earlier in participant.entries), default=0) + 1,
        utc=datetime.now(UTC).isoformat(timespec="seconds"),
        **values,
    )
    write_entry(registry.study_directory, entry)
    _update_recordings(replace(participant, entries=(*participant.entries, entry)))


def _update_recordings(participant: Participant) -> None:
    """Add to each of the participant's files the entries that it lacks."""
    for file in participant.files:
        stored_ids = {entry.id for entry in file.entries}
        if missing_entries := [entry for entry in participant.entries if entry.id not in stored_ids]:
            embed_entries(file.path, missing_entries)


def _cancel_entries(registry: Registry, participant: Participant, entries: Sequence[AuditEntry]) -> None:
    _add_entry(registry, participant, "undo", cancels=tuple(entry.id for entry in entries))


def _clean_reason(reason: str) -> str:
    if len(reason) > MAX_REASON_LENGTH:
        raise UserError(f"`reason` must have at most {MAX_REASON_LENGTH} characters, got {len(reason)}.")
    # Undecodable bytes on a command line arrive as surrogates, which JSON cannot store.
    return normalize_unicode(reason.strip().encode(errors="replace").decode())


def report_derived_files(study_directory: Path, codes: Collection[str]) -> None:
    """Name the exports, fits, reports and videos in the study directory that may still show the participant."""
    if paths := find_derived_files(study_directory, codes):
        logger.warning("These files may still hold their data. Replace or delete them: %s", ", ".join(map(str, paths)))


def withdraw_participant(registry: Registry, participant: Participant) -> None:
    if participant.withdrawn:
        _update_recordings(participant)
    else:
        salt = token_hex(16)
        code_hashes = tuple(sorted(hash_code(salt, code) for code in participant.known_codes))
        _add_entry(registry, participant, "withdraw", salt=salt, code_hashes=code_hashes)
    report_derived_files(registry.study_directory, participant.known_codes)


def reinstate_participant(registry: Registry, participant: Participant) -> None:
    if withdrawals := participant.list_active_entries("withdraw"):
        _cancel_entries(registry, participant, withdrawals)
    else:
        _update_recordings(participant)


def exclude_participant(registry: Registry, participant: Participant, trial: int | None, reason: str) -> None:
    """Exclude every attempt of `participant`, or every attempt at `trial`."""
    if participant.withdrawn:
        raise UserError(f"{participant.code} has withdrawn, and so is already left out of every output.")
    if not (reason := _clean_reason(reason)):
        raise UserError("An exclusion needs a `reason`, which is kept in the audit log.")
    if trial is not None:
        registry.validate_files(participant.code)
        numbers = sorted({attempt.trial.number for attempt in participant.attempts})
        if trial not in numbers:
            raise UserError(
                f"{participant.code} has no attempt at trial {trial}. "
                f"Recorded trials: {', '.join(map(str, numbers)) or 'none'}."
            )
    if any((entry.trial, entry.reason) == (trial, reason) for entry in participant.list_active_entries("exclude")):
        _update_recordings(participant)
    else:
        _add_entry(registry, participant, "exclude", trial=trial, reason=reason)


def undo_exclusion(registry: Registry, participant: Participant, trial: int | None) -> None:
    entries = [entry for entry in participant.list_active_entries("exclude") if entry.trial == trial]
    if not entries:
        subject = participant.code if trial is None else f"Trial {trial} of {participant.code}"
        trials = ", ".join(map(str, sorted(participant.excluded_trials))) or "none"
        raise UserError(f"{subject} has no exclusion to undo. Trials excluded with `trial`: {trials}.")
    _cancel_entries(registry, participant, entries)


def amend_participant(
    registry: Registry,
    participant: Participant,
    code: str | None,
    group: str | None,
    intake: Mapping[str, object],
    reason: str,
) -> dict[str, tuple[Value, Value]]:
    """Validate the new values against the participant's frozen study, and return those that change."""
    header, settings = participant.header, open_recording(participant.paths[0]).settings
    values: dict[str, tuple[Value, Value]] = {}
    if code is not None:
        values["code"] = participant.code, clean_code(code)
    if group is not None:
        # An import may label groups that the study does not list.
        is_free_text = header.source == "imported" and not settings.groups
        values["group"] = (
            header.group,
            normalize_unicode(group.strip()) if is_free_text else parse_group(settings, group),
        )
    for name, value in parse_intake(settings, intake, required=False).items():
        values[INTAKE_PREFIX + name] = header.intake.get(name), value
    changes = {field: (old, new) for field, (old, new) in values.items() if old != new}
    if not changes:
        _update_recordings(participant)
        return {}
    with _changing_code(registry, participant, str(changes["code"][1]) if "code" in changes else participant.code):
        _add_entry(registry, participant, "amend", changes=changes, reason=_clean_reason(reason))
    return changes


def undo_amendment(registry: Registry, participant: Participant) -> dict[str, tuple[Value, Value]]:
    """Cancel the participant's latest amendment, and return the values that change back."""
    if not (amendments := participant.list_active_entries("amend")):
        raise UserError(f"{participant.code} has no amendment to undo.")
    changes = {field: (new, old) for field, (old, new) in amendments[-1].changes.items()}
    with _changing_code(registry, participant, str(changes["code"][1]) if "code" in changes else participant.code):
        _cancel_entries(registry, participant, amendments[-1:])
    return changes


@contextmanager
def _changing_code(registry: Registry, participant: Participant, code: str) -> Iterator[None]:
    """Reserve `code` while the entry is written, and then rename the files, so that a later merge overwrites none."""
    if normalize_label(code) == normalize_label(participant.code):
        yield
        return
    if registry.list_matches(code):
        raise UserError(f"The code {code} is taken. Choose another, or amend that participant's code first.")
    registry.validate_files(code)
    registry.require_no_placeholder(code)
    with lock_participant(registry.study_directory, code):
        yield
        for file in participant.files:
            header = replace(file.header, participant=code)
            file.path.rename(registry.choose_recording_path(header, file.path.parent))
