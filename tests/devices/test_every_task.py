"""Every task, done through real input in a real window and on Monado."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import cosmopolis
from cosmopolis.tasks.registry import BUILT_IN_TASKS
from tests import monado
from tests.devices.task_tour import MOUSE_SENSITIVITY, POINTING_TURN
from tests.screens import CHECKOUT
from tests.studies import require_program, write_study
from tests.tasks.examples import FAST_MOTION, SBSOD, format_block

CITY = "street_width = 5.0\ncolumns = [0, 8, 16]\nrows = [0, 8, 16]\n"
LANDMARKS = '[landmarks.place]\nB1 = "clock"\nB2 = "fountain"\nC2 = "statue"\n'
ROUTES = '[routes]\nahead = "B1 B2"\ncorner = "B1 B2 C2"\n'
TOWN_TASKS = {
    "watch": 'route = "ahead", text = ""',
    "follow": 'route = "ahead", text = ""',
    "explore": 'start = "B1", facing = "north", targets = ["fountain"], text = ""',
    "reproduce": 'route = "ahead", end = "arrival", text = ""',
    "retrace": 'route = "ahead", end = "arrival", text = ""',
    "go_to": 'start = "B1", facing = "north", goal = "fountain"',
    "collect_object": 'object = "duck", start = "B1", facing = "north", goal = "B2", text = ""',
    "replace_object": 'object = "duck", start = "B1", facing = "north", goal = "B2", feedback = false',
    "complete_triangle": 'start = "B1", first_leg = 3, turn = 20, second_leg = 4, text = ""',
    "choose_turns": 'route = "corner", text = ""',
    "point": 'at = "clock", facing = "fountain", target = "statue", text = ""',
    "jrd": 'standing = "clock", facing = "fountain", target = "statue"',
    "estimate_distance": 'at = "clock", target = "statue", maximum = 50',
    "recognize": 'landmarks = ["clock"]',
    "recall_direction": 'route = "corner"',
    "order_landmarks": 'route = "ahead"',
    "place_on_map": 'route = "corner", map = "outline"',
    "instructions": 'text = "Remember this.", picture = "fountain"',
    "question": 'name = "seen", text = "Did you see a clock?", options = ["Yes", "No"]',
    "questionnaire": SBSOD,
    "wait_for_trigger": "repetition_time = 0.2",
    "rest": "duration = 0.6",
    "break": "duration = 0",
}
RIG = f"""
screen = {{ size = [192, 128], mouse_sensitivity = {MOUSE_SENSITIVITY} }}
headset = {{ resolution_scale = 0.3, multisamples = 0 }}
console = {{ size = [320, 180], position = [1280, 0] }}
"""


def run_tour(display, study_directory, tasks, city, settings, rig=RIG):
    """Run one block for each of `tasks`, and return the tables."""
    blocks = "".join(format_block(f'{{ task = "{name}", {keys} }}', name) for name, keys in tasks.items())
    write_study(study_directory, FAST_MOTION, settings, blocks, city)
    (study_directory / "rig.toml").write_text(rig, encoding="utf-8")
    if display == "headset":
        if not monado.is_ready():
            pytest.skip("Monado is not installed: see .ci/monado")
        reason = monado.run_script("tests.devices.task_tour", display, study_directory, timeout=500)
    else:
        require_program("Xvfb")
        command = [sys.executable, "-m", "tests.devices.task_tour", display, study_directory]
        reason = json.loads(subprocess.check_output(command, cwd=CHECKOUT, timeout=500).splitlines()[-1])
    assert reason == "finished"
    tables = cosmopolis.read_tables(study_directory)
    assert tables["tasks"][["task", "status"]].to_numpy().tolist() == [[name, "completed"] for name in tasks]
    for name in tasks:
        images = [np.asarray(Image.open(path).convert("L")) for path in study_directory.glob(f"{name}-*.png")]
        assert max(map(np.ptp, images), default=0) > 40, f"{name} shows nothing"
    return tables


def test_the_tours_include_every_task_that_needs_no_eye_tracker():
    assert {*TOWN_TASKS, "check_gaze"} == {task.task_name for task in BUILT_IN_TASKS}


@pytest.mark.parametrize("display", ["desktop", "headset"])
def test_every_task_of_a_town_is_done_through_real_input(display, tmp_path):
    tables = run_tour(display, tmp_path, TOWN_TASKS, CITY, ROUTES + LANDMARKS)
    assert tables["trials"].set_index("task").success[["reproduce", "retrace", "go_to", "choose_turns"]].all()
    assert tables["replace_object"].response_y.item() > 1 and tables["complete_triangle"].response_distance.item() > 1
    # From B1, facing B2, C2 lies 45° to the right.
    assert tables["point"][["correct_angle", "response_angle"]].iloc[0].tolist() == pytest.approx(
        [45, POINTING_TURN], abs=0.5
    )
    assert 0 < tables["jrd"].response_angle.item() < 180
    assert tables["estimate_distance"].response_distance.item() > 0
    assert tables["recognize"].said_old.tolist() == [False, False]
    assert tables["choose_turns"].response_turn.item() == tables["recall_direction"].response_turn.item() == "right"
    assert sorted(tables["order_landmarks"].response_rank) == [1, 2]
    assert len(tables["place_on_map"]) == 3
