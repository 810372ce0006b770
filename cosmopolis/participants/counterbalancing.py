"""Assign counterbalancing rows to participants, and find the rows that were assigned more than once."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from cosmopolis.labels import normalize_label
from cosmopolis.participants.registry import Participant
from cosmopolis.recording.reader import open_recording
from cosmopolis.recording.schema import Header
from cosmopolis.study.loading import Study
from cosmopolis.study.rig import Rig
from cosmopolis.study.schedule import count_rows


class RepeatedRow(NamedTuple):
    source: str
    group: str
    row: int
    codes: tuple[str, ...]


def _holds_row(participant: Participant) -> bool:
    return participant.header.row is not None and not participant.withdrawn and not participant.excluded


def find_free_row(participants: Iterable[Participant], header: Header, study: Study, rig: Rig) -> int:
    """Return the first row of the rig's station that no participant with the source and group of `header` holds.

    The stations take turns in runs of consecutive rows that are balanced for condition.
    """
    run_length = len(study.conditions) if study.settings.schedule.order == "counterbalanced" else 1
    held_rows = {
        participant.header.row
        for participant in participants
        if _holds_row(participant)
        and participant.header.source == header.source
        and normalize_label(participant.header.group) == normalize_label(header.group)
    }
    station_rows = (row for row in count(1) if (row - 1) // run_length % rig.station_count == rig.station - 1)
    return next(row for row in station_rows if row not in held_rows)


def find_repeated_rows(participants: Iterable[Participant]) -> list[RepeatedRow]:
    """Return the rows that several participants hold, unless every row of their study has the same schedule."""
    holders: dict[tuple[str, str, int], list[Participant]] = defaultdict(list)
    for participant in filter(_holds_row, participants):
        holders[participant.header.source, participant.header.group, participant.header.row or 0].append(participant)
    return [
        RepeatedRow(*key, tuple(participant.code for participant in members))
        for key, members in sorted(holders.items())
        if len(members) > 1 and count_rows(open_recording(members[0].paths[0]).study) > 1
    ]


def describe_repeated_rows(repeated_rows: Iterable[RepeatedRow]) -> list[str]:
    """Return one message about all of `repeated_rows`, or none if there are none."""
    descriptions = [
        f"row {row}{f' of group {group}' if group else ''} ({', '.join(codes)})"
        for _, group, row, codes in repeated_rows
    ]
    if not descriptions:
        return []
    return [
        f"Counterbalancing rows are repeated, so the design is less balanced than planned: {'; '.join(descriptions)}. "
        "If the study runs on several PCs, set station and station_count in the rig.toml of each."
    ]
