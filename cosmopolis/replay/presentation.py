"""Render a replay's views and send the composed frames to a window or a video file."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from cosmopolis.models.family import ModelLike
from cosmopolis.participants.registry import Participant
from cosmopolis.recording.attempts import Attempt
from cosmopolis.render.graphics import Graphics
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.picture_window import PictureWindow
from cosmopolis.replay.canvas import FRAME_SIZE, VIEW_SIZE, ReplayCanvas
from cosmopolis.replay.comparison import build_trajectories, format_participant_label
from cosmopolis.replay.compositor import ReplayCompositor
from cosmopolis.replay.gaze_marker import draw_gaze_marker
from cosmopolis.replay.playback import LEGEND, Playback
from cosmopolis.replay.task_compositor import TaskCompositor
from cosmopolis.replay.task_timeline import build_task_timeline
from cosmopolis.replay.video import DEFAULT_FIELD_OF_VIEW, Pixels, write_video
from cosmopolis.replay.window import TITLE, play_in_window
from cosmopolis.session.protocols import SceneDescription, View
from cosmopolis.study.trial import LEARNING_TASKS
from cosmopolis.world.city import City
from cosmopolis.world.gaze import Vector
from cosmopolis.world.landmarks import Layout

_END_DELAY = 1.0
"""Seconds for which the last frame is held."""


class Output(NamedTuple):
    """A window, or with `video` a file at `frame_rate` Hz. `speed` is a multiple of real time."""

    speed: float
    video: Path | None
    frame_rate: float

    @property
    def legend(self) -> str:
        return "" if self.video else LEGEND


type ViewRenderer = Callable[[View, Vector | None], Pixels]
"""Renders a view, with a marker at the direction of the gaze if there is one."""
type FrameDrawer = Callable[[ViewRenderer, float, str], Pixels]
"""Takes the renderer, the time and the playback status."""


def present_walk(
    participant: Participant, attempt: Attempt, model: ModelLike | None, seed: int | None, output: Output
) -> None:
    """Show the scored walk of `attempt` beside a walk of `model`."""
    study = attempt.recording.study
    trajectories = build_trajectories(participant, attempt, model, study.settings.seed if seed is None else seed)
    # The navigator's walk is truncated, since it can last many times as long as the participant's.
    duration = (
        max(trajectories[0].duration, min(trajectories[1].duration, 2 * trajectories[0].duration + 30)) + _END_DELAY
    )
    compositor = ReplayCompositor(_format_title(attempt), attempt.trial, trajectories, duration, output.legend)
    trial = attempt.trial
    scene = _describe_scene(attempt, trial.city, trial.memorization if trial.task == "explore" else trial.reproduction)

    def draw_frame(render_view: ViewRenderer, time: float, status: str) -> Pixels:
        views = ((trajectory.compute_view(time, scene), trajectory.get_gaze(time)) for trajectory in trajectories)
        return compositor.compose_frame(
            time, [render_view(view, gaze) if view else None for view, gaze in views], status
        )

    visit_times = [choice.visit.entered for choice in trajectories[0].choices]
    _play_frames(attempt, compositor, draw_frame, Playback(duration, visit_times, output.speed), output)


def present_tasks(attempt: Attempt, task: str | None, output: Output) -> None:
    """Show the runs of `task` in `attempt`, or all of its tasks, with each response beside the truth."""
    timeline = build_task_timeline(attempt, task, format_participant_label(attempt.recording.header))
    duration = timeline.trajectory.duration + _END_DELAY
    compositor = TaskCompositor(_format_title(attempt), attempt.trial, timeline, duration, output.legend)
    describe_scene = cache(partial(_describe_scene, attempt))

    def draw_frame(render_view: ViewRenderer, time: float, status: str) -> Pixels:
        run = timeline.get_run(time)
        city = attempt.trial.city.open_graph if run.run.name in LEARNING_TASKS else attempt.trial.city
        view = timeline.trajectory.compute_view(time, describe_scene(city, run.landmarks))
        image = render_view(view, timeline.trajectory.get_gaze(time)) if view and view.fade < 1 else None
        return compositor.compose_frame(time, image, status)

    stop_times = sorted(time for run in timeline.runs for time in (run.start_time, *run.response_times))
    _play_frames(attempt, compositor, draw_frame, Playback(duration, stop_times, output.speed), output)


def _describe_scene(attempt: Attempt, city: City, landmarks: Layout) -> SceneDescription:
    study = attempt.recording.study
    return SceneDescription(
        city, landmarks, study.shows_distal_cues(city), study.files, barriers=not study.settings.maze
    )


def _play_frames(
    attempt: Attempt, canvas: ReplayCanvas, draw_frame: FrameDrawer, playback: Playback, output: Output
) -> None:
    header, (speed, video, frame_rate) = attempt.recording.header, output
    field_of_view = header.rig["screen"]["field_of_view"] if header.display == "desktop" else DEFAULT_FIELD_OF_VIEW
    with ExitStack() as stack:
        # The window opens first, so that the offscreen buffer uses the same graphics pipe.
        window = None if video else PictureWindow(stack.enter_context(Graphics()), TITLE, FRAME_SIZE)
        display = stack.enter_context(Offscreen(VIEW_SIZE, field_of_view))
        # The cache avoids rendering a stationary or finished trajectory again.
        render_image = lru_cache(maxsize=3)(display.render_image)

        def render_view(view: View, gaze: Vector | None) -> Pixels:
            image = render_image(view)
            return draw_gaze_marker(image, view.head, gaze, field_of_view) if gaze else image

        draw = partial(draw_frame, render_view)
        if window:
            play_in_window(window, draw, canvas.find_time_at_pixel, playback)
        elif video:
            write_video(video, lambda time: draw(time * speed, f"{speed:g}×"), playback.duration / speed, frame_rate)


def _format_title(attempt: Attempt) -> str:
    trial = attempt.trial
    parts = [attempt.recording.settings.name, f"trial {trial.number}", trial.route_name, trial.condition]
    parts += [f"attempt {attempt.number}"] * (attempt.number > 1) + [attempt.status] * (attempt.status != "completed")
    return "  ·  ".join(dict.fromkeys(filter(None, parts)))
