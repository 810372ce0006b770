"""The Vive tracker's heading in the frame loop, and the refusals and findings of both headset sensors."""

import pytest

import cosmopolis
from cosmopolis.devices.peripherals import attach_devices
from cosmopolis.devices.sensor_check import assess_gaze, assess_vive_tracker
from cosmopolis.devices.tracked_body import RoomTorso
from cosmopolis.session.clock import SimulatedClock
from cosmopolis.session.protocols import GazeSample, Sample
from cosmopolis.study.rig import Rig, ViveTrackerSettings, read_rig
from cosmopolis.study.settings import Settings
from cosmopolis.world.pose import Pose, compute_turn_angle
from tests.sessions import find_events, read_frames, run_participant
from tests.studies import write_study

MOUNT_HEADING, MOUNT_PITCH = 130.0, 70.0


@pytest.mark.parametrize("steering", ["torso", "head"])
def test_a_lost_vive_tracker_pauses_only_if_it_steers_and_a_recentring_meanwhile_is_cancelled(tmp_path, steering):
    torso, room_angle = RoomTorso(ViveTrackerSettings()), 0.0
    torso.steers = steering == "torso"

    def add_torso(sample, status):
        nonlocal room_angle
        is_recentred = status.frame_count == 150
        room_angle += 90 * is_recentred
        heading = sample.head.heading + room_angle
        sample = sample._replace(head=Pose.from_heading(0, 0, 1.65, heading), recentred=is_recentred)
        is_lost = 140 <= status.frame_count < 160 or status.frame_count in (100, 101)
        sensor = None if is_lost else Pose.from_heading(0, 0, 1.2, heading + MOUNT_HEADING, MOUNT_PITCH)
        return torso.update_sample(sample, sensor)

    write_study(tmp_path, f'steering = "{steering}"\nviewings = 0\nspeed = 4', '[routes]\nnorth = "A1 A3"', "")
    (recording,) = run_participant(tmp_path, inject_fault=add_torso).sittings
    frames = read_frames(recording)
    assert [event.details["reason"] for event in find_events(recording, "pause")] == ["lost"] * torso.steers
    assert [len(find_events(recording, name)) for name in ("tracker_disconnected", "tracker_connected")] == [1, 1]
    assert frames.torso_heading.isna().sum() == (0 if torso.steers else pytest.approx(15, abs=1))
    assert compute_turn_angle(frames.heading, frames.torso_heading).abs().max() < 1e-6
    assert len(recording.samples) == len(frames) - 22
    assert cosmopolis.read_tables(tmp_path)["trials"].success.all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"gaze": {}}, "needs a headset with an eye tracker"), ({"steering": "torso"}, "no torso")],
)
def test_the_headsets_sensors_are_refused_on_the_desktop(settings, message):
    devices = attach_devices(Rig(vive_tracker={}), Settings(**settings), SimulatedClock(10), "desktop")
    with pytest.raises(cosmopolis.UserError, match=message), devices:
        pass


def test_two_torso_sensors_are_refused(tmp_path):
    rig = '[vive_tracker]\n[tracker]\nmodel = "fastrak"\nport = "COM3"\ntorso = 1\n'
    (tmp_path / "rig.toml").write_text(rig, encoding="utf-8")
    with pytest.raises(cosmopolis.UserError, match="also on the torso"):
        read_rig(tmp_path)


def test_the_check_tells_a_silent_sensor_from_an_intermittent_one():
    valid, lost = (Sample(0.0, Pose(), gaze=GazeSample(pose)) for pose in (Pose(), None))
    assert [assess_gaze(samples).status for samples in ([lost], [valid, lost], [valid])] == ["failed", "warning", "ok"]
    finding = assess_vive_tracker([lost], "waist")
    assert finding.status == "failed" and "role 'waist' in SteamVR" in finding.remedy
