"""The task `wait_for_trigger`."""

from collections.abc import Iterator

from pydantic import Field

from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.board import FIXATION_CROSS
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.protocols import KeyPress, Panel
from cosmopolis.session.task import Task
from cosmopolis.study.loading import Study
from cosmopolis.study.trial import Trial

_SILENCE_VOLUMES = 1.5
"""The repetition times without a pulse that show that the scanner is not running."""
_PREPARATION_DURATION = 20.0
"""The estimated seconds until the operator has started the scanner."""
_CONNECTION_STATES = {"scanner_connected": True, "scanner_disconnected": False}


class WaitForTrigger(Task):
    """Waits for the first stored volume of a scanner run."""

    task_name = "wait_for_trigger"
    marker_codes = {"scanner_wait": (22, 42)}  # noqa: RUF012

    repetition_time: float = Field(
        2.0,
        ge=0.1,
        le=30,
        description="The seconds between the scanner's pulses (TR). A pulse starts a run only after 1.5 times as long "
        "without one, so that a scan that is under way is not mistaken for a new one.",
    )
    dummy_volumes: int = Field(
        0,
        ge=0,
        le=100,
        description="The number of volumes for which the scanner sends a pulse and stores no image. The run's time 0 "
        "is the pulse after them.",
    )
    text: str | None = Field(None, description="The text that is shown, in place of `scanner_wait` from `[text]`.")

    def list_text_keys(self, trial: Trial) -> list[str]:
        return ["scanner_wait"] * (self.text is None)

    def list_event_codes(self) -> dict[str, int]:
        return {"scanner_pulse": 55}

    def run(self, context: TaskContext) -> Phase[None]:
        context.begin_phase("scanner_wait")
        text = context.format_text(context.settings.text.scanner_wait if self.text is None else self.text)
        first_volume = yield from self._wait_for_first_volume(context, text)
        context.start_scanner_run(first_volume.time, self.repetition_time, self.dummy_volumes)
        context.end_phase("trigger")

    def _wait_for_first_volume(self, context: TaskContext, text: str) -> Phase[KeyPress]:
        status, silence = context.status, _SILENCE_VOLUMES * self.repetition_time
        pulses: list[KeyPress] = []
        ready_time, is_connected = context.sample.time + silence, True
        status.alert = "Do not start the scanner yet."
        while len(pulses) <= self.dummy_volumes:
            shown_text = FIXATION_CROSS if pulses else text
            if not context.panel or context.panel.text != shown_text:
                context.panel = Panel(shown_text, context.panel_anchor)
            previous_frame = context.frame
            yield
            sample = context.sample
            for notice in sample.notices:
                is_connected = _CONNECTION_STATES.get(notice.event, is_connected)
            # Pulses may have been missed in a pause or a disconnection, and the count would then be wrong.
            if context.frame != previous_frame + 1 or not is_connected:
                pulses, ready_time = [], sample.time + silence
                status.alert = "Do not start the scanner yet." if is_connected else status.alert
            for pulse in (press for press in sample.key_presses if press.is_trigger):
                if pulses or pulse.time >= ready_time:
                    pulses.append(pulse)
                else:
                    ready_time = pulse.time + silence
                    status.alert = "The scanner is already running. Stop it, and start it again when this says so."
            if sample.time >= ready_time and not pulses:
                status.alert = "Ready: start the scanner."
        return pulses[self.dummy_volumes]

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        """Start a simulated scanner, and start it again if a pause made the task reject it."""
        while True:
            autopilot.set_repetition_time(None)
            yield from autopilot.wait_seconds((_SILENCE_VOLUMES + 0.5) * self.repetition_time + 0.2)
            autopilot.set_repetition_time(self.repetition_time)
            yield from autopilot.wait_seconds((self.dummy_volumes + 1) * self.repetition_time + 0.5)

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return _PREPARATION_DURATION + self.dummy_volumes * self.repetition_time
