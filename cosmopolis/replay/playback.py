"""The playback position of a replay, and its keyboard controls."""

from collections.abc import Sequence
from dataclasses import dataclass

SPEEDS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
LEGEND = "Space pause    ← → 1 s    Page Up/Down intersection    Home/End    ↑ ↓ speed    drag the bar    Esc close"


@dataclass
class Playback:
    """The position, speed and pause state of a replay. Times are seconds of the recorded walk."""

    duration: float
    visit_times: Sequence[float]
    """The times at which the participant enters an intersection."""
    speed: float = 1.0
    time: float = 0.0
    paused: bool = False

    def advance_time(self, elapsed: float) -> None:
        """Advance by `elapsed` seconds of real time, and pause at the end."""
        if not self.paused:
            self.seek_to(self.time + self.speed * elapsed)
            self.paused = self.time == self.duration

    def seek_to(self, time: float) -> None:
        self.time = min(max(time, 0.0), self.duration)

    def handle_key(self, key: str) -> None:
        match key:
            case "space":
                if self.paused and self.time == self.duration:
                    self.seek_to(0)
                self.paused = not self.paused
            case "arrow_left":
                self.seek_to(self.time - 1)
            case "arrow_right":
                self.seek_to(self.time + 1)
            case "arrow_up":
                self.speed = min((speed for speed in SPEEDS if speed > self.speed), default=self.speed)
            case "arrow_down":
                self.speed = max((speed for speed in SPEEDS if speed < self.speed), default=self.speed)
            case "page_up":
                self.time, self.paused = max((time for time in self.visit_times if time < self.time), default=0.0), True
            case "page_down":
                self.time, self.paused = (
                    min((time for time in self.visit_times if time > self.time), default=self.time),
                    True,
                )
            case "home":
                self.seek_to(0)
            case "end":
                self.seek_to(self.duration)
