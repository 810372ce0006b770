"""The one implementation of a response on a control: a dial, a slider, a choice, a ranking or a map."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar

from pydantic import Field

from cosmopolis.session.autopilot import Action, Autopilot
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.protocols import Panel
from cosmopolis.session.task import Task
from cosmopolis.study.task_declaration import Column, Score
from cosmopolis.study.trial import Trial
from cosmopolis.tasks.controls.control import Control

BLANK_DURATION = 0.4
"""Seconds of empty view before a stimulus. The display builds the panel meanwhile, so that its onset is not late."""
_SIMULATED_READING_TIME = 0.6

STICK_KEYS, CHOOSE_KEYS = ("stick_headset", "stick_desktop"), ("choose_headset", "choose_desktop")
RESPONSE_TIME_COLUMN = Column("number", "s", "The time from the stimulus onset to the confirmation, without pauses.")
RESPONSE_TIME_SCORE = Score("response_time", "median", ("response_time",), "s", "The median response time.")


class PanelTask(Task):
    """A task that is answered on a panel. `prompt_key` and `text_keys` are its keys of `[text]`."""

    prompt_key: ClassVar[str] = ""
    text_keys: ClassVar[tuple[str, ...]] = ()

    text: str | None = Field(None, description="The prompt, in place of its default from `[text]`.")

    def get_prompt_key(self) -> str:
        return self.prompt_key

    def list_text_keys(self, trial: Trial) -> list[str]:
        return [self.get_prompt_key()] * (self.text is None) + list(self.text_keys)

    def make_prompt(self, context: TaskContext, **labels: str) -> str:
        return format_prompt(context, self.text, self.get_prompt_key(), **labels)


def format_prompt(context: TaskContext, text: str | None, key: str, **labels: str) -> str:
    """Return `text`, or if it is None the `[text]` entry `key`, with `labels` substituted."""
    return context.format_text(getattr(context.settings.text, key) if text is None else text, **labels)


def make_panel(context: TaskContext, control: Control[Any], prompt: str, footer: str) -> Panel:
    """Return the invisible panel of `control`."""
    return Panel(
        prompt,
        context.panel_anchor,
        context.format_text(footer),
        board=control.board,
        poses=control.get_poses(),
        visible=False,
    )


def collect_response[Value](
    context: TaskContext,
    phase: str,
    control: Control[Value],
    panel: Panel,
    draw_response: Callable[[Autopilot], Value],
    **details: Any,
) -> Phase[Value]:
    """Show `panel` in `phase` after a blank, and return the confirmed value in the frame in which the phase ends.

    `draw_response` gives a simulated participant's value. `details` are logged with the start of `phase`.
    """
    yield from context.finish_frame()
    context.begin_phase("blank", simulate=Autopilot.stay_idle)
    context.panel = panel
    yield
    yield from context.wait_seconds(BLANK_DURATION)
    yield from context.wait_until_loaded()
    context.end_phase("time")
    yield
    context.begin_phase(
        phase, simulate=lambda autopilot: simulate_control(autopilot, control, draw_response(autopilot)), **details
    )
    context.panel = replace(panel, anchor=context.panel_anchor)
    value = yield from operate_control(context, control)
    context.end_phase("button")
    return value


def operate_control[Value](context: TaskContext, control: Control[Value]) -> Phase[Value]:
    """Show `context.panel`, apply the input to its `control`, and return the value once it is confirmed."""
    while True:
        assert context.panel
        if (poses := control.get_poses()) != context.panel.poses or not context.panel.visible:
            context.panel = replace(context.panel, poses=poses, visible=True)
        context.selected_index = control.selected_index
        yield
        if control.update(context.sample, context.dt, context.is_confirmed):
            return control.get_value()


def simulate_control[Value](autopilot: Autopilot, control: Control[Value], value: Value) -> Iterator[Action]:
    """Yield the stick deflections and presses that enter `value`."""
    yield from autopilot.wait_seconds(_SIMULATED_READING_TIME)
    while True:
        yield Action(*control.plan_input(value, autopilot.dt))


def record_rows(context: TaskContext, rows: list[dict[str, Any]]) -> None:
    """Record the `rows` of one response with its response time, in one frame, so that a crash keeps all or none."""
    for row in rows:
        context.record_partial_response(**row, response_time=context.phase_time)
    context.complete_task()
