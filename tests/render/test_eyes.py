"""Test the stereo renderer's output textures, and the number of samples that it shades."""

import sys
from contextlib import closing
from math import radians

import numpy as np
import pytest

from cosmopolis.render.graphics import Graphics
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.overlays import DARK
from cosmopolis.render.scene import FAR, NEAR, Scene
from cosmopolis.session.protocols import EYE_HEIGHT, Panel
from cosmopolis.world.pose import PlanarTransform
from tests.pictures import find_differing_pixels, make_grid_city, make_scene_description, make_view

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It needs EGL")
SIZE, ANGLES = 96, [tuple(map(radians, (-45, 45, 45, -45)))] * 2
SCENE_DESCRIPTION = make_scene_description(make_grid_city(5))


@pytest.fixture(scope="module")
def open_eyes():
    from cosmopolis.render.eye_framebuffer import DEPTH_FORMATS
    from cosmopolis.render.offscreen_eyes import OffscreenEyes, Optics

    with Graphics() as graphics:
        scene = Scene()
        yield lambda samples, hidden_areas=(): closing(
            OffscreenEyes(graphics, scene, (SIZE, SIZE), samples, Optics(ANGLES, hidden_areas, DEPTH_FORMATS[0]))
        )


def render_eyes(eyes, view):
    """Return the colours and the distances in metres, as `[eye, row from the top, column]`."""
    from OpenGL import GL

    eyes.time_view(view)
    colors, depths = np.empty((SIZE, 2 * SIZE, 4), np.uint8), np.empty((SIZE, 2 * SIZE), np.float32)
    layouts = ((GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, colors), (GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT, depths))
    GL.glPushAttrib(GL.GL_TEXTURE_BIT)
    for texture, layout in zip(eyes.textures, layouts, strict=True):
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
        GL.glGetTexImage(GL.GL_TEXTURE_2D, 0, *layout)
    GL.glPopAttrib()
    distances = NEAR * FAR / (FAR - depths.astype(float) * (FAR - NEAR))
    return np.array(np.hsplit(colors[::-1, :, :3], 2)), np.array(np.hsplit(distances[::-1], 2))


@pytest.mark.parametrize("samples", [0, 4])
def test_the_textures_hold_the_image_of_a_screen_and_the_depth_of_walls_and_panels(open_eyes, samples):
    view = make_view(SCENE_DESCRIPTION, 36, 27, 90)
    with open_eyes(samples) as eyes:
        assert eyes.renderer.samples == samples
        colors, distances = render_eyes(eyes, view)
        panel_distances = render_eyes(eyes, view._replace(panel=Panel("Stop", PlanarTransform(z=EYE_HEIGHT))))[1]
    with Offscreen((SIZE, SIZE), 90, samples=samples) as screen:
        expected = screen.render_image(view._replace(head=view.head._replace(x=0.032)))
    assert find_differing_pixels(colors[1], expected).mean() < 0.002
    # The wall is half a street's width away, and its windows are recessed by 0.16 m.
    assert np.median(distances[:, 40:56]) == pytest.approx(3.58, abs=0.09)
    assert panel_distances[:, 48, 48] == pytest.approx(2, abs=0.01)


def test_a_hidden_area_affects_only_its_own_eye_and_only_its_triangles(open_eyes):
    view = make_view(SCENE_DESCRIPTION, 36, 27)
    upper_right_corner = np.float32([[(1, 1), (0, 1), (1, 0)]])
    with open_eyes(0) as eyes:
        expected = render_eyes(eyes, view)[0]
    with open_eyes(0, [upper_right_corner[:0], upper_right_corner]) as eyes:
        colors = render_eyes(eyes, view)[0]
    rows, columns = np.indices((SIZE, SIZE))
    assert np.array_equal(colors[0], expected[0])
    assert (colors[1][columns - rows > SIZE / 2] == DARK).all()
    assert np.array_equal(colors[1][columns - rows < SIZE / 2], expected[1][columns - rows < SIZE / 2])


def test_few_pixels_are_shaded_twice(open_eyes):
    from OpenGL import GL

    query, counts = int(np.ravel(GL.glGenQueries(1))[0]), []
    with open_eyes(0) as eyes:
        for heading in range(0, 360, 30):
            GL.glBeginQuery(GL.GL_SAMPLES_PASSED, query)
            eyes.time_view(make_view(SCENE_DESCRIPTION, 36, 31, heading))
            GL.glEndQuery(GL.GL_SAMPLES_PASSED)
            counts.append(GL.glGetQueryObjectuiv(query, GL.GL_QUERY_RESULT))
    assert 1 <= np.mean(counts) / (2 * SIZE**2) < 1.15
