"""Render both eyes side by side into a pair of OpenGL textures."""

from collections.abc import Sequence
from math import tan

import numpy as np
from numpy.typing import NDArray
from panda3d import core

from cosmopolis.errors import UserError
from cosmopolis.render.eye_framebuffer import DEPTH_FORMATS, EyeFramebuffer
from cosmopolis.render.graphics import Graphics
from cosmopolis.render.mesh import make_node, make_quads
from cosmopolis.render.scene import FAR, NEAR, Scene
from cosmopolis.world.pose import Pose

type HiddenArea = NDArray[np.float32]
"""The triangles of an eye's image that its lens does not show: n × 3 × 2 tangents, positive right and up."""
FrustumAngles = tuple[float, float, float, float]
"""A frustum's left, right, upper and lower edge, in radians; left and down are negative."""


def set_lens_frustum(lens: core.PerspectiveLens, angles: FrustumAngles) -> None:
    left, right, up, down = map(tan, angles)
    lens.set_film_size(right - left, up - down)
    lens.set_focal_length(1.0)
    lens.set_film_offset((left + right) / 2, (down + up) / 2)
    lens.set_near_far(NEAR, FAR)


class StereoRenderer:
    """`eye_size` is in pixels. `depth_format` is that of the depth textures to be rendered into, if there are any."""

    def __init__(
        self, graphics: Graphics, scene: Scene, eye_size: tuple[int, int], samples: int, depth_format: int | None = None
    ) -> None:
        self._scene, size = scene, (2 * eye_size[0], eye_size[1])
        self._framebuffer = EyeFramebuffer(graphics, size, samples, depth_format or DEPTH_FORMATS[0])
        if not self._framebuffer.is_complete:
            self._framebuffer.close()
            raise UserError(
                f"The graphics driver cannot create a buffer of {size[0]} × {size[1]} pixels with {samples} samples. "
                "Lower headset.resolution_scale or headset.multisamples in rig.toml."
            )
        self.samples, self.buffer = self._framebuffer.samples, self._framebuffer.buffer
        regions = [self.buffer.make_display_region(left, left + 0.5, 0, 1) for left in (0, 0.5)]
        self._cameras = [scene.add_camera(region, core.PerspectiveLens()) for region in regions]
        # Clearing the whole buffer is a fast path in drivers, and clearing half of it is not.
        self.buffer.clear_color = regions[0].clear_color
        self.buffer.set_clear_color_active(True)
        self.buffer.set_clear_depth_active(True)
        for region in regions:
            region.disable_clears()
        self._angles: Sequence[FrustumAngles] = ()

    def set_views(self, poses: Sequence[Pose], angles: Sequence[FrustumAngles]) -> None:
        """Set each eye's pose in the room, and its frustum."""
        for camera, pose in zip(self._cameras, poses, strict=True):
            camera.set_pos_quat(pose[:3], core.LQuaternion(*pose[3:]))
        if angles != self._angles:
            self._angles = angles
            for camera, eye_angles in zip(self._cameras, angles, strict=True):
                set_lens_frustum(camera.node().get_lens(), eye_angles)
                camera.node().get_lens().near = self._scene.near

    def set_hidden_areas(self, areas: Sequence[HiddenArea]) -> None:
        """Draw each eye's area first, as depth at the near plane, so that the depth test rejects all its samples."""
        for eye_index, triangles in enumerate(areas):
            camera = self._cameras[eye_index]
            camera.node().remove_all_children()
            if not len(triangles):
                continue
            points = 1.01 * NEAR * np.insert(triangles[:, (0, 1, 2, 2)], 1, 1.0, axis=2)
            mask, eye_bit = make_node(make_quads(points), "hidden area"), core.BitMask32.bit(1 + eye_index)
            mask.set_attrib(core.ColorWriteAttrib.make(core.ColorWriteAttrib.C_off))
            mask.set_two_sided(True)
            mask.set_bin("background", 0)
            mask.hide(core.PandaNode.get_all_camera_mask() & ~eye_bit)
            mask.reparent_to(camera)
            camera.node().camera_mask |= eye_bit

    def render_eyes(self, color_texture: int, depth_texture: int = 0) -> None:
        """Render into the textures with these OpenGL names. 0 discards the depth."""
        self._framebuffer.render_to_textures(color_texture, depth_texture)

    def close(self) -> None:
        self._scene.remove_cameras(self.buffer)
        self._framebuffer.close()
