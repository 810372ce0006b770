import math
from collections import Counter

import numpy as np
import pytest
import shapely

from cosmopolis.errors import UserError
from cosmopolis.study.city_warnings import find_unlisted_connections
from cosmopolis.world.graph import CLOSED
from cosmopolis.world.osm.changes import Change
from cosmopolis.world.osm.projection import TangentPlane
from cosmopolis.world.osm.tags import estimate_street_width, parse_building_height
from cosmopolis.world.osm.town import import_town
from cosmopolis.world.visits import find_visits
from tests.osm_files import OsmDocument, convert_to_degrees


@pytest.fixture
def load(tmp_path):
    return lambda document, **options: import_town(document.write(tmp_path / "town.osm"), **options)


def count_degrees(city):
    return Counter((city.neighbours != CLOSED).sum(axis=1).tolist())


def approximate_metres(value):
    return pytest.approx(value, abs=0.1)


def test_projection_gives_the_length_of_a_minute_of_arc_at_60_degrees():
    # On WGS84, a degree at 60° N is 55,800.0 m to the east and 111,412.3 m to the north.
    points = TangentPlane(25, 60).project_points(np.array([[25 + 1 / 60, 60], [25, 60 + 1 / 60]]))
    assert points[0, 0] == pytest.approx(55_800.0 / 60, abs=0.01)
    assert points[1] == pytest.approx([0, 111_412.3 / 60], abs=0.01)


def test_projection_spans_the_antimeridian():
    coordinates = np.array([[179.999, 0], [-179.999, 0]])
    assert TangentPlane.center_on(coordinates).project_points(coordinates)[:, 0] == pytest.approx(
        [-111.32, 111.32], abs=0.01
    )


@pytest.mark.parametrize("suffix", [".osm", ".osm.pbf"])
@pytest.mark.parametrize(("id_sign", "is_reversed"), [(1, False), (1, True), (-1, False), (-1, True)])
def test_order_and_sign_of_ids_do_not_matter(tmp_path, suffix, id_sign, is_reversed):
    document = OsmDocument(id_sign)
    document.add_street((0, 0), (30, 40), (30, 140))
    document.add_street((30, 40), (150, 90))
    document.add_rectangle(50, 100, 70, 110, building="yes")
    city = import_town(document.write(tmp_path / f"town{suffix}", is_reversed)).city
    assert sorted(city.street_lengths) == approximate_metres([50, 100, 130])
    assert [shapely.Polygon(footprint.outline).area for footprint in city.footprints] == pytest.approx([200], abs=3)


def test_only_streets_at_ground_level_are_read(load):
    document = OsmDocument().add_grid(2)
    for tags in ({"highway": "footway"}, {"highway": "service"}, {"tunnel": "yes"}, {"area": "yes"}):
        document.add_street((0, 0), (100, 100), **tags)
    assert sum(load(document).city.street_lengths) == approximate_metres(400)


def test_way_is_cut_at_a_missing_node_and_the_island_is_dropped(load):
    document = OsmDocument()
    document.add_street((0, 0), (200, 0), None, (300, 0), (370, 0))
    town = load(document)
    assert list(town.city.street_lengths) == approximate_metres([200])
    assert +town.changes == {Change.CLIPPED_WAYS: 1, Change.ISLANDS: 1, Change.ISLAND_METRES: 70}


def test_bbox_cuts_streets_at_its_edge(load):
    bbox = (*convert_to_degrees(60, 70), *convert_to_degrees(150, 130))
    town = load(OsmDocument().add_grid(3), bbox=bbox)
    assert sorted(town.city.street_lengths) == approximate_metres([30, 30, 40, 50])
    assert town.changes[Change.CROPPED_WAYS] == 2


@pytest.mark.parametrize(("separation", "tags"), [(10, {}), (24, {"oneway": "yes", "name": "Avenue"})])
def test_dual_carriageway_becomes_one_street_with_one_junction_for_each_side_street(load, separation, tags):
    document, half = OsmDocument(), separation / 2
    document.add_street((-100, 0), (0, 0))
    document.add_street((0, 0), (40, half), (100, half), (200, half), (260, half), (300, 0), **tags)
    document.add_street((300, 0), (260, -half), (100, -half), (40, -half), (0, 0), **tags)
    document.add_street((300, 0), (400, 0))
    document.add_street((100, 80), (100, half), (100, -half), (100, -80))
    document.add_street((200, half), (200, 80))
    city = load(document).city
    assert count_degrees(city) == {1: 5, 3: 1, 4: 1}
    assert sum(city.street_lengths) == pytest.approx(500 + 160 + 80, abs=1.5)


