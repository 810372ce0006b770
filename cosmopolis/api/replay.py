"""Replay a recorded trial beside a navigator, and write a route's movie to a file."""

from os import PathLike
from pathlib import Path

from cosmopolis.errors import UserError
from cosmopolis.models.family import ModelLike
from cosmopolis.participants.cohort import apply_exclusion_rules
from cosmopolis.participants.registry import find_participant
from cosmopolis.render.offscreen import Offscreen
from cosmopolis.replay.playback import SPEEDS
from cosmopolis.replay.trajectories import get_default_eye_height
from cosmopolis.replay.video import DEFAULT_FIELD_OF_VIEW, MAX_PIXELS, Pixels, validate_video_options, write_video
from cosmopolis.session.protocols import SceneDescription, View
from cosmopolis.study.loading import StudyLike, find_study_directory, load_study
from cosmopolis.study.schedule import plan_route_trial
from cosmopolis.world.movie import Movie
from cosmopolis.world.pose import PlanarTransform, Pose


def replay(
    study: StudyLike,
    participant: str,
    trial: int,
    *,
    attempt: int | None = None,
    task: str | None = None,
    model: ModelLike | None = None,
    exclusions: str = "frozen",
    seed: int | None = None,
    speed: float = 1.0,
    video: str | PathLike[str] | None = None,
    frame_rate: float = 30.0,
    overwrite: bool = False,
) -> Path | None:
    """Show a participant's walk beside one walk of a navigator, or their other tasks, in a window or as a video.

    Only the participant's recordings are read. The navigator's parameters are the posterior medians of an unpooled fit
    to all of the participant's included trials.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    participant : str
        The participant's code.
    trial : int
        The trial's number, as in the trials table.
    attempt : int, optional
        The attempt's number. By default the completed attempt, or else the last.
    task : str, optional
        The name of a task of the trial, or "all", to show with its responses and without a navigator. By default the
        scored walk is shown beside a navigator; a trial without one, or in an arena, shows all its tasks.
    model : str or Model, optional
        The navigator. By default "paper" for a route, "survey" for a goal without a route, and otherwise "chance".
    exclusions : {"frozen", "current"}
        Whether the fit applies the exclusion rules frozen in the recordings, or those now in study.toml.
    seed : int, optional
        The seed of the navigator's walk. By default the study's seed.
    speed : float
        The playback speed as a multiple of real time, from 0.125 to 16.
    video : str or path, optional
        The MP4 file to write. Without it, a window opens and the call returns when the window closes.
    frame_rate : float
        The video's frame rate in Hz, from 1 to 240.
    overwrite : bool
        Whether to replace an existing `video`.

    Returns
    -------
    Path or None
        The video's path, if one was written.

    Raises
    ------
    UserError
        If an argument is invalid, the participant has withdrawn, or the attempt has no recorded frames.
    """
    from cosmopolis.replay.comparison import find_attempt
    from cosmopolis.replay.presentation import Output, present_tasks, present_walk

    if not SPEEDS[0] <= speed <= SPEEDS[-1]:
        raise UserError(f"`speed` must be between {SPEEDS[0]:g} and {SPEEDS[-1]:g}, got {speed:g}.")
    video_path = Path(video) if video else None
    if video_path:
        validate_video_options(video_path, frame_rate, overwrite)
    enrolled = find_participant(find_study_directory(study), participant)
    if enrolled.withdrawn:
        raise UserError(f"{enrolled.header.participant} has withdrawn, so their data is not shown.")
    (enrolled,), _ = apply_exclusion_rules(study, [enrolled], exclusions)
    selected_attempt = find_attempt(enrolled, trial, attempt)
    output = Output(speed, video_path, frame_rate)
    if task is None and selected_attempt.trial.task and not selected_attempt.trial.city.is_arena:
        present_walk(enrolled, selected_attempt, model, seed, output)
    elif model is None:
        present_tasks(selected_attempt, task, output)
    else:
        raise UserError("`model` is only for a scored walk beside a navigator, which this replay lacks. Leave it out.")
    return video_path


def write_movie(
    study: StudyLike,
    route: str,
    out: str | PathLike[str],
    *,
    condition: str | None = None,
    size: tuple[int, int] = (1280, 720),
    field_of_view: float = DEFAULT_FIELD_OF_VIEW,
    frame_rate: float = 30.0,
    overwrite: bool = False,
) -> Path:
    """Write a route's memorization movie to an MP4 file, as seen by a participant who looks straight ahead.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    route : str
        The name of a route in study.toml.
    out : str or path
        The MP4 file to write.
    condition : str, optional
        The condition that decides whether landmarks are shown. By default the study's first.
    size : tuple of int
        The width and height in pixels, each an even number from 64 to 4096.
    field_of_view : float
        The horizontal field of view in degrees, from 20 to 150.
    frame_rate : float
        The frame rate in Hz, from 1 to 240.
    overwrite : bool
        Whether to replace an existing `out`.

    Returns
    -------
    Path
        The path of `out`.

    Raises
    ------
    UserError
        If the study or an argument is invalid, or `out` exists and `overwrite` is false.
    """
    loaded = load_study(study)
    if not all(64 <= side <= MAX_PIXELS and side % 2 == 0 for side in size):
        raise UserError(f"`size` must be two even numbers from 64 to {MAX_PIXELS} pixels, got {size[0]} and {size[1]}.")
    if not 20 <= field_of_view <= 150:
        raise UserError(f"`field_of_view` must be between 20 and 150 degrees, got {field_of_view:g}.")
    validate_video_options(Path(out), frame_rate, overwrite)
    route = loaded.resolve_route_name(route)
    trial = plan_route_trial(loaded, route, loaded.resolve_condition_name(condition or next(iter(loaded.conditions))))
    city, comfort = trial.city, loaded.settings.comfort
    movie = Movie(city, loaded.routes[route], loaded.settings.speed, comfort.acceleration, comfort.turn_rate)
    scene_description = SceneDescription(city, trial.memorization, loaded.shows_distal_cues(city), loaded.files)

    with Offscreen(size, field_of_view) as display:

        def draw_frame(time: float) -> Pixels:
            x, y, heading = movie.get_pose(time)
            head = Pose.from_heading(x, y, comfort.eye_height or get_default_eye_height(city), heading)
            return display.render_image(View(scene_description, PlanarTransform(), head))

        write_video(Path(out), draw_frame, movie.duration, frame_rate)
    return Path(out)
