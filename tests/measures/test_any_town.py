"""The tables of walks in towns that are not grids."""

from math import hypot

import numpy as np
import pandas as pd
import pytest

from cosmopolis import check_study, export, read_tables
from cosmopolis.measures.tracks import resample_polyline
from cosmopolis.participants.derived_files import find_derived_files
from cosmopolis.study.schedule import plan_trials
from cosmopolis.world.pose import rotate_vector
from tests.cities import REFERENCE_TOWN, format_path, format_town_toml, make_random_path, make_random_town
from tests.recordings import RecordingBuilder, make_track
from tests.studies import make_study


def record_walk(study_directory, city_text, route, make_walk):
    study = make_study(study_directory, routes=f'[routes]\nr = "{route}"', conditions="", city=city_text)
    RecordingBuilder(study, plan_trials(study, 1)).add_attempt(1, make_walk(study.city)).write_recording()
    return study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    city_text = f'attribution = "© The surveyor"\n{REFERENCE_TOWN}'
    return record_walk(tmp_path_factory.mktemp("s"), city_text, "A B C F", lambda city: make_track(city, "A B E C F"))


def test_a_walk_on_oblique_streets_matches_a_hand_calculation(study):
    tables = read_tables(study)
    decisions, trial = tables["decisions"], tables["trials"].iloc[0]
    assert decisions["next_intersection"].tolist() == ["B", "E", "C", "F"]
    assert decisions["bearing"].tolist() == pytest.approx([0, 116.565, 341.565, 333.435], abs=1e-3)
    assert decisions["turn_angle"].tolist() == pytest.approx([0, 116.565, -135, -8.130], abs=1e-3)
    assert decisions["action"].tolist() == ["up", "right", "up", "up"]
    assert decisions["turn"].tolist() == ["straight", "right", "left", "straight"]
    assert trial["path_length"] == pytest.approx(10 + hypot(12, 6) + hypot(4, 12) + hypot(5, 10))
    assert trial["shortest_length"] == pytest.approx(10 + 10 + hypot(5, 10))
    assert trial[["success", "exact", "wrong_turns", "wrong_side_blocks"]].tolist() == [True, False, 1, 1]


@pytest.mark.parametrize("table_format", ["csv", "parquet"])
def test_the_intersections_and_streets_of_check_are_exported(study, table_format):
    design, output_directory = check_study(study), study.directory / table_format
    assert design.intersections.iloc[2].tolist() == ["C", 8, 16]
    assert design.streets.set_index(["from", "to"]).loc[("B", "D"), "length"] == 10
    export(study, output_directory, format=table_format, tables=["intersections", "streets"])
    for name in ("intersections", "streets"):
        expected = getattr(design, name).assign(attribution="© The surveyor")
        exported = getattr(pd, f"read_{table_format}")(output_directory / f"{name}.{table_format}")
        pd.testing.assert_frame_equal(exported[expected.columns], expected, check_dtype=False)
    assert find_derived_files(output_directory, ["P01"]) == []


@pytest.mark.parametrize("seed", range(6))
def test_rotating_and_shifting_a_town_changes_no_measure(tmp_path, seed):
    rng, town = np.random.default_rng(seed), make_random_town(seed)
    path = make_random_path(town, seed, 14)
    route = town.find_shortest_path(path[0], int(town.get_distances_to(path[0]).argmax()))
    points = resample_polyline(town.trace_path(path + town.find_shortest_path(path[-1], route[-1])[1:]), 0.5)
    points[1:] += rng.normal(0, 0.3, points[1:].shape)
    headings = rng.normal(0, 10, len(points)).cumsum()

    def read_moved_tables(rotation, shift):
        moved_points = np.column_stack(rotate_vector(*points.T, rotation)) + shift
        track = np.column_stack([np.arange(len(points)) / 4, moved_points, (headings + rotation) % 360])
        city_text = format_town_toml(make_random_town(seed, rotation, shift))
        return read_tables(record_walk(tmp_path / str(rotation), city_text, format_path(town, route), lambda _: track))

    rotation = rng.uniform(0, 360)
    original, moved = read_moved_tables(0, (0, 0)), read_moved_tables(rotation, rng.uniform(-5000, 5000, 2))
    assert len(original["decisions"]) >= 14
    moved["decisions"]["bearing"] = (moved["decisions"]["bearing"] - rotation) % 360
    for name in ("trials", "decisions", "landmarks"):
        columns = original[name].columns.drop("study_version", errors="ignore")
        pd.testing.assert_frame_equal(moved[name][columns], original[name][columns], atol=1e-6)
