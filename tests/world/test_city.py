import numpy as np
import pytest
from hypothesis import given

from cosmopolis.errors import UserError
from cosmopolis.world.city import CLOSED, format_cell_name
from cosmopolis.world.pose import PlanarTransform, Pose, compute_turn_angle
from cosmopolis.world.route import parse_route
from cosmopolis.world.route_design import compute_route_metrics
from cosmopolis.world.route_generation import generate_routes
from cosmopolis.world.street_map import build_city
from tests.cities import generate_cities

MAP = "+-+-+-+\n| | | |\n+-+-+ +\n|   | |\n+---+-+"
CITY = build_city(6, [0, 24, 48, 80], [0, 24, 48], MAP)


def test_intersections_are_named_like_spreadsheet_cells():
    assert [format_cell_name(c, 0) for c in (0, 25, 26, 27, 52)] == ["A1", "Z1", "AA1", "AB1", "BA1"]
    assert CITY.points[CITY.get_node_index(" d3")] == (80, 48)


def test_street_continues_past_a_missing_intersection():
    assert "B1" not in CITY.names
    north, east, south, west = CITY.neighbours[CITY.get_node_index("A1")]
    assert (CITY.names[north], CITY.names[east], south, west) == ("A2", "C1", CLOSED, CLOSED)
    assert CITY.lengths[CITY.get_node_index("A1"), 1] == 48


def test_shortest_path_goes_around_a_block():
    assert CITY.get_distances_to(CITY.get_node_index("D2"))[CITY.get_node_index("C2")] == 24 + 32 + 24


@pytest.mark.parametrize(
    ("x", "y", "name"), [(3, -3, "A1"), (3.01, 0, None), (24, 0, None), (77.5, 50, "D3"), (90, 48, None)]
)
def test_side_of_a_square_is_one_street_width(x, y, name):
    assert CITY.find_junction_node(x, y) == (name and CITY.get_node_index(name))


@pytest.mark.parametrize(
    ("drawing", "message"),
    [
        ("+-+\n| |", "map of 3 lines"),
        ("+-+\n| |\n+-+-+", "line 3 has 5 characters"),
        ("+-+\n|x|\n+-+", "line 2, character 2"),
        ("+-+\n| |\n+--", "does not run from one"),
        ("+-+\n|\n+ +", "no street leads from A1 to B1"),
    ],
)
def test_invalid_map_is_rejected_with_its_cause(drawing, message):
    with pytest.raises(UserError, match=message):
        build_city(6, [0, 20], [0, 20], drawing)


@given(generate_cities())
def test_distances_agree_with_floyd_and_warshall(city):
    table = np.where(np.eye(city.node_count), 0.0, np.inf)
    for a, b in city.streets:
        table[a, b] = table[b, a] = np.hypot(*(city.xy[a] - city.xy[b]))
    for via in range(len(table)):
        table = np.minimum(table, table[:, [via]] + table[[via]])
    assert city.get_distances_to(1) == pytest.approx(table[1])


def test_route_includes_the_nodes_between_its_corners():
    route = parse_route(CITY, "a1, A2 C2 C3 D3")
    assert [CITY.names[node] for node in route.path] == ["A1", "A2", "B2", "C2", "C3", "D3"]
    assert route.exits == (0, 1, 1, 0, 1)
    assert route.format_corners(CITY) == "A1 A2 C2 C3 D3"


@pytest.mark.parametrize(
    ("text", "message"),
    [("A1", "at least"), ("A1 B2", "not a straight line"), ("A2 D2", "ends at C2"), ("A1 B1", "no intersection 'B1'")],
)
def test_invalid_route_is_rejected_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_route(CITY, text)


def test_route_metrics_match_hand_calculation():
    routes = {"long": parse_route(CITY, "A1 A3 B3 B2"), "short": parse_route(CITY, "A1 A2 B2")}
    long, short = compute_route_metrics(CITY, routes)
    # A3 is a corner of the city, so the move from it is forced. The routes share the street from A1 to A2.
    assert long[2:] == (4, 96, 2, 2.0, 1, 1 / 4)
    assert short[2:] == (2, 48, 1, 1.0, 0, 1 / 2)


def test_generated_routes_are_matched_and_seeded():
    grid = build_city(6, range(0, 140, 20), range(0, 140, 20))
    routes = generate_routes(grid, 6, moves=9, turns=4, seed=3, min_detour=1.2)
    metrics = compute_route_metrics(grid, dict(enumerate(routes)))
    assert {(route_metrics.moves, route_metrics.turns, route_metrics.length) for route_metrics in metrics} == {
        (9, 4, 180)
    }
    assert len({route_metrics.detour for route_metrics in metrics}) == 1
    assert metrics[0].detour >= 1.2
    assert max(route_metrics.overlap for route_metrics in metrics) < 0.3
    assert all(len(set(route.path)) == 10 for route in routes)
    assert routes == generate_routes(grid, 6, 9, 4, 3, 1.2) != generate_routes(grid, 6, 9, 4, 4, 1.2)


def test_routes_that_do_not_fit_the_city_are_refused():
    with pytest.raises(UserError, match="Found only 0 routes"):
        generate_routes(CITY, 2, moves=6, turns=0, seed=0)


@pytest.mark.parametrize("pitch", [-90, -45, 0, 30, 90])
def test_heading_is_independent_of_pitch(pitch):
    assert Pose.from_heading(0, 0, 0, 137, pitch).heading == pytest.approx(137)


def test_planar_transform_maps_a_room_pose_to_the_city():
    head = PlanarTransform(10, 20, 0.5, 90).transform_pose(Pose.from_heading(0, 2, 1, 300, pitch=10))
    assert (*head[:3], head.heading, head.pitch) == pytest.approx((12, 20, 1.5, 30, 10))
    assert compute_turn_angle(359, 1) == 2
