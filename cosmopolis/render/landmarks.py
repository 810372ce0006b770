"""The landmarks of a scene and their shadows, merged into few draw calls."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from panda3d import core

from cosmopolis.render import posters
from cosmopolis.render.city_nodes import attach_tiles
from cosmopolis.render.mesh import BuildSteps, Mesh, TextureRegion, join_meshes, make_node
from cosmopolis.render.placement import Tile
from cosmopolis.render.solids import make_revolution
from cosmopolis.render.stands import RADIUS, build_pedestal, build_plinth
from cosmopolis.render.street_objects import OBJECTS
from cosmopolis.render.streets import compute_ground_heights, compute_tile_size, get_tile_origin
from cosmopolis.render.user_assets import is_model, load_model, load_picture
from cosmopolis.session.protocols import SceneDescription
from cosmopolis.world.landmarks import PATTERN_PREFIX, compute_landmark_position, compute_landmark_radius
from cosmopolis.world.pose import compute_bearing

_EYE_LEVEL = 1.9


@cache
def _build_shadow() -> Mesh:
    """Build a shadow, and a footing that reaches the road where a landmark overhangs the kerb."""
    shadow = make_revolution([(1.32 * RADIUS, 0.008), (0.85 * RADIUS, 0.008)], [(20, 20, 26, 0), (20, 20, 26, 170)])
    return make_revolution([(0.97 * RADIUS, -0.15), (0.97 * RADIUS, -0.01)], (110, 108, 104), 10) + shadow


@cache
def _build_object(name: str) -> Mesh:
    return OBJECTS[name]()


@lru_cache(maxsize=256)
def _build_catalogue_landmark(name: str, corner_bearing: int) -> Mesh:
    """Build a catalogue landmark. An object is rotated to a diagonal, so that no street views it edge-on."""
    return _build_object(name).rotate_z(corner_bearing + 45) if name in OBJECTS else posters.build_bundled_poster(name)


def _mount_model(name: str, files: Mapping[str, bytes], corner_bearing: int) -> tuple[Mesh, core.NodePath]:
    """Return a base that raises a user's model to eye level, and the model on it, facing the intersection."""
    model = load_model(name, files)
    base_height = _EYE_LEVEL - model.height / 2
    stand = build_pedestal(base_height) if base_height > 0.8 else build_plinth(base_height := 0.3)
    mount = core.NodePath(name)
    model.node.copy_to(mount).set_pos_hpr((0, 0, base_height), (-corner_bearing, 0, 0))
    return stand, mount


class PictureAtlas(NamedTuple):
    """The study's own images that are landmarks, and the region and the file content of each."""

    texture: core.Texture | None
    regions: dict[str, TextureRegion]
    contents: dict[str, bytes]


def pack_user_pictures(names: Collection[str | None], files: Mapping[str, bytes], atlas: PictureAtlas) -> PictureAtlas:
    """Return an atlas of the images among the landmarks `names`: `atlas` itself, if it holds them all."""
    contents = {name: files[name] for name in sorted(filter(None, files.keys() & names)) if not is_model(name)}
    if contents.items() <= atlas.contents.items():
        return atlas
    pictures = {name: load_picture(name, content) for name, content in contents.items()}
    return PictureAtlas(*posters.pack_pictures(pictures), contents)


def preload_landmarks(parent: core.NodePath, names: Collection[str], files: Mapping[str, bytes]) -> None:
    """Fill the caches of the objects and models among `names`, and put the models under `parent` for upload."""
    for name in names:
        if is_model(name):
            load_model(name, files).node.instance_to(parent)
        elif name in OBJECTS:
            _build_object(name)


def build_landmarks(root: core.NodePath, scene_description: SceneDescription, atlas: PictureAtlas) -> BuildSteps:
    city, size = scene_description.city, 2 * compute_tile_size(scene_description.city)
    tile_indices = ((city.site_xy - get_tile_origin(city)) // size).astype(int).tolist()
    sites: dict[Tile, list[tuple[int, str]]] = defaultdict(list)
    for index, name in enumerate(scene_description.landmarks):
        if name:
            sites[tuple(tile_indices[index])].append((index, name))
    tiles = {}
    for tile, tile_sites in sites.items():
        yield None
        tiles[tile] = root.attach_new_node("tile")
        yield from _build_tile(tiles[tile], scene_description, tile_sites, atlas)
    yield from attach_tiles(root, tiles, city.haze)


def _build_tile(
    tile: core.NodePath, scene_description: SceneDescription, sites: list[tuple[int, str]], atlas: PictureAtlas
) -> BuildSteps:
    city, scale = scene_description.city, compute_landmark_radius(scene_description.city) / RADIUS
    tile.set_scale(scale)
    meshes: dict[bool, list[Mesh]] = defaultdict(list)
    points = np.array([compute_landmark_position(city, *site) for site in sites])
    heights = compute_ground_heights(city, points).tolist()
    for (index, name), (x, y), z in zip(sites, points.tolist(), heights, strict=True):
        yield None
        east, north = city.site_centers[index]
        position, corner_bearing = (x / scale, y / scale, z / scale), round(compute_bearing(x - east, y - north))
        is_user_image = name in atlas.regions and name in scene_description.files
        if is_user_image:
            mesh = posters.build_poster(atlas.regions[name])
        elif is_model(name):
            mesh, model = _mount_model(name, scene_description.files, corner_bearing)
            model.reparent_to(tile)
            model.set_pos(position)
        elif name.startswith(PATTERN_PREFIX):
            mesh = posters.build_pattern(int(name.removeprefix(PATTERN_PREFIX)))
        else:
            mesh = _build_catalogue_landmark(name, corner_bearing)
        meshes[is_user_image].append((mesh + _build_shadow()).translate_by(*position))
    for is_user_image, parts in meshes.items():
        yield None
        texture = atlas.texture if is_user_image else posters.load_posters()
        node = make_node(join_meshes(parts), "landmarks", texture, lit=True)
        node.set_transparency(core.TransparencyAttrib.M_alpha)
        node.reparent_to(tile)
    yield tile
