from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import Participant, RecordingPath, StudyPath


def run_command(
    study: StudyPath,
    participant: Participant,
    erase: Annotated[bool, typer.Option("--erase", help="Delete their recordings permanently.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without confirmation.")] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Reinstate a withdrawn participant, or accept an erased one's data again.")
    ] = False,
    recording: RecordingPath = None,
) -> None:
    """Leave a participant who has withdrawn consent out of all results, or erase them."""
    if erase and not yes and not undo:
        typer.confirm(f"Delete every recording of {participant}? They cannot be restored.", abort=True)
    paths = cosmopolis.withdraw(study, participant, erase=erase, undo=undo, recording=recording)
    if undo and paths:
        typer.echo(f"{participant} is part of the study again.")
    elif undo:
        typer.echo(f"Recordings and tracks of {participant} are accepted again. Deleted files are not restored.")
    else:
        typer.echo(
            f"Deleted {', '.join(path.name for path in paths) or 'no further recording'}. The data of {participant} "
            "stay out if they are copied in or imported again; --undo lifts that block."
            if erase
            else f"{participant} is withdrawn. Their recordings are kept, and left out of every table and fit."
        )
        typer.echo("Exports, reports and backups that were made earlier still hold their data: make them again.")
