"""Time the extraction of decisions from a track against a map matcher (pip install leuvenmapmatching).

The tracks are the routes of two templates, a grid and an irregular town, with sinusoidal sway. Both programs convert an
array of points to a list of moves. The matcher's map is prepared beforehand, and it gets the fastest of several
settings that find the routes. It is also timed on one sample a second, which it needs far less work for.
"""

import logging
import time
from itertools import groupby, pairwise, product
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
from leuvenmapmatching.map.inmem import InMemMap
from leuvenmapmatching.matcher.distance import DistanceMatcher

import cosmopolis
from cosmopolis.measures.tracks import resample_polyline
from cosmopolis.world.visits import find_visits, split_runs

SAMPLE_RATE = 20
TRACK_COUNT = 3


def make_track(city, route):
    points = resample_polyline(city.trace_path(route.path), 2.0 / SAMPLE_RATE)
    times = np.arange(len(points)) / SAMPLE_RATE
    return points + 0.3 * np.column_stack([np.sin(0.9 * times), np.sin(1.3 * times)]), times


def make_matcher_map(city):
    """Return a map with an edge for each direction of each segment, and the move that each edge belongs to."""
    matcher_map, moves = InMemMap("city", use_latlon=False), {}
    labels: dict[tuple[float, float], int] = {}
    for move in (*city.streets, *(street[::-1] for street in city.streets)):
        points = list(map(tuple, city.get_polyline(*move).tolist()))
        for point in points:
            if point not in labels:
                matcher_map.add_node(labels.setdefault(point, len(labels)), point)
        for source, target in pairwise(map(labels.get, points)):
            matcher_map.add_edge(source, target)
            moves[source, target] = move
    return matcher_map, moves


def time_matcher(city, routes, tracks):
    """Return the CPU seconds of the fastest setting that finds every move of `routes`."""
    (matcher_map, moves), timings = make_matcher_map(city), []
    for lattice_width, non_emitting_states in product((2, 4, 8), (False, True)):
        options = {"max_lattice_width": lattice_width, "non_emitting_states": non_emitting_states}
        start, matched_moves = time.process_time(), []
        for points in tracks:
            matcher = DistanceMatcher(matcher_map, max_dist=4, obs_noise=1, **options)
            edges, _ = matcher.match(list(map(tuple, points.tolist())))
            matched_moves.append([move for move, _ in groupby(map(moves.get, edges))])
        seconds = time.process_time() - start
        if all(set(pairwise(route.path)) <= set(found) for route, found in zip(routes, matched_moves, strict=True)):
            timings.append(seconds)
    return min(timings)


def compare_timings(template):
    with TemporaryDirectory() as study_directory:
        study = cosmopolis.load_study(cosmopolis.new_study(study_directory, template))
    city, routes = study.city, list(study.routes.values())[:TRACK_COUNT]
    tracks = [make_track(city, route) for route in routes]

    def extract_decisions():
        return [split_runs(city, find_visits(city, points, times)) for points, times in tracks]

    paths = [tuple(visit.intersection for visit in run) for (run,) in extract_decisions()]
    assert paths == [route.path for route in routes]
    seconds = min(repeat(extract_decisions, timer=time.process_time, number=20, repeat=10)) / 20
    all_samples, thinned = (time_matcher(city, routes, [p[::step] for p, _ in tracks]) for step in (1, SAMPLE_RATE))
    print(
        f"{template}, {len(tracks[0][0]):,} points a track: {seconds / TRACK_COUNT * 1e3:.3f} ms. The matcher takes "
        f"{all_samples / seconds:,.0f} times as long, and {thinned / seconds:.0f} times at 1 Hz (target 10)."
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    compare_timings("cosmopolis")
    compare_timings("old-town")
