"""The picture of a landmark that a panel shows: its poster or image, or a software rendering of its model."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from panda3d import core
from PIL import Image, ImageOps

from cosmopolis.render import posters
from cosmopolis.render.graphics import configure_panda3d, read_pixels
from cosmopolis.render.mesh import WHITE, make_node
from cosmopolis.render.street_objects import OBJECTS
from cosmopolis.render.user_assets import is_model, load_model, load_picture
from cosmopolis.world.landmarks import PATTERN_PREFIX

PICTURE_SIZE = 512
"""The side of a picture in pixels."""
_BACKDROP = (208, 218, 228)
"""The colour behind a model. It is not white, because some objects are."""
_SUPERSAMPLING = 2
_CAMERA_HEADING, _CAMERA_PITCH = 20, -10


def draw_landmark_picture(name: str, files: Mapping[str, bytes]) -> Image.Image:
    """Return a square RGB picture of the landmark or image file `name`. `files` holds the study's files."""
    size = (PICTURE_SIZE, PICTURE_SIZE)
    if is_model(name):
        return _render_model(load_model(name, files).node)
    if name in files:
        return ImageOps.pad(load_picture(name, files[name]), size, color=WHITE)
    if name in OBJECTS:
        return _render_model(make_node(OBJECTS[name](), name, posters.load_posters(), lit=True))
    if name.startswith(PATTERN_PREFIX):
        return posters.draw_pattern(int(name.removeprefix(PATTERN_PREFIX)), PICTURE_SIZE)
    return posters.draw_bundled_poster(name, PICTURE_SIZE)


@cache
def _open_software_buffer() -> tuple[core.GraphicsEngine, core.DisplayRegion, core.Texture]:
    """Open a buffer of the software rasteriser, which leaves the display's OpenGL context current."""
    configure_panda3d()
    engine, pixels, buffer_format = core.GraphicsEngine(), core.Texture(), core.FrameBufferProperties()
    buffer_format.rgb_color, buffer_format.depth_bits = True, 16
    pipe = core.GraphicsPipeSelection.get_global_ptr().make_pipe("TinyOffscreenGraphicsPipe", "p3tinydisplay")
    properties = core.WindowProperties(size=(_SUPERSAMPLING * PICTURE_SIZE,) * 2)
    buffer = engine.make_output(pipe, "pictures", 0, buffer_format, properties, core.GraphicsPipe.BF_refuse_window)
    buffer.clear_color = (*(channel / 255 for channel in _BACKDROP), 1)
    buffer.add_render_texture(pixels, core.GraphicsOutput.RTM_copy_ram)
    return engine, buffer.make_display_region(), pixels


def _render_model(model: core.NodePath) -> Image.Image:
    """Render `model` from the front and slightly above, in a parallel projection that it fills."""
    engine, region, pixels = _open_software_buffer()
    root, lens = core.NodePath("picture"), core.OrthographicLens()
    camera = region.camera = root.attach_new_node(core.Camera("camera", lens))
    camera.set_hpr(_CAMERA_HEADING, _CAMERA_PITCH, 0)
    low, high = map(np.array, model.copy_to(root).get_tight_bounds(camera))
    camera.set_pos(camera, (low[0] + high[0]) / 2, low[1] - 1, (low[2] + high[2]) / 2)
    lens.set_film_size(*[1.1 * (high - low)[::2].max()] * 2)
    lens.set_near_far(0.5, high[1] - low[1] + 1.5)

    ambient, lamp, material = core.AmbientLight("ambient"), core.DirectionalLight("lamp"), core.Material()
    ambient.color, lamp.color, lamp.direction = (0.6, 0.6, 0.6, 1), (0.45, 0.45, 0.45, 1), (0.4, 1, -0.4)
    for light in (ambient, lamp):
        root.set_light(camera.attach_new_node(light))
    # Without a material, the software renderer applies a lit vertex's colour twice.
    material.ambient = material.diffuse = (1, 1, 1, 1)
    root.set_material(material)
    engine.render_frame()
    return Image.fromarray(read_pixels(pixels)).reduce(_SUPERSAMPLING)
