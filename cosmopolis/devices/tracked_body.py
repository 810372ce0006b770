"""Compute the head pose and the torso heading from sensors that are mounted at any angle.

Panda3D multiplies quaternions in the order of application: `a * b` applies a, then b.
"""

import time
from math import atan2, degrees, inf

from panda3d.core import LPoint3d, LQuaterniond

from cosmopolis.devices.serial_line import drain_queue
from cosmopolis.devices.tracker import Tracker
from cosmopolis.session.protocols import EYE_HEIGHT, Input, Notice, Reading, Sample
from cosmopolis.study.rig import TrackerSettings, ViveTrackerSettings
from cosmopolis.world.pose import PlanarTransform, Pose, wrap_heading


def _get_rotation(pose: Pose) -> LQuaterniond:
    return LQuaterniond(*pose[3:])


class HeadMount:
    """The transform from a head sensor to the eyes, calibrated from one `sensor` pose at a known, level `head` pose."""

    def __init__(self, settings: TrackerSettings, sensor: Pose, head: Pose) -> None:
        self._transmitter, self._eye_offset = PlanarTransform(heading=-settings.forward), settings.eyes
        sensor, level_rotation = (
            self._transmitter.transform_pose(sensor),
            _get_rotation(Pose.from_heading(0, 0, 0, head.heading)),
        )
        self._mount_rotation = level_rotation * _get_rotation(sensor).conjugate()
        self._translation = LPoint3d(*head[:3]) - LPoint3d(*sensor[:3]) - level_rotation.xform(self._eye_offset)

    def compute_pose(self, sensor: Pose) -> Pose:
        sensor = self._transmitter.transform_pose(sensor)
        rotation = self._mount_rotation * _get_rotation(sensor)
        return Pose(*(LPoint3d(*sensor[:3]) + rotation.xform(self._eye_offset) + self._translation), *rotation)


class TorsoMount:
    """The orientation of a torso sensor, calibrated from one `sensor` pose with the torso upright at `heading`."""

    def __init__(self, sensor: Pose, heading: float) -> None:
        self._inverse_rotation = _get_rotation(sensor).conjugate()
        self._heading = heading

    def compute_heading(self, sensor: Pose) -> float:
        """Use only the twist about the vertical, which is independent of leaning and of the transmitter's heading."""
        w, _, _, z = self._inverse_rotation * _get_rotation(sensor)
        return wrap_heading(self._heading - 2 * degrees(atan2(z, w)))


class TrackedBody:
    """An Input that takes the head, the torso or both from a tracker, and adds all of the tracker's readings.

    Before the first explicit calibration, the posture of the first frame is used.
    """

    def __init__(self, source: Input, tracker: Tracker, moves_head: bool, steers: bool) -> None:
        self._source, self._tracker = source, tracker
        self._required_sensors = ["head"] * moves_head + ["torso"] * steers
        self._head_mount: HeadMount | None = None
        self._torso_mount: TorsoMount | None = None
        self._head = Pose(z=EYE_HEIGHT)
        self._calibrated = self._recentred = False
        self._reported_bad_bytes, self._next_report_time = 0, 0.0

    def calibrate_posture(self) -> None:
        """The first call also defines forward. Later calls keep the heading, and correct only a sensor's tilt."""
        self._source.calibrate_posture()
        if "head" in self._required_sensors:
            self._recentred = not self._calibrated
            self._head = self._head if self._calibrated else Pose(z=EYE_HEIGHT)
            self._head_mount = HeadMount(self._tracker.settings, self._tracker.latest_readings["head"].pose, self._head)
        self._calibrated, self._torso_mount = True, None

    def read(self) -> Sample:
        sample, tracker = self._source.read(), self._tracker
        latest, now = tracker.latest_readings.copy(), time.perf_counter()
        stale_sensors = [name for name, reading in latest.items() if now - reading.time > tracker.settings.timeout]
        head, recentred, torso = sample.head, sample.recentred, sample.torso
        if "head" in self._required_sensors:
            self._head_mount = self._head_mount or HeadMount(tracker.settings, latest["head"].pose, self._head)
            head, recentred = self._head_mount.compute_pose(latest["head"].pose), self._recentred
            self._recentred = False
        if "torso" in latest:
            self._torso_mount = self._torso_mount or TorsoMount(latest["torso"].pose, head.heading)
            if "torso" in self._required_sensors or "torso" not in stale_sensors:
                torso = self._torso_mount.compute_heading(latest["torso"].pose)
        self._head = head
        lost = sample.tracking == "ok" and any(name in stale_sensors for name in self._required_sensors)
        return sample._replace(
            head=head,
            torso=torso,
            recentred=recentred,
            tracking="lost" if lost else sample.tracking,
            readings=[*sample.readings, *drain_queue(tracker.readings)],
            notices=[*sample.notices, *drain_queue(tracker.notices), *self._report_bad_bytes(now)],
        )

    def _report_bad_bytes(self, now: float) -> list[Notice]:
        """Return at most one notice per second, so that a noisy line adds few events."""
        total = self._tracker.parser.bad_bytes
        if total == self._reported_bad_bytes or now < self._next_report_time:
            return []
        count, self._reported_bad_bytes, self._next_report_time = total - self._reported_bad_bytes, total, now + 1
        alert = f"{total} bytes from the tracker were unreadable. If this continues, check its cable."
        return [Notice("tracker_bad_bytes", {"count": count, "total": total}, alert)]


class RoomTorso:
    """The torso's heading from a sensor that is located in the same room axes as the head, such as a Vive tracker."""

    def __init__(self, settings: ViveTrackerSettings) -> None:
        self.steers = False
        """Whether the loss of the sensor pauses the session."""
        self._settings = settings
        self._mount: TorsoMount | None = None
        self._heading: float | None = None
        self._head_heading, self._reading_time, self._is_lost = 0.0, inf, False

    def calibrate_posture(self) -> None:
        self._mount = None

    def update_sample(self, sample: Sample, sensor: Pose | None) -> Sample:
        """Add the heading to `sample`. `sensor` is None if it is not tracked, and the heading is then held."""
        previous_head_heading, self._head_heading = self._head_heading, sample.head.heading
        if sample.recentred and self._heading is not None:
            # The heading turns with the room's axes, even while the sensor is lost.
            self._heading = wrap_heading(self._heading + self._head_heading - previous_head_heading)
        elif sensor:
            self._mount = self._mount or TorsoMount(sensor, self._head_heading)
            self._heading = self._mount.compute_heading(sensor)
        if sample.tracking != "ok":
            return sample._replace(torso=self._heading if self.steers else None)
        self._reading_time = sample.time if sensor else min(self._reading_time, sample.time)
        is_lost, notices = sample.time - self._reading_time > self._settings.timeout, sample.notices
        if is_lost != self._is_lost:
            self._is_lost, notices = is_lost, [*notices, self._describe_change(is_lost)]
        return sample._replace(
            torso=self._heading if self.steers or not is_lost else None,
            tracking="lost" if is_lost and self.steers else "ok",
            readings=(Reading(sample.time, "torso", sensor),) if sensor else (),
            notices=notices,
        )

    def _describe_change(self, is_lost: bool) -> Notice:
        if not is_lost:
            return Notice("tracker_connected", {}, "The Vive tracker is tracked again.")
        alert = f"The Vive tracker is not tracked. Check its battery, and its role '{self._settings.role}' in SteamVR."
        return Notice("tracker_disconnected", {"reason": "not tracked"}, alert)
