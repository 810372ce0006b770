"""Read the headset's hand controllers. One is sufficient, except for seated turning, which needs the right one."""

import ctypes
from collections.abc import Sequence
from math import hypot

from cosmopolis.devices.gamepad import StickFilter
from cosmopolis.devices.xr_binding import bind_call, check_result, xr

_TRIGGERS = ("left/input/trigger/value", "right/input/trigger/value")
PROFILES = {
    "oculus/touch_controller": ("thumbstick", (*_TRIGGERS, "left/input/x/click", "right/input/a/click")),
    "valve/index_controller": ("thumbstick", (*_TRIGGERS, "left/input/a/click", "right/input/a/click")),
    "htc/vive_controller": ("trackpad", _TRIGGERS),
    "microsoft/motion_controller": ("thumbstick", _TRIGGERS),
}
"""For each interaction profile, its 2D axis and its confirm buttons. Runtimes map other controllers onto these."""
HANDS = ("left", "right")


def combine_sticks(left: tuple[float, float], right: tuple[float, float]) -> tuple[float, float, float]:
    """Return the lateral, forward and turn axes. Only the dominant axis of `right` counts, so turning never walks."""
    turn = right[0] if abs(right[0]) > abs(right[1]) else 0.0
    if turn:
        right = (turn, 0.0)
    walk_axes = left if hypot(*left) > 0 else right
    return (*walk_axes, turn)


class Controllers:
    def __init__(
        self, instance: xr.Instance, session: xr.Session, dead_zone: float, other_sets: Sequence[xr.ActionSet]
    ) -> None:
        """`other_sets` are attached and synchronized too, because a session attaches all of its sets at once."""
        self._instance, self._session = instance, session
        action_set = xr.create_action_set(instance, xr.ActionSetCreateInfo("cosmopolis", "Cosmopolis"))

        def create_action(name: str, action_type: xr.ActionType) -> xr.Action:
            info = xr.ActionCreateInfo(name, action_type, localized_action_name=name.replace("_", " ").capitalize())
            return xr.create_action(action_set, info)

        sticks = [create_action(f"{hand}_stick", xr.ActionType.VECTOR2F_INPUT) for hand in HANDS]
        confirm = create_action("confirm", xr.ActionType.BOOLEAN_INPUT)
        for profile, (stick, buttons) in PROFILES.items():
            pairs = [(action, f"{hand}/input/{stick}") for action, hand in zip(sticks, HANDS, strict=True)]
            self._suggest_bindings(profile, pairs + [(confirm, button) for button in buttons])
        action_sets = [action_set, *other_sets]
        xr.attach_session_action_sets(session, xr.SessionActionSetsAttachInfo(action_sets=action_sets))

        self._active_sets = (xr.ActiveActionSet * len(action_sets))(*map(xr.ActiveActionSet, action_sets))
        self._sync_actions = bind_call(
            "xrSyncActions", session, xr.ActionsSyncInfo(active_action_sets=self._active_sets)
        )
        self._button_state = xr.ActionStateBoolean()
        self._read_button = bind_call(
            "xrGetActionStateBoolean", session, xr.ActionStateGetInfo(confirm), self._button_state
        )
        self._stick_state = xr.ActionStateVector2f()
        self._stick_position = self._stick_state.current_state
        self._sticks = [
            (
                hand,
                bind_call("xrGetActionStateVector2f", session, xr.ActionStateGetInfo(action), self._stick_state),
                StickFilter(dead_zone),
            )
            for hand, action in zip(HANDS, sticks, strict=True)
        ]
        self.active_hands: tuple[str, ...] = ()
        """The hands whose controller was active at the last `read_state`."""

    def _suggest_bindings(self, profile: str, pairs: list[tuple[xr.Action, str]]) -> None:
        bindings = [xr.ActionSuggestedBinding(action, self._get_path(f"/user/hand/{path}")) for action, path in pairs]
        suggestion = xr.InteractionProfileSuggestedBinding(
            interaction_profile=self._get_path(f"/interaction_profiles/{profile}"), suggested_bindings=bindings
        )
        xr.suggest_interaction_profile_bindings(self._instance, suggestion)

    def _get_path(self, name: str) -> ctypes.c_uint64:
        return xr.string_to_path(self._instance, name)

    def read_state(self, time: float) -> tuple[float, float, float, bool]:
        """Return the lateral, forward and turn axes and the confirm button at `time`, in seconds."""
        positions, hands = [], []
        check_result(self._sync_actions())
        for hand, read_axes, stick in self._sticks:
            check_result(read_axes())
            if self._stick_state.is_active:
                hands.append(hand)
                positions.append(stick.apply_dead_zone(self._stick_position.x, self._stick_position.y, time))
            else:
                positions.append((0.0, 0.0))
        self.active_hands = tuple(hands)
        check_result(self._read_button())
        return (*combine_sticks(*positions), bool(self._button_state.current_state))

    def get_profiles(self) -> dict[str, str]:
        """Return the interaction profile that the runtime has selected for each active hand."""
        paths = {
            hand: xr.get_current_interaction_profile(
                self._session, self._get_path(f"/user/hand/{hand}")
            ).interaction_profile
            for hand in self.active_hands
        }
        return {
            hand: xr.path_to_string(self._instance, path).removeprefix("/interaction_profiles/")
            for hand, path in paths.items()
            if path
        }
