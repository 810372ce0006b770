import webbrowser
from pathlib import Path
from typing import Annotated

import typer

import cosmopolis


def run_command(
    directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The output directory. Default: cosmopolis-demo.")
    ] = None,
    play: Annotated[bool, typer.Option("--play", help="Be the participant in a study of two trials.")] = False,
    display: Annotated[str, typer.Option(help="With --play: desktop or headset.")] = "desktop",
) -> None:
    """Run, export, fit and report a small simulated group on the bundled study."""
    report = cosmopolis.demo(directory, play=play, display=display)
    typer.echo(f"The report is at {report.resolve()}")
    if play:
        webbrowser.open(report.resolve().as_uri())
