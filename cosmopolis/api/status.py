"""List a study's participants with their progress and data quality."""

import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from cosmopolis.errors import DataWarning, UserError
from cosmopolis.participants.counterbalancing import describe_repeated_rows, find_repeated_rows
from cosmopolis.participants.registry import read_registry
from cosmopolis.participants.study_changes import describe_study_changes
from cosmopolis.session.status_table import STATUS_COLUMNS, list_status_rows
from cosmopolis.study.loading import StudyLike, find_study_directory, load_study

if TYPE_CHECKING:
    from pandas import DataFrame


class StudyStatus(NamedTuple):
    rows: list[dict[str, Any]]
    warnings: list[str]


def read_status(study: StudyLike, *, quick: bool = False) -> StudyStatus:
    """Return the table of `status` and its warnings as plain values.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    quick : bool
        Whether to read neither the frames nor study.toml. Then `late_frames` and `tracking_loss` are missing, and
        there is no warning about edits to the study.

    Returns
    -------
    named tuple
        `rows` has one dictionary for each participant, with None for a missing value. `warnings` is a list of str.

    Raises
    ------
    UserError
        Whenever `status` would.
    """
    registry = read_registry(find_study_directory(study))
    registry.validate_files()
    registry.save_embedded_entries()
    repeated_rows = find_repeated_rows(registry.participants)
    messages = registry.describe_ignored_files() + describe_repeated_rows(repeated_rows)
    if not quick:
        with suppress(UserError):  # Recordings can be listed without a valid study.toml.
            messages += describe_study_changes(load_study(study), registry.participants)
    repeated_codes = {code for row in repeated_rows for code in row.codes}
    return StudyStatus(list_status_rows(registry, repeated_codes, measures_frames=not quick), messages)


def status(study: StudyLike) -> DataFrame:
    """List each participant's counterbalancing row, progress and data quality.

    A DataWarning reports repeated counterbalancing rows, files that are not read, and edits made to the study since
    participants were recorded.

    Parameters
    ----------
    study : str, path or Study
        The study directory.

    Returns
    -------
    pandas.DataFrame
        One row for each participant. `late_frames` is a share of the frames, and `tracking_loss` is in seconds.
        `notes` says whether a recording was repaired, the row is repeated, or anything was amended or excluded.

    Raises
    ------
    UserError
        If a recording is missing or unreadable, two people have one code, or copies of a sitting have diverged.
    """
    import pandas as pd

    rows, messages = read_status(study)
    for message in messages:
        warnings.warn(message, DataWarning, stacklevel=2)
    table = pd.DataFrame(rows, columns=STATUS_COLUMNS).astype({"late_frames": float, "tracking_loss": float})
    counts = ("sitting", "completed", "planned", "extra_attempts", "pauses")
    return table.astype(dict.fromkeys(["row", *(name for name in counts if table[name].hasnans)], "Int64"))
