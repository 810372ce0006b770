"""A lab's own glTF scene, which replaces the generated houses and ground."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from panda3d import core

from cosmopolis.errors import UserError
from cosmopolis.render.mesh import NORMAL, POINT, make_node, make_quads
from cosmopolis.render.user_assets import read_model_meshes, resize_texture
from cosmopolis.world.city import City

MAX_SCENE_TRIANGLES = 1_000_000
_MAX_TEXTURE_SIZE = 4096
_LIGHT_DIRECTION = (0.33, 0.18, 0.93)


def load_user_scene(name: str, files: Mapping[str, bytes]) -> core.NodePath:
    """Return the scene in its own coordinates, or raise UserError. The node is cached, so instance it."""
    return _load_user_scene(name, tuple(files.items()))


@lru_cache(maxsize=1)
def _load_user_scene(name: str, files: tuple[tuple[str, bytes], ...]) -> core.NodePath:
    meshes = read_model_meshes(name, dict(files), MAX_SCENE_TRIANGLES)
    if not meshes or not all(np.isfinite(mesh.corners[..., POINT]).all() for mesh in meshes.values()):
        raise UserError(f"{name} has no surfaces to show. Export it with at least one triangle mesh.")
    root = core.NodePath(name)
    for texture, mesh in meshes.items():
        if texture:
            make_node(mesh, name, resize_texture(texture, _MAX_TEXTURE_SIZE)).reparent_to(root)
        else:  # Faces of one flat colour would be indistinguishable without shading.
            cosines = np.abs(make_quads(mesh.corners[..., POINT]).corners[..., NORMAL] @ _LIGHT_DIRECTION)
            make_node(mesh.scale_brightness(0.55 + 0.45 * np.sqrt(cosines)), name).reparent_to(root)
    root.set_transparency(core.TransparencyAttrib.M_binary)
    root.set_two_sided(True)
    return root


def validate_user_scene(city: City, name: str, files: Mapping[str, bytes]) -> None:
    """Raise UserError if the scene cannot be read, or if it leaves out an intersection, as with wrong units or axes."""
    low, high = (np.array(corner)[:2] for corner in load_user_scene(name, files).get_tight_bounds())
    is_outside = ((city.xy < low - 1e-3) | (city.xy > high + 1e-3)).any(axis=1)
    if is_outside.any():
        node = int(is_outside.argmax())
        x, y = city.points[node]
        raise UserError(
            f"{name} spans x = {low[0]:g} to {high[0]:g} m and y = {low[1]:g} to {high[1]:g} m, which leaves out "
            f"{city.names[node]} at [{x:g}, {y:g}]. Export it in metres, with glTF's +X east, +Y up and -Z north."
        )
