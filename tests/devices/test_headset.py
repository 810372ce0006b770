"""The headset path on Monado, a real OpenXR runtime, with Khronos's validation layer enabled."""

import os
import re
import subprocess
import sys
from math import radians, tan
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import uniform_filter

from cosmopolis import load_study
from cosmopolis.devices.walkthrough import Walkthrough
from cosmopolis.participants.registry import find_participant
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.overlays import DARK
from cosmopolis.session.protocols import SceneDescription, View
from cosmopolis.world.pose import PlanarTransform, Pose, compute_turn_angle
from tests import monado
from tests.devices.sensor_stand_ins import BLINK_INTERVAL, GAZE_AGE, GAZE_AZIMUTH
from tests.devices.wearer_scripts import RECENTRE_FAULTS
from tests.recording_monitor import CITY, FAST_MOTION_SETTINGS, ROUTE
from tests.sessions import find_events, read_frames
from tests.studies import run_command, write_study

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="OpenXR does not exist on macOS")

RIG = "[headset]\nmultisamples = {}\n[console]\nsize = [640, 360]\nposition = [1280, 0]\n"
SENSOR_SETTINGS = 'gaze = {}\nsteering = "torso"\n'
EYE_DISTANCE, EYE = 0.063, (455, 490)
"""Of Monado's remote headset, whose eyes each see 85° across a screen of 65 by 70 mm."""
UNMASKED_ROWS = slice(72, -72)
"""The rows of the compositor's image between the corners that Monado's visibility mask hides."""
VALIDATION_ERROR = re.compile(r"\[VALID_(?:ERROR|WARNING|UNKNOWN)\W+([\w-]+)")


def run_on_monado(script, study_directory, landmarks="memorization", comfort="", multisamples=4, sensors=False):
    if not monado.is_ready():
        pytest.skip("Monado is not installed: see .ci/monado")
    conditions = f'[conditions.only]\nlandmarks = ["{landmarks}"]'
    settings = SENSOR_SETTINGS * sensors
    write_study(study_directory, f"{settings}viewings = 1\n{FAST_MOTION_SETTINGS}{comfort}", ROUTE, conditions, CITY)
    (study_directory / "rig.toml").write_text(RIG.format(multisamples) + "[vive_tracker]" * sensors, encoding="utf-8")
    return monado.run_script("tests.devices.wearer_scripts", script, study_directory)


def get_stop_reasons(recording):
    return [event.details["reason"] for event in find_events(recording, "stop")]


def split_eyes(path):
    image = np.asarray(Image.open(path).convert("RGB"), float)
    return np.split(image, 2, axis=1)


def crop_mirror(path):
    return np.asarray(Image.open(path).convert("RGB").crop((10, 38, 400, 257)), float)


def render_reference(trial, frame, template, size, field_of_view, sideways):
    """Render the view `sideways` metres from a recorded head, with and without landmarks, without OpenXR."""
    room = PlanarTransform(frame["head_x"], frame["head_y"], frame["head_z"], frame["heading"])
    layouts = (max(trial.memorization, trial.reproduction, key=any), (None,) * trial.city.node_count)
    with Offscreen(size, field_of_view) as display:
        images = [
            display.render_image(View(SceneDescription(trial.city, each), room, Pose(x=sideways))) for each in layouts
        ]
    return [np.asarray(Image.fromarray(image).resize(template.shape[1::-1]), float) for image in images]


def assert_landmarks(shown, study_directory, trial, frame):
    """In both eyes and in the console's mirror, the landmarks' pixels match the expected reference image."""
    left, right = split_eyes(study_directory / "street.png")
    mirror = crop_mirror(study_directory / "street-console.png")
    cameras = ((left, EYE, 85, -EYE_DISTANCE / 2), (right, EYE, 85, EYE_DISTANCE / 2), (mirror, (390, 219), 100, 0))
    for image, *camera in cameras:
        full, bare = render_reference(trial, frame, image, *camera)
        if image is not mirror:
            assert np.abs(image[[8, 8, -8, -8], [8, -8, 8, -8]] - DARK).max() < 5
            image, full, bare = image[UNMASKED_ROWS], full[UNMASKED_ROWS], bare[UNMASKED_ROWS]
        mask = np.abs(full - bare).mean(axis=2) > 30
        expected, unexpected = (full, bare) if shown else (bare, full)
        assert mask.sum() > 100
        assert np.abs(image - expected)[mask].mean() < np.abs(image - unexpected)[mask].mean() / 2
        # Encoding sRGB twice, or not at all, would move the middle greys by about 60.
        assert np.abs((image - expected).mean(axis=(0, 1))).max() < 3
        assert np.abs(uniform_filter(image - expected, (7, 7, 1))).mean() < 5


