from collections import Counter

import pytest

import cosmopolis
from cosmopolis.errors import UserError
from cosmopolis.session.autopilot import Autopilot
from cosmopolis.study.loading import load_study
from cosmopolis.tasks.controls.map_board import MapBoard
from cosmopolis.world.landmarks import read_catalogue
from tests.tasks.responses import get_scores, run_responses, write_response_study


def test_ten_hits_and_two_false_alarms_give_the_known_d_prime(tmp_path, monkeypatch):
    counts = Counter()

    def invert_first_two(_, index, count):
        counts[index] += 1
        return 1 - index if counts[index] <= 2 else index

    monkeypatch.setattr(Autopilot, "perturb_choice", invert_first_two)
    names = [f"{column}{row}" for column in "ABC" for row in "1234"]
    tables, _ = run_responses(tmp_path, f'{{ task = "recognize", landmarks = {names} }}')
    rows, scores = tables["recognize"], get_scores(tables, "recognize")
    assert (scores["d_prime"], scores["criterion"]) == pytest.approx((1.7388, 0), abs=1e-4)
    old, new = (set(rows["landmark"][rows["is_old"] == is_old]) for is_old in (True, False))
    assert len(new) == 12 and not new & set(load_study(tmp_path).layouts[""])
    objects = set(read_catalogue()["objects"])
    assert len(new & objects) == len(old & objects) > 0


def test_direction_is_asked_at_each_landmark_of_a_junction(tmp_path):
    tables, _ = run_responses(tmp_path, '{ task = "recall_direction", route = "tour" }')
    rows = tables["recall_direction"].set_index("landmark")
    assert rows["response_turn"].to_dict() == {"clock": "left", "tree": "left", "lion": "left", "apple": "straight"}
    assert rows["option_count"].to_dict() == {"clock": 2, "tree": 3, "lion": 3, "apple": 3}
    assert rows["correct"].all()


def test_one_swap_among_six_landmarks_gives_tau_of_thirteen_fifteenths(tmp_path, monkeypatch):
    monkeypatch.setattr(Autopilot, "perturb_choice", lambda _, index, count: int(count == 4))
    tables, _ = run_responses(tmp_path, '{ task = "order_landmarks", route = "tour" }')
    rows = tables["order_landmarks"]
    assert list(rows["landmark"]) == ["bell", "clock", "tree", "well", "apple", "statue"]
    assert list(rows["response_rank"]) == [1, 2, 4, 3, 5, 6]
    assert get_scores(tables, "order_landmarks")["kendall_tau"] == pytest.approx(13 / 15)


def test_known_placements_give_the_known_bidimensional_regression(tmp_path, monkeypatch):
    placements = {(0, 0): (1, 1), (10, 0): (9, 3), (10, 10): (8, 12), (0, 10): (-2, 8)}
    plan_input = MapBoard.plan_input

    def plan_placements(board, true_positions, dt):
        scale = abs(true_positions[0][0]) / 5
        points = [placements[10 * (x > 0), 10 * (y > 0)] for x, y in true_positions]
        return plan_input(board, [((x - 5) * scale, (y - 5) * scale) for x, y in points], dt)

    monkeypatch.setattr(MapBoard, "plan_input", plan_placements)
    city = "street_width = 3\ncolumns = [0, 10]\nrows = [0, 10]"
    tables, _ = run_responses(tmp_path, '{ task = "place_on_map", map = "outline" }', city=city, tables="")
    for row in tables["place_on_map"].itertuples():
        assert (row.response_x, row.response_y) == pytest.approx(placements[row.correct_x, row.correct_y], abs=1e-4)
    scores = get_scores(tables, "place_on_map")
    assert (scores["r_squared"], scores["scale"]) == pytest.approx((0.98125, 0.8860), abs=1e-4)
    assert scores["rotation"] == pytest.approx(-16.39, abs=0.01)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ('"point"', "target: this key is required"),
        ('"point", target = [3, 10]', "no landmark to show"),
        ('"point", at = "tree", target = "lion"', "no direction from C3"),
        ('"point", at = [10, 10], target = "lion"', "outside the streets"),
        ('"jrd", standing = "C3", facing = "tree", target = "bell"', "facing: C3 has no direction"),
        ('"estimate_distance", at = "bell", target = "well", along = "streets"', "needs an intersection"),
        ('"estimate_distance", at = "bell", target = "clock", maximum = 10', "at most the `maximum` of 10 m"),
        ('"recognize", route = "tour", new = "clock"', "'clock' is not new"),
        ('"recognize", landmarks = "clock, D3"', "occurs twice"),
        ('"recall_direction", route = "tour", landmarks = ["well"]', "'well' must stand at an intersection"),
        ('"order_landmarks", route = "tour", landmarks = ["tree", "lion"]', "side by side"),
        ('"order_landmarks", route = "tour", landmarks = ["tree", "A1"]', "does not pass"),
        ('"place_on_map"', "3 to 16 landmarks, got 18"),
        ('"choose_turns", route = "A2 A1 B1"', "no junction with a choice"),
        ('"choose_turns", route = "tour", shift = 90', "only with direction"),
    ],
)
def test_check_explains_a_task_that_cannot_be_asked(tmp_path, task, message):
    with pytest.raises(UserError, match=message):
        cosmopolis.check_study(write_response_study(tmp_path, f"{{ task = {task} }}"))
