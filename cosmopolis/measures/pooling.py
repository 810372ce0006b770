"""Warn when an analysis pools recordings that differ in source, display, steering or study version."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cosmopolis.errors import DataWarning
from cosmopolis.measures.walk import Walk
from cosmopolis.participants.registry import Participant
from cosmopolis.participants.study_changes import format_codes, serialize_design
from cosmopolis.study.settings import Settings
from cosmopolis.world.city import City


class Setup(NamedTuple):
    """The conditions under which one sitting was recorded. `display` and `steering` are empty for an import."""

    participant: str
    source: str
    display: str
    steering: str
    study_version: str
    settings: Settings
    city: City


_PLURALS = {
    "source": "sources",
    "display": "displays",
    "steering": "kinds of steering",
    "study_version": "versions of the study",
}


def find_reference(participants: Sequence[Participant], walks: Iterable[Walk]) -> Participant:
    """Return the first participant with an included walk, whose frozen study supplies the priors and the seed."""
    included_codes = {walk.participant for walk in walks if walk.included}
    return next((participant for participant in participants if participant.code in included_codes), participants[0])


def list_setups(participant: Participant) -> list[Setup]:
    source, setups = participant.header.source, []
    for sitting in participant.sittings:
        display, steering = ("", "") if source == "imported" else (sitting.header.display, sitting.settings.steering)
        setups.append(
            Setup(participant.code, source, display, steering, sitting.study_version, sitting.settings, sitting.city)
        )
    return setups


def describe_pooling(setups: Sequence[Setup]) -> list[str]:
    """Return a message for each column of _PLURALS in which `setups` differ."""
    messages = []
    for column, plural in _PLURALS.items():
        codes_by_value: dict[str, dict[str, None]] = defaultdict(dict)
        for setup in setups:
            if value := getattr(setup, column):
                codes_by_value[value][setup.participant] = None
        if len(codes_by_value) > 1:
            values = "; ".join(f"{value} ({format_codes(list(codes))})" for value, codes in codes_by_value.items())
            messages.append(f"This pools different {plural}: {values}. The column '{column}' tells them apart.")
            if column == "study_version":
                # No key differs if the only edit was to the exclusion rules, and the current ones have replaced them.
                messages[-1] += f" They differ in: {', '.join(_list_differing_keys(setups)) or 'exclusions'}."
    return messages


def _list_differing_keys(setups: Sequence[Setup]) -> list[str]:
    """Return the top-level keys of study.toml whose values differ between `setups`."""
    setups_by_version = {setup.study_version: setup for setup in setups}
    designs = [serialize_design(setup.settings, setup.city) for setup in setups_by_version.values()]
    return [key for key in Settings.model_fields if len({design[key] for design in designs}) > 1]


def warn_of_pooling(participants: Iterable[Participant]) -> None:
    for message in describe_pooling([setup for participant in participants for setup in list_setups(participant)]):
        warnings.warn(message, DataWarning, stacklevel=2)
