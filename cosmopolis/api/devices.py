"""Check the devices of a rig before a sitting."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from cosmopolis.errors import UserError
from cosmopolis.study.loading import StudyLike, find_study_directory, load_study
from cosmopolis.study.rig import Rig, read_rig

if TYPE_CHECKING:
    import pandas as pd


def check_devices(
    study: StudyLike | None = None,
    *,
    display: str | None = None,
    seconds: float = 3.0,
    watch: Callable[[str], object] = lambda reading: None,
) -> pd.DataFrame:
    """Test each device of a rig. Nothing is recorded.

    A headset renders the study's city exactly as in a sitting, and its heaviest view is then timed at rising
    resolutions. A trigger box is sent the codes 1, 2, 4 and so on up to 128.

    Parameters
    ----------
    study : Study or path-like, optional
        The study whose rig.toml and city are used. The defaults are the default rig and the bundled city.
    display : {"headset", "desktop", "none"}, optional
        The display to test. The default is the rig's.
    seconds : float
        How long each device is read, in seconds, from 0.2 to 3600.
    watch : callable
        Called with each live reading, as text.

    Returns
    -------
    pandas.DataFrame
        One row for each finding, with the columns `device`, `status`, `message` and `remedy`. The status is `ok`,
        `warning`, `failed`, or `absent` for an optional device that is not connected. If the highest
        settings that hold a headset's refresh rate differ from the rig's, `attrs["headset_settings"]` has them, as
        keyword arguments for `save_headset_settings`.

    Raises
    ------
    UserError
        If the study, rig.toml or an argument is invalid. A device that fails is a row, not an exception.
    """
    import pandas as pd

    from cosmopolis.devices.rig_check import check_rig

    if not 0.2 <= seconds <= 3600:
        raise UserError(f"`seconds` must be between 0.2 and 3600, got {seconds:g}.")
    rig = Rig() if study is None else read_rig(find_study_directory(study))
    study = load_study(str(files("cosmopolis.assets") / "templates" / "cosmopolis") if study is None else study)
    findings = check_rig(study, rig, display, seconds, watch)
    table = pd.DataFrame(findings).drop(columns="headset_settings")
    for settings in filter(None, (finding.headset_settings for finding in findings)):
        table.attrs["headset_settings"] = settings
    return table


def save_headset_settings(study: StudyLike, *, resolution_scale: float, multisamples: int) -> Path:
    """Write a headset's resolution and antialiasing to a study's rig.toml, and keep the rest of the file.

    They apply from the next sitting on. They are part of the stimulus, so choose them before collecting data.

    Parameters
    ----------
    study : Study or path-like
        The study whose rig.toml is changed, or created.
    resolution_scale : float
        The factor on the image width and height that the VR runtime recommends, from 0.1 to 2.
    multisamples : {0, 2, 4, 8}
        The antialiasing samples per pixel.

    Returns
    -------
    pathlib.Path
        The path of rig.toml.

    Raises
    ------
    UserError
        If rig.toml or an argument is invalid. The file is then unchanged.
    """
    from cosmopolis.study.rig_editing import update_rig_table

    values = {"resolution_scale": resolution_scale, "multisamples": multisamples}
    return update_rig_table(find_study_directory(study), "headset", values)
