"""Time the Design page: from an edit to its check being shown, and the frames of a drag in a real town.

Usage: python benchmarks/app_design.py HELSINKI.osm.pbf
"""

import shutil
import statistics
import sys
import time
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from playwright.sync_api import Page, sync_playwright

import cosmopolis
from cosmopolis.app.server import AppServer

REPETITION_COUNT = 15
TIME_EDIT = """async ([selector, value]) => {
  const [main, field] = [document.querySelector("main"), document.querySelector(selector)];
  const start = performance.now();
  field.value = value;
  field.dispatchEvent(new Event("input"));
  await new Promise((resolve) => {
    new MutationObserver(() => main.dataset.state === "idle" && resolve()).observe(main, { attributes: true });
  });
  return performance.now() - start;
}"""
RECORD_FRAMES = """() => {
  const frameTimes = (window.frameTimes = []);
  const recordFrame = (time) => frameTimes.push(time) < 1000 && requestAnimationFrame(recordFrame);
  requestAnimationFrame(recordFrame);
}"""


def time_edits(page: Page, name: str, section: str, key: str) -> None:
    """Print the time from typing a new value of `key` until the page has shown its check."""
    page.goto("about:blank")
    page.goto(f"/design?study={name}#{section}")
    page.wait_for_selector("main[data-state=idle]")
    start_cpu = time.process_time()
    times = [page.evaluate(TIME_EDIT, [f'[data-key="{key}"] input', 20 + n]) for n in range(REPETITION_COUNT)]
    cpu = 1000 * (time.process_time() - start_cpu) / REPETITION_COUNT
    assert "No problems" in page.inner_text("#summary")
    print(
        f"{name}, {key}: median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms, server CPU {cpu:.0f} ms"
    )
    page.click("#discard")
    page.wait_for_selector("main[data-state=idle]")


def time_drag(page: Page, description: str, x: float, y: float) -> None:
    page.mouse.move(x, y)
    page.mouse.down()
    page.evaluate(RECORD_FRAMES)
    for step in range(120):
        page.mouse.move(x + abs(60 - step), y + step / 2)
    times = page.evaluate("frameTimes")
    page.keyboard.press("Escape")
    page.mouse.up()
    intervals = [later - earlier for earlier, later in pairwise(times)]
    median, slow = statistics.median(intervals), statistics.quantiles(intervals, n=20)[-1]
    print(f"helsinki, {description}: frame interval median {median:.1f} ms, 95th percentile {slow:.1f} ms")


def main() -> None:
    with TemporaryDirectory() as directory, sync_playwright() as playwright:
        root = Path(directory)
        for template in ("cosmopolis", "cognitive-map"):
            cosmopolis.new_study(root / template, template)
        cosmopolis.new_study(root / "helsinki", osm=sys.argv[1])
        server = AppServer(root, state_directory=root / "state")
        Thread(target=server.serve_requests, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=server.origin, viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        page.goto(server.url)
        for name in ("cosmopolis", "cognitive-map", "helsinki"):
            time_edits(page, name, "settings", "study:seed")
            time_edits(page, name, "streets", "city:seed")
        label, frame = page.locator(".map-labels text").first.bounding_box(), page.locator("#map").bounding_box()
        assert label and frame
        time_drag(page, "dragging an intersection", label["x"] + label["width"] / 2, label["y"] + label["height"] / 2)
        page.get_by_role("button", name="Route", exact=True).click()
        time_drag(page, "panning with all routes", frame["x"] + 20, frame["y"] + 20)
        server.request_shutdown()


if __name__ == "__main__":
    main()
