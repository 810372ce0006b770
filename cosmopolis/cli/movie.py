from pathlib import Path
from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import Overwrite, StudyPath


def run_command(
    study: StudyPath,
    route: Annotated[str, typer.Option(metavar="NAME", help="A route of study.toml.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The MP4 file to write.")],
    condition: Annotated[
        str | None, typer.Option(help="Decides whether landmarks are shown. Default: the study's first.")
    ] = None,
    size: Annotated[tuple[int, int], typer.Option(metavar="WIDTH HEIGHT", help="In pixels.")] = (1280, 720),
    field_of_view: Annotated[float, typer.Option(help="Horizontal, in degrees.")] = 90.0,
    frame_rate: Annotated[float, typer.Option(help="Frames a second.")] = 30.0,
    overwrite: Overwrite = False,
) -> None:
    """Write a route's memorization movie to a file."""
    path = cosmopolis.write_movie(
        study,
        route,
        out,
        condition=condition,
        size=size,
        field_of_view=field_of_view,
        frame_rate=frame_rate,
        overwrite=overwrite,
    )
    typer.echo(f"The movie is in {path}")
