import pytest

import cosmopolis
from cosmopolis.study.design_warnings import list_design_warnings
from cosmopolis.study.schedule import plan_trials
from cosmopolis.tasks.catalog import load_tasks
from tests.studies import make_study, run_command, write_study


def list_warnings(study):
    return list_design_warnings(study, plan_trials(study, 1), load_tasks(study).text_keys)


@pytest.mark.parametrize("template", ["cosmopolis", "equapolis", "maze"])
def test_the_templates_have_no_warnings(tmp_path, template):
    assert list_warnings(cosmopolis.load_study(cosmopolis.new_study(tmp_path, template))) == []


@pytest.mark.parametrize(
    ("settings", "expected_warning"),
    [
        # At 2 m/s, east is 128 m and west 152 m.
        ("time_limit = 70", "time_limit: it is too short to walk west (76 s) at full speed."),
        ('[conditions.x]\nswap = [["A1", "C1"]]', "conditions.x: it changes no landmark that stands on west."),
        ("[breaks]\nevery = 2", "breaks.every: no sitting has more than 2 trials, so there is no break."),
        ("[sickness]\nevery = 3", "sickness.every: no sitting has more than 2 trials, so it is never asked."),
        (
            '[[questions]]\nname = "q"\ntext = "?"\nwhen = ["break"]',
            'questions.q: when has "break", but there is no break.',
        ),
    ],
)
def test_an_ineffective_setting_gives_a_warning(tmp_path, settings, expected_warning):
    assert list_warnings(make_study(tmp_path, settings)) == [expected_warning]


def test_a_maze_time_limit_is_compared_with_the_shortest_path(tmp_path):
    path = cosmopolis.new_study(tmp_path, "maze") / "study.toml"
    path.write_bytes(path.read_bytes().replace(b"time_limit = 600", b"time_limit = 40"))
    # From L3, 9 + 18 + 15 + 21 m at 1.5 m/s. The other starts are nearer.
    assert list_warnings(cosmopolis.load_study(path)) == [
        "time_limit: it is too short to walk D1 (42 s) at full speed."
    ]


def test_check_names_the_texts_that_a_translation_has_missed(tmp_path, capsys):
    write_study(tmp_path, '[pointing]\n[text]\nwelcome = "Bienvenue."')
    assert run_command("check", tmp_path) == 0
    untranslated_keys = capsys.readouterr().out.partition("English wording: ")[2].partition(".")[0].split(", ")
    assert {"paused", "resumed", "point_start", "reproduction_button"} <= set(untranslated_keys)
    assert not {"welcome", "point_goal", "search", "sickness", "font"} & set(untranslated_keys)

    translated = "".join(f'{key} = "mot"\n' for key in [*untranslated_keys, "welcome"])
    assert list_warnings(make_study(tmp_path, f"[pointing]\n[text]\n{translated}")) == []
