"""Find the highest resolution and antialiasing at which a PC holds its headset's refresh rate."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from statistics import median
from typing import TYPE_CHECKING

import numpy as np

from cosmopolis.devices.preflight import Finding
from cosmopolis.errors import UserError
from cosmopolis.session.protocols import SceneDescription, View
from cosmopolis.study.loading import Study
from cosmopolis.study.screens import HeadsetSettings
from cosmopolis.world.distal import compute_eye_height
from cosmopolis.world.pose import PlanarTransform, Pose

if TYPE_CHECKING:
    from cosmopolis.devices.headset import Headset

type Level = tuple[float, int]
"""`resolution_scale` and `multisamples`."""

LEVELS: tuple[Level, ...] = (
    *((0.5, 0), (0.5, 2), (0.6, 2), (0.7, 2), (0.8, 2), (0.8, 4), (0.9, 4)),
    *((1.0, 4), (1.1, 4), (1.2, 4), (1.3, 4), (1.4, 4), (1.5, 4), (1.5, 8)),
)
"""In ascending order of quality and of cost."""
FRAME_SHARE = 0.75
"""The fraction of a refresh period that rendering may take. The rest is for the compositor and the console."""
_VIEW_COUNT, _FINALIST_COUNT, _REPEAT_COUNT = 48, 3, 5


def list_test_views(study: Study, scene_description: SceneDescription) -> list[View]:
    """Return views along the study's routes or, without routes, in all directions from its intersections."""
    city = scene_description.city
    steps = sorted({step for route in study.routes.values() for step in zip(route.path, route.path[1:], strict=False)})
    poses = [(*city.points[source], city.get_heading(source, target)) for source, target in steps]
    poses = poses or [(*point, heading) for point in city.points for heading in (0.0, 90.0, 180.0, 270.0)]
    indices = np.unique(np.linspace(0, len(poses) - 1, _VIEW_COUNT).round().astype(int))
    head, vignette = Pose(z=compute_eye_height(city)), study.settings.comfort.vignette
    return [
        View(scene_description, PlanarTransform(x, y, 0.0, heading), head, vignette=vignette)
        for x, y, heading in (poses[index] for index in indices)
    ]


def find_highest_level(
    levels: Sequence[Level], measure_seconds: Callable[[Level], float], max_seconds: float
) -> Generator[str, None, tuple[Level, float]]:
    """Return the last of `levels` that takes at most `max_seconds`, or else the first, and its seconds.

    The search ascends, so that a weak graphics card is never given a frame that takes seconds.
    """
    best: tuple[Level, float] | None = None
    for level in levels:
        yield f"timing resolution_scale = {level[0]:g}, multisamples = {level[1]}"
        if (seconds := measure_seconds(level)) > max_seconds:
            return best or (level, seconds)
        best = level, seconds
    assert best
    return best


def tune_headset(headset: Headset, views: Sequence[View], current: HeadsetSettings) -> Generator[str | Finding]:
    """Time the heaviest of `views` at each level. The runtime's own pacing does not affect these times."""
    refresh_rate = headset.get_description()["refresh_rate"]
    max_scale = headset.max_resolution_scale
    levels = list(dict.fromkeys((min(scale, int(100 * max_scale) / 100), samples) for scale, samples in LEVELS))
    yield "searching for the heaviest view"
    with closing(headset.open_offscreen_eyes(*levels[0])) as eyes:
        eyes.time_view(views[0])
        finalists = sorted(views, key=eyes.time_view)[-_FINALIST_COUNT:]

    def measure_seconds(level: Level) -> float:
        headset.skip_frame()
        try:
            with closing(headset.open_offscreen_eyes(*level)) as eyes:
                return max(median(eyes.time_view(view) for _ in range(_REPEAT_COUNT)) for view in finalists)
        except UserError:  # The buffer exceeds the video memory.
            return float("inf")

    level, seconds = yield from find_highest_level(levels, measure_seconds, FRAME_SHARE / refresh_rate)
    yield assess_level(level, seconds, refresh_rate, current)


def assess_level(level: Level, seconds: float, refresh_rate: float, current: HeadsetSettings) -> Finding:
    """Compare the highest `level`, whose heaviest view took `seconds`, with the rig's `current` settings."""
    (scale, samples), max_seconds = level, FRAME_SHARE / refresh_rate
    keys = f"resolution_scale = {scale:g} with multisamples = {samples}"
    timing = f"the heaviest view takes {1000 * seconds:.1f} ms, and may take {1000 * max_seconds:.1f} ms"
    if seconds > max_seconds:
        message = f"No setting holds {refresh_rate:.0f} Hz: even at {keys}, {timing}."
        return Finding("image quality", "warning", message, "Lower the headset's refresh rate, or use a faster PC.")
    message = f"The highest setting that holds {refresh_rate:.0f} Hz is {keys}: {timing}."
    if level == (current.resolution_scale, current.multisamples):
        return Finding("image quality", "ok", f"{message} It is in use.")
    message += f" The rig has {current.resolution_scale:g} with {current.multisamples}."
    settings = {"resolution_scale": scale, "multisamples": samples}
    if current.resolution_scale <= scale and current.multisamples <= samples:
        return Finding("image quality", "ok", message, headset_settings=settings)
    return Finding("image quality", "warning", message, "Set those keys under [headset] in rig.toml.", settings)
