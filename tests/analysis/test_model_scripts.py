import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pandas as pd
import pytest

import cosmopolis
from tests.cohorts import simulate_walks, write_tracks


@pytest.fixture
def run_analysis(monkeypatch, tmp_path):
    def run_script(name, *options):
        script = str(Path(__file__).parents[2] / "analysis" / name)
        monkeypatch.setattr(sys, "argv", [script, str(tmp_path / "out"), *map(str, options)])
        runpy.run_path(script, run_name="__main__")
        return tmp_path / "out"

    return run_script


def test_the_papers_figures_show_its_values(run_analysis):
    with matplotlib.rc_context():
        output_directory = run_analysis("route_figures.py")
    walk_lines = re.findall(
        r'<path d="([^"]*)"[^>]*stroke-width: 3.5', (output_directory / "figure-2-trajectories.svg").read_text("utf-8")
    )
    assert [line.count("L") for line in walk_lines] == [21] * 8  # The paper has eight walks of 21 moves.
    for name, labels in (("figure-3-landmark", ["0.875", "0.042"]), ("figure-4-probe", ["0.518", "0.319", "0.081"])):
        assert all(f">{label}<" in (output_directory / f"{name}.svg").read_text(encoding="utf-8") for label in labels)


def test_a_custom_model_is_recovered_and_fitted(run_analysis, tmp_path):
    study = cosmopolis.new_study(tmp_path / "study")
    cosmopolis.import_tracks(study, write_tracks(tmp_path / "tracks.csv", simulate_walks("forward", 1)))
    output_directory = run_analysis("custom_model.py", "--participants", 20, "--study", study)
    assert pd.read_csv(output_directory / "recovery.csv").set_index("parameter").loc["h", "correlation"] > 0.8
    h = pd.read_csv(output_directory / "parameters.csv").set_index("parameter").loc["h"]
    assert h["low"] < 0 < h["high"]


def test_recovery_draws_each_model_and_their_confusion(run_analysis):
    output_directory = run_analysis("recovery.py", "--model", "paper", "--model", "chance", "--participants", 10)
    assert {path.name for path in output_directory.glob("*.png")} == {"paper.png", "confusion.png"}


def test_larger_differences_need_fewer_participants(run_analysis, capsys):
    assert (run_analysis("power.py", "--simulations", 100) / "power.png").exists()
    sample_sizes = [int(line.split()[-2]) for line in capsys.readouterr().out.splitlines()]
    assert sample_sizes[0] > sample_sizes[1] > sample_sizes[2]
