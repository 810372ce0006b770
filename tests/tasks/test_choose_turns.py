from math import dist

import pytest

from cosmopolis.session.autopilot import Autopilot
from tests.tasks.responses import run_responses

STAR = """
street_width = 4
streets = ["S O N", "O A", "O B", "O C"]
[intersections]
O = [0, 0]
S = [0, -20]
N = [0, 20]
A = [20, 10]
B = [20, -10]
C = [-20, 0]
"""


def test_left_left_straight_is_retraced_as_straight_right_right(tmp_path):
    task = '{ task = "choose_turns", route = "tour", direction = "$way" }'
    tables, views = run_responses(tmp_path, task, block_keys='trials = [{ way = "forward" }, { way = "reverse" }]')
    expected = ["left", "left", "straight", "straight", "right", "right"]
    assert list(tables["choose_turns"]["response_turn"]) == list(tables["decisions"]["turn"]) == expected
    assert list(tables["choose_turns"]["viewpoint_shift"]) == [0, 0, 0, 180, 90, 90]
    assert list(tables["trials"]["success"]) == [True, True]
    choice_views = [view for view in views if view.panel and view.panel.board and view.panel.visible]
    for view in choice_views:
        city = view.scene_description.city
        distances = sorted(dist(view.room.transform_pose(view.head)[:2], point) for point in city.points)
        # The junction ahead is 6 m away and the one behind 14 m. The corners of the next lie in the fog.
        assert distances[0] == pytest.approx(6, abs=0.01)
        assert 15 <= city.haze < distances[2] - 2
    assert choice_views


def test_wrong_choice_fills_trials_and_decisions(tmp_path, monkeypatch):
    offsets = iter([0, 1, 0])
    monkeypatch.setattr(Autopilot, "perturb_choice", lambda _, index, count: (index + next(offsets)) % count)
    tables, _ = run_responses(tmp_path, '{ task = "choose_turns", route = "tour" }')
    decisions, trial = tables["decisions"], tables["trials"].iloc[0]
    assert list(decisions["intersection"]) == ["D3", "C3", "C2"]
    assert list(decisions["next_intersection"]) == ["C3", "B3", "C1"]
    assert list(decisions["turn_angle"]) == [-90, 0, 0]
    assert list(decisions["on_route"]) == [True, False, True]
    assert list(decisions["dwell"]) == pytest.approx(list(tables["choose_turns"]["response_time"]))
    columns = ["task", "included", "success", "outcome", "moves", "wrong_turns", "first_deviation", "gaps"]
    assert list(trial[columns]) == ["choose_turns", True, False, "failed", 3, 1, 2, 0]
    assert trial[["path_length", "frechet", "graph_length", "end_error"]].isna().all()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("shift = 180", ["N", "S", 180, 0, 4]),
        ('shift = 180, ask = "continuation"', ["N", "C", 180, 90, 4]),
    ],
)
def test_other_arm_of_a_five_way_junction(tmp_path, keys, expected):
    task = f'{{ task = "choose_turns", route = "S O C", direction = "other_arm", {keys} }}'
    tables, _ = run_responses(tmp_path, task, city=STAR, tables="")
    columns = ["arrival", "response_street", "viewpoint_shift", "response_angle", "option_count"]
    assert list(tables["choose_turns"].iloc[0][columns]) == expected
    assert list(tables["decisions"]["on_route"]) == [True]
