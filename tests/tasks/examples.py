"""At least one example of every task, for the contract suite. Each is the `tasks` of a block in the study below."""

from tests.studies import write_study

SBSOD = f'scale = "sbsod", items = {[f"Item {number}" for number in range(15)]}, low_label = "Yes", high_label = "No"'
EXAMPLES = {
    "watch": '{ task = "watch", route = "short", mark_ends = true }',
    "follow": '{ task = "follow", route = "short" }',
    "explore": '{ task = "explore", start = "A1", targets = ["A2", "fountain"] }',
    "reproduce": '{ task = "watch", route = "short" }, { task = "reproduce", route = "short" }',
    "retrace": '{ task = "retrace", route = "short" }',
    "go_to": '{ task = "go_to", start = "A1", goal = "fountain", feedback = true }',
    "complete_triangle": '{ task = "complete_triangle", start = "A1", first_leg = 8, turn = 150, second_leg = 2.5 }',
    "collect_object": '{ task = "collect_object", object = "duck", start = "A1", goal = "A2" }',
    "replace_object": '{ task = "replace_object", object = "duck", start = "A1", goal = "A2" }',
    "point": '{ task = "reproduce", route = "short" }, { task = "point", target = "A1" }',
    "choose_turns": '{ task = "choose_turns", route = "A1 A2 C2" }',
    "jrd": '{ task = "jrd", standing = "A1", facing = "A2", target = "fountain" }',
    "estimate_distance": '{ task = "estimate_distance", at = "A1", target = "fountain" }',
    "recognize": '{ task = "recognize", landmarks = ["A2", "fountain"] }',
    "recall_direction": '{ task = "recall_direction", route = "A1 A2 C2" }',
    "order_landmarks": '{ task = "order_landmarks", route = "short" }',
    "place_on_map": '{ task = "place_on_map", route = "short" }',
    "instructions": '{ task = "instructions", text = "Remember this.", picture = "fountain" }',
    "question": '{ task = "question", name = "seen", text = "Seen?", options = ["Yes", "No"], correct = "No" }',
    "questionnaire": f'{{ task = "questionnaire", {SBSOD} }}',
    "rest": '{ task = "rest", duration = 1, jitter = 0.5 }',
    "wait_for_trigger": '{ task = "wait_for_trigger", repetition_time = 0.5, dummy_volumes = 1 }',
    "check_gaze": '{ task = "check_gaze", targets = [[0, 0], [10, 5]], duration = 1 }',
    "break": '{ task = "break", duration = 1 }',
}
FAST_MOTION = """
speed = 12

[comfort]
acceleration = 50
turn_rate = 360
fade = 0.1
"""
ROUTES = """
[routes]
short = "A1 A2 B2"
east = "A1 A2 C2 C3 D3"

[landmarks.place]
B2 = "fountain"
"""


def format_block(tasks, name="test", extra_keys=""):
    return f'\n[[blocks]]\nname = "{name}"\n{extra_keys}\ntasks = [{tasks}]\n'


def write_block_study(study_directory, blocks, settings=""):
    """Write a study with `blocks` in the town of tests.studies. `settings` has top-level keys."""
    return write_study(study_directory, settings + FAST_MOTION, ROUTES, blocks)
