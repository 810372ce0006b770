"""What distinguishes the presets of the walking task, and the rests."""

import pytest

import cosmopolis
from cosmopolis.session.protocols import CONFIRM
from tests.sessions import ViewRecorder, find_events, inject_once, match_phase, read_frames, run_participant
from tests.studies import write_study
from tests.tasks.examples import EXAMPLES, FAST_MOTION, format_block, write_block_study


def run_tasks(study_directory, tasks, extra_keys="", **options):
    write_block_study(study_directory, format_block(tasks, extra_keys=extra_keys))
    return run_participant(study_directory, rate=10, **options).sittings[0]


def list_phase_ends(recording, phase):
    return [event.details for event in find_events(recording, "phase_end") if event.details["phase"] == phase]


def test_retrace_walks_the_route_backwards(tmp_path):
    run_tasks(tmp_path, EXAMPLES["retrace"])
    tables = cosmopolis.read_tables(tmp_path)
    assert tables["decisions"][["intersection", "turn"]].values.tolist() == [["B2", "straight"], ["A2", "left"]]
    assert tables["trials"][["task", "exact"]].values.tolist() == [["retrace", True]]


def test_a_second_press_on_the_instruction_does_not_end_the_walk(tmp_path):
    press = inject_once(match_phase(1, "reproduction"), buttons=CONFIRM)
    recording = run_tasks(tmp_path, EXAMPLES["retrace"], inject_fault=press)
    assert ((frames := read_frames(recording)).query("phase == 'reproduction'").buttons.iloc[:2] == CONFIRM).any()
    assert frames.query("phase == 'reproduction'").y.iloc[-1] == pytest.approx(0, abs=3)


def test_a_movie_marks_its_start_and_its_goal(tmp_path):
    run_tasks(tmp_path, EXAMPLES["watch"], screen=(screen := ViewRecorder()))
    marks = {view.panel.text: view.goal for view in screen.views if view.panel and view.fade == 0}
    assert marks == {"The route starts here.": (0, 0), "The route ends here.": (24, 24)}


@pytest.mark.parametrize(("keys", "expected_pictures"), [("", ["fountain"]), (", hidden = true", [])])
def test_the_instruction_shows_the_goals_landmark_unless_it_is_hidden(tmp_path, keys, expected_pictures):
    tasks, screen = f'{{ task = "go_to", start = "A1", goal = "B2"{keys} }}', ViewRecorder()
    run_tasks(tmp_path, tasks, walks={1: "A1 A2 B2"}, screen=screen)
    panels = {view.panel for view in screen.views if view.panel}
    assert [picture.label for panel in panels for picture in panel.pictures] == expected_pictures
    assert not any("B2" in panel.text for panel in panels)


def test_a_walk_between_points_ends_within_the_radius(tmp_path):
    tasks = '{ task = "go_to", start = [0, 5], goal = [30, 24], radius = 1, facing = "south" }'
    frames = read_frames(run_tasks(tmp_path, tasks, walks={1: "A1 A2 B2"})).query("phase == 'reproduction'")
    assert frames[["x", "y", "heading"]].iloc[0].tolist() == pytest.approx([0, 5, 180])
    assert 29 <= frames.x.iloc[-1] <= 30
    assert cosmopolis.read_tables(tmp_path)["trials"].success.tolist() == [True]


def test_a_probe_does_not_end_at_its_goal(tmp_path):
    tasks = '{ task = "go_to", start = "A1", goal = "A2", end = "time", time_limit = 5 }'
    (end,) = list_phase_ends(run_tasks(tmp_path, tasks, walks={1: "A1 A2"}), "reproduction")
    assert (end["reason"], end["duration"]) == ("time_limit", pytest.approx(5, abs=0.11))
    assert cosmopolis.read_tables(tmp_path)["trials"].goal_visited.tolist() == [True]


def test_feedback_leads_to_the_goal_and_does_not_change_the_result(tmp_path):
    tasks = '{ task = "go_to", start = "A1", goal = "B2", end = "button", feedback = true }'
    recording = run_tasks(tmp_path, tasks, walks={1: "A1 A2"})
    assert [end["reason"] for end in list_phase_ends(recording, "feedback")] == ["arrival"]
    trial = cosmopolis.read_tables(tmp_path)["trials"].iloc[0]
    assert (trial.success, trial.end_error) == (False, pytest.approx(24, abs=1.5))


def test_a_jittered_rest_lasts_its_planned_duration(tmp_path):
    recording = run_tasks(tmp_path, EXAMPLES["rest"], "repetitions = 8")
    starts = [event.details for event in find_events(recording, "phase_start") if event.details["phase"] == "baseline"]
    planned = [start["planned_duration"] for start in starts]
    assert len(set(planned)) == 8
    assert 0.5 <= min(planned) < max(planned) <= 1.5
    assert [end["duration"] for end in list_phase_ends(recording, "baseline")] == pytest.approx(planned, abs=0.101)


def test_the_autopilot_walks_up_to_a_barrier_before_it_takes_the_detour(tmp_path):
    blocks = format_block('{ task = "go_to", start = "A1", goal = "C1", closed = ["B1 C1", "B2 C2"] }')
    write_study(tmp_path, FAST_MOTION, "", blocks, "street_width = 4\ncolumns = [0, 8, 16]\nrows = [0, 8, 16]")
    cosmopolis.run(tmp_path, "S", autopilot="paper", fast=True, frame_rate=10, parameters={"lapse_rate": 0})
    tables = cosmopolis.read_tables(tmp_path)
    assert " ".join(tables["decisions"].next_intersection) == "B1 B2 B3 C3 C2 C1"
    assert tables["trials"].condition.isna().all()
