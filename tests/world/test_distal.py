from math import hypot

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmopolis.world.distal import compute_distal_landmarks, compute_eye_height, compute_wall_height
from cosmopolis.world.street_map import build_city
from cosmopolis.world.walls import Walls
from tests.mazes import load_template


def test_each_landmark_is_visible_above_the_walls_from_every_intersection():
    city = load_template().city
    for landmark in compute_distal_landmarks(city):
        for x, y in city.points:
            slope = (landmark.height - compute_eye_height(city)) / hypot(landmark.x - x, landmark.y - y)
            assert (
                compute_eye_height(city) + slope * city.street_width / 2
                > compute_wall_height(city)
                > compute_eye_height(city)
            )


def test_the_first_landmark_is_straight_ahead_of_the_training_start():
    city = load_template().city
    assert compute_distal_landmarks(city)[0].x == pytest.approx(city.points[city.get_node_index("F1")][0])


def test_closing_corridors_moves_no_landmark():
    city = load_template().city
    assert compute_distal_landmarks(city.close_streets(city.streets[::2])) == compute_distal_landmarks(city)


@given(st.integers(1, 9), st.integers(2, 9), st.floats(0.05, 8), st.floats(1.1, 6))
def test_no_landmark_overlaps_a_street(columns, rows, width, spacing):
    lines = [line * width * spacing for line in range(9)]
    city = build_city(width, lines[:columns], lines[:rows])
    low, high = city.xy.min(axis=0) - width / 2, city.xy.max(axis=0) + width / 2
    for landmark in compute_distal_landmarks(city):
        assert Walls(city).compute_clearance(landmark.x, landmark.y, width) == 0
        assert max(*(low - (landmark.x, landmark.y)), *((landmark.x, landmark.y) - high)) > landmark.radius
