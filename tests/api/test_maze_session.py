"""Maze sessions across sittings, and in a real window."""

import numpy as np

import cosmopolis
from cosmopolis.participants.registry import find_participant
from cosmopolis.world.distal import compute_distal_landmarks
from tests.mazes import MAZE_TABLES, SHORTEST_PATH, WEST_PATH, format_block, load_template, write_maze
from tests.screens import open_screen, wait_for
from tests.sessions import ViewRecorder, run_participant


def test_the_criterion_is_met_across_sittings_and_the_remaining_sittings_are_skipped(tmp_path):
    training = format_block(trials=8, extra_keys="per_sitting = 2\ncriterion = { in_a_row = 2 }")
    study = write_maze(
        tmp_path, training + format_block("test", '["near"]', extra_keys="new_sitting = true"), "speed = 6"
    )
    walks = {1: WEST_PATH, "TD": SHORTEST_PATH, "near": "K11 M11"}
    for resume in (False, True, True):
        run_participant(study, walks=walks, rate=10, resume=resume)
    trials = cosmopolis.read_tables(study)["trials"]
    assert trials[["sitting", "trial"]].to_numpy().tolist() == [[1, 1], [1, 2], [2, 3], [5, 9]]
    np.testing.assert_allclose(trials["graph_normalized_length"], [27 / 17, 1, 1, 1])
    assert cosmopolis.status(study)[["state", "completed", "planned"]].values.tolist() == [["finished", 4, 4]]


def test_the_goal_shows_only_on_a_rewarded_arrival(tmp_path):
    study, screen = (
        write_maze(tmp_path, format_block("habituation", '["near"]') + format_block(starts='["near"]')),
        ViewRecorder(),
    )
    recording = run_participant(study, walks={"near": "K11 M11"}, screen=screen).sittings[0]
    goal_frames = [frame for frame, view in enumerate(screen.views, 1) if view.goal]
    arrivals = [e.frame for e in recording.events if e.event == "phase_end" and e.details["phase"] == "reproduction"]
    assert len(arrivals) == 2
    assert arrivals[1] <= goal_frames[0] < arrivals[1] + 5
    assert all(view.scene_description.distal for view in screen.views if view.fade < 1)


def test_a_maze_trial_runs_in_a_real_window(tmp_path):
    maze_tables = MAZE_TABLES.replace('goal = "M11"', 'goal = "F3"')
    study = write_maze(tmp_path, format_block(), "speed = 3", maze_tables)
    (study / "rig.toml").write_text("[screen]\nsize = [480, 360]\n", encoding="utf-8")
    landmark_colour = compute_distal_landmarks(load_template().city)[0].colour

    with open_screen() as screen:
        process = screen.start_python("-m", "cosmopolis", "run", study, "--participant", "P01", "--display", "desktop")
        screen.focus_window("Cosmopolis")

        def is_landmark_visible():
            screen.run_xdotool("key", "space")
            return (
                np.abs(np.array(screen.take_screenshot("Cosmopolis"), int) - landmark_colour).max(axis=2) < 8
            ).sum() > 100

        def has_finished():
            screen.run_xdotool("key", "space")
            return process.poll() is not None

        wait_for(is_landmark_visible, "the landmark ahead of the start")
        screen.run_xdotool("keydown", "w")
        wait_for(has_finished, "the end of the sitting")

    assert process.returncode == 0
    assert find_participant(study, "P01").header.display == "desktop"
    trial = cosmopolis.read_tables(study)["trials"].iloc[0]
    assert (trial["end_reason"], trial["success"], trial["graph_normalized_length"]) == ("arrival", True, 1)
    assert 4.9 < trial["path_length"] < 5.6, "two moves of 3 m, up to the edge of the goal's square"
