"""Map events to EEG marker codes, and send them to the marker outlets."""

from collections.abc import Mapping, Sequence

from cosmopolis.session.context import TaskContext
from cosmopolis.session.protocols import MarkerOutlet, Notice
from cosmopolis.world.pose import Pose

SYNC_CODE_COUNT = 100
MARKER_CODES = {
    "sitting_start": 1,
    "resume": 2,
    "sitting_end": 3,
    "stop": 4,
    "trial_start": 5,
    "trial_end": 6,
    "pause": 7,
    "unpause": 8,
    "phase_start/instructions": 10,
    "phase_start/calibration": 11,
    "phase_start/fade": 12,
    "phase_start/memorization": 13,
    "phase_start/reproduction": 14,
    "phase_start/reward": 15,
    "phase_start/pointing": 16,
    "phase_start/question": 17,
    "phase_start/break": 18,
    "phase_start/baseline": 19,
    "phase_end/instructions": 30,
    "phase_end/calibration": 31,
    "phase_end/fade": 32,
    "phase_end/memorization": 33,
    "phase_end/reproduction": 34,
    "phase_end/reward": 35,
    "phase_end/pointing": 36,
    "phase_end/question": 37,
    "phase_end/break": 38,
    "phase_end/baseline": 39,
    "landmark_shown": 50,
    "intersection": 51,
    "turn_onset/left": 52,
    "turn_onset/right": 53,
    "button": 54,
    **{f"sync/{number}": 100 + number for number in range(SYNC_CODE_COUNT)},
}
"""One byte each, excluding the idle values 0 and 255. EEG analyses depend on these codes, so none may change."""
PLUGIN_CODES = range(200, 255)
"""The codes that the phases of a study's own tasks may use."""
_LABEL_DETAILS = {"phase_start": "phase", "phase_end": "phase", "turn_onset": "direction"}
"""For each event, the detail that follows its name in the label."""
_FLASH_DURATION = 0.04
_SYNC_GUARD_INTERVAL = 0.1
"""The minimum seconds from any marker to a sync pulse, so that the pulse is not queued in a trigger box."""


def list_marker_codes(codes_by_phase: Mapping[str, tuple[int, int]]) -> dict[str, int]:
    """Return MARKER_CODES with the start and end code of each further phase."""
    return MARKER_CODES | {
        f"{event}/{phase}": code
        for phase, codes in codes_by_phase.items()
        for event, code in zip(("phase_start", "phase_end"), codes, strict=True)
    }


class MarkerDispatcher:
    def __init__(
        self,
        outlets: Sequence[MarkerOutlet],
        codes: Mapping[str, int],
        sync_interval: float,
        photodiode: bool,
        marker_count: int,
        sync_count: int,
    ) -> None:
        """`marker_count` and `sync_count` are those already recorded, so that a resumed sitting continues them."""
        self._outlets, self._codes, self._sync_interval = outlets, codes, sync_interval
        self._marker_count, self._sync_count = marker_count, sync_count
        self._next_sync_time = self._last_marker_time = self._flash_end_time = float("-inf")
        self.patch: bool | None = False if photodiode else None
        """Whether the photodiode patch is lit, or None if there is no patch."""

    def dispatch_events(self, context: TaskContext, head: Pose) -> list[Notice]:
        """Send and log the markers for this frame's events, and return the outlets' notices."""
        now = context.sample.time
        if now >= max(self._next_sync_time, self._last_marker_time + _SYNC_GUARD_INTERVAL) and not context.events:
            self._next_sync_time = now + self._sync_interval
            context.log_event("sync", number=self._sync_count)
            self._sync_count += 1
        # A flash has an onset only if the patch was dark, so each marker records whether it has one.
        can_flash = self.patch is False
        for event in tuple(context.events):
            label = event.event
            if label == "sync":
                label += f"/{event.details['number'] % SYNC_CODE_COUNT}"
            elif label in _LABEL_DETAILS:
                label += f"/{event.details[_LABEL_DETAILS[label]]}"
            if code := self._codes.get(label):
                self._marker_count, self._last_marker_time = self._marker_count + 1, now
                for outlet in self._outlets:
                    outlet.send(code, label, now, self._marker_count)
                context.log_event("marker", number=self._marker_count, code=code, label=label, flash=can_flash)
                if can_flash:
                    self._flash_end_time = now + _FLASH_DURATION
        if self.patch is not None:
            self.patch = now < self._flash_end_time
        return [notice for outlet in self._outlets for notice in outlet.update(now, head)]

    def flush(self) -> list[Notice]:
        """Wait until the outlets have written all queued markers, and return their remaining notices."""
        return [notice for outlet in self._outlets for notice in outlet.flush()]
