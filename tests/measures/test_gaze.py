"""Dwell and fixations of scripted watchers, from the frame loop to the exports."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cosmopolis
from cosmopolis.measures.gaze import GazeTrack, measure_gaze
from cosmopolis.measures.ray_casting import GROUND, SKY, WALL, cast_rays
from cosmopolis.study.gaze import GazeSettings
from cosmopolis.world.city import Footprint
from cosmopolis.world.gaze import convert_to_vector
from cosmopolis.world.landmarks import compute_landmark_position
from tests.exports import validate_bids
from tests.sessions import run_participant
from tests.studies import make_study, run_command
from tests.watchers import RATE, run_watcher, write_gaze_study

SAMPLE = 1 / RATE + 1e-9
EXPECTED_DWELL = {"fountain": 5.0, "clock": 1.2}


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    directory, rng = write_gaze_study(tmp_path_factory.mktemp("study")), np.random.default_rng(0)
    run_watcher(directory, "complete")
    run_watcher(directory, "fifth", lambda status: status.frame_count % 5 == 0)
    run_watcher(directory, "random", lambda status: rng.random() < 0.2)
    run_watcher(directory, "blink", lambda status: 1.5 <= round(status.phase_time, 6) < 1.9)
    return directory


@pytest.fixture(scope="module")
def tables(study_directory):
    return cosmopolis.read_tables(study_directory)


def select_rows(table, participant, phase):
    return table[(table.participant == participant) & (table.phase == phase)].set_index("landmark")


@pytest.mark.parametrize("phase", ["memorization", "reproduction"])
@pytest.mark.parametrize(("participant", "lost_share"), [("complete", 0), ("fifth", 0.2), ("random", 0.2)])
def test_dwell_is_the_scripted_time_within_one_sample(tables, participant, lost_share, phase):
    dwell = select_rows(tables["dwell"], participant, phase)
    # Random losses can hide several samples at the start or the end of a look, so there the limit holds per look.
    tolerances = SAMPLE * (dwell.visits if participant == "random" else 1)
    errors = (dwell.dwell - pd.Series(EXPECTED_DWELL).reindex(dwell.index, fill_value=0)).abs()
    assert (errors <= tolerances).all(), errors
    assert dwell.visits[list(EXPECTED_DWELL)].tolist() == [2, 1]
    assert dwell.lost_share["fountain"] == pytest.approx(lost_share, abs=0.04)
    assert set(dwell.gaze_source) == {"eyes"}


@pytest.mark.parametrize(
    ("style", "eye_height", "is_hidden"), [("town", 1.6, True), ("maze", 1.6, True), ("maze", 20, False)]
)
def test_a_wall_hides_a_landmark_unless_the_ray_passes_over_it(tmp_path, style, eye_height, is_hidden):
    city = replace(make_study(tmp_path).city, style=style)
    node = city.get_node_index("B2")
    layout = tuple("statue" if index == node else None for index in range(city.node_count))
    origin = np.array([0, 8, eye_height])
    towards_statue = np.array([*compute_landmark_position(city, node, "statue"), 1.7]) - origin
    directions = np.array([towards_statue / np.linalg.norm(towards_statue), convert_to_vector(0, -45), (0, 0, 1)])
    hits = cast_rays(city, layout, np.tile(origin, (3, 1)), directions, np.full(3, 45.0), 90, 1.5)
    assert hits.targets.tolist() == [WALL if is_hidden else node, GROUND, SKY]
    assert hits.points[1] == pytest.approx((0, 8 + eye_height, 0))
    assert hits.points[0, 0] == pytest.approx(3 if is_hidden else towards_statue[0])


@pytest.mark.parametrize(("height", "expected_target"), [(4.0, WALL), (3.0, SKY)])
def test_a_footprint_blocks_rays_up_to_its_own_height(tmp_path, height, expected_target):
    building = Footprint(((10, 5), (20, 5), (20, 15), (10, 15)), (), height)
    city = replace(make_study(tmp_path).city, buildings="footprints", footprints=(building,))
    # The ray reaches the building's west wall at 1.6 + 10 tan 10° = 3.4 m.
    origins, directions = np.array([(0, 10, 1.6)]), np.array([convert_to_vector(90, 10)])
    assert cast_rays(city, (), origins, directions, np.zeros(1), 90, 1.5).targets.tolist() == [expected_target]


def test_watching_a_landmark_while_passing_it_is_one_fixation(tables):
    fixations = select_rows(tables["fixations"], "complete", "memorization").loc["fountain"]
    assert fixations.active_time.tolist() == pytest.approx([1.0, 10.5], abs=2 * SAMPLE)
    assert fixations.duration.tolist() == pytest.approx([2.0, 3.0], abs=2 * SAMPLE)
    assert fixations.z.tolist() == pytest.approx([2.0, 2.0], abs=0.01)
    fountain = select_rows(tables["dwell"], "complete", "memorization").loc["fountain"]
    assert (fountain.first_visible, fountain.time_to_first_fixation) == pytest.approx((0, 1), abs=2 * SAMPLE)


def test_a_long_gap_is_reported_and_not_filled(tables):
    fountain = select_rows(tables["dwell"], "blink", "memorization").loc["fountain"]
    assert (fountain.dwell, fountain.lost_time, fountain.visits) == pytest.approx((4.6, 0.4, 3), abs=SAMPLE)


@pytest.mark.parametrize(("miss", "expected_dwell"), [(1.4, 1.0), (1.6, 0.0)])
def test_the_margin_is_an_angle_from_the_landmarks_outline(tmp_path, miss, expected_dwell):
    city = make_study(tmp_path).city
    node = city.get_node_index("A2")
    layout = tuple("fountain" if index == node else None for index in range(city.node_count))
    x, y = compute_landmark_position(city, node, "fountain")
    azimuth = -np.sign(x) * (np.degrees(np.arcsin(0.6 / 10)) + miss)
    origins, directions = np.tile([x, y - 10, 1.6], (10, 1)), np.tile(convert_to_vector(azimuth, 0), (10, 1))
    track = GazeTrack(np.arange(10), np.arange(10) / 10, np.full(10, 0.1), origins, directions, np.zeros(10))
    _, (row,) = measure_gaze(track, city, layout, 90, GazeSettings())
    assert (row["dwell"], row["time_visible"]) == pytest.approx((expected_dwell, 1.0))


def test_without_a_tracker_the_head_gives_the_same_tables_on_request(tables, tmp_path):
    run_participant(write_gaze_study(tmp_path, settings=""), rate=10)
    assert "dwell" not in cosmopolis.read_tables(tmp_path)
    assert not {"gaze", "dwell", "fixations"} & {path.stem for path in cosmopolis.export(tmp_path, tmp_path / "all")}
    head_tables = cosmopolis.read_gaze(tmp_path)
    for name, table in head_tables.items():
        assert list(table) == list(tables[name]) and set(table.gaze_source) == {"head"}
    # The clock is 2.1 m aside. Its outline, 0.73 m from its axis, is within 1.5° only from 52 m, which is too far.
    assert head_tables["dwell"].dwell.sum() == 0
    wide = select_rows(cosmopolis.read_gaze(tmp_path, settings={"margin": 5})["dwell"], "P01", "memorization")
    # It is within 5° until (2.1 cos 5° - 0.73) / sin 5° = 15.6 m ahead, and in range from 41.95 m, at 2 m/s.
    assert wide.dwell["clock"] == pytest.approx((41.95 - 15.63) / 2, abs=0.1)
    assert run_command("export", tmp_path, "--out", tmp_path / "one", "--table", "dwell") == 0
    assert len(pd.read_csv(tmp_path / "one" / "dwell.csv")) == len(head_tables["dwell"])
    with pytest.raises(cosmopolis.UserError, match="invalid entry margin"):
        cosmopolis.read_gaze(tmp_path, settings={"margin": -1})


def test_bids_holds_the_rays_and_the_measures_and_is_valid(study_directory, tables, tmp_path):
    cosmopolis.export(study_directory, tmp_path, format="bids")
    assert len(validate_bids(tmp_path)) == 4
    stem = tmp_path / "sub-fifth/ses-1/motion/sub-fifth_ses-1_task-navigation_tracksys-cosmopolisGaze"
    names = pd.read_csv(f"{stem}_channels.tsv", sep="\t").name
    rays = pd.read_csv(f"{stem}_motion.tsv", sep="\t", names=names)
    assert rays.valid.mean() == pytest.approx(0.8, abs=0.01)
    assert np.allclose((rays.time - rays.tracker_time).dropna(), 0.01)
    dwell = pd.read_csv(tmp_path / "derivatives/cosmopolis/dwell.csv")
    assert dwell.dwell.tolist() == pytest.approx(tables["dwell"].dwell.tolist())


def test_the_report_shows_each_landmarks_dwell(study_directory):
    axes = cosmopolis.draw_figures(study_directory, models=[])["gaze eyes"].axes[1]
    assert [label.get_text() for label in axes.get_yticklabels()][:2] == ["fountain", "clock"]
    assert axes.lines[0].get_xdata()[:2] == pytest.approx([4.9, 1.2], abs=SAMPLE)
