"""Run a headset's frame cycle: wait for a frame, read the head and the controllers, render and submit both eyes."""

import time
from contextlib import ExitStack
from math import inf
from typing import Any

from cosmopolis.devices.controllers import Controllers
from cosmopolis.devices.gl_context import GlContext, GlContextError
from cosmopolis.devices.openxr import UNKNOWN_SOURCES_REMEDY, Runtime
from cosmopolis.devices.serial_line import DeviceError
from cosmopolis.devices.xr_binding import XrRuntimeError, bind_call, check_result, xr
from cosmopolis.devices.xr_sensors import HeadsetSensors
from cosmopolis.devices.xr_session import SessionLifecycle
from cosmopolis.devices.xr_swapchain import DEPTH_EXTENSION, StereoSwapchain
from cosmopolis.devices.xr_timing import FrameClock, FrameTiming
from cosmopolis.devices.xr_views import ViewLocator, compute_head_pose
from cosmopolis.devices.xr_visibility_mask import VISIBILITY_MASK_EXTENSION, read_hidden_area
from cosmopolis.render.console import ConsolePage
from cosmopolis.render.eyes import HiddenArea, StereoRenderer
from cosmopolis.render.graphics import Graphics
from cosmopolis.render.offscreen_eyes import OffscreenEyes, Optics
from cosmopolis.render.scene import Scene
from cosmopolis.render.window import is_close_requested
from cosmopolis.session.protocols import CONFIRM, EYE_HEIGHT, Command, Notice, Sample, Tracking, View
from cosmopolis.study.rig import ViveTrackerSettings
from cosmopolis.study.screens import HeadsetSettings
from cosmopolis.world.pose import Pose

_IDLE_PERIOD = 0.02
"""Seconds between samples while the OpenXR session is not running."""


