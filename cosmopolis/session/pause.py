"""Pause a session, and restore the head's pose in the city when the pause ends."""

from cosmopolis.session.context import TaskContext
from cosmopolis.session.protocols import Panel
from cosmopolis.world.pose import Pose

_REASON_DESCRIPTIONS = {
    "operator": "at the operator's request",
    "realign": "re-aligning",
    "lost": "head tracking is lost",
    "unfocused": "another program or the VR menu has the input",
    "absent": "the headset is off",
}
_FADE_IN_DURATION = 0.3
"""Seconds in which the city fades back in. They count as part of the pause."""
_PANEL_DELAY = 1.0
"""Seconds before the pause panel appears, so that a brief tracking dropout shows no text."""


class PauseController:
    """Fades the view out and sets `SessionStatus.paused` for as long as there is a reason to pause."""

    def __init__(self, context: TaskContext) -> None:
        self._context = context
        self.realign_requested = False
        self.fade = 0.0
        self.panel: Panel | None = None
        self._start_time = 0.0
        self._reason = ""
        self._saved_head = Pose()

    def update(self, previous_head: Pose, write_error: str) -> None:
        """Begin, continue or end a pause. `previous_head` is the last frame's head pose in the city."""
        context, status = self._context, self._context.status
        reason = self._find_reason(write_error) if context.pausable else ""
        if reason and not status.paused:
            self._start_time, self._saved_head = status.time, previous_head
            context.walker.speed = 0.0
            context.log_event("pause", reason=reason)
        elif reason and reason != self._reason:
            context.log_event("pause_reason", reason=reason)
        self._reason = reason

        if reason:
            self.fade = 1.0
            status.paused = (
                _REASON_DESCRIPTIONS.get(reason) or f"cannot save ({write_error}); free disk space to continue"
            )
            if self.panel is None and status.time - self._start_time > _PANEL_DELAY:
                self.panel = Panel(context.format_text(context.settings.text.paused), context.panel_anchor)
            if reason == "realign":
                self._realign_head()
        elif status.paused:
            if self.fade == 1.0:
                context.walker.align_head(context.sample.head, self._saved_head)
            self.fade, self.panel = max(0.0, self.fade - context.dt / _FADE_IN_DURATION), None
            if not self.fade:
                status.paused = ""
                context.log_event("unpause", duration=status.time - self._start_time)

    def _find_reason(self, write_error: str) -> str:
        if write_error:
            return "disk"
        if self._context.sample.tracking != "ok":
            return self._context.sample.tracking
        return "realign" if self.realign_requested else "operator" if self._context.status.operator_paused else ""

    def _realign_head(self) -> None:
        """Centre the head over the body, and calibrate the current posture as upright and facing forward."""
        context, walker = self._context, self._context.walker
        if context.status.time - self._start_time < _FADE_IN_DURATION:
            context.input.calibrate_posture()
            return
        self.realign_requested = False
        self._saved_head = self._saved_head._replace(x=walker.x, y=walker.y)
        context.log_event("realign", eye_height=walker.calibrate_eye_height(context.sample.head))
