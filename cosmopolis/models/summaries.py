"""Summarise posteriors as rows of the `parameters` and `group` tables."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosmopolis.models.comparison import Columns
from cosmopolis.models.diagnostics import diagnose_chains
from cosmopolis.models.effects import FactorDesign, Level, Predictor, format_levels
from cosmopolis.models.parameters import Array, Parameter
from cosmopolis.models.posterior import Posterior

MIN_INFORMATIVE = 2
"""A parameter that affects fewer decisions than this is marked as not informed."""
MIN_CONTRACTION = 0.1
_ESTIMATES = ("mean", "median", "low", "high", "sd", "above_zero")
CONTRASTS = ("difference", "slope", "interaction")
"""The quantities that compare the levels of a factor."""
_NOT_CONVERGED = "The fit has not converged, so no estimate is given."

Levels = Mapping[str, Level | None]


class Quantity(NamedTuple):
    """A signed sum of a parameter's values at given levels, averaged over the factors that a term does not name."""

    kind: str
    level: str
    terms: tuple[tuple[float, Levels], ...]


def summarize_draws(draws: Array) -> dict[str, Array]:
    """Compute the mean, median, central 95% interval and sd of `draws`, `[draw, variable]`."""
    ordered = np.sort(np.ascontiguousarray(draws.T, dtype=float), axis=1)
    # The i-th of n sorted draws represents the quantile (i + 1/2) / n, which is exact for quadrature draws.
    positions = np.array([0.5, 0.025, 0.975]) * len(draws) - 0.5
    lower_indices, fractions = positions.astype(int), positions % 1
    median, low, high = (ordered[:, lower_indices] * (1 - fractions) + ordered[:, lower_indices + 1] * fractions).T
    return {"mean": ordered.mean(axis=1), "median": median, "low": low, "high": high, "sd": ordered.std(axis=1)}


def _compute_estimate_columns(
    posterior: Posterior, kind: str, prior: Parameter, scaled: Array, converged: NDArray[np.bool_]
) -> Columns:
    """Compute the columns common to both tables from draws `[draw, row]` on the parameter's scale."""
    is_natural, hierarchy = kind in ("value", "centre"), posterior.hierarchy
    estimates = summarize_draws(prior.to_value(scaled) if is_natural else scaled)
    estimates["above_zero"] = (scaled > 0).mean(axis=0) * (np.nan if is_natural or kind == "spread" else 1)
    columns: Columns = {"scale": "natural" if is_natural else prior.scale}
    columns |= {name: np.where(converged, estimates[name], np.nan) for name in _ESTIMATES}
    if hierarchy is None:
        columns |= {"method": posterior.individuals[0].method, "r_hat": np.nan}
        columns["ess"] = np.array([individual.ess for individual in posterior.individuals])
    elif hierarchy.chain_count:
        r_hat, ess = diagnose_chains(scaled.reshape(-1, hierarchy.chain_count, scaled.shape[1]))
        columns |= {"method": "MCMC", "r_hat": r_hat, "ess": ess}
    else:
        columns |= {"method": "quadrature", "r_hat": np.nan, "ess": np.nan}
    return columns | {"converged": converged}


def _list_differences(factor: Predictor) -> list[Quantity]:
    """List the difference between each pair of levels, or for a covariate the slope per unit."""
    name = factor.name
    if not factor.levels:
        return [Quantity("slope", name, ((1, {name: factor.centre + 1}), (-1, {name: factor.centre})))]
    pairs = combinations(factor.levels, 2)
    return [Quantity("difference", f"{name} {b} - {a}", ((1, {name: b}), (-1, {name: a}))) for a, b in pairs]


def _list_group_quantities(design: FactorDesign) -> Iterator[Quantity]:
    yield Quantity("centre", "", ((1, {}),))
    yield Quantity("spread", "", ((1, {}),))
    for factor in design.factors:
        for level in factor.levels:
            yield Quantity("centre", format_levels({factor.name: level}), ((1, {factor.name: level}),))
        for difference in _list_differences(factor):
            yield difference
            if factor.within:
                yield difference._replace(kind="spread")
    for within_factor, between_factor in product(design.factors, repeat=2):
        if within_factor.within and not between_factor.within:
            # Only contrasts with the first level: they determine the other pairs, of which there can be thousands.
            for within_contrast, between_contrast in product(
                *(_list_differences(factor)[: factor.size] for factor in (within_factor, between_factor))
            ):
                terms = tuple(
                    (a * b, {**x, **y}) for (a, x), (b, y) in product(within_contrast.terms, between_contrast.terms)
                )
                yield Quantity("interaction", f"({within_contrast.level}) by ({between_contrast.level})", terms)


