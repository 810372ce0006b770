"""A generated medieval town: curved ring streets and oblique lanes around a market square."""

from math import tau

import numpy as np
from numpy.typing import NDArray

from cosmopolis.world.city import Area, City
from cosmopolis.world.explicit import StreetSpec, build_explicit_city

_STREET_WIDTH = 7.0
_MAIN_STREET_WIDTH = 9.0
_LANE_WIDTH = 6.0
_RINGS = {"A": (40, 7), "B": (72, 13), "C": (104, 19), "D": (136, 26)}
"""The radius in metres and the number of intersections of each ring, from the centre outwards."""
_ANGLE_JITTER = 0.15
"""A fraction of the angle between neighbouring intersections."""
_WARP_AMPLITUDE = 11.0
_WARP_WAVELENGTH = 210.0
_MAX_LANE_BOW = 2.5
_POINT_SPACING = 6.0
_REMOVAL_PROBABILITY = 0.25
_SQUARE_NAME = "MARKET"
_SQUARE_RADIUS = 17.0

type _Points = NDArray[np.float64]


def build_old_town(seed: int) -> City:
    """Build a town of about 60 intersections and 270 m across. The same `seed` gives the same town."""
    rng = np.random.default_rng(seed)
    phases = rng.uniform(0, tau, 2)

    def warp_points(points: _Points) -> list[tuple[float, float]]:
        """Bend the concentric plan by two smooth shears, which cannot make streets cross."""
        x = points[:, 0] + _WARP_AMPLITUDE * np.sin(tau * points[:, 1] / _WARP_WAVELENGTH + phases[0])
        y = points[:, 1] + _WARP_AMPLITUDE * np.sin(tau * x / _WARP_WAVELENGTH + phases[1])
        return list(zip(x.round(1).tolist(), y.round(1).tolist(), strict=True))

    polar_points, streets = _lay_out_streets(rng)
    points = {name: _convert_polar(*polar_point) for name, polar_point in polar_points.items()}
    specs = []
    for source, target, width in _remove_streets(streets, rng):
        (radius, source_angle), (target_radius, target_angle) = polar_points[source], polar_points[target]
        if radius == target_radius:
            arc_angle = (target_angle - source_angle) % tau
            via = _convert_polar(radius, source_angle + arc_angle * _list_fractions(radius * arc_angle))
        else:
            via = _bow_line(points[source], points[target], rng.uniform(-1, 1) * _MAX_LANE_BOW)
        specs.append(StreetSpec(source, target, width, tuple(warp_points(via))))
    corner_angles = rng.uniform(0, tau) + (np.arange(5) + rng.uniform(-0.15, 0.15, 5)) * tau / 5
    square = Area.from_outline("square", tuple(warp_points(_convert_polar(_SQUARE_RADIUS, corner_angles))))
    intersections = dict(zip(points, warp_points(np.array(list(points.values()))), strict=True))
    return build_explicit_city(_STREET_WIDTH, intersections, specs, areas=(square,), seed=seed)


def _lay_out_streets(rng: np.random.Generator) -> tuple[dict[str, tuple[float, float]], list[tuple[str, str, float]]]:
    """Return the radius and angle of each intersection, and the two ends and the width of each street."""
    polar_points = {_SQUARE_NAME: (0.0, 0.0)}
    streets = []
    inner_names: list[str] = []
    main_names: set[str] = set()
    for letter, (radius, count) in _RINGS.items():
        angles = (np.arange(count) + rng.uniform(0.2, 0.8) + rng.uniform(-1, 1, count) * _ANGLE_JITTER) * tau / count
        nearest_indices = [int(np.cos(angles - polar_points[name][1]).argmax()) for name in inner_names]
        # On the outermost ring, only the ends of lanes are junctions.
        indices = sorted(set(nearest_indices)) if letter == max(_RINGS) else range(count)
        names = {index: f"{letter}{number}" for number, index in enumerate(indices, 1)}
        polar_points |= {name: (radius, float(angles[index])) for index, name in names.items()}
        if not inner_names:
            main_names = {names[index] for index in (0, 2, 3, 5)}
            streets += [(_SQUARE_NAME, name, _MAIN_STREET_WIDTH) for name in sorted(main_names)]
        for inner_name, index in zip(inner_names, nearest_indices, strict=True):
            if is_main := inner_name in main_names:
                main_names.add(names[index])
            streets.append((inner_name, names[index], _MAIN_STREET_WIDTH if is_main else _LANE_WIDTH))
        inner_names = list(names.values())
        streets += [(inner_names[i - 1], name, _STREET_WIDTH) for i, name in enumerate(inner_names)]
    return polar_points, streets


def _remove_streets(streets: list[tuple[str, str, float]], rng: np.random.Generator) -> list[tuple[str, str, float]]:
    """Remove some minor streets, but leave at least three at every intersection."""
    kept = list(streets)
    for index in rng.permutation(len(streets)):
        *ends, width = streets[index]
        min_degree = min(sum(name in street[:2] for street in kept) for name in ends)
        if min_degree > 3 and width < _MAIN_STREET_WIDTH and rng.random() < _REMOVAL_PROBABILITY:
            kept.remove(streets[index])
    return kept


def _convert_polar(radius: float, angles: float | NDArray[np.float64]) -> _Points:
    """Return the x and y at `angles`, in radians clockwise from north."""
    return radius * np.stack([np.sin(angles), np.cos(angles)], axis=-1)


def _list_fractions(length: float) -> NDArray[np.float64]:
    """Return the fractions of `length` at which a curve has its intermediate points."""
    return np.linspace(0, 1, max(round(length / _POINT_SPACING), 2) + 1)[1:-1]


def _bow_line(start: _Points, end: _Points, bow: float) -> _Points:
    """Return the intermediate points of a parabola whose middle is `bow` metres to the right of the chord."""
    chord = end - start
    length = float(np.hypot(*chord))
    fractions = _list_fractions(length)[:, None]
    return start + fractions * chord + 4 * bow * fractions * (1 - fractions) * np.array([chord[1], -chord[0]]) / length
