"""Head-locked overlays (fade, vignette, crosshair) and navigation guides (arrow, goal marker)."""

import numpy as np
from panda3d import core

from cosmopolis.render.mesh import Mesh, join_meshes, make_node, make_overlay, make_quads, make_rectangle
from cosmopolis.render.solids import make_dome, make_revolution, make_sphere

DARK = (28, 28, 30)
"""The colour of a faded view. It is not black, so that the eyes need not adapt when the city reappears."""
_SPHERE_RADIUS = 200.0
"""The radius in metres of the fade and vignette spheres: large enough to look the same in both eyes."""


def _build_sphere(angles: list[float], opacities: list[float]) -> Mesh:
    """Build an inward-facing sphere with rings at `angles` in degrees from straight ahead."""
    return make_dome(
        _SPHERE_RADIUS, np.subtract(90, angles), [(*DARK, 255 * opacity) for opacity in opacities], 32
    ).rotate_x(-90)


def build_fade() -> core.NodePath:
    fade = make_overlay(_build_sphere([0, 90, 180], [1, 1, 1]), "fade", 11)
    fade.node().modify_geom(0).modify_vertex_data().format = core.GeomVertexFormat.get_v3()  # `set_fade` colours it
    set_fade(fade, 1)
    return fade


def set_fade(fade: core.NodePath, opacity: float) -> None:
    fade.set_color((*(channel / 255 for channel in DARK), min(opacity, 1)), 1)


def build_cover() -> core.NodePath:
    """Build an opaque sphere that is drawn over everything, panels included."""
    cover = make_overlay(_build_sphere([0, 90, 180], [1, 1, 1]), "cover", 100)
    cover.set_depth_test(False)
    return cover


def build_vignette() -> core.NodePath:
    return make_overlay(_build_sphere([35, 40, 45, 50, 55, 90, 180], [0, 0.16, 0.5, 0.84, 1, 1, 1]), "vignette", 10)


def set_vignette(vignette: core.NodePath, strength: float) -> None:
    """Move the vignette's half-opacity angle from 75° to 20° off-axis as `strength` rises from 0 to 1."""
    vignette.set_sy(1 / np.tan(np.radians(75 - 55 * strength)))


def build_crosshair() -> core.NodePath:
    """Build a crosshair 3° wide, light with a dark outline so that it is visible on any background."""
    bars = [
        make_rectangle(-x, x, -z, z, colour)
        for colour, length, thickness in ((DARK, 0.14, 0.028), ((250, 250, 250), 0.124, 0.012))
        for x, z in ((length, thickness), (thickness, length))
    ]
    return make_overlay(join_meshes(bars).translate_by(y=5), "crosshair", 30)


def build_arrow() -> core.NodePath:
    """Build an arrow along y, below eye height. Two perpendicular planes make it visible from any side."""
    shaft = [(-0.2, 0, -1.1), (0.2, 0, -1.1), (0.2, 0, 0.1), (-0.2, 0, 0.1)]
    head = [(-0.6, 0, 0.1), (0.6, 0, 0.1), (0, 0, 1.1), (0, 0, 1.1)]
    planes = make_quads([shaft, head], (255, 160, 20)) + make_quads([shaft, head], (225, 115, 0)).rotate_z(90)
    arrow = make_node(planes.rotate_x(-75).translate_by(z=0.6), "arrow")
    arrow.set_two_sided(True)
    return arrow


def build_goal() -> core.NodePath:
    """Build a sphere above a floor target, sized for a street 2 m wide, in a colour that no distal landmark has."""
    purple, white = (150, 60, 170), (250, 250, 250)
    rings = [
        make_revolution([(0.2 * ring + 0.2, 0.03), (0.2 * ring, 0.03)], white if ring % 2 else purple, 32)
        for ring in range(4)
    ]
    edge = make_revolution([(0.8, 0), (0.8, 0.03)], purple, 32)
    return make_node(join_meshes([*rings, edge, make_sphere(0.16, purple, 1.4, 20)]), "goal", lit=True)
