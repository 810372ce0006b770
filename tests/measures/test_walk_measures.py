"""Strategy coding, detours and roaming entropy, in cities that can be solved by hand."""

from dataclasses import replace

import numpy as np
import pytest

from cosmopolis.measures.detour import measure_detour
from cosmopolis.measures.roaming import compute_normalized_entropy, measure_roaming_entropy
from cosmopolis.measures.strategy import classify_strategy
from cosmopolis.measures.tracks import find_runs
from cosmopolis.recording.attempts import Track
from cosmopolis.study.schedule import plan_route_trial
from cosmopolis.world.route import parse_route
from tests.recordings import make_track
from tests.studies import make_study

CITY = "street_width = 6.0\ncolumns = [0, 24, 48, 72, 96]\nrows = [0, 24, 48, 72, 96]"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("grid"), routes='[routes]\ntour = "A1 A5 E5 E1 A1"', city=CITY)


@pytest.mark.parametrize(
    ("corners", "expected"),
    [
        ("A3 A5 E5 E4", ("learned", 0)),
        ("A3 A1 E1 E4", ("reversed", 0)),
        ("A3 E3 E4", ("shortcut", 0)),
        ("A3 B3 B4 E4", ("shortcut", 0)),
        ("A3 A5 C5 C4 D4 D5 E5 E4", ("learned", 24)),
        ("A3 A5 C5 C1 E1 E4", ("other", None)),
        ("A3 A1 A5 E5 E4", ("other", 48)),
    ],
)
def test_a_walk_takes_the_strategy_of_the_nearest_candidate(study, corners, expected):
    path = parse_route(study.city, corners).path
    code = classify_strategy(study.city, study.routes["tour"], path[0], path[-1], (path,))
    assert code.strategy == expected[0]
    assert expected[1] is None or code.distance == pytest.approx(expected[1], abs=1)


def test_following_the_route_is_no_shortcut_even_if_it_is_shortest(study):
    path = parse_route(study.city, "A3 A5 C5").path
    assert classify_strategy(study.city, study.routes["tour"], path[0], path[-1], (path,)).strategy == "learned"


def measure_closed_walk(study, corners):
    """Measure a walk from A1 to C3, with the street from A3 to B3 closed, that faces its direction of travel."""
    nodes = study.city.get_node_index
    city = study.city.close_streets([(nodes("A3"), nodes("B3"))])
    trial = replace(plan_route_trial(study, "tour", "landmark"), city=city, route=None, goal=nodes("C3"))
    time, x, y = make_track(city, corners).T
    track = Track(time, x, y, np.degrees(np.arctan2(np.gradient(x), np.gradient(y))))
    return measure_detour(trial, track, find_runs(city, [track]))


def test_excess_length_counts_from_where_the_barrier_is_first_seen(study):
    measures = measure_closed_walk(study, "A1 A3 A4 C4 C3")
    seen_y = 2 * measures["barrier_seen"]
    assert 24 < seen_y < 48
    # From the sighting, the shortest way turns back to A2, and has 72 m from there.
    assert measures["detour_excess_length"] == pytest.approx((48 - seen_y + 96) - (seen_y - 24 + 72))
    assert measures["detour_first_choice"] is True
    assert measure_closed_walk(study, "A1 A3 A5 C5 C3")["detour_excess_length"] == pytest.approx(
        measures["detour_excess_length"] + 48
    )


def test_a_walk_that_ends_on_entering_the_goal_has_no_negative_excess(study):
    assert measure_closed_walk(study, ["A1", "A3", "A2", "C2", (48, 45)])["detour_excess_length"] == pytest.approx(
        measure_closed_walk(study, "A1 A3 A2 C2 C3")["detour_excess_length"]
    )


def test_a_walk_that_never_sees_the_barrier_has_no_detour(study):
    assert measure_closed_walk(study, "A1 C1 C3") == {}


def test_roaming_entropy_of_four_cells_in_eight():
    assert compute_normalized_entropy(np.array([4.0, 2, 1, 1]), 8) == pytest.approx(0.5833, abs=5e-5)


def test_roaming_entropy_weights_cells_by_time(study):
    # Five streets each way are 17 cells long, and share 25 cells.
    points = np.array([[0, 0], [0, 6], [0, 12], [0, 18], [0, 18]], dtype=float)
    entropy = measure_roaming_entropy(study.city, np.array([0.0, 4, 6, 7, 8]), points)
    assert entropy == pytest.approx(1.75 * np.log(2) / np.log(2 * 5 * 17 - 25))
