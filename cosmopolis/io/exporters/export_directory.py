"""Replacing the contents of an export's output directory, so that no data of an earlier export remain."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from logging import getLogger
from pathlib import Path

import pandas as pd

from cosmopolis.atomic_write import (
    create_draft_directory,
    publish_drafts,
    remove_abandoned_drafts,
    remove_empty_directories,
    validate_output_paths,
)
from cosmopolis.errors import DataWarning, UserError, match_name
from cosmopolis.io.exporters import bids
from cosmopolis.io.exporters.attribution import list_attribution_paths, write_attribution
from cosmopolis.io.exporters.bids_files import DatasetUpdate
from cosmopolis.io.exporters.table_export import (
    DICTIONARY_FILE,
    EXPORTED_TABLES,
    GAZE_TABLES,
    TABLE_FORMATS,
    export_tables,
    is_exported_table,
    list_table_paths,
)
from cosmopolis.io.privacy import PrivacyPolicy
from cosmopolis.participants.registry import Participant, list_participants

EXPORT_FORMATS = (*TABLE_FORMATS, "bids")
BIDS_TABLES = ("trials", "decisions", "scores", "answers", "tasks", "fixations", "dwell", "audit")


@dataclass(frozen=True)
class ExportRequest:
    output_directory: Path
    format: str
    table_names: Sequence[str]
    overwrite: bool


def resolve_export_request(
    output_directory: Path,
    export_format: str,
    table_names: str | Sequence[str],
    overwrite: bool,
    task_tables: Sequence[str],
    has_gaze: bool,
) -> ExportRequest:
    """Normalize the names of the format and tables, and fill in the default tables. Raise UserError if unknown."""
    export_format = match_name(export_format, EXPORT_FORMATS, f"There is no format '{export_format}'.")
    names = [
        match_name(name, (*EXPORTED_TABLES, *task_tables), f"There is no table '{name}'.")
        for name in ([table_names] if isinstance(table_names, str) else table_names)
    ]
    if export_format == "bids" and names:
        raise UserError("A BIDS data set is always written whole: omit `tables`.")
    default_names = [*(BIDS_TABLES if export_format == "bids" else EXPORTED_TABLES), *task_tables]
    default_names = [name for name in default_names if has_gaze or name not in GAZE_TABLES]
    return ExportRequest(output_directory, export_format, list(dict.fromkeys(names or default_names)), overwrite)


def prepare_output_directory(request: ExportRequest) -> None:
    """Delete the drafts of killed exports, and raise UserError early if a file may not be replaced."""
    remove_abandoned_drafts(request.output_directory)
    table_files = [*(f"{name}.{request.format}" for name in request.table_names), DICTIONARY_FILE]
    file_names = bids.TOP_LEVEL_FILES if request.format == "bids" else table_files
    validate_output_paths((request.output_directory / name for name in file_names), request.overwrite)


def write_export(
    request: ExportRequest,
    measured_tables: Mapping[str, pd.DataFrame],
    participants: Sequence[Participant],
    study_directory: Path,
    policy: PrivacyPolicy,
) -> list[Path]:
    """Write an export of `participants`, delete what it does not replace of earlier ones, and return the new files."""
    output_directory, is_bids = request.output_directory, request.format == "bids"
    recordings = [recording for participant in participants for recording in participant.sittings]
    old_tables = list_table_paths(output_directory) + list_table_paths(output_directory / bids.DERIVATIVES_DIRECTORY)
    generated_paths = [path for path in old_tables if is_exported_table(path)]
    generated_paths += list_attribution_paths([output_directory, output_directory / bids.DERIVATIVES_DIRECTORY])
    with create_draft_directory(output_directory) as draft_directory:
        if is_bids or bids.is_exported_dataset(output_directory):
            dataset = DatasetUpdate(output_directory, draft_directory)
            study_participants = list_participants(study_directory)
            generated_paths += bids.update_dataset(dataset, participants if is_bids else (), study_participants, policy)
        table_directory = draft_directory / bids.DERIVATIVES_DIRECTORY if is_bids else draft_directory
        table_format = "csv" if is_bids else request.format
        export_tables(request.table_names, measured_tables, recordings, policy, table_format, table_directory)
        write_attribution(recordings, table_directory)
        moves = {
            path: output_directory / path.relative_to(draft_directory)
            for path in sorted(draft_directory.rglob("*"))
            if path.is_file()
        }
        stale_paths = sorted(set(generated_paths) - set(moves.values()))
        validate_output_paths([*moves.values(), *stale_paths], request.overwrite)
        publish_drafts(moves, draft_directory, stale_paths)
    # Reverse order puts each directory before its parent.
    stale_directories = {parent for path in stale_paths for parent in path.relative_to(output_directory).parents}
    remove_empty_directories(output_directory / directory for directory in sorted(stale_directories, reverse=True))
    if stale_paths:
        names = ", ".join(path.name for path in stale_paths[:3]) + (", ..." if len(stale_paths) > 3 else "")
        getLogger(__name__).info("Deleted the remaining files of the earlier export (%d): %s", len(stale_paths), names)
    for path in sorted(set(old_tables) - set(generated_paths) - set(moves.values())):
        warnings.warn(
            f"{path} was not written by an export, or was saved again by another program, so it was kept. If it "
            "holds data of a participant who has withdrawn, delete it.",
            DataWarning,
            stacklevel=2,
        )
    return list(moves.values())
