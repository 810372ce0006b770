"""What `check` says about the order of a study's tasks, and about misspelt names."""

import pytest

import cosmopolis
from cosmopolis.errors import suggest
from tests.tasks.examples import format_block, write_block_study

WATCH = '{ task = "watch", route = "east" }'
LOOP = "A1 A3 D3 D1 A1"


def list_warnings(study_directory, blocks, settings=""):
    warnings = cosmopolis.check_study(write_block_study(study_directory, blocks, settings)).warnings
    return [warning for warning in warnings if warning.startswith("blocks")]


@pytest.mark.parametrize(
    ("tasks", "expected_item"),
    [
        (f'{{ task = "reproduce", route = "east" }}, {WATCH}', "the route 'east'"),
        (f'{WATCH}, {{ task = "retrace", route = "D1 D3" }}', "the route 'D1 D3'"),
        (f'{WATCH}, {{ task = "choose_turns", route = "A2 C2" }}', None),
        (f'{WATCH}, {{ task = "recognize", route = "short" }}', None),
        ('{ task = "recognize", landmarks = ["fountain"] }', "'fountain'"),
        ('{ task = "watch", route = "A1 A2" }, { task = "point", at = "A1", target = "B2" }', "'fountain'"),
        (
            '{ task = "watch", route = "A1 A2" }, { task = "jrd", standing = "A1", facing = "A2", target = "B2" }',
            "'fountain'",
        ),
        ('{ task = "explore", start = "A1", time_limit = 60 }, { task = "point", target = "B2" }', None),
        ('{ task = "go_to", start = "A1", goal = "B2" }', None),
    ],
)
def test_a_test_of_something_never_shown_is_named(tmp_path, tasks, expected_item):
    warnings = list_warnings(tmp_path, format_block(tasks))
    expected_ending = f"tests {expected_item}, which no earlier task shows."
    assert [warning.endswith(expected_ending) for warning in warnings] == [True] * bool(expected_item), warnings


def test_learning_counts_only_for_its_own_group_and_its_own_landmarks(tmp_path):
    test = format_block('{ task = "recognize", landmarks = ["fountain"] }')
    expected = ["blocks[2].tasks[1]: 'recognize' tests 'fountain', which no earlier task shows."]
    blocks = format_block(WATCH, "learning", 'groups = ["a"]') + test
    assert list_warnings(tmp_path, blocks, 'groups = ["a", "b"]') == expected
    blocks = format_block(WATCH, "learning", 'trials = [{ condition = "bare" }]') + test
    assert list_warnings(tmp_path, f"{blocks}[conditions.bare]\nlandmarks = []") == expected


def test_a_shortcut_trial_needs_a_way_that_is_shorter_than_the_loop_in_both_directions(tmp_path):
    # A2 to C3 is 72 m by any way, and A1 to D1 is the loop in reverse. B3 to C1 is 72 m, against 120 m or 136 m.
    pairs = ["A2 C3", "A1 D1", "B3 C1"]
    rows = ", ".join('{{ a = "{}", b = "{}" }}'.format(*pair.split()) for pair in pairs)
    blocks = format_block(f'{{ task = "follow", route = "{LOOP}" }}', "learning")
    blocks += format_block(
        f'{{ task = "go_to", start = "$a", goal = "$b", route = "{LOOP}" }}', "test", f"trials = [{rows}]"
    )
    (warning,) = list_warnings(tmp_path, blocks)
    assert warning.startswith("blocks[2].tasks[1]: no way is shorter") and "from A1 to D1, A2 to C3. " in warning


@pytest.mark.parametrize(
    ("word", "expected_hint"),
    [
        ("reverse", "Choose from: remove, swap, estimate_distance."),
        ("remvoe", "Did you mean 'remove'?"),
        ("Distance", "Did you mean 'estimate_distance'?"),
    ],
)
def test_a_hint_names_only_a_likely_misspelling(word, expected_hint):
    assert suggest(word, ["remove", "swap", "estimate_distance"]) == expected_hint
