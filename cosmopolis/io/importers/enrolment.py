"""Decide which imported tracks are new, to which participant they belong, and which sittings they form."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple
from uuid import uuid5

from cosmopolis.atomic_write import create_draft_directory, publish_drafts
from cosmopolis.errors import UserError
from cosmopolis.io.importers.conversion import ImportedTrial, write_sitting
from cosmopolis.io.importers.external_track import ExternalTrack
from cosmopolis.io.importers.import_log import ImportLog
from cosmopolis.io.importers.numbering import number_tracks, select_new_tracks
from cosmopolis.io.importers.options import ImportOptions
from cosmopolis.io.importers.trial_planning import TrialPlanner, match_study_name
from cosmopolis.labels import normalize_label
from cosmopolis.participants.identity import get_track_token
from cosmopolis.participants.locks import lock_enrolment, lock_participant
from cosmopolis.participants.registry import Participant, Registry
from cosmopolis.progress import track_progress
from cosmopolis.recording.schema import IDENTITY_NAMESPACE, Header
from cosmopolis.study.loading import Study


class ImportedSitting(NamedTuple):
    header: Header
    trials: list[ImportedTrial]


def plan_sittings(
    registry: Registry,
    study: Study,
    track_groups: Iterable[list[ExternalTrack]],
    options: ImportOptions,
    log: ImportLog,
) -> list[ImportedSitting]:
    """Return the recordings to create. `track_groups` has the tracks of each code in the files."""
    tracks_by_owner: dict[Participant | str, list[ExternalTrack]] = defaultdict(list)
    blocked_codes = []
    for tracks in track_groups:
        code, participant = tracks[0].participant, _find_owner(registry, tracks)
        if _is_blocked(registry, participant, tracks):
            blocked_codes.append(code)
            continue
        registry.validate_files(participant.code if participant else code)
        registry.require_no_placeholder(participant.code if participant else code)
        tracks_by_owner[participant or code] += tracks
    if blocked_codes:
        log.add_warning(
            f"The tracks of {', '.join(blocked_codes)} were not imported, because each has withdrawn or was erased. "
            f"To import one again: `withdraw({str(study.directory)!r}, participant={blocked_codes[0]!r}, undo=True)`.",
        )
    spellings = {
        normalize_label(participant.header.group): participant.header.group for participant in registry.participants
    }
    planner = TrialPlanner(study, options.factors, log)
    sittings = [
        ImportedSitting(
            replace(header, group=spellings.setdefault(normalize_label(header.group), header.group)), trials
        )
        for owner, tracks in tracks_by_owner.items()
        for header, trials in _plan_participant(
            study, planner, tracks, None if isinstance(owner, str) else owner, options, log
        )
    ]
    if count := planner.missing_condition_count:
        default = "that of the study's own plan" if study.settings.maze else "one with landmarks throughout"
        log.add_warning(f"Trials without a condition ({count}) are taken as {default}. Give a column 'condition'.")
    return sittings


def _list_stored_tracks(participant: Participant) -> list[dict[str, Any]]:
    return [entry for file in participant.files for entry in file.header.origin.get("tracks", ())]


def _find_owner(registry: Registry, tracks: Sequence[ExternalTrack]) -> Participant | None:
    """Return the participant of `tracks`. A table may still have a code that was amended after an earlier import."""
    code, fingerprints = tracks[0].participant, {track.fingerprint for track in tracks}
    for participant in registry.list_holders(code):
        if any(entry["fingerprint"] in fingerprints for entry in _list_stored_tracks(participant)):
            return participant
    return next(iter(registry.list_matches(code)), None)


def _is_blocked(registry: Registry, participant: Participant | None, tracks: Sequence[ExternalTrack]) -> bool:
    code = tracks[0].participant
    if participant is None:
        return any(entry.matches_code(code) for entry in registry.log.blocking_entries)
    tokens = (get_track_token(code, track.fingerprint) for track in tracks)
    return participant.withdrawn or (registry.is_erased_code(code) and registry.log.is_erased(tokens))


def _plan_participant(
    study: Study,
    planner: TrialPlanner,
    tracks: Sequence[ExternalTrack],
    participant: Participant | None,
    options: ImportOptions,
    log: ImportLog,
) -> Iterator[ImportedSitting]:
    code = participant.code if participant else tracks[0].participant
    if participant and participant.header.source != "imported":
        raise UserError(f"{tracks[0]}: {code} has been run in this study. Give the imported participant another code.")
    stored_headers = (
        [file.header for file in participant.files if file.path in participant.paths] if participant else []
    )
    new_tracks = select_new_tracks(tracks, _list_stored_tracks(participant) if participant else [])
    group = _parse_group(study, tracks, participant)
    numbered_tracks = number_tracks(new_tracks, stored_headers, log)
    planned_trials = planner.plan_trials([(track, number) for track, _, number in numbered_tracks], group)
    sittings: dict[int, list[ImportedTrial]] = defaultdict(list)
    for (track, sitting, _), trial in zip(numbered_tracks, planned_trials, strict=True):
        sittings[sitting].append(ImportedTrial(track, replace(trial, sitting=sitting)))
    # Equal for imports of one table on several PCs, and different for two people who have the same code.
    first_track = min(tracks, key=lambda track: (track.sitting or 0, track.trial or 0))
    identity = str(uuid5(IDENTITY_NAMESPACE, get_track_token(code, first_track.fingerprint)))
    numbers = [*sittings, *(header.sitting for header in stored_headers)]
    for number, trials in sorted(sittings.items()):
        header = Header(
            participant=code,
            source="imported",
            sitting=number,
            utc="",
            follows=max((other for other in numbers if other < number), default=None),
            group=group,
            software={"cosmopolis": version("cosmopolis")},
            origin=options.model_dump(mode="json", exclude={"values", "name_pattern"}, exclude_none=True),
            identity=participant.header.identity if participant else identity,
        )
        yield ImportedSitting(header, trials)


def _parse_group(study: Study, tracks: Sequence[ExternalTrack], participant: Participant | None) -> str:
    group = participant.header.group if participant else next((track.group for track in tracks if track.group), "")
    # The table still has the group that an amendment has corrected.
    accepted_groups = {"", group, *(file.header.group for file in (participant.files if participant else ()))}
    accepted_keys = set(map(normalize_label, accepted_groups))
    for track in tracks:
        if normalize_label(track.group) not in accepted_keys:
            raise UserError(f"{track} has the group '{track.group}', but the participant's is '{group}'.")
    try:
        return match_study_name("group", group, study.settings.groups) if group and study.settings.groups else group
    except UserError as error:
        raise UserError(f"{tracks[0]}: {error}") from None


def store_sittings(registry: Registry, study: Study, sittings: Sequence[ImportedSitting]) -> None:
    """Create all of the recordings, or none."""
    paths = [registry.choose_recording_path(header) for header, _ in sittings]
    with create_draft_directory(study.directory / "participants") as draft_directory:
        for (header, trials), path in zip(track_progress(sittings, "Writing"), paths, strict=True):
            write_sitting(draft_directory / path.name, header, study, trials)
        with lock_enrolment(study.directory):
            for (header, _), path in zip(sittings, paths, strict=True):
                with lock_participant(study.directory, header.participant):
                    if path.exists():
                        raise UserError(f"{path} was created during the import, so nothing was imported. Import again.")
            publish_drafts({draft_directory / path.name: path for path in paths}, draft_directory)
