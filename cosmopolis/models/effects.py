"""The factors by which parameters may differ, as the design matrices of a hierarchical model.

Each participant has one vector of effects: their parameters averaged over levels, followed by their contrasts between
the levels of each within-participant factor. Each effect is normal across participants, with a mean that depends on the
between-participant factors.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmopolis.errors import Problem, UserError, collect_errors, match_name
from cosmopolis.measures.walk import Walk
from cosmopolis.models.family import Model
from cosmopolis.models.parameters import Array

MAX_EFFECTS = 24
MAX_BETWEEN_COLUMNS = 12
Level = str | float


def get_level(walk: Walk, factor: str) -> Level | None:
    """Return the value of `factor` for `walk`: a float for a covariate, a string for a level, or None if missing."""
    if factor in ("condition", "sitting", "block", "repetition"):
        return str(getattr(walk.trial, factor)) or None
    if factor not in (walk.factors or {}):
        return str(walk.trial.factors.get(factor, "")) or None
    value = (walk.factors or {}).get(factor)
    if value is None or value == "" or value != value:
        return None
    return float(value) if isinstance(value, int | float) and factor != "group" else str(value)


@dataclass(frozen=True)
class Predictor:
    """A categorical factor or a numeric covariate. `within` is true if it varies within participants."""

    name: str
    within: bool
    levels: tuple[str, ...] = ()
    """Empty for a covariate, such as age."""
    centre: float = 0.0
    sd: float = 1.0

    @property
    def size(self) -> int:
        """The number of design columns."""
        return len(self.levels) - 1 if self.levels else 1

    def encode_level(self, level: Level | None) -> Array:
        """Return Helmert contrasts, scaled so that any difference of two levels has the prior of one coefficient."""
        if level is None:
            return np.zeros(self.size)
        if not self.levels:
            return np.array([(float(level) - self.centre) / self.sd])
        index, column = self.levels.index(str(level)), np.arange(1, len(self.levels))
        return np.where(index == column, column, -1.0 * (index < column)) / np.sqrt(2 * column * (column + 1))


@dataclass(frozen=True)
class FactorDesign:
    """The factors of a fit, and the levels that occur in its data."""

    factors: tuple[Predictor, ...]
    cells: tuple[Mapping[str, Level | None], ...]
    """The combinations of levels of the within-participant factors that occur."""
    participant_levels: tuple[dict[str, Level | None], ...]
    """Each participant's levels of the between-participant factors."""

    @classmethod
    def without_factors(cls, count: int) -> FactorDesign:
        return cls((), ({},), ({},) * count)

    def encode_levels(self, levels: Mapping[str, Level | None], within: bool) -> Array:
        """Return a row of the within- or between-participant design matrix, averaged over factors not in `levels`."""
        codes = [factor.encode_level(levels.get(factor.name)) for factor in self.factors if factor.within == within]
        return np.concatenate([[1.0], *codes])

    @cached_property
    def within(self) -> Array:
        """The within-participant design matrix, `[cell, column]`."""
        return np.array([self.encode_levels(cell, True) for cell in self.cells])

    @cached_property
    def between(self) -> Array:
        """The between-participant design matrix, `[participant, column]`."""
        return np.array([self.encode_levels(levels, False) for levels in self.participant_levels])

    def get_cell(self, walk: Walk) -> dict[str, Level | None]:
        """Return the within-participant levels of `walk`; None for a level that was not fitted, as in practice."""
        levels = {factor: get_level(walk, factor.name) for factor in self.factors if factor.within}
        return {factor.name: level if level in factor.levels else None for factor, level in levels.items()}

    def list_cell_indices(self, walks: Sequence[Walk]) -> list[int]:
        """Return the index in `cells` of each of `walks`."""
        return [self.cells.index(self.get_cell(walk)) for walk in walks] if self.factors else [0] * len(walks)

    def count_effects(self, model: Model) -> int:
        return self.within.shape[1] * len(model.free)

    def list_priors(self, model: Model) -> tuple[Array, Array]:
        """Return the prior mean and sd of each effect. A contrast has the mean 0 and its parameter's prior sd."""
        priors, column_count = model.priors.values(), self.within.shape[1]
        if self.count_effects(model) > MAX_EFFECTS:
            raise UserError(
                f"With the factors in `by`, the model '{model.name}' has {self.count_effects(model)} "
                f"effects for each participant, and the limit is {MAX_EFFECTS}. Use fewer factors or a "
                "smaller model."
            )
        means = np.zeros((column_count, len(priors)))
        means[0] = [prior.mean for prior in priors]
        return means.ravel(), np.tile([prior.sd for prior in priors], column_count)


