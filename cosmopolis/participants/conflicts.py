"""Messages about recordings that cannot be analysed together."""

from collections import Counter
from pathlib import Path
from typing import Any

from cosmopolis.participants.participant import Participant


def describe_shared_code(study_directory: Path, first: Participant, second: Participant) -> str:
    """Return what differs between two people with one code, and how to rename `second`."""
    first_values, second_values = _list_enrolment_values(first), _list_enrolment_values(second)
    differences = [
        f"{name} ({first_values.get(name) or 'none'} and {second_values.get(name) or 'none'})"
        for name in first_values | second_values
        if first_values.get(name) != second_values.get(name)
    ]
    if first.header.source == second.header.source == "imported":
        differences.append("their tracks")
    return (
        f"Two different people have the code {first.code}: {_format_paths(first)}, and {_format_paths(second)}. They "
        f"differ in {', '.join(differences) or 'their enrolment'}. Put the recordings of each PC in a subdirectory of "
        f"their own, and rename one person: `amend({str(study_directory)!r}, participant={second.code!r}, "
        f"recording={str(second.paths[0])!r}, code=NEW_CODE)`. If one person was recorded or imported twice, move "
        "the recordings that should not count out of the participants directory."
    )


def _list_enrolment_values(participant: Participant) -> dict[str, Any]:
    header = participant.header
    return {
        "source": header.source,
        "group": header.group,
        "counterbalancing row": header.row,
        "station": header.rig.get("station"),
        "start time": header.utc[:19].replace("T", " "),
        **{name: f"{value:.15g}" if isinstance(value, float) else value for name, value in header.intake.items()},
    }


def _format_paths(participant: Participant) -> str:
    return " with ".join(map(str, participant.paths))


def describe_repeated_import(participant: Participant) -> list[str]:
    """Return a message if a trial is in two sittings, as after merging two imports that divided a table differently."""
    headers = [file.header for file in participant.files if file.path in participant.paths]
    counts = Counter(track["trial"] for header in headers for track in header.origin.get("tracks", ()))
    return [
        f"Trial {trial} of {participant.code} is in more than one of {', '.join(map(str, participant.paths))}, "
        "which come from different imports. Keep the recordings of one import, and move the others out of the "
        "participants directory."
        for trial, count in counts.items()
        if count > 1
    ][:1]
