"""Test each module of the rat against its equations, computed by hand or with plain NumPy."""

from functools import partial
from math import exp

import numpy as np
import pytest

from cosmopolis.models.rat.graph import UNEXPLORED, WorldGraph
from cosmopolis.models.rat.learning import ActorCritic, Hunger
from cosmopolis.models.rat.parameters import RatParameters
from cosmopolis.models.rat.perception import (
    PathIntegrator,
    Sighting,
    compute_exact_sightings,
    encode_landmarks,
    encode_offset,
    list_affordances,
)
from cosmopolis.models.rat.place_cells import HebbianLayer
from tests.mazes import load_template

CITY = load_template().city
NORTH, EAST, SOUTH, WEST = range(4)


def make_place_code(index):
    """Return a place code. Codes with different `index` have no active cell in common."""
    return np.repeat(np.eye(10, dtype=np.float32)[index], 40)


def test_hunger_increases_with_moves_and_decreases_with_a_meal():
    hunger = Hunger()
    assert hunger.step(False) == 0
    assert hunger.drive == pytest.approx(6.042)
    assert hunger.step(True) == pytest.approx(0.3021)
    assert hunger.drive == pytest.approx(6.042 + 0.041874 - 1.2084)


def test_the_anchor_moves_against_the_motion():
    sheet = encode_offset(3, -1).reshape(50, 50)
    assert sheet[27, 19] == 1
    assert sheet[27, 21] == pytest.approx(exp(-0.5))
    assert sheet[27, 26] == 0


def test_a_landmark_is_coded_by_bearing_and_distance():
    visible, hidden = encode_landmarks((Sighting(0, 4), None), 16)
    assert (visible[:80].argmax(), visible[80:].argmax()) == (40, 21)
    assert visible[43] == pytest.approx(exp(-0.5))
    assert not hidden.any()


def test_a_landmark_behind_the_head_is_unseen():
    north, south, west, _ = compute_exact_sightings(CITY, CITY.get_node_index("F6"), NORTH)
    assert (north, south, west) == (pytest.approx((0, 22.5)), None, pytest.approx((-90, 22.5)))


def test_reversing_is_available_only_at_a_dead_end_or_the_start():
    crossing = CITY.get_node_index("F6")
    assert list_affordances(CITY, crossing, None) == [NORTH, EAST, SOUTH, WEST]
    assert list_affordances(CITY, crossing, NORTH) == [NORTH, EAST, WEST]
    assert list_affordances(CITY, CITY.get_node_index("M11"), EAST) == [WEST]


def test_path_integrator_relocalizes_from_the_landmarks():
    integrator = PathIntegrator(CITY)
    integrator.estimate_start_offset(partial(compute_exact_sightings, CITY, CITY.get_node_index("F1")), NORTH)
    integrator.add_displacement(0, 3)
    assert integrator.offset == (0, 1)
    integrator.estimate_start_offset(partial(compute_exact_sightings, CITY, CITY.get_node_index("C6")), EAST)
    assert integrator.offset == (-3, 5)


@pytest.mark.parametrize("rate", [0, 0.001, 1])
def test_a_hebbian_layer_matches_sorting_and_rescaling_at_every_step(rate):
    rng = np.random.default_rng(0)
    layer = HebbianLayer(60, rng)
    assert (layer.weights > 0).mean() == pytest.approx(0.5, abs=0.02)
    for _ in range(600):
        weights = layer.weights.astype(float)
        inputs = (rng.random(60) * (rng.random(60) < 0.5)).astype(np.float32)
        firing = layer.compute_firing(inputs, rate)
        drive = (inputs @ weights).reshape(5, 80)
        order = np.argsort(-firing.reshape(5, 80), axis=1)[:, :20]
        np.testing.assert_allclose(np.take_along_axis(drive, order, 1), -np.sort(-drive)[:, :20], rtol=1e-4)
        np.testing.assert_allclose(np.sort(firing)[::-5][:21], np.linspace(1, 0, 21), atol=1e-6)
        weights += rate * np.outer(inputs, firing) * weights
        np.testing.assert_allclose(layer.weights, weights / weights.sum(axis=0), atol=1e-5)
    assert not layer.compute_firing(np.zeros(60, np.float32), rate).any()


def test_a_view_is_recognised_only_when_near_and_facing_the_same_way():
    graph = WorldGraph(threshold=60)
    first = graph.record_arrival(make_place_code(0), NORTH, 0)
    assert graph.record_arrival(make_place_code(0), EAST, 0) != first
    # Forty cells that each differ by 0.47 lie 20 × 0.47 × √40 = 59.5 away.
    assert graph.record_arrival(0.53 * make_place_code(0), NORTH, 0) == first
    assert graph.record_arrival(1.4 * make_place_code(0), NORTH, 0) != first, (
        "the stored view has moved 30% towards 0.53, to 0.859"
    )


def test_turning_into_a_known_view_merges_two_nodes():
    graph = WorldGraph(threshold=60)
    original = graph.record_arrival(make_place_code(0), NORTH, 0)
    above = graph.record_arrival(make_place_code(1), NORTH, 1, source_node=original)
    left = graph.record_arrival(make_place_code(2), EAST, 2)
    duplicate = graph.record_arrival(make_place_code(3), EAST, 0, source_node=left)
    right = graph.record_arrival(make_place_code(4), EAST, 3, source_node=duplicate)
    graph.record_arrival(make_place_code(1), NORTH, 1, source_node=duplicate)
    graph.weights[[original, duplicate], :2] = [[0.1, 0], [0.3, -0.2]]

    assert graph.record_turn(duplicate, make_place_code(0), NORTH) == original
    assert duplicate not in graph.node_intersections
    assert graph.edges[original].tolist() == [above, right, UNEXPLORED, UNEXPLORED]
    assert graph.edges[left, EAST] == original
    assert graph.weights[original].tolist() == [0.3, -0.2, 0, 0]
    assert graph.record_arrival(make_place_code(3), EAST, 0) == original


def test_eligibility_traces_assign_reward_to_earlier_moves():
    graph = WorldGraph(threshold=60)
    first, second = (
        graph.record_arrival(make_place_code(0), NORTH, 0),
        graph.record_arrival(make_place_code(1), NORTH, 1),
    )
    learner = ActorCritic(graph, RatParameters())
    learner.update(first, NORTH, make_place_code(0), make_place_code(1), 0)
    learner.update(second, EAST, make_place_code(1), None, 0.5)
    assert graph.weights[first, NORTH] == pytest.approx(0.6 * (-0.01 + 0.8 * 0.49))
    assert graph.weights[second, EAST] == pytest.approx(0.6 * 0.49)
    assert learner.values[[0, 40, 80]] == pytest.approx([0.041 * 0.2 * (-0.01 + 0.8 * 0.49), 0.041 * 0.2 * 0.49, 0])
