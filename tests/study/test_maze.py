import json

import pytest

from cosmopolis import UserError, load_study
from cosmopolis.study.schedule import plan_trials
from cosmopolis.study.settings import Settings
from cosmopolis.world.route import parse_route
from tests.mazes import MAZE_TABLES, format_block, load_template, write_maze

CRITERION = "criterion = { in_a_row = 2, length = 1.1 }"


def test_the_template_is_the_papers_protocol():
    study = load_template()
    trials = plan_trials(study, 1)
    assert [trial.condition for trial in trials] == ["habituation"] + ["training"] * 20 + ["test"] * 12
    assert [trial.route_name for trial in trials] == ["TD"] * 21 + ["D1", "D2", "D3", "D4"] * 3
    assert [trial.heading for trial in trials[20:25]] == [0, 0, 0, 90, 180]
    assert [study.city.get_distances_to(trial.goal)[trial.start] / 3 for trial in trials[20:25]] == [17, 21, 15, 15, 19]
    assert {(trial.end, trial.route, trial.viewings, any(trial.reproduction)) for trial in trials} == {
        ("arrival", None, 0, False)
    }
    assert len(study.city.streets) - study.city.node_count + 1 == 2, "two loops"


def test_a_corridor_is_closed_only_in_the_blocks_that_list_it(tmp_path):
    study = load_study(
        write_maze(tmp_path, format_block() + format_block(extra_keys='closed = ["F6 F8"]') + format_block())
    )
    shortest = [trial.city.get_distances_to(trial.goal)[trial.start] / 3 for trial in plan_trials(study, 1)]
    assert shortest == [17, 27, 17]
    assert Settings.model_validate(json.loads(json.dumps(study.settings.model_dump(mode="json")))) == study.settings


def test_blocks_spread_over_sittings(tmp_path):
    blocks = (
        format_block("habituation", extra_keys="new_sitting = true")
        + format_block(trials=5, extra_keys="per_sitting = 2")
        + format_block("test", '["d3", "near"]', extra_keys="new_sitting = true")
    )
    trials = plan_trials(load_study(write_maze(tmp_path, blocks)), 1)
    assert [trial.sitting for trial in trials] == [1, 1, 1, 2, 2, 3, 4, 4]
    assert trials[6].route_name == "D3"


@pytest.mark.parametrize("practice", ["", "[practice]"])
def test_training_stops_at_the_criterion_and_the_next_block_starts_afresh(tmp_path, practice):
    blocks = (
        format_block("habituation")
        + format_block(trials=9, extra_keys=CRITERION)
        + format_block(trials=4, extra_keys=CRITERION)
        + format_block("test")
    )
    study = load_study(write_maze(tmp_path, blocks, practice))
    best, detour, incomplete = (
        parse_route(study.city, corners).path for corners in ("F1 F11 M11", "F1 F6 A6 A11 M11", "F1 F11 H11")
    )
    paths = iter([best, best, detour, best, incomplete, best, best, best, best, best])
    first, completed = 1 + bool(practice), []
    for trial in plan_trials(study, 1)[first - 1 :]:
        if trial.is_needed(completed):
            completed.append((trial, trial.is_criterion_walk(next(paths))))
    assert [trial.number - first + 1 for trial, _ in completed] == [1, 2, 3, 4, 5, 6, 7, 11, 12, 15]


def test_all_maze_problems_are_reported_together(tmp_path):
    blocks = (
        format_block(starts='["TF"]')
        + format_block(extra_keys='closed = ["L11 M11"]')
        + format_block(extra_keys='closed = ["F1 L6"]')
        + format_block(extra_keys=CRITERION)
        + format_block(starts='["home"]', trials=2000)
    )
    with pytest.raises(UserError) as error:
        load_study(write_maze(tmp_path, blocks, maze_tables=MAZE_TABLES + 'home = { at = "M11" }\ntd = { at = "F2" }'))
    for expected in (
        "maze.starts: 'td' is used twice",
        "maze.blocks[1].starts: there is no start 'TF'",
        "maze.blocks[2].closed: no path is left from TD",
        "maze.blocks[3].closed: F1 to L6 is not a straight line",
        "maze.blocks[4].criterion: 2 in a row cannot happen in 1",
        "maze.blocks[5].starts: home is on the goal",
        "at most 2000 trials",
    ):
        assert expected in str(error.value)


def test_a_goal_outside_the_corridors_is_reported(tmp_path):
    with pytest.raises(UserError, match=r"maze.goal: the city has no intersection 'M1'"):
        load_study(write_maze(tmp_path, format_block(), maze_tables=MAZE_TABLES.replace("M11", "M1")))
