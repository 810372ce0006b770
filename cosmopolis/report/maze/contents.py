"""The sections that open the report of a maze study."""

import pandas as pd

from cosmopolis.report.formatting import MISSING, format_number
from cosmopolis.report.learning_curves import CURVE_CAPTION
from cosmopolis.report.maze import charts, maps
from cosmopolis.report.maze.cohorts import GRAPH_LENGTH_LABEL, NAVIGATOR, Cohorts, build_cohorts
from cosmopolis.report.maze.layout import draw_maze_map
from cosmopolis.report.report_data import ReportData
from cosmopolis.report.sections import Block, FigureBlock, Section, TableBlock, WarningBlock
from cosmopolis.report.style import apply_figure_style
from cosmopolis.report.summaries import MEASURES

_FINAL_TRIAL_COUNT = 5
"""The trials at the end of training that are averaged."""
_ROUTES_CAPTION = (
    "The individual shown is the one whose mean length is the group's median. Colour runs from dark at the start to "
    "light at the end. Each map gives the mean latency and graph-normalized length of its arrivals. A navigator's "
    "path is drawn drifting across the corridor, so that each pass shows."
)


@apply_figure_style()
def build_maze_sections(data: ReportData) -> list[Section]:
    maze = data.study.settings.maze
    assert maze is not None
    cohorts = build_cohorts(data, maze)
    sections = [
        Section("learning", "Learning", [*_list_warnings(cohorts), *_describe_training(cohorts)]),
        Section("tests", "Tests", _describe_tests(cohorts)),
        Section("navigator", "Maze and rat", _describe_navigator(cohorts)),
    ]
    return [section for section in sections if section.blocks]


def _list_warnings(cohorts: Cohorts) -> list[Block]:
    runs = cohorts.runs[cohorts.runs["included"]]
    count = (runs["arrived"] & runs["length"].isna()).sum()
    return (
        [WarningBlock(f"Arrivals with a gap in the track have no graph-normalized length: {count}.")] if count else []
    )


def _describe_training(cohorts: Cohorts) -> list[Block]:
    training = cohorts.select_runs("training")
    if not training:
        return []
    summary = pd.DataFrame([_summarize_training(cohorts, name, runs) for name, runs in training.items()])
    changes = (
        f"{name}, {_describe_change(first, last)} ({count} arrived)"
        for name, first, last, count in summary[["Group", "Length, first", "Length, last", "Reached the goal"]].values
    )
    period = f"from the first training trial to the last {_FINAL_TRIAL_COUNT}"
    finding = f"{GRAPH_LENGTH_LABEL}, {period}: {'; '.join(changes)}."
    has_criterion = any(block.criterion for block in cohorts.maze.blocks)
    return [
        finding,
        TableBlock(
            f"The first block of training: its first trial, and each individual's last {_FINAL_TRIAL_COUNT}. Length is "
            "graph-normalized: the centre-line length of the moves between intersections over the shortest way, so 1 "
            "is perfect and cutting corners gains nothing. Lengths and latencies are means over individuals, of trials "
            "that reached the goal. The navigator takes no time, so it has no latency.",
            summary,
        ),
        FigureBlock(
            "maze_learning",
            charts.draw_learning(cohorts),
            f"Learning curves. {CURVE_CAPTION} Lengths and latencies are those of trials that reached the goal."
            + " Those who meet a criterion leave their block, so its later trials show only the slower."
            * has_criterion,
        ),
        FigureBlock(
            "maze_training_routes",
            maps.draw_training_routes(cohorts),
            f"Routes early, midway and late in training. {_ROUTES_CAPTION}",
        ),
        FigureBlock(
            "maze_criterion",
            charts.draw_criterion(cohorts),
            "Trials to criterion, those of the run itself included. Each dot is an individual. In the median, those "
            "who never met it count as slowest.",
        ),
    ]


def _describe_change(first: str, last: str) -> str:
    if MISSING not in (first, last):
        return f"from {first} to {last}"
    return f"{first} at first only" if first != MISSING else f"{last} later only" if last != MISSING else "none"


