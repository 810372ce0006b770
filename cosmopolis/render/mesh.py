"""Meshes as arrays of quadrilaterals, and their conversion to Panda3D nodes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from panda3d import core
from PIL import Image

type BuildSteps = Iterator[core.NodePath | None]
"""Builds part of a scene graph in steps of about a millisecond. It yields each node that is ready for upload."""
Colour = Sequence[float]
"""sRGB from 0 to 255, with optional alpha."""
WHITE = (255, 255, 255)
POINT, COLOUR, UV, NORMAL = slice(0, 3), slice(3, 7), slice(7, 9), slice(9, 12)


class TextureRegion(NamedTuple):
    """A rectangle of a texture, in texture coordinates."""

    left: float = 0.0
    bottom: float = 0.0
    right: float = 0.0
    top: float = 0.0

    def compute_uv(self, fractions: ArrayLike) -> NDArray[np.float64]:
        """Return the texture coordinates of points given as fractions of the region's width and height."""
        return np.multiply(fractions, (self.right - self.left, self.top - self.bottom)) + self[:2]


WHITE_TEXEL = TextureRegion(0.98, 0.02, 0.98, 0.02)
"""Every texture atlas is white here, so that untextured and textured faces can share a draw call."""
UNIT_SQUARE = ((0, 0), (1, 0), (1, 1), (0, 1))


