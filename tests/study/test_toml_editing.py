import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosmopolis.study.toml_editing import update_toml
from cosmopolis.study.value_edits import insert_item, merge_values, move_item, rename_key, set_value

HEAD = """# Title
Speed = 2.0   # m/s

# The routes
[routes]
a = "A1 A2"   # short
b = "A1 C1"
"""
LEARNING = """
# Learning
[[blocks]]
name = "learning"
tasks = [
  { task = "follow" },   # first
]
"""
TEST = """
# Test
[[blocks]]   # scored
name = "test"
text = '''
[not a header]
# nor a comment'''
"""
TRAILER = """
# [text]
# welcome = "Hello"
"""
TEXT = HEAD + LEARNING + TEST + TRAILER


@pytest.mark.parametrize(
    ("edit", "arguments", "expected"),
    [
        (set_value, (["speed"], 3), TEXT.replace("2.0", "3")),
        (set_value, (["seed"], 1), TEXT.replace("m/s\n", "m/s\nseed = 1\n")),
        (set_value, (["routes", "é 1"], "B1"), TEXT.replace('C1"\n', 'C1"\n"é 1" = "B1"\n')),
        (rename_key, (["routes", "a"], "z"), TEXT.replace('a = "A1', 'z = "A1')),
        (set_value, (["blocks", 0],), HEAD + TEST + TRAILER),
        (move_item, (["blocks", 1], 0), HEAD + TEST + LEARNING + TRAILER),
        (set_value, (["blocks", 0, "tasks", 0, "route"], "a"), TEXT.replace('"follow"', '"follow", route = "a"')),
        (insert_item, (["blocks", 0, "tasks"], {"x": 1}), TEXT.replace("first\n", "first\n  { x = 1 },\n")),
        (set_value, (["conditions", "c"], {}), HEAD + LEARNING + TEST + "\n[conditions.c]\n" + TRAILER),
    ],
    ids=["set", "add", "add quoted", "rename", "remove block", "move block", "inline", "append", "add table"],
)
def test_an_edit_changes_only_its_own_lines(edit, arguments, expected):
    assert update_toml(TEXT, edit(tomllib.loads(TEXT), *arguments)) == expected


def test_a_renamed_table_keeps_its_position_and_comments():
    text = "seed = 1\n\n# First\n[conditions.a]   # empty\n\n[conditions.b]\nremove = []\n"
    values = rename_key(tomllib.loads(text), ["conditions", "a"], "é z")
    assert update_toml(text, values) == text.replace(".a]", '."é z"]')


KEYS = st.sampled_from(["a", "b", "name", "tasks", "x y"])
VALUES = st.recursive(
    st.booleans() | st.integers(0, 2) | st.text("a\"'#[\n\\é\x00", max_size=4),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(KEYS, values, min_size=1, max_size=3),
    max_leaves=5,
)
PATHS = st.sampled_from([["speed"], ["new"], ["routes"], ["routes", "a"], ["blocks"], ["blocks", 0, "tasks"]])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(PATHS, VALUES, VALUES)
def test_any_value_is_read_back_by_tomllib(path, first_value, second_value):
    text = TEXT
    for value in (first_value, second_value):
        expected = set_value(tomllib.loads(text), path, value)
        text = update_toml(text, expected)
        assert tomllib.loads(text) == expected


def test_a_merge_keeps_both_edits_and_reports_a_key_that_both_changed():
    base = {"speed": 2, "seed": 0, "routes": {"a": "1", "b": "2"}}
    edited = {"speed": 3, "seed": 1, "routes": {"a": "1"}}
    saved = {"speed": 4, "seed": 0, "routes": {"a": "1", "b": "2", "c": "3"}}
    conflicts = []
    assert merge_values(base, edited, saved, conflicts) == {"speed": 4, "seed": 1, "routes": {"a": "1", "c": "3"}}
    assert conflicts == ["speed"]
