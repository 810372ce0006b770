from importlib.resources import files
from itertools import combinations

import numpy as np
import pytest

from cosmopolis.render.mesh import POINT
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.posters import build_bundled_poster, choose_symbols
from cosmopolis.render.stands import RADIUS
from cosmopolis.render.street_objects import OBJECTS
from cosmopolis.session.protocols import SceneDescription
from cosmopolis.study.loading import load_study
from cosmopolis.world.landmarks import compute_landmark_position, list_catalogue_landmarks, read_catalogue
from cosmopolis.world.pose import compute_bearing, rotate_vector
from tests.pictures import find_differing_pixels, make_grid_city, make_scene_description, make_view


@pytest.fixture(scope="module")
def display():
    """Yield a narrow-angle display with 4 pixels per degree, fewer than any headset has."""
    with Offscreen((48, 96), 12, samples=0) as display:
        yield display


def make_landmark_view(scene_description, intersection, name, x, y):
    east, north = compute_landmark_position(scene_description.city, intersection, name)
    return make_view(scene_description, x, y, compute_bearing(east - x, north - y), 2)


def find_closest(pictures, labels):
    """Return the smallest number of differing greyscale pixels between images with different labels, and the labels."""
    grey = (np.array(pictures) @ (0.299, 0.587, 0.114)).astype(np.int16).reshape(len(pictures), -1)
    counts = np.array([(np.abs(grey - image) > 25).sum(axis=1) for image in grey])
    counts[np.equal.outer(labels, labels)] = grey.size
    first, second = np.unravel_index(counts.argmin(), counts.shape)
    return counts.min(), labels[first], labels[second]


def test_every_approach_in_the_bundled_city_shows_its_landmark_and_no_two_look_alike(display):
    study = load_study(files("cosmopolis.assets") / "templates" / "cosmopolis")
    city, layout = study.city, study.layouts[""]
    scene_description, bare = SceneDescription(city, layout), make_scene_description(city)
    approaches = [ends for street in city.streets for ends in (street, street[::-1])]
    # From the middle of the street, just after leaving the last intersection.
    views = [
        make_landmark_view(
            scene_description,
            target_node,
            layout[target_node],
            *(0.75 * city.xy[source_node] + 0.25 * city.xy[target_node]),
        )
        for source_node, target_node in approaches
    ]
    pictures = [display.render_image(view) for view in views]
    masks = [
        find_differing_pixels(picture, display.render_image(view._replace(scene_description=bare)))
        for picture, view in zip(pictures, views, strict=True)
    ]
    assert min(mask[:, 12:36].sum() for mask in masks) > 200
    masked_pictures = [picture * mask[..., None] for picture, mask in zip(pictures, masks, strict=True)]
    assert find_closest(masked_pictures, [layout[target_node] for _, target_node in approaches])[0] > 40


def test_all_landmarks_differ_without_colour(display):
    """Each landmark is viewed from the same position against the same buildings."""
    city, names, pictures = (
        make_grid_city(3, haze=30),
        [*list_catalogue_landmarks(), *(f"pattern {n}" for n in range(1, 21))],
        [],
    )
    for name in names:
        corner = compute_bearing(*np.subtract(compute_landmark_position(city, 4, name), 18))
        x, y = np.add(rotate_vector(0, -9, corner - 45), 18)
        pictures.append(
            display.render_image(make_landmark_view(make_scene_description(city, {"B2": name}), 4, name, x, y))
        )
    count, *pair = find_closest(pictures, names)
    assert count > 60, pair


def test_catalogue_lists_the_objects_that_can_be_drawn():
    assert list(OBJECTS) == read_catalogue()["objects"]
    assert len(set(list_catalogue_landmarks())) == 160


@pytest.mark.parametrize("name", [*OBJECTS, "apple"])
def test_a_landmark_fills_its_collider_and_leaves_room_for_a_head(name):
    points = (OBJECTS[name]() if name in OBJECTS else build_bundled_poster(name)).corners[..., POINT].reshape(-1, 3)
    radii = np.hypot(points[:, 0], points[:, 1])
    assert radii[points[:, 2] < 0.6].max() == pytest.approx(RADIUS, abs=0.03)
    assert radii[points[:, 2] < 1.9].max() < RADIUS + 0.1
    assert np.abs(points[:, :2]).max() < 1.5 * RADIUS + 0.01, "it would reach into a wall"


def test_patterns_are_unique_and_differ_in_two_symbols_within_a_city():
    symbols = [choose_symbols(number) for number in range(1, 100_000)]
    assert len(set(symbols)) == len(symbols)
    for positions in combinations(range(4), 3):
        assert len({tuple(pattern[position] for position in positions) for pattern in symbols[:5831]}) == 5831


def test_shadow_is_removed_with_its_landmark():
    city = make_grid_city(3)
    x, y = compute_landmark_position(city, 4, "clock")
    with Offscreen((128, 128), 70) as display:
        before, with_landmark, after = (
            display.render_image(make_view(make_scene_description(city, landmarks), x + 0.7, y, 0, -90))
            for landmarks in (None, {"B2": "clock"}, None)
        )
    assert with_landmark[64, 64].sum() < 0.85 * before[64, 64].sum()
    assert np.array_equal(before, after)
