import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmopolis.world.landmarks import (
    assign_landmarks,
    compute_landmark_position,
    compute_landmark_radius,
    list_catalogue_landmarks,
)
from cosmopolis.world.route import parse_route
from cosmopolis.world.street_map import build_city
from cosmopolis.world.walls import Walls
from tests.cities import generate_cities

GRID = build_city(6, [0, 24, 48], [0, 24, 48])


def is_on_street(city, x, y):
    """Return whether (x, y) is within half a width of a street's centre line, without using the floor plan."""
    ends = city.xy[np.array(city.streets)]
    return bool(
        ((ends[:, 0] - city.street_width / 2 <= (x, y)) & ((x, y) <= ends[:, 1] + city.street_width / 2)).all(1).any()
    )


def test_a_body_slides_along_a_wall():
    assert Walls(GRID).resolve_movement(2, 8, 3, 4) == pytest.approx((3 - 0.4, 12))


def test_a_long_step_does_not_tunnel():
    assert Walls(GRID).resolve_movement(0, 12, 24, 0) == pytest.approx((2.6, 12))


def test_landmark_is_an_obstacle_only_while_present():
    layout = tuple("clock" if name == "B2" else None for name in GRID.names)
    x, y = compute_landmark_position(GRID, GRID.get_node_index("B2"), "clock")
    assert Walls(GRID, layout).resolve_movement(x, y - 5, 0, 10)[1] == pytest.approx(
        y - compute_landmark_radius(GRID) - 0.4
    )
    assert Walls(GRID).resolve_movement(x, y - 5, 0, 10) == pytest.approx((x, y + 5))


@given(generate_cities(), st.integers(0, 999))
def test_random_steps_stay_on_the_street(city, seed):
    rng, walls = np.random.default_rng(seed), Walls(city, assign_landmarks(city, [None], seed, {}, ())[0])
    x, y = city.points[0]
    for step in rng.normal(0, city.street_width, (60, 2)).tolist():
        x, y = walls.resolve_movement(x, y, *step)
        assert is_on_street(city, x, y)
        assert walls.compute_clearance(x, y, 1) >= walls.body_radius - 1e-6


@given(generate_cities(3), st.integers(0, 999))
def test_lines_of_sight_agree_with_dense_sampling(city, seed):
    rng, walls = np.random.default_rng(seed), Walls(city)
    point_pairs = (
        city.xy[rng.integers(city.node_count, size=(6, 2))] + rng.uniform(-0.49, 0.49, (6, 2, 2)) * city.street_width
    )
    for a, b in point_pairs:
        assert walls.has_line_of_sight(*a.tolist(), *b.tolist()) == all(
            is_on_street(city, *p) for p in np.linspace(a, b, 400)
        )


def test_no_landmark_is_assigned_to_two_routes_that_share_streets():
    routes = [parse_route(GRID, "A1 A3 C3"), parse_route(GRID, "A1 A2 C2 C3")]
    first, second = assign_landmarks(GRID, routes, 1, {GRID.get_node_index("C1"): "clock"}, {GRID.get_node_index("B1")})
    assert not {first[node] for node in routes[0].path} & set(second) - {"clock"}
    for layout in (first, second):
        assert (layout[GRID.get_node_index("C1")], layout[GRID.get_node_index("B1")]) == ("clock", None)
        assert len(set(layout)) == len(layout)


def test_in_a_large_city_the_route_is_not_marked_by_its_nameable_landmarks():
    city = build_city(6, range(0, 500, 20), range(0, 500, 20))
    route = parse_route(city, "M10 M16 P16")
    (layout,) = assign_landmarks(city, [route], 1, {}, ())
    assert len(set(layout)) == 625
    assert {layout[n] for node in route.path for n in city.neighbours[node]} <= set(list_catalogue_landmarks())
