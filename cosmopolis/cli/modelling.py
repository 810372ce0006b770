"""Options and output that `simulate`, `fit`, `recover` and `power` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import pandas as pd

_NAMES = (
    "chance, paper, filter, forward, recognition, geometry, sequence1 to sequence3, homing, full, turns, "
    "direction, survey"
)

ModelName = Annotated[str, typer.Option("--model", metavar="M", help=f"One of {_NAMES}; to simulate, also rat.")]
ModelNames = Annotated[
    list[str] | None, typer.Option("--model", metavar="M", help=f"One of {_NAMES}; or all. Repeat it for several.")
]
Values = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter, such as w=0.1. Default: its prior's median."),
]
OptionalOut = Annotated[Path | None, typer.Option(metavar="DIR", help="Also write the tables there.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes to use. Default: all cores, for long work.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]


def print_estimates(title: str, table: pd.DataFrame) -> None:
    """Print `table` under `title`, with three significant figures, or whole numbers from 100 up."""
    if len(table):
        text = table.to_string(
            index=False, na_rep="", float_format=lambda x: f"{x:.0f}" if abs(x) >= 100 else f"{x:.3g}"
        )
        typer.echo(f"{title}\n{text}\n")
