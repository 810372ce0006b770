"""Stand-ins for the sensors that Monado has no device for. Their actions and spaces are still Monado's own."""

import ctypes
from math import cos, radians, sin

from cosmopolis.devices.xr_binding import raw_functions, xr
from cosmopolis.devices.xr_sensors import VIVE_EXTENSION

GAZE_AZIMUTH, GAZE_AGE, BLINK_INTERVAL = 10.0, 0.02, 10
"""Degrees to the right of the room's forward axis; seconds; and the frame count from one lost sample to the next."""
_TRACKED, _VALID_ONLY = 0xF, 0x3


class SensorStandIns:
    def __init__(self, wrap_function):
        self._wrap_function, self._gaze_count = wrap_function, 0

    def add_eye_tracker(self):
        def get_properties(original, instance, system, reference):
            result = original(instance, system, reference)
            if address := read_next_address(reference._obj):
                xr.SystemEyeGazeInteractionPropertiesEXT.from_address(address).supports_eye_gaze_interaction = True
            return result

        self._wrap_function(raw_functions, "xrGetSystemProperties", get_properties)

    def add_vive_tracker(self):
        """Monado lacks the extension, so it is hidden from Monado together with its interaction profile."""
        create_info_type = xr.InstanceCreateInfo

        def make_create_info(enabled_extension_names, **fields):
            names = [name for name in enabled_extension_names if name != VIVE_EXTENSION]
            return create_info_type(enabled_extension_names=names, **fields)

        def suggest_bindings(original, instance, suggestion):
            if not xr.path_to_string(instance, suggestion.interaction_profile).endswith("htc/vive_tracker_htcx"):
                original(instance, suggestion)

        xr.InstanceCreateInfo = make_create_info
        self._wrap_function(
            xr, "enumerate_instance_extension_properties", lambda list_all: [*list_all(), VIVE_EXTENSION]
        )
        self._wrap_function(xr, "suggest_interaction_profile_bindings", suggest_bindings)

    def locate_space(self, space, base_space, display_time, reference):
        result, location = raw_functions.xrLocateSpace(space, base_space, display_time, reference), reference._obj
        half_angle, flags = 0.0, _TRACKED
        if address := read_next_address(location):
            xr.EyeGazeSampleTimeEXT.from_address(address).time = display_time.value - round(GAZE_AGE * 1e9)
            self._gaze_count += 1
            half_angle = radians(-GAZE_AZIMUTH) / 2
            flags = _TRACKED if self._gaze_count % BLINK_INTERVAL else _VALID_ONLY
        location.pose = xr.Posef(xr.Quaternionf(0, sin(half_angle), 0, cos(half_angle)), xr.Vector3f(0, 1.6, 0))
        location._location_flags = flags
        return result


def read_next_address(structure):
    return ctypes.c_void_p.from_buffer(structure, ctypes.sizeof(ctypes.c_void_p)).value
