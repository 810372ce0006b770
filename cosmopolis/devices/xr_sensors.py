"""Read the optional sensors of an OpenXR runtime: the headset's eye tracker, and a Vive tracker on the torso."""

import ctypes
import struct

from cosmopolis.devices.openxr import Runtime
from cosmopolis.devices.serial_line import DeviceError
from cosmopolis.devices.tracked_body import RoomTorso
from cosmopolis.devices.xr_binding import bind_call, check_result, raw_functions, xr
from cosmopolis.devices.xr_timing import TIME_TOLERANCE
from cosmopolis.session.protocols import GazeSample, Sample
from cosmopolis.study.rig import ViveTrackerSettings
from cosmopolis.world.pose import Pose

GAZE_EXTENSION, VIVE_EXTENSION = "XR_EXT_eye_gaze_interaction", "XR_HTCX_vive_tracker_interaction"
_LOCATION_LAYOUT = struct.Struct(f"{xr.SpaceLocation.pose.offset - 8}xQ7f")
"""The flags and the pose of an XrSpaceLocation."""
_GAZE_FLAGS, _TORSO_FLAGS = 0x7, 0x5
"""A tracked orientation. A gaze ray also needs a valid position, which need not be tracked."""
_TIME_INVALID = int(xr.Result.ERROR_TIME_INVALID)
_LOST_GAZE = GazeSample(None)


def list_sensor_extensions(tracks_eyes: bool, vive_tracker: ViveTrackerSettings | None) -> list[str]:
    """Return the extensions to enable. Eye tracking is never enabled for a study that does not ask for it."""
    return [GAZE_EXTENSION] * tracks_eyes + [VIVE_EXTENSION] * bool(vive_tracker)


def has_eye_tracker(runtime: Runtime) -> bool:
    if GAZE_EXTENSION not in runtime.extensions:
        return False
    gaze_properties = xr.SystemEyeGazeInteractionPropertiesEXT()
    properties = xr.SystemProperties(next=gaze_properties)
    check_result(raw_functions.xrGetSystemProperties(runtime.instance, runtime.system, ctypes.byref(properties)))
    return bool(gaze_properties.supports_eye_gaze_interaction)


def check_sensor_support(runtime: Runtime, tracks_eyes: bool, vive_tracker: ViveTrackerSettings | None) -> None:
    """Raise `DeviceError` if the runtime cannot provide a requested sensor."""
    if tracks_eyes and not has_eye_tracker(runtime):
        cause = "reports no eye tracker" if GAZE_EXTENSION in runtime.extensions else f"lacks {GAZE_EXTENSION}"
        raise DeviceError(
            f"The study records eye gaze, but {runtime.name} {cause}.",
            "Switch eye tracking on in the headset's software, and use a runtime that passes it on (SteamVR, Varjo "
            'Base or Virtual Desktop). To run without it, set source = "head" under [gaze] in study.toml.',
        )
    if vive_tracker and VIVE_EXTENSION not in runtime.extensions:
        raise DeviceError(
            f"rig.toml has a [vive_tracker], but {runtime.name} lacks {VIVE_EXTENSION}.",
            "Make SteamVR the active OpenXR runtime, or remove that table.",
        )


class PoseAction:
    """One pose input at `path` of the interaction profile `profile`, in an action set of its own."""

    def __init__(
        self, instance: xr.Instance, session: xr.Session, name: str, profile: str, path: str, tracked_flags: int
    ) -> None:
        self.action_set = xr.create_action_set(instance, xr.ActionSetCreateInfo(name, name.capitalize()))
        info = xr.ActionCreateInfo(name, xr.ActionType.POSE_INPUT, localized_action_name=name.capitalize())
        action = xr.create_action(self.action_set, info)
        suggestion = xr.InteractionProfileSuggestedBinding(
            interaction_profile=xr.string_to_path(instance, f"/interaction_profiles/{profile}"),
            suggested_bindings=[xr.ActionSuggestedBinding(action, xr.string_to_path(instance, path))],
        )
        xr.suggest_interaction_profile_bindings(instance, suggestion)
        self._space = xr.create_action_space(session, xr.ActionSpaceCreateInfo(action))
        self._tracked_flags = tracked_flags
        self._time = ctypes.c_int64()
        self.location = xr.SpaceLocation()

    def set_base_space(self, base_space: xr.Space) -> None:
        self._locate_space = bind_call("xrLocateSpace", self._space, base_space, self._time, self.location)

    def locate_pose(self, display_time: int) -> Pose | None:
        """Return the pose in the room's axes at the XrTime `display_time`, or None unless it is tracked."""
        self._time.value = display_time
        if (result := self._locate_space()) == _TIME_INVALID:
            return None
        check_result(result)
        flags, qx, qy, qz, qw, x, y, z = _LOCATION_LAYOUT.unpack_from(self.location)
        is_tracked = flags & self._tracked_flags == self._tracked_flags
        return Pose(x, -z, y, qw, qx, -qz, qy) if is_tracked else None


class HeadsetSensors:
    """The requested sensors. The session's controllers attach and synchronize `action_sets`."""

    def __init__(
        self, instance: xr.Instance, session: xr.Session, tracks_eyes: bool, vive_tracker: ViveTrackerSettings | None
    ) -> None:
        self._gaze = self._torso_action = self.torso = None
        self._sample_time = xr.EyeGazeSampleTimeEXT()
        if tracks_eyes:
            path = "/user/eyes_ext/input/gaze_ext/pose"
            self._gaze = PoseAction(instance, session, "gaze", "ext/eye_gaze_interaction", path, _GAZE_FLAGS)
            self._gaze.location = xr.SpaceLocation(next=self._sample_time)
        if vive_tracker:
            path = f"/user/vive_tracker_htcx/role/{vive_tracker.role}/input/grip/pose"
            self._torso_action = PoseAction(instance, session, "torso", "htc/vive_tracker_htcx", path, _TORSO_FLAGS)
            self.torso = RoomTorso(vive_tracker)
        self._actions = [action for action in (self._gaze, self._torso_action) if action]
        self.action_sets = [action.action_set for action in self._actions]

    def set_base_space(self, base_space: xr.Space) -> None:
        for action in self._actions:
            action.set_base_space(base_space)

    def read_gaze(self, frame_time: float, display_time: int, is_active: bool) -> GazeSample | None:
        """Return None without an eye tracker. `frame_time` is the XrTime `display_time` in seconds."""
        if not self._gaze:
            return None
        self._sample_time.time = 0
        if not is_active or (pose := self._gaze.locate_pose(display_time)) is None:
            return _LOST_GAZE
        sample_time = self._sample_time.time
        offset = (sample_time - display_time) * 1e-9
        return GazeSample(pose, frame_time + offset if sample_time and abs(offset) < TIME_TOLERANCE else None)

    def add_torso(self, sample: Sample, display_time: int) -> Sample:
        """Return `sample` with the Vive tracker's heading and reading, if there is such a tracker."""
        if not (self._torso_action and self.torso):
            return sample
        pose = self._torso_action.locate_pose(display_time) if sample.tracking == "ok" else None
        return self.torso.update_sample(sample, pose)
