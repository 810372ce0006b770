"""Test on rendered pixels that what bounds a walk can be seen, in towns and arenas of any shape."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.sky import HAZE
from cosmopolis.world.city import Footprint
from cosmopolis.world.pose import rotate_vector
from cosmopolis.world.street_map import build_city
from tests.cities import load_city_text, make_random_town, make_reference_town
from tests.pictures import count_drawn, find_differing_pixels, make_grid_city, make_scene_description, make_view

SIZE, FOCAL_LENGTH = 96, 48
ARENA = 'style = "{}"\n[areas.pool]\ncenter = [0, 0]\nradius = 6'
STREET = 'street_width = 8\nhaze = 300\nstreets = ["A B"]\n[intersections]\nA = [0, 0]\nB = [0, 60]'


@pytest.fixture(scope="module")
def display():
    with Offscreen((SIZE, SIZE), 90) as display:
        yield display


def render_city(display, city, *pose):
    return display.render_image(make_view(make_scene_description(city), *pose))


def make_footprint_street(*footprints):
    return replace(load_city_text(STREET), buildings="footprints", footprints=footprints)


def make_box_footprint(west, south, east, north, height):
    return Footprint(tuple(shapely.box(west, south, east, north).exterior.coords), (), height)


@pytest.mark.parametrize("style", ["town", "maze"])
def test_the_sky_never_shows_below_the_horizon(display, style):
    for city in (make_reference_town(), make_random_town(1, size=3)):
        scene_description = make_scene_description(replace(city, haze=500.0, style=style))
        for index, (x, y) in enumerate(city.points):
            pixels = display.render_image(make_view(scene_description, x + 0.3, y - 0.2, 70 * index))
            assert find_differing_pixels(pixels[SIZE // 2 + 1 :], HAZE, tolerance=0).all()
            assert count_drawn(display)[0] <= 30


def test_a_rotated_and_shifted_town_has_the_same_facades(display):
    city, moved_city = make_random_town(2, size=3), make_random_town(2, 90, (700, -300), size=3)
    for street in city.streets[:4]:
        first, second = (
            render_city(display, town, *town.interpolate_street(*street, 9), 25) for town in (city, moved_city)
        )
        assert first.std() > 20
        assert find_differing_pixels(first[: 2 * SIZE // 3], second[: 2 * SIZE // 3]).mean() < 0.01


@pytest.mark.parametrize("style", ["town", "maze"])
def test_a_round_arena_looks_the_same_in_every_direction(display, style):
    city = load_city_text(ARENA.format(style))
    pictures = [
        render_city(display, city, *rotate_vector(0, 1, heading), heading) for heading in (0, 15, 45, 123.75, 300)
    ]
    # The wall is 5 m away, so its foot is 48 × 1.65 / 5 = 15.8 pixels below the horizon.
    wall_and_sky, floor = np.s_[: SIZE // 2 + 15], np.s_[SIZE // 2 + 28 :]
    for picture in pictures[1:]:
        assert find_differing_pixels(picture[wall_and_sky], pictures[0][wall_and_sky], tolerance=6).mean() < 0.002
        assert picture[floor].mean(axis=(0, 1)) == pytest.approx(pictures[0][floor].mean(axis=(0, 1)), abs=2)
        assert picture[floor][..., 1].std() > 3, "the floor needs texture for optic flow"


def test_a_closed_street_shows_a_barrier_and_leaves_the_houses_unchanged(display):
    city = make_grid_city(3)
    closed_city = city.close_streets([(city.get_node_index("B2"), city.get_node_index("B3"))])
    changed = find_differing_pixels(
        *(render_city(display, town, 18, 15.5) for town in (city, closed_city)), tolerance=0
    )
    rows, columns = np.nonzero(changed)
    # The barrier is 6 m ahead, 7 m wide and 2.6 m high, and the eye is at 1.65 m.
    assert (columns.min(), columns.max()) == pytest.approx((48 - 28, 47 + 28), abs=1)
    assert (rows.min(), rows.max()) == pytest.approx((48 - 7.6, 47 + 13.2), abs=1.5)
    assert changed[42:58, 22:74].mean() > 0.98


def test_without_barriers_a_closed_street_is_built_over(display):
    closed_city = make_grid_city(3).close_streets([(4, 7)])
    view, reference = (
        make_view(make_scene_description(city, barriers=False), 18, 15.5)
        for city in (closed_city, build_city(7, [0, 18, 36], [0, 18, 36], "+-+-+\n|   |\n+-+-+\n| | |\n+-+-+"))
    )
    assert np.array_equal(display.render_image(view), display.render_image(reference))


@pytest.mark.parametrize("height", [6.0, 19.0])
def test_a_footprint_has_its_own_outline_and_height(display, height):
    distant_house = make_box_footprint(200, 0, 210, 10, 19.0)
    with_house, without_house = (
        render_city(display, make_footprint_street(distant_house, *houses), 0, 30, 90)
        for houses in ([make_box_footprint(30, 25, 40, 45, height)], [])
    )
    changed = find_differing_pixels(with_house, without_house, tolerance=6)
    columns = np.flatnonzero(changed[SIZE // 2 - 5])
    assert (columns.min(), columns.max()) == pytest.approx((48 - 24, 47 + 8), abs=1)
    eaves_row = SIZE / 2 - FOCAL_LENGTH * (height - 1.65) / 30
    assert eaves_row - 6 < np.flatnonzero(changed.any(axis=1)).min() <= eaves_row


def test_a_hedge_bounds_a_street_and_its_dead_end_where_no_footprint_does(display):
    city = make_footprint_street(make_box_footprint(3, 20, 15, 40, 9.0))

    def shows_hedge(x, y, heading):
        """Test the colour at a height of 0.8 m, 2 m ahead. A lawn is brighter, with a green value of 140."""
        red, green, _ = render_city(display, city, x, y, heading)[66:71, 40:56].mean(axis=(0, 1))
        return 1.25 * red < green < 120

    assert shows_hedge(2, 10, 90) and shows_hedge(-2, 30, 270) and shows_hedge(0, 62, 0)
    assert not shows_hedge(2, 30, 90)
