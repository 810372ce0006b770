"""Read a study's recordings as tables."""

import pandas as pd

from cosmopolis.measures.audit import tabulate_audit
from cosmopolis.measures.gaze_tables import tabulate_gaze
from cosmopolis.measures.tables import tabulate_participants
from cosmopolis.participants.cohort import has_gaze_settings, select_cohort
from cosmopolis.study.loading import StudyLike


def read_tables(study: StudyLike, source: str | None = None, *, exclusions: str = "frozen") -> dict[str, pd.DataFrame]:
    """Read the measures of every participant who has not withdrawn.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    source : {"human", "imported", "simulated", "all"}, optional
        The participants to read. By default the real ones, or the simulated ones if there are no others.
    exclusions : {"frozen", "current"}
        Whether `included` follows the exclusion rules frozen in each recording, or those now in study.toml.

    Returns
    -------
    dict of pandas.DataFrame
        The tables of the data dictionary, without the streams, and one for each task that has responses. Every attempt
        is listed, and `included` says which ones count. Typed text, such as intake values and reasons, is not removed.
        `fixations` and `dwell` are there only if the study has `[gaze]`; `read_gaze` gives them for any study.

    Raises
    ------
    UserError
        If there are no participants, or their recordings are unreadable or in conflict.
    """
    participants = select_cohort(study, source, exclusions).participants
    tables = tabulate_participants(participants) | {"audit": tabulate_audit(participants, identifying=True)}
    return tables | tabulate_gaze(participants) if has_gaze_settings(participants) else tables
