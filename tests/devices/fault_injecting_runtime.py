"""Run the `cosmopolis` command on a real OpenXR runtime, and inject the faults that Monado cannot produce.

Each fault is a method of `FaultInjector`. FAULTS, in the environment, is a JSON list of the faults to inject before
the command starts. Each line on standard input is one more, injected inside the next `xrWaitFrame`. A fault is a JSON
list of the method's name and its arguments. The time at which each `xrWaitFrame` returns goes to the file WAIT_LOG.
"""

import ctypes
import json
import os
import queue
import sys
import threading
import time
from collections import deque
from math import cos, radians, sin
from pathlib import Path

os.environ["PYOPENGL_ERROR_CHECKING"] = "0"  # The command sets this too, but only after the imports below.

from OpenGL import GL, GLX
from panda3d import core

from cosmopolis.cli import main
from cosmopolis.devices import xr_binding
from cosmopolis.devices.xr_binding import raw_functions, xr
from tests.devices.sensor_stand_ins import SensorStandIns

STAGE = xr.ReferenceSpaceType.STAGE


def wrap_function(owner, name, wrapper):
    """Replace `owner.name` with a call of `wrapper` that gets the original function as its first argument."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments: wrapper(original, *arguments))


class FaultInjector:
    """Replaces the OpenXR loader for the calls of the frame loop."""

    def __init__(self, wait_log):
        self.requests = queue.SimpleQueue()
        self._wait_log = wait_log
        self._loader, xr_binding.loader = xr_binding.loader, self
        self._events = deque()
        self._session = self._frame_state = self._moved_space = self._recentre_in_locate = None
        self._recentre_count = self._change_time = 0
        self._conversion_error = 0
        self._is_position_tracked = True
        self._leaves_gl_errors = False
        self._unlocatable_spaces = []
        self._sensors = SensorStandIns(wrap_function)
        wrap_function(xr, "get_instance_proc_addr", self._get_function_pointer)

    def __getitem__(self, name):
        wrappers = {
            "xrPollEvent": self._poll_event,
            "xrWaitFrame": self._wait_frame,
            "xrLocateViews": self._locate_views,
            "xrLocateSpace": self._sensors.locate_space,
            "xrAcquireSwapchainImage": self._acquire_image,
            "xrEndFrame": self._end_frame,
        }
        return wrappers.get(name, self._loader[name])

    def inject_fault(self, name, *arguments):
        getattr(self, name)(*arguments)

    # Faults at start-up

    def require_opengl_version(self, major):
        requirements = xr.GraphicsRequirementsOpenGLKHR(xr.Version(major, 0, 0), xr.Version(major, 9, 0))
        xr.get_opengl_graphics_requirements_khr = lambda *_: requirements

    def add_sensors(self):
        self._sensors.add_eye_tracker()
        self._sensors.add_vive_tracker()

    def refuse_graphics_device(self):
        raw_functions.xrCreateSession = lambda *_: xr.Result.ERROR_GRAPHICS_DEVICE_INVALID

    def limit_swapchain_width(self, max_width):
        def get_properties(original, *arguments):
            properties = original(*arguments)
            properties.graphics_properties.max_swapchain_image_width = max_width
            return properties

        def create_swapchain(original, session, create_info, swapchain):
            if create_info.width > max_width:
                return xr.Result.ERROR_VALIDATION_FAILURE
            return original(session, create_info, swapchain)

        wrap_function(xr, "get_system_properties", get_properties)
        wrap_function(raw_functions, "xrCreateSwapchain", create_swapchain)

    def make_stage_unlocatable(self):
        def create_space(original, session, create_info):
            space = original(session, create_info)
            if create_info.reference_space_type == STAGE:
                self._unlocatable_spaces.append(space)
            return space

        wrap_function(xr, "create_reference_space", create_space)

    def block_destroy_instance(self):
        def block_forever(_):
            paths = [os.path.realpath(descriptor) for descriptor in Path("/proc/self/fd").iterdir()]
            print("Open recordings in xrDestroyInstance:", sum(".sqlite" in path for path in paths), flush=True)
            threading.Event().wait()

        raw_functions.xrDestroyInstance = block_forever

    def leave_gl_errors(self):
        self._leaves_gl_errors = True

    # Faults inside xrWaitFrame

    def set_user_presence(self, is_present):
        self._events.append(xr.EventDataUserPresenceChangedEXT(is_user_present=is_present))

    def set_session_state(self, name):
        self._events.append(xr.EventDataSessionStateChanged(state=xr.SessionState[name]))

    def set_position_tracked(self, is_tracked):
        self._is_position_tracked = is_tracked

    def request_exit(self):
        xr.request_exit_session(self._session)

    def make_invalid_call(self):
        raw_functions.xrWaitFrame(self._session, None, xr.FrameState(type=xr.StructureType.VIEW))

    def recentre_stage(self, event_space_types, delay=0.0, reported_change_time=None):
        """Move STAGE by 90° and 0.5 m, `delay` seconds after this frame, and send one event for each space type."""
        self._recentre_count += 1
        half_angle = radians(45 * self._recentre_count)
        rotation = xr.Quaternionf(0, sin(half_angle), 0, cos(half_angle))
        origin = xr.Posef(rotation, xr.Vector3f(0.5 * self._recentre_count, 0, 0))
        self._moved_space = xr.create_reference_space(self._session, xr.ReferenceSpaceCreateInfo(STAGE, origin))
        self._change_time = self._frame_state.predicted_display_time + round(delay * 1e9)
        change_time = self._change_time if reported_change_time is None else reported_change_time
        self._events.extend(
            xr.EventDataReferenceSpaceChangePending(
                reference_space_type=xr.ReferenceSpaceType[name], change_time=change_time
            )
            for name in event_space_types
        )

    def recentre_in_locate(self):
        self._recentre_in_locate = True

    def shift_display_time(self, nanoseconds):
        self._frame_state.predicted_display_time += nanoseconds

    def set_display_period(self, nanoseconds):
        self._frame_state.predicted_display_period = nanoseconds

    def shift_time_conversion(self, nanoseconds):
        self._conversion_error = nanoseconds

    def deactivate_gsg(self):
        core.GraphicsStateGuardianBase.get_default_gsg().active = False

    def unbind_context(self):
        GLX.glXMakeCurrent(GLX.glXGetCurrentDisplay(), 0, None)

    # OpenXR calls

    def _get_function_pointer(self, original, instance, name):
        pointer = original(instance, name)
        if name != "xrConvertTimeToTimespecTimeKHR":
            return pointer
        signature = ctypes.CFUNCTYPE(ctypes.c_int, xr.Instance, xr.Time, ctypes.c_void_p)
        convert_time = ctypes.cast(pointer, signature)
        self._converter = signature(
            lambda _, xr_time, output: convert_time(instance, xr_time + self._conversion_error, output)
        )
        return self._converter

    def _poll_event(self, instance, buffer):
        if not self._events:
            return raw_functions.xrPollEvent(instance, buffer)
        event = self._events.popleft()
        ctypes.memmove(buffer, ctypes.byref(event), ctypes.sizeof(event))
        return xr.Result.SUCCESS

    def _wait_frame(self, session, wait_info, frame_state):
        result = raw_functions.xrWaitFrame(session, wait_info, frame_state)
        self._session, self._frame_state, self._conversion_error = session, frame_state._obj, 0
        print(time.perf_counter(), file=self._wait_log, flush=True)
        if not self.requests.empty():
            self.inject_fault(*self.requests.get())
        self._leave_gl_error()
        return result

    def _locate_views(self, session, locate_info, view_state, *outputs):
        locate_info, view_state = locate_info._obj, view_state._obj
        if self._recentre_in_locate:
            self._recentre_in_locate = False
            self.recentre_stage(["STAGE"])
        if self._moved_space and locate_info.display_time >= self._change_time:
            locate_info.space = self._moved_space
        self._located_space = locate_info.space
        result = raw_functions.xrLocateViews(session, locate_info, view_state, *outputs)
        if locate_info.space in self._unlocatable_spaces:
            view_state._view_state_flags = 0
        if not self._is_position_tracked:
            view_state._view_state_flags &= ~int(xr.ViewStateFlags.POSITION_TRACKED_BIT)
        return result

    def _acquire_image(self, *arguments):
        if GL.glGetError():
            return xr.Result.ERROR_RUNTIME_FAILURE
        return raw_functions.xrAcquireSwapchainImage(*arguments)

    def _end_frame(self, session, end_info):
        if self._moved_space:
            end_info._obj._layers[0].contents.space = self._located_space
        result = raw_functions.xrEndFrame(session, end_info)
        self._leave_gl_error()
        return result

    def _leave_gl_error(self):
        if self._leaves_gl_errors:
            GL.glEnable(0xFFFF)  # GL_INVALID_ENUM


def forward_requests(requests):
    # Unbuffered, because a daemon thread that holds sys.stdin's lock aborts the interpreter at exit.
    with open(0, "rb", buffering=0, closefd=False) as lines:
        for line in lines:
            requests.put(json.loads(line))


if __name__ == "__main__":
    with Path(os.environ.get("WAIT_LOG", os.devnull)).open("w", encoding="utf-8") as wait_log:
        injector = FaultInjector(wait_log)
        for fault in json.loads(os.environ.get("FAULTS", "[]")):
            injector.inject_fault(*fault)
        threading.Thread(target=forward_requests, args=(injector.requests,), daemon=True).start()
        main(sys.argv[1:])
