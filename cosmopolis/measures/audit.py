"""The table `audit`: the decisions that were made about participants after recording."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from cosmopolis.measures.tables import conform_table
from cosmopolis.participants.registry import Participant
from cosmopolis.recording.reader import open_recording


def tabulate_audit(participants: Sequence[Participant], identifying: bool) -> pd.DataFrame:
    """Return one row for each decision and field. Reasons, codes and intake values require `identifying`."""
    rows = [row for participant in participants for row in _list_rows(participant, identifying)]
    return conform_table("audit", pd.DataFrame(rows))


def _list_rows(participant: Participant, identifying: bool) -> Iterator[dict[str, Any]]:
    entries = [entry for entry in participant.entries if entry.action != "undo"]
    for number, entry in enumerate(entries, 1):
        row = {
            "participant": participant.code,
            "entry": number,
            "action": entry.action,
            "trial": entry.trial,
            "undone": entry.id in participant.cancelled_ids,
            "reason": entry.reason if identifying else "",
        }
        if not entry.changes:
            yield row
        for field, values in entry.changes.items():
            yield row | {"field": field} | (_format_values(*values) if identifying or field == "group" else {})
    if participant.current_exclusions is not None:
        row = {
            "participant": participant.code,
            "entry": len(entries) + 1,
            "action": "current_exclusions",
            "undone": False,
        }
        for key, frozen_value in open_recording(participant.paths[0]).settings.exclusions:
            if frozen_value != (current_value := getattr(participant.current_exclusions, key)):
                yield row | {"field": key} | _format_values(frozen_value, current_value)


def _format_values(old_value: object, new_value: object) -> dict[str, str]:
    return {"old_value": format_value(old_value), "new_value": format_value(new_value)}


def format_value(value: object) -> str:
    """Return `value` as it is written in study.toml, without quotes. A missing value is empty."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else "" if value is None else str(value)
