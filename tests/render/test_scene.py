"""Test fades, guides and panels, on a single screen and in stereo."""

import gc
from math import radians

import numpy as np
import pytest
from panda3d import core

from cosmopolis.render.eyes import set_lens_frustum
from cosmopolis.render.graphics import Graphics, read_pixels
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.overlays import DARK
from cosmopolis.render.scene import Scene
from cosmopolis.render.sky import HAZE
from cosmopolis.session.locomotion import Walker
from cosmopolis.session.protocols import EYE_HEIGHT, Panel, View
from cosmopolis.study.settings import Settings
from cosmopolis.world.pose import PlanarTransform, Pose
from cosmopolis.world.walls import Walls
from tests.pictures import count_uploaded, find_differing_pixels, make_grid_city, make_scene_description, make_view
from tests.sessions import ViewRecorder, run_participant
from tests.studies import make_study

SCENE_DESCRIPTION = make_scene_description(make_grid_city(3))
AHEAD = PlanarTransform(0, 0, EYE_HEIGHT)
RATING = Panel("How sick?", AHEAD, "Choose.", tuple(map(str, range(21))), ("Not at all", "Very"))


@pytest.fixture(scope="module")
def display():
    with Offscreen((320, 240), 90) as display:
        yield display


@pytest.fixture(scope="module")
def render_stereo():
    """Yield a function that renders a view for two eyes, 64 mm apart, with a headset's asymmetric frusta."""
    with Graphics() as graphics:
        scene, buffer, texture = Scene(), graphics.open_buffer((320, 160)), core.Texture()
        buffer.add_render_texture(texture, core.GraphicsOutput.RTM_copy_ram)
        for left, x, angles in ((0, -0.032, (-54, 40, 44, -55)), (0.5, 0.032, (-40, 54, 44, -55))):
            lens = core.PerspectiveLens()
            set_lens_frustum(lens, tuple(map(radians, angles)))
            camera = scene.add_camera(buffer.make_display_region(left, left + 0.5, 0, 1), lens)
            camera.reparent_to(scene.head)
            camera.set_x(x)

        def render_view(view):
            scene.update(view)
            graphics.render_frame()
            return np.array(np.hsplit(read_pixels(texture), 2))

        yield render_view


def compute_centroid(mask):
    return np.argwhere(mask).mean(axis=0)


def test_a_fade_covers_both_eyes_evenly_and_ends_dark(render_stereo):
    clear, half, dark = (render_stereo(make_view(SCENE_DESCRIPTION, 18, 9, fade=fade)) for fade in (0.0, 0.5, 1.0))
    assert min(eye.std() for eye in clear) > 20
    assert not find_differing_pixels(half, (clear / 2 + np.divide(DARK, 2)), tolerance=2).any()
    assert not find_differing_pixels(dark, DARK, tolerance=0).any()


def test_vignette_grows_with_its_strength_and_leaves_the_centre_clear(display):
    clear = display.render_image(make_view(SCENE_DESCRIPTION, 18, 9))
    masks = [
        find_differing_pixels(display.render_image(make_view(SCENE_DESCRIPTION, 18, 9, vignette=strength)), clear)
        for strength in (0.5, 0.75, 1)
    ]
    assert 0.02 < masks[0].mean() < masks[1].mean() < masks[2].mean()
    assert not masks[2][100:140, 140:180].any()


def test_the_patch_is_in_a_corner_of_each_eye_and_changes_nothing_else(render_stereo):
    for heading, patch in ((0, True), (90, False)):
        marked, unmarked = (
            render_stereo(make_view(SCENE_DESCRIPTION, 18, 18, heading + 20, patch=patch)),
            render_stereo(make_view(SCENE_DESCRIPTION, 18, 18, heading + 20)),
        )
        assert (marked[:, -12:, :12] == 255 * patch).all()
        assert np.array_equal(marked[:, :-14], unmarked[:, :-14])
        render_stereo(make_view(SCENE_DESCRIPTION, 0, 0, fade=1.0))


def test_crosshair_follows_the_head(display):
    view = make_view(SCENE_DESCRIPTION, 18, 9, 40, 20)
    crosshair = find_differing_pixels(display.render_image(view._replace(crosshair=True)), display.render_image(view))
    assert compute_centroid(crosshair) == pytest.approx((119.5, 159.5), abs=1)


@pytest.mark.parametrize(("heading", "side"), [(90, 1), (270, -1)])
def test_arrow_points_along_its_heading(display, heading, side):
    view = make_view(SCENE_DESCRIPTION, 18, 13)
    arrow = find_differing_pixels(
        display.render_image(view._replace(arrow=PlanarTransform(18, 18, 0, heading))), display.render_image(view)
    )
    widest = arrow.sum(axis=0).argmax()
    assert side * (widest - 159.5) > 3


def test_goal_marker_is_drawn_at_its_position(display):
    view = make_view(SCENE_DESCRIPTION, 18, 10)
    goal = find_differing_pixels(display.render_image(view._replace(goal=(19.0, 18.0))), display.render_image(view))
    assert compute_centroid(goal)[1] == pytest.approx(159.5 + 160 / 8, abs=2)


