"""The programs that benchmarks/headset.py starts on Monado. Each returns CPU times of its main thread, in seconds."""

import json
import os
import sys
import time
from array import array
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import cosmopolis

WARM_UP_FRAMES, TIMED_FRAMES = 150, 600
os.environ["PYOPENGL_ERROR_CHECKING"] = "0"  # as the command does before it imports OpenGL
Wrap = Callable[[str, Callable[..., Any]], Callable[..., Any]]


def run_reference() -> dict[str, Any]:
    import logging

    from direct.showbase.ShowBase import ShowBase
    from p3dopenxr.p3dopenxr import P3DOpenXR
    from panda3d.core import load_prc_file_data

    logging.disable()
    load_prc_file_data("", "win-size 640 360\naudio-library-name null")
    base, frame_times = ShowBase(), []
    client = P3DOpenXR(base)
    framebuffer_properties = client.create_default_fb_props()
    framebuffer_properties.set_alpha_bits(8)  # Monado has no swapchain format without alpha.
    client.init(fb_props=framebuffer_properties)
    for _ in range(WARM_UP_FRAMES + TIMED_FRAMES + 1):
        base.task_mgr.step()
        frame_times.append(time.thread_time())
    assert client.session.should_render() and client.layer.pose_valid
    return {"total": np.diff(frame_times[WARM_UP_FRAMES:]).tolist()}


def wrap_drawing_and_calls(wrap: Wrap, prefix: str) -> None:
    """Wrap the rendering, and the OpenXR calls whose names start with `prefix`."""
    from cosmopolis.devices import xr_binding
    from cosmopolis.render.eyes import StereoRenderer
    from cosmopolis.render.window import Window

    class Loader:
        def __getitem__(self, name: str, loader: Any = xr_binding.loader) -> Any:
            return wrap(name, loader[name]) if name.startswith(prefix) else loader[name]

    xr_binding.loader = Loader()
    for owner, name in ((StereoRenderer, "render_eyes"), (Window, "draw")):
        setattr(owner, name, wrap(f"{owner.__name__}.{name}", getattr(owner, name)))


