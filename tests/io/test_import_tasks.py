"""Imported trials as walking tasks in a town, in an arena, or in no described city; and the dry run."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cosmopolis
from cosmopolis import UserError
from tests.mazes import format_block, write_maze
from tests.studies import run_command, write_study
from tests.track_layouts import (
    CITY,
    import_with_warnings,
    make_town,
    make_walk,
    read_trials,
    write_ethovision_text,
    write_rows,
    write_table,
)

DUAL_SOLUTION = """
[routes]
tour = "A1 A3 C3 C1 A1"

[[blocks]]
name = "learning"
repetitions = 3
tasks = [{ task = "follow", route = "tour" }]

[[blocks]]
name = "shortcuts"
order = "shuffled"
trials = [
  { start = "A2", goal = "C2", pair = 1 },
  { start = "B3", goal = "B1", pair = 2 },
  { start = "B3", goal = "A2", pair = 3 },
]
tasks = [{ task = "go_to", start = "$start", goal = "$goal", route = "tour" }]
"""
POOL = """
street_width = 0.2
style = "maze"
intersections = { N = [0, 0.7], S = [0, -0.7], platform = [0.3, 0.3] }
areas.pool = { center = [0, 0], radius = 0.8 }
"""
WATER_MAZE = """
[[blocks]]
name = "training"
trials = [{ start = "N" }, { start = "S" }]
tasks = [{ task = "go_to", start = "$start", goal = "platform", radius = 0.05 }]

