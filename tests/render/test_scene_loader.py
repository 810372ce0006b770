"""Test that scenes and panels are built over several frames, and that a session waits for them."""

import gc
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from panda3d import core

import cosmopolis
from cosmopolis.participants.registry import find_participant
from cosmopolis.render.graphics import Graphics, read_pixels
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.overlays import DARK
from cosmopolis.render.scene import Scene, make_lens
from cosmopolis.render.scene_loader import SceneLoader
from cosmopolis.session.board import PictureItem
from cosmopolis.session.clock import SimulatedClock
from cosmopolis.session.equipment import Equipment
from cosmopolis.session.protocols import EYE_HEIGHT, Panel
from cosmopolis.world.pose import PlanarTransform
from tests.pictures import count_uploaded, find_differing_pixels, make_grid_city, make_scene_description, make_view
from tests.sessions import ViewRecorder, find_events
from tests.studies import make_study, write_study
from tests.tasks.examples import format_block

SCENE_DESCRIPTION = make_scene_description(make_grid_city(3), {"B2": "phone box", "B3": "apple"}, distal=True)
STREET_VIEW = make_view(SCENE_DESCRIPTION, 18, 9)
PANEL = Panel("One\nTwo", PlanarTransform(z=EYE_HEIGHT), "Three", pictures=(PictureItem("apple", "Apple"),))


@pytest.fixture(scope="module")
def reference():
    with Offscreen((96, 72), 90) as display:
        yield display


@pytest.fixture
def display():
    """A preloaded display that runs one step of building in each frame."""
    with Offscreen((96, 72), 90) as display:
        SceneLoader(display.scene).preload_scenes([SCENE_DESCRIPTION], has_pictures=False)
        display.scene.time_budget = 0
        yield display


def render_while_loading(display, view):
    images = [display.render_image(view)]
    while display.scene.is_loading:
        images.append(display.render_image(view))
    return np.array(images)


def test_a_scene_is_built_and_uploaded_over_faded_frames(display, reference):
    images = render_while_loading(display, STREET_VIEW._replace(fade=1.0))
    uploaded = count_uploaded(display)
    assert len(images) > 5 and (images == DARK).all()
    image = display.render_image(STREET_VIEW)
    assert count_uploaded(display) == uploaded
    assert np.array_equal(image, reference.render_image(STREET_VIEW))


def test_a_visible_frame_has_the_whole_scene_even_if_it_was_half_built(display, reference):
    for _ in range(4):
        display.show_view(STREET_VIEW._replace(fade=1.0))
    assert display.scene.is_loading
    assert np.array_equal(display.render_image(STREET_VIEW), reference.render_image(STREET_VIEW))


def test_a_panel_appears_whole_and_one_that_was_built_ahead_appears_at_once(display, reference):
    view = STREET_VIEW._replace(fade=1.0, panel=PANEL)
    display.show_view(STREET_VIEW)
    images = render_while_loading(display, view)
    assert len(images) > 4 and (images[:-1] == DARK).all()
    assert np.array_equal(images[-1], reference.render_image(view))

    next_view = view._replace(panel=replace(PANEL, text="Four"))
    display.show_view(next_view._replace(panel=replace(next_view.panel, visible=False)))
    assert (render_while_loading(display, view._replace(panel=None)) == DARK).all()
    assert np.array_equal(display.render_image(next_view), reference.render_image(next_view))


def test_a_shorter_haze_reuses_the_streets_and_looks_like_a_city_built_with_it(display, reference):
    expected = reference.render_image(make_view(make_scene_description(make_grid_city(3, haze=20.0)), 18, 2))
    reference.show_view(STREET_VIEW)
    gc.collect()  # It removes that city's streets from the cache.
    city = replace(SCENE_DESCRIPTION.city, haze=20.0)
    view = make_view(make_scene_description(city), 18, 2)
    assert len(render_while_loading(display, view._replace(fade=1.0))) < 9
    assert not find_differing_pixels(display.render_image(view), expected).any()


class SlowLoader(ViewRecorder):
    """A Display and Loader that needs 15 frames for each scene."""

    def preload_scenes(self, descriptions, has_pictures):
        assert not self.views
        self.preloaded = {description.landmarks for description in descriptions}

    @property
    def is_loading(self):
        return len(self.views) < 15 or self.views[-15].scene_description is not self.views[-1].scene_description


def test_a_session_preloads_its_scenes_and_fades_in_only_once_each_is_loaded(tmp_path):
    study = make_study(
        tmp_path,
        "viewings = 1",
        routes='[routes]\nup = "A1 A3"',
        conditions='[conditions.probe]\nlandmarks = ["memorization"]',
    )
    loader, clock = SlowLoader(), SimulatedClock(5)
    with patch("cosmopolis.api.run.connect_equipment") as connect:
        connect.return_value = nullcontext(Equipment(clock, loader, loader=loader, clock=clock))
        assert cosmopolis.run(study, "P01", autopilot="paper", fast=True).finished
    visible_indices = [index for index, view in enumerate(loader.views) if view.fade < 1]
    assert len({loader.views[index].scene_description.landmarks for index in visible_indices}) > 1
    for index in visible_indices:
        assert loader.views[index].scene_description is loader.views[index - 15].scene_description
        assert loader.views[index].scene_description.landmarks in loader.preloaded


class SlowPanelLoader(SlowLoader):
    """Needs 15 frames for each panel's text."""

    @property
    def is_loading(self):
        return len({view.panel and view.panel.text for view in self.views[-15:]}) > 1


def test_a_question_and_a_fixation_cross_are_built_before_their_phases_begin(tmp_path):
    tasks = '{ task = "question", name = "q", text = "Q?", options = ["A", "B"] }, { task = "rest", duration = 1 }'
    study = write_study(tmp_path, routes="", conditions=format_block(tasks))
    loader, clock = SlowPanelLoader(), SimulatedClock(10)
    with patch("cosmopolis.api.run.connect_equipment") as connect:
        connect.return_value = nullcontext(Equipment(clock, loader, loader=loader, clock=clock))
        assert cosmopolis.run(study, "P01", autopilot="paper", fast=True).finished
    (recording,) = find_participant(study, "P01").sittings
    onsets = {event.details["phase"]: event.frame for event in find_events(recording, "phase_start")}
    for phase in ("question", "baseline"):
        index = onsets[phase] - recording.frames[0]
        *hidden_panels, panel = (view.panel for view in loader.views[index - 15 : index + 1])
        assert panel.visible and {(hidden.text, hidden.visible) for hidden in hidden_panels} == {(panel.text, False)}


def test_preloading_shows_nothing():
    with Graphics() as graphics:
        scene, buffer, pixels = Scene(), graphics.open_buffer((32, 32)), core.Texture()
        buffer.add_render_texture(pixels, core.GraphicsOutput.RTM_copy_ram)
        scene.add_camera(buffer.make_display_region(), make_lens(90, (32, 32))).reparent_to(scene.head)
        SceneLoader(scene).preload_scenes([SCENE_DESCRIPTION], has_pictures=True)
        assert graphics.gsg.prepared_objects.get_num_prepared_textures() > 4
        assert (read_pixels(pixels) == DARK).all()
