"""Reading the files of one import: reader, identities, units, trials and validation, in that order."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cosmopolis.errors import UserError
from cosmopolis.io.importers.external_track import ExternalTrack
from cosmopolis.io.importers.file_names import TrackFile, list_track_files
from cosmopolis.io.importers.identities import assign_participants
from cosmopolis.io.importers.import_log import ImportLog
from cosmopolis.io.importers.options import ImportOptions
from cosmopolis.io.importers.readers.registry import read_file
from cosmopolis.io.importers.sample_units import read_samples
from cosmopolis.io.importers.sheets import MAX_ROWS, Sheet
from cosmopolis.io.importers.track_phases import select_reproduction_rows
from cosmopolis.io.importers.trial_splitting import split_trials
from cosmopolis.labels import normalize_label
from cosmopolis.progress import track_progress
from cosmopolis.study.blocks import MAX_TRIALS

MAX_PARTICIPANTS = 5000
_SUMMARY_TITLE = re.compile(r"(?i)(total|sum|mean|average|median|min|max):?")


@dataclass
class FileContents:
    track_groups: list[list[ExternalTrack]] = field(default_factory=list)
    """The tracks of each participant code, with validated clocks."""
    descriptions: list[dict[str, str | float]] = field(default_factory=list)
    """How each sheet was read: its file, format, time, east, north, scale and rows."""


def read_track_files(paths: Sequence[Path], options: ImportOptions, log: ImportLog) -> FileContents:
    contents, row_count = FileContents(), 0
    tracks_by_code: dict[str, list[ExternalTrack]] = defaultdict(list)
    for file in track_progress(list(list_track_files(paths, options.name_pattern)), "Reading"):
        for track in _read_tracks(file, options, log, contents):
            tracks = tracks_by_code[normalize_label(track.participant)]
            tracks.append(track)
            row_count += len(track.samples.time)
            if len(tracks) > MAX_TRIALS:
                raise UserError(f"{track}: a participant can have at most {MAX_TRIALS} trials.")
            if row_count > MAX_ROWS or len(tracks_by_code) > MAX_PARTICIPANTS:
                raise UserError(
                    f"One import takes at most {MAX_ROWS:,} rows and {MAX_PARTICIPANTS:,} participants. Make several."
                )
    if not tracks_by_code:
        raise UserError(" ".join(["There is no track in these files.", *log.list_messages()]))
    contents.track_groups = list(map(_count_repeated_names, tracks_by_code.values()))
    return contents


def _read_tracks(
    file: TrackFile, options: ImportOptions, log: ImportLog, contents: FileContents
) -> Iterator[ExternalTrack]:
    if file.path.stat().st_size == 0:
        log.add_warning("{} is empty, so it is passed over.", file.path.name)
        return
    reader, sheets = read_file(file.path, options, log)
    sheets = [_drop_summary_rows(sheet, log).add_constants(options.values | file.fields) for sheet in sheets]
    for sheet in sheets:
        if not len(sheet.lines):
            log.add_warning("There are no rows for {}, so it is passed over.", _describe_sheet(sheet))
    for sheet in assign_participants([sheet for sheet in sheets if len(sheet.lines)], file.stem, log):
        sheet = select_reproduction_rows(sheet, log) if "phase" in sheet else sheet
        samples = read_samples(sheet, log)
        description = {"file": str(sheet.table.path), "format": reader.description, **samples.description}
        contents.descriptions.append(description | {"rows": len(sheet.lines)})
        yield from split_trials(sheet, samples, log)


def _drop_summary_rows(sheet: Sheet, log: ImportLog) -> Sheet:
    """Remove the rows that a spreadsheet's user added under the samples, with a word such as Total for the time."""
    row_count = len(sheet.lines)
    while "time" in sheet and row_count and _SUMMARY_TITLE.fullmatch(sheet.columns["time"][row_count - 1].as_py()):
        row_count -= 1
        log.add_warning("The summary row at {} is passed over.", f"line {sheet.lines[row_count]} of {sheet.name}")
    return sheet.filter_rows(np.arange(len(sheet.lines)) < row_count)


def _describe_sheet(sheet: Sheet) -> str:
    constants = sheet.layout.constants
    if {"trial", "participant"} <= constants.keys():
        return f"trial {constants['trial']} of {constants['participant']} ({sheet.name})"
    return f"{sheet.name} {sheet.table.sheet_name}".strip()


def _count_repeated_names(tracks: list[ExternalTrack]) -> list[ExternalTrack]:
    """Set the occurrence of each unnumbered track. A second copy of a track gets that of the first."""
    counts, occurrences = Counter[tuple[object, ...]](), dict[tuple[object, ...], int]()
    counted_tracks = []
    for track in tracks:
        if track.trial is None:
            key = track.sitting, normalize_label(track.block), normalize_label(track.trial_label or track.file)
            if (identity := (*key, track.occurrence, track.fingerprint)) not in occurrences:
                occurrences[identity] = counts[key]
                counts[key] += 1
            track = replace(track, occurrence=occurrences[identity])
        counted_tracks.append(track)
    return counted_tracks
