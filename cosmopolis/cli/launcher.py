from pathlib import Path

import typer

from cosmopolis.cli.app_ import WorkspacePath


def run_command(directory: WorkspacePath = Path()) -> None:
    """Put a launcher on the desktop that opens the app in a directory."""
    from cosmopolis.app.launcher import create_launcher
    from cosmopolis.app.workspace import Workspace

    typer.echo(f"The launcher is at {create_launcher(Workspace.from_directory(directory))}")
