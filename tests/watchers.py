"""A scripted participant with an eye tracker, who walks up one street and watches its landmarks at known times."""

from math import atan2, degrees, hypot

from cosmopolis.session.protocols import EYE_HEIGHT, GazeSample
from cosmopolis.world.landmarks import compute_landmark_position
from cosmopolis.world.pose import Pose, compute_bearing
from tests.sessions import run_participant
from tests.studies import write_study

RATE = 50
ROUTES = '[routes]\nnorth = "A1 A3"\n[landmarks.place]\nA2 = "fountain"\nA3 = "clock"\nB2 = "statue"\n'
LOOKS = ((1.0, 3.0, "A2"), (4.0, 5.0, "B2"), (10.5, 13.5, "A2"), (16.0, 17.2, "A3"))
"""The start and end in seconds of each look. B2 is behind a block, and A2 is passed in the third look."""


def write_gaze_study(study_directory, settings="gaze = {}"):
    return write_study(study_directory, f"viewings = 1\n{settings}", ROUTES, "")


def run_watcher(study_directory, participant="P01", is_lost=lambda status: False, looks=LOOKS, **options):
    """Record a sitting. Between the `looks`, the gaze is on the sky. `is_lost(status)` drops a sample."""
    previous_heading = 0.0

    def add_gaze(sample, status):
        nonlocal previous_heading
        room_heading, previous_heading = status.heading - previous_heading, sample.head.heading
        heading, pitch = 0.0, 60.0
        for start, end, name in looks if status.motion else ():
            if start <= round(status.phase_time, 6) < end:
                node = status.trial.city.get_node_index(name)
                x, y = compute_landmark_position(status.trial.city, node, status.trial.reproduction[node])
                heading = compute_bearing(x - status.x, y - status.y)
                pitch = degrees(atan2(2.0 - EYE_HEIGHT, hypot(x - status.x, y - status.y)))
        pose = Pose.from_heading(0, 0, EYE_HEIGHT, heading - room_heading, pitch)
        return sample._replace(gaze=GazeSample(None) if is_lost(status) else GazeSample(pose, sample.time - 0.01))

    return run_participant(study_directory, participant, inject_fault=add_gaze, rate=RATE, **options)
