"""Kill a real-time session at random moments, resume it each time, and report what was lost.

python -m benchmarks.kills [KILLS]      (100 by default, which takes about six minutes)
"""

import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests.crashes import SETTINGS, kill_when
from tests.studies import write_study


def main(kill_count: int) -> None:
    rng, losses, completed_count = Random(0), {"the study's file": [], "a copy of only the .sqlite file": []}, 0
    with TemporaryDirectory() as temporary_directory:
        settings = SETTINGS + "[schedule]\nrepetitions = 100"
        study = write_study(Path(temporary_directory) / "study", settings, '[routes]\na = "A1 A2"\nb = "B2 C2"')
        for kill_index in range(kill_count):
            kill_time, delay = rng.uniform(0, 7), rng.uniform(1e-6, 1 / 90)
            *participants, frame_time_range = kill_when(
                study, "P", lambda t, *_, m=kill_time, d=delay: t > m and d, resume=kill_index > 0
            )
            for participant, lost_seconds in zip(participants, losses.values(), strict=True):
                completed = [attempt.trial.number for attempt in participant.attempts if attempt.status == "completed"]
                assert completed == list(range(1, len(completed) + 1)), "a trial was lost or repeated"
                assert len(completed) >= completed_count, "a completed trial was lost"
                # A run killed before its first commit loses only its frames, not the time since the previous run.
                lost_seconds.append(frame_time_range[1] - max(participant.sittings[0].duration, frame_time_range[0]))
            completed_count = len(completed)
    print(f"{kill_count} kills, {completed_count} trials completed, none lost or repeated")
    for name, lost_seconds in losses.items():
        print(f"Lost from {name}: mean {sum(lost_seconds) / kill_count:.3f} s, at most {max(lost_seconds):.3f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
