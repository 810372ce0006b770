from pathlib import Path
from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import ExclusionRules, Overwrite, Source, StudyPath


def run_command(
    study: StudyPath,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: report.html in the study directory.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A model to fit; repeat for more, or give 'none'. Default: compare all."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FACTOR",
            help="Compare by group, condition, sitting, block or a trial factor; repeat for more, or give 'none'. The "
            "first is crossed with the others. Default: all that the study has.",
        ),
    ] = None,
    source: Source = None,
    exclusions: ExclusionRules = "frozen",
    overwrite: Overwrite = False,
) -> None:
    """Write the findings, maps, fits, data quality and methods as one HTML file."""
    models, factors = ([] if names == ["none"] else names or None for names in (model, by))
    path = cosmopolis.write_report(study, out, models, source, overwrite, exclusions=exclusions, by=factors)
    typer.echo(f"Wrote {path}")
