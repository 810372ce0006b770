"""Record one sitting: from connected equipment to a closed recording."""

import gc
import logging
import platform
import signal
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Protocol

from cosmopolis.models.navigators import Navigator, make_navigator
from cosmopolis.models.rat.perception import LandmarkSensor
from cosmopolis.recording.reader import Recording, open_recording
from cosmopolis.recording.schema import Header
from cosmopolis.recording.writer import RecordingWriter, connect_for_writing
from cosmopolis.session.autopilot import Autopilot, ResponseNoise
from cosmopolis.session.context import TaskContext
from cosmopolis.session.enrolment import Enrolment, create_sitting_recording
from cosmopolis.session.equipment import Equipment
from cosmopolis.session.loop import Session
from cosmopolis.session.markers import MarkerDispatcher
from cosmopolis.session.monitoring import MonitorCallback, monitor_sitting
from cosmopolis.session.preloading import preload_trials
from cosmopolis.session.protocols import Command, SessionStatus
from cosmopolis.session.sitting import SittingScript
from cosmopolis.session.task import Task
from cosmopolis.session.terminal import log_status_changes
from cosmopolis.study.rig import Rig
from cosmopolis.study.task_declaration import TaskDeclaration
from cosmopolis.study.trial import TaskSpec

type CameraFactory = Callable[[str, Mapping[str, float]], AbstractContextManager[LandmarkSensor | None]]
"""Opens the rendered camera that a model with these parameters needs, if any."""

_logger = logging.getLogger(__name__)
_SIGNALS = {"SIGINT": "ctrl-c", "SIGBREAK": "ctrl-break", "SIGTERM": "terminated", "SIGHUP": "terminal closed"}


class TaskSource(Protocol):
    """The task classes of a study."""

    def create_task(self, spec: TaskSpec) -> Task: ...

    def list_declarations(self) -> dict[str, TaskDeclaration]: ...

    def list_marker_codes(self) -> dict[str, int]: ...


@dataclass(frozen=True)
class Sitting:
    """The result of `run`: the recording's `path`, the participant's code, the sitting's `number`, and why it ended."""

    path: Path
    participant: str
    number: int
    reason: str
    """`finished`, or why it stopped early."""

    @property
    def finished(self) -> bool:
        return self.reason == "finished"


def record_sitting(
    study_directory: Path,
    enrolment: Enrolment,
    tasks: TaskSource,
    rig: Rig,
    equipment_context: AbstractContextManager[Equipment],
    open_camera: CameraFactory,
    monitor: MonitorCallback | None = None,
) -> Sitting:
    """Run a sitting. Devices connect before the recording is created. The caller holds the participant's lock."""
    study, header = enrolment.study, enrolment.header
    with ExitStack() as stack:
        noise, parameters = ResponseNoise.split_parameters(header.origin.get("parameters", {}))
        is_simulated = header.source == "simulated"
        navigator = stack.enter_context(_open_navigator(header, parameters, open_camera)) if is_simulated else None
        equipment = stack.enter_context(equipment_context)
        now = datetime.now(UTC)
        clock_origin = 0.0 if equipment.clock else time.perf_counter()
        recording = enrolment.recording or _create_recording(study_directory, enrolment, tasks, rig, equipment, now)
        trials = [trial for trial in recording.trials.values() if trial.sitting == header.sitting]
        status = SessionStatus(header.participant, trials[-1].number)
        source = equipment.input
        if navigator:
            seed = [*header.origin["seed"], header.sitting, len(recording.frames) + 1]
            source = Autopilot(source, navigator, study.settings, status, noise, seed)
            source.repeat_walks(enrolment.history.walks)
        context = TaskContext(study, status, source, header.display == "headset", trials[0])
        if equipment.loader:
            preload_trials(context, trials, equipment.loader)
        if enrolment.recording:
            context.frame = len(recording.frames)
            # The recording's time includes the interruption as the wall clock measures it, and never decreases.
            status.time = recording.duration + 1
            clock_origin -= 0 if equipment.clock else (now - datetime.fromisoformat(header.utc)).total_seconds()

        writer = stack.enter_context(_open_writer(recording.path))
        if equipment.clock:
            equipment.clock.throttle = writer.wait_for_backlog
        sitting = SittingScript(context, trials, enrolment.history, tasks.create_task)
        script = sitting.run(resumed=enrolment.participant is not None, tracked=equipment.tracked)
        markers = _create_marker_dispatcher(recording, tasks.list_marker_codes(), rig, equipment)
        session = Session(context, script, equipment.display, writer, equipment.console, markers)
        stack.enter_context(_stop_on_signals(session))
        if not equipment.clock:
            stack.enter_context(log_status_changes(status))
        if monitor:
            stack.enter_context(monitor_sitting(monitor, context, trials, session.commands))
        # Existing objects live as long as the session, and a full garbage collection over them takes several frames.
        gc.freeze()
        stack.callback(gc.unfreeze)
        if enrolment.recording:
            details = {
                "software": _list_software(),
                "devices": equipment.description,
                "rig": rig.model_dump(mode="json"),
            }
            reason = session.run("resume", clock_origin, utc=now.isoformat(), display=header.display, **details)
        else:
            reason = session.run("sitting_start", clock_origin)
    return Sitting(recording.path, header.participant, header.sitting, reason)


