"""Find the longest frames of whole sittings: `python -m benchmarks.stalls [FRAME_RATE [TEMPLATE ...]]`.

An autopilot runs the first sitting of each template on a simulated clock, by default at 90 Hz. Every frame is rendered
for two eyes of 16 × 16 pixels, and the operator's console is redrawn at its usual rate. A frame's figure is the CPU
time of the main thread, so it includes scene changes, uploads and shader compilation, and excludes other processes
and the autopilot's own work.

Mesa's software renderer transforms every vertex on the main thread, which alone takes over 8 ms in a town. There the
frames that show the city are therefore not rendered, and only a GPU's figures cover those.
"""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
os.environ.setdefault("PYOPENGL_ERROR_CHECKING", "0")

import numpy as np

import cosmopolis
from benchmarks.pixels import ANGLES
from cosmopolis.render.console import ConsolePage
from cosmopolis.render.graphics import Graphics
from cosmopolis.render.offscreen_eyes import OffscreenEyes, Optics
from cosmopolis.render.scene import Scene
from cosmopolis.render.scene_loader import SceneLoader
from cosmopolis.session.autopilot import Autopilot
from cosmopolis.session.clock import SimulatedClock
from cosmopolis.session.equipment import Equipment


class TimedDisplay:
    """An Input, Display and Console that measures each frame from its sample to the next `read`."""

    field_of_view, note = 100.0, None

    def __init__(self, graphics, clock):
        self.scene, self._clock = Scene(), clock
        self._eyes = OffscreenEyes(graphics, self.scene, (16, 16), 4, Optics(ANGLES))
        self._graphics, self._output = graphics, graphics.open_buffer((64, 36), 4)
        self._output.active = False
        self._page = ConsolePage(SimpleNamespace(output=self._output, draw=self._draw_console), self.scene, 100, [])
        self._renders_city = "llvmpipe" not in graphics.gsg.driver_renderer
        self.seconds, self.labels, self._start = [], [], None
        self.first_frame_time = 0.0

    def _draw_console(self):
        self._output.active = True
        self._graphics.render_frame()
        self._output.active = False

    def read(self):
        if self._start is None:
            self.first_frame_time = time.process_time()
        else:
            self.seconds.append(time.thread_time() - self._start)
        return self._clock.read()

    def start_frame(self, sample):
        self._start = time.thread_time()
        return sample

    def calibrate_posture(self):
        pass

    def update(self, view, status):
        self.labels.append(sys.intern(f"{status.task}/{status.phase}"))
        self._page.update(view, status, None)
        return ()

    def show_view(self, view):
        if self._renders_city or view.fade >= 1:
            self._eyes.time_view(view)
            self._page.draw()
        else:
            self.scene.update(view)


def time_sitting(template, frame_rate):
    with TemporaryDirectory() as directory, Graphics(["headless"]) as graphics:
        study, clock = cosmopolis.new_study(Path(directory) / "study", template), SimulatedClock(frame_rate)
        groups = cosmopolis.load_study(study).settings.groups
        start, options = time.process_time(), {"group": groups[0]} if groups else {}
        display = TimedDisplay(graphics, clock)
        equipment = Equipment(display, display, display, loader=SceneLoader(display.scene), clock=clock)
        with (
            patch("cosmopolis.api.run.connect_equipment", return_value=nullcontext(equipment)),
            patch.object(Autopilot, "read", lambda self, read=Autopilot.read: display.start_frame(read(self))),
        ):
            assert cosmopolis.run(study, "P01", autopilot="paper", fast=True, **options).finished
    milliseconds = 1000 * np.array(display.seconds)
    median, percentile = np.percentile(milliseconds, (50, 99.9))
    longest = ", ".join(f"{milliseconds[index]:.0f} {display.labels[index]}" for index in np.argsort(-milliseconds)[:4])
    return (
        f"{template:20} {len(milliseconds):7} frames, median {median:.2f} ms, 99.9% {percentile:5.2f} ms, "
        f"{np.sum(milliseconds > 8):4} over 8 ms; "
        f"first after {display.first_frame_time - start:.1f} s; longest: {longest}"
    )


def main(frame_rate="90", *templates):
    directory = Path(__file__).parents[1] / "assets" / "templates"
    templates = templates or sorted(path.name for path in directory.iterdir() if path.is_dir())
    # Each runs in a new process, so that nothing is cached.
    with ProcessPoolExecutor(max((os.process_cpu_count() or 1) // 2, 1), max_tasks_per_child=1) as pool:
        for line in pool.map(time_sitting, templates, [float(frame_rate)] * len(templates)):
            print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
