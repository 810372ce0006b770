"""Three-dimensional landmarks. Each fills its circular footprint, and has a distinct silhouette from every side."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from cosmopolis.render.mesh import Mesh, join_meshes, make_quads, make_rectangle
from cosmopolis.render.solids import (
    make_banded_revolution,
    make_box,
    make_cylinder,
    make_disc,
    make_polytube,
    make_revolution,
    make_sphere,
    make_tube,
)
from cosmopolis.render.stands import GRANITE, RADIUS, SAND, build_pedestal, build_planter, build_plinth

_BLACK, _WHITE, _RED, _GOLD, _WOOD = (44, 46, 52), (250, 248, 242), (208, 40, 36), (226, 176, 60), (128, 88, 54)
_LEAF, _WATER, _BLUE, _GLASS = (84, 146, 60), (110, 178, 226), (36, 92, 178), (176, 206, 220)


def _build_lamppost() -> Mesh:
    shaft = make_revolution([(0.24, 0.3), (0.2, 0.9), (0.1, 1.1), (0.06, 3.5)], _BLACK, 8)
    glass = make_revolution([(0, 0), (0.11, 0), (0.2, 0.46)], (255, 232, 150), 4)
    lantern = glass + make_revolution([(0, 0.46), (0.25, 0.46), (0.06, 0.66), (0, 0.82)], _BLACK, 4)
    arm = make_polytube([(0, 0, 2.5), (0.45, 0, 2.55), (0.64, 0, 2.72), (0.64, 0, 2.9)], 0.035, _BLACK)
    return join_meshes(
        [
            build_plinth(),
            shaft,
            lantern.translate_by(z=3.5),
            (arm + lantern.translate_by(0.64, 0, 2.9)).repeat_radially(),
        ]
    )


def _build_clock() -> Mesh:
    hands = make_tube((0, -0.53, 3.1), (0.27, -0.53, 3.26), 0.02, _BLACK) + make_tube(
        (0, -0.53, 3.1), (-0.17, -0.53, 3.22), 0.028, _BLACK
    )
    hours = join_meshes(
        make_rectangle(-0.018, 0.018, 0.33, 0.41, _BLACK).rotate_x(90).rotate_z(30 * hour).rotate_x(-90)
        for hour in range(12)
    )
    face = join_meshes([make_disc(0.45, _WHITE, -0.51, 3.1), hours.translate_by(0, -0.52, 3.1), hands])
    case = make_revolution([(0.1, 2.3), (0.5, 2.6), (0.5, 3.6), (0.56, 3.64), (0, 4.05)], (40, 56, 96), 4)
    return join_meshes(
        [
            build_plinth(),
            make_revolution([(0.28, 0.3), (0.22, 1), (0.11, 1.2), (0.1, 2.4)], (40, 56, 96), 8),
            case,
            face.repeat_radially(),
        ]
    )


def _build_phone_box() -> Mesh:
    body = make_revolution([(0.45, 0.14), (0.45, 2.4), (0.49, 2.44), (0.47, 2.56), (0.32, 2.7), (0, 2.76)], _RED, 4)
    panes = [
        make_rectangle(x, x + 0.19, z, z + 0.24, _GLASS)
        for x in (-0.325, -0.095, 0.135)
        for z in np.arange(0.5, 2, 0.28)
    ]
    return join_meshes(
        [
            build_plinth(0.14),
            body,
            join_meshes([*panes, make_rectangle(-0.32, 0.32, 2.22, 2.34, _WHITE)])
            .translate_by(y=-0.46)
            .repeat_radially(),
        ]
    )


def _build_tree() -> Mesh:
    boughs = make_sphere(0.52, (70, 130, 54)).translate_by(0.42, 0, 2.75).repeat_radially(3) + make_sphere(
        0.5, _LEAF
    ).translate_by(-0.36, 0, 3.3).repeat_radially(3)
    return join_meshes(
        [
            build_planter(),
            make_revolution([(0.15, 0.5), (0.09, 2.6)], _WOOD, 6),
            boughs,
            make_sphere(0.52, (104, 164, 70), 3.75),
        ]
    )


def _build_statue() -> Mesh:
    bronze = (84, 142, 124)
    legs = join_meshes(
        make_polytube([(x, y, 0), (x, y - 0.03, 0.5), (0.8 * x, 0, 0.95)], 0.085, bronze)
        for x, y in ((-0.13, -0.1), (0.13, 0.08))
    )
    coat = make_revolution(
        [(0, 0.62), (0.3, 0.62), (0.2, 1.1), (0.27, 1.48), (0.07, 1.6), (0.06, 1.7)], bronze
    ).scale_by(1, 0.7, 1)
    raised = make_polytube([(0.22, 0, 1.47), (0.5, -0.05, 1.62), (0.62, -0.1, 2.0)], 0.06, bronze) + make_sphere(
        0.075, bronze
    ).translate_by(0.63, -0.1, 2.03)
    akimbo = make_polytube([(-0.22, 0, 1.47), (-0.48, 0, 1.18), (-0.2, -0.05, 1)], 0.06, bronze)
    return build_pedestal(1.3) + join_meshes([legs, coat, raised, akimbo, make_sphere(0.135, bronze, 1.78)]).rotate_z(
        45
    ).translate_by(z=1.3)


def _build_fountain() -> Mesh:
    basin = make_revolution([(RADIUS, 0), (RADIUS, 0.65), (0.56, 0.65), (0.56, 0.58)], SAND) + make_revolution(
        [(0.56, 0.58), (0, 0.58)], _WATER
    )
    bowls = [(0.16, 0.58), (0.1, 1.2), (0.5, 1.42), (0.5, 1.48), (0.08, 1.48), (0.07, 1.9), (0.28, 2.05), (0, 2.1)]
    jet = make_polytube(
        [(0, 0, 2.1), (0.1, 0, 2.75), (0.26, 0, 2.85), (0.44, 0, 2.5), (0.54, 0, 1.7), (0.52, 0, 0.58)], 0.025, _WATER
    )
    return join_meshes([basin, make_revolution(bowls, SAND), jet.repeat_radially(6)])


def _build_postbox() -> Mesh:
    yellow = (250, 196, 20)
    body = make_revolution([(0.44, 0.5), (0.44, 1.85), (0.52, 1.9), (0.5, 2), (0.3, 2.16), (0, 2.22)], yellow, 8)
    flap = make_tube((-0.16, 0, 1.33), (0, 0, 1.2), 0.012, _BLACK) + make_tube(
        (0.16, 0, 1.33), (0, 0, 1.2), 0.012, _BLACK
    )
    front = join_meshes(
        [make_rectangle(-0.17, 0.17, 1.56, 1.66, _BLACK), make_rectangle(-0.16, 0.16, 1.1, 1.33, _WHITE), flap]
    )
    return join_meshes(
        [
            build_plinth(0.2),
            make_cylinder(0.47, 0.2, 0.5, _BLACK, 8),
            body,
            front.translate_by(y=-0.45).repeat_radially(),
        ]
    )


def _build_obelisk() -> Mesh:
    return (
        build_pedestal(1)
        + make_revolution([(0.33, 1), (0.19, 4.2)], (176, 120, 104), 4)
        + make_revolution([(0.19, 4.2), (0, 4.6)], _GOLD, 4)
    )


def _build_fir_tree() -> Mesh:
    tiers = [
        make_revolution(
            [(0, z + 0.1), (radius, z), (radius * 0.3 * (z < 3), z + 0.95)],
            [(16, 44, 30), (44, 108, 68), (24, 70, 46)],
            10,
        )
        for radius, z in ((0.7, 1), (0.64, 1.6), (0.55, 2.2), (0.44, 2.8), (0.3, 3.35))
    ]
    return join_meshes([build_planter(), make_cylinder(0.09, 0.5, 1.2, _WOOD, 6), *tiers])


def _build_palm_tree() -> Mesh:
    trunk = make_banded_revolution(
        [(0.17 - 0.008 * ring, 0.5 + 0.3 * ring) for ring in range(10)], [(160, 124, 80), (126, 94, 60)], 6
    )

    def build_frond(spine: list[tuple[float, float]]) -> Mesh:
        ribs = np.array(
            [
                [(x * width, y, 3.2 + z - abs(x) * width) for x in (-1, 0, 1)]
                for (y, z), width in zip(spine, (0.02, 0.12, 0.14, 0), strict=True)
            ]
        )
        blades = np.array([[a[i], a[i + 1], b[i + 1], b[i]] for a, b in pairwise(ribs) for i in (0, 1)])
        return make_quads(blades, _LEAF) + make_quads(blades[:, ::-1], (60, 120, 50))

    low, high = (
        build_frond([(0, 0), (0.4, 0.22), (0.76, 0.05), (0.95, -0.55)]),
        build_frond([(0, 0), (0.22, 0.5), (0.55, 0.74), (0.9, 0.5)]),
    )
    return join_meshes([build_planter(), trunk, low.repeat_radially(7), high.repeat_radially(5)])


def _build_cactus() -> Mesh:
    green = (96, 156, 92)
    arm = make_polytube([(0, 0, 0), (0.36, 0, 0.04), (0.52, 0, 0.22)], 0.125, green) + make_revolution(
        [(0, 0.08), (0.135, 0.2), (0.135, 0.85), (0.09, 0.97), (0, 1)], green, 8
    ).translate_by(0.52)
    stem = make_revolution([(0.2, 0.5), (0.22, 2.9), (0.15, 3.12), (0, 3.2)], green, 8)
    return join_meshes(
        [
            build_planter(),
            stem,
            *(arm.rotate_z(15 + 120 * side).translate_by(z=z) for side, z in enumerate((1.25, 1.55, 1.85))),
        ]
    )


def _build_traffic_light() -> Mesh:
    lamps = join_meshes(
        make_disc(0.17, colour, -0.28, z)
        for colour, z in (((255, 56, 40), 3.45), ((255, 190, 30), 3.03), ((40, 220, 130), 2.61))
    )
    pole = make_banded_revolution([(0.08, z) for z in np.linspace(0.3, 2.35, 7)], [_BLACK, _WHITE], 8)
    return join_meshes([build_plinth(), pole, make_box(0.54, 0.54, 2.33, 3.73, _BLACK), lamps.repeat_radially()])


def _build_signpost() -> Mesh:
    finger = make_box(0.72, 0.05, -0.14, 0.14, _WHITE).translate_by(0.36) + make_quads(
        [[(0.72, y, -0.22 * s), (0.98, y, 0), (0.98, y, 0), (0.72, y, 0.22 * s)] for y, s in ((-0.02, 1), (0.02, -1))],
        _RED,
    )
    fingers = [
        finger.rotate_z(heading).translate_by(z=3.3 - 0.34 * index) for index, heading in enumerate((35, 215, 125, 305))
    ]
    return join_meshes(
        [build_plinth(), make_cylinder(0.07, 0.3, 3.55, _WOOD, 6), make_sphere(0.12, _WOOD, 3.62), *fingers]
    )


def _build_flagpole() -> Mesh:
    """Build a chequered flag, which belongs to no country."""

    def compute_vertex(column: int, row: int) -> tuple[float, float, float]:
        return 0.04 + 0.25 * column, 0.07 * np.sin(1.6 * column), 3.3 + 0.27 * row - 0.03 * column

    cloth = [
        make_quads(
            [compute_vertex(c, r), compute_vertex(c + 1, r), compute_vertex(c + 1, r + 1), compute_vertex(c, r + 1)][
                ::side
            ],
            (_BLACK, _WHITE)[(c + r) % 2],
        )
        for c in range(5)
        for r in range(4)
        for side in (1, -1)
    ]
    return join_meshes(
        [
            build_plinth(0.5),
            make_cylinder(0.05, 0.5, 4.45, (150, 156, 164), 6),
            make_sphere(0.1, _GOLD, 4.5),
            join_meshes(cloth).rotate_z(45),
        ]
    )


def _build_well() -> Mesh:
    shaft = make_banded_revolution(
        [(RADIUS, z) for z in (0, 0.23, 0.46, 0.69, 0.92)], [(140, 138, 134), (168, 164, 156)]
    )
    rim = make_revolution([(RADIUS, 0.92), (0.48, 0.92)], GRANITE) + make_revolution([(0.48, 0.92), (0, 0.8)], _BLACK)
    frame = make_box(0.1, 0.1, 0.9, 2.3, _WOOD).translate_by(0.55).repeat_radially(2) + make_tube(
        (-0.55, 0, 1.95), (0.55, 0, 1.95), 0.08, _WOOD, 6
    )
    bucket = make_tube((0, 0, 1.5), (0, 0, 1.9), 0.015, SAND) + make_revolution(
        [(0, 1.2), (0.13, 1.2), (0.18, 1.5), (0, 1.5)], (120, 130, 140)
    )
    return join_meshes(
        [
            shaft,
            rim,
            (frame + bucket).rotate_z(45),
            make_revolution([(0, 2.25), (0.72, 2.2), (0, 2.95)], (164, 74, 52), 4),
        ]
    )


def _build_barrels() -> Mesh:
    staves = [
        (0.23, 0),
        (0.255, 0.1),
        (0.268, 0.17),
        (0.3, 0.33),
        (0.3, 0.47),
        (0.268, 0.63),
        (0.255, 0.7),
        (0.23, 0.8),
        (0, 0.8),
    ]
    wood = (160, 108, 60)
    barrel = make_banded_revolution(staves, [wood, _BLACK, wood, wood, wood, _BLACK, wood, SAND], 10)
    return join_meshes(
        [
            build_plinth(0.25),
            barrel.translate_by(0.35, 0, 0.25).repeat_radially(3),
            barrel.scale_by(1.45, 1.45, 1.3).translate_by(z=1.05),
        ]
    )


def _build_snowman() -> Mesh:
    nose = make_revolution([(0.05, 0), (0, 0.3)], (250, 120, 20), 6).rotate_x(90).translate_by(0, -0.3, 2.3)
    coals = [
        make_box(0.07, 0.07, z, z + 0.07, _BLACK).translate_by(x, y)
        for x, y, z in ((-0.11, -0.27, 2.38), (0.11, -0.27, 2.38), (0, -0.43, 1.7), (0, -0.43, 1.48))
    ]
    arms = make_tube((0.4, 0, 1.7), (0.85, 0, 2.15), 0.025, _WOOD).repeat_radially(2)
    hat = make_revolution([(0, 2.54), (0.38, 2.54), (0.22, 2.6), (0.24, 2.98), (0, 2.98)], _BLACK)
    snow = [make_sphere(radius, _WHITE, z, 12) for radius, z in ((0.62, 0.72), (0.46, 1.6), (0.33, 2.3))]
    return join_meshes(
        [
            build_plinth(0.2),
            *snow,
            hat,
            make_cylinder(0.29, 1.95, 2.08, _RED, 12),
            (join_meshes([nose, *coals]).repeat_radially(2) + arms).rotate_z(45),
        ]
    )


def _build_globe() -> Mesh:
    earth = make_sphere(0.62, _BLUE, sides=22)
    x, y, z = earth.corners[..., :3].mean(axis=1).T / 0.62
    earth.corners[np.sin(4.1 * x + 1) * np.cos(3.3 * z + 2 * y) + 0.6 * np.sin(4.7 * y) > 0.35, :, 3:6] = (120, 184, 90)
    earth.corners[abs(z) > 0.94, :, 3:6] = _WHITE
    meridian = make_polytube(
        [(0.7 * np.sin(angle), 0, 0.7 * np.cos(angle)) for angle in np.linspace(0, np.pi, 8)], 0.03, _GOLD
    )
    return join_meshes(
        [
            build_pedestal(1.2),
            make_revolution([(0.3, 1.2), (0.06, 1.35), (0.05, 1.7)], _GOLD, 8),
            (earth + meridian).rotate_x(23).rotate_z(45).translate_by(z=2.35),
        ]
    )


def _build_parasol() -> Mesh:
    canopy = make_revolution([(0, 2.6), (0.93, 2.25), (0.93, 2.4), (0.55, 2.72), (0, 2.9)], _WHITE, 12)
    canopy.corners[::2, :, 3:6] = _RED
    table = make_revolution([(0.3, 0.15), (0.06, 0.25), (0.06, 0.85), (RADIUS, 0.87), (RADIUS, 0.92), (0, 0.92)], _WOOD)
    return join_meshes([build_plinth(0.15), table, make_cylinder(0.03, 0.9, 3.02, _WOOD, 6), canopy])


def _build_bell() -> Mesh:
    profile = [
        (0, 2.1),
        (0.48, 1.75),
        (0.46, 1.84),
        (0.33, 2.05),
        (0.27, 2.45),
        (0.17, 2.62),
        (0.04, 2.67),
        (0.04, 2.85),
    ]
    frame = (
        make_box(0.09, 0.09, 0.3, 2.85, _BLACK).translate_by(0.58).repeat_radially()
        + make_box(0.75, 0.12, 2.82, 2.96, _BLACK).translate_by(0.43).repeat_radially()
    )
    return join_meshes(
        [build_plinth(), frame.rotate_z(45), make_revolution(profile, _GOLD), make_sphere(0.08, _BLACK, 1.72)]
    )


def _build_birdhouse() -> Mesh:
    front = make_disc(0.14, _BLACK, -0.39, 2.68) + make_tube((0, -0.38, 2.42), (0, -0.58, 2.42), 0.02, _WOOD)
    roof = make_revolution([(0, 2.95), (0.55, 2.92), (0, 3.55)], _RED, 4)
    house = make_box(0.76, 0.76, 2.25, 3, (120, 190, 214)) + make_box(1, 1, 2.2, 2.25, _WHITE)
    return join_meshes([build_planter(), make_box(0.12, 0.12, 0.5, 2.2, _WHITE), house, roof, front.repeat_radially()])


def _build_chess_king() -> Mesh:
    profile = [(RADIUS, 0), (RADIUS, 0.25), (0.52, 0.35), (0.56, 0.5), (0.34, 0.8), (0.2, 1.9), (0.44, 2), (0.44, 2.08),
               (0.24, 2.18), (0.42, 2.75), (0.2, 2.88), (0, 2.92)]  # fmt: skip
    coal = (56, 54, 60)
    return join_meshes(
        [
            make_revolution(profile, coal, 16),
            make_box(0.14, 0.14, 2.9, 3.55, coal),
            make_box(0.2, 0.13, 3.22, 3.36, coal).translate_by(0.17).repeat_radially(),
        ]
    )


def _build_windmill() -> Mesh:
    tower = make_revolution([(0.58, 0.3), (0.32, 2.6)], (150, 92, 66), 8) + make_revolution(
        [(0.38, 2.6), (0.3, 2.95), (0, 3.15)], _BLACK, 8
    )
    sail = make_box(0.05, 1.0, -0.03, 0.03, _WOOD).translate_by(y=0.52) + make_box(
        0.27, 0.72, -0.01, 0.01, _WHITE
    ).translate_by(0.16, 0.63)
    wheel = sail.rotate_z(45).repeat_radially().rotate_x(90).translate_by(0, -0.46, 2.85)
    door = make_rectangle(-0.14, 0.14, 0, 0.6, _WHITE).rotate_x(-6.4).translate_by(0, -0.59, 0.3)
    return join_meshes(
        [
            build_plinth(),
            tower,
            door.repeat_radially(),
            (wheel + make_tube((0, 0.2, 2.85), (0, -0.54, 2.85), 0.05, _BLACK)).rotate_z(45),
        ]
    )


def _build_lighthouse() -> Mesh:
    tower = make_banded_revolution([(0.56 - 0.05 * ring, 0.3 + 0.54 * ring) for ring in range(6)], [_RED, _WHITE])
    gallery = make_revolution([(0.31, 3), (0.48, 3.08), (0.48, 3.2), (0, 3.2)], _BLACK)
    lamp = make_cylinder(0.24, 3.2, 3.62, (255, 232, 130), 8) + make_revolution(
        [(0, 3.62), (0.36, 3.62), (0, 4)], _RED, 8
    )
    return join_meshes([build_plinth(), tower, gallery, lamp])


def _build_rocket() -> Mesh:
    hull = make_revolution([(0, 0.85), (0.24, 0.85), (0.38, 1.5), (0.42, 2.2), (0.34, 3)], (226, 230, 236), 12, True)
    nose = make_revolution([(0.34, 3), (0.22, 3.45), (0, 3.95)], _RED, 12, True)
    outline = np.array([(0.25, 0, 1), (0.64, 0, 0.3), (0.64, 0, 1.15), (0.38, 0, 1.75)])
    fin = make_quads([outline, outline[::-1]], _RED)
    port = make_disc(0.17, _BLACK, -0.42, 2.45) + make_disc(0.12, _WATER, -0.43, 2.45)
    return join_meshes(
        [
            build_plinth(),
            hull,
            nose,
            fin.repeat_radially().rotate_z(45),
            port.repeat_radially(),
            make_revolution([(0.22, 0.6), (0.12, 0.85)], _BLACK),
        ]
    )


def _build_toadstool() -> Mesh:
    stem = make_revolution([(0.36, 0.2), (0.34, 0.6), (0.23, 1.3), (0.25, 2.05), (0.88, 2)], (240, 230, 206), 12)
    spots = [
        make_cylinder(0.11, 0.86, 0.895, _WHITE, 6).rotate_x(angle).rotate_z(angle).repeat_radially(count)
        for angle, count in ((72, 8), (42, 5))
    ]
    cap = make_revolution(
        [(0.88 * np.cos(angle), 0.88 * np.sin(angle)) for angle in np.linspace(0, np.pi / 2, 6)], _RED, 16, True
    )
    return join_meshes(
        [build_plinth(0.2, _LEAF), stem, join_meshes([cap, *spots]).scale_by(1, 1, 0.8).translate_by(z=2)]
    )


def _build_hydrant() -> Mesh:
    profile = [
        (0.42, 0.25),
        (0.42, 0.37),
        (0.29, 0.4),
        (0.29, 1.5),
        (0.39, 1.53),
        (0.39, 1.62),
        (0.3, 1.65),
        (0.22, 1.86),
        (0, 1.96),
    ]
    outlet = (
        make_cylinder(0.14, 0, 0.46, _RED, 8)
        + make_cylinder(0.17, 0.46, 0.54, _WHITE, 8)
        + make_cylinder(0.06, 0.54, 0.62, _WHITE, 4)
    ).rotate_x(90)
    return join_meshes(
        [
            build_plinth(0.25),
            make_revolution(profile, _RED),
            make_cylinder(0.07, 1.9, 2.08, _WHITE, 6),
            outlet.translate_by(z=1.18).repeat_radially(),
        ]
    )


def _build_traffic_cone() -> Mesh:
    orange = (250, 110, 20)
    profile = [(0.55 - 0.47 * fraction, 0.14 + 2.3 * fraction) for fraction in (0, 0.25, 0.42, 0.6, 0.75, 1)]
    return build_plinth(0.14, (70, 70, 74)) + make_banded_revolution([*profile, (0, 2.44)], [orange, _WHITE], 16)


OBJECTS: dict[str, Callable[[], Mesh]] = {
    builder.__name__.removeprefix("_build_").replace("_", " "): builder
    for builder in (
        _build_lamppost, _build_clock, _build_phone_box, _build_tree, _build_statue, _build_fountain, _build_postbox,
        _build_obelisk, _build_fir_tree, _build_palm_tree, _build_cactus, _build_traffic_light, _build_signpost,
        _build_flagpole, _build_well, _build_barrels, _build_snowman, _build_globe, _build_parasol, _build_bell,
        _build_birdhouse, _build_chess_king, _build_windmill, _build_lighthouse, _build_rocket, _build_toadstool,
        _build_hydrant, _build_traffic_cone,
    )
}  # fmt: skip
