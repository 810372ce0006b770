"""Test the tracker drivers against simulated devices on pseudo-terminals, from start-up to whole trials."""

import time
from contextlib import nullcontext
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import cosmopolis
from cosmopolis.devices.tracked_body import TrackedBody
from cosmopolis.devices.tracker import Tracker
from cosmopolis.errors import UserError
from cosmopolis.session.clock import NullDisplay, RealTimeClock
from cosmopolis.session.protocols import CONFIRM, EYE_HEIGHT
from cosmopolis.study.rig import TrackerSettings
from cosmopolis.world.pose import compute_bearing, compute_turn_angle
from tests.instruments import SHORT_STUDY, TRACKERS, Fastrak, Instrument, Patriot, write_rig
from tests.screens import wait_for
from tests.studies import write_study


def make_tracker(device, model="fastrak", **keys):
    keys = {"head": 1, "hemisphere": "+z", "timeout": 60} | keys
    return Tracker(TrackerSettings(model=model, port=str(device.port), **keys))


def set_body_pose(device, tracker, angles, position=None):
    """Set the `angles` and `position` of every body, and wait until the driver has read them."""
    device.angles, device.position = dict.fromkeys(device.sensors, angles), position or device.position
    device.stalled = False
    target = device.cycle_count + 2
    wait_for(lambda: device.cycle_count >= target, "two more cycles")
    expected = {
        record.sensor: record.pose for record in type(tracker.parser)(tracker.model).parse_chunk(device.encode_cycle())
    }
    body_parts = tracker.settings.sensors
    wait_for(
        lambda: all(tracker.latest_readings[body_parts[n]].pose == expected[n] for n in body_parts), "the new pose"
    )


class ScriptedParticipant:
    """A stub for the desktop's Input and Console. It steers by rotating a simulated sensor."""

    note = None

    def __init__(self, device, steering_sensor):
        self.device, self.sensor, self.clock = device, steering_sensor, RealTimeClock(60)
        self.corners, self.stick, self.buttons = [(0, 8), (8, 8), (8, 0)], 0.0, 0

    def calibrate_posture(self):
        pass

    def read(self):
        return self.clock.read()._replace(stick_y=self.stick, buttons=self.buttons)

    def update(self, view, status):
        self.stick, confirm = 0.0, status.phase in ("instructions", "calibration")
        if status.phase == "reproduction":
            confirm = not self.corners
            if self.corners:
                east, north = np.subtract(self.corners[0], (status.x, status.y))
                self.device.angles[self.sensor] = (round(compute_bearing(east, north)), 0, 0)
                # With torso steering the head is stationary, so its heading cannot be used to aim.
                is_aligned = (
                    self.sensor == 2 or abs(compute_turn_angle(status.heading, compute_bearing(east, north))) < 10
                )
                self.stick = float(is_aligned)
                if np.hypot(east, north) < 1.2:
                    self.corners.pop(0)
        self.buttons = CONFIRM if confirm and not self.buttons else 0
        return ()


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        ("fastrak", {}),
        ("fastrak", {"torso": 2, "binary": True}),
        ("patriot", {"torso": 2}),
        ("liberty", {}),
        ("flock", {"quaternion": True}),
        ("flock", {"torso": 2}),
    ],
)
def test_a_tracker_drives_a_whole_trial_and_every_sample_is_kept(tmp_path, monkeypatch, model, keys):
    steering, sensors = ("torso", (1, 2)) if "torso" in keys else ("head", (1,))
    loop_study = {
        "settings": f'steering = "{steering}"\ntime_limit = 60\n{SHORT_STUDY["settings"]}',
        "routes": '[routes]\nloop = "A1 A2 B2 B1"',
    }
    study = write_study(tmp_path / "study", **SHORT_STUDY | loop_study)
    with TRACKERS[model](tmp_path, sensors) as device:
        settings = {"model": model, "port": device.port, "head": 1, "hemisphere": "+z", "timeout": 60} | keys
        write_rig(study, tracker=settings)
        participant = ScriptedParticipant(device, sensors[-1])
        station = SimpleNamespace(
            input=participant, display=NullDisplay(), console=participant, description={}, loader=None
        )
        monkeypatch.setattr("cosmopolis.devices.displays.open_desktop", lambda rig, font: nullcontext(station))
        assert cosmopolis.run(study, "P01").finished
        wait_for(lambda: not device.streaming, "the stop command")
    cosmopolis.export(study, tmp_path / "out")
    decisions, samples, frames = (pd.read_csv(tmp_path / f"out/{n}.csv") for n in ("decisions", "samples", "frames"))
    assert list(decisions.next_intersection) == ["A2", "B2", "B1"]
    assert set(samples.sensor) == {"head", steering}
    assert (np.diff(samples.time) > 0).all()
    assert abs(samples.time.iloc[-1] - frames.time.iloc[-1]) < 1
    assert samples[["x", "y", "z"]].iloc[-1].tolist() == pytest.approx([-0.1016, 0.254, -0.508], abs=2e-4)
    last = frames[frames.phase == "reproduction"].iloc[-1]
    headings = (last.heading, last.torso_heading) if steering == "torso" else (0, last.heading)
    assert abs(compute_turn_angle(np.array(headings), np.array([0, 180]))).max() < 25


