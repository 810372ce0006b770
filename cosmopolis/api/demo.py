"""Run a small study from its template to its report."""

import logging
from importlib.resources import files
from itertools import count
from os import PathLike
from pathlib import Path

import numpy as np

from cosmopolis.api.creation import new_study
from cosmopolis.api.run import run
from cosmopolis.errors import UserError
from cosmopolis.progress import track_progress

PARTICIPANT_COUNT = 6
_FILTER_VALUES = {"w": 0.002, "r": 0.98, "sigma": 0.025, "k": 4.0, "u": 0.2}
"""Values at which the navigator reaches the goal as the paper's participants did. They are chosen, not fitted."""
_logger = logging.getLogger(__name__)


def demo(
    directory: str | PathLike[str] | None = None,
    *,
    play: bool = False,
    display: str = "desktop",
) -> Path:
    """Write a study, run it, export it, fit it and report it. Each step is logged at the INFO level.

    Parameters
    ----------
    directory : str or path, optional
        A new or empty directory for the study and its results. By default "cosmopolis-demo", numbered if it exists.
    play : bool
        Whether you are the participant, in a study of two trials. Otherwise six participants are simulated.
    display : {"desktop", "headset"}
        The display that `play` uses.

    Returns
    -------
    Path
        The report's path.

    Raises
    ------
    UserError
        If `directory` is not empty, the display cannot be opened, or the sitting is stopped before its end.
    """
    directory = Path(directory) if directory else _find_unused_directory()
    if directory.exists() and any(directory.iterdir()):
        raise UserError(f"{directory} is not empty. Choose another directory for the demo.")
    new_study(directory)
    _logger.info("Wrote the study in %s", directory)
    if play:
        (directory / "study.toml").write_bytes((files("cosmopolis.assets") / "templates" / "play.toml").read_bytes())
        if not run(directory, "you", display=display).finished:
            raise UserError(
                f"The demo was stopped. To finish it: `run({str(directory)!r}, participant='you', resume=True)`, "
                f"and then: `write_report({str(directory)!r})`"
            )
    else:
        _logger.info("Running %d simulated participants", PARTICIPANT_COUNT)
        for number, p in enumerate(track_progress(np.linspace(0.75, 0.9, PARTICIPANT_COUNT).tolist(), "Running"), 1):
            parameters = _FILTER_VALUES | {"p": round(p, 2)}
            run(directory, f"S{number:02}", autopilot="filter", parameters=parameters, fast=True, frame_rate=10)

    from cosmopolis.api.export import export
    from cosmopolis.api.fit import fit
    from cosmopolis.api.report import write_report

    export(directory, directory / "export")
    _logger.info("Exported the tables to %s", directory / "export")
    fit(directory, out=directory / "fit")
    _logger.info("Wrote the fit to %s", directory / "fit")
    return write_report(directory, directory / "report.html")


def _find_unused_directory() -> Path:
    names = (Path("cosmopolis-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    return next(name for name in names if not name.exists())
