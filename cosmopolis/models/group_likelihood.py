"""The likelihoods of all participants, in the layouts that individual and hierarchical inference need."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np

from cosmopolis.measures.walk import Walk
from cosmopolis.models.cues import Cues
from cosmopolis.models.effects import FactorDesign
from cosmopolis.models.family import FilterModel, Model
from cosmopolis.models.likelihood import (
    Choices,
    convert_to_formula_values,
    count_informative,
    deduplicate_decisions,
    gather_choices,
    score_rows,
    score_trials,
)
from cosmopolis.models.parameters import Array
from cosmopolis.models.streets import Indices

_BLOCK_ROWS = 2000


class Likelihood(Protocol):
    """One model's likelihood of every participant's walks, as a function of the effects of a `FactorDesign`."""

    def score_trials(self, participant_index: int, points: Array) -> Array:
        """Compute one participant's log-likelihood `[point, trial]` of the effects `[point, effect]`."""
        ...

    def compute_log_likelihood(self, points: Array) -> Array:
        """Compute the log-likelihood `[participant, candidate]` of effects `[participant, candidate, effect]`."""
        ...

    def count_informative(self, participant_index: int) -> Indices:
        """Count one participant's decisions whose probability depends on each parameter, `[cell, parameter]`."""
        ...


def build_likelihood(model: Model, participant_walks: Sequence[Sequence[Walk]], design: FactorDesign) -> Likelihood:
    """Return the likelihood of walks that each have a decision."""
    if isinstance(model, FilterModel) and any(participant_walks):
        from cosmopolis.models.filter.likelihood import FilterLikelihood

        return FilterLikelihood(model, participant_walks, design)
    return FormulaLikelihood(model, participant_walks, design)


class FormulaLikelihood:
    """The `Likelihood` of a model of `formula`."""

    def __init__(self, model: Model, participant_walks: Sequence[Sequence[Walk]], design: FactorDesign) -> None:
        self._model, self._within = model, design.within
        cells = design.list_cell_indices(list(chain.from_iterable(participant_walks)))
        self.choices = gather_choices(model, participant_walks, cells)

    @cached_property
    def _group_likelihood(self) -> GroupLikelihood:
        return GroupLikelihood(self._model, self.choices, self._within)

    def score_trials(self, participant_index: int, points: Array) -> Array:
        return score_trials(self._model, self.choices[participant_index], self._within, points)

    def compute_log_likelihood(self, points: Array) -> Array:
        return self._group_likelihood.compute_log_likelihood(points)

    def count_informative(self, participant_index: int) -> Indices:
        return count_informative(self._model, self.choices[participant_index], len(self._within))


def _concatenate_choices(participant_choices: Sequence[Choices]) -> tuple[Cues, Indices]:
    cues = {
        name: np.concatenate([choices.cues[name] for choices in participant_choices], axis=2)
        for name in participant_choices[0].cues
    }
    return cues, np.concatenate([choices.counts for choices in participant_choices])


class SharedLikelihood:
    """Likelihoods at parameter values common to all participants. Each distinct decision is scored only once."""

    def __init__(self, model: Model, participant_choices: Sequence[Choices]) -> None:
        from scipy.sparse import csr_array

        cues, counts = _concatenate_choices(participant_choices)
        representatives, group_indices = deduplicate_decisions(cues)
        self.model, self.cues = model, {name: cue.take(representatives, axis=2)[:, None] for name, cue in cues.items()}
        self.counts = csr_array(
            (
                counts.astype(float),
                group_indices,
                np.cumsum([0, *(len(choices.counts) for choices in participant_choices)]),
            )
        )

    def compute_log_likelihood(self, scaled: Array) -> Array:
        """Compute the log-likelihood `[participant, value]` of a model with one parameter."""
        return (
            self.counts
            @ score_rows(self.model, self.cues, convert_to_formula_values(self.model, scaled[None, :, None]))[0].T
        )


class GroupLikelihood:
    """Likelihoods at separate values for each participant. Cells with similar row counts are padded into one block."""

    def __init__(self, model: Model, participant_choices: Sequence[Choices], within: Array) -> None:
        self.model = model
        units = [
            (index, cell, rows)
            for index, choices in enumerate(participant_choices)
            for cell, rows in choices.cells.items()
        ]
        units.sort(key=lambda unit: unit[2].start - unit[2].stop)
        self.participant_indices = np.array([index for index, _, _ in units], dtype=int)
        self.within = within[[cell for _, cell, _ in units]]
        self.blocks: list[tuple[slice, Cues, Array]] = []
        offsets = np.cumsum([0, *(len(choices.counts) for choices in participant_choices)])
        cues, counts = _concatenate_choices(participant_choices)
        starts = np.array([offsets[index] + rows.start for index, _, rows in units])
        sizes = np.array([rows.stop - rows.start for _, _, rows in units])
        block_start = 0
        while block_start < len(units):
            block = slice(block_start, block_start + max(1, _BLOCK_ROWS // sizes[block_start]))
            is_valid = np.arange(sizes[block_start]) < sizes[block, None]
            rows = starts[block, None] + np.arange(sizes[block_start]) * is_valid
            packed = {name: np.ascontiguousarray(cue[..., rows].swapaxes(1, 2)) for name, cue in cues.items()}
            self.blocks.append((block, packed, (counts[rows] * is_valid).astype(np.float32)[..., None]))
            block_start = block.stop

    def compute_log_likelihood(self, points: Array) -> Array:
        """Compute the log-likelihood `[participant, candidate]` of effects `[participant, candidate, effect]`."""
        effects = points.reshape(*points.shape[:2], self.within.shape[1], -1)
        scaled = np.einsum("ue,ucep->ucp", self.within, effects[self.participant_indices])
        values, scores = convert_to_formula_values(self.model, scaled), np.empty(scaled.shape[:2])
        for block, cues, counts in self.blocks:
            block_values = {name: value[block] for name, value in values.items()}
            scores[block] = (score_rows(self.model, cues, block_values) @ counts)[..., 0]
        total = np.zeros(points.shape[:2])
        np.add.at(total, self.participant_indices, scores)
        return total
