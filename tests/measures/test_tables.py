from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cosmopolis import DataWarning, read_tables
from cosmopolis.io.dictionary import get_columns
from cosmopolis.measures import records
from cosmopolis.study.schedule import plan_route_trial
from tests.recordings import RecordingBuilder, make_track
from tests.studies import make_study

EAST = "A1 A2 C2 C3 D3"


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path)


def make_builder(study, changes=None, **header):
    trials = [replace(plan_route_trial(study, "east", "probe", number), **changes or {}) for number in range(1, 7)]
    return RecordingBuilder(study, trials, **header)


def measure_attempt(study, track, changes=None, source="human", **options):
    """Record one attempt, and return its row of `trials` and its decisions."""
    make_builder(study, changes, source=source).add_attempt(1, track, **options).write_recording()
    tables = read_tables(study)
    return tables["trials"].iloc[0], tables["decisions"]


@pytest.mark.parametrize("rate", [5, 60, 120])
def test_a_variant_measures_the_same_at_any_frame_rate(study, rate):
    trial, decisions = measure_attempt(study, make_track(study.city, ["A1", "A3", "C3", (78, 48)], rate=rate))
    assert trial[["outcome", "success", "exact", "wrong_side_blocks"]].tolist() == ["variant", True, False, 2]
    numbers = ["latency", "path_length", "normalized_length", "graph_normalized_length", "end_error", "frechet"]
    assert trial[numbers].tolist() == pytest.approx([63, 126, 126 / 128, 1, 2, 24])
    assert decisions["action"].tolist() == ["up", "up", "right", "right", "right"]
    assert decisions["on_route"].tolist() == [True, False, False, False, True]
    assert decisions["dwell"].tolist() == pytest.approx([1.5, 3, 3, 3, 3])


@pytest.mark.parametrize(
    ("end", "last", "reason", "success"),
    [
        ("button", (80, 44), "button", False),
        ("button", (80, 46), "button", True),
        ("button", (80, 46), "time_limit", False),
        ("arrival", (80, 44), "arrival", True),
    ],
)
def test_success_follows_the_way_a_trial_ends(study, end, last, reason, success):
    trial, _ = measure_attempt(study, make_track(study.city, [*EAST.split(), last]), {"end": end}, reason=reason)
    assert trial[["success", "exact", "goal_visited", "included"]].tolist() == [success, success, True, True]


def test_stops_peeks_and_head_scanning_are_counted_where_they_happen(study):
    time = np.arange(0, 48.01, 1 / 90)
    y = np.interp(time, [0, 12, 16, 20, 24], [0, 24, 24, 32, 24])
    x = np.interp(time, [24, 48], [0, 48])
    heading = np.interp(time, [12, 13, 15, 23, 24], [0, -40, 0, 0, 90]) % 360
    trial, decisions = measure_attempt(study, np.column_stack([time, x, y, heading]))
    assert trial[["stops", "stop_time", "peeks", "moves"]].tolist() == pytest.approx([1, 4, 1, 3])
    assert decisions["peeks"].tolist() == [0, 1, 0]
    assert decisions["dwell"][1] == pytest.approx(15)
    assert decisions["head_scanning"].tolist() == pytest.approx([0, 80, 0], abs=1e-4)


def test_a_participant_who_never_moves_has_a_result_and_no_decisions(study):
    trial, decisions = measure_attempt(study, np.array([[0, 0, 0], [30, 0, 0]]))
    assert trial[["outcome", "moves", "path_length", "stop_time", "included"]].tolist() == ["failed", 0, 0, 30, True]
    assert decisions.empty
    assert list(decisions) == list(get_columns("decisions"))


def test_an_interrupted_attempt_has_no_result(study):
    trial, decisions = measure_attempt(study, make_track(study.city, "A1 A2 B2"), reason=None)
    assert trial[["success", "latency", "outcome", "normalized_length", "end_error"]].isna().all()
    assert (trial["exclusion"], trial["path_length"]) == ("interrupted", 48)
    assert decisions["included"].tolist() == [False, False]


@pytest.mark.parametrize("stray", [None, "first", "last"])
@pytest.mark.parametrize("rate", [1, 90])
def test_the_jump_back_to_the_start_is_in_no_path_length(study, stray, rate):
    track = make_track(study.city, EAST, rate=rate)
    rows = {None: [track], "first": [[[-1 / rate, 80, 48]], track], "last": [track, [[64 + 1 / rate, 0, 0]]]}[stray]
    builder = make_builder(study, source="imported" if stray else "human")
    builder.add_attempt(1, np.vstack(rows)).add_attempt(2, np.vstack(rows)).write_recording()
    trials = read_tables(study)["trials"]
    assert trials["path_length"].tolist() == pytest.approx([128, 128])
    assert trials["outcome"].tolist() == ["exact", "exact"]


