"""The summaries of intake fields in Methods. An unshared field is summarised only if that discloses no individual."""

from collections.abc import Iterator

import pandas as pd

from cosmopolis.io.dictionary import get_study_column_name
from cosmopolis.io.privacy import MAX_SHARED_AGE, cap_age, list_intake_fields
from cosmopolis.report.formatting import MISSING, format_count, format_number, format_range, join_words, quote_name
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import TableBlock
from cosmopolis.study.phase_settings import IntakeField

MIN_PRIVATE_GROUP_SIZE = 5
"""The fewest participants behind a mean or a category count of an unshared field."""


def describe_intake(data: ReportData, participants: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence for each intake field of `participants`, which are rows of the participants table."""
    withheld_names = []
    for field, values, is_shared in _list_fields(data, participants):
        label = "age" if field.is_age and not field.options else field.name.replace("_", " ")
        if summary := _summarize_field(field, values, is_shared):
            yield f"The mean {label} was {summary}." if _is_numeric(field, values) else f"By {label}: {summary}."
        elif not is_shared:
            withheld_names.append(quote_name(field.name))
    if withheld_names:
        yield f"No summary is given of {join_words(withheld_names)}, because it could disclose individual values."


def tabulate_groups(data: ReportData) -> list[TableBlock]:
    """Return a table of each group's size and intake fields, if there are several groups."""
    groups = data.tables["participants"]["group"].fillna("no group")
    names = [name for name in dict.fromkeys([*data.study.settings.groups, *groups]) if name in set(groups)]
    if len(names) < 2:
        return []
    counted_groups = {
        "Participants recorded": groups,
        "Participants analysed": groups[data.analysed_participants.index],
    }
    rows = [[label, *(f"{(values == name).sum():,}" for name in names)] for label, values in counted_groups.items()]
    for field, values, is_shared in _list_fields(data, data.analysed_participants):
        samples = [values[groups[values.index] == name] for name in names]
        summaries = [_summarize_field(field, sample, is_shared) if len(sample) else MISSING for sample in samples]
        # A withheld group could be derived from the others and the total, so a field is given for all or for none.
        if all(summaries):
            rows.append([field.name.replace("_", " ").capitalize(), *map(str, summaries)])
    caption = "The groups. Means and counts of intake fields are those of the analysed participants."
    return [TableBlock(caption, pd.DataFrame(rows, columns=["", *names]))]


def _list_fields(data: ReportData, participants: pd.DataFrame) -> Iterator[tuple[IntakeField, pd.Series, bool]]:
    """Yield each field that has values, except unshared free text, with those values and whether it is shared."""
    fields = list_intake_fields(setup.settings for setup in data.setups)
    for name in dict.fromkeys(field.name for field in fields):
        versions = [field for field in fields if field.name == name]
        values = participants[get_study_column_name("participants", name)].dropna()
        is_shared = all(map(data.privacy_policy.is_shared, versions))
        is_free_text = not pd.api.types.is_numeric_dtype(values) and not all(field.options for field in versions)
        if len(values) and (is_shared or not is_free_text):
            yield versions[0], values, is_shared


def _is_numeric(field: IntakeField, values: pd.Series) -> bool:
    return (field.is_age and not field.options) or pd.api.types.is_numeric_dtype(values)


def _summarize_field(field: IntakeField, values: pd.Series, is_shared: bool) -> str | None:
    if field.is_age and not field.options:
        return _summarize_ages(values.map(cap_age).astype(float).dropna())
    if _is_numeric(field, values):
        if is_shared:
            return f"{format_number(values.mean(), 1)}{_format_dispersion(values)}"
        if len(values) < MIN_PRIVATE_GROUP_SIZE or values.nunique() < 3:
            return None
        # Three significant digits, so that the mean of a date or an identifier is not one itself.
        mean, deviation = (format_number(float(f"{value:.3g}")) for value in (values.mean(), values.std()))
        return f"{mean} (SD {deviation})"
    counts = (values.map(_cap_age_option) if field.is_age else values).value_counts()
    if not is_shared and (len(counts) < 2 or counts.min() < MIN_PRIVATE_GROUP_SIZE):
        return None
    return join_words(f"{count} {value}" for value, count in counts.items())


def _cap_age_option(option: str) -> str:
    return f"{MAX_SHARED_AGE} or over" if cap_age(option) == MAX_SHARED_AGE else option


def _summarize_ages(ages: pd.Series) -> str | None:
    if ages.empty:
        return None
    cap_note = (
        f", counting higher ages as {format_count(MAX_SHARED_AGE, 'year')}" if ages.max() == MAX_SHARED_AGE else ""
    )
    return f"{format_number(ages.mean(), 1)} years{_format_dispersion(ages)}{cap_note}"


def _format_dispersion(values: pd.Series) -> str:
    if len(values) < 2:
        return ""
    decimals = 0 if (values % 1 == 0).all() else 1
    return f" (SD {format_number(values.std(), 1)}, range {format_range(values.min(), values.max(), decimals)})"