[[blocks]]
name = "probe"
tasks = [{ task = "go_to", start = "S", goal = "platform", radius = 0.06, end = "time", time_limit = 60 }]
"""
ACROSS, AROUND = [(0, 9), (24, 9)], [(0, 9), (0, 18), (24, 18), (24, 9)]


def write_walks(path, titles, walks, **walk_options):
    """Write one trial for each (labels, corners) of `walks`."""
    rows = [
        [*labels, number, *row]
        for number, (labels, corners) in enumerate(walks, 1)
        for row in make_walk(corners, **walk_options)
    ]
    return write_rows(path, [[*titles, "trial", "time", "x", "y"], *rows])


def test_dual_solution_data_gets_its_rows_strategies_scores_fit_and_report(tmp_path):
    study = write_study(tmp_path / "study", routes=DUAL_SOLUTION, conditions="", city=CITY)
    reversed_loop = [(12, 18), (0, 18), (0, 0), (12, 0)]
    walks = [
        (["P1", "C2"], ACROSS),
        (["P1", "B1"], reversed_loop),
        (["P2", "c2"], AROUND),
        (["P2", "B1"], [(12, 18), (12, 9)]),
    ]
    cosmopolis.import_tracks(study, write_walks(tmp_path / "log.csv", ["participant", "goal"], walks))
    tables = cosmopolis.read_tables(study)
    assert tables["trials"][["block", "task", "start", "pair", "viewings", "strategy"]].to_numpy().tolist() == [
        ["shortcuts", "go_to", "A2", 1, 3, "shortcut"],
        ["shortcuts", "go_to", "B3", 2, 3, "reversed"],
        ["shortcuts", "go_to", "A2", 1, 3, "learned"],
        ["shortcuts", "go_to", "B3", 2, 3, "failed"],
    ]
    assert tables["scores"].query("score == 'solution_index'").value.tolist() == [0.5, 0]
    assert len(tables["decisions"]) == 2 + 4 + 4 + 1
    assert cosmopolis.fit(study, "direction").parameters.participant.unique().tolist() == ["P1", "P2"]
    page = cosmopolis.write_report(study, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "olution index" in page


def test_a_track_that_fits_several_rows_is_refused_and_a_row_that_the_study_lacks_is_built(tmp_path):
    study = write_study(tmp_path / "study", routes=DUAL_SOLUTION, conditions="", city=CITY)
    path = write_walks(tmp_path / "log.csv", ["participant"], [(["P1"], [(12, 18), (12, 0)])])
    with pytest.raises(UserError, match=r"several rows.*goal B1.*goal A2"):
        cosmopolis.import_tracks(study, path)
    assert cosmopolis.preview_import(study, path, values={"pair": 2}).trials.block.tolist() == ["shortcuts"]
    with pytest.warns(cosmopolis.DataWarning, match="continues after reaching the goal"):
        cosmopolis.import_tracks(study, path, values={"block": "Shortcuts", "goal": "B2"})
    assert read_trials(study)[["block", "start", "goal", "route"]].to_numpy().tolist() == [
        ["shortcuts", "B3", "B2", "tour"]
    ]


def test_the_task_can_come_from_the_file_alone(tmp_path):
    study = make_town(tmp_path / "study")
    walks = [
        (["retrace", "r", ""], [(24, 9), (0, 9), (0, 0)]),
        (["go to", "r", "C2"], ACROSS),
        (["explore", "", ""], AROUND),
    ]
    path = write_walks(tmp_path / "log.csv", ["kind", "route", "goal"], walks)
    cosmopolis.import_tracks(study, path, columns={"task": "kind"}, values={"participant": "P1"})
    assert read_trials(study)[["task", "start", "goal", "outcome"]].fillna("").to_numpy().tolist() == [
        ["retrace", "C2", "A1", "exact"],
        ["go_to", "A2", "C2", "reached"],
        ["explore", "A2", "", ""],
    ]
    with pytest.raises(UserError, match="no walking task 'swim'"):
        cosmopolis.import_tracks(study, path, values={"participant": "P2", "task": "swim"})


def test_water_maze_data_gets_its_starts_platform_and_probe(tmp_path):
    study = write_study(tmp_path / "study", routes=WATER_MAZE, conditions="", city=POOL)
    walks = [
        ([], [(0, 0.7), (0.3, 0.3)]),
        ([], [(0, -0.7), (0.3, -0.3), (0.3, 0.2)]),
        ([], [(0.001, -0.7), (0.001, 0.5)]),
    ]
    path = write_walks(tmp_path / "log.csv", [], walks, speed=0.2)
    _, warning_text = import_with_warnings(study, path, values={"participant": "R1"})
    assert "for up to 0.2 s. The walk ends on arrival" in warning_text
    assert "trial 2 of R1, trial 3 of R1, so the trial number selects" in warning_text
    assert read_trials(study)[["block", "start", "goal_visited", "path_length"]].to_numpy().tolist() == [
        ["training", "N", True, pytest.approx(0.46)],
        ["training", "S", False, pytest.approx(1)],
        ["probe", "S", False, pytest.approx(1.2)],
    ]
    # The probe swims north just east of the centre, and is in the platform's quadrant for 0.5 m of 1.2 m.
    probe = read_trials(study).iloc[2]
    assert (probe.goal_quadrant_share, probe.goal_crossings) == (pytest.approx(0.5 / 1.2, abs=0.03), 0)
    assert "time_limit of 60 s is not the duration of trial 3 of R1" in warning_text
    tables = cosmopolis.read_tables(study)
    probe_scores = tables["scores"].query("block == 'probe'").set_index("score").value
    assert probe_scores.goal_quadrant_share == probe.goal_quadrant_share
    assert not {"latency", "success_rate"} & set(probe_scores.index)
    assert tables["tasks"][["trial", "task", "included"]].to_numpy().tolist() == [[n, "go_to", True] for n in (1, 2, 3)]


def test_the_report_compares_animals_with_participants_who_have_no_group_and_pairs_their_repetitions(tmp_path):
    study = write_study(tmp_path / "study", routes=WATER_MAZE, conditions="", city=POOL)
    for code, group, speeds in (("R1", "rats", (0.1, 0.2)), ("R2", "rats", (0.05, 0.1)), ("P1", "", (0.02,))):
        walks = [(sitting, make_walk([(0, 0.7), (0.3, 0.3)], speed=speed)) for sitting, speed in enumerate(speeds, 1)]
        rows = [[code, group, sitting, *row] for sitting, walk in walks for row in walk]
        titles = ["participant", "group", "sitting", "time", "x", "y"]
        import_with_warnings(study, write_rows(tmp_path / f"{code}.csv", [titles, *rows]))
    trials = read_trials(study).query("group == 'rats'")
    assert trials.repetition.tolist() == [1, 2, 1, 2]
    page = cosmopolis.write_report(study, models=[]).read_text(encoding="utf-8")
    assert re.search("imported − rats|rats − imported", page)
    latencies = trials.query("sitting == 1").latency
    assert f"{latencies.mean():.1f} ({latencies.std():.1f})" in page.partition("The effect of sitting")[2]


def test_an_animals_rest_at_the_goal_of_a_maze_is_reported_and_ends_with_a_radius(tmp_path):
    study, rows = write_maze(tmp_path / "maze", format_block()), make_walk([(15, 0), (15, 30), (36, 30)], speed=5)
    rows = [*map(list, rows), *([10.2 + step / 10, 36, 30] for step in range(1, 31))]
    path = write_rows(tmp_path / "log.csv", [["time", "x", "y"], *rows])
    _, warning_text = import_with_warnings(study, path, values={"participant": "R1", "condition": "training"})
    assert re.search(r"for up to 3.\d s, which counts in the latency", warning_text)
    import_with_warnings(study, path, values={"participant": "R2", "condition": "training", "radius": 0.5})
    trials = read_trials(study)
    assert trials.latency.tolist() == pytest.approx([13.2, 10.1], abs=0.11)
    assert trials.success.all() and trials.graph_normalized_length.tolist() == [1, 1]


def test_a_search_of_unknown_success_has_its_condition_and_block_but_counts_in_no_mean_latency(tmp_path):
    study = write_study(tmp_path / "study", routes=WATER_MAZE, conditions="", city=POOL)
    rows = [[1, *row] for row in make_walk([(0, 0.7), (0.3, 0.3)], speed=0.2)]
    rows += [[2, step / 10, *((0, 0.7 - step / 50) if step < 10 else ("", ""))] for step in range(90)]
    path = write_rows(tmp_path / "log.csv", [["trial", "time", "x", "y"], *rows])
    import_with_warnings(study, path, values={"participant": "R1", "condition": "saline"})
    trials, scores = read_trials(study), cosmopolis.read_tables(study)["scores"]
    assert trials[["block", "condition"]].to_numpy().tolist() == [["training", "saline"]] * 2
    assert trials.success.isna().tolist() == [False, True]
    assert scores.query("score == 'latency'").value.item() == trials.latency[0]


@pytest.mark.parametrize("settings", [None, 'name = "Their data"'], ids=["a new directory", "only study.toml"])
def test_tracks_without_a_city_get_every_measure_that_needs_none(tmp_path, settings):
    study = tmp_path / "study"
    if settings:
        study.mkdir()
        (study / "study.toml").write_text(settings)
    track = np.vstack([make_walk(), [[22 + step / 10, 24, 9] for step in range(1, 31)]])
    path, _ = write_table(tmp_path, track)
    cosmopolis.preview_import(study, path)
    assert not (study / "city.toml").exists()
    assert "describes no city" in import_with_warnings(study, path, values={"participant": "P1"})[1]
    goal = {"goal_x": 24, "goal_y": 12}
    cosmopolis.import_tracks(study, path, values={"participant": "P2", **goal})
    cosmopolis.import_tracks(study, path, values={"participant": "P3", "radius": 3.5, **goal})
    trials = read_trials(study)
    assert trials[["path_length", "latency", "stops", "stop_time"]].to_numpy() == pytest.approx(
        np.tile([33, 25, 1, 3], (3, 1))
    )
    assert trials.end_error[1] == 3
    assert [None if pd.isna(value) else value for value in trials.success] == [None, None, True]
    assert trials[["off_street", "shortest_length", "normalized_length"]].isna().all(axis=None)


def test_a_dry_run_prints_what_was_understood_and_draws_it_but_imports_nothing(tmp_path, capsys):
    study, (path, _) = make_town(tmp_path / "study"), write_ethovision_text(tmp_path, make_walk())
    picture_path = tmp_path / "tracks.png"
    arguments = [
        "import",
        study.directory,
        path,
        "--set",
        "route=r",
        "--scale",
        0.1,
        "--dry-run",
        "--out",
        picture_path,
    ]
    assert run_command(*arguments) == 0
    output = capsys.readouterr()
    for expected_text in ("EthoVision XT", "north: Y center", "1 unit = 0.1 m", "R7", "330"):
        assert expected_text in output.out
    assert "Check --scale" in output.err
    assert sorted(entry.name for entry in study.directory.iterdir()) == ["city.toml", "study.toml"]
    with Image.open(picture_path) as picture:
        assert (np.asarray(picture.convert("RGB")) == (0x00, 0x72, 0xB2)).all(axis=2).sum() > 300
    assert run_command(*arguments) == 1
    overview = cosmopolis.preview_import(study, path, scale=0.1).figure.axes[1]
    assert overview.get_xlim()[1] > 240 and overview.get_ylim()[1] > 90