def test_a_teleport_inside_an_imported_track_is_a_gap_even_between_neighbours(study):
    track = np.vstack([make_track(study.city, "A1 A2"), make_track(study.city, "B2 C2 C3 D3") + np.array([12.1, 0, 0])])
    trial, decisions = measure_attempt(study, track, source="imported")
    assert trial[["teleports", "gaps", "path_length", "moves"]].tolist() == pytest.approx([1, 1, 104, 4])
    assert trial[["frechet", "graph_length", "normalized_length", "length_ratio"]].isna().all()
    assert decisions["after_gap"].tolist() == [False, True, False, False]
    assert decisions["turn"].isna().tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("track", "length", "latency", "success"),
    [
        ([[0, 0, 0], [12, 0, 24], [36, 48, 24], [48, 48, 48], [64, 80, 48], [64.1, 0, 0], [90, 0, 0]], 128, 64, True),
        ([[0, 80, 48], [0.1, 0, 0], [10, 0, 0], [30.1, 0, 0]], 0, 30, False),
        ([*([second, second % 2 / 64, 0] for second in range(33)), [32.1, 80, 48]], 0.5, 32, False),
    ],
    ids=["only corners", "never moves, after the last trial's end", "never moves, before the next trial's start"],
)
def test_a_neighbouring_trials_samples_are_in_no_measure(study, track, length, latency, success):
    trial, _ = measure_attempt(study, np.array(track), source="imported")
    assert trial[["path_length", "latency", "success", "gaps"]].tolist() == pytest.approx([length, latency, success, 0])


@pytest.mark.parametrize(
    ("track", "length", "visited"),
    [
        ([[0, 0, 0], [12, 0, 24], [12.02, 48, 24], [24, 48, 48], [40, 80, 48]], 80, ["A2", "C3", "D3"]),
        (
            [[0, 0, 0], [12, 0, 24], [12.02, 0, 0], [24, 0, 24], [24.02, 0, 0], [36, 0, 24], [48, 24, 24]],
            96,
            ["A2", "A2", "A2", "B2"],
        ),
    ],
    ids=["down a street", "twice back to the start"],
)
def test_a_jump_in_a_log_of_corners_makes_no_length_and_no_decision(study, track, length, visited):
    trial, decisions = measure_attempt(study, np.array(track), source="imported")
    assert (trial["path_length"], decisions["next_intersection"].tolist()) == (pytest.approx(length), visited)


@pytest.mark.parametrize(
    "track",
    [
        [[0, 0, 0], [1, 0, 0], [2, 0, 1], [3, 0, 24], [4, 0, 0]],
        [[0, 0, 0], [60, 0, 12], [60.2, 0, 24], [120, 12, 24], [180, 24, 24]],
        [[0, 0, 0], [0.01, 0, 24], [0.03, 24, 24]],
    ],
    ids=["a slow start", "a dash between long waits", "all too fast, as in a wrong unit of time"],
)
def test_few_samples_at_uneven_speeds_are_no_teleport(study, track):
    track = np.array(track)
    assert measure_attempt(study, track, source="imported")[0][["path_length", "teleports"]].tolist() == [48, 0]


@pytest.mark.parametrize(
    ("corners", "outcome", "exact"),
    [(EAST, "reached", None), ("A1 A2 C2 C3", "failed", False), ("A1 A2 B2 A2 C2 C3 D3", "variant", False)],
)
def test_missing_positions_do_not_turn_the_route_into_a_variant(study, corners, outcome, exact):
    track = make_track(study.city, corners)
    track[(track[:, 1] > 40) & (track[:, 2] < 30), 1:] = np.nan
    trial, _ = measure_attempt(study, track, source="imported")
    assert (trial["gaps"], trial["outcome"]) == (1, outcome)
    assert pd.isna(trial["exact"]) if exact is None else trial["exact"] == exact


def test_a_cut_across_a_block_is_a_variant(study):
    assert (
        measure_attempt(study, make_track(study.city, "A1 A2 B2 C3 D3"), source="imported")[0]["outcome"] == "variant"
    )


def test_a_track_that_begins_late_does_not_look_efficient(study):
    trial, _ = measure_attempt(study, make_track(study.city, [(12, 24), "C2", "C3", "D3"]), source="imported")
    assert trial[["shortest_length", "normalized_length"]].tolist() == pytest.approx([36 + 24 + 32, 1])


