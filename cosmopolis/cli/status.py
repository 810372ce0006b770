from typing import Any

import typer

import cosmopolis
from cosmopolis.cli.messages import print_message
from cosmopolis.cli.options import StudyPath

_FORMATS = {"late_frames": "{:.1%}", "tracking_loss": "{:.1f} s"}


def run_command(study: StudyPath) -> None:
    """List each participant's progress, counterbalancing row and data quality."""
    rows, messages = cosmopolis.read_status(study)
    for message in messages:
        print_message(f"Warning: {message}")
    if not rows:
        typer.echo("Nobody has been run yet.")
        return
    # Not print_table: importing pandas takes longer than reading 30 participants.
    columns = [[name, *(_format_cell(row, name) for row in rows)] for name in rows[0] if name != "planned"]
    widths = [max(map(len, column)) if any(column[1:]) else 0 for column in columns]
    for cells in zip(*columns, strict=True):
        typer.echo(" ".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True) if width))


def _format_cell(row: dict[str, Any], name: str) -> str:
    if row[name] is None:
        return "-"
    return f"{row[name]}/{row['planned']}" if name == "completed" else _FORMATS.get(name, "{}").format(row[name])
