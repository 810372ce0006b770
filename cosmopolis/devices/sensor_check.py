"""The pre-flight findings of a headset's eye tracker and of a Vive tracker."""

from collections.abc import Sequence
from statistics import median

from cosmopolis.devices.preflight import Finding, format_pose
from cosmopolis.session.protocols import Sample

MIN_GAZE_SHARE, MIN_TORSO_SHARE = 0.8, 0.95
"""The share of frames with a valid sample below which a warning is given."""


def assess_gaze(samples: Sequence[Sample]) -> Finding:
    valid_samples = [(sample.time, sample.gaze.time) for sample in samples if sample.gaze and sample.gaze.pose]
    remedy = "Put the headset on, run its own eye calibration, and allow this program to use eye tracking."
    if not valid_samples:
        return Finding("eye tracker", "failed", f"None of {len(samples)} frames had a valid gaze sample.", remedy)
    share = len(valid_samples) / len(samples)
    ages = [1000 * (frame_time - time) for frame_time, time in valid_samples if time is not None]
    timing = f"taken {median(ages):.0f} ms before their frames are shown" if ages else "without times of their own"
    message = f"{share:.0%} of frames had valid gaze samples, {timing}."
    if share < MIN_GAZE_SHARE:
        return Finding("eye tracker", "warning", message, remedy)
    return Finding("eye tracker", "ok", message)


def assess_vive_tracker(samples: Sequence[Sample], role: str) -> Finding:
    readings = [reading for sample in samples for reading in sample.readings]
    if not readings:
        remedy = f"Switch it on, and give it the role '{role}' in SteamVR under Settings > Manage Trackers."
        return Finding("Vive tracker", "failed", f"No tracker with the role '{role}' is tracked.", remedy)
    share = len(readings) / len(samples)
    message = f"On the {role}, tracked in {share:.0%} of frames, at {format_pose(readings[-1].pose)}."
    if share < MIN_TORSO_SHARE:
        return Finding("Vive tracker", "warning", message, "Give the base stations a clear view of it.")
    return Finding("Vive tracker", "ok", message)
