"""Compare a study's files with the versions that are frozen in its recordings."""

from collections import defaultdict
from collections.abc import Sequence

from cosmopolis.participants.registry import Participant
from cosmopolis.recording.city_json import encode_city
from cosmopolis.recording.reader import open_recording
from cosmopolis.study.loading import Study
from cosmopolis.study.settings import Settings
from cosmopolis.world.city import City

MAX_CODES_LISTED = 3


def format_codes(codes: Sequence[str]) -> str:
    omitted_count = len(codes) - MAX_CODES_LISTED
    return ", ".join(codes[:MAX_CODES_LISTED]) + (f" and {omitted_count} more" if omitted_count > 0 else "")


def serialize_design(settings: Settings, city: City) -> dict[str, str]:
    """Return a comparable value for each top-level key of study.toml. The order of routes and conditions counts."""
    return {key: encode_city(city) if key == "city" else repr(value) for key, value in settings}


def group_by_frozen_study(participants: Sequence[Participant]) -> list[tuple[Study, list[Participant]]]:
    """Return each distinct frozen study with its participants. One recording of each is opened in full."""
    groups: dict[str, list[Participant]] = defaultdict(list)
    for participant in participants:
        groups[participant.files[0].study_digest].append(participant)
    return [(open_recording(members[0].paths[0]).study, members) for members in groups.values()]


def list_changes(frozen: Study, current: Study) -> list[str]:
    """Return the keys of study.toml, the routes and the asset files that differ between two versions of a study."""
    old_values, new_values = (serialize_design(study.settings, study.city) for study in (frozen, current))
    changes = [key for key in new_values if old_values[key] != new_values[key]]
    if "routes" in changes:
        old_paths, new_paths = (
            {name: [study.city.names[node] for node in route.path] for name, route in study.routes.items()}
            for study in (frozen, current)
        )
        if names := [name for name in old_paths | new_paths if old_paths.get(name) != new_paths.get(name)]:
            changes[changes.index("routes")] = f"routes ({', '.join(names)})"
    return changes + [
        name
        for name, content in current.files.items()
        if not name.endswith(".toml") and frozen.files.get(name, content) != content
    ]


def select_relevant_participants(participants: Sequence[Participant]) -> list[Participant]:
    """Omit withdrawn participants, and simulated ones once there is a real one."""
    consenting = [participant for participant in participants if not participant.withdrawn]
    return [participant for participant in consenting if participant.header.source != "simulated"] or consenting


def describe_study_changes(study: Study, participants: Sequence[Participant]) -> list[str]:
    """Return a message for each set of edits made to `study` since some of `participants` were recorded."""
    codes_by_changes: dict[str, list[str]] = defaultdict(list)
    for frozen, members in group_by_frozen_study(select_relevant_participants(participants)):
        if changes := list_changes(frozen, study):
            codes_by_changes[", ".join(changes)] += [participant.code for participant in members]
    return [
        f"The study has been edited since the recordings of {format_codes(codes)}. Changed: {changes}. Those "
        "participants keep the frozen study, and new participants get the edited one."
        for changes, codes in codes_by_changes.items()
    ]
