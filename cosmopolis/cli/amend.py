from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import Participant, RecordingPath, StudyPath, parse_pairs


def run_command(
    study: StudyPath,
    participant: Participant,
    code: Annotated[str | None, typer.Option(metavar="NEW_CODE", help="The corrected code.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="The corrected group.")] = None,
    intake: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=VALUE", help="A corrected intake value. Repeatable.")
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Cancel the participant's latest amendment.")] = False,
    recording: RecordingPath = None,
) -> None:
    """Correct a participant's code, group or intake values."""
    changes = cosmopolis.amend(
        study, participant,
        code=code, group=group, intake=parse_pairs(intake, "--intake"), reason=reason, undo=undo, recording=recording,
    )  # fmt: skip
    for field, (old_value, new_value) in changes.items():
        typer.echo(f"{participant}: {field} was {_format_value(old_value)} and is now {_format_value(new_value)}.")
    if not changes:
        typer.echo(f"{participant} already has these values.")


def _format_value(value: str | float | None) -> str:
    return f"{value:.15g}" if isinstance(value, float) else f"'{value}'" if value else "missing"
