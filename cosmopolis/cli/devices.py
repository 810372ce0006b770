import sys
from pathlib import Path
from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.messages import translate_message


def run_command(
    study: Annotated[Path | None, typer.Argument(metavar="[STUDY]", help="The study whose rig.toml is tried.")] = None,
    display: Annotated[
        str | None, typer.Option(metavar="headset|desktop|none", help="The display to try. Default: the rig's.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="How long to show each device's live readings.")] = 3.0,
    save: Annotated[
        bool, typer.Option("--save", help="Write the highest headset settings that hold the frame rate to rig.toml.")
    ] = False,
) -> None:
    """Find and test the headset, controllers, tracker and markers. Each failure comes with a remedy."""
    if save and study is None:
        raise typer.BadParameter("it needs the STUDY whose rig.toml is to be changed.", param_hint="--save")
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), transient=True, refresh_per_second=10) as live:
        findings = cosmopolis.check_devices(
            study, display=display, seconds=seconds, watch=lambda reading: live.update(Text(reading))
        )
    colours = {"ok": "green", "warning": "yellow", "failed": "red"}
    for device, status, message, remedy in findings.itertuples(index=False):
        typer.echo(f"{typer.style(f'{status:8}', fg=colours.get(status))}{device}: {message}")
        if remedy:
            typer.echo(f"{'':8}Remedy: {translate_message(remedy)}")
    if study and (settings := findings.attrs.get("headset_settings")):
        keys = " and ".join(f"{key} = {value:g}" for key, value in settings.items())
        question = f"Write {keys} to rig.toml? That changes what later participants see."
        # Windows reports its null device as a terminal, so stdin alone does not show that somebody can answer.
        if save or (sys.stdin.isatty() and sys.stdout.isatty() and typer.confirm(question)):
            typer.echo(f"Wrote {keys} to {cosmopolis.save_headset_settings(study, **settings)}.")
    if (findings["status"] == "failed").any():
        raise typer.Exit(1)
