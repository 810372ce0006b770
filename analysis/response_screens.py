"""Render the screens of the response tasks, from an autopilot's sitting in the study of docs/response-tasks.md.

Usage: python analysis/response_screens.py docs/images [TEXT_SIZE]
"""

import re
import sys
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw

from cosmopolis.render.fonts import load_font
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.session.clock import SimulatedClock
from cosmopolis.session.enrolment import EnrolmentRequest, enrol_new_participant
from cosmopolis.session.equipment import Equipment
from cosmopolis.session.runner import record_sitting
from cosmopolis.study.loading import load_study
from cosmopolis.study.rig import Rig
from cosmopolis.tasks.catalog import load_tasks

PAGE = Path(__file__).parent.parent / "docs" / "response-tasks.md"
CITY = "street_width = 7\ncolumns = [0, 22, 44, 66]\nrows = [0, 22, 44]"
PROGRESS = {
    "point": 0.0,
    "jrd": 1.0,
    "estimate_distance": 1.0,
    "place_on_map": 0.7,
    "recognize": 1.0,
    "recall_direction": 1.0,
    "order_landmarks": 0.6,
    "choose_turns": 0.5,
}
"""The frame that is shown for each task, as a fraction of its frames with a response in progress."""
SIZE, CAPTION_HEIGHT, GAP, COLUMN_COUNT = (480, 440), 34, 6, 4


class ViewCollector:
    """A Console that keeps the views in which a response is in progress, by task."""

    note = None

    def __init__(self):
        self.views = defaultdict(list)

    def update(self, view, status):
        if view.crosshair or (view.selected is not None and view.panel.visible):
            self.views[status.task].append(view)
        return ()


def collect_views(text_size):
    settings = re.search(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1]
    with TemporaryDirectory() as name:
        directory, clock, collector = Path(name), SimulatedClock(10), ViewCollector()
        (directory / "city.toml").write_text(CITY, encoding="utf-8")
        (directory / "study.toml").write_text(f"{settings}\n[comfort]\ntext_size = {text_size}", encoding="utf-8")
        tasks = load_tasks(load_study(directory))
        request = EnrolmentRequest("", {}, "chance", {"lapse_rate": 0.0, "distance_error": 0.05})
        enrolment = enrol_new_participant(tasks.study, "P01", request, 1)
        equipment = nullcontext(Equipment(clock, console=collector, clock=clock))
        record_sitting(directory, enrolment, tasks, Rig(), equipment, lambda *_: nullcontext())
    return collector.views


def draw_screens(output_directory, text_size=1.0):
    views, (width, height) = collect_views(text_size), (SIZE[0] + GAP, SIZE[1] + CAPTION_HEIGHT)
    sheet = Image.new("RGB", (COLUMN_COUNT * width - GAP, len(PROGRESS) // COLUMN_COUNT * height), "white")
    with Offscreen((2 * SIZE[0], 2 * SIZE[1]), 56, sharp=True) as display:
        for index, (task, progress) in enumerate(PROGRESS.items()):
            view = views[task][round(progress * (len(views[task]) - 1))]
            display.camera.node().get_lens().set_fov(56 if view.fade else 72)
            left, top = index % COLUMN_COUNT * width, index // COLUMN_COUNT * height
            sheet.paste(Image.fromarray(display.render_image(view)).reduce(2), (left, top + CAPTION_HEIGHT))
            ImageDraw.Draw(sheet).text((left, top + CAPTION_HEIGHT - 8), task, "black", load_font(None, 20), "ls")
    sheet.save(output_directory / "response_tasks.jpg", quality=88)


if __name__ == "__main__":
    draw_screens(Path(sys.argv[1]), *map(float, sys.argv[2:]))
