"""The report, as one HTML file or as its figures."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure

from cosmopolis.atomic_write import remove_abandoned_drafts, validate_output_paths, write_atomically
from cosmopolis.garbage_collection import defer_garbage_collection
from cosmopolis.report.contents import build_sections
from cosmopolis.report.page import render_page
from cosmopolis.report.report_data import load_report_data
from cosmopolis.report.sections import list_figure_blocks
from cosmopolis.study.loading import StudyLike, find_study_directory


@defer_garbage_collection()
def write_report(
    study: StudyLike,
    out: str | PathLike[str] | None = None,
    models: str | Sequence[str] | None = None,
    source: str | None = None,
    overwrite: bool = False,
    *,
    exclusions: str = "frozen",
    by: str | Sequence[str] | None = None,
) -> Path:
    """Write the report as one self-contained HTML file.

    Parameters
    ----------
    study : str, path or Study
        The study directory, or its study.toml.
    out : str or path, optional
        The output file. By default report.html in the study directory.
    models : str or sequence of str, optional
        The models to fit; an empty list fits none. By default all that apply are compared, and the best one and
        "paper" are shown in full.
    source : {"human", "imported", "simulated", "all"}, optional
        The participants to report. By default the real ones, or the simulated ones if there are no others.
    overwrite : bool
        Replace an existing file.
    exclusions : {"frozen", "current"}
        Whether to apply the exclusion rules frozen in each recording, or those now in study.toml.
    by : str or sequence of str, optional
        The factors to compare: "group", "condition", "sitting", "block" or a column of a block's trials. The first is
        crossed with each other one, and the best model is also fitted by them. By default, all that the study has.

    Returns
    -------
    Path
        The file that was written.

    Raises
    ------
    UserError
        If a model, source or factor is unknown, no participant matches, or the file exists and `overwrite` is false.
    """
    path = find_study_directory(study) / "report.html" if out is None else Path(out)
    validate_output_paths([path], overwrite)
    remove_abandoned_drafts(path.parent)
    with write_atomically(path) as draft_path:
        data = load_report_data(study, source, exclusions)
        page = render_page(data, build_sections(data, models, by))
        draft_path.write_text(page, encoding="utf-8", newline="\n")
    return path


@defer_garbage_collection()
def draw_figures(
    study: StudyLike,
    models: str | Sequence[str] | None = None,
    source: str | None = None,
    *,
    exclusions: str = "frozen",
    by: str | Sequence[str] | None = None,
) -> dict[str, Figure]:
    """Draw every figure of the report.

    Parameters
    ----------
    study : str, path or Study
        The study directory, or its study.toml.
    models : str or sequence of str, optional
        The models to fit, as in `write_report`.
    source : {"human", "imported", "simulated", "all"}, optional
        The participants to draw. By default the real ones, or the simulated ones if there are no others.
    exclusions : {"frozen", "current"}
        Whether to apply the exclusion rules frozen in each recording, or those now in study.toml.
    by : str or sequence of str, optional
        The factors to compare, as in `write_report`.

    Returns
    -------
    dict of matplotlib.figure.Figure
        The figures by name: "finding", "task NAME", "contrast FACTOR", "map ROUTE", "flow" and so on.

    Raises
    ------
    UserError
        If a model, source or factor is unknown, or no participant matches.
    """
    data = load_report_data(study, source, exclusions)
    sections = build_sections(data, models, by)
    return {block.name: block.figure for block in list_figure_blocks(sections)}
