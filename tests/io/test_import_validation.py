"""No fault of a track changes a latency, a length or an outcome unannounced."""

import numpy as np
import pandas as pd
import pytest

import cosmopolis
from cosmopolis import UserError
from tests.track_layouts import (
    LAYOUTS,
    import_with_warnings,
    make_town,
    make_walk,
    read_trials,
    write_rows,
    write_table,
    write_unity_log,
)

ON_ROUTE = {"participant": "P1", "route": "r"}
SHIFTED_CITY = "street_width = 3.0\ncolumns = [-30, -18, -6]\nrows = [5, 14, 23]"
"""The test town, at a distance from 0,0."""
SHIFT = np.array([0, -30, 5])
MEASURES = ["latency", "path_length", "missing_positions", "moves", "gaps", "outcome"]


@pytest.fixture
def study(tmp_path):
    return make_town(tmp_path / "study")


def make_random_walk(rng):
    """Return a walk along the route, perhaps with a detour, at a random rate and speed, with a stop and jitter."""
    corners = [(0, 0), (0, 9), (12, 9), *[(12, 18), (24, 18)] * rng.integers(2), (24, 9)]
    rate = rng.choice([5, 10, 20])
    track = make_walk(corners, rate, rng.uniform(1.5, 3))
    repeats = np.ones(len(track), int)
    repeats[rng.integers(len(track))] = rng.choice([1, 3 * rate, 5 * rate])  # No gap can hide a whole stop.
    track = np.repeat(track, repeats, axis=0) + SHIFT
    track[:, 0] = np.arange(len(track)) / rate
    track[:, 1:] += rng.normal(0, rng.choice([0, 0.003]), (len(track), 2))
    return track.round(4)


def choose_stretch(track, rng, margin=0):
    """Return the indices of up to 2.5 s of `track`."""
    length = rng.integers(1, 2.5 / track[1, 0])
    start = np.clip(rng.integers(-10, len(track)), margin, len(track) - length - margin)
    return np.arange(start, start + length)


def add_dropout(track, rng):
    track[indices := choose_stretch(track, rng), 1:] = rng.choice([0, 0, -999])
    return track, indices


