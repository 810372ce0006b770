"""Distal landmarks: four columns around a maze, and four distant objects on a town's skyline."""

from functools import lru_cache

import numpy as np
from panda3d import core

from cosmopolis.render.mesh import NORMAL, POINT, Mesh, join_meshes, make_node, make_quads
from cosmopolis.render.sky import HAZE, build_horizon_haze, compute_haze_elevation
from cosmopolis.render.solids import make_box, make_cylinder, make_revolution, make_sphere, make_tube
from cosmopolis.world.city import City
from cosmopolis.world.distal import DistalLandmark, compute_distal_landmarks

MIN_HAZE = 30.0
"""The minimum haze distance in metres at which a town's skyline is visible."""
_DISTANCE, _UNIT = 800.0, 100.0
"""The skyline's distance and its modelling unit, in metres. A height of 4 units has an elevation of 27°."""


def _build_column(distal: DistalLandmark) -> Mesh:
    colour, half_size = distal.colour, distal.size / 2
    top = {
        "ball": make_sphere(half_size, colour, 0.85 * half_size, 32),
        "cube": make_box(2 * half_size, 2 * half_size, 0, 2 * half_size, colour),
        "cone": make_revolution([(0, 0), (half_size, 0), (0, 2.4 * half_size)], colour, 32),
        "diamond": make_revolution(
            [(0, -0.6 * half_size), (half_size, 0.9 * half_size), (0, 2.4 * half_size)], colour, 32
        ),
    }[distal.shape]
    column = make_revolution([(distal.radius, 0), (distal.radius, distal.height)], colour, 32)
    return (column + top.translate_by(z=distal.height)).translate_by(distal.x, distal.y)


def build_columns(city: City) -> core.NodePath:
    """Build the columns in flat colours and without haze, so that the rat's camera can segment them."""
    return make_node(join_meshes(map(_build_column, compute_distal_landmarks(city))), "columns")


def _build_mountain() -> Mesh:
    rng = np.random.default_rng(2)
    ring_count, sector_count = 14, 28
    depths, angle = np.linspace(1, 0, ring_count)[:, None], np.arange(sector_count) * 2 * np.pi / sector_count
    radii = (
        4.2 * depths**1.15 * (1 + rng.normal(0, 0.09, sector_count) + rng.normal(0, 0.04, (ring_count, sector_count)))
    )
    z = 4.7 * (1 - depths) + depths * rng.normal(0, 0.08, (ring_count, sector_count))
    vertices = np.dstack([radii * np.sin(angle), -0.2 * radii * np.cos(angle), z])
    next_vertices = np.roll(vertices, -1, axis=1)
    quads = np.stack([vertices[:-1], next_vertices[:-1], next_vertices[1:], vertices[1:]], axis=2).reshape(-1, 4, 3)
    has_snow = quads[..., 2].mean(axis=1) + rng.normal(0, 0.25, len(quads)) > 3.5
    colours = np.where(has_snow[:, None, None], (275, 275, 275), (84, 98, 120))
    return make_quads(quads, colours).scale_brightness(rng.uniform(0.88, 1, (len(quads), 1)))


def _build_tower() -> Mesh:
    shaft = make_revolution([(0.3, 0), (0.13, 2), (0.08, 3.9)], (190, 188, 184), 16)
    mast = join_meshes(
        make_cylinder(0.035, 3.9 + 0.25 * n, 4.15 + 0.25 * n, (250, 250, 250) if n % 2 else (200, 40, 36))
        for n in range(5)
    )
    return join_meshes(
        [shaft, make_sphere(0.42, (130, 138, 150), 3.35, 24), make_cylinder(0.435, 3.27, 3.4, (36, 40, 52), 24), mast]
    )


def _build_dome() -> Mesh:
    stone, copper = (204, 184, 150), (52, 132, 112)
    shell = [(0.8 * np.cos(angle), 3 + 1.1 * np.sin(angle)) for angle in np.linspace(0, 1.42, 8)]
    windows = make_box(0.11, 0.1, 2.3, 2.8, (50, 52, 64)).translate_by(y=0.73).repeat_radially(16)
    lantern = make_cylinder(0.13, 4.05, 4.4, stone) + make_revolution([(0.18, 4.4), (0.03, 4.62), (0, 5)], copper)
    drum = [
        make_cylinder(0.95, 0, 2.1, stone, 24),
        make_cylinder(0.76, 2.1, 2.9, stone, 24),
        make_cylinder(0.86, 2.9, 3, stone, 24),
    ]
    return join_meshes([*drum, windows, make_revolution(shell, copper, 24, True), lantern])


def _build_balloon() -> Mesh:
    crown = [(0.62 * np.cos(angle), 4 + 0.62 * np.sin(angle)) for angle in np.linspace(-0.6, np.pi / 2, 9)]
    envelope = make_revolution([(0.12, 3.15), *crown], (250, 214, 60), 20, True)
    envelope.corners[::2, :, 3:6] = (200, 36, 40)
    ropes = make_tube((0.07, 0, 2.96), (0.12, 0, 3.16), 0.007, (50, 40, 30)).repeat_radially()
    return join_meshes([envelope, ropes, make_box(0.17, 0.17, 2.82, 2.96, (110, 72, 40))])


def build_skyline(city: City) -> core.NodePath:
    """Build a mountain to the north, a tower to the east, a dome to the south and a balloon to the west.

    Centre the node on the head. Each object then has no parallax, and appears at the end of every street in its
    direction.
    """
    skyline = core.NodePath("skyline")
    _build_skyline_objects(compute_haze_elevation(city)).instance_to(skyline)
    if not city.is_arena:  # An arena's wall hides the base of the skyline.
        build_horizon_haze(city).reparent_to(skyline)
    return skyline


@lru_cache(maxsize=8)
def _build_skyline_objects(haze_elevation: float) -> core.NodePath:
    height_offset = max(_DISTANCE * np.tan(np.radians(haze_elevation)) - 1.7 * _UNIT, 0)
    meshes = []
    for direction, build_mesh in enumerate((_build_mountain, _build_tower, _build_dome, _build_balloon)):
        mesh = build_mesh().scale_by(_UNIT, _UNIT, _UNIT)
        mesh = mesh.scale_brightness(0.62 + 0.38 * np.clip(mesh.corners[..., NORMAL] @ (0, -0.85, 0.5), 0, 1))
        mesh.corners[..., 3:6] += 0.25 * (HAZE - mesh.corners[..., 3:6])
        heights = mesh.corners[..., POINT][..., 2]
        heights += height_offset * (heights > 0)
        meshes.append(mesh.translate_by(y=_DISTANCE).rotate_z(90 * direction))
    skyline = make_node(join_meshes(meshes), "skyline")
    skyline.set_bin("fixed", 3)
    return skyline
