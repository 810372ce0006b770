from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import Participant, StudyPath


def run_command(
    study: StudyPath,
    participant: Participant,
    trial: Annotated[int | None, typer.Option(metavar="N", help="Exclude only this trial.")] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. Required, except with --undo.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Cancel the exclusion of this participant or trial.")] = False,
) -> None:
    """Leave a participant or a trial out of fits and summaries, and record why."""
    cosmopolis.exclude(study, participant, trial=trial, reason=reason, undo=undo)
    subject = participant if trial is None else f"Trial {trial} of {participant}"
    if undo:
        typer.echo(f"{subject}: the exclusion is undone.")
    else:
        typer.echo(f"{subject} is excluded. The data stay in the tables, with 'included' false.")
