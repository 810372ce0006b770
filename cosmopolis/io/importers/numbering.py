"""Which of a participant's tracks are new, and the sitting and trial number that each gets."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from cosmopolis.errors import UserError
from cosmopolis.io.importers.external_track import ExternalTrack
from cosmopolis.io.importers.import_log import ImportLog
from cosmopolis.labels import normalize_label
from cosmopolis.recording.schema import Header

type Source = dict[str, Any]
"""The result of `ExternalTrack.describe_source`, which may lack any key but `file`, `as` and `fingerprint`."""


class NumberedTrack(NamedTuple):
    track: ExternalTrack
    sitting: int
    number: int


def select_new_tracks(tracks: Sequence[ExternalTrack], stored_sources: Sequence[Source]) -> list[ExternalTrack]:
    """Return the tracks that are not stored. One that differs from the stored track of its trial is an error."""
    sources_by_trial: dict[tuple[object, ...], list[Source]] = defaultdict(list)
    for source in stored_sources:
        sources_by_trial[_make_trial_key(source)].append(source)
    stored_fingerprints = {source["fingerprint"] for source in stored_sources}
    new_tracks = []
    for track in tracks:
        if track.trial is None and track.fingerprint in stored_fingerprints:
            continue
        sources = sources_by_trial[_make_trial_key(track.describe_source())]
        matches = [
            source
            for source in sources
            if (track.sitting is None or source["as"][0] in (None, track.sitting))
            and (not track.block or normalize_label(source.get("block", "")) in ("", normalize_label(track.block)))
        ]
        if not matches:
            new_tracks.append(track)
            sources.append(track.describe_source())
        elif all(source["fingerprint"] != track.fingerprint for source in matches):
            raise UserError(
                f"{track} differs from the trial of that {'name' if track.trial is None else 'number'} from "
                f"{matches[0]['file']}. If it is another trial, give it its own number or 'sitting'; if it is another "
                "person's, give them another code. To replace an import, first erase the participant with "
                "`withdraw(erase=True)`, then `withdraw(undo=True)`."
            )
    return new_tracks


def _make_trial_key(source: Source) -> tuple[object, ...]:
    number = source["as"][1]
    name = normalize_label(source["label"] or source["file"]) if number is None else ""
    return number, name, source.get("occurrence", 0)


def _sort_named_tracks(tracks: list[ExternalTrack]) -> list[ExternalTrack]:
    """Keep the order of appearance, unless every name ends in `Trial N`. A shell lists Trial 10 before Trial 2."""
    matches = [match for track in tracks if (match := re.fullmatch(r"(?i)(.*)trial +(\d{1,9})", track.trial_label))]
    if len(matches) < len(tracks) or len({match[0] for match in matches}) < len(tracks):
        return tracks
    prefixes = [match[1] for match in matches]
    keys = [(prefixes.index(match[1]), int(match[2])) for match in matches]
    return [tracks[index] for index in sorted(range(len(tracks)), key=keys.__getitem__)]


def number_tracks(
    tracks: Sequence[ExternalTrack], stored_headers: Sequence[Header], log: ImportLog
) -> list[NumberedTrack]:
    """Return one participant's new `tracks` in order of sitting and trial.

    Tracks without a sitting go into a new one. Numbers that start again in a later sitting, block or run of the
    logger get an offset that makes them unique. Tracks without a number are counted in order of appearance.
    """
    stored_sittings = {header.sitting for header in stored_headers}
    used_numbers = {source["trial"] for header in stored_headers for source in header.origin["tracks"]}
    next_sitting = max([0, *stored_sittings, *(track.sitting or 0 for track in tracks)]) + 1
    series: dict[tuple[int, tuple[str, int] | None], list[ExternalTrack]] = defaultdict(list)
    for track in tracks:
        if track.sitting in stored_sittings:
            raise UserError(
                f"{track} is new, but sitting {track.sitting} has been imported, and a recording is never changed. "
                "Erase the participant with `withdraw(erase=True)`, allow a new import with `withdraw(undo=True)`, "
                "and import all their files together."
            )
        series_key = None if track.trial is None else (normalize_label(track.block), track.occurrence)
        series[track.sitting or next_sitting, series_key].append(track)
    numbered_tracks = []
    for sitting, series_key in sorted(series, key=lambda key: (key[0], key[1] is None)):
        members = series[sitting, series_key] if series_key else _sort_named_tracks(series[sitting, None])
        numbers = [index if track.trial is None else track.trial for index, track in enumerate(members, 1)]
        offset = 0
        if series_key is None:
            offset = max(used_numbers, default=0)
        elif used_numbers.intersection(numbers):
            offset = max(used_numbers) + 1 - min(numbers)
            log.add_warning(
                "Trial numbers start again in a later sitting, block or run, so they were increased to continue the "
                "count."
            )
        used_numbers.update(number + offset for number in numbers)
        numbered_tracks += [
            NumberedTrack(track, sitting, n + offset) for track, n in zip(members, numbers, strict=True)
        ]
    return sorted(numbered_tracks, key=lambda entry: (entry.sitting, entry.number))
