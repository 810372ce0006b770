"""Generate docs/data-dictionary.md from the entries in assets/dictionary.

Usage: python analysis/data_dictionary.py docs
"""

import sys
from pathlib import Path

from cosmopolis.io.dictionary import get_columns, list_tables
from cosmopolis.tasks.registry import BUILT_IN_TASKS

INTRODUCTION = """\
# Data dictionary

<!-- Written by analysis/data_dictionary.py. Change the entries in assets/dictionary, and run it again. -->

This page lists every column of every table. Lengths are in metres, times in seconds and angles in degrees; x is east,
y is north, and a heading is clockwise from north. `cosmopolis.read_tables` returns those of the participants' trials
and tasks as DataFrames. The streams, such as `frames`, are only [exported](exchange.md).

## Visits and decisions

- A **visit** begins when the track, taken as line segments, enters an intersection's
  [junction area](city.md#visits-and-turns). Starting inside one is a visit, and consecutive visits to one intersection
  merge.
- A **decision** is a move from one visited intersection to a neighbouring one. Entering a street and turning back,
  crossing an area's edge repeatedly and stopping partway along the last street do not count as decisions.
- A **gap** lies between consecutive visits that are not neighbours, as after a cut across a block. No move is inferred
  for a gap, and missing positions are not interpolated to find a visit.
- No measure spans two attempts, a teleport or a recentring. An attempt that was interrupted has no success, outcome,
  latency, end-point error or length ratios. A measure that needs a route or a goal is missing if the trial has none.

## A study's own columns

| Table | Column | Holds |
|---|---|---|
| `participants` | each intake field, by name | What the operator typed. |
| `trials`, `decisions`, `tasks` | each [factor](tasks.md#blocks) of a block, by name | The value in the trial's row. |
| `trials` | each question that is asked after a trial, by name | The rating or the choice. |
| `trials` | `sickness` | The rating from 0 to 20, where one followed the attempt. |
| `trials` | `pointing_start_error`, `pointing_goal_error` | The signed error, clockwise positive. |

A name that the table already has gets the prefix `intake_`, `factor_` or `answer_`.

## CSV files

[Export](exchange.md) describes their format. A boolean is `TRUE` or `FALSE`. To keep the codes `007`, `7` and `NA`
apart, read the files like this:

| Language | Call |
|---|---|
| R | `read.csv(file, colClasses = c(participant = "character"), na.strings = "")` |
| pandas | `pd.read_csv(file, dtype={"participant": str}, keep_default_na=False, na_values=[""])` |
"""


def write_page(output_directory: Path) -> None:
    lines = [INTRODUCTION]
    tables = [(table, f"One row for each {row}.", get_columns(table)) for table, row in list_tables().items()]
    tables += [
        (task.task_name, "One row for each response of this task, after the keys of `tasks`.", task.columns)
        for task in BUILT_IN_TASKS
        if task.columns
    ]
    for table, description, columns in tables:
        lines += [
            f"## `{table}`\n",
            f"{description}\n",
            "| Column | Type | Unit | Meaning |",
            "|---|---|---|---|",
        ]
        for name, column in columns.items():
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{name}`", *column)) + " |")
        lines.append("")
    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / "data-dictionary.md").write_text("\n".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write_page(Path(sys.argv[1]))
