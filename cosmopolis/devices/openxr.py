"""Create and destroy the OpenXR instance, find its headset, and explain the failures of both."""

import ctypes
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from cosmopolis.devices.gl_context import GlContext
from cosmopolis.devices.serial_line import DeviceError
from cosmopolis.devices.xr_binding import STEREO, XrRuntimeError, raw_functions, xr
from cosmopolis.devices.xr_swapchain import DEPTH_EXTENSION
from cosmopolis.devices.xr_visibility_mask import VISIBILITY_MASK_EXTENSION

DESTROY_TIMEOUT = 3.0
"""Seconds to wait for `xrDestroyInstance`, which can block forever on SteamVR for Linux."""
UNKNOWN_SOURCES_REMEDY = "With Meta Horizon Link, switch on Unknown Sources under Settings > General."
DESKTOP_REMEDY = 'To use a monitor instead, pass `display="desktop"`.'

_OPENGL_EXTENSION = "XR_KHR_opengl_enable"
_TIME_EXTENSION = (
    "XR_KHR_win32_convert_performance_counter_time" if sys.platform == "win32" else "XR_KHR_convert_timespec_time"
)
_EXTENSIONS = (
    _OPENGL_EXTENSION,
    _TIME_EXTENSION,
    "XR_EXT_user_presence",
    "XR_EXT_local_floor",
    DEPTH_EXTENSION,
    VISIBILITY_MASK_EXTENSION,
)
_DESTROY_THREAD_NAME = "xrDestroyInstance"

_START_RUNTIME_REMEDY = (
    "Install and start the headset's software (SteamVR, Meta Horizon Link, Varjo Base, Virtual Desktop or Monado), "
    f"and in its settings make it the active OpenXR runtime. {DESKTOP_REMEDY}"
)
_INSTANCE_REMEDIES = {
    "ERROR_API_LAYER_NOT_PRESENT": (
        "An OpenXR API layer is enabled and cannot be loaded. Remove it from the environment variable "
        "XR_ENABLE_API_LAYERS, or reinstall the program that it belongs to."
    ),
    "ERROR_API_VERSION_UNSUPPORTED": "Update the headset's software.",
    "ERROR_FILE_ACCESS_ERROR": "The runtime or an API layer cannot be loaded. Reinstall the headset's software.",
    "ERROR_LIMIT_REACHED": "Close other VR programs.",
}