def _summarize_training(cohorts: Cohorts, name: str, runs: pd.DataFrame) -> dict[str, str]:
    block = runs["block"].min()
    runs, criterion_table = runs[runs["block"] == block], cohorts.trials_to_criterion
    first, later = runs[runs["step"] == runs["step"].min()], runs[runs["step"] > runs["step"].min()]
    last = later.groupby("participant").tail(_FINAL_TRIAL_COUNT)
    return {
        "Group": name,
        "n": str(runs["participant"].nunique()),
        "Length, first": _format_cohort_mean(first, "length", 2),
        "Length, last": _format_cohort_mean(last, "length", 2),
        "Latency, first (s)": _format_cohort_mean(first, "seconds", 1),
        "Latency, last (s)": _format_cohort_mean(last, "seconds", 1),
        "Reached the goal": f"{runs['arrived'].sum()} of {len(runs)}",
        "Median trials to criterion": charts.describe_median(
            criterion_table.loc[(criterion_table["cohort"] == name) & (criterion_table["block"] == block), "trials"]
        ),
    }


def _format_cohort_mean(runs: pd.DataFrame, measure: str, decimals: int) -> str:
    return format_number(runs.groupby("participant")[measure].mean().astype(float).mean(), decimals)


def _describe_tests(cohorts: Cohorts) -> list[Block]:
    tests = cohorts.select_runs("test")
    if not tests:
        return []
    rows = [
        {
            "Group": name,
            "n": str(runs["participant"].nunique()),
            GRAPH_LENGTH_LABEL: _format_cohort_mean(runs, "length", 2),
            MEASURES["normalized_length"].title: _format_cohort_mean(runs[runs["arrived"]], "normalized_length", 2),
            "Latency (s)": _format_cohort_mean(runs, "seconds", 1),
            "Reached the goal": f"{runs['arrived'].sum()} of {len(runs)}",
            "By a shortest way": f"{(runs['length'] < 1 + 1e-9).sum()} of {len(runs)}",
        }
        for name, runs in tests.items()
    ]
    return [
        TableBlock(
            "All tests: means over individuals, of trials that reached the goal. Normalized length is that of the "
            "track itself over the shortest way, and falls below 1 where corners are cut.",
            pd.DataFrame(rows),
        ),
        FigureBlock(
            "maze_tests",
            charts.draw_tests(cohorts),
            "Tests by start. Each dot is an individual's mean, and each bar the mean of the dots.",
        ),
        FigureBlock("maze_test_routes", maps.draw_test_routes(cohorts), f"Routes in the tests. {_ROUTES_CAPTION}"),
    ]


def _describe_navigator(cohorts: Cohorts) -> list[Block]:
    simulated = cohorts.runs[cohorts.runs["cohort"] == NAVIGATOR]
    trial = simulated["trace"].iloc[-1].walk.trial
    nodes = len(cohorts.rat.get_map(trial).graph.node_intersections)
    return [
        f"{simulated['participant'].nunique()} simulated rats, after Barrera and Weitzenfeld, ran the study's protocol "
        "with default parameters and exact geometry. They are not fitted to the participants.",
        FigureBlock(
            "maze_layout", draw_maze_map(cohorts.study), "The starts with their headings, and the goal (star)."
        ),
        FigureBlock(
            "maze_place_fields",
            maps.draw_place_fields(cohorts.rat, trial),
            "Place fields of one simulated rat after the protocol, averaged over four headings. These are the most "
            "informative of its 400 cells, with no two peaks in one place; most cells are less specific.",
        ),
        FigureBlock(
            "maze_world_graph",
            maps.draw_world_graph(cohorts.rat, trial),
            f"The world graph of the same simulated rat: {nodes} nodes for {trial.city.node_count} intersections. A "
            "corridor has nodes for each direction until a turn shows them to be one place. Where there is a choice, "
            "it prefers the bluer move.",
        ),
    ]
