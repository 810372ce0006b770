"""Record every key press in the session's windows, and mark those of a scanner's trigger."""

from collections.abc import Collection, Sequence
from time import perf_counter

from panda3d import core

from cosmopolis.devices.operator import OperatorConsole
from cosmopolis.render.window import Window
from cosmopolis.session.protocols import Input, KeyPress, Sample


class KeyLog:
    """An Input that adds `key_presses` to the samples of `source`. The keys of an operator's note are omitted."""

    def __init__(
        self, source: Input, windows: Sequence[Window], operator: OperatorConsole, trigger_keys: Collection[str]
    ) -> None:
        self._source, self._windows, self._operator, self._trigger_keys = source, windows, operator, trigger_keys
        self._presses: list[KeyPress] = []
        self._pressed_keys: set[str] = set()
        for window in windows:
            window.listeners.append(self._handle_button_event)

    def calibrate_posture(self) -> None:
        self._source.calibrate_posture()

    def read(self) -> Sample:
        sample = self._source.read()
        if self._pressed_keys and not any(window.focused for window in self._windows):
            self._pressed_keys.clear()  # The key-up events go to the focused window.
        if not self._presses:
            return sample
        presses, self._presses = self._presses, []
        return sample._replace(key_presses=presses)

    def _handle_button_event(self, event: core.ButtonEvent) -> None:
        if event.type == core.ButtonEvent.T_raw_up:
            self._pressed_keys.discard(event.button.name)
        elif event.type == core.ButtonEvent.T_raw_down and (key := event.button.name) not in self._pressed_keys:
            self._pressed_keys.add(key)
            if self._operator.note is None:
                self._presses.append(KeyPress(perf_counter(), key, key in self._trigger_keys))