def test_panel_is_fixed_in_the_room_at_two_metres_and_drawn_over_the_fade(render_stereo):
    panel = Panel("Look here", PlanarTransform(0, 0, EYE_HEIGHT, 90))
    facing = View(
        SCENE_DESCRIPTION, PlanarTransform(18, 9, 0, 33), Pose.from_heading(0, 0, EYE_HEIGHT, 90), 1.0, panel=panel
    )
    left, right = (
        compute_centroid(find_differing_pixels(eye, DARK, tolerance=8))[1] + 0.5 for eye in render_stereo(facing)
    )
    wide, narrow = np.tan(np.radians([54, 40]))
    parallax = (left / 160 * (wide + narrow) - wide) - (right / 160 * (wide + narrow) - narrow)
    assert 0.064 / parallax == pytest.approx(2, abs=0.3)
    assert not find_differing_pixels(
        render_stereo(facing._replace(head=Pose.from_heading(0, 0, EYE_HEIGHT, 270))), DARK
    ).any()


def test_panel_shows_no_text_of_the_previous_panel(display):
    short, long = (
        make_view(SCENE_DESCRIPTION, 18, 9, fade=1.0, panel=Panel(text, AHEAD))
        for text in ("Ready?", "Wait here. " * 60)
    )
    other = short._replace(panel=Panel("Paused", AHEAD))
    first, _, different, repeated = map(display.render_image, (short, long, other, short))
    assert np.array_equal(first, repeated) and find_differing_pixels(first, different).any()


def test_a_wall_does_not_hide_a_panel(display):
    panel = Panel("Point to the start.", AHEAD)
    near_wall, faded = (
        display.render_image(make_view(SCENE_DESCRIPTION, 21, 9, 90, panel=panel, fade=fade)) for fade in (0.0, 1.0)
    )
    assert np.array_equal(near_wall[112:128, 100:220], faded[112:128, 100:220])


@pytest.mark.parametrize(("panel", "axis"), [(RATING, 1), (Panel("Which?", AHEAD, "", ("one", "two", "three")), 0)])
def test_the_selection_moves_in_order_and_uploads_nothing(display, panel, axis):
    view = make_view(SCENE_DESCRIPTION, 18, 9, fade=1.0, panel=panel)
    unselected, uploaded = display.render_image(view), count_uploaded(display)
    chosen = [
        find_differing_pixels(display.render_image(view._replace(selected=n)), unselected)
        for n in range(len(panel.options))
    ]
    assert (np.diff([compute_centroid(mask)[axis] for mask in chosen]) > 4).all()
    assert count_uploaded(display) == uploaded


def test_a_probe_trial_leaves_no_trace_of_landmarks_in_either_eye_or_on_a_screen(tmp_path, render_stereo, display):
    probe = '[conditions.probe]\nlandmarks = ["memorization"]'
    study = make_study(tmp_path, "viewings = 1", routes='[routes]\nup = "A1 A3"', conditions=probe)
    run_participant(study, screen=(screen := ViewRecorder()), rate=5)
    visible = [view for view in screen.views if view.fade == 0]
    movie, walk = (
        [view for view in visible if view.scene_description is end.scene_description]
        for end in (visible[0], visible[-1])
    )
    empty_scene = make_scene_description(study.city)
    for render_view in (render_stereo, display.render_image):
        for views, has_landmarks in ((movie, True), (walk, False)):
            samples = views[: len(views) // 2 : len(views) // 6]
            shown = [render_view(view) for view in samples]
            bare = [render_view(view._replace(scene_description=empty_scene)) for view in samples]
            assert find_differing_pixels(np.array(shown), np.array(bare), tolerance=0).any() == has_landmarks


@pytest.mark.parametrize("y", [4.0, 7.0, 9.0, 10.2])
def test_a_head_that_leans_through_a_wall_never_sees_into_the_block(render_stereo, y):
    """Blocks are hollow, so that a view into one would show the sky's colour. At 10.2 m a drainpipe stands out."""
    walker = Walker(Settings(), Walls(SCENE_DESCRIPTION.city))
    walker.x, walker.y = 21.1, y
    for x in (21.1, 21.25, 21.29, 21.35, 21.5, 21.8, 24.0):
        fade = walker.compute_wall_fade(Pose(x, y, EYE_HEIGHT))
        # Render without a partial fade, so that it cannot hide a failure.
        pixels = render_stereo(make_view(SCENE_DESCRIPTION, x, y, 90, fade=float(fade >= 1)))[:, 40:120]
        assert find_differing_pixels(pixels, HAZE, tolerance=0).all()
    assert not find_differing_pixels(render_stereo(make_view(SCENE_DESCRIPTION, 21.8, y, 90)), HAZE, tolerance=0).all()


def test_displays_can_be_opened_concurrently_and_repeatedly(display):
    view = make_view(SCENE_DESCRIPTION, 18, 9)
    expected = display.render_image(view)
    for _ in range(3):
        gc.collect()
        with Offscreen((320, 240), 90) as other:
            assert np.array_equal(other.render_image(view), expected)
            other.render_image(make_view(make_scene_description(make_grid_city(3), {"B2": "tree"}), 18, 9))
            assert np.array_equal(display.render_image(view), expected)
