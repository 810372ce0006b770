"""Scripted participants that run through the real frame loop on a simulated clock, and fault injectors for them."""

from contextlib import nullcontext
from unittest.mock import patch

import cosmopolis
from cosmopolis.participants.registry import find_participant
from cosmopolis.session.autopilot import Autopilot
from cosmopolis.session.clock import NullDisplay, SimulatedClock
from cosmopolis.session.equipment import Equipment
from cosmopolis.session.protocols import SessionStatus
from cosmopolis.study.loading import find_study_directory, load_study
from cosmopolis.world.route import parse_route


class ScriptedNavigator:
    """A navigator that walks the corners in `walks`, keyed by trial number or route name, or else the trial's route."""

    def __init__(self, walks=None):
        self.walks = walks or {}

    def generate_path(self, trial, viewings):
        corners = self.walks.get(trial.number, self.walks.get(trial.route_name))
        if corners is None:
            return trial.route.path
        return parse_route(trial.city, corners).path if corners else (trial.start,)


class ScriptedParticipant:
    """An Input and Console whose autopilot samples `inject_fault(sample, status)` may replace."""

    note = None

    def __init__(self, clock, navigator, settings, inject_fault):
        self.status = SessionStatus("", 0)
        self.autopilot, self.inject_fault = Autopilot(clock, navigator, settings, self.status), inject_fault

    def read(self):
        sample = self.autopilot.read()
        return (self.inject_fault and self.inject_fault(sample, self.status)) or sample

    def calibrate_posture(self):
        pass

    def update(self, view, status):
        """Copy the session's `status` for the autopilot and the injector."""
        vars(self.status).update(vars(status))
        return ()


class ViewRecorder(NullDisplay):
    """A Display that stores every view."""

    def __init__(self):
        self.views = []

    def show_view(self, view):
        self.views.append(view)


def run_participant(
    study, participant="P01", walks=None, inject_fault=None, rate=20, screen=None, markers=(), **options
):
    """Record a `human` sitting on the desktop, and return the Participant. `options` are passed to `cosmopolis.run`."""
    study_directory = find_study_directory(study)
    settings_source = (
        find_participant(study_directory, participant).sittings[-1] if options.get("resume") else load_study(study)
    )
    clock = SimulatedClock(rate)
    scripted_participant = ScriptedParticipant(clock, ScriptedNavigator(walks), settings_source.settings, inject_fault)
    equipment = Equipment(scripted_participant, screen or NullDisplay(), scripted_participant, markers, clock=clock)
    with patch("cosmopolis.api.run.connect_equipment", return_value=nullcontext(equipment)):
        cosmopolis.run(study, participant, **{"display": "desktop"} | options)
    return find_participant(study_directory, participant)


def inject_once(condition, **changes):
    """Return an injector that applies `changes` to the first sample at which `condition(status)` holds."""
    triggered = []

    def inject_fault(sample, status):
        if not triggered and condition(status):
            triggered.append(True)
            return sample._replace(**changes)
        return sample

    return inject_fault


def combine_injectors(*injectors):
    """Return an injector that applies each of `injectors` in order."""

    def inject_fault(sample, status):
        for injector in injectors:
            sample = injector(sample, status) or sample
        return sample

    return inject_fault


def match_phase(trial, phase, seconds=0.0, attempt=1):
    """Return a condition that holds once `phase` of `trial` and `attempt` has run for `seconds`."""
    return lambda status: (
        status.trial
        and (status.trial.number, status.attempt, status.phase) == (trial, attempt, phase)
        and status.phase_time >= seconds
    )


def read_frames(recording):
    import pandas as pd

    from cosmopolis.recording.schema import Frame

    chunks = recording.read_rows("frames", Frame._fields, recording.frames)
    return pd.DataFrame([row for chunk in chunks for row in chunk], columns=Frame._fields)


def find_events(recording, name):
    return [event for event in recording.events if event.event == name]
