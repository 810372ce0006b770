"""Select a reference space, and locate the eyes and the head in it.

OpenXR's axes are x right, y up and z backward. Poses leave this module in the room's axes.
"""

import ctypes
import struct
from math import degrees, inf, sqrt

from cosmopolis.devices.xr_binding import STEREO, bind_call, check_result, xr
from cosmopolis.render.eyes import FrustumAngles
from cosmopolis.session.protocols import EYE_HEIGHT
from cosmopolis.world.pose import Pose

FALLBACK_DELAY = 2.0
"""Seconds for which the head must be tracked in a less preferred space only, before that space is selected."""
VIEW_LAYOUT = struct.Struct(f"{xr.View.pose.offset}x11f")
"""The pose and frustum angles of an XrView, which have the same offsets in XrCompositionLayerProjectionView."""

_SpaceType = xr.ReferenceSpaceType
_PREFERRED_SPACE_TYPES = (_SpaceType.STAGE, _SpaceType.LOCAL_FLOOR, _SpaceType.LOCAL)
_POSE_VALID, _ORIENTATION_TRACKED, _POSITION_TRACKED = 0x3, 0x4, 0x8
_TIME_INVALID = int(xr.Result.ERROR_TIME_INVALID)


def unpack_view(view: xr.View) -> tuple[Pose, FrustumAngles]:
    qx, qy, qz, qw, x, y, z, left, right, up, down = VIEW_LAYOUT.unpack_from(view)
    return Pose(x, -z, y, qw, qx, -qz, qy), (left, right, up, down)


def compute_head_pose(left: Pose, right: Pose) -> Pose:
    """Average the eyes' positions and rotations. The rotations differ on headsets with canted displays."""
    sign = 1 if left.qw * right.qw + left.qx * right.qx + left.qy * right.qy + left.qz * right.qz >= 0 else -1
    qw, qx = left.qw + sign * right.qw, left.qx + sign * right.qx
    qy, qz = left.qy + sign * right.qy, left.qz + sign * right.qz
    norm = sqrt(qw * qw + qx * qx + qy * qy + qz * qz)
    x, y, z = (left.x + right.x) / 2, (left.y + right.y) / 2, (left.z + right.z) / 2
    return Pose(x, y, z, qw / norm, qx / norm, qy / norm, qz / norm)


class ViewLocator:
    """Locates both eyes in a reference space whose origin is on the floor."""

    def __init__(self, session: xr.Session, tracks_position: bool) -> None:
        available = list(xr.enumerate_reference_spaces(session))
        self._spaces = {
            space_type.name.lower(): _create_space(session, space_type)
            for space_type in _PREFERRED_SPACE_TYPES
            if space_type in available
        }
        self.space_name = ""
        """`stage`, `local_floor` or `local`; empty until `select_space` has selected one."""
        self._fallback_start = inf
        self.views = (xr.View * 2)(xr.View(), xr.View())
        self._left_view, self._right_view = self.views
        self._view_state = xr.ViewState()
        self._locate_info = xr.ViewLocateInfo(view_configuration_type=STEREO)
        self._locate_views = bind_call(
            "xrLocateViews", session, self._locate_info, self._view_state, 2, ctypes.c_uint32(), self.views
        )
        self._tracked_flags = _POSE_VALID | _ORIENTATION_TRACKED | _POSITION_TRACKED * tracks_position
        self.is_valid = self.is_tracked = False
        """Of the last `locate_views`. A pose that is valid and not tracked is inferred or out of date."""

    @property
    def space(self) -> xr.Space:
        return self._spaces[self.space_name]

    def select_space(self, display_time: int, now: float) -> None:
        """Try to select the most preferred space in which the head is tracked. Call this once a frame until it does.

        A runtime can list STAGE and be unable to locate it until the play area is set up. A headset that is tracked
        in no space is asleep, which is no reason to fall back.
        """
        for index, (name, space) in enumerate(self._spaces.items()):
            self._locate_info.space = space
            self.locate_views(display_time)
            if self.is_tracked:
                self._fallback_start = min(self._fallback_start, now)
                if index == 0 or now - self._fallback_start >= FALLBACK_DELAY:
                    self.space_name = name
                return
        self._fallback_start = inf

    def locate_views(self, display_time: int) -> None:
        """Update `views`, `is_valid` and `is_tracked` for the XrTime `display_time`."""
        self._locate_info.display_time = display_time
        if (result := self._locate_views()) == _TIME_INVALID:
            flags = 0
        else:
            check_result(result)
            flags = self._view_state._view_state_flags
        self.is_valid = flags & _POSE_VALID == _POSE_VALID
        self.is_tracked = flags & self._tracked_flags == self._tracked_flags

    def get_eyes(self) -> tuple[tuple[Pose, Pose], tuple[FrustumAngles, FrustumAngles]]:
        """Return the left and right eye's poses, then their frustum angles."""
        (left, left_angles), (right, right_angles) = unpack_view(self._left_view), unpack_view(self._right_view)
        return (left, right), (left_angles, right_angles)

    def compute_field_of_view(self) -> float:
        """Return the horizontal field of view of both eyes together, in degrees."""
        left_angles, right_angles = self.get_eyes()[1]
        return degrees(right_angles[1] - left_angles[0])


def _create_space(session: xr.Session, space_type: xr.ReferenceSpaceType) -> xr.Space:
    """LOCAL has its origin at the initial head position, so its floor is assumed to be `EYE_HEIGHT` lower."""
    origin = xr.Posef(position=xr.Vector3f(0.0, -EYE_HEIGHT if space_type == _SpaceType.LOCAL else 0.0, 0.0))
    return xr.create_reference_space(session, xr.ReferenceSpaceCreateInfo(space_type, origin))
