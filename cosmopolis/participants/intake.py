"""Validate the group and intake values that an operator enters for a participant."""

from collections.abc import Mapping
from math import isfinite

from cosmopolis.errors import UserError, match_name, suggest
from cosmopolis.labels import normalize_label, normalize_unicode
from cosmopolis.study.phase_settings import IntakeField
from cosmopolis.study.settings import Settings


def parse_group(settings: Settings, group: str | None) -> str:
    """Return the study's spelling of `group`, or an empty string in a study without groups."""
    group = (group or "").strip()
    if settings.groups:
        problem = f"There is no group '{group}'." if group else "This study has groups: give one with `group`."
        return match_name(group, settings.groups, problem)
    if group:
        raise UserError(
            f"`group` is '{group}', but the study has no groups. Leave it out, or list the groups in study.toml: "
            f'groups = ["{group}", ...].'
        )
    return ""


def parse_intake_value(field: IntakeField, value: object) -> str | float | None:
    """Return `value` as the type of `field`. None and blank text are missing values."""
    text = normalize_unicode(str(value).strip())
    if not text or value is None:
        return None
    if field.options:
        return match_name(text, field.options, f"{field.name} cannot be '{text}'.")
    number = _parse_number(text)
    if field.kind == "number":
        if number is None:
            raise UserError(f"{field.name} must be a number, with a decimal point, got '{text}'.")
        return field.validate_number(number)
    if field.is_age and number is not None:
        field.validate_number(number)
    return text


def _parse_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if isfinite(number) else None


def parse_intake(settings: Settings, values: Mapping[str, object], *, required: bool) -> dict[str, str | float | None]:
    """Return the given `values` under the study's field names. With `required`, every field must be given."""
    fields = {normalize_label(field.name): field for field in settings.intake}
    given = {normalize_label(name): value for name, value in values.items()}
    problems = [
        f"The study has no intake field '{name}'. {suggest(name, fields)}" for name in given if name not in fields
    ]
    if required and (missing := [field.name for name, field in fields.items() if name not in given]):
        problems.append(f"Give the intake fields: `intake={{{', '.join(f'{name!r}: VALUE' for name in missing)}}}`")
    if problems:
        raise UserError(*problems)
    return {field.name: parse_intake_value(field, given[name]) for name, field in fields.items() if name in given}
