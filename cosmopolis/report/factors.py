"""The factors of a design that a report compares: those that `by` names, or by default those that the study has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cosmopolis.errors import UserError, match_name
from cosmopolis.report.formatting import join_words
from cosmopolis.report.report_data import ReportData, get_factor_key
from cosmopolis.report.summaries import choose_reference

MAX_LEVEL_COUNT = 24
MAX_DEFAULT_LEVEL_COUNT = 4
"""A trial factor with more levels is taken for a list of items, and is compared only on request."""
MAX_SERIES_COUNT = 8
_STANDARD_FACTORS = ("group", "condition", "sitting", "block")


@dataclass(frozen=True)
class Factor:
    name: str
    column: str
    """Its column in the rows of `ReportData.results`."""
    levels: tuple[Any, ...]
    """The levels that included trials have. The first is the reference."""

    @property
    def is_series(self) -> bool:
        """Whether figures that have no axis for it show its levels in different colours."""
        return self.name in ("group", "condition") and len(self.levels) <= MAX_SERIES_COUNT

    def varies_in(self, rows: pd.DataFrame) -> bool:
        return self.column in rows and rows[self.column].nunique() > 1

    def select_levels(self, observed: Iterable[Any]) -> list[Any]:
        observed_levels = set(pd.Index(observed).dropna())
        return [level for level in self.levels if level in observed_levels]

    def format_label(self, level: Any) -> str:
        """Return a level's name. A number or a boolean is preceded by the factor's name."""
        return level if isinstance(level, str) else f"{self.name.replace('_', ' ')} {format_level(level)}"


def format_level(level: Any) -> str:
    if pd.api.types.is_bool(level):
        return str(level).lower()
    return level if isinstance(level, str) else f"{level:g}"


def choose_factors(data: ReportData, by: str | Iterable[str] | None) -> list[Factor]:
    """Return the factors that `by` names, or the defaults if it is None. Raise UserError if one cannot be compared."""
    names = [*_STANDARD_FACTORS, *(name for name in data.trial_factors if name not in _STANDARD_FACTORS)]
    if by is None:
        candidates = (_build_factor(data, name) for name in (names[:2] if data.study.settings.maze else names))
        return [factor for factor in candidates if _is_default(data, factor)]
    requested = (
        match_name(name, names, f"`by` has no factor '{name}'.") for name in ([by] if isinstance(by, str) else by)
    )
    factors = [_build_factor(data, name) for name in dict.fromkeys(requested)]
    for factor in factors:
        if not 2 <= len(factor.levels) <= MAX_LEVEL_COUNT:
            usable_names = [name for name in names if 2 <= len(_build_factor(data, name).levels) <= MAX_LEVEL_COUNT]
            raise UserError(
                f"A factor in `by` must have 2 to {MAX_LEVEL_COUNT} levels in the included trials, and "
                f"{factor.name} has {len(factor.levels)}. "
                + (f"Use {join_words(usable_names, 'or')}." if usable_names else "Remove it.")
            )
    return factors


def choose_crossed_factor(factors: Sequence[Factor], is_requested: bool) -> Factor | None:
    """Return the factor whose interactions with the others are shown: the first requested one, or else the group."""
    is_crossed = factors and (is_requested or factors[0].name == "group") and len(factors[0].levels) <= MAX_SERIES_COUNT
    return factors[0] if is_crossed else None


def _build_factor(data: ReportData, name: str) -> Factor:
    """Numbers are in ascending order, and other levels in the study's."""
    column, settings = name if name in _STANDARD_FACTORS else get_factor_key(name), data.study.settings
    observed = [level for results in data.results for level in results.rows[column].dropna().unique().tolist()]
    if not any(isinstance(level, str) for level in observed):
        return Factor(name, column, tuple(sorted(set(observed))))
    rows = (row for block in settings.blocks if not isinstance(block.trials, str) for row in block.trials)
    declared = {
        "group": settings.groups,
        "condition": [*([choose_reference(data)] if data.conditions else []), *settings.conditions],
        "block": [block.name for block in settings.blocks],
    }.get(name, ())
    order = dict.fromkeys([*declared, *(str(row[name]) for row in rows if name in row), *observed])
    return Factor(name, column, tuple(level for level in order if level in observed))


def _is_default(data: ReportData, factor: Factor) -> bool:
    """Return False for a factor that does not vary, and for a trial factor that lists items, such as goals."""
    if factor.name in _STANDARD_FACTORS:
        return 2 <= len(factor.levels) <= MAX_LEVEL_COUNT
    study = data.study
    item_names = {
        *study.city.site_names,
        *study.routes,
        *(name for layout in study.layouts.values() for name in layout),
    }
    known_items = {name.casefold() for name in item_names if name}
    is_item = (
        isinstance(level, str) and (level.startswith("[") or known_items.issuperset(level.casefold().split()))
        for level in factor.levels
    )
    return 2 <= len(factor.levels) <= MAX_DEFAULT_LEVEL_COUNT and not any(is_item)
