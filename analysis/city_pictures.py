"""Render the pictures of the city: one street with and without landmarks, the distal cues, and every landmark.

Usage: python analysis/city_pictures.py docs/images [SCALE]
"""

import sys
from dataclasses import replace
from importlib.resources import files
from math import ceil
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import cosmopolis
from cosmopolis.render.fonts import load_font
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.session.protocols import EYE_HEIGHT, SceneDescription, View
from cosmopolis.world.landmarks import compute_landmark_position, make_empty_layout, read_catalogue
from cosmopolis.world.pose import PlanarTransform, Pose, compute_bearing, rotate_vector

STREET = {"C3": "clock", "C4": "giraffe", "C5": "tree", "C6": "lamppost"}


def make_view(scene_description, x, y, heading, pitch):
    return View(scene_description, PlanarTransform(x, y, 0, heading), Pose.from_heading(0, 0, EYE_HEIGHT, 0, pitch))


def draw_street(city, output_directory, scale):
    probe_scene = SceneDescription(city, make_empty_layout(city))
    with Offscreen((round(1280 * scale), round(800 * scale)), 80, sharp=True) as display:
        for name, scene_description in (
            ("landmarks", SceneDescription(city, tuple(map(STREET.get, city.names)))),
            ("probe", probe_scene),
        ):
            Image.fromarray(display.render_image(make_view(scene_description, 36, 27, 4, 7))).save(
                output_directory / f"street_{name}.jpg", quality=90
            )
    with Offscreen((round(360 * scale), round(400 * scale)), 45, sharp=True) as display:
        views = [
            display.render_image(make_view(replace(probe_scene, distal=True), 72, 54, 90 * quarter_turns, 17))
            for quarter_turns in range(4)
        ]
        Image.fromarray(np.hstack(np.pad(views, [(0, 0), (0, 0), (2, 2), (0, 0)], constant_values=255))).save(
            output_directory / "distal_cues.jpg", quality=88
        )


def draw_catalogue(city, names, size, field_of_view, pitch):
    """Return a captioned grid, 14 wide, of each landmark in `names` as seen from the adjacent street."""
    node, (width, height), label_height = city.get_node_index("B3"), size, ceil(size[0] / 5)
    contact_sheet = Image.new("RGB", (14 * width, ceil(len(names) / 14) * (height + label_height)), "white")
    with Offscreen(size, field_of_view) as display:
        for index, name in enumerate(names):
            position = np.array(compute_landmark_position(city, node, name))
            x, y = city.xy[node] + rotate_vector(1.5, -6.5, compute_bearing(*(position - city.xy[node])) - 45)
            scene_description = SceneDescription(
                city, tuple(name if other_node == node else None for other_node in range(city.node_count))
            )
            picture = display.render_image(
                make_view(scene_description, x, y, compute_bearing(*(position - (x, y))), pitch)
            )
            left, top = index % 14 * width, index // 14 * (height + label_height)
            contact_sheet.paste(Image.fromarray(picture), (left, top))
            label_centre = left + width / 2, top + height + label_height / 2
            ImageDraw.Draw(contact_sheet).text(
                label_centre, name, "black", load_font(None, ceil(0.65 * label_height)), "mm"
            )
    return contact_sheet


def draw_arenas(output_directory, scale):
    """Draw the water maze from a start, the first marker of a triangle, and an object beside the landmark."""
    images = []
    with Offscreen((round(640 * scale), round(420 * scale)), 80) as display:
        for template, pose, goal, objects in (
            ("water-maze", (-7.8, -7.8, 40, 8), None, {}),
            ("triangle-completion", (0, 0, 8, -5), (0, 4), {}),
            ("object-location", (-4, -2, 18, 3), None, {"hydrant1": "hydrant"}),
        ):
            study = cosmopolis.load_study(files("cosmopolis.assets") / "templates" / template)
            layout = tuple(map(objects.get, study.city.names, study.layouts[""], strict=True))
            view = make_view(SceneDescription(study.city, layout, study.shows_distal_cues(study.city)), *pose)
            images.append(display.render_image(view._replace(goal=goal)))
    Image.fromarray(np.hstack(np.pad(images, [(0, 0), (0, 0), (2, 2), (0, 0)], constant_values=255))).save(
        output_directory / "arenas.jpg", quality=85
    )


if __name__ == "__main__":
    output_directory, scale = Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 1.0
    output_directory.mkdir(parents=True, exist_ok=True)
    city = cosmopolis.load_study(files("cosmopolis.assets") / "templates" / "cosmopolis").city
    draw_street(city, output_directory, scale)
    draw_arenas(output_directory, scale)
    side, catalogue = round(120 * scale), read_catalogue()
    pictures = [*catalogue["posters"], *(f"pattern {number}" for number in range(1, 9))]
    objects = draw_catalogue(city, catalogue["objects"], (side, 2 * side), 16, 4.5)
    posters = draw_catalogue(city, pictures, (side, side), 11, 7.9)
    Image.fromarray(np.vstack([objects, posters])).save(output_directory / "landmarks.jpg", quality=82)
