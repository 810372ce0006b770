"""The audit log: decisions about participants that are made after recording.

Each entry is immutable and has its own file, so that merging directories gives the union of two logs and copying a
directory again overwrites nothing. An entry is also stored in the participant's recordings, so that it is copied with
them. An entry is undone by a later entry that cancels it.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from secrets import token_hex
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cosmopolis.atomic_write import write_atomically
from cosmopolis.errors import UserError
from cosmopolis.labels import normalize_label
from cosmopolis.recording.reader import read_stream
from cosmopolis.recording.schema import AuditRow
from cosmopolis.recording.writer import append_rows

AUDIT_DIRECTORY = "audit"
INTAKE_PREFIX = "intake."

Action = Literal["withdraw", "erase", "exclude", "amend", "undo"]
Value = str | float | None


class AuditEntry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    action: Action
    id: str = Field(default_factory=lambda: token_hex(12), pattern="^[0-9a-f]+$")
    subjects: tuple[str, ...] = ()
    """The participant's identity tokens. An erasure stores only their hashes with `salt`."""
    code_hashes: tuple[str, ...] = ()
    """In a withdrawal or an erasure: the hashes of the participant's codes, which block an import."""
    salt: str = ""
    sequence: int = 0
    """Orders the entries of one participant independently of the wall clock."""
    utc: str = ""
    simulated: bool = False
    trial: int | None = None
    reason: str = ""
    changes: dict[str, tuple[Value, Value]] = Field(default_factory=dict)
    """In an amendment: the old and the new value of `code`, `group` or `intake.NAME`."""
    cancels: tuple[str, ...] = ()
    """In an undo: the IDs of the entries that no longer apply."""

    def to_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True, indent=1)

    def matches_code(self, code: str) -> bool:
        return hash_code(self.salt, code) in self.code_hashes


def hash_token(salt: str, token: str) -> str:
    return sha256(f"{salt}:{token}".encode()).hexdigest()[:32]


def hash_code(salt: str, code: str) -> str:
    return hash_token(salt, f"code:{normalize_label(code)}")


class AuditLog:
    """The union of the entries in a study's audit directories and recordings."""

    def __init__(self, entries: Iterable[AuditEntry]) -> None:
        self.entries = {entry.id: entry for entry in entries}
        self.cancelled_ids = frozenset(entry_id for entry in self.entries.values() for entry_id in entry.cancels)
        self._entries_by_token: dict[str, list[AuditEntry]] = defaultdict(list)
        for entry in self.entries.values():
            for token in entry.subjects:
                self._entries_by_token[token].append(entry)

    def list_active(self, action: Action) -> list[AuditEntry]:
        return [e for e in self.entries.values() if e.action == action and e.id not in self.cancelled_ids]

    @cached_property
    def erasures(self) -> list[AuditEntry]:
        return self.list_active("erase")

    @cached_property
    def blocking_entries(self) -> list[AuditEntry]:
        return self.erasures + self.list_active("withdraw")

    def find_entries(self, tokens: Iterable[str]) -> tuple[AuditEntry, ...]:
        """Return the entries about the participant with `tokens`, oldest first. Erasures are not among them."""
        entries = {entry.id: entry for token in tokens for entry in self._entries_by_token.get(token, ())}
        return tuple(sorted(entries.values(), key=lambda entry: (entry.sequence, entry.utc, entry.id)))

    def is_erased(self, tokens: Iterable[str]) -> bool:
        return any(
            hash_token(entry.salt, token) in subjects for token in tokens for entry, subjects in self._erased_subjects
        )

    @cached_property
    def _erased_subjects(self) -> list[tuple[AuditEntry, frozenset[str]]]:
        return [(entry, frozenset(entry.subjects)) for entry in self.erasures]


def parse_entry(text: str | bytes, path: Path) -> AuditEntry:
    try:
        return AuditEntry.model_validate_json(text)
    except ValidationError:
        raise UserError(
            f"{path} has a damaged audit entry, which may be a withdrawal. Copy the file again, or upgrade Cosmopolis "
            "if a later version wrote it."
        ) from None


def read_embedded_entries(path: Path) -> list[AuditEntry]:
    return [parse_entry(text or "", path) for _, text in read_stream(path, "audit")]


def write_entry(study_directory: Path, entry: AuditEntry) -> Path:
    """Write the file of `entry` atomically, flush it to disk, and return its path."""
    path = study_directory / "participants" / AUDIT_DIRECTORY / f"{entry.id}.json"
    try:
        with write_atomically(path) as draft_path, draft_path.open("wb") as file:
            file.write(entry.to_json().encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise UserError(
            f"Cannot write to {path.parent}: {error.strerror}. Nothing was changed. Free some disk space or make the "
            "directory writable, and repeat the command."
        ) from None
    return path


def embed_entries(path: Path, entries: Iterable[AuditEntry]) -> None:
    """Add `entries` to the recording at `path` in one transaction. The caller holds the participant's lock."""
    try:
        append_rows(path, audit=[AuditRow(entry.id, entry.to_json()) for entry in entries])
    except UserError as error:
        raise UserError(
            *error.details,
            f"The decision is in force and saved in the directory '{AUDIT_DIRECTORY}', but a copy of {path.name} alone "
            "would lack it. Remove the cause above, and repeat the command.",
        ) from None