class Runtime:
    """An OpenXR instance and its headset."""

    def __init__(self, instance: xr.Instance, extensions: list[str]) -> None:
        self.instance, self.extensions = instance, extensions
        properties = xr.get_instance_properties(instance)
        self.name = f"{properties.runtime_name.decode()} {xr.Version(properties.runtime_version)}"
        try:
            self.system = xr.get_system(instance)
        except xr.FormFactorUnavailableError, xr.FormFactorUnsupportedError:
            raise DeviceError(
                f"{self.name} finds no headset.",
                "Plug it in, switch it on, and wait until its software shows it as ready; on a Quest, start Link. "
                f"{UNKNOWN_SOURCES_REMEDY} {DESKTOP_REMEDY}",
            ) from None
        system = xr.get_system_properties(instance, self.system)
        self.headset_name = system.system_name.decode()
        self.tracks_position = bool(system.tracking_properties.position_tracking)
        self._graphics_limits = system.graphics_properties

    def compute_eye_size(self, resolution_scale: float) -> tuple[tuple[int, int], float]:
        """Return one eye's size in pixels and its scale: `resolution_scale`, or the most that the runtime accepts.

        Both eyes share one swapchain image, which is therefore twice as wide as an eye.
        """
        view = xr.enumerate_view_configuration_views(self.instance, self.system, STEREO)[0]
        width, height = view.recommended_image_rect_width, view.recommended_image_rect_height
        max_width = min(view.max_image_rect_width, self._graphics_limits.max_swapchain_image_width // 2)
        max_height = min(view.max_image_rect_height, self._graphics_limits.max_swapchain_image_height)
        scale = min(resolution_scale, max_width / width, max_height / height)
        return (round(width * scale), round(height * scale)), scale

    def create_session(self, context: GlContext) -> xr.Session:
        """Create a session on `context`, or raise `DeviceError` with the renderer's name if the runtime refuses it."""
        # The graphics card is assigned per executable, and a virtual environment's python.exe is only a launcher.
        executable = getattr(sys, "_base_executable")  # noqa: B009 (missing from the type stubs)
        card_remedy = (
            "If that is not the headset's graphics card, plug the monitor into that card; on a laptop, add "
            f"{executable} to the system's graphics settings and set it to 'High performance'."
        )
        minimum = xr.get_opengl_graphics_requirements_khr(self.instance, self.system).min_api_version_supported
        if context.version < (minimum.major, minimum.minor):
            raise DeviceError(
                f"{self.name} needs OpenGL {minimum.major}.{minimum.minor}, but the window has OpenGL "
                f"{context.version[0]}.{context.version[1]} on '{context.renderer}'.",
                f"{card_remedy} Otherwise update the graphics driver.",
            )
        try:
            return xr.create_session(self.instance, xr.SessionCreateInfo(system_id=self.system, next=context.binding))
        except xr.XrException as error:
            raise DeviceError(
                f"{self.name} refused a session on '{context.renderer}' ({_get_error_name(error)}).",
                f"{card_remedy} Close other VR programs. {UNKNOWN_SOURCES_REMEDY}",
            ) from error

    def create_time_converter(self) -> Callable[[int], float | None]:
        """Return a function from an XrTime to seconds on `time.perf_counter`. It returns None if it cannot convert."""
        if _TIME_EXTENSION not in self.extensions:
            return lambda _: None
        # Holds a timespec, or a performance counter value in its first element.
        instance, output = self.instance, (ctypes.c_int64 * 2)()
        if sys.platform == "win32":
            name, kernel = "xrConvertTimeToWin32PerformanceCounterKHR", ctypes.windll.kernel32
            kernel.QueryPerformanceFrequency(output)
            units = (1 / output[0], 0.0)
            kernel.QueryPerformanceCounter(output)
            offset = time.perf_counter() - output[0] * units[0]
        else:
            # Both the timespec and perf_counter are CLOCK_MONOTONIC.
            name, units, offset = "xrConvertTimeToTimespecTimeKHR", (1.0, 1e-9), 0.0
        signature = ctypes.CFUNCTYPE(ctypes.c_int, xr.Instance, xr.Time, ctypes.c_void_p)
        function = ctypes.cast(xr.get_instance_proc_addr(instance, name), signature)

        def convert_time(xr_time: int) -> float | None:
            if function(instance, xr_time, output) < 0:
                return None
            return float(offset + output[0] * units[0] + output[1] * units[1])

        return convert_time


@contextmanager
def open_runtime(sensor_extensions: Sequence[str] = ()) -> Iterator[Runtime]:
    """Connect to the active OpenXR runtime. OpenXR errors inside the block are raised as `DeviceError`."""
    instance, extensions = _create_instance(sensor_extensions)
    try:
        yield Runtime(instance, extensions)
    except (xr.XrException, XrRuntimeError) as error:
        raise DeviceError(
            f"The OpenXR runtime failed ({_get_error_name(error)}).",
            "Close other VR programs and restart the headset's software. If it happens again, lower "
            "headset.resolution_scale in rig.toml.",
        ) from error
    finally:
        _destroy_instance(instance)


def _create_instance(sensor_extensions: Sequence[str]) -> tuple[xr.Instance, list[str]]:
    """Return a new instance and the names of its enabled extensions."""
    if any(thread.name == _DESTROY_THREAD_NAME for thread in threading.enumerate()):
        # The loader is locked until that call returns, so any further call would block too.
        raise DeviceError("The OpenXR runtime has not closed its last connection.", "Restart Python.")
    os.environ.setdefault("XR_LOADER_DEBUG", "none")  # The errors below replace the loader's own messages.
    try:
        available = {str(extension) for extension in xr.enumerate_instance_extension_properties()}
        if _OPENGL_EXTENSION not in available:
            raise DeviceError(
                f"The active OpenXR runtime does not work with OpenGL (it lacks {_OPENGL_EXTENSION}).",
                "Install SteamVR and make it the active runtime.",
            )
        extensions = [name for name in (*_EXTENSIONS, *sensor_extensions) if name in available]
        application = xr.ApplicationInfo("Cosmopolis")
        create_info = xr.InstanceCreateInfo(application_info=application, enabled_extension_names=extensions)
        return xr.create_instance(create_info), extensions
    except xr.RuntimeUnavailableError as error:
        message = f"No OpenXR runtime is installed and running ({_get_error_name(error)})."
        raise DeviceError(message, _START_RUNTIME_REMEDY) from None
    except xr.XrException as error:
        name = _get_error_name(error)
        remedy = _INSTANCE_REMEDIES.get(name, f"Start or restart the headset's software. {UNKNOWN_SOURCES_REMEDY}")
        raise DeviceError(f"The OpenXR runtime could not be started ({name}).", remedy) from error


def _destroy_instance(instance: xr.Instance) -> None:
    thread = threading.Thread(
        target=raw_functions.xrDestroyInstance, args=(instance,), name=_DESTROY_THREAD_NAME, daemon=True
    )
    thread.start()
    thread.join(DESTROY_TIMEOUT)
    if thread.is_alive():
        logging.getLogger(__name__).warning(
            "The OpenXR runtime did not close within %g s. No data is affected. Restart the headset's software if "
            "the next sitting does not start.",
            DESTROY_TIMEOUT,
        )


def _get_error_name(error: Exception) -> str:
    """Return the XrResult's name, such as ERROR_RUNTIME_FAILURE."""
    result = error.get_result_enum() if isinstance(error, xr.ResultException) else None
    return str(error) if result is None else result.name
