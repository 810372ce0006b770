import tomllib

import pytest
from PIL import Image

import cosmopolis
from cosmopolis import UserError, validate_study
from tests.studies import CITY, ROUTES, write_study

LARGE_GRID = list(range(0, 100_000, 10_000))
MAZE = '[maze]\ngoal = "A1"\nstarts = { s = { at = "A2" } }\n[[maze.blocks]]\ncondition = "test"\n'


def list_locations(problems):
    return [(problem.file, problem.key) for problem in problems]


def test_a_valid_study_has_no_problems_as_text_or_as_mappings():
    assert validate_study(ROUTES, CITY, 'display = "desktop"') == []
    assert validate_study(tomllib.loads(ROUTES), {"columns": (0, 20, 40, 60), "rows": range(0, 60, 20)}, {}) == []


@pytest.mark.parametrize(
    ("file_name", "text", "expected_key"),
    [
        ("study.toml", "[comfort]\nfade = 0", "comfort.fade"),
        ("study.toml", "Speed = 1\nspeed = 2", "speed"),
        ("study.toml", '[routes]\na = "A1 Z9"', "routes.a"),
        ("study.toml", '[routes]\n"\u00e9" = "A1 A2"\n"e\\u0301" = "A1 A2"', "routes.\u00e9"),
        ("study.toml", 'groups = ["\u00c9", "e\\u0301"]', "groups"),
        ("study.toml", '[conditions.x]\nswap = [["A1", "Z9"]]', "conditions.x.swap"),
        ("study.toml", '[landmarks.place]\nA1 = "missing.png"', "landmarks.place.A1"),
        ("study.toml", '[[questions]]\nname = "q"\ntext = "?"\nhigh = 1', "questions[1].high"),
        ("study.toml", '[[intake]]\nname = "height"\nmax = 250', "intake[1].max"),
        ("study.toml", '[[intake]]\nname = "age"\nkind = "number"\nmin = 130', "intake[1].min"),
        ("study.toml", MAZE + 'starts = ["t"]', "maze.blocks[1].starts"),
        ("study.toml", '[text]\nrest = "{unknown}"', "text.rest"),
        ("study.toml", '[[questions]]\nname = "q"\ntext = "\u9053"', "questions[1]"),
        ("study.toml", '[text]\nrest = "\u9053"', "text.rest"),
        ("study.toml", "[priors]\nw = { mean = 99, sd = 1 }", "priors.w"),
        ("study.toml", "speed = ", ""),
        ("city.toml", f"columns = {LARGE_GRID}\nrows = {LARGE_GRID}", "columns"),
        ("city.toml", "columns = [0, 20]\nrows = [0, 1]", "rows"),
        ("city.toml", 'columns = [0, 20]\nrows = [0, 20]\nmap = "+"', "map"),
        ("rig.toml", "station = 2", "station"),
        ("rig.toml", '[tracker]\nmodel = "patriot"\nport = "COM3"\nhead = 1\nunits = 2', "tracker.units"),
    ],
)
def test_a_problem_has_its_file_and_key_in_memory_and_on_disk(tmp_path, file_name, text, expected_key):
    texts = {"study.toml": "", "city.toml": CITY, "rig.toml": ""} | {file_name: text}
    problems = validate_study(*texts.values(), directory=tmp_path)
    assert list_locations(problems) == [(file_name, expected_key)]
    assert list(tmp_path.iterdir()) == []

    for name, content in texts.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(UserError) as error:
        cosmopolis.check_study(tmp_path)
    assert list_locations(error.value.details) == [(file_name, expected_key)]


def test_omitted_documents_and_assets_are_read_from_the_directory(tmp_path):
    write_study(tmp_path)
    Image.new("RGB", (8, 8)).save(tmp_path / "poster.png")
    (tmp_path / "rig.toml").write_text("displai = 1", encoding="utf-8")
    settings = {"landmarks": {"place": {"A1": "poster.png"}}}
    assert list_locations(validate_study(settings, directory=tmp_path)) == [("rig.toml", "displai")]
    assert list_locations(validate_study(settings, CITY)) == [("study.toml", "landmarks.place.A1")]
    assert list_locations(validate_study(settings)) == [("study.toml", "city")]


def test_a_mapping_that_contains_itself_is_a_problem():
    settings = {}
    settings["comfort"] = settings
    assert list_locations(validate_study(settings, CITY)) == [("study.toml", "comfort")]
