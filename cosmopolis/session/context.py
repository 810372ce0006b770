"""What a task reads and writes: this frame's input, the walker, the contents of the next view, and its responses."""

import json
import re
import zlib
from collections.abc import Generator
from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from cosmopolis.recording.attempts import WALK_PHASE
from cosmopolis.recording.schema import Event
from cosmopolis.session.autopilot import Autopilot
from cosmopolis.session.board import PictureItem
from cosmopolis.session.locomotion import Walker
from cosmopolis.session.protocols import (
    Input,
    Loader,
    Motion,
    Panel,
    Sample,
    SceneDescription,
    SessionStatus,
    Simulation,
)
from cosmopolis.session.task import Task
from cosmopolis.study.landmarks import get_landmark_label
from cosmopolis.study.loading import Study
from cosmopolis.study.locations import Location, LocationValue
from cosmopolis.study.task_declaration import Column
from cosmopolis.study.trial import Trial
from cosmopolis.study.walks import find_location
from cosmopolis.world.city import City, Point
from cosmopolis.world.landmarks import Layout, make_empty_layout
from cosmopolis.world.pose import PlanarTransform, Pose
from cosmopolis.world.walls import Walls

type Phase[Result] = Generator[None, None, Result]
"""A generator that yields once per frame. It is not stepped while the session is paused."""

MIN_RESPONSE_TIME = 0.4
"""Seconds for which a new phase ignores confirm, so that a double press does not skip it."""
_STICK_THRESHOLD = 0.5
_REPEAT_DELAY, _REPEAT_INTERVAL = 0.45, 0.15
"""Seconds to the first and between the later repeats of a held stick."""
_SCALAR_TYPES = frozenset({str, int, float, bool, type(None)})
_COLUMN_TYPES = {"text": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}


class TaskInterrupted(BaseException):
    """Thrown into a task to end it early. Its argument is "redo", "skip" or, in a scanner run, "pause".

    It is not an `Exception`, so that a task's own error handling does not catch it.
    """


