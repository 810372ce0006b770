"""Run one sitting of one participant."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from cosmopolis.devices.equipment import DISPLAYS, connect_equipment
from cosmopolis.errors import UserError, suggest
from cosmopolis.participants.codes import clean_code
from cosmopolis.participants.locks import lock_participant
from cosmopolis.render.content_check import find_content_problems
from cosmopolis.render.rat_camera import open_rat_camera
from cosmopolis.session.enrolment import Enrolment, EnrolmentRequest, enrol_existing_participant, enrol_new_participant
from cosmopolis.session.monitoring import MonitorCallback
from cosmopolis.session.runner import Sitting, record_sitting
from cosmopolis.study.loading import StudyLike, find_study_directory, load_study
from cosmopolis.study.rig import read_rig
from cosmopolis.tasks.catalog import load_tasks


def run(
    study: StudyLike,
    participant: str,
    *,
    display: str | None = None,
    resume: bool = False,
    sitting: int | None = None,
    group: str | None = None,
    intake: Mapping[str, object] | None = None,
    autopilot: str | None = None,
    parameters: Mapping[str, float] | None = None,
    seed: int | None = None,
    fast: bool = False,
    frame_rate: float = 60.0,
    monitor: MonitorCallback | None = None,
    data_directory: str | PathLike[str] | None = None,
) -> Sitting:
    """Run a participant, or a model in their place, through one sitting, and record it.

    A sitting in real time logs its trials, pauses and alerts at the INFO level.

    Parameters
    ----------
    study : str, path or Study
        The study directory.
    participant : str
        The participant's code.
    display : {"headset", "desktop", "offscreen", "none"}, optional
        By default the rig's display for a person, and "none" for an autopilot.
    resume : bool
        Whether to continue the unfinished sitting, or start the next, with the study stored in the recording.
    sitting : int, optional
        With `resume`, the number of the sitting to start, which leaves the one before it unfinished.
    group : str, optional
        The participant's group. It is required if the study has groups.
    intake : mapping, optional
        The values of the study's intake fields, by name.
    autopilot : str, optional
        The name of the model that takes the participant's place.
    parameters : mapping, optional
        The autopilot's parameter values, by name: those of its model, and the response errors `angle_error`
        (degrees), `distance_error` (of the logarithm) and `lapse_rate` (0 to 1).
    seed : int, optional
        The autopilot's seed. By default it is derived from the study's seed.
    fast : bool
        Whether the autopilot runs on a simulated clock, as fast as possible.
    frame_rate : float
        The frame rate in Hz, from 10 to 1000, where no display sets one.
    monitor : callable, optional
        Called from another thread, five times a second, with a dict of the status fields that have changed. It
        returns a list of commands, such as {"name": "pause"}. docs/api.md lists both.
    data_directory : str or path, optional
        The directory whose `participants` is used instead of the study's, such as a temporary one for a rehearsal.

    Returns
    -------
    Sitting
        The recording's `path`, whether the sitting is `finished`, and the `reason` why it ended.

    Raises
    ------
    UserError
        If the study or an argument is invalid, the code is in use, or a device cannot be opened.
    """
    study_directory, code = find_study_directory(study), clean_code(participant)
    rig = read_rig(study_directory)
    if sitting not in (None, 1) and not resume:
        raise UserError(f"`sitting={sitting}` also needs `resume=True`.")
    if not autopilot and (fast or parameters):
        raise UserError("`fast` and `parameters` apply only to an autopilot: add `autopilot=MODEL`.")
    if not 10 <= frame_rate <= 1000:
        raise UserError(f"`frame_rate` must be between 10 and 1000 Hz, got {frame_rate:g}.")
    request = EnrolmentRequest(group or "", intake or {}, (autopilot or "").lower(), dict(parameters or {}))
    loaded = None if resume else load_study(study)
    data_path = study_directory if data_directory is None else Path(data_directory)
    with lock_participant(data_path, code):
        if loaded:
            enrolment = enrol_new_participant(replace(loaded, directory=data_path), code, request, seed)
        else:
            enrolment = enrol_existing_participant(data_path, code, request, sitting)
        display = _choose_display(enrolment, display, rig.display, fast)
        if loaded and display != "none" and (problems := find_content_problems(loaded)):
            raise UserError(*problems)
        tasks = load_tasks(enrolment.study, study_directory)
        enrolment = replace(enrolment, study=tasks.study, header=replace(enrolment.header, display=display))
        equipment = connect_equipment(enrolment.study, rig, display, fast, frame_rate)
        with tasks.report_errors(f"Everything until then is recorded. Correct the plugin, and then resume {code}."):
            return record_sitting(data_path, enrolment, tasks, rig, equipment, open_rat_camera, monitor)


def _choose_display(enrolment: Enrolment, requested: str | None, rig_display: str, fast: bool) -> str:
    header, simulated = enrolment.header, enrolment.header.source == "simulated"
    display = requested.lower() if requested else header.display or ("none" if simulated else rig_display)
    if display not in DISPLAYS:
        raise UserError(f"There is no display '{display}'. {suggest(display, DISPLAYS)}")
    visible = display in ("headset", "desktop")
    if not visible and not simulated:
        raise UserError(
            f"A person cannot see the display '{display}'. Use headset or desktop, or add `autopilot=MODEL`."
        )
    if visible and fast:
        raise UserError(f"`fast` needs `display` to be none or offscreen, got '{display}'.")
    if enrolment.recording and display != header.display:
        raise UserError(f"This sitting began with `display={header.display!r}`, and must resume with it.")
    return display
