"""Formatting of numbers and lists for the report."""

from collections.abc import Iterable, Sequence
from math import floor, isfinite, log10

MISSING = "–"


def format_number(value: float, decimals: int | None = None, signed: bool = False) -> str:
    """Format `value` with a Unicode minus sign, by default to three significant digits."""
    if not isfinite(value):
        return MISSING
    if decimals is None:
        decimals = min(max(0, 2 - floor(log10(abs(value)))), 6) if value else 0
    rounded = round(value, decimals) + 0.0
    return f"{rounded:{'+' if signed and rounded else ''},.{decimals}f}".replace("-", "−")


def choose_decimals(magnitude: float, unit: str) -> int:
    """Return the number of decimals for a measure whose typical absolute value is `magnitude`."""
    return 0 if unit == "%" or magnitude >= 100 else 1 if magnitude >= 10 else 2


def format_unit(unit: str) -> str:
    return "°" if unit == "degrees" else unit


def format_range(low: float, high: float, decimals: int | None = None, signed: bool = False) -> str:
    if not isfinite(low + high):
        return MISSING
    return f"{format_number(low, decimals, signed)} to {format_number(high, decimals, signed)}"


def format_estimate(value: float, low: float, high: float, decimals: int | None = None, signed: bool = False) -> str:
    # A narrow cell may break before the interval, but not inside it.
    interval = format_range(low, high, decimals, signed).replace(" ", "\N{NO-BREAK SPACE}")
    return format_number(value, decimals, signed) + (f" [{interval}]" if isfinite(low + high) else "")


def format_count(count: float, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def join_words(words: Iterable[str], conjunction: str = "and") -> str:
    *leading_words, last_word = list(words) or [""]
    return f"{', '.join(leading_words)} {conjunction} {last_word}" if leading_words else last_word


def quote_name(name: str) -> str:
    return f"‘{name}’"


def format_span(values: Sequence[float]) -> str:
    """Format the minimum and maximum of `values`, or one number if they are equal."""
    low, high = min(values, default=0), max(values, default=0)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"
