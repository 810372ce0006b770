"""Preview a study's city without recording."""

from os import PathLike
from pathlib import Path

from cosmopolis.atomic_write import validate_output_paths, write_atomically
from cosmopolis.devices.walkthrough import Walkthrough
from cosmopolis.errors import UserError, suggest
from cosmopolis.session.protocols import EYE_HEIGHT, View
from cosmopolis.study.loading import StudyLike, load_study
from cosmopolis.study.rig import Rig, read_rig
from cosmopolis.world.pose import Pose

DISPLAYS = ("desktop", "headset")


def preview(
    study: StudyLike,
    *,
    at: str | None = None,
    heading: float | None = None,
    route: str | None = None,
    condition: str | None = None,
    landmarks: bool = True,
    png: str | PathLike[str] | None = None,
    display: str = "desktop",
    overwrite: bool = False,
) -> Path | None:
    """Walk through a study's city until Esc is pressed, or save one view as an image.

    The window's or image's size and field of view come from rig.toml.

    Parameters
    ----------
    study : Study or path-like
        The study, or its directory.
    at : str, optional
        The intersection to start at, such as "C2". The default is the start of `route`.
    heading : float, optional
        The initial heading, in degrees clockwise from north. The default follows the route, or else an open street.
    route : str, optional
        The route whose landmarks are shown. The default is the study's first.
    condition : str, optional
        Show the landmarks as in this condition's reproduction.
    landmarks : bool
        Whether to show landmarks.
    png : path-like, optional
        Save the initial view to this file and open no window.
    display : {"desktop", "headset"}
        The display to walk on.
    overwrite : bool
        Whether to replace an existing `png`.

    Returns
    -------
    Path or None
        The path of the image, if `png` is given.

    Raises
    ------
    UserError
        If the study is invalid, a name is unknown, `png` exists, or the display cannot be opened.
    """
    study = load_study(study)
    rig = read_rig(study.directory)
    if display.lower() not in DISPLAYS:
        raise UserError(f"A preview has no display '{display}'. {suggest(display, DISPLAYS)}")
    walkthrough = Walkthrough(study, at, heading, route, condition, landmarks)
    if png is not None:
        return _save_view(Path(png), overwrite, walkthrough.move_to_start(Pose(z=EYE_HEIGHT)), rig, walkthrough.font)

    from cosmopolis.devices.displays import open_desktop, open_headset

    rig = rig.model_copy(update={"screen": rig.screen.model_copy(update={"fullscreen": bool(rig.screen.fullscreen)})})
    with (open_headset if display.lower() == "headset" else open_desktop)(rig, walkthrough.font) as system:
        for _ in walkthrough.run_frames(system):
            pass
    return None


def _save_view(path: Path, overwrite: bool, view: View, rig: Rig, font: bytes | None) -> Path:
    from PIL import Image

    from cosmopolis.render.offscreen import Offscreen

    if path.suffix.lower() != ".png":
        raise UserError(f"`png` must end in .png, got '{path.name}'.")
    validate_output_paths([path], overwrite)
    with Offscreen(rig.screen.size, rig.screen.field_of_view, font, sharp=True) as display:
        image = Image.fromarray(display.render_image(view))
    with write_atomically(path) as temporary_path:
        image.save(temporary_path, compress_level=3)
    return path
