"""Test a study's own glTF scene."""

import pytest

from cosmopolis.participants.registry import find_participant
from cosmopolis.render.content_check import find_content_problems
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.sky import HAZE
from tests.pictures import find_differing_pixels, make_scene_description, make_view
from tests.render.test_user_assets import MAGENTA, find_rows, make_glb
from tests.sessions import run_participant
from tests.studies import CITY, make_study

COVERING_SCENE = make_glb(nodes=[{"mesh": 0, "scale": [2, 0.1, 2]}])


def make_scene_study(study_directory, content):
    (study_directory / "Town.glb").write_bytes(content)
    return make_study(study_directory, "viewings = 1", city=f'scene = "town.glb"\n{CITY}')


def test_a_scene_replaces_the_houses_and_keeps_its_scale_and_position(tmp_path):
    # A pyramid, 4 m wide and 6 m high, that stands 10 m north of the origin.
    study = make_scene_study(tmp_path, make_glb(nodes=[{"mesh": 0, "translation": [0, 0, -10], "scale": [0.02] * 3}]))
    scene_description = make_scene_description(study.city, files=study.files)
    with Offscreen((96, 96), 90) as display:
        north, south = (display.render_image(make_view(scene_description, 0, 0, heading)) for heading in (0, 180))
    rows = find_rows(north, MAGENTA)
    assert (rows.min(), rows.max()) == pytest.approx((48 - 48 * 4.35 / 10, 47 + 48 * 1.65 / 8), abs=2)
    assert not find_differing_pixels(south[48:], HAZE, tolerance=1).any()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (make_glb(), "town.glb spans x = 800 to 1000 m and y = -100 to 100 m, which leaves out A1 at [0, 0]"),
        (COVERING_SCENE[:-40], "town.glb is damaged"),
        (make_glb(nodes=[{}]), "town.glb has no surfaces"),
    ],
    ids=["misplaced", "truncated", "empty"],
)
def test_an_unusable_scene_is_reported_before_a_session(tmp_path, content, expected):
    (problem,) = find_content_problems(make_scene_study(tmp_path, content))
    assert (problem.file, problem.key) == ("city.toml", "scene")
    assert expected in problem.message


def test_a_recording_keeps_the_scene_that_was_shown(tmp_path):
    study = make_scene_study(tmp_path, COVERING_SCENE)
    assert find_content_problems(study) == []
    run_participant(study, rate=5)
    (tmp_path / "Town.glb").unlink()
    (recording,) = find_participant(tmp_path, "P01").sittings
    assert recording.study.files[recording.study.city.scene] == COVERING_SCENE
