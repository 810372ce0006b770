from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.modelling import Jobs, OptionalOut, Scheduler, Values, print_estimates
from cosmopolis.cli.options import Overwrite, Seed, StudyPath, parse_numbers


def run_command(
    study: StudyPath,
    parameter: Annotated[
        str | None, typer.Option(metavar="NAME", help="The parameter that differs, such as w.")
    ] = None,
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Or the measure or score, such as success.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="The task whose score differs, such as jrd.")] = None,
    difference: Annotated[
        float, typer.Option(help="Of the parameter's log or logit (0.69 doubles w), or in the measure's unit.")
    ] = 0.5,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FACTOR", help="group (default), condition, sitting, block or a trial factor; two interact."
        ),
    ] = None,
    level: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Twice: the levels to compare. Default: the first two."),
    ] = None,
    condition: Annotated[str | None, typer.Option(metavar="NAME", help="Count only this condition's trials.")] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="Default: paper, or survey in a maze.")] = None,
    values: Values = None,
    spread: Annotated[float, typer.Option(help="The sd between participants of each parameter's log or logit.")] = 0.5,
    alpha: Annotated[float, typer.Option(help="The two-sided significance level.")] = 0.05,
    target: Annotated[float, typer.Option(help="The required power.")] = 0.8,
    simulations: Annotated[
        int | None, typer.Option(metavar="N", help="Participants to simulate. Default: 1000, or 200 for responses.")
    ] = None,
    seed: Seed = None,
    out: OptionalOut = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Find how many participants a difference in a parameter or a measure needs (by default, 0.5 in log w)."""
    factors = by or ["group"]
    table = cosmopolis.power(
        study, difference, parameter=parameter, measure=measure, task=task, by=factors, levels=level or (),
        condition=condition,
        model=model, parameters=parse_numbers(values, "--set"), spread=spread, alpha=alpha, target=target,
        simulations=simulations, seed=seed, out=out, overwrite=overwrite, jobs=jobs, scheduler=scheduler,
    )  # fmt: skip
    effect_text = f"a difference of {difference:g} in {table['tested'].iloc[0]}"
    contrast_text = f"as a {' × '.join(factors)} interaction" if factors[1:] else f"between two levels of {factors[0]}"
    print_estimates(
        f"Power to find {effect_text} {contrast_text}:", table[["participants", "power", "low", "high"]].round(2)
    )
    if not table["needed"].any():
        typer.echo(f"Even {table['participants'].max():,} participants do not reach a power of {target:g}.")
    for needed in table.loc[table["needed"], "participants"]:
        group_text = f", {needed // 2} in each group" if "group" in factors else ""
        typer.echo(
            f"A power of {target:g} needs {needed} participants{group_text}, if the spread between them is {spread:g}."
        )
    if out:
        typer.echo(f"Wrote power.csv to {out}")
