"""The inputs and outputs of the frame loop, and the protocols that devices and displays implement.

Times are seconds on `time.perf_counter` or on a simulated clock. Poses in a sample are in *room* coordinates: metres,
with x right, y forward and z up from the floor.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from cosmopolis.session.board import Board, ItemPose, PictureItem
from cosmopolis.session.scanner_plan import TRIGGER_TASK
from cosmopolis.study.trial import Trial
from cosmopolis.world.city import City, Point
from cosmopolis.world.landmarks import Layout
from cosmopolis.world.pose import PlanarTransform, Pose

CONFIRM = 1
"""The bit of `Sample.buttons` for the trigger, A or Space. Other bits are only recorded."""
MAX_NOTE_LENGTH = 500
EYE_HEIGHT = 1.65
"""The default eye height in metres, used when it is not measured."""
GAZE_TARGET_DISTANCE = 2.0
"""The distance in metres from the eyes to a target of the gaze accuracy check."""

Tracking = Literal["ok", "lost", "unfocused", "absent"]
"""Any value but `ok` pauses the session: no valid head pose, another program has the input, the headset is off."""
Motion = Literal["active", "passive"]
"""Whether the participant walks, or is carried."""
type Simulation = Callable[[Any], Iterator[Any]]
"""Takes the `Autopilot`, and yields its `Action` for each frame of a phase."""


class Command(NamedTuple):
    """A request to the frame loop. `text` is the reason of a `stop` or the content of a `note`.

    `pause` toggles, unless its text is "on" or "off".
    """

    name: Literal["pause", "redo", "skip", "realign", "note", "stop", "give_up"]
    text: str = ""


class Notice(NamedTuple):
    """A device event to be recorded. A non-empty `alert` is shown to the operator."""

    event: str
    details: Mapping[str, Any]
    alert: str = ""


class Reading(NamedTuple):
    """One uncalibrated sample of a tracker's sensor, in room axes with the origin at the transmitter, if any."""

    time: float
    sensor: str
    pose: Pose
    status: str = ""


class GazeSample(NamedTuple):
    """One sample of an eye tracker."""

    pose: Pose | None
    """The origin and the direction of the gaze ray in the room, or None if the sample is not valid."""
    time: float | None = None
    """When the tracker took the sample, if it reports that."""


class KeyPress(NamedTuple):
    """A key that went down, or a byte from a scanner's port, with the time at which it was read."""

    time: float
    key: str
    is_trigger: bool = False
    """Whether the rig takes it for a scanner's pulse."""


class Sample(NamedTuple):
    """All the input of one frame."""

    time: float
    """The predicted display time of this frame. It is strictly increasing."""
    head: Pose
    """While tracking is lost, the last valid pose."""
    stick_x: float = 0.0
    stick_y: float = 0.0
    """From -1 to 1, positive right and forward, after the dead zone. Forward walks; both axes select answers."""
    turn: float = 0.0
    """From -1 to 1, positive clockwise: the axis that turns a seated participant."""
    buttons: int = 0
    """A bit mask of the buttons that are down, or that were pressed since the last sample."""
    tracking: Tracking = "ok"
    torso: float | None = None
    """The heading of the torso in the room in degrees, if it is tracked."""
    missed: int = 0
    """The number of display refreshes without a new frame since the last sample."""
    recentred: bool = False
    """Whether the room's axes changed between the last sample and this one."""
    commands: Sequence[Command] = ()
    """A closed window or a runtime that quits gives a `stop`."""
    notices: Sequence[Notice] = ()
    readings: Sequence[Reading] = ()
    mouse_x: float = 0.0
    mouse_y: float = 0.0
    """The mouse's motion in degrees, positive right and up, while a panel keeps it from turning the head."""
    key_presses: Sequence[KeyPress] = ()
    gaze: GazeSample | None = None
    """None without an eye tracker."""


class Input(Protocol):
    """A source of samples. A tracker, gamepad or autopilot wraps another Input and replaces some of its fields."""

    def read(self) -> Sample:
        """Block until the next frame is due, and return its input. One `Display.show_view` follows each call."""

    def calibrate_posture(self) -> None:
        """Take the current posture as upright and facing forward, with head and torso aligned."""


@dataclass(frozen=True, eq=False)
class SceneDescription:
    """The geometry that a display builds before drawing. It changes only while the view is faded out."""

    city: City
    landmarks: Layout
    distal: bool = False
    """Whether distal cues are shown."""
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """The contents of the study's image and model files, by landmark name."""
    text_size: float = 1.0
    """The factor on the font sizes of panels."""
    barriers: bool = True
    """Whether a town's closed streets have barriers. Otherwise they are built over, as a maze study requires."""


