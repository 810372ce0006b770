"""Time the app's first page, its map and its live view: `python -m benchmarks.app [helsinki.osm.pbf]`.

The first page is timed from the start of `cosmopolis app` until Chromium, which is already running, has shown the list
of studies. The map is dragged in a circle by one pointer event for each animation frame, at three zoom levels, and the
intervals between frames are measured. The live view's cost is the CPU time of the sitting's monitor thread, which
writes the real status log, relative to that of its frames, as benchmarks/frame_work.py measures them, in one real-time
run at 120 Hz. The server and the browser are other processes, and the frame loop itself does nothing for them.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import FileIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

import cosmopolis
from benchmarks.frame_work import FRAME_RATE, FrameTimer
from cosmopolis.app.activity_process import StatusChannel
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.session.clock import RealTimeClock
from cosmopolis.session.equipment import Equipment

LIVE_SECONDS = 40
MAP_SCRIPT = """async (zoom) => {
  const { CityMap } = await import("/static/city-map.js");
  const { postJson } = await import("/static/requests.js");
  const container = document.createElement("div");
  document.querySelector("main").replaceChildren(container);
  container.style.height = "660px";
  window.map = new CityMap(container);
  map.setGeometry(await postJson("/map?study=town"));
  map.zoomBy(zoom);
  await new Promise((resolve) => setTimeout(resolve, 500));
}"""
DRAG_SCRIPT = """async () => {
  map.svg.setPointerCapture = () => {};  // A synthetic pointer cannot be captured.
  const send = (type, angle) => map.svg.dispatchEvent(
    new PointerEvent(type, { clientX: 680 + 250 * Math.cos(angle), clientY: 400 + 250 * Math.sin(angle) }));
  send("pointerdown", 0);
  const times = [];
  for (let index = 0; index <= 120; index += 1) {
    times.push(await new Promise(requestAnimationFrame));
    send("pointermove", (index / 60) * Math.PI);
  }
  send("pointerup", 0);
  return times;
}"""


@contextmanager
def open_app(page: Page, root: Path) -> Iterator[psutil.Process]:
    command = [sys.executable, "-m", "cosmopolis", "app", str(root), "--no-browser"]
    environment = os.environ | {"XDG_STATE_HOME": str(root / ".state")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            page.goto(server.stdout.readline().split()[-1], wait_until="commit")
            page.get_by_role("link", name="Run: study").wait_for()
            yield psutil.Process(server.pid)
        finally:
            server.kill()


def measure_child_cpu_time() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def time_pages(root: Path, osm_path: str | None) -> None:
    if osm_path:
        city_path = cosmopolis.new_study(root / "town", osm=osm_path) / "city.toml"
        city_text = city_path.read_text(encoding="utf-8").replace('buildings = "uniform"', 'buildings = "footprints"')
        city_path.write_text(city_text, encoding="utf-8")
        print(f"The town has {len(cosmopolis.describe_map(root / 'town')['buildings'])} building outlines.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, durations = browser.new_page(viewport={"width": 1366, "height": 768}), []
        for _ in range(3):
            start = time.perf_counter()
            with open_app(page, root) as server:
                durations.append((time.perf_counter() - start, sum(server.cpu_times()[:2])))
        duration, cpu_time = np.median(durations, axis=0)
        print(f"First page: {duration:.2f} s (target 2 s), with {cpu_time:.2f} s of the server's CPU time")
        with open_app(page, root):
            page.wait_for_load_state("networkidle")
            for zoom in (1, 4, 16) if osm_path else ():
                page.evaluate(MAP_SCRIPT, zoom)
                start = measure_child_cpu_time()
                intervals = np.diff(page.evaluate(DRAG_SCRIPT))
                cpu_time = 1000 * (measure_child_cpu_time() - start) / len(intervals)
                median, high = np.percentile(intervals, [50, 95])
                print(f"Dragging at {zoom}×: frame interval median {median:.1f} ms, 95th percentile {high:.1f} ms")
                print(f"  Chromium's CPU time, without a graphics card: {cpu_time:.1f} ms a frame")


def time_live_view(root: Path) -> None:
    (commands_path := root / "commands").touch()
    thread_times = []
    with (
        Offscreen((64, 64), 90, samples=0) as screen,
        FileIO(root / "status", "w") as status_file,
        FileIO(commands_path) as commands_file,
    ):
        channel = StatusChannel(status_file, commands_file)
        timer = FrameTimer(RealTimeClock(FRAME_RATE), screen, LIVE_SECONDS * FRAME_RATE)

        def exchange_update(update: dict) -> list:
            commands = channel.exchange_update(update)
            if "maps" not in update:
                thread_times.append(time.thread_time())
            return commands

        with patch("cosmopolis.api.run.connect_equipment", return_value=nullcontext(Equipment(timer, timer))):
            cosmopolis.run(root / "study", "P01", autopilot="paper", monitor=exchange_update)
    frame_work = timer.cpu_times[timer.is_city_visible].mean()
    monitor_work = thread_times[-1] / timer.frame_index
    print(
        f"Live view: {monitor_work * 1e6:.1f} µs a frame, beside the frame's own {frame_work * 1e6:.0f} µs: "
        f"{monitor_work / frame_work:.1%} (target 5%)"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        cosmopolis.new_study(Path(temporary_directory) / "study")
        time_pages(Path(temporary_directory), sys.argv[1] if len(sys.argv) > 1 else None)
        time_live_view(Path(temporary_directory))
