from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmopolis.world.street_map import build_city
from cosmopolis.world.visits import find_visits, split_runs
from tests.recordings import make_track

CITY = build_city(6, [0, 24, 48, 80], [0, 24, 48], "+-+-+-+\n| | | |\n+-+-+ +\n|   | |\n+---+-+")
NAN = (np.nan, np.nan)


def format_visits(points):
    return " ".join(CITY.names[visit.intersection] for visit in find_visits(CITY, points))


def get_run_names(points):
    return [[CITY.names[visit.intersection] for visit in run] for run in split_runs(CITY, find_visits(CITY, points))]


@pytest.mark.parametrize("rate", [0.01, 1, 120])
def test_visits_and_their_times_do_not_depend_on_the_sample_rate(rate):
    track = make_track(CITY, "A1 A2 C2", rate=rate)
    visits = find_visits(CITY, track[:, 1:], track[:, 0])
    assert format_visits(track[:, 1:]) == "A1 A2 B2 C2"
    assert np.allclose([visit[1:3] for visit in visits], [(0, 1.5), (10.5, 13.5), (22.5, 25.5), (34.5, 36)])


def test_a_street_that_passes_no_intersection_is_one_move():
    assert get_run_names([(0, 0), (48, 0)]) == [["A1", "C1"]]


def test_jitter_across_an_edge_is_one_visit_and_no_peek():
    [visit] = find_visits(CITY, [(0, 0), (0, 3.1), (0, 2.9), (0, 6), (0, 2.9), (0, 3.1)])
    assert (visit.peeks, visit.entered, visit.left) == (0, 0, pytest.approx(4.5))


def test_a_peek_goes_half_a_street_width_beyond_the_square_and_comes_back():
    visits = find_visits(CITY, [(0, 0), (0, 6.1), (0, 0), (30, 0), (0, 0), (0, 24), (15, 24)])
    assert [(CITY.names[visit.intersection], visit.peeks) for visit in visits] == [("A1", 2), ("A2", 0)]


def test_an_unfinished_last_street_is_no_decision():
    assert format_visits([(0, 0), (0, 20.9)]) == "A1"
    assert format_visits([(0, 0), (0, 21)]) == "A1 A2"


def test_a_cut_across_a_block_is_a_gap():
    assert get_run_names([(0, 0), (0, 24), (24, 48), (48, 48)]) == [["A1", "A2"], ["B3", "C3"]]


def test_track_is_not_interpolated_across_missing_positions():
    assert get_run_names([(0, 24), NAN, NAN, (48, 24), (48, 48), NAN]) == [["A2"], ["C2", "C3"]]


def test_a_track_that_is_empty_or_off_the_map_visits_nothing():
    assert format_visits([]) == format_visits([NAN]) == format_visits([(-500, 12), (500, 12)]) == ""
    assert format_visits([(1, 1)]) == "A1"


@given(st.lists(st.tuples(st.integers(-10, 90), st.integers(-10, 60)), min_size=2, max_size=12))
def test_visits_match_dense_sampling_of_the_track(corners):
    # Non-integer coordinates, so that no segment is tangent to a corner.
    points = np.array(corners) + np.random.default_rng(0).uniform(0.1, 0.9, (len(corners), 2))
    dense_points = np.concatenate([np.linspace(a, b, 20_000) for a, b in pairwise(points)])
    inside = (np.abs(dense_points[:, 0, None] - CITY.xy[:, 0]) <= 3) & (
        np.abs(dense_points[:, 1, None] - CITY.xy[:, 1]) <= 3
    )
    assert [visit.intersection for visit in find_visits(CITY, points)] == [
        node for node, _ in groupby(np.nonzero(inside)[1].tolist())
    ]
