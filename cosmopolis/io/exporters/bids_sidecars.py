"""The descriptions of channels, reference frames and columns in a BIDS data set, and its README."""

from typing import Any, NamedTuple


class Channel(NamedTuple):
    """A row of channels.tsv, and the column of the recording that fills it."""

    name: str
    component: str
    type: str
    tracked_point: str
    units: str
    reference_frame: str
    description: str
    column: str


def _make_position_channels(point: str, axes: str, frame: str, prefix: str, description: str) -> list[Channel]:
    return [Channel(f"{point}_{axis}", axis, "POS", point, "m", frame, description, prefix + axis) for axis in axes]


def _make_quaternion_channels(point: str, frame: str, prefix: str) -> list[Channel]:
    description = "Unit quaternion. With no rotation it looks along y, with z up."
    return [
        Channel(
            f"{point}_q{axis}",
            f"quat_{axis}",
            "ORNT",
            point,
            "n/a",
            frame,
            description,
            f"{prefix}q{axis}",
        )
        for axis in "xyzw"
    ]


def _make_misc_channel(column: str, description: str) -> Channel:
    return Channel(column, "n/a", "MISC", "n/a", "n/a", "n/a", description, column)


_LATENCY = Channel("latency", "n/a", "LATENCY", "n/a", "s", "n/a", "Time since the first sample.", "time")
TRACK_CHANNELS = (
    _LATENCY,
    *_make_position_channels(
        "body", "xy", "city", "", "The walk through the virtual city, without the sway of the head."
    ),
    Channel("head_heading", "z", "ORNT", "head", "deg", "compass", "Where the face points.", "heading"),
    _make_misc_channel("trial", "The trial's number. Positions jump between trials and between phases."),
    _make_misc_channel("attempt", "The attempt at that trial."),
)
"""The channels of an imported track."""
WALK_CHANNELS = (
    *TRACK_CHANNELS,
    *_make_position_channels("head", "xyz", "city", "head_", "The eyes in the virtual city."),
    *_make_quaternion_channels("head", "city", "head_"),
    Channel("torso_heading", "z", "ORNT", "torso", "deg", "compass", "If a sensor is worn there.", "torso_heading"),
    _make_misc_channel("stick_x", "-1 to 1, to the right."),
    _make_misc_channel("stick_y", "-1 to 1, forward."),
    _make_misc_channel("stick_turn", "-1 to 1, clockwise."),
    _make_misc_channel("buttons", "One bit for each button that is down. The lowest confirms."),
    _make_misc_channel("fade", "0 shows the city, 1 hides it."),
)
SENSOR_CHANNELS = (
    _LATENCY,
    *_make_position_channels("sensor", "xyz", "transmitter", "", "The sensor itself, before calibration."),
    *_make_quaternion_channels("sensor", "transmitter", ""),
)
GAZE_CHANNELS = (
    _LATENCY,
    *_make_position_channels("eyes", "xyz", "city", "origin_", "The start of the gaze ray in the virtual city."),
    *(_make_misc_channel(f"direction_{axis}", "The gaze ray's unit vector, in the city's axes.") for axis in "xyz"),
    _make_misc_channel("valid", "1 if the eyes were tracked, else 0."),
    _make_misc_channel("time", "When the frame was shown, in seconds from the start of the sitting."),
    _make_misc_channel("tracker_time", "When the tracker took the sample, on the same clock."),
    _make_misc_channel("trial", "The trial's number."),
    _make_misc_channel("attempt", "The attempt at that trial."),
)


def _describe_reference_frame(rule: str, description: str) -> dict[str, str]:
    return {"SpatialAxes": "RAS", "RotationOrder": "YXZ", "RotationRule": rule, "Description": description}


REFERENCE_FRAMES = {
    "city": _describe_reference_frame(
        "right-hand", "The virtual city, at life size: x is east, y north and z up from the ground."
    ),
    "compass": _describe_reference_frame(
        "left-hand", "The virtual city's headings: clockwise from north, from 0 to 360."
    ),
    "transmitter": _describe_reference_frame(
        "right-hand", "The room, about the tracker's transmitter: x is right, y forward, z up."
    ),
}
EVENT_COLUMNS: dict[str, dict[str, Any]] = {
    "onset": {},
    "duration": {},
    "trial_type": {"Description": "The phase that begins, or else the name of the event."},
    "trial": {"Description": "The trial's number."},
    "attempt": {"Description": "The attempt at that trial, from 1."},
    "route": {"Description": "The route's name; in a maze, the start's."},
    "condition": {"Description": "The trial's condition."},
    "block": {"Description": "The trial's block."},
    "city": {"Description": "At a trial's start, the file with its streets, in sourcedata/SUBJECT/SESSION."},
    "value": {"Description": "The code of a marker that was sent to the EEG."},
    "details": {"Description": "The event's other values, as a JSON object."},
    "task_name": {"Description": "The task that is running."},
}
MOVEMENT_COLUMNS = {
    "x": {"Description": "The position in the city, east. It is missing while the town is hidden.", "Units": "m"},
    "y": {"Description": "The position in the city, north.", "Units": "m"},
    "heading": {"Description": "The direction of view, clockwise from north.", "Units": "deg"},
    "direction": {
        "Description": "The direction of travel, clockwise from north; missing at rest.",
        "Units": "deg",
    },
    "speed": {"Description": "The speed of travel. It is 0 while the town is hidden.", "Units": "m/s"},
    "visibility": {"Description": "1 if the town is shown, 0 if it is hidden, and between them in a fade."},
}
PARTICIPANT_COLUMNS = {
    "code": "The participant's code in the study, and in the tables under derivatives.",
    "source": "human, imported or simulated.",
    "group": "The participant's group.",
    "excluded": "Whether a researcher has excluded the participant from analysis: true or false.",
}
INTAKE_DESCRIPTION = "The intake field '{name}'."
README = """\
{name}

Navigation in a virtual city, exported by Cosmopolis. Each sitting is a session.

tracksys-cosmopolis holds one row for each displayed frame, or for each sample of an imported track. Movement through
the city is virtual. Positions jump between phases and trials; the events say where those begin and end.
tracksys-cosmopolisTracker, if present, holds every sample of a magnetic tracker's sensor or of a Vive tracker.
tracksys-cosmopolisGaze, if present, holds the eye tracker's gaze ray in each frame.

func, if present, holds the events and the movement of each scanner run, timed from its first stored volume.

Sampling is uneven: take times from the latency channel.

An acquisition time in the 1920s is shifted: each participant's first sitting starts on 1920-01-01 at 12:00 UTC, and
the intervals between their sittings are real. Ages are capped at 89 years.

sourcedata holds the streets of each session; the column city of the events names each trial's file.
derivatives/cosmopolis holds the measures of each trial, the decisions at intersections and the audit trail of
exclusions and amendments, with a dictionary of their columns.
"""
