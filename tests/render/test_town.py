"""Test on rendered pixels that the town is a controlled stimulus."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given, settings

from cosmopolis.errors import UserError
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.sky import HAZE
from cosmopolis.session.protocols import SceneDescription
from cosmopolis.study.loading import load_study
from cosmopolis.world.distal import compute_distal_landmarks
from cosmopolis.world.landmarks import assign_landmarks
from cosmopolis.world.pose import PlanarTransform
from cosmopolis.world.street_map import build_city
from tests.cities import generate_cities
from tests.pictures import (
    count_drawn,
    count_uploaded,
    find_differing_pixels,
    make_grid_city,
    make_scene_description,
    make_view,
)

TEMPLATES = files("cosmopolis.assets") / "templates"


@pytest.fixture(scope="module")
def display():
    with Offscreen((192, 144), 100) as display:
        yield display


@pytest.mark.parametrize(("turn", "pitch"), [(0, 0), (38, 25), (10, -60)])
def test_without_landmarks_every_inner_intersection_and_heading_looks_the_same(display, turn, pitch):
    scene_description = make_scene_description(make_grid_city(13))
    reference = display.render_image(make_view(scene_description, 108, 108, turn, pitch))
    assert reference.std() > 20
    # Two blocks further on, even the rounding is the same.
    assert np.array_equal(display.render_image(make_view(scene_description, 72, 144, turn, pitch)), reference)
    # The outer wall is 75.5 m from the outermost of these, and the haze is 70 m.
    for x, y in [(72, 72), (72, 144), (90, 126), (108, 108), (126, 72), (144, 144)]:
        for heading in (0, 90, 180, 270):
            assert (
                find_differing_pixels(
                    display.render_image(make_view(scene_description, x, y, heading + turn, pitch)), reference
                ).mean()
                < 0.002
            )


def test_the_edge_shows_only_within_the_haze_distance(display):
    scene_description = make_scene_description(make_grid_city(13))
    reference = display.render_image(make_view(scene_description, 108, 108))
    assert find_differing_pixels(display.render_image(make_view(scene_description, 108, 180)), reference).mean() > 0.005
    assert not find_differing_pixels(
        display.render_image(make_view(scene_description, 108, 144)), reference, tolerance=40
    ).any()


def test_turning_the_head_does_not_thin_the_haze(display):
    """With fog by depth, a wall at 75 m would be at a depth of 53 m when seen 45° to the side."""
    scene_description = make_scene_description(make_grid_city(13))
    assert not find_differing_pixels(
        *(display.render_image(make_view(scene_description, 108, y, 45))[40:80, :30] for y in (108, 144)), tolerance=40
    ).any()


def test_seed_changes_the_appearance(display):
    first, second = (
        display.render_image(make_view(make_scene_description(make_grid_city(3, seed=seed)), 18, 9)) for seed in (0, 1)
    )
    assert find_differing_pixels(first, second).mean() > 0.1


@settings(max_examples=12)
@given(generate_cities(largest=4))
def test_any_city_has_no_gaps_in_its_ground_or_walls(display, city):
    """Through a gap, one would see the sky's colour below the horizon."""
    for style in ("town", "maze"):
        scene_description = make_scene_description(replace(city, haze=500.0, style=style))
        for index, (x, y) in enumerate(city.points[:6]):
            below = display.render_image(make_view(scene_description, x + 0.3, y - 0.2, 70 * index))[74:]
            assert find_differing_pixels(below, HAZE, tolerance=0).all()


def test_a_block_thinner_than_a_roof_shows_nothing_of_its_other_side(display):
    def render_side_street(thickness):
        city = build_city(7, [0, 7 + thickness], [0, 18], "+-+\n| |\n+ +")
        return display.render_image(make_view(make_scene_description(city), -2, 6, 90, 10))[40:, 60:130]

    assert find_differing_pixels(render_side_street(0.1), render_side_street(11), tolerance=60).mean() < 0.02


