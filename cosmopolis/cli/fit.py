from pathlib import Path
from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.modelling import Jobs, ModelNames, Scheduler, print_estimates
from cosmopolis.cli.options import ExclusionRules, Overwrite, Seed, Source, StudyPath, parse_pairs
from cosmopolis.errors import UserError


def run_command(
    study: StudyPath,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the tables.")],
    models: ModelNames = None,
    pooling: Annotated[
        str | None, typer.Option(help="partial or none. Default: partial, from three participants.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FACTOR",
            help="Let parameters differ by condition, sitting, group, a trial factor or an intake field.",
        ),
    ] = None,
    prior: Annotated[
        list[str] | None, typer.Option(metavar="NAME=MEAN,SD", help="Replace the prior of a parameter's log or logit.")
    ] = None,
    source: Source = None,
    exclusions: ExclusionRules = "frozen",
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit and compare navigators (by default paper, filter and chance), and check their predictions."""
    priors = {name: _parse_prior(name, text) for name, text in parse_pairs(prior, "--prior").items()}
    fit = cosmopolis.fit(
        study, models, pooling, by or (),
        priors=priors, source=source, exclusions=exclusions, seed=seed,
        out=out, overwrite=overwrite, jobs=jobs, scheduler=scheduler,
    )  # fmt: skip
    ranking = fit.comparison[fit.comparison["scope"] == "group"].sort_values("hierarchical_evidence", ascending=False)
    best_row = ranking.iloc[0]
    typer.echo(
        f"Participants: {len(fit.sources)} ({best_row.source}). Decisions: {best_row.decisions:,}. "
        f"Pooling: {fit.pooling}.\n"
    )
    columns = {
        "model": "model", "hierarchical_difference": "group evidence", "hierarchical_difference_se": "(se)",
        "held_out_difference": "held out", "held_out_difference_se": "(se)", "wins": "best for",
        "frequency": "frequency",
    }  # fmt: skip
    if len(ranking) > 1 and best_row.decisions:
        print_estimates(
            "Models, against the best:",
            ranking[list(columns)].round(dict.fromkeys(columns, 1) | {"frequency": 2}).rename(columns=columns),
        )
    fitted = [name for name in ranking["model"] if name in fit.fitted]
    reported_model = next((name for name in fitted if fit.models[name].free), fitted[0])
    estimates, first = (fit.group, []) if fit.pooling == "partial" else (fit.parameters, ["participant"])
    estimates = estimates.loc[estimates["model"] == reported_model]
    estimates = estimates[[*first, "parameter", "quantity", "level", "scale", "median", "low", "high", "note"]]
    if len(estimates) <= 60:
        print_estimates(f"'{reported_model}', with 95% intervals:", estimates.loc[:, (estimates != "").any()])
    if failed := fit.list_failed_checks(reported_model):
        advice = ": read its parameters with care" * bool(fit.models[reported_model].free)
        typer.echo(f"'{reported_model}' fails its predictive checks for {', '.join(failed)}{advice}.")
    typer.echo(f"Wrote parameters.csv, group.csv, comparison.csv and checks.csv to {out}")
    if not fit.converged:
        raise UserError("Not every fit has converged: see the column 'converged'.")


def _parse_prior(name: str, text: str) -> tuple[float, float]:
    try:
        mean, sd = map(float, text.split(","))
    except ValueError:
        raise UserError(
            f"--prior {name}={text}: give a mean and an sd, with decimal points, such as w=-2.3,1.5."
        ) from None
    return mean, sd
