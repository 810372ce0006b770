"""The maze report, for human participants, animals tracked in centimetres and simulated rats."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cosmopolis
from cosmopolis.report.maze.cohorts import NAVIGATOR, build_cohorts
from cosmopolis.report.maze.contents import build_maze_sections
from cosmopolis.report.report_data import load_report_data
from cosmopolis.report.sections import TableBlock, WarningBlock, list_figure_blocks
from tests.mazes import (
    CELL,
    EAST_PATH,
    MAZE_TABLES,
    SHORTEST_PATH,
    WEST_PATH,
    format_block,
    write_animal_tracks,
    write_maze,
)
from tests.sessions import run_participant
from tests.studies import run_command

pytestmark = pytest.mark.filterwarnings("ignore:This pools different")

LOST, FROM_D3 = "F1 F6 L6", "C6 F6 F11 M11"
BLOCKS = format_block("habituation") + format_block(trials=5) + format_block("test", '["D3"]')
RATS = {
    "Ada": [
        ("habituation", EAST_PATH),
        *(("training", path) for path in (WEST_PATH, SHORTEST_PATH, SHORTEST_PATH, SHORTEST_PATH, SHORTEST_PATH)),
        ("test", FROM_D3),
    ],
    "Bo": [
        ("habituation", SHORTEST_PATH),
        *(("training", path) for path in (EAST_PATH, LOST, SHORTEST_PATH, WEST_PATH, SHORTEST_PATH)),
        ("test", FROM_D3),
    ],
}


def list_tables(sections):
    blocks = (part for section in sections for part in section.blocks)
    return [part.table.set_index("Group") for part in blocks if isinstance(part, TableBlock)]


def test_humans_animals_and_the_navigator_are_in_one_table_and_in_every_figure(tmp_path):
    study = write_maze(tmp_path / "maze", BLOCKS, "speed = 6")
    run_participant(study, walks={2: WEST_PATH, "TD": SHORTEST_PATH, "D3": "C6 A6 A11 M11"}, rate=10)
    tracks = write_animal_tracks(tmp_path / "rats.csv", RATS)
    assert run_command("import", study, tracks, "--scale", 3 / CELL) == 0

    sections = build_maze_sections(load_report_data(study))
    training, tests = list_tables(sections)
    assert list(training.index) == list(tests.index) == ["People", "rats (imported)", NAVIGATOR]
    assert training.loc["People"].iloc[[0, 1, 2, 6]].tolist() == ["1", f"{27 / 17:.2f}", "1.00", "4"]
    # Bo's lost trial is short, and must not make Bo look efficient. A move takes an animal 0.5 s.
    late = (1 + (17 + 27 + 17) / 51) / 2
    expected = ["2", f"{28 / 17:.2f}", f"{late:.2f}", "14.0", f"{8.5 * late:.1f}", "9 of 10", "not reached"]
    assert training.loc["rats (imported)"].tolist() == expected
    assert tests["Graph-normalized length"].iloc[:2].tolist() == [f"{19 / 15:.2f}", "1.00"]
    test_trial = cosmopolis.read_tables(study, "human")["trials"].query("condition == 'test'")
    assert tests.loc["People", "Normalized length"] == f"{test_trial['normalized_length'].item():.2f}"
    assert tests.loc["People", "Normalized length"] != tests.loc["People", "Graph-normalized length"]
    assert tests.loc[NAVIGATOR, "Latency (s)"] == "–"

    figures = {figure_block.name: figure_block.figure for figure_block in list_figure_blocks(sections)}
    humans, animals, _ = figures["maze_learning"].axes[0].lines[:3]
    np.testing.assert_allclose(humans.get_ydata(), [27 / 17, 1, 1, 1, 1])
    np.testing.assert_allclose(animals.get_ydata(), [28 / 17, 1, 1, 22 / 17, 1])
    labels = [text.get_text() for text in figures["maze_training_routes"].axes[0].texts]
    assert {"People", "rats (imported)", NAVIGATOR, "Early, trial 1: 13.5 s, 1.59×"} <= set(labels)
    assert "D3: 7.5 s, 1.00×" in [text.get_text() for text in figures["maze_test_routes"].axes[0].texts]
    page = cosmopolis.write_report(study, models=[]).read_text(encoding="utf-8")
    assert "rats (imported)" in page
    assert "world graph" in page


def test_animals_in_a_maze_at_animal_scale_get_the_same_lengths(tmp_path):
    study = write_maze(tmp_path / "maze", BLOCKS)
    city = (study / "city.toml").read_text(encoding="utf-8")
    lines = [round(line * CELL / 100, 4) for line in range(13)]
    sizes = f'style = "maze"\nstreet_width = 0.06\ncolumns = {lines}\nrows = {lines[:11]}\n'
    (study / "city.toml").write_text(sizes + city[city.index("map =") :], encoding="utf-8")
    cosmopolis.import_tracks(study, write_animal_tracks(tmp_path / "rats.csv", RATS), scale=0.01)

    data = load_report_data(study)
    runs = build_cohorts(data, data.study.settings.maze).runs
    np.testing.assert_allclose(runs.loc[runs["participant"] == "Ada", "length"], [29 / 17, 27 / 17, 1, 1, 1, 1, 1])
    at_full_size = cosmopolis.simulate(write_maze(tmp_path / "large", BLOCKS), "rat", participants=30)["trials"]
    assert runs.loc[runs["cohort"] == NAVIGATOR, "moves"].tolist() == at_full_size["moves"].tolist()


def test_a_block_after_a_criterion_begins_at_one_step_for_all_participants(tmp_path):
    early = format_block(trials=4, extra_keys="criterion = { in_a_row = 1 }")
    study = write_maze(
        tmp_path, early + format_block(trials=2, extra_keys='closed = ["F8 F9"]'), "speed = 6\n[practice]"
    )
    run_participant(study, "quick", {2: SHORTEST_PATH, "TD": WEST_PATH}, rate=10)
    run_participant(study, "slow", {4: SHORTEST_PATH, "TD": WEST_PATH}, rate=10)

    data = load_report_data(study)
    cohorts = build_cohorts(data, data.study.settings.maze)
    human_runs = cohorts.runs[cohorts.runs["cohort"] == "People"]
    assert human_runs["trial"].tolist() == [2, 6, 7, 2, 3, 4, 6, 7]
    assert human_runs.loc[human_runs["block"] == 1].groupby("trial")["step"].nunique().tolist() == [1, 1]
    assert human_runs.loc[human_runs["block"] == 1, "length"].tolist() == [1, 1, 1, 1], (
        "the west way is now the shortest"
    )
    assert cohorts.trials_to_criterion.query("cohort == 'People' and block == 0")["trials"].tolist() == [1, 3]
    figures = {figure_block.name: figure_block.figure for figure_block in list_figure_blocks(build_maze_sections(data))}
    assert "F8 F9 closed" in [text.get_text() for text in figures["maze_learning"].axes[0].texts]
    assert "maze_tests" not in figures


@pytest.mark.filterwarnings("ignore::cosmopolis.DataWarning")
def test_tracks_that_never_arrive_or_have_gaps_give_missing_values(tmp_path):
    study = write_maze(tmp_path / "maze", BLOCKS, maze_tables=MAZE_TABLES)
    tracks = write_animal_tracks(
        tmp_path / "rats.csv", {"Cy": [("training", LOST), ("training", SHORTEST_PATH), ("test", LOST)]}
    )
    rows = tracks.read_text(encoding="utf-8").splitlines()
    hidden = [
        row.rsplit(",", 2)[0] + ",," if ",2,training,2." in row or ",2,training,3." in row else row for row in rows
    ]
    tracks.write_text("\n".join(hidden), encoding="utf-8")
    cosmopolis.import_tracks(study, tracks, scale=3 / CELL)

    sections = build_maze_sections(load_report_data(study))
    training, tests = list_tables(sections)
    assert training.loc["rats (imported)"].iloc[1:3].tolist() == ["–", "–"]
    assert tests.loc["rats (imported)", "Reached the goal"] == "0 of 1"
    assert sections[0].blocks[0] == WarningBlock("Arrivals with a gap in the track have no graph-normalized length: 1.")
    for figure_block in list_figure_blocks(sections):
        figure_block.figure.draw_without_rendering()


def test_the_script_draws_the_counterparts_of_the_papers_figures(tmp_path):
    study = write_maze(tmp_path / "maze", BLOCKS)
    cosmopolis.import_tracks(study, write_animal_tracks(tmp_path / "rats.csv", RATS), scale=3 / CELL)
    script = Path(__file__).parents[2] / "analysis" / "maze_figures.py"
    subprocess.run([sys.executable, script, tmp_path / "out", "--study", study], check=True)
    drawn = {path.stem: path.read_text(encoding="utf-8") for path in (tmp_path / "out").glob("*.svg")}
    for name in ("figures-4-7-training-routes", "figures-5-8-learning", "figures-6-9-test-routes", "figure-10-tests"):
        assert "rats (imported)" in drawn[name]
        assert NAVIGATOR in drawn[name]
