"""Random cities and routes for property tests."""

from itertools import combinations
from random import Random

import numpy as np
from hypothesis import strategies as st

from cosmopolis.study.city_file import load_city
from cosmopolis.study.toml_file import TomlDocument
from cosmopolis.world.city import CLOSED
from cosmopolis.world.explicit import StreetSpec, build_explicit_city
from cosmopolis.world.pose import rotate_vector
from cosmopolis.world.street_map import build_city


@st.composite
def generate_city_arguments(draw, largest=5):
    """Generate keyword arguments of `build_city`: uneven spacing, and a spanning tree plus random extra streets."""
    rng = Random(draw(st.integers(0, 10**6)))
    width, shape = draw(st.sampled_from([2.0, 6.0, 9.0])), (rng.randint(2, largest), rng.randint(2, largest))
    columns, rows = ([round(width * (2.5 * line + rng.random()), 2) for line in range(count)] for count in shape)
    symbols = [[" "] * (2 * shape[0] - 1) for _ in range(2 * shape[1] - 1)]
    components = {(c, r): (c, r) for c in range(shape[0]) for r in range(shape[1])}
    streets = [(a, b) for a in components for b in ((a[0] + 1, a[1]), (a[0], a[1] + 1)) if b in components]
    for a, b in rng.sample(streets, len(streets)):
        if components[a] != components[b] or rng.random() < 0.6:
            components = {
                cell: components[a] if label == components[b] else label for cell, label in components.items()
            }
            symbols[a[1] + b[1]][a[0] + b[0]] = "-" if a[1] == b[1] else "|"
    for c, r in components:
        symbols[2 * r][2 * c] = "+"
    drawing = "\n".join("".join(line) for line in reversed(symbols))
    return {"street_width": width, "columns": columns, "rows": rows, "drawing": drawing}


def generate_cities(largest=5):
    return generate_city_arguments(largest).map(lambda file: build_city(**file))


def format_city_toml(file):
    lines = [f"{key} = {file[key]}" for key in ("street_width", "columns", "rows")]
    return "\n".join([*lines, f'map = """\n{file["drawing"]}\n"""'])


@st.composite
def generate_paths(draw, city, longest=8):
    """Generate a path of adjacent nodes, which may include U-turns and loops."""
    path = [draw(st.integers(0, city.node_count - 1))]
    for _ in range(draw(st.integers(1, longest))):
        path.append(draw(st.sampled_from([n for n in city.neighbours[path[-1]].tolist() if n != CLOSED])))
    return tuple(path)


def format_path(city, path):
    return " ".join(city.names[node] for node in path)


REFERENCE_TOWN = """
street_width = 3.0
streets = ["A B C F", "A E C D F", "B D", "B E"]

[intersections]
A = [0, 0]
B = [0, 10]
C = [8, 16]
D = [-6, 18]
E = [12, 4]
F = [3, 26]
"""


def load_city_text(text):
    return load_city(TomlDocument("city.toml", text))


def make_reference_town():
    """Return six intersections with oblique streets."""
    return load_city_text(REFERENCE_TOWN)


def make_random_town(seed, rotation=0.0, shift=(0.0, 0.0), size=4):
    """Return a planar town with oblique, curved and unequal streets, rotated clockwise in degrees and then shifted.

    Its streets are a spanning tree plus random edges of the Delaunay triangulation of a jittered `size` × `size` grid.
    """
    from scipy.spatial import Delaunay

    rng = np.random.default_rng(seed)
    points = 40.0 * (np.indices((size, size)).reshape(2, -1).T + rng.uniform(-0.22, 0.22, (size * size, 2)))
    edges = sorted({edge for triangle in Delaunay(points).simplices for edge in combinations(sorted(triangle), 2)})
    edges = [(a, b) for a, b in rng.permutation(edges) if np.hypot(*(points[a] - points[b])) < 60]

    def transform_point(point):
        return tuple(np.add(rotate_vector(*point, rotation), shift).tolist())

    components, streets = np.arange(len(points)), []
    for a, b in edges:
        if components[a] != components[b] or rng.random() < 0.55:
            components[components == components[b]] = components[a]
            chord, bulge = points[b] - points[a], rng.choice([0, 0, rng.uniform(-0.3, 0.3)])
            fractions = np.linspace(0, 1, 7)[1:-1, None] if bulge else np.empty((0, 1))
            via = points[a] + fractions * chord + bulge * fractions * (1 - fractions) * chord[::-1] * (1, -1)
            streets.append(StreetSpec(f"N{a}", f"N{b}", rng.choice([5.0, 6.0, 6.0, 8.0]), [*map(transform_point, via)]))
    return build_explicit_city(6.0, {f"N{index}": transform_point(p) for index, p in enumerate(points)}, streets)


def make_random_path(city, seed, move_count=8):
    """Return a path of adjacent nodes, which may include U-turns and loops. It does not depend on the orientation."""
    rng = Random(seed)
    path = [rng.randrange(city.node_count)]
    for _ in range(move_count):
        path.append(rng.choice(sorted(set(city.neighbours[path[-1]].tolist()) - {CLOSED})))
    return tuple(path)


def format_town_toml(city):
    """Return the city.toml of a town that is not a grid."""
    streets = (
        f'{{ path = "{format_path(city, nodes)}", width = {width}, via = {[list(point) for point in curve]} }},'
        for nodes, width, curve in zip(city.streets, city.widths, city.curves, strict=True)
    )
    points = (f"{name} = {list(point)}" for name, point in zip(city.names, city.points, strict=True))
    return "\n".join([f"street_width = {city.street_width}", "streets = [", *streets, "]", "[intersections]", *points])
