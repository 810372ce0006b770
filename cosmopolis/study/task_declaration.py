"""What a task declares about its results. A recording stores it, so that reading needs no task class."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

FIGURE_COLUMNS = {
    "angles": (2, (2,)),
    "scatter": (2, (2,)),
    "map": (4, (5,)),
    "recognition": (2, (2,)),
    "order": (2, (2,)),
    "accuracy": (1, (1, 2)),
    "distribution": (1, (1, 2)),
}
"""For each kind of `Figure`: how many of its first columns are numeric, and how many columns it may have."""


class Column(NamedTuple):
    """A column of a table, as the data dictionary describes it.

    Attributes
    ----------
    type : {"text", "integer", "number", "boolean"}
        The type of its values.
    unit : str
        The unit, such as "m", "s" or "degrees", or an empty string.
    meaning : str
        A sentence that defines it.
    """

    type: Literal["text", "integer", "number", "boolean"]
    unit: str
    meaning: str


@dataclass(frozen=True)
class Score:
    """A summary of a task's responses for each participant and block.

    Attributes
    ----------
    name : str
        The score's name in the table `scores`.
    statistic : str
        The name of the statistic, such as "mean" or "d_prime". The manual's page on measures lists them.
    columns : tuple of str
        The task's columns that the statistic is computed from.
    unit, meaning : str
        As in `Column`.
    """

    name: str
    statistic: str
    columns: tuple[str, ...]
    unit: str = ""
    meaning: str = ""


@dataclass(frozen=True)
class Figure:
    """The report's figure of a task's responses.

    Attributes
    ----------
    kind : str
        "angles", "scatter", "map", "recognition", "order", "accuracy" or "distribution".
    columns : tuple of str
        The task's columns that it shows.
    """

    kind: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class TaskDeclaration:
    description: str = ""
    columns: dict[str, Column] = field(default_factory=dict)
    scores: tuple[Score, ...] = ()
    figure: Figure | None = None