def test_two_way_streets_with_room_for_houses_stay_apart(load):
    assert sum(load(OsmDocument().add_grid(3, spacing=24)).city.street_lengths) == approximate_metres(12 * 24)


def test_roundabout_becomes_one_junction(load):
    document = OsmDocument()
    ring = [(0, 30), (-30, 0), (0, -30), (30, 0)]
    document.add_street(*ring[:3], junction="roundabout")
    document.add_street(*ring[2:], ring[0], junction="roundabout")
    for x, y in ring:
        document.add_street((x, y), (4 * x, 4 * y))
    town = load(document)
    assert list(town.city.street_lengths) == approximate_metres([120] * 4)
    assert +town.changes == {Change.ROUNDABOUTS: 1}


@pytest.mark.parametrize(("merge_distance", "expected"), [(15, {1: 4, 4: 1}), (0, {1: 4, 3: 2})])
def test_staggered_junction_is_merged_unless_the_distance_is_zero(load, merge_distance, expected):
    document = OsmDocument()
    document.add_street((-100, 0), (0, 0), (8, 0), (100, 0))
    document.add_street((0, 0), (0, 100))
    document.add_street((8, 0), (8, -100))
    assert count_degrees(load(document, merge_distance=merge_distance).city) == expected


def test_narrow_fork_moves_to_where_a_wall_fits_between_its_streets(load):
    document = OsmDocument()
    document.add_street((-100, 0), (0, 0), (300, 0))
    document.add_street((0, 0), (300, 30))
    city = load(document).city
    fork_x = city.xy[(city.neighbours != CLOSED).sum(axis=1).argmax(), 0] - city.xy[:, 0].min() - 100
    # Streets of 8 m that diverge by 1 in 10 have 1 m between them after 90 m.
    assert fork_x == pytest.approx(90, abs=2)
    assert find_unlisted_connections(city) == []


def test_sliver_block_is_removed(load):
    document = OsmDocument()
    document.add_street((-100, 0), (0, 0), (20, 0), (120, 0))
    document.add_street((0, 0), (10, 18), (10, 120))
    document.add_street((20, 0), (10, 18))
    town = load(document)
    assert count_degrees(town.city) == {1: 3, 3: 1}
    assert +town.changes == {Change.SLIVERS: 1}


def test_parallel_street_and_loop_get_extra_intersections(load):
    document = OsmDocument()
    document.add_street((-50, 0), (0, 0), (100, 0), (200, 0))
    document.add_street((0, 0), (0, 60), (100, 60), (100, 0))
    document.add_street((200, 0), (260, 0), (260, 80), (200, 0))
    town = load(document)
    assert sum(town.city.street_lengths) == approximate_metres(250 + 220 + 240)
    assert len(set(town.city.streets)) == len(town.city.streets)
    assert town.changes[Change.EXTRA_NODES] == 3


@pytest.mark.parametrize("merge_distance", [0, 15])
def test_bridge_becomes_a_junction(load, merge_distance):
    document = OsmDocument()
    document.add_street((-50, 0), (0, 0), (200, 0))
    document.add_street((0, 0), (0, 60), (100, 60), (100, -60), bridge="yes")
    town = load(document, merge_distance=merge_distance)
    assert count_degrees(town.city)[4] == town.changes[Change.CROSSINGS] == 1
    assert sum(town.city.street_lengths) == approximate_metres(250 + 280)


def test_dead_end_keeps_a_wall_between_it_and_the_next_street(load):
    document = OsmDocument().add_grid(3)
    document.add_street((100, 100), (195, 150))
    town = load(document)
    assert town.changes[Change.SHORTENED_DEAD_ENDS] == 1
    assert len(town.city.geometry.blocks) == 4


