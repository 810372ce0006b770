"""Collision detection with sliding, and line-of-sight tests.

Space is divided into square cells. The obstacles near a cell are found in the city's spatial index on first use, so
that a query in a later frame tests a few line segments in plain Python.
"""

from math import ceil, hypot, sqrt

import numpy as np

from cosmopolis.world.city import City, Point
from cosmopolis.world.landmarks import Layout, compute_landmark_position, compute_landmark_radius

_Obstacle = tuple[float, float, float, float, float, float]
"""A line segment with a radius: x, y, dx, dy, the reciprocal of its squared length (0 for a disc), and the radius."""


def compute_body_radius(city: City) -> float:
    """Return the distance in metres that the walker keeps from every obstacle."""
    return min(0.4, city.min_width / 5)


class Walls:
    """The obstacles in a city: the boundary of its walkable area, and the given landmarks."""

    def __init__(self, city: City, landmarks: Layout = ()) -> None:
        self.body_radius = compute_body_radius(city)
        self._geometry = geometry = city.geometry
        self._wall_index, self._occluder_index = geometry.wall_index, geometry.occluder_index
        self._cell_size = city.min_width / 2
        self._cell_radius = self._cell_size * sqrt(0.5)
        self._landmark_radius = compute_landmark_radius(city)
        positions = [compute_landmark_position(city, index, name) for index, name in enumerate(landmarks) if name]
        self._landmark_positions = np.array(positions, dtype=float).reshape(-1, 2)
        self._obstacles_by_cell: dict[tuple[float, float], list[_Obstacle]] = {}
        self._occluders_by_cells: dict[tuple[float, float, float, float], list[list[float]]] = {}
        # These calls build the lazy indices, which would otherwise delay the first frame of movement.
        geometry.is_walkable(*city.points[0])
        city.find_junction_node(*city.points[0])

    def _get_cell_centre(self, column: float, row: float) -> Point:
        return (column + 0.5) * self._cell_size, (row + 0.5) * self._cell_size

    def _list_obstacles(self, point: Point, distance: float) -> list[_Obstacle]:
        """Return the walls and landmarks within `distance` of `point`."""
        walls = [
            (x0, y0, x1 - x0, y1 - y0, 1 / ((x1 - x0) ** 2 + (y1 - y0) ** 2), 0.0)
            for (x0, y0), (x1, y1) in self._wall_index.find_near(point, point, distance).tolist()
        ]
        positions, radius = self._landmark_positions, self._landmark_radius
        is_near = np.hypot(*(positions - point).T) <= distance + radius
        return walls + [(x, y, 0.0, 0.0, 0.0, radius) for x, y in positions[is_near].tolist()]

    def _find_nearest_obstacle(self, x: float, y: float, max_distance: float) -> tuple[float, float, float]:
        """Return the distance to the nearest obstacle, at most `max_distance`, and a vector away from it."""
        cell = x // self._cell_size, y // self._cell_size
        if max_distance > self.body_radius:
            obstacles = self._list_obstacles((x, y), max_distance)
        elif cell in self._obstacles_by_cell:
            obstacles = self._obstacles_by_cell[cell]
        else:
            obstacles = self._list_obstacles(self._get_cell_centre(*cell), self._cell_radius + self.body_radius)
            self._obstacles_by_cell[cell] = obstacles
        nearest = (max_distance, 0.0, 0.0)
        for x0, y0, dx, dy, scale, radius in obstacles:
            fraction = ((x - x0) * dx + (y - y0) * dy) * scale
            fraction = 0.0 if fraction < 0 else 1.0 if fraction > 1 else fraction
            east, north = x - x0 - fraction * dx, y - y0 - fraction * dy
            if (distance := hypot(east, north) - radius) < nearest[0]:
                nearest = (distance, east, north)
        return nearest

    def compute_clearance(self, x: float, y: float, max_distance: float) -> float:
        """Return the distance in metres to the nearest wall or landmark, at most `max_distance`; 0 inside one."""
        if not self._geometry.is_walkable(x, y):
            return 0.0
        return max(0.0, self._find_nearest_obstacle(x, y, max_distance)[0])

    def resolve_movement(self, x: float, y: float, dx: float, dy: float) -> Point:
        """Return the position after moving by (dx, dy) and sliding along obstacles. Substeps prevent tunnelling."""
        step_count = ceil(2 * hypot(dx, dy) / self.body_radius)
        for _ in range(step_count):
            x, y = self._resolve_penetration(x + dx / step_count, y + dy / step_count) or (x, y)
        return x, y

    def _resolve_penetration(self, x: float, y: float) -> Point | None:
        """Return the nearest position without penetration, or None in a gap that is narrower than the body."""
        for _ in range(4):
            distance, dx, dy = self._find_nearest_obstacle(x, y, self.body_radius)
            if distance > self.body_radius - 1e-9:
                return x, y
            scale = (self.body_radius - distance) / (hypot(dx, dy) or 1.0)
            x, y = x + dx * scale, y + dy * scale
        return None

    def has_line_of_sight(self, x0: float, y0: float, x1: float, y1: float) -> bool:
        """Return whether the line segment from (x0, y0) to (x1, y1) crosses no wall that blocks sight."""
        size = self._cell_size
        cells = x0 // size, y0 // size, x1 // size, y1 // size
        if (occluders := self._occluders_by_cells.get(cells)) is None:
            start, end = self._get_cell_centre(*cells[:2]), self._get_cell_centre(*cells[2:])
            segments = self._occluder_index.find_near(start, end, self._cell_radius)
            occluders = self._occluders_by_cells[cells] = segments.reshape(-1, 4).tolist()
        dx, dy = x1 - x0, y1 - y0
        offset = dx * y0 - dy * x0
        for occluder in occluders:
            ax, ay, bx, by = occluder
            if (dx * ay - dy * ax > offset) != (dx * by - dy * bx > offset):
                ex, ey = bx - ax, by - ay
                if (ex * (y0 - ay) > ey * (x0 - ax)) != (ex * (y1 - ay) > ey * (x1 - ax)):
                    # The same wall probably blocks the next frame's query, so it is tested first.
                    if occluder is not occluders[0]:
                        occluders.remove(occluder)
                        occluders.insert(0, occluder)
                    return False
        return True
