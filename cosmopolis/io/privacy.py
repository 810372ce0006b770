"""Which intake values, event details and error texts may appear in exports and reports."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from cosmopolis.errors import UserError
from cosmopolis.recording.reader import Recording
from cosmopolis.recording.schema import Event
from cosmopolis.study.loading import Study, StudyLike, get_settings_document
from cosmopolis.study.phase_settings import IntakeField
from cosmopolis.study.settings import Settings

MAX_SHARED_AGE = 89
"""In years. BIDS caps ages at this value, because higher ones can identify a participant."""
DEMOGRAPHIC_FIELDS = ("sex", "gender", "handedness")
_IDENTIFYING_KEYS = frozenset({"utc", "devices", "rig", "software"})
_ERROR_KEYS = frozenset({"reason", "error", "message"})
_SENSITIVE_KEYS = _IDENTIFYING_KEYS | _ERROR_KEYS
_REASON_CATEGORY_PATTERN = re.compile(r"([A-Za-z_ -]+)(?:\Z|: | \()")


@dataclasses.dataclass(frozen=True)
class PrivacyPolicy:
    identifying: bool = False
    """Whether typed text, operator notes, real dates and unshared intake fields are included."""
    share_overrides: Mapping[str, bool] = dataclasses.field(default_factory=dict)
    """The `share` key of each intake field in the current study.toml, by lower-case name."""

    def is_shared(self, field: IntakeField) -> bool:
        """Whether individual values of `field` may be published, in BIDS or a report."""
        name = field.name.lower()
        return field.is_age or name in DEMOGRAPHIC_FIELDS or self.share_overrides.get(name, field.share)

    def is_exported(self, field: IntakeField) -> bool:
        """Whether `field` is written to CSV and Parquet tables, which omit only unshared free text."""
        return self.identifying or field.kind == "number" or bool(field.options) or self.is_shared(field)

    def redact_recording(self, recording: Recording) -> Recording:
        """Return `recording` without error texts and, unless `identifying`, without notes, dates and rig details."""
        events = (event for event in recording.events if self.identifying or event.event != "note")
        return dataclasses.replace(
            recording,
            events=tuple(
                event if _SENSITIVE_KEYS.isdisjoint(event.details) else self._redact_event(event) for event in events
            ),
        )

    def _redact_event(self, event: Event) -> Event:
        details = {
            key: redact_reason(value) if key in _ERROR_KEYS and isinstance(value, str) else value
            for key, value in event.details.items()
            if self.identifying or key not in _IDENTIFYING_KEYS
        }
        return event._replace(details=details)


def load_privacy_policy(study: StudyLike, identifying: bool = False) -> PrivacyPolicy:
    """Read the `share` keys from the current study.toml, so that they can be changed after recording."""
    # Recordings can be exported without a valid study.toml. Their stored `share` keys then apply.
    with suppress(UserError):
        if isinstance(study, Study):
            settings = study.settings
        else:
            settings = get_settings_document(study).validate_as(Settings, keys=("intake",))
        return PrivacyPolicy(identifying, {field.name.lower(): field.share for field in settings.intake})
    return PrivacyPolicy(identifying)


def list_intake_fields(settings_versions: Iterable[Settings]) -> Sequence[IntakeField]:
    """List the distinct intake field definitions. A name repeats if its definition differs between versions."""
    return list(dict.fromkeys(field for settings in settings_versions for field in settings.intake))


def redact_reason(reason: str) -> str:
    """Reduce `reason` to its leading category, because the text of an exception may contain paths and user names.

    "error: OSError: /home/ann/x" becomes "error", and so does a text that has no category.
    """
    match = _REASON_CATEGORY_PATTERN.match(reason)
    return match[1] if match else reason and "error"


def cap_age(value: Any) -> float | None:
    """Return an age in years, at most MAX_SHARED_AGE, or None if `value` is not a number."""
    try:
        age = float(value)
    except TypeError, ValueError:
        return None
    return min(age, MAX_SHARED_AGE) if age >= 0 else None
