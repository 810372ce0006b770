"""The pre-flight check of a headset and its controllers."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from cosmopolis.devices.headset import Headset
from cosmopolis.devices.openxr import UNKNOWN_SOURCES_REMEDY
from cosmopolis.devices.preflight import Check, Finding, format_controls, format_pose
from cosmopolis.devices.sensor_check import assess_gaze, assess_vive_tracker
from cosmopolis.session.protocols import Sample
from cosmopolis.study.rig import Rig

WARM_UP_FRAME_COUNT = 5
"""Frames that are not measured. They upload the city, which a sitting does behind a fade."""
_MAX_LATE_FRACTION = 0.05


def check_headset(headset: Headset, frames: Iterator[Sample], seconds: float, rig: Rig) -> Check:
    """Measure `frames`, which renders on `headset`, for `seconds`."""
    warm_up_samples = list(islice(frames, WARM_UP_FRAME_COUNT))
    samples: list[Sample] = []
    initial_count, deadline = headset.rendered_frame_count, time.perf_counter() + seconds
    for sample in frames:
        samples.append(sample)
        yield f"{sample.tracking}: {format_pose(sample.head)}; {format_controls(sample)}"
        if len(samples) > 1 and time.perf_counter() > deadline:
            break
    if stop_reason := _find_stop_reason([*warm_up_samples, *samples]):
        yield Finding("headset", "failed", f"Rendering stopped: {stop_reason}.", "Restart the headset's software.")
        return
    description = headset.get_description()
    yield assess_frames(samples, headset.rendered_frame_count - initial_count, description)
    yield from assess_setup(description, rig.headset.resolution_scale, headset.controllers.get_profiles())
    if any(sample.gaze for sample in samples):
        yield assess_gaze(samples)
    if rig.vive_tracker:
        yield assess_vive_tracker(samples, rig.vive_tracker.role)


def _find_stop_reason(samples: Iterable[Sample]) -> str:
    return next((command.text for sample in samples for command in sample.commands if command.name == "stop"), "")


def assess_frames(samples: Sequence[Sample], rendered_count: int, description: Mapping[str, Any]) -> Finding:
    """Judge the tracking and the frame rate. A rate is reported only if all of `samples` were rendered."""
    name, sample_count = f"{description['headset']} through {description['runtime']}", len(samples)
    remedy = (
        "Put it on, close any menu in it, and give its cameras light or its base stations a clear view. "
        + UNKNOWN_SOURCES_REMEDY
    )
    if rendered_count < max(sample_count, 2):
        message = f"{name}: {rendered_count} of {sample_count} frames were rendered, so no frame rate was measured."
        return Finding("headset", "warning", message, remedy)
    frame_rate = (sample_count - 1) / (samples[-1].time - samples[0].time)
    late_count = sum(sample.missed > 0 for sample in samples)
    width, height = description["eye_size"]
    message = (
        f"{name}: {frame_rate:.0f} frames a second in the city, at {width} × {height} pixels per eye and "
        f"{description['refresh_rate']:.0f} Hz; {late_count} of {sample_count} late."
    )
    if untracked := Counter(sample.tracking for sample in samples if sample.tracking != "ok"):
        state, count = untracked.most_common(1)[0]
        message += f" Tracking was '{state}' in {count} frames, which pauses a sitting."
        return Finding("headset", "warning", message, remedy)
    if late_count > _MAX_LATE_FRACTION * sample_count:
        remedy = "Close other programs, and lower headset.resolution_scale or headset.multisamples in rig.toml."
        return Finding("headset", "warning", message, remedy)
    return Finding("headset", "ok", f"{message} Head at {format_pose(samples[-1].head)}.")


def assess_setup(
    description: Mapping[str, Any], resolution_scale: float, profiles: Mapping[str, str]
) -> Iterator[Finding]:
    """Report each setting that the runtime could not provide, and then the controllers' interaction `profiles`."""
    if description["room"] != "stage":
        message = f"The runtime locates no play area, so the space '{description['room']}' estimates the floor."
        yield Finding("play area", "warning", message, "Run the room or boundary setup in the headset's software.")
    if (max_scale := description["resolution_scale"]) < resolution_scale:
        message = f"headset.resolution_scale is {resolution_scale:g}, but the runtime's limit is {max_scale:.3g}."
        yield Finding("resolution", "warning", f"{message} The limit is used.", "Lower that key in rig.toml.")
    if description["display_times"] == "estimated":
        message = "The runtime gives no valid display times, so frame times are estimated."
        yield Finding("frame times", "warning", message, "Update the headset's software.")
    if profiles:
        yield Finding("controllers", "ok", f"{', '.join(f'{hand}: {name}' for hand, name in profiles.items())}.")
    else:
        yield Finding("controllers", "warning", "None is on.", "Switch one on and move it, or plug in a gamepad.")
