"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from cosmopolis.errors import UserError

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="The study directory, or its study.toml.")]
Participant = Annotated[str, typer.Option(metavar="ID", help="The participant's code.")]
Source = Annotated[
    str | None,
    typer.Option(help="human, imported, simulated or all. Default: the real participants, else the simulated ones."),
]
ExclusionRules = Annotated[
    str,
    typer.Option(metavar="frozen|current", help="The exclusion rules: those in each recording, or in study.toml now."),
]
RecordingPath = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="One of the participant's recordings, if several people have the code."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files that already exist.")]
Seed = Annotated[int | None, typer.Option(min=0, help="Seed of the random numbers. Default: the study's.")]


def parse_pairs(pairs: list[str] | None, option: str) -> dict[str, str]:
    """Parse the values of a repeated NAME=VALUE option."""
    for pair in pairs or ():
        if "=" not in pair:
            raise UserError(f"{option} takes NAME=VALUE, not '{pair}'.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in pairs or ())}


def parse_numbers(pairs: list[str] | None, option: str) -> dict[str, float]:
    """Parse the values of a repeated NAME=NUMBER option."""
    numbers = {}
    for name, value in parse_pairs(pairs, option).items():
        try:
            numbers[name] = float(value)
        except ValueError:
            raise UserError(f"{option} {name}={value}: give a number, with a decimal point.") from None
    return numbers
