"""Assigning BIDS subject labels, so that a label in a data set never passes to another participant."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from hashlib import sha256
from itertools import count

from cosmopolis.participants.registry import Participant


class LabelRegistry:
    """The owner of every label that a data set has used, including those of withdrawn and erased participants.

    `owners` is stored in the data set, so it holds only digests of labels and owners.
    """

    def __init__(self, owners: Mapping[str, str]) -> None:
        self.owners = dict(owners)

    def is_registered(self, label: str) -> bool:
        return _hash_label(label) in self.owners

    def register_label(self, label: str, participant: Participant | None) -> None:
        """Reserve `label` for `participant`, or for None if its owner is no longer in the study."""
        self.owners.setdefault(_hash_label(label), _hash_participant(participant) if participant else "")

    def choose_labels(self, participants: Sequence[Participant], pinned_labels: Collection[str]) -> dict[str, str]:
        """Return a distinct label for each participant, by code, without registering it.

        A code that is a valid label has priority over codes that are reduced to it. `pinned_labels` have the user's
        files in their directories, so their owners keep them even if their codes were amended.
        """
        pinned_by_owner = {self.owners.get(_hash_label(label)): label for label in sorted(pinned_labels)}
        labels, owners = {}, dict(self.owners)
        for participant in sorted(participants, key=lambda entry: not _is_valid_label(entry.code)):
            code, owner = participant.code, _hash_participant(participant)
            base_label = "sub-" + (re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", code)) or "x")
            candidates = (f"{base_label}+{number}" if number > 1 else base_label for number in count(1))
            labels[code] = pinned_by_owner.get(owner) or next(
                label for label in candidates if owners.get(_hash_label(label), owner) == owner
            )
            owners[_hash_label(labels[code])] = owner
        return labels


def _is_valid_label(code: str) -> bool:
    return code.isascii() and code.isalnum()


def _hash_label(label: str) -> str:
    # Labels that differ only in letter case would share a directory on Windows.
    return _hash_text(label.lower())


def _hash_participant(participant: Participant) -> str:
    # An identity can derive from intake values. The unpublished start time, in microseconds, salts the digest.
    return _hash_text(participant.identity + participant.header.utc)


def _hash_text(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:10]