@dataclass(frozen=True)
class Panel:
    """Text, pictures and drawings that are drawn over the city and over any fade."""

    text: str
    anchor: PlanarTransform
    """The position and heading of the eyes in the room that the panel is centred in front of."""
    footer: str = ""
    options: tuple[str, ...] = ()
    scale: tuple[str, str] | None = None
    """The labels of a rating's two ends. With labels the options form a row; without, a list."""
    pictures: tuple[PictureItem, ...] = ()
    """They are shown under the text, in rows of four."""
    board: Board | None = None
    poses: tuple[ItemPose | None, ...] = ()
    """The pose of each item of `board`, or None to hide it. It may change in every frame, and rebuilds nothing."""
    placement: Literal["centre", "low", "head"] = "centre"
    """A "low" panel is small and below the line of sight. So is a "head" panel, which follows the head."""
    visible: bool = True
    """If false, the panel is built and not drawn, so that a later frame can show it without delay."""


class View(NamedTuple):
    """A description of one frame, independent of any display."""

    scene_description: SceneDescription
    room: PlanarTransform
    """The transform from the room to the city. A headset applies it to the runtime's eye poses."""
    head: Pose
    """In room coordinates."""
    fade: float = 0.0
    """0 shows the city, 1 hides it completely."""
    vignette: float = 0.0
    panel: Panel | None = None
    selected: int | None = None
    """The index of the selected option of `panel` or, if it has no options, of the selected item of its board."""
    arrow: PlanarTransform | None = None
    """The pose of the practice arrow in the city."""
    goal: Point | None = None
    """The position of the goal marker in the city."""
    crosshair: bool = False
    """Whether the pointing crosshair is shown."""
    patch: bool | None = None
    """Whether the photodiode patch is lit, or None if there is no patch."""
    gaze_target: tuple[float, float] | None = None
    """The azimuth and elevation in degrees of a target that moves with the head."""


class Display(Protocol):
    field_of_view: float
    """Horizontal, in degrees. It determines which landmarks count as visible."""

    def show_view(self, view: View) -> None: ...


class Loader(Protocol):
    """The part of a display that builds scenes and panels over several frames."""

    @property
    def is_loading(self) -> bool:
        """Whether the scene or the latest panel of the views shown so far is incomplete."""

    def preload_scenes(self, descriptions: Sequence[SceneDescription], has_pictures: bool) -> None:
        """Build what these scenes share, and with `has_pictures` the pictures for panels. Nothing is shown."""


@dataclass
class SessionStatus:
    """The current state of a session. The frame loop updates it; the operator's console and the autopilot read it."""

    participant: str
    last_trial_number: int
    """The number of the sitting's last trial."""
    trial: Trial | None = None
    attempt: int = 0
    viewings: int = 0
    """The count of completed viewings of this trial's route."""
    task: str = ""
    phase: str = "start"
    phase_count: int = 0
    """It increases whenever a phase begins or ends."""
    motion: Motion | None = None
    """None in a phase without movement."""
    simulate: Simulation | None = None
    """The simulated response to the current phase."""
    phase_time: float = 0.0
    time: float = 0.0
    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0
    paused: str = ""
    """A description of the pause's reason, or an empty string if the session is not paused."""
    operator_paused: bool = False
    """Whether the operator has asked for a pause. `paused` may name another reason."""
    is_monitored: bool = False
    """Whether an operator controls the sitting from another program."""
    in_scanner_run: bool = False
    tracking: Tracking = "ok"
    gaze: GazeSample | None = None
    frame_count: int = 0
    late_frame_count: int = 0
    alert: str = ""
    """The latest message for the operator."""

    @property
    def expects_pulses(self) -> bool:
        return self.in_scanner_run or self.task == TRIGGER_TASK


class Console(Protocol):
    note: str | None
    """The text of a note that the operator has not yet submitted."""

    def update(self, view: View, status: SessionStatus, /) -> Sequence[Command]:
        """Return the operator's commands since the last call. Called once per frame, before `Display.show_view`."""


class MarkerOutlet(Protocol):
    """A destination for event markers. Only `flush` may block."""

    def send(self, code: int, label: str, time: float, number: int) -> None:
        """Send a marker. `time` is the frame's display time, and `number` identifies the marker in later notices."""

    def update(self, time: float, head: Pose) -> Sequence[Notice]:
        """Return the notices since the last call. It is called once per frame, with `head` in city coordinates."""

    def flush(self) -> Sequence[Notice]:
        """Wait until every marker is written or lost, and return the remaining notices. It follows the last frame."""
