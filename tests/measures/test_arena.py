from math import isnan

import numpy as np
import pytest

from cosmopolis.measures.arena import (
    compute_boundary_influence,
    compute_memory_score,
    count_crossings,
    measure_homing,
    measure_search,
)
from tests.cities import load_city_text
from tests.recordings import make_track

POOL = load_city_text("areas.pool = { center = [100, 50], radius = 10 }")


def test_the_memory_score_is_the_share_of_the_arena_beyond_the_response():
    # The lens of discs with radii 10 and 4, whose centres are 8 apart, has an area of 38.80.
    assert compute_memory_score(POOL, (108, 50), (108, 54)) == pytest.approx(0.8765, abs=1e-4)
    assert compute_memory_score(POOL, (108, 50), (108, 50)) == 1
    assert compute_memory_score(POOL, (108, 50), (90, 50)) == pytest.approx(0, abs=1e-4)


def test_boundary_influence_runs_from_the_landmarks_prediction_to_the_boundarys():
    influences = [compute_boundary_influence(response, (0, 0), (4, 0)) for response in ((4, 0), (0, 3), (0, 0))]
    assert influences == [0, 5 / 8, 1]
    assert isnan(compute_boundary_influence((1, 1), (4, 0), (4, 0)))


def test_legs_of_four_and_three_metres_at_a_right_angle_need_a_turn_of_127_degrees_and_five_metres():
    assert measure_homing((3, 4), 90, (0, 0), (3, 0)) == pytest.approx((126.87, 90, -36.87, 5, 4, 0.8, 3), abs=1e-3)


def test_an_angle_error_keeps_its_sign_across_180_degrees():
    homing = measure_homing((0, 0), 0, (1, -10), (-1, -10))
    assert homing[:3] == pytest.approx((174.289, -174.289, 11.421), abs=1e-3)
    mirrored = measure_homing((0, 0), 0, (-1, -10), (1, -10))
    assert (homing.response_turn, mirrored.response_turn) == pytest.approx((185.711, 185.711), abs=1e-3)


def test_a_response_without_a_move_has_no_angle():
    homing = measure_homing((3, 4), 90, (0, 0), (3, 4))
    assert (isnan(homing.angle_error), homing.distance_ratio, homing.position_error) == (True, 0, 5)


@pytest.mark.parametrize("rate", [20, 120])
def test_a_search_along_a_diameter_matches_a_hand_calculation(rate):
    track = make_track(POOL, [(100, 42), (100, 58), (100, 50.001)], rate=rate)
    search = measure_search(POOL, (100, 55), 1, track[:, 0], track[:, 1:])
    # Of 24 m, 16 m are north of the centre. The integral of the distance is (13² + 3² + 3² + 5²) / 2.
    assert search == pytest.approx((16 / 24, 2, 106 / 24), abs=0.005)


def test_circling_spends_a_quarter_of_the_time_in_the_goals_quadrant_and_standing_counts_by_its_duration():
    angles = np.radians(np.arange(361) + 0.5)
    points = (100, 50) + 9 * np.column_stack([np.sin(angles), np.cos(angles)])
    time = np.arange(361.0)
    assert measure_search(POOL, (104, 46), 1, time, points)[:2] == pytest.approx((0.25, 0))
    search = measure_search(POOL, (104, 46), 1, np.append(time, 720), np.vstack([points, points[-1:]]))
    assert search.goal_quadrant_share == pytest.approx(0.125)


def test_a_goal_at_the_centre_has_no_quadrant():
    assert isnan(measure_search(POOL, (100, 50), 1, np.array([0.0, 1]), np.array([[100.0, 55], [100, 56]]))[0])


def test_a_crossing_between_two_samples_is_counted_and_a_start_inside_is_not():
    assert count_crossings(np.array([[0, 0], [5, 0], [-5, 0.5], [-5, 0.5], [5, 3]]), (0, 0), 1) == 1