def test_a_tracker_faster_than_the_display_keeps_every_sample_and_the_view_uses_the_newest(tmp_path):
    with Fastrak(tmp_path) as device, make_tracker(device) as tracker:
        body, readings = TrackedBody(RealTimeClock(90), tracker, moves_head=True, steers=False), []
        while len(readings) < 120:
            readings += body.read().readings
        set_body_pose(device, tracker, (10, 0, 0))
        set_body_pose(device, tracker, (30, 0, 0))
        device.stalled = True
        sample = body.read()
        assert sample.head.heading == pytest.approx(30, abs=0.05)
        readings += sample.readings
        wait_for(
            lambda: readings.extend(body.read().readings) or len(readings) == device.cycle_count, "the last samples"
        )
    assert all(before.time < after.time for before, after in pairwise(readings))


def test_records_that_arrive_together_are_backdated_by_the_trackers_rate(tmp_path):
    with Fastrak(tmp_path) as device, make_tracker(device) as tracker:
        device.stalled = True
        time.sleep(0.2)
        tracker.readings.clear()
        device.send(device.encode_cycle() * 3)
        wait_for(lambda: len(tracker.readings) == 3, "three samples")
    assert np.diff([reading.time for reading in tracker.readings]) == pytest.approx([1 / 120] * 2)


def test_after_a_stall_and_half_a_record_it_resynchronises_without_lag_and_counts_the_bad_bytes(tmp_path):
    with Fastrak(tmp_path) as device, make_tracker(device, timeout=0.5) as tracker:
        body = TrackedBody(RealTimeClock(90), tracker, moves_head=True, steers=False)
        before = body.read().head
        device.stalled = True
        time.sleep(1)
        assert (body.read().tracking, body.read().head) == ("lost", before)
        device.send(device.encode_cycle()[23:] + device.encode_cycle() * 50)
        set_body_pose(device, tracker, (45, 0, 0))
        sample = body.read()
    assert (sample.tracking, sample.head.heading) == ("ok", pytest.approx(45, abs=0.05))
    assert [(notice.event, notice.details["count"]) for notice in sample.notices] == [("tracker_bad_bytes", 24)]


def test_two_full_turns_with_tilted_sensors_are_720_degrees(tmp_path):
    with Patriot(tmp_path, (1, 2)) as device, make_tracker(device, "patriot", torso=2, binary=True) as tracker:
        body = TrackedBody(RealTimeClock(1000), tracker, moves_head=True, steers=True)
        body.calibrate_posture()
        samples = [body.read()]
        for azimuth in (*range(60, 301, 60), 359, 361, *range(420, 721, 60)):
            set_body_pose(device, tracker, (azimuth, 0, 0))
            samples.append(body.read())
    assert max(abs(sample.head.pitch) for sample in samples) < 0.01
    for headings in np.array([(sample.head.heading, sample.torso) for sample in samples]).T:
        turns = compute_turn_angle(headings[:-1], headings[1:])
        assert (turns.sum(), turns[6]) == pytest.approx((720, 2), abs=0.01)


