"""Building footprints and heights, repaired and cut back so that every street stays passable."""

from collections.abc import Sequence
from statistics import median

import numpy as np
import shapely
from numpy.typing import NDArray

from cosmopolis.errors import UserError
from cosmopolis.progress import track_progress
from cosmopolis.world.city import Footprint
from cosmopolis.world.osm.changes import Change, ChangeCounts
from cosmopolis.world.osm.network import Street
from cosmopolis.world.osm.projection import TangentPlane
from cosmopolis.world.osm.reading import Feature, OsmFile
from cosmopolis.world.osm.tags import is_building, parse_building_height

MAX_BUILDING_COUNT = 50_000

_VISIBLE_DISTANCE = 70.0
_DEFAULT_HEIGHT = 10.0
_MIN_AREA = 4.0
_MIN_THICKNESS = 0.5
_SIMPLIFICATION_TOLERANCE = 0.15
_PRECISION = 0.1


def read_footprints(
    file: OsmFile, plane: TangentPlane, streets: Sequence[Street], changes: ChangeCounts
) -> list[Footprint]:
    """Return the buildings near `streets`, as valid polygons that overlap neither a street nor each other."""
    features = []
    for read_features in (file.read_ways, file.read_multipolygons):
        for feature in read_features("building", is_building):
            features.append(feature)
            if len(features) > MAX_BUILDING_COUNT:
                raise UserError(
                    f"{file.name} has more than {MAX_BUILDING_COUNT:,} buildings. Choose a smaller area with `bbox`."
                )
    areas = shapely.transform(np.array([_assemble_area(feature) for feature in features], object), plane.project_points)
    areas = shapely.make_valid(areas, method="structure", keep_collapsed=False)
    is_broken = shapely.is_empty(areas)
    lines = [street.line for street in streets]
    indices = np.unique(shapely.STRtree(areas).query(lines, "dwithin", _VISIBLE_DISTANCE)[1])
    changes[Change.BROKEN_BUILDINGS] += int(is_broken.sum())
    changes[Change.DISTANT_BUILDINGS] += int((~is_broken).sum()) - len(indices)

    heights = [parse_building_height(features[index].tags) for index in indices]
    default_height = median([height for height in heights if height] or [_DEFAULT_HEIGHT])
    changes[Change.ESTIMATED_HEIGHTS] += heights.count(None)
    areas = shapely.simplify(areas[indices], _SIMPLIFICATION_TOLERANCE)
    trimmed = _trim_areas(areas, shapely.buffer(lines, [street.width / 2 for street in streets], quad_segs=4))

    polygons, owners = shapely.get_parts(shapely.set_precision(trimmed, _PRECISION), return_index=True)
    is_kept = shapely.area(polygons) >= np.maximum(_MIN_AREA, _MIN_THICKNESS * shapely.length(polygons) / 2)
    kept_indices = np.unique(owners[is_kept])
    changes[Change.TRIMMED_BUILDINGS] += int((shapely.area(areas) - shapely.area(trimmed) > 1)[kept_indices].sum())
    changes[Change.COVERED_BUILDINGS] += len(areas) - len(kept_indices)
    return [
        _create_footprint(polygon, round(heights[owner] or default_height, 1))
        for polygon, owner in zip(polygons[is_kept], owners[is_kept], strict=True)
    ]


def _create_footprint(polygon: shapely.Polygon, height: float) -> Footprint:
    outline, *holes = (
        tuple(map(tuple, shapely.get_coordinates(ring)[:-1].tolist())) for ring in shapely.get_rings(polygon)
    )
    return Footprint(outline=outline, holes=tuple(holes), height=height)


def _assemble_area(feature: Feature) -> shapely.Geometry:
    """Return the area that the rings of `feature` enclose, which is empty if they are incomplete or open."""
    if not feature.is_complete:
        return shapely.Polygon()
    first_line, *other_lines = feature.lines
    if not other_lines and len(first_line) > 3 and first_line[0] == first_line[-1]:
        return shapely.polygons(first_line)
    area = shapely.build_area(shapely.node(shapely.MultiLineString(feature.lines)))
    return shapely.Polygon() if area.is_empty else area


def _trim_areas(areas: NDArray[np.object_], street_areas: NDArray[np.object_]) -> NDArray[np.object_]:
    """Subtract from each of `areas` the streets and the larger buildings that it overlaps."""
    obstacles = np.concatenate([street_areas, areas])
    ranks = np.concatenate([np.full(len(street_areas), -1), np.argsort(np.argsort(-shapely.area(areas)))])
    obstacle_indices, area_indices = shapely.STRtree(areas).query(obstacles, "intersects")
    has_priority = ranks[obstacle_indices] < ranks[len(street_areas) + area_indices]
    trimmed = areas.copy()
    pairs = np.column_stack([area_indices, obstacle_indices])[has_priority].tolist()
    for area_index, obstacle_index in track_progress(pairs, "Fitting buildings to streets"):
        trimmed[area_index] = shapely.difference(trimmed[area_index], obstacles[obstacle_index])
    return trimmed