def _count_informative(posterior: Posterior, quantity: Quantity) -> NDArray[np.int64]:
    """Count the decisions that inform each term of `quantity`, `[term, participant, parameter]`."""
    design = posterior.design
    counts = np.array([individual.informative_counts for individual in posterior.individuals])

    def match_levels(rows: Sequence[Levels], levels: Levels) -> NDArray[np.bool_]:
        categorical = {name: level for name, level in levels.items() if isinstance(level, str)}
        return np.array([all(row.get(name, level) == level for name, level in categorical.items()) for row in rows])

    return np.array(
        [
            counts[:, match_levels(design.cells, levels)].sum(axis=1)
            * match_levels(design.participant_levels, levels)[:, None]
            for _, levels in quantity.terms
        ]
    )


def list_parameter_rows(posterior: Posterior) -> Iterator[Columns]:
    """Yield the rows of `parameters` in blocks that have one row for each participant."""
    design, model = posterior.design, posterior.model
    quantities = [Quantity("value", format_levels(cell), ((1, cell),)) for cell in design.cells]
    quantities += [difference for factor in design.factors if factor.within for difference in _list_differences(factor)]
    unpooled = np.stack([individual.draws for individual in posterior.individuals], axis=1)
    other_data = "the group" if posterior.hierarchy else "any other trials of theirs" if len(design.cells) > 1 else ""
    estimate_source = f"what {other_data} and the prior suggest" if other_data else "the prior"
    for quantity in quantities if model.free else ():
        within = np.sum([sign * design.encode_levels(levels, True) for sign, levels in quantity.terms], axis=0)
        scaled, variances = (
            posterior.combine_effects(posterior.effects, within),
            posterior.combine_effects(unpooled, within).var(axis=0),
        )
        counts = _count_informative(posterior, quantity).min(axis=0)
        for index, (name, prior) in enumerate(model.priors.items()):
            contraction = np.where(counts[:, index], 1 - variances[:, index] / (prior.sd**2 * within @ within), 0)
            note = np.select(
                [
                    ~posterior.converged,
                    counts[:, index] == 0,
                    counts[:, index] < MIN_INFORMATIVE,
                    contraction < MIN_CONTRACTION,
                ],
                [
                    _NOT_CONVERGED,
                    f"No decision of this person bears on it: this is {estimate_source}.",
                    f"Only one decision of this person bears on it: this is mostly {estimate_source}.",
                    "This person's data hardly narrow the prior.",
                ],
                "",
            )
            yield (
                {"model": model.name, "parameter": name, "quantity": quantity.kind, "level": quantity.level}
                | _compute_estimate_columns(posterior, quantity.kind, prior, scaled[:, :, index], posterior.converged)
                | {"informed": counts[:, index] >= MIN_INFORMATIVE, "contraction": contraction, "note": note}
            )


def list_group_rows(posterior: Posterior) -> Iterator[Columns]:
    """Yield the rows of `group`, one at a time."""
    design, model, hierarchy = posterior.design, posterior.model, posterior.hierarchy
    if hierarchy is None:
        return
    quantities = [
        (quantity, _compute_group_draws(posterior, quantity), _count_informative(posterior, quantity))
        for quantity in _list_group_quantities(design)
    ]
    for index, (name, prior) in enumerate(model.priors.items()):
        for quantity, scaled, counts in quantities:
            informed = bool(counts[:, :, index].sum(axis=1).min() >= MIN_INFORMATIVE)
            note = "" if informed else "The data cannot inform it: this is the prior's doing."
            yield (
                {"model": model.name, "parameter": name, "quantity": quantity.kind, "level": quantity.level}
                | _compute_estimate_columns(
                    posterior, quantity.kind, prior, scaled[:, index, None], np.array([hierarchy.converged])
                )
                | {"participants": counts[:, :, index].any(axis=0).sum(), "informed": informed}
                | {"note": note if hierarchy.converged else _NOT_CONVERGED}
            )


def _compute_group_draws(posterior: Posterior, quantity: Quantity) -> Array:
    """Compute the draws `[draw, parameter]` of a group-level quantity, on the parameters' scales."""
    design, hierarchy = posterior.design, posterior.hierarchy
    assert hierarchy
    terms = [
        (sign, design.encode_levels(levels, False), design.encode_levels(levels, True))
        for sign, levels in quantity.terms
    ]
    if quantity.kind == "spread":
        within = np.sum([sign * row for sign, _, row in terms], axis=0)
        return np.sqrt(posterior.combine_effects(hierarchy.spreads**2, within**2))
    return np.sum(
        [
            sign * posterior.combine_effects(between_row @ hierarchy.coefficients, within_row)
            for sign, between_row, within_row in terms
        ],
        axis=0,
    )


def stack_rows(blocks: Sequence[Columns], size: int, interleave: bool = True) -> dict[str, NDArray]:
    """Concatenate `blocks` of `size` rows. With `interleave`, order by row within the block, and then by block."""
    stacked = {}
    for name in blocks[0] if blocks else ():
        parts = [np.asarray(columns[name]) for columns in blocks]
        parts = [part if part.ndim else part.repeat(size) for part in parts]
        stacked[name] = np.array(parts).ravel("F" if interleave else "C")
    return stacked
