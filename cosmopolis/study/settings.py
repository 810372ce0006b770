"""The schema of study.toml: the experimental design, which is the same at every site."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from cosmopolis.study.blocks import Block
from cosmopolis.study.config_model import ConfigModel, normalize_key
from cosmopolis.study.gaze import GazeSettings
from cosmopolis.study.maze import Maze
from cosmopolis.study.phase_settings import (
    Baseline,
    Breaks,
    IntakeField,
    Pointing,
    Practice,
    Question,
    Questionnaire,
    Sickness,
)
from cosmopolis.study.text import Text

MAX_ROUTES = 200
DEFAULT_CONDITION = "landmark"


class Condition(ConfigModel):
    landmarks: tuple[Literal["memorization", "reproduction"], ...] = Field(
        ("memorization", "reproduction"), description="The phases in which landmarks are shown."
    )
    remove: tuple[str, ...] = Field((), description="Intersections whose landmark is removed for the reproduction.")
    swap: tuple[tuple[str, str], ...] = Field(
        (), description="Pairs of intersections whose landmarks are exchanged for the reproduction."
    )
    duplicate: tuple[tuple[str, str], ...] = Field(
        (),
        description="Pairs of source and target intersection. In the reproduction, the target shows the landmark that "
        "the source had in the movie.",
    )

    @property
    def is_probe(self) -> bool:
        return set(self.landmarks) == {"memorization"}


class Schedule(ConfigModel):
    order: Literal["counterbalanced", "surprise", "listed"] = Field(
        "counterbalanced",
        description='`"counterbalanced"` balances routes, positions and conditions across participants. `"surprise"` '
        'runs Landmark trials, then one unannounced Probe Trial at the very end. `"listed"` runs the routes as '
        "written, with the conditions in turn, for every participant.",
    )
    sittings: int = Field(1, ge=1, le=100, description="The number of sittings for each participant.")
    routes: Literal["split", "all"] = Field(
        "split",
        description='`"split"` gives each sitting a separate share of the routes, and rotates the shares between '
        'participants. `"all"` runs every route in every sitting.',
    )
    repetitions: int = Field(
        1,
        ge=1,
        le=100,
        description="The number of trials of each route in a sitting. Each repetition uses the next condition.",
    )


class Landmarks(ConfigModel):
    deal: Literal["per_route", "once"] = Field(
        "per_route",
        description="Whether landmarks are assigned separately for each route, or once for all routes. "
        'With `[[blocks]]` the default is `"once"`.',
    )
    place: dict[str, str | Annotated[tuple[str, ...], Field(min_length=1)]] = Field(
        default_factory=dict,
        description='Fixed landmarks by intersection, or by street, such as `"C3 C4"`. Each is a name from the '
        "catalogue, or the path of a PNG, JPEG or glTF file in the study directory. A list places several.",
    )
    labels: dict[str, str] = Field(
        default_factory=dict,
        description="The text that participants read for a landmark, by its name or path. By default it is the name, "
        "or the file's name without its suffix.",
    )
    bare: tuple[str, ...] = Field((), description="Intersections that have no landmark.")
    distal: bool = Field(False, description="Whether four distant landmarks show the compass directions.")

    def list_placed(self) -> list[tuple[str, str]]:
        """Return the key and the name of each landmark in `place`."""
        return [
            (key, name) for key, value in self.place.items() for name in ((value,) if isinstance(value, str) else value)
        ]


class Comfort(ConfigModel):
    acceleration: float = Field(
        2.0, ge=0.1, le=100, description="The acceleration along the path, in movies and walking, in m/s²."
    )
    turn_rate: float = Field(
        45.0,
        ge=5,
        le=360,
        description="The movie's turn rate, in degrees per second. In a narrow street the movie slows down to keep it.",
    )
    vignette: float = Field(0.0, ge=0, le=1, description="How much the view narrows during motion; 0 is not at all.")
    turning: Literal["body", "snap", "smooth"] = Field(
        "body",
        description="How a participant in a headset turns: with the body or, when seated, with the stick in steps or "
        "smoothly.",
    )
    snap_angle: float = Field(30.0, gt=0, le=90, description='The step of `turning = "snap"`, in degrees.')
    smooth_rate: float = Field(
        60.0, gt=0, le=360, description='The rate of `turning = "smooth"`, in degrees per second.'
    )
    eye_height: float | None = Field(
        None,
        ge=0.02,
        le=3,
        description="One eye height for all participants, in metres. By default a standing participant keeps their "
        "measured height and a seated one is raised to 1.65 m. In a maze the default is just below the top of the "
        "walls.",
    )
    fade: float = Field(0.5, ge=0.1, le=5, description="The duration of each fade, in seconds.")
    text_size: float = Field(
        1.0,
        ge=1,
        le=1.6,
        description="A factor on the size of all text. At 1, type is 2° high; use 1.4 for older adults.",
    )


class Exclusions(ConfigModel):
    practice: bool = Field(True, description="Whether practice attempts are excluded.")
    second_tries: bool = Field(
        True, description="Whether an attempt is excluded if an earlier one had begun that trial's reproduction."
    )
    recentred: bool = Field(False, description="Whether an attempt is excluded if the VR runtime recentred in it.")
    max_pauses: int | None = Field(None, ge=0, description="The largest number of pauses in an included attempt.")
    max_tracking_loss: float | None = Field(
        None, ge=0, description="The longest total time without tracking in an included attempt, in seconds."
    )
    max_late_frames: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The largest `late_share` of an included attempt: the fraction of its movie and reproduction "
        "frames that were late.",
    )
    max_gaps: int | None = Field(
        None, ge=0, description="The largest number of gaps in the track of an included attempt."
    )


class Prior(ConfigModel):
    mean: float = Field(description="The mean, on the parameter's log or logit scale.")
    sd: float = Field(gt=0, description="The standard deviation, on the parameter's log or logit scale.")


class Settings(ConfigModel):
    """The experimental design. It is the same at every site."""

    name: str = Field("Study", description="The title of the report.")
    city: str = Field("city.toml", description="The path of the city file, relative to the study directory.")
    seed: int = Field(0, ge=0, description="The random seed for assigning landmarks and shuffling conditions.")
    viewings: int = Field(2, ge=0, le=20, description="The number of movies of the route before each reproduction.")
    speed: float = Field(
        2.0, ge=0.05, le=30, description="The speed of the movie, and of walking at full stick, in metres per second."
    )
    steering: Literal["head", "torso"] = Field(
        "head", description="The body part whose heading is the walking direction. The torso needs a tracker."
    )
    end: Literal["button", "arrival"] = Field(
        "button",
        description="What ends a reproduction: the participant's confirmation, or arrival in the goal's intersection.",
    )
    time_limit: float | None = Field(
        None,
        gt=0,
        description="The limit on active reproduction time, in seconds. A trial that reaches it is completed and "
        "unsuccessful.",
    )
    groups: tuple[str, ...] = Field(
        (), description='Participant groups, such as `["young", "old"]`. Each is counterbalanced separately.'
    )

    routes: dict[str, str] = Field(
        default_factory=dict,
        max_length=MAX_ROUTES,
        description='Routes by name. Each lists its start, corners and goal, as in `east = "A1 A2 C2"`.',
    )
    conditions: dict[str, Condition] = Field(
        default_factory=dict,
        max_length=20,
        description="Conditions by name. Without any, there is one condition, `landmark`, with the defaults.",
    )
    blocks: tuple[Block, ...] = Field(
        (),
        max_length=200,
        description="The blocks of trials, in order. Without any, each route is watched and reproduced.",
    )
    plugins: tuple[str, ...] = Field(
        (), max_length=20, description="Python files in the study directory that define further tasks."
    )
    maze: Maze | None = Field(None, description="The maze protocol, which replaces routes and conditions.")
    schedule: Schedule = Field(default_factory=Schedule, description="The order of routes and conditions.")
    landmarks: Landmarks = Field(default_factory=Landmarks, description="The assignment of landmarks to intersections.")
    comfort: Comfort = Field(default_factory=Comfort, description="Settings that affect simulator sickness.")
    text: Text = Field(
        default_factory=Text,
        description="Every text that a participant sees. The placeholders `{trial}`, `{trials}`, `{viewing}`, "
        "`{viewings}`, `{confirm}`, `{walk}` and `{choose}` are filled in.",
    )

    practice: Practice | None = Field(
        None, description="A first trial in which the participant follows arrows through a small separate town."
    )
    breaks: Breaks | None = Field(None, description="Breaks between trials.")
    baseline: Baseline | None = Field(None, description="A rest period in which the participant fixates a cross.")
    pointing: Pointing | None = Field(None, description="Pointing to the start or the goal in each trial.")
    gaze: GazeSettings | None = Field(None, description="Eye tracking, and the measures of where participants look.")
    sickness: Sickness | None = Field(None, description="A sickness rating from 0 to 20 between trials.")
    questions: tuple[Question, ...] = Field((), description="Ratings and multiple-choice questions.")
    questionnaires: tuple[Questionnaire, ...] = Field((), description="Published scales, which are scored.")
    intake: tuple[IntakeField, ...] = Field(
        (), description="Values that the operator enters before a participant's first sitting."
    )

    exclusions: Exclusions = Field(
        default_factory=Exclusions,
        description="Rules that exclude completed attempts from fits and summaries. A limit that is not set does not "
        "apply.",
    )
    priors: dict[str, Prior] = Field(
        default_factory=dict, description="Normal priors by model parameter, which replace the default priors."
    )

    @model_validator(mode="before")
    @classmethod
    def _set_landmark_default(cls, values: Any) -> Any:
        """The tasks of different trials refer to the same landmarks, so a study with blocks assigns them once."""
        keys = {normalize_key(key): key for key in values} if isinstance(values, dict) else {}
        if "blocks" not in keys or not values[keys["blocks"]]:
            return values
        landmarks = values.get(landmarks_key := keys.get("landmarks", "landmarks"), {})
        if not isinstance(landmarks, dict) or "deal" in map(normalize_key, landmarks):
            return values
        return values | {landmarks_key: landmarks | {"deal": "once"}}

    @property
    def all_conditions(self) -> dict[str, Condition]:
        """`conditions`, or else the default condition."""
        return self.conditions or {DEFAULT_CONDITION: Condition()}

    @property
    def tracks_eyes(self) -> bool:
        return self.gaze is not None and self.gaze.source == "eyes"

    @property
    def practice_trial_count(self) -> int:
        """The count of trial numbers that the practice uses."""
        return 1 if self.practice else 0