def format_levels(levels: Mapping[str, Level | None]) -> str:
    return ", ".join(f"{name} {level}" for name, level in levels.items())


def resolve_factor_names(by: str | Iterable[str], intake: Iterable[str]) -> list[str]:
    """Return the names in `by` in the study's spelling, without duplicates. `intake` lists the study's own names."""
    known = {
        name.casefold(): name for name in ("condition", "sitting", "group", "block", "repetition", *intake)
    }.values()
    factors: list[str] = []
    problems: list[Problem] = []
    for name in [by] if isinstance(by, str) else by:
        with collect_errors(problems):
            factors.append(match_name(name, known, f"Parameters cannot differ by '{name}'."))
    if problems:
        raise UserError(*problems)
    return list(dict.fromkeys(factors))


def check_factors(by: str | Iterable[str], walks: Sequence[Walk]) -> list[str]:
    """Resolve the names in `by`, and check that at least one of `walks` has a value for each."""
    factors = resolve_factor_names(
        by, (name for walk in walks for name in (*(walk.factors or ()), *walk.trial.factors))
    )
    if unrecorded := [name for name in factors if all(get_level(walk, name) is None for walk in walks)]:
        raise UserError(
            f"Parameters cannot differ by {unrecorded[0]}: no participant has a value for it. Remove it from `by`."
        )
    return factors


def build_design(names: Sequence[str], participant_walks: Sequence[Sequence[Walk]]) -> FactorDesign:
    """Build the design for the factors `names`. Every walk must have a level of every factor."""
    if not names:
        return FactorDesign.without_factors(len(participant_walks))
    factors = tuple(_build_factor(name, participant_walks) for name in names)
    within_factors = [factor for factor in factors if factor.within]
    cells = {
        tuple(factor.levels.index(str(get_level(walk, factor.name))) for factor in within_factors)
        for walks in participant_walks
        for walk in walks
    }
    design = FactorDesign(
        factors,
        tuple(
            {factor.name: factor.levels[index] for factor, index in zip(within_factors, cell, strict=True)}
            for cell in sorted(cells)
        ),
        tuple(
            {factor.name: get_level(walks[0], factor.name) for factor in factors if walks and not factor.within}
            for walks in participant_walks
        ),
    )
    if design.between.shape[1] > MAX_BETWEEN_COLUMNS:
        raise UserError(
            f"The between-participant factors in `by` must have at most {MAX_BETWEEN_COLUMNS} levels in total, got "
            f"{design.between.shape[1]}. Use fewer factors or levels."
        )
    return design


def _build_factor(name: str, participant_walks: Sequence[Sequence[Walk]]) -> Predictor:
    participant_levels = [{get_level(walk, name) for walk in walks} for walks in participant_walks]
    levels = set().union(*participant_levels)
    if len(levels) < 2:
        description = f"only {name} {levels.pop()}" if levels else f"no {name}"
        raise UserError(
            f"Parameters cannot differ by {name}: the fitted trials have {description}. Remove it from `by`."
        )
    within = any(len(values) > 1 for values in participant_levels)
    if not within and all(isinstance(level, float) for level in levels):
        numbers = np.array([level for values in participant_levels for level in values])
        return Predictor(name, False, centre=numbers.mean(), sd=numbers.std())
    return Predictor(name, within, tuple(sorted(map(str, levels), key=_make_sort_key)))


def _make_sort_key(level: str) -> tuple[list[Level], str]:
    """Return a key for case-insensitive natural sorting: 5 mg precedes 10 mg."""
    parts = re.split(r"(\d+(?:\.\d+)?)", level.casefold())
    return [float(part) if index % 2 else part for index, part in enumerate(parts)], level
