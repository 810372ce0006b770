"""Writing or updating a BIDS motion data set, which may also hold the user's own files, rows and keys."""

import warnings
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cosmopolis.errors import DataWarning, UserError
from cosmopolis.io.exporters.attribution import format_attribution
from cosmopolis.io.exporters.bids_files import DatasetUpdate
from cosmopolis.io.exporters.bids_labels import LabelRegistry
from cosmopolis.io.exporters.bids_participants import write_participants
from cosmopolis.io.exporters.bids_runs import list_run_files
from cosmopolis.io.exporters.bids_sessions import (
    CITY_FILE_PATTERN,
    MOTION_FILE_PATTERN,
    format_city,
    update_scans,
    write_session,
)
from cosmopolis.io.exporters.bids_sidecars import README
from cosmopolis.io.privacy import PrivacyPolicy
from cosmopolis.participants.registry import Participant
from cosmopolis.progress import track_progress

TOP_LEVEL_FILES = ("dataset_description.json", "participants.tsv", "participants.json", "README")
DERIVATIVES_DIRECTORY = "derivatives/cosmopolis"
STATE_FILE = ".cosmopolis.json"
"""Holds the label registry and the digest of the generated README. BIDS tools ignore hidden files."""
SHIFTED_START_TIME = datetime(1920, 1, 1, 12, tzinfo=UTC)
"""The time given to each participant's first sitting. BIDS marks shifted dates by a year before 1926."""
_SIMULATED_SUFFIX = " (simulated participants)"


def is_exported_dataset(root: Path) -> bool:
    """Whether `root` holds a BIDS data set that an export has written to."""
    return (root / STATE_FILE).is_file() or (root / DERIVATIVES_DIRECTORY).is_dir()


def update_dataset(
    dataset: DatasetUpdate,
    participants: Sequence[Participant],
    study_participants: Sequence[Participant],
    policy: PrivacyPolicy,
) -> list[Path]:
    """Write the drafts that make `participants` the only exported subjects. Return the generated files that exist.

    `study_participants` also include those who are withdrawn or of another source, whose labels stay reserved. With
    no `participants`, the data of an earlier export are removed.
    """
    generated_paths = _list_generated_files(dataset.root)
    subjects_with_user_files = _list_subjects_with_user_files(dataset.root, set(generated_paths))
    if subjects_with_user_files and not participants:
        raise UserError(
            f'{dataset.root} is a BIDS data set that also holds other data. Update it with `format="bids"`, or write '
            "the tables to another directory."
        )
    state = dataset.read_json(STATE_FILE)
    registry = LabelRegistry(state.get("label_owners", {}))
    old_rows = dataset.read_tsv("participants.tsv", "participant_id")
    if not state and is_exported_dataset(dataset.root):
        # Without the state file, the column `code` identifies the owners. Release 0.1.0 had no amendments.
        participants_by_code = {entry.files[0].header.participant: entry for entry in study_participants}
        for label, row in old_rows.items():
            if row.get("code"):
                registry.register_label(label, participants_by_code.get(row["code"]))
    exported_labels = {label for label in old_rows if registry.is_registered(label)}
    labels = registry.choose_labels(study_participants, subjects_with_user_files)

    participants_by_label = {}
    for participant in track_progress(participants, "Writing BIDS"):
        label = labels[participant.code]
        for recording, start_time in zip(participant.sittings, _list_start_times(participant, policy), strict=True):
            # A sitting that was killed before its first frame has nothing to export.
            if recording.frames:
                participants_by_label[label] = participant
                registry.register_label(label, participant)
                write_session(dataset, policy.redact_recording(recording), label, start_time)
    for path in generated_paths:
        relative_path = path.relative_to(dataset.root).as_posix()
        if path.name.endswith("_scans.tsv") and not (dataset.draft_root / relative_path).exists():
            update_scans(dataset, relative_path, [])

    removed_labels = exported_labels - participants_by_label.keys()
    for label in sorted(removed_labels & subjects_with_user_files):
        warnings.warn(
            f"{dataset.root / label} is no longer exported, but holds other files, which were kept. If the participant "
            "has withdrawn, delete that directory and its row in participants.tsv.",
            DataWarning,
            stacklevel=2,
        )
    for label in removed_labels - subjects_with_user_files:
        del old_rows[label]
    write_participants(dataset, participants_by_label, old_rows, exported_labels, policy)
    state["label_owners"] = registry.owners
    if participants:
        generated_paths += _write_description(dataset, participants, state)
    dataset.write_json(STATE_FILE, state)
    return generated_paths


