import os
import subprocess
import sys

import pytest
from panda3d import core

from cosmopolis.errors import UserError
from cosmopolis.render.graphics import Graphics

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="EGL and X11 are hidden as Linux does it")

PICTURE = """
from cosmopolis.render.offscreen import Offscreen
from tests.pictures import make_grid_city, make_view, make_scene_description

with Offscreen((64, 48), 90) as display:
    view = make_view(make_scene_description(make_grid_city(3)), 18, 9)
    print(display.graphics.backend, display.render_image(view).std() > 20)
"""


def test_with_no_display_and_no_opengl_the_software_renderer_draws(pytestconfig):
    environment = {**os.environ, "DISPLAY": "", "__EGL_VENDOR_LIBRARY_FILENAMES": os.devnull}
    process = subprocess.run(
        [sys.executable, "-c", PICTURE], env=environment, cwd=pytestconfig.rootpath, capture_output=True
    )
    assert process.stdout.split() == [b"software", b"True"], process.stderr


def test_a_window_without_a_desktop_is_refused(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with Graphics() as graphics, pytest.raises(UserError, match="needs a desktop"):
        graphics.open_window(core.WindowProperties(size=(64, 48)))


LEAVE_GL_ERRORS = """
import ctypes
from panda3d import core
from cosmopolis.render.graphics import Graphics

# Panda3D looks for errors once a second, so each frame is made to last that long.
clock = core.ClockObject.get_global_clock()
clock.mode, clock.dt = core.ClockObject.M_non_real_time, 1.0
with Graphics(["headless"]) as graphics:
    graphics.open_buffer((8, 8))
    for _ in range(60):
        graphics.render_frame()
        ctypes.CDLL("libOpenGL.so.0").glEnable(0xFFFF)
    print(graphics.gsg.active)
"""


def test_a_minute_of_opengl_errors_does_not_deactivate_the_context():
    result = subprocess.run([sys.executable, "-c", LEAVE_GL_ERRORS], capture_output=True)
    assert result.stdout.split() == [b"True"], result.stderr