class Headset:
    """An Input and a Display. The context of `graphics` must be current, and must outlive `close`.

    Call `wait_until_tracked` before the first `read`. After a failure of the runtime or of the OpenGL context, every
    sample carries a `stop` command with the reason.
    """

    def __init__(
        self,
        runtime: Runtime,
        graphics: Graphics,
        scene: Scene,
        console: ConsolePage,
        settings: HeadsetSettings,
        tracks_eyes: bool = False,
        vive_tracker: ViveTrackerSettings | None = None,
    ) -> None:
        self._runtime, self._scene, self._console = runtime, scene, console
        self._eye_size, self._resolution_scale = runtime.compute_eye_size(settings.resolution_scale)
        self._graphics = graphics
        self._context = GlContext(graphics)
        session = self._session = runtime.create_session(self._context)
        self._lifecycle = SessionLifecycle(runtime.instance, session)
        with ExitStack() as cleanup:
            cleanup.callback(self.close)
            self._locator = ViewLocator(session, runtime.tracks_position)
            accepts_depth = DEPTH_EXTENSION in runtime.extensions
            self._swapchain = StereoSwapchain(session, self._eye_size, self._locator.views, accepts_depth)
            self.sensors = HeadsetSensors(runtime.instance, session, tracks_eyes, vive_tracker)
            self.controllers = Controllers(runtime.instance, session, settings.dead_zone, self.sensors.action_sets)
            self._notices: list[Notice] = []
            self._clock = FrameClock(runtime.create_time_converter(), self._notices)
            self._context.make_current()  # Creating a session or a swapchain may have unbound it.
            self._renderer = StereoRenderer(
                graphics, scene, self._eye_size, settings.multisamples, self._swapchain.depth_format
            )
            cleanup.pop_all()
        self._hidden_areas: list[HiddenArea] = []
        self._frame_state = xr.FrameState()
        self._wait_frame = bind_call("xrWaitFrame", session, None, self._frame_state)
        self._begin_frame = bind_call("xrBeginFrame", session, None)

        self.field_of_view = 0.0
        self.rendered_frame_count = 0
        self._head = Pose(z=EYE_HEIGHT)
        self._timing: FrameTiming | None = None
        """Of the frame that has begun, if any."""
        self._should_render = False
        self._reported_hands: tuple[str, ...] | None = None
        self._stop_reason = ""

    @property
    def has_rendered(self) -> bool:
        """Whether it has submitted an image, and has not stopped since."""
        return self.rendered_frame_count > 0 and not self._stop_reason

    def close(self) -> None:
        self._lifecycle.close()
        self._context.make_current()

    def calibrate_posture(self) -> None:
        if self.sensors.torso:
            self.sensors.torso.calibrate_posture()

    def wait_until_tracked(self, timeout: float) -> None:
        """Run empty frames until the head is tracked, or raise `DeviceError` after `timeout` seconds."""
        deadline, locator = time.perf_counter() + timeout, self._locator
        while not (locator.space_name and self._clock.is_settled):
            self._console.show_waiting_message(
                "Waiting for the headset. Pick it up or put it on, where it can see the room."
            )
            try:
                if not (timing := self._start_frame()):
                    time.sleep(_IDLE_PERIOD)
                elif not locator.space_name:
                    locator.select_space(timing.display_time, time.perf_counter())
                    self._lifecycle.consume_recentrings(timing.display_time)
            except XrRuntimeError as error:
                self._set_stop_reason(error)
            self._finish_frame()
            if self._stop_reason:
                remedy = f"Restart the headset's software, and update it if this recurs. {UNKNOWN_SOURCES_REMEDY}"
                raise DeviceError(f"The headset did not start: {self._stop_reason}.", remedy)
            if (is_closed := is_close_requested()) or time.perf_counter() > deadline:
                limit = "before the console was closed" if is_closed else f"within {timeout:g} s"
                raise DeviceError(
                    f"The headset was not tracked {limit}.",
                    "Put it on, close any menu or other VR program in it, and check that its software shows it as "
                    f"tracked. {UNKNOWN_SOURCES_REMEDY}",
                )
        self._swapchain.set_space(locator.space)
        self.sensors.set_base_space(locator.space)
        self._head = compute_head_pose(*locator.get_eyes()[0])
        self.field_of_view = locator.compute_field_of_view()

    def read(self) -> Sample:
        self._timing, self._should_render = None, False
        if not self._stop_reason:
            try:
                if timing := self._start_frame():
                    return self._read_sample(timing)
            except XrRuntimeError as error:
                self._set_stop_reason(error)
        time.sleep(_IDLE_PERIOD)
        commands = [Command("stop", self._stop_reason)] if self._stop_reason else []
        frame_time = self._clock.time_idle_frame(time.perf_counter())
        return Sample(frame_time, self._head, tracking="absent", commands=commands, notices=self._take_notices())

    def _start_frame(self) -> FrameTiming | None:
        """Wait for the next frame and begin it, or return None if the session is not running."""
        self._lifecycle.update_state()
        if not self._lifecycle.is_running:
            return None
        check_result(self._wait_frame())
        now, state = time.perf_counter(), self._frame_state
        check_result(self._begin_frame())
        self._timing = self._clock.time_frame(state.predicted_display_time, state.predicted_display_period, now)
        return self._timing

    def _read_sample(self, timing: FrameTiming) -> Sample:
        locator, lifecycle = self._locator, self._lifecycle
        locator.locate_views(timing.display_time)
        # A runtime can recentre during xrWaitFrame, or at any later moment, with effect from this frame. Polling after
        # locating, and locating again, keeps the pose and the events consistent in both cases.
        if lifecycle.poll_events():
            locator.locate_views(timing.display_time)
        recentred = False
        if locator.is_valid:  # An inferred pose is sufficient to render the pause screen.
            poses, angles = locator.get_eyes()
            self._renderer.set_views(poses, angles)
            self._should_render = bool(self._frame_state.should_render)
            if locator.is_tracked:  # Until then the head keeps its last pose, in the axes before any recentring.
                self._head = compute_head_pose(*poses)
                recentred = lifecycle.consume_recentrings(timing.display_time)

        tracking = self._get_tracking_state()
        x, y, turn, confirm = self._read_controllers(timing.time) if tracking == "ok" else (0.0, 0.0, 0.0, False)
        buttons, notices = CONFIRM * confirm, self._take_notices()
        gaze = self.sensors.read_gaze(timing.time, timing.display_time, tracking == "ok")
        fields = (timing.time, self._head, x, y, turn, buttons, tracking, None, timing.missed, recentred, (), notices)
        return self.sensors.add_torso(Sample(*fields, gaze=gaze), timing.display_time)

    def _get_tracking_state(self) -> Tracking:
        if not self._lifecycle.is_user_present:
            return "absent"
        if not self._lifecycle.is_focused:
            return "unfocused"
        return "ok" if self._locator.is_tracked else "lost"

    def _read_controllers(self, frame_time: float) -> tuple[float, float, float, bool]:
        """Return the controllers' state, and add a notice whenever the set of active controllers changes."""
        state = self.controllers.read_state(frame_time)
        if (hands := self.controllers.active_hands) != self._reported_hands:
            is_expected = self._reported_hands is None and hands
            alert = "" if is_expected else f"Controllers that are on: {' and '.join(hands) or 'none'}."
            self._notices.append(Notice("controllers", self.controllers.get_profiles(), alert))
            self._reported_hands = hands
        return state

    def _take_notices(self) -> tuple[Notice, ...]:
        notices = tuple(self._notices)
        self._notices.clear()
        return notices

    def show_view(self, view: View) -> None:
        self._scene.update(view)
        self._finish_frame()

    def _finish_frame(self) -> None:
        """Submit the frame that has begun, if any, and then redraw the console."""
        timing, self._timing = self._timing, None
        try:
            if timing:
                if self._should_render:
                    self._render_image()
                self._swapchain.end_frame(timing.display_time, self._should_render)
                self.rendered_frame_count += self._should_render
        except (XrRuntimeError, GlContextError) as error:
            self._set_stop_reason(error)
        try:
            self._context.drain_errors()
        except GlContextError as error:
            self._set_stop_reason(error)
        else:
            self._console.draw()

    def _render_image(self) -> None:
        if self._lifecycle.is_mask_outdated:
            self._update_hidden_areas()
        self._context.drain_errors()
        textures = self._swapchain.acquire_textures()
        self._context.check_usable()
        self._renderer.render_eyes(*textures)
        self._context.drain_errors()
        self._swapchain.release_textures(self._scene.near)

    def _update_hidden_areas(self) -> None:
        self._lifecycle.is_mask_outdated = False
        if VISIBILITY_MASK_EXTENSION in self._runtime.extensions:
            self._hidden_areas = [read_hidden_area(self._runtime.instance, self._session, index) for index in (0, 1)]
            self._renderer.set_hidden_areas(self._hidden_areas)

    def skip_frame(self) -> None:
        """Run a frame without an image, so that the runtime does not take the program for unresponsive."""
        self.read()
        self._should_render = False
        self._finish_frame()

    @property
    def max_resolution_scale(self) -> float:
        return self._runtime.compute_eye_size(inf)[1]

    def open_offscreen_eyes(self, resolution_scale: float, samples: int) -> OffscreenEyes:
        """Open a display with this headset's optics and scene, and with other settings. It is not submitted."""
        optics = Optics(self._locator.get_eyes()[1], self._hidden_areas, self._swapchain.depth_format)
        eye_size = self._runtime.compute_eye_size(resolution_scale)[0]
        return OffscreenEyes(self._graphics, self._scene, eye_size, samples, optics)

    def _set_stop_reason(self, error: XrRuntimeError | GlContextError) -> None:
        """Keep the first failure, which is the cause of any later one."""
        reason = f"the VR runtime quit ({error})" if isinstance(error, XrRuntimeError) else str(error)
        self._stop_reason = self._stop_reason or reason

    def get_description(self) -> dict[str, Any]:
        """Return the settings in effect, for the recording's header."""
        return {
            "runtime": self._runtime.name,
            "headset": self._runtime.headset_name,
            "extensions": self._runtime.extensions,
            "room": self._locator.space_name,
            "eye_size": list(self._eye_size),
            "resolution_scale": self._resolution_scale,
            "multisamples": self._renderer.samples,
            "submits_depth": self._swapchain.depth_format is not None,
            "field_of_view": round(self.field_of_view, 1),
            "refresh_rate": round(1e9 / self._clock.refresh_period, 2),
            "display_times": "predicted by the runtime" if self._clock.has_valid_time else "estimated",
        }
