"""Intersect gaze rays with a city: its walls as upright rectangles, its ground, and its landmarks as cylinders."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmopolis.world.city import City
from cosmopolis.world.distal import compute_wall_height
from cosmopolis.world.landmark_sizes import compute_landmark_size
from cosmopolis.world.landmarks import RECOGNITION_RANGE, Layout, compute_landmark_position

Floats = NDArray[np.float64]

WALL, GROUND, SKY, LOST = -1, -2, -3, -4
"""The targets that are not a landmark. A landmark's is its index in the layout."""
SKY_DISTANCE = 1e5
"""Metres to the hit point of a ray that meets nothing within the haze."""
HOUSE_HEIGHT = 12.0
"""The height in metres that is taken for generated houses: between their eaves and their ridges."""
_CHUNK_SIZE = 256
_OUTLINE_OFFSETS = (-0.999, 0.0, 0.999)
"""The bearings at which a landmark's visibility is tested, in half widths from its axis."""


class RayHits(NamedTuple):
    targets: NDArray[np.int64]
    points: Floats
    """A point on a landmark is in the plane through its axis, so that it stays put while the viewer walks past."""
    visible_samples: dict[int, NDArray[np.int64]]
    """For each landmark, the indices of the samples in which any of it could be seen."""


class Occluders:
    """The walls of a city that block sight, each with its height."""

    def __init__(self, city: City) -> None:
        geometry = city.geometry
        if city.buildings == "footprints":
            rings = [
                (np.array(ring.coords), height)
                for outline, height in geometry.buildings
                for ring in (outline.exterior, *outline.interiors)
            ]
        else:
            is_plain = city.style == "maze" or city.is_arena
            rings = [(ring, compute_wall_height(city) if is_plain else HOUSE_HEIGHT) for ring in geometry.walls]
        parts = [np.column_stack([ring[:-1], ring[1:], np.full(len(ring) - 1, height)]) for ring, height in rings]
        self._walls = walls = np.concatenate([np.empty((0, 5)), *parts])
        self._low, self._high = np.minimum(walls[:, :2], walls[:, 2:4]), np.maximum(walls[:, :2], walls[:, 2:4])

    def find_crossings(self, starts: Floats, ends: Floats) -> Floats:
        """Return the fraction of each line segment at which it first meets a wall, or infinity."""
        fractions = np.full(len(starts), np.inf)
        for first in range(0, len(starts), _CHUNK_SIZE):
            rows = slice(first, first + _CHUNK_SIZE)
            points = np.concatenate([starts[rows, :2], ends[rows, :2]])
            is_near = ((self._high >= points.min(axis=0)) & (self._low <= points.max(axis=0))).all(axis=1)
            ax, ay, bx, by, heights = self._walls[is_near].T
            (x, y, z), (dx, dy, dz) = starts[rows].T[..., None], (ends[rows] - starts[rows]).T[..., None]
            with np.errstate(divide="ignore", invalid="ignore"):
                scale = 1 / (dx * (by - ay) - dy * (bx - ax))
                along_ray = ((ax - x) * (by - ay) - (ay - y) * (bx - ax)) * scale
                along_wall = ((ax - x) * dy - (ay - y) * dx) * scale
                is_hit = (along_ray > 0) & (along_ray <= 1) & (along_wall >= 0) & (along_wall <= 1)
                is_hit &= z + along_ray * dz <= heights
            fractions[rows] = along_ray.min(axis=1, where=is_hit, initial=np.inf)
        return fractions


@lru_cache(maxsize=8)
def get_occluders(city: City) -> Occluders:
    return Occluders(city)


class _LandmarkView(NamedTuple):
    """One landmark from the samples `indices`, in which it is within range. Angles are radians."""

    site_index: int
    indices: NDArray[np.int64]
    bearings: Floats
    distances: Floats
    half_widths: Floats
    radius: float
    height: float


def _list_landmark_views(city: City, layout: Layout, origins: Floats) -> Iterator[_LandmarkView]:
    max_distance = RECOGNITION_RANGE * city.haze
    low, high = origins[:, :2].min(axis=0) - max_distance, origins[:, :2].max(axis=0) + max_distance
    for site_index, name in enumerate(layout):
        if not name:
            continue
        x, y = compute_landmark_position(city, site_index, name)
        if low[0] < x < high[0] and low[1] < y < high[1]:
            east, north = x - origins[:, 0], y - origins[:, 1]
            distances = np.hypot(east, north)
            indices, (radius, height) = np.flatnonzero(distances < max_distance), compute_landmark_size(city, name)
            distances = distances[indices].clip(min=1e-6)
            half_widths = np.arcsin(np.minimum(radius / distances, 1))
            bearings = np.arctan2(east[indices], north[indices])
            yield _LandmarkView(site_index, indices, bearings, distances, half_widths, radius, height)


