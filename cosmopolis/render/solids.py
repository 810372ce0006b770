"""Geometric primitives. Each is a surface of revolution."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from cosmopolis.render.mesh import (
    NORMAL,
    Colour,
    Mesh,
    compute_grid_indices,
    join_meshes,
    make_quads,
    normalize_vectors,
)


def make_revolution(profile: ArrayLike, colour: ArrayLike, sides: int = 12, smooth: bool = False) -> Mesh:
    """Revolve a profile of (radius, z) points, bottom first, about the vertical axis. `colour` may vary by point.

    With up to eight `sides` the faces are flat-shaded, and the radius is measured to their centres. `smooth` also
    interpolates normals along the profile.
    """
    radius, z = np.transpose(np.asarray(profile, float))
    is_round = sides > 8
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    outward = np.column_stack([np.sin(angles), -np.cos(angles)])
    rings, columns = compute_grid_indices(len(z) - 1, sides)
    directions = outward[columns % sides]
    corner_radii = radius[rings, None] / (1 if is_round else np.cos(np.pi / sides))
    colour = np.asarray(colour)
    mesh = make_quads(np.dstack([directions * corner_radii, z[rings]]), colour[rings] if colour.ndim == 2 else colour)
    if is_round:
        radius_steps, z_steps = (
            np.gradient(v)[rings] if smooth else np.diff(v)[rings[:, [0] * 4]] for v in (radius, z)
        )
        mesh.corners[..., NORMAL] = normalize_vectors(np.dstack([directions * z_steps[..., None], -radius_steps]))
    return mesh


def make_sphere(radius: float, colour: Colour, z: float = 0.0, sides: int = 10) -> Mesh:
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, sides // 2 + 2)
    return make_revolution(
        np.column_stack([radius * np.cos(latitudes), z + radius * np.sin(latitudes)]), colour, sides, True
    )


def make_cylinder(radius: float, bottom: float, top: float, colour: Colour, sides: int = 10) -> Mesh:
    """Create a closed vertical cylinder or prism."""
    return make_revolution(np.column_stack([(0, radius, radius, 0), (bottom, bottom, top, top)]), colour, sides)


def make_box(width: float, depth: float, bottom: float, top: float, colour: Colour) -> Mesh:
    return make_cylinder(0.5, bottom, top, colour, 4).scale_by(width, depth, 1)


def make_tube(start: Sequence[float], end: Sequence[float], radius: float, colour: Colour, sides: int = 4) -> Mesh:
    """Create an open tube from `start` to `end`."""
    x, y, z = np.subtract(end, start)
    tube = make_revolution([(radius, 0.0), (radius, float(np.linalg.norm((x, y, z))))], colour, sides)
    return (
        tube.rotate_x(np.degrees(np.arctan2(np.hypot(x, y), z)))
        .rotate_z(np.degrees(np.arctan2(-x, -y)))
        .translate_by(*start)
    )


def make_disc(radius: float, colour: Colour, y: float, z: float, x: float = 0) -> Mesh:
    """Create a vertical disc that faces -y."""
    return make_revolution([(radius, 0), (0, 0)], colour, 20).rotate_x(90).translate_by(x, y, z)


def make_banded_revolution(profile: list[tuple[float, float]], colours: list[Colour], sides: int = 12) -> Mesh:
    """Create a surface of revolution whose rings cycle through `colours`."""
    return join_meshes(
        make_revolution(pair, colours[index % len(colours)], sides) for index, pair in enumerate(pairwise(profile))
    )


def make_polytube(points: list[tuple[float, float, float]], radius: float, colour: Colour) -> Mesh:
    """Create a chain of tubes through `points`."""
    return join_meshes(make_tube(start, end, radius, colour, 6) for start, end in pairwise(points))


def make_dome(radius: float, elevations: ArrayLike, colour: ArrayLike, sides: int = 24) -> Mesh:
    """Create a spherical zone that faces inwards. `elevations` are in degrees, in descending order."""
    angles = np.radians(elevations)
    return make_revolution(radius * np.column_stack([np.cos(angles), np.sin(angles)]), colour, sides)
