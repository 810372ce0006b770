from pathlib import Path
from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.modelling import Jobs, ModelName, Scheduler, Values
from cosmopolis.cli.options import Overwrite, Seed, StudyPath, parse_numbers


def run_command(
    study: StudyPath,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the tables.")],
    model: ModelName = "paper",
    values: Values = None,
    participants: Annotated[int, typer.Option(metavar="N", help="How many navigators take the study.")] = 1,
    choice: Annotated[
        str,
        typer.Option(
            help="draw, likeliest, or published: as in the paper, the likeliest action with landmarks, else a draw."
        ),
    ] = "draw",
    spread: Annotated[float, typer.Option(help="The sd between participants of each parameter's log or logit.")] = 0.0,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Write trials.csv and decisions.csv for simulated navigators."""
    parameters = parse_numbers(values, "--set")
    tables = cosmopolis.simulate(
        study, model, parameters, participants, seed,
        choice=choice, spread=spread, out=out, overwrite=overwrite, jobs=jobs, scheduler=scheduler,
    )  # fmt: skip
    typer.echo(f"Simulated {len(tables['trials']):,} trials and {len(tables['decisions']):,} decisions.")
    typer.echo(f"Wrote {', '.join(f'{name}.csv' for name in tables)} to {out}")
