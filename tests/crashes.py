"""Killing a session that runs in real time, and reading what it left."""

import shutil
import subprocess
import sys
import time

from cosmopolis.participants.registry import find_participant

SETTINGS = "viewings = 1\nspeed = 30\n[comfort]\nacceleration = 100\nturn_rate = 360\nfade = 0.1\n"

# The real command line. It also writes a line to standard output for each frame that it queues for recording.
_CHILD_SCRIPT = """
import os, sys
from cosmopolis.cli import main
from cosmopolis.recording.schema import Frame
from cosmopolis.recording.writer import RecordingWriter

queue_rows = RecordingWriter.queue_rows
def queue_and_report_rows(writer, **rows_by_stream):
    queue_rows(writer, **rows_by_stream)
    for frame in map(Frame._make, rows_by_stream.get("frames", ())):
        os.write(1, f"{frame.time} {frame.trial or 0} {frame.phase} {frame.phase_time}\\n".encode())
RecordingWriter.queue_rows = queue_and_report_rows
main(sys.argv[1:])
"""


def kill_when(study_directory, code, condition, resume):
    """Run until `condition(elapsed_time, trial, phase, phase_time)` is true, kill, and copy the recording alone.

    The fractional part of the condition's value is a delay in seconds before the kill. Returns the participant as read
    from `study_directory` and from the copy, and the times of the first and last frames.
    """
    arguments = ["run", study_directory, "--participant", code, "--autopilot", "paper", "--frame-rate", "90"]
    arguments += ["--resume"] if resume else ["--set", "w=0.00001"]
    with subprocess.Popen(
        [sys.executable, "-c", _CHILD_SCRIPT, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        first_time = None
        for line in child.stdout:
            frame_time, trial, phase, phase_time = line.split()
            first_time = float(frame_time) if first_time is None else first_time
            if delay := condition(float(frame_time) - first_time, int(trial), phase, float(phase_time)):
                time.sleep(delay % 1)
                break
        child.kill()
        child.wait()
        copy_directory = study_directory.parent / "copy"
        (copy_directory / "participants").mkdir(parents=True, exist_ok=True)
        shutil.copy(study_directory / "participants" / f"{code}_sitting-1.sqlite", copy_directory / "participants")
        last_time = float([line, *child.stdout][-1].split()[0])
    return find_participant(study_directory, code), find_participant(copy_directory, code), (first_time, last_time)
