"""Test the meshes of a city against its geometry, without rendering them."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from cosmopolis.render.facade_textures import BAY, FIRST_FLOORS
from cosmopolis.render.mesh import POINT, UV
from cosmopolis.render.streets import find_size_problems, get_tile_origin, plan_streets
from cosmopolis.world.city import Footprint
from cosmopolis.world.old_town import build_old_town
from tests.cities import make_random_town, make_reference_town
from tests.pictures import make_grid_city


def collect_faces(city):
    """Return the corners of every face that uses the facade atlas, in the city's coordinates."""
    meshes = [
        chunk.build_mesh().translate_by(*get_tile_origin(city) + np.multiply(tile, chunk.tile_size))
        for chunk in plan_streets(city)
        for tile in chunk.tiles
        if chunk.texture == "atlas"
    ]
    return np.concatenate([mesh.corners for mesh in meshes])


@pytest.fixture(scope="module", params=["reference", "random", "old"])
def town(request):
    builders = {
        "reference": make_reference_town,
        "random": lambda: make_random_town(4),
        "old": lambda: build_old_town(1),
    }
    city = builders[request.param]()
    return city, collect_faces(city)


def test_a_wall_stands_on_the_whole_boundary_and_nowhere_inside_it(town):
    city, faces = town
    heights = faces[..., POINT][..., 2]
    wall_points = faces[(heights.min(axis=1) < 1.5) & (heights.max(axis=1) > 1.5), :, :2]
    walls = shapely.STRtree(shapely.linestrings(wall_points))
    samples = shapely.points(shapely.get_coordinates(city.geometry.walkable.boundary.segmentize(0.5)))
    # A facade may depart from a curve by 0.08 m. Windows are recessed by 0.16 m, and drainpipes project by 0.09 m.
    assert walls.query_nearest(samples, return_distance=True)[1].max() < 0.25
    assert not shapely.contains_xy(city.geometry.walkable.buffer(-0.18), wall_points.reshape(-1, 2)).any()


def test_windows_keep_their_proportions(town):
    _, faces = town
    bay = FIRST_FLOORS[0]
    pane_corner = bay.region.compute_uv((0.5 - bay.half_width / BAY, bay.sill / bay.height))
    is_pane = np.isclose(faces[:, 0, UV], pane_corner).all(axis=1) & (faces[:, 0, 2] == faces[:, 1, 2])
    widths = np.hypot(*(faces[is_pane, 1, :2] - faces[is_pane, 0, :2]).T)
    assert len(widths) > 10
    assert widths == pytest.approx(np.ones(len(widths)), abs=0.151)


def test_a_larger_regular_grid_needs_no_more_meshes():
    small, large = (list(plan_streets(make_grid_city(size))) for size in (9, 21))
    assert len(small) == len(large)
    assert sum(len(chunk.tiles) for chunk in large) >= 100


def test_footprints_in_millimetres_are_refused():
    outline = ((20_000, 0), (30_000, 0), (30_000, 10_000), (20_000, 10_000))
    city = replace(make_reference_town(), footprints=(Footprint(outline, (), 900),))
    assert find_size_problems(city) == []
    ((key, message),) = find_size_problems(replace(city, buildings="footprints"))
    assert key == "footprints" and "36 km² of wall" in message
