"""Properties of random planar towns with oblique, curved and unequal streets."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import shapely

from cosmopolis.measures.enclosed_blocks import find_wrong_side, trace_block
from cosmopolis.measures.tracks import resample_polyline
from cosmopolis.recording.city_json import decode_city, encode_city
from cosmopolis.study.city_warnings import find_unlisted_connections
from cosmopolis.world.city import CLOSED
from cosmopolis.world.explicit import StreetSpec, build_explicit_city
from cosmopolis.world.landmarks import assign_landmarks, compute_landmark_radius, list_landmark_positions
from cosmopolis.world.movie import Movie
from cosmopolis.world.route import Route
from cosmopolis.world.visits import find_visits
from cosmopolis.world.walls import Walls
from tests.cities import make_random_path, make_random_town

get_town = cache(make_random_town)


@pytest.fixture(params=range(12))
def seed(request):
    return request.param


def make_walls(city, seed):
    return Walls(city, assign_landmarks(city, [None], seed, {}, ())[0])


def list_visited_nodes(city, points):
    return tuple(visit.intersection for visit in find_visits(city, points))


def test_a_walker_never_passes_through_a_wall(seed):
    city, rng = get_town(seed), np.random.default_rng(seed)
    walls, positions = make_walls(city, seed), [city.points[seed % city.node_count]]
    for step in rng.normal(0, 0.4, (40, 2)).repeat(25, axis=0).tolist():
        positions.append(walls.resolve_movement(*positions[-1], *step))
    walkable = city.geometry.walkable
    assert walkable.covers(shapely.linestrings(positions))
    clearance = shapely.distance(walkable.boundary, shapely.points(positions)).min()
    assert clearance == pytest.approx(walls.body_radius, abs=1e-6)


def test_a_walker_that_is_pushed_into_a_corner_can_return_to_the_centre_line(seed):
    city, rng = get_town(seed), np.random.default_rng(seed)
    walls = Walls(city)
    for start in city.xy:
        for direction in rng.normal(size=(3, 2)):
            x, y = walls.resolve_movement(*start, *(8 * direction / np.hypot(*direction)))
            distances = shapely.distance(city.geometry.centre_lines, shapely.points(x, y))
            line = shapely.shortest_line(shapely.points(x, y), city.geometry.centre_lines[distances.argmin()])
            target = np.array(line.coords[-1])
            for _ in range(3):
                x, y = walls.resolve_movement(x, y, *(target - (x, y)))
            assert (x, y) == pytest.approx(tuple(target), abs=0.01)


def test_no_wall_or_landmark_obstructs_a_centre_line(seed):
    city = get_town(seed)
    walls = Walls(city)
    positions = [position for node in range(city.node_count) for position in list_landmark_positions(city, node)]
    distance = shapely.distance(shapely.multilinestrings(city.geometry.centre_lines), shapely.points(positions)).min()
    assert distance > compute_landmark_radius(city) + walls.body_radius
    assert min(walls.compute_clearance(*position, 5) for position in positions) >= compute_landmark_radius(city)
    assert find_unlisted_connections(city) == []


def test_the_corners_of_a_wide_and_a_narrow_street_are_beside_the_walls_of_both():
    points = {"X": (0, 0), "W": (-40, 0), "E": (40, 0), "N": (0, 40)}
    streets = [StreetSpec("X", name, width=width) for name, width in (("W", 14), ("E", 14), ("N", 6))]
    positions = np.array(list_landmark_positions(build_explicit_city(6, points, streets), 0))
    # A landmark of radius 0.6 m stands 0.9 m from each wall.
    assert np.abs(positions) == pytest.approx(np.tile([3 - 0.9, 7 - 0.9], (4, 1)))


def test_a_noisy_centre_line_walk_visits_its_intersections(seed):
    city, rng = get_town(seed), np.random.default_rng(seed)
    path = make_random_path(city, seed, 40)
    points = resample_polyline(city.trace_path(path), 0.2)
    assert list_visited_nodes(city, points + rng.normal(0, 0.5, points.shape)) == path


def test_every_landmark_position_is_visible_from_each_street_into_its_intersection(seed):
    city = get_town(seed)
    walls = Walls(city)
    for node, neighbours in enumerate(city.neighbours.tolist()):
        for neighbour in set(neighbours) - {CLOSED}:
            x, y, _ = city.interpolate_street(node, neighbour, 2 * city.street_width)
            for position in list_landmark_positions(city, node):
                assert city.geometry.walkable.covers(shapely.linestrings([(x, y), position]))
                assert walls.has_line_of_sight(x, y, *position)


def test_lines_of_sight_agree_with_shapely(seed):
    city, rng = get_town(seed), np.random.default_rng(seed)
    walls, ends = Walls(city), city.xy[city.street_nodes] + rng.uniform(-1.7, 1.7, (len(city.streets), 2, 2))
    ends = np.concatenate([ends, np.stack([ends[1:, 0], ends[:-1, 1]], axis=1)])
    expected = shapely.covers(city.geometry.walkable, shapely.linestrings(ends)).tolist()
    assert [walls.has_line_of_sight(*row) for row in ends.reshape(-1, 4).tolist()] == expected
    assert set(expected) == {True, False}


def test_a_movie_follows_its_route_within_its_limits_and_clear_of_obstacles(seed):
    city = get_town(seed)
    route, walls = Route.from_path(city, make_random_path(city, seed, 6)), make_walls(city, seed)
    movie = Movie(city, route, 2.0, 2.0, 45.0)
    poses = np.array([movie.get_pose(time) for time in np.arange(0, movie.duration + 0.2, 0.2)])
    assert list_visited_nodes(city, poses[:, :2]) == route.path
    assert np.hypot(*np.diff(poses[:, :2], axis=0).T).max() / 0.2 <= 2.0 * 1.001
    assert np.abs(np.diff(np.unwrap(poses[:, 2], period=360))).max() / 0.2 <= 45.0 * 1.001
    assert min(walls.compute_clearance(x, y, walls.body_radius) for x, y, _ in poses) > 0.85 * walls.body_radius


def test_wrong_side_blocks_are_those_inside_the_loop_of_route_and_walk(seed):
    city, tested_count = get_town(seed), 0
    for start, goal in pairwise(make_random_path(city, seed, 60)[::6]):
        route = city.find_shortest_path(start, goal)
        others = city.close_streets(pairwise(route))
        if start == goal or np.isinf(others.get_distances_to(goal)[start]):
            continue
        walk = others.find_shortest_path(start, goal)
        if len(set(walk) & set(route)) == 2:
            loop = shapely.Polygon(city.trace_path(route + walk[-2::-1]))
            blocks = np.flatnonzero(find_wrong_side(city, Route.from_path(city, route), walk))
            assert sum(shapely.Polygon(trace_block(city, block)).area for block in blocks) == pytest.approx(loop.area)
            tested_count += 1
    assert tested_count


def test_a_stored_town_is_read_back_unchanged(seed):
    city = get_town(seed)
    city = city.close_streets(city.streets[:1])
    assert decode_city(encode_city(city)) == city
