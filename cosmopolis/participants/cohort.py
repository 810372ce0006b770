"""Select the participants of an analysis, and count those who are left out."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cosmopolis.errors import DataWarning, UserError, match_name
from cosmopolis.participants.audit import AuditEntry
from cosmopolis.participants.counterbalancing import RepeatedRow, describe_repeated_rows, find_repeated_rows
from cosmopolis.participants.registry import Participant, Registry, read_registry
from cosmopolis.participants.study_changes import format_codes, group_by_frozen_study
from cosmopolis.recording.reader import connect_for_reading
from cosmopolis.recording.snapshot import read_stored_settings
from cosmopolis.study.loading import Study, StudyLike, find_study_directory, get_settings_document
from cosmopolis.study.settings import Exclusions, Settings

SOURCES = ("human", "imported", "simulated", "all")
EXCLUSION_MODES = ("frozen", "current")


class ParticipantFlow(NamedTuple):
    """Counts of participants. `enrolled` is the sum of `erased`, `withdrawn`, `excluded` and `analysed`."""

    enrolled: int
    erased: int
    withdrawn: int
    excluded: int
    analysed: int
    excluded_trials: int
    """Single trials of analysed participants that a researcher has excluded."""
    amended: int
    rules_changed: int
    """Participants whose frozen exclusion rules differ from those in study.toml."""


@dataclass(frozen=True, eq=False)
class Cohort:
    participants: list[Participant]
    """Those who have not withdrawn. An excluded participant is listed, and has no included attempt."""
    flow: ParticipantFlow
    exclusions: str
    """Which exclusion rules apply: `frozen` or `current`."""
    repeated_rows: list[RepeatedRow]


def select_cohort(study: StudyLike, source: str | None = None, exclusions: str = "frozen") -> Cohort:
    """Return the participants from `source`: by default the real ones, or the simulated ones if there are no others.

    A DataWarning reports ignored files, repeated counterbalancing rows and edited exclusion rules.
    """
    if source is not None:
        source = match_name(source, SOURCES, f"There is no source '{source}'.")
    exclusions = match_name(exclusions, EXCLUSION_MODES, f"`exclusions` cannot be '{exclusions}'.")
    registry = read_registry(find_study_directory(study))
    registry.validate_files()
    registry.report_ignored_files()
    sources = _select_sources(registry, source)
    enrolled = [participant for participant in registry.participants if participant.header.source in sources]
    participants = [participant for participant in enrolled if not participant.withdrawn]
    if not participants:
        raise UserError(
            f"{registry.study_directory} has no {source + ' ' if source else ''}participants"
            f"{' who have not withdrawn' if enrolled else ' yet'}. Add some with `run()` or `import_tracks()`."
        )
    participants, rules_changed_count = apply_exclusion_rules(study, participants, exclusions)
    repeated_rows = find_repeated_rows(participants)
    for message in describe_repeated_rows(repeated_rows):
        warnings.warn(message, DataWarning, stacklevel=2)
    erased_count = len({entry.salt for entry in registry.log.erasures if _is_from_sources(entry, sources)})
    analysed = [participant for participant in participants if not participant.excluded]
    flow = ParticipantFlow(
        enrolled=len(enrolled) + erased_count,
        erased=erased_count,
        withdrawn=len(enrolled) - len(participants),
        excluded=len(participants) - len(analysed),
        analysed=len(analysed),
        excluded_trials=sum(len(participant.excluded_trials) for participant in analysed),
        amended=sum(bool(participant.list_active_entries("amend")) for participant in participants),
        rules_changed=rules_changed_count,
    )
    return Cohort(participants, flow, exclusions, repeated_rows)


def _select_sources(registry: Registry, source: str | None) -> set[str]:
    if source is not None:
        return set(SOURCES) if source == "all" else {source}
    present = {participant.header.source for participant in registry.participants if not participant.withdrawn}
    return {"simulated"} if present == {"simulated"} else {"human", "imported"}


def _is_from_sources(erasure: AuditEntry, sources: set[str]) -> bool:
    """An erasure does not record whether a real participant was run or imported, so it counts for both sources."""
    return "simulated" in sources if erasure.simulated else bool(sources - {"simulated"})


def apply_exclusion_rules(
    study: StudyLike, participants: Sequence[Participant], exclusions: str
) -> tuple[list[Participant], int]:
    """Return `participants` with the rules that `exclusions` selects, and how many have other frozen rules."""
    use_current = match_name(exclusions, EXCLUSION_MODES, f"`exclusions` cannot be '{exclusions}'.") == "current"
    try:
        rules = _read_current_rules(study)
    except UserError:
        if use_current:
            raise
        return list(participants), 0  # Recordings can be analysed without a valid study.toml.
    codes, changed_keys = [], set()
    for frozen, members in group_by_frozen_study(participants):
        if keys := {key for key, value in frozen.settings.exclusions if value != getattr(rules, key)}:
            codes += [participant.code for participant in members]
            changed_keys |= keys
    if codes:
        consequence = (
            "The current rules are applied to everybody."
            if use_current
            else 'The frozen rules are applied; `exclusions="current"` applies those in study.toml.'
        )
        warnings.warn(
            f"[exclusions] in study.toml differs in {', '.join(sorted(changed_keys))} from the rules frozen in the "
            f"recordings of {format_codes(codes)}. {consequence}",
            DataWarning,
            stacklevel=3,
        )
    return [
        replace(participant, current_exclusions=rules if use_current else None) for participant in participants
    ], len(codes)


def _read_current_rules(study: StudyLike) -> Exclusions:
    if isinstance(study, Study):
        return study.settings.exclusions
    return get_settings_document(study).validate_as(Settings, keys=("exclusions",)).exclusions


def has_gaze_settings(participants: Iterable[Participant]) -> bool:
    """Return whether any of their stored studies has `[gaze]`. One recording of each version is read."""
    paths = {file.study_digest: file.path for participant in participants for file in participant.files}
    for path in paths.values():
        with connect_for_reading(path) as database:
            if read_stored_settings(database).gaze:
                return True
    return False
