"""Recordings that are built from polylines, so that every measure can be calculated by hand."""

import numpy as np

from cosmopolis.participants.codes import format_file_name
from cosmopolis.recording.schema import Event, Frame, Header
from cosmopolis.recording.writer import create_recording


def make_track(city, waypoints, speed=2.0, rate=10):
    """Return rows of time, x and y for a walk at constant `speed` through intersection names or (x, y) points."""
    waypoints = waypoints.split() if isinstance(waypoints, str) else waypoints
    points = np.array(
        [city.points[city.get_node_index(item)] if isinstance(item, str) else item for item in waypoints], float
    )
    arrival_times = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum()) / speed
    times = np.union1d(np.arange(0, arrival_times[-1], 1 / rate).round(9), arrival_times.round(9))
    return np.column_stack([times, *(np.interp(times, arrival_times, values) for values in points.T)])


class RecordingBuilder:
    """Builds the recording of one sitting, attempt by attempt."""

    def __init__(self, study, trials, participant="P01", source="human", **header):
        self.study, self.trials = study, trials
        self.header = Header(participant, source, 1, "2026-01-01T00:00:00+00:00", **({"display": "desktop"} | header))
        self.frames, self.events = [], []
        self.time, self.attempt_key = 0.0, (None, None)

    def add_event(self, name, **details):
        self.events.append(Event(len(self.frames) + 1, self.time, name, *self.attempt_key, details))

    def add_frame(self, phase, phase_time=0.0, x=0.0, y=0.0, heading=0.0, tracking="ok", missed=0):
        pose = (None if np.isnan(value) else float(value) for value in (x, y, heading))
        row = Frame(len(self.frames) + 1, self.time, *self.attempt_key, phase, float(phase_time), *pose)
        self.frames.append(row._replace(tracking=tracking, missed=missed))

    def add_attempt(
        self, trial, track, number=1, reason="button", interruption=None, before_frame=None, after_walk=None
    ):
        """Add an attempt whose walk is `track`: rows of time, x, y and optionally heading.

        The callbacks are `before_frame(builder, row_index)` and `after_walk(builder)`.
        """
        self.attempt_key = (trial, number)
        self.add_event("trial_start")
        for _ in range(0 if self.header.source == "imported" else self.study.settings.viewings):
            self.add_event("phase_start", phase="memorization")
            self.add_frame("memorization")
            self.add_event("phase_end", phase="memorization", reason="end", duration=0.0)
        self.add_event("phase_start", phase="reproduction")
        for index, row in enumerate(track):
            self.time += row[0] - track[max(index - 1, 0)][0]
            if before_frame:
                before_frame(self, index)
            if reason and index == len(track) - 1:
                self.add_event("phase_end", phase="reproduction", reason=reason, duration=float(row[0]))
            self.add_frame("reproduction", *row)
        if after_walk:
            after_walk(self)
        if interruption:
            self.add_event(interruption)
        self.add_event("trial_end")
        self.add_frame("fade")
        self.attempt_key = (None, None)
        return self

    def write_recording(self):
        path = self.study.directory / "participants" / format_file_name(self.header.participant, 1)
        path.parent.mkdir(exist_ok=True)
        create_recording(path, self.header, self.study, self.trials, frames=self.frames, events=self.events)
