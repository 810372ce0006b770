from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from cosmopolis import UserError
from cosmopolis.models.rat.animal import Rat
from cosmopolis.models.rat.perception import compute_exact_sightings
from cosmopolis.render.rat_camera import open_rat_camera
from cosmopolis.study.schedule import plan_route_trial, plan_trials
from cosmopolis.study.walks import close_corridors
from tests.mazes import load_template, run_rats
from tests.studies import make_study

MAZE = load_template()
TRIALS = plan_trials(MAZE, 1)
LATE_TRAINING, TESTS = slice(16, 21), slice(21, 33)


def test_rats_learn_the_shortest_path_and_reach_the_goal_from_new_starts():
    lengths = run_rats(TRIALS, range(12))
    assert np.abs(lengths[:, 1]).mean() > 3
    assert (lengths[:, 16:] > 0).all()
    assert lengths[:, LATE_TRAINING].mean() < 1.1
    assert lengths[:, TESTS].mean() < 1.25


def test_a_rat_stays_learned_over_400_trials():
    lengths = run_rats(TRIALS[:1] + TRIALS[1:2] * 400 + TRIALS[TESTS], range(2))
    assert (lengths[:, 20:] > 0).all()
    assert lengths[:, 301:401].mean() < 1.03
    assert lengths[:, 401:].mean() < 1.4


def test_without_actor_learning_rats_arrive_by_long_paths():
    lengths = run_rats(TRIALS[:21], range(6), actor_rate=0)[:, LATE_TRAINING]
    assert (lengths > 0).mean() > 0.9
    assert np.abs(lengths).mean() > 3


def test_after_the_learned_corridor_is_closed_paths_shorten_again():
    closed = replace(TRIALS[1], city=close_corridors(MAZE.city, ("F8 F9",)))
    lengths = run_rats(TRIALS[:21] + [closed] * 15, range(8))[:, 21:]
    assert (lengths > 0).all()
    assert lengths[:, 0].mean() > 1.5
    assert lengths[:, -5:].mean() < 1.1


def test_a_camera_locates_the_landmarks_and_the_rat_learns_with_it():
    with open_rat_camera("rat", {"camera": 1}) as camera:
        lengths = run_rats(TRIALS, range(8), camera)
        pairs = [
            (measured, exact)
            for node in range(MAZE.city.node_count)
            for measured, exact in zip(
                camera(MAZE.city, node, 0), compute_exact_sightings(MAZE.city, node, 0), strict=True
            )
            if exact
        ]
    measured, exact = np.array([pair for pair in pairs if pair[0]]).transpose(1, 2, 0)
    assert measured.shape[1] > 0.85 * len(pairs)
    assert 0 < np.median(np.abs(measured[0] - exact[0])) < 0.5
    assert 0 < np.median(np.abs(measured[1] / exact[1] - 1)) < 0.05
    assert lengths[:, LATE_TRAINING].mean() < 1.2
    assert (lengths[:, TESTS] > 0).all()


def test_the_same_seed_gives_the_same_walks():
    first, repeated, other = run_rats(TRIALS[:6], [3, 3, 4])
    assert (first == repeated).all()
    assert (first != other).any()


def test_habituation_builds_a_map_without_reward_learning():
    rat = Rat({}, 1)
    path = rat.generate_path(TRIALS[0], 0)
    cognitive_map = rat.get_map(TRIALS[0])
    assert set(cognitive_map.graph.node_intersections.values()) == set(path)
    assert not cognitive_map.graph.weights.any()
    assert not cognitive_map.learner.values.any()


def test_measuring_place_fields_does_not_change_the_paths():
    inspected, control = Rat({}, 5), Rat({}, 5)
    for trial in TRIALS[:4]:
        assert inspected.generate_path(trial, 0) == control.generate_path(trial, 0)
        fields = inspected.get_map(trial).measure_place_fields(trial.city)
    assert ((fields > 0).sum(axis=2) == 100).all()


def test_the_rat_learns_in_a_town_with_uneven_blocks(tmp_path):
    trial = plan_route_trial(make_study(tmp_path), "east", "landmark")
    search = replace(trial, route=None, condition="training", end="arrival")
    learning, control = (run_rats([search] * 25, range(5), actor_rate=rate)[:, -5:] for rate in (0.6, 0))
    assert (learning > 0).all()
    assert learning.mean() < 1.25 < 2 < np.abs(control).mean()


def test_route_trial_guides_the_rat_along_the_route_and_its_path_follows_streets(tmp_path):
    trial = plan_route_trial(make_study(tmp_path), "east", "landmark")
    rat = Rat({}, 0)
    path = rat.generate_path(trial, 2)
    assert path[0] == trial.start
    assert len(path) <= len(trial.route.path)
    assert all(next_node in trial.city.neighbours[node] for node, next_node in pairwise(path))
    assert set(trial.route.path) <= set(rat.get_map(trial).graph.node_intersections.values())


def test_the_rat_reports_its_action_probabilities():
    rat = Rat({}, 0)
    path = rat.generate_path(TRIALS[0], 0)
    assert len(rat.action_probabilities) == len(path) - 1
    assert rat.action_probabilities[0].tolist() == [0.5, 0.5, 0, 0], "north and east are open, and both unexplored"
    assert rat.action_probabilities[1].max() == 1


def test_a_trial_ends_at_the_move_limit():
    assert len(Rat({"move_limit": 5}, 0).generate_path(TRIALS[1], 0)) == 6


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"actor_rat": 1}, "Did you mean 'actor_rate'"),
        ({"discount": 2}, "discount = 2"),
        ({"camera": 1}, "rendered views"),
    ],
)
def test_invalid_parameter_is_named_in_the_error(parameters, message):
    with pytest.raises(UserError, match=message):
        Rat(parameters, 0)
