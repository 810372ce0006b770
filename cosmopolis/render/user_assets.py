"""Load a study's images and glTF models from bytes, and fit them to a landmark's footprint."""

import json
import warnings
from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping
from contextlib import redirect_stdout
from functools import lru_cache
from io import BytesIO, StringIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
from panda3d import core
from PIL import Image, ImageOps

from cosmopolis.errors import UserError
from cosmopolis.render.graphics import configure_panda3d
from cosmopolis.render.mesh import COLOUR, NORMAL, POINT, WHITE, Mesh, join_meshes, make_node, make_texture
from cosmopolis.render.stands import RADIUS
from cosmopolis.study.assets import MODEL_SUFFIXES

MAX_PIXELS = 80_000_000
MAX_TRIANGLES = 200_000
_MAX_TEXTURE_SIZE, _MAX_HEIGHT = 1024, 3.5
_COMPONENTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_COMPONENT_BYTES = {5120: 1, 5121: 1, 5122: 2, 5123: 2, 5125: 4, 5126: 4}
_UNSUPPORTED_EXTENSIONS = (
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_texture_basisu",
    "EXT_texture_webp",
)


class LandmarkModel(NamedTuple):
    """A model whose base is at the origin, scaled to fit a landmark's footprint. `height` is in metres."""

    node: core.NodePath
    height: float


def is_model(name: str) -> bool:
    return name.lower().endswith(MODEL_SUFFIXES)


@lru_cache(maxsize=256)
def load_picture(name: str, content: bytes) -> Image.Image:
    """Decode a PNG or JPEG image, apply its EXIF orientation, and composite it on white."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(BytesIO(content), formats=("PNG", "JPEG"))
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft("RGB", (_MAX_TEXTURE_SIZE, _MAX_TEXTURE_SIZE))
            upright = ImageOps.exif_transpose(image)
    except Image.DecompressionBombError:
        raise UserError(f"{name} has more than {MAX_PIXELS // 10**6} million pixels. Make it smaller.") from None
    except OSError, SyntaxError, ValueError:
        raise UserError(f"{name} is damaged, or is not a PNG or JPEG picture. Save it again as one of those.") from None
    if upright.mode == "I;16":  # Pillow would clip 16-bit values instead of scaling them
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    picture = upright.convert("RGBA")
    picture.thumbnail((_MAX_TEXTURE_SIZE, _MAX_TEXTURE_SIZE))
    return Image.alpha_composite(Image.new("RGBA", picture.size, WHITE), picture).convert("RGB")


def load_model(name: str, files: Mapping[str, bytes]) -> LandmarkModel:
    return _load_model(name, tuple(files.items()))


@lru_cache(maxsize=256)
def _load_model(name: str, files: tuple[tuple[str, bytes], ...]) -> LandmarkModel:
    parts = read_model_meshes(name, dict(files), MAX_TRIANGLES)
    points = join_meshes(parts.values()).corners[..., POINT].reshape(-1, 3) if parts else np.zeros((1, 3))
    low, high = points.min(axis=0), points.max(axis=0)
    centre = (low + high)[:2] / 2
    size = max(np.hypot(*(points[:, :2] - centre).T).max() / RADIUS, (high[2] - low[2]) / _MAX_HEIGHT)
    if not 0 < size < np.inf:
        raise UserError(f"{name} has no surfaces to show. Export it with at least one triangle mesh.")
    node = core.NodePath(name)
    for texture, mesh in parts.items():
        fitted = mesh.translate_by(-centre[0], -centre[1], -low[2]).scale_by(*(1 / size,) * 3)
        make_node(fitted, name, texture and resize_texture(texture), lit=True).reparent_to(node)
    node.set_transparency(core.TransparencyAttrib.M_binary)
    node.set_two_sided(True)
    return LandmarkModel(node, float((high[2] - low[2]) / size))


def read_model_meshes(name: str, files: Mapping[str, bytes], max_triangles: int) -> dict[core.Texture | None, Mesh]:
    """Return the triangles of the glTF file `name` as one mesh for each texture, or raise UserError."""
    configure_panda3d()
    try:
        return _extract_meshes(_read_gltf(name, files), max_triangles)
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    except Exception as error:  # The loader does not validate, so a damaged file can raise any exception.
        raise UserError(f"{name} is damaged, or is not a glTF 2.0 model ({error}). Export it again.") from None


def _read_gltf(name: str, files: Mapping[str, bytes]) -> core.NodePath:
    """Load a model from one temporary file with all resources embedded, so that no other file is read from disk."""
    import gltf

    content = files[name]
    is_binary = content.startswith(b"glTF")
    document = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")] if is_binary else content)
    if unsupported := [
        extension for extension in document.get("extensionsRequired", ()) if extension in _UNSUPPORTED_EXTENSIONS
    ]:
        raise UserError(f"it needs {unsupported[0]}. Export it without compression, and with PNG or JPEG textures.")
    if is_binary and len(content) < int.from_bytes(content[8:12], "little"):
        raise ValueError("the file is truncated")
    _check_extents(document)
    for resource in (*document.get("buffers", ()), *document.get("images", ())):
        if not resource.get("uri", "data:").startswith("data:"):
            path = (PurePosixPath(name).parent / unquote(resource["uri"])).as_posix()
            if is_binary or path not in files:
                raise UserError(
                    f"it refers to another file, '{resource['uri']}'. Export it as one .glb file with all "
                    "resources embedded."
                )
            if len(files[path]) < resource.get("byteLength", 0):
                raise ValueError(f"{resource['uri']} is truncated")
            if "byteLength" not in resource:
                load_picture(path, files[path])
            media_type = (
                "application/octet-stream" if "byteLength" in resource else f"image/{Path(path).suffix[1:].lower()}"
            )
            resource["uri"] = f"data:{media_type};base64,{b64encode(files[path]).decode()}"
    with TemporaryDirectory() as directory, redirect_stdout(StringIO()):
        embedded_path = Path(directory) / "model"
        embedded_path.write_bytes(content if is_binary else json.dumps(document).encode())
        settings = gltf.GltfSettings(no_srgb=True, legacy_materials=True, skip_animations=True)
        return core.NodePath(gltf.load_model(str(embedded_path), settings))


def _check_extents(document: dict[str, Any]) -> None:
    """Check that each accessor lies within its buffer. The loader would crash the process by reading past the end."""
    for accessor in document.get("accessors", ()):
        if "bufferView" in accessor:
            view = document["bufferViews"][accessor["bufferView"]]
            size = _COMPONENTS[accessor["type"]] * _COMPONENT_BYTES[accessor["componentType"]]
            end = accessor.get("byteOffset", 0) + (accessor["count"] - 1) * view.get("byteStride", size) + size
            available_bytes = document["buffers"][view["buffer"]]["byteLength"] - view.get("byteOffset", 0)
            if not 0 < end <= view["byteLength"] <= available_bytes:
                raise ValueError("a buffer is shorter than its declared length")


def _extract_meshes(model: core.NodePath, max_triangles: int) -> dict[core.Texture | None, Mesh]:
    """Return the model's triangles with their base colours, as one mesh for each texture."""
    parts, count = defaultdict(list), 0
    for path in model.find_all_matches("**/+GeomNode"):
        matrix = np.array(path.get_mat(model))
        for geom, state in zip(path.node().get_geoms(), path.node().get_geom_states(), strict=True):
            if geom.primitive_type != core.Geom.PT_polygons or not np.linalg.det(matrix):
                continue
            count += sum(primitive.get_num_faces() for primitive in geom.get_primitives())
            if count > max_triangles:
                raise UserError(f"it has more than {max_triangles:,} triangles. Simplify it.")
            texture, mesh = _read_geom(geom, state)
            parts[texture].append(mesh.apply_matrix(matrix[:3, :3].T).translate_by(*matrix[3, :3]))
    return {texture: join_meshes(meshes) for texture, meshes in parts.items()}


