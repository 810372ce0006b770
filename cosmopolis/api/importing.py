"""Import tracks that were recorded with other software."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from cosmopolis.atomic_write import validate_output_paths, write_atomically
from cosmopolis.errors import DataWarning
from cosmopolis.io.importers.block_matching import list_row_columns
from cosmopolis.io.importers.enrolment import ImportedSitting, plan_sittings, store_sittings
from cosmopolis.io.importers.import_log import ImportLog
from cosmopolis.io.importers.options import ImportOptions, load_options, write_options
from cosmopolis.io.importers.position_validation import validate_positions
from cosmopolis.io.importers.track_files import read_track_files
from cosmopolis.io.importers.undescribed_city import build_undescribed_study, lacks_city, write_study_files
from cosmopolis.measures.screening import describe_defects, screen_sittings
from cosmopolis.participants.registry import Registry, read_registry
from cosmopolis.study.loading import Study, StudyLike, load_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type PathsLike = str | PathLike[str] | Iterable[str | PathLike[str]]


class _ImportPlan(NamedTuple):
    study: Study
    registry: Registry
    options: ImportOptions
    sittings: list[ImportedSitting]
    files: pd.DataFrame
    trials: pd.DataFrame
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class ImportPreview:
    """What an import would do.

    Attributes
    ----------
    files : pandas.DataFrame
        One row for each file or sheet: its format, the columns taken as time, east and north, the scale in metres per
        unit, and its rows.
    trials : pandas.DataFrame
        The table that `import_tracks` would return.
    warnings : list of str
        The warnings that `import_tracks` would give.
    figure : matplotlib.figure.Figure
        The tracks over the city. It is drawn on first use.
    """

    files: pd.DataFrame
    trials: pd.DataFrame
    warnings: list[str]
    _plan: _ImportPlan

    @cached_property
    def figure(self) -> Figure:
        from cosmopolis.report.import_preview import draw_import_preview

        return draw_import_preview(self._plan.study.city, self._plan.sittings, self.trials)

    def write_figure(self, path: str | PathLike[str], overwrite: bool = False) -> Path:
        """Save `figure` as PNG, PDF or SVG, and return its path. An existing file needs `overwrite`."""
        from cosmopolis.report.import_preview import save_import_preview

        validate_output_paths([Path(path)], overwrite)
        with write_atomically(Path(path)) as draft_path:
            save_import_preview(self.figure, draft_path)
        return Path(path)


def import_tracks(
    study: StudyLike,
    files: PathsLike,
    *,
    format: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    values: Mapping[str, object] | None = None,
    name_pattern: str | None = None,
    factors: str | Sequence[str] | None = None,
    scale: float | None = None,
    flip: str | None = None,
    offset: str | Sequence[float] | None = None,
    heading: str | None = None,
    time_unit: str | None = None,
    sample_rate: float | None = None,
    max_gap: float | None = None,
    body_part: str | None = None,
    min_likelihood: float | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    locomotion: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    tracker: str | None = None,
    options: str | PathLike[str] | None = None,
    save_options: str | PathLike[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Create recordings from tracks that other software saved: from all of the files, or from none.

    A track that was imported before is skipped. So are the tracks of withdrawn and erased participants, empty trials
    and stray identities. Dropouts, spikes and absent rows become missing positions. A DataWarning reports each.

    Parameters
    ----------
    study : str, path or Study
        The study directory. If it is new or has no city, it gets an open area around the tracks.
    files : str, path or a list of them
        The text files, workbooks or directories to read.
    format : {"table", "ethovision", "anymaze", "deeplabcut", "sleap", "uxf"}, optional
        By default it is recognised from each file's header.
    columns : mapping, optional
        From a column's name to its title in the files, or its number from 1, such as {"x": "PosX", "y": 3}.
    values : mapping, optional
        From a column's name to a value for every row, such as {"participant": "P7"}.
    name_pattern : str, optional
        The columns that the files' names hold, such as "{participant}_T{trial}.csv".
    factors : str or list of str, optional
        Further labels of a trial, such as "day", to keep as columns of the table `trials`.
    scale : float, optional
        Metres in one unit of the files. By default it follows from the unit in the header, or else is 1.
    flip : {"x", "y", "xy"}, optional
        The axes that run west or south in the files.
    offset : pair of float, optional
        Metres east and north to add, after scaling and flipping.
    heading : {"clockwise", "anticlockwise"}, optional
        The direction in which headings run, in degrees from the files' y axis. By default clockwise.
    time_unit : {"s", "ms"}, optional
        The unit of the files' times. By default it is the one in the header, or else seconds.
    sample_rate : float, optional
        Samples per second, for files that have frame numbers or no time.
    max_gap : float, optional
        The longest time without a row, in seconds, that is accepted as missing data. By default it is 10.
    body_part : str, optional
        The tracked point that stands for the position, in files that have several.
    min_likelihood : float, optional
        A position with a lower likelihood or score is missing. By default it is 0.6.
    missing : str, float or a list of them, optional
        Values that stand for a missing position, such as -9999, "lost", or "0,0" for both coordinates.
    locomotion : {"continuous", "teleport"}, optional
        With "teleport", jumps count as walking. By default a track that moves only by jumps is refused.
    decimal : {"point", "comma"}, optional
        The decimal mark. By default it is inferred from the numbers.
    encoding : str, optional
        The encoding of text files. By default it is UTF-8, or UTF-16 in a file that has its byte-order mark.
    sheet : str, optional
        The sheet to read, in a workbook that has tracks on several.
    tracker : str, optional
        The object or individual to read, in files that have several.
    options : str or path, optional
        A TOML file with any of the parameters from `format` to `tracker`. Those given here take precedence.
    save_options : str or path, optional
        A TOML file to which this import's options are written, for use as `options`.
    overwrite : bool
        Whether `save_options` may replace a file.

    Returns
    -------
    pandas.DataFrame
        One row for each new trial: its task, latency in seconds, path length in metres, sample rate in Hz, missing
        positions by cause, share off the streets, gaps and jumps.

    Raises
    ------
    UserError
        If a file is invalid or too large, a track cannot be measured without a further option, or it conflicts with the
        study or with an earlier import.
    """
    arguments = {name: value for name, value in locals().items() if name in ImportOptions.model_fields}
    validate_output_paths([Path(save_options)] if save_options else [], overwrite)
    plan = _plan_import(study, files, options, arguments)
    for message in plan.warnings:
        warnings.warn(message, DataWarning, stacklevel=2)
    if plan.study.city.is_undescribed and not isinstance(study, Study) and lacks_city(Path(study)):
        write_study_files(plan.study)
    plan.registry.save_embedded_entries()
    plan.registry.report_ignored_files()
    store_sittings(plan.registry, plan.study, plan.sittings)
    if save_options:
        write_options(Path(save_options), plan.options)
    return plan.trials


