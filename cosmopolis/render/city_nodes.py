"""Convert a city's chunks to Panda3D nodes, of which only those within the haze distance are drawn."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from weakref import WeakKeyDictionary

from panda3d import core

from cosmopolis.errors import UserError
from cosmopolis.render.facade_textures import paint_facade_atlas
from cosmopolis.render.ground import Surface, paint_ground
from cosmopolis.render.mesh import BuildSteps, make_node, make_texture, sort_front_to_back
from cosmopolis.render.placement import Tile
from cosmopolis.render.streets import MeshChunk, find_size_problems, get_tile_origin, plan_barriers, plan_streets
from cosmopolis.render.user_scene import load_user_scene
from cosmopolis.session.protocols import SceneDescription
from cosmopolis.world.city import City

OPAQUE_BIN, GROUND_BIN = "front to back", "open ground"
"""Panda3D's default bin for opaque geometry sorts by render state. These sort by distance, and precede it."""

_street_nodes: WeakKeyDictionary[City, core.NodePath] = WeakKeyDictionary()
"""The streets of each city that has been built and is still referenced, as a sitting's trials do."""


def register_cull_bins() -> None:
    manager = core.CullBinManager.get_global_ptr()
    for name, sort in ((OPAQUE_BIN, 15), (GROUND_BIN, 16)):
        if manager.find_bin(name) < 0:
            manager.add_bin(name, manager.BT_front_to_back, sort)


def attach_tiles(parent: core.NodePath, tiles: dict[Tile, core.NodePath], haze: float) -> BuildSteps:
    """Attach `tiles` to `parent` so that each is drawn only when part of it is within the distance `haze`."""
    tile_groups: dict[Tile, core.NodePath] = defaultdict(lambda: parent.attach_new_node("tile group"))
    for (column, row), tile in tiles.items():
        _attach_with_distance_limit(tile_groups[column // 6, row // 6], tile, haze)
        yield None
    for tile_group in tile_groups.values():
        _attach_with_distance_limit(parent, tile_group, haze)


def _attach_with_distance_limit(parent: core.NodePath, node: core.NodePath, distance: float) -> None:
    node.node().bounds_type = core.BoundingVolume.BT_box
    bounds = node.get_bounds()
    radius = (bounds.get_max() - bounds.get_min()).length() / 2
    switch = core.LODNode("within haze")
    switch.center = bounds.get_approx_center()
    switch.add_switch(distance + radius, 0)
    switch.bounds_type = core.BoundingVolume.BT_box
    node.reparent_to(parent.attach_new_node(switch))


@lru_cache(maxsize=2)
def _load_atlas(seed: int) -> core.Texture:
    return make_texture(paint_facade_atlas(seed))


@lru_cache(maxsize=3)
def _load_ground_texture(surface: Surface) -> core.Texture:
    texture = make_texture(paint_ground(surface))
    texture.wrap_v = core.SamplerState.WM_repeat
    return texture


def _convert_chunks(root: core.NodePath, city: City, chunks: Iterable[MeshChunk]) -> BuildSteps:
    west, south = get_tile_origin(city).tolist()
    layers: dict[str, dict[Tile, core.NodePath]] = defaultdict(dict)
    for chunk in chunks:
        yield None
        texture = _load_atlas(city.seed) if chunk.texture == "atlas" else _load_ground_texture(chunk.texture)
        mesh = chunk.build_mesh()
        yield None
        mesh = sort_front_to_back(mesh)
        yield None
        node = make_node(mesh, chunk.texture, texture)
        node.set_bin(OPAQUE_BIN if chunk.texture == "atlas" else GROUND_BIN, 0)
        for column, row in chunk.tiles:
            tile = layers[chunk.texture][column, row] = node.copy_to(root)
            tile.set_pos(west + column * chunk.tile_size, south + row * chunk.tile_size, 0)
        yield tile
    for tiles in layers.values():
        yield from attach_tiles(root, tiles, city.haze)


def _find_streets_with_longer_haze(city: City) -> core.NodePath | None:
    """Return the streets of a built city that differs only by a longer haze distance. They cover the shorter one."""
    for other, node in _street_nodes.items():
        if other.haze > city.haze and other.points == city.points and replace(other, haze=city.haze) == city:
            return node
    return None


def _build_streets(parent: core.NodePath, city: City) -> BuildSteps:
    if (node := _street_nodes.get(city) or _find_streets_with_longer_haze(city)) is not None:
        yield node.instance_to(parent)
        return
    if problems := find_size_problems(city):
        raise UserError(*(message for _, message in problems))
    root = parent.attach_new_node("streets")
    yield from _convert_chunks(root, city, plan_streets(city))
    _street_nodes[city] = core.NodePath(root.node())


def build_city_nodes(parent: core.NodePath, scene_description: SceneDescription) -> BuildSteps:
    """Build the city without landmarks under `parent`.

    A closed corridor of a maze is walled up. A town stays as it is, with barriers across its closed streets.
    """
    city = scene_description.city
    has_barriers = city.original and (city.scene or (city.style == "town" and scene_description.barriers))
    if city.scene:
        yield load_user_scene(city.scene, scene_description.files).instance_to(parent)
    else:
        yield from _build_streets(parent, city.open_graph if has_barriers else city)
    if has_barriers:
        yield from _convert_chunks(parent.attach_new_node("barriers"), city, plan_barriers(city))