def _read_geom(geom: core.Geom, state: core.RenderState) -> tuple[core.Texture | None, Mesh]:
    textures, uv_transforms = state.get_attrib(core.TextureAttrib), state.get_attrib(core.TexMatrixAttrib)
    stage = next((stage for stage in textures.on_stages if stage.name == "Base Color"), None) if textures else None
    texture = textures.get_on_texture(stage) if stage else None
    layout = core.GeomVertexArrayFormat()
    layout.add_column("vertex", 3, core.Geom.NT_float32, core.Geom.C_point)
    layout.add_column("color", 4, core.Geom.NT_float32, core.Geom.C_color, 12, 4)
    layout.add_column(stage.texcoord_name if stage else "texcoord", 2, core.Geom.NT_float32, core.Geom.C_texcoord)
    layout.add_column("normal", 3, core.Geom.NT_float32, core.Geom.C_normal)
    vertices = geom.get_vertex_data().convert_to(core.GeomVertexFormat.register_format(layout))
    rows = np.frombuffer(vertices.get_array(0).get_handle().get_data(), np.float32).reshape(-1, 12).copy()
    if stage and uv_transforms:
        uv_matrix = np.array(uv_transforms.get_transform(stage).get_mat3())
        rows[:, 7:9] = rows[:, 7:9] @ uv_matrix[:2, :2] + uv_matrix[2, :2]

    # glTF colours are linear, and mesh colours are sRGB.
    material = state.get_attrib(core.MaterialAttrib).material
    linear = rows[:, COLOUR] * (tuple(material.diffuse) if material.has_diffuse() else 1)
    rows[:, COLOUR] = 255 * linear.clip(0, 1) ** (1 / 2.2)
    rows[:, COLOUR][:, 3] = 255
    rows[:, NORMAL] = np.nan_to_num(rows[:, NORMAL])
    indices = np.concatenate([primitive.decompose().get_vertex_list() for primitive in geom.get_primitives()])
    return texture, Mesh(rows[indices.reshape(-1, 3)[:, (0, 1, 2, 2)]])


def resize_texture(texture: core.Texture, max_size: int = _MAX_TEXTURE_SIZE) -> core.Texture:
    """Resize `texture` to power-of-two sides of at most `max_size` pixels, and enable mipmaps."""
    size = texture.get_x_size(), texture.get_y_size()
    pixels = np.frombuffer(texture.get_ram_image_as("RGBA"), f"u{texture.component_width}").reshape(*size[::-1], 4)
    image = Image.fromarray((pixels[::-1] >> 8 * (texture.component_width - 1)).astype(np.uint8))
    width, height = (min(1 << (side - 1).bit_length(), max_size) for side in size)
    fitted = make_texture(image.resize((width, height)))
    fitted.wrap_u, fitted.wrap_v = texture.wrap_u, texture.wrap_v
    return fitted
