"""Render the pictures of irregular towns: the old town, an arena and, from an OpenStreetMap extract, Helsinki.

Usage: python analysis/town_pictures.py docs/images [SCALE [HELSINKI_OSM_FILE]]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from cosmopolis.render.fonts import load_font
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.session.protocols import EYE_HEIGHT, SceneDescription, View
from cosmopolis.world.city import Area
from cosmopolis.world.explicit import build_explicit_city
from cosmopolis.world.landmarks import assign_landmarks
from cosmopolis.world.old_town import build_old_town
from cosmopolis.world.osm.town import import_town
from cosmopolis.world.pose import PlanarTransform, Pose

CREDIT = "© OpenStreetMap contributors"
HELSINKI_VIEWPOINT = (24.94773, 60.172138, 243)
"""The longitude, latitude and heading of the view of Helsinki."""


def make_view(city, x, y, heading, pitch=8, distal=False):
    scene_description = SceneDescription(city, assign_landmarks(city, [None], 0, {}, ())[0], distal)
    return View(scene_description, PlanarTransform(x, y, 0, heading), Pose.from_heading(0, 0, EYE_HEIGHT, 0, pitch))


def render_pair(views, scale):
    """Return two views side by side."""
    with Offscreen((round(800 * scale), round(520 * scale)), 80, sharp=scale >= 1) as display:
        left, right = map(display.render_image, views)
    return Image.fromarray(np.hstack([left, np.full_like(left[:, : round(6 * scale)], 255), right]))


def draw_old_town(scale):
    city = replace(build_old_town(0), haze=110.0)
    x, y = city.points[city.get_node_index("MARKET")]
    street = city.get_node_index("A2"), city.get_node_index("A3")
    return render_pair(
        [make_view(city, x - 8, y - 8, 24), make_view(city, *city.interpolate_street(*street, 8))], scale
    )


def draw_barrier_and_arena(scale):
    town = build_old_town(0)
    street = town.streets[0]
    arena = build_explicit_city(7, {"A": (-4, 4), "B": (5, 7)}, [], areas=(Area.from_circle("field", (0, 0), 14),))
    barrier_view = make_view(town.close_streets([street]), *town.interpolate_street(*street, 4))
    return render_pair([barrier_view, make_view(arena, 0, -8, 14, distal=True)], scale)


def draw_helsinki(path, scale):
    town = import_town(path)
    (x, y), heading = town.plane.project_points(np.array([HELSINKI_VIEWPOINT[:2]]))[0], HELSINKI_VIEWPOINT[2]
    cities = (replace(town.city, haze=200.0, buildings=buildings) for buildings in ("uniform", "footprints"))
    picture = render_pair([make_view(city, x, y, heading) for city in cities], scale)
    font = load_font(None, round(20 * scale))
    corner = picture.width - 12 * scale, picture.height - 10 * scale
    ImageDraw.Draw(picture).text(corner, CREDIT, "white", font, "rd", stroke_width=2, stroke_fill=(60, 60, 60))
    return picture


if __name__ == "__main__":
    output_directory, scale = Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 1.0
    output_directory.mkdir(parents=True, exist_ok=True)
    draw_old_town(scale).save(output_directory / "old_town.jpg", quality=88)
    draw_barrier_and_arena(scale).save(output_directory / "barrier_and_arena.jpg", quality=88)
    if sys.argv[3:]:
        draw_helsinki(Path(sys.argv[3]), scale).save(output_directory / "helsinki.jpg", quality=88)
