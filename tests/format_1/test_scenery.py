"""Landmark corners, distal cues and facades are not stored. They must be regenerated as participants saw them."""

import json

import numpy as np
import pytest
from PIL import Image

from cosmopolis.participants.registry import find_participant
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.session.protocols import SceneDescription, View
from cosmopolis.world.distal import compute_distal_landmarks
from cosmopolis.world.landmarks import compute_landmark_position
from cosmopolis.world.pose import PlanarTransform, Pose
from tests.format_1.studies import FIXTURE_DIRECTORY, extract_study

MAX_PIXEL_DIFFERENCE = 24
MAX_DIFFERING_SHARE = 0.01
"""Graphics drivers differ in antialiasing and texture filtering."""


def load_scenery(name, tmp_path):
    """Return the recording, its last trial, and the scenery that release 0.1.0 generated for that trial."""
    (recording,) = find_participant(extract_study(name, tmp_path), "P01").sittings
    expected = json.loads((FIXTURE_DIRECTORY / name / "scenery.json").read_text(encoding="utf-8"))
    return recording, recording.trials[max(recording.trials)], expected


def compute_differing_share(pixels, expected_path):
    with Image.open(expected_path) as expected:
        difference = np.asarray(Image.fromarray(pixels).reduce(4), int) - np.asarray(expected, int)
    return (np.abs(difference).max(axis=2) > MAX_PIXEL_DIFFERENCE).mean()


def test_landmarks_stand_in_their_released_corners(tmp_path):
    _, trial, expected = load_scenery("questions", tmp_path)
    positions = {
        name: pytest.approx(compute_landmark_position(trial.city, index, name))
        for index, name in enumerate(trial.memorization)
    }
    assert expected["landmarks"] == positions


@pytest.mark.parametrize("name", ["questions", "maze"])
def test_distal_cues_have_their_released_appearance_and_position(name, tmp_path):
    _, trial, expected = load_scenery(name, tmp_path)
    for cue, (label, shape, colour, *geometry) in zip(
        compute_distal_landmarks(trial.city), expected["distal_cues"], strict=True
    ):
        assert cue[:3] == (label, shape, tuple(colour))
        assert cue[3:] == pytest.approx(geometry)


@pytest.mark.parametrize("name", ["questions", "maze"])
def test_rendered_views_match_the_released_screenshots(name, tmp_path):
    recording, trial, expected = load_scenery(name, tmp_path)
    scene_description = SceneDescription(trial.city, trial.memorization, recording.study.shows_distal_cues(trial.city))
    with Offscreen((640, 400), 90) as display:
        for index, (x, y, heading) in enumerate(expected["views"]):
            pixels = display.render_image(
                View(scene_description, PlanarTransform(), Pose.from_heading(x, y, 1.65, heading))
            )
            assert compute_differing_share(pixels, FIXTURE_DIRECTORY / name / f"view-{index}.png") < MAX_DIFFERING_SHARE
