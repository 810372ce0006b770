from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.modelling import Jobs, ModelNames, OptionalOut, Scheduler, print_estimates
from cosmopolis.cli.options import Overwrite, Seed, StudyPath


def run_command(
    study: StudyPath,
    models: ModelNames = None,
    participants: Annotated[int, typer.Option(metavar="N", help="How many to simulate from each model.")] = 100,
    seed: Seed = None,
    out: OptionalOut = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Find which parameters and models this design can recover from one participant."""
    tables = cosmopolis.recover(
        study, models, participants, seed, out=out, overwrite=overwrite, jobs=jobs, scheduler=scheduler
    )
    recovery = tables["recovery"][["model", "parameter", "scale", "correlation", "contraction", "coverage"]]
    print_estimates(f"Parameters, from {participants} simulated participants a model:", recovery.round(2))
    confusion = tables["confusion"]
    if len(names := confusion["fitted"].unique()) > 1:
        matrix = confusion.pivot(index="simulated", columns="fitted", values="share").loc[names, names]
        print_estimates(
            "The share of participants for whom each model is best:",
            matrix.round(2).rename_axis(columns=None).reset_index(),
        )
    if out:
        typer.echo(f"Wrote {', '.join(f'{name}.csv' for name in tables)} to {out}")
