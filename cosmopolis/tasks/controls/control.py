"""The protocol of a control."""

from typing import NamedTuple, Protocol

from cosmopolis.session.board import Board, ItemPose
from cosmopolis.session.protocols import Sample


class ControlInput(NamedTuple):
    """One frame of a simulated participant's input."""

    stick_x: float = 0.0
    stick_y: float = 0.0
    confirm: bool = False


class Control[Value](Protocol):
    """The state of a board on which the participant sets a value."""

    board: Board

    @property
    def selected_index(self) -> int | None: ...

    def get_value(self) -> Value: ...

    def get_poses(self) -> tuple[ItemPose | None, ...]: ...

    def update(self, sample: Sample, dt: float, is_confirmed: bool) -> bool:
        """Apply one frame's input, and return whether the value is final. Confirm alone never gives a value."""

    def plan_input(self, value: Value, dt: float) -> ControlInput:
        """Return the input of the next frame, of `dt` seconds, that leads towards the final `value`."""
