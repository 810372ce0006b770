"""Reading ways and multipolygons from a local OpenStreetMap file, in any order and with any ids."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import osmium
from osmium.filter import KeyFilter, TagFilter
from osmium.osm import NODE, RELATION, WAY

from cosmopolis.errors import UserError
from cosmopolis.world.osm.projection import BoundingBox

MAX_MEGABYTES = {".pbf": 30, ".osm": 300}

_UNITS_PER_DEGREE = 10_000_000
_MISSING_LOCATION = (2**31 - 1, 2**31 - 1)
_TAG_KEYS = ("highway", "junction", "name", "oneway", "width", "height", "building:levels")

type Coordinates = list[tuple[float, float]]
"""Longitudes and latitudes in degrees."""


class Feature(NamedTuple):
    """A way, or all member ways of a multipolygon."""

    tags: dict[str, str]
    lines: list[Coordinates]
    """The runs of at least two consecutive nodes that the file contains."""
    is_complete: bool
    """False if the file lacks one of the feature's nodes or ways."""


class OsmFile:
    """An .osm or .pbf file. Features that lie wholly outside `bbox` are skipped."""

    def __init__(self, path: Path, bbox: BoundingBox | None = None) -> None:
        suffix = path.suffix.lower()
        if not path.is_file():
            raise UserError(f"`osm` must be a local file, but there is no file {path}.")
        if suffix not in MAX_MEGABYTES:
            raise UserError(
                f"`osm` must be an .osm or .pbf file, got {path.name}. Unpack a compressed file, or give an XML file "
                "the suffix .osm."
            )
        if (megabytes := path.stat().st_size / 1e6) > MAX_MEGABYTES[suffix]:
            raise UserError(
                f"{path.name} has {megabytes:.0f} MB, and the limit for {suffix} is {MAX_MEGABYTES[suffix]} MB. "
                "Export a smaller area, or crop the file with osmium-tool's 'osmium extract'."
            )
        self.name, self.bbox = path.name, bbox
        # Given a name, osmium would download one that looks like a URL, and use the ANSI code page on Windows.
        self._file = osmium.io.FileBuffer(path.read_bytes(), suffix[1:])
        # Nodes have their own pass, because editors may write ways first.
        self._locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
        self._locations.ignore_errors()
        with self._translate_errors(), osmium.io.Reader(self._file, NODE) as reader:
            osmium.apply(reader, self._locations)

    def read_ways(self, key: str, accept: Callable[[Any], bool]) -> Iterator[Feature]:
        """Yield each way that has the tag `key`, and for whose tags `accept` is true."""
        with self._translate_errors():
            ways: Any = osmium.FileProcessor(self._file, WAY).with_filter(KeyFilter(key)).with_filter(self._locations)
            for way in ways:
                if way.visible and accept(way.tags):
                    lines, is_complete = self._read_lines(way)
                    if self._overlaps_bbox(lines):
                        yield Feature(_copy_tags(way.tags), lines, is_complete)

    def read_multipolygons(self, key: str, accept: Callable[[Any], bool]) -> Iterator[Feature]:
        """Yield each multipolygon relation that has the tag `key`, and for whose tags `accept` is true."""
        with self._translate_errors():
            processor: Any = osmium.FileProcessor(self._file, RELATION).with_filter(KeyFilter(key))
            relations = [
                (_copy_tags(relation.tags), [member.ref for member in relation.members if member.type == "w"])
                for relation in processor.with_filter(TagFilter(("type", "multipolygon")))
                if relation.visible and accept(relation.tags)
            ]
            member_ids = {way_id for _, way_ids in relations for way_id in way_ids}
            ways = osmium.FileProcessor(self._file, WAY).with_filter(self._locations) if member_ids else ()
            members = {way.id: self._read_lines(way) for way in ways if way.id in member_ids}
        for tags, way_ids in relations:
            parts = [members.get(way_id, ([], False)) for way_id in way_ids]
            lines = [line for part_lines, _ in parts for line in part_lines]
            if self._overlaps_bbox(lines):
                yield Feature(tags, lines, all(is_complete for _, is_complete in parts))

    def _read_lines(self, way: Any) -> tuple[list[Coordinates], bool]:
        """Return the runs of located nodes of `way`, and whether every node is located."""
        locations = [
            (node.x, node.y) if node.ref > 0 else self._new_node_locations.get(node.ref, _MISSING_LOCATION)
            for node in way.nodes
        ]
        runs = (
            [(x / _UNITS_PER_DEGREE, y / _UNITS_PER_DEGREE) for x, y in run]
            for is_missing, run in groupby(locations, _MISSING_LOCATION.__eq__)
            if not is_missing
        )
        return [run for run in runs if len(run) > 1], _MISSING_LOCATION not in locations

    @cached_property
    def _new_node_locations(self) -> dict[int, tuple[int, int]]:
        """The locations of nodes that an editor has added. Their ids are negative, which osmium's index ignores."""
        nodes: Any = osmium.FileProcessor(self._file, NODE)
        return {node.id: (node.location.x, node.location.y) for node in nodes if node.id <= 0}

    def _overlaps_bbox(self, lines: list[Coordinates]) -> bool:
        if not (lines and (box := self.bbox)):
            return bool(lines)
        xs, ys = zip(*(point for line in lines for point in line), strict=True)
        return min(xs) <= box.east and max(xs) >= box.west and min(ys) <= box.north and max(ys) >= box.south

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
            raise UserError(
                f"{self.name} is not a readable OpenStreetMap file ({error}). Download or export it again."
            ) from None


def _copy_tags(tags: Any) -> dict[str, str]:
    """Copy the tags that the town uses. osmium's own objects are valid only until the next one is read."""
    return {key: value for key in _TAG_KEYS if (value := tags.get(key))}
