"""The sky and the haze. Both are symmetric under 90° rotations, and an arena's sky has no clouds."""

from functools import cache
from math import asin, degrees

import numpy as np
from numpy.typing import ArrayLike, NDArray
from panda3d import core
from PIL import Image

from cosmopolis.render.facade import SKYLINE
from cosmopolis.render.facade_parts import CHIMNEY_HEIGHT
from cosmopolis.render.mesh import UV, WHITE, compute_grid_indices, join_meshes, make_node, make_overlay, make_texture
from cosmopolis.render.solids import make_dome
from cosmopolis.render.streets import has_plain_walls
from cosmopolis.world.city import City
from cosmopolis.world.distal import compute_wall_height

HAZE = (214, 222, 230)
_ZENITH = (104, 152, 214)
_DOME_RADIUS, _HORIZON_HAZE_RADIUS = 4000.0, 600.0
"""In metres. The skyline lies between the two."""
_CLEAR_FRACTION = 0.2
"""The fraction of the haze distance within which there is no haze."""


def _apply_smoothstep(value: ArrayLike, low: float, high: float) -> NDArray[np.float64]:
    fraction = np.clip((np.asarray(value) - low) / (high - low), 0, 1)
    return fraction * fraction * (3 - 2 * fraction)


def compute_haze_elevation(city: City) -> float:
    """Return the elevation in degrees below which the sky has the haze colour, so distant roofs show no outline."""
    height = compute_wall_height(city) if has_plain_walls(city) else SKYLINE
    if city.buildings == "footprints":
        # Covering the tallest tower would turn the whole sky grey.
        common_height = np.quantile([footprint.height for footprint in city.footprints], 0.8) + CHIMNEY_HEIGHT
        height = max(height, min(float(common_height), city.haze / 3))
    return degrees(asin(min(height / city.haze, 0.98)))


@cache
def _paint_sky(horizon: float, has_clouds: bool) -> core.Texture:
    """Paint a 90° sector of the sky, from the horizon to the zenith."""
    size = 256
    x_frequencies, y_frequencies = np.meshgrid(np.fft.fftfreq(size, 1 / size), np.fft.fftfreq(size, 1 / size))
    spectrum = (
        np.fft.fft2(np.random.default_rng(5).normal(size=(size, size)))
        / (9 + x_frequencies**2 + y_frequencies**2 / 6) ** 0.95
    )
    noise = np.fft.ifft2(spectrum).real
    elevation = np.linspace(90, 0, size)[:, None]
    cloud = (
        0.75
        * has_clouds
        * _apply_smoothstep((noise - noise.mean()) / noise.std(), 0.1, 2.0)
        * _apply_smoothstep(-elevation, -80, -45)
    )
    sky = (
        HAZE
        + np.subtract(_ZENITH, HAZE)
        * (0.55 * _apply_smoothstep(elevation, 0, 30) + 0.45 * _apply_smoothstep(elevation, 10, 80))[..., None]
    )
    sky = sky + (250 - sky) * cloud[..., None]
    sky = HAZE + (sky - HAZE) * _apply_smoothstep(elevation, horizon + 1, horizon + 12)[..., None]
    texture = make_texture(Image.fromarray(sky.round().astype(np.uint8)))
    texture.minfilter = core.SamplerState.FT_linear
    texture.anisotropic_degree = 1
    return texture


def build_sky(city: City) -> core.NodePath:
    """Build the sky dome, which is drawn after everything that can cover it. Centre it on the head."""
    elevations = np.array([*range(90, -1, -10), -90])
    mesh = make_dome(_DOME_RADIUS, elevations, WHITE)
    rings, columns = compute_grid_indices(len(elevations) - 1, 24)
    mesh.corners[..., UV] = np.dstack([columns / 6, elevations[rings] / 90])
    sky = make_node(mesh, "sky", _paint_sky(compute_haze_elevation(city), not city.is_arena))
    sky.set_depth_write(False)
    sky.set_bin("fixed", 4)
    return sky


@cache
def _build_haze_volume() -> tuple[core.TextureStage, core.Texture]:
    """Build a 3-D texture of haze opacity around the eye. Panda3D's depth-based fog would vary as the head turns."""
    size = 64
    # The outer texels lie beyond the haze distance, so that filtering never reduces the opacity there.
    axis = np.linspace(-1, 1, size) * size / (size - 4)
    distance = np.sqrt(axis[:, None, None] ** 2 + axis[:, None] ** 2 + axis**2)
    texture = core.Texture("haze")
    texture.setup_3d_texture(size, size, size, core.Texture.T_unsigned_byte, core.Texture.F_luminance)
    texture.set_ram_image((255 * _apply_smoothstep(distance, _CLEAR_FRACTION, 0.94)).round().astype(np.uint8).tobytes())
    texture.minfilter = texture.magfilter = core.SamplerState.FT_linear
    texture.wrap_u = texture.wrap_v = texture.wrap_w = core.SamplerState.WM_clamp
    texture.anisotropic_degree = 1
    stage = core.TextureStage("haze")
    stage.mode, stage.color, stage.sort = core.TextureStage.M_blend, (*np.divide(HAZE, 255), 1), 100
    return stage, texture


def apply_haze(node: core.NodePath, distance: float) -> None:
    stage, texture = _build_haze_volume()
    node.set_texture(stage, texture)
    node.set_tex_gen(stage, core.TexGenAttrib.M_eye_position)
    node.set_tex_transform(
        stage, core.TransformState.make_pos_hpr_scale((0.5, 0.5, 0.5), (0, 0, 0), (0.46 / distance,) * 3)
    )


def build_haze_shells(distance: float) -> core.NodePath:
    """Approximate the haze by shells centred on the head, for the software renderer, which has no 3-D textures."""
    radii = np.linspace(_CLEAR_FRACTION, 0.94, 13)
    transmittance = 1 - _apply_smoothstep(radii, _CLEAR_FRACTION, 0.94)
    shells = [
        make_dome(distance * radius, range(90, -91, -30), (*HAZE, 255 * opacity))
        for radius, opacity in zip(
            (radii[1:] + radii[:-1]) / 2, 1 - transmittance[1:] / transmittance[:-1], strict=True
        )
    ]
    return make_overlay(join_meshes(shells), "haze", 2)


def build_horizon_haze(city: City) -> core.NodePath:
    """Build haze that covers the base of the skyline, where fully hazed buildings would occlude it."""
    low = compute_haze_elevation(city)
    horizon_haze = make_dome(
        _HORIZON_HAZE_RADIUS, [low + 5, low + 1, 0, -90], [(*HAZE, opacity) for opacity in (0, 255, 255, 255)]
    )
    return make_overlay(horizon_haze, "horizon haze", 5)