@contextmanager
def _open_navigator(header: Header, parameters: Mapping[str, float], open_camera: CameraFactory) -> Iterator[Navigator]:
    with open_camera(header.origin["model"], parameters) as camera:
        yield make_navigator(header.origin["model"], parameters, header.origin["seed"], camera=camera)


def _create_recording(
    study_directory: Path, enrolment: Enrolment, tasks: TaskSource, rig: Rig, equipment: Equipment, now: datetime
) -> Recording:
    header = replace(
        enrolment.header,
        utc=now.isoformat(),
        rig=rig.model_dump(mode="json"),
        software=_list_software(),
        devices=equipment.description,
        markers=tasks.list_marker_codes() if equipment.markers or rig.photodiode else {},
        tasks=tasks.list_declarations(),
    )
    return open_recording(create_sitting_recording(study_directory, enrolment, header, rig))


def _list_software() -> dict[str, str]:
    versions = {"python": platform.python_version(), "system": platform.platform(), "sqlite": sqlite3.sqlite_version}
    for package in ("cosmopolis", "panda3d", "pyopenxr", "numpy"):
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions


def _create_marker_dispatcher(
    recording: Recording, codes: Mapping[str, int], rig: Rig, equipment: Equipment
) -> MarkerDispatcher | None:
    if not (equipment.markers or rig.photodiode):
        return None
    marker_count, sync_count = (sum(event.event == name for event in recording.events) for name in ("marker", "sync"))
    return MarkerDispatcher(equipment.markers, codes, rig.sync_interval, rig.photodiode, marker_count, sync_count)


@contextmanager
def _open_writer(path: Path) -> Iterator[RecordingWriter]:
    writer = RecordingWriter(connect_for_writing(path))
    try:
        yield writer
    finally:
        is_logged = False
        while not writer.close():
            if not is_logged:
                _logger.error(
                    "The last rows cannot be saved to %s: %s. They are kept in memory: free some "
                    "space or close the program that holds the file, and they will be written.",
                    path,
                    writer.problem,
                )
            is_logged = True
            time.sleep(1)


@contextmanager
def _stop_on_signals(session: Session) -> Iterator[None]:
    """Convert termination signals into a `stop` command, which takes effect between two frames."""
    reasons = {getattr(signal, name): reason for name, reason in _SIGNALS.items() if hasattr(signal, name)}
    if threading.current_thread() is not threading.main_thread():
        reasons = {}
    previous_handlers = {
        number: signal.signal(number, lambda received, _: session.commands.append(Command("stop", reasons[received])))
        for number in reasons
    }
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
