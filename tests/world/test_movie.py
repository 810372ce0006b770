import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmopolis.world.landmarks import assign_landmarks
from cosmopolis.world.movie import Movie
from cosmopolis.world.route import Route, parse_route
from cosmopolis.world.street_map import build_city
from cosmopolis.world.visits import find_visits
from cosmopolis.world.walls import Walls
from tests.cities import generate_cities, generate_paths

GRID = build_city(6, [0, 24, 48], [0, 24, 48])


def sample_movie(movie, step=0.02):
    poses = np.array([movie.get_pose(time) for time in np.arange(0, movie.duration + step, step)])
    return poses[:, :2], np.unwrap(poses[:, 2], period=360)


def test_a_straight_movie_lasts_its_length_plus_one_ramp():
    assert Movie(GRID, parse_route(GRID, "A1 A3"), 2, 0.5, 45).duration == pytest.approx(48 / 2 + 2 / 0.5)


@pytest.mark.parametrize(("corners", "angle"), [("A1 A2 B2", 90), ("B1 B2 A2", -90), ("A1 A2 A1", 180)])
@pytest.mark.parametrize("rate", [20, 45, 120])
def test_turns_have_the_configured_constant_rate(corners, angle, rate):
    _, headings = sample_movie(Movie(GRID, parse_route(GRID, corners), 2, 2, rate))
    rates = np.abs(np.diff(headings)) / 0.02
    assert headings[-1] - headings[0] == pytest.approx(angle)
    assert rates.max() == pytest.approx(rate)
    # The ramps take at most 0.6 s; the rest of the turn is at the full rate.
    assert np.isclose(rates, rate).sum() * 0.02 >= abs(angle) / rate - 0.66


@given(st.data(), st.floats(0.8, 6), st.floats(0.5, 5), st.floats(15, 150))
def test_movie_respects_its_limits_and_stays_on_the_street(data, speed, acceleration, rate):
    city = data.draw(generate_cities())
    route = Route.from_path(city, data.draw(generate_paths(city, longest=5)))
    points, headings = sample_movie(Movie(city, route, speed, acceleration, rate), step=0.1)
    speeds = np.hypot(*np.diff(points, axis=0).T) / 0.1
    assert speeds.max() <= speed * 1.001
    assert np.abs(np.diff(speeds)).max() / 0.1 <= acceleration * 1.02 + 0.02 * speed * np.radians(rate) ** 2
    assert np.abs(np.diff(headings)).max() / 0.1 <= rate * 1.001
    assert points[[0, -1]] == pytest.approx(city.xy[[route.path[0], route.path[-1]]], abs=0.01)
    assert tuple(visit.intersection for visit in find_visits(city, points)) == route.path
    walls = Walls(city, assign_landmarks(city, [route], 0, {}, ())[0])
    assert min(walls.compute_clearance(x, y, 10) for x, y in points[::3]) > 0.85 * walls.body_radius


def test_movie_comes_to_rest_at_its_stop_distance():
    city = build_city(7.0, (0, 20), (0, 20))
    movie = Movie(city, parse_route(city, "A1 A2 B2"), 2.0, 1.0, 45.0, stop_distance=7.0)
    assert movie.get_pose(movie.duration) == pytest.approx((13, 20, 90), abs=0.01)
    assert movie.get_pose(movie.duration - 0.1)[0] == pytest.approx(13, abs=0.01)
