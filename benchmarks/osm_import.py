"""Time the import of an OpenStreetMap file against osmnx (pip install osmnx).

    python -m benchmarks.osm_import FILE

Cosmopolis goes from FILE to a study directory: streets, merged junctions, footprints and matched routes. osmnx builds,
projects and consolidates its graph. It reads neither PBF nor clipped ways, so two XML files are prepared for it, with
ways cut at missing nodes. One has all nodes and ways of FILE, from which osmnx selects the streets. The other has only
the streets, so that the selection is not timed. Each figure is the least CPU time of several runs: once for a whole
process, with its imports, and once for a repeated call in a running process.
"""

import resource
import subprocess
import sys
import tempfile
from itertools import count, groupby
from pathlib import Path

import osmium
from osmium.osm import NODE, WAY, mutable

from cosmopolis.world.osm.tags import STREET_WIDTHS, is_street

RUN_COUNT = 3
COSMOPOLIS_PROGRAM = """
import cosmopolis, tempfile
def build():
    with tempfile.TemporaryDirectory() as directory:
        cosmopolis.new_study(directory, osm={path!r})
"""
OSMNX_PROGRAM = """
import osmnx
def build():
    graph = osmnx.graph_from_xml({path!r}, bidirectional=True, simplify=False, retain_all=True)
    graph.remove_edges_from([
        edge for *edge, tags in graph.edges(keys=True, data=True)
        if tags.get("highway") not in {kinds!r} or "yes" in (tags.get("area"), tags.get("tunnel"))
    ])
    graph = osmnx.simplify_graph(osmnx.truncate.largest_component(graph))
    osmnx.consolidate_intersections(osmnx.projection.project_graph(graph), tolerance=7.5)
"""
CALL_TIMER = f"""
import time, timeit
build()
print(min(timeit.repeat(build, timer=time.process_time, number=1, repeat={RUN_COUNT})))
"""


def write_xml(osm_path, xml_path, streets_only):
    nodes = {
        node.id: mutable.Node(id=node.id, location=(node.lon, node.lat), tags=dict(node.tags))
        for node in osmium.FileProcessor(osm_path, NODE)
    }
    way_ids, ways = count(1), []
    for way in osmium.FileProcessor(osm_path, WAY):
        if is_street(way.tags) or not streets_only:
            runs = [list(run) for exists, run in groupby((n.ref for n in way.nodes), nodes.__contains__) if exists]
            ways += [mutable.Way(id=next(way_ids), nodes=run, tags=dict(way.tags)) for run in runs if len(run) > 1]
    with osmium.SimpleWriter(xml_path) as writer:
        for node_id in sorted({node_id for way in ways for node_id in way.nodes} if streets_only else nodes):
            writer.add_node(nodes[node_id])
        for way in ways:
            writer.add_way(way)


def run_program(program):
    """Return the CPU seconds and the output of a Python process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.PIPE, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def time_program(program):
    """Return the CPU seconds of a whole process, and of a repeated call."""
    process_seconds = min(run_program(f"{program}build()")[0] for _ in range(RUN_COUNT))
    return process_seconds, float(run_program(program + CALL_TIMER)[1])


def main(osm_path):
    cosmopolis_process, cosmopolis_call = time_program(COSMOPOLIS_PROGRAM.format(path=str(osm_path)))
    print(f"Cosmopolis: process {cosmopolis_process:.2f} s, repeated call {cosmopolis_call:.2f} s")
    with tempfile.TemporaryDirectory() as directory:
        for label, streets_only in (("whole extract", False), ("streets only", True)):
            write_xml(osm_path, xml_path := Path(directory) / f"{label}.osm", streets_only)
            process, call = time_program(OSMNX_PROGRAM.format(path=str(xml_path), kinds=set(STREET_WIDTHS)))
            print(
                f"osmnx, {label}: process {process:.2f} s ({process / cosmopolis_process:.1f} times as long), "
                f"repeated call {call:.2f} s ({call / cosmopolis_call:.1f} times as long)"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
