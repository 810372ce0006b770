"""One trial of an imported file, in metres, seconds and degrees."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

from cosmopolis.io.importers.options import LABEL_COLUMNS
from cosmopolis.labels import normalize_label
from cosmopolis.recording.attempts import Track
from cosmopolis.world.city import Point


class TrackFaults(NamedTuple):
    """What the validation found. The first four count samples whose positions were made missing."""

    low_likelihood: int = 0
    absent_rows: int = 0
    dropouts: int = 0
    spikes: int = 0
    repeated_times: int = 0
    abrupt_steps: int = 0
    """The steps that are too fast for the track, but were kept because the track does not return."""


@dataclass(frozen=True, eq=False)
class ExternalTrack:
    """A missing label is an empty string."""

    file: str
    participant: str
    trial: int | None
    """None if the file has a name for the trial, or nothing."""
    trial_label: str
    sitting: int | None
    block: str
    route: str
    condition: str
    group: str
    goal: str
    goal_point: Point | None
    samples: Track
    """With the file's timestamps, in seconds."""
    extra_labels: dict[str, str] = field(default_factory=dict)
    """The values of `ImportOptions.extra_columns` that are not empty."""
    occurrence: int = 0
    """The number of earlier tracks that have the same participant, sitting, block and trial."""
    fingerprint: str = ""
    faults: TrackFaults = field(default_factory=TrackFaults)

    def __str__(self) -> str:
        return f"{self.file}: {self.describe_trial()}"

    def describe_trial(self) -> str:
        if self.trial is None:
            return f"trial '{self.trial_label or self.file}' of {self.participant}"
        return f"trial {self.trial} of {self.participant}"

    @property
    def first_position(self) -> Point | None:
        index = int(np.argmax(np.isfinite(self.samples.x)))
        x, y = float(self.samples.x[index]), float(self.samples.y[index])
        return None if np.isnan(x) else (x, y)

    def describe_source(self) -> dict[str, Any]:
        """Return the entry that the recording keeps, by which a later import recognises the track."""
        return {
            "file": self.file,
            "as": [self.sitting, self.trial],
            "label": self.trial_label,
            "block": self.block,
            "occurrence": self.occurrence,
            "fingerprint": self.fingerprint,
            "faults": {name: count for name, count in self.faults._asdict().items() if count},
        }

    def compute_fingerprint(self) -> str:
        """Return a hash of the labels and samples that is independent of the file's format.

        It is computed before validation, so that a later version recognises the track whatever its rules are.
        """
        labels = [normalize_label(getattr(self, name)) for name in LABEL_COLUMNS]
        values = np.round(np.concatenate([*self.samples, self.goal_point or ()]), 6) + 0.0
        values[np.isnan(values)] = np.inf
        return sha256(repr(labels).encode() + values.tobytes()).hexdigest()[:16]