def add_spikes(track, rng):
    starts = rng.choice(np.arange(2, len(track) - 4, 7), 5, replace=False)
    indices = np.append(starts, starts[0] + 1)
    angles = rng.uniform(0, 2 * np.pi, len(indices))
    track[indices, 1:] += rng.uniform(3, 30, (len(indices), 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    return track, indices


def delete_rows(track, rng):
    return np.delete(track, indices := choose_stretch(track, rng, margin=1), axis=0), indices


def duplicate_rows(track, rng):
    return np.repeat(track, rng.choice([1, 1, 2], len(track)), axis=0), []


def add_second_body(track, rng):
    other = track[choose_stretch(track, rng)] + [0, *rng.uniform(1, 5, 2)]
    return pd.DataFrame(np.vstack([track, other])).sort_values(0, kind="stable").to_numpy(), []


def add_clock_hole(track, rng):
    is_moving = np.hypot(*np.diff(track[:, 1:], axis=0).T) > 0.05
    start = rng.choice(np.flatnonzero(is_moving[:-2] & is_moving[1:-1] & is_moving[2:])) + 2
    track[start:, 0] += rng.choice([2, 30, 300])
    return track, []


def set_clock_back(track, rng):
    track[: rng.integers(1, len(track)), 0] += 60
    return track, []


RECOVERABLE_FAULTS = (add_dropout, add_spikes, delete_rows)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_corrupted_track_gives_the_clean_result_but_for_its_missing_stretch_or_is_refused(tmp_path, layout):
    study, rng = make_town(tmp_path / "study", city=SHIFTED_CITY), np.random.default_rng(list(layout.encode()))
    faults = [*RECOVERABLE_FAULTS * 3, duplicate_rows, *[add_second_body, add_clock_hole] * 2, set_clock_back]
    expected_rows, imported_faults = [], []
    for number, fault in enumerate(faults, 1):
        clean = make_random_walk(rng)
        corrupted, missing_indices = fault(clean.copy(), rng)
        path, options = LAYOUTS[layout](tmp_path, corrupted)
        try:
            _, warning_text = import_with_warnings(
                study,
                path,
                values={"participant": "corrupted", "sitting": number, "trial": number, "route": "r"},
                **options,
            )
        except UserError as error:
            assert (fault not in RECOVERABLE_FAULTS and "`" in str(error)) or fault is set_clock_back, error
            continue
        assert fault not in RECOVERABLE_FAULTS or f"positions are missing ({len(missing_indices)} in" in warning_text
        clean[missing_indices, 1:] = np.nan
        expected_rows += [[number, *row] for row in clean]
        imported_faults.append((fault.__name__, np.nansum(np.hypot(*np.diff(clean[~np.isnan(clean[:, 1]), 1:].T)))))
    path = write_rows(tmp_path / "expected.csv", [["trial", "time", "x", "y"], *expected_rows])
    import_with_warnings(study, path, values={"participant": "expected", "route": "r"})
    trials, (names, lengths) = read_trials(study).set_index("participant"), zip(*imported_faults, strict=True)
    actual, expected = (trials.loc[code, MEASURES].set_axis(names) for code in ("corrupted", "expected"))
    pd.testing.assert_frame_equal(actual, expected, atol=1e-3)
    assert actual.path_length.tolist() == pytest.approx(lengths, abs=1e-3)


def test_lost_tracking_logged_as_zeros_leaves_the_latency_whole(tmp_path):
    study = make_town(tmp_path / "study", city=SHIFTED_CITY)
    track = np.vstack([[[time / 10, 0, 0] for time in range(60)], make_walk() + np.array([6, 0, 0])]) + SHIFT
    track[48:60, 1:] = 0
    import_with_warnings(study, write_table(tmp_path, track)[0], values=ON_ROUTE)
    assert read_trials(study)[MEASURES].to_numpy().tolist() == [[28, pytest.approx(33), 12, 3, 0, "exact"]]


def test_zeros_are_a_dropout_even_next_to_a_start_at_zero(study, tmp_path):
    track = make_walk()
    track[3:20, 1:] = 0
    import_with_warnings(study, write_table(tmp_path, track)[0], values=ON_ROUTE)
    assert read_trials(study)[MEASURES].to_numpy().tolist() == [[22, pytest.approx(33), 17, 3, 0, "exact"]]


def test_a_frozen_position_that_catches_up_is_missing_and_no_teleport(study, tmp_path):
    track = make_walk()
    track[76:110, 1:] = track[75, 1:]
    import_with_warnings(study, write_table(tmp_path, track)[0], values=ON_ROUTE)
    trial = read_trials(study).iloc[0]
    assert trial[["path_length", "missing_positions", "teleports", "stops"]].tolist() == pytest.approx([33, 34, 0, 0])


def test_unlikely_positions_and_declared_placeholders_are_missing(study, tmp_path):
    rows = [[*row, 0.95] for row in make_walk().tolist()]
    rows[10][1:] = [0.1, 1.5, 0.55]
    rows[20][1], rows[30][2], rows[40][1:3] = "lost", 4.5001, [0.01, 6]
    path = write_rows(tmp_path / "log.csv", [["time", "x", "y", "likelihood"], *rows])
    with pytest.raises(UserError, match=r"line 22: x is 'lost'.*`missing='lost'`"):
        cosmopolis.preview_import(study, path)
    options = {"missing": ["Lost", 4.5001, "0.01,6"], "values": ON_ROUTE}
    assert cosmopolis.preview_import(study, path, min_likelihood=0.5, **options).trials.missing_positions[0] == 3
    import_with_warnings(study, path, **options)
    assert read_trials(study)[MEASURES].to_numpy().tolist() == [[22, pytest.approx(33), 4, 3, 0, "exact"]]


@pytest.mark.parametrize(
    ("missing", "outcome"),
    [(slice(0, 30), "reached"), (slice(190, None), None), (slice(140, 145), "exact")],
    ids=["the start", "the arrival", "part of a street"],
)
def test_a_missing_stretch_makes_an_outcome_unknown_and_never_wrong(study, tmp_path, missing, outcome):
    track = make_walk()
    track[missing, 1:] = np.nan
    import_with_warnings(study, write_table(tmp_path, track)[0], values=ON_ROUTE)
    trial = read_trials(study).iloc[0]
    assert (None if pd.isna(trial.outcome) else trial.outcome, trial.latency) == (outcome, 22)
    assert pd.isna(trial.first_deviation)
    assert pd.isna(trial.edit_distance) == (outcome != "exact")


def test_a_walk_that_ends_far_from_the_goal_fails_despite_a_missing_end(study, tmp_path):
    track = make_walk()[:80]
    track[-5:, 1:] = np.nan
    import_with_warnings(study, write_table(tmp_path, track)[0], values=ON_ROUTE)
    assert read_trials(study).outcome.tolist() == ["failed"]


def test_two_bodies_on_one_clock_are_refused_with_the_column_that_separates_them(study, tmp_path):
    rows = [[part, time, x + shift, y] for time, x, y in make_walk() for part, shift in (("head", 0), ("hand", 0.4))]
    path = write_rows(tmp_path / "log.csv", [["object", "time", "x", "y"], *rows])
    with pytest.raises(UserError, match=r"line 3: the time 0.0 is repeated.*221 repeated.*'object' separates"):
        cosmopolis.import_tracks(study, path, values=ON_ROUTE)
    report = cosmopolis.import_tracks(study, path, values=ON_ROUTE, columns={"individual": "object"}, tracker="head")
    assert report.path_length.tolist() == pytest.approx([33])


def test_a_coarse_clock_and_a_varying_frame_rate_lose_no_sample(study, tmp_path):
    coarse, varying = make_walk(rate=60), make_walk(rate=90)
    coarse[:, 0] = coarse[:, 0].round(1)
    varying = np.vstack([varying[:900], varying[900::2]])
    for track in (coarse, varying):
        trials = cosmopolis.preview_import(study, write_table(tmp_path, track)[0]).trials
        assert trials[["samples", "missing_positions", "latency"]].to_numpy().tolist() == [[len(track), 0, 22]]
        assert trials.path_length[0] == pytest.approx(33)


def test_a_long_hole_is_missing_data_only_on_request(study, tmp_path):
    path, _ = write_table(tmp_path, np.delete(make_walk(), range(70, 200), axis=0))
    with pytest.raises(UserError, match=r"hole of 13.1 s.*`max_gap=14`"):
        cosmopolis.preview_import(study, path)
    assert cosmopolis.preview_import(study, path, max_gap=14).trials.missing_positions.tolist() == [130]


def test_the_height_is_not_taken_for_north_unless_the_user_insists(study, tmp_path):
    path, _ = write_unity_log(tmp_path, make_walk() + np.array([0, 0.5, 0]))
    preview = cosmopolis.preview_import(study, path)
    assert (preview.files.north[0], preview.trials.path_length[0]) == ("z", pytest.approx(33))
    assert "taken as the height" in "".join(preview.warnings)
    assert cosmopolis.preview_import(study, path, columns={"y": "y"}).trials.path_length[0] == pytest.approx(24)
    with pytest.raises(UserError, match=r"which is the height.*`columns=\{'y': 'z'\}`"):
        cosmopolis.preview_import(study, write_unity_log(tmp_path, make_walk([(1, 0), (24, 0)]))[0])
    path = write_rows(tmp_path / "z_up.csv", [["time", "x", "y", "z"], *([*row, 1.7] for row in make_walk())])
    assert cosmopolis.preview_import(study, path).files.north[0] == "y"


@pytest.mark.parametrize("sway", [0, 0.01])
@pytest.mark.parametrize("reset_count", [0, 1])
def test_teleports_count_as_walking_on_request(study, tmp_path, sway, reset_count):
    stations = [(0, 0), (0, 4.5), (0, 9), (4, 9), (8, 9), (12, 9), (8, 9), (12, 9), (16, 9), (20, 9), (24, 9)]
    points = np.repeat(stations + [(0, 0)] * reset_count, 10, axis=0)
    time = np.arange(len(points)) / 10
    path, _ = write_table(tmp_path, np.column_stack([time, points[:, 0] + sway * np.sin(5 * time), points[:, 1]]))
    with pytest.raises(UserError, match="`locomotion='teleport'`"):
        cosmopolis.import_tracks(study, path, values=ON_ROUTE)
    import_with_warnings(study, path, values=ON_ROUTE, locomotion="teleport")
    expected = [pytest.approx(10.9), pytest.approx(41, abs=50 * sway), 0, 3, 0, "exact"]
    assert read_trials(study)[MEASURES].to_numpy().tolist() == [expected]


def test_a_sudden_shift_that_stays_is_reported(study, tmp_path):
    track = make_walk()
    track[100:, 2] += 1
    assert "much faster" in "".join(cosmopolis.preview_import(study, write_table(tmp_path, track)[0]).warnings)


def test_an_acceleration_at_the_end_of_a_track_is_no_spike(study, tmp_path):
    distances = np.cumsum([0, *[0.05] * 12, 0.2, 0.4, 0.7, 1])
    path, _ = write_table(tmp_path, np.column_stack([np.arange(17) / 5, np.zeros(17), distances]))
    assert cosmopolis.preview_import(study, path).trials.path_length.tolist() == pytest.approx([2.9])


def test_a_rat_that_darts_and_rests_under_a_noisy_tracker_has_no_faults(tmp_path):
    city = "street_width = 0.1\ncolumns = [0, 0.6, 1.2]\nrows = [0, 0.6, 1.2]"
    study, rng = make_town(tmp_path / "study", city=city), np.random.default_rng(1)
    speeds = np.convolve(np.repeat(rng.choice([0, 0, 0.1, -0.5, 0.6], 200), 15), np.ones(4) / 4, "same")
    positions = np.column_stack([speeds.cumsum() / 25, np.zeros(3000)]) + rng.normal(0, 0.001, (3000, 2))
    path, _ = write_table(tmp_path, np.column_stack([np.arange(3000) / 25, positions]))
    trials = cosmopolis.preview_import(study, path).trials
    assert trials[["missing_positions", "abrupt_steps"]].to_numpy().tolist() == [[0, 0]]
