"""Small OpenStreetMap files, drawn in metres east and north of a point on the equator."""

from pathlib import Path
from xml.sax.saxutils import quoteattr

import osmium

# On the equator, a degree is a·π/180 to the east and a(1 − e²)·π/180 to the north.
METRES_PER_DEGREE = (111_319.490_793, 110_574.275_822)


def convert_to_degrees(x, y):
    return round(x / METRES_PER_DEGREE[0], 7), round(y / METRES_PER_DEGREE[1], 7)


class OsmDocument:
    """Ways share a node wherever they have equal points. A point of None is a node that the file lacks."""

    def __init__(self, id_sign=1):
        self._id_sign, self._node_ids, self._ways, self._relations = id_sign, {}, [], []

    def add_way(self, *points, **tags):
        node_ids = [self._node_ids.setdefault(point, self._id_sign * (len(self._node_ids) + 1)) for point in points]
        way_id = self._id_sign * (len(self._ways) + 1)
        references = "".join(f'<nd ref="{node_id}"/>' for node_id in node_ids)
        self._ways.append(f'<way id="{way_id}">{references}{_format_tags(tags)}</way>')
        return way_id

    def add_street(self, *points, **tags):
        return self.add_way(*points, **{"highway": "residential"} | tags)

    def add_rectangle(self, west, south, east, north, **tags):
        return self.add_way((west, south), (east, south), (east, north), (west, north), (west, south), **tags)

    def add_grid(self, size, spacing=100):
        """Add `size` × `size` intersections, with one way for each row and each column."""
        lines = range(0, size * spacing, spacing)
        for line in lines:
            self.add_street(*((x, line) for x in lines))
            self.add_street(*((line, y) for y in lines))
        return self

    def add_multipolygon(self, way_ids, **tags):
        members = "".join(f'<member type="way" ref="{way_id}" role=""/>' for way_id in way_ids)
        tags = _format_tags({"type": "multipolygon"} | tags)
        self._relations.append(f'<relation id="{len(self._relations) + 1}">{members}{tags}</relation>')

    def write(self, path: Path, is_reversed=False):
        """Write XML or PBF, by the suffix of `path`. `is_reversed` reverses the order of all elements."""
        nodes = [
            '<node id="{}" lon="{:.7f}" lat="{:.7f}"/>'.format(node_id, *convert_to_degrees(*point))
            for point, node_id in self._node_ids.items()
            if point
        ]
        elements = [*nodes, *self._ways, *self._relations][:: -1 if is_reversed else 1]
        content = f'<osm version="0.6">{"".join(elements)}</osm>'.encode()
        if path.suffix == ".osm":
            path.write_bytes(content)
        else:
            with osmium.SimpleWriter(path) as writer:
                osmium.apply(osmium.io.Reader(osmium.io.FileBuffer(content, "osm")), writer)
        return path


def _format_tags(tags):
    return "".join(f"<tag k={quoteattr(key)} v={quoteattr(value)}/>" for key, value in tags.items())