def _list_generated_files(root: Path) -> list[Path]:
    """List the subjects' files that an export has written or, for a scans file, added rows to."""
    motion_paths = [
        path for path in root.glob("sub-*/ses-*/motion/*") if MOTION_FILE_PATTERN.fullmatch(f"motion/{path.name}")
    ]
    session_directories = {path.parents[1] for path in motion_paths}
    return [
        *motion_paths,
        *list_run_files(root),
        *(path for directory in session_directories for path in directory.glob("sub-*_ses-*_scans.tsv")),
        *(path for path in root.glob("sourcedata/sub-*/ses-*/*") if CITY_FILE_PATTERN.fullmatch(path.name)),
        *(root.glob("sourcedata/city.json") if is_exported_dataset(root) else ()),
    ]


def _list_subjects_with_user_files(root: Path, generated_paths: Collection[Path]) -> set[str]:
    return {
        directory.name
        for directory in root.glob("sub-*/")
        if any(path not in generated_paths and not path.is_dir() for path in directory.rglob("[!.]*"))
    }


def _list_start_times(participant: Participant, policy: PrivacyPolicy) -> list[datetime | None]:
    """Return each sitting's start time, shifted unless `policy.identifying`. An imported sitting has none."""
    start_times = [
        datetime.fromisoformat(recording.header.utc).astimezone(UTC) if recording.header.utc else None
        for recording in participant.sittings
    ]
    first_time = next(filter(None, start_times), None)
    if policy.identifying or first_time is None:
        return start_times
    return [start_time and SHIFTED_START_TIME + (start_time - first_time) for start_time in start_times]


def _write_description(
    dataset: DatasetUpdate, participants: Sequence[Participant], state: dict[str, Any]
) -> list[Path]:
    """Write the description, the common city and the README, whose digest goes into `state`.

    Returns the existing README if it is unedited.
    """
    study_name = participants[0].sittings[0].settings.name
    is_simulated = any(participant.header.source == "simulated" for participant in participants)
    name = study_name + (_SIMULATED_SUFFIX if is_simulated else "")
    description = {"Name": name, "BIDSVersion": "1.11.1", "DatasetType": "raw"}
    description |= dataset.read_json("dataset_description.json")
    if description["Name"] in (study_name, study_name + _SIMULATED_SUFFIX):
        description["Name"] = name
    software = {"Name": "Cosmopolis", "Version": version("cosmopolis")}
    old_software = description.get("GeneratedBy")
    old_entries: list[Any] = old_software if isinstance(old_software, list) else []
    other_software = [
        entry for entry in old_entries if not (isinstance(entry, dict) and entry.get("Name") == software["Name"])
    ]
    dataset.write_json("dataset_description.json", description | {"GeneratedBy": [software, *other_software]})

    recordings = [recording for participant in participants for recording in participant.sittings]
    cities = {format_city(recording.city) for recording in recordings}
    if len(cities) == 1 and (is_exported_dataset(dataset.root) or not (dataset.root / "sourcedata/city.json").exists()):
        dataset.write_text("sourcedata/city.json", cities.pop())

    readme_paths = [path for path in dataset.root.glob("README*") if path.is_file()]
    unedited_paths = [path for path in readme_paths if sha256(path.read_bytes()).hexdigest() == state.get("readme")]
    if readme_paths == unedited_paths:
        readme = "\n".join(filter(None, [README.format(name=name), format_attribution(recordings)]))
        dataset.write_text("README", readme)
        state["readme"] = sha256(readme.encode()).hexdigest()
    return unedited_paths
