"""Measure trigger pulses on a pseudo-terminal: `python -m benchmarks.trigger_pulse`. It takes 15 s, on Linux.

A Brain Products driver sends 2 ms pulses, and another process timestamps each byte. Meanwhile the main thread runs
Python code for a part of each 120 Hz frame, so that it competes with the pulse thread for the GIL. Each load is
measured with the driver's thread switch interval and with Python's default. On a loaded machine the timestamps are late
too, which makes some pulses appear shorter than 2 ms.
"""

import os
import sys
import time
import tty
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from cosmopolis.devices.trigger_box import SWITCH_INTERVAL, TriggerBox
from cosmopolis.study.rig import TriggerBoxSettings

PULSE_WIDTH = 0.002
FRAME_PERIOD = 1 / 120
FRAMES_PER_MARKER = 4
MARKER_COUNT = 100
DEFAULT_SWITCH_INTERVAL = 0.005


def read_arrival_times(descriptor: int, byte_count: int) -> list[float]:
    arrival_times: list[float] = []
    while len(arrival_times) < byte_count:
        data = os.read(descriptor, 4096)
        arrival_times += [time.perf_counter()] * len(data)
    return arrival_times


def measure_pulses(busy_duration: float, switch_interval: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each pulse's width, and its arrival time minus its recorded write time, in seconds."""
    master, slave = os.openpty()
    tty.setraw(slave)
    settings = TriggerBoxSettings(model="brain_products", port=os.ttyname(slave), pulse=PULSE_WIDTH)
    with ProcessPoolExecutor(1, mp_context=get_context("fork")) as pool:
        reader = pool.submit(read_arrival_times, master, 1 + 2 * MARKER_COUNT)  # The start-up sends one zero.
        with TriggerBox(settings) as box:
            sys.setswitchinterval(switch_interval)
            for frame in range(MARKER_COUNT * FRAMES_PER_MARKER):
                frame_start = time.perf_counter()
                if frame % FRAMES_PER_MARKER == 0:
                    box.send(1, "", 0.0, frame)  # With a frame time of 0, `offset` is the write time.
                while time.perf_counter() < frame_start + busy_duration:
                    pass
                time.sleep(max(0.0, frame_start + FRAME_PERIOD - time.perf_counter()))
            write_times = [notice.details["offset"] for notice in box.flush()]
        onsets, ends = np.reshape(reader.result()[1:], (-1, 2)).T
    os.close(master)
    os.close(slave)
    return ends - onsets, onsets - write_times


def main() -> None:
    print("Busy ms per frame | switch interval | pulse ms: min, median, 95%, max | arrival after write ms: median, max")
    for busy_duration in (0.002, 0.008):
        for switch_interval in (SWITCH_INTERVAL, DEFAULT_SWITCH_INTERVAL):
            widths, latencies = measure_pulses(busy_duration, switch_interval)
            width_text = ", ".join(f"{value:.2f}" for value in np.percentile(1000 * widths, [0, 50, 95, 100]))
            latency_text = ", ".join(f"{value:.2f}" for value in np.percentile(1000 * latencies, [50, 100]))
            print(f"{1000 * busy_duration:g} | {1000 * switch_interval:g} ms | {width_text} | {latency_text}")


if __name__ == "__main__":
    main()
