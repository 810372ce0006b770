"""Move freely through a study's city without recording. The preview and the headset check both use this."""

from collections.abc import Iterator
from math import inf, isfinite
from typing import TYPE_CHECKING

from cosmopolis.errors import UserError
from cosmopolis.session.clock import SimulatedClock
from cosmopolis.session.context import Phase, TaskContext
from cosmopolis.session.loop import Session
from cosmopolis.session.protocols import Input, Sample, SessionStatus, View
from cosmopolis.study.loading import Study
from cosmopolis.study.schedule import plan_route_trial
from cosmopolis.study.trial import Trial
from cosmopolis.tasks.walking import run_walk
from cosmopolis.world.city import Point
from cosmopolis.world.landmarks import make_empty_layout
from cosmopolis.world.pose import Pose

if TYPE_CHECKING:
    from cosmopolis.devices.displays import DisplaySystem


class Walkthrough:
    """The parameters are those of `cosmopolis.preview`. By default it starts on the first route, with its landmarks."""

    def __init__(
        self,
        study: Study,
        at: str | Point | None = None,
        heading: float | None = None,
        route: str | None = None,
        condition: str | None = None,
        landmarks: bool = True,
    ) -> None:
        self._trial = _plan_trial(study, at, heading, route, condition, landmarks)
        self._study = study
        self.font = study.files.get(study.settings.text.font or "")

    def move_to_start(self, head: Pose) -> View:
        """Return the view at the start from `head`, a pose in the room."""
        context = self._create_context(SimulatedClock(1.0))
        context.sample = Sample(0.0, head)
        self._enter_start(context)
        return View(context.scene, context.walker.room, head)

    def run_frames(self, system: DisplaySystem) -> Iterator[Sample]:
        """Show one frame for each yielded sample, until a `pause` or `stop` command."""
        context = self._create_context(system.input)
        session = Session(context, self._walk_freely(context), system.display, None, system.console)
        for sample in session.run_frames("preview", inf):
            yield sample
            if any(command.name == "pause" for command in (*sample.commands, *session.commands)):
                return

    def _create_context(self, source: Input) -> TaskContext:
        status = SessionStatus("Preview, not recorded", 1, self._trial)
        context = TaskContext(self._study, status, source, False, self._trial)
        context.set_scene(self._trial.city, self._trial.reproduction)
        context.fade, context.pausable = 0.0, False
        return context

    def _enter_start(self, context: TaskContext) -> None:
        context.walker.calibrate_eye_height(context.sample.head)
        context.walker.set_pose(*self._trial.origin, self._trial.heading, context.sample)

    def _walk_freely(self, context: TaskContext) -> Phase[None]:
        self._enter_start(context)
        yield from run_walk(context, lambda: "", None)


def _plan_trial(
    study: Study,
    at: str | Point | None,
    heading: float | None,
    route_name: str | None,
    condition: str | None,
    landmarks: bool,
) -> Trial:
    route_name, condition = (
        route_name and study.resolve_route_name(route_name),
        condition and study.resolve_condition_name(condition),
    )
    if heading is not None and not isfinite(heading):
        raise UserError(f"`heading` must be a number of degrees, clockwise from north, got {heading}.")
    route_name = route_name or next(iter(study.routes), "")
    city, route = study.city, study.routes.get(route_name)
    point = at if isinstance(at, tuple) else None
    start = route.path[0] if route else 0
    if at:
        start = city.get_node_index(at) if isinstance(at, str) else city.find_nearest_node(*at)
    if heading is None and route and start in route.path[:-1]:
        heading = city.get_heading(start, route.path[route.path.index(start) + 1])
    elif heading is None:
        heading = next(filter(isfinite, city.headings[start].tolist()), 0.0)
    layout = plan_route_trial(study, route_name, condition).reproduction if condition else study.layouts[route_name]
    layout = layout if landmarks else make_empty_layout(city)
    goal = route.path[-1] if route else None
    return Trial(1, route_name, condition or "", city, route, start, heading, goal, layout, layout, start_point=point)
