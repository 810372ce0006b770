from pathlib import Path
from typing import Annotated

import typer

import cosmopolis
from cosmopolis.cli.options import ExclusionRules, Overwrite, Source, StudyPath


def run_command(
    study: StudyPath,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")],
    format: Annotated[str, typer.Option(metavar="csv|parquet|bids", help="The file format.")] = "csv",
    source: Source = None,
    table: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Write only this table, such as trials. Repeatable.")
    ] = None,
    identifying: Annotated[
        bool, typer.Option("--identifying", help="Include notes, typed text, unshared intake fields and real dates.")
    ] = False,
    exclusions: ExclusionRules = "frozen",
    overwrite: Overwrite = False,
) -> None:
    """Write the tables, with a dictionary of their columns."""
    files = cosmopolis.export(
        study,
        out,
        format=format,
        source=source,
        exclusions=exclusions,
        tables=table or (),
        identifying=identifying,
        overwrite=overwrite,
    )
    is_bids = any(path.parent != out for path in files)
    names = "." if is_bids else f": {', '.join(path.name for path in files)}"
    typer.echo(f"Wrote {len(files)} files to {out}{names}")
    if not identifying:
        omitted_fields = "intake fields without share = true" if is_bids else "typed intake text"
        typer.echo(f"Left out operator notes, {omitted_fields} and real dates; --identifying includes them.")
