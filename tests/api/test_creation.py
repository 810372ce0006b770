import logging

import pytest

import cosmopolis
from cosmopolis.errors import UserError
from cosmopolis.world.explicit import StreetSpec, build_explicit_city
from cosmopolis.world.osm.town import ATTRIBUTION, import_town
from cosmopolis.world.route_generation import generate_routes
from tests.osm_files import OsmDocument


@pytest.fixture(scope="module")
def osm_path(tmp_path_factory):
    document = OsmDocument().add_grid(4, spacing=30)
    document.add_street((90, 90), (120, 100), (140, 130), highway="primary", name='The "Long"\nRoad')
    document.add_street((500, 0), (560, 0))
    document.add_rectangle(8, 8, 22, 22, building="yes", height="21")
    return document.write(tmp_path_factory.mktemp("maps") / "Töölö town.osm.pbf")


@pytest.fixture(scope="module")
def walked_study(osm_path, tmp_path_factory):
    directory = cosmopolis.new_study(tmp_path_factory.mktemp("study"), osm=osm_path)
    path = directory / "study.toml"
    text = path.read_text(encoding="utf-8").replace('["memorization"]', '["memorization", "reproduction"]')
    text = text.replace("[practice]\nsuccesses = 1", "").replace("speed = 2.0", "speed = 5.0")
    path.write_text(text, encoding="utf-8")
    cosmopolis.run(directory, "P01", autopilot="paper", parameters={"w": 1e-6}, fast=True, frame_rate=10)
    return directory


def test_city_file_holds_the_imported_town_and_the_changes_are_logged(osm_path, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "cosmopolis"):
        design = cosmopolis.check_study(cosmopolis.new_study(tmp_path, osm=osm_path))
    city, imported = design.study.city, import_town(osm_path).city
    assert design.warnings == []
    assert (city.names, city.points, city.footprints) == (imported.names, imported.points, imported.footprints)
    assert set(zip(city.streets, city.widths, city.curves, strict=True)) == set(
        zip(imported.streets, imported.widths, imported.curves, strict=True)
    )
    for text in (caplog.text, (tmp_path / "city.toml").read_text(encoding="utf-8")):
        assert "Metres of street in those groups: 60" in text


def test_autopilot_walks_each_route_of_an_imported_town(walked_study):
    trials = cosmopolis.read_tables(walked_study)["trials"]
    assert len(trials) == len(cosmopolis.load_study(walked_study).routes) >= 4
    assert trials["exact"].all()
    assert not trials["gaps"].any()


def test_licence_notice_is_in_the_report(walked_study, tmp_path):
    cosmopolis.write_report(walked_study, tmp_path / "report.html")
    assert f"<p>City: {ATTRIBUTION}</p>" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "paths"),
    [
        ({"tables": ["trials"]}, ["attribution.txt"]),
        ({"format": "bids"}, ["README", "derivatives/cosmopolis/attribution.txt"]),
    ],
)
def test_licence_notice_is_exported(walked_study, tmp_path, options, paths):
    for _ in range(2):
        cosmopolis.export(walked_study, tmp_path, overwrite=True, **options)
    for path in paths:
        assert (tmp_path / path).read_text(encoding="utf-8").count(ATTRIBUTION) == 1


@pytest.mark.parametrize("seed", range(3))
def test_old_town_has_eight_matched_routes(tmp_path, seed):
    design = cosmopolis.check_study(cosmopolis.new_study(tmp_path, "old-town", seed=seed))
    routes = design.routes
    assert design.warnings == []
    assert (len(routes), routes["moves"].nunique(), routes["turns"].nunique()) == (8, 1, 1)
    assert routes["length"].max() <= 1.15 * routes["length"].min()


def test_old_town_depends_on_its_seed_only(tmp_path):
    first, same, other = (
        cosmopolis.load_study(cosmopolis.new_study(tmp_path / str(index), "old-town", seed=seed))
        for index, seed in enumerate((1, 1, 2))
    )
    assert (first.city, first.routes) == (same.city, same.routes)
    assert first.city.points != other.city.points


@pytest.mark.parametrize("length", [200, 260])
def test_generated_routes_approach_the_preferred_length(tmp_path, length):
    routes = cosmopolis.generate_routes(cosmopolis.new_study(tmp_path, "old-town"), 4, moves=6, turns=2, length=length)
    assert set(zip(routes["moves"], routes["turns"], strict=True)) == {(6, 2)}
    assert list(routes["length"]) == pytest.approx([length] * 4, rel=0.08)


def test_generated_route_does_not_end_in_the_middle_of_a_street():
    points = {"A": (0, 0), "B": (50, 0), "C": (100, 0), "D": (150, 0)}
    city = build_explicit_city(6, points, [StreetSpec(*pair) for pair in ("AB", "BC", "CD")])
    for seed in range(4):
        assert {route.path for route in generate_routes(city, 2, 2, 0, seed, candidate_count=4)} == {
            (1, 2, 3),
            (2, 1, 0),
        }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "maze", "osm": "town.osm"}, "not both"),
        ({"merge_distance": 0}, "apply only to a map"),
        ({"seed": 1}, "`seed` applies only"),
        ({"template": "old-town", "seed": -1}, "at least 0, got -1"),
        ({"template": "oldtown"}, "old-town"),
        ({"osm": "missing.osm"}, "there is no file"),
    ],
)
def test_refused_study_writes_nothing(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        cosmopolis.new_study(tmp_path / "study", **options)
    assert not (tmp_path / "study").exists()
