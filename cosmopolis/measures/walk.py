"""The moves of one attempt by a participant or a navigator: the common input of measures and models."""

from dataclasses import dataclass
from typing import Any

from cosmopolis.study.trial import Trial


@dataclass(frozen=True, eq=False)
class Walk:
    participant: str
    source: str
    trial: Trial
    runs: tuple[tuple[int, ...], ...]
    """The intersections visited, in runs of adjacent ones. The gap between two runs is not a decision."""
    viewings: int
    attempt: int = 1
    included: bool = True
    factors: dict[str, Any] | None = None
    """The participant's `group` and intake fields."""
    cut_to_goal: bool = False
    """The track reached its point goal across a block, so the moves do not reach it."""
    timed_out: bool = False
    """A time or move limit, or an interruption, ended the walk, so its last intersection was not a choice."""
    arrivals: tuple[int, ...] = ()
    """If the participant was carried to each choice: the node from which each run's first node was approached."""