def measure_disparity(left, right, rows, columns):
    """Return the leftward shift, in pixels, of a region of the left eye's image in the right eye's."""
    columns = np.arange(*columns)
    shifts = range(-40, 41)
    errors = [np.abs(left[slice(*rows), columns] - right[slice(*rows), columns - shift]).mean() for shift in shifts]
    return shifts[np.argmin(errors)]


def test_a_wearer_walks_a_whole_probe_trial_and_sees_the_city_in_stereo(tmp_path):
    result = run_on_monado("run_whole_trial", tmp_path, multisamples=0)  # quicker without a graphics card

    assert result["exit"] == 0, result["output"]
    assert "Core Validation Layer is initialized" in result["output"]
    assert not VALIDATION_ERROR.search(result["output"])
    assert run_command("export", tmp_path, "--out", tmp_path / "out") == 0
    decisions, trials = (pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("decisions", "trials"))
    assert decisions[["intersection", "next_intersection", "action"]].to_numpy().tolist() == [
        ["A1", "A2", "up"],
        ["A2", "B2", "right"],
        ["B2", "B3", "up"],
    ]
    assert trials[["status", "display", "success"]].to_numpy().tolist() == [["completed", "headset", True]]

    street, wall = result["frames"]["street"], result["frames"]["wall"]
    assert (wall["x"], wall["y"]) == (0, 0), "a stick inside its dead zone must not creep"
    assert (street["head_z"], compute_turn_angle(0, street["heading"])) == pytest.approx((1.6, 0), abs=0.01)
    recording = find_participant(tmp_path, "P01").sittings[0]
    assert_landmarks(False, tmp_path, recording.trials[1], street)
    assert read_frames(recording).time.diff().min() > 0
    assert recording.header.devices["display"]["submits_depth"]

    left, right = split_eyes(tmp_path / "wall.png")
    height, width = left.shape[:2]
    focal_length = width / 2 / tan(radians(85 / 2))
    middle = (height // 4, height // 2), (width // 4, 3 * width // 4)
    assert measure_disparity(left, right, *middle) == pytest.approx(focal_length * EYE_DISTANCE / 1.5, rel=0.15)
    far = (height // 2 - 30, height // 2 + 5), (width // 2 - 25, width // 2 + 25)
    assert measure_disparity(*split_eyes(tmp_path / "street.png"), *far) in (0, 1)


def test_a_session_pauses_compensates_each_kind_of_recentring_and_stops_when_the_runtime_is_killed(tmp_path):
    result = run_on_monado("run_interruptions", tmp_path, landmarks="reproduction", comfort='turning = "snap"')

    assert "Traceback" not in result["output"] and not VALIDATION_ERROR.search(result["output"])
    recording = find_participant(tmp_path, "P01").sittings[0]
    frames = read_frames(recording)

    pauses = [event for event in find_events(recording, "pause") if event.frame < result["last_frame"]]
    assert [event.details["reason"] for event in pauses][-3:] == ["absent", "unfocused", "lost"]
    assert {"absent", "unfocused", "lost"} <= set(frames[frames.phase == "pause"].tracking)
    assert "Paused: the headset is off" in result["output"]
    lines = {
        name: Image.open(tmp_path / f"{name}-console.png").crop((0, 292, 320, 308)) for name in ("paused", "street")
    }
    assert np.ptp(np.asarray(lines["paused"])) > 150 > 20 > np.ptp(np.asarray(lines["street"]))
    assert all(np.ptp(eye[-len(eye) // 8 :, 20:-20]) < 20 for eye in split_eyes(tmp_path / "paused.png"))

    before, after = result["frames"]["street"], result["frames"]["recentred"]
    assert len(find_events(recording, "recentre")) == len(RECENTRE_FAULTS)
    still = frames[frames.frame.between(before["frame"], after["frame"])]
    room_turns = compute_turn_angle(still.room_heading.shift(), still.room_heading).abs()
    assert room_turns[room_turns > 0.01].tolist() == pytest.approx([90] * len(RECENTRE_FAULTS), abs=0.01)
    assert np.ptp(still[["x", "y", "head_x", "head_y", "head_z"]].to_numpy(), axis=0).max() < 1e-4
    assert compute_turn_angle(0, still.heading).abs().max() < 0.01
    assert np.abs(split_eyes(tmp_path / "street.png")[0] - split_eyes(tmp_path / "recentred.png")[0]).mean() < 1
    assert_landmarks(True, tmp_path, recording.trials[1], before)

    assert [event.details["angle"] for event in find_events(recording, "snap_turn")] == [30]
    assert (frames.x.iloc[-1], frames.y.iloc[-1]) == (0, 0), "the turning stick must not walk"
    assert list(find_events(recording, "controllers")[-1].details) == ["right"]

    assert find_events(recording, "stop")[0].details["reason"].startswith("the VR runtime quit")
    assert frames.frame.tolist() == list(range(1, len(frames) + 1)) and len(frames) > result["last_frame"]


def test_quitting_from_the_runtimes_menu_is_a_recorded_stop_and_the_validation_layer_reports_errors(tmp_path):
    result = run_on_monado("run_until_exit_request", tmp_path)

    assert "VUID-XrFrameState-type-type" in VALIDATION_ERROR.findall(result["output"])
    assert get_stop_reasons(find_participant(tmp_path, "P01").sittings[0]) == ["the VR runtime quit (EXITING)"]


def read_wait_times(study_directory, frames):
    """Return `frames` without the final stop frame, and the time at which each one's `xrWaitFrame` returned."""
    return frames.iloc[:-1].assign(wait_time=np.loadtxt(study_directory / "waits.txt")[-(len(frames) - 1) :])


def assert_timing_unaffected(recording, frames):
    """`frames` were walked at a constant stick position, while each of `TIMING_FAULTS` was injected once."""
    estimates = [event.details for event in find_events(recording, "timing_estimated")]
    assert {59 * 10**15, 1000} <= {
        details["reported"] for details in estimates if details["quantity"] == "display_period"
    }
    assert sum(details["quantity"] == "display_time" for details in estimates) >= 3
    assert min(details["reported"] for details in estimates) < 0

    intervals = frames.time.diff().iloc[1:]
    assert np.ptp(frames.time - frames.wait_time) < 1, "frame times must follow the system clock"
    assert frames.phase_time.diff().iloc[1:].tolist() == pytest.approx(intervals.clip(upper=1).tolist())
    expected_steps = 4 * frames.stick_y.iloc[0] * intervals.clip(upper=0.1)
    assert frames.y.diff().iloc[1:].tolist() == pytest.approx(expected_steps.tolist(), abs=1e-4)
    assert intervals.iloc[-10:].mean() > 0.005
    refresh_count = intervals.sum() * recording.header.devices["display"]["refresh_rate"]
    assert (frames.missed.iloc[1:] + 1).sum() == pytest.approx(refresh_count, rel=0.15)


def assert_sensors_recorded(study_directory, frames):
    """The stand-ins keep the gaze and the torso fixed in the room, while the head turns to the east."""
    assert run_command("export", study_directory, "--out", study_directory / "out") == 0
    gaze = pd.read_csv(study_directory / "out" / "gaze.csv", index_col="frame").loc[frames.index]
    assert gaze.valid.mean() == pytest.approx(1 - 1 / BLINK_INTERVAL, abs=0.03)
    assert gaze[gaze.valid == 0].loc[:, "tracker_time":].isna().all(axis=None)
    gaze = gaze[gaze.valid == 1]
    assert np.allclose(gaze.time - gaze.tracker_time, GAZE_AGE)
    assert np.allclose(np.degrees(np.arctan2(gaze.direction_x, gaze.direction_y)), GAZE_AZIMUTH, atol=1e-3)
    assert np.allclose(gaze[["origin_y", "origin_z"]], frames.loc[gaze.index, ["head_y", "head_z"]], atol=1e-3)
    assert frames.heading.iloc[-1] == pytest.approx(90, abs=1)
    assert compute_turn_angle(0, frames.torso_heading).abs().max(skipna=False) < 0.01


def test_gl_errors_and_invalid_times_are_harmless_and_an_inactive_context_stops_the_sitting(tmp_path):
    result = run_on_monado("run_gl_and_timing_faults", tmp_path, multisamples=0, sensors=True)

    assert "Traceback" not in result["output"] and not VALIDATION_ERROR.search(result["output"])
    recording = find_participant(tmp_path, "P01").sittings[0]
    frames = read_wait_times(tmp_path, read_frames(recording))
    first, last = result["frames"]["first"], result["frames"]["last"]
    assert_timing_unaffected(recording, frames[frames.frame.between(first["frame"], last["frame"])])

    assert np.abs(split_eyes(tmp_path / "north.png")[0] - split_eyes(tmp_path / "east.png")[0]).mean() > 10
    assert get_stop_reasons(recording) == ["the graphics context was deactivated"]
    assert frames.time.iloc[-1] > 30
    assert_sensors_recorded(tmp_path, frames[frames.frame >= first["frame"]].set_index("frame"))
    assert "Open recordings in xrDestroyInstance: 0" in result["output"]
    assert "did not close within 3 s" in result["output"]


def test_an_unlocatable_stage_falls_back_and_an_unbound_context_stops_the_sitting(tmp_path):
    result = run_on_monado("run_without_stage", tmp_path, multisamples=0)

    assert "Traceback" not in result["output"] and not VALIDATION_ERROR.search(result["output"])
    recording = find_participant(tmp_path, "P01").sittings[0]
    assert recording.header.devices["display"]["room"] == "local_floor"
    frames = read_wait_times(tmp_path, read_frames(recording))
    assert frames.wait_time.iloc[0] - np.loadtxt(tmp_path / "waits.txt")[0] < 30, "the tracking timeout is 120 s"
    assert frames.tracking.iloc[-1] == "ok"
    assert get_stop_reasons(recording) == ["the VR runtime unbound the graphics context"]


def test_the_device_check_renders_the_studys_city_within_the_swapchain_limit(tmp_path):
    result = run_on_monado("run_device_check", tmp_path, multisamples=0, sensors=True)

    output = result["output"]
    assert result["exit"] == 0 and not VALIDATION_ERROR.search(output), output
    assert re.search(r"\d frames a second in the city, at 320 × 360 pixels per eye", output), output
    assert "warning resolution: headset.resolution_scale is 1, but the runtime's limit is" in output
    assert "left: valve/index_controller, right: valve/index_controller" in output
    assert "valid gaze samples, taken 20 ms before" in output and "On the chest, tracked in 100%" in output
    assert re.search(r"image quality: .+ resolution_scale = 0\.\d+ with .+ heaviest view takes \d+\.\d ms", output)
    assert "play area" not in output and "frame times" not in output

    left = split_eyes(tmp_path / "check.png")[0]
    view = Walkthrough(load_study(tmp_path)).move_to_start(Pose.from_heading(0.5, 0.25, 1.7, 90))
    view = view._replace(head=Pose.from_heading(0.5, 0.25 + EYE_DISTANCE / 2, 1.7, 90))
    with Offscreen(EYE, 85) as display:
        expected = np.asarray(Image.fromarray(display.render_image(view)).resize(left.shape[1::-1]), float)
    assert np.abs(uniform_filter(left - expected, (7, 7, 1)))[UNMASKED_ROWS].mean() < 5


def test_a_refused_start_names_its_cause_and_remedy(tmp_path):
    results = run_on_monado("run_refused_starts", tmp_path)

    assert [result["exit"] for result in results.values()] == [1, 1, 1, 1]
    version, device, gaze, layer = (result["output"] for result in results.values())
    assert re.search(r"needs OpenGL 9\.0, but the window has OpenGL \d\.\d on '.+'", version), version
    assert re.search(r"refused a session on '.+' \(ERROR_GRAPHICS_DEVICE_INVALID\)", device), device
    assert Path(re.search(r"add (.+) to the system's graphics settings", device)[1]).is_relative_to(sys.base_prefix)
    assert "Unknown Sources" in device
    assert re.search('records eye gaze, but .+ reports no eye tracker.+source = "head"', gaze, re.DOTALL), gaze
    assert "(ERROR_API_LAYER_NOT_PRESENT)" in layer and "XR_ENABLE_API_LAYERS" in layer
    assert not list(tmp_path.rglob("*.sqlite*"))


def test_a_missing_headset_is_explained_and_nothing_else_is_run_or_recorded(tmp_path):
    write_study(tmp_path)
    environment = os.environ | {"XR_RUNTIME_JSON": str(tmp_path / "none.json")}
    arguments = [sys.executable, "-m", "cosmopolis", "run", tmp_path, "--participant", "P01"]
    result = subprocess.run(arguments, env=environment, capture_output=True, encoding="utf-8")

    assert result.returncode == 1
    assert result.stderr.startswith("Error: No OpenXR runtime is installed and running")
    assert "make it the active OpenXR runtime" in result.stderr and "--display desktop" in result.stderr
    assert not list(tmp_path.rglob("*.sqlite*"))


BLOCK_DEBUG_LIBRARY = """
import sys

def block_debug_library(event, arguments):
    if event == "ctypes.dlopen" and "XrApiLayer_python" in str(arguments[0]):
        raise OSError("The debug C runtime is not installed.")

sys.addaudithook(block_debug_library)
import {}
"""


@pytest.mark.parametrize(("module", "exit_code"), [("xr", 1), ("cosmopolis.devices.headset", 0)])
def test_headset_imports_without_pyopenxrs_debug_library(module, exit_code):
    result = subprocess.run([sys.executable, "-c", BLOCK_DEBUG_LIBRARY.format(module)], capture_output=True)

    assert result.returncode == exit_code, result.stderr
