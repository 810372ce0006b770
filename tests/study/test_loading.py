import pytest

import cosmopolis
from cosmopolis import UserError
from cosmopolis.world.distal import compute_wall_height
from tests.studies import CITY, make_study, write_study


def list_problems(directory, settings="", **parts):
    with pytest.raises(UserError) as error:
        make_study(directory, settings, **parts)
    return error.value.problems


def test_a_file_from_notepad_in_other_letter_case_reads_the_same(tmp_path):
    clean = make_study(tmp_path / "clean", 'end = "arrival"\ntime_limit = 30\n[comfort]\nturning = "snap"')
    directory = write_study(tmp_path / "Étude à moi", 'End = "Arrival"\nTime-Limit = 30\n[COMFORT]\nTurning = "SNAP"')
    for path in directory.iterdir():
        path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    saved = cosmopolis.load_study(directory)
    assert (saved.settings, saved.city, saved.routes) == (clean.settings, clean.city, clean.routes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("veiwings = 2", "veiwings: unknown key. Did you mean 'viewings'?"),
        ("[comfort]\nvignete = 1", "comfort.vignete: unknown key. Did you mean 'vignette'?"),
        ("[conditions.x]\nlandmark = []", "conditions.x.landmark: unknown key. Did you mean 'landmarks'?"),
        ("[comfort]\nspeed = 1", "Move it above the first [table]"),
        ("speed = 2,5", "decimal point"),
        ("speed = true", "speed: should be a number"),
        ("name = “Pilot”", "straight quotes"),
        ("[conditions.repères]", "Put a name with accents in quotes"),
        ('marché = "A1 A2"', "Put a name with accents in quotes"),
        ("speed =\xa02", "no-break space"),
        ("name = Été", "Put text in quotes"),
        ('name = "a"\nname = "l’été"', "given twice"),
        ('[text]\nwelcome = "Un\\n\ndeux"', "Text of several lines"),
        ('[landmarks.place]\nA1 = "posters\\cafe.png"', "Write paths with /"),
        ('[landmarks.place]\nA1 = "posters\\rose.png"', "Write paths with /"),
        ('[[intake]]\nname = "âge"', "intake[1].name: 'âge' will head a column"),
        ("name = Pilot", "Put text in quotes"),
        ("My pilot study", "Start a title or comment with #"),
        ("speed = 0", "speed: should be greater than or equal to 0.05"),
        ("speed = nan", "speed: should be a finite number"),
        ("Speed = 1\nspeed = 2", "'speed' is given twice"),
        ('end = "buton"', "end: should be 'button' or 'arrival', not 'buton'"),
        ('city = "town.toml"', "town.toml does not exist"),
        ('[landmarks.place]\nA1 = "clok"', "Did you mean 'clock'?"),
        ('[landmarks.place]\nA1 = "../x.png"', "no file '../x.png' inside the study directory"),
        ('[conditions.x]\nlandmarks = []\nremove = ["A1"]', 'its landmarks need "reproduction"'),
        ('[conditions.x]\nremove = ["A1"]\nswap = [["a1", "A2"]]', "changed twice"),
        ("[conditions.Probe]", "conditions: 'probe' is used twice"),
        ("[schedule]\nsittings = 3", "2 routes cannot be split evenly over 3 sittings"),
        ('[schedule]\nsittings = 100\nrepetitions = 100\nroutes = "all"', "at most 2000 trials"),
        ('[text]\nwelcome = "Route {trail}"', "Did you mean 'trial'?"),
        ('[[intake]]\nname = "Group"', "already a column"),
        (
            '[[questions]]\nname = "q"\ntext = "?"\noptions = ["only"]',
            "questions[1].options: a question needs 2 to 8 options",
        ),
        ('[[questionnaires]]\nscale = "SSQ"\nitems = ["a"]\nlow_label = ""\nhigh_label = ""', "has 16 items, not 1"),
    ],
)
def test_an_invalid_setting_is_reported_with_its_remedy(tmp_path, settings, message):
    (problem,) = list_problems(tmp_path, settings)
    assert message in problem


def test_asset_lookup_ignores_case_and_unicode_normalization(tmp_path):
    (tmp_path / "Affiches").mkdir()
    (tmp_path / "Affiches" / "cafe\u0301.PNG").write_bytes(b"picture")
    study = make_study(tmp_path, '[landmarks.place]\nA1 = "affiches/caf\u00e9.png"')
    assert study.files["affiches/caf\u00e9.png"] == b"picture"
    (problem,) = list_problems(tmp_path, '[landmarks.place]\nA1 = "affiche/café.png"')
    assert "Did you mean 'Affiches'?" in problem


def test_an_accent_is_the_same_however_it_is_encoded(tmp_path):
    assert make_study(tmp_path, 'groups = ["a\u0302ge\u0301s"]').settings.groups == ("\u00e2g\u00e9s",)


def test_problems_in_both_files_are_listed_at_once(tmp_path):
    problems = list_problems(tmp_path, "sped = 2\nviewings = -1", city=CITY.replace("48, 80", "48, 50"))
    assert [problem.split(":")[:2] for problem in problems] == [
        ["study.toml", " viewings"],
        ["study.toml", " sped"],
        ["city.toml", " columns"],
    ]


def test_a_faulty_route_is_listed_beside_a_misspelt_key(tmp_path):
    problems = list_problems(tmp_path, "sped = 2", routes='[routes]\na = "A1 B2"\nb = "A1 Z9"')
    assert [problem.split(": ")[1] for problem in problems] == ["sped", "routes.a", "routes.b"]


def test_a_route_that_passes_its_goal_cannot_end_by_arrival(tmp_path):
    (problem,) = list_problems(tmp_path, 'end = "arrival"', routes='[routes]\nloop = "A2 A3 B3 B2 A2"')
    assert "cut it short" in problem


def test_other_encodings_and_oversized_files_are_refused(tmp_path):
    path = write_study(tmp_path) / "study.toml"
    path.write_text('name = "Étude"', encoding="cp1252")
    with pytest.raises(UserError, match="Save it again with the encoding UTF-8"):
        cosmopolis.load_study(tmp_path)
    path.write_text("#" * 1_000_001, encoding="utf-8")
    with pytest.raises(UserError, match="larger than 1 MB"):
        cosmopolis.load_study(tmp_path)


def test_an_unrelated_directory_is_not_loaded_as_an_empty_study(tmp_path):
    cosmopolis.new_study(tmp_path / "pilot")
    assert cosmopolis.status(tmp_path / "pilot").empty
    for path in (tmp_path, tmp_path / "pilot" / "participants"):
        with pytest.raises(UserError, match="is not a study"):
            cosmopolis.status(path)


def test_a_city_past_the_limit_is_refused(tmp_path):
    (problem,) = list_problems(tmp_path, city=f"columns = {list(range(0, 1020, 10))}\nrows = [0, 10]")
    assert "at most 101" in problem


def test_default_maze_eye_height_is_below_the_walls(tmp_path):
    study = make_study(tmp_path, city=CITY + 'style = "maze"')
    assert 1.4 < study.settings.comfort.eye_height < compute_wall_height(study.city)
