"""The operator's key bindings. Every irreversible command needs Shift, so that one accidental key cannot give it."""

from collections.abc import Sequence

from panda3d import core

from cosmopolis.render.console import ConsolePage
from cosmopolis.render.window import Window, is_close_requested
from cosmopolis.session.protocols import MAX_NOTE_LENGTH, Command, SessionStatus, View

KEY_COMMANDS = {"f1": Command("pause"), "escape": Command("pause"), "f2": Command("realign")}
SHIFT_KEY_COMMANDS = {"f5": Command("redo"), "f8": Command("skip"), "f12": Command("stop", "operator")}
NOTE_KEY = "f3"
"""It also needs Shift, because an open note captures the keyboard that a participant may be using."""
KEY_LEGEND = (
    ("F1", "pause or go on"),
    ("F2", "re-align"),
    ("Shift+F3", "note"),
    ("Shift+F5", "redo trial"),
    ("Shift+F8", "skip"),
    ("Shift+F12", "stop"),
)


class OperatorConsole:
    """The session's Console. It handles the keys of all `windows`, and closing any of them gives a stop command."""

    def __init__(self, windows: Sequence[Window], page: ConsolePage | None) -> None:
        self.paused = False
        self.keeps_focus = False
        """Whether the participant's window takes the focus back from the program that controls the sitting."""
        self.note: str | None = None
        """The text of the open note, or None if no note is open."""
        self._commands: list[Command] = []
        self._pressed_keys: set[str] = set()
        self._windows, self._page = windows, page
        for window in windows:
            window.listeners.append(self._handle_button_event)

    def update(self, view: View, status: SessionStatus) -> Sequence[Command]:
        for window in self._windows:
            window.dispatch_key_events()
        if is_close_requested():
            self._commands.append(Command("stop", "window closed"))
        self.paused = bool(status.paused)
        self.keeps_focus = status.is_monitored and not status.operator_paused
        if self.note is not None and status.expects_pulses:
            self._save_note()  # An open note would capture the keys of the scanner and of a button box.
        if self._page:
            self._page.update(view, status, self.note)
        commands, self._commands = self._commands, []
        return commands

    def _handle_button_event(self, event: core.ButtonEvent) -> None:
        if event.type == core.ButtonEvent.T_keystroke:
            self._handle_character(chr(event.keycode))
        elif event.type == core.ButtonEvent.T_up:
            self._pressed_keys.discard(event.button.name)
        elif event.type == core.ButtonEvent.T_down and event.button.name not in self._pressed_keys:
            self._pressed_keys.add(event.button.name)
            self._handle_key_press(event.button.name)

    def _handle_character(self, character: str) -> None:
        if self.note is not None and character == "\b":
            self.note = self.note[:-1]
        elif self.note is not None and character.isprintable():
            self.note = (self.note + character)[:MAX_NOTE_LENGTH]

    def _handle_key_press(self, key: str) -> None:
        shift_down = "shift" in self._pressed_keys
        if self.note is not None and key == "escape":
            self.note = None
        elif key == "enter":
            self._save_note()
        elif shift_down and key == NOTE_KEY:
            self.note = self.note or ""
        elif command := KEY_COMMANDS.get(key) or (shift_down and SHIFT_KEY_COMMANDS.get(key)):
            self._commands.append(command)

    def _save_note(self) -> None:
        if self.note and self.note.strip():
            self._commands.append(Command("note", self.note.strip()))
        self.note = None
