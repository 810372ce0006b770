"""Lines of sight as unit vectors, in the axes of a pose: x right, y forward and z up."""

from math import atan2, cos, degrees, hypot, radians, sin, tan

from cosmopolis.world.pose import Pose

type Vector = tuple[float, float, float]


def compute_forward_vector(pose: Pose) -> Vector:
    """Return the direction in which `pose` looks. Its fields may be arrays."""
    _, _, _, w, x, y, z = pose
    return 2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)


def rotate_into_pose(pose: Pose, vector: Vector) -> Vector:
    """Return the components of `vector` along the right, forward and up axes of `pose`."""
    _, _, _, w, x, y, z = pose
    right = 1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)
    up = 2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)
    a, b, c = (
        axis[0] * vector[0] + axis[1] * vector[1] + axis[2] * vector[2]
        for axis in (right, compute_forward_vector(pose), up)
    )
    return a, b, c


def convert_to_vector(azimuth: float, elevation: float) -> Vector:
    """Return the unit vector `azimuth` degrees to the right of forward and `elevation` degrees above it."""
    horizontal = cos(radians(elevation))
    return horizontal * sin(radians(azimuth)), horizontal * cos(radians(azimuth)), sin(radians(elevation))


def convert_to_angles(vector: Vector) -> tuple[float, float]:
    """Return the azimuth and the elevation of `vector` in degrees."""
    x, y, z = vector
    return degrees(atan2(x, y)), degrees(atan2(z, hypot(x, y)))


def project_direction(
    head: Pose, direction: Vector, field_of_view: float, size: tuple[float, float]
) -> tuple[float, float] | None:
    """Return the pixel, from the top left, at which an image of `size` from `head` shows `direction`, or None.

    `field_of_view` is horizontal, in degrees.
    """
    right, forward, up = rotate_into_pose(head, direction)
    if not forward > 0:
        return None
    scale = size[0] / 2 / tan(radians(field_of_view / 2)) / forward
    x, y = size[0] / 2 + scale * right, size[1] / 2 - scale * up
    return (x, y) if 0 <= x < size[0] and 0 <= y < size[1] else None