class FrameTimer:
    """Times frames. The overhead excludes rendering and the two xrWait calls, and includes most of the timer's cost."""

    def __init__(self) -> None:
        self.total_times, self.overhead_times, self._excluded_time = array("d"), array("d"), 0.0
        wrap_drawing_and_calls(self._exclude_function, "xrWait")

    def _exclude_function(self, _: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call_timed(*arguments: Any) -> Any:
            start = time.thread_time()
            result = function(*arguments)
            self._excluded_time += time.thread_time() - start
            return result

        return call_timed

    def start_frame(self) -> int:
        """Record the start of a frame, and return the number of frames started."""
        self.total_times.append(time.thread_time())
        self.overhead_times.append(self.total_times[-1] - self._excluded_time)
        return len(self.total_times)

    def list_times(self, skipped_frame_count: int) -> dict[str, Any]:
        return {
            "total": np.diff(self.total_times[skipped_frame_count:]).tolist(),
            "overhead": np.diff(self.overhead_times[skipped_frame_count:]).tolist(),
        }


def run_until(should_stop: Callable[[], bool], study: str, participant: str, **options: Any) -> None:
    """Run a headset session until `should_stop`, which is called before each frame, returns True."""
    from cosmopolis.devices.headset import Headset
    from cosmopolis.session.protocols import Command, Sample

    def read(headset: Headset, read: Callable[[Headset], Sample] = Headset.read) -> Sample:
        return read(headset)._replace(commands=[Command("stop")]) if should_stop() else read(headset)

    Headset.read = read
    assert cosmopolis.run(study, participant, display="headset", **options).reason == "operator"


def choose_scene(scene: str) -> None:
    from cosmopolis.render.scene import Scene
    from cosmopolis.render.scene_loader import SceneLoader

    if scene == "empty":
        Scene._build_geometry = Scene._set_panel = lambda *_: None
        SceneLoader.preload_scenes = lambda *_, **__: None


def run_cosmopolis(study: str, participant: str) -> dict[str, Any]:
    timer = FrameTimer()
    choose_scene("empty")
    run_until(lambda: timer.start_frame() > WARM_UP_FRAMES + TIMED_FRAMES, study, participant)
    return timer.list_times(WARM_UP_FRAMES)


def run_long(study: str, scene: str, minutes: str) -> dict[str, Any]:
    """Time every frame of a full session, including the autopilot."""
    choose_scene(scene)
    timer, start, memory = FrameTimer(), time.perf_counter(), []

    def should_stop() -> bool:
        timer.start_frame()
        if time.perf_counter() - start >= 60 * (len(memory) + 1):
            memory.append(int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20)
        return len(memory) >= int(minutes)

    run_until(should_stop, study, "P01", autopilot="paper")
    return timer.list_times(0) | {"memory": memory}


def run_baseline(study: str, scene: str) -> dict[str, Any]:
    """Time the minimal client: a frame's OpenXR calls and the rendering, with their results ignored."""
    from cosmopolis.devices.displays import open_headset
    from cosmopolis.session.protocols import SceneDescription
    from cosmopolis.study.rig import read_rig
    from cosmopolis.world.landmarks import make_empty_layout
    from tests.pictures import make_view

    timer, city = FrameTimer(), cosmopolis.load_study(study).city
    with open_headset(read_rig(Path(study))) as system:
        headset = system.display
        while headset.read().tracking != "ok" or not headset._should_render:
            headset._finish_frame()
        headset._finish_frame()
        if scene == "empty":
            headset._scene.root.hide()
        else:
            headset._scene.update(make_view(SceneDescription(city, make_empty_layout(city)), *city.points[0], 0))
        controllers, locator, swapchain = headset.controllers, headset._locator, headset._swapchain
        inputs = [controllers._sync_actions, *(read for _, read, _ in controllers._sticks), controllers._read_button]
        steps = [headset._begin_frame, locator._locate_views, *inputs]
        while timer.start_frame() <= WARM_UP_FRAMES + TIMED_FRAMES:
            headset._lifecycle._poll_event()
            headset._wait_frame()
            display_time = headset._frame_state.predicted_display_time
            locator._locate_info.display_time = swapchain._end_info.display_time = display_time
            for step in steps:
                step()
            headset._renderer.render_eyes(*swapchain.acquire_textures())
            for ring in swapchain._rings:
                ring.release_image()
            assert swapchain._end_frame() == 0
    return timer.list_times(WARM_UP_FRAMES)


def run_parts(study: str, scene: str) -> dict[str, Any]:
    """Return the median exclusive CPU time of each part of a frame. The timers add a little to each."""
    from cosmopolis.devices.controllers import Controllers
    from cosmopolis.devices.headset import Headset
    from cosmopolis.devices.operator import OperatorConsole
    from cosmopolis.render.eyes import StereoRenderer
    from cosmopolis.render.scene import Scene
    from cosmopolis.session.autopilot import Autopilot
    from cosmopolis.session.loop import Session

    times_by_part: dict[str, list[float]] = defaultdict(list)
    nested_times = [0.0]

    def wrap_with_timer(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call_timed(*arguments: Any) -> Any:
            nested_times.append(0.0)
            start = time.thread_time()
            result = function(*arguments)
            elapsed = time.thread_time() - start
            times_by_part[name].append(elapsed - nested_times.pop())
            nested_times[-1] += elapsed
            return result

        return call_timed

    parts = {
        Headset: ("read", "show_view"),
        Controllers: ("read_state",),
        Autopilot: ("read",),
        StereoRenderer: ("set_views",),
        Scene: ("update",),
        OperatorConsole: ("update",),
        Session: ("_begin_frame", "_finish_frame"),
    }
    for owner, names in parts.items():
        for name in names:
            setattr(owner, name, wrap_with_timer(f"{owner.__name__}.{name}", getattr(owner, name)))
    wrap_drawing_and_calls(wrap_with_timer, "xr")
    choose_scene(scene)
    end = time.perf_counter() + 60
    run_until(lambda: time.perf_counter() > end, study, "P02", autopilot="paper")
    return {name: float(np.median(times[-TIMED_FRAMES:])) for name, times in times_by_part.items()}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
