import codecs
import tomllib

import pytest

import cosmopolis
from cosmopolis import StudyDraft, UserError
from tests.studies import CITY, write_study

TOWN = """streets = [
  "west market east",   # the high street
  { path = "west north", width = 4, via = [[-40, 20], [-40, 40]] },
  "north market",
]

[intersections]
west = [-40, 0]
market = [0, 0]
east = [40, 0]
north = [0, 40]

[[footprints]]
outline = [[100, 100], [110, 100], [110, 110]]
"""


@pytest.fixture
def grid(tmp_path):
    return StudyDraft(write_study(tmp_path))


@pytest.fixture
def town(tmp_path):
    return StudyDraft(write_study(tmp_path, routes="", city=TOWN))


def read_values(draft, name="city.toml"):
    return tomllib.loads(draft.texts[name])


def test_a_street_on_a_grid_gets_an_intersection_where_it_joins_another(grid):
    draft = grid.apply_edit("add_street", start="B2", end=[25, 1])
    assert draft.texts["city.toml"] == CITY.replace("|   | |\n+---", "| | | |\n+-+-")


def test_a_grid_grows_to_the_east_and_keeps_its_names(grid):
    values = read_values(grid.apply_edit("add_street", start="D1", end=[100, 2]))
    assert (values["columns"], values["map"].splitlines()[-1]) == ([0, 24, 48, 80, 100], "+---+-+-+")
    with pytest.raises(UserError, match="only to the east and the north"):
        grid.apply_edit("add_street", start="A1", end=[-30, 0])


def test_an_edit_that_disconnects_the_city_is_refused(town):
    draft = town.apply_edit("remove_street", source="west", target="north")
    draft = draft.apply_edit("add_street", start="east", end=[80, 0])
    with pytest.raises(UserError, match="no street leads from"):
        draft.apply_edit("remove_street", source="east", target="market")


def test_a_new_street_splits_the_straight_and_curved_streets_that_it_meets(town):
    draft = town.apply_edit("add_street", start=[-41, 30], end=[30, 30])
    values = read_values(draft)
    assert [values["intersections"][name] for name in ("N1", "N2", "N3")] == [[-40, 30], [0, 30], [30, 30]]
    assert values["streets"][1:] == [
        {"path": "west N1", "width": 4, "via": [[-40, 20]]},
        {"path": "N1 north", "width": 4, "via": [[-40, 40]]},
        "north N2 market",
        "N1 N2 N3",
    ]
    assert "# the high street" in draft.texts["city.toml"]
    assert values["footprints"] == tomllib.loads(TOWN)["footprints"]


def test_removing_a_dead_end_removes_its_intersection(town):
    values = read_values(town.apply_edit("remove_street", source="east", target="market"))
    assert (values["streets"][0], list(values["intersections"])) == ("west market", ["west", "market", "north"])


def test_a_converted_grid_has_the_same_routes(grid):
    def list_route_points(study):
        return [[study.city.points[node] for node in route.path] for route in study.routes.values()]

    converted = grid.apply_edit("convert_grid").build_study()
    assert converted.city.grid is None
    assert list_route_points(converted) == list_route_points(grid.build_study())


def test_a_route_takes_the_shortest_way_and_its_goal_takes_back_a_move(grid):
    draft = grid.apply_edit("extend_route", name="new", start="A1", end="B2")
    assert read_values(draft, "study.toml")["routes"]["new"] == "A1 A2 B2"
    draft = draft.apply_edit("extend_route", name="new", end="B2")
    assert read_values(draft, "study.toml")["routes"]["new"] == "A1 A2"


def test_opening_one_street_of_a_corridor_leaves_the_others_closed(grid):
    path = ["blocks", 0, "tasks", 0, "closed"]
    block = {"name": "b", "tasks": [{"task": "go_to", "start": "A1", "goal": "D1", "closed": ["A3 C3"]}]}
    draft = grid.apply_edit("insert", path=["blocks"], value=block)
    draft = draft.apply_edit("toggle_closure", path=path, source="B3", target="A3")
    assert draft.check_design()["map"]["closures"][0]["streets"] == [["B3", "C3"]]


def test_saving_keeps_the_byte_order_mark_and_line_endings(grid):
    path = grid.directory / "study.toml"
    path.write_bytes(content := codecs.BOM_UTF8 + b"SPEED = 2   # m/s\r\n" + path.read_bytes().replace(b"\n", b"\r\n"))
    grid.apply_edit("set", path=["speed"], value=3).save_files()
    assert path.read_bytes() == content.replace(b"= 2 ", b"= 3 ")


def test_saving_refuses_to_overwrite_an_outside_edit_until_it_is_merged(grid):
    draft, path = grid.apply_edit("set", path=["speed"], value=3), grid.directory / "study.toml"
    path.write_text(outside_text := "seed = 7   # outside\n" + path.read_text())
    with pytest.raises(UserError, match="changed outside"):
        draft.save_files()
    assert path.read_text() == outside_text
    draft.merge_saved_files()[0].save_files()
    assert path.read_text().startswith("seed = 7   # outside\nspeed = 3\n")


@pytest.mark.parametrize("text", ["routes = 3\nblocks = [1]\nplugins = 1", "speed = nan\nname = 2027-01-01", "name ="])
def test_an_invalid_study_has_its_problems_and_still_a_map(grid, text):
    result = StudyDraft(grid.directory, {"study.toml": text}).check_design()
    assert result["problems"] == cosmopolis.validate_study(text, directory=grid.directory) != []
    assert result["map"]["geometry"]["is_grid"]
    assert result["design"] is None
