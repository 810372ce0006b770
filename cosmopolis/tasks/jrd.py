"""The task `jrd`."""

from pydantic import Field

from cosmopolis.errors import Problem, UserError
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.study.loading import Study
from cosmopolis.study.locations import Location, LocationValue
from cosmopolis.study.task_declaration import Column
from cosmopolis.study.trial import Trial
from cosmopolis.tasks.angular_response import AngularResponse, find_bearing, score_direction
from cosmopolis.tasks.controls.dial import Dial
from cosmopolis.tasks.deadline import ResponseTimeLimit, limit_response_time
from cosmopolis.tasks.responding import STICK_KEYS, PanelTask, collect_response, make_panel
from cosmopolis.tasks.stimuli import locate_landmark, make_picture

_DURATION = 12.0


class JudgeRelativeDirection(AngularResponse, PanelTask):
    """Imagines standing at one landmark and facing another, and sets the direction of a third on a dial."""

    task_name = "jrd"
    columns = {
        "standing": Column("text", "", "The imagined location."),
        "facing": Column("text", "", "The location that is imagined straight ahead."),
    } | {name: column for name, column in AngularResponse.columns.items() if name != "standing"}
    marker_codes = {"jrd": (60, 80)}  # noqa: RUF012
    prompt_key = "jrd"
    text_keys = ("jrd_footer", *STICK_KEYS)

    standing: LocationValue = Field(description="The location at which the participant imagines standing.")
    facing: LocationValue = Field(description="The location that they imagine facing.")
    target: LocationValue = Field(description="The location whose direction they judge.")
    time_limit: ResponseTimeLimit = None

    def _locate_landmarks(self, study: Study, trial: Trial) -> dict[str, Location]:
        return {key: locate_landmark(study, trial, getattr(self, key), key) for key in ("standing", "facing", "target")}

    def check_parameters(self, study: Study, trial: Trial) -> None:
        locations = self._locate_landmarks(study, trial)
        standing = locations.pop("standing")
        for key, location in locations.items():
            if find_bearing(study.city, standing.point, location.point) is None:
                message = f"{location.name} has no direction from {standing.name}, where the participant stands."
                raise UserError(Problem("", key, message))

    def run(self, context: TaskContext) -> Phase[None]:
        city, locations = context.study.city, self._locate_landmarks(context.study, context.trial)
        standing, facing, target = locations.values()
        heading, bearing = (find_bearing(city, standing.point, other.point) or 0.0 for other in (facing, target))
        pictures = {key: make_picture(context.study, location) for key, location in locations.items()}
        dial = Dial(*(picture.name for picture in pictures.values()))
        prompt = self.make_prompt(context, **{key: picture.label for key, picture in pictures.items()})
        panel = make_panel(context, dial, prompt, context.settings.text.jrd_footer)
        response = collect_response(
            context, "jrd", dial, panel, lambda autopilot: autopilot.perturb_angle(bearing - heading)
        )
        angle = yield from limit_response_time(context, "jrd", self.time_limit, response)
        context.record_response(
            standing=standing.name,
            facing=facing.name,
            **score_direction(city, standing.point, heading, target, None if angle is None else heading + angle),
            response_time=None if angle is None else context.phase_time,
        )

    def estimate_duration(self, study: Study, trial: Trial) -> float:
        return _DURATION
