from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import StudyPath


def run_command(
    study: StudyPath,
    moves: Annotated[int, typer.Option(help="Moves between neighbouring intersections in each route.")],
    turns: Annotated[int, typer.Option(help="Turns in each route.")],
    count: Annotated[int, typer.Option(help="How many routes.")] = 8,
    min_detour: Annotated[float, typer.Option(help="The least length, as a multiple of the shortest path.")] = 1.0,
    length: Annotated[
        float | None, typer.Option(metavar="METRES", help="The preferred length. Default: one that many routes have.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the random numbers.")] = 0,
) -> None:
    """Generate matched routes for a study's city, ready to paste into study.toml."""
    routes = cosmopolis.generate_routes(study, count, moves, turns, min_detour, seed, length)
    typer.echo("[routes]")
    for route in routes.round({"length": 2}).itertuples():
        summary = f"detour {route.detour:.2f}, {route.forced} forced, overlap {route.overlap:.0%}"
        typer.echo(f'{route.route} = "{route.corners}"   # {route.length:g} m, {summary}')
