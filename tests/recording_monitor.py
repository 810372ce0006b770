"""Poll the recording of a running session, so that a test can respond to it as a participant would."""

import json
import sqlite3
from contextlib import closing
from math import dist

from cosmopolis.participants.codes import format_file_name
from cosmopolis.recording.schema import Frame
from cosmopolis.world.pose import compute_bearing, compute_turn_angle, rotate_vector
from tests.screens import wait_for

CITY = "street_width = 6.0\ncolumns = [0, 14, 28]\nrows = [0, 14, 28]\n"
ROUTE = '[routes]\nzigzag = "A1 A2 B2 B3"\n'
CORNERS = ((0, 14), (14, 14), (14, 28))
FAST_MOTION_SETTINGS = "speed = 4\n[comfort]\nacceleration = 40\nturn_rate = 360\nfade = 0.1\n"


class RecordingMonitor:
    def __init__(self, process, study_directory, participant="P01"):
        self._process, self.path = process, study_directory / "participants" / format_file_name(participant, 1)

    def _query_rows(self, statement, *values):
        if not self.path.exists():
            return []
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True, timeout=60)) as database:
            return database.execute(statement, values).fetchall()

    def wait_for_frame(self, condition, description):
        """Return the latest frame once it meets `condition`. `description` names it in a failure."""

        def find_frame():
            ended = self._process.poll() is not None
            for row in self._query_rows("SELECT * FROM frames ORDER BY frame DESC LIMIT 1"):
                if condition(frame := Frame(*row)):
                    return frame
            assert not ended, f"The session ended before {description}:\n{self._process.communicate()[0]}"
            return None

        return wait_for(find_frame, description)

    def wait_for_phase(self, name, seconds=0.0):
        return self.wait_for_frame(lambda frame: frame.phase == name and frame.phase_time >= seconds, name)

    def wait_for_new_frames(self, count=3):
        first_frame = self.wait_for_frame(bool, "a frame").frame
        return self.wait_for_frame(lambda frame: frame.frame >= first_frame + count, "more frames")

    def read_events(self, name):
        return [json.loads(row[0]) for row in self._query_rows("SELECT details FROM events WHERE event = ?", name)]

    def trigger_event(self, event, action):
        """Call `action`, and wait until the count of `event` has increased."""
        initial_count = len(self.read_events(event))
        action()
        wait_for(lambda: len(self.read_events(event)) > initial_count, event)

    def confirm_panel(self, confirm, phase="instructions"):
        """Wait until the current panel accepts a response, then call `confirm`."""
        self.wait_for_phase(phase, 0.45)
        self.trigger_event("phase_end", confirm)
        self.wait_for_new_frames(2)  # Otherwise its last frame would match the next panel.

    def walk_route(self, corners, turn, set_walking):
        """Walk through `corners`. `turn(angle)` turns clockwise, and `set_walking(flag)` starts or stops walking."""
        for corner in corners:
            start = (
                self.wait_for_frame(lambda frame: not frame.stick_y, "a released stick") and self.wait_for_new_frames()
            )
            heading = compute_bearing(corner[0] - start.x, corner[1] - start.y)
            turn(compute_turn_angle(start.heading, heading))
            self.wait_for_frame(
                lambda frame, heading=heading: abs(compute_turn_angle(frame.heading, heading)) < 1, "the turn"
            )
            set_walking(True)
            # The recording lags by a quarter of a second.
            distance = dist(corner, (start.x, start.y)) - 1.2
            self.wait_for_frame(
                lambda frame, start=start, heading=heading, distance=distance: (
                    rotate_vector(frame.x - start.x, frame.y - start.y, -heading)[1] > distance
                ),
                f"arriving at {corner}",
            )
            set_walking(False)
