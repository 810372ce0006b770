"""The arena tasks and their templates, on an autopilot."""

from math import atan2, degrees, dist

import pandas as pd
import pytest

import cosmopolis
from cosmopolis.errors import UserError
from cosmopolis.recording.reader import open_recording
from tests.sessions import read_frames
from tests.studies import write_study
from tests.tasks.examples import FAST_MOTION, format_block

ARENA = """
street_width = 2.0
areas.pool = { center = [0, 0], radius = 10 }
intersections = { home = [0, 0], east = [8, 0], south = [0, -8], L1 = [-4, 4], L2 = [-1, 4], moved = [8, 3] }
"""
CONDITIONS = """
[landmarks.place]
L1 = "traffic cone"

[conditions.moved]
swap = [["L1", "L2"]]
"""
NO_NOISE = {"angle_error": 0, "distance_error": 0, "lapse_rate": 0}


def write_arena_study(study_directory, tasks, extra_keys="", city=ARENA):
    return write_study(study_directory, FAST_MOTION, CONDITIONS, format_block(tasks, extra_keys=extra_keys), city)


def run_study(study_directory, participant="S", frame_rate=20, parameters=NO_NOISE):
    options = {"autopilot": "paper", "fast": True, "frame_rate": frame_rate, "parameters": parameters}
    assert cosmopolis.run(study_directory, participant, **options).finished
    return cosmopolis.read_tables(study_directory)


def test_a_triangle_is_scored_from_where_its_second_marker_is_reached(tmp_path):
    task = '{ task = "complete_triangle", start = "home", facing = "west", first_leg = 4, turn = 90, second_leg = 3 }'
    tables = run_study(write_arena_study(tmp_path, task))
    row = tables["complete_triangle"].iloc[0]
    assert (row.nominal_turn, row.nominal_distance) == pytest.approx((126.87, 5), abs=1e-3)
    assert dist((row.x, row.y), (-4, 3)) <= 0.5
    assert row.correct_distance == pytest.approx(dist((row.x, row.y), (0, 0)))
    assert (row.correct_angle, row.response_angle) == pytest.approx((126.87, 126.87), abs=12)
    assert (row.position_error, row.distance_ratio) == pytest.approx((0, 1), abs=0.1)
    assert tables["trials"].end_error.item() == pytest.approx(row.position_error)


def test_pointing_to_a_triangles_start_precedes_the_way_back(tmp_path):
    task = '{ task = "complete_triangle", start = "home", first_leg = 4, turn = 90, second_leg = 3, point = true }'
    tables = run_study(write_arena_study(tmp_path, task), parameters=NO_NOISE | {"angle_error": 30})
    row, frames = tables["complete_triangle"].iloc[0], read_frames(open_recording(*tmp_path.glob("*/*.sqlite")))
    last = frames.query("phase == 'pointing'").iloc[-1]
    expected_error = (last.heading - degrees(atan2(-last.x, -last.y)) + 180) % 360 - 180
    assert abs(expected_error) > 1 and row.pointing_error == pytest.approx(expected_error, abs=0.01)
    assert row.pointing_angle - row.correct_angle == pytest.approx(expected_error, abs=0.01)
    assert tables["trials"].latency.item() == pytest.approx(row.response_time, abs=0.1) and row.response_distance > 1


def test_a_triangle_that_runs_out_of_time_has_no_response(tmp_path):
    task = '{ task = "complete_triangle", start = "home", first_leg = 4, turn = 90, second_leg = 3, time_limit = 0.2 }'
    row = run_study(write_arena_study(tmp_path, task))["complete_triangle"].iloc[0]
    assert row[["response_x", "angle_error", "response_turn", "position_error"]].isna().all()
    assert row.correct_distance == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(("goal", "expected_influence"), [("home", 1), ([3, 0], 0), ([0, -4], 5 / 9)])
def test_boundary_influence_follows_the_move_of_the_landmark(tmp_path, goal, expected_influence):
    task = (
        f'{{ task = "replace_object", object = "duck", start = "south", goal = {goal!r}, feedback = false, '
        'previous_goal = "home", landmark_move = ["L1", "L2"] }'
    )
    tables = run_study(write_arena_study(tmp_path, task, 'trials = [{ condition = "moved" }]'))
    row = tables["replace_object"].iloc[0]
    assert (row.boundary_influence, row.memory_score) == pytest.approx((expected_influence, 1), abs=0.04)
    assert tables["landmarks"][["intersection", "learned_at"]].to_numpy().tolist() == [["L2", "L1"]]


def test_a_search_ends_at_the_goals_radius_and_a_criterion_ends_its_block(tmp_path):
    task = '{ task = "go_to", start = "south", goal = "east", radius = 3 }'
    trials = run_study(write_arena_study(tmp_path, task, "repetitions = 5\ncriterion = { in_a_row = 2 }"))["trials"]
    assert trials.success.tolist() == [True, True]
    assert trials.goal_crossings.tolist() == [1, 1]
    assert trials.end_error.between(2.3, 3).all()
    assert trials.shortest_length.tolist() == pytest.approx([8 * 2**0.5] * 2)


def test_a_search_that_runs_out_of_time_is_led_to_the_goal_and_does_not_meet_a_criterion(tmp_path):
    task = '{ task = "go_to", start = "south", goal = "east", time_limit = 0.2, feedback = true }'
    study_directory = write_arena_study(tmp_path, task, "repetitions = 2\ncriterion = { in_a_row = 1 }")
    assert run_study(study_directory)["trials"].success.tolist() == [False, False]
    cosmopolis.export(study_directory, tmp_path / "tables", tables=["frames"])
    frames = pd.read_csv(tmp_path / "tables" / "frames.csv").query("phase == 'feedback'")
    assert dist(frames[["x", "y"]].iloc[-1], (8, 0)) <= 2


def test_exploration_finds_a_target_around_the_corner_of_an_arena(tmp_path):
    city = "areas.hall.outline = [[0, 0], [20, 0], [20, 8], [8, 8], [8, 20], [0, 20]]\n"
    city += "intersections = { A = [18, 4], B = [4, 18], L1 = [2, 2], L2 = [2, 5] }"
    tables = run_study(write_arena_study(tmp_path, '{ task = "explore", start = "A", targets = ["B"] }', city=city))
    assert tables["explore"].target.tolist() == ["B"]
    assert tables["decisions"].empty


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ('"complete_triangle", start = "east", first_leg = 4, turn = 90, second_leg = 3', r"\[11, 4\] meets a wall"),
        ('"go_to", start = "south", goal = [9, 9]', r"goal: \[9, 9\] is outside"),
        ('"go_to", start = "L1", goal = "east"', "'traffic cone' stands there"),
        ('"go_to", start = "east", goal = "L1", radius = 0.5', "radius: it must exceed 0.6 m"),
        ('"collect_object", object = "duck", start = "east", goal = "L1"', "already stands at L1"),
        ('"collect_object", object = "duk", start = "east", goal = "home"', "'duk' is neither"),
        ('"replace_object", object = "duck", start = "east", goal = [1, 1]', "must stand at a name"),
        (
            '"replace_object", object = "duck", start = "east", goal = "home", landmark_move = ["L1", "L2"]',
            "no landmark stands at L2",
        ),
    ],
)
def test_a_task_that_cannot_be_run_is_rejected_with_its_cause(tmp_path, parameters, message):
    with pytest.raises(UserError, match=message):
        cosmopolis.check_study(write_arena_study(tmp_path, f"{{ task = {parameters} }}"))
