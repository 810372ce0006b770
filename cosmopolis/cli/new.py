from pathlib import Path
from typing import Annotated

import typer

import cosmopolis


def run_command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The directory to write the study into.")],
    template: Annotated[
        str | None,
        typer.Option(help="cosmopolis (the default), dual-solution, cognitive-map, fmri, maze, or another template."),
    ] = None,
    osm: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Build the town from a local OpenStreetMap .osm or .pbf file.")
    ] = None,
    bbox: Annotated[
        str | None, typer.Option(metavar="WEST,SOUTH,EAST,NORTH", help="The part of the map to keep, in degrees.")
    ] = None,
    merge_distance: Annotated[
        float | None,
        typer.Option(metavar="METRES", help="Closer junctions of the map become one; 0 merges none. Default: 15."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Generates the old town, and the routes of it or of a map. Default: 0.")
    ] = None,
) -> None:
    """Write a commented study directory, from a template or from an OpenStreetMap file."""
    cosmopolis.new_study(directory, template, osm=osm, bbox=bbox, merge_distance=merge_distance, seed=seed)
    typer.echo(
        f'Wrote study.toml, city.toml and rig.toml in {directory}. Edit them, then: cosmopolis check "{directory}"'
    )
