"""The study's `[landmarks]` table: where its fixed landmarks stand, and their labels."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath

from cosmopolis.errors import Problem, UserError, collect_errors, suggest
from cosmopolis.labels import normalize_label
from cosmopolis.study.assets import is_asset_path, normalize_landmark_name
from cosmopolis.study.settings import Landmarks
from cosmopolis.world.city import CLOSED, City, LandmarkSite
from cosmopolis.world.landmarks import PATTERN_PREFIX, list_catalogue_landmarks, make_corner_sites, make_street_sites


def _list_placements(landmarks: Landmarks) -> Iterator[tuple[str, list[str]]]:
    for key, entries in groupby(landmarks.list_placed(), itemgetter(0)):
        yield key, [normalize_landmark_name(name) for _, name in entries]


def _make_sites(city: City, key: str, landmark_count: int) -> list[LandmarkSite]:
    """Return the sites that `landmark_count` landmarks at the intersection or street `key` add to `city`."""
    nodes = [city.get_node_index(name) for name in key.split() or [key]]
    if len(nodes) == 1:
        return make_corner_sites(city, nodes[0], landmark_count)
    if len(nodes) > 2 or city.get_exit(*nodes) == CLOSED:
        raise UserError(f"'{key}' must be an intersection, or the two adjacent intersections at the ends of a street.")
    return make_street_sites(city, nodes[0], nodes[1], landmark_count)


def add_landmark_sites(city: City, landmarks: Landmarks, problems: list[Problem]) -> City:
    """Return `city` with a site for each placed landmark that is not the first of an intersection."""
    sites: list[LandmarkSite] = []
    for key, names in _list_placements(landmarks):
        with collect_errors(problems, "landmarks.place"):
            sites += _make_sites(city, key, len(names))
    return replace(city, landmark_sites=tuple(sites)) if sites else city


def index_placed_landmarks(city: City, landmarks: Landmarks) -> dict[int, str]:
    """Return the placed landmarks by their index in a layout. `city` is the result of `add_landmark_sites`."""
    placed, site_index = {}, city.node_count
    for key, names in _list_placements(landmarks):
        if len(key.split()) == 1:
            placed[city.get_node_index(key)] = names.pop(0)
        placed.update(enumerate(names, site_index))
        site_index += len(names)
    return placed


def get_landmark_label(landmarks: Landmarks, name: str) -> str:
    """Return the text that participants read for the landmark `name`. A file's default is its name without suffix."""
    labels = {normalize_label(normalize_landmark_name(key)): label for key, label in landmarks.labels.items()}
    return labels.get(
        normalize_label(name), PurePosixPath(name).stem.replace("_", " ") if is_asset_path(name) else name
    )


def find_label_problems(landmarks: Landmarks) -> Iterator[tuple[str, str]]:
    """Yield the key and the message of each label that names no landmark."""
    for key in landmarks.labels:
        name = normalize_landmark_name(key)
        if not (is_asset_path(name) or name.startswith(PATTERN_PREFIX) or name in list_catalogue_landmarks()):
            hint = suggest(name, list_catalogue_landmarks())
            yield "landmarks.labels", f"each key must be a landmark's name or file, got '{key}'. {hint}"
