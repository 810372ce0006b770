"""Geographic bounding boxes, and the projection from WGS84 to local metres."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cosmopolis.errors import UserError

_SEMI_MAJOR_AXIS = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.694_379_990_14e-3


class BoundingBox(NamedTuple):
    """Longitudes and latitudes in degrees."""

    west: float
    south: float
    east: float
    north: float


def parse_bounding_box(value: str | Sequence[float]) -> BoundingBox:
    """Parse four numbers, or the text "WEST,SOUTH,EAST,NORTH"."""
    try:
        box = BoundingBox(*map(float, value.split(",") if isinstance(value, str) else value))
    except TypeError, ValueError:
        raise UserError(f"`bbox` must be four numbers, WEST,SOUTH,EAST,NORTH in degrees, got {value!r}.") from None
    if not (-180 <= box.west < box.east <= 180 and -90 <= box.south < box.north <= 90):
        raise UserError(
            f"`bbox` must have -180 <= WEST < EAST <= 180 and -90 <= SOUTH < NORTH <= 90, got {value!r}. "
            "Longitudes come before latitudes."
        )
    return box


@dataclass(frozen=True)
class TangentPlane:
    """The plane that touches the WGS84 ellipsoid at `longitude` and `latitude`, with x east and y true north."""

    longitude: float
    latitude: float

    @classmethod
    def center_on(cls, coordinates: NDArray[np.float64]) -> Self:
        """Create the plane at the centre of the bounding box of n × 2 longitudes and latitudes."""
        reference = coordinates[0, 0]
        offsets = (coordinates[:, 0] - reference + 180) % 360 - 180  # The points may straddle the antimeridian.
        longitude = (reference + (offsets.min() + offsets.max()) / 2 + 180) % 360 - 180
        return cls(round(float(longitude), 5), round(float(coordinates[:, 1].min() + coordinates[:, 1].max()) / 2, 5))

    def project_points(self, coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
        """Convert n × 2 longitudes and latitudes in degrees to x and y in metres."""
        longitudes = np.radians(coordinates[:, 0] - self.longitude)
        radii, heights = _compute_cylindrical_coordinates(np.radians(coordinates[:, 1]))
        latitude = np.radians(self.latitude)
        origin_radius, origin_height = _compute_cylindrical_coordinates(latitude)
        outward = radii * np.cos(longitudes) - origin_radius
        north = (heights - origin_height) * np.cos(latitude) - outward * np.sin(latitude)
        return np.column_stack([radii * np.sin(longitudes), north])


def _compute_cylindrical_coordinates(
    latitudes: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the distances in metres from the polar axis and from the equatorial plane, for `latitudes` in radians."""
    normal_radii = _SEMI_MAJOR_AXIS / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitudes) ** 2)
    return normal_radii * np.cos(latitudes), normal_radii * (1 - _ECCENTRICITY_SQUARED) * np.sin(latitudes)
