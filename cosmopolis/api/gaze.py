"""Read where participants looked."""

from collections.abc import Mapping

import pandas as pd
from pydantic import ValidationError

from cosmopolis.errors import UserError
from cosmopolis.measures.gaze_tables import tabulate_gaze
from cosmopolis.participants.cohort import select_cohort
from cosmopolis.study.gaze import GazeSettings
from cosmopolis.study.loading import StudyLike


def read_gaze(
    study: StudyLike,
    source: str | None = None,
    *,
    exclusions: str = "frozen",
    settings: Mapping[str, float | str] | None = None,
) -> dict[str, pd.DataFrame]:
    """Measure the fixations and each landmark's dwell time, in any study.

    Where the eyes were not tracked, the head's direction is used, and the column `gaze_source` is "head".

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    source : {"human", "imported", "simulated", "all"}, optional
        The participants to read, as in `read_tables`. Imported tracks have no rows.
    exclusions : {"frozen", "current"}
        Whether `included` follows the exclusion rules frozen in each recording, or those now in study.toml.
    settings : mapping, optional
        Keys of `[gaze]`, such as `{"margin": 2}`. They replace the whole table that is stored in the recordings.

    Returns
    -------
    dict of pandas.DataFrame
        The tables `fixations` and `dwell` of the data dictionary.

    Raises
    ------
    UserError
        If `settings` is invalid, there are no participants, or their recordings are unreadable or in conflict.
    """
    try:
        requested = None if settings is None else GazeSettings.model_validate(dict(settings))
    except ValidationError as error:
        detail = error.errors()[0]
        raise UserError(
            f"`settings` has an invalid entry {'.'.join(map(str, detail['loc']))}: {detail['msg']}."
        ) from None
    return tabulate_gaze(select_cohort(study, source, exclusions).participants, requested)
