"""The registry of a study: its participants, with duplicate files resolved and the audit log applied."""

import logging
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

from cosmopolis.errors import DataWarning, UserError, suggest
from cosmopolis.labels import normalize_label, normalize_unicode
from cosmopolis.participants.audit import INTAKE_PREFIX, AuditLog, write_entry
from cosmopolis.participants.codes import clean_code, format_file_name, parse_code_key
from cosmopolis.participants.conflicts import describe_repeated_import, describe_shared_code
from cosmopolis.participants.discovery import FileProblem, Inventory, read_inventory, select_latest_copy
from cosmopolis.participants.identity import RecordingFile, group_by_participant, group_files, list_tokens
from cosmopolis.participants.participant import Participant
from cosmopolis.recording.schema import Header

__all__ = ["Participant", "Registry", "find_participant", "list_participants", "read_registry"]

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Registry:
    study_directory: Path
    participants: list[Participant]
    """Ordered by code, including those who have withdrawn."""
    erased_participants: list[Participant]
    """Those who were erased, and whose recordings have been copied in again."""
    log: AuditLog
    inventory: Inventory
    problems: list[FileProblem]

    def validate_files(self, code: str | None = None) -> None:
        """Raise UserError for the problems of all recordings, or for those that may concern `code`."""
        if messages := [
            problem.message
            for problem in self.problems
            if code is None or problem.code_key in (None, normalize_label(code))
        ]:
            raise UserError(*messages)

    @cached_property
    def _holders_by_code(self) -> dict[str, list[Participant]]:
        holders: dict[str, list[Participant]] = defaultdict(list)
        for participant in self.participants:
            for code_key in set(map(normalize_label, participant.known_codes)):
                holders[code_key].append(participant)
        return holders

    def list_holders(self, code: str) -> list[Participant]:
        """Return the participants who have `code`, or had it before an amendment."""
        return self._holders_by_code.get(normalize_label(code), [])

    def list_matches(self, code: str) -> list[Participant]:
        return [
            participant
            for participant in self.list_holders(code)
            if normalize_label(participant.code) == normalize_label(code)
        ]

    def list_erased_matches(self, code: str) -> list[Participant]:
        key = normalize_label(code)
        return [
            participant
            for participant in self.erased_participants
            if key in map(normalize_label, participant.known_codes)
        ]

    def is_erased_code(self, code: str) -> bool:
        return any(entry.matches_code(code) for entry in self.log.erasures)

    def find_participant(
        self, code: str, recording: str | PathLike[str] | None = None, *, erased: bool = False
    ) -> Participant:
        """Return the participant with `code`. If several have it, `recording` is one of the person's files.

        With `erased`, the recordings of erased participants that were copied in again are searched too.
        """
        matches = self.list_matches(clean_code(code)) + (self.list_erased_matches(code) if erased else [])
        if not matches:
            self.validate_files(code)
            if self.is_erased_code(code):
                raise UserError(f"{code} has been erased from {self.study_directory}.")
            suggestion = suggest(code, (participant.code for participant in self.participants))
            raise UserError(f"There is no participant '{code}' in {self.study_directory}. {suggestion}")
        file_names = " or ".join(str(participant.paths[0]) for participant in matches)
        if recording is not None:
            directories = (Path(), self.study_directory, self.study_directory / "participants")
            paths = {(directory / recording).resolve() for directory in directories}
            matches = [
                participant
                for participant in matches
                if any(file.path.resolve() in paths for file in participant.files)
            ]
            if not matches:
                raise UserError(f"`recording` must be a recording of {code}, such as {file_names}, got {recording}.")
        if len(matches) > 1:
            raise UserError(f"{len(matches)} people have the code {code}. Choose one with `recording`: {file_names}.")
        return matches[0]

    def require_no_placeholder(self, code: str) -> None:
        for path in self.inventory.placeholders:
            if parse_code_key(path) == normalize_label(code) and not self._has_recording_of(path):
                raise UserError(
                    f"{path} is an empty placeholder, so a recording of {code} may exist on another PC. Wait for the "
                    "sync client or copy the file again; if there is no such recording, delete the placeholder."
                )

    def _has_recording_of(self, placeholder: Path) -> bool:
        """Return whether the sitting in the name of `placeholder` is present in another file."""
        match = re.search(r"_sitting-(\d+)", placeholder.name, re.IGNORECASE)
        members = self.list_matches(parse_code_key(placeholder) or "")
        return any(
            match and file.header.sitting == int(match[1]) for participant in members for file in participant.files
        )

    def choose_recording_path(self, header: Header, directory: Path | None = None) -> Path:
        """Return an unused path for a sitting, in `directory` or else in the participants directory.

        If someone else had the code before, the name gets a suffix, so that their files cannot be copied over it.
        """
        code = header.participant
        path = (directory or self.study_directory / "participants") / format_file_name(code, header.sitting)
        is_reused = any(participant.header.identity != header.identity for participant in self.list_holders(code))
        copy_number = 1
        while path.exists() or (copy_number == 1 and (is_reused or self.is_erased_code(code))):
            path = path.with_name(format_file_name(code, header.sitting, f"_{header.identity[:8]}-{copy_number}"))
            copy_number += 1
        return path

    def report_ignored_files(self) -> None:
        for message in self.describe_ignored_files():
            warnings.warn(message, DataWarning, stacklevel=2)

    def describe_ignored_files(self) -> list[str]:
        """Return a warning for each file that is present and does not count. Duplicates are only logged."""
        study = repr(str(self.study_directory))
        messages = [
            f"{path} is an empty placeholder and is not read. If it should be a recording, wait for the sync client "
            "or copy it again; otherwise delete it."
            for path in self.inventory.placeholders
        ]
        for participant in self.erased_participants:
            paths = ", ".join(str(file.path) for file in participant.files)
            messages.append(
                f"{participant.code} was erased, but {paths} has been copied in again. "
                f"It is not read. To delete it: `withdraw({study}, participant={participant.code!r}, "
                f"recording={str(participant.paths[0])!r}, erase=True)`. Erase the participant on the other PCs too."
            )
        for participant in self.participants:
            if participant.withdrawn and any(
                all(e.action != "withdraw" for e in file.entries) for file in participant.files
            ):
                messages.append(
                    f"{participant.code} has withdrawn and is left out, although a recording without the withdrawal "
                    f"has been copied in. To add it there: `withdraw({study}, participant={participant.code!r})`."
                )
            elif not participant.withdrawn:
                for file in participant.files:
                    if file.path not in participant.paths:
                        logger.info("%s is a duplicate or an older copy of a sitting, which counts once.", file.path)
        return messages

    def save_embedded_entries(self) -> None:
        """Write the entries that only recordings have to the audit directory, where no older copy can replace them."""
        saved_ids = {entry.id for entry in self.inventory.entries.values()}
        for participant in self.participants:
            for entry in participant.entries:
                if entry.id not in saved_ids:
                    try:
                        self.inventory.entries[write_entry(self.study_directory, entry)] = entry
                    except UserError:  # A read-only study directory stays readable.
                        return


