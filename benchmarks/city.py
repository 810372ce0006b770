"""Measure the time and memory needed to build and render a city.

Usage: python -m benchmarks.city [OSM_FILE ...]

Each OpenStreetMap file, such as an extract of Helsinki, is measured with uniform houses and with its footprints.

Building is timed in CPU seconds. Frames are timed by the wall clock until their pixels are read back, so without a
graphics card they measure Mesa's software renderer. Memory is read from /proc, on Linux only.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

from cosmopolis.render.offscreen import Offscreen
from cosmopolis.session.protocols import Panel, SceneDescription
from cosmopolis.study.loading import load_study
from cosmopolis.world.landmarks import assign_landmarks
from cosmopolis.world.old_town import build_old_town
from cosmopolis.world.osm.town import import_town
from cosmopolis.world.pose import PlanarTransform
from cosmopolis.world.street_map import build_city
from tests.pictures import count_drawn, count_uploaded, make_grid_city, make_view

EYE_SIZE, FIELD_OF_VIEW = (720, 720), 110
"""A square frustum as wide as the widest common headset's, for one eye."""


def time_call(function, *arguments):
    start = perf_counter()
    function(*arguments)
    return perf_counter() - start


def measure_cpu_seconds(function, *arguments):
    start = process_time()
    function(*arguments)
    return process_time() - start


def make_scene(city, seed=0):
    return SceneDescription(city, assign_landmarks(city, [None], seed, {}, ())[0])


def generate_views(scene_description, count):
    """Yield `count` views at random street positions, with random heading and pitch."""
    rng, city = np.random.default_rng(0), scene_description.city
    for street in rng.integers(len(city.streets), size=count):
        x, y, _ = city.interpolate_street(*city.streets[street], rng.random() * city.street_lengths[street])
        yield make_view(scene_description, x, y, rng.uniform(0, 360), rng.normal(0, 15))


def measure_city(name, city):
    scene_description = make_scene(city)
    faded_view, start = make_view(scene_description, *city.points[0], fade=1.0), process_time()
    with Offscreen((32, 32), FIELD_OF_VIEW) as display:
        display.render_image(faded_view)
        first_frame_seconds = process_time() - start
        scene_description = make_scene(city, 1)
        next_scene_seconds = measure_cpu_seconds(
            display.render_image, faded_view._replace(scene_description=scene_description)
        )
        initial_uploads, draw_counts = count_uploaded(display), []
        for view in generate_views(scene_description, 400):
            display.show_view(view._replace(vignette=0.5))
            draw_counts.append(count_drawn(display))
        calls, triangles = np.max(draw_counts, axis=0)
        uploads = np.abs(np.subtract(count_uploaded(display), initial_uploads)).sum()
    print(
        f"{name:22} {first_frame_seconds:10.2f} s {next_scene_seconds:9.2f} s {calls:11} {triangles:15,} {uploads:12}"
        f" {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:8.0f} MB"
    )


def measure_frames(name, small_city, large_city):
    small_scene, large_scene = make_scene(small_city), make_scene(large_city)
    with Offscreen(EYE_SIZE, FIELD_OF_VIEW) as small_display, Offscreen(EYE_SIZE, FIELD_OF_VIEW) as large_display:
        print(f"Renderer: {small_display.graphics.gsg.driver_renderer}")
        pairs = zip(generate_views(small_scene, 100), generate_views(large_scene, 100), strict=True)
        small_seconds, large_seconds = np.median(
            [(time_call(small_display.render_image, a), time_call(large_display.render_image, b)) for a, b in pairs],
            axis=0,
        )
        print(
            f"Median frame: bundled {1e3 * small_seconds:.1f} ms, {name} {1e3 * large_seconds:.1f} ms, "
            f"ratio {large_seconds / small_seconds:.2f}"
        )


def measure_updates(city):
    with Offscreen((32, 32), FIELD_OF_VIEW) as display:
        views = list(generate_views(make_scene(city), 5000))
        static_seconds = np.median([time_call(display.scene.update, view) for view in views])
        vignette_seconds = np.median(
            [time_call(display.scene.update, view._replace(vignette=view.room.heading / 400)) for view in views]
        )
        print(
            f"Scene.update: {1e6 * static_seconds:.0f} µs, "
            f"or {1e6 * vignette_seconds:.0f} µs while the vignette changes"
        )


def get_resident_megabytes():
    return int(Path("/proc/self/statm").read_text(encoding="ascii").split()[1]) * resource.getpagesize() / 1e6


def measure_memory(city):
    """Print memory use over an hour at 90 Hz, with a new scene and panel every 30 s and one frame in 300 rendered."""
    sizes = []
    with Offscreen((32, 32), FIELD_OF_VIEW) as display:
        for number in range(120):
            scene_description = make_scene(city, number)
            display.render_image(
                make_view(scene_description, 0, 0, fade=1.0, panel=Panel(f"Route {number}", PlanarTransform()))
            )
            for frame, view in enumerate(generate_views(scene_description, 2700)):
                (display.scene.update if frame % 300 else display.show_view)(
                    view._replace(fade=view.room.heading / 400)
                )
            sizes.append(get_resident_megabytes())
    print("Memory after 10, 20 ... 60 minutes:", ", ".join(f"{size:.0f}" for size in sizes[19::20]), "MB")


if __name__ == "__main__":
    bundled, equapolis = (
        load_study(files("cosmopolis.assets") / "templates" / name).city for name in ("cosmopolis", "equapolis")
    )
    uneven = build_city(6, *np.cumsum(np.random.default_rng(1).uniform(14, 40, (2, 20)), axis=1))
    cities = {"bundled": bundled, "43 × 43": equapolis, "101 × 101": make_grid_city(101), "20 × 20, uneven": uneven}
    cities["old town"], imported_names = build_old_town(0), []
    for path in map(Path, sys.argv[1:]):
        name, city = path.name.split(".")[0], import_town(path).city
        towns = {name: city} | (
            {f"{name}, footprints": replace(city, buildings="footprints")} if city.footprints else {}
        )
        cities |= towns
        imported_names += towns
    print(
        f"{'City':22} {'first frame':>12} {'next scene':>11} {'max calls':>11} {'max triangles':>15} late uploads "
        "peak memory"
    )
    # Each runs in a new process, so that nothing is cached and no freed memory hides a leak.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name, city in cities.items():
            pool.submit(measure_city, name, city).result()
        for name in ("43 × 43", "old town", *imported_names):
            pool.submit(measure_frames, name, bundled, cities[name]).result()
        pool.submit(measure_updates, bundled).result()
        pool.submit(measure_memory, bundled).result()
