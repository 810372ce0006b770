"""Poses and angles. x is east (or the room's right), y north (forward), z up; heading is clockwise from y."""

from math import asin, atan2, cos, degrees, radians, sin
from typing import NamedTuple


class Pose(NamedTuple):
    """A position in metres and a unit quaternion. With the identity rotation, the head faces y and z is up."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    qw: float = 1.0
    qx: float = 0.0
    qy: float = 0.0
    qz: float = 0.0

    @classmethod
    def from_heading(cls, x: float, y: float, z: float, heading: float, pitch: float = 0.0) -> Pose:
        """Create a pose from a position in metres, and a heading and a pitch in degrees."""
        h, p = radians(-heading) / 2, radians(pitch) / 2
        return cls(x, y, z, cos(h) * cos(p), cos(h) * sin(p), sin(h) * sin(p), sin(h) * cos(p))

    @property
    def heading(self) -> float:
        """The direction of the face in degrees, in [0, 360).

        The gaze vector has no horizontal component at a pitch of ±90°, so the head's up vector is blended in as the
        pitch increases.
        """
        _, _, _, w, x, y, z = self
        sin_pitch = 2 * (y * z + w * x)
        up_weight = sin_pitch**9
        east = 2 * (x * y - w * z) - up_weight * 2 * (x * z + w * y)
        north = 1 - 2 * (x * x + z * z) - up_weight * 2 * (y * z - w * x)
        return compute_bearing(east, north)

    @property
    def pitch(self) -> float:
        """The elevation of the gaze in degrees."""
        return degrees(asin(max(-1.0, min(1.0, 2 * (self.qy * self.qz + self.qw * self.qx)))))


class PlanarTransform(NamedTuple):
    """A translation in metres and a clockwise rotation in degrees from a level frame, such as the room, to the city."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    heading: float = 0.0

    def transform_pose(self, pose: Pose) -> Pose:
        """Transform `pose` from the local frame to the city's frame."""
        x, y, z, qw, qx, qy, qz = pose
        east, north = rotate_vector(x, y, self.heading)
        half_angle = radians(-self.heading) / 2
        c, s = cos(half_angle), sin(half_angle)
        return Pose(
            self.x + east,
            self.y + north,
            self.z + z,
            c * qw - s * qz,
            c * qx - s * qy,
            c * qy + s * qx,
            c * qz + s * qw,
        )


def rotate_vector(x: float, y: float, angle: float) -> tuple[float, float]:
    """Rotate the vector (x, y) clockwise by `angle` in degrees."""
    c, s = cos(radians(angle)), sin(radians(angle))
    return c * x + s * y, c * y - s * x


def compute_bearing(east: float, north: float) -> float:
    """Return the direction of a vector in degrees clockwise from north, in [0, 360)."""
    return wrap_heading(degrees(atan2(east, north)))


def wrap_heading(angle: float) -> float:
    """Wrap `angle` to [0, 360). The second modulo handles tiny negative values, which first round to 360."""
    return angle % 360 % 360


def compute_turn_angle(start_heading: float, end_heading: float) -> float:
    """Return the smallest rotation in degrees between two headings, clockwise positive: 359° to 1° is 2°.

    The headings may be arrays.
    """
    return (end_heading - start_heading + 180) % 360 - 180
