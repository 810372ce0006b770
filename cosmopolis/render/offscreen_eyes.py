"""Render both eyes as for a headset, but into textures of their own, to measure what that costs."""

from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

from OpenGL import GL

from cosmopolis.render.eye_framebuffer import COLOR_FORMAT, create_texture
from cosmopolis.render.eyes import FrustumAngles, HiddenArea, StereoRenderer
from cosmopolis.render.graphics import Graphics
from cosmopolis.render.scene import Scene
from cosmopolis.session.protocols import View

_EYE_OFFSETS = (-0.032, 0.032)


class Optics(NamedTuple):
    """What a headset's runtime determines, apart from the resolution."""

    angles: Sequence[FrustumAngles]
    hidden_areas: Sequence[HiddenArea] = ()
    depth_format: int | None = None


class OffscreenEyes:
    """A stereo display of `eye_size` pixels for each eye. The head of each view must face along the room's y axis."""

    def __init__(
        self, graphics: Graphics, scene: Scene, eye_size: tuple[int, int], samples: int, optics: Optics
    ) -> None:
        self._scene, self._angles = scene, optics.angles
        self.renderer = StereoRenderer(graphics, scene, eye_size, samples, optics.depth_format)
        self.renderer.set_hidden_areas(optics.hidden_areas)
        size = (2 * eye_size[0], eye_size[1])
        self.textures = [create_texture(size, each) for each in (COLOR_FORMAT, optics.depth_format) if each]

    def time_view(self, view: View) -> float:
        """Render `view`, and return the seconds until the GPU has finished. Building its scene is not included."""
        self._scene.update(view)
        self.renderer.set_views([view.head._replace(x=view.head.x + x) for x in _EYE_OFFSETS], self._angles)
        GL.glFinish()
        start = perf_counter()
        self.renderer.render_eyes(*self.textures)
        GL.glFinish()
        return perf_counter() - start

    def close(self) -> None:
        self.renderer.close()
        GL.glDeleteTextures(self.textures)