def test_footprints_are_repaired_and_leave_the_street_free(load):
    document = OsmDocument()
    document.add_street((0, 0), (300, 0))
    document.add_rectangle(10, 1, 30, 14, building="yes", height="12.5 m")
    document.add_rectangle(25, 4, 35, 14, building="yes", **{"building:levels": "2"})
    document.add_way((50, 10), (70, 30), (70, 10), (50, 30), (50, 10), building="yes", height="30")
    halves = [document.add_way((100, 10), corner, (140, 50)) for corner in ((140, 10), (100, 50))]
    document.add_multipolygon([*halves, document.add_rectangle(110, 20, 130, 40)], building="yes")
    document.add_way((200, 10), (220, 10), None, (200, 30), (200, 10), building="yes")
    document.add_rectangle(250, 10, 260, 20, building="roof")
    document.add_rectangle(250, 30, 260, 40, **{"building:part": "yes"})
    document.add_rectangle(250, 200, 260, 210, building="yes")
    town = load(document)
    footprints = sorted((f.height, shapely.Polygon(f.outline, f.holes).area) for f in town.city.footprints)
    expected = [(6.4, 50), (12.5, 200), (12.5, 1200), (30, 100), (30, 100)]
    assert np.array(footprints) == pytest.approx(np.array(expected), rel=0.02)
    assert +town.changes == {
        Change.BROKEN_BUILDINGS: 1,
        Change.DISTANT_BUILDINGS: 1,
        Change.TRIMMED_BUILDINGS: 2,
        Change.ESTIMATED_HEIGHTS: 1,
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [("12.13 m", 12.13), ("7,5", 7.5), ("100 ft", 30.48), ("10'6\"", 3.2004), ("tall", None), ("9000", None)],
)
def test_height_is_parsed(text, expected):
    assert parse_building_height({"height": text}) == pytest.approx(expected)


@pytest.mark.parametrize(("text", "expected"), [("", 12), ("wide", 12), ("6 m", 9), ("1", 6), ("80", 16)])
def test_width_adds_pavements_within_limits(text, expected):
    assert estimate_street_width({"highway": "primary", "width": text}) == expected


@pytest.mark.parametrize("seed", range(4))
def test_tangle_of_ways_becomes_a_town_whose_streets_visit_only_their_ends(load, seed):
    rng, document = np.random.default_rng(seed), OsmDocument().add_grid(4)
    for _ in range(10):
        start = rng.integers(4, size=2) * 100
        points = start + np.cumsum(rng.normal(0, 35, (4, 2)), axis=0)
        document.add_street(tuple(start.tolist()), *map(tuple, points.tolist()), highway="primary")
    city = load(document).city
    assert math.isfinite(city.get_distances_to(0).max())
    for street in city.streets:
        assert tuple(visit.intersection for visit in find_visits(city, city.trace_path(street))) == street


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bbox": "1,2,3"}, "four numbers"),
        ({"bbox": "3,2,1,4"}, "WEST < EAST"),
        ({"bbox": "nan,0,1,1"}, "WEST < EAST"),
        ({"bbox": (10, 10, 11, 11)}, "no street within `bbox`"),
        ({"merge_distance": -1}, "between 0 and 50 m, got -1"),
        ({"merge_distance": math.nan}, "between 0 and 50 m"),
    ],
)
def test_invalid_options_are_refused(load, options, message):
    with pytest.raises(UserError, match=message):
        load(OsmDocument().add_grid(2), **options)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([(0, 0), None], "has no street"),
        ([(0, 0), (5, 0)], "left after merging"),
        ([(0, 0), (31_000, 0)], "more than 30 km apart"),
        ([(20_000 * (index % 2), 50 * index) for index in range(17)], "320 km of street, and the limit is 300 km"),
    ],
)
def test_empty_and_oversized_areas_are_refused(load, points, message):
    document = OsmDocument()
    document.add_street(*points)
    with pytest.raises(UserError, match=message):
        load(document)


@pytest.mark.parametrize("suffix", [".osm", ".pbf"])
def test_truncated_and_oversized_files_are_refused(tmp_path, suffix):
    path = OsmDocument().add_grid(3).write(tmp_path / f"town{suffix}")
    for size, message in ((path.stat().st_size - 20, "not a readable OpenStreetMap file"), (301_000_000, "301 MB")):
        with path.open("r+b") as file:
            file.truncate(size)
        with pytest.raises(UserError, match=message):
            import_town(path)
