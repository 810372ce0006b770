"""Measure CPU time per frame and memory in a long session: `python -m benchmarks.frame_work`. It needs psutil.

An autopilot runs the bundled study for an hour at 120 Hz, on a simulated clock. The figure is the main thread's CPU
time for input, session, markers, recording and scene update, including garbage collection. Panda3D renders one untimed
frame a second, so that its memory is included. benchmarks/headset.py adds the OpenXR calls and the console.

The first two minutes are then repeated in real time. The work is identical, so the difference is the cost of resuming
after an 8 ms sleep, which is mostly cache misses.
"""

import time
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil

import cosmopolis
from benchmarks.long_sessions import format_frame_times, lengthen_study
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.session.clock import RealTimeClock, SimulatedClock
from cosmopolis.session.equipment import Equipment
from cosmopolis.session.protocols import Command, Input, Sample, View

FRAME_RATE = 120
FRAMES_PER_MINUTE = FRAME_RATE * 60


class FrameTimer:
    """An Input and Display that measures the CPU time from reading a sample to the end of showing its view."""

    def __init__(self, clock: Input, screen: Offscreen, frame_count: int) -> None:
        self._clock, self._screen, self.field_of_view = clock, screen, screen.field_of_view
        # Preallocated, so that they do not count as memory growth.
        self.cpu_times, self.is_city_visible = np.full(frame_count, np.nan), np.full(frame_count, True)
        self.memory: list[float] = []
        self.frame_index, self._start = 0, 0.0

    def read(self) -> Sample:
        sample = self._clock.read()
        self._start = time.thread_time()
        return sample._replace(commands=[Command("stop")]) if self.frame_index == len(self.cpu_times) - 1 else sample

    def calibrate_posture(self) -> None:
        pass

    def show_view(self, view: View) -> None:
        self._screen.scene.update(view)
        self.cpu_times[self.frame_index], self.is_city_visible[self.frame_index] = (
            time.thread_time() - self._start,
            view.fade < 1,
        )
        self.frame_index += 1
        if self.frame_index % FRAME_RATE == 0:
            self._screen.graphics.render_frame()
        if self.frame_index % FRAMES_PER_MINUTE == 0:
            self.memory.append(psutil.Process().memory_info().rss / 2**20)


def time_session(minutes: int, fast: bool) -> FrameTimer:
    with TemporaryDirectory() as temporary_directory, Offscreen((64, 64), 90, samples=0) as screen:
        study = cosmopolis.new_study(Path(temporary_directory) / "study")
        lengthen_study(study)
        (study / "rig.toml").write_text("photodiode = true", encoding="utf-8")
        clock = SimulatedClock(FRAME_RATE) if fast else None
        timer = FrameTimer(clock or RealTimeClock(FRAME_RATE), screen, minutes * FRAMES_PER_MINUTE)
        with patch(
            "cosmopolis.api.run.connect_equipment", return_value=nullcontext(Equipment(timer, timer, clock=clock))
        ):
            cosmopolis.run(study, "P01", autopilot="paper", fast=fast)
    assert timer.frame_index == len(timer.cpu_times), f"The session ended after {timer.frame_index} frames"
    return timer


def main() -> None:
    timer = time_session(60, fast=True)
    print(format_frame_times("First half hour", timer.cpu_times[: 30 * FRAMES_PER_MINUTE]))
    print(format_frame_times("Whole hour", timer.cpu_times))
    print(format_frame_times("While the city is visible", timer.cpu_times[timer.is_city_visible]))
    print("Memory in MiB at minute", ", ".join(f"{m}: {timer.memory[m - 1]:.0f}" for m in (1, 10, 20, 30, 40, 50, 60)))
    print(format_frame_times("First two minutes", timer.cpu_times[: 2 * FRAMES_PER_MINUTE]))
    print(format_frame_times("The same in real time", time_session(2, fast=False).cpu_times))


if __name__ == "__main__":
    main()
