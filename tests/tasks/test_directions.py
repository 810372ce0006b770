from math import hypot

import pytest

from cosmopolis.session.autopilot import Autopilot
from cosmopolis.tasks.point import find_open_view
from cosmopolis.world.pose import rotate_vector
from cosmopolis.world.street_map import build_city
from tests.tasks.responses import get_scores, run_responses

ERRORS = [-20, 10, 30, 170, -160]
LANDMARKS = '[landmarks]\nplace = { A = "clock", B = "tree", C = "well" }\nlabels = { well = "old well" }'


def format_triangle(a, b, c):
    return f'street_width = 6\nstreets = ["A B C A"]\n[intersections]\nA = {a}\nB = {b}\nC = {c}'


@pytest.mark.parametrize(
    ("name", "keys", "city", "expected"),
    [
        ("point", 'at = "A"', format_triangle([91, -309], [158, -222], [67, -169]), -47.328),
        ("jrd", 'standing = "A"', format_triangle([0, 0], [20, 20], [30, -10]), 63.435),
    ],
    ids=["point", "jrd"],
)
def test_known_errors_give_the_published_angles_and_scores(tmp_path, monkeypatch, name, keys, city, expected):
    errors = iter(ERRORS)
    monkeypatch.setattr(Autopilot, "perturb_angle", lambda _, angle: angle + next(errors))
    task = f'{{ task = "{name}", {keys}, facing = "B", target = "C" }}'
    tables, views = run_responses(tmp_path, task, city=city, tables=LANDMARKS, block_keys="repetitions = 5")
    rows = tables[name]
    assert list(rows["correct_angle"]) == pytest.approx([expected] * 5, abs=1e-3)
    assert list(rows["error"]) == pytest.approx(ERRORS, abs=1e-3)
    wrapped = [(expected + error + 180) % 360 - 180 for error in ERRORS]
    assert list(rows["response_angle"]) == pytest.approx(wrapped, abs=1e-3)
    scores = get_scores(tables, name)
    assert [scores[key] for key in ("absolute_error", "constant_error", "circular_sd")] == pytest.approx(
        [78, 10.68, 106.76], abs=0.01
    )
    assert scores["resultant_length"] == pytest.approx(0.1763, abs=1e-4)
    assert any(view.panel and "old well" in view.panel.text for view in views)
    assert name == "point" or all(view.fade == 1 for view in views)


def test_pointing_after_a_walk_into_a_wall_starts_along_a_street(tmp_path):
    tasks = '{ task = "reproduce", route = "C2 C1" }, { task = "point", target = "clock" }'
    tables, views = run_responses(tmp_path, tasks)
    [row] = tables["point"].itertuples()
    assert abs(row.heading % 180 - 90) < 15
    assert row.distance == pytest.approx(hypot(60 - row.x, 40 - row.y))
    assert row.error == pytest.approx(0, abs=1e-3)
    # The turn is seen, so that the participant keeps their orientation.
    assert any(view.fade == 0 and 20 < abs(view.room.transform_pose(view.head).heading - 180) < 60 for view in views)


@pytest.mark.parametrize("position", [(0, 0), (2.6, 10), (-2.6, 22.6), (20, 17.4)])
def test_open_view_is_a_street_width_deep_from_any_heading(position):
    city = build_city(6, (0, 20), (0, 20))
    for heading in range(0, 360, 30):
        east, north = rotate_vector(0, 5.99, find_open_view(city, position, heading))
        assert city.geometry.is_walkable(position[0] + east, position[1] + north)
    assert find_open_view(city, (0, 0), 3.0) == 3.0


def test_distance_is_a_line_or_a_walk(tmp_path, monkeypatch):
    monkeypatch.setattr(Autopilot, "perturb_distance", lambda _, distance: 1.5 * distance)
    task = '{ task = "estimate_distance", at = "clock", target = "statue", along = "$along" }'
    tables, _ = run_responses(tmp_path, task, block_keys='trials = [{ along = "line" }, { along = "streets" }]')
    rows = tables["estimate_distance"]
    assert list(rows["correct_distance"]) == pytest.approx([hypot(20, 40), 60])
    assert list(rows["response_distance"]) == [67, 90]
    assert (rows["error"][1], rows["ratio"][1]) == (30, 1.5)