def test_calibration_holds_for_nods_and_steps_when_the_screen_is_not_ahead_of_the_transmitter(tmp_path):
    with Fastrak(tmp_path) as device, make_tracker(device, forward=90, eyes=(0, 0.1, 0)) as tracker:
        body = TrackedBody(RealTimeClock(1000), tracker, moves_head=True, steers=False)
        set_body_pose(device, tracker, (90, 0, 0), [10, 0, 20])
        body.calibrate_posture()
        assert body.read().recentred
        # Ten inches along the transmitter's y is towards the screen. Looking down 30° swings the eyes down and back.
        set_body_pose(device, tracker, (90, -30, 0), [10, 10, 20])
        head = body.read().head
        assert (compute_turn_angle(0, head.heading), head.pitch) == pytest.approx((0, -30), abs=0.05)
        assert head[:3] == pytest.approx((0, 0.254 + 0.1 * (3**0.5 / 2 - 1), EYE_HEIGHT - 0.05), abs=1e-3)

        set_body_pose(device, tracker, (140, -8, 0))  # The helmet has slipped.
        body.read()
        body.calibrate_posture()
        sample = body.read()
        assert (sample.head.heading, sample.head.pitch) == pytest.approx((50, 0), abs=0.05)
        assert not sample.recentred


def test_with_a_headset_the_torso_heading_is_independent_of_leaning_and_of_the_transmitters_heading(tmp_path):
    with Fastrak(tmp_path) as device, make_tracker(device, head=None, torso=1) as tracker:
        body = TrackedBody(RealTimeClock(1000), tracker, moves_head=False, steers=True)
        set_body_pose(device, tracker, (137, 0, 0))
        body.calibrate_posture()
        assert body.read().torso == pytest.approx(0)
        set_body_pose(device, tracker, (177, -25, 0))
        sample = body.read()
    assert (sample.torso, sample.head.heading) == pytest.approx((40, 0), abs=0.05)


def test_an_upside_down_transmitter_gives_upright_poses(tmp_path):
    with Fastrak(tmp_path) as device, make_tracker(device, upside_down=True) as tracker:
        body = TrackedBody(RealTimeClock(1000), tracker, moves_head=True, steers=False)
        body.read()
        device.angles[1] = (-30, 0, 0)  # Seen from below, a turn to the right is anticlockwise.
        wait_for(lambda: abs(body.read().head.heading - 30) < 0.05, "a turn to the right")
        assert tracker.latest_readings["head"].pose[:3] == pytest.approx((0.1016, 0.254, 0.508))


def test_an_unplugged_tracker_is_lost_and_is_restarted_when_it_reconnects(tmp_path):
    with Fastrak(tmp_path) as device, make_tracker(device, timeout=0.3) as tracker:
        body, notices = TrackedBody(RealTimeClock(100), tracker, moves_head=True, steers=False), []

        def has_tracking_state(state):
            sample = body.read()
            notices.extend(sample.notices)
            return sample.tracking == state

        device.unplug()
        wait_for(lambda: has_tracking_state("lost") and notices, "the tracking loss")
        device.status = b"k"
        device.plug_in()
        wait_for(lambda: has_tracking_state("ok"), "the reconnection")
    assert [notice.event for notice in notices] == ["tracker_disconnected", "tracker_connected", "tracker_error"]
    assert all(notice.alert for notice in notices)


@pytest.mark.parametrize(
    ("device_class", "keys", "cause"),
    [
        (Instrument, {}, "does not answer command b'S' at 115200 baud"),
        (Patriot, {}, "keeps sending|does not answer"),
        (Fastrak, {"hemisphere": "-z"}, "no valid record for sensor 1"),
        (Instrument, {"baud": 9600}, "need 56400 baud"),
        (Instrument, {"head": 5}, "no sensor 5"),
    ],
)
def test_a_tracker_that_cannot_be_used_stops_the_run_before_any_recording(tmp_path, device_class, keys, cause):
    study = write_study(tmp_path / "study")
    with device_class(tmp_path) as device:
        write_rig(study, tracker={"model": "fastrak", "port": device.port, "head": 1, "hemisphere": "+z"} | keys)
        with pytest.raises(UserError, match=cause):
            cosmopolis.run(study, "P01", autopilot="paper")
    assert not list(study.rglob("*.sqlite"))


def test_torso_steering_without_a_torso_sensor_is_refused(tmp_path):
    with pytest.raises(UserError, match="no torso sensor"):
        cosmopolis.run(write_study(tmp_path, 'steering = "torso"'), "P01", autopilot="paper")
