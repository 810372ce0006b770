"""First-person pictures of any point of a city."""

from io import BytesIO
from typing import TYPE_CHECKING

from cosmopolis.devices.walkthrough import Walkthrough
from cosmopolis.session.protocols import EYE_HEIGHT, SceneDescription
from cosmopolis.study.loading import StudyLike, load_study
from cosmopolis.world.pose import Pose

if TYPE_CHECKING:
    from cosmopolis.render.offscreen import Offscreen


class ViewRenderer:
    """Renders first-person pictures, and builds the town again only when it changes. Use it from one thread.

    Parameters
    ----------
    size : tuple of int
        The width and height of each picture, in pixels.
    field_of_view : float
        The horizontal field of view, in degrees.

    Raises
    ------
    UserError
        If no renderer is available.
    """

    def __init__(self, size: tuple[int, int] = (800, 450), field_of_view: float = 90.0) -> None:
        from cosmopolis.render import offscreen

        self._display: Offscreen = offscreen.Offscreen(size, field_of_view, sharp=True)
        self._scene: SceneDescription | None = None

    def render_png(
        self, study: StudyLike, point: tuple[float, float], heading: float, route: str | None = None
    ) -> bytes:
        """Return a PNG image of what a participant sees.

        Parameters
        ----------
        study : str, path or Study
            The study.
        point : tuple of float
            The participant's x and y, in metres.
        heading : float
            The direction of view, in degrees clockwise from north.
        route : str, optional
            The route whose landmarks are shown. The default is the study's first.

        Returns
        -------
        bytes
            The content of a PNG file.

        Raises
        ------
        UserError
            If the study is invalid, or has no such route.
        """
        from PIL import Image

        view = Walkthrough(load_study(study), (point[0], point[1]), heading, route).move_to_start(Pose(z=EYE_HEIGHT))
        if view.scene_description != self._scene:
            self._scene = view.scene_description
        pixels = self._display.render_image(view._replace(scene_description=self._scene))
        Image.fromarray(pixels).save(buffer := BytesIO(), "png", compress_level=1)
        return buffer.getvalue()

    def close(self) -> None:
        """Release the graphics context."""
        self._display.close()
