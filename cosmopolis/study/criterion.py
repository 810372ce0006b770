"""The stop criterion of a block, or of the repeated attempts at a practice trial."""

from collections.abc import Iterable

from pydantic import Field

from cosmopolis.study.config_model import ConfigModel


class Criterion(ConfigModel):
    in_a_row: int = Field(
        3,
        ge=1,
        le=100,
        description="The number of consecutive successes that ends the block. A trial is a success if it walks its "
        "route exactly or reaches its goal within `length`, and every response that has a correct answer is correct.",
    )
    length: float = Field(
        1.1, ge=1, description="The longest path to a goal that is a success, as a multiple of the shortest path."
    )

    def accepts_length(self, normalized_length: float) -> bool:
        return normalized_length <= self.length + 1e-9

    def count_trials(self, normalized_lengths: Iterable[float]) -> int | None:
        """Return the number of trials up to and including the criterion run, or None. A failed trial has length NaN."""
        return count_trials_to_criterion(map(self.accepts_length, normalized_lengths), self.in_a_row)

    def is_met(self, successes: Iterable[bool]) -> bool:
        return count_trials_to_criterion(successes, self.in_a_row) is not None


def count_trials_to_criterion(successes: Iterable[bool], run_length: int) -> int | None:
    """Return the 1-based number of the trial that completes `run_length` consecutive successes, or None."""
    consecutive_count = 0
    for trial_count, is_success in enumerate(successes, 1):
        consecutive_count = consecutive_count + 1 if is_success else 0
        if consecutive_count == run_length:
            return trial_count
    return None