class TaskContext:
    """The interface between a running task and the session.

    Attributes
    ----------
    study, settings
        The study and its settings.
    sample : Sample
        This frame's input: `head`, `stick_x`, `stick_y`, `turn` and `buttons`.
    dt : float
        Seconds since the previous frame.
    walker : Walker
        The participant's body, at `x` and `y` in metres. It keeps its pose between the tasks of a trial.
    panel, selected_index, arrow, goal, crosshair
        The contents of the next view. `begin_phase` clears all but `goal`.
    rng : numpy.random.Generator
        Random numbers that depend only on the study's seed, the participant, the trial and the task.
    earlier_responses : list of dict
        The partial responses that this task recorded before a crash or a stop.
    """

    def __init__(
        self, study: Study, status: SessionStatus, source: Input, uses_headset: bool, first_trial: Trial
    ) -> None:
        self.study, self.settings, self.status = study, study.settings, status
        self.input, self.uses_headset = source, uses_headset
        self.loader: Loader | None = None
        self.frame = 0
        self.sample = Sample(0.0, Pose())
        self.dt = 0.0
        self.confirm_pressed = False
        """Whether confirm went down in this frame. It is false while the button is held."""
        self.give_up_requested = False
        self.events: list[Event] = []
        self.attempt_events: list[Event] = []
        self.in_phase = False
        """True between `begin_phase` and `end_phase`."""
        self.phase_end_frame = -1
        self.allowed_interruptions: tuple[str, ...] = ()
        """Which of the commands "redo" and "skip" the current phase handles."""
        self.end_reason = ""
        """Set once the sitting has logged its `sitting_end` or `stop`. Only closing panels follow."""
        self.pausable = True
        """False during the final panel, so that removing the headset does not keep the session open."""
        self.uses_scanner = False
        """Whether the sitting has a scanner run. If not, a trigger key is recorded like any other."""
        self.visits: list[int] = []
        """The indices of the intersections entered in the latest phase with motion."""

        self.task: Task | None = None
        self.task_index = 0
        """The 1-based position of the running task in its trial, or 0 outside the trials."""
        self.occasion = "trial"
        """When the running task takes place: start, trial, break, end or resume."""
        self.is_task_done = False
        self.responses: list[dict[str, Any]] = []
        self.earlier_responses: list[dict[str, Any]] = []
        self.rng = np.random.default_rng(self.settings.seed)

        city = first_trial.city
        self.scene = self.describe_scene(city, make_empty_layout(city))
        self.walker = Walker(self.settings, Walls(city))
        self.walker.x, self.walker.y = first_trial.origin
        self.fade = 1.0
        self.panel: Panel | None = None
        self.selected_index: int | None = None
        self.arrow: PlanarTransform | None = None
        self.goal: Point | None = None
        self.crosshair = False
        self.gaze_target: tuple[float, float] | None = None

    @property
    def trial(self) -> Trial:
        """The running trial. The tasks of a block always have one."""
        assert self.status.trial
        return self.status.trial

    @property
    def phase_time(self) -> float:
        """Seconds since the phase began, without pauses."""
        return self.status.phase_time

    @property
    def is_confirmed(self) -> bool:
        """Whether confirm was pressed in this frame, late enough in the phase to count as a response."""
        return self.confirm_pressed and self.status.phase_time >= MIN_RESPONSE_TIME

    @property
    def head_heading(self) -> float:
        """The heading of the head in the city, in degrees clockwise from north."""
        return self.walker.room.transform_pose(self.sample.head).heading

    @property
    def panel_anchor(self) -> PlanarTransform:
        """The anchor that centres a panel in front of the current head pose."""
        head = self.sample.head
        return PlanarTransform(head.x, head.y, head.z, head.heading)

    def find_location(self, value: LocationValue) -> Location:
        """Return the `point`, `node` and `landmark` of an intersection's name, a landmark's name or `[x, y]`."""
        return find_location(self.study, self.status.trial, value)

    def list_pictures(self, *values: LocationValue) -> tuple[PictureItem, ...]:
        """Return the labelled picture of each location's landmark. A location without a landmark is omitted."""
        names = filter(None, (self.find_location(value).landmark for value in values))
        return tuple(PictureItem(name, get_landmark_label(self.settings.landmarks, name)) for name in names)

    def apply_turn_input(self) -> None:
        """Turn a seated participant by this frame's input."""
        if snap_angle := self.walker.apply_turn_input(self.sample, self.dt):
            self.log_event("snap_turn", angle=snap_angle)

    def format_text(self, template: str, **overrides: object) -> str:
        """Substitute the known placeholders and `overrides` in `template`. Any other braces are left unchanged."""
        text, trial, headset = self.settings.text, self.status.trial, self.uses_headset
        seated = self.settings.comfort.turning != "body"
        practice_count = self.settings.practice_trial_count
        values = {
            "confirm": text.confirm_headset if headset else text.confirm_desktop,
            "walk": (text.walk_seated if seated else text.walk_headset) if headset else text.walk_desktop,
            "choose": text.choose_headset if headset else text.choose_desktop,
            "stick": text.stick_headset if headset else text.stick_desktop,
            "trial": trial.number - practice_count if trial else "",
            "trials": self.status.last_trial_number - practice_count,
            "viewing": "",
            "viewings": self.settings.viewings,
        } | overrides
        for _ in range(2):  # The values of `walk` and `choose` may contain `{confirm}`.
            template = re.sub(r"{(\w+)}", lambda match: str(values.get(match[1], match[0])), template)
        return template

    def log_event(self, event: str, /, **details: Any) -> None:
        """Record `event` with this frame's time. `details` are stored as JSON."""
        status = self.status
        if not _SCALAR_TYPES.issuperset(map(type, details.values())):
            # The writer's thread must not meet a value that it cannot encode, or that the task changes later.
            details = json.loads(json.dumps(details, default=_convert_for_json))
        trial, attempt = (status.trial.number, status.attempt) if status.trial else (None, None)
        self.events.append(Event(self.frame, status.time, str(event), trial, attempt, details))
        if status.trial:
            self.attempt_events.append(self.events[-1])

    def record_response(self, /, **values: Any) -> None:
        """Record a row of the task's table, and complete the task. A column that is omitted or None is missing."""
        self.record_partial_response(**values)
        if not self._is_scored_walk:
            self.complete_task()

    def record_partial_response(self, /, **values: Any) -> None:
        """Record a row that further rows follow in later frames. If the task is interrupted, it is run again."""
        assert self.task
        row = {name: _convert_value(name, value, self.task.columns) for name, value in values.items()}
        self.responses.append(row)
        self.log_event("response", values=row)

    def complete_task(self) -> None:
        """Record that the task need not be run again, whatever interrupts it from now on."""
        if not self.is_task_done:
            self.is_task_done, walker = True, self.walker
            self.log_event("task_done", x=walker.x, y=walker.y, heading=walker.get_steering_heading(self.sample))

    @property
    def _is_scored_walk(self) -> bool:
        return self.status.trial is not None and self.task_index == self.status.trial.walk_index

    def begin_task(self, task: Task, index: int, earlier_responses: list[dict[str, Any]], step: str = "") -> None:
        """Called by the session before `task.run`. `step` identifies a task outside the trials."""
        status = self.status
        self.task, self.task_index, self.is_task_done, status.task = task, index, False, task.task_name
        self.responses, self.earlier_responses, self.goal = [], earlier_responses, None
        seed_text = f"{status.participant}/{status.trial.number if status.trial else step}/{index}"
        self.rng = np.random.default_rng([self.settings.seed, 4, zlib.crc32(seed_text.encode())])
        parameters = task.model_dump(mode="json")
        self.log_event("task_start", task=task.task_name, index=index, step=step, parameters=parameters)

    def start_scanner_run(self, first_volume_time: float, repetition_time: float, dummy_volumes: int) -> None:
        """Record that a run has begun. `first_volume_time` is on the clock of `sample.time`."""
        self.status.in_scanner_run, self.status.alert = True, "The scanner run has begun. A pause would end it."
        offset = round(first_volume_time - self.sample.time, 6)
        self.log_event("scanner_run_start", offset=offset, repetition_time=repetition_time, dummy_volumes=dummy_volumes)

    def end_scanner_run(self, status: str) -> None:
        """End the scanner run, if there is one. `status` is "completed" or "interrupted"."""
        if self.status.in_scanner_run:
            self.status.in_scanner_run, self.status.alert = False, f"The run is {status}. Stop the scanner."
            self.log_event("scanner_run_end", status=status)

    def leave_task(self) -> None:
        """Called by the session when a task has ended or is interrupted."""
        self.task, self.status.task = None, ""
        self._leave_phase()

    def begin_phase(
        self, phase: str, motion: Motion | None = None, simulate: Simulation | None = None, **details: Any
    ) -> None:
        """Start a phase: log it, send its marker, reset `phase_time` and clear the view.

        With `motion`, "active" or "passive", intersections, turns and visible landmarks are logged. `simulate` replaces
        the task's simulated response in this phase.
        """
        status, task = self.status, self.task
        status.phase, status.phase_time, status.motion, self.in_phase = str(phase), 0.0, motion, True
        status.phase_count += 1
        status.simulate = simulate or (lambda autopilot: task.simulate(self, autopilot) if task else iter(()))
        self.panel = self.selected_index = self.arrow = None
        self.crosshair = False
        if motion:
            self.visits = []
        self.log_event("phase_start", phase=phase, **details)

    def end_phase(self, reason: str, **details: Any) -> None:
        """End the phase. `reason` is recorded, and is usually "button" or "time"."""
        self._leave_phase()
        self.phase_end_frame = self.frame
        self.log_event("phase_end", phase=self.status.phase, reason=reason, duration=self.status.phase_time, **details)
        if self.status.phase == WALK_PHASE and self._is_scored_walk:
            self.complete_task()

    def _leave_phase(self) -> None:
        self.in_phase, self.status.simulate, self.gaze_target = False, None, None
        self.status.phase_count += 1

    def wait_seconds(self, duration: float) -> Phase[None]:
        """Yield frames for `duration` seconds of the current phase."""
        end_time = self.status.phase_time + duration
        while self.status.phase_time < end_time:
            yield

    def show_instructions(
        self,
        text: str,
        phase: str = "instructions",
        timeout: float = float("inf"),
        pictures: tuple[PictureItem, ...] = (),
    ) -> Phase[None]:
        """Show `text` and `pictures`, in a phase of its own, until the participant confirms or for `timeout` seconds.

        An empty `text` shows nothing.
        """
        if not text:
            return
        self.begin_phase(phase, simulate=Autopilot.press_confirm)
        footer = self.format_text(self.settings.text.proceed)
        self.panel = Panel(self.format_text(text), self.panel_anchor, footer, pictures=pictures)
        while not self.is_confirmed and self.status.phase_time < timeout:
            yield
        self.end_phase("button" if self.confirm_pressed else "time")
        yield

    def select_option(self, panel: Panel, initial_index: int = 0) -> Phase[int]:
        """Show `panel` in the current phase, and return the index of the option that the participant confirms.

        No option is selected until the stick moves, so confirm alone gives no answer. The first deflection selects
        `initial_index`.
        """
        if not self.in_phase:
            raise RuntimeError("select_option needs a phase: call context.begin_phase first.")
        self.panel, self.selected_index, is_vertical = panel, None, panel.scale is None
        # A deflection that began before the panel is ignored until the stick returns to the centre.
        previous_direction, repeat_time = self._get_stick_direction(is_vertical), float("inf")
        while self.selected_index is None or not self.is_confirmed:
            yield
            direction, now = self._get_stick_direction(is_vertical), self.status.phase_time
            if direction and (direction != previous_direction or now >= repeat_time):
                index = initial_index if self.selected_index is None else self.selected_index + direction
                self.selected_index = min(max(index, 0), len(panel.options) - 1)
                repeat_time = now + (_REPEAT_INTERVAL if direction == previous_direction else _REPEAT_DELAY)
            previous_direction = direction
        return self.selected_index

    def _get_stick_direction(self, is_vertical: bool) -> int:
        """Return 1 for right or down, -1 for left or up, and 0 below the threshold."""
        sample = self.sample
        # Left and right also move through a list, because a button box may have no button for down.
        deflection = max(-sample.stick_y * is_vertical, sample.stick_x, sample.turn, key=abs)
        return (deflection > _STICK_THRESHOLD) - (deflection < -_STICK_THRESHOLD)

    def fade_to(self, target: float) -> Phase[None]:
        """Change the fade linearly, in a phase of its own, to `target`: 0 shows the city, 1 hides it."""
        if self.fade == target:
            return
        yield from self.finish_frame()
        self.begin_phase("fade", simulate=Autopilot.stay_idle)
        initial, duration = self.fade, self.settings.comfort.fade
        while self.fade != target:
            yield
            fraction = self.status.phase_time / duration
            self.fade = target if fraction >= 1 else initial + (target - initial) * fraction
        self.end_phase("time")
        yield

    def finish_frame(self) -> Phase[None]:
        """Yield once if a phase ended in this frame, so that the frame is recorded as part of that phase."""
        if self.phase_end_frame == self.frame:
            yield

    def enter_scene(
        self, position: Point, heading: float, landmarks: Layout | None = None, city: City | None = None
    ) -> Phase[None]:
        """Put the participant at `position` with `heading` behind a fade, and then fade in.

        `landmarks` and `city` default to those of the trial's reproduction.
        """
        yield from self.fade_to(1.0)
        yield from self.finish_frame()
        self.panel = self.goal = None
        self.status.phase, self.status.motion = "fade", None
        self.set_scene(city or self.trial.city, self.trial.reproduction if landmarks is None else landmarks)
        self.walker.set_pose(*position, heading, self.sample)
        yield
        yield from self.wait_until_loaded()
        yield  # The frame that finishes building may be long, and its dt must not shorten the fade.
        self.walker.set_pose(*position, heading, self.sample)
        yield from self.fade_to(0.0)

    def wait_until_loaded(self) -> Phase[None]:
        """Yield frames until the display has built the scene and the latest panel of the frames so far."""
        while self.loader and self.loader.is_loading:
            yield

    def preload_panel(self, panel: Panel) -> Phase[None]:
        """Let the display build `panel` unseen, so that it appears in the first frame of the next phase."""
        if self.loader:
            yield from self.finish_frame()
            self.status.phase, self.panel = "blank", replace(panel, visible=False)
            yield
            yield from self.wait_until_loaded()

    def set_scene(self, city: City, landmarks: Layout) -> None:
        """Replace the city and its landmarks. The display rebuilds them, so the view should be faded out."""
        if (city, landmarks) != (self.scene.city, self.scene.landmarks):
            self.scene = self.describe_scene(city, landmarks)
            self.walker.walls = Walls(city, landmarks)

    def describe_scene(self, city: City, landmarks: Layout) -> SceneDescription:
        study, text_size = self.study, self.settings.comfort.text_size
        return SceneDescription(
            city, landmarks, study.shows_distal_cues(city), study.files, text_size, barriers=not self.settings.maze
        )


def _convert_for_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _convert_value(name: str, value: Any, columns: dict[str, Column]) -> Any:
    """Return `value` as JSON stores it. Raise if it does not fit the task's `columns`, which reading relies on."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not isfinite(value):
        value = None
    if columns and name not in columns:
        raise KeyError(f"the task has no column '{name}'. Its columns are: {', '.join(columns)}")
    if columns and value is not None and not isinstance(value, _COLUMN_TYPES[columns[name].type]):
        raise TypeError(f"the column '{name}' has the type {columns[name].type}, got {value!r}")
    return value
