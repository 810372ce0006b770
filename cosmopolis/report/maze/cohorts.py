"""One table of maze trials for participants, imported animals or robots, and simulated rats."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cosmopolis.measures.records import Trace
from cosmopolis.measures.tables import tabulate_walks
from cosmopolis.measures.walk import Walk
from cosmopolis.models.cohort import SimulatedCohort
from cosmopolis.models.rat.animal import Rat
from cosmopolis.recording.schema import Header
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.style import MODEL_COLOUR, PALETTE
from cosmopolis.study.loading import Study
from cosmopolis.study.maze import Criterion, Maze

NAVIGATOR = "Rat navigator (simulated)"
GRAPH_LENGTH_LABEL = "Graph-normalized length"
"""The label of `graph_normalized_length`. "Normalized length" is the column `normalized_length` in every report."""
_RAT_COUNT_RANGE = (3, 30)
_MAX_SIMULATED_TRIALS = 1000
"""A long protocol is simulated with fewer rats, to limit the report's run time."""


@dataclass(frozen=True, eq=False)
class Cohorts:
    study: Study
    maze: Maze
    runs: pd.DataFrame
    """Each completed trial: the columns of `trials`, and `cohort`, `trace`, `block`, `origin` (the start's name),
    `step` (its number over all training blocks), and `length` and `seconds` (both NaN unless it arrived)."""
    rat: Rat
    """The first simulated rat, in its state at the end of the protocol."""

    @cached_property
    def colours(self) -> dict[str, str]:
        """The colour of each cohort, with the navigator last."""
        available_colours = [colour for colour in PALETTE if colour != MODEL_COLOUR]
        names = sorted(set(self.runs["cohort"]) - {NAVIGATOR})
        return {name: available_colours[index % len(available_colours)] for index, name in enumerate(names)} | {
            NAVIGATOR: MODEL_COLOUR
        }

    def select_runs(self, condition: str) -> dict[str, pd.DataFrame]:
        """Return the included runs in `condition`, for each cohort that has any."""
        runs = self.runs[self.runs["included"] & (self.runs["condition"] == condition)]
        return {name: rows for name in self.colours if len(rows := runs[runs["cohort"] == name])}

    def find_criterion(self, block: int) -> Criterion:
        """Return the criterion of a block, or the default criterion if it has none."""
        return self.maze.blocks[block].criterion or Criterion()

    @cached_property
    def trials_to_criterion(self) -> pd.DataFrame:
        """`trials` by cohort, participant and training block; NaN for one who never met it. As in a session, every
        completed trial counts."""
        training = self.runs[self.runs["condition"] == "training"].groupby(["cohort", "participant", "block"])
        rows = [
            (*key, self.find_criterion(runs["block"].iloc[0]).count_trials(runs["length"].tolist()))
            for key, runs in training
        ]
        return pd.DataFrame(rows, columns=["cohort", "participant", "block", "trials"]).astype({"trials": float})


def build_cohorts(data: ReportData, maze: Maze) -> Cohorts:
    study, recorded = data.study, data.tables["trials"]
    names = {header.participant: _format_cohort(header) for header in data.headers}
    recorded = recorded.assign(cohort=recorded["participant"].map(names), trace=_to_series(data.traces))
    recorded = recorded[(recorded["status"] == "completed") & ~recorded["practice"]]
    recorded = recorded[recorded["participant"].isin(data.retained_codes)]

    rat, walks = _simulate_rats(study, maze)
    simulated = tabulate_walks(walks)["trials"].assign(
        cohort=NAVIGATOR, trace=_to_series(list(map(_make_trace, walks)))
    )
    runs = pd.concat([recorded, simulated], ignore_index=True)
    runs = runs.sort_values(["cohort", "participant", "trial"], ignore_index=True)
    arrived = runs["success"].astype(float) == 1
    runs = runs.assign(
        arrived=arrived,
        length=runs["graph_normalized_length"].where(arrived),
        seconds=runs["latency"].where(arrived),
        origin=runs["route"].fillna(pd.Series([_find_start_name(study, maze, trace.walk) for trace in runs["trace"]])),
    )
    # A practice trial shifts the maze's trial numbers by one.
    shift = (runs["source"] != "imported") * study.settings.practice_trial_count
    runs["block"] = _find_blocks(maze, runs["trial"] - shift, runs["condition"])
    runs["step"] = _count_steps(runs[runs["condition"] == "training"])
    return Cohorts(study, maze, runs, rat)


def _format_cohort(header: Header) -> str:
    if header.source == "imported":
        return f"{header.group} (imported)" if header.group else "Imported tracks"
    name = "People" if header.source == "human" else f"Autopilot {header.origin['model']} (simulated)"
    return f"{name}, {header.group}" if header.group else name


def _to_series(traces: Sequence[Trace]) -> pd.Series:
    return pd.Series(traces, dtype=object)


def _simulate_rats(study: Study, maze: Maze) -> tuple[Rat, list[Walk]]:
    """Simulate the rats that `simulate` gives with the study's seed. Return the first one and all walks."""
    count = int(np.clip(_MAX_SIMULATED_TRIALS // sum(block.size for block in maze.blocks), *_RAT_COUNT_RANGE))
    cohort, walks = SimulatedCohort(study, count), []
    for number in reversed(range(count)):
        rat = Rat({}, [study.settings.seed, number])
        walks += cohort.run_navigator(number, rat)
    return rat, walks


def _make_trace(walk: Walk) -> Trace:
    """Return a centre-line trace with a growing offset, so that repeated passes do not overlap."""
    city = walk.trial.city
    points = city.trace_path(walk.runs[0])
    drift = np.linspace(-0.3, 0.3, len(points))[:, None] * city.street_width
    return Trace(walk, points + drift, np.arange(len(points), dtype=float))


def _find_start_name(study: Study, maze: Maze, walk: Walk) -> str:
    """Return the name of the start at the walk's first intersection, or else that intersection's name."""
    if not walk.runs[0]:
        return "unknown"
    first = walk.runs[0][0]
    starts = (name for name, start in maze.starts.items() if study.city.get_node_index(start.at) == first)
    return next(starts, walk.trial.city.names[first])


def _find_blocks(maze: Maze, numbers: pd.Series, conditions: pd.Series) -> NDArray[np.int64]:
    """Return each trial's block index. If its condition is not the planned one, use that condition's first block."""
    planned = np.searchsorted([block.stop for block in maze.list_block_trial_numbers()], numbers, side="right")
    matches_plan = conditions == np.array([*(block.condition for block in maze.blocks), ""])[planned]
    first_block_by_condition = {block.condition: index for index, block in reversed(list(enumerate(maze.blocks)))}
    return np.where(matches_plan, planned, conditions.map(first_block_by_condition).fillna(0)).astype(int)


def _count_steps(training: pd.DataFrame) -> pd.Series:
    """Number the training trials so that each block starts at one step for all, also after an early criterion."""
    within = training.groupby(["cohort", "participant", "block"]).cumcount() + 1
    sizes = within.groupby(training["block"]).max()
    return within + training["block"].map(sizes.cumsum() - sizes)