@dataclass(frozen=True, eq=False)
class Mesh:
    """`corners[face, corner]` holds POINT, COLOUR, UV and NORMAL. Corners run anticlockwise, seen from outside."""

    corners: NDArray[np.float32]

    def __add__(self, other: Mesh) -> Mesh:
        return join_meshes([self, other])

    def apply_matrix(self, matrix: ArrayLike) -> Mesh:
        corners = self.corners.copy()
        corners[..., POINT] = corners[..., POINT] @ np.transpose(matrix)
        corners[..., NORMAL] = normalize_vectors(corners[..., NORMAL] @ np.linalg.inv(np.asarray(matrix, float)))
        return Mesh(corners)

    def translate_by(self, x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Mesh:
        corners = self.corners.copy()
        corners[..., POINT] += (x, y, z)
        return Mesh(corners)

    def scale_by(self, x: float, y: float, z: float) -> Mesh:
        return self.apply_matrix(np.diag((x, y, z)))

    def rotate_z(self, heading: float) -> Mesh:
        """Return a copy rotated clockwise about the vertical axis by `heading` in degrees."""
        c, s = _compute_cos_sin(heading)
        return self.apply_matrix([(c, s, 0), (-s, c, 0), (0, 0, 1)])

    def rotate_x(self, angle: float) -> Mesh:
        """Return a copy rotated about the x axis by `angle` in degrees, so that its top tilts towards -y."""
        c, s = _compute_cos_sin(angle)
        return self.apply_matrix([(1, 0, 0), (0, c, -s), (0, s, c)])

    def repeat_radially(self, count: int = 4) -> Mesh:
        """Return `count` copies, evenly spaced about the vertical axis."""
        return join_meshes(self.rotate_z(360 * index / count) for index in range(count))

    def scale_brightness(self, brightness: ArrayLike) -> Mesh:
        """Return a copy with the colour of each corner multiplied by `brightness`."""
        corners = self.corners.copy()
        corners[..., 3:6] *= np.asarray(brightness)[..., None]
        return Mesh(corners)


def sort_front_to_back(mesh: Mesh) -> Mesh:
    """Order the faces so that, from any viewpoint, a face tends to precede those that it occludes.

    A face is visible only from its front. So the further its plane is from the centre along its normal, the more it
    can occlude (Sander, Nehab and Barczak, 2007). The ground occludes nothing, and comes last.
    """
    points = mesh.corners[..., POINT]
    normals = normalize_vectors(np.cross(points[:, 2] - points[:, 0], points[:, 3] - points[:, 1]))
    centres = (points[:, 0] + points[:, 2]) / 2
    middle = (centres.min(axis=0) + centres.max(axis=0)) / 2
    offsets = np.einsum("ij,ij->i", centres - middle, normals)
    is_ground = (normals[:, 2] > 0.99) & (centres[:, 2] < 1)
    return Mesh(mesh.corners[np.lexsort((-np.where(is_ground, centres[:, 2], offsets), is_ground))])


def _compute_cos_sin(angle: float) -> tuple[float, float]:
    """Return the cosine and sine, rounded so that a 90° rotation is exact and adjacent walls have no gap."""
    return round(np.cos(np.radians(angle)), 12), round(np.sin(np.radians(angle)), 12)


def normalize_vectors(vectors: NDArray[np.floating]) -> NDArray[np.floating]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def join_meshes(meshes: Iterable[Mesh]) -> Mesh:
    return Mesh(np.concatenate([mesh.corners for mesh in meshes]))


def make_quads(points: ArrayLike, colour: ArrayLike = WHITE, uv: ArrayLike = WHITE_TEXEL[:2]) -> Mesh:
    """Create flat faces of four points each. `colour` and `uv` apply to all corners, or are given for each."""
    points = np.reshape(points, (-1, 4, 3))
    colour = np.asarray(colour)
    corners = np.full((len(points), 4, 12), 255, np.float32)
    corners[..., POINT] = points
    corners[..., 3 : 3 + colour.shape[-1]] = colour
    corners[..., UV] = uv
    corners[..., NORMAL] = normalize_vectors(np.cross(points[:, 2] - points[:, 0], points[:, 3] - points[:, 1]))[
        :, None
    ]
    return Mesh(corners)


def make_rectangle(
    left: float, right: float, bottom: float, top: float, colour: Colour = WHITE, region: TextureRegion = WHITE_TEXEL
) -> Mesh:
    """Create a vertical rectangle at y = 0 that faces -y."""
    return make_quads(
        [(left, 0, bottom), (right, 0, bottom), (right, 0, top), (left, 0, top)], colour, region.compute_uv(UNIT_SQUARE)
    )


def compute_grid_indices(rows: int, columns: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the row and the column of each corner of each face in a grid of faces."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    return np.add.outer(row, (0, 0, 1, 1)), np.add.outer(column, (0, 1, 1, 0))


def make_node(mesh: Mesh, name: str, texture: core.Texture | None = None, lit: bool = False) -> core.NodePath:
    """Convert `mesh` to a node with one draw call.

    Unused vertex columns are omitted. Otherwise Panda3D would upload a reduced copy when the node first becomes
    visible.
    """
    corners = mesh.corners.reshape(-1, 12)
    columns = {"v3": corners[:, POINT], "n3": corners[:, NORMAL] if lit else None}
    columns["c4"] = np.clip(corners[:, COLOUR] + 0.5, 0, 255).astype(np.uint8)
    columns["t2"] = corners[:, UV] if texture else None
    used = {key: column for key, column in columns.items() if column is not None}
    layout = getattr(core.GeomVertexFormat, f"get_{''.join(used)}")()
    rows = np.hstack([column.view(np.uint8) for column in used.values()])
    vertices = core.GeomVertexData(name, layout, core.Geom.UH_static)
    vertices.modify_array_handle(0).copy_data_from(rows.ravel())

    triangles = core.GeomTriangles(core.Geom.UH_static)
    triangles.set_index_type(core.Geom.NT_uint32)
    indices = np.arange(0, len(corners), 4)[:, None] + (0, 1, 2, 0, 2, 3)
    triangles.modify_vertices().modify_handle().copy_data_from(indices.astype(np.uint32).ravel().view(np.uint8))
    geom = core.Geom(vertices)
    geom.add_primitive(triangles)
    node = core.GeomNode(name)
    node.add_geom(geom, core.RenderState.make(core.ColorAttrib.make_vertex()))
    geom.bounds_type = node.bounds_type = core.BoundingVolume.BT_box
    path = core.NodePath(node)
    if texture:
        path.set_texture(texture)
    return path


def make_overlay(mesh: Mesh, name: str, order: int) -> core.NodePath:
    """Convert `mesh` to a translucent node that is drawn after opaque geometry, at position `order` in its bin."""
    node = make_node(mesh, name)
    node.set_transparency(core.TransparencyAttrib.M_alpha)
    node.set_depth_write(False)
    node.set_bin("fixed", order)
    return node


def make_texture(image: Image.Image) -> core.Texture:
    """Convert an RGB or RGBA image, whose sides are powers of two, to a mipmapped texture."""
    texture = core.Texture()
    layout = core.Texture.F_rgba if image.mode == "RGBA" else core.Texture.F_rgb
    texture.setup_2d_texture(*image.size, core.Texture.T_unsigned_byte, layout)
    texture.set_ram_image(image.tobytes("raw", "BGRA" if image.mode == "RGBA" else "BGR", 0, -1))
    enable_mipmap_filtering(texture)
    texture.wrap_v = core.SamplerState.WM_clamp
    return texture


def enable_mipmap_filtering(texture: core.Texture) -> None:
    texture.minfilter = core.SamplerState.FT_linear_mipmap_linear
    texture.magfilter = core.SamplerState.FT_linear
