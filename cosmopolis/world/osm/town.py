"""The import from an OpenStreetMap file to streets and buildings in metres."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

import numpy as np
import shapely

from cosmopolis.errors import UserError
from cosmopolis.world.city import City
from cosmopolis.world.explicit import StreetSpec, build_explicit_city
from cosmopolis.world.osm import tags
from cosmopolis.world.osm.changes import Change, ChangeCounts
from cosmopolis.world.osm.footprints import read_footprints
from cosmopolis.world.osm.merging import merge_network
from cosmopolis.world.osm.network import (
    Street,
    dissolve_nodes,
    find_components,
    index_by_node,
    join_crossings,
    split_at_shared_points,
    sum_lengths,
)
from cosmopolis.world.osm.projection import BoundingBox, TangentPlane, parse_bounding_box
from cosmopolis.world.osm.reading import OsmFile

ATTRIBUTION = "© OpenStreetMap contributors, Open Database License 1.0, openstreetmap.org/copyright"
DEFAULT_MERGE_DISTANCE = 15.0
MAX_MERGE_DISTANCE = 50.0
MAX_STREET_KILOMETRES = 300
MAX_EXTENT_KILOMETRES = 30

_DECIMAL_COUNT = 2


@dataclass(frozen=True)
class OsmTown:
    city: City
    street_names: dict[str, str]
    """The names of the streets that meet at each intersection."""
    plane: TangentPlane
    changes: ChangeCounts


def import_town(
    path: Path, bbox: str | Sequence[float] | None = None, merge_distance: float = DEFAULT_MERGE_DISTANCE
) -> OsmTown:
    """Read the part of the file `path` that lies in `bbox`, and merge junctions within `merge_distance` metres."""
    if not 0 <= merge_distance <= MAX_MERGE_DISTANCE:
        raise UserError(f"`merge_distance` must be between 0 and {MAX_MERGE_DISTANCE:g} m, got {merge_distance:g}.")
    file = OsmFile(path, None if bbox is None else parse_bounding_box(bbox))
    changes: ChangeCounts = Counter()
    streets, plane = read_network(file, changes)
    streets, changes[Change.CROSSINGS] = join_crossings(streets)
    if merge_distance:
        streets = _keep_largest_component(merge_network(streets, merge_distance, changes), changes)
    if not streets:
        raise UserError(
            f"No street of {file.name} is left after merging within {merge_distance:g} m. "
            "Choose a larger area or a smaller `merge_distance`."
        )
    streets = [street.with_points(np.round(street.points, _DECIMAL_COUNT).tolist()) for street in streets]
    streets = [street for street in streets if len(street.points) > 1]
    incident_streets = index_by_node(streets)
    names = {node: f"N{number}" for number, node in enumerate(sorted(incident_streets, key=lambda p: p[::-1]), 1)}
    city = build_explicit_city(
        mode(street.width for street in streets),
        {name: node for node, name in names.items()},
        [
            StreetSpec(names[street.points[0]], names[street.points[-1]], street.width, street.points[1:-1])
            for street in streets
        ],
        footprints=tuple(read_footprints(file, plane, streets, changes)),
        attribution=ATTRIBUTION,
    )
    changes[Change.EXTRA_NODES] = city.node_count - len(names)
    street_names = {
        name: " / ".join(sorted({street.name for street in incident_streets[node] if street.name}))
        for node, name in names.items()
    }
    return OsmTown(city, street_names, plane, changes)


def read_network(file: OsmFile, changes: ChangeCounts) -> tuple[list[Street], TangentPlane]:
    """Return the largest connected component of the streets as mapped, without nodes of degree 2, and its plane."""
    features = list(file.read_ways("highway", tags.is_street))
    changes[Change.CLIPPED_WAYS] = sum(not feature.is_complete for feature in features)
    way_tags = [feature.tags for feature in features for _ in feature.lines]
    lines = np.array([shapely.linestrings(line) for feature in features for line in feature.lines], object)
    parts, owners = _crop_lines(lines, file.bbox, changes)
    if not len(parts):
        raise UserError(_describe_empty_area(file))
    coordinates, part_indices = shapely.get_coordinates(parts, return_index=True)
    plane = TangentPlane.center_on(coordinates)
    projected = plane.project_points(coordinates)
    points = np.split(projected, np.flatnonzero(np.diff(part_indices)) + 1)
    ways = [
        _create_street(way_tags[owner]).with_points(way_points.tolist())
        for owner, way_points in zip(owners, points, strict=True)
    ]
    _validate_size(file, ways, projected)
    streets = _keep_largest_component(split_at_shared_points(ways), changes)
    if not streets:
        raise UserError(_describe_empty_area(file))
    return streets, plane


def _create_street(way_tags: Mapping[str, str]) -> Street:
    width, name = tags.estimate_street_width(way_tags), way_tags.get("name", "")
    return Street((), width, name, tags.is_roundabout(way_tags), tags.is_one_way(way_tags))


def _crop_lines(lines: np.ndarray, bbox: BoundingBox | None, changes: ChangeCounts) -> tuple[np.ndarray, np.ndarray]:
    """Return the parts of `lines` inside `bbox`, and the index of each part's line."""
    if bbox:
        changes[Change.CROPPED_WAYS] = int(shapely.crosses(lines, shapely.box(*bbox)).sum())
        lines = shapely.clip_by_rect(lines, *bbox)
    return shapely.get_parts(lines, return_index=True)


def _describe_empty_area(file: OsmFile) -> str:
    kinds = f"A street is a way whose highway tag is one of: {', '.join(tags.STREET_WIDTHS)}."
    if file.bbox:
        return (
            f"{file.name} has no street within `bbox` {','.join(map(str, file.bbox))}. "
            f"Check that its order is WEST,SOUTH,EAST,NORTH. {kinds}"
        )
    return f"{file.name} has no street. {kinds} Export the area with the ways and their nodes."


def _validate_size(file: OsmFile, ways: list[Street], points: np.ndarray) -> None:
    if (kilometres := sum_lengths(ways) / 1000) > MAX_STREET_KILOMETRES:
        problem = f"has {kilometres:,.0f} km of street, and the limit is {MAX_STREET_KILOMETRES} km"
    elif np.ptp(points, axis=0).max() / 1000 > MAX_EXTENT_KILOMETRES:
        problem = f"has streets that are more than {MAX_EXTENT_KILOMETRES} km apart"
    else:
        return
    raise UserError(f"The chosen area of {file.name} {problem}. Choose a smaller area with `bbox`.")


def _keep_largest_component(streets: list[Street], changes: ChangeCounts) -> list[Street]:
    largest, *islands = find_components(streets) or [[]]
    changes[Change.ISLANDS] += len(islands)
    changes[Change.ISLAND_METRES] += round(sum(map(sum_lengths, islands)))
    return dissolve_nodes(largest)
