"""The participant's keyboard and mouse."""

from collections import deque
from collections.abc import Mapping

from panda3d import core

from cosmopolis.devices.focus import FocusKeeper
from cosmopolis.devices.operator import OperatorConsole
from cosmopolis.render.window import Window
from cosmopolis.session.locomotion import MAX_STEP_DURATION
from cosmopolis.session.protocols import CONFIRM, EYE_HEIGHT, Panel, Sample
from cosmopolis.study.key_bindings import DEFAULT_KEY_ACTIONS
from cosmopolis.study.rig import Rig
from cosmopolis.world.pose import Pose, wrap_heading

KEY_TURN_RATE = 90.0
"""In degrees per second."""
MAX_PITCH = 60.0


class KeyState:
    """The active actions of each frame. Each changes at most once per frame, so that a short press is not lost."""

    def __init__(self, actions: Mapping[str, str] = DEFAULT_KEY_ACTIONS) -> None:
        self._actions = actions
        self._pending_events: deque[tuple[str, bool]] = deque()
        self._pressed_keys: set[str] = set()

    def handle_key_event(self, key: str, is_down: bool) -> None:
        if key in self._actions:
            self._pending_events.append((key, is_down))

    def release_all(self) -> None:
        self._pending_events.clear()
        self._pressed_keys.clear()

    def advance_frame(self) -> set[str]:
        changed_actions = set()
        while self._pending_events:
            key, is_down = self._pending_events[0]
            if is_down != (key in self._pressed_keys):
                if self._actions[key] in changed_actions:
                    break
                changed_actions.add(self._actions[key])
                self._pressed_keys ^= {key}
            self._pending_events.popleft()
        return {self._actions[key] for key in self._pressed_keys}


class KeyboardAndMouse:
    """Gives a head pose at a fixed position in the room, rotated by the mouse or the keys."""

    def __init__(self, window: Window, rig: Rig, operator: OperatorConsole) -> None:
        """Keys are ignored while `operator` has a note open, and the pointer is released during a pause."""
        self.panel: Panel | None = None
        """The panel on display. One that is fixed in the room holds the head level, and the keys and mouse select."""
        self._window, self._sensitivity, self._operator = window, rig.screen.mouse_sensitivity, operator
        actions = DEFAULT_KEY_ACTIONS | rig.keys.actions
        self._keys = KeyState({key: action for key, action in actions.items() if key not in rig.trigger_keys})
        self._has_back_chord = bool(rig.keys.left and rig.keys.right and not rig.keys.back)
        self._heading = self._pitch = 0.0
        self._captured = False
        self._focus_keeper = FocusKeeper(window)
        self._pointer_position: tuple[int, int] | None = None
        window.listeners.append(self._handle_button_event)

    def _handle_button_event(self, event: core.ButtonEvent) -> None:
        if event.type in (core.ButtonEvent.T_raw_down, core.ButtonEvent.T_raw_up):
            is_down = event.type == core.ButtonEvent.T_raw_down and self._operator.note is None
            self._keys.handle_key_event(event.button.name, is_down)
        elif event.button == core.MouseButton.one():
            # A click confirms only a response that the mouse sets, so that it cannot end a walk.
            is_down = event.type == core.ButtonEvent.T_down and self._captured and bool(self.panel and self.panel.board)
            self._keys.handle_key_event("mouse1", is_down)

    def read_sample(self, time: float, dt: float, missed: int) -> Sample:
        self._window.dispatch_key_events()
        focused = self._window.focused
        counts_as_focused, notices = self._focus_keeper.update(time, self._operator.keeps_focus)
        if not focused:
            self._keys.release_all()  # The key-up events go to the focused window.
        actions = self._keys.advance_frame()
        if self._has_back_chord and {"left", "right"} <= actions and "forward" not in actions:
            actions.add("back")
        stick_x, stick_y = ("right" in actions) - ("left" in actions), ("forward" in actions) - ("back" in actions)
        mouse_x, mouse_y = self._read_mouse_motion(focused and not self._operator.paused)
        is_head_fixed = self.panel is not None and self.panel.placement != "head"
        if is_head_fixed:
            self._pitch = 0.0
        else:
            turn = mouse_x * self._sensitivity + stick_x * KEY_TURN_RATE * min(dt, MAX_STEP_DURATION)
            self._heading = wrap_heading(self._heading + turn)
            self._pitch = min(max(self._pitch - mouse_y * self._sensitivity, -MAX_PITCH), MAX_PITCH)
        return Sample(
            time,
            Pose.from_heading(0.0, 0.0, EYE_HEIGHT, self._heading, self._pitch),
            float(stick_x),
            float(stick_y),
            buttons=CONFIRM * ("confirm" in actions),
            notices=notices,
            tracking="ok" if counts_as_focused else "unfocused",
            missed=missed,
            mouse_x=mouse_x * self._sensitivity * is_head_fixed,
            mouse_y=-mouse_y * self._sensitivity * is_head_fixed,
        )

    def _read_mouse_motion(self, capture: bool) -> tuple[int, int]:
        """Return the motion in pixels and recentre the pointer, because Panda3D has no relative mode on Windows."""
        output = self._window.output
        if capture != self._captured:
            self._captured, self._pointer_position = capture, None
            mode = core.WindowProperties.M_confined if capture else core.WindowProperties.M_absolute
            output.request_properties(core.WindowProperties(cursor_hidden=capture, mouse_mode=mode))
        if not capture:
            return 0, 0
        pointer, centre = output.get_pointer(0), (output.get_x_size() // 2, output.get_y_size() // 2)
        position = (int(pointer.x), int(pointer.y))
        previous = self._pointer_position if self._pointer_position and pointer.in_window else position
        self._pointer_position = centre if position != centre and output.move_pointer(0, *centre) else position
        return position[0] - previous[0], position[1] - previous[1]
