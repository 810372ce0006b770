"""Assemble a city's houses, walls and ground into chunks of meshes. Nothing here uploads."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from math import ceil
from statistics import median_low
from typing import Literal, NamedTuple

import numpy as np
import shapely

from cosmopolis.render import enclosures, facade, pavement
from cosmopolis.render.ground import TEXTURE_SIZE, Surface, build_ground_meshes
from cosmopolis.render.mesh import Mesh
from cosmopolis.render.outline import Floats, trace_boundary
from cosmopolis.render.placement import Placement, Tile, build_placed_mesh, group_into_chunks
from cosmopolis.world.city import City
from cosmopolis.world.geometry import StreetGeometry

MAX_STREET_LENGTH = 1_000_000
"""The maximum total length of a city's streets, in metres."""
MAX_FACADE_AREA = 30_000_000
"""The maximum total area of the walls of a city's footprints, in square metres."""
_OUTLINE_TOLERANCE = 0.08
"""The distance in metres by which a facade may depart from a curve, to give edges that are long enough for windows."""

type TextureName = Surface | Literal["atlas"]


class MeshChunk(NamedTuple):
    """One draw call. `build_mesh` is independent of other chunks, and its mesh is drawn once for each of `tiles`."""

    build_mesh: Callable[[], Mesh]
    texture: TextureName
    tiles: list[Tile]
    tile_size: float


def has_plain_walls(city: City) -> bool:
    return city.style == "maze" or (city.is_arena and city.buildings == "uniform")


def get_tile_origin(city: City) -> Floats:
    """Return the south-west corner of the tile (0, 0)."""
    return city.xy.min(axis=0)


def compute_tile_size(city: City) -> float:
    """Return about half the haze distance, aligned with a grid's spacing so that a regular grid has equal tiles."""
    if not city.grid:
        return 0.7 * max(city.haze, 40)
    spacing = median_low(np.r_[np.diff(city.grid.columns), np.diff(city.grid.rows)].tolist())
    blocks = max(city.haze, 40) / 2 / spacing
    return spacing * ceil(blocks - 0.1) if blocks > 0.6 else spacing / round(1 / blocks)


@lru_cache(maxsize=4)
def _index_walls(geometry: StreetGeometry) -> shapely.STRtree:
    return shapely.STRtree(shapely.linestrings(geometry.wall_index.segments))


def compute_ground_heights(city: City, points: Floats) -> Floats:
    """Return the z of the surface at each of `points`: that of the kerb on a pavement, and otherwise 0."""
    if has_plain_walls(city) or city.scene:
        return np.zeros(len(points))
    rows, _ = _index_walls(city.open_graph.geometry).query(
        shapely.points(points), "dwithin", pavement.compute_pavement_width(city)
    )
    return np.where(np.isin(np.arange(len(points)), rows), pavement.KERB_HEIGHT, 0.0)


def find_size_problems(city: City) -> list[tuple[str, str]]:
    """Return the key of city.toml and the message for each limit that `city` exceeds."""
    problems = []
    if (length := city.street_lengths.sum()) > MAX_STREET_LENGTH:
        message = (
            f"The city has {length / 1000:,.0f} km of street, and at most {MAX_STREET_LENGTH // 1000:,} km "
            "can be drawn. Check that its columns and rows are in metres."
        )
        problems.append(("columns", message))
    buildings = city.geometry.buildings if city.buildings == "footprints" else []
    if (area := sum(outline.length * height for outline, height in buildings)) > MAX_FACADE_AREA:
        message = (
            f"The buildings have {area / 1e6:,.0f} km² of wall, and at most {MAX_FACADE_AREA // 10**6} km² can be "
            "drawn. Check that their outlines and heights are in metres, or remove some."
        )
        problems.append(("footprints", message))
    return problems


def _list_chunks(city: City, placements: list[Placement], texture: TextureName, tile_size: float) -> list[MeshChunk]:
    return [
        MeshChunk(partial(build_placed_mesh, chunk.placements), texture, chunk.tiles, tile_size)
        for chunk in group_into_chunks(placements, get_tile_origin(city), tile_size)
    ]


def plan_streets(city: City) -> Iterator[MeshChunk]:
    """Yield the chunks of the generated city, without landmarks."""
    is_plain, has_footprints = has_plain_walls(city), city.buildings == "footprints"
    edges = trace_boundary(city, 0 if is_plain or city.grid else min(_OUTLINE_TOLERANCE, city.min_width / 70))
    hedges = enclosures.find_hedge_edges(city, edges) if has_footprints else edges[:0]
    if is_plain:
        placements = [*enclosures.place_plain_walls(city, edges)]
    elif has_footprints:
        placements = [*facade.place_footprint_houses(city), *enclosures.place_stone_strips(hedges, is_plinth=True)]
        placements += enclosures.place_stone_strips(edges, is_plinth=False)
    else:
        placements = [*facade.place_uniform_houses(city, edges)]
    if not (is_plain and city.is_arena):
        placements += pavement.place_street_surfaces(city, edges)
    if not is_plain and city.streets:
        placements += pavement.place_crossings(city)
    yield from _list_chunks(city, placements, "atlas", compute_tile_size(city))
    if not city.grid or city.areas or has_footprints:
        yield from _plan_ground(city, list(enclosures.place_hedges(hedges)))


def _plan_ground(city: City, hedges: list[Placement]) -> Iterator[MeshChunk]:
    """Yield the floor that shows between the strips of the edges, and the lawns and hedges around footprints."""
    geometry, origin = city.geometry, get_tile_origin(city)
    tile_size = TEXTURE_SIZE * ceil(4 * max(city.haze, 70) / TEXTURE_SIZE)
    surface: Surface = "paving"
    z = -pavement.CROSSFALL * (max((city.street_width, *city.widths)) / 2 + city.min_width / 4)
    if city.is_arena and has_plain_walls(city):
        surface, z = "sand" if city.style == "maze" else "grass", 0.0
    for tile, mesh in build_ground_meshes(geometry.surfaces, city.haze, z, origin, tile_size):
        yield MeshChunk(partial(Mesh, mesh.corners), surface, [tile], tile_size)
    if city.buildings == "footprints":
        hedge_chunks = {tile: chunk for chunk in _list_chunks(city, hedges, "grass", tile_size) for tile in chunk.tiles}
        # The lawn starts under the hedge, and is above the strips that extend past a narrow corner.
        hole, z = geometry.walkable.buffer(0.09, join_style="mitre"), 0.7 * pavement.KERB_HEIGHT
        shapely.prepare(hole)
        for tile, mesh in build_ground_meshes(geometry.surfaces, city.haze, z, origin, tile_size, hole):
            yield MeshChunk(partial(_append_mesh, hedge_chunks.get(tile), mesh), "grass", [tile], tile_size)


def _append_mesh(chunk: MeshChunk | None, mesh: Mesh) -> Mesh:
    return chunk.build_mesh() + mesh if chunk else mesh


def plan_barriers(city: City) -> list[MeshChunk]:
    """Return the chunks of the barriers across the closed streets of `city`."""
    return _list_chunks(city, list(enclosures.place_barriers(city)), "atlas", 4 * compute_tile_size(city))
