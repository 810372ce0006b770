"""The maze protocol: habituation, training from a fixed start, then tests from new starts."""

from typing import Literal, get_args

from pydantic import Field

from cosmopolis.errors import match_name
from cosmopolis.study.config_model import ConfigModel
from cosmopolis.study.criterion import Criterion

MAX_MAZE_TRIALS = 2000
CompassDirection = Literal["north", "east", "south", "west"]
MazeCondition = Literal["habituation", "training", "test"]
MAZE_CONDITIONS: tuple[str, ...] = get_args(MazeCondition)


class Start(ConfigModel):
    at: str = Field(description="The intersection at which the trial starts.")
    facing: CompassDirection = Field("north", description="The participant's initial heading.")

    @property
    def heading(self) -> float:
        return 90.0 * get_args(CompassDirection).index(self.facing)


class MazeBlock(ConfigModel):
    condition: MazeCondition = Field(description="The trials' condition. In habituation the goal is not revealed.")
    starts: tuple[str, ...] = Field(
        min_length=1,
        max_length=100,
        description="Names from `[maze.starts]`, used in turn. The tables give the name in the column `route`.",
    )
    trials: int = Field(
        1,
        ge=1,
        le=MAX_MAZE_TRIALS,
        description="The number of trials from each start. With a `criterion` it is the maximum.",
    )
    criterion: Criterion | None = Field(
        None, description="A rule that ends the block early. The run of arrivals may span sittings."
    )
    closed: tuple[str, ...] = Field(
        (),
        description="Corridors that are closed in this block only, each written like a route. The shortest path is "
        "that of the maze without them.",
    )
    new_sitting: bool = Field(False, description="Whether the block begins a new sitting.")
    per_sitting: int | None = Field(
        None, ge=1, description="The number of this block's trials in each sitting. By default all are in one."
    )

    @property
    def size(self) -> int:
        return self.trials * len(self.starts)


class Maze(ConfigModel):
    goal: str = Field(description="The intersection of the hidden goal.")
    starts: dict[str, Start] = Field(min_length=1, max_length=100, description="Start positions by name.")
    blocks: tuple[MazeBlock, ...] = Field(min_length=1, max_length=100, description="The blocks of trials, in order.")

    def resolve_start_name(self, name: str) -> str:
        """Return the spelling of `name` in `starts`, or raise UserError."""
        return match_name(name, self.starts, f"there is no start '{name}' in [maze.starts].")

    def list_block_trial_numbers(self, first: int = 1) -> list[range]:
        """Return the trial numbers of each block, if the first maze trial has the number `first`."""
        trial_ranges = []
        for block in self.blocks:
            trial_ranges.append(range(first, first + block.size))
            first += block.size
        return trial_ranges
