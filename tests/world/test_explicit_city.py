"""Cities that are written as intersections, streets and open areas."""

from math import hypot, pi

import numpy as np
import pytest

from cosmopolis.errors import UserError
from cosmopolis.study.city_warnings import list_city_warnings
from cosmopolis.world.route import TURNS, classify_turn, parse_route
from cosmopolis.world.visits import find_visits
from cosmopolis.world.walls import Walls
from tests.cities import REFERENCE_TOWN, load_city_text, make_reference_town

POINTS = "[intersections]\nA = [0, 0]\nB = [30, 40]\nC = [30, 0]\nD = [0, 40]\n"
SQUARE_TOWN = """
streets = ["W M E", "M N"]
intersections = { W = [-40, 0], M = [0, 0], E = [40, 0], N = [0, 40] }
areas.market = { outline = [[-15, -10], [15, -10], [15, 10], [-15, 10]] }
"""


def format_visits(city, points):
    return " ".join(city.names[visit.intersection] for visit in find_visits(city, points))


def test_a_diagonal_has_its_euclidean_length():
    city = load_city_text(f'streets = ["A B C A D"]\n{POINTS}')
    assert city.compute_path_length(parse_route(city, "A B").path) == 50
    assert city.get_distances_to(city.get_node_index("D")).tolist() == [40, 90, 70, 0]


def test_a_route_has_the_bearings_and_turns_of_its_streets():
    route = parse_route(make_reference_town(), "A B C D B")
    assert route.bearings == pytest.approx([0, 53.130, 278.130, 143.130], abs=1e-3)
    assert route.turn_angles == pytest.approx([53.130, -135, -135], abs=1e-3)
    assert [TURNS[turn] for turn in classify_turn([45, 46, -179, 180])] == ["straight", "right", "left", "back"]


def test_a_route_must_list_every_intersection():
    with pytest.raises(UserError, match=r"no street joins A and C.*lead to B, E"):
        parse_route(make_reference_town(), "A C")


def test_a_parallel_street_and_a_loop_get_extra_nodes():
    city = load_city_text(
        'streets = ["A C", { path = "A C", via = [[15, 20]] }, { path = "C C", via = [[60, 0], [60, -40]] }]\n'
        "intersections = { A = [0, 0], C = [30, 0] }"
    )
    assert city.names == ("A", "C", "A_C", "C_C", "C_C_2")
    assert city.points[2] == pytest.approx((15, 20))
    assert city.compute_path_length(parse_route(city, "C C_C C_C_2 C").path) == pytest.approx(30 + 40 + 50)


def test_a_street_keeps_its_own_width():
    city = load_city_text(f'streets = ["A D B", {{ path = "A C", width = 10 }}]\n{POINTS}')
    walls = Walls(city)
    assert walls.resolve_movement(20, 0, 0, -20) == pytest.approx((20, -5 + 0.4))
    assert walls.resolve_movement(20, 40, 0, 20) == pytest.approx((20, 43 - 0.4))


def test_a_square_is_the_junction_area_of_its_intersection():
    city = load_city_text(SQUARE_TOWN)
    assert format_visits(city, [(-40, 0), (-14, 0), (-14, 9), (0, 9), (0, 40)]) == "W M N"
    assert Walls(city).resolve_movement(10, 0, 0, 30) == pytest.approx((10, 10 - 0.4))
    assert not list(list_city_warnings(city))


def test_a_square_that_bypasses_an_intersection_is_warned_of():
    city = load_city_text(
        f'streets = ["A C B D"]\nareas.park = {{ outline = [[0, 1], [2, 1], [2, 39], [0, 39]] }}\n{POINTS}'
    )
    [warning] = list_city_warnings(city)
    assert "from A to D without passing an intersection" in warning


def test_a_round_arena_confines_the_walker():
    city = load_city_text("areas.pool = { center = [3, 4], radius = 10 }")
    assert (city.is_arena, city.names, city.points) == (True, ("pool",), ((3, 4),))
    assert city.geometry.walkable.area == pytest.approx(pi * 100, rel=1e-3)
    for step in np.random.default_rng(0).normal(0, 300, (5, 2)).tolist():
        x, y = Walls(city).resolve_movement(3, 4, *step)
        assert hypot(x - 3, y - 4) == pytest.approx(10 - 0.4, abs=0.01)


def test_the_shortest_path_in_an_arena_bends_around_its_corners():
    city = load_city_text("areas.hall = { outline = [[0, 0], [20, 0], [20, 10], [10, 10], [10, 20], [0, 20]] }")
    path = city.geometry.find_walkable_path((18, 6), (6, 18))
    assert path.tolist() == [[18, 6], [10, 10], [6, 18]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'streets = ["A B D C"]\n{POINTS}', r"A to B and from C to D meet at \[15, 20\] without an intersection"),
        (f'streets = ["A C", "B D"]\n{POINTS}', "no street leads from A to B"),
        (f'streets = ["A C B D", "C A"]\n{POINTS}', "from A to C is given twice"),
        (f'streets = ["A C B DD"]\n{POINTS}', r"'DD' is not in \[intersections\]"),
        (f'streets = ["A C B D"]\n{POINTS}a = [9, 9]', "'a' is given twice"),
        (f'streets = ["A C B D E"]\n{POINTS}E = [0, 0]', r"A and E are both at \[0, 0\]"),
        (f'{POINTS}streets = ["A C B D"]', "Move it above the first"),
        (f"columns = [0, 20]\nrows = [0, 20]\n{POINTS}", "Use one form only"),
        (f"{REFERENCE_TOWN}[areas.park]\ncenter = [90, 0]\nradius = 5", "cannot be reached from A"),
        ("areas.a = { outline = [[0, 0], [9, 9], [9, 0], [0, 9]] }", "edges cross or overlap"),
        ("areas.a = { center = [0, 0] }", "both 'center' and 'radius'"),
        ("areas.a = { center = [0, 0], radius = 5 }\nintersections.P = [6, 0]", r"\[6, 0\] is not inside any area"),
        ('streets = ["A B"]\nintersections = { A = [0, 0], B = [nan, 0] }', "intersections.B"),
    ],
)
def test_an_invalid_city_is_rejected_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        load_city_text(text)


def test_a_city_past_a_size_limit_is_rejected():
    points = "\n".join(f"P{index} = [{50 * np.sin(index / 2.1)}, {50 * np.cos(index / 2.1)}]" for index in range(13))
    streets = [f"O P{index}" for index in range(13)]
    with pytest.raises(UserError, match="at most 12 streets can meet, but O has 13"):
        load_city_text(f"streets = {streets}\n[intersections]\nO = [0, 0]\n{points}")
    points = "\n".join(f"P{index} = [{index}, 0]" for index in range(10_202))
    with pytest.raises(UserError, match="at most 10,201 intersections, got 10,202"):
        load_city_text(f'streets = ["P0 P1"]\n[intersections]\n{points}')