def test_a_track_without_route_or_goal_gets_every_measure_that_needs_none(study):
    track = make_track(study.city, ["A2", "B2", "C3"], rate=2)
    track[3:5, 1:] = np.nan
    bare = {"route": None, "route_name": "", "start": None, "goal": None}
    trial, decisions = measure_attempt(study, track, bare, source="imported")
    assert trial[["path_length", "missing_positions", "gaps"]].tolist() == pytest.approx([24 + 24 * 2**0.5, 2, 1])
    assert trial["off_street"] == pytest.approx(25 / 57)
    assert trial[["success", "outcome", "normalized_length", "frechet", "late_frames", "display"]].isna().all()
    assert decisions["action"].tolist() == ["right"]


def test_a_track_with_no_known_position_has_no_measures(study):
    trial, _ = measure_attempt(study, np.array([[0, np.nan, np.nan], [1, np.nan, np.nan]]), source="imported")
    assert trial[["success", "path_length", "moves"]].isna().all()
    assert trial["missing_positions"] == 2


def test_a_point_goal_is_reached_within_a_street_width(study):
    goal = {"route": None, "start": None, "goal": study.city.get_node_index("A2"), "goal_point": (12, 29)}
    trial, _ = measure_attempt(study, make_track(study.city, ["A1", "A2", (12, 24)]), goal, source="imported")
    assert trial[["outcome", "end_error", "normalized_length"]].tolist() == ["reached", 5, pytest.approx(1)]


def test_each_rule_excludes_with_its_reason(tmp_path):
    rules = "recentred = true\nmax_pauses = 0\nmax_tracking_loss = 0.25\nmax_late_frames = 0.02\nmax_gaps = 0"
    study = make_study(tmp_path, f"[exclusions]\n{rules}")
    track = make_track(study.city, "A1 A2")

    def make_frame_appender(count, **frame):
        def append_frames(builder):
            for _ in range(count):
                builder.time += 0.1
                builder.add_frame(**frame)

        return append_frames

    builder = make_builder(study).add_attempt(1, track, interruption="redo").add_attempt(1, track, number=2)
    builder.add_attempt(2, track, after_walk=lambda s: s.add_event("recentre"))
    builder.add_attempt(3, track, after_walk=lambda s: s.add_event("pause", reason="operator"))
    builder.add_attempt(4, track, after_walk=make_frame_appender(4, phase="pause", tracking="lost"))
    builder.add_attempt(5, track, after_walk=make_frame_appender(3, phase="memorization", missed=2))
    builder.add_attempt(6, make_track(study.city, "A2 B3")).write_recording()
    trials = read_tables(study)["trials"]
    reasons = ["superseded", "second_try", "recentred", "pauses", "tracking_loss", "late_frames", "gaps"]
    assert trials["exclusion"].tolist() == reasons
    assert not trials["included"].any()
    assert (trials["tracking_loss"][4], trials["late_frames"][5]) == (pytest.approx(0.4, abs=0.01), 3)


def test_codes_that_look_like_numbers_or_missing_values_stay_distinct(study):
    for code in ("007", "7", "NA"):
        make_builder(study, participant=code).add_attempt(1, make_track(study.city, EAST)).write_recording()
    tables = read_tables(study)
    for name in ("participants", "trials", "decisions", "landmarks"):
        assert tables[name]["participant"].unique().tolist() == ["007", "7", "NA"]


def test_pooling_displays_steering_or_versions_is_warned_of(study):
    track = make_track(study.city, "A1 A2")
    make_builder(study).add_attempt(1, track).write_recording()
    make_builder(make_study(study.directory, 'steering = "torso"'), participant="P02", display="headset").add_attempt(
        1, track
    ).write_recording()
    with pytest.warns(DataWarning) as warned:
        read_tables(study)
    displays, steering, versions = (str(warning.message) for warning in warned)
    assert "desktop (P01); headset (P02)" in displays
    assert "head (P01); torso (P02)" in steering
    assert "versions of the study" in versions
    assert versions.endswith("They differ in: steering.")


def test_worker_processes_give_the_same_tables(study, monkeypatch):
    for code, corners in (("P01", EAST), ("P02", "A1 D1 D3")):
        make_builder(study, participant=code).add_attempt(1, make_track(study.city, corners)).write_recording()
    serial_tables = read_tables(study)
    monkeypatch.setattr(records, "BYTES_PER_SECOND", 1)
    for name, table in read_tables(study).items():
        pd.testing.assert_frame_equal(table, serial_tables[name])
