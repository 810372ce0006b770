"""Measure the cost of a headset's pixels: `python -m benchmarks.pixels [VIEW_COUNT]`.

Both eyes are rendered at a Quest 3's 2064 × 2208 pixels and frusta, with 4× MSAA, at evenly spaced moments of the
movies of the bundled routes, with their landmarks. An occlusion query counts the samples that pass the depth test,
which are those that are shaded. The visibility mask here hides the corners outside an ellipse; a real one depends on
the headset. A frame is timed until the GPU has finished, including the resolve into the swapchain's textures.
"""

import os
import sys
from contextlib import closing
from importlib.resources import files
from math import radians

os.environ.setdefault("PYOPENGL_PLATFORM", "egl")

import numpy as np
from OpenGL import GL

from cosmopolis.render.eye_framebuffer import DEPTH_FORMATS
from cosmopolis.render.graphics import Graphics
from cosmopolis.render.offscreen_eyes import OffscreenEyes, Optics
from cosmopolis.render.scene import Scene
from cosmopolis.session.protocols import SceneDescription
from cosmopolis.study.loading import load_study
from cosmopolis.world.movie import Movie
from tests.pictures import make_view

EYE_SIZE, SAMPLES = (2064, 2208), 4
ANGLES = [tuple(map(radians, angles)) for angles in ((-54, 40, 44, -55), (-40, 54, 44, -55))]


def make_hidden_area(angles, radius=1.0):
    """Return the triangles outside an ellipse around the centre of a frustum. At `radius` 1 it touches the edges."""
    left, right, up, down = np.tan(angles)
    turns = np.linspace(0, 2 * np.pi, 33)
    inner = radius * np.column_stack([np.cos(turns), np.sin(turns)])
    triangles = np.r_[
        np.stack([inner[:-1], inner[1:], 2 * inner[1:]], 1), np.stack([inner[:-1], 2 * inner[1:], 2 * inner[:-1]], 1)
    ]
    return np.float32((triangles * (right - left, up - down) + (left + right, up + down)) / 2)


def list_route_views(count):
    study, views = load_study(files("cosmopolis.assets") / "templates" / "cosmopolis"), []
    city, comfort = study.city, study.settings.comfort
    for number, (name, route) in enumerate(study.routes.items()):
        movie = Movie(city, route, study.settings.speed, comfort.acceleration, comfort.turn_rate)
        scene_description = SceneDescription(city, study.layouts[name], study.shows_distal_cues(city))
        fractions = (np.arange(count) + 0.5)[number :: len(study.routes)] / count
        views += [make_view(scene_description, *movie.get_pose(each * movie.duration)) for each in fractions]
    return views


def count_passing_samples(eyes, view):
    query = int(np.ravel(GL.glGenQueries(1))[0])
    GL.glBeginQuery(GL.GL_SAMPLES_PASSED, query)
    eyes.time_view(view)
    GL.glEndQuery(GL.GL_SAMPLES_PASSED)
    return int(GL.glGetQueryObjectuiv(query, GL.GL_QUERY_RESULT))


def measure_views(name, eyes, views, repeat_count):
    """Print the shaded samples over the visible ones, and the frame time over an empty scene's."""
    hidden_count = count_passing_samples(eyes, views[0]._replace(fade=1.0))  # Only the mask is drawn.
    sample_count = 2 * np.prod(EYE_SIZE) * SAMPLES
    ratios, seconds = [], []
    for view in views:
        ratios.append((count_passing_samples(eyes, view) - hidden_count) / (sample_count - hidden_count))
        pair = (view, view._replace(fade=1.0))
        seconds.append(np.median([list(map(eyes.time_view, pair)) for _ in range(repeat_count)], axis=0))
    city_ms, empty_ms = 1000 * np.median(seconds, axis=0)
    print(
        f"{name} ({hidden_count / sample_count:.0%} hidden): shaded ÷ visible samples {np.mean(ratios):.3f} "
        f"({min(ratios):.3f} to {max(ratios):.3f}); frame {city_ms:.1f} ms, empty {empty_ms:.1f} ms, "
        f"ratio {city_ms / empty_ms:.2f}",
        flush=True,
    )


def main(view_count="8"):
    views, hidden_areas = list_route_views(int(view_count)), [make_hidden_area(angles) for angles in ANGLES]
    variants = {
        "No mask": Optics(ANGLES),
        "Mask": Optics(ANGLES, hidden_areas),
        "Mask and depth": Optics(ANGLES, hidden_areas, DEPTH_FORMATS[0]),
    }
    with Graphics(["headless"]) as graphics:
        scene = Scene()
        for name, optics in variants.items():
            with closing(OffscreenEyes(graphics, scene, EYE_SIZE, SAMPLES, optics)) as eyes:
                renderer = graphics.gsg.driver_renderer
                measure_views(name, eyes, views, 1 if "llvmpipe" in renderer else 9)
    print(f"Renderer: {renderer}")


if __name__ == "__main__":
    main(*sys.argv[1:])
