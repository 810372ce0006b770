"""Construct views of a city, and count the draw calls and uploads that render them."""

import numpy as np
from panda3d import core

from cosmopolis.session.protocols import EYE_HEIGHT, SceneDescription, View
from cosmopolis.world.landmarks import make_empty_layout
from cosmopolis.world.pose import PlanarTransform, Pose
from cosmopolis.world.street_map import build_city


def make_grid_city(grid_size, spacing=18, street_width=7, **city_options):
    return build_city(street_width, *[spacing * np.arange(grid_size)] * 2, **city_options)


def make_scene_description(city, landmarks=None, **options):
    """`landmarks` maps intersection names to landmarks."""
    layout = tuple(map(landmarks.get, city.names)) if landmarks else make_empty_layout(city)
    return SceneDescription(city, layout, **options)


def make_view(scene_description, x, y, heading=0.0, pitch=0.0, **view_fields):
    return View(
        scene_description,
        PlanarTransform(x, y, 0, heading),
        Pose.from_heading(0, 0, EYE_HEIGHT, 0, pitch),
        **view_fields,
    )


def find_differing_pixels(first, second, tolerance=16):
    """Return a mask of the pixels in which any channel differs by more than `tolerance`."""
    return np.abs(first.astype(int) - second).max(axis=-1) > tolerance


def count_drawn(display):
    """Return the draw calls and triangles of an Offscreen's last frame, after culling."""
    cull_result = core.NodePath(display.camera.node().get_display_region(0).make_cull_result_graph())
    geoms = [geom for path in cull_result.find_all_matches("**/+GeomNode") for geom in path.node().get_geoms()]
    return len(geoms), sum(primitive.get_num_faces() for geom in geoms for primitive in geom.get_primitives())


def count_uploaded(display):
    """Return the numbers of textures, vertex buffers and index buffers in an Offscreen's context."""
    prepared = display.graphics.gsg.prepared_objects
    return (
        prepared.get_num_prepared_textures(),
        prepared.get_num_prepared_vertex_buffers(),
        prepared.get_num_prepared_index_buffers(),
    )
