"""Assign recording files to the people who were recorded.

A participant who is enrolled in a session has a random identity. An imported participant, or one in recording format
1, has an identity that is derived from stored values, which two people can share. For those, the start time of a
sitting or the fingerprint of a track tells two people apart.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from uuid import UUID, uuid5

from cosmopolis.labels import normalize_label
from cosmopolis.participants.audit import AuditEntry
from cosmopolis.recording.schema import IDENTITY_NAMESPACE, Header


@dataclass(frozen=True, eq=False)
class RecordingFile:
    path: Path
    header: Header
    """As stored, without amendments."""
    study_digest: str
    """Equal for recordings that store the same study."""
    entries: tuple[AuditEntry, ...] = ()
    """The audit entries that are stored in the file."""

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        """Opaque strings that recognise the participant, and that every copy of this sitting shares."""
        header = self.header
        if header.source == "imported" and "tracks" in header.origin:
            return tuple(get_track_token(header.participant, track["fingerprint"]) for track in header.origin["tracks"])
        if has_random_identity(header):
            return (header.identity,)
        return (str(uuid5(UUID(header.identity), header.utc)),)

    @property
    def sitting_key(self) -> Hashable:
        """Equal for copies of one sitting, however far each was recorded."""
        return normalize_label(self.header.participant), self.header.sitting, self.header.utc, self.tokens


def has_random_identity(header: Header) -> bool:
    return UUID(header.identity).version == 4


def get_track_token(code: str, fingerprint: str) -> str:
    return str(uuid5(IDENTITY_NAMESPACE, f"{normalize_label(code)}:{fingerprint}"))


def list_tokens(files: Sequence[RecordingFile]) -> list[str]:
    """Return the tokens under which the audit entries of one participant are looked up."""
    tokens = [token for file in files for token in file.tokens]
    if all(file.header.follows is not None for file in files):
        # Without the first sitting, only the identity can match a withdrawal that was made before this one was copied.
        tokens.append(files[0].header.identity)
    return list(dict.fromkeys(tokens))


def group_files[Key: Hashable](
    files: Iterable[RecordingFile], get_key: Callable[[RecordingFile], Key]
) -> list[list[RecordingFile]]:
    groups: dict[Key, list[RecordingFile]] = defaultdict(list)
    for file in files:
        groups[get_key(file)].append(file)
    return list(groups.values())


def group_by_participant(
    files: Iterable[RecordingFile], get_code: Callable[[RecordingFile], str]
) -> list[list[RecordingFile]]:
    """Return the files of each person, ordered by sitting. `get_code` returns a file's code after amendments."""
    participants = []
    for group in group_files(sorted(files, key=lambda file: file.header.sitting), lambda file: file.header.identity):
        if has_random_identity(group[0].header):
            participants.append(group)
            continue
        # All copies of a sitting stay together, in the directory of the first.
        directories = {file.sitting_key: file.path.parent for file in reversed(group)}
        participants += _split_shared_identity(
            group,
            [
                lambda file: normalize_label(get_code(file)),
                lambda file, directories=directories: directories[file.sitting_key],  # type: ignore[misc]
                lambda file: file.sitting_key,
            ],
        )
    return participants


def _split_shared_identity(
    files: list[RecordingFile], criteria: Sequence[Callable[[RecordingFile], Hashable]]
) -> list[list[RecordingFile]]:
    """Partition `files` by each of `criteria` in turn, until no part has two different sittings of one number."""
    if len({file.sitting_key for file in files}) == len({file.header.sitting for file in files}):
        return [files]
    return [part for group in group_files(files, criteria[0]) for part in _split_shared_identity(group, criteria[1:])]
