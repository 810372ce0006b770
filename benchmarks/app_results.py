"""Time the app's list of 300 participants: `python benchmarks/app_results.py`.

The recordings are those of status.py, made by this installation. A time runs from the start of the navigation until
Chromium shows the last row, and until the columns that need every frame are filled in. The server is a new process
that has shown only its first page, so the first visit includes its imports.
"""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import write_design
from playwright.sync_api import sync_playwright
from status import add_participants

PARTICIPANT_COUNT = 300
VISIT_COUNT = 4


def time_visits(url: str) -> None:
    print("| Visit | List (s) | With data quality (s) |\n|---|---|---|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(url)
        last_row = page.locator("#participants tbody tr").nth(PARTICIPANT_COUNT - 1)
        for visit in range(1, VISIT_COUNT + 1):
            start = time.perf_counter()
            page.goto(url.split("/?")[0] + "/results?study=study", wait_until="domcontentloaded")
            last_row.wait_for()
            list_seconds = time.perf_counter() - start
            last_row.locator(".late-frames:not(:empty)").wait_for(timeout=120_000)
            print(f"| {visit} | {list_seconds:.2f} | {time.perf_counter() - start:.2f} |")


def main(directory: Path) -> None:
    add_participants(sys.executable, write_design(directory / "study", 7, 8, 10), PARTICIPANT_COUNT)
    arguments = [sys.executable, "-u", "-m", "cosmopolis", "app", str(directory), "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            time_visits(next(match[0] for line in server.stdout or () if (match := re.search(r"http://\S+", line))))
        finally:
            server.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory))
