"""Take the pictures of the app in the old town: the Design page, and the live view of a rehearsal. It needs Chromium.

Usage: python analysis/app_picture.py docs/images
"""

import shutil
import sys
import tempfile
from pathlib import Path
from threading import Thread

from playwright.sync_api import Page, expect, sync_playwright

import cosmopolis
from cosmopolis.app.server import AppServer

TRACK_LENGTH = 90
"""The picture is taken when the autopilot has walked this many metres."""


def photograph_design(page: Page, path: Path) -> None:
    page.get_by_role("link", name="Routes").click()
    page.get_by_role("button", name="View", exact=True).click()
    start = page.locator(".route-end.start circle").bounding_box()
    assert start
    page.mouse.click(start["x"] + start["width"] / 2, start["y"] + start["height"] / 2)
    page.mouse.move(0, 0)
    expect(page.locator("#view img")).to_be_visible()
    page.screenshot(path=path)


def photograph_rehearsal(page: Page, path: Path) -> None:
    page.get_by_role("link", name="Run: old-town").click()
    page.get_by_role("button", name="Rehearse").click()
    expect(page.locator("#live-details")).to_contain_text("practice")
    page.get_by_role("button", name="Skip").click()
    page.get_by_role("button", name="Skip it").click()
    page.mouse.move(0, 0)
    expect(page.locator("#live-trial")).to_contain_text("Trial 2")
    while page.locator(".map-track").evaluate("(track) => track.getTotalLength()") < TRACK_LENGTH:
        page.wait_for_timeout(500)
    page.screenshot(path=path)


def draw_picture(output_directory: Path) -> None:
    expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        cosmopolis.new_study(Path(directory) / "old-town", "old-town")
        server = AppServer(Path(directory), state_directory=Path(directory) / ".state")
        Thread(target=server.serve_requests, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 640}, device_scale_factor=1.5)
        page.goto(server.url)
        design_page = browser.new_page(viewport={"width": 1366, "height": 768})
        design_page.goto(server.url)
        design_page.goto(f"{server.origin}/design?study=old-town")
        photograph_design(design_page, output_directory / "app_design.png")
        photograph_rehearsal(page, output_directory / "app.png")
        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_text("The rehearsal stopped early")).to_be_visible()
        server.request_shutdown()


if __name__ == "__main__":
    draw_picture(Path(sys.argv[1]))
