"""The scanner runs of a recording, derived from its events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cosmopolis.recording.reader import Recording
from cosmopolis.recording.schema import Event

_INPUT_EVENTS = ("key", "scanner_pulse", "scanner_run_start")


@dataclass(frozen=True, eq=False)
class ScannerRun:
    first_volume_time: float
    """The time of the first stored volume's pulse, in seconds from the start of the sitting."""
    end_time: float
    status: str
    """`completed`, or `interrupted` by a pause, a stop or a crash."""
    frames: range
    events: Sequence[Event] = field(repr=False)
    """Like `frames`, they begin with the wait for the trigger."""

    @property
    def pulse_times(self) -> list[float]:
        """The times of the stored volumes' pulses, in seconds from the first."""
        times = (get_onset(event) - self.first_volume_time for event in self.events if event.event == "scanner_pulse")
        return [time for time in times if time >= 0]

    @property
    def pulse_intervals(self) -> NDArray[np.float64]:
        return np.diff(self.pulse_times)

    @property
    def duration(self) -> float:
        return self.end_time - self.first_volume_time


def get_onset(event: Event) -> float:
    """Return the time of `event`. That of a key press or a pulse precedes its frame's display time."""
    return event.time + event.details["offset"] if event.event in _INPUT_EVENTS else event.time


def list_scanner_runs(recording: Recording) -> Iterator[ScannerRun]:
    """Yield the runs of one sitting in chronological order."""
    events = recording.events
    for index in (index for index, event in enumerate(events) if event.event == "scanner_run_start"):
        first = next(i for i in range(index, -1, -1) if events[i].event == "task_start")
        ends = (i for i in range(index, len(events)) if events[i].event in ("scanner_run_end", "stop", "resume"))
        last = next(ends, len(events))
        end = events[last] if last < len(events) else None
        # After a crash, the run ends with the last frame that was saved.
        stop_frame = recording.frames.stop if end is None else end.frame + (end.event != "resume")
        ((end_time,),) = next(recording.read_rows("frames", ["time"], range(stop_frame - 1, stop_frame)))
        yield ScannerRun(
            first_volume_time=get_onset(events[index]),
            end_time=end_time,
            status=end.details["status"] if end and end.event == "scanner_run_end" else "interrupted",
            frames=range(events[first].frame, stop_frame),
            events=events[first:last],
        )
