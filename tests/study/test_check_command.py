import subprocess
import sys

import pytest

import cosmopolis
from tests.sessions import ViewRecorder, run_participant
from tests.studies import require_program, run_command, write_study


def test_check_succeeds_in_a_read_only_directory(tmp_path):
    study_directory = write_study(tmp_path / "study", "viewings = 0\nspeed = 20")
    cosmopolis.run(study_directory, "S01", autopilot="paper", fast=True, frame_rate=10)
    # File permissions do not restrict root, so the directory is mounted read-only in a private mount namespace.
    script = 'mount --bind -o ro "$1" "$1" && exec "$0" -m cosmopolis check "$1"'
    arguments = [
        require_program("unshare"),
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        sys.executable,
        study_directory,
    ]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Map: not saved" in result.stdout
    assert "Note: viewings: it is 0" in result.stdout


@pytest.mark.parametrize("map_path", ["missing/map.png", "map.docx"])
def test_a_requested_map_that_cannot_be_saved_is_an_error(tmp_path, capsys, map_path):
    assert run_command("check", write_study(tmp_path), "--map", tmp_path / map_path) == 1
    assert map_path.split("/")[-1] in capsys.readouterr().err


def test_check_notes_a_reproduction_without_viewings(tmp_path, capsys):
    assert run_command("check", write_study(tmp_path, "viewings = 0")) == 0
    assert "Note: viewings: it is 0" in capsys.readouterr().out


@pytest.mark.parametrize("file_name", ["study.toml", "city.toml", "rig.toml"])
@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("a = " + "[" * 5000 + "]" * 5000, "nested more than 20 levels"),
        ("a = " + "{a = " * 5000 + "1" + "}" * 5000, "nested more than 20 levels"),
        ("a." * 50_000 + "a = 1", "nested more than 20 levels"),
        ("[" + "a." * 900 + "a]", "nested more than 20 levels"),
        ("a = " + "9" * 5000, "too many digits"),
    ],
    ids=["arrays", "inline tables", "dotted keys", "table header", "digits"],
)
def test_extreme_toml_gets_an_error_message(tmp_path, capsys, file_name, text, expected_message):
    (write_study(tmp_path) / file_name).write_text(text, encoding="utf-8")
    assert run_command("check", tmp_path) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"Error: {file_name}: ")
    assert expected_message in line


def test_the_city_file_is_found_in_another_unicode_normalization(tmp_path):
    (write_study(tmp_path, 'city = "cit\u00e9.toml"') / "city.toml").rename(tmp_path / "Cite\u0301.toml")
    assert run_command("check", tmp_path) == 0


@pytest.mark.parametrize("city_seed", [0, 1])
def test_the_practice_town_has_no_distal_cues_beside_a_full_3_by_3_city(tmp_path, city_seed):
    """With `city_seed` 1, the study's city equals the default practice town in every setting."""
    city = f"street_width = 7.0\ncolumns = [0, 16, 32]\nrows = [0, 16, 32]\nseed = {city_seed}"
    settings = "viewings = 0\nspeed = 10\n[practice]\n[landmarks]\ndistal = true"
    write_study(tmp_path, settings, routes='[routes]\nnorth = "A1 A3"', conditions="", city=city)
    display = ViewRecorder()
    practice, trial = run_participant(tmp_path, screen=display, rate=10).sittings[0].trials.values()
    shown = {(view.scene_description.city, view.scene_description.distal) for view in display.views}
    assert shown == {(practice.city, False), (trial.city, True)}
