"""Fit one model to all participants, choosing the inference method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from cosmopolis.measures.walk import Walk
from cosmopolis.models.comparison import ModelScores
from cosmopolis.models.effects import FactorDesign
from cosmopolis.models.family import Model
from cosmopolis.models.grids import Hierarchy
from cosmopolis.models.group_likelihood import FormulaLikelihood, Likelihood, SharedLikelihood, build_likelihood
from cosmopolis.models.hierarchical_evidence import GroupEvidence, estimate_group_evidence
from cosmopolis.models.individual import IndividualFit, fit_individual
from cosmopolis.models.parameters import Array
from cosmopolis.models.quadrature import fit_hierarchy_on_grid
from cosmopolis.models.sampler import sample_hierarchy

MIN_POOLED_PARTICIPANTS = 3
ParticipantWalks = Sequence[Sequence[Walk]]
"""Each participant's scored walks. Every walk has at least one decision."""


@dataclass(frozen=True)
class Posterior:
    """The posterior of one model. `hierarchy` is None without pooling."""

    model: Model
    design: FactorDesign
    individuals: list[IndividualFit]
    """The fit of each participant under the unpooled priors."""
    hierarchy: Hierarchy | None = None

    @cached_property
    def effects(self) -> Array:
        """`[draw, participant, effect]`."""
        if self.hierarchy:
            return self.hierarchy.participant_effects
        return np.stack([individual.draws for individual in self.individuals], axis=1)

    @cached_property
    def converged(self) -> NDArray[np.bool_]:
        """Whether the fit has converged, for each participant."""
        return np.array([(self.hierarchy or individual).converged for individual in self.individuals])

    def combine_effects(self, effects: Array, within: Array) -> Array:
        """Compute logs and logits from `effects` (the last axis) and a row of the within-participant design matrix."""
        return np.einsum("...ep,e->...p", effects.reshape(*effects.shape[:-1], len(within), -1), within)

    def get_walk_draws(self, participant_index: int, walk: Walk) -> Array:
        """Return the draws `[draw, parameter]` of a participant's logs and logits at the factor levels of `walk`."""
        return self.combine_effects(
            self.effects[:, participant_index], self.design.encode_levels(self.design.get_cell(walk), within=True)
        )


def _fit_each_participant(
    model: Model, likelihood: Likelihood, codes: Sequence[str], design: FactorDesign, seed: int
) -> list[IndividualFit]:
    """Seeds derive from `codes`, so fits do not affect each other."""
    return [
        fit_individual(model, likelihood, index, design, [seed, crc32(code.encode("utf-8"))])
        for index, code in enumerate(codes)
    ]


def fit_individuals(
    model: Model,
    participant_walks: ParticipantWalks,
    codes: Sequence[str],
    seed: int,
    design: FactorDesign | None = None,
) -> list[IndividualFit]:
    """Fit each participant under the unpooled priors."""
    design = design or FactorDesign.without_factors(len(participant_walks))
    return _fit_each_participant(model, build_likelihood(model, participant_walks, design), codes, design, seed)


def score_model(model: Model, participant_walks: ParticipantWalks, codes: Sequence[str], seed: int) -> ModelScores:
    """Compute a model's individual and hierarchical evidence, without factors."""
    design = FactorDesign.without_factors(len(participant_walks))
    likelihood = build_likelihood(model, participant_walks, design)
    individuals = _fit_each_participant(model, likelihood, codes, design, seed)
    if model.free and sum(map(bool, participant_walks)) >= MIN_POOLED_PARTICIPANTS:
        group = estimate_group_evidence(likelihood, individuals, design.list_priors(model), seed)
    else:
        evidence = np.array([individual.log_evidence for individual in individuals])
        group = GroupEvidence(evidence.sum(), evidence)
    return ModelScores(individuals, group)


def fit_posterior(
    model: Model,
    participant_walks: ParticipantWalks,
    codes: Sequence[str],
    design: FactorDesign,
    pooled: bool,
    individuals: list[IndividualFit] | None,
    seed: int,
    use_minimum_ess: bool = False,
) -> Posterior:
    """Fit `model`, with partial pooling if `pooled`.

    `individuals` are the participants' unpooled fits in `design`, if they are known. With `use_minimum_ess`, chains
    stop at `MIN_ESS`.
    """
    if individuals and not (model.free and pooled):
        return Posterior(model, design, individuals)
    likelihood = build_likelihood(model, participant_walks, design)
    individuals = individuals or _fit_each_participant(model, likelihood, codes, design, seed)
    if not (model.free and pooled):
        return Posterior(model, design, individuals)
    if isinstance(likelihood, FormulaLikelihood) and len(model.free) == 1 and not design.factors:
        grid = fit_hierarchy_on_grid(SharedLikelihood(model, likelihood.choices), *model.priors.values())
        if grid:
            return Posterior(model, design, individuals, grid.sample_hierarchy(np.random.default_rng(seed)))
    priors = design.list_priors(model)
    starts = np.stack([individual.draws[: 100 + 3 * len(priors[0]) ** 2] for individual in individuals], axis=1)
    return Posterior(
        model, design, individuals, sample_hierarchy(likelihood, design.between, priors, starts, seed, use_minimum_ess)
    )
