"""The errors and warnings that users see, and functions that build their messages.

A message names an API parameter in backticks, in Python syntax: `scale`, `overwrite=True` or `withdraw(erase=True)`.
The command line prints these as its own options. Values, keys and column names take single quotes.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches

from cosmopolis.labels import normalize_label

_MIN_SIMILARITY = 0.7
"""A typing error in a name of four letters gives 0.75, and the unrelated words 'reverse' and 'remove' give 0.62."""


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault in a user's input.

    Attributes
    ----------
    file : str
        The name of the file that has the fault, such as "study.toml". Empty if the fault is not in a file.
    key : str
        The dotted key in that file, such as "movement.speed". Empty if the fault has no single key.
    message : str
        The cause and, where there is one, the remedy.
    """

    file: str
    key: str
    message: str

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.key, self.message) if part)


class UserError(Exception):
    """Raised for input that the user can correct.

    Parameters
    ----------
    *problems : str or Problem
        One item for each fault. A string is a message without a file or key.

    Attributes
    ----------
    problems : list of str
        One line of text for each fault.
    details : list of Problem
        The same faults, with file, key and message apart.
    """

    def __init__(self, *problems: str | Problem) -> None:
        self.details = [problem if isinstance(problem, Problem) else Problem("", "", problem) for problem in problems]
        super().__init__(*self.problems)

    @property
    def problems(self) -> list[str]:
        return [str(problem) for problem in self.details]

    def __str__(self) -> str:
        return "\n".join(self.problems)


class DataWarning(UserWarning):
    """A property of the data that a researcher should know before relying on a result."""


@contextmanager
def collect_errors(problems: list[Problem], key: str = "", file: str = "") -> Iterator[None]:
    """Append the details of a `UserError` to `problems` instead of raising it, so that validation continues.

    `key` is prepended to each problem's key, and `file` is set on problems that have none.
    """
    try:
        yield
    except UserError as error:
        problems.extend(
            replace(problem, file=problem.file or file, key=".".join(filter(None, (key, problem.key))))
            for problem in error.details
        )


@contextmanager
def attribute_errors(key: str) -> Iterator[None]:
    """Prepend `key` to the key of each problem of a `UserError`."""
    problems: list[Problem] = []
    with collect_errors(problems, key):
        yield
    if problems:
        raise UserError(*problems)


def match_name(text: str, known_names: Iterable[str], problem: str) -> str:
    """Return the item of `known_names` that equals `text` as a normalised label, or raise `problem` with a hint."""
    names = list(known_names)
    for name in names:
        if normalize_label(name) == normalize_label(text):
            return name
    raise UserError(f"{problem} {suggest(text, names)}")


def suggest(word: str, known_names: Iterable[str]) -> str:
    """Return a sentence that names the item of `known_names` nearest to `word`, or lists them if none is near."""
    names_by_key = {normalize_label(name): name for name in known_names}
    key = normalize_label(word)
    matches = get_close_matches(key, names_by_key, n=1, cutoff=_MIN_SIMILARITY)
    matches = matches or [name for name in names_by_key if key in name.split("_")]
    if len(matches) == 1:
        return f"Did you mean '{names_by_key[matches[0]]}'?"
    names = list(names_by_key.values())
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else '.'}"
