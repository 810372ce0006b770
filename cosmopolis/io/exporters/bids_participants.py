"""The participants.tsv file of a BIDS data set, and its sidecar."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from cosmopolis.io.exporters.bids_files import DatasetUpdate, Row, list_columns
from cosmopolis.io.exporters.bids_sidecars import INTAKE_DESCRIPTION, PARTICIPANT_COLUMNS
from cosmopolis.io.privacy import DEMOGRAPHIC_FIELDS, PrivacyPolicy, cap_age
from cosmopolis.participants.registry import Participant


def write_participants(
    dataset: DatasetUpdate,
    participants: Mapping[str, Participant],
    old_rows: Mapping[str, Row],
    exported_labels: Collection[str],
    policy: PrivacyPolicy,
) -> None:
    """Write participants.tsv and its sidecar. Of `old_rows`, the values that no export wrote are kept."""
    descriptions, new_rows = dict(PARTICIPANT_COLUMNS), {}
    for label, participant in participants.items():
        header = participant.header
        row: Row = {"participant_id": label, "code": participant.code, "source": header.source, "group": header.group}
        row["excluded"] = str(participant.excluded).lower()
        for column, field_name, value in _list_intake_values(participant, policy):
            row[column] = value
            descriptions[column] = INTAKE_DESCRIPTION.format(name=field_name)
        # In a study without groups, a value in `group` is the user's.
        row["group"] = row["group"] or old_rows.get(label, {}).get("group")
        new_rows[label] = {column: value for column, value in row.items() if value not in (None, "")}
    old_descriptions = dataset.read_json("participants.json")
    generated_columns = {*descriptions, *_list_intake_columns(old_rows, old_descriptions)}
    rows = {
        label: {column: row[column] for column in row if column not in generated_columns}
        if label in exported_labels
        else row
        for label, row in old_rows.items()
    }
    rows |= {label: rows.get(label, {}) | row for label, row in new_rows.items()}
    user_columns = [
        column
        for column in list_columns(rows.values())
        if column not in generated_columns or any(row.get(column) for row in rows.values())
    ]
    columns = list(dict.fromkeys(["participant_id", *descriptions, *user_columns]))
    dataset.write_tsv("participants.tsv", rows.values(), columns)
    sidecar = {column: {"Description": text} for column, text in descriptions.items()}
    sidecar |= {key: value for key, value in old_descriptions.items() if key in columns or key not in generated_columns}
    dataset.write_json("participants.json", sidecar)


def _list_intake_columns(rows: Mapping[str, Row], descriptions: Mapping[str, Any]) -> list[str]:
    """List the columns of an existing participants.tsv that an export filled from intake fields."""
    prefix = INTAKE_DESCRIPTION.partition("{")[0]
    return [
        column
        for column in list_columns(rows.values())
        if column.startswith("intake_") or prefix in str(descriptions.get(column))
    ]


def _list_intake_values(participant: Participant, policy: PrivacyPolicy) -> Iterator[tuple[str, str, Any]]:
    """Yield the column, field name and value of each intake field that `policy` admits."""
    for field in participant.sittings[0].settings.intake:
        value = participant.header.intake.get(field.name)
        if field.is_age and not field.options:
            yield "age", field.name, cap_age(value)
        elif field.is_age:
            # An option is an age or a range of ages.
            yield f"intake_{field.name}", field.name, cap_age(value) or value
        elif field.name.lower() in DEMOGRAPHIC_FIELDS:
            yield field.name.lower(), field.name, value
        elif policy.identifying or policy.is_shared(field):
            yield f"intake_{field.name}", field.name, value
