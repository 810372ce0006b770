"""One participant: their recordings, with the audit entries about them applied."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from cosmopolis.errors import UserError
from cosmopolis.participants.audit import Action, AuditEntry
from cosmopolis.participants.identity import RecordingFile, has_random_identity
from cosmopolis.recording.attempts import Attempt, list_attempts
from cosmopolis.recording.reader import Recording, open_recording
from cosmopolis.recording.schema import Header
from cosmopolis.study.settings import Exclusions


@dataclass(frozen=True, eq=False)
class Participant:
    """One person's recordings. They are read on first use, so an instance is cheap to send to a worker process."""

    header: Header
    """The header of the first sitting, with amendments applied."""
    paths: tuple[Path, ...]
    """One recording for each sitting."""
    files: tuple[RecordingFile, ...] = ()
    """Every recording file, including duplicates and older copies, ordered by sitting."""
    entries: tuple[AuditEntry, ...] = ()
    """The audit entries about the participant, oldest first."""
    cancelled_ids: frozenset[str] = frozenset()
    current_exclusions: Exclusions | None = None
    """The rules that replace those frozen in the recordings, if any."""

    @property
    def code(self) -> str:
        return self.header.participant

    @property
    def known_codes(self) -> set[str]:
        """The code, and those that the participant had before amendments."""
        amended_codes = {str(code) for entry in self.entries for code in entry.changes.get("code", ())}
        return {self.code, *amended_codes, *(file.header.participant for file in self.files)}

    @property
    def identity(self) -> str:
        """A string that is unique to the person and does not change with an amendment. It is never exported."""
        return self.header.identity if has_random_identity(self.header) else self.files[0].tokens[0]

    @cached_property
    def sittings(self) -> tuple[Recording, ...]:
        self.require_all_sittings()
        return tuple(map(self._open_sitting, self.paths))

    def require_all_sittings(self) -> None:
        """Raise UserError if a sitting is missing, because viewings and probes are counted across sittings."""
        if (number := self.missing_sitting) is not None:
            raise UserError(
                f"Sitting {number} of {self.code} is missing. Copy its recording into {self.paths[0].parent}, or into "
                "a subdirectory if its file name is taken."
            )

    @property
    def missing_sitting(self) -> int | None:
        numbers = {None, *(file.header.sitting for file in self.files)}
        return next((file.header.follows for file in self.files if file.header.follows not in numbers), None)

    def _open_sitting(self, path: Path) -> Recording:
        recording = open_recording(path)
        header = replace(recording.header, participant=self.code, group=self.header.group, intake=self.header.intake)
        settings = recording.settings
        if self.current_exclusions is not None:
            settings = settings.model_copy(update={"exclusions": self.current_exclusions})
        return replace(recording, header=header, settings=settings)

    @cached_property
    def attempts(self) -> list[Attempt]:
        return list_attempts(self.sittings)

    def list_active_entries(self, action: Action) -> list[AuditEntry]:
        return [entry for entry in self.entries if entry.action == action and entry.id not in self.cancelled_ids]

    @property
    def withdrawn(self) -> bool:
        return bool(self.list_active_entries("withdraw"))

    @property
    def excluded(self) -> bool:
        return any(entry.trial is None for entry in self.list_active_entries("exclude"))

    @property
    def excluded_trials(self) -> set[int]:
        return {entry.trial for entry in self.list_active_entries("exclude") if entry.trial is not None}

    def get_manual_exclusion(self, trial_number: int) -> str:
        """Return the value of the column `exclusion` if a researcher has excluded the trial, else an empty string."""
        if self.excluded:
            return "excluded_participant"
        return "excluded_trial" if trial_number in self.excluded_trials else ""
