"""What an operator needs before a sitting: the next code, the fields to fill in, and who is due."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from cosmopolis.errors import Problem, UserError, collect_errors
from cosmopolis.labels import normalize_label
from cosmopolis.participants.codes import clean_code
from cosmopolis.participants.intake import parse_group, parse_intake_value
from cosmopolis.participants.registry import Participant, Registry
from cosmopolis.recording.summary import read_sitting_summary
from cosmopolis.session.enrolment import find_next_sitting, require_unused_code
from cosmopolis.session.status_table import get_participant_state
from cosmopolis.study.rig import Rig
from cosmopolis.study.settings import Settings


def _list_human_participants(registry: Registry) -> list[Participant]:
    return [participant for participant in registry.participants if participant.header.source == "human"]


def suggest_next_code(registry: Registry, rig: Rig) -> str:
    """Return the first free code after the station's latest numbered one. A station's first code has its number."""
    prefix, digits, suffix = f"P{rig.station}-" if rig.station_count > 1 else "P", "00", ""
    for participant in sorted(_list_human_participants(registry), key=lambda participant: participant.header.utc):
        match = re.fullmatch(r"(.*?)([0-9]+)([^0-9]*)", participant.code)
        if match and participant.header.rig.get("station", 1) == rig.station:
            prefix, digits, suffix = match.groups()
    codes = (f"{prefix}{number:0{len(digits)}}{suffix}" for number in count(int(digits) + 1))
    return next(code for code in codes if not registry.list_holders(code) and not registry.is_erased_code(code))


def count_group_members(registry: Registry, settings: Settings) -> dict[str, int]:
    """Return the number of people in each group, without those who withdrew or were excluded."""
    participants = (
        participant
        for participant in _list_human_participants(registry)
        if not participant.withdrawn and not participant.excluded
    )
    counts = Counter(normalize_label(participant.header.group) for participant in participants)
    return {group: counts[normalize_label(group)] for group in settings.groups}


def list_due_sittings(registry: Registry, problems: list[str]) -> Iterator[dict[str, Any]]:
    """Yield each person who has a sitting to resume or to start, latest first. Append unreadable ones to `problems`."""
    for participant in sorted(
        _list_human_participants(registry), key=lambda participant: participant.files[-1].header.utc, reverse=True
    ):
        if participant.withdrawn:
            continue
        try:
            participant.require_all_sittings()
            state = get_participant_state(
                registry.study_directory, participant, read_sitting_summary(participant.paths[-1])
            )
        except UserError as error:
            problems.extend(error.problems)
            continue
        if state != "finished":
            last = participant.sittings[-1]
            yield {
                "participant": participant.code,
                "group": participant.header.group,
                "state": state,
                "sitting": find_next_sitting(participant) if last.finished else last.header.sitting,
                "display": last.header.display,
                "utc": last.header.utc,
            }


def find_enrolment_problems(
    registry: Registry, settings: Settings, code: str, group: str | None, intake: Mapping[str, object]
) -> list[Problem]:
    problems: list[Problem] = []
    with collect_errors(problems, "participant"):
        if matches := registry.list_matches(code := clean_code(code)):
            raise UserError(f"{matches[0].code} already exists. Choose another code for a new participant.")
        require_unused_code(registry, code)
    with collect_errors(problems, "group"):
        parse_group(settings, group)
    for field in settings.intake:
        with collect_errors(problems, f"intake.{field.name}"):
            parse_intake_value(field, intake.get(field.name))
    return problems
