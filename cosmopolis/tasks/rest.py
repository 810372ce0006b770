"""The tasks `rest` and `break`."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field, model_validator

from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.board import FIXATION_CROSS
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.protocols import Panel
from cosmopolis.session.task import PANEL_DURATION, Task
from cosmopolis.study.config_model import InvalidKeyError
from cosmopolis.study.loading import Study
from cosmopolis.study.trial import Trial


class Rest(Task):
    """Fixates a cross for a fixed or jittered time."""

    task_name = "rest"

    duration: float = Field(gt=0, le=3600, description="The mean duration in seconds.")
    jitter: float = Field(0.0, ge=0, description="The duration is drawn uniformly from `duration` ± this many seconds.")
    text: str = Field("", description="An instruction before the cross. By default there is none.")

    @model_validator(mode="after")
    def _validate_jitter(self) -> Self:
        if self.jitter > self.duration:
            raise InvalidKeyError("jitter", f"it must not exceed duration ({self.duration:g}), got {self.jitter:g}")
        return self

    def run(self, context: TaskContext) -> Phase[None]:
        yield from context.show_instructions(self.text)
        duration = self.duration + self.jitter * context.rng.uniform(-1, 1)
        yield from _show_timed_panel(context, "baseline", FIXATION_CROSS, duration)

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        return autopilot.stay_idle()

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return self.duration + PANEL_DURATION * bool(self.text)


class Break(Task):
    """Rests for at least a given time, and then confirms."""

    task_name = "break"

    duration: float = Field(30.0, ge=0, le=3600, description="The minimum duration in seconds.")
    text: str | None = Field(
        None, min_length=1, description="The text that is shown, in place of `rest` from `[text]`."
    )

    def list_text_keys(self, trial: Trial) -> list[str]:
        return ["rest"] * (self.text is None)

    def run(self, context: TaskContext) -> Phase[None]:
        text = self.text or context.settings.text.rest
        yield from _show_timed_panel(context, "break", text, self.duration)
        yield from context.show_instructions(text)

    def simulate(self, context: TaskContext, autopilot: Autopilot) -> Iterator[Action]:
        return autopilot.stay_idle()

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return self.duration + PANEL_DURATION


def _show_timed_panel(context: TaskContext, phase: str, text: str, duration: float) -> Phase[None]:
    panel = Panel(context.format_text(text), context.panel_anchor)
    yield from context.preload_panel(panel)
    context.begin_phase(phase, planned_duration=duration)
    context.panel = panel
    yield from context.wait_seconds(duration)
    context.end_phase("time")
    yield