def test_a_closed_corridor_looks_like_any_other_wall(display):
    city = make_grid_city(3, 3, 2, style="maze")
    closed = city.close_streets([(city.get_node_index("B2"), city.get_node_index("B3"))])
    barrier, outer_wall = (
        display.render_image(make_view(make_scene_description(closed), 3, y))[75:, 40:150] for y in (2.4, 5.4)
    )
    open_corridor = display.render_image(make_view(make_scene_description(city), 3, 2.4))[75:, 40:150]
    assert not find_differing_pixels(barrier[:40], outer_wall[:40]).any()
    assert find_differing_pixels(barrier, open_corridor).mean() > 0.1


def test_distal_cues_differ_by_heading_and_not_by_position(display):
    city = make_grid_city(13)
    plain, cued = make_scene_description(city), make_scene_description(city, distal=True)
    reference = display.render_image(make_view(plain, 108, 108))
    pictures = [display.render_image(make_view(cued, 108, 108, heading)) for heading in (0, 90, 180, 270)]
    for index, picture in enumerate(pictures):
        assert min(find_differing_pixels(picture, other).sum() for other in [reference, *pictures[:index]]) > 50
        assert find_differing_pixels(picture, display.render_image(make_view(cued, 72, 144, 90 * index))).mean() < 0.002


def test_maze_columns_are_visible_above_the_walls_in_flat_colours(display):
    city = load_study(TEMPLATES / "maze").city
    x, y = city.points[0]
    for column in compute_distal_landmarks(city):
        heading = np.degrees(np.arctan2(column.x - x, column.y - y))
        for distal in (True, False):
            picture = display.render_image(make_view(make_scene_description(city, distal=distal), x, y, heading))
            assert (~find_differing_pixels(picture[:72, 96], column.colour, tolerance=0)).any() == distal


def test_the_software_renderer_shows_the_same_town(display):
    view = make_view(make_scene_description(make_grid_city(13), {"G7": "apple", "G8": "phone box"}), 108, 98)
    with Offscreen((192, 144), 100, backends=["software"]) as software:
        assert software.graphics.backend == "software"
        pictures = [
            renderer.render_image(view).reshape(18, 8, 24, 8, 3).mean(axis=(1, 3)) for renderer in (software, display)
        ]
    assert np.abs(np.subtract(*pictures)).mean() < 6


@pytest.mark.parametrize("template", ["cosmopolis", "equapolis"])
def test_a_walk_stays_within_the_budget_and_uploads_nothing(template):
    city = load_study(TEMPLATES / template).city
    scene_description = SceneDescription(city, assign_landmarks(city, [None], 0, {}, ())[0], distal=True)
    centre, rng = city.xy.mean(axis=0), np.random.default_rng(0)
    with Offscreen((16, 16), 110) as display:
        display.render_image(make_view(scene_description, 0, 0, fade=1.0))
        uploaded = count_uploaded(display)
        for x, y in centre + rng.uniform(-54, 54, (25, 2)):
            guides = {"arrow": PlanarTransform(x, y + 3), "goal": (x + 3, y), "crosshair": True}
            display.show_view(
                make_view(scene_description, x, y, rng.uniform(0, 360), fade=rng.random(), vignette=0.5, **guides)
            )
            calls, triangles = count_drawn(display)
            assert 5 < calls <= 30 and 5_000 < triangles <= 150_000
        assert count_uploaded(display) == uploaded


def test_previous_stages_are_released_from_the_gpu(display):
    upload_counts = []
    for number in range(6):
        for _ in range(2):
            display.render_image(
                make_view(make_scene_description(make_grid_city(3), {"B2": f"pattern {number + 1}"}), 18, 9)
            )
        upload_counts.append(count_uploaded(display))
    assert upload_counts[1] == upload_counts[-1]


def test_a_city_in_millimetres_is_refused_at_once(display):
    with pytest.raises(UserError, match=r"1,080 km of street.*in metres"):
        display.show_view(make_view(make_scene_description(make_grid_city(6, 18_000)), 0, 0))
