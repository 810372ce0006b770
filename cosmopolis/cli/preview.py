from pathlib import Path
from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import Overwrite, StudyPath


def run_command(
    study: StudyPath,
    at: Annotated[str | None, typer.Option(help="An intersection, such as C2. Default: the route's start.")] = None,
    heading: Annotated[
        float | None, typer.Option(help="Degrees clockwise from north. Default: along the route or a street.")
    ] = None,
    route: Annotated[str | None, typer.Option(help="Whose landmarks to show. Default: the first route's.")] = None,
    condition: Annotated[str | None, typer.Option(help="Show the landmarks as in its reproduction.")] = None,
    landmarks: Annotated[bool, typer.Option(help="Without them, the city is that of a Probe Trial.")] = True,
    png: Annotated[Path | None, typer.Option(metavar="FILE", help="Save one view, and open no window.")] = None,
    display: Annotated[str, typer.Option(help="desktop or headset.")] = "desktop",
    overwrite: Overwrite = False,
) -> None:
    """Walk about the city without recording (W, mouse, Esc to leave), or save one view."""
    path = cosmopolis.preview(
        study,
        at=at,
        heading=heading,
        route=route,
        condition=condition,
        landmarks=landmarks,
        png=png,
        display=display,
        overwrite=overwrite,
    )
    if path:
        typer.echo(f"Wrote {path}")
