"""The connected devices on which a session runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cosmopolis.session.clock import NullDisplay, SimulatedClock
from cosmopolis.session.protocols import Console, Display, Input, Loader, MarkerOutlet


@dataclass
class Equipment:
    input: Input
    display: Display = field(default_factory=NullDisplay)
    console: Console | None = None
    markers: Sequence[MarkerOutlet] = ()
    description: dict[str, Any] = field(default_factory=dict)
    tracked: bool = False
    """Whether the body is tracked, so that its posture has to be calibrated."""
    loader: Loader | None = None
    """Without one, the display builds each view within its frame."""
    clock: SimulatedClock | None = None
    """Set if samples are timed by this, and not by `time.perf_counter`."""
