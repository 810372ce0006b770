"""The frame loop: read a sample, step the phase, record a row, show a view."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import dist

from cosmopolis.recording.writer import RecordingWriter
from cosmopolis.session.context import Phase, TaskContext, TaskInterrupted
from cosmopolis.session.event_detection import EventDetector
from cosmopolis.session.markers import MarkerDispatcher
from cosmopolis.session.pause import PauseController
from cosmopolis.session.protocols import CONFIRM, Command, Console, Display, GazeSample, Notice, Panel, Sample, View
from cosmopolis.world.gaze import compute_forward_vector
from cosmopolis.world.pose import Pose, compute_turn_angle

MAX_FRAME_DURATION = 1.0
"""The most seconds that one frame adds to the phase time. A longer frame is a stall, in which no input was applied."""
_LOST_GAZE_FIELDS = (0, *[None] * 7)
_MAX_PANEL_ANGLE, _MAX_PANEL_DISTANCE = 60.0, 0.6
"""The head's rotation in degrees and translation in metres beyond which a panel is re-anchored in front of it."""


class Session:
    def __init__(
        self,
        context: TaskContext,
        script: Phase[None],
        display: Display,
        writer: RecordingWriter | None,
        console: Console | None = None,
        marker_dispatcher: MarkerDispatcher | None = None,
    ) -> None:
        """Without a `writer`, nothing is recorded."""
        self.commands: deque[Command] = deque()
        """Pending commands. Other threads and signal handlers may append to it."""
        self._context, self._script, self._display, self._writer = context, script, display, writer
        self._console, self._markers = console, marker_dispatcher
        self._detector, self._pause = EventDetector(context, display.field_of_view), PauseController(context)
        self._time_origin, self._last_recorded_frame = 0.0, context.frame
        self._head = Pose()
        self._stop_reason = ""

    def run(self, first_event: str, time_origin: float, **details: object) -> str:
        """Run the script, and return "finished" or the stop reason.

        `first_event` is logged with `details` in the first frame. `time_origin` is the clock's value at time 0.
        """
        deque(self.run_frames(first_event, time_origin, **details), maxlen=0)
        return self._context.end_reason or self._stop_reason

    def run_frames(self, first_event: str, time_origin: float, **details: object) -> Iterator[Sample]:
        """Run the script as `run` does, and yield the sample of each frame that another follows."""
        context = self._context
        try:
            sample = context.input.read()
            context.sample = sample  # A button that is down in the first frame is then not a press.
            self._time_origin = min(time_origin, sample.time - context.status.time)
            self._begin_frame(sample)
            context.log_event(first_event, **details)
            while self._finish_frame():
                yield context.sample
                self._begin_frame(context.input.read())
        except BaseException as error:
            self._stop_reason = f"error: {type(error).__name__}: {error}"
            raise
        finally:
            self._close()

    def _begin_frame(self, sample: Sample) -> None:
        context, status, previous = self._context, self._context.status, self._context.sample
        context.frame += 1
        context.sample, context.dt = sample, min(sample.time - previous.time, MAX_FRAME_DURATION)
        status.time, status.tracking = sample.time - self._time_origin, sample.tracking
        status.gaze = sample.gaze
        status.frame_count += 1
        status.late_frame_count += sample.missed > 0 and status.motion is not None
        pressed = sample.buttons & ~previous.buttons
        context.confirm_pressed, context.give_up_requested = bool(pressed & CONFIRM), False
        if pressed:
            context.log_event("button", buttons=pressed)
        for time, key, is_trigger in sample.key_presses:
            event = "scanner_pulse" if is_trigger and context.uses_scanner else "key"
            context.log_event(event, key=key, offset=round(time - sample.time, 6))
        if sample.recentred:
            context.walker.compensate_recentring(previous, sample)
            context.log_event("recentre")
        self._log_notices(sample.notices)
        self.commands.extend(sample.commands)

    def _finish_frame(self) -> bool:
        """Step the script, then record and show the frame. Return whether another frame follows."""
        context, status = self._context, self._context.status
        interruption = self._process_commands()
        running = not self._stop_reason
        # A runtime that quits reports the headset as absent together with its stop command. That is not a pause.
        if running:
            self._pause.update(self._head, self._writer.problem if self._writer else "")
        paused = bool(status.paused)
        if paused and status.in_scanner_run:
            context.end_scanner_run("interrupted")
            if status.trial and context.allowed_interruptions and not interruption:
                context.log_event("interrupt")
                interruption = TaskInterrupted("pause")
        if running and interruption:
            self._detector.hide_landmarks()
            self._script.throw(interruption)
        elif running and not paused:
            status.phase_time += context.dt
            running = next(self._script, StopIteration) is None

        room = context.walker.room
        head = self._head = room.transform_pose(context.sample.head)
        heading = head.heading
        fade = max(context.fade, self._pause.fade, context.walker.compute_wall_fade(head) if context.fade < 1 else 0.0)
        status.x, status.y, status.heading = context.walker.x, context.walker.y, heading
        self._detector.update(head, heading, faded_out=fade == 1)
        if self._markers:
            self._log_notices(self._markers.dispatch_events(context, head))
        context.panel, self._pause.panel = self._reanchor_panel(context.panel), self._reanchor_panel(self._pause.panel)
        view = View(
            context.scene,
            room,
            context.sample.head,
            fade,
            context.walker.vignette,
            self._pause.panel if paused else context.panel,
            None if paused else context.selected_index,
            context.arrow,
            context.goal,
            context.crosshair,
            self._markers.patch if self._markers else None,
            None if paused else context.gaze_target,
        )
        self._record_frame(view, head, "pause" if paused else status.phase)
        if self._console:
            self.commands.extend(self._console.update(view, status))
        self._display.show_view(view)
        return running

    def _process_commands(self) -> TaskInterrupted | None:
        """Apply the pending commands. Those after a redo or skip stay queued, so that they apply to the next state."""
        context = self._context
        while self.commands:
            name, text = self.commands.popleft()
            if name == "pause":
                context.status.operator_paused = text == "on" if text else not context.status.operator_paused
            elif name == "realign":
                self._pause.realign_requested = True
            elif name == "note":
                context.log_event("note", text=text)
            elif name == "stop":
                self._stop_reason = self._stop_reason or text or "operator"
            elif name == "give_up":
                context.give_up_requested = True
            elif name in context.allowed_interruptions:
                context.log_event(name)
                return TaskInterrupted(name)
            else:
                context.status.alert = f"There is nothing to {name} in this phase."
        return None

    def _log_notices(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            self._context.log_event(notice.event, **notice.details)
            self._context.status.alert = notice.alert or self._context.status.alert

    def _reanchor_panel(self, panel: Panel | None) -> Panel | None:
        if panel is None:
            return None
        anchor = self._context.panel_anchor
        angle, distance = (
            abs(compute_turn_angle(panel.anchor.heading, anchor.heading)),
            dist(panel.anchor[:3], anchor[:3]),
        )
        return replace(panel, anchor=anchor) if angle > _MAX_PANEL_ANGLE or distance > _MAX_PANEL_DISTANCE else panel

    def _record_frame(self, view: View, head: Pose, phase: str) -> None:
        context, status, sample = self._context, self._context.status, self._context.sample
        # A plain tuple in the field order of `Frame`: unlike a NamedTuple, the garbage collector untracks it.
        row = (
            *(context.frame, status.time),
            *((status.trial.number, status.attempt) if status.trial else (None, None)),
            *(phase, status.phase_time, status.x, status.y, status.heading),
            *head,
            *view.room,
            context.walker.get_torso_heading(sample),
            *(sample.stick_x, sample.stick_y, sample.turn, sample.buttons, sample.tracking, sample.missed),
            *(view.fade, view.vignette),
        )
        readings = [(time - self._time_origin, sensor, *pose, error) for time, sensor, pose, error in sample.readings]
        events, context.events = context.events, []
        if self._writer:
            gaze_rows = ((*row[:4], *self._describe_gaze(sample.gaze, view)),) if sample.gaze else ()
            self._writer.queue_rows(frames=(row,), events=events, samples=readings, gaze=gaze_rows)
        self._last_recorded_frame = context.frame

    def _describe_gaze(self, gaze: GazeSample, view: View) -> tuple[float | None, ...]:
        """Return the fields of `GazeRow` from `valid` on."""
        if gaze.pose is None:
            return _LOST_GAZE_FIELDS
        pose = view.room.transform_pose(gaze.pose)
        tracker_time = None if gaze.time is None else gaze.time - self._time_origin
        return (1, tracker_time, *pose[:3], *compute_forward_vector(pose))

    def _close(self) -> None:
        context = self._context
        self._detector.hide_landmarks()
        if self._console and self._console.note:
            context.log_event("note", text=self._console.note.strip())
        if not context.end_reason:
            context.log_event("stop", reason=self._stop_reason)
        try:
            if self._markers:
                self._log_notices(self._markers.dispatch_events(context, self._head))
                self._log_notices(self._markers.flush())
        finally:
            # After an exception the current frame has no row, so its events are attached to the last recorded one.
            events = [event._replace(frame=self._last_recorded_frame) for event in context.events]
            if self._writer:
                self._writer.queue_rows(events=events)
