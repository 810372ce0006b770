"""Exporting a study's data for other tools."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from joblib import parallel_config

from cosmopolis.io.dictionary import list_task_tables
from cosmopolis.io.exporters.export_directory import prepare_output_directory, resolve_export_request, write_export
from cosmopolis.io.exporters.table_export import GAZE_MEASURE_TABLES, MEASURED_TABLES
from cosmopolis.io.privacy import load_privacy_policy
from cosmopolis.measures.audit import tabulate_audit
from cosmopolis.measures.gaze_tables import tabulate_gaze
from cosmopolis.measures.tables import tabulate_participants
from cosmopolis.participants.cohort import has_gaze_settings, select_cohort
from cosmopolis.study.loading import StudyLike, find_study_directory


def export(
    study: StudyLike,
    out: str | PathLike[str],
    *,
    format: str = "csv",
    source: str | None = None,
    tables: Sequence[str] = (),
    identifying: bool = False,
    overwrite: bool = False,
    exclusions: str = "frozen",
) -> list[Path]:
    """Write a study's tables, or a BIDS motion data set, to a directory.

    The files appear together or not at all, and a session may be running meanwhile.

    Parameters
    ----------
    study : str, path or Study
        The study directory, or its study.toml.
    out : str or path
        The output directory. It is created if necessary.
    format : {"csv", "parquet", "bids"}
        The file format.
    source : {"human", "imported", "simulated", "all"}, optional
        The participants to export. By default the real ones, or the simulated ones if there are no others.
    tables : sequence of str
        The tables to write as CSV or Parquet. By default all, but those of gaze only if the study has `[gaze]`.
    identifying : bool
        Include operator notes, typed text (intake and audit reasons), real dates and, in BIDS, intake fields without
        `share = true`. Error texts are never exported.
    overwrite : bool
        Replace an earlier export in `out`. Its files are deleted even if they are other tables or another format.
    exclusions : {"frozen", "current"}
        Whether `included` follows the exclusion rules frozen in each recording, or those now in study.toml.

    Returns
    -------
    list of Path
        The files that were written.

    Raises
    ------
    UserError
        If a format, table or source is unknown, no participant matches, or a file exists and `overwrite` is false.
    """
    participants = select_cohort(study, source, exclusions).participants
    task_tables = list_task_tables(file.header.tasks for participant in participants for file in participant.files)
    has_gaze = has_gaze_settings(participants)
    request = resolve_export_request(Path(out), format, tables, overwrite, task_tables, has_gaze)
    prepare_output_directory(request)
    measured_tables = {}
    if set(request.table_names) & {*MEASURED_TABLES, *task_tables}:
        # Idle workers would otherwise keep their memory while the frames are written.
        with parallel_config("loky", idle_worker_timeout=1):
            measured_tables = tabulate_participants(participants)
    if set(request.table_names) & set(GAZE_MEASURE_TABLES):
        measured_tables |= tabulate_gaze(participants)
    if "audit" in request.table_names:
        measured_tables["audit"] = tabulate_audit(participants, identifying)
    policy = load_privacy_policy(study, identifying)
    return write_export(request, measured_tables, participants, find_study_directory(study), policy)
