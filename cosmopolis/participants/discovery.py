"""Find and read the recordings and audit entries in a study's participants directory and its subdirectories."""

import filecmp
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from cosmopolis.errors import UserError
from cosmopolis.participants.audit import AuditEntry, hash_code, hash_token, parse_entry, read_embedded_entries
from cosmopolis.participants.codes import format_file_name, parse_code_key
from cosmopolis.participants.identity import RecordingFile
from cosmopolis.recording.reader import (
    Recording,
    has_withdrawn,
    open_recording,
    read_header,
    read_study_digest,
    share_connections,
)

_ENTRY_NAME_PATTERN = re.compile(r"[0-9a-f]{24}.*\.json")


class FileProblem(NamedTuple):
    """A reason why the recordings cannot be analysed as they are."""

    code_key: str | None
    """The normalized code of the participant concerned, or None if it may be any participant."""
    message: str


@dataclass
class Inventory:
    files: list[RecordingFile] = field(default_factory=list)
    entries: dict[Path, AuditEntry] = field(default_factory=dict)
    placeholders: list[Path] = field(default_factory=list)
    """Files that a sync client has created without their content."""
    problems: list[FileProblem] = field(default_factory=list)


def walk_files(study_directory: Path, *, hidden_directories: bool = False) -> Iterator[Path]:
    """Yield the files below the participants directory, parents first and otherwise in sorted order."""

    def raise_unless_missing(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    root = study_directory / "participants"
    for directory, subdirectories, names in root.walk(on_error=raise_unless_missing, follow_symlinks=True):
        subdirectories[:] = sorted(name for name in subdirectories if hidden_directories or not name.startswith("."))
        yield from (directory / name for name in sorted(names))


def read_inventory(study_directory: Path) -> Inventory:
    inventory = Inventory()
    damaged_entries = {}
    for path in walk_files(study_directory):
        name = path.name.lower()
        if name.endswith(".sqlite.icloud"):
            inventory.placeholders.append(path)
        elif name.startswith("."):
            continue
        elif name.endswith(".sqlite") and path.stat().st_size == 0:
            inventory.placeholders.append(path)
        elif name.endswith(".sqlite"):
            try:
                inventory.files.append(read_recording_file(path))
            except UserError as error:
                inventory.problems.append(FileProblem(parse_code_key(path), str(error)))
        elif _ENTRY_NAME_PATTERN.fullmatch(name):
            try:
                inventory.entries[path] = parse_entry(path.read_bytes(), path)
            except UserError as error:
                damaged_entries[path] = str(error)
    intact_entries = [*inventory.entries.values(), *(entry for file in inventory.files for entry in file.entries)]
    inventory.problems += [
        FileProblem(None, message)
        for path, message in damaged_entries.items()
        if not any(path.name.startswith(entry.id) for entry in intact_entries)
    ]
    return inventory


def read_recording_file(path: Path) -> RecordingFile:
    with share_connections([path]):
        file = RecordingFile(path, read_header(path), read_study_digest(path))
        entries = read_embedded_entries(path)
        if has_withdrawn(path):
            entries.append(_convert_withdrawal_event(file))
    return replace(file, entries=tuple(entries))


def _convert_withdrawal_event(file: RecordingFile) -> AuditEntry:
    """Return the entry for a `withdrawn` event of format 1. It is the same for every copy of the recording."""
    entry_id = hash_token("withdrawn", file.tokens[0])
    return AuditEntry(
        action="withdraw",
        id=entry_id,
        subjects=tuple(dict.fromkeys([*file.tokens, file.header.identity])),
        code_hashes=(hash_code(entry_id, file.header.participant),),
        salt=entry_id,
        simulated=file.header.source == "simulated",
    )


def select_latest_copy(copies: Sequence[RecordingFile], code: str) -> RecordingFile:
    """Return the copy of one sitting that contains all the others, or raise UserError if they have diverged."""
    default_name = format_file_name(code, copies[0].header.sitting)
    preferred, *others = sorted(copies, key=lambda file: file.path.name != default_name)
    others = [file for file in others if not filecmp.cmp(preferred.path, file.path, shallow=False)]
    if not others:
        return preferred
    recordings = {file: open_recording(file.path) for file in (preferred, *others)}
    latest = max(recordings, key=lambda file: (len(recordings[file].frames), len(_list_events(recordings[file]))))
    for file, recording in recordings.items():
        if file.sitting_key != latest.sitting_key or not _is_prefix(recording, recordings[latest]):
            raise UserError(
                f"{latest.path} and {file.path} both hold sitting {file.header.sitting} of {code}, and each has data "
                f"that the other lacks ({recordings[latest].duration:.0f} s and {recording.duration:.0f} s recorded): "
                "the sitting was run or resumed twice. Move the one that should not count out of the participants "
                "directory."
            )
    return latest


def _list_events(recording: Recording) -> list[str]:
    """Return the events of the session as text, in which NaN equals itself."""
    return [repr(event) for event in recording.events if event.event not in ("withdrawn", "reinstated")]


def _is_prefix(shorter: Recording, longer: Recording) -> bool:
    events, last_frame = _list_events(shorter), shorter.frames[-1:]
    return _list_events(longer)[: len(events)] == events and list(
        shorter.read_rows("frames", ("time", "x", "y", "heading"), last_frame)
    ) == list(longer.read_rows("frames", ("time", "x", "y", "heading"), last_frame))