def _wrap_angle(angle: Floats) -> Floats:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def _is_unoccluded(
    city: City, origins: Floats, view: _LandmarkView, rows: NDArray, offsets: Floats, z: Floats
) -> NDArray:
    """Return whether no wall hides the landmark at the angles `offsets` from its axis and at the heights `z`."""
    starts, bearings = origins[view.indices[rows]], view.bearings[rows] + offsets
    # The point is on the cylinder's near side, since its far side may reach into a wall.
    distances = view.distances[rows]
    depths = np.sqrt((view.radius**2 - (distances * np.sin(offsets)) ** 2).clip(min=0))
    lengths = (distances * np.cos(offsets) - depths).clip(min=0)
    ends = np.column_stack([starts[:, 0] + lengths * np.sin(bearings), starts[:, 1] + lengths * np.cos(bearings), z])
    return np.isinf(get_occluders(city).find_crossings(starts, ends))


def _find_visible_samples(
    city: City, origins: Floats, view: _LandmarkView, headings: Floats, field_of_view: float
) -> NDArray[np.int64]:
    """Return the samples in which the landmark's top is in the field of view, and not all behind walls."""
    is_visible = np.zeros(len(view.indices), dtype=bool)
    for fraction in _OUTLINE_OFFSETS:
        offsets = fraction * view.half_widths
        eccentricities = np.abs(_wrap_angle(view.bearings + offsets - headings[view.indices]))
        rows = np.flatnonzero(~is_visible & (eccentricities <= np.radians(field_of_view) / 2))
        is_visible[rows] = _is_unoccluded(city, origins, view, rows, offsets[rows], np.full(len(rows), view.height))
    return view.indices[is_visible]


def _find_looks(
    city: City, origins: Floats, directions: Floats, view: _LandmarkView, margin: float
) -> tuple[NDArray[np.int64], Floats]:
    """Return the rows of `view` whose ray passes within `margin` degrees of an unoccluded point, and that angle."""
    east, north, up = directions[view.indices].T
    offsets, elevations = _wrap_angle(np.arctan2(east, north) - view.bearings), np.arcsin(up.clip(-1, 1))
    eye_heights, near_distances = origins[view.indices, 2], (view.distances - view.radius).clip(min=1e-6)
    # From above, the far edge of the top is the upper limit.
    top_distances = np.where(eye_heights > view.height, view.distances + view.radius, near_distances)
    nearest_offsets = offsets.clip(-view.half_widths, view.half_widths)
    nearest_elevations = elevations.clip(
        np.arctan2(-eye_heights, near_distances), np.arctan2(view.height - eye_heights, top_distances)
    )
    misses = np.hypot((offsets - nearest_offsets) * np.cos(elevations), elevations - nearest_elevations)
    rows = np.flatnonzero(misses <= np.radians(margin))
    z = (eye_heights + near_distances * np.tan(nearest_elevations)).clip(0, view.height)
    rows = rows[_is_unoccluded(city, origins, view, rows, nearest_offsets[rows], z[rows])]
    return rows, misses[rows]


def _cast_at_scenery(city: City, origins: Floats, directions: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Return the target of each ray, without landmarks, and its distance."""
    is_valid = ~np.isnan(directions).any(axis=1)
    wall_distances = np.full(len(origins), np.inf)
    starts = origins[is_valid]
    wall_distances[is_valid] = city.haze * get_occluders(city).find_crossings(
        starts, starts + city.haze * directions[is_valid]
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        ground_distances = np.where(directions[:, 2] < 0, -origins[:, 2] / directions[:, 2], np.inf)
    distances = np.minimum(wall_distances, ground_distances)
    is_sky = distances > city.haze
    targets = np.select([~is_valid, is_sky, wall_distances < ground_distances], [LOST, SKY, WALL], GROUND)
    return targets, np.where(is_sky, SKY_DISTANCE, distances)


def cast_rays(
    city: City,
    layout: Layout,
    origins: Floats,
    directions: Floats,
    headings: Floats,
    field_of_view: float,
    margin: float,
) -> RayHits:
    """Find what each ray hits. `directions` are unit vectors, or NaN for a lost sample.

    `headings` of the head, the horizontal `field_of_view` and `margin` are in degrees. Of several landmarks within
    `margin`, the ray is on the one that it misses least, and of several that it hits, on the nearest.
    """
    targets, distances = _cast_at_scenery(city, origins, directions)
    best_ranks, visible_samples = np.full(len(origins), np.inf), {}
    for view in _list_landmark_views(city, layout, origins):
        rows, misses = _find_looks(city, origins, directions, view, margin)
        indices = view.indices[rows]
        visible = _find_visible_samples(city, origins, view, np.radians(headings), field_of_view)
        if len(visible := np.union1d(visible, indices)):
            visible_samples[view.site_index] = visible
        ranks = np.where(misses > 0, misses, -1 / view.distances[rows])
        is_better = ranks < best_ranks[indices]
        rows, indices = rows[is_better], indices[is_better]
        best_ranks[indices], targets[indices] = ranks[is_better], view.site_index
        distances[indices] = view.distances[rows] / np.hypot(*directions[indices, :2].T).clip(min=1e-3)
    return RayHits(targets, origins + distances[:, None] * directions, visible_samples)
