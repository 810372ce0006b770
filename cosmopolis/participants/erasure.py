"""Erase a participant, keeping only salted hashes that recognise their recordings and their code."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from cosmopolis.atomic_write import remove_abandoned_drafts
from cosmopolis.errors import UserError
from cosmopolis.labels import normalize_label
from cosmopolis.participants.audit import AuditEntry, AuditLog, hash_code, hash_token, write_entry
from cosmopolis.participants.codes import parse_code_key
from cosmopolis.participants.decisions import list_subject_tokens, lock_registry, report_derived_files
from cosmopolis.participants.discovery import read_recording_file, walk_files
from cosmopolis.participants.locks import LOCK_DIRECTORY, get_lock_name
from cosmopolis.participants.registry import Participant, Registry
from cosmopolis.recording.repair import list_sidecar_files


def erase_participant(study_directory: Path, code: str, recording: str | PathLike[str] | None) -> list[Path]:
    """Write the erasure entry, then delete the participant's files and return their paths.

    In this order an interruption leaves files that are ignored, and that the next erasure deletes.
    """
    with lock_registry(study_directory, code) as registry:
        participant = None
        if registry.list_matches(code) or registry.list_erased_matches(code) or not registry.is_erased_code(code):
            participant = registry.find_participant(code, recording, erased=True)
            _write_erasure(registry, participant)
        codes = participant.known_codes if participant else {code}
        paths = _delete_participant_files(registry, codes, participant)
    remove_abandoned_drafts(study_directory, recursive=True)
    report_derived_files(study_directory, codes)
    codes_in_use = {normalize_label(other.code) for other in registry.participants if other is not participant}
    _delete_lock_files(study_directory, set(map(normalize_label, codes)) - codes_in_use)
    return paths


def _write_erasure(registry: Registry, participant: Participant) -> None:
    # The salt is derived from the identity, so that erasures of one person on several PCs are counted once.
    salt, tokens = hash_token("salt", participant.identity), list_subject_tokens(participant, with_identity=True)
    entry = AuditEntry(
        action="erase",
        salt=salt,
        subjects=tuple(sorted(hash_token(salt, token) for token in tokens)),
        code_hashes=tuple(sorted(hash_code(salt, code) for code in participant.known_codes)),
        simulated=participant.header.source == "simulated",
    )
    if not any((e.subjects, e.code_hashes) == (entry.subjects, entry.code_hashes) for e in registry.log.erasures):
        write_entry(registry.study_directory, entry)


def _delete_participant_files(registry: Registry, codes: Iterable[str], participant: Participant | None) -> list[Path]:
    """Delete the recordings of `participant`, other files named after `codes`, and all erased audit entries."""
    others = [other for other in registry.participants if other is not participant]
    other_paths = {file.path for other in others for file in other.files}
    other_paths |= {sidecar for path in other_paths for sidecar in list_sidecar_files(path)}
    # A file that cannot be read is attributed by its name, unless somebody else has or had the code.
    code_keys = set(map(normalize_label, codes)) - {normalize_label(c) for other in others for c in other.known_codes}
    tokens = set(list_subject_tokens(participant)) if participant else set()
    paths = [
        path
        for path in walk_files(registry.study_directory, hidden_directories=True)
        if path not in other_paths and _belongs_to_participant(path, tokens, code_keys, registry.log)
    ]
    paths += sorted({sidecar for path in paths for sidecar in list_sidecar_files(path) if sidecar.exists()} - {*paths})
    erased_ids = {entry.id for entry in participant.entries} if participant else set()
    kept_ids = {entry.id for other in others for entry in other.entries}
    entry_paths = [
        path
        for path, entry in registry.inventory.entries.items()
        if entry.id not in kept_ids and (entry.id in erased_ids or registry.log.is_erased(entry.subjects))
    ]
    _delete_files([*entry_paths, *paths])
    return paths


def _belongs_to_participant(path: Path, tokens: set[str], code_keys: set[str], log: AuditLog) -> bool:
    """Return whether `path` is a recording, journal, repaired copy, draft or placeholder of the participant."""
    if ".sqlite" not in path.name.lower() and path.suffix != ".torn":
        return False
    try:
        file_tokens = read_recording_file(path).tokens
    except UserError:
        return parse_code_key(path) in code_keys
    return not tokens.isdisjoint(file_tokens) or (parse_code_key(path) in code_keys and log.is_erased(file_tokens))


def _delete_lock_files(study_directory: Path, codes: Iterable[str]) -> None:
    """Delete the released locks of `codes`, including those that were named after the code by version 0.1."""
    names = {name for code in codes for name in (get_lock_name(code), f"{normalize_label(code)}.lock")}
    paths = walk_files(study_directory, hidden_directories=True)
    _delete_files(
        [path for path in paths if path.parent.name == LOCK_DIRECTORY and normalize_label(path.name) in names]
    )


def _delete_files(paths: Iterable[Path]) -> None:
    problems = []
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            problems.append(
                f"The participant is left out, but {path} cannot be deleted: {error.strerror}. Close the program "
                "that has it open or make it writable, and repeat the command."
            )
    if problems:
        raise UserError(*problems)


def lift_block(registry: Registry, code: str) -> bool:
    """Cancel the erasures of `code`, and its withdrawals whose recordings are gone. Return whether there were any."""
    attached_ids = {entry.id for participant in registry.participants for entry in participant.entries}
    entry_ids = tuple(
        entry.id for entry in registry.log.blocking_entries if entry.matches_code(code) and entry.id not in attached_ids
    )
    if entry_ids:
        write_entry(registry.study_directory, AuditEntry(action="undo", cancels=entry_ids))
    return bool(entry_ids)
