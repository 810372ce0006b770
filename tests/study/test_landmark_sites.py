from math import dist

import pytest

from cosmopolis.errors import UserError
from cosmopolis.recording.city_json import decode_city, encode_city
from cosmopolis.study.landmarks import get_landmark_label
from cosmopolis.study.loading import load_study
from cosmopolis.world.landmarks import compute_landmark_position, list_route_sites
from cosmopolis.world.walls import Walls

CITY = "street_width = 7\ncolumns = [0, 30, 60]\nrows = [0, 30, 60]\n"
PLACED = """
[landmarks.place]
B2 = ["clock", "tree", "well"]
"A2 B2" = "fountain"
"C2 B2" = ["owl", "duck"]
"""


def load_landmarks(directory, text):
    (directory / "city.toml").write_text(CITY)
    (directory / "study.toml").write_text(f'[routes]\neast = "A2 C2"\n{text}')
    return load_study(directory)


def test_listed_landmarks_take_the_corners_clockwise_and_street_landmarks_the_right_side(tmp_path):
    study = load_landmarks(tmp_path, PLACED)
    city, layout = study.city, study.layouts["east"]
    positions = {name: compute_landmark_position(city, index, name) for index, name in enumerate(layout)}
    # Half the width less 1.5 radii of 0.65 m is 2.525 m. The 23 m between two junctions are divided in three.
    expected = {
        "clock": (32.525, 32.525),
        "tree": (32.525, 27.475),
        "well": (27.475, 27.475),
        "fountain": (15, 27.475),
        "owl": (56.5 - 23 / 3, 32.525),
        "duck": (33.5 + 23 / 3, 32.525),
    }
    assert all(dist(positions[name], position) < 1e-5 for name, position in expected.items())
    assert layout[city.get_node_index("B2")] == "clock" and len(set(layout)) == len(layout) == 14
    assert all(Walls(city, layout).compute_clearance(*position, 0.4) == 0 for position in expected.values())
    passed = [layout[index] for index in list_route_sites(city, study.routes["east"])]
    assert passed[1:-1] == ["fountain", "clock", "tree", "well", "duck", "owl"]
    assert decode_city(encode_city(city)) == city


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('place.B2 = ["clock", "tree", "well", "owl", "duck"]', "B2 has room for 4 landmarks"),
        ('place."A1 C1" = "clock"', "two adjacent intersections"),
        ('place."A1 Z9" = "clock"', "no intersection 'Z9'"),
        (f'place."A1 B1" = {["clock"] * 11}', "room for 10 landmarks"),
        ('place.B2 = ["clock", "tre"]', "Did you mean 'tree'"),
        ("place.B2 = []", "landmarks.place.B2"),
        ('labels.clok = "Uhr"', "Did you mean 'clock'"),
    ],
)
def test_invalid_landmark_is_reported(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load_landmarks(tmp_path, f"[landmarks]\n{text}")


def test_label_is_the_replacement_or_the_name_without_its_suffix(tmp_path):
    landmarks = load_landmarks(tmp_path, '[landmarks.labels]\n"Phone Box" = "Telefonzelle"').settings.landmarks
    labels = [get_landmark_label(landmarks, name) for name in ("phone box", "clock", "photos/town_hall.JPG")]
    assert labels == ["Telefonzelle", "clock", "town hall"]
