"""Tables on the terminal."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from pandas import DataFrame


def print_table(table: DataFrame) -> None:
    typer.echo(table.to_string(index=False, na_rep="-", float_format="{:.4g}".format).replace("<NA>", "   -"))