def preview_import(study: StudyLike, files: PathsLike, **arguments: Any) -> ImportPreview:
    """Read and validate tracks as `import_tracks` does, but write nothing.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    files : str, path or a list of them
        The text files, workbooks or directories to read.
    **arguments
        The parameters of `import_tracks`, from `format` to `options`.

    Returns
    -------
    ImportPreview
        How each file was read, the new trials, the warnings, and a figure of the tracks over the city.

    Raises
    ------
    UserError
        Whenever `import_tracks` would.
    """
    plan = _plan_import(study, files, arguments.pop("options", None), arguments)
    return ImportPreview(plan.files, plan.trials, plan.warnings, plan)


def _plan_import(
    study_like: StudyLike, files: PathsLike, options_path: str | PathLike[str] | None, arguments: Mapping[str, Any]
) -> _ImportPlan:
    has_city = isinstance(study_like, Study) or not lacks_city(Path(study_like))
    study = load_study(study_like) if has_city else None
    row_columns = list_row_columns(study) if study else []
    options, log = load_options(Path(options_path) if options_path else None, arguments, row_columns), ImportLog()
    paths = [Path(files)] if isinstance(files, str | PathLike) else list(map(Path, files))
    contents = read_track_files(paths, options, log)
    if study is None:
        assert not isinstance(study_like, Study)
        study = build_undescribed_study(Path(study_like), chain.from_iterable(contents.track_groups))
        log.add_warning(
            f"{study.directory} describes no city, so the import gives it an open area around the tracks. Measures "
            "that need streets or walls stay empty."
        )
    track_groups = [
        [validate_positions(track, options, study.city) for track in tracks] for tracks in contents.track_groups
    ]
    registry = read_registry(study.directory)
    sittings = plan_sittings(registry, study, track_groups, options, log)
    trials = screen_sittings(sittings)
    messages = log.list_messages() + describe_defects(trials)
    return _ImportPlan(study, registry, options, sittings, pd.DataFrame(contents.descriptions), trials, messages)