def read_registry(study_directory: Path) -> Registry:
    """Read the header of every recording. The content of a file identifies it, not its name or directory."""
    inventory = read_inventory(study_directory)
    log = AuditLog([*inventory.entries.values(), *(entry for file in inventory.files for entry in file.entries)])
    problems = list(inventory.problems)
    participants, erased_participants = [], []
    for files in group_by_participant(inventory.files, lambda file: _amend_header([file], log).participant):
        header, tokens = _amend_header(files, log), list_tokens(files)
        paths, messages = _select_paths(files, header.participant)
        entries = log.find_entries(tokens)
        cancelled_ids = log.cancelled_ids.intersection(entry.id for entry in entries)
        participant = Participant(header, paths, tuple(files), entries, cancelled_ids)
        if log.is_erased(tokens):
            erased_participants.append(participant)
            continue
        participants.append(participant)
        if not participant.withdrawn:
            messages += describe_repeated_import(participant)
            problems += [FileProblem(normalize_label(participant.code), message) for message in messages]
    participants.sort(key=lambda participant: normalize_label(participant.code))
    problems += _find_shared_codes(study_directory, participants)
    return Registry(study_directory, _unify_spellings(participants), erased_participants, log, inventory, problems)


def _amend_header(files: Sequence[RecordingFile], log: AuditLog) -> Header:
    header = files[0].header
    for entry in log.find_entries(list_tokens(files)):
        if entry.id in log.cancelled_ids:
            continue
        for field, (_, value) in entry.changes.items():
            if field == "code":
                header = replace(header, participant=str(value))
            elif field == "group":
                header = replace(header, group=str(value))
            else:
                header = replace(header, intake=header.intake | {field.removeprefix(INTAKE_PREFIX): value})
    return header


def _select_paths(files: Sequence[RecordingFile], code: str) -> tuple[tuple[Path, ...], list[str]]:
    """Return the latest copy of each sitting, and a message for each sitting whose copies have diverged."""
    paths, messages = [], []
    for copies in group_files(files, lambda file: file.header.sitting):
        try:
            paths.append(select_latest_copy(copies, code).path)
        except UserError as error:
            paths.append(copies[0].path)
            messages.append(str(error))
    return tuple(paths), messages


def _find_shared_codes(study_directory: Path, participants: Sequence[Participant]) -> Iterator[FileProblem]:
    participants_by_code: dict[str, list[Participant]] = defaultdict(list)
    for participant in participants:
        participants_by_code[normalize_label(participant.code)].append(participant)
    for code_key, (first, *others) in participants_by_code.items():
        for other in others:
            yield FileProblem(code_key, describe_shared_code(study_directory, first, other))


def _unify_spellings(participants: Sequence[Participant]) -> list[Participant]:
    """Give groups and intake values that differ only in letter case or normalization their most frequent spelling."""
    spellings: dict[tuple[str | None, str], Counter[str]] = defaultdict(Counter)
    for participant in participants:
        for field, value in [(None, participant.header.group), *participant.header.intake.items()]:
            if isinstance(value, str):
                spellings[field, normalize_label(value)][normalize_unicode(value)] += 1

    def get_spelling[Value](field: str | None, value: Value) -> Value | str:
        return spellings[field, normalize_label(value)].most_common(1)[0][0] if isinstance(value, str) else value

    return [
        replace(
            participant,
            header=replace(
                participant.header,
                group=get_spelling(None, participant.header.group),
                intake={field: get_spelling(field, value) for field, value in participant.header.intake.items()},
            ),
        )
        for participant in participants
    ]


def list_participants(study_directory: Path) -> list[Participant]:
    """Return every participant who has a recording and is not erased, or raise UserError if the files conflict."""
    registry = read_registry(study_directory)
    registry.validate_files()
    return registry.participants


def find_participant(study_directory: Path, code: str) -> Participant:
    registry = read_registry(study_directory)
    registry.validate_files(code)
    return registry.find_participant(code)
