"""The gaze's marker on the console and in a replay, the accuracy check's target, and the landmarks' cylinders."""

from math import cos, radians, tan
from types import SimpleNamespace

import numpy as np
import pytest
from panda3d import core

import cosmopolis
from cosmopolis.render.console import HEIGHT, WIDTH, ConsolePage
from cosmopolis.render.gaze_display import MARKER_COLOUR
from cosmopolis.render.graphics import ANY_BACKEND, Graphics, read_pixels
from cosmopolis.render.mesh import POINT
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.posters import build_bundled_poster
from cosmopolis.render.scene import Scene
from cosmopolis.render.street_objects import OBJECTS
from cosmopolis.replay.canvas import VIEW_LEFTS, VIEW_SIZE, VIEW_TOP
from cosmopolis.replay.gaze_marker import draw_gaze_marker
from cosmopolis.session.protocols import GazeSample, SceneDescription, SessionStatus, View
from cosmopolis.world.gaze import convert_to_vector
from cosmopolis.world.landmark_sizes import OBJECT_SIZES, POSTER_SIZE
from cosmopolis.world.landmarks import make_empty_layout
from cosmopolis.world.pose import PlanarTransform, Pose
from tests.pictures import make_grid_city
from tests.replay.test_replay import decode_video
from tests.watchers import run_watcher, write_gaze_study

HEAD = Pose.from_heading(0, 0, 1.6, 30)
OFFSET = np.array([tan(radians(20)), -tan(radians(10)) / cos(radians(20))])
"""Of a direction 20° to the right and 10° up from the centre of a 90° view, in half widths."""


def find_centre(image, colour, tolerance=30):
    rows, columns = np.nonzero(np.abs(image.astype(int) - colour).max(axis=2) < tolerance)
    return columns.mean() + 0.5, rows.mean() + 0.5


def make_faded_view(**fields):
    city = make_grid_city(2)
    return View(SceneDescription(city, make_empty_layout(city)), PlanarTransform(heading=50), HEAD, fade=1.0, **fields)


def test_the_console_marks_the_gaze_in_its_mirror():
    pixels, gaze = core.Texture(), GazeSample(Pose.from_heading(0, 0, 1.6, 50, 10))
    with Graphics(ANY_BACKEND) as graphics:
        output = graphics.open_buffer((WIDTH, HEIGHT), 0)
        output.add_render_texture(pixels, core.GraphicsOutput.RTM_copy_ram)
        page = ConsolePage(SimpleNamespace(output=output, draw=graphics.render_frame), Scene(None), 90, [])
        page.update(make_faded_view(), SessionStatus("P01", 1, gaze=gaze), None)
        page.draw()
        assert find_centre(read_pixels(pixels), MARKER_COLOUR) == pytest.approx((410, 295.5) + 390 * OFFSET, abs=1)


def test_the_target_and_a_replays_marker_are_at_their_angles():
    with Offscreen((400, 300), 90) as display:
        image = display.render_image(make_faded_view(gaze_target=(20, 10)))
    expected = pytest.approx((200, 150) + 200 * OFFSET, abs=1)
    assert find_centre(image, (250, 250, 250)) == expected
    assert find_centre(draw_gaze_marker(image, HEAD, convert_to_vector(50, 10), 90), MARKER_COLOUR) == expected


def test_a_replay_marks_the_landmark_that_was_watched(tmp_path):
    run_watcher(write_gaze_study(tmp_path), looks=((0, 5, "A2"),))
    video = cosmopolis.replay(tmp_path, "P01", 1, task="watch", video=tmp_path / "a.mp4", speed=16, frame_rate=4)
    view = decode_video(video)[1][VIEW_TOP : VIEW_TOP + VIEW_SIZE[1], VIEW_LEFTS[0] : VIEW_LEFTS[0] + VIEW_SIZE[0]]
    # After 4 s, of which 1.1 s precede the movie, the fountain is 2.1 m aside and about 17 m ahead.
    x, y = find_centre(view, MARKER_COLOUR, tolerance=70)
    assert (abs(x - 310), y) == pytest.approx((310 * 2.1 / 17, 165 - 310 * 0.35 / 17), abs=4)


def test_each_landmarks_cylinder_fits_its_mesh():
    meshes = {name: build() for name, build in OBJECTS.items()} | {"apple": build_bundled_poster("apple")}
    for name, mesh in meshes.items():
        x, y, z = mesh.corners[..., POINT].reshape(-1, 3).T
        assert (np.hypot(x, y).max(), z.max()) == pytest.approx(OBJECT_SIZES.get(name, POSTER_SIZE), abs=0.06), name
