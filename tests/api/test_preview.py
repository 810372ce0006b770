import numpy as np
import pytest
from PIL import Image

import cosmopolis
from cosmopolis.devices.displays import TITLE
from tests.screens import open_screen, wait_for
from tests.studies import run_command, write_study


@pytest.fixture
def study(tmp_path):
    write_study(tmp_path)
    (tmp_path / "rig.toml").write_text("[screen]\nsize = [192, 128]", encoding="utf-8")
    return tmp_path


def render_preview(study, **options):
    return np.asarray(Image.open(cosmopolis.preview(study, png=study / "view.png", overwrite=True, **options)), int)


def test_a_picture_is_taken_from_the_routes_start_by_default(study):
    start = render_preview(study)
    assert start.shape == (128, 192, 3)
    assert (start == render_preview(study, at="a1", heading=360, route="east")).all()
    assert (render_preview(study, route="west") == render_preview(study, route="west", at="D1", heading=0)).all()
    for options in ({"heading": 90}, {"at": "C2"}, {"landmarks": False}, {"at": "A1", "heading": 0, "route": "west"}):
        assert (start != render_preview(study, **options)).any()
    assert not (study / "participants").exists()


def test_a_condition_shows_its_swap_without_a_recording(study):
    landmarks_toml = '[landmarks.place]\nA2 = "{}"\nC2 = "{}"'
    write_study(study, landmarks_toml.format("fountain", "clock"))
    expected = render_preview(study)
    write_study(
        study, landmarks_toml.format("clock", "fountain"), conditions='[conditions.moved]\nswap = [["A2", "C2"]]'
    )
    assert (render_preview(study, condition="moved") == expected).all()
    assert (render_preview(study) != expected).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--at", "B1"), "no intersection 'B1'"),
        (("--route", "eats"), "Did you mean 'east'?"),
        (("--condition", "prob"), "Did you mean 'probe'?"),
        (("--heading", "nan"), "number of degrees"),
        (("--display", "none"), "desktop, headset"),
        (("--png", "view.jpg"), "must end in .png"),
        (("--png", "old.png"), "--overwrite"),
    ],
)
def test_mistakes_are_named_and_overwrite_nothing(study, options, message, capsys, monkeypatch):
    monkeypatch.chdir(study)
    (study / "old.png").write_bytes(b"old")
    assert run_command("preview", study, *options) == 1
    assert message in capsys.readouterr().err
    assert (study / "old.png").read_bytes() == b"old"


def test_the_window_shows_the_same_view_and_can_be_walked_in_until_escape(study):
    expected = render_preview(study, at="C2", heading=270)
    with open_screen((400, 300)) as screen:
        process = screen.start_python("-m", "cosmopolis", "preview", study, "--at", "C2", "--heading", 270)
        screen.focus_window(TITLE)

        def compute_difference():
            blocks = (np.asarray(screen.take_screenshot(TITLE)) - expected).reshape(16, 8, 24, 8, 3)
            return np.abs(blocks.mean(axis=(1, 3))).mean()

        wait_for(lambda: compute_difference() < 4, "the street")
        screen.run_xdotool("keydown", "w")
        wait_for(lambda: compute_difference() > 10, "a step")
        screen.run_xdotool("keyup", "w", "key", "Escape")
        assert process.wait(120) == 0
    assert not (study / "participants").exists()
