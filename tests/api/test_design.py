import re
from importlib.metadata import version

import pytest
from PIL import Image

import cosmopolis
from cosmopolis.participants.registry import find_participant
from cosmopolis.study.text import Text
from tests.studies import CITY, run_command, write_study


@pytest.mark.parametrize("template", ["cosmopolis", "equapolis", "maze"])
def test_each_template_passes_its_check_and_gets_a_map(tmp_path, capsys, template):
    assert run_command("new", tmp_path, "--template", template) == 0
    assert run_command("check", tmp_path) == 0
    output = capsys.readouterr().out
    assert "no problems" in output
    assert "Duration: about" in output
    with Image.open(tmp_path / "study-map.png") as picture:
        assert len(picture.getcolors(10**6)) > 10


def test_a_new_study_holds_every_text_ready_to_translate(tmp_path):
    path = cosmopolis.new_study(tmp_path) / "study.toml"
    settings, default_texts = path.read_text(encoding="utf-8").split("# [text]\n")
    path.write_text(f"{settings}[text]\n{re.sub('(?m)^# ', '', default_texts)}", encoding="utf-8")
    text = cosmopolis.load_study(tmp_path).settings.text
    assert dict(text) == dict(Text())
    assert text.model_fields_set == set(Text.model_fields) - {"font"}


def test_the_command_prints_its_version(capsys):
    assert run_command("--version") == 0
    assert capsys.readouterr().out == f"Cosmopolis {version('cosmopolis')}\n"


def test_new_overwrites_nothing(tmp_path, capsys):
    before = (write_study(tmp_path) / "study.toml").read_bytes()
    assert run_command("new", tmp_path) == 1
    assert "already has city.toml and study.toml" in capsys.readouterr().err
    assert (tmp_path / "study.toml").read_bytes() == before


def test_the_bundled_study_takes_about_as_long_as_check_says(tmp_path):
    design = cosmopolis.check_study(cosmopolis.new_study(tmp_path))
    cosmopolis.run(tmp_path, "S", autopilot="paper", fast=True, frame_rate=10)
    assert design.cycle == 16
    assert design.minutes == [pytest.approx(40, abs=4)]
    # The autopilot reads faster than a person.
    assert 0.8 < find_participant(tmp_path, "S").sittings[0].duration / 60 / design.minutes[0] < 1


def test_check_lists_the_problems_of_every_file(tmp_path, capsys):
    write_study(tmp_path, "sped = 1", city=CITY + "heigth = 3")
    (tmp_path / "rig.toml").write_text('displai = "desktop"', encoding="utf-8")
    assert run_command("check", tmp_path) == 1
    assert [line.split(": ")[1:3] for line in capsys.readouterr().err.splitlines()] == [
        ["study.toml", "sped"],
        ["city.toml", "heigth"],
        ["rig.toml", "displai"],
    ]


def test_generated_routes_can_be_pasted_into_the_study(tmp_path, capsys):
    city = "columns = [0, 20, 40, 60, 80]\nrows = [0, 20, 40, 60, 80]"
    write_study(tmp_path, routes='[routes]\nstale = "Z1 Z2"', city=city)
    assert run_command("routes", tmp_path, "--moves", 7, "--turns", 3, "--count", 4) == 0
    write_study(tmp_path, routes=capsys.readouterr().out, city=city)
    assert cosmopolis.check_study(tmp_path).routes[["moves", "turns"]].values.tolist() == [[7, 3]] * 4
